//! What a person's key does to each kind of queue item.

use crate::protocol::request::{Action, Decide, Done, Rejection};
use crate::protocol::*;
use crate::room::losses;
use crate::room::queue::Subject;
use crate::room::{
    Room, Rule, agents, commands, contracts, delivery, escalation, gate, input, overlap, turns,
};

impl Rule for Decide {
    fn apply(self, room: &mut Room) -> Result<Done, Rejection> {
        let decide = Self { by: input::person(self.by)?, ..self };
        let subject = Subject::named(room.rows(), &decide.item).ok_or_else(|| decide.gone())?;
        if let Subject::Break(id) = &subject {
            contracts::reassign(room, id);
        }
        subject.allows(room.rows(), decide.action.kind())?;
        if let Some(summary) = super::authority::screen_decision(room, &subject, &decide)? {
            return Ok(Done { summary });
        }
        let summary = match subject {
            Subject::Escalation(id) => decide_escalation(room, &id, decide),
            Subject::Turn(id) => decide_turn(room, &id, &decide),
            Subject::Attention(id) => attend(room, &id, &decide),
            Subject::Break(id) => decide_break(room, &id, &decide),
            Subject::Rewrite(id) => decide_rewrite(room, &id, &decide),
            Subject::Lost(id) => decide_loss(room, &id, &decide),
            Subject::Collisions(ids) => decide_collisions(room, &ids, &decide),
        }?;
        Ok(Done { summary })
    }
}

impl Decide {
    fn gone(&self) -> Rejection {
        let id = text::stored_name(&self.item, input::NAME_CHARS);
        Rejection::Unknown(format!(
            "`{id}` is not in the room: it was settled or closed by itself, or there is no such id"
        ))
    }

    /// `None` when the action does not say who goes on.
    fn decision(&self, at: Timestamp) -> Result<Option<Decision>, Rejection> {
        let (winner, note) = match &self.action {
            Action::Winner { side, note } => {
                (Some(*side), input::written_if_any("note", note.clone(), input::NOTE_CHARS)?)
            }
            Action::Note { text } => (None, Some(input::written("note", text, input::NOTE_CHARS)?)),
            Action::Both => (None, None),
            _ => return Ok(None),
        };
        Ok(Some(Decision {
            winner,
            both: self.action == Action::Both,
            note,
            by: Decider::Person(self.by.clone()),
            at,
        }))
    }
}

fn audit_decision(
    room: &mut Room,
    decide: &Decide,
    action: &str,
    since: Option<Timestamp>,
    summary: String,
) -> Result<String, Rejection> {
    let entry = room.entry_by_person(&decide.by, action).about(&decide.item).saying(&summary);
    room.audit(match since {
        Some(since) => entry.after(room.now.since(since)),
        None => entry,
    });
    Ok(summary)
}

fn decide_escalation(room: &mut Room, id: &EscalationId, decide: Decide) -> Result<String, Rejection> {
    let case = escalation::get(room, id)?;
    if let Some(decision) = decide.decision(room.now)? {
        return escalation::rule_on(room, case, decision, decide.overrule);
    }
    if decide.action == Action::Confirm {
        return escalation::apply_verdict(room, case, Decider::Person(decide.by));
    }
    let summary = format!("pinned to {}", text::listed(&case.symbols, 3));
    escalation::pin(room, case, decide.by.name.clone());
    audit_decision(room, &decide, "escalation.pinned", None, summary)
}

fn decide_turn(room: &mut Room, id: &WaitId, decide: &Decide) -> Result<String, Rejection> {
    let wait =
        room.ledger.get::<Wait>(id).filter(|wait| !wait.is_cleared()).ok_or_else(|| decide.gone())?.clone();
    let Obstacle::File { checkout, path, holder } = wait.obstacle.clone() else {
        return Err(decide.gone());
    };
    let goes_first = |room: &Room, agent| format!("{} goes first on {path}", room.rows().name_of(agent));
    if wait.state.response == Some(WaitResponse::HolderFirst) && !decide.overrule {
        return Err(Rejection::Conflict(format!("{id} was already decided: {}", goes_first(room, &holder))));
    }
    let since = Some(wait.since);
    let summary = if decide.action == Action::Both {
        if let Some(hold) = room.ledger.get::<Hold>(&(checkout, path.clone())).cloned() {
            delivery::tell_once(room, &wait.agent, delivery::Finding::Shares(hold));
        }
        turns::let_go(room, wait);
        format!("both go on with {path}")
    } else if let Action::Winner { side: Side::B, .. } = decide.action {
        turns::hand_over(room, &checkout, &path, &wait.agent);
        goes_first(room, &wait.agent)
    } else if decide.action == Action::Ignore {
        turns::respond(room, wait, WaitResponse::Dismissed);
        format!("{path} is left to take its turn")
    } else {
        turns::respond(room, wait, WaitResponse::HolderFirst);
        goes_first(room, &holder)
    };
    audit_decision(room, decide, "turn.decided", since, summary)
}

fn attend(room: &mut Room, id: &AgentId, decide: &Decide) -> Result<String, Rejection> {
    let name = room.rows().name_of(id);
    let parked = room.ledger.of::<Wait>(id).into_iter().filter(|wait| !wait.is_in_hook());
    let Action::Acknowledge { reason } = &decide.action else {
        parked.for_each(|wait| turns::respond(room, wait, WaitResponse::Dismissed));
        agents::dismiss_call(room, id);
        return audit_decision(room, decide, "attention.dismissed", None, format!("{name} is off the queue"));
    };
    let reason = input::written("reason", reason, input::TASK_CHARS)?;
    for wait in parked.filter(|wait| !wait.is_cleared()) {
        if let Obstacle::Acknowledgement { others } = &wait.obstacle {
            gate::acknowledge(room, id, &wait.paths, others);
            turns::let_go(room, wait);
        }
    }
    audit_decision(room, decide, "collision.acknowledged", None, format!("{name} may go on: {reason}"))
}

