//! What a person asked of the room, from the key until the room has stored it.

use std::time::Duration;

use crate::protocol::request::{Action, AppendNote, Decide, GiveCommand, PersonCommand};
use crate::protocol::{ItemId, Timestamp};

pub const UNDO_WINDOW: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, PartialEq)]
pub enum Ask {
    Decide(Decide),
    GiveCommand(GiveCommand),
    Note(Box<AppendNote>),
}

/// A request, and what to call it.
#[derive(Debug, Clone, PartialEq)]
pub struct Draft {
    pub ask: Ask,
    pub summary: String,
}

impl Draft {
    /// With what the person typed in its place.
    pub fn with_text(mut self, typed: &str) -> Self {
        match &mut self.ask {
            Ask::Decide(Decide {
                action: Action::Note { text } | Action::Acknowledge { reason: text },
                ..
            })
            | Ask::GiveCommand(GiveCommand {
                order:
                    PersonCommand::Tell { text, .. }
                    | PersonCommand::TellAfter { text, .. }
                    | PersonCommand::Rename { name: text, .. },
                ..
            }) => {
                *text = typed.into();
            }
            Ask::Decide(Decide { action: Action::Resolve { url, .. }, .. }) => *url = Some(typed.into()),
            Ask::GiveCommand(GiveCommand { order: PersonCommand::SetBase { base }, .. }) => {
                *base = Some(typed.into())
            }
            Ask::Note(note) => note.text = typed.into(),
            _ => {}
        }
        self.summary = format!("{}: “{typed}”", self.summary);
        self
    }

    pub fn item(&self) -> Option<&ItemId> {
        let Ask::Decide(decide) = &self.ask else { return None };
        Some(&decide.item)
    }

    /// A message, or a choice that the same key reverses, needs no time to be undone in.
    fn waits(&self) -> bool {
        !matches!(
            self.ask,
            Ask::Note(_)
                | Ask::GiveCommand(GiveCommand {
                    order: PersonCommand::Tell { .. }
                        | PersonCommand::Rename { .. }
                        | PersonCommand::TellAfter { .. }
                        | PersonCommand::SetBase { .. }
                        | PersonCommand::SetMode { .. },
                    ..
                })
        )
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Ticket(u64);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    Undoable { until: Timestamp },
    Sending,
    Failed(String),
}

#[derive(Debug, Clone)]
pub struct Outgoing {
    pub ticket: Ticket,
    pub draft: Draft,
    pub progress: Progress,
}

/// Oldest first.
#[derive(Debug, Clone, Default)]
pub struct Outbox {
    pub items: Vec<Outgoing>,
    issued: u64,
}

impl Outbox {
    /// It takes the place of an unsent decision on the same item.
    pub fn add(&mut self, draft: Draft, now: Timestamp) {
        let is_replaced =
            |old: &Draft| old.ask == draft.ask || (old.item().is_some() && old.item() == draft.item());
        self.items.retain(|old| old.progress == Progress::Sending || !is_replaced(&old.draft));
        self.issued += 1;
        let until = if draft.waits() { now + UNDO_WINDOW } else { now };
        self.items.push(Outgoing {
            ticket: Ticket(self.issued),
            draft,
            progress: Progress::Undoable { until },
        });
    }

    pub fn about(&self, item: &ItemId) -> Option<&Outgoing> {
        self.items.iter().rfind(|outgoing| outgoing.draft.item() == Some(item))
    }

    /// The latest that has not left, or has come back.
    pub fn undoable(&self) -> Option<&Outgoing> {
        self.items.iter().rfind(|outgoing| outgoing.progress != Progress::Sending)
    }

    pub fn failed(&self) -> impl Iterator<Item = &Outgoing> {
        self.items.iter().filter(|outgoing| matches!(outgoing.progress, Progress::Failed(_)))
    }

    pub fn is_sending(&self) -> bool {
        self.items.iter().any(|outgoing| outgoing.progress == Progress::Sending)
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        let due = |outgoing: &Outgoing| match outgoing.progress {
            Progress::Undoable { until } => Some(until),
            _ => None,
        };
        self.items.iter().filter_map(due).min()
    }

    /// Marks as sending those whose progress `is_ready`, and gives them.
    pub fn release(&mut self, is_ready: impl Fn(&Progress) -> bool) -> Vec<(Ticket, Ask)> {
        let ready = self.items.iter_mut().filter(|outgoing| is_ready(&outgoing.progress));
        ready
            .map(|outgoing| {
                outgoing.progress = Progress::Sending;
                (outgoing.ticket, outgoing.draft.ask.clone())
            })
            .collect()
    }

    pub fn fail(&mut self, ticket: Ticket, cause: String) {
        if let Some(outgoing) = self.items.iter_mut().find(|outgoing| outgoing.ticket == ticket) {
            outgoing.progress = Progress::Failed(cause);
        }
    }

    pub fn remove(&mut self, ticket: Ticket) -> Option<Outgoing> {
        self.items.extract_if(.., |outgoing| outgoing.ticket == ticket).next()
    }
}
