//! The edits that rooms are filled and loaded with.

use std::time::Duration;

use chrono::{SecondsFormat, Utc};

use crate::http::Endpoint;

const AGENTS: usize = 30;
const FILES_EACH: usize = 20;
const SHARED_FILES: usize = 40;
/// One edit in this many is of a file that others edit too.
const SHARED_EVERY: usize = 19;
const EDITS_PER_SESSION: usize = 200;

/// Spreads consecutive numbers evenly, and the same way in every run.
pub fn scatter(number: usize, range: usize) -> usize {
    ((number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) as usize % range
}

pub struct Edit {
    pub number: usize,
    pub agent: usize,
    pub session: usize,
    pub age: Duration,
}

impl Edit {
    /// One of thirty agents that stay.
    pub fn new(number: usize) -> Self {
        Self { number, agent: number % AGENTS, session: 0, age: Duration::ZERO }
    }

    /// One of thirty agents, each of which gives way to a new session now and then.
    pub fn with_turnover(number: usize) -> Self {
        Self { session: number / (AGENTS * EDITS_PER_SESSION), ..Self::new(number) }
    }

    pub fn path(&self) -> String {
        match self.number % SHARED_EVERY {
            0 => format!("src/shared{}/common{}.ts", self.agent / AGENTS, scatter(self.number, SHARED_FILES)),
            _ => format!("src/team{}/part{}.ts", self.agent, scatter(self.number, FILES_EACH)),
        }
    }

    pub fn symbol(&self) -> String {
        format!("handleCase{}", scatter(self.number + 1, 8))
    }

    /// The body of `POST /events`. Its count of added lines is its number, so a screen shows which it is.
    pub fn event(&self) -> String {
        let Self { number, agent, session, age } = self;
        format!(
            r#"{{"developer":"dev{}","session_id":"session-{agent}-{session}","event_type":"edit","tool":"Edit",
            "file_path":"{}","symbols":["{}"],"git_branch":"feat/team{agent}","checkout_id":"co_{agent}",
            "task_hint":"split the invoice totals by tax zone","change_summary":"+{number}/-1 lines",
            "timestamp":"{}","delayed_ms":{}}}"#,
            agent / 3,
            self.path(),
            self.symbol(),
            (Utc::now() - *age).to_rfc3339_opts(SecondsFormat::Millis, true),
            age.as_millis(),
        )
    }

    /// The event that ends the session, if this was its last edit.
    pub fn farewell(&self) -> Option<String> {
        let is_last = Self::with_turnover(self.number + AGENTS).session > self.session;
        is_last.then(|| self.event().replace(r#""event_type":"edit""#, r#""event_type":"session_end""#))
    }
}

/// Stores `count` edits, evenly spread from `oldest` ago to `newest` ago.
pub fn fill(room: &Endpoint, count: usize, oldest: Duration, newest: Duration) {
    room.share_out(0..count, async |connection, number| {
        let age = oldest - (oldest - newest).mul_f64(number as f64 / count as f64);
        connection.post("/events", &Edit { age, ..Edit::new(number) }.event()).await;
    });
}
