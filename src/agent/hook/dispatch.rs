//! What a hook does for each event.

use super::commands::{after_command, before_command};
use super::context::{HookContext, excerpt, locate};
use super::files::{Proposal, Source};
use super::reads::{before_reading, seen};
use super::reports::report_id;
use super::shell::{Effects, outline};
use super::{deferred, edited, files, gate, parents};
use crate::agent::event::edit::Edit;
use crate::agent::event::{Event, HookInput, Reply, Tool};
use crate::agent::{authority, current_folder, last_message};
use crate::kept::Act;
use crate::protocol::request::HookEvent;
use crate::protocol::{Actor, FileChange};
use crate::scout::{approvals, interrupts};

const PROMPT_CHARS: usize = 500;

/// `effects` are those of a command, or of an MCP tool that is not ours.
pub async fn handle(context: &HookContext, input: &HookInput, effects: Option<&Effects>) -> Reply {
    let (event, prompt_id) = (&input.event, input.prompt_id.clone());
    deferred::catch_up(context).await;
    brief_scout(context, event);
    leave_notes(context, event);
    if matches!(event, Event::Before(Tool::Shell(_) | Tool::Mcp { .. } | Tool::Other)) {
        authority::note_agent(&context.connection.dirs, &context.actor);
    }
    match (event, effects) {
        (Event::Before(_), Some(effects)) => return before_command(context, effects).await,
        (Event::After(_), Some(effects)) => {
            return after_command(context, effects, &effects.printed, prompt_id).await;
        }
        (_, Some(effects)) => return after_command(context, effects, &[], prompt_id).await,
        (
            Event::Prompted { .. } | Event::TurnOver { .. } | Event::TurnFailed { .. } | Event::Ended { .. },
            None,
        ) => context.log(Act::TurnOver),
        (_, None) => {}
    }
    let event = match event {
        Event::Before(Tool::Edit(edit)) => return gate::pass(context, edit, Source::Tool).await,
        Event::After(Tool::Edit(edit)) => return after_edit(context, edit, prompt_id).await,
        Event::Before(Tool::Read(paths, _)) => return before_reading(context, paths).await,

        Event::Started { cleared } => HookEvent::Started { cleared: *cleared },
        Event::Prompted { text, .. } => prompted(context, text.clone(), prompt_id),
        Event::After(Tool::Read(paths, extent)) => {
            HookEvent::Read { files: seen(context, paths, *extent).await }
        }

        Event::Failed(Tool::Edit(edit)) => HookEvent::EditFailed { paths: files::abandon(context, edit) },
        Event::Before(Tool::Shell(_) | Tool::Mcp { .. } | Tool::Other)
        | Event::After(Tool::Shell(_) | Tool::Mcp { .. } | Tool::Other)
        | Event::Failed(_)
        | Event::Delegated { .. }
        | Event::Continued { .. } => HookEvent::ToolUsed,
        Event::PermissionAsked { tool, name } => HookEvent::PermissionAsked {
            about: subject(context, tool).or(name.clone()).map(|about| context.shareable(&about)),
            files: awaiting_permission(context, tool),
        },
        Event::TurnOver { .. } => HookEvent::TurnOver,
        Event::TurnFailed { .. } => HookEvent::TurnFailed,
        Event::Ended { reason } => HookEvent::Ended { reason: reason.clone() },
    };
    context.reply(&context.signal(event).await, None)
}

/// The scout sees what no hook will: changed files, a dead process, an interrupted turn, an approval.
fn brief_scout(context: &HookContext, event: &Event) {
    let (dirs, Actor { session, subagent, .. }) = (&context.connection.dirs, &context.actor);
    match event {
        Event::Prompted { transcript: Some(file), .. } | Event::Continued { transcript: Some(file) } => {
            interrupts::follow(dirs, session, file.clone())
        }
        Event::TurnOver { .. } | Event::TurnFailed { .. } | Event::Ended { .. } if subagent.is_none() => {
            interrupts::forget(dirs, session)
        }
        Event::PermissionAsked { tool, .. } => {
            let command = if let Tool::Shell(command) = tool { &**command } else { "" };
            approvals::expect(dirs, session, command);
        }
        _ => {}
    }
    if matches!(event, Event::Started { .. } | Event::Prompted { .. } | Event::Continued { .. }) {
        context.connection.call_scout();
    }
}

/// What the MCP server, the control room and later hooks need from this one, and no room is told.
fn leave_notes(context: &HookContext, event: &Event) {
    let (dirs, Actor { session, subagent, .. }) = (&context.connection.dirs, &context.actor);
    match event {
        Event::Before(Tool::Other) => current_folder::note(dirs, &context.actor, &context.folder),
        Event::Delegated { subagent } => parents::note(dirs, subagent, session),
        _ if subagent.is_some() => {}
        Event::Prompted { .. } => last_message::forget(dirs, session),
        Event::TurnOver { message: Some(text) } | Event::TurnFailed { error: Some(text) } => {
            last_message::keep(dirs, session, text)
        }
        _ => {}
    }
}

fn prompted(context: &HookContext, text: Option<String>, prompt_id: Option<String>) -> HookEvent {
    let text = text.filter(|_| context.connection.switches.hints).map(|text| excerpt(&text, PROMPT_CHARS));
    HookEvent::Prompted { text, prompt_id, report: Some(report_id()) }
}

async fn after_edit(context: &HookContext, edit: &Edit, prompt_id: Option<String>) -> Reply {
    let written = files::written(context, edit, Source::Tool, &edit.tool);
    if written.changed.is_empty() {
        return context.reply(&context.signal(HookEvent::ToolUsed).await, None);
    }
    edited::report(context, edit.tool.clone(), &written, prompt_id).await
}

/// The gate may not have had the names in this edit, and others must meet them for as long as the prompt stands.
fn awaiting_permission(context: &HookContext, tool: &Tool) -> Vec<FileChange> {
    match tool {
        Tool::Edit(edit)
            if context.connection.address().is_local() && edit.files.len() <= files::MAX_FILES =>
        {
            Proposal::of(context, edit, Source::Tool).described(context)
        }
        _ => Vec::new(),
    }
}

/// A few words on a tool, for a permission prompt.
fn subject(context: &HookContext, tool: &Tool) -> Option<String> {
    match tool {
        Tool::Shell(command) => Some(outline(command)),
        _ => {
            let (path, connection) = (tool.first_path()?, &context.connection);
            // The names of ignored files, and of those outside the repository, stay on this machine.
            let may_name = connection.address().is_local()
                || locate(&connection.checkout, &context.folder.join(path)).is_some();
            Some(path.file_name().filter(|_| may_name)?.to_string_lossy().into_owned())
        }
    }
}
