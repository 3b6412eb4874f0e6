//! Edits that wait: their place in line, and letting them go.
//!
//! An edit first waits inside its hook. When that can wait no longer, the edit is parked: it is refused, and
//! keeps its place in line.

use super::OWN;
use super::cycles::closer_of_cycle;
use super::holds::{foreign_hold, hand_over};
use crate::protocol::request::{AwaitTurn, Rejection, TurnStatus};
use crate::protocol::*;
use crate::room::ledger::Term;
use crate::room::{Room, Rule, agents, delivery};

/// The wait of an earlier try at the same edit.
pub fn wait_for(room: &Room, agent: &AgentId, paths: &[RepoPath]) -> Option<Wait> {
    let mut waits = room.ledger.find::<Wait>(Term::Of(agent.clone()));
    waits.find(|wait| wait.paths.iter().any(|path| paths.contains(path))).cloned()
}

/// The wait of this edit at `obstacle`, which keeps the place that an earlier try had.
pub fn line_up(room: &mut Room, agent: &AgentId, paths: Vec<RepoPath>, obstacle: Obstacle) -> Wait {
    let earlier = wait_for(room, agent, &paths);
    if let Some(wait) = earlier.clone().filter(|wait| wait.obstacle == obstacle && !wait.is_cleared()) {
        return wait;
    }
    let (id, since, seq) = match earlier {
        Some(wait) => (wait.id, wait.since, wait.seq),
        None => (room.ledger.new_id("turn-"), room.now, room.ledger.current()),
    };
    let agent = agent.clone();
    Wait { id, agent, obstacle, paths, since, seq, state: WaitState::default() }
}

/// Stores a wait from [`line_up`].
pub fn enter_phase(room: &mut Room, wait: &mut Wait, phase: WaitPhase) {
    wait.state.phase = phase;
    room.ledger.put(OWN, wait.clone());
}

pub fn respond(room: &mut Room, mut wait: Wait, response: WaitResponse) {
    wait.state.response = Some(response);
    room.ledger.put(OWN, wait);
}

/// A parent takes the places in line of its finished subagent's parked edits.
pub fn pass_on(room: &mut Room, child: &AgentId, parent: &AgentId) {
    for wait in room.ledger.of::<Wait>(child).into_iter().filter(|wait| wait.state.phase == WaitPhase::Parked)
    {
        room.ledger.put(OWN, Wait { agent: parent.clone(), ..wait });
    }
}

/// The edit never got to wait, so nothing is audited.
pub fn cancel(room: &mut Room, wait: &Wait) {
    room.ledger.remove(OWN, wait);
}

pub fn finish_wait(room: &mut Room, wait: &Wait) {
    if !wait.is_cleared() {
        audit_wait(room, wait);
    }
    room.ledger.remove(OWN, wait);
}

fn audit_wait(room: &mut Room, wait: &Wait) {
    let entry = room.entry_by_agent(&wait.agent, "wait.ended").about(&wait.id);
    room.audit(entry.saying(text::listed(&wait.paths, 5)).after(room.now.since(wait.since)));
}

/// Lets each waiter go whose obstacle is gone, first in line first.
pub fn advance(room: &mut Room) {
    let mut waits = room.ledger.select(|wait: &Wait| !wait.is_cleared());
    waits.sort_by_key(|wait| wait.seq);
    let is_advice_only =
        room.ledger.next_settings().mode == Mode::Advise && room.rows().settings.mode != Mode::Advise;
    for wait in waits {
        match &wait.obstacle {
            _ if is_advice_only => let_go(room, wait),
            Obstacle::File { .. } => advance_turn(room, wait),
            Obstacle::Decision { escalation } => {
                let case = room.ledger.get::<Escalation>(escalation);
                match case
                    .map(|case| (case.is_open(), case.side_of(&wait.agent).map(|side| case.directive(side))))
                {
                    Some((true, _)) => {}
                    // Its way is not clear: the decision itself is what it hears.
                    Some((_, Some(Directive::Defer))) => finish_wait(room, &wait),
                    _ => let_go(room, wait),
                }
            }
            Obstacle::Acknowledgement { .. } => {}
        }
    }
}

fn advance_turn(room: &mut Room, wait: Wait) {
    let Obstacle::File { checkout, path, holder } = wait.obstacle.clone() else { return };
    let Some(agent) = room.ledger.get::<Agent>(&wait.agent).cloned() else { return };
    match room.ledger.get::<Hold>(&(checkout.clone(), path.clone())).map(|hold| hold.agent.clone()) {
        Some(current) if current == holder => {}
        Some(current) if !room.is_kin(&agent, &current) => {
            let wait = Wait { obstacle: Obstacle::File { checkout, path, holder: current }, ..wait };
            room.ledger.put(OWN, wait.clone());
            // Its hook comes back to the gate, which breaks the circle.
            if wait.is_in_hook() && closer_of_cycle(room, &agent.id).is_some() {
                finish_wait(room, &wait);
            }
        }
        current => {
            if current.is_none() && agent.is_in_turn() {
                hand_over(room, &checkout, &path, &agent.id);
            }
            let_go(room, wait);
        }
    }
}

/// A waiting hook sees its wait vanish. A parked agent has to be told.
pub fn let_go(room: &mut Room, wait: Wait) {
    if wait.is_in_hook() {
        return finish_wait(room, &wait);
    }
    audit_wait(room, &wait);
    delivery::post(room, &wait.agent, Notice::WayClear { paths: wait.paths.clone() }, None);
    room.ledger.put(OWN, Wait { state: WaitState { phase: WaitPhase::Cleared, response: None }, ..wait });
}

impl Rule for AwaitTurn {
    fn apply(self, room: &mut Room) -> Result<TurnStatus, Rejection> {
        let is_blocked = agents::recognise(room, &self.actor).is_some_and(|agent| {
            if self.reading.is_empty() {
                room.ledger.find::<Wait>(Term::Of(agent.id.clone())).any(|wait| wait.is_in_hook())
            } else {
                self.reading.iter().any(|path| foreign_hold(room, agent, path).is_some())
            }
        });
        Ok(TurnStatus { clear: !is_blocked })
    }

    fn is_pending(status: &TurnStatus) -> bool {
        !status.clear
    }
}
