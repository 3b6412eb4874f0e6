//! What the jobs of one worker know in common. No lock here is held while git runs or a request is sent.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::assignment::Target;
use super::keeper::Keeper;
use super::reporter::Reporter;
use super::schedule::{Schedule, lock};
use super::tree::{Reading, Tree};
use crate::checkout::Objects;
use crate::client::Dirs;
use crate::forecast::Forecast;
use crate::protocol::{CheckoutId, RoomKind, Rows, Timestamp};

/// A job that panics on what it reads would do so again at once.
const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(10);
/// Worktrees whose git hangs keep the others waiting no longer than this.
const LONGEST_WAIT_FOR_A_SLOT: Duration = Duration::from_secs(3);

pub struct Shared {
    pub dirs: Dirs,
    pub target: Target,
    pub reporter: Reporter,
    pub keeper: Keeper,
    pub room: Mutex<RoomView>,
    pub trees: Mutex<BTreeMap<CheckoutId, Arc<Tree>>>,
    /// Where snapshots go. `None` until the forecast job has opened it.
    pub objects: Mutex<Option<Objects>>,
    pub latest: Mutex<Option<Arc<Latest>>>,
    pub forecast: Schedule,
    pub radar: Schedule,
    /// Whether an agent that this worker follows is still running.
    pub has_agents: AtomicBool,
    has_stopped: AtomicBool,
    /// Tells whoever started the worker that it has stopped.
    on_stop: Arc<Notify>,
    /// How many worktrees git is reading now.
    readers: (Mutex<usize>, Condvar),
}

/// The room, as its feed has shown it so far.
#[derive(Clone)]
pub struct RoomView {
    pub rows: Arc<Rows>,
    pub kind: RoomKind,
    /// While the feed is down the rows may be out of date, so nothing is reported.
    pub is_live: bool,
    /// How far the room's clock is ahead of ours, in milliseconds.
    pub clock_lead: i64,
    /// Counts the times that all rows were replaced. What was sent before may be lost, as in a purge.
    pub generation: u64,
    /// When a report from the outbox was last sent.
    pub caught_up: Option<Instant>,
}

/// The latest forecast, with the readings that it was made from.
pub struct Latest {
    pub forecast: Forecast,
    pub readings: BTreeMap<CheckoutId, Arc<Reading>>,
}

impl RoomView {
    /// On the room's clock.
    pub fn now(&self) -> Timestamp {
        Timestamp(Timestamp::now().0.saturating_add(self.clock_lead))
    }
}

impl Shared {
    pub fn new(dirs: Dirs, target: Target, reporter: Reporter, keeper: Keeper, on_stop: Arc<Notify>) -> Self {
        let (rows, kind) = (Arc::default(), RoomKind::Own);
        let room = RoomView { rows, kind, is_live: false, clock_lead: 0, generation: 0, caught_up: None };
        Self {
            dirs,
            target,
            reporter,
            keeper,
            on_stop,
            room: Mutex::new(room),
            trees: Mutex::default(),
            objects: Mutex::default(),
            latest: Mutex::default(),
            forecast: Schedule::default(),
            radar: Schedule::default(),
            has_agents: AtomicBool::default(),
            has_stopped: AtomicBool::default(),
            readers: Default::default(),
        }
    }

    pub fn room(&self) -> RoomView {
        lock(&self.room).clone()
    }

    pub fn trees(&self) -> Vec<Arc<Tree>> {
        lock(&self.trees).values().cloned().collect()
    }

    pub fn tree(&self, id: Option<&CheckoutId>) -> Option<Arc<Tree>> {
        lock(&self.trees).get(id?).cloned()
    }

    /// Runs `job` on a thread of its own, since git blocks.
    pub fn spawn(self: &Arc<Self>, job: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let shared = Arc::clone(self);
        std::thread::spawn(move || {
            if catch_unwind(AssertUnwindSafe(|| job(&shared))).is_err() {
                std::thread::sleep(PAUSE_AFTER_PANIC);
                shared.stop();
            }
        });
    }

    /// Runs `read` once few enough others are reading, so that fifty worktrees do not all start git at once.
    pub fn in_turn<T>(&self, read: impl FnOnce() -> T) -> T {
        let (count, freed) = &self.readers;
        let slots = std::thread::available_parallelism().map_or(1, usize::from).max(4);
        let waited = freed.wait_timeout_while(lock(count), LONGEST_WAIT_FOR_A_SLOT, |count| *count >= slots);
        *waited.unwrap_or_else(PoisonError::into_inner).0 += 1;
        let result = read();
        *lock(count) -= 1;
        freed.notify_one();
        result
    }

    /// Ends every job. If the repository is still assigned, a new worker takes over.
    pub fn stop(&self) {
        if !self.has_stopped.swap(true, Ordering::SeqCst) {
            self.reporter.close();
            self.forecast.end();
            self.radar.end();
            self.trees().iter().for_each(|tree| tree.schedule.end());
            self.on_stop.notify_one();
        }
    }

    pub fn has_stopped(&self) -> bool {
        self.has_stopped.load(Ordering::SeqCst)
    }
}
