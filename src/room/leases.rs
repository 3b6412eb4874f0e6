//! Leases: exclusive, by priority and then first come, first served.

use std::cmp::Reverse;
use std::time::Duration;

use crate::protocol::request::{AcquireLease, Rejection, ReleaseLease, RenewLease};
use crate::protocol::*;
use crate::room::ledger::owns;
use crate::room::{Room, Rule, agents, delivery, input};

owns!(Lease);

const DEFAULT_TTL_SECONDS: u32 = 120;
const ENDED_LEASES_KEPT: usize = 500;

fn ttl(seconds: Option<u32>, default: u32) -> Result<u32, Rejection> {
    input::in_range("ttl_seconds", seconds.unwrap_or(default), 1..=3_600)
}

pub fn granted(room: &Room) -> impl Iterator<Item = &Lease> {
    room.rows().leases.values().filter(|lease| lease.state == LeaseState::Granted)
}

pub fn get(room: &Room, id: &LeaseId) -> Result<Lease, Rejection> {
    room.ledger.get(id).cloned().ok_or_else(|| room.unknown_id("lease", "lease-", id))
}

/// Puts a request in line, and gives it as it then stands.
pub fn request(room: &mut Room, asked: AcquireLease) -> Result<Lease, Rejection> {
    let scope = input::symbols("scope", &asked.scope)?;
    if scope.is_empty() {
        return Err(input::invalid("scope", "needs at least one symbol"));
    }
    let (ttl_seconds, priority) = (ttl(asked.ttl_seconds, DEFAULT_TTL_SECONDS)?, asked.priority);
    let agent = agents::arrive_by_tool(room, asked.actor)?.id;
    let mut own = room.ledger.of::<Lease>(&agent).into_iter().filter(Lease::is_live);
    if let Some(own) = own.find(|lease| scope.iter().any(|symbol| lease.covers(symbol))) {
        if scope.iter().all(|symbol| own.scope.contains(symbol)) && own.priority == priority {
            return Ok(own);
        }
        return Err(Rejection::Conflict(format!(
            "your own {} overlaps this request: release it first",
            own.id
        )));
    }
    let id: LeaseId = room.ledger.new_id("lease-");
    let (state, seq, since) = (LeaseState::Requested, room.ledger.current(), room.now);
    let lease =
        Lease { id: id.clone(), agent, scope, priority, ttl_seconds, state, seq, since, expires: None };
    enter_state(room, lease, state);
    advance(room);
    get(room, &id)
}

/// Grants each request that nothing of its priority or higher stands before.
pub fn advance(room: &mut Room) {
    while let Some(request) = next_to_grant(room) {
        let name = room.rows().name_of(&request.agent);
        for held in room
            .ledger
            .select(|lease: &Lease| lease.state == LeaseState::Granted && are_rivals(room, lease, &request))
        {
            end(room, held, LeaseState::Preempted, Some(name.clone()));
        }
        // One that is granted as it is asked for says so in its answer.
        if request.seq <= room.seq() {
            tell_holder(room, &request, LeaseState::Granted, None);
        }
        enter_state(room, request, LeaseState::Granted);
    }
}

/// A parent waits for its subagent, so a subagent that waited for its parent's lease would wait for ever.
fn are_rivals(room: &Room, one: &Lease, other: &Lease) -> bool {
    one.overlaps(other)
        && !room.ledger.get::<Agent>(&one.agent).is_some_and(|agent| room.is_kin(agent, &other.agent))
}

fn next_to_grant(room: &Room) -> Option<Lease> {
    let mut line: Vec<&Lease> =
        room.rows().leases.values().filter(|lease| lease.state == LeaseState::Requested).collect();
    line.sort_by_key(|lease| (Reverse(lease.priority), lease.seq));
    let is_free = |(place, request): &(usize, &&Lease)| {
        !granted(room).any(|held| held.priority >= request.priority && are_rivals(room, held, request))
            && !line[..*place].iter().any(|earlier| are_rivals(room, earlier, request))
    };
    line.iter().enumerate().find(is_free).map(|(_, request)| (*request).clone())
}

