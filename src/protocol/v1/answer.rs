//! The answers of protocol 1, events aside.

use serde::{Deserialize, Serialize};

use super::{Diff, Event, lenient};
use crate::protocol::{
    self, Branch, CheckoutId, ClaimId, CommitId, Confidence, Developer, MatchScope, Outcome, ReconcileMode,
    RepoPath, ResolutionId, SessionId, Settlement, SymbolName, Timestamp, words,
};

fn is_false(value: &bool) -> bool {
    !value
}

words! {
    #[derive(Default)]
    Presence {
        Active = "active",
        Idle = "idle",
        #[default]
        Stale = "stale",
        Ended = "ended",
    }
}

words! {
    #[derive(Default)]
    MatchKind {
        Symbol = "symbol",
        #[default]
        File = "file",
        Dir = "dir",
    }
}

/// `GET /check`. It must hold `holders`, so that some other JSON never reads as "nobody".
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    #[serde(default)]
    pub conflict: bool,
    #[serde(deserialize_with = "lenient::list")]
    pub holders: Vec<Holder>,
    #[serde(default)]
    pub window_minutes: u32,
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub scope: MatchScope,
    #[serde(default)]
    pub claimed: bool,
    #[serde(default, deserialize_with = "lenient::list")]
    pub claims: Vec<Claim>,
    #[serde(default)]
    pub stream_diffs: bool,
    #[serde(default, deserialize_with = "lenient::list")]
    pub unmerged: Vec<Unmerged>,
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub memory_days: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holder {
    pub developer: Developer,
    pub file_path: RepoPath,
    #[serde(with = "lenient::iso")]
    pub last_touched: Timestamp,
    pub minutes_ago: u64,
    pub branch: Option<Branch>,
    pub task_hint: Option<String>,
    pub change_summary: Option<String>,
    pub checkout_id: Option<CheckoutId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub match_kind: MatchKind,
    #[serde(deserialize_with = "lenient::or_default")]
    pub confidence: Option<Confidence>,
    /// The names that both sides share.
    #[serde(deserialize_with = "lenient::names")]
    pub symbols: Vec<SymbolName>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub presence: Presence,
    pub presence_label: String,
    /// Another session of the asker.
    #[serde(skip_serializing_if = "is_false")]
    pub yours: bool,
}

/// Unmerged work on the file that is being checked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unmerged {
    pub kind: String,
    pub developer: Developer,
    pub branch: Branch,
    pub file_path: RepoPath,
    #[serde(with = "lenient::iso")]
    pub last_touched: Timestamp,
    pub last_ts: Timestamp,
    pub minutes_ago: u64,
    pub commit: Option<CommitId>,
    pub commit_ts: Option<Timestamp>,
    pub changed_since_commit: bool,
    pub uncommitted: bool,
    /// The asker has changed the file since.
    pub edited_since: bool,
    pub task_hint: Option<String>,
    pub change_summary: Option<String>,
    pub checkout_id: Option<CheckoutId>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub id: ClaimId,
    pub developer: Developer,
    pub session_id: SessionId,
    pub task: String,
    #[serde(deserialize_with = "lenient::list")]
    pub paths: Vec<RepoPath>,
    #[serde(deserialize_with = "lenient::names")]
    pub symbols: Vec<SymbolName>,
    #[serde(with = "lenient::iso")]
    pub created_at: Timestamp,
    #[serde(with = "lenient::iso")]
    pub expires_at: Timestamp,
    pub created_ts: Timestamp,
    pub expires_ts: Timestamp,
    pub branch: Option<Branch>,
    pub until: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap: Option<ClaimOverlap>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaimOverlap {
    #[serde(deserialize_with = "lenient::list")]
    pub paths: Vec<RepoPath>,
    pub symbols: Vec<SymbolName>,
}

impl From<&protocol::Claim> for Claim {
    fn from(claim: &protocol::Claim) -> Self {
        Self {
            id: claim.id.clone(),
            developer: claim.developer.clone(),
            session_id: claim.session.clone(),
            task: claim.task.clone(),
            paths: claim.paths.clone(),
            symbols: claim.symbols.clone(),
            created_at: claim.created,
            expires_at: claim.expires,
            created_ts: claim.created,
            expires_ts: claim.expires,
            branch: claim.branch.clone(),
            until: claim.until_merged.then(|| "merged".into()),
            overlap: None,
        }
    }
}

impl From<protocol::ClaimOverlap> for Claim {
    fn from(protocol::ClaimOverlap { claim, paths, symbols }: protocol::ClaimOverlap) -> Self {
        Self { overlap: Some(ClaimOverlap { paths, symbols }), ..Self::from(&claim) }
    }
}

impl From<Claim> for protocol::Claim {
    fn from(claim: Claim) -> Self {
        Self {
            id: claim.id,
            agent: protocol::AgentId::default(),
            developer: claim.developer,
            session: claim.session_id,
            task: protocol::text::stored(&claim.task, 300),
            paths: claim.paths,
            symbols: claim.symbols,
            branch: claim.branch,
            until_merged: claim.until.is_some(),
            // A server may send either spelling alone.
            created: claim.created_at.max(claim.created_ts),
            expires: claim.expires_at.max(claim.expires_ts),
        }
    }
}

impl From<Claim> for protocol::ClaimOverlap {
    fn from(mut claim: Claim) -> Self {
        let ClaimOverlap { paths, symbols } = claim.overlap.take().unwrap_or_default();
        Self { claim: claim.into(), paths, symbols }
    }
}

