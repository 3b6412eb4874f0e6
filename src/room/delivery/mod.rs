//! What agents hear: messages that wait for a hook, and the memory of what each was told.
//!
//! Each thing is said once. A person's "use the new API" is posted as a [`Message`], and the agent's
//! next hook takes it. A warning about a file is not stored, but its [`Finding`] is, so the next read
//! of that file is quiet.

mod held;
mod told;

pub use held::{hold, release_held};
pub use told::Finding;
pub use told::{forget_what_was_told, tell_once, tell_once_since, was_told};

use std::collections::HashSet;

use crate::protocol::request::Listeners;
use crate::protocol::*;
use crate::room::Room;
use crate::room::ledger::{Term, owns};

owns!(HeldMessage, Message, Told);

/// More than this in one hook would be cut off by the agent, so the rest waits for the next.
const MESSAGES_PER_HOOK: usize = 6;

/// Queues a notice for an agent's model.
pub fn post(room: &mut Room, agent: &AgentId, notice: Notice, about: Option<&str>) {
    post_to(room, Audience::Model, agent, notice, about);
}

pub fn post_to(room: &mut Room, audience: Audience, agent: &AgentId, notice: Notice, about: Option<&str>) {
    if room.ledger.get::<Agent>(agent).is_none_or(|agent| agent.product.is_pseudo()) {
        return;
    }
    let id = room.ledger.new_id("msg-");
    let (agent, about) = (agent.clone(), about.map(ItemId::from));
    room.ledger.put(OWN, Message { id, agent, audience, notice, about, queued: room.now, delivered: None });
}

/// Takes back what has not been delivered about an item, as it no longer holds.
pub fn withdraw_messages(room: &mut Room, about: &str) {
    room.ledger.remove_where(OWN, |message: &Message| {
        message.delivered.is_none() && message.about.as_deref() == Some(about)
    });
}

/// The agent's messages that `listeners` can hear, oldest first.
pub fn waiting_messages(room: &Room, agent: &AgentId, listeners: Listeners) -> Vec<Message> {
    let is_reached = |message: &&Message| match message.audience {
        Audience::Model => listeners.model,
        Audience::Person => listeners.person,
    };
    let mut waiting: Vec<_> = undelivered(room, agent).filter(is_reached).cloned().collect();
    // Ids count up, so a longer one is later.
    waiting.sort_by_key(|message| (message.id.len(), message.id.clone()));
    waiting.truncate(MESSAGES_PER_HOOK);
    waiting
}

/// Makes a message of a warning that a hook is about to be given, so that it outlasts a lost answer.
pub fn keep_until_heard(room: &mut Room, audience: Audience, agent: &AgentId, notice: Notice) -> Message {
    let (id, agent) = (room.ledger.new_id("msg-"), agent.clone());
    let message = Message { id, agent, audience, notice, about: None, queued: room.now, delivered: None };
    room.ledger.put(OWN, message.clone());
    message
}

pub fn mark_delivered(room: &mut Room, agent: &AgentId, which: impl Fn(&Message) -> bool) {
    for message in room.ledger.of::<Message>(agent).into_iter().filter(which) {
        room.ledger.put(OWN, Message { delivered: message.delivered.or(Some(room.now)), ..message });
    }
}

pub fn undelivered<'a>(room: &'a Room, agent: &AgentId) -> impl Iterator<Item = &'a Message> + use<'a> {
    room.ledger.find::<Message>(Term::Of(agent.clone())).filter(|message| message.delivered.is_none())
}

pub fn clear_out(room: &mut Room, gone: &HashSet<AgentId>) {
    let (now, window) = (room.now, room.rows().settings.window());
    room.ledger.remove_where(OWN, |message: &Message| {
        gone.contains(&message.agent)
            || message.delivered.map_or(now.since(message.queued) >= WEEK, |at| now.since(at) >= window)
    });
    room.ledger.remove_where(OWN, |told: &Told| now.since(told.at) >= DAY);
}
