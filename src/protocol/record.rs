//! A room's append-only history: events, the audit trail and threads.

use serde::{Deserialize, Serialize};

use super::{
    AgentId, Branch, CheckoutId, Class, Developer, DiffText, LineCount, NoteId, Product, Purpose, RepoPath,
    ReportId, Seq, SessionId, Symbol, SymbolName, Target, Timestamp, words,
};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    #[default]
    Edit,
    Prompt,
    SessionEnd,
    /// Recorded through a fleet tool.
    Episode,
    /// Stored, and counted nowhere.
    #[serde(untagged)]
    Other(String),
}

/// One thing that an agent did. An edit with a class is an episode.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    /// Also its id.
    pub seq: Seq,
    /// When it happened, by its sender's word if that is not in the future.
    pub ts: Timestamp,
    pub arrived: Timestamp,
    pub kind: EventKind,
    pub developer: Developer,
    pub session: SessionId,
    pub agent: AgentId,
    /// The agent's own name at the time.
    pub agent_name: String,
    pub product: Product,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<RepoPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<Branch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<CheckoutId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The names that it changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub symbols: Vec<SymbolName>,
    /// How it changed them, where that is known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Target>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<LineCount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<Class>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<Purpose>,
    /// Set when this one event stands for that many files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report_id: Option<ReportId>,
}

/// What is left of an edit after its event is pruned.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SlimEdit {
    pub ts: Timestamp,
    pub developer: Developer,
    pub agent: AgentId,
    pub agent_name: String,
    pub path: RepoPath,
    pub branch: Option<Branch>,
}

impl SlimEdit {
    /// `None` unless the event is an edit of one file. A commit only repeats edits that were reported already.
    pub fn of(event: Event) -> Option<Self> {
        let Event { ts, kind, product, developer, agent, agent_name, path, branch, .. } = event;
        let path = path.filter(|_| kind == EventKind::Edit && product != Product::Git)?;
        Some(Self { ts, developer, agent, agent_name, path, branch })
    }
}

/// Who did what. It holds no prompt text, and is never pruned.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct AuditEntry {
    pub seq: Seq,
    pub ts: Timestamp,
    /// Dotted, family first: `lease.granted`, `escalation.decided`.
    pub action: String,
    pub engineer: Developer,
    /// `None` when a person acted directly.
    pub agent: Option<AgentId>,
    pub agent_name: Option<String>,
    pub product: Option<Product>,
    pub branch: Option<Branch>,
    /// The id of the intent, lease or escalation.
    pub subject: Option<String>,
    pub symbols: Vec<Symbol>,
    pub detail: Option<String>,
    /// On `escalation.decided` and `wait.ended`: how long it took.
    pub waited_ms: Option<u64>,
}

words! {
    NoteKind {
        Intent = "intent",
        Edit = "edit",
        Conflict = "conflict",
        Resolution = "resolution",
    }
}

/// One entry in a symbol's thread. A repeated id is the same note.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub id: NoteId,
    pub seq: Seq,
    pub ts: Timestamp,
    pub symbol: Symbol,
    pub kind: NoteKind,
    pub author: String,
    /// `None` when a person wrote it.
    pub agent: Option<AgentId>,
    pub text: String,
}

/// An edit's text, kept in memory only, and only under `stream_diffs`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamedDiff {
    pub event: Seq,
    pub ts: Timestamp,
    pub agent: AgentId,
    pub developer: Developer,
    pub session: SessionId,
    pub path: RepoPath,
    pub tool: Option<String>,
    pub text: DiffText,
}

/// Narrows a page of history. Every part that is set must match.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HistoryFilter {
    /// Only records with a lower seq: the cursor.
    pub before: Option<Seq>,
    pub since: Option<Timestamp>,
    pub limit: Option<u32>,
    pub agent: Option<AgentId>,
    pub developer: Option<Developer>,
    pub branch: Option<Branch>,
    /// A file or a folder.
    pub path: Option<RepoPath>,
    /// Compared with [`Symbol::meets`].
    pub symbol: Option<Symbol>,
    pub class: Option<Class>,
    /// Only events that have a class.
    pub episodes_only: bool,
    /// The start of an audit action.
    pub action: Option<String>,
}

/// Records, newest first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `before` of the next page, if there may be one.
    pub next: Option<Seq>,
}

impl HistoryFilter {
    /// The filter for the page after `page`. A cursor that does not move back would never end, so it ends here.
    pub fn after<T>(&self, page: &Page<T>) -> Option<Self> {
        let before = page.next.filter(|next| self.before.is_none_or(|before| *next < before))?;
        Some(Self { before: Some(before), ..self.clone() })
    }
}
