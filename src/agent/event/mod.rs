//! What an agent does and what a hook replies, in terms that are the same for every agent.
//!
//! Invariant: nothing here does I/O or knows an agent's JSON.
//!
//! Example: Claude Code's `PreToolUse` for `Edit` and Codex's for `apply_patch` both become
//! `Event::Before(Tool::Edit(..))`, and `Change::apply` gives the text that either would leave.

pub mod edit;
mod hunk;
pub mod patch;

use std::path::{Path, PathBuf};

use serde_json::Value;

use self::edit::Edit;
use crate::protocol::{SessionId, SubagentId};
use crate::scout::interrupts::Transcript;

/// What an agent tells one run of a hook.
#[derive(Debug, Clone, PartialEq)]
pub struct HookInput {
    pub session: SessionId,
    pub subagent: Option<SubagentId>,
    /// Relative paths start here.
    pub folder: PathBuf,
    pub prompt_id: Option<String>,
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    Started {
        cleared: bool,
    },
    Prompted {
        /// `None` when nobody typed it.
        text: Option<String>,
        /// From an agent that runs no hook when it is interrupted, and only writes that here.
        transcript: Option<Transcript>,
    },
    /// The model is given something that nobody typed, such as word of a finished background job. A turn
    /// that is under way goes on, and keeps its files.
    Continued {
        transcript: Option<Transcript>,
    },
    /// It starts a subagent whose own payloads will not name this session.
    Delegated {
        subagent: SubagentId,
    },
    Before(Tool),
    After(Tool),
    Failed(Tool),
    PermissionAsked {
        tool: Tool,
        /// What to call the tool if it names no file or command.
        name: Option<String>,
    },
    TurnOver {
        /// The end of what the model said. It never leaves this machine.
        message: Option<String>,
    },
    /// The turn ended because the model could not be asked.
    TurnFailed {
        error: Option<String>,
    },
    Ended {
        reason: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Tool {
    Read(Vec<PathBuf>, Extent),
    Edit(Edit),
    Shell(String),
    /// A tool that the dialect does not know, which is usually another MCP server's.
    Mcp {
        name: String,
        input: Value,
    },
    /// One of our own MCP tools, or a call that cannot be read.
    Other,
}

/// How much of each file a read shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    Whole,
    /// Some lines, so the agent may not have seen what others wrote in the rest.
    Part,
}

/// What a hook says. It can refuse a tool, but has no way to approve one or to block a stop.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reply {
    pub refusal: Option<String>,
    pub for_model: Option<String>,
    pub for_person: Option<String>,
}

impl HookInput {
    pub fn new(session: SessionId, folder: PathBuf, event: Event) -> Self {
        Self { session, subagent: None, folder, prompt_id: None, event }
    }
}

impl Event {
    pub const TURN_OVER: Self = Self::TurnOver { message: None };

    pub fn prompted(text: Option<String>) -> Self {
        Self::Prompted { text, transcript: None }
    }
}

impl Tool {
    pub fn first_path(&self) -> Option<&Path> {
        match self {
            Self::Read(paths, _) => Some(paths.first()?),
            Self::Edit(edit) => Some(&edit.files.first()?.path),
            Self::Shell(_) | Self::Mcp { .. } | Self::Other => None,
        }
    }
}

impl Reply {
    /// Both in one. A refusal is all that a model gets, so that takes in what it was to be told.
    pub fn and(self, later: Self) -> Self {
        let both = |first: Option<String>, second: Option<String>| {
            first.into_iter().chain(second).reduce(|a, b| format!("{a}\n{b}"))
        };
        let (for_model, for_person) =
            (both(self.for_model, later.for_model), both(self.for_person, later.for_person));
        match both(self.refusal, later.refusal) {
            Some(refusal) => Self { refusal: both(Some(refusal), for_model), for_model: None, for_person },
            None => Self { refusal: None, for_model, for_person },
        }
    }
}
