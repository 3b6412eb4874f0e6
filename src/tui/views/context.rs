//! What the text of a frame is made from: the state, the rows and the time. It notes when each age on screen will next
//! read differently, so that the screen sleeps until then.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::protocol::{AgentId, Rows, Timestamp, short_age};
use crate::tui::actions::Actions;
use crate::tui::app::App;
use crate::tui::keymap::Command;
use crate::tui::theme::Ink;
use crate::tui::widgets::words::{Words, say, width};

pub const SPARK_CELLS: usize = 8;
/// How many edits each agent made in each of the last few steps of the clock.
pub type Sparks<'a> = FxHashMap<&'a AgentId, [u32; SPARK_CELLS]>;

const SECOND_MS: i64 = 1_000;
const MINUTE_MS: i64 = 60_000;

pub struct Context<'a> {
    pub app: &'a App,
    pub rows: &'a Rows,
    pub now: Timestamp,
    pub actions: Actions<'a>,
    /// Of a column of agents' names.
    name_width: usize,
    names: RefCell<FxHashMap<AgentId, String>>,
    pub(super) sparks: OnceCell<Sparks<'a>>,
    longest_collision_path: OnceCell<usize>,
    longest_event_path: OnceCell<usize>,
    next_change: Cell<Option<Timestamp>>,
}

impl<'a> Context<'a> {
    pub fn of(app: &'a App) -> Self {
        let rows = &app.room.rows;
        // A sample is enough for a column that cuts long names anyway.
        let name_width =
            rows.agents.keys().take(40).map(|agent| width(&rows.name_of(agent))).max().unwrap_or(0);
        Self {
            app,
            rows,
            now: app.now,
            actions: Actions::new(app),
            name_width,
            names: RefCell::default(),
            sparks: OnceCell::new(),
            longest_collision_path: OnceCell::new(),
            longest_event_path: OnceCell::new(),
            next_change: Cell::new(None),
        }
    }

    pub fn next_change(&self) -> Option<Timestamp> {
        self.next_change.get()
    }

    /// Rounded up to a whole second, so that many ages share one frame.
    pub fn changes_at(&self, time: Timestamp) {
        self.changes_exactly_at(rounded_up(time, SECOND_MS));
    }

    pub fn changes_exactly_at(&self, time: Timestamp) {
        if time > self.now {
            self.next_change.set(Some(self.next_change.get().map_or(time, |next| next.min(time))));
        }
    }

    pub fn age(&self, since: Timestamp) -> String {
        let age = self.now.since(since);
        let unit = unit_of(age);
        let next = since + Duration::from_secs((age.as_secs() / unit + 1) * unit);
        // Each old age turns at a second of its own. Drawing them together lets a quiet room sleep.
        self.changes_at(if unit > 1 { rounded_up(next, MINUTE_MS) } else { next });
        short_age(age)
    }

    pub fn ago(&self, time: Timestamp) -> String {
        format!("{} ago", self.age(time))
    }

    pub fn left(&self, until: Timestamp) -> String {
        let left = until.since(self.now);
        let unit = unit_of(left);
        self.changes_at(until - Duration::from_secs(left.as_secs() / unit * unit) + Duration::from_millis(1));
        short_age(left)
    }

    /// The time of day, or the day and the minute once it is no longer plain which day is meant.
    pub fn clock(&self, time: Timestamp) -> String {
        let pattern = match self.now.since(time).as_secs() / 3_600 {
            ..20 => "%H:%M:%S",
            20..144 => "%a %H:%M",
            _ => "%b %d",
        };
        time.utc().with_timezone(&self.app.time_zone).format(pattern).to_string()
    }

    pub fn name(&self, agent: &AgentId) -> String {
        self.names.borrow_mut().entry(agent.clone()).or_insert_with(|| self.rows.name_of(agent)).clone()
    }

    /// For records, which outlive their agents.
    pub fn name_or(&self, agent: &AgentId, then: &str) -> String {
        if self.rows.agents.contains_key(agent) { self.name(agent) } else { then.into() }
    }

    pub fn name_width(&self, row_width: usize) -> usize {
        self.name_width.clamp(6, (row_width / 3).max(6))
    }

    pub fn longest_collision_path(&self) -> usize {
        let paths = || self.rows.collisions.values().take(100).map(|collision| width(&collision.a.path));
        *self.longest_collision_path.get_or_init(|| paths().max().unwrap_or(0))
    }

    pub fn longest_event_path(&self) -> usize {
        let paths =
            || self.app.room.events().iter().rev().take(100).filter_map(|event| event.path.as_deref());
        *self.longest_event_path.get_or_init(|| paths().map(width).max().unwrap_or(0))
    }

    pub fn key(&self, command: Command) -> Words {
        say(Ink::Key, self.app.keymap.hint(command))
    }
}

fn rounded_up(time: Timestamp, step_ms: i64) -> Timestamp {
    Timestamp(time.0.saturating_add(step_ms - 1) / step_ms * step_ms)
}

/// In seconds, as `short_age` picks it.
fn unit_of(span: Duration) -> u64 {
    [86_400, 3_600, 60].into_iter().find(|unit| span.as_secs() >= *unit).unwrap_or(1)
}
