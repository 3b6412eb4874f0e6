//! Everything that an agent's hooks report, other than edits.

use crate::protocol::request::{AwaitMessage, FileSeen, HookAnswer, HookEvent, Listeners, Rejection, Signal};
use crate::protocol::*;
use crate::room::agents::{self, BUSY_SILENCE};
use crate::room::delivery::{self, Finding};
use crate::room::{Room, Rule, advice, commands, input, intents, overlap, sessions, turns};

impl Rule for Signal {
    fn apply(self, room: &mut Room) -> Result<HookAnswer, Rejection> {
        let Self { actor, event, listeners } = self;
        if event == (HookEvent::Started { cleared: true }) {
            agents::continue_after_clear(room, &actor);
        }
        if event == (HookEvent::Started { cleared: false }) {
            agents::separate_second_process(room, &actor)?;
        }
        let is_farewell =
            matches!(event, HookEvent::Ended { .. } | HookEvent::TurnOver | HookEvent::TurnFailed);
        if is_farewell && agents::recognise(room, &actor).is_none_or(Agent::has_ended) {
            return Ok(HookAnswer::default());
        }
        let via_mcp = actor.via_mcp;
        let mut agent = agents::arrive(room, actor)?;
        // An MCP server only collects the mail of an agent whose hooks speak for it.
        let answer = if via_mcp && !agent.mcp_only {
            HookAnswer::default()
        } else {
            handle(room, &mut agent, event, listeners)?
        };
        Ok(sessions::reply(room, &agent.id, listeners, answer))
    }
}

fn handle(
    room: &mut Room,
    agent: &mut Agent,
    event: HookEvent,
    listeners: Listeners,
) -> Result<HookAnswer, Rejection> {
    let mut answer = HookAnswer::default();
    match event {
        HookEvent::Started { cleared } => start_session(room, agent, cleared),
        HookEvent::Prompted { text, prompt_id, report } => {
            agent.has_failed = false;
            sessions::end_turn(room, agent, Activity::TurnOver);
            let text = input::prose(text, input::TASK_CHARS);
            agents::take_prompt(room, agent, text.as_deref());
            agents::set_activity(room, agent, Activity::Working);
            if listeners.model {
                answer.for_model = advice::advise_at_prompt(room, agent, text.as_deref());
            }
            let (prompt_id, event) =
                (input::label(prompt_id.as_deref()), room.event_by(agent, EventKind::Prompt));
            room.record(Event { task: text, prompt_id, report_id: report, ..event });
        }
        HookEvent::Reading { paths } => {
            agents::set_activity(room, agent, Activity::Working);
            answer.file_busy = should_wait_to_read(room, agent, &paths);
        }
        HookEvent::Read { files } | HookEvent::CommandFinished { read: files } => {
            input::at_most("files", &files, input::MAX_FILES)?;
            agents::set_activity(room, agent, Activity::Working);
            answer.for_model =
                files.into_iter().flat_map(|file| note_read(room, agent, file, listeners)).collect();
        }
        HookEvent::CommandStarted { command, risks } => {
            input::at_most("risks", &risks, input::MAX_FILES)?;
            let command = text::stored(&command, input::SUMMARY_CHARS);
            answer.for_model = commands::endangered_by(room, agent, &risks);
            answer.refuse = !answer.for_model.is_empty() && room.rows().settings.mode != Mode::Advise;
            if answer.refuse {
                agents::set_activity(room, agent, Activity::Working)
            } else {
                agents::open_command(room, agent, command)
            }
        }
        HookEvent::EditFailed { paths } => {
            agents::set_activity(room, agent, Activity::Working);
            turns::abandon_writing(room, agent, &paths);
        }
        HookEvent::ToolUsed => {
            agent.last_tool = room.ledger.current();
            agents::set_activity(room, agent, Activity::Working);
        }
        HookEvent::PermissionAsked { about, files } => {
            ask_permission(room, agent, about, input::files(files)?)
        }
        HookEvent::TurnOver | HookEvent::TurnFailed => {
            agent.has_failed = event == HookEvent::TurnFailed && agent.parent.is_none();
            if listeners.person {
                answer.for_person = advice::end_of_turn(room, agent);
            }
            // A subagent has just the one turn.
            if agent.parent.is_some() {
                sessions::end_session(room, &agent.id)
            } else {
                // The end of one turn may be announced more than once.
                if agent.activity != Activity::TurnOver {
                    agent.finished = Some(room.now);
                }
                sessions::end_turn(room, agent, Activity::TurnOver)
            }
        }
        HookEvent::Ended { reason } if reason.as_deref() == Some("clear") => {
            sessions::end_turn(room, agent, Activity::TurnOver)
        }
        HookEvent::Ended { reason } => {
            sessions::end_session(room, &agent.id);
            if agent.parent.is_none() {
                let event = room.event_by(agent, EventKind::SessionEnd);
                room.record(Event { end_reason: input::label(reason.as_deref()), ..event });
            }
        }
    }
    Ok(answer)
}

