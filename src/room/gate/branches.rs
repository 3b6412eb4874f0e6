//! Class C between two branches. Neither side can overwrite the other, so the edit waits only while a
//! person is there to decide, and only if it would not merge.

use crate::protocol::request::TriedMerge;
use crate::protocol::*;
use crate::room::delivery::{self, Finding};
use crate::room::escalation::{self, Proposal};
use crate::room::{Room, input, intents, turns};

/// Another agent's work on another branch that an edit meets destructively.
struct Rival {
    agent: AgentId,
    checkout: Option<CheckoutId>,
    symbol: Symbol,
}

fn rivals(room: &Room, edit: &Proposal) -> Vec<Rival> {
    let mut rivals = Vec::new();
    for meeting in intents::meetings(room, &edit.agent, &(&edit.agent.place).into(), &edit.targets) {
        let intent = meeting.intent;
        let is_observed = matches!(intent.stage, Stage::Provisional | Stage::Confirmed);
        if !is_observed || !edit.agent.place.is_apart_from(&intent.pool.place()) {
            continue;
        }
        for (ours, _) in meeting.pairs.iter().filter(|(ours, theirs)| ours.destructive || theirs.destructive)
        {
            let went_on = Finding::WentOn { other: intent.agent.clone(), symbol: ours.symbol.clone() };
            if !escalation::is_dealt_with(room, &edit.agent.id, intent, &ours.symbol)
                && !delivery::was_told(room, &edit.agent.id, &went_on, Seq::default())
            {
                let (agent, checkout) = (intent.agent.clone(), intent.pool.checkout.clone());
                rivals.push(Rival { agent, checkout, symbol: ours.symbol.clone() });
            }
        }
    }
    rivals
}

/// Fills in whom the edit waits for, or gives the merges that its hook has to try first.
pub(super) fn weigh(
    room: &Room,
    edit: &mut Proposal,
    tried: Option<&[TriedMerge]>,
) -> Vec<(CheckoutId, RepoPath)> {
    let mut to_try = Vec::new();
    if edit.mode != Mode::Guard || edit.out_of_time || !room.attended {
        return to_try;
    }
    for Rival { agent, checkout, symbol } in rivals(room, edit) {
        // Two that waited for each other would be a deadlock, which only a refusal breaks.
        if room
            .rows()
            .escalations_between(&edit.agent.id, &agent)
            .any(|case| case.is_open() && case.b.agent == agent)
        {
            continue;
        }
        let Some((tried, (with, path))) = tried.zip(checkout.zip(symbol.path())) else {
            edit.waits_for.push(agent);
            continue;
        };
        match tried.iter().find(|merge| merge.with == with && merge.path == path) {
            Some(merge) => edit.waits_for.extend((!merge.clean).then_some(agent)),
            None => to_try.push((with, path)),
        }
    }
    input::distinct(to_try)
}

/// The open escalations that hold this edit up.
fn cases_against(room: &Room, edit: &Proposal) -> Vec<Escalation> {
    room.ledger.select(|case: &Escalation| {
        let is_on_it = edit.targets.iter().any(|target| case.covers(&target.symbol));
        case.is_open() && !case.is_declared() && case.b.agent == edit.agent.id && is_on_it
    })
}

/// An edit that was interrupted in its wait may be tried again after the person has gone.
pub(super) fn lapse_if_unwatched(room: &mut Room, edit: &Proposal) {
    // A wait that outlives a restart stays, since its control room may take a moment to come back.
    let is_waiting =
        || turns::wait_for(room, &edit.agent.id, &edit.paths()).is_some_and(|wait| wait.is_in_hook());
    if edit.mode != Mode::Guard || room.attended || is_waiting() {
        return;
    }
    for case in cases_against(room, edit).iter().filter(|case| edit.agent.place.is_apart_from(&case.a.place))
    {
        escalation::lapse(room, case, "nobody was watching, so the edit went on");
    }
}

/// The hook will wait no longer. Across branches the edit then goes, and so it does once the first
/// side's turn is over; either way there is nothing left to decide.
pub(super) fn give_up_waiting(room: &mut Room, edit: &Proposal) {
    for case in cases_against(room, edit) {
        if edit.mode == Mode::Guard && edit.agent.place.is_apart_from(&case.a.place) {
            escalation::lapse(room, &case, "nobody decided in time, so the edit went on");
        } else if !room.ledger.get::<Agent>(&case.a.agent).is_some_and(Agent::is_in_turn) {
            escalation::lapse(room, &case, "the first side's turn is over");
        }
    }
    // A person has had their chance, so neither side's next edit of it waits all over again.
    for Rival { agent, symbol, .. } in rivals(room, edit) {
        for (one, other) in [(&edit.agent.id, &agent), (&agent, &edit.agent.id)] {
            let went_on = Finding::WentOn { other: other.clone(), symbol: symbol.clone() };
            delivery::tell_once(room, one, went_on);
        }
    }
}
