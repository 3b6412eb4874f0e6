//! Uncommitted work that a command would harm, and work that is lost. Only names travel: the text stays
//! on the machine where it was written.

use serde::{Deserialize, Serialize};

use super::{
    Actor, AgentId, CheckoutId, ContentHash, Developer, LineCount, LossId, Place, RepoPath, SessionId,
    SubagentId, Suspect, Timestamp, words,
};

/// An agent as its own machine knows it, which holds whatever a room remembers.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Author {
    pub session: SessionId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<SubagentId>,
}

impl Author {
    /// Its own work, or its subagent's. A subagent cannot know what its parent still needs.
    pub fn may_discard(&self, owner: &Self) -> bool {
        self.is_kin(owner) && (self.subagent.is_none() || owner.subagent.is_some())
    }

    /// Itself, its parent or its own subagent.
    pub fn is_kin(&self, other: &Self) -> bool {
        self.session == other.session
            && (self.subagent == other.subagent || self.subagent.is_none() || other.subagent.is_none())
    }
}

impl From<&Actor> for Author {
    fn from(actor: &Actor) -> Self {
        Self { session: actor.session.clone(), subagent: actor.subagent.clone() }
    }
}

words! {
    RiskKind {
        /// It destroys uncommitted work.
        Discard = "discard",
        Stash = "stash",
        /// It stages or commits another's lines.
        Commit = "commit",
        Amend = "amend",
        /// It applies or drops another's entry of the stash.
        StashEntry = "stash_entry",
        /// It switches or rebases the checkout's branch.
        Switch = "switch",
        /// An edit lies in another worktree than the agent's current folder.
        OtherWorktree = "other_worktree",
        /// An edit is of an ignored file that another agent wrote in a turn that may still be going on.
        IgnoredInUse = "ignored_in_use",
        /// An edit replaces an ignored file that another agent has written since this one read it.
        IgnoredUnseen = "ignored_unseen",
    }
}

/// What a hook found that a command or an edit would do. The room knows who is still running, and what was said before.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Risk {
    pub kind: RiskKind,
    pub checkout: CheckoutId,
    /// Whose work it is. `None` is a person's.
    pub owner: Option<Author>,
    /// A digest of the command and the files, whose names the room is not told.
    pub mark: ContentHash,
}

/// Uncommitted lines that an edit would drop, and that its agent has not seen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unseen {
    pub path: RepoPath,
    pub author: Option<Author>,
    /// The file before they were written.
    pub since: Option<ContentHash>,
}

/// A command or a tool that may have taken work away.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Culprit {
    pub author: Author,
    pub command: String,
    pub since: Timestamp,
}

/// A loss as a scout reports it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FoundLoss {
    pub id: LossId,
    pub culprits: Vec<Culprit>,
    pub files: Vec<LostFile<Option<Author>>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LostFile<Who = Victim> {
    pub path: RepoPath,
    pub authors: Vec<Who>,
    /// The size of the work that went.
    pub lines: LineCount,
    /// False if the kept text is damaged.
    pub is_kept: bool,
}

/// A loss outlasts its agents' rows, so it has their names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Victim {
    pub agent: Option<AgentId>,
    pub name: String,
}

words! {
    LossState {
        Open = "open",
        /// By a person's key.
        Restored = "restored",
        /// By some other means, such as its author writing it again.
        Back = "back",
        Ignored = "ignored",
    }
}

/// Uncommitted work that is gone, is in no commit or stash, and was not taken away by its author.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    pub id: LossId,
    pub place: Place,
    /// Whose machine has the kept text.
    pub developer: Developer,
    /// Empty when no agent's command explains it.
    pub suspects: Vec<Suspect>,
    pub files: Vec<LostFile>,
    /// The whole worktree went.
    pub is_removed: bool,
    pub state: LossState,
    /// When it entered its state.
    pub at: Timestamp,
}

impl Loss {
    /// Each once.
    pub fn victims(&self) -> Vec<&Victim> {
        let mut victims: Vec<&Victim> = self.files.iter().flat_map(|file| &file.authors).collect();
        victims.sort_by_key(|victim| (&victim.name, &victim.agent));
        victims.dedup();
        victims
    }
}
