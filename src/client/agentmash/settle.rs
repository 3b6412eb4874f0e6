//! Settling an AgentMash room's collisions, which is the one decision that it knows.

use std::collections::BTreeSet;

use super::settled::{self, Settled};
use crate::client::{Client, Failure, Snapshot};
use crate::machine::lock;
use crate::protocol::request::{Action, Decide, Done, Rejection, ResolvePath};
use crate::protocol::{Collision, Outcome, RoomKind, Rows, Settlement, text};
use crate::room::{Subject, queue};

pub async fn decide(client: &Client, decide: Decide) -> Result<Done, Failure> {
    let (outcome, url, note) = match decide.action {
        Action::Resolve { outcome, url, note } => (outcome, url, note),
        Action::Ignore => (Outcome::Dismissed, None, None),
        _ => {
            return Err(Failure::Unsupported(
                "an AgentMash room has no decisions: its collisions can only be resolved".into(),
            ));
        }
    };
    let Snapshot { rows, now, .. } = super::feed::snapshot(client).await?;
    let mut collisions = open_collisions(&rows, &decide.item)?;
    let opened = lock(&client.shared.agentmash.opened).clone();
    if let Some(seen) = decide.seen.filter(|_| !opened.is_empty()) {
        collisions.retain(|collision| opened.get(&collision.id).is_some_and(|opened| *opened <= seen));
    }
    if collisions.is_empty() {
        return Err(Rejection::Conflict(
            "what you saw has been settled, and the pair has new collisions".into(),
        )
        .into());
    }
    let mut left_open = BTreeSet::new();
    let one_file = collisions.iter().filter(|collision| collision.a.path == collision.b.path);
    for path in one_file.map(|collision| collision.a.path.clone()).collect::<BTreeSet<_>>() {
        let (developer, url, note) = (decide.by.name.clone(), url.clone(), note.clone());
        let request =
            ResolvePath { developer, path: path.clone(), outcome, url, note, earlier_editors: Vec::new() };
        left_open.extend(client.resolve_path(request).await?.still_open.then_some(path));
    }
    let settlement = Settlement { outcome, url, note, by: decide.by.name, at: now };
    let new = collisions.iter().map(|collision| {
        let edits =
            [&collision.a, &collision.b].map(|side| rows.touches.get(side).map_or(now, |touch| touch.at));
        Settled {
            collision: collision.id.clone(),
            through: edits[0].max(edits[1]),
            settlement: settlement.clone(),
        }
    });
    settled::record(client, new, now).map_err(|error| Rejection::Conflict(format!("{error:#}")))?;
    client.shared.agentmash.settled.notify_one();
    let mut summary = format!("{} settled as {outcome}", text::counted(collisions.len(), "collision"));
    if !left_open.is_empty() {
        summary += &format!("; two others still collide on {}", text::listed(left_open, 3));
    }
    Ok(Done { summary })
}

/// Those of a queue item, or one by its own id.
fn open_collisions<'a>(rows: &'a Rows, item: &str) -> Result<Vec<&'a Collision>, Rejection> {
    let ids = match queue(rows, RoomKind::AgentMash).into_iter().find(|queued| *queued.id == *item) {
        Some(crate::room::QueueItem { subject: Subject::Collisions(ids), .. }) => ids,
        _ => vec![item.into()],
    };
    let mut collisions: Vec<_> = ids.iter().filter_map(|id| rows.collisions.get(id)).collect();
    if collisions.is_empty() {
        return Err(Rejection::Unknown(format!("{item} is not open in this room")));
    }
    collisions.retain(|collision| collision.settled.is_none());
    if collisions.is_empty() {
        return Err(Rejection::Conflict(format!("{item} has already been settled")));
    }
    Ok(collisions)
}
