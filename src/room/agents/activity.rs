//! What an agent is doing, and how long it may be silent before its turn counts as over.

use std::time::Duration;

use super::OWN;
use crate::protocol::*;
use crate::room::Room;

const SILENCE: Duration = Duration::from_mins(5);
pub const BUSY_SILENCE: Duration = Duration::from_mins(30);
const REMEMBERED_COMMANDS: usize = 4;

pub(super) fn extend_turn(agent: &mut Agent) {
    agent.turn_expires = match agent.activity {
        Activity::Working => Some(agent.last_seen + SILENCE),
        // Its scout will report the death of its process, so until then the prompt is still there.
        Activity::Permission { .. } if agent.host.is_some() => None,
        Activity::Command | Activity::Permission { .. } => Some(agent.last_seen + BUSY_SILENCE),
        Activity::TurnOver | Activity::Silent | Activity::Ended => None,
    };
}

/// Any later hook closes an open command, but a permission prompt may be for that very command.
pub fn set_activity(room: &mut Room, agent: &mut Agent, activity: Activity) {
    if let Some(command) = &mut agent.last_command
        && !matches!(activity, Activity::Permission { .. } | Activity::Command)
    {
        command.finished.get_or_insert(room.now);
    }
    if matches!(activity, Activity::Working | Activity::Command) {
        agent.finished = None;
    }
    if agent.activity != activity {
        agent.activity = activity;
        agent.activity_since = room.now;
    }
    extend_turn(agent);
    room.ledger.put(OWN, agent.clone());
}

pub fn open_command(room: &mut Room, agent: &mut Agent, text: String) {
    let command = ShellCommand { text, started: room.now, finished: None };
    if let Some(mut earlier) = agent.last_command.replace(command) {
        earlier.finished.get_or_insert(room.now);
        agent.earlier_commands.insert(0, earlier);
        agent.earlier_commands.truncate(REMEMBERED_COMMANDS);
    }
    set_activity(room, agent, Activity::Command);
}

pub fn take_task(agent: &mut Agent, prompt: Option<&str>) {
    if let Some(prompt) = prompt.filter(|prompt| agent.task.is_none() || is_substantial(prompt)) {
        agent.task = Some(prompt.to_owned());
    }
}

/// A prompt begins a new task unless it answers the agent, or the agent's checkout still holds work that has not landed.
pub fn take_prompt(room: &Room, agent: &mut Agent, prompt: Option<&str>) {
    let Some(prompt) = prompt else { return };
    let work = room.rows().work_of(agent);
    let has_open_work =
        work.is_some_and(|work| matches!(work.state, BranchState::Working | BranchState::Ready));
    if !(agent.task.as_deref().is_some_and(is_substantial) && (has_open_work || is_answer(prompt))) {
        take_task(agent, Some(prompt));
    }
    agent.latest_prompt = (agent.task.as_deref() != Some(prompt)).then(|| prompt.to_owned());
}

fn is_answer(prompt: &str) -> bool {
    const OPENINGS: &[&str] = &["both", "neither", "no", "nope", "option", "sure", "yeah", "yep", "yes"];
    let first = prompt.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default().to_lowercase();
    OPENINGS.contains(&&*first)
}

/// Whether a prompt says what the work is, unlike "yes, go ahead" or a slash command.
fn is_substantial(prompt: &str) -> bool {
    const FILLER: &[&str] = &[
        "again", "ahead", "all", "and", "carry", "continue", "do", "fine", "for", "go", "good", "great",
        "it", "keep", "going", "lgtm", "looks", "next", "no", "now", "ok", "okay", "on", "please", "proceed",
        "retry", "right", "sounds", "sure", "thank", "thanks", "that", "try", "yeah", "yep", "yes", "you",
    ];
    let words = prompt.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    let letters: usize = words.filter(|word| !FILLER.contains(&&**word)).map(|word| word.len()).sum();
    let is_bare_command = prompt.starts_with('/') && !prompt.contains(' ');
    letters >= 5 && !is_bare_command
}
