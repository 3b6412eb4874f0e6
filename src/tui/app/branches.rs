//! The room's lines of work, as the Branches view and its keys need them, and the checks and landings that run here.

use std::collections::{BTreeMap, VecDeque};

use crate::landing::{self, Checked, Commands, Landed, Removal, Suggestion};
use crate::protocol::{
    Agent, Branch, BranchState, CheckoutId, CloneId, CommitId, FileVerdict, Merge, Rows, Timestamp, Work,
    WorkKind,
};

/// How much of a command's output is kept to scroll back through.
pub const OUTPUT_LINES: usize = 2_000;

/// One file that two lines of work do not merge cleanly in.
#[derive(Debug, Clone, Copy)]
pub struct Clash<'a> {
    /// The base, if that is a side.
    pub a: &'a Work,
    pub b: &'a Work,
    pub file: &'a FileVerdict,
}

impl<'a> Clash<'a> {
    /// Worst first.
    pub fn all(rows: &'a Rows) -> Vec<Self> {
        let pairs = rows
            .trials
            .values()
            .filter_map(|trial| Some((rows.works.get(&trial.a)?, rows.works.get(&trial.b)?, trial)));
        let files = pairs.flat_map(|(a, b, trial)| trial.files.iter().map(move |file| Self { a, b, file }));
        let mut clashes: Vec<_> = files.filter(|clash| clash.file.merge != Merge::Clean).collect();
        clashes.sort_by_key(|clash| {
            (clash.file.merge, clash.file.generated, name_of(clash.a), name_of(clash.b))
        });
        clashes
    }

    /// Between the base and the worktree that is on it.
    pub fn is_with_upstream(&self) -> bool {
        self.a.kind == WorkKind::Base && self.a.place.branch == self.b.place.branch
    }

    /// The side that is not `work`, if `work` is one.
    pub fn other_than(&self, work: &Work) -> Option<&'a Work> {
        [(self.a, self.b), (self.b, self.a)]
            .into_iter()
            .find(|(own, _)| own.id == work.id)
            .map(|(_, other)| other)
    }
}

pub fn name_of(work: &Work) -> &str {
    work.place.branch.as_deref().or(work.place.worktree.as_deref()).unwrap_or("no branch")
}

/// The real agents that work there, the latest to speak first.
pub fn agents_of<'a>(work: &Work, rows: &'a Rows) -> Vec<&'a Agent> {
    let is_there =
        |agent: &&Agent| !agent.product.is_pseudo() && agent.place.checkout.as_ref() == Some(&work.id);
    let mut agents: Vec<_> = rows.agents.values().filter(is_there).collect();
    agents
        .sort_by_key(|agent| (agent.has_ended(), agent.parent.is_some(), std::cmp::Reverse(agent.last_seen)));
    agents
}

/// With its base.
pub fn works_of<'a>(clone: Option<&CloneId>, rows: &'a Rows) -> Vec<&'a Work> {
    rows.works.values().filter(|work| work.place.clone.as_ref() == clone).collect()
}

pub fn base_of<'a>(clone: Option<&CloneId>, rows: &'a Rows) -> Option<&'a Work> {
    works_of(clone, rows).into_iter().find(|work| work.kind == WorkKind::Base)
}

/// A branch's place in the suggested order.
#[derive(Debug, Clone)]
pub struct Turn {
    /// From 1.
    pub number: usize,
    /// It is in the largest set that lands with no conflict.
    pub is_first: bool,
    pub reason: String,
}

pub fn order(clone: Option<&CloneId>, rows: &Rows) -> BTreeMap<CheckoutId, Turn> {
    let (trials, orders): (Vec<_>, Vec<_>) =
        (rows.trials.values().collect(), rows.merge_orders.values().collect());
    let steps = (1..).zip(landing::order(&works_of(clone, rows), &trials, &orders));
    steps
        .map(|(number, step)| {
            (step.work.id.clone(), Turn { number, is_first: step.first, reason: step.reason })
        })
        .collect()
}

/// What this machine has stored about the repository's checks and landings.
#[derive(Debug, Clone, Default)]
pub struct Records {
    pub commands: Commands,
    pub suggestion: Option<Suggestion>,
    /// Newest first.
    pub checks: Vec<Checked>,
    pub last_landing: Option<Landed>,
}

/// A check or a landing that was started here.
#[derive(Debug, Clone, Default)]
pub struct Run {
    pub title: String,
    pub started: Timestamp,
    pub lines: VecDeque<String>,
    /// `None` while it runs.
    pub outcome: Option<Result<String, String>>,
}

#[derive(Debug, Clone, Default)]
pub struct Landing {
    /// `None` until they are read.
    pub records: Option<Result<Records, String>>,
    /// Another terminal may have run a check since they were.
    pub wants_records: bool,
    pub run: Option<Run>,
    /// What was last checked without a key, so that a check that cannot run is not tried over and over.
    pub tried: Vec<Option<CommitId>>,
}

impl Landing {
    pub fn records(&self) -> Result<&Records, String> {
        self.records.as_ref().ok_or("The repository is still being read")?.as_ref().map_err(Clone::clone)
    }

    pub fn is_running(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.outcome.is_none())
    }

    pub fn last_check_of(&self, work: &Work) -> Option<&Checked> {
        let branch = work.place.branch.as_ref().filter(|_| work.state != BranchState::Landed)?;
        self.records().ok()?.checks.iter().find(|check| check.branches.contains(branch))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum LandingJob {
    ReadRecords,
    SetCommands(Commands),
    /// No branch means all that merge.
    Check(Vec<Branch>),
    Land {
        branch: Branch,
        squash: bool,
    },
    Undo,
    PlanRemoval(CheckoutId),
    Remove(Removal),
}

#[derive(Debug)]
pub enum LandingNews {
    Records(Result<Box<Records>, String>),
    Output(Vec<String>),
    /// The end of a check or a landing.
    Ended(Result<String, String>),
    RemovalPlanned(Removal),
}
