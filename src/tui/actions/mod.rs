//! What each command would do right now, or why it cannot run.
//!
//! The footer, help, the details and dispatch all call [`Actions::of`], so the screen cannot promise one thing and do
//! another. On an escalation, `Command::SideA` gives the label "alice wins" and the request to send. On a hot zone it
//! gives a sentence that says what to select instead, which help shows and the key prints.

mod branches;
mod review;
mod screen;
mod selection;
mod settle;

pub use self::review::of as review_of;
pub use self::selection::{history_filter, shell};
use super::app::entry::{Entry, Thing};
use super::app::facets::Facets;
use super::app::outbox::{Ask, Draft};
use super::app::popup::Operation;
use super::app::{App, Overlay};
use super::keymap::{BINDINGS, Command, Group};
use crate::protocol::request::{GiveCommand, PersonCommand};
use crate::protocol::{AgentId, ItemId, Person};

#[derive(Debug, Clone)]
pub struct KeyAction {
    /// A word or two for the footer. Empty keeps it out.
    pub label: String,
    /// What it will cause, where that is more than the help says.
    pub consequence: String,
    pub operation: Operation,
}

/// The action, or a sentence that says why there is none.
pub type Available = Result<KeyAction, String>;

/// Answers for any number of commands, and looks the selection up once: a row can stand for hundreds of collisions.
pub struct Actions<'a> {
    app: &'a App,
    selection: Option<Selection<'a>>,
}

struct Selection<'a> {
    app: &'a App,
    thing: Thing<'a>,
    facets: Facets,
    /// The id that decisions about it go by.
    item: Option<ItemId>,
}

impl<'a> Actions<'a> {
    pub fn new(app: &'a App) -> Self {
        let selection = app.selected_thing().map(|thing| Selection {
            app,
            facets: Facets::of(&thing, &app.room.rows),
            thing,
            item: app.selected().and_then(Entry::item_id),
        });
        Self { app, selection }
    }

    pub fn of(&self, command: Command) -> Available {
        let app = self.app;
        if let Some(action) = app.review().and_then(|review| review::action_of(app, review, command)) {
            return action;
        }
        let thing = self.selection.as_ref().map(|selection| &selection.thing);
        let selection = || self.selection.as_ref().ok_or("Nothing is selected");
        match (command, command.binding().group) {
            (Command::Undo | Command::Resend, _) => screen::outbox(app, command),
            (Command::Tell, _) if let Some(action) = branches::tell_failure(app, thing) => Ok(action),
            // The output covers the selection, so no key may act on that.
            (_, Group::Settle | Group::Selection) if matches!(app.overlay, Some(Overlay::Output)) => {
                Err("Close the output first".into())
            }
            (_, Group::Branches) => branches::action_of(app, thing, command),
            (_, Group::Settle) => selection()?.settle(command),
            (_, Group::Selection) if let Some(action) = selection::needing_none(app, command) => action,
            (_, Group::Selection) => selection::action_of(selection()?, command),
            (_, Group::Move | Group::Views | Group::Room) => screen::action_of(app, thing, command),
        }
    }

    /// The commands that would settle the selection, and what each will cause.
    pub fn choices(&self) -> Vec<(Command, KeyAction)> {
        let commands = BINDINGS
            .iter()
            .filter(|binding| matches!(binding.group, Group::Settle | Group::Branches))
            .map(|binding| binding.command);
        let actions = commands.filter_map(|command| Some((command, self.of(command).ok()?)));
        actions.filter(|(_, action)| !action.consequence.is_empty()).collect()
    }
}

impl KeyAction {
    fn new(label: impl Into<String>, operation: Operation) -> Self {
        Self { label: label.into(), consequence: String::new(), operation }
    }

    fn causing(self, consequence: impl Into<String>) -> Self {
        Self { consequence: consequence.into(), ..self }
    }
}

fn person(app: &App) -> Person {
    Person { name: app.session.me.clone(), relayed_by: None }
}

fn command_draft(app: &App, order: PersonCommand, summary: impl Into<String>) -> Draft {
    Draft { ask: Ask::GiveCommand(GiveCommand { by: person(app), order }), summary: summary.into() }
}

/// Refuses in an AgentMash room, whose protocol has no `feature`.
fn needs_own_room(app: &App, feature: &str) -> Result<(), String> {
    if app.room.is_agentmash() { Err(format!("An AgentMash room has no {feature}")) } else { Ok(()) }
}

fn can_hear(app: &App, agent: &AgentId) -> bool {
    let agent = app.room.rows.agents.get(agent);
    agent.is_some_and(|agent| !(agent.has_ended() || agent.events_only || agent.product.is_pseudo()))
}

fn only_if(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
