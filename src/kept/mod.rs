//! Keeps each uncommitted state of each file, so that no work is lost for good, and finds the losses.
//!
//! Invariant: no text leaves this machine, and no ignored or secret file is copied. Only [`restore`]
//! writes to a work tree, and it keeps what it replaces.
//!
//! For example, Ann's edit adds a line to `tax.ts`. Her hook puts the new text in the [`store`], and
//! notes in the file's [`history`] that the line is from one of her [`edits`]. Bo's hook notes in the
//! [`activity`] log that he runs `sh tidy.sh`, which resets the file. The scout's [`review`] sees that
//! Ann's line is gone, finds it in no commit or stash, blames the command that was running, and reports
//! a loss. A person can then have the kept text merged back in.

mod activity;
mod cause;
mod edits;
mod evidence;
mod files;
mod history;
mod lines;
mod owners;
mod prune;
mod record;
mod restore;
mod review;
mod store;
#[cfg(test)]
mod tests;
mod verdict;

pub use activity::{Act, FileKey};
pub use files::{Files, may_copy};
pub use history::{Maker, Version};
pub use prune::LIMITS;
pub use record::Manner;
pub use restore::{OnConflict, Restored, Unmergeable};
pub use review::Review;
pub use store::Store;

use crate::machine::Dirs;

/// Why work is not being kept, or may not come back. `None` when all is well.
pub fn problem(dirs: &Dirs) -> Option<String> {
    Store::of(dirs).problem()
}
