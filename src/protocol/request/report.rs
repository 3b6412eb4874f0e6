//! The writes of protocol 1, in the room's own terms.

use serde::{Deserialize, Serialize};

use crate::protocol::{
    Actor, Branch, Claim, ClaimId, ClaimOverlap, CommitId, Developer, EventKind, FileChange, Outcome,
    RepoPath, ReportId, Resolution, Seq, SymbolName, Timestamp, words,
};

/// One event: from `POST /events`, from a commit, or from an outbox.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub actor: Actor,
    pub kind: EventKind,
    pub tool: Option<String>,
    /// The file, with whatever is known about the edit.
    pub file: Option<FileChange>,
    /// Bare names, as protocol 1 sends them, for when `file` has no symbols.
    #[serde(default)]
    pub names: Vec<SymbolName>,
    pub task: Option<String>,
    pub summary: Option<String>,
    pub commit: Option<CommitId>,
    pub prompt_id: Option<String>,
    pub agent_type: Option<String>,
    pub end_reason: Option<String>,
    pub ts: Option<Timestamp>,
    /// The server answers a repeat itself, from its stored events.
    pub report_id: Option<ReportId>,
    /// It is sent late, and says nothing about presence.
    #[serde(default)]
    pub history: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reported {
    pub id: Seq,
    pub duplicate: bool,
}

/// Settles the collisions on one file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ResolvePath {
    pub developer: Developer,
    pub path: RepoPath,
    pub outcome: Outcome,
    pub url: Option<String>,
    pub note: Option<String>,
    /// Those who edited the file before the window, which the server reads from its history, and
    /// each one's latest edit.
    #[serde(skip)]
    pub earlier_editors: Vec<(Developer, Seq)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolved {
    pub resolution: Resolution,
    /// Those whom a party settled with.
    pub with: Vec<Developer>,
    /// Those whom an outsider settled among themselves.
    pub between: Vec<Developer>,
    /// Two others still collide on the file.
    pub still_open: bool,
    /// How many collisions between agents it closed.
    pub collisions: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ClaimWork {
    pub actor: Actor,
    pub task: String,
    pub paths: Vec<RepoPath>,
    #[serde(default)]
    pub symbols: Vec<SymbolName>,
    pub ttl_minutes: Option<u32>,
    #[serde(default)]
    pub until_merged: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claimed {
    pub claim: Claim,
    /// The claims of other agents that it meets.
    pub overlaps: Vec<ClaimOverlap>,
    /// The until-merged claim that this one renewed, as it was.
    pub renewed: Option<Claim>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReleaseClaims {
    pub actor: Actor,
    /// One claim. Without it or `paths`, the session's.
    pub claim: Option<ClaimId>,
    /// The developer's claims that lie wholly inside these.
    #[serde(default)]
    pub paths: Vec<RepoPath>,
    /// The session's until-merged claims too.
    #[serde(default)]
    pub all: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Released {
    pub claims: Vec<ClaimId>,
}

words! {
    BranchFate {
        Merged = "merged",
        /// Its files reached the default branch some other way, such as a squash.
        Landed = "landed",
        Gone = "gone",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SettleBranch {
    pub developer: Developer,
    pub fate: BranchFate,
    pub branch: Option<Branch>,
    #[serde(default)]
    pub commits: Vec<CommitId>,
    #[serde(default)]
    pub files: Vec<RepoPath>,
    /// Files that still have uncommitted changes.
    #[serde(default)]
    pub dirty: Vec<RepoPath>,
    /// The default branch.
    pub into: Option<Branch>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BranchSettled {
    pub settled: usize,
    pub claims_released: usize,
}
