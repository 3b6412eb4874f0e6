//! An agent runs a shell command, or an MCP tool that is not ours.

use std::path::{Path, PathBuf};

use super::context::HookContext;
use super::files::{self, Source};
use super::guard::Dangers;
use super::reads::{before_reading, seen};
use super::shell::Effects;
use super::{deferred, edited, gate, unchecked};
use crate::agent::advice::Refusal;
use crate::agent::event::edit::Edit;
use crate::agent::event::{Event, Reply, Tool};
use crate::agent::products::mcp_writes;
use crate::checkout::Checkout;
use crate::kept::{Act, FileKey};
use crate::protocol::request::HookEvent;
use crate::protocol::{Author, Timestamp};

/// What the feed calls an edit that a command makes.
const TOOL: &str = "Bash";

/// `None` for any other event, and for the agent's own tools that touch no file.
pub fn effects_of(event: &Event, folder: &Path) -> Option<Effects> {
    let (Event::Before(tool) | Event::After(tool) | Event::Failed(tool)) = event else { return None };
    match tool {
        Tool::Shell(script) => Some(Effects::of(script, folder)),
        Tool::Mcp { name, input } => {
            let writes = mcp_writes::writes(name, input);
            let is_foreign = writes.is_some() || name.to_ascii_lowercase().starts_with("mcp");
            is_foreign.then(|| Effects::of_tool(name, folder, writes.into_iter().collect()))
        }
        Tool::Read(..) | Tool::Edit(_) | Tool::Other => None,
    }
}

fn edit_of(effects: &Effects) -> Edit {
    Edit { tool: TOOL.into(), files: effects.writes.clone() }
}

pub async fn before_command(context: &HookContext, effects: &Effects) -> Reply {
    if effects.only_prints() {
        return before_reading(context, &effects.printed).await;
    }
    let edit = edit_of(effects);
    let gated = gate::pass(context, &edit, Source::Command).await;
    if gated.refusal.is_some() || !context.speaks_for_clone {
        return gated;
    }
    let dangers = Dangers::of_command(context, effects);
    let command = context.shareable(&effects.outline);
    let mut answer =
        context.signal(HookEvent::CommandStarted { command: command.clone(), risks: dangers.risks() }).await;
    dangers.name_files(&mut answer);
    let reply = gated.and(context.reply(&answer, answer.refuse.then_some(Refusal::Command)));
    if answer.refuse {
        let paths = files::abandon(context, &edit);
        if !paths.is_empty() {
            context.signal_unheard(HookEvent::EditFailed { paths }).await;
        }
        return reply;
    }
    note_commits(context, effects, None);
    let unguarded = dangers.failure.map(|failure| unchecked::command(context, &failure)).unwrap_or_default();
    let roots = |folders| in_clone(context, folders).map(|checkout| FileKey::of(checkout.root())).collect();
    if !effects.goes_on_in.is_empty() {
        context.log(Act::LeftRunning { command: command.clone(), runs_in: roots(&effects.goes_on_in) });
    }
    context.log(Act::Opened { command, runs_in: roots(&effects.runs_in), discards: dangers.discards });
    reply.and(unguarded)
}

/// Also after one that failed, which may have written its files first. `printed` is then empty.
pub async fn after_command(
    context: &HookContext,
    effects: &Effects,
    printed: &[PathBuf],
    prompt_id: Option<String>,
) -> Reply {
    if effects.only_prints() {
        return context.reply(
            &context.signal(HookEvent::Read { files: seen(context, printed, effects.extent).await }).await,
            None,
        );
    }
    if context.speaks_for_clone {
        context.log(Act::Closed);
        note_commits(context, effects, Some(&context.author()));
        in_clone(context, &effects.new_worktrees)
            .for_each(|made| context.log(Act::Wrote(FileKey::of(made.root()))));
    }
    let reply = report_writes(context, effects, prompt_id).await;
    deferred::catch_up(context).await;
    let read = seen(context, printed, effects.extent).await;
    if read.is_empty() && !context.speaks_for_clone {
        return reply;
    }
    reply.and(context.reply(&context.signal(HookEvent::CommandFinished { read }).await, None))
}

async fn report_writes(context: &HookContext, effects: &Effects, prompt_id: Option<String>) -> Reply {
    if effects.writes.is_empty() {
        return Reply::default();
    }
    let (edit, command) = (edit_of(effects), context.shareable(&effects.outline));
    let written = files::written(context, &edit, Source::Command, &command);
    if !written.unchanged.is_empty() {
        context.signal_unheard(HookEvent::EditFailed { paths: written.unchanged.clone() }).await;
    }
    if written.changed.is_empty() {
        Reply::default()
    } else {
        edited::report(context, edit.tool, &written, prompt_id).await
    }
}

fn in_clone<'a>(
    context: &'a HookContext,
    folders: &'a [PathBuf],
) -> impl Iterator<Item = Checkout> + use<'a> {
    folders.iter().filter_map(|folder| context.checkout_in_clone(folder))
}

/// Logs who made `HEAD` and the top of the stash. The first record of a commit counts, so logging them with
/// no `maker` before a command leaves only new ones to be the agent's after it.
fn note_commits(context: &HookContext, effects: &Effects, maker: Option<&Author>) {
    for checkout in in_clone(context, &effects.commits_in) {
        let stashed =
            effects.outline.contains("stash").then(|| checkout.stash_entries().ok()?.into_iter().next());
        for commit in checkout.head().ok().flatten().into_iter().chain(stashed.flatten()) {
            context.store().log(checkout.common_dir(), maker, Act::Made(commit), Timestamp::now());
        }
    }
}
