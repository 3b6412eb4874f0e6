//! What agents' shell commands do to files, which no tool call names.
//!
//! A change is put down to a command only if that was running when the file was written. Bo runs
//! `cargo fmt` while ann holds `user.rs`, and the file changes: that is one [`Rewrite`], with bo's
//! command as its suspect.

mod attribution;
mod guards;
mod rewrites;

pub use attribution::suspects;
pub use guards::{agent_of, endangered_by, in_use, is_own, may_discard, peer_of};
pub use rewrites::{handle_rewrite, note_rewrite, tell_unanswered, withdraw_rewrites};

use crate::protocol::*;
use crate::room::Room;
use crate::room::ledger::owns;

owns!(Rewrite);

pub fn clear_out(room: &mut Room) {
    let (now, window) = (room.now, room.rows().settings.window());
    room.ledger.remove_where(OWN, |rewrite: &Rewrite| {
        rewrite.handling != Handling::Open && now.since(rewrite.at) >= window
    });
}
