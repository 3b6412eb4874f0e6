//! All that the control room knows. Only `update` changes it, and views only read it.
//!
//! Lists hold ids, never rows or positions, so the room can change under the cursor. With the cursor on
//! `Entry::Break("brk-3")`, two new items above it move its row down, and a key still acts on `brk-3`.

pub mod away;
pub mod branches;
pub mod changes;
pub mod collisions;
pub mod effect;
pub mod entry;
pub mod facets;
pub mod filter;
pub mod finished;
pub mod graph;
pub mod list;
pub mod milestones;
pub mod model;
pub mod outbox;
pub mod panes;
pub mod popup;
pub mod review;
pub mod review_lines;
pub mod sections;
pub mod zones;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use chrono::{FixedOffset, Offset, Utc};
use ratatui::layout::Rect;

use self::away::Absence;
use self::branches::Landing;
use self::changes::ChangesPane;
use self::entry::{Entry, Thing};
use self::finished::Finished;
use self::list::List;
use self::model::{Made, Model};
use self::outbox::Outbox;
use self::panes::{Pane, View};
use self::popup::Popup;
use self::review::{Comments, Review, ReviewTarget};
use super::config::Config;
use super::keymap::{Command, Key, Keymap};
use super::widgets::input::Input;
use crate::client::Address;
use crate::overview::Viewer;
use crate::protocol::{Agent, CloneId, Developer, ItemId, MachineId, RepoPath, Timestamp};
use crate::room::digest::{Digest, Period};

/// Whose screen this is, and where it looks.
#[derive(Debug, Clone, Default)]
pub struct SessionInfo {
    pub me: Developer,
    pub machine: Option<MachineId>,
    /// What to call the room until it gives its own label.
    pub name: String,
    /// The server, or `local`.
    pub host: String,
    pub connection: Connection,
    pub address: Option<Address>,
    /// The repository on this machine that goes with the room.
    pub clone: Option<CloneId>,
    /// Opened outside any repository. No room counts as watched until the person goes to one.
    pub is_browsing: bool,
    pub demo: bool,
    pub in_tmux: bool,
}

/// Whether this repository's agents report to the room.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Connection {
    #[default]
    Connected,
    /// To no room, and this is its local one.
    Unconnected,
    /// Connecting would send its work to a server, or take it from another room, so it needs a yes.
    NeedsConsent,
    /// The room is not this folder's.
    NoRepository,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Link {
    Connecting,
    Live,
    Lost { cause: String, since: Timestamp, retry_at: Timestamp },
}

/// What takes the place of the view. Keys still act on the selection under it.
#[derive(Debug, Clone)]
pub enum Overlay {
    Details,
    Changes(ChangesPane),
    Review(Box<Review>),
    /// Of the check or landing that was started last.
    Output,
}

/// A brief line above the footer.
#[derive(Debug, Clone)]
pub struct StatusLine {
    pub text: Result<String, String>,
    pub until: Timestamp,
}

#[derive(Debug, Clone)]
pub struct DigestPane {
    pub length: Duration,
    /// How many periods before the one that ends now.
    pub back: u32,
    /// The load that is under way.
    pub loading: Option<Period>,
    /// When the room changed under what is shown, it is loaded again at this time.
    pub reload_at: Option<Timestamp>,
    pub shown: Option<Result<Box<Digest>, String>>,
}

/// What a click on a part of the screen does.
#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Row(Pane, Entry),
    Pane(Pane),
    Details,
    ReviewFile(usize),
    ReviewLine(usize),
    Command(Command),
    Key(Key),
}

/// What the last frame looked like, for keys and clicks that depend on it.
#[derive(Debug, Clone, Default)]
pub struct Drawn {
    /// Later ones are on top.
    pub targets: Vec<(Rect, Target)>,
    /// The first visible row of each list, and how many rows it has room for.
    pub windows: BTreeMap<Pane, (usize, usize)>,
    /// How far the details, the digest or the changes can scroll.
    pub scroll_limit: usize,
    pub scroll_page: usize,
    pub popup_scroll_limit: usize,
    /// The first line of a review that shows.
    pub review_top: usize,
    /// When an age or a countdown in it next reads differently.
    pub next_change: Option<Timestamp>,
}

pub struct App {
    pub session: SessionInfo,
    pub keymap: Keymap,
    pub room: Model,
    pub link: Link,
    /// What keeps this machine from seeing or guarding all that its agents do.
    pub problems: Vec<crate::health::Finding>,
    /// The server's clock.
    pub now: Timestamp,
    /// How far that is ahead of this machine's, in milliseconds.
    pub skew: i64,
    pub time_zone: FixedOffset,

    pub view: View,
    pub focus: Pane,
    pub lists: BTreeMap<Pane, List>,
    /// The lists no longer match the time, the filter or the view.
    pub stale: bool,
    /// The room has changed since they were made.
    pub fed: bool,
    /// The person waits for the next frame.
    pub has_input: bool,
    pub filters: BTreeMap<View, Input>,
    pub typing_filter: bool,
    pub folded: BTreeSet<RepoPath>,
    pub scroll: usize,
    pub overlay: Option<Overlay>,
    /// The changes of the selection, for under its details.
    pub preview: Option<ChangesPane>,
    pub popup: Option<Popup>,
    pub digest: DigestPane,
    pub drawn: Drawn,

