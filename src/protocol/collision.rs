//! Recent edits, and where they overlap.

use serde::{Deserialize, Serialize};

use super::{
    AgentId, Branch, CheckoutId, CollisionId, CommitId, ContentHash, Developer, Import, LineCount, Merge,
    Place, RepoPath, ResolutionId, Seq, SymbolChange, SymbolName, Timestamp, words,
};

/// Everything that one agent did to one file: inside the window, and after it until the change lands.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Touch {
    pub agent: AgentId,
    pub path: RepoPath,
    pub place: Place,
    /// The strongest change to each declaration.
    pub symbols: Vec<SymbolChange>,
    /// The symbols come from our own analysis, so a name means the declaration in this file.
    pub analysed: bool,
    pub imports: Vec<Import>,
    pub lines: LineCount,
    pub line: Option<u32>,
    pub edits: u32,
    /// The task behind the latest edit.
    pub task: Option<String>,
    /// The latest edit's `change_summary`.
    pub summary: Option<String>,
    /// The file before the first edit.
    pub before: Option<ContentHash>,
    /// The file after the latest edit.
    pub after: Option<ContentHash>,
    /// Set while one commit holds all of it.
    pub commit: Option<CommitId>,
    /// Symbols that it has left alone since an earlier commit, each with that commit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_commits: Vec<(SymbolName, CommitId)>,
    /// It came with a great many other files, as from a formatter.
    pub bulk: bool,
    pub at: Timestamp,
    pub seq: Seq,
    /// The first edit since all of it was last committed.
    pub began: Seq,
    /// It is older than the window, and kept because git still shows the file as unmerged. It says
    /// whose change that is, and takes no part in matching by names.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub outside_window: bool,
}

impl Touch {
    /// No edit was reported: it exists only so that a conflict which git found has two sides.
    pub fn is_unreported(&self) -> bool {
        self.edits == 0 && self.outside_window
    }
}

words! {
    Confidence {
        Low = "low",
        Medium = "medium",
        High = "high",
    }
}

words! {
    /// Why an overlap is rated as it is.
    Basis {
        SharedSymbol = "shared_symbol",
        Import = "import",
        NoSymbols = "no_symbols",
        LetterCase = "letter_case",
        CommonNames = "common_names",
        DifferentSymbols = "different_symbols",
        Generated = "generated",
        Bulk = "bulk",
        Neighbour = "neighbour",
    }
}

impl Basis {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::SharedSymbol => "both changed the same declaration",
            Self::Import => "one file imports what the other changed",
            Self::NoSymbols => "same file, and a side names no symbols",
            Self::LetterCase => "the paths differ only in letter case",
            Self::CommonNames => "same file, and only common names are shared",
            Self::DifferentSymbols => "same file, different declarations",
            Self::Generated => "a generated file: regenerate after merging",
            Self::Bulk => "same file, changed along with many others",
            Self::Neighbour => "same folder",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rating {
    pub confidence: Confidence,
    pub basis: Basis,
    pub shared: Vec<SymbolName>,
}

/// Names a [`Touch`].
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TouchKey {
    pub path: RepoPath,
    pub agent: AgentId,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Collision {
    pub id: CollisionId,
    /// The side that was there first; across files, the side that changed the symbol.
    pub a: TouchKey,
    pub b: TouchKey,
    pub rating: Rating,
    pub opened: Timestamp,
    /// When it last opened or was rated differently.
    pub at: Timestamp,
    pub seq: Seq,
    pub settled: Option<Settlement>,
    /// Shared symbols that a person has already ruled on. They alone do not bring it back to the queue.
    #[serde(default)]
    pub reviewed: Vec<SymbolName>,
    #[serde(default)]
    pub merge: Merge,
    /// Why `merge` is unknown, what breaks, or what conflicts if not lines.
    #[serde(default)]
    pub reason: Option<String>,
    /// Set when it comes from git's view of two lines of work, and not from names.
    #[serde(default)]
    pub measured: Option<Measured>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measured {
    /// The [`super::Work`] of side `a`, and of side `b`.
    pub works: [CheckoutId; 2],
    /// A digest of each conflict or break that it has now.
    pub problems: Vec<ContentHash>,
    /// Those that a person has settled.
    pub accepted: Vec<ContentHash>,
    pub generated: bool,
}

impl Collision {
    /// One that is known from names alone, so that nothing says how it would merge.
    pub fn by_names(id: CollisionId, [a, b]: [TouchKey; 2], rating: Rating, at: Timestamp, seq: Seq) -> Self {
        let (settled, reviewed, merge, reason, measured) = Default::default();
        Self { id, a, b, rating, opened: at, at, seq, settled, reviewed, merge, reason, measured }
    }

    /// Git cannot merge it, nobody has settled it, and making the file again would not mend it.
    pub fn is_open_conflict(&self) -> bool {
        let is_generated = self.measured.as_ref().is_some_and(|measured| measured.generated);
        self.merge == Merge::Conflict && self.settled.is_none() && !is_generated
    }
}

words! {
    Outcome {
        PullRequest = "pr",
        Merged = "merged",
        NoConflict = "no_conflict",
        Dismissed = "dismissed",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settlement {
    pub outcome: Outcome,
    pub url: Option<String>,
    pub note: Option<String>,
    pub by: Developer,
    pub at: Timestamp,
}

/// A settlement as protocol 1 sees it: for a file, between developers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolution {
    pub id: ResolutionId,
    pub path: RepoPath,
    /// Each pair is sorted.
    pub pairs: Vec<[Developer; 2]>,
    pub settlement: Settlement,
    pub seq: Seq,
}

/// One developer's unmerged changes to one file on one branch.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenWork {
    pub path: RepoPath,
    pub developer: Developer,
    /// The name of the agent that last edited it, which may be long gone.
    pub agent_name: Option<String>,
    pub branch: Branch,
    pub checkout: Option<CheckoutId>,
    pub task: Option<String>,
    pub summary: Option<String>,
    pub commit: Option<CommitId>,
    pub committed_at: Option<Timestamp>,
    pub changed_since_commit: bool,
    /// Made by hand or by a command, and in no commit.
    pub uncommitted: bool,
    pub at: Timestamp,
}

/// What a checkout's own machine knows about its history.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckoutHistory {
    pub checkout: CheckoutId,
    /// Those of the room's commits that its `HEAD` contains.
    pub contains: Vec<CommitId>,
    pub at: Timestamp,
}

/// When an agent last read a file, wrote it or was shown its changes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sighting {
    pub agent: AgentId,
    pub path: RepoPath,
    pub content: Option<ContentHash>,
    pub seq: Seq,
}

impl Rating {
    /// The one place that says how sure each basis makes us.
    pub fn of(basis: Basis, shared: Vec<SymbolName>) -> Self {
        let confidence = match basis {
            Basis::SharedSymbol | Basis::Import => Confidence::High,
            Basis::NoSymbols | Basis::LetterCase => Confidence::Medium,
            Basis::DifferentSymbols
            | Basis::CommonNames
            | Basis::Generated
            | Basis::Bulk
            | Basis::Neighbour => Confidence::Low,
        };
        Self { confidence, basis, shared }
    }
}
