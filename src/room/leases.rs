//! Leases: exclusive, by priority and then first come, first served.

use std::cmp::Reverse;
use std::time::Duration;

use super::{Room, Rule, input};
use crate::protocol::request::{AcquireLease, Rejection, ReleaseLease, RenewLease};
use crate::protocol::*;

const DEFAULT_TTL_SECONDS: u32 = 120;

fn ttl(seconds: Option<u32>, default: u32) -> Result<u32, Rejection> {
    input::in_range("ttl_seconds", seconds.unwrap_or(default), 1..=3_600)
}

impl Room {
    pub(super) fn granted_leases(&self) -> impl Iterator<Item = &Lease> {
        self.rows().leases.values().filter(|lease| lease.state == LeaseState::Granted)
    }

    pub(super) fn lease(&self, id: &LeaseId) -> Result<Lease, Rejection> {
        self.ledger.get(id).cloned().ok_or_else(|| self.missing("lease", "lease-", id))
    }

    /// Grants each request that nothing of its priority or higher stands before.
    pub(super) fn advance_leases(&mut self) {
        while let Some(request) = self.next_to_grant() {
            let name = self.rows().name_of(&request.agent);
            for held in self
                .ledger
                .select(|lease: &Lease| lease.state == LeaseState::Granted && lease.overlaps(&request))
            {
                self.end_lease(held, LeaseState::Preempted, Some(name.clone()));
            }
            // One that is granted as it is asked for says so in its answer.
            if request.seq <= self.seq() {
                self.tell_holder(&request, LeaseState::Granted, None);
            }
            self.enter(request, LeaseState::Granted);
        }
    }

    fn next_to_grant(&self) -> Option<Lease> {
        let mut line: Vec<&Lease> =
            self.rows().leases.values().filter(|lease| lease.state == LeaseState::Requested).collect();
        line.sort_by_key(|lease| (Reverse(lease.priority), lease.seq));
        let is_free = |(place, request): &(usize, &&Lease)| {
            !self.granted_leases().any(|held| held.priority >= request.priority && held.overlaps(request))
                && !line[..*place].iter().any(|earlier| earlier.overlaps(request))
        };
        line.iter().enumerate().find(is_free).map(|(_, request)| (*request).clone())
    }

    /// `by` names whoever took it away. Its holder is told unless it let go by itself.
    pub(super) fn end_lease(&mut self, lease: Lease, state: LeaseState, by: Option<String>) {
        if state != LeaseState::Released || by.is_some() {
            self.tell_holder(&lease, state, by);
        }
        self.enter(lease, state);
    }

    fn tell_holder(&mut self, lease: &Lease, state: LeaseState, by: Option<String>) {
        let notice = Notice::Lease { lease: lease.id.clone(), scope: lease.scope.clone(), state, by };
        self.post(&lease.agent, notice, Some(&lease.id));
    }

    fn enter(&mut self, lease: Lease, state: LeaseState) {
        self.audit_lease(&lease, &format!("lease.{state}"));
        let expires =
            (state == LeaseState::Granted).then(|| self.now + Duration::from_secs(lease.ttl_seconds.into()));
        self.ledger.put(Lease { state, since: self.now, expires, ..lease });
    }

    fn audit_lease(&mut self, lease: &Lease, action: &str) {
        let entry = self.entry_by_agent(&lease.agent, action).about(&lease.id).on(&lease.scope);
        self.audit(entry.saying(format!("priority {}", lease.priority)));
    }

    /// The lease, if it is the sender's session's.
    fn own_lease(&mut self, actor: Actor, id: &LeaseId) -> Result<Lease, Rejection> {
        let lease = self.lease(id)?;
        let session = actor.session.clone();
        let agent = self.arrive_by_tool(actor)?;
        let holder = self.ledger.get::<Agent>(&lease.agent);
        if holder.is_some_and(|holder| {
            holder.is_kin(&agent) || (holder.session == session && holder.developer == agent.developer)
        }) {
            return Ok(lease);
        }
        Err(Rejection::Forbidden(format!("{id} belongs to {}", self.rows().name_of(&lease.agent))))
    }
}

pub(super) fn has_ended(lease: &Lease) -> Rejection {
    let how = if lease.state == LeaseState::Expired {
        "has expired".into()
    } else {
        format!("was {}", lease.state)
    };
    Rejection::Conflict(format!("{} {how}: acquire a new lease", lease.id))
}

impl Rule for AcquireLease {
    fn apply(self, room: &mut Room) -> Result<Lease, Rejection> {
        let scope = input::symbols("scope", &self.scope)?;
        if scope.is_empty() {
            return Err(input::invalid("scope", "needs at least one symbol"));
        }
        let ttl_seconds = ttl(self.ttl_seconds, DEFAULT_TTL_SECONDS)?;
        let agent = room.arrive_by_tool(self.actor)?;
        let own = room.ledger.of::<Lease>(&agent.id).into_iter().filter(Lease::is_live);
        if let Some(own) = own.into_iter().find(|lease| scope.iter().any(|symbol| lease.covers(symbol))) {
            if scope.iter().all(|symbol| own.scope.contains(symbol)) && own.priority == self.priority {
                return Ok(own);
            }
            return Err(Rejection::Conflict(format!(
                "your own {} overlaps this request: release it first",
                own.id
            )));
        }
        let id: LeaseId = room.ledger.new_id("lease-");
        let (state, seq) = (LeaseState::Requested, room.ledger.current());
        let request = Lease {
            id: id.clone(),
            agent: agent.id.clone(),
            scope,
            priority: self.priority,
            ttl_seconds,
            state,
            seq,
            since: room.now,
            expires: None,
        };
        room.enter(request.clone(), state);
        room.advance_leases();
        if room.lease(&id)?.state == state
            && let Some(deadlock) = room.break_cycle(&agent.id)
        {
            room.end_lease(request, LeaseState::Released, None);
            room.post(&agent.id, deadlock, Some(&id));
        }
        room.lease(&id)
    }
}

impl Rule for RenewLease {
    fn apply(self, room: &mut Room) -> Result<Lease, Rejection> {
        let lease = room.own_lease(self.actor, &self.lease)?;
        let ttl_seconds = ttl(self.ttl_seconds, lease.ttl_seconds)?;
        match lease.state {
            LeaseState::Granted => {}
            LeaseState::Requested => {
                return Err(Rejection::Conflict(format!("{} is still waiting to be granted", lease.id)));
            }
            _ => return Err(has_ended(&lease)),
        }
        room.audit_lease(&lease, "lease.renewed");
        room.ledger.put(Lease {
            ttl_seconds,
            expires: Some(room.now + Duration::from_secs(ttl_seconds.into())),
            ..lease
        });
        room.lease(&self.lease)
    }
}

impl Rule for ReleaseLease {
    fn apply(self, room: &mut Room) -> Result<Lease, Rejection> {
        let lease = room.own_lease(self.actor, &self.lease)?;
        if lease.is_live() {
            room.end_lease(lease, LeaseState::Released, None);
        }
        room.lease(&self.lease)
    }
}
