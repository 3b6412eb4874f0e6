//! Everything about one thing: in brief under the queue, and in full beside a list.
//!
//! Both are written into a [`Document`], which wraps them to the width. For a break, the full form is the signature
//! before and after, then the keys and what each will cause, then the broken uses, which may run off the screen.

mod branches;
mod loss;
mod queue_items;
mod records;
mod sides;

pub use self::queue_items::kind;
use super::context::Context;
use super::{WIDE, marks};
use crate::agent::advice;
use crate::protocol::{Audience, Message, Notice, Symbol};
use crate::tui::actions::KeyAction;
use crate::tui::app::branches::name_of;
use crate::tui::app::entry::{Entry, Thing, queue_item};
use crate::tui::app::facets::Facets;
use crate::tui::app::panes::Pane;
use crate::tui::theme::Ink;
use crate::tui::widgets::document::Document;
use crate::tui::widgets::words::{Words, prose, say};

const THREAD_NOTES: usize = 8;

impl Context<'_> {
    pub fn title(&self, thing: &Thing) -> Words {
        let name = match thing {
            Thing::Agent(agent) => return self.badge(agent),
            queue_item!() => {
                let (ink, mark, name) = kind(thing);
                let symbols = Facets::of(thing, self.rows).symbols;
                return say(ink, format!("{mark} {name}")).beside(marks::symbols(&symbols, 2));
            }
            Thing::Standing(_) => "Standing decision",
            Thing::Contract(_) => "Changed contract",
            Thing::MergeOrder(_) => "Merge order",
            Thing::Zone(_) => "Hot zone",
            Thing::Intent(_) => "Intent",
            Thing::Hold(_) => "Hold",
            Thing::Lease(_) => "Lease",
            Thing::Claim(_) => "Claim",
            Thing::Density(_) => "Conflict density",
            Thing::Ignored(_) => "Ignored path",
            Thing::Event(_) => "Event",
            Thing::Audit(_) => "Audit entry",
            Thing::Note(_) => "Note",
            Thing::Branch(work) => return say(Ink::Strong, name_of(work)).beside(marks::branch_state(work)),
            Thing::Clash(clash) => clash.file.path.file_name(),
            Thing::Milestone(milestone) => &milestone.name,
            Thing::Room(room) => &room.name,
        };
        say(Ink::Strong, name)
    }

    /// At most `height` lines: who and what, then what each key will cause.
    pub fn brief(&self, thing: &Thing, width: usize, height: usize) -> Vec<Words> {
        let mut document = Document::new(width);
        self.write_brief(thing, &mut document);
        if document.lines.len() > height {
            document = Document { cuts_lines: true, ..Document::new(width) };
            self.write_brief(thing, &mut document);
        }
        document.lines.truncate(height);
        document.lines
    }

    fn write_brief(&self, thing: &Thing, document: &mut Document) {
        match self.sides(thing) {
            Some(sides) => sides::in_brief(&sides, document),
            None => self.case_in_brief(thing, document),
        }
        if self.app.focus == Pane::Queue {
            self.keys().into_iter().for_each(|(key, consequence)| document.line(key.then(consequence)));
        }
    }

    /// For the selection only, as its keys are part of it.
    pub fn describe(&self, thing: &Thing, document: &mut Document) {
        if document.width < WIDE - 4 {
            self.facts(thing, document);
            self.list_keys(document);
            self.evidence(thing, document);
            return self.conversation(thing, document);
        }
        let left = |column: &mut Document| {
            self.facts(thing, column);
            self.evidence(thing, column);
        };
        document.columns(0, left, |column| {
            self.list_keys(column);
            self.conversation(thing, column);
        });
    }

    fn facts(&self, thing: &Thing, document: &mut Document) {
        if let Some(sides) = self.sides(thing) {
            sides::in_full(&sides, document);
        }
        self.describe_case(thing, document);
        self.describe_record(thing, document);
    }

    fn list_keys(&self, document: &mut Document) {
        let keys = self.keys();
        if !keys.is_empty() {
            document.heading("Keys");
            keys.into_iter().for_each(|(key, consequence)| document.hanging(key, consequence));
        }
    }

    fn conversation(&self, thing: &Thing, document: &mut Document) {
        let item = self.app.selected().and_then(Entry::item_id);
        self.messages(document, |message| match thing {
            Thing::Agent(agent) | Thing::Attention(agent) => message.agent == agent.id,
            Thing::Branch(work) => {
                matches!(message.notice, Notice::Tell { .. })
                    && self
                        .rows
                        .agents
                        .get(&message.agent)
                        .is_some_and(|agent| agent.place.checkout.as_ref() == Some(&work.id))
            }
            _ => item.is_some() && message.about == item,
        });
        self.thread(&Facets::of(thing, self.rows).symbols, document);
    }

    fn keys(&self) -> Vec<(Words, Words)> {
        let key = |(command, action): (_, KeyAction)| {
            (self.key(command).muted(" → "), say(Ink::Text, action.consequence))
        };
        self.actions.choices().into_iter().map(key).collect()
    }

    /// What was sent to agents, and whether it has reached them.
    fn messages(&self, document: &mut Document, is_wanted: impl Fn(&Message) -> bool) {
        let mut messages: Vec<_> = self.rows.messages.values().filter(|message| is_wanted(message)).collect();
        messages.sort_by_key(|message| message.queued);
        if !messages.is_empty() {
            document.heading("Messages");
        }
        for message in messages {
            let text = match &message.notice {
                Notice::Tell { text, .. } => format!("“{text}”"),
                notice => advice::word(notice, message.audience),
            };
            let whom = if message.audience == Audience::Person { "to the person at" } else { "to" };
            let when = self.ago(message.delivered.unwrap_or(message.queued));
            document.line(
                marks::delivery(message).muted(format!(" {when}, {whom} ")).text(self.name(&message.agent)),
            );
            document.hanging(say(Ink::Text, "  "), prose(Ink::Muted, &text));
        }
    }

    fn thread(&self, symbols: &[Symbol], document: &mut Document) {
        let notes = self
            .app
            .room
            .notes()
            .iter()
            .filter(|note| symbols.iter().any(|symbol| symbol.meets(&note.symbol)));
        let notes: Vec<_> = notes.rev().take(THREAD_NOTES).collect();
        if !notes.is_empty() {
            document.heading("Thread");
        }
        for note in notes.into_iter().rev() {
            document.line(say(Ink::Strong, &note.author).muted(format!(
                "  {}, {}",
                note.kind,
                self.ago(note.ts)
            )));
            document.hanging(say(Ink::Text, "  "), say(Ink::Text, &note.text));
        }
    }
}
