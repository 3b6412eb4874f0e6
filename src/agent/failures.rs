//! What hooks could not tell a room. They fail in silence, so `doctor` and `status` speak for them.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::client::{Address, Dirs, Failure, dirs};
use crate::protocol::{Timestamp, text};

/// How long a failure is worth mentioning.
const REMEMBERED: Duration = Duration::from_hours(24);
const MAX_ENTRIES: usize = 50;
const MAX_CAUSE_CHARS: usize = 300;
/// One cause is logged once in this time: rewriting the log is much of a failing hook's work.
const BURST: Duration = Duration::from_secs(2);

/// A failure that comes quicker costs an agent nothing, so the next hook may as well try again.
const SLOW: Duration = Duration::from_millis(250);
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_mins(2);

/// One failed request. It holds no key and no prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failed {
    pub at: Timestamp,
    /// What was asked, such as `gate` or `edited`.
    pub request: String,
    pub cause: String,
}

/// The failures of the last day in one room, newest first: the latest 50 at most.
pub fn recent(dirs: &Dirs, address: &Address) -> Vec<Failed> {
    let mut log: Vec<Failed> = dirs::load(&file(dirs, address, "log")).ok().flatten().unwrap_or_default();
    log.retain(|failed| Timestamp::now().since(failed.at) < REMEMBERED);
    log
}

pub(super) fn record(dirs: &Dirs, address: &Address, request: &str, cause: &str) {
    let mut log = recent(dirs, address);
    let cause = text::stored(cause, MAX_CAUSE_CHARS);
    if log.first().is_some_and(|last| last.cause == cause && Timestamp::now().since(last.at) < BURST) {
        return;
    }
    log.insert(0, Failed { at: Timestamp::now(), request: request.into(), cause });
    log.truncate(MAX_ENTRIES);
    let _ = dirs::save(&file(dirs, address, "log"), &log);
}

fn file(dirs: &Dirs, address: &Address, kind: &str) -> PathBuf {
    dirs.state().join("failures").join(format!("{}.{kind}.json", address.digest()))
}

/// While it lasts, hooks do not ask the room, rather than each pay its timeout.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Pause {
    since: Timestamp,
    length: Duration,
}

impl Pause {
    /// The latest one, over or not, unless the room has answered since.
    pub fn latest(dirs: &Dirs, address: &Address) -> Option<Self> {
        dirs::load(&file(dirs, address, "pause")).ok()?
    }

    /// A clock that was set back ends it.
    pub fn lasts_at(self, now: Timestamp) -> bool {
        (self.since..self.since + self.length).contains(&now)
    }

    /// The pause that a failure calls for, when it took `cost` to find out.
    pub fn after(failure: &Failure, cost: Duration, previous: Option<Self>, now: Timestamp) -> Option<Self> {
        let length = match failure {
            Failure::RateLimited { retry_after } => *retry_after,
            Failure::Rejected(_) => return None,
            _ if cost < SLOW && *failure != Failure::TimedOut => return None,
            _ => previous.map_or(FIRST_PAUSE, |previous| previous.length.saturating_mul(2).max(FIRST_PAUSE)),
        };
        Some(Self { since: now, length: length.min(LONGEST_PAUSE) })
    }

    pub fn begin(self, dirs: &Dirs, address: &Address) {
        let _ = dirs::save(&file(dirs, address, "pause"), &self);
    }

    pub fn end(dirs: &Dirs, address: &Address) {
        let _ = std::fs::remove_file(file(dirs, address, "pause"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_limit() {
        let next = |previous| Pause::after(&Failure::TimedOut, SLOW, previous, Timestamp(0));
        let pauses = std::iter::successors(next(None), |previous| next(Some(*previous)));
        let seconds: Vec<u64> = pauses.take(7).map(|pause| pause.length.as_secs()).collect();
        assert_eq!(seconds, [5, 10, 20, 40, 80, 120, 120]);
    }

    #[test]
    fn a_quick_failure_pauses_nothing_unless_the_room_asks() {
        let after = |failure| Pause::after(&failure, Duration::ZERO, None, Timestamp(1_000));
        assert_eq!(after(Failure::Unreachable("refused".into())), None);
        let pause = after(Failure::RateLimited { retry_after: Duration::from_secs(7) }).unwrap();
        assert_eq!([999, 7_999, 8_000].map(|now| pause.lasts_at(Timestamp(now))), [false, true, false]);
    }
}