/// `by` names whoever took it away. Its holder is told unless it let go by itself.
pub fn end(room: &mut Room, lease: Lease, state: LeaseState, by: Option<String>) {
    if state != LeaseState::Released || by.is_some() {
        tell_holder(room, &lease, state, by);
    }
    enter_state(room, lease, state);
}

fn tell_holder(room: &mut Room, lease: &Lease, state: LeaseState, by: Option<String>) {
    let notice = Notice::Lease { lease: lease.id.clone(), scope: lease.scope.clone(), state, by };
    delivery::post(room, &lease.agent, notice, Some(&lease.id));
}

fn enter_state(room: &mut Room, lease: Lease, state: LeaseState) {
    audit_lease(room, &lease, &format!("lease.{state}"));
    let expires =
        (state == LeaseState::Granted).then(|| room.now + Duration::from_secs(lease.ttl_seconds.into()));
    room.ledger.put(OWN, Lease { state, since: room.now, expires, ..lease });
}

fn audit_lease(room: &mut Room, lease: &Lease, action: &str) {
    let entry = room.entry_by_agent(&lease.agent, action).about(&lease.id).on(&lease.scope);
    room.audit(entry.saying(format!("priority {}", lease.priority)));
}

/// The lease, if it is the sender's session's.
fn own_lease(room: &mut Room, actor: Actor, id: &LeaseId) -> Result<Lease, Rejection> {
    let lease = get(room, id)?;
    let session = actor.session.clone();
    let agent = agents::arrive_by_tool(room, actor)?;
    let holder = room.ledger.get::<Agent>(&lease.agent);
    if holder.is_some_and(|holder| {
        holder.is_kin(&agent) || (holder.session == session && holder.developer == agent.developer)
    }) {
        return Ok(lease);
    }
    Err(Rejection::Forbidden(format!("{id} belongs to {}", room.rows().name_of(&lease.agent))))
}

pub fn has_ended(lease: &Lease) -> Rejection {
    let how = if lease.state == LeaseState::Expired {
        "has expired".into()
    } else {
        format!("was {}", lease.state)
    };
    Rejection::Conflict(format!("{} {how}: acquire a new lease", lease.id))
}

pub fn expire(room: &mut Room) {
    for lease in room.ledger.select(|lease: &Lease| room.now.has_reached(lease.expires)) {
        end(room, lease, LeaseState::Expired, None);
    }
}

pub fn move_deadlines(room: &mut Room, to: &impl Fn(Timestamp) -> Timestamp) {
    room.ledger.move_deadlines(OWN, to, |lease: &mut Lease| &mut lease.expires);
}

pub fn clear_out(room: &mut Room) {
    let ended_at = |lease: &Lease| (!lease.is_live()).then_some(lease.since);
    room.ledger.keep_latest(OWN, ENDED_LEASES_KEPT, room.now - HOUR, ended_at);
}

impl Rule for RenewLease {
    fn apply(self, room: &mut Room) -> Result<Lease, Rejection> {
        let lease = own_lease(room, self.actor, &self.lease)?;
        let ttl_seconds = ttl(self.ttl_seconds, lease.ttl_seconds)?;
        match lease.state {
            LeaseState::Granted => {}
            LeaseState::Requested => {
                return Err(Rejection::Conflict(format!("{} is still waiting to be granted", lease.id)));
            }
            _ => return Err(has_ended(&lease)),
        }
        audit_lease(room, &lease, "lease.renewed");
        room.ledger.put(
            OWN,
            Lease { ttl_seconds, expires: Some(room.now + Duration::from_secs(ttl_seconds.into())), ..lease },
        );
        get(room, &self.lease)
    }
}

impl Rule for ReleaseLease {
    fn apply(self, room: &mut Room) -> Result<Lease, Rejection> {
        let lease = own_lease(room, self.actor, &self.lease)?;
        if lease.is_live() {
            end(room, lease, LeaseState::Released, None);
        }
        get(room, &self.lease)
    }
}
