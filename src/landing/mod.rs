//! From ready to landed: which branch goes first, whether they work together, and moving the base.
//!
//! Invariants: a merge is built and checked aside, and only then does the base move, from the commit
//! that was read to the one that was checked. No local change, untracked file or ignored file is
//! overwritten, and nothing is pushed. The check command comes from this user's own state folder,
//! never from the repository.
//!
//! ```text
//! let project = Project::new(&dirs, &checkout, &rows);
//! project.check(&[], &mut watch)?;                  // vat and rates fail together
//! project.land(&"vat".into(), false, &mut watch)?;  // main moves to a checked merge of vat
//! project.undo()?;                                  // and back
//! ```

mod advance;
mod check;
mod checked;
mod commands;
mod land;
mod narrow;
mod order;
mod overview;
mod process;
mod project;
mod remove;
mod scratch;
#[cfg(test)]
mod tests;

pub use advance::HalfDone;
pub use checked::{CheckResult, Checked};
pub use commands::{Commands, Suggestion};
pub use land::{Landed, catch_up_message, pull_message};
pub use order::order;
pub use overview::{BranchRow, Overview, PairRow};
pub use process::Watch;
pub use project::{Project, follow_move};
pub use remove::Removal;
