//! Storing a decision, telling both sides, and holding the loser to it.

use super::proposal::Proposal;
use super::{OWN, party_as_peer};
use crate::protocol::request::Rejection;
use crate::protocol::*;
use crate::room::{Room, delivery, input, turns};

/// Stores a decision, and says what it means. The first one stands unless it is overruled.
pub fn rule_on(
    room: &mut Room,
    mut case: Escalation,
    decision: Decision,
    overrule: bool,
) -> Result<String, Rejection> {
    if let Some(earlier) = case.decision.as_ref().filter(|_| !overrule) {
        let outcome = case.outcome();
        return Err(Rejection::Conflict(format!(
            "{} was already decided by {}: {outcome}",
            case.id, earlier.by
        )));
    }
    let action = if case.is_open() { "escalation.decided" } else { "escalation.overruled" };
    let entry = match &decision.by {
        Decider::Person(person) => room.entry_by_person(person, action),
        Decider::Referee => {
            room.entry_by_agent(case.verdicts.last().map_or(&case.b.agent, |verdict| &verdict.agent), action)
        }
        Decider::SessionEnded => room.entry_by_agent(&case.b.agent, "escalation.closed"),
    };
    let by = decision.by.to_string();
    let leader = &case.party(decision.winner.unwrap_or(Side::B)).agent;
    let has_work_ahead =
        room.ledger.get::<Agent>(leader).is_some_and(|agent| agent.is_in_turn() && !agent.events_only)
            || room.rows().waits_of(leader).next().is_some();
    let is_binding = has_work_ahead && decision.by != Decider::SessionEnded;
    case.binding_until = is_binding.then(|| room.now + room.rows().settings.window());
    case.decision = Some(decision);
    (case.a.heard, case.b.heard) = (None, None);

    let summary = case.outcome();
    let entry = entry
        .about(&case.id)
        .on(&case.symbols)
        .saying(format!("{summary} (by {by})"))
        .after(room.now.since(case.opened));
    room.audit(AuditEntry { branch: case.pool.branch.clone(), ..entry });
    room.remark(&case.symbols, NoteKind::Resolution, &by, &summary);
    announce(room, &case);
    room.ledger.put(OWN, case);
    Ok(summary)
}

fn announce(room: &mut Room, case: &Escalation) {
    delivery::withdraw_messages(room, &case.id);
    if case.decision.as_ref().is_some_and(|decision| decision.by == Decider::SessionEnded) {
        return;
    }
    for &side in Side::ALL {
        if let Some(notice) = decided_notice(room, case, side) {
            delivery::post(room, &case.party(side).agent, notice, Some(&case.id));
        }
    }
    for (path, side) in case
        .symbols
        .iter()
        .filter_map(Symbol::path)
        .flat_map(|path| [(path.clone(), &case.a), (path, &case.b)])
    {
        if let Some(hold) = turns::hold_on(room, &side.place, &path).filter(|_| case.lets_both_go()).cloned()
        {
            delivery::tell_once(room, &side.agent, delivery::Finding::Shares(hold));
        }
    }
    // The winner gets the file too.
    let Some((winner, loser)) = case.winner().map(|side| (case.party(side), case.party(side.other()))) else {
        return;
    };
    for path in input::distinct(case.symbols.iter().filter_map(Symbol::path)) {
        if let Some(hold) =
            turns::hold_on(room, &winner.place, &path).filter(|hold| hold.agent == loser.agent).cloned()
        {
            turns::hand_over(room, &hold.checkout, &path, &winner.agent);
        }
    }
}

fn decided_notice(room: &Room, case: &Escalation, side: Side) -> Option<Notice> {
    let decision = case.decision.as_ref()?;
    Some(Notice::Decided {
        escalation: case.id.clone(),
        directive: case.directive(side),
        other: party_as_peer(room, case.party(side.other())),
        symbols: case.symbols.clone(),
        note: decision.note.clone(),
        by: decision.by.clone(),
        terms: match case.binding_until {
            _ if decision.both => Terms::BothGo,
            Some(_) => Terms::UntilWinnerIsDone,
            None => Terms::WinnerIsDone,
        },
    })
}

pub fn mark_directive_heard(room: &mut Room, id: &EscalationId, agent: &AgentId) {
    let now = room.now;
    room.ledger.update(OWN, id, |case: &mut Escalation| {
        if let Some(side) = case.side_of(agent).filter(|_| !case.is_open()) {
            case.party_mut(side).heard.get_or_insert(now);
        }
    });
}

pub(super) fn decided_on<'a>(
    room: &'a Room,
    agent: &'a AgentId,
    targets: &'a [Target],
) -> impl Iterator<Item = &'a Escalation> {
    let decided =
        room.rows().escalations.values().filter(|case| !case.is_open() && case.side_of(agent).is_some());
    decided.filter(|case| targets.iter().any(|target| case.covers(&target.symbol)))
}

