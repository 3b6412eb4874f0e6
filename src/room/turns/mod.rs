//! Taking turns: the files that an agent holds during its turn, and the edits that wait.
//!
//! Whoever waits, waits for something that is still there, and no agents wait in a circle. Ann edits
//! `user.ts` and holds it. Bo's edit of it in the same checkout waits; when ann's turn ends, the hold
//! passes to bo.

mod cycles;
mod holds;
mod waits;

pub use cycles::break_cycle;
pub use holds::{
    abandon_writing, begin_writing, extend_writing, finish_writing, foreign_hold, hand_over, hold_on,
    is_beside_holder, note_content, release, renew_handover,
};
pub use waits::{advance, cancel, enter_phase, finish_wait, let_go, line_up, pass_on, respond, wait_for};

use crate::protocol::*;
use crate::room::Room;
use crate::room::ledger::owns;

owns!(Hold, Wait);

pub fn expire(room: &mut Room) {
    let now = room.now;
    room.ledger.remove_where(OWN, |hold: &Hold| now.has_reached(hold.expires));
}

pub fn move_deadlines(room: &mut Room, to: &impl Fn(Timestamp) -> Timestamp) {
    room.ledger.move_deadlines(OWN, to, |hold: &mut Hold| &mut hold.expires);
}

pub fn clear_out(room: &mut Room) {
    let (now, window) = (room.now, room.rows().settings.window());
    room.ledger.remove_where(OWN, |wait: &Wait| {
        matches!(wait.obstacle, Obstacle::Acknowledgement { .. }) && now.since(wait.since) >= window
    });
}
