//! What every dialect decodes into, and encodes from.

use std::path::{Path, PathBuf};

use super::edit::Edit;
use super::shell::outline;
use crate::protocol::{SessionId, SubagentId};

/// One run of a hook.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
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
        transcript: Option<PathBuf>,
    },
    Before(Tool),
    After(Tool),
    Failed(Tool),
    PermissionAsked {
        about: Option<String>,
    },
    TurnOver,
    Ended {
        reason: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Tool {
    Read(Vec<PathBuf>),
    Edit(Edit),
    Shell(String),
    Other,
}

/// What a hook says. It can refuse a tool, but has no way to approve one or to block a stop.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reply {
    pub refusal: Option<String>,
    pub for_model: Option<String>,
    pub for_person: Option<String>,
}

impl Event {
    pub fn prompted(text: Option<String>) -> Self {
        Self::Prompted { text, transcript: None }
    }
}

impl Tool {
    pub fn first_path(&self) -> Option<&Path> {
        match self {
            Self::Read(paths) => Some(paths.first()?),
            Self::Edit(edit) => Some(&edit.files.first()?.path),
            Self::Shell(_) | Self::Other => None,
        }
    }

    /// A few words on it, for a permission prompt.
    pub fn subject(&self) -> Option<String> {
        match self {
            Self::Shell(command) => Some(outline(command)),
            // The rest of the path may name a folder outside the repository.
            _ => Some(self.first_path()?.file_name()?.to_string_lossy().into_owned()),
        }
    }
}
