//! The rules of the room. State, a request and the time go in; an answer and changes to rows come out.
//!
//! Nothing here does I/O or reads a clock. Each subject, which is a module such as `agents` or `turns`,
//! owns its tables: anyone may read them, but a write to the [`Ledger`] takes the owner's private `OWN`.
//! When an agent's turn ends, `sessions` cannot free the files that it holds; it asks `turns` to.

mod advice;
mod agents;
mod claims;
mod commands;
mod contracts;
mod delivery;
pub mod digest;
mod escalation;
mod expiry;
mod forecast;
mod gate;
mod input;
mod intents;
mod journal;
mod leases;
mod ledger;
mod losses;
mod overlap;
mod queue;
mod requests;
mod sessions;
#[cfg(test)]
mod tests;
mod turns;
pub mod v1;
mod view;
mod zones;

pub use overlap::{is_common_name, rate, rate_names};
pub use queue::{QueueItem, Subject, items_before_collisions, queue};
pub use zones::{HotZone, SymbolDensity, hot_zones};

use crate::protocol::request::{Rejection, Request};
use crate::protocol::*;
use ledger::Ledger;

/// What a request does to a room.
pub trait Rule: Request + Clone {
    fn apply(self, room: &mut Room) -> Result<Self::Answer, Rejection>;

    /// Whether the answer is "not yet", so that a server may hold the request and ask again.
    fn is_pending(_answer: &Self::Answer) -> bool {
        false
    }
}

/// What the server knows about whoever sent a request, beyond what the request says.
#[derive(Debug, Clone, Copy)]
pub struct Requester {
    /// Their name is proven, by a token or by the local socket.
    pub is_authenticated: bool,
    /// They will confirm each message that they print, so handing one over does not yet deliver it.
    pub sends_receipts: bool,
}

impl Requester {
    const IN_PROCESS: Self = Self { is_authenticated: true, sends_receipts: false };
}

/// A clock that is this far behind the room's has been corrected, and has not merely jittered.
const CLOCK_CORRECTION: std::time::Duration = std::time::Duration::from_mins(1);

pub struct Room {
    requester: Requester,
    ledger: Ledger,
    now: Timestamp,
    /// When deadlines are next checked.
    next_sweep: Timestamp,
    /// When old rows are next removed.
    next_clearout: Timestamp,
    /// A control room is attached, so a person may answer soon.
    attended: bool,
    /// The agents that the request under way came from. Their declared intents are renewed at the commit.
    heard_from: Vec<AgentId>,
    /// For each agent whose hook waits for a trial merge, the clone and the seq of its edit. It is not stored.
    awaited_verdicts: std::collections::HashMap<AgentId, (CloneId, Seq)>,
    updates: Vec<Update>,
}

impl Room {
    /// `clock` is the latest time that the room has known.
    pub fn new(rows: Rows, seq: Seq, clock: Timestamp) -> Self {
        Self {
            requester: Requester::IN_PROCESS,
            ledger: Ledger::new(rows, seq),
            now: clock,
            next_sweep: clock,
            next_clearout: clock,
            attended: false,
            heard_from: Vec::new(),
            awaited_verdicts: Default::default(),
            updates: Vec::new(),
        }
    }

    pub fn rows(&self) -> &Rows {
        self.ledger.rows()
    }

    pub fn seq(&self) -> Seq {
        self.ledger.committed()
    }

    /// The room's clock, which goes back only when the machine's is corrected.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    pub fn set_attended(&mut self, attended: bool) {
        self.attended = attended;
    }

    /// Applies all of `request` or, when it is rejected, none of it.
    pub fn run<R: Rule>(&mut self, request: R, now: Timestamp) -> Result<R::Answer, Rejection> {
        self.tick(now);
        let answer = request.apply(self);
        match answer {
            Ok(_) => self.commit(),
            Err(_) => {
                self.heard_from.clear();
                self.ledger.roll_back()
            }
        }
        answer
    }

    pub fn run_for<R: Rule>(
        &mut self,
        requester: Requester,
        request: R,
        now: Timestamp,
    ) -> Result<R::Answer, Rejection> {
        self.requester = requester;
        let answer = self.run(request, now);
        self.requester = Requester::IN_PROCESS;
        answer
    }

    /// Follows the machine's clock back if that was far ahead. Otherwise nothing would expire until it caught up.
    pub fn correct_clock(&mut self, now: Timestamp) {
        let lead = self.now.since(now);
        if lead > CLOCK_CORRECTION {
            (self.now, self.next_sweep, self.next_clearout) = (now, now, now);
            expiry::move_deadlines(self, |deadline| deadline - lead);
            self.commit();
        }
    }

    /// Lets time pass.
    pub fn tick(&mut self, now: Timestamp) {
        self.now = self.now.max(now);
        if self.now >= self.next_sweep {
            expiry::sweep(self);
            self.commit();
        }
    }

    /// Puts deadlines off after a start or a sleep, during which no agent could reach the room.
    pub fn resume(&mut self, now: Timestamp) {
        self.now = self.now.max(now);
        expiry::grant_grace(self);
        self.commit();
    }

    /// Audits what the server does without the rules, such as making a token.
    pub fn record_administration(
        &mut self,
        action: &str,
        by: &Developer,
        detail: Option<String>,
        now: Timestamp,
    ) {
        self.tick(now);
        self.audit(AuditEntry {
            action: action.into(),
            engineer: by.clone(),
            detail,
            ..AuditEntry::default()
        });
        self.commit();
    }

    /// What has changed since the last call, to be stored before any answer is given.
    pub fn take_updates(&mut self) -> Vec<Update> {
        std::mem::take(&mut self.updates)
    }

    fn peer(&self, id: &AgentId) -> Peer {
        self.rows().peer(id, self.now)
    }

    /// Whether `other` is `agent`, its parent or its subagent.
    fn is_kin(&self, agent: &Agent, other: &AgentId) -> bool {
        agent.id == *other || self.ledger.get(other).is_some_and(|other| agent.is_kin(other))
    }

    /// The rejection for an id that names no row. It says whether this room may ever have given that out.
    fn unknown_id(&self, kind: &str, prefix: &str, id: &str) -> Rejection {
        let id = text::stored_name(id, input::NAME_CHARS);
        let number = id.strip_prefix(prefix).and_then(|number| number.parse().ok()).map(Seq);
        Rejection::Unknown(match number {
            Some(number) if number <= self.seq() => {
                format!("{kind} `{id}` is unknown: it ended too long ago to be kept, or never existed")
            }
            _ => format!("{kind} `{id}` is unknown: this room never gave out that id"),
        })
    }

    fn commit(&mut self) {
        for agent in std::mem::take(&mut self.heard_from) {
            intents::extend(self, &agent, Stage::Declared, intents::DECLARED_TTL);
        }
        // Whatever a rule freed goes to the next in line here, so that no rule can forget to pass it on.
        if self.ledger.has_changes() {
            leases::advance(self);
            turns::advance(self);
            delivery::release_held(self);
        }
        self.updates.extend(self.ledger.commit(self.now));
    }
}