/// Decisions that stop this edit: a lost one while it binds, and any that its agent must hear before it goes on.
pub fn lost_decisions(room: &Room, edit: &Proposal) -> Vec<Notice> {
    // A subagent is bound by what its parent lost.
    let family = || std::iter::once(&edit.agent.id).chain(&edit.agent.parent);
    let stop = |(agent, case): (&AgentId, &Escalation)| {
        let side = case.side_of(agent)?;
        let is_unheard = case.party(side).heard.is_none() && *agent == edit.agent.id;
        let stops = match case.directive(side) {
            Directive::Defer => is_unheard || case.binding_until.is_some(),
            Directive::Review => is_unheard,
            Directive::Wait | Directive::Proceed => false,
        };
        stops.then(|| decided_notice(room, case, side))?
    };
    let cases =
        family().flat_map(|agent| decided_on(room, agent, &edit.targets).map(move |case| (agent, case)));
    cases.filter_map(stop).collect()
}

/// Whether a decision that still binds covers this edit, which then needs no further warning.
pub fn was_ruled_on(room: &Room, edit: &Proposal) -> bool {
    let mut binding =
        decided_on(room, &edit.agent.id, &edit.targets).filter(|case| case.binding_until.is_some());
    binding.any(|case| case.directive_for(&edit.agent.id) != Some(Directive::Defer))
}

/// The winner's turn is over, so each loser hears what changed and may go on.
pub fn unbind_losers_to(room: &mut Room, winner: &AgentId) {
    let leads = |case: &Escalation| case.party(case.winner().unwrap_or(Side::B)).agent == *winner;
    for case in room.ledger.select(|case: &Escalation| case.binding_until.is_some() && leads(case)) {
        unbind(room, case);
    }
}

fn unbind(room: &mut Room, case: Escalation) {
    if let Some((winner, loser)) = case.winner().map(|side| (case.party(side), case.party(side.other()))) {
        let notice = Notice::WinnerDone {
            other: party_as_peer(room, winner),
            targets: winner.targets.clone(),
            same_checkout: winner.place.shares_checkout(&loser.place),
        };
        delivery::post(room, &loser.agent, notice, Some(&case.id));
    }
    room.ledger.put(OWN, Escalation { binding_until: None, ..case });
}

pub fn close_escalations_of(room: &mut Room, agent: &AgentId) {
    unbind_losers_to(room, agent);
    for case in room.ledger.select(|case: &Escalation| case.is_open() && case.side_of(agent).is_some()) {
        let closing =
            Decision { winner: None, both: false, note: None, by: Decider::SessionEnded, at: room.now };
        // It is open, so nothing stands against closing it.
        let _ = rule_on(room, case, closing, false);
    }
}

/// Takes an open escalation away undecided. Whoever waited for it is judged afresh.
pub fn lapse(room: &mut Room, case: &Escalation, why: &str) {
    let entry = room.entry_by_agent(&case.b.agent, "escalation.closed").about(&case.id).on(&case.symbols);
    room.audit(entry.saying(why).after(room.now.since(case.opened)));
    delivery::withdraw_messages(room, &case.id);
    room.ledger.remove(OWN, case);
}

/// The turn of `first` is over, so an edit that is parked behind it has nothing left to wait for.
pub fn lapse_for_parked(room: &mut Room, first: &AgentId) {
    let is_parked = |case: &Escalation| {
        let obstacle = Obstacle::Decision { escalation: case.id.clone() };
        room.rows().waits_of(&case.b.agent).any(|wait| wait.obstacle == obstacle && !wait.is_in_hook())
    };
    for case in room
        .ledger
        .select(|it: &Escalation| it.is_open() && !it.is_declared() && it.a.agent == *first && is_parked(it))
    {
        lapse(room, &case, "the first side's turn is over");
    }
}

/// A parent answers for the parked edit of a subagent that has finished.
pub fn pass_on(room: &mut Room, child: &AgentId, parent: &AgentId) {
    for mut case in room.ledger.select(|case: &Escalation| case.is_open() && case.b.agent == *child) {
        (case.b.agent, case.b.name) = (parent.clone(), room.rows().name_of(parent));
        room.ledger.put(OWN, case);
    }
}

/// A decision binds for as long as the winner's turn lasts. The deadline is for a winner that has none.
pub fn expire(room: &mut Room) {
    for case in room.ledger.select(|case: &Escalation| room.now.has_reached(case.binding_until)) {
        let leader = &case.party(case.winner().unwrap_or(Side::B)).agent;
        if room.ledger.get::<Agent>(leader).is_some_and(Agent::is_in_turn) {
            let binding_until = Some(room.now + room.rows().settings.window());
            room.ledger.put(OWN, Escalation { binding_until, ..case });
        } else {
            unbind(room, case);
        }
    }
}
