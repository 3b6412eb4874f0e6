//! Claims: announcements of planned work, which nothing enforces.

use serde::{Deserialize, Serialize};

use super::{AgentId, Branch, ClaimId, Developer, RepoPath, SessionId, SymbolName, Timestamp};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub id: ClaimId,
    pub agent: AgentId,
    pub developer: Developer,
    pub session: SessionId,
    pub task: String,
    /// Each covers its subtree.
    pub paths: Vec<RepoPath>,
    pub symbols: Vec<SymbolName>,
    pub branch: Option<Branch>,
    /// It outlives its session, until the branch settles.
    pub until_merged: bool,
    pub created: Timestamp,
    pub expires: Timestamp,
}

/// The part of a claim that some other work meets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClaimOverlap {
    pub claim: Claim,
    pub paths: Vec<RepoPath>,
    pub symbols: Vec<SymbolName>,
}

impl Claim {
    pub fn overlap(&self, paths: &[RepoPath], symbols: &[SymbolName]) -> Option<ClaimOverlap> {
        let meets =
            |claimed: &&RepoPath| paths.iter().any(|path| claimed.covers(path) || path.covers(claimed));
        let paths: Vec<_> = self.paths.iter().filter(meets).cloned().collect();
        let symbols: Vec<_> = self.symbols.iter().filter(|name| symbols.contains(name)).cloned().collect();
        (!paths.is_empty() || !symbols.is_empty()).then(|| ClaimOverlap {
            claim: self.clone(),
            paths,
            symbols,
        })
    }
}
