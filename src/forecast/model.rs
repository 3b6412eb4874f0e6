//! What a forecast is asked, and what it answers.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::protocol::{
    Branch, BranchState, CheckoutId, CommitId, Merge, RepoPath, Settings, Timestamp, Trial, Work, WorkKind,
};
use crate::radar::Finding;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Options {
    /// `None` is the default branch.
    pub base: Option<Branch>,
    /// Which branches take part though they have no worktree.
    pub branches: Branches,
    /// Other clones' work, by its commit. One that this clone lacks is left out.
    pub foreign: Vec<(CheckoutId, CommitId)>,
    /// Work untouched for this long is stale. `None`: never.
    pub stale_after: Option<Duration>,
    pub now: Timestamp,
    /// Whether the radar reads the merged results.
    pub breaks: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Branches {
    Named(Vec<Branch>),
    /// Those named, and any other that is neither stale nor landed.
    Recent(Vec<Branch>),
}

impl Options {
    /// Worktrees alone, as of now, with a room's base and memory.
    pub fn of(settings: &Settings) -> Self {
        let memory = Duration::from_hours(24) * settings.memory_days;
        Self {
            base: settings.base.clone(),
            branches: Branches::Named(Vec::new()),
            foreign: Vec::new(),
            stale_after: Some(memory).filter(|memory| !memory.is_zero()),
            now: Timestamp::now(),
            breaks: true,
        }
    }

    pub(super) fn is_stale(&self, changed: Timestamp) -> bool {
        self.stale_after.is_some_and(|limit| self.now.since(changed) > limit)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::of(&Settings::default())
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Forecast {
    /// The base first, if there is one. Then the worktrees by folder, then branches by name.
    pub sides: Vec<Side>,
    /// Each live side with the base, and each two that have a file in common, a conflict or a break.
    /// Any other two sides with no `problem` merge cleanly.
    pub pairs: Vec<Pair>,
    /// The files in which the local base conflicts with its upstream.
    pub diverged_in: Vec<RepoPath>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Side {
    pub work: Work,
    /// Its worktree.
    pub root: Option<PathBuf>,
    /// All of it, uncommitted work included, in the forecaster's objects. `None` with a `problem`.
    pub commit: Option<CommitId>,
    /// The latest commit that it shares with the base.
    pub fork: Option<CommitId>,
    /// How many files differ from its head.
    pub uncommitted: usize,
    /// Uncommitted files that are too large to read or hold secrets. Its commit has a stand-in for each.
    pub unread: Vec<RepoPath>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Pair {
    pub trial: Trial,
    /// The changes of `a`, then of `b`, each with the other side's uses that it breaks.
    pub breaks: [Vec<Finding>; 2],
    /// Why the whole merge could not be tried.
    pub problem: Option<String>,
}

impl Side {
    /// Its branch, or its commit when it is detached.
    pub fn name(&self) -> Branch {
        self.work.place.branch.clone().unwrap_or_default()
    }

    /// Whether it has changes that the base lacks.
    pub fn is_live(&self) -> bool {
        self.commit.is_some()
            && !self.work.files.is_empty()
            && !matches!(self.work.state, BranchState::Empty | BranchState::Landed)
    }
}

impl Pair {
    /// The worst verdict in it.
    pub fn merge(&self) -> Merge {
        let whole = [
            self.breaks.iter().flatten().next().map(|_| Merge::Breaks),
            self.problem.as_ref().map(|_| Merge::Unknown),
        ];
        let files = self.trial.files.iter().map(|file| file.merge);
        files.chain(whole.into_iter().flatten()).min().unwrap_or(Merge::Clean)
    }

    pub fn paths(&self, merge: Merge) -> Vec<&RepoPath> {
        self.trial.files.iter().filter(|file| file.merge == merge).map(|file| &file.path).collect()
    }

    /// Why some of it is unknown.
    pub fn reason(&self) -> Option<String> {
        let file = self.trial.files.iter().find(|file| file.merge == Merge::Unknown);
        let of_file = || file.and_then(|file| Some(format!("{}: {}", file.path, file.reason.as_ref()?)));
        self.problem.clone().or_else(of_file)
    }
}

impl Forecast {
    pub fn base(&self) -> Option<&Side> {
        self.sides.first().filter(|side| side.work.kind == WorkKind::Base)
    }

    pub fn side(&self, id: &CheckoutId) -> Option<&Side> {
        self.sides.iter().find(|side| side.work.id == *id)
    }

    pub fn pair(&self, a: &CheckoutId, b: &CheckoutId) -> Option<&Pair> {
        let is_of = |trial: &Trial, a, b| (&trial.a, &trial.b) == (a, b);
        self.pairs.iter().find(|pair| is_of(&pair.trial, a, b) || is_of(&pair.trial, b, a))
    }

    pub fn works(&self) -> Vec<Work> {
        self.sides.iter().map(|side| side.work.clone()).collect()
    }

    /// The pairs that say something of a file, as a room takes them.
    pub fn trials(&self) -> Vec<Trial> {
        self.pairs.iter().map(|pair| &pair.trial).filter(|trial| !trial.files.is_empty()).cloned().collect()
    }
}
