//! Edits that would drop work which their agent has not seen.
//!
//! Only the hook has the text, so it finds such lines. The room names their authors, and refuses once.

use crate::protocol::request::{GateOutcome, HookAnswer, Listeners, Rejection};
use crate::protocol::*;
use crate::room::escalation::Proposal;
use crate::room::{Room, commands, input, overlap, turns};

/// What the hook found on its own machine. `Gate` describes each.
pub struct Found {
    pub risks: Vec<Risk>,
    pub unseen: Vec<Unseen>,
    pub unexamined: Vec<RepoPath>,
}

/// Risks come before the rules in `judge`, and staleness after them, once the edit no longer waits.
pub fn guard(
    room: &mut Room,
    edit: &Proposal,
    found: &Found,
    listeners: Listeners,
    judge: fn(&mut Room, &Proposal) -> (GateOutcome, HookAnswer),
) -> Result<(GateOutcome, HookAnswer), Rejection> {
    input::at_most("risks", &found.risks, input::MAX_FILES)?;
    input::at_most("unseen", &found.unseen, input::MAX_FILES)?;
    input::at_most("unexamined", &found.unexamined, input::MAX_FILES)?;
    let (agent, may_refuse) = (&edit.agent, edit.mode != Mode::Advise);
    let mut notices = commands::in_use(room, agent, &found.risks);
    if may_refuse && !notices.is_empty() && !edit.out_of_time {
        return Ok((GateOutcome::Wait, HookAnswer::default()));
    }
    if notices.is_empty() {
        notices = commands::endangered_by(room, agent, &found.risks);
    }
    if may_refuse && !notices.is_empty() {
        return Ok((GateOutcome::Refuse, HookAnswer { for_model: notices, ..HookAnswer::default() }));
    }
    let (mut outcome, mut answer) = judge(room, edit);
    let gave_way = answer.for_model.iter().any(|notice| matches!(notice, Notice::Deadlock { .. }));
    if gave_way || matches!(outcome, GateOutcome::Wait | GateOutcome::Parked) {
        return Ok((outcome, answer));
    }
    let mut changes = Vec::new();
    for file in &edit.files {
        let mut unseen = found
            .unseen
            .iter()
            .filter(|it| it.path == file.path && !commands::is_own(room, agent, it.author.as_ref()));
        let dropped = unseen
            .next()
            .map(|it| (commands::peer_of(room, &agent.developer, it.author.as_ref()), it.since.clone()));
        let is_unexamined = found.unexamined.contains(&file.path);
        let stops = may_refuse && (dropped.is_some() || edit.mode == Mode::Strict || is_unexamined);
        let Some((other, since)) = dropped
            .or_else(|| unseen_change(room, agent, file, is_unexamined).filter(|_| stops || listeners.model))
        else {
            continue;
        };
        overlap::see(room, &agent.id, &file.path, file.before.clone());
        turns::renew_handover(room, agent, &file.path);
        outcome = if stops { GateOutcome::Refuse } else { outcome };
        changes.push((file.path.clone(), other, since));
    }
    let goes_ahead = outcome == GateOutcome::Pass;
    notices.extend(changes.into_iter().map(|(path, other, since)| Notice::Stale {
        path,
        other,
        since,
        goes_ahead,
    }));
    answer.for_model.extend(notices);
    Ok((outcome, answer))
}

/// Who last changed the file in this checkout since the agent saw it, and what the agent saw.
/// No copy is kept of a file that `is_unexamined`, so there an uncommitted change counts however old it is.
fn unseen_change(
    room: &Room,
    agent: &Agent,
    file: &FileChange,
    is_unexamined: bool,
) -> Option<(Peer, Option<ContentHash>)> {
    let sighting = overlap::sighting(room, &agent.id, &file.path);
    if sighting.is_some_and(|sighting| sighting.content.is_some() && sighting.content == file.before) {
        return None;
    }
    let is_unseen = |touch: &&Touch| {
        // Hand edits may be older than the scout's report of them, so only a read shows that one came later.
        let counts =
            |other: &Agent| !agent.is_kin(other) && (sighting.is_some() || !other.product.is_pseudo());
        let is_at_stake = is_unexamined && touch.commit.is_none() && !touch.is_unreported();
        let is_recent = !touch.outside_window && (sighting.is_some() || touch.seq > agent.joined);
        touch.place.shares_checkout(&agent.place)
            && (is_at_stake || is_recent)
            && sighting.is_none_or(|sighting| touch.seq > sighting.seq)
            && room.ledger.get(&touch.agent).is_some_and(counts)
    };
    let unseen = || room.rows().all_touches_of(&file.path).filter(is_unseen);
    let other = room.peer(&unseen().max_by_key(|touch| touch.seq)?.agent);
    let since = match sighting {
        Some(sighting) => sighting.content.clone(),
        None => unseen().min_by_key(|touch| touch.seq)?.before.clone(),
    };
    Some((other, since))
}
