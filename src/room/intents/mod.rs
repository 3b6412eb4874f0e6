//! What agents are changing or mean to change, by declaration, and the class that comes of it.
//!
//! An intent ends with its agent's turn, or by its deadline. While ann's turn has changed the
//! signature of `save`, bo's edit of `save` meets her intent, and is Class C.

mod classes;
mod declared;

pub use classes::{classify, meetings};
pub use declared::{declare, record_episode};

use std::collections::HashMap;
use std::time::Duration;

use crate::protocol::*;
use crate::room::Room;
use crate::room::ledger::{Term, owns};

owns!(Intent);

pub const DECLARED_TTL: Duration = Duration::from_secs(120);
/// How long an edit that was let through has to be reported.
pub const PROVISIONAL: Duration = Duration::from_secs(30);

pub fn targets_of(file: &FileChange) -> Vec<Target> {
    let target = |change: &SymbolChange| Target {
        symbol: Symbol::at(&file.path, &change.name),
        kind: change.kind,
        destructive: change.destructive,
        declared: false,
    };
    file.symbols.iter().map(target).collect()
}

fn new_intent(
    room: &mut Room,
    agent: &Agent,
    stage: Stage,
    targets: Vec<Target>,
    lasts: Option<Duration>,
) -> Intent {
    Intent {
        id: room.ledger.new_id("intent-"),
        agent: agent.id.clone(),
        pool: (&agent.place).into(),
        stage,
        targets,
        purpose: None,
        assignment: None,
        seq: room.ledger.current(),
        at: room.now,
        expires: lasts.map(|span| room.now + span),
    }
}

pub fn add_provisional(room: &mut Room, agent: &Agent, targets: Vec<Target>) {
    if !targets.is_empty() {
        let intent = new_intent(room, agent, Stage::Provisional, targets, Some(PROVISIONAL));
        room.ledger.put(OWN, intent);
    }
}

pub fn drop_provisional(room: &mut Room, agent: &AgentId, paths: &[RepoPath]) {
    let is_on_paths = |target: &Target| target.symbol.path().is_none_or(|path| paths.contains(&path));
    for intent in room.ledger.of::<Intent>(agent) {
        if intent.stage == Stage::Provisional && intent.targets.iter().any(is_on_paths) {
            room.ledger.remove(OWN, &intent);
        }
    }
}

/// Adds to the one intent that holds the edits of the agent's turn.
pub fn confirm(room: &mut Room, agent: &Agent, targets: Vec<Target>) {
    if targets.is_empty() {
        return;
    }
    let pool = Pool::from(&agent.place);
    let earlier = room
        .ledger
        .of::<Intent>(&agent.id)
        .into_iter()
        .find(|intent| intent.stage == Stage::Confirmed && intent.pool == pool);
    let mut intent = earlier.unwrap_or_else(|| new_intent(room, agent, Stage::Confirmed, Vec::new(), None));
    let mut places: HashMap<Symbol, usize> =
        intent.targets.iter().map(|known| known.symbol.clone()).zip(0..).collect();
    for target in targets {
        let place = *places.entry(target.symbol.clone()).or_insert(intent.targets.len());
        match intent.targets.get_mut(place) {
            Some(known) if (target.destructive, target.kind) > (known.destructive, known.kind) => {
                *known = target
            }
            Some(_) => {}
            None => intent.targets.push(target),
        }
    }
    room.ledger.put(OWN, Intent { at: room.now, ..intent });
}

/// The agent's edits of `path` were undone.
pub fn take_back(room: &mut Room, agent: &AgentId, path: &RepoPath) {
    for mut intent in room.ledger.of::<Intent>(agent).into_iter().filter(|it| it.stage == Stage::Confirmed) {
        intent.targets.retain(|target| target.symbol.path().as_ref() != Some(path));
        if intent.targets.is_empty() {
            room.ledger.remove(OWN, &intent)
        } else {
            room.ledger.put(OWN, intent)
        }
    }
}

/// Moves the deadline of the agent's intents that are at `stage`.
pub fn extend(room: &mut Room, agent: &AgentId, stage: Stage, by: Duration) {
    let at_stage = room.ledger.find::<Intent>(Term::Of(agent.clone())).filter(|it| it.stage == stage);
    for intent in at_stage.cloned().collect::<Vec<_>>() {
        room.ledger.put(OWN, Intent { expires: Some(room.now + by), ..intent });
    }
}

pub fn drop_at(room: &mut Room, agent: &AgentId, stages: &[Stage]) {
    for intent in room.ledger.of::<Intent>(agent).iter().filter(|intent| stages.contains(&intent.stage)) {
        room.ledger.remove(OWN, intent);
    }
}

pub fn expire(room: &mut Room) {
    for intent in room.ledger.select(|intent: &Intent| room.now.has_reached(intent.expires)) {
        // An agent in a long command cannot call a tool, yet has not left.
        let is_busy =
            |agent: &Agent| matches!(agent.activity, Activity::Command | Activity::Permission { .. });
        if intent.stage == Stage::Declared && room.ledger.get(&intent.agent).is_some_and(is_busy) {
            room.ledger.put(OWN, Intent { expires: Some(room.now + DECLARED_TTL), ..intent });
        } else {
            room.ledger.remove(OWN, &intent);
        }
    }
}

pub fn move_deadlines(room: &mut Room, to: &impl Fn(Timestamp) -> Timestamp) {
    room.ledger.move_deadlines(OWN, to, |intent: &mut Intent| &mut intent.expires);
}
