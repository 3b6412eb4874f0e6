//! Commands that look into the selection, or take it somewhere else.

use super::{Available, KeyAction, Selection, command_draft, needs_own_room, only_if, review};
use crate::protocol::request::{AppendNote, PersonCommand};
use crate::protocol::{Agent, NoteKind, Place, Rows, short_digest};
use crate::tui::app::changes::{self, Source};
use crate::tui::app::effect::{Effect, ShellRequest};
use crate::tui::app::entry::Thing;
use crate::tui::app::facets::Facets;
use crate::tui::app::outbox::{Ask, Draft};
use crate::tui::app::panes::{Pane, View};
use crate::tui::app::popup::{Choice, Operation};
use crate::tui::app::{App, Overlay};
use crate::tui::keymap::Command;

/// The commands that also work when nothing is selected.
pub fn needing_none(app: &App, command: Command) -> Option<Available> {
    Some(match command {
        Command::Shell => Ok(KeyAction::new(
            if matches!(app.focus, Pane::Agents | Pane::Branches) { "shell" } else { "" },
            shell(app, None),
        )),
        Command::OwnCommands => own_commands(app),
        Command::Comment => {
            Err(format!("Open a review first: {} on an agent or a branch", app.keymap.hint(Command::Changes)))
        }
        _ => return None,
    })
}

pub(super) fn action_of(Selection { app, thing, facets, .. }: &Selection, command: Command) -> Available {
    let perform = |label: &str| Ok(KeyAction::new(label, Operation::Perform(command)));
    match command {
        Command::Open if let Thing::Room(room) = thing => {
            Ok(KeyAction::new("go there", Operation::GoToRoom(room.address.clone())))
        }
        Command::Changes if review::of(app, thing).is_some() => perform("review"),
        Command::Open => perform(if app.overlay.is_some() { "" } else { "details" }),
        Command::Changes if matches!(app.overlay, Some(Overlay::Changes(_))) => perform(""),
        Command::Changes => {
            only_if(!changes::sources(thing, &app.room.rows).is_empty(), "No edit goes with this")?;
            perform("changes")
        }
        Command::History => {
            only_if(app.view != View::Activity || app.filter_text().is_empty(), "Clear the filter first")?;
            filter_for(thing, facets, &app.room.rows).ok_or("It has no history of its own")?;
            perform("history")
        }
        Command::Edit => Ok(KeyAction::new(
            "edit",
            Operation::run(Effect::Edit(spot(app, thing).ok_or("No file goes with this")?)),
        )),
        Command::Copy => Ok(KeyAction::new(
            "copy",
            Operation::run(Effect::Copy(clipping(app, thing, facets).ok_or("There is nothing to copy")?)),
        )),
        Command::Thread => thread(app, facets),
        Command::Rename => rename(app, agent_of(thing)?),
        Command::Pane => jump(app, agent_of(thing)?),
        _ => ignore_path(app, thing, facets),
    }
}

/// Runs `command`, or else the person's shell, in the worktree of the selection.
pub fn shell(app: &App, command: Option<&str>) -> Operation {
    let thing = app.selected_thing();
    let place = |place: &Place| Source {
        checkout: place.checkout.clone(),
        branch: place.branch.clone(),
        ..Source::default()
    };
    let selection = match &thing {
        Some(Thing::Agent(agent) | Thing::Attention(agent)) if app.review().is_none() => {
            Some(place(&agent.place))
        }
        Some(Thing::Branch(work)) if app.review().is_none() => Some(place(&work.place)),
        Some(thing) => spot(app, thing),
        None => None,
    };
    let request = ShellRequest { command: command.map(Into::into), selection: selection.unwrap_or_default() };
    Operation::run(Effect::Shell(request))
}

fn own_commands(app: &App) -> Available {
    only_if(
        !app.keymap.own.is_empty(),
        "You have none. In config.toml, write `z = \"lazygit\"` under [commands]",
    )?;
    let choices =
        app.keymap.own.iter().map(|(key, script)| Choice::new(*key, script, "", shell(app, Some(script))));
    let text = "Each runs in the selection's worktree. Its key also works without this list.";
    Ok(KeyAction::new("", Operation::menu("Your commands", text, choices.collect())))
}

/// The filter that finds a thing's past in the Activity view.
pub fn history_filter(thing: &Thing, rows: &Rows) -> Option<String> {
    filter_for(thing, &Facets::of(thing, rows), rows)
}

