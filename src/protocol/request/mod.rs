//! Everything that can be asked of a room: `POST /api/v1/fleet/<op>`, with the request as its body.

mod fleet;
mod hook;
mod person;
mod report;
mod scout;

pub use fleet::*;
pub use hook::*;
pub use person::*;
pub use report::*;
pub use scout::*;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Developer, Lease, Note, Role, Settings};

/// A request, and the type of its answer.
pub trait Request: Serialize + DeserializeOwned + Send + Sync + 'static {
    type Answer: Serialize + DeserializeOwned + Send + 'static;
    const OP: &str;
    /// The least role that may send it in a secured room.
    const ROLE: Role;

    /// The name that it is sent under, which a token's name replaces.
    fn developer_mut(&mut self) -> &mut Developer;

    fn case(&self) -> Case<'_, Self::Answer>;
}

/// Calls `$callback!` with the table of requests, so that each layer treats them all alike.
macro_rules! for_each_request {
    ($callback:ident) => {
        $callback! {
            Signal -> HookAnswer, "signal", Agent, actor.developer;
            WhatIsNear -> Nearby, "near", Agent, actor.developer;
            Gate -> Ruling, "gate", Agent, actor.developer;
            Edited -> HookAnswer, "edited", Agent, actor.developer;
            AwaitTurn -> TurnStatus, "await-way", Agent, actor.developer;
            AwaitMessage -> HookAnswer, "await-message", Agent, actor.developer;
            ConfirmHeard -> Done, "heard", Agent, developer;
            Acknowledge -> Acknowledged, "acknowledge", Agent, actor.developer;
            Report -> Reported, "report", Agent, actor.developer;
            ResolvePath -> Resolved, "resolve-path", Agent, developer;
            ClaimWork -> Claimed, "claim", Agent, actor.developer;
            ReleaseClaims -> Released, "release-claims", Agent, actor.developer;
            SettleBranch -> BranchSettled, "settle-branch", Agent, developer;
            Whoami -> Identity, "whoami", Agent, actor.developer;
            PublishIntent -> IntentAnswer, "intent", Agent, work.actor.developer;
            RecordEpisode -> EpisodeAnswer, "episode", Agent, work.actor.developer;
            AcquireLease -> Lease, "acquire-lease", Agent, actor.developer;
            RenewLease -> Lease, "renew-lease", Agent, actor.developer;
            ReleaseLease -> Lease, "release-lease", Agent, actor.developer;
            AwaitDirective -> EscalationAnswer, "await-directive", Agent, actor.developer;
            SubmitVerdict -> EscalationAnswer, "verdict", Agent, actor.developer;
            RelayDecision -> EscalationAnswer, "relay-decision", Decider, actor.developer;
            AppendNote -> Note, "note", Agent, developer;
            Decide -> Done, "decide", Decider, by.name;
            GiveCommand -> Done, "direct", Decider, by.name;
            Configure -> Settings, "configure", Admin, by.name;
            ReportWorktree -> Done, "survey", Agent, developer;
            ReportForecast -> Done, "forecast", Agent, developer;
            PublishContracts -> Done, "contracts", Agent, developer;
            ReportBreaks -> Done, "breaks", Agent, developer;
            ReportBlastRadius -> Done, "blast-radius", Agent, developer;
            ReportGone -> Done, "gone", Agent, developer;
            ReportLosses -> Done, "losses", Agent, developer;
        }
    };
}
pub(crate) use for_each_request;

macro_rules! implement_requests {
    ($($request:ident -> $answer:ident, $op:literal, $role:ident, $($field:ident).+;)+) => {
        /// Lets code that is generic over requests treat some of them specially. Each variant has the
        /// request, and a function that turns its own type of answer into the generic one.
        #[expect(dead_code, reason = "few requests are special anywhere")]
        pub enum Case<'a, A> {
            $($request(&'a $request, fn($answer) -> A)),+
        }

        $(impl Request for $request {
            type Answer = $answer;
            const OP: &str = $op;
            const ROLE: Role = Role::$role;

            fn developer_mut(&mut self) -> &mut Developer {
                &mut self.$($field).+
            }

            fn case(&self) -> Case<'_, $answer> {
                Case::$request(self, std::convert::identity)
            }
        })+
    };
}
for_each_request!(implement_requests);

/// The answer to a request that only has to succeed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Done {
    /// What happened, in a sentence for a person.
    pub summary: String,
}

/// Why the rules turned a request down. Nothing of it was applied.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// 400. The sentence names the field.
    #[error("{0}")]
    Invalid(String),
    /// 403.
    #[error("{0}")]
    Forbidden(String),
    /// 404.
    #[error("{0}")]
    Unknown(String),
    /// 409: someone else got there first, or it has ended.
    #[error("{0}")]
    Conflict(String),
}
