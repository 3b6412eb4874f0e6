//! Ids and names. Each is its own type, so one cannot stand in for another.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::intern::intern;

/// A room copies an id into many rows, so none may be large.
const MAX_BYTES: usize = 4_096;

fn bounded<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Arc<str>, D::Error> {
    let id = Some(String::deserialize(input)?).filter(|id| id.len() <= MAX_BYTES).map(|id| intern(&id));
    id.ok_or_else(|| serde::de::Error::custom(format_args!("it is longer than {MAX_BYTES} bytes")))
}

macro_rules! string_ids {
    ($($(#[$meta:meta])* $name:ident),+ $(,)?) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(#[serde(deserialize_with = "bounded")] Arc<str>);

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )+};
}

string_ids! {
    /// One agent in a room. It outlasts `/clear` and renaming.
    AgentId,
    /// A person's name, compared byte for byte.
    Developer,
    /// The id that an agent product gives its session.
    SessionId,
    /// The id that an agent product gives a subagent.
    SubagentId,
    /// One work tree, opaque to the room.
    CheckoutId,
    /// One common git folder, shared by its worktrees.
    CloneId,
    /// One user account on one machine.
    MachineId,
    /// A short branch name, or a short commit hash when detached.
    Branch,
    /// A commit hash, of 7 to 64 hex digits.
    CommitId,
    /// The id that git gives a file's content, which may be abbreviated.
    BlobId,
    /// A digest of a file's bytes.
    ContentHash,
    /// Makes a report safe to send twice.
    ReportId,
    /// A declaration's name within its file: `createUser`, or `User.save` for a member.
    SymbolName,
    /// Anything in the queue, or any other row that a person can act on.
    ItemId,
    CollisionId,
    EscalationId,
    IntentId,
    LeaseId,
    ClaimId,
    WaitId,
    MessageId,
    ContractId,
    BreakId,
    RewriteId,
    LossId,
    ResolutionId,
    NoteId,
}

/// A position in a room's history. "Later" always means a higher one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Seq(pub u64);

impl Seq {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl fmt::Display for Seq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl ContentHash {
    pub fn of(bytes: &[u8]) -> Self {
        short_digest(bytes).into()
    }
}

impl CommitId {
    /// Whether both name one commit, when either may be abbreviated.
    pub fn matches(&self, other: &Self) -> bool {
        self.len().min(other.len()) >= 7 && (self.starts_with(&**other) || other.starts_with(&**self))
    }
}

impl ReportId {
    /// The id of the `index`th event that one report gives rise to.
    pub fn part(&self, index: usize) -> Self {
        format!("{self}-{index}").into()
    }
}

/// The first 64 bits of SHA-256, in hex: enough to tell contents and folders apart.
pub fn short_digest(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes)[..8])
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
