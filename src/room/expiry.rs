//! What time does to a room. Each subject ends its own rows; this says when, and in which order.

use std::time::Duration;

use crate::protocol::*;
use crate::room::{
    Room, agents, claims, commands, contracts, delivery, escalation, forecast, intents, leases, overlap,
    sessions, turns,
};

const SWEEP_EVERY: Duration = Duration::from_secs(1);
const CLEAR_OUT_EVERY: Duration = Duration::from_secs(30);
const GRACE: Duration = Duration::from_secs(30);
/// A model hears of a rewrite that nobody has answered after this long.
const UNANSWERED: Duration = Duration::from_mins(2);

pub fn sweep(room: &mut Room) {
    let now = room.now;
    for mut agent in room.ledger.select(|agent: &Agent| now.has_reached(agent.turn_expires)) {
        sessions::end_turn(room, &mut agent, Activity::Silent);
    }
    intents::expire(room);
    turns::expire(room);
    claims::release_where(room, |_, claim| claim.expires <= now);
    leases::expire(room);
    escalation::expire(room);
    overlap::expire(room);
    commands::tell_unanswered(room, now - UNANSWERED);

    if now >= room.next_clearout {
        clear_out(room);
        room.next_clearout = now + CLEAR_OUT_EVERY;
    }
    // No deadline is set less than a second ahead, so none can come before this.
    let rows = room.rows();
    let deadlines = (rows.leases.values().map(|lease| lease.expires))
        .chain(rows.intents.values().map(|intent| intent.expires))
        .chain(rows.holds.values().map(|hold| hold.expires));
    room.next_sweep = deadlines.flatten().fold(now + SWEEP_EVERY, Timestamp::min);
}

/// Drops what is only kept for looking back.
fn clear_out(room: &mut Room) {
    agents::absent(room).iter().for_each(|agent| sessions::end_session(room, agent));
    // One that has now ended with an edit unmade stays, for a person to see.
    let gone = agents::absent(room);
    agents::forget(room, &gone);
    delivery::clear_out(room, &gone);
    forecast::clear_out(room);
    overlap::clear_out(room, &gone);
    contracts::clear_out(room);
    turns::clear_out(room);
    commands::clear_out(room);
    super::losses::clear_out(room);
    leases::clear_out(room);
    escalation::clear_out(room);
}

/// Gives agents time to be heard again before anything of theirs runs out.
pub fn grant_grace(room: &mut Room) {
    let earliest = room.now + GRACE;
    move_deadlines(room, |deadline| deadline.max(earliest));
}

/// Those of turns, held files, leases and intents: all that can hold an edit up.
pub fn move_deadlines(room: &mut Room, to: impl Fn(Timestamp) -> Timestamp) {
    agents::move_deadlines(room, &to);
    turns::move_deadlines(room, &to);
    leases::move_deadlines(room, &to);
    intents::move_deadlines(room, &to);
}