fn filter_for(thing: &Thing, Facets { agents, paths, symbols, .. }: &Facets, rows: &Rows) -> Option<String> {
    let by_agent = agents.first().map(|agent| ("agent", rows.name_of(agent)));
    let by_symbol = symbols.first().map(|symbol| ("symbol", symbol.name().to_owned()));
    let by_path = paths.first().map(|path| ("path", path.to_string()));
    let (field, text) = if agent_of(thing).is_ok() { by_agent } else { by_symbol.or(by_path).or(by_agent) }?;
    Some(text.split_whitespace().map(|word| format!("{field}:{word}")).collect::<Vec<_>>().join(" "))
}

fn agent_of<'a>(thing: &Thing<'a>) -> Result<&'a Agent, &'static str> {
    match *thing {
        Thing::Agent(agent) | Thing::Attention(agent) => Ok(agent),
        _ => Err("Select an agent first"),
    }
}

/// The file on screen, else a break's first use, else side `a`.
fn spot(app: &App, thing: &Thing) -> Option<Source> {
    if let Some(review) = app.review() {
        return review::spot(review);
    }
    if let Some(Overlay::Changes(pane)) = &app.overlay {
        return pane.sources.get(pane.shown).cloned();
    }
    let mut sources = changes::sources(thing, &app.room.rows).into_iter();
    let first = sources.next();
    sources.next().filter(|_| matches!(thing, Thing::Break(..))).or(first)
}

fn clipping(app: &App, thing: &Thing, facets: &Facets) -> Option<String> {
    match thing {
        Thing::Agent(agent) | Thing::Attention(agent) if app.review().is_none() => {
            Some(app.room.rows.name_of(&agent.id))
        }
        Thing::Branch(work) if app.review().is_none() => work.place.branch.as_ref().map(ToString::to_string),
        Thing::Note(note) => Some(note.text.clone()),
        Thing::Zone(zone) => Some(zone.path.to_string()),
        Thing::Collisions(collisions)
            if let Some(link) = collisions[0].settled.as_ref().and_then(|settled| settled.url.as_ref()) =>
        {
            Some(link.clone())
        }
        _ => match spot(app, thing) {
            Some(Source { path, line: Some(line), .. }) => Some(format!("{path}:{line}")),
            _ => facets
                .paths
                .first()
                .map(ToString::to_string)
                .or_else(|| facets.symbols.first().map(ToString::to_string)),
        },
    }
}

fn thread(app: &App, facets: &Facets) -> Available {
    needs_own_room(app, "threads")?;
    let symbol = facets.symbols.first().ok_or("A thread belongs to a symbol, and this names none")?;
    let note = AppendNote {
        developer: app.session.me.clone(),
        actor: None,
        id: format!("note-{}", short_digest(format!("{} {}", app.session.me, app.now.0).as_bytes())).into(),
        symbol: symbol.clone(),
        kind: NoteKind::Resolution,
        text: String::new(),
    };
    let draft = Draft { ask: Ask::Note(Box::new(note)), summary: format!("Note on {}", symbol.name()) };
    Ok(KeyAction::new(
        "write in thread",
        Operation::prompt(draft, "Agents and people read this thread. It decides nothing.", ""),
    ))
}

fn rename(app: &App, agent: &Agent) -> Available {
    needs_own_room(app, "names for agents")?;
    let order = PersonCommand::Rename { agent: agent.id.clone(), name: String::new() };
    let draft = command_draft(app, order, format!("Rename {}", app.room.rows.name_of(&agent.id)));
    Ok(KeyAction::new(
        "rename",
        Operation::prompt(draft, "Everyone in the room sees the new name.", &agent.name),
    ))
}

fn jump(app: &App, agent: &Agent) -> Available {
    let pane = agent.tmux_pane.as_ref().ok_or("This agent does not run in tmux")?;
    let is_here = agent.host.as_ref().is_some_and(|host| Some(&host.machine) == app.session.machine.as_ref());
    only_if(is_here, "This agent runs on another machine")?;
    only_if(app.session.in_tmux, "The control room does not run in tmux")?;
    Ok(KeyAction::new("go to its pane", Operation::run(Effect::JumpToPane(pane.clone()))))
}

fn ignore_path(app: &App, thing: &Thing, facets: &Facets) -> Available {
    needs_own_room(app, "ignored paths")?;
    let path = facets.paths.first().ok_or("No path goes with this")?;
    let send = |ignored, summary| {
        Operation::Send(command_draft(
            app,
            PersonCommand::IgnorePath { path: path.clone(), ignored },
            summary,
        ))
    };
    if matches!(thing, Thing::Ignored(_)) {
        return Ok(KeyAction::new("watch again", send(false, format!("Watch {path} again"))));
    }
    let text = "It never collides again, for anyone in the room. The Work view lists it, and can undo this.";
    Ok(KeyAction::new(
        "",
        send(true, format!("Ignore {path}")).confirmed(format!("Ignore {path} for good?"), text, "ignore it"),
    ))
}
