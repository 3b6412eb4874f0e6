//! The client's side of a room that speaks only AgentMash's protocol 1.
//!
//! Such a server stores events, and knows nothing of our rows. So its events are run through our
//! rules here, and callers get the same rows as from a room of ours. The server alone says whether
//! a collision is open; our rules only rate it.
//!
//! For example, when alice and bob both edit `a.ts`, `feed` receives two events, `mirror` turns them
//! into two agents and two touches, and `open_collisions` shows a collision for as long as
//! `/collisions` lists `a.ts|alice,bob`.

mod feed;
mod history;
mod mirror;
mod open_collisions;
mod requests;
mod settle;
mod settled;

use std::collections::HashMap;
use std::sync::Mutex;

pub(super) use feed::{follow, snapshot};
pub(super) use history::events;
pub(super) use requests::ask;

use crate::protocol::{CollisionId, Seq};

/// What the clones of one client share.
#[derive(Default)]
pub(super) struct SharedState {
    /// The server's opaque cursor for each `next` that a page has given.
    cursors: Mutex<HashMap<Seq, String>>,
    /// Tells the feed that a person has settled something.
    settled: tokio::sync::Notify,
    /// The update with which the feed first showed each open collision. A decision covers only
    /// those that its person had seen.
    opened: Mutex<HashMap<CollisionId, Seq>>,
}
