//! The room as the feed gave it, and what is worked out from it once for each batch of changes.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::branches::Turn;
use super::collisions::Meetings;
use super::graph::Graph;
use super::milestones::Milestones;
use super::panes::{Pane, View};
use super::zones::ZoneTree;
use crate::overview::RoomSummary;
use crate::protocol::{
    AuditEntry, CheckoutId, Event, HistoryFilter, Note, Page, RoomKind, Rows, Seq, Timestamp,
};
use crate::room::{QueueItem, SymbolDensity};

/// A summary walks every edit or collision in the window, so under a busy feed it rests between two walks: for this
/// long a row, which in a room of usual size is less than a frame.
const REST_PER_ROW: Duration = Duration::from_micros(40);
const LONGEST_REST: Duration = Duration::from_millis(250);

/// When a summary was worked out, and from which state of the rows.
#[derive(Debug, Clone, Copy)]
pub struct Made {
    version: u64,
    pub at: Timestamp,
}

pub struct Model {
    /// False until the first snapshot: empty rows then mean "unknown", not "nobody".
    pub loaded: bool,
    pub kind: RoomKind,
    pub rows: Rows,
    pub seq: Seq,
    /// Counts the messages of the feed.
    pub version: u64,
    pub queue: Vec<QueueItem>,
    /// Of the queue's collisions. Its other items are always current.
    pub collisions_queued: Option<Made>,
    /// The summaries. Each is kept current only while its view is showing.
    pub zones: ZoneTree,
    pub graph: Graph,
    pub meetings: Meetings,
    pub order: BTreeMap<CheckoutId, Turn>,
    pub density: Vec<SymbolDensity>,
    /// For each view's summary, with the filter that it was made under.
    pub summarised: BTreeMap<View, (Made, String)>,
    pub milestones: Milestones,
    /// Every room that the user knows, this one too.
    pub rooms: Vec<RoomSummary>,
    /// Set while the feed is paused.
    pub archive: Option<Archive>,
}

/// The records as they were at a pause, and older pages in front of them. Oldest first.
#[derive(Debug, Clone, Default)]
pub struct Archive {
    pub events: VecDeque<Event>,
    pub audit: VecDeque<AuditEntry>,
    pub notes: VecDeque<Note>,
    pub milestones: Milestones,
    /// The page that is on its way.
    pub loading: Option<(Pane, HistoryFilter)>,
    /// The older pages hold only what a filter asked for.
    pub is_narrowed: bool,
    /// Panes whose history has been read to its start.
    pub complete: Vec<Pane>,
}

#[derive(Debug, Clone)]
pub enum Older {
    Events(Page<Event>),
    Audit(Page<AuditEntry>),
    Notes(Page<Note>),
}

impl Default for Model {
    fn default() -> Self {
        Self {
            loaded: false,
            kind: RoomKind::Own,
            rows: Rows::default(),
            seq: Seq::default(),
            version: 0,
            queue: Vec::new(),
            collisions_queued: None,
            zones: ZoneTree::default(),
            graph: Graph::default(),
            meetings: Meetings::default(),
            order: BTreeMap::new(),
            density: Vec::new(),
            summarised: Default::default(),
            milestones: Milestones::default(),
            rooms: Vec::new(),
            archive: None,
        }
    }
}

impl Model {
    pub fn is_agentmash(&self) -> bool {
        self.kind == RoomKind::AgentMash
    }

    /// No agent has been here, as far as the room remembers.
    pub fn is_untouched(&self) -> bool {
        self.rows.agents.is_empty() && self.rows.events.is_empty() && self.queue.is_empty()
    }

    pub fn made_at(&self, at: Timestamp) -> Made {
        Made { version: self.version, at }
    }

    pub fn rest(&self) -> Duration {
        let rows = u32::try_from(self.rows.touches.len() + self.rows.collisions.len()).unwrap_or(u32::MAX);
        (REST_PER_ROW * rows).min(LONGEST_REST)
    }

    /// When to work a summary out again. `None` while it is current.
    pub fn due(&self, made: Made) -> Option<Timestamp> {
        (made.version != self.version).then(|| made.at + self.rest())
    }

    pub fn events(&self) -> &VecDeque<Event> {
        self.archive.as_ref().map_or(&self.rows.events, |archive| &archive.events)
    }

    pub fn audit(&self) -> &VecDeque<AuditEntry> {
        self.archive.as_ref().map_or(&self.rows.audit, |archive| &archive.audit)
    }

    pub fn notes(&self) -> &VecDeque<Note> {
        self.archive.as_ref().map_or(&self.rows.notes, |archive| &archive.notes)
    }

    pub fn milestones(&self) -> &Milestones {
        self.archive.as_ref().map_or(&self.milestones, |archive| &archive.milestones)
    }

    /// Holds the records still, while the room goes on.
    pub fn pause(&mut self) -> &mut Archive {
        self.archive.get_or_insert_with(|| Archive {
            events: self.rows.events.clone(),
            audit: self.rows.audit.clone(),
            notes: self.rows.notes.clone(),
            milestones: self.milestones.clone(),
            ..Archive::default()
        })
    }
}

impl Archive {
    /// Where the next page of `pane` starts.
    pub fn oldest(&self, pane: Pane) -> Option<Seq> {
        match pane {
            Pane::Audit => self.audit.front().map(|entry| entry.seq),
            Pane::Threads => self.notes.front().map(|note| note.seq),
            _ => self.events.front().map(|event| event.seq),
        }
    }

    pub fn add(&mut self, pane: Pane, older: Older) {
        /// In an AgentMash room, a report that came late is on an earlier page than its number.
        fn merge<T>(records: &mut VecDeque<T>, page: Page<T>, seq_of: impl Fn(&T) -> Seq) -> bool {
            let mut all: Vec<T> = page.items.into_iter().rev().chain(records.drain(..)).collect();
            all.sort_by_key(&seq_of);
            all.dedup_by_key(|record| seq_of(record));
            *records = all.into();
            page.next.is_some()
        }
        let has_more = match older {
            Older::Events(page) => merge(&mut self.events, page, |event| event.seq),
            Older::Audit(page) => merge(&mut self.audit, page, |entry| entry.seq),
            Older::Notes(page) => merge(&mut self.notes, page, |note| note.seq),
        };
        if !has_more {
            self.complete.push(pane);
        }
    }
}