fn start_session(room: &mut Room, agent: &mut Agent, cleared: bool) {
    // Compacting starts a session in the middle of a turn.
    let is_new = agent.joined == room.ledger.current();
    if cleared {
        (agent.task, agent.latest_prompt, agent.finished) = (None, None, None);
    }
    if cleared || is_new || agent.has_ended() {
        sessions::end_turn(room, agent, Activity::TurnOver);
    }
    if cleared {
        delivery::forget_what_was_told(room, &agent.id);
    }
    if agent.parent.is_some() {
        agents::set_activity(room, agent, Activity::Working);
    }
}

/// An edit that waits for its person keeps what it was given at the gate.
fn ask_permission(room: &mut Room, agent: &mut Agent, about: Option<String>, files: Vec<FileChange>) {
    // One prompt is announced more than once, and the first word is the most exact.
    if !matches!(agent.activity, Activity::Permission { .. }) {
        let about = input::prose(about, input::SUMMARY_CHARS);
        agents::set_activity(room, agent, Activity::Permission { about, dismissed: false });
    }
    let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
    if !paths.is_empty() {
        intents::drop_provisional(room, &agent.id, &paths);
        intents::add_provisional(room, agent, files.iter().flat_map(intents::targets_of).collect());
    }
    turns::extend_writing(room, &agent.id, BUSY_SILENCE);
    intents::extend(room, &agent.id, Stage::Provisional, BUSY_SILENCE);
}

/// A reader waits once for each turn that another agent has on the file, unless that agent is itself held up.
fn should_wait_to_read(room: &mut Room, agent: &Agent, paths: &[RepoPath]) -> bool {
    if room.rows().settings.mode == Mode::Advise {
        return false;
    }
    let holds = paths.iter().filter_map(|path| turns::foreign_hold(room, agent, path));
    let moving = holds.filter(|hold| room.rows().waits_of(&hold.agent).all(|wait| !wait.is_in_hook()));
    let findings: Vec<_> = moving.map(|hold| Finding::ReadWait(hold.clone())).collect();
    findings.into_iter().filter(|finding| delivery::tell_once(room, &agent.id, finding.clone())).count() > 0
}

fn note_read(room: &mut Room, agent: &Agent, file: FileSeen, listeners: Listeners) -> Vec<Notice> {
    overlap::see(room, &agent.id, &file.path, file.content.clone());
    if listeners.model { advice::advise_on_read(room, agent, file) } else { Vec::new() }
}

impl Rule for AwaitMessage {
    fn apply(self, room: &mut Room) -> Result<HookAnswer, Rejection> {
        let idle = agents::recognise(room, &self.actor).filter(|agent| agent.activity == Activity::TurnOver);
        let Some(Agent { id, developer, .. }) = idle.cloned() else { return Ok(HookAnswer::default()) };
        let is_worth_waking = |message: &Message| match &message.notice {
            Notice::Tell { own_developer, .. } => *own_developer,
            Notice::TakeChange { by, .. } => *by == developer,
            Notice::WayClear { .. } => true,
            _ => false,
        };
        if !delivery::undelivered(room, &id).any(is_worth_waking) {
            return Ok(HookAnswer::default());
        }
        Ok(sessions::reply(room, &id, Listeners { model: true, person: false }, HookAnswer::default()))
    }

    fn is_pending(answer: &HookAnswer) -> bool {
        answer.is_empty()
    }
}
