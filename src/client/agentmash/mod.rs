//! Rooms that speak protocol 1 only. Their events are run through our rules here, on the client.

mod feed;
mod history;
mod mirror;
mod openness;
mod requests;
mod settle;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) use feed::{follow, snapshot};
pub(super) use history::events;
pub(super) use requests::ask;

use super::Failure;
use crate::protocol::{CollisionId, Seq};

/// What the clones of one client share.
#[derive(Default)]
pub(super) struct Memory {
    /// The server's opaque cursor for each `next` that a page has given.
    cursors: Mutex<HashMap<Seq, String>>,
    /// Tells the feed that a person has settled something.
    settled: tokio::sync::Notify,
    /// The update with which the feed first showed each open collision. A decision covers only
    /// those that its person had seen.
    opened: Mutex<HashMap<CollisionId, Seq>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn unsupported(what: &str) -> Failure {
    Failure::Unsupported(format!("an AgentMash room does not have {what}"))
}
