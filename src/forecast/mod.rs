//! What each line of work holds, and what git makes of merging any two of them.
//!
//! A worktree's files, committed or not, become a commit in a private object folder. Those commits
//! are merged on trial with the base and with each other, by git's own merge.
//!
//! Invariants: nothing is written into the repository, nothing is fetched, and no hook or merge
//! driver runs. What could not be tried is `unknown` with a reason, never `clean`. The number of git
//! processes for one change does not depend on the number of worktrees.
//!
//! ```text
//! let mut forecaster = Forecaster::open(&checkout, cache)?;
//! forecaster.put(Snapshot::take(forecaster.objects(), &vat));    // again whenever `vat` changes
//! forecaster.put(Snapshot::take(forecaster.objects(), &rates));
//! let forecast = forecaster.forecast(&Options::default())?;
//! // forecast.pairs: vat and rates conflict in src/tax.ts
//! ```

mod breaks;
mod changes;
mod engine;
mod history;
mod hunks;
mod landed;
mod memo;
mod merge;
mod model;
mod pairs;
mod proposed;
mod refs;
mod snapshot;
#[cfg(test)]
mod tests;

pub use engine::Forecaster;
pub use hunks::{Hunk, hunks};
pub use merge::{Drivers, git_too_old};
pub use model::{Branches, Forecast, Options, Pair, Side};
pub use proposed::would_conflict;
pub use refs::Refs;
pub use snapshot::Snapshot;
