//! What needs a person, worked out from the rows.
//!
//! The queue is never stored, so it cannot disagree with them: an item is there exactly while its
//! cause is. Bo's `Wait` for ann's file is the item `turn-9`, and goes when the wait does.

mod actions;
mod headline;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::protocol::*;

words! {
    ItemKind {
        Escalation = "escalation",
        Turn = "turn",
        Attention = "attention",
        Lost = "lost",
        Break = "break",
        Rewrite = "rewrite",
        Collision = "collision",
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    Escalation(EscalationId),
    /// An agent waits to edit a file that another holds.
    Turn(WaitId),
    /// An agent that will not go on by itself, as at a permission prompt.
    Attention(AgentId),
    Lost(LossId),
    Break(BreakId),
    /// A command changed a file that another agent holds.
    Rewrite(RewriteId),
    /// All that one pair of agents has open, worst and then oldest first. Never empty.
    Collisions(Vec<CollisionId>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QueueItem {
    pub id: ItemId,
    pub since: Timestamp,
    /// An agent cannot go on until it is settled.
    pub blocked: bool,
    pub subject: Subject,
}

/// Blocked agents first, then by kind, then oldest first.
pub fn queue(rows: &Rows, kind: RoomKind) -> Vec<QueueItem> {
    let mut items = items_before_collisions(rows);
    items.extend(collision_items(rows, kind));
    items
}

/// The start of the queue. The rest takes by far the longest to work out.
pub fn items_before_collisions(rows: &Rows) -> Vec<QueueItem> {
    let mut items = Vec::new();
    let item = |id: &str, since, blocked, subject| QueueItem { id: id.into(), since, blocked, subject };

    for escalation in rows.escalations.values().filter(|escalation| escalation.is_open()) {
        let blocked = rows.settings.mode != Mode::Advise;
        items.push(item(
            &escalation.id,
            escalation.opened,
            blocked,
            Subject::Escalation(escalation.id.clone()),
        ));
    }
    for wait in rows.waits.values().filter(|wait| waits_for_a_file(wait)) {
        items.push(item(&wait.id, wait.since, true, Subject::Turn(wait.id.clone())));
    }
    let mut stuck: BTreeMap<&AgentId, Timestamp> = BTreeMap::new();
    stuck.extend(
        rows.waits.values().filter(|wait| is_stuck(rows, wait)).map(|wait| (&wait.agent, wait.since)),
    );
    let is_asking = |agent: &&Agent| match agent.activity {
        Activity::Permission { dismissed, .. } => !dismissed,
        Activity::Ended => !agent.unmade.is_empty(),
        Activity::TurnOver => agent.has_failed,
        Activity::Working | Activity::Command | Activity::Silent => false,
    };
    stuck.extend(rows.agents.values().filter(is_asking).map(|agent| (&agent.id, agent.activity_since)));
    for (agent, since) in stuck {
        let blocked = rows.agents.get(agent).is_some_and(|agent| !agent.has_ended());
        items.push(item(&format!("att-{agent}"), since, blocked, Subject::Attention(agent.clone())));
    }
    for loss in rows.losses.values().filter(|loss| loss.state == LossState::Open) {
        items.push(item(&loss.id, loss.at, false, Subject::Lost(loss.id.clone())));
    }
    for found in rows.breaks.values().filter(|found| found.handling == Handling::Open) {
        items.push(item(&found.id, found.at, false, Subject::Break(found.id.clone())));
    }
    for rewrite in rows.rewrites.values().filter(|rewrite| rewrite.handling == Handling::Open) {
        items.push(item(&rewrite.id, rewrite.at, false, Subject::Rewrite(rewrite.id.clone())));
    }
    items.sort_by_key(|item| (!item.blocked, item.kind(), item.since));
    items
}

fn waits_for_a_file(wait: &Wait) -> bool {
    matches!(wait.obstacle, Obstacle::File { .. }) && wait.state.response.is_none() && !wait.is_cleared()
}

/// Its hook gave up waiting and refused the edit, and no other item says that the agent needs a person.
fn is_stuck(rows: &Rows, wait: &Wait) -> bool {
    if wait.is_in_hook() || wait.state.response == Some(WaitResponse::Dismissed) {
        return false;
    }
    if wait.is_cleared() {
        // While it is at work its next hook tells it; once it is idle, only a prompt can move it.
        return rows.agents.get(&wait.agent).is_some_and(|agent| !agent.is_in_turn());
    }
    match &wait.obstacle {
        Obstacle::Decision { escalation } => {
            rows.escalations.get(escalation).is_none_or(|found| found.side_of(&wait.agent).is_none())
        }
        Obstacle::File { .. } => wait.state.response == Some(WaitResponse::HolderFirst),
        Obstacle::Acknowledgement { .. } => true,
    }
}

fn collision_items(rows: &Rows, kind: RoomKind) -> Vec<QueueItem> {
    let mut pairs: FxHashMap<[&AgentId; 2], Vec<&Collision>> = FxHashMap::default();
    for collision in rows.collisions.values().filter(|collision| needs_a_person(rows, collision, kind)) {
        let mut pair = [&collision.a.agent, &collision.b.agent];
        pair.sort();
        pairs.entry(pair).or_default().push(collision);
    }
    let item = |([one, other], open): ([&AgentId; 2], Vec<&Collision>)| QueueItem {
        id: format!("pair-{one}-{other}").into(),
        since: open[0].opened,
        blocked: false,
        subject: Subject::Collisions(open.iter().map(|collision| collision.id.clone()).collect()),
    };
    let mut pairs = Vec::from_iter(pairs);
    for (_, open) in &mut pairs {
        open.sort_by_key(|&collision| (collision.merge, collision.opened, &collision.a.path));
    }
    pairs.sort_unstable_by_key(|(pair, open)| (open[0].merge, open[0].opened, *pair));
    pairs.into_iter().map(item).collect()
}

fn needs_a_person(rows: &Rows, collision: &Collision, kind: RoomKind) -> bool {
    let Collision { a, b, rating, settled: None, reviewed, .. } = collision else { return false };
    if kind == RoomKind::AgentMash {
        return rating.confidence >= Confidence::Medium;
    }
    match collision.merge {
        Merge::Conflict => {
            let is_at_the_gate =
                rows.escalations_between(&a.agent, &b.agent).any(|it| it.is_open() && it.is_about(&a.path));
            return collision.is_open_conflict() && !is_at_the_gate;
        }
        Merge::Breaks => return rows.is_open_break(collision),
        Merge::Clean => return false,
        Merge::Unknown => {}
    }
    let was_escalated = |name: &SymbolName| {
        rows.escalations_between(&a.agent, &b.agent)
            .filter(|escalation| {
                escalation.decision.as_ref().is_none_or(|decision| decision.by != Decider::SessionEnded)
            })
            .any(|escalation| escalation.covers(&Symbol::at(&a.path, name)))
    };
    rating.basis == Basis::SharedSymbol
        && rating.shared.iter().any(|name| !reviewed.contains(name) && !was_escalated(name))
}

impl QueueItem {
    pub fn kind(&self) -> ItemKind {
        match self.subject {
            Subject::Escalation(_) => ItemKind::Escalation,
            Subject::Turn(_) => ItemKind::Turn,
            Subject::Attention(_) => ItemKind::Attention,
            Subject::Lost(_) => ItemKind::Lost,
            Subject::Break(_) => ItemKind::Break,
            Subject::Rewrite(_) => ItemKind::Rewrite,
            Subject::Collisions(_) => ItemKind::Collision,
        }
    }
}
