//! The answers of protocol 1, which knows developers where the rest of the room knows agents.

mod advice;
mod branches;
mod check;
mod collisions;
mod period;
mod presence;

pub use advice::{Advice, advice};
pub use branches::own_branches;
pub use check::{check, claims};
pub use period::{Period, Team};

use crate::protocol::Timestamp;

fn minutes_ago(then: Timestamp, now: Timestamp) -> u64 {
    now.since(then).as_secs() / 60
}
