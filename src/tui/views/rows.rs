//! One line for each kind of entry. Columns leave a narrow row in the order of their importance.

use super::context::Context;
use super::{NARROW, details, marks};
use crate::protocol::text::{counted, listed};
use crate::protocol::{
    AuditEntry, Collision, Escalation, Event, EventKind, Handling, Intent, Lease, LeaseState, Merge, Side,
    Stage, Timestamp,
};
use crate::room::QueueItem;
use crate::tui::app::entry::{Entry, Thing, queue_item};
use crate::tui::app::outbox::Progress;
use crate::tui::theme::Ink;
use crate::tui::widgets::charts::bar;
use crate::tui::widgets::document::rule;
use crate::tui::widgets::words::{Words, path, say, short_name};

/// A width at which no row is cut.
pub const AMPLE: usize = 400;

/// `short`, unless it is cut and the `whole` of it fits in `most` lines.
pub fn whole_if_it_fits(short: Vec<Words>, most: usize, whole: impl FnOnce() -> Vec<Words>) -> Vec<Words> {
    let may_grow = most > short.len() && short.iter().any(Words::is_cut);
    may_grow.then(whole).filter(|whole| whole.len() <= most).unwrap_or(short)
}

impl Context<'_> {
    /// In `most` lines at most.
    pub fn row(&self, entry: &Entry, width: usize, most: usize) -> Vec<Words> {
        if let Entry::Heading(title, count) = entry {
            let title = say(Ink::Strong, title).muted(format!(" {count}"));
            return whole_if_it_fits(vec![rule(title.clone(), width)], most, || title.wrap(width));
        }
        let (left, right) = self.left_and_right(entry, width);
        whole_if_it_fits(vec![left.spread(right, width)], most, || {
            let (left, right) = self.left_and_right(entry, AMPLE);
            left.flow(right, width)
        })
    }

    /// The width at which none of the entry's row is cut.
    pub fn natural_width(&self, entry: &Entry) -> usize {
        let (left, right) = self.left_and_right(entry, AMPLE);
        left.trim_end().width() + right.width() + 4
    }

    fn left_and_right(&self, entry: &Entry, width: usize) -> (Words, Words) {
        let Some(thing) = self.app.room.thing(entry) else { return Default::default() };
        let (left, right) = match self.app.room.queued(entry) {
            Some(item) => self.queue_row(item, &thing, width),
            None => self.parts(&thing, width),
        };
        (left, self.progress(entry).unwrap_or(right))
    }

    /// Where a decision about the entry stands, until the room has stored it.
    fn progress(&self, entry: &Entry) -> Option<Words> {
        Some(match self.app.outbox.about(&entry.item_id()?)?.progress {
            Progress::Undoable { .. } | Progress::Sending => say(Ink::Accent, "sending…"),
            Progress::Failed(_) => say(Ink::Danger, "✗ failed"),
        })
    }

    fn queue_row(&self, item: &QueueItem, thing: &Thing, width: usize) -> (Words, Words) {
        let (ink, mark, name) = details::kind(thing);
        let kind = match thing {
            _ if width >= NARROW - 12 => say(ink, format!("{mark} {name}  ")).pad(12),
            Thing::Escalation(_) => say(ink, format!("{mark} {name} ")),
            _ => say(ink, format!("{mark} ")),
        };
        let age = self.age(item.since);
        let age = match item.blocked {
            true => say(Ink::Warning, if width >= NARROW { format!("waiting {age}") } else { age }),
            false => say(Ink::Muted, age),
        };
        (kind.then(self.headline(thing, width)), age)
    }

    /// The left and the right of a row.
    fn parts(&self, thing: &Thing, width: usize) -> (Words, Words) {
        let age = |time| say(Ink::Muted, self.age(time));
        let left = |until| say(Ink::Muted, format!("{} left", self.left(until)));
        let by = |agent| {
            Words::default().column(
                say(Ink::Text, short_name(&self.name(agent), self.name_width(width))),
                self.name_width(width),
            )
        };
        let warning = |id: &str, handling, at| {
            let (ink, mark, _) = details::kind(thing);
            let mark = say(if handling == Handling::Open { ink } else { Ink::Muted }, format!("{mark} "));
            (mark.then(self.headline(thing, width)), self.handling(id, handling).beside(age(at)))
        };
        match *thing {
            Thing::Escalation(escalation) => self.decision_row(escalation, width),
            Thing::Collisions(ref collisions) => {
                (self.collision_row(collisions, width), age(collisions[0].at))
            }
            Thing::Break(found, _) => warning(&found.id, found.handling, found.at),
            Thing::Rewrite(rewrite) => warning(&rewrite.id, rewrite.handling, rewrite.at),
            Thing::Lost(loss) => warning(&loss.id, crate::protocol::Handling::Open, loss.at),
            Thing::Standing(standing) => (
                marks::symbols(&standing.symbols, 2).beside(say(Ink::Text, &standing.text)),
                age(standing.at),
            ),
            Thing::Contract(contract) => {
                let branch = say(Ink::Muted, contract.place.branch.as_deref().unwrap_or_default());
                (
                    say(Ink::Muted, "· ").then(marks::signature(&contract.change)).beside(branch),
                    age(contract.at),
                )
            }
            Thing::MergeOrder(order) => {
                (say(Ink::Text, &order.first).muted(" before ").text(&order.second), age(order.at))
            }
            Thing::Intent(intent) => (
                by(&intent.agent).then(intent_summary(intent)),
                intent.expires.map_or_else(|| say(Ink::Muted, "this turn"), left),
            ),
            Thing::Hold(hold) => {
                let waiting = self.rows.waits_on(hold).count();
                let line = if waiting > 0 {
                    say(Ink::Warning, format!("{waiting} waiting"))
                } else {
                    Words::default()
                };
                (by(&hold.agent).then(path(&hold.path, width / 2)), line.beside(age(hold.since)))
            }
            Thing::Lease(lease) => (
                by(&lease.agent).then(lease_summary(lease)),
                lease.expires.map_or_else(|| say(Ink::Warning, "◐ in line"), left),
            ),
            Thing::Claim(claim) => {
                let until =
                    if claim.until_merged { say(Ink::Muted, "until merged") } else { left(claim.expires) };
                let owner = say(Ink::Text, self.name_or(&claim.agent, &claim.developer));
                let what = say(Ink::Text, listed(&claim.paths, 2)).beside(say(Ink::Muted, &claim.task));
                (Words::default().column(owner, self.name_width(width)).then(what), until)
            }
            Thing::Density(density) => {
                let most = self.app.room.density.iter().map(|row| row.conflicts).max().unwrap_or(0);
                let ink = Ink::Warning;
                let symbol =
                    Words::default().column(say(Ink::Symbol, density.symbol.name()), (width / 3).min(32));
                let counts = format!(
                    "{} in {}",
                    counted(density.conflicts as usize, "conflict"),
                    counted(density.episodes as usize, "edit")
                );
                (
                    symbol.then(bar(ink, density.conflicts.into(), most.into(), (width / 6).min(16))),
                    say(Ink::Muted, counts),
                )
            }
            Thing::Ignored(ignored) => (path(ignored, width), Words::default()),
            Thing::Event(event) => (self.event_row(event, width), Words::default()),
            Thing::Milestone(milestone) => (
                self.stamped(milestone.at, &milestone.name, width)
                    .ink(Ink::Good, "✓  ")
                    .text(&milestone.text),
                Words::default(),
            ),
            Thing::Clash(clash) => (self.clash_row(&clash, width), Words::default()),
            Thing::Audit(entry) => (self.audit_row(entry, width), Words::default()),
            Thing::Note(note) => {
                let start = self.stamped(note.ts, &note.author, width);
                (
                    start.ink(Ink::Symbol, note.symbol.name()).beside(say(Ink::Text, &note.text)),
                    Words::default(),
                )
            }
            // These are listed only in the queue, or by a pane that draws its own rows.
            #[allow(unreachable_patterns, reason = "some kinds of queue item have a row of their own above")]
            queue_item!() | Thing::Agent(_) | Thing::Zone(_) | Thing::Room(_) | Thing::Branch(_) => {
                Default::default()
            }
        }
    }

    fn decision_row(&self, escalation: &Escalation, width: usize) -> (Words, Words) {
        let outcome = match (
            escalation.winner(),
            escalation.decision.as_ref().and_then(|decision| decision.note.as_ref()),
        ) {
            (Some(side), _) => format!("{} won", escalation.party(side).name),
            (None, Some(note)) => format!("“{note}”"),
            (None, None) if escalation.lets_both_go() => "both go on".into(),
            (None, None) => "a side left".into(),
        };
        let heard = Side::ALL.iter().filter(|side| escalation.party(**side).heard.is_some()).count();
        let heard = match heard {
            _ if width < NARROW - 12 => Words::default(),
            2 => say(Ink::Muted, "both heard"),
            _ => say(Ink::Warning, format!("{heard} of 2 heard")),
        };
        let age = escalation.decision.as_ref().map(|decision| say(Ink::Muted, self.age(decision.at)));
        let left =
            say(Ink::Good, "✓ ").then(marks::symbols(&escalation.symbols, 2)).beside(say(Ink::Text, outcome));
        (left, heard.beside(age.unwrap_or_default()))
    }

    /// An open one stands under a heading that names its agents.
    fn collision_row(&self, all: &[&Collision], width: usize) -> Words {
        let (collision, rating) = (all[0], &all[0].rating);
        let (ink, mark) = marks::merge(collision.merge);
        let state = match (&collision.settled, collision.merge) {
            (Some(settled), _) => say(Ink::Good, "✓ ").muted(settled.outcome.as_str().replace('_', " ")),
            (None, Merge::Unknown) => {
                say(marks::confidence_ink(rating.confidence), "× ").then(marks::confidence(rating.confidence))
            }
            (None, _) if width < NARROW - 12 => say(ink, mark),
            (None, merge) => say(ink, format!("{mark} {merge}")),
        };
        let start = state.pad(if width < NARROW - 12 { 0 } else { 10 }).text(" ");
        let room = width.saturating_sub(start.width() + 5);
        let file = match collision.a.path == collision.b.path {
            true => path(&collision.a.path, room),
            false => path(&collision.a.path, room / 2).muted(" → ").then(path(&collision.b.path, room / 2)),
        };
        let sides = collision.settled.as_ref().map(|_| {
            say(Ink::Text, self.name(&collision.a.agent)).muted(" and ").text(self.name(&collision.b.agent))
        });
        let pairs = (all.len() > 1).then(|| say(Ink::Muted, counted(all.len(), "pair")));
        let note = collision
            .reason
            .as_ref()
            .filter(|_| collision.merge == Merge::Conflict)
            .map(|reason| say(Ink::Muted, reason));
        let rest = [sides, Some(marks::names(&rating.shared, 3)), pairs, note]
            .into_iter()
            .flatten()
            .fold(Words::default(), Words::beside);
        // Files line up where that costs the rest of the row nothing.
        let column = self.longest_collision_path().min(room.saturating_sub(rest.width() + 2));
        start.then(file.pad(column)).beside(rest)
    }

    /// The time and the author that start a record's row.
    fn stamped(&self, time: Timestamp, name: &str, width: usize) -> Words {
        // The column fits the agents' names. A person's may be longer.
        let name_width = self.name_width(width).max(say(Ink::Text, name).width().min(width / 3));
        Words::default()
            .column(say(Ink::Muted, self.clock(time)), if width >= NARROW - 12 { 9 } else { 0 })
            .column(say(Ink::Text, short_name(name, name_width)), name_width)
    }

    fn event_row(&self, event: &Event, width: usize) -> Words {
        let start = self
            .stamped(event.ts, &self.name_or(&event.agent, &event.agent_name), width)
            .column(marks::class(event.class), 1);
        let room = width.saturating_sub(start.width());
        let names = if event.targets.is_empty() {
            marks::names(&event.symbols, 3)
        } else {
            marks::targets(&event.targets, 3)
        };
        start.then(match (&event.kind, &event.path, event.files) {
            (_, _, Some(files @ 2..)) => say(Ink::Text, format!("changed {files} files at once")),
            (EventKind::Prompt, ..) => {
                say(Ink::Muted, format!("› {}", event.task.as_deref().unwrap_or("a new prompt")))
            }
            (EventKind::SessionEnd, ..) => say(Ink::Muted, "left the room"),
            (EventKind::Other(kind), ..) => say(Ink::Muted, kind),
            (_, Some(file), _) if room < 40 => {
                let whole = path(file, usize::MAX).beside(marks::lines(event.lines.unwrap_or_default()));
                if whole.width() <= room { whole } else { path(file, room) }
            }
            (_, Some(file), _) => {
                let column = self
                    .longest_event_path()
                    .max(path(file, usize::MAX).width())
                    .min(room.saturating_sub(24).max(room / 2));
                Words::default()
                    .column(path(file, column), column)
                    .column(marks::lines(event.lines.unwrap_or_default()), 9)
                    .then(names)
            }
            (_, None, _) => names
                .beside(event.purpose.as_ref().map(|purpose| say(Ink::Muted, purpose)).unwrap_or_default()),
        })
    }

    fn audit_row(&self, entry: &AuditEntry, width: usize) -> Words {
        let name = match (&entry.agent, &entry.agent_name) {
            (Some(agent), Some(name)) => self.name_or(agent, name),
            _ => entry.engineer.to_string(),
        };
        let action = say(Ink::Accent, &entry.action).pad(if width >= NARROW { 19 } else { 0 });
        let detail = say(Ink::Muted, entry.detail.as_deref().unwrap_or_default());
        self.stamped(entry.ts, &name, width)
            .then(action.beside(marks::symbols(&entry.symbols, 2)).beside(detail))
    }
}

fn intent_summary(intent: &Intent) -> Words {
    let note = match (&intent.purpose, intent.stage) {
        (Some(purpose), _) => purpose.to_string(),
        (None, Stage::Provisional) => "being written".into(),
        (None, _) => String::new(),
    };
    let danger = if intent.targets.iter().any(|target| target.destructive) { "destructive" } else { "" };
    marks::targets(&intent.targets, 3).beside(say(Ink::Warning, danger)).beside(say(Ink::Muted, note))
}

fn lease_summary(lease: &Lease) -> Words {
    let state = if lease.state == LeaseState::Granted { "granted" } else { "asked for" };
    marks::symbols(&lease.scope, 3).beside(say(Ink::Muted, format!("{state}, priority {}", lease.priority)))
}
