//! What a reader of a room's feed receives, whatever the kind of room.

use std::time::Duration;

use tokio::sync::mpsc;

use super::Failure;
use crate::protocol::{RoomInfo, Rows, Seq, Timestamp, Update};

#[derive(Debug, Clone, PartialEq)]
pub struct Snapshot {
    pub info: RoomInfo,
    pub rows: Rows,
    pub seq: Seq,
    /// The server's clock.
    pub now: Timestamp,
}

#[derive(Debug)]
pub enum FeedEvent {
    /// Replaces everything. After `Lost`, it also says that the connection is back.
    Snapshot(Box<Snapshot>),
    /// Follows on from the last snapshot or update, with no gap.
    Update(Update),
    Lost {
        cause: Failure,
        retry_in: Duration,
    },
    /// The connection is back, and the updates that were missed follow.
    Resumed,
}

/// The sending end of a feed.
pub(super) struct FeedSender(pub mpsc::Sender<FeedEvent>);

impl FeedSender {
    /// When the reader has gone, the feed's task is about to be dropped.
    pub async fn send(&self, event: FeedEvent) {
        let _ = self.0.send(event).await;
    }
}
