//! What every hook's answer carries, and what ends with a turn or a session. Each reaches across subjects.

use crate::protocol::request::{ConfirmHeard, Done, HookAnswer, Listeners, Rejection};
use crate::protocol::*;
use crate::room::ledger::Term;
use crate::room::{Room, Rule, agents, claims, delivery, escalation, input, intents, leases, turns};

/// `answer`, with the agent's waiting messages in front. For a hook that sends receipts they are `mail`,
/// and stay waiting until it confirms them.
pub fn reply(room: &mut Room, agent: &AgentId, listeners: Listeners, mut answer: HookAnswer) -> HookAnswer {
    answer.you = room.rows().name_of(agent);
    answer.verdict_pending = room.awaited_verdicts.contains_key(agent);
    let waiting = delivery::waiting_messages(room, agent, listeners);
    if room.requester.sends_receipts {
        answer.mail = waiting;
        // The reasons for a refusal would mislead at any later time.
        if !answer.refuse {
            for (audience, notices) in
                [(Audience::Model, &mut answer.for_model), (Audience::Person, &mut answer.for_person)]
            {
                answer.mail.extend(
                    notices.drain(..).map(|notice| delivery::keep_until_heard(room, audience, agent, notice)),
                );
            }
        }
        return answer;
    }
    for message in waiting.into_iter().rev() {
        mark_heard(room, &message);
        match message.audience {
            Audience::Model => answer.for_model.insert(0, message.notice),
            Audience::Person => answer.for_person.insert(0, message.notice),
        }
    }
    HookAnswer { for_model: input::distinct(answer.for_model), ..answer }
}

impl Rule for ConfirmHeard {
    fn apply(self, room: &mut Room) -> Result<Done, Rejection> {
        input::at_most("messages", &self.messages, input::MAX_FILES)?;
        for id in &self.messages {
            let is_theirs = |message: &&Message| {
                room.ledger
                    .get::<Agent>(&message.agent)
                    .is_some_and(|agent| agent.developer == self.developer)
            };
            if let Some(message) =
                room.ledger.get::<Message>(id).filter(|message| message.delivered.is_none()).filter(is_theirs)
            {
                mark_heard(room, &message.clone());
            }
        }
        Ok(Done::default())
    }
}

fn mark_heard(room: &mut Room, Message { id, agent, notice, .. }: &Message) {
    delivery::mark_delivered(room, agent, |message| message.id == *id);
    if let Notice::Decided { escalation, .. } = notice {
        escalation::mark_directive_heard(room, escalation, agent);
    }
    if let Notice::WayClear { .. } = notice {
        for wait in room.ledger.of::<Wait>(agent).iter().filter(|wait| wait.is_cleared()) {
            turns::finish_wait(room, wait);
        }
    }
}

/// Frees all that lasts a turn. `then` is what the agent is doing afterwards.
pub fn end_turn(room: &mut Room, agent: &mut Agent, then: Activity) {
    let was_in_turn = agent.is_in_turn();
    agents::set_activity(room, agent, then);
    if was_in_turn {
        escalation::unbind_losers_to(room, &agent.id);
        escalation::lapse_for_parked(room, &agent.id);
    }
    for hold in room.ledger.of::<Hold>(&agent.id) {
        turns::release(room, &hold);
    }
    intents::drop_at(room, &agent.id, &[Stage::Provisional, Stage::Confirmed]);
    for wait in room.ledger.of::<Wait>(&agent.id).into_iter().filter(|wait| wait.is_in_hook()) {
        turns::finish_wait(room, &wait);
    }
}

/// Ends an agent and its subagents, and whatever lasts as long as their session.
pub fn end_session(room: &mut Room, id: &AgentId) {
    let Some(mut agent) = room.ledger.get::<Agent>(id).filter(|agent| !agent.has_ended()).cloned() else {
        return;
    };
    let family = room.ledger.find::<Agent>(Term::Session(agent.developer.clone(), agent.session.clone()));
    let children: Vec<_> =
        family.filter(|other| other.parent.as_ref() == Some(id)).map(|child| child.id.clone()).collect();
    children.iter().for_each(|child| end_session(room, child));

    for wait in room.ledger.of::<Wait>(id).into_iter().filter(Wait::is_in_hook) {
        agents::note_unmade(room, id, wait.paths);
    }
    // The children have just passed their unmade edits on.
    agent.unmade = room.ledger.get::<Agent>(id).map(|agent| agent.unmade.clone()).unwrap_or_default();
    let is_there =
        |parent: &AgentId| room.ledger.get::<Agent>(parent).is_some_and(|parent| !parent.has_ended());
    if let Some(parent) = agent.parent.clone().filter(is_there) {
        agents::note_unmade(room, &parent, std::mem::take(&mut agent.unmade));
        escalation::pass_on(room, id, &parent);
        turns::pass_on(room, id, &parent);
    }
    end_turn(room, &mut agent, Activity::Ended);
    escalation::close_escalations_of(room, id);
    for wait in room.ledger.of::<Wait>(id) {
        turns::finish_wait(room, &wait);
    }
    intents::drop_at(room, id, &[Stage::Declared]);
    for lease in room.ledger.of::<Lease>(id).into_iter().filter(Lease::is_live) {
        leases::end(room, lease, LeaseState::Released, None);
    }
    claims::release_where(room, |_, claim| claim.agent == *id && !claim.until_merged);
    delivery::forget_what_was_told(room, id);
    room.awaited_verdicts.remove(id);
}
