//! What hooks ask.

use serde::{Deserialize, Serialize};

use crate::protocol::{
    Actor, CheckoutId, Class, ContentHash, Developer, FileChange, Import, Message, MessageId, Notice,
    RepoPath, ReportId, SymbolName,
};
use crate::protocol::{Risk, Unseen};

/// Anything that an agent does, other than editing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pub actor: Actor,
    #[serde(rename = "moment")]
    pub event: HookEvent,
    /// Who can hear this hook's output. Messages for the others stay queued.
    #[serde(default, rename = "reach")]
    pub listeners: Listeners,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listeners {
    pub model: bool,
    pub person: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum HookEvent {
    /// `cleared` continues the agent that the host process was running.
    Started {
        cleared: bool,
    },
    /// `text` is `None` when nobody typed it, or hints are off.
    Prompted {
        text: Option<String>,
        prompt_id: Option<String>,
        report: Option<ReportId>,
    },
    /// Before a read. [`HookAnswer::file_busy`] says whether to wait first.
    Reading {
        paths: Vec<RepoPath>,
    },
    Read {
        files: Vec<FileSeen>,
    },
    CommandStarted {
        command: String,
        /// Whose work it would harm.
        #[serde(default)]
        risks: Vec<Risk>,
    },
    CommandFinished {
        /// Files that the command printed, which count as read.
        #[serde(default)]
        read: Vec<FileSeen>,
    },
    /// An edit that was let through did not apply.
    EditFailed {
        paths: Vec<RepoPath>,
    },
    /// Any other tool. For one of our MCP tools, it tells the room who is calling.
    ToolUsed,
    PermissionAsked {
        about: Option<String>,
        /// The edit that waits for it, if it is one.
        #[serde(default)]
        files: Vec<FileChange>,
    },
    /// A stop or an interrupt.
    TurnOver,
    /// The turn ended in an error. Its text may hold anything, so it stays on the agent's machine.
    TurnFailed,
    /// With the reason `clear`, only the turn ends.
    Ended {
        reason: Option<String>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSeen {
    pub path: RepoPath,
    pub content: Option<ContentHash>,
    /// What the file declares.
    #[serde(default)]
    pub symbols: Vec<SymbolName>,
    #[serde(default)]
    pub imports: Vec<Import>,
}

/// What the room has to say. Each notice is given once.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HookAnswer {
    /// The agent's name in the room.
    pub you: String,
    pub for_model: Vec<Notice>,
    pub for_person: Vec<Notice>,
    /// For a caller that sends receipts: what it is to say first, and then confirm with [`ConfirmHeard`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mail: Vec<Message>,
    /// Refuse the command; `for_model` says why.
    pub refuse: bool,
    /// Wait briefly, with [`AwaitTurn`], before reading.
    pub file_busy: bool,
    /// Another branch has changed the file that was just edited, and git's verdict is on its way: ask again shortly.
    pub verdict_pending: bool,
}

impl HookAnswer {
    pub fn is_empty(&self) -> bool {
        self.for_model.is_empty() && self.for_person.is_empty() && self.mail.is_empty()
    }
}

/// These messages have been printed. Repeating it changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfirmHeard {
    pub developer: Developer,
    pub messages: Vec<MessageId>,
}

/// Could the names in these files matter to anyone just now? It changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WhatIsNear {
    pub actor: Actor,
    pub paths: Vec<RepoPath>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Nearby {
    /// Someone else's work is in one of the files, or the agent has something to hear.
    Something,
    /// A text that spells none of these meets nobody.
    OnlyNames(Vec<SymbolName>),
}

/// May this edit go ahead? Repeating it while it waits changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub actor: Actor,
    pub files: Vec<FileChange>,
    #[serde(default)]
    pub risks: Vec<Risk>,
    #[serde(default)]
    pub unseen: Vec<Unseen>,
    /// Files that it replaces whole, and whose lines the hook could not tell apart. Any unseen change to one counts.
    #[serde(default)]
    pub unexamined: Vec<RepoPath>,
    /// `AGENTMASH_STRICT`.
    #[serde(default)]
    pub strict: bool,
    /// The hook will wait no longer: park it instead.
    #[serde(default)]
    pub out_of_time: bool,
    /// The hook's answers to [`Ruling::try_merges`]. `None` from a sender that cannot try one.
    #[serde(default)]
    pub merges: Option<Vec<TriedMerge>>,
    /// Who can hear the output when the edit passes. A refusal always reaches the model.
    #[serde(default, rename = "reach")]
    pub listeners: Listeners,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateOutcome {
    Pass,
    /// Call [`AwaitTurn`], then ask again about the file as it then is.
    Wait,
    Refuse,
    /// Refuse, and say that it keeps its place.
    Parked,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    #[serde(rename = "passage")]
    pub outcome: GateOutcome,
    pub class: Class,
    /// Every reason for a refusal is in `for_model`. Empty while it waits.
    #[serde(rename = "heard")]
    pub answer: HookAnswer,
    /// The report of this edit may carry its text.
    pub stream_diffs: bool,
    /// With `Wait`: try these merges, which only the hook's machine can, and ask again at once.
    #[serde(default)]
    pub try_merges: Vec<(CheckoutId, RepoPath)>,
}

/// Whether a file, as the edit would leave it, merges with the same file in another worktree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TriedMerge {
    pub with: CheckoutId,
    pub path: RepoPath,
    pub clean: bool,
}

/// An edit has been written.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Edited {
    pub actor: Actor,
    pub tool: Option<String>,
    pub files: Vec<FileChange>,
    pub prompt_id: Option<String>,
    /// File `n` is stored under `report.part(n)`, so sending it again as history doubles nothing.
    pub report: Option<ReportId>,
    #[serde(default, rename = "reach")]
    pub listeners: Listeners,
}

/// Answers once the agent's edit no longer waits, or once nobody else holds `reading`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AwaitTurn {
    pub actor: Actor,
    #[serde(default)]
    pub reading: Vec<RepoPath>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnStatus {
    pub clear: bool,
}

/// Answers once an idle agent has something that is worth waking it for, from its own developer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AwaitMessage {
    pub actor: Actor,
}

/// The shortest reason that an [`Acknowledge`] may give, in any kind of room.
pub const MIN_REASON_CHARS: usize = 10;

/// Strict mode: the agent has considered the collisions on a file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Acknowledge {
    pub actor: Actor,
    pub path: RepoPath,
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acknowledged {
    /// The names of the agents whose changes were acknowledged.
    pub others: Vec<String>,
}
