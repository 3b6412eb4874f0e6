//! What scouts find: contracts that break a checkout, and commands that rewrite held files.

use serde::{Deserialize, Serialize};

use super::{
    AgentId, Branch, BreakId, CommitId, ContentHash, ContractChange, ContractId, Developer, Place, RepoPath,
    RewriteId, Timestamp, UseSite, words,
};

/// A contract change that one checkout made in the last day.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    pub id: ContractId,
    pub change: ContractChange,
    pub place: Place,
    pub developer: Developer,
    pub author: Option<AgentId>,
    /// The commit that holds it, once there is one.
    pub commit: Option<CommitId>,
    pub at: Timestamp,
}

words! {
    /// What has been done about a warning.
    #[derive(Default)]
    Handling {
        #[default]
        Open = "open",
        Told = "told",
        /// Its agent was asked to bring the change in.
        Taken = "taken",
        /// A person set the merge order.
        Ordered = "ordered",
        Ignored = "ignored",
    }
}

/// Uses in one checkout that a contract change breaks. It goes when they are mended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Break {
    pub id: BreakId,
    pub contract: ContractId,
    /// Where the uses are.
    pub place: Place,
    pub uses: Vec<UseSite>,
    /// The agent there that should hear of it.
    pub affected: Option<AgentId>,
    /// That checkout has the change's commit, so it can take the change.
    pub reachable: bool,
    pub handling: Handling,
    pub at: Timestamp,
}

/// Which of two branches a person wants merged first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MergeOrder {
    pub first: Branch,
    pub second: Branch,
    /// The symbol that prompted it.
    pub because: String,
    pub by: Developer,
    pub at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suspect {
    pub agent: AgentId,
    pub name: String,
    pub command: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RewrittenFile {
    pub path: RepoPath,
    pub holder: AgentId,
    /// What the holder last wrote.
    pub before: Option<ContentHash>,
    pub after: Option<ContentHash>,
}

/// A command changed files that other agents hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewrite {
    pub id: RewriteId,
    pub place: Place,
    /// More than one when several commands were open.
    pub suspects: Vec<Suspect>,
    pub files: Vec<RewrittenFile>,
    pub handling: Handling,
    pub at: Timestamp,
}
