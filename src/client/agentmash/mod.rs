//! Rooms that speak protocol 1 only.

mod requests;

use std::convert::Infallible;

pub(super) use requests::ask;

use super::feed::Outlet;
use super::{Client, Failure, Snapshot};
use crate::protocol::{Event, HistoryFilter, Page};

#[derive(Default)]
pub(super) struct Memory;

pub(super) struct Mirror;

pub(super) fn unsupported(what: &str) -> Failure {
    Failure::Unsupported(format!("an AgentMash room does not have {what}"))
}

pub(super) async fn snapshot(_: &Client) -> Result<Snapshot, Failure> {
    Err(unsupported("a snapshot"))
}

pub(super) async fn follow(_: &Client, _: &mut Option<Mirror>, _: &Outlet) -> Result<Infallible, Failure> {
    Err(unsupported("a feed"))
}

pub(super) async fn events(_: &Client, _: &HistoryFilter) -> Result<Page<Event>, Failure> {
    Err(unsupported("history"))
}
