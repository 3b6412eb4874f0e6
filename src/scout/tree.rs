//! One worktree under watch: what calls for a look at it, and what the last look found.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::schedule::{Schedule, lock};
use super::state::TreeState;
use crate::checkout::Checkout;
use crate::forecast::Snapshot;
use crate::protocol::{CheckoutId, RepoPath, Seq};

/// Long enough for a file to be written whole.
pub const SETTLE: Duration = Duration::from_millis(60);

pub struct Tree {
    pub checkout: Checkout,
    pub id: CheckoutId,
    pub schedule: Schedule,
    pub wanted: Mutex<Wanted>,
    pub found: Mutex<Found>,
}

/// Why the next look may have to ask git.
#[derive(Default)]
pub struct Wanted {
    pub has_changed: bool,
    /// How often it has changed, ever.
    pub changes: u64,
    /// Files that the room has heard were edited. Git may have seen those edits already.
    pub edited: Vec<RepoPath>,
    /// Files that never stop changing must not keep git busy, so changes on disk wait until then.
    pub rest_until: Option<Instant>,
}

#[derive(Clone, Default)]
pub struct Found {
    pub reading: Option<Arc<Reading>>,
    /// The reading has every edit of this worktree that the room numbered up to here.
    pub seen: Seq,
    /// When uncommitted work last went from it with no commit.
    pub emptied: Option<Instant>,
}

pub struct Reading {
    pub snapshot: Snapshot,
    /// The private object folder that the snapshot's commit is in.
    pub objects: PathBuf,
    pub state: TreeState,
    /// The tree's count of changes when it began.
    pub changes: u64,
}

impl Tree {
    pub fn new(checkout: Checkout) -> Self {
        let (schedule, wanted, found) = Default::default();
        let tree = Self { id: checkout.id(), checkout, schedule, wanted, found };
        tree.read_at_once();
        tree
    }

    pub fn found(&self) -> Found {
        lock(&self.found).clone()
    }

    /// The latest reading, if no change has been noted since it began.
    pub fn current_reading(&self) -> Option<Arc<Reading>> {
        self.found().reading.filter(|reading| reading.changes == lock(&self.wanted).changes)
    }

    pub fn disk_changed(&self) {
        let mut wanted = lock(&self.wanted);
        wanted.has_changed = true;
        wanted.changes += 1;
        let settled = Instant::now() + SETTLE;
        self.schedule.at(wanted.rest_until.map_or(settled, |rested| rested.max(settled)));
    }

    /// An agent's next step may depend on what its command did, so nothing is waited for.
    pub fn read_at_once(&self) {
        lock(&self.wanted).has_changed = true;
        self.schedule.now();
    }

    pub fn edit_reported(&self, path: &RepoPath) {
        lock(&self.wanted).edited.push(path.clone());
        self.schedule.now();
    }
}
