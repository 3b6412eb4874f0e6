//! Who is in the room, and what each is doing.
//!
//! One session is one [`Agent`], whichever hook or tool speaks for it. The first hook of a session in
//! the worktree `vat` admits an agent named `vat`; its MCP server, which shares its process, is
//! recognised as the same one.

mod activity;
mod identity;

pub use activity::{BUSY_SILENCE, open_command, set_activity, take_prompt, take_task};
pub use identity::{
    agent_in_history, arrive, arrive_by_tool, arrive_to_claim, continue_after_clear, hooked_caller,
    recognise, separate_second_process,
};

use std::collections::HashSet;
use std::time::Duration;

use crate::protocol::request::Rejection;
use crate::protocol::*;
use crate::room::ledger::owns;
use crate::room::{Room, input};

owns!(Agent);

/// An agent with hooks may sit idle over lunch or a night, and still be there.
const ABANDONED: Duration = Duration::from_hours(18);
const AT_ONCE: Duration = Duration::from_secs(5);
const MAX_UNMADE: usize = 50;
const AGENT_NAME_CHARS: usize = 32;

pub fn present(room: &Room, id: &AgentId) -> Result<Agent, Rejection> {
    room.ledger.get(id).cloned().ok_or_else(|| Rejection::Unknown("that agent has left the room".into()))
}

pub fn rename(room: &mut Room, id: &AgentId, name: &str) -> Result<String, Rejection> {
    let name = input::written("name", name, AGENT_NAME_CHARS)?;
    let agent = present(room, id)?;
    if room
        .rows()
        .agents
        .values()
        .any(|other| other.name == name && other.developer == agent.developer && other.id != *id)
    {
        return Err(Rejection::Conflict(format!("another agent is already called {name}")));
    }
    let summary = format!("{} is now {name}", agent.name);
    room.ledger.put(OWN, Agent { name, ..agent });
    Ok(summary)
}

/// A pseudo-agent for work that no real one is known to have done: a checkout's hand edits, or the base.
pub fn stand_in(room: &mut Room, developer: Developer, place: Place, is_base: bool) -> AgentId {
    let product = if is_base { Product::Git } else { Product::Hand };
    let alias = place.branch.as_ref().filter(|_| is_base).map(Branch::to_string);
    let actor = Actor { developer, product, place, alias, ..Actor::default() };
    if let Some(agent) = recognise(room, &actor) {
        return agent.id.clone();
    }
    let agent = Agent { activity: Activity::TurnOver, ..identity::admit(room, &actor) };
    room.ledger.put(OWN, agent.clone());
    agent.id
}

/// Remembers edits that the gate stopped, so that a person learns of it if they are never made.
pub fn note_unmade(room: &mut Room, id: &AgentId, paths: Vec<RepoPath>) {
    room.ledger.update(OWN, id, |agent: &mut Agent| {
        agent.unmade = input::distinct(agent.unmade.drain(..).chain(paths));
        agent.unmade.truncate(MAX_UNMADE);
    });
}

pub fn set_task(room: &mut Room, agent: &mut Agent, task: Option<String>) {
    agent.task = task;
    room.ledger.put(OWN, agent.clone());
}

/// A person has taken the agent's call for attention off the queue.
pub fn dismiss_call(room: &mut Room, id: &AgentId) {
    room.ledger.update(OWN, id, |agent: &mut Agent| {
        agent.has_failed = false;
        if agent.has_ended() {
            agent.unmade.clear();
        }
        if let Activity::Permission { dismissed, .. } = &mut agent.activity {
            *dismissed = true;
        }
    });
}

/// Those that have been silent for long, and that no edit or claim refers to.
pub fn absent(room: &Room) -> HashSet<AgentId> {
    let window = room.rows().settings.window();
    let editors: HashSet<&AgentId> = room.rows().touches.keys().map(|key| &key.agent).collect();
    let is_absent = |agent: &&Agent| {
        let has_hooks = !(agent.events_only || agent.product.is_pseudo());
        let patience = match agent.has_ended() {
            true if left_unseen(agent) => window.max(ABANDONED),
            true => window,
            false if has_hooks => ABANDONED,
            false => window.max(HOUR),
        };
        let has_claims = || room.ledger.of::<Claim>(&agent.id).iter().any(|claim| !claim.until_merged);
        let needs_a_person = (agent.has_ended() && !agent.unmade.is_empty())
            || (agent.has_failed && agent.activity == Activity::TurnOver)
            || (agent.is_in_turn() && agent.turn_expires.is_none());
        room.now.since(agent.last_seen) >= patience
            && !needs_a_person
            && !editors.contains(&agent.id)
            && !has_claims()
    };
    room.rows().agents.values().filter(is_absent).map(|agent| agent.id.clone()).collect()
}

/// A headless run exits as it finishes, before anybody has seen its result.
fn left_unseen(agent: &Agent) -> bool {
    agent.finished.is_some_and(|finished| agent.activity_since.since(finished) < AT_ONCE)
}

pub fn forget(room: &mut Room, gone: &HashSet<AgentId>) {
    room.ledger.remove_where(OWN, |agent: &Agent| gone.contains(&agent.id));
}

pub fn move_deadlines(room: &mut Room, to: &impl Fn(Timestamp) -> Timestamp) {
    room.ledger.move_deadlines(OWN, to, |agent: &mut Agent| &mut agent.turn_expires);
}