fn decide_break(room: &mut Room, id: &BreakId, decide: &Decide) -> Result<String, Rejection> {
    let found = room.ledger.get::<Break>(id).cloned().ok_or_else(|| decide.gone())?;
    let Contract { change, place, commit, .. } =
        room.ledger.get(&found.contract).cloned().ok_or_else(|| decide.gone())?;
    let (symbol, agent) = (change.symbol.clone(), found.affected.clone().unwrap_or_default());
    let name = room.rows().name_of(&agent);
    let (handling, summary) =
        match (&decide.action, commit, place.branch.clone().zip(found.place.branch.clone())) {
            (Action::Tell, ..) => {
                contracts::post_break(room, &found);
                (Handling::Told, format!("{name} will hear of {symbol} at its next step"))
            }
            (Action::TakeChange, Some(commit), _) => {
                let (branch, uses, by) = (place.branch, found.uses.clone(), decide.by.name.clone());
                delivery::withdraw_messages(room, id);
                delivery::post(
                    room,
                    &agent,
                    Notice::TakeChange { change, commit, branch, uses, by },
                    Some(id),
                );
                (Handling::Taken, format!("{name} will be asked to take the change to {symbol}"))
            }
            (Action::MergeOrder { first }, _, Some((a, b))) => {
                let branches = if *first == Side::A { [a, b] } else { [b, a] };
                (Handling::Ordered, contracts::order_merge(room, branches, &symbol, &decide.by)?)
            }
            _ => {
                delivery::withdraw_messages(room, id);
                (Handling::Ignored, format!("the change to {symbol} is ignored there"))
            }
        };
    let since = Some(found.at);
    contracts::set_handling(room, found, handling);
    audit_decision(room, decide, &format!("break.{handling}"), since, summary)
}

fn decide_rewrite(room: &mut Room, id: &RewriteId, decide: &Decide) -> Result<String, Rejection> {
    let rewrite = room.ledger.get::<Rewrite>(id).cloned().ok_or_else(|| decide.gone())?;
    let files = text::counted(rewrite.files.len(), "file");
    let (handling, summary) = if decide.action == Action::Tell {
        let holders = input::distinct(rewrite.files.iter().map(|file| room.rows().name_of(&file.holder)));
        (Handling::Told, format!("{} will be told to read {files} again", text::listed(holders, 3)))
    } else {
        (Handling::Ignored, format!("the rewrite of {files} is ignored"))
    };
    let since = Some(rewrite.at);
    commands::handle_rewrite(room, rewrite, handling);
    audit_decision(room, decide, &format!("rewrite.{handling}"), since, summary)
}

fn decide_loss(room: &mut Room, id: &LossId, decide: &Decide) -> Result<String, Rejection> {
    let loss = room.ledger.get::<Loss>(id).cloned().ok_or_else(|| decide.gone())?;
    let state = if decide.action == Action::Restore { LossState::Restored } else { LossState::Ignored };
    let since = Some(loss.at);
    let summary = losses::settle(room, loss, state);
    audit_decision(room, decide, &format!("loss.{state}"), since, summary)
}

fn decide_collisions(room: &mut Room, ids: &[CollisionId], decide: &Decide) -> Result<String, Rejection> {
    let was_drawn =
        |collision: &&Collision| ids.len() == 1 || decide.seen.is_none_or(|seen| collision.seq <= seen);
    let collisions: Vec<Collision> =
        ids.iter().filter_map(|id| room.ledger.get(id)).filter(was_drawn).cloned().collect();
    let first = collisions.first().ok_or_else(|| decide.gone())?;
    if let Some(earlier) = first.settled.as_ref().filter(|_| !decide.overrule) {
        return Err(Rejection::Conflict(format!(
            "{} was already settled as {} by {}",
            decide.item, earlier.outcome, earlier.by
        )));
    }
    let decision = decide.decision(room.now)?;
    let is_ruling = decision.is_some();
    let (outcome, url, note) = match (&decide.action, decision) {
        (_, Some(decision)) => {
            let case = escalation::as_escalation(room, &collisions);
            (Outcome::Dismissed, None, Some(escalation::rule_on(room, case, decision, false)?))
        }
        (Action::Resolve { outcome, url, note }, _) => (*outcome, url.clone(), note.clone()),

        (Action::Acknowledge { reason }, _) => {
            for Collision { a, b, .. } in &collisions {
                gate::acknowledge(
                    room,
                    &a.agent,
                    std::slice::from_ref(&a.path),
                    std::slice::from_ref(&b.agent),
                );
                gate::acknowledge(
                    room,
                    &b.agent,
                    std::slice::from_ref(&b.path),
                    std::slice::from_ref(&a.agent),
                );
            }
            (Outcome::NoConflict, None, Some(input::written("reason", reason, input::TASK_CHARS)?))
        }
        _ => (Outcome::Dismissed, None, None),
    };
    let paths = text::listed(collisions.iter().map(|collision| &collision.a.path), 2);
    let summary = match &note {
        Some(ruling) if is_ruling => format!("{paths}: {ruling}"),
        _ => format!("{paths} is settled as {outcome}"),
    };
    let note = note.map(|note| note.chars().take(input::NOTE_CHARS).collect());
    let settlement = overlap::settlement(room, &decide.by.name, outcome, url, note)?;
    collisions.into_iter().for_each(|collision| overlap::settle(room, collision, &settlement, &decide.by));
    Ok(summary)
}
