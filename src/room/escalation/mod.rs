//! Class C: two agents change one declaration, one of them destructively, and a person decides.
//!
//! The first decision stands unless a person overrules it. Ann renames `save` and bo edits it, so
//! `esc-7` opens and bo's edit waits. A person picks ann: both hear it, and bo stays off `save` until
//! ann's turn is over.

mod decisions;
mod opening;
mod proposal;
mod verdicts;

pub use decisions::{
    close_escalations_of, expire, lapse, lapse_for_parked, lost_decisions, mark_directive_heard, pass_on,
    rule_on, unbind_losers_to, was_ruled_on,
};
pub use opening::{as_escalation, escalate_edit, escalated_notice, is_dealt_with};
pub use proposal::Proposal;
pub use verdicts::{apply_verdict, as_opinion, give_verdict};

use crate::protocol::request::{Done, Rejection, ReportBlastRadius};
use crate::protocol::*;
use crate::room::ledger::owns;
use crate::room::{Room, Rule, input};

owns!(Escalation, StandingDecision);

const MAX_BLAST_RADIUS: usize = 200;
const DECIDED_ESCALATIONS_KEPT: usize = 200;

pub fn get(room: &Room, id: &EscalationId) -> Result<Escalation, Rejection> {
    room.ledger.get(id).cloned().ok_or_else(|| room.unknown_id("escalation", "esc-", id))
}

fn set_blast_radius(room: &mut Room, id: &EscalationId, uses: Vec<UseSite>) {
    room.ledger.update(OWN, id, |case: &mut Escalation| {
        let all: std::collections::BTreeSet<_> =
            case.blast_radius.take().into_iter().flatten().chain(uses).collect();
        case.blast_radius = Some(all.into_iter().take(MAX_BLAST_RADIUS).collect());
    });
}

fn party(room: &Room, id: &AgentId, targets: Vec<Target>, intent: Option<&Intent>) -> Party {
    let agent = room.ledger.get::<Agent>(id);
    let path = targets.iter().find_map(|target| target.symbol.path());
    let touch = path.clone().and_then(|path| room.ledger.get::<Touch>(&TouchKey { path, agent: id.clone() }));
    Party {
        agent: id.clone(),
        name: room.rows().name_of(id),
        alias: agent.and_then(|agent| agent.alias.clone()),
        place: agent.map(|agent| agent.place.clone()).unwrap_or_default(),
        task: intent.and_then(|intent| intent.assignment.clone()).or_else(|| agent?.task.clone()),
        targets: input::distinct(targets),
        purpose: intent.and_then(|intent| intent.purpose.clone()),
        path,
        line: touch.and_then(|touch| touch.line),
        lines: touch.map(|touch| touch.lines),
        proposed: None,
        heard: None,
    }
}

fn party_as_peer(room: &Room, party: &Party) -> Peer {
    Peer { task: party.task.clone(), ..room.peer(&party.agent) }
}

impl Rule for ReportBlastRadius {
    fn apply(self, room: &mut Room) -> Result<Done, Rejection> {
        get(room, &self.escalation)?;
        set_blast_radius(room, &self.escalation, self.uses);
        Ok(Done::default())
    }
}

/// Makes a decision one that advice quotes from now on.
pub fn pin(room: &mut Room, case: Escalation, by: Developer) {
    let text = case.outcome();
    room.ledger.put(OWN, StandingDecision { id: case.id, symbols: case.symbols, text, by, at: room.now });
}

pub fn unpin(room: &mut Room, id: &EscalationId) -> Result<(), Rejection> {
    let pinned = room.ledger.get::<StandingDecision>(id).cloned();
    room.ledger.remove(OWN, &pinned.ok_or_else(|| room.unknown_id("standing decision", "esc-", id))?);
    Ok(())
}

pub fn clear_out(room: &mut Room) {
    room.ledger.keep_latest(OWN, DECIDED_ESCALATIONS_KEPT, room.now - DAY, |case: &Escalation| {
        case.decision.as_ref().filter(|_| case.binding_until.is_none()).map(|decision| decision.at)
    });
}
