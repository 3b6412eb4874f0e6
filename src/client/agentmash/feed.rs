//! Following an AgentMash room: events from its socket, and the rest by asking again.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::Instant;

use super::mirror::{Mirror, ServerState, WINDOW_MINUTES};
use super::{history, settled};
use crate::client::socket::Socket;
use crate::client::updates::FeedSender;
use crate::client::{Client, Failure, FeedEvent, Snapshot, http};
use crate::machine::lock;
use crate::protocol::v1::{self, LiveFrame};
use crate::protocol::{RoomInfo, Seq};

const MAX_EVENTS: usize = 20_000;
/// No frame tells of presence, expiry or settings.
const POLL: Duration = Duration::from_secs(30);
/// However many frames come, we ask no more often than this, which is far inside the rate limits.
const PACE: Duration = Duration::from_secs(2);

async fn server_state(client: &Client) -> Result<ServerState, Failure> {
    let minutes = Some(WINDOW_MINUTES);
    // In this order, a collision that is no longer listed already has its resolution.
    let collisions = client.v1_collisions(&v1::CollisionsQuery { minutes, ..Default::default() }).await?;
    let activity = client.v1_activity(&v1::ActivityQuery { minutes, developer: None }).await?;
    Ok(ServerState { activity, collisions, settled_here: settled::recorded(client) })
}

async fn load(client: &Client) -> Result<Mirror, Failure> {
    let events = history::recent(client, WINDOW_MINUTES, MAX_EVENTS).await?;
    let (state, checkout) = (server_state(client).await?, client.checkout.clone());
    // It parses each edited file for its imports.
    let built = tokio::task::spawn_blocking(|| Mirror::new(checkout, events, state)).await;
    built.map_err(|_| Failure::BadAnswer("its events could not be replayed".into()))
}

async fn snapshot_of(client: &Client, mirror: &Mirror) -> Result<Snapshot, Failure> {
    let ((rows, seq), known) = (mirror.shown(), client.session().await?.info.clone());
    let info = RoomInfo { label: rows.settings.label.clone().or(known.label.clone()), ..known };
    Ok(Snapshot { info, rows: rows.clone(), seq, now: mirror.now() })
}

pub async fn snapshot(client: &Client) -> Result<Snapshot, Failure> {
    snapshot_of(client, &load(client).await?).await
}

async fn start_afresh(
    client: &Client,
    resume_after: Option<Seq>,
    sender: &FeedSender,
) -> Result<Mirror, Failure> {
    let mut mirror = load(client).await?;
    mirror.resume_after = resume_after;
    lock(&client.shared.agentmash.opened).clear();
    note_opened(client, &mirror);
    sender.send(FeedEvent::Snapshot(Box::new(snapshot_of(client, &mirror).await?))).await;
    Ok(mirror)
}

fn note_opened(client: &Client, mirror: &Mirror) {
    let ((rows, seq), mut opened) = (mirror.shown(), lock(&client.shared.agentmash.opened));
    let open = rows.collisions.values().filter(|collision| collision.settled.is_none());
    *opened = open
        .map(|collision| (collision.id.clone(), opened.get(&collision.id).copied().unwrap_or(seq)))
        .collect();
}

/// The socket is opened before anything is fetched, so that no event falls between the two.
pub async fn follow(
    client: &Client,
    kept: &mut Option<Mirror>,
    sender: &FeedSender,
) -> Result<Infallible, Failure> {
    let after = kept.as_ref().and_then(|mirror| mirror.resume_after);
    let mut socket =
        Socket::open(client, &after.map_or("/live".into(), |after| format!("/live?after={after}"))).await?;
    let (head, replay) = match v1::read(&http::within(client.timeout, socket.next()).await?) {
        Ok(LiveFrame::Hello { seq, replay, .. }) => (seq, replay),
        _ => (None, None),
    };
    let (mirror, mut due) = match kept {
        Some(mirror) if after.is_some() && replay.as_deref() == Some("ok") => {
            sender.send(FeedEvent::Resumed).await;
            (mirror, Instant::now() + PACE)
        }
        _ => (kept.insert(start_afresh(client, head, sender).await?), Instant::now() + POLL),
    };
    let mut earliest = Instant::now();
    loop {
        tokio::select! {
            biased;
            () = tokio::time::sleep_until(due) => {
                let pause = refresh(client, mirror, sender).await?;
                (earliest, due) = (Instant::now() + pause.unwrap_or(PACE), Instant::now() + pause.unwrap_or(POLL));
            }
            () = client.shared.agentmash.settled.notified() => due = Instant::now(),
            frame = socket.next() => {
                if let Ok(LiveFrame::Event { seq, event, diff }) = v1::read(&frame?) {
                    mirror.resume_after = mirror.resume_after.max(seq);
                    mirror.take_event(event, diff.map(|diff| diff.text));
                }
                due = due.min(earliest);
            }
        }
        if let Some(update) = mirror.next_update() {
            note_opened(client, mirror);
            let news = match mirror.restore_order() {
                true => FeedEvent::Snapshot(Box::new(snapshot_of(client, mirror).await?)),
                false => FeedEvent::Update(update),
            };
            sender.send(news).await;
        }
    }
}

/// Gives the pause that the server asks for, if it does: the socket is still good meanwhile.
async fn refresh(
    client: &Client,
    mirror: &mut Mirror,
    sender: &FeedSender,
) -> Result<Option<Duration>, Failure> {
    match server_state(client).await {
        Ok(state) if mirror.is_ahead_of(&state.activity) => {
            *mirror = start_afresh(client, mirror.resume_after, sender).await?;
        }
        Ok(state) => mirror.take_state(state),
        Err(Failure::RateLimited { retry_after }) => return Ok(Some(retry_after)),
        Err(failure) => return Err(failure),
    }
    Ok(None)
}
