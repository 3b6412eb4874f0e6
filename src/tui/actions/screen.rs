//! Commands that move about the screen, or concern the whole room.

use std::time::Duration;

use super::{Available, KeyAction, command_draft, needs_own_room, only_if};
use crate::protocol::Mode;
use crate::protocol::request::PersonCommand;
use crate::tui::app::effect::{Effect, Job};
use crate::tui::app::entry::Thing;
use crate::tui::app::outbox::Progress;
use crate::tui::app::panes::{Pane, View};
use crate::tui::app::popup::{Choice, Operation};
use crate::tui::app::{App, Connection, Overlay};
use crate::tui::keymap::Command;

pub fn outbox(app: &App, command: Command) -> Available {
    let label = match (command, app.outbox.undoable().map(|outgoing| &outgoing.progress)) {
        (Command::Resend, _) => {
            app.outbox.failed().next().map(|_| "send again").ok_or("Nothing has failed")?
        }
        (_, Some(Progress::Failed(_))) => "discard",
        (_, Some(_)) => "undo",
        (_, None) => {
            return Err("Nothing is waiting to be sent; a stored decision can be overruled in Decide".into());
        }
    };
    Ok(KeyAction::new(label, Operation::Perform(command)))
}

pub fn action_of(app: &App, selected: Option<&Thing>, command: Command) -> Available {
    let perform = |label: &str| Ok(KeyAction::new(label, Operation::Perform(command)));
    let label_if = |shown: bool, label: &str| perform(if shown { label } else { "" });
    let run = |effect| Ok(KeyAction::new("", Operation::run(effect)));
    let lists = !app.scrolls_text();
    let has_rows = app.list(app.focus).count() > 1;
    match command {
        Command::Down if lists => label_if(has_rows, "move"),
        Command::Down => perform("scroll"),
        Command::Left | Command::Right => perform(sideways(app, selected, command == Command::Left)?),
        Command::NextPane => {
            label_if(lists && app.view.panes().len() > 1 && !app.room.is_untouched(), "pane")
        }
        Command::Back if app.overlay.is_some() => perform("back"),
        Command::Back => label_if(!app.filter_text().is_empty(), "clear filter"),
        Command::Filter => {
            only_if(lists, "There is no list here to filter").and_then(|()| label_if(has_rows, "filter"))
        }
        Command::Sort if app.view == View::Digest => Ok(KeyAction::new("period", periods())),
        Command::Sort => only_if(app.focus.is_sortable(), "This pane has one order")
            .and_then(|()| label_if(lists && has_rows, "sort")),
        Command::Pause if app.room.archive.is_some() => perform("resume feed"),
        Command::Pause => label_if(lists && app.focus.is_feed(), "pause"),
        Command::Away => only_if(app.absence.can_recall(), "You have not been away for 10 minutes")
            .and_then(|()| perform("")),
        Command::NextFinished => {
            only_if(app.unread().next().is_some(), "No agent has finished since you last looked")?;
            label_if(
                app.overlay.is_none(),
                if app.focus == Pane::Agents { "next finished" } else { "finished" },
            )
        }
        Command::Connect => connect(app),
        Command::Mode => mode(app),
        Command::Rooms => {
            only_if(!app.session.demo, "The demo has one room").and_then(|()| run(Effect::Job(Job::Rooms)))
        }
        Command::Repaint => run(Effect::Repaint),
        Command::Help => perform("help"),
        Command::Quit => perform("quit"),
        _ => perform(""),
    }
}

fn sideways(app: &App, selected: Option<&Thing>, leftwards: bool) -> Result<&'static str, String> {
    if let Some(Overlay::Changes(pane)) = &app.overlay {
        only_if(
            pane.sources.len() > 1 + usize::from(pane.conflict_at(0).is_some()),
            "There is one file here",
        )?;
        return Ok(if leftwards { "" } else { "next" });
    }
    match selected {
        _ if app.view == View::Digest && leftwards => Ok("earlier"),
        _ if app.view == View::Digest => {
            only_if(app.digest.back > 0, "This period ends now").map(|()| "later")
        }
        Some(Thing::Zone(zone)) if !app.room.zones.children(&zone.path).is_empty() => {
            Ok(match (leftwards, app.folded.contains(&zone.path)) {
                (true, false) => "fold",
                (false, true) => "unfold",
                _ => "",
            })
        }
        _ => only_if(matches!(app.focus, Pane::Zones | Pane::Map), "Nothing here goes sideways").map(|()| ""),
    }
}

fn periods() -> Operation {
    let choice = |key, label, days: u64| {
        Choice::new(key, label, "", Operation::DigestOver(Duration::from_hours(24 * days)))
    };
    let choices = vec![
        choice('d', "a day", 1),
        choice('w', "a week", 7),
        choice('f', "a fortnight", 14),
        choice('m', "30 days", 30),
    ];
    Operation::menu("Sum up which period?", "Each is compared with the one before it.", choices)
}

fn connect(app: &App) -> Available {
    let operation = Operation::Perform(Command::Connect);
    let operation = match app.session.connection {
        Connection::Connected => {
            return Err("This repository is connected; `agentmash-tui doctor` checks its agents".into());
        }
        Connection::NoRepository => {
            return Err("Open the control room inside the repository to connect it".into());
        }
        Connection::Unconnected => operation,
        Connection::NeedsConsent => {
            let question = format!("Connect this repository to {}?", app.session.host);
            let text = "Its agents will report there, and to no other room: paths, names of symbols and the start of each \
                        prompt. Hooks are added to your agents' own settings.";
            operation.confirmed(question, text, "connect")
        }
    };
    let has_agents = app.room.rows.agents.values().any(|agent| !agent.product.is_pseudo());
    Ok(KeyAction::new(if has_agents { "" } else { "connect agents" }, operation))
}

fn mode(app: &App) -> Available {
    needs_own_room(app, "mode of its own: it advises, unless AGENTMASH_STRICT=1 is set")?;
    let choice = |key, mode: Mode, note| {
        let operation = Operation::Send(command_draft(
            app,
            PersonCommand::SetMode { mode },
            format!("Set the mode to {mode}"),
        ));
        Choice::new(key, mode.as_str(), note, operation)
    };
    let choices = vec![
        choice('a', Mode::Advise, "no edit ever waits or is refused"),
        choice('g', Mode::Guard, "edits wait for turns and decisions"),
        choice('s', Mode::Strict, "any collision also needs a reason"),
    ];
    let text = format!("It is {} now, for every agent in the room.", app.room.rows.settings.mode);
    Ok(KeyAction::new("", Operation::menu("Change the mode", text, choices)))
}
