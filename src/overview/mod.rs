//! What waits for one person, in one room or in all that they know: the counts behind the list of rooms,
//! the header and `status`.
//!
//! Counting a room is not watching it: these feeds never say that a person attends, so no edit waits because of them.
//! With an agent finished in `shop` and a conflict in `api`, [`known`] lists both rooms, and their [`Counts`] have
//! `finished: 1` and `needs_you: 1`.

mod seen;

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

pub use self::seen::{Seen, Viewer};
use crate::client::{self, Address, Client, Dirs, FeedEvent, Snapshot, connections};
use crate::protocol::{RoomKind, Rows};
use crate::room::queue;

/// Counting walks the whole room, so a busy one is counted only this often.
const COUNT_PAUSE: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub agents: usize,
    /// Of the agents, those in a turn.
    pub working: usize,
    /// Agents that have finished, and that this person has not looked at since.
    pub finished: usize,
    pub needs_you: usize,
    /// Of those items, the ones that hold an agent up.
    pub blocked: usize,
    /// The first item of the queue.
    pub first: Option<String>,
}

impl Counts {
    pub fn of(rows: &Rows, kind: RoomKind, viewer: &Viewer, seen: &Seen) -> Self {
        let items = queue(rows, kind);
        let present =
            || rows.agents.values().filter(|agent| !agent.has_ended() && !agent.product.is_pseudo());
        Self {
            agents: present().count(),
            working: present().filter(|agent| agent.is_in_turn()).count(),
            finished: rows.agents.values().filter(|agent| seen.is_unread(agent, viewer)).count(),
            needs_you: items.len(),
            blocked: items.iter().filter(|item| item.blocked).count(),
            first: items.first().map(|item| item.headline(rows)),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct RoomSummary {
    pub name: String,
    pub address: Address,
    /// A repository on this machine that reports to it.
    pub folder: Option<PathBuf>,
    pub viewer: Viewer,
    /// `None` until the room has been asked. An error says why it did not answer.
    pub counts: Option<Result<Counts, String>>,
}

/// Every room that this user has connected a repository to, created or logged in to, by name.
pub fn known(dirs: &Dirs) -> Vec<RoomSummary> {
    let (connected, machine) = (connections::all(dirs), client::machine_id(dirs));
    let summary = |room: connections::KnownRoom| {
        let connection = connected.iter().find(|connection| connection.address == room.address);
        let developer = connection.map_or_else(|| client::developer(None), |own| own.developer.clone());
        RoomSummary {
            name: room.label.or(room.room_ref).unwrap_or_else(|| room.address.host_label().into()),
            folder: connection.map(|connection| connection.folder.clone()),
            viewer: Viewer { developer, machine: Some(machine.clone()) },
            address: room.address,
            counts: None,
        }
    };
    let mut rooms: Vec<_> = connections::known(dirs).into_iter().map(summary).collect();
    rooms.sort_by(|one, other| (&one.name, &one.folder).cmp(&(&other.name, &other.folder)));
    rooms
}

impl RoomSummary {
    fn count(&self, dirs: &Dirs, room: &Snapshot) -> Counts {
        Counts::of(&room.rows, room.info.kind, &self.viewer, &Seen::load(dirs, &self.address))
    }

    /// Asks the room once.
    pub async fn asked(self, dirs: &Dirs, timeout: Duration) -> Self {
        let room = Client::for_person(dirs, self.address.clone()).with_timeout(timeout).snapshot().await;
        let counts = room.map(|room| self.count(dirs, &room)).map_err(|failure| failure.to_string());
        Self { counts: Some(counts), ..self }
    }

    /// Reports the room's counts whenever they change, until the future is dropped.
    pub async fn follow(&self, dirs: &Dirs, report: impl Fn(Result<Counts, String>)) {
        let mut feed = Client::for_person(dirs, self.address.clone()).feed(false);
        let (mut room, mut failure, mut reported) = (None::<Box<Snapshot>>, None, None);
        while let Some(first) = feed.recv().await {
            for event in std::iter::once(first).chain(std::iter::from_fn(|| feed.try_recv().ok())) {
                match (event, &mut room) {
                    (FeedEvent::Snapshot(snapshot), _) => (room, failure) = (Some(snapshot), None),
                    (FeedEvent::Update(update), Some(room)) => {
                        update.changes.into_iter().for_each(|change| room.rows.apply(change));
                    }
                    (FeedEvent::Update(_), None) => {}
                    (FeedEvent::Lost { cause, .. }, _) => failure = Some(cause.to_string()),
                    (FeedEvent::Resumed, _) => failure = None,
                }
            }
            let counts = failure.clone().map(Err).or_else(|| Some(Ok(self.count(dirs, room.as_ref()?))));
            if counts != reported {
                reported.clone_from(&counts);
                counts.into_iter().for_each(&report);
            }
            tokio::time::sleep(COUNT_PAUSE).await;
        }
    }
}
