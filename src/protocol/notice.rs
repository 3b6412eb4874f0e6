//! What a room has to say to an agent or its person. The wording is the hook's.

use serde::{Deserialize, Serialize};

use super::Risk;
use super::{
    AgentId, Branch, CheckoutId, ClaimOverlap, CommitId, ContentHash, ContractChange, Decider, Developer,
    Directive, EscalationId, ItemId, LeaseId, LeaseState, LineCount, Merge, MessageId, Peer, Rating,
    RepoPath, Seq, StandingDecision, Suspect, Symbol, SymbolChange, Target, Timestamp, UseSite, words,
};

/// Another agent's recent change that meets a file of ours.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overlap {
    pub path: RepoPath,
    pub other: Peer,
    /// Differs from `path` when one file imports from the other.
    pub their_path: RepoPath,
    pub their_changes: Vec<SymbolChange>,
    pub their_lines: LineCount,
    pub their_commit: Option<CommitId>,
    pub seconds_ago: u64,
    pub same_checkout: bool,
    pub rating: Rating,
    #[serde(default)]
    pub merge: Merge,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Notice {
    /// At a prompt, after a read, and with an edit.
    Overlap(Overlap),
    /// At the end of a turn, for the person. A hook sums all of these up in one note.
    Collided {
        overlap: Overlap,
        our_task: Option<String>,
        our_lines: LineCount,
    },
    /// After a read: what another branch has changed in the file. Each range is first and last line.
    LinesChanged {
        path: RepoPath,
        other: Peer,
        lines: Vec<(u32, u32)>,
    },
    /// Git cannot merge the file. A hook adds the other side's lines, if its machine has them.
    Conflict {
        path: RepoPath,
        other: Peer,
        ours: CheckoutId,
        theirs: CheckoutId,
        reason: Option<String>,
    },
    /// The file merges, and then does not hold together.
    BreaksOnMerge {
        path: RepoPath,
        other: Peer,
        reason: Option<String>,
    },
    /// Work on another branch from before the window. Advice only.
    Unmerged {
        path: RepoPath,
        developer: Developer,
        #[serde(default)]
        agent_name: Option<String>,
        branch: Branch,
        task: Option<String>,
        commit: Option<CommitId>,
        seconds_ago: u64,
    },
    Claimed {
        other: Peer,
        overlap: ClaimOverlap,
    },
    /// Class B.
    Reread {
        other: Peer,
        symbols: Vec<Symbol>,
    },
    /// The file just read is in the middle of another agent's turn.
    MidEdit {
        path: RepoPath,
        holder: Peer,
    },
    Standing(StandingDecision),
    /// Class C, undecided. To a person, it comes with the `decide` command.
    Escalated {
        escalation: EscalationId,
        other: Peer,
        theirs: Vec<Target>,
        /// The listener is neither side, and waits behind them.
        #[serde(default)]
        behind: bool,
    },
    Decided {
        escalation: EscalationId,
        directive: Directive,
        other: Peer,
        symbols: Vec<Symbol>,
        note: Option<String>,
        by: Decider,
        #[serde(default)]
        terms: Terms,
    },
    /// To the loser, once the winner's turn is over.
    WinnerDone {
        other: Peer,
        targets: Vec<Target>,
        same_checkout: bool,
    },
    /// Another agent has its turn on the file.
    Held {
        path: RepoPath,
        holder: Peer,
    },
    /// A person gave the file to another agent, or freed it.
    HoldLost {
        path: RepoPath,
        to: Option<Peer>,
    },
    /// To a parked agent.
    WayClear {
        paths: Vec<RepoPath>,
    },
    /// Waiting would close a cycle, so this agent gave up what the other waits for.
    Deadlock {
        other: Peer,
        gave_up: Vec<String>,
    },
    /// The file changed in this checkout since the agent saw `since`.
    Stale {
        path: RepoPath,
        other: Peer,
        since: Option<ContentHash>,
        /// The edit drops none of that change, so it is not refused for it.
        #[serde(default)]
        goes_ahead: bool,
    },
    /// Another agent's lease covers the edit.
    Leased {
        other: Peer,
        symbols: Vec<Symbol>,
        seconds_left: u64,
    },
    /// One of this agent's own leases was granted or ended.
    Lease {
        lease: LeaseId,
        scope: Vec<Symbol>,
        state: LeaseState,
        by: Option<String>,
    },
    /// Strict mode: the overlaps given with this need a reason before the edit may go on.
    NeedsAcknowledging {
        paths: Vec<RepoPath>,
    },
    Break {
        change: ContractChange,
        author: Option<Peer>,
        branch: Option<Branch>,
        uses: Vec<UseSite>,
    },
    /// A person asks the agent to bring `commit` in and adapt to it.
    TakeChange {
        change: ContractChange,
        commit: CommitId,
        branch: Option<Branch>,
        uses: Vec<UseSite>,
        by: Developer,
    },
    Rewritten {
        suspects: Vec<Suspect>,
        paths: Vec<RepoPath>,
    },
    /// A command or an edit would harm the work of `other`. The hook fills in `paths`.
    Endangered {
        risk: Risk,
        other: Peer,
        paths: Vec<RepoPath>,
    },
    Lost {
        suspects: Vec<Suspect>,
        paths: Vec<RepoPath>,
        is_kept: bool,
    },
    Restored {
        paths: Vec<RepoPath>,
    },
    Tell {
        from: Developer,
        text: String,
        own_developer: bool,
    },
    /// From a newer room.
    #[serde(other)]
    Unknown,
}

impl Notice {
    /// The variant's name, for a log that must not hold what is inside it.
    pub fn kind(&self) -> String {
        format!("{self:?}").chars().take_while(char::is_ascii_alphabetic).collect()
    }
}

words! {
    /// How long a decision keeps the loser away.
    #[derive(Default)]
    Terms {
        #[default]
        UntilWinnerIsDone = "until_winner_is_done",
        WinnerIsDone = "winner_is_done",
        BothGo = "both_go",
    }
}

words! {
    Audience {
        Model = "model",
        Person = "person",
    }
}

/// A notice that waits for an agent's next hook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub agent: AgentId,
    pub audience: Audience,
    pub notice: Notice,
    /// The item that it was sent about.
    pub about: Option<ItemId>,
    pub queued: Timestamp,
    pub delivered: Option<Timestamp>,
}

/// A person's message that is sent once a branch has landed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HeldMessage {
    pub agent: AgentId,
    pub after: super::Branch,
    pub from: Developer,
    pub text: String,
    pub own_developer: bool,
}

/// Remembers that an agent has heard a finding, or acknowledged it, so that it is said once.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Told {
    pub agent: AgentId,
    pub finding: String,
    pub at: Timestamp,
    pub seq: Seq,
}
