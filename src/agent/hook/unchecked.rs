//! Tells the person at an agent's terminal when an edit or a command goes unchecked: once, until an edit is checked again.

use std::path::PathBuf;

use super::context::HookContext;
use crate::agent::event::Reply;
use crate::agent::{advice, cache};
use crate::checkout::GitError;
use crate::machine::dirs;

fn note(context: &HookContext) -> PathBuf {
    let connection = &context.connection;
    cache::note_file(&connection.dirs, "unchecked", &[&connection.address().digest(), &context.actor.session])
}

/// For an edit that the room could not be asked about.
pub fn reply(context: &HookContext) -> Reply {
    tell_once(context, advice::unchecked_edits)
}

/// For a command that could destroy work, when git cannot say whose.
pub fn command(context: &HookContext, failure: &GitError) -> Reply {
    tell_once(context, || advice::unchecked_command(&failure.to_string()))
}

/// Where only the model hears a hook, it is told instead.
fn tell_once(context: &HookContext, text: impl Fn() -> String) -> Reply {
    let (listeners, note) = (context.listeners, note(context));
    if note.exists() || !(listeners.person || listeners.model) {
        return Reply::default();
    }
    let _ = dirs::write_private(&note, b"");
    let say = |is_heard: bool| is_heard.then(&text);
    Reply { for_person: say(listeners.person), for_model: say(!listeners.person), ..Reply::default() }
}

pub fn end(context: &HookContext) {
    let _ = std::fs::remove_file(note(context));
}
