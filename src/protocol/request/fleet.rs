//! What the fleet tools ask.

use serde::{Deserialize, Serialize};

use crate::protocol::{
    Actor, AgentId, Branch, ChangeKind, Class, Developer, Directive, Escalation, EscalationId, Intent,
    IntentId, Lease, LeaseId, NoteId, NoteKind, Opinion, Peer, Pool, Purpose, Seq, StandingDecision, Symbol,
    UseSite,
};

/// Which agent is this? Like every fleet request, it keeps the agent's declared intents alive.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Whoami {
    pub actor: Actor,
    pub branch: Option<Branch>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub you: Peer,
    pub pool: Pool,
}

/// Work that an agent declares.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeclaredWork {
    pub actor: Actor,
    /// Names the pool. Left out, it is the agent's own.
    pub branch: Option<Branch>,
    pub touched: Vec<Symbol>,
    pub purpose: Purpose,
    pub kind: ChangeKind,
    pub destructive: bool,
    pub assignment: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PublishIntent {
    #[serde(flatten)]
    pub work: DeclaredWork,
    /// Only ask: store nothing.
    #[serde(default)]
    pub preflight: bool,
}

/// Another agent's live intent, and the symbols that it shares with ours.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rival {
    pub other: Peer,
    pub intent: Intent,
    pub shared: Vec<Symbol>,
    pub class: Class,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IntentAnswer {
    pub you: Peer,
    pub intent: Option<IntentId>,
    pub rivals: Vec<Rival>,
    pub leases: Vec<(Peer, Lease)>,
    pub standing: Vec<StandingDecision>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordEpisode {
    #[serde(flatten)]
    pub work: DeclaredWork,
    pub blast_radius: Option<Vec<UseSite>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EpisodeAnswer {
    pub episode: Seq,
    pub class: Class,
    /// The symbols that other agents work on, or just did.
    pub shared: Vec<Symbol>,
    pub escalation: Option<EscalationAnswer>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AcquireLease {
    pub actor: Actor,
    pub scope: Vec<Symbol>,
    #[serde(default)]
    pub priority: i64,
    pub ttl_seconds: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RenewLease {
    pub actor: Actor,
    pub lease: LeaseId,
    pub ttl_seconds: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReleaseLease {
    pub actor: Actor,
    pub lease: LeaseId,
}

/// Answers once the escalation is decided.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AwaitDirective {
    pub actor: Actor,
    pub escalation: EscalationId,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EscalationAnswer {
    pub you: AgentId,
    pub escalation: Escalation,
    /// For an agent that is no party: `wait`, then `review`.
    pub directive: Directive,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SubmitVerdict {
    pub actor: Actor,
    pub escalation: EscalationId,
    /// The winner is a side, or an agent's id, alias or name.
    pub opinion: Opinion<String>,
}

/// A person's decision, passed on by an agent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RelayDecision {
    pub actor: Actor,
    pub escalation: EscalationId,
    pub resolution: String,
    pub winner: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AppendNote {
    pub developer: Developer,
    /// `None` when a person writes.
    pub actor: Option<Actor>,
    /// Chosen by the writer, so that a repeat is the same note.
    pub id: NoteId,
    pub symbol: Symbol,
    pub kind: NoteKind,
    pub text: String,
}
