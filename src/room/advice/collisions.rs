//! An agent's open collisions: for its model at a prompt, and for its person at the end of a turn.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::{began, describe};
use crate::protocol::*;
use crate::room::delivery::{self, Finding};
use crate::room::ledger::Term;
use crate::room::{Room, contracts, overlap};

/// A note names a few and counts the rest, so more would change nothing but its last number.
const MAX_IN_NOTE: usize = 100;

/// Each with the agent's own side and the other, worst first. What its returned subagents did is its own.
fn open(room: &Room, agent: &Agent) -> Vec<(Collision, Touch, Touch)> {
    let family = room.ledger.find::<Agent>(Term::Session(agent.developer.clone(), agent.session.clone()));
    let returned = family.filter(|other| other.has_ended() && other.parent.as_ref() == Some(&agent.id));
    let touches =
        [agent].into_iter().chain(returned).flat_map(|it| room.ledger.find::<Touch>(Term::Of(it.id.clone())));
    let mut open = Vec::new();
    for ours in touches {
        for collision in
            room.ledger.find::<Collision>(Term::Side(ours.key())).filter(|it| it.settled.is_none())
        {
            let theirs = room.ledger.get::<Touch>(if collision.a.agent == ours.agent {
                &collision.b
            } else {
                &collision.a
            });
            open.extend(theirs.map(|theirs| (collision.clone(), ours.clone(), theirs.clone())));
        }
    }
    // One between two of its subagents was found from both sides.
    let mut listed = HashSet::new();
    open.retain(|(collision, ..)| listed.insert(collision.id.clone()));
    open.sort_by_key(|(collision, ..)| (collision.merge, Reverse(collision.rating.confidence)));
    open
}

/// The conflicts that are news, and the overlaps that git could not judge.
pub(super) fn at_prompt(room: &mut Room, agent: &Agent) -> (Vec<Notice>, Vec<Overlap>) {
    let (mut conflicts, mut overlaps) = (Vec::new(), Vec::new());
    for (collision, ours, theirs) in open(room, agent) {
        if collision.merge == Merge::Unknown {
            overlaps.push(describe(room, &ours, &theirs, collision.rating));
        } else if let Some(notice) = overlap::notice(room, &collision, &ours, &theirs)
            && conflicts.len() < super::OVERLAPS_PER_HOOK
            && delivery::tell_once_since(room, &agent.id, Finding::Conflict(collision.id), collision.seq)
        {
            conflicts.push(notice);
        }
    }
    (conflicts, overlaps)
}

/// All that is open, if any of it is both news and more than a clean merge.
pub fn end_of_turn(room: &mut Room, agent: &Agent) -> Vec<Notice> {
    if room.rows().settings.reconcile_mode == ReconcileMode::Off {
        return Vec::new();
    }
    let (mut notices, mut has_news) = (Vec::new(), false);
    let is_ours =
        |found: &Break| found.affected.as_ref() == Some(&agent.id) && found.handling != Handling::Ignored;
    for found in room.ledger.select(is_ours) {
        has_news |= contracts::is_news(room, &found, Audience::Person);
        notices.extend(contracts::notice(room, &found));
    }
    for (collision, ours, theirs) in open(room, agent).into_iter().take(MAX_IN_NOTE) {
        // A break is named above, and a generated file is only made again.
        let is_harmless =
            collision.merge != Merge::Unknown && overlap::notice(room, &collision, &ours, &theirs).is_none();
        let merge = if is_harmless { Merge::Clean } else { collision.merge };
        let overlap = Overlap { merge, ..describe(room, &ours, &theirs, collision.rating) };
        let since = if collision.measured.is_some() { collision.seq } else { began(room, &overlap) };
        let finding = Finding::ForPerson { other: theirs.agent, ours: ours.path, theirs: theirs.path };
        has_news |= !is_harmless && delivery::tell_once_since(room, &agent.id, finding, since);
        notices.push(Notice::Collided { overlap, our_task: ours.task, our_lines: ours.lines });
    }
    if has_news { notices } else { Vec::new() }
}
