//! The rules of the room. State, a request and the time go in; an answer and changes to rows come out.
//!
//! Nothing here does I/O or reads a clock.

mod advice;
mod breaks;
mod claims;
mod collisions;
mod cycles;
mod decide;
pub mod digest;
mod direct;
mod edits;
mod escalations;
mod expiry;
mod gate;
mod identity;
mod input;
mod intents;
mod journal;
mod leases;
mod ledger;
mod mail;
mod memory;
mod queue;
mod rating;
mod resolutions;
mod signal;
mod survey;
mod suspects;
#[cfg(test)]
mod tests;
mod turns;
pub mod v1;
mod verdicts;
mod view;
mod waits;
mod zones;

pub use queue::{QueueItem, Subject, queue};
pub use rating::{is_common_name, rate};
pub use zones::{HotZone, SymbolDensity, hot_zones};

use crate::protocol::request::{Rejection, Request};
use crate::protocol::{AuditEntry, Developer, Rows, Seq, Timestamp, Update};
use ledger::Ledger;

/// What a request does to a room.
pub trait Rule: Request + Clone {
    fn apply(self, room: &mut Room) -> Result<Self::Answer, Rejection>;

    /// Whether the answer is "not yet", so that a server may hold the request and ask again.
    fn is_pending(_answer: &Self::Answer) -> bool {
        false
    }
}

pub struct Room {
    ledger: Ledger,
    now: Timestamp,
    next_sweep: Timestamp,
    next_clearout: Timestamp,
    /// A control room is attached, so a person may answer soon.
    attended: bool,
    updates: Vec<Update>,
}

impl Room {
    /// `clock` is the latest time that the room has known.
    pub fn new(rows: Rows, seq: Seq, clock: Timestamp) -> Self {
        Self {
            ledger: Ledger::new(rows, seq),
            now: clock,
            next_sweep: clock,
            next_clearout: clock,
            attended: false,
            updates: Vec::new(),
        }
    }

    pub fn rows(&self) -> &Rows {
        self.ledger.rows()
    }

    pub fn seq(&self) -> Seq {
        self.ledger.committed()
    }

    /// The room's clock, which never goes back.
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
            Err(_) => self.ledger.roll_back(),
        }
        answer
    }

    /// Lets time pass.
    pub fn tick(&mut self, now: Timestamp) {
        self.now = self.now.max(now);
        if self.now >= self.next_sweep {
            self.sweep();
            self.commit();
        }
    }

    /// After a start or a sleep, when agents had no way to be heard.
    pub fn resume(&mut self, now: Timestamp) {
        self.now = self.now.max(now);
        self.grant_grace();
        self.commit();
    }

    /// Puts an act of administration that the rules have no part in into the audit trail.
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

    fn commit(&mut self) {
        // Whatever a rule freed goes to the next in line here, so that no rule can forget to pass it on.
        if self.ledger.has_changes() {
            self.advance_leases();
            self.advance_waits();
        }
        self.updates.extend(self.ledger.commit(self.now));
    }
}