    pub outbox: Outbox,
    pub status: Option<StatusLine>,
    pub absence: Absence,
    pub finished: Finished,
    pub landing: Landing,
    /// They outlast the review that they were written in, until they are sent.
    pub comments: BTreeMap<ReviewTarget, Comments>,
    /// The items that have rung the bell.
    pub alerted: BTreeSet<ItemId>,
    pub title: String,
    /// False also when the terminal does not say.
    pub has_focus: bool,
    pub muted: bool,
    pub mouse: bool,
}

impl App {
    pub fn new(session: SessionInfo, config: &Config, view: View, now: Timestamp) -> Self {
        let week = Duration::from_hours(7 * 24);
        Self {
            session,
            keymap: config.keymap.clone(),
            room: Model::default(),
            link: Link::Connecting,
            problems: Vec::new(),
            now,
            skew: 0,
            time_zone: Utc.fix(),
            view,
            focus: view.first_pane(),
            lists: Pane::ALL.iter().map(|pane| (*pane, List::new(pane.is_feed()))).collect(),
            stale: true,
            fed: false,
            has_input: false,
            filters: BTreeMap::new(),
            typing_filter: false,
            folded: BTreeSet::new(),
            scroll: 0,
            overlay: None,
            preview: None,
            popup: None,
            digest: DigestPane { length: week, back: 0, loading: None, reload_at: None, shown: None },
            drawn: Drawn::default(),
            outbox: Outbox::default(),
            status: None,
            absence: Absence::new(now),
            finished: Finished::default(),
            landing: Landing { wants_records: true, ..Landing::default() },
            comments: BTreeMap::new(),
            alerted: BTreeSet::new(),
            title: String::new(),
            has_focus: false,
            muted: false,
            mouse: config.mouse,
        }
    }

    pub fn list(&self, pane: Pane) -> &List {
        &self.lists[&pane]
    }

    pub fn list_mut(&mut self, pane: Pane) -> &mut List {
        self.lists.entry(pane).or_insert_with(|| List::new(pane.is_feed()))
    }

    pub fn selected(&self) -> Option<&Entry> {
        self.list(self.focus).selected()
    }

    pub fn selected_thing(&self) -> Option<Thing<'_>> {
        self.room.thing(self.selected()?)
    }

    pub fn review(&self) -> Option<&Review> {
        if let Some(Overlay::Review(review)) = &self.overlay { Some(review) } else { None }
    }

    pub fn review_mut(&mut self) -> Option<&mut Review> {
        if let Some(Overlay::Review(review)) = &mut self.overlay { Some(review) } else { None }
    }

    pub fn viewer(&self) -> Viewer {
        Viewer { developer: self.session.me.clone(), machine: self.session.machine.clone() }
    }

    /// It has finished, and the person has not looked at it since.
    pub fn is_unread(&self, agent: &Agent) -> bool {
        agent.finished.is_some() && self.finished.seen.is_unread(agent, &self.viewer())
    }

    pub fn unread(&self) -> impl Iterator<Item = &Agent> {
        self.room.rows.agents.values().filter(|agent| self.is_unread(agent))
    }

    /// Moving scrolls a text, and not a list's cursor.
    pub fn scrolls_text(&self) -> bool {
        self.overlay.is_some() || self.view == View::Digest
    }

    pub fn filter_text(&self) -> &str {
        self.filters.get(&self.view).map_or("", Input::text)
    }

    pub fn room_name(&self) -> &str {
        if self.session.is_browsing {
            return "All repositories";
        }
        self.room.rows.settings.label.as_deref().unwrap_or(&self.session.name)
    }

    /// A key does not wait for a summary that has only just become due: the frame after it will have that.
    pub fn is_due(&self, made: Made) -> bool {
        let grace = if self.has_input { self.room.rest() } else { Duration::ZERO };
        // The clock may have been put back.
        self.room.due(made).is_some_and(|due| due + grace <= self.now || self.now < made.at)
    }

    /// Takes note of the frame that was just drawn.
    pub fn remember(&mut self, drawn: Drawn) {
        for (pane, (offset, _)) in &drawn.windows {
            self.list_mut(*pane).offset = *offset;
        }
        if let Some(review) = self.review_mut() {
            review.top = drawn.review_top;
        }
        self.drawn = drawn;
    }

    /// When something happens by itself next, on this machine's clock. An idle room has no such time.
    pub fn next_wake(&self) -> Option<Timestamp> {
        let digest =
            self.digest.reload_at.filter(|_| self.view == View::Digest && self.digest.loading.is_none());
        let status = self.status.as_ref().map(|status| status.until);
        let summaries = self.room.summarised.get(&self.view).map(|(made, _)| *made);
        let summary = summaries
            .into_iter()
            .chain(self.room.collisions_queued)
            .filter_map(|made| self.room.due(made))
            .min();
        let times =
            [self.drawn.next_change, self.outbox.next_due(), self.absence.due(), digest, status, summary];
        let next = times.into_iter().flatten().min()?;
        Some(Timestamp(next.0.saturating_sub(self.skew)))
    }
}