/// `GET /activity`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    #[serde(default, with = "lenient::iso")]
    pub now: Timestamp,
    #[serde(default)]
    pub room_ref: String,
    pub label: Option<String>,
    #[serde(default)]
    pub window_minutes: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub you: Vec<String>,
    #[serde(deserialize_with = "lenient::list")]
    pub sessions: Vec<Session>,
    #[serde(default, deserialize_with = "lenient::list")]
    pub hot_files: Vec<HotFile>,
    #[serde(default, deserialize_with = "lenient::list")]
    pub claims: Vec<Claim>,
    #[serde(default, deserialize_with = "lenient::list")]
    pub unmerged: Vec<OpenBranch>,
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub memory_days: u32,
    #[serde(default)]
    pub stream_diffs: bool,
    #[serde(default, deserialize_with = "lenient::list")]
    pub recent_diffs: Vec<Diff>,
    /// The latest 150, newest first.
    #[serde(default, deserialize_with = "lenient::list")]
    pub events: Vec<Event>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    pub developer: Developer,
    pub session_id: SessionId,
    pub task_hint: Option<String>,
    pub prompt_id: Option<String>,
    pub agent_type: Option<String>,
    pub git_branch: Option<Branch>,
    #[serde(with = "lenient::iso")]
    pub last_touched: Timestamp,
    pub last_ts: Timestamp,
    pub last_seen_ts: Timestamp,
    pub ended: bool,
    pub ended_at: Option<String>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub presence: Presence,
    pub presence_label: String,
    /// Newest first.
    #[serde(deserialize_with = "lenient::list")]
    pub files: Vec<SessionFile>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionFile {
    pub file_path: RepoPath,
    pub ts: Timestamp,
    pub change_summary: Option<String>,
    pub task_hint: Option<String>,
    pub prompt_id: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HotFile {
    pub file_path: RepoPath,
    pub developers: Vec<Developer>,
    pub count: usize,
    #[serde(with = "lenient::iso")]
    pub last_touched: Timestamp,
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "Option::is_none")]
    pub resolution: Option<Resolution>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenBranch {
    pub developer: Developer,
    pub branch: Branch,
    pub last_ts: Timestamp,
    pub minutes_ago: u64,
    pub task_hint: Option<String>,
    pub checkout_id: Option<CheckoutId>,
    pub files: Vec<OpenFile>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenFile {
    pub file_path: RepoPath,
    pub minutes_ago: u64,
    pub last_ts: Timestamp,
    pub commit: Option<CommitId>,
    pub changed_since_commit: bool,
    pub uncommitted: bool,
}

/// `GET /collisions`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Collisions {
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub reconcile_mode: ReconcileMode,
    #[serde(default)]
    pub window_minutes: u32,
    #[serde(deserialize_with = "lenient::list")]
    pub collisions: Vec<Collision>,
}

/// The room's view has `parties`; one developer's has `mine` and `theirs`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Collision {
    /// `branch` for unmerged work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub file_path: RepoPath,
    pub key: String,
    #[serde(deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
    pub parties: Vec<Party>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mine: Option<Party>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub theirs: Vec<Party>,
    pub shared_symbols: Vec<SymbolName>,
    pub same_branch: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Party {
    pub developer: Developer,
    pub sessions: Vec<SessionId>,
    pub branch: Option<Branch>,
    pub task_hint: Option<String>,
    pub change_summary: Option<String>,
    #[serde(deserialize_with = "lenient::names")]
    pub symbols: Vec<SymbolName>,
    pub minutes_ago: u64,
    pub commit: Option<CommitId>,
    pub changed_since_commit: bool,
    pub uncommitted: bool,
    pub checkout_id: Option<CheckoutId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resolution {
    #[serde(default)]
    pub id: ResolutionId,
    #[serde(default)]
    pub file_path: RepoPath,
    #[serde(default)]
    pub developers: Vec<Developer>,
    #[serde(default)]
    pub resolved_by: Developer,
    pub outcome: Outcome,
    pub url: Option<String>,
    pub note: Option<String>,
    #[serde(default, with = "lenient::iso")]
    pub at: Timestamp,
}

impl From<&protocol::Resolution> for Resolution {
    fn from(resolution: &protocol::Resolution) -> Self {
        let Settlement { outcome, url, note, by, at } = resolution.settlement.clone();
        let developers: std::collections::BTreeSet<_> = resolution.pairs.iter().flatten().cloned().collect();
        let (id, file_path) = (resolution.id.clone(), resolution.path.clone());
        Self {
            id,
            file_path,
            developers: Vec::from_iter(developers),
            resolved_by: by,
            outcome,
            url,
            note,
            at,
        }
    }
}

impl From<Resolution> for Settlement {
    fn from(Resolution { resolved_by, outcome, url, note, at, .. }: Resolution) -> Self {
        let clean = |text: String| protocol::text::stored(&text, 500);
        Self { outcome, url: url.map(clean), note: note.map(clean), by: resolved_by, at }
    }
}

/// `GET /branches`: one of the caller's open branches.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnBranch {
    pub branch: Branch,
    pub checkout_id: Option<CheckoutId>,
    pub commits: Vec<CommitId>,
    #[serde(deserialize_with = "lenient::list")]
    pub files: Vec<RepoPath>,
    pub last_ts: Timestamp,
    #[serde(skip_serializing_if = "is_false")]
    pub claimed: bool,
}
