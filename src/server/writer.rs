//! The one thread that owns the rooms and writes the database.
//!
//! It takes whatever requests have queued up, runs them, and commits them together. Nobody is
//! answered, and no reader told, until that commit has succeeded; if it fails, the rooms that it
//! touched are dropped and read again, so memory never runs ahead of the disk.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::sync::watch;

use super::error::{ApiError, Result};
use super::loaded::Loaded;
use super::store::journal::Journal;
use super::store::rooms::{self, Registry};
use super::store::{self, RoomId, Store, StoreError, history, prune};
use crate::protocol::{Change, Developer, Timestamp};
use crate::room::Room;

const TICK: Duration = Duration::from_secs(1);
const LARGEST_GROUP: usize = 256;
/// A longer gap between two ticks means that the machine slept, or the process was stopped.
const SLEEP: Duration = Duration::from_secs(15);
const PRUNE_EVERY: Duration = Duration::from_hours(1);
const PRUNE_PAUSE: Duration = Duration::from_millis(20);

/// How far a write must get before it is acknowledged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Durability {
    /// To the operating system: it survives `kill -9`.
    Written,
    /// To the disk: it survives a power cut.
    Synced,
    /// As `Synced`, and the log is emptied, since it holds what was to be erased.
    Erased,
}

/// Answers a write, given how its commit went.
pub type Reply = Box<dyn FnOnce(Result<()>) + Send>;
pub type Work = Box<dyn FnOnce(&mut Writer) -> Reply + Send>;

pub enum Job {
    /// Sees only what has been committed.
    Read(Box<dyn FnOnce(&mut Writer) + Send>),
    Write(Durability, Work),
    Stop,
}

pub struct Writer {
    store: Store,
    loaded: HashMap<RoomId, Loaded>,
    registry: watch::Sender<Arc<Registry>>,
    /// What the open transaction has done so far.
    group: Group,
    last_run: Timestamp,
    to_prune: Vec<RoomId>,
    last_fault: Option<Instant>,
}

#[derive(Default)]
struct Group {
    touched: Vec<RoomId>,
    /// Rooms whose stored events were pruned, so that their copy in memory is out of date.
    to_unload: Vec<RoomId>,
    /// Rooms that have left memory. Their readers learn of it only once the outcome is stored.
    retired: Vec<Loaded>,
    registry_changed: bool,
    fault: Option<ApiError>,
}

impl Writer {
    pub fn new(store: Store) -> store::Result<(Self, watch::Receiver<Arc<Registry>>)> {
        let (registry, changes) = watch::channel(Arc::new(Registry::load(&store.db)?));
        let (loaded, group, to_prune) = Default::default();
        Ok((
            Self { store, loaded, registry, group, last_run: Timestamp::now(), to_prune, last_fault: None },
            changes,
        ))
    }

    pub fn run(mut self, jobs: &Receiver<Job>) {
        let (mut next_tick, mut next_prune) = (Instant::now() + TICK, Instant::now());
        loop {
            if Instant::now() >= next_prune {
                self.commit(Durability::Written, vec![unawaited(Self::prune)]);
                next_prune =
                    Instant::now() + if self.to_prune.is_empty() { PRUNE_EVERY } else { PRUNE_PAUSE };
            }
            let first = match jobs
                .recv_timeout(next_tick.min(next_prune).saturating_duration_since(Instant::now()))
            {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            self.notice_sleep();
            let (mut durability, mut writes, mut stop) = (Durability::Written, Vec::new(), false);
            for job in first.into_iter().chain(jobs.try_iter()).take(LARGEST_GROUP) {
                match job {
                    Job::Read(read) => drop(catch_unwind(AssertUnwindSafe(|| read(&mut self)))),
                    Job::Write(needed, work) => {
                        durability = durability.max(needed);
                        writes.push(work);
                    }
                    Job::Stop => stop = true,
                }
            }
            if !writes.is_empty() {
                self.commit(durability, writes);
            }
            if stop {
                return;
            }
            if Instant::now() >= next_tick {
                self.tick();
                next_tick = Instant::now() + TICK;
            }
        }
    }

    pub fn db(&self) -> &Connection {
        &self.store.db
    }

    /// For a change to rooms, keys or tokens.
    pub fn administer(&mut self) -> &Connection {
        self.group.registry_changed = true;
        &self.store.db
    }

    pub fn room(&mut self, id: RoomId) -> Result<&mut Loaded> {
        let loaded = match self.loaded.entry(id) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(_) if !rooms::is_live(&self.store.db, id)? => return Err(ApiError::deleted()),
            Entry::Vacant(place) => {
                let (room, journal) = Journal::load(&self.store.db, id)?;
                place.insert(Loaded::new(room, journal))
            }
        };
        loaded.used = Instant::now();
        Ok(loaded)
    }

    pub fn is_attended(&self) -> bool {
        self.loaded.values().any(Loaded::is_attended)
    }

    /// Runs `rule` on a room, and stores what it did.
    pub fn change<T>(&mut self, id: RoomId, rule: impl FnOnce(&mut Room, Timestamp) -> T) -> Result<T> {
        if !self.group.touched.contains(&id) {
            self.group.touched.push(id);
        }
        let loaded = self.room(id)?;
        loaded.room.correct_clock(Timestamp::now());
        loaded.room.set_attended(loaded.is_attended());
        if std::mem::take(&mut loaded.needs_grace) {
            loaded.room.resume(Timestamp::now());
        }
        let answer = rule(&mut loaded.room, Timestamp::now());
        let updates = loaded.room.take_updates();
        // Records go in at once, so that the next request of the group can see them.
        for change in updates.iter().flat_map(|update| &update.changes) {
            match change {
                Change::Settings(settings) => rooms::set_settings(self.administer(), id, settings)?,
                change => history::append(&self.store.db, id, change)?,
            }
        }
        self.room(id)?.pending.extend(updates);
        Ok(answer)
    }

    pub fn audit(&mut self, id: RoomId, action: &str, by: &Developer, detail: Option<String>) -> Result<()> {
        self.change(id, |room, now| room.record_administration(action, by, detail, now))
    }

    /// Puts what `edit` makes of a room in its place. Its readers start again from a snapshot.
    pub fn rewrite(&mut self, id: RoomId, edit: impl FnOnce(&Room) -> store::Result<Room>) -> Result<()> {
        let room = edit(&self.room(id)?.room)?;
        Journal::default().fold(&self.store.db, id, &room)?;
        self.unload(id);
        Ok(())
    }

    /// For use inside a write.
    pub fn unload(&mut self, id: RoomId) {
        self.group.retired.extend(self.loaded.remove(&id));
    }

    /// A failed write may have left its statements half done, so it fails its whole group.
    pub fn note_outcome<T>(&mut self, outcome: &Result<T>) {
        if let Err(error) = outcome
            && error.status.is_server_error()
        {
            self.group.fault.get_or_insert_with(|| error.clone());
        }
    }

    /// Once the group has failed, SQLite may have rolled back, and would commit each new statement.
    pub fn check_group(&self) -> Result<()> {
        self.group.fault.clone().map_or(Ok(()), Err)
    }

    fn commit(&mut self, durability: Durability, writes: Vec<Work>) {
        let begin =
            if durability >= Durability::Synced { "PRAGMA synchronous = FULL; BEGIN" } else { "BEGIN" };
        self.group.fault =
            self.store.db.execute_batch(begin).err().map(|error| StoreError::from(error).into());
        let mut replies = Vec::with_capacity(writes.len());
        for work in writes {
            match catch_unwind(AssertUnwindSafe(|| work(self))) {
                Ok(reply) => replies.push(reply),
                Err(_) => self.group.fault = Some(ApiError::internal()),
            }
        }
        let outcome = self.check_group().and_then(|()| Ok(self.finish_transaction()?));
        let group = std::mem::take(&mut self.group);
        if let Err(fault) = &outcome {
            self.abandon(&group, fault);
        }
        if durability >= Durability::Synced {
            let erase =
                if durability == Durability::Erased { "PRAGMA wal_checkpoint(TRUNCATE);" } else { "" };
            let _ = self.store.db.execute_batch(&format!("PRAGMA synchronous = NORMAL; {erase}"));
        }
        replies.into_iter().for_each(|reply| reply(outcome.clone()));
        for id in &group.touched {
            self.loaded.get_mut(id).filter(|loaded| !loaded.pending.is_empty()).map(Loaded::publish);
        }
        self.loaded.retain(|id, _| !group.to_unload.contains(id));
    }

    fn finish_transaction(&mut self) -> store::Result<()> {
        let db = &self.store.db;
        for id in &self.group.touched {
            if let Some(loaded) = self.loaded.get_mut(id).filter(|loaded| !loaded.pending.is_empty()) {
                loaded.journal.append(db, *id, &loaded.room, &loaded.pending)?;
            }
        }
        let registry = self.group.registry_changed.then(|| Registry::load(db)).transpose()?;
        db.prepare_cached("COMMIT")?.execute([])?;
        if let Some(registry) = registry {
            self.registry.send_replace(Arc::new(registry));
        }
        Ok(())
    }

    fn abandon(&mut self, group: &Group, fault: &ApiError) {
        let _ = self.store.db.execute_batch("ROLLBACK");
        self.loaded.retain(|id, _| !group.touched.contains(id));
        if self.last_fault.is_none_or(|at| at.elapsed() > Duration::from_mins(1)) {
            self.last_fault = Some(Instant::now());
            tracing::error!("{}", fault.sentence);
        }
    }

    fn notice_sleep(&mut self) {
        let now = Timestamp::now();
        if now.since(std::mem::replace(&mut self.last_run, now)) > SLEEP {
            self.on_each_room(Room::resume);
        }
    }

    fn tick(&mut self) {
        self.loaded.retain(|_, loaded| !loaded.is_forgotten());
        self.on_each_room(Room::tick);
    }

    fn on_each_room(&mut self, rule: fn(&mut Room, Timestamp)) {
        for (id, used) in self.loaded.iter().map(|(id, loaded)| (*id, loaded.used)).collect::<Vec<_>>() {
            let work = move |writer: &mut Self| {
                writer.change(id, rule)?;
                writer.room(id).map(|loaded| loaded.used = used)
            };
            self.commit(Durability::Written, vec![unawaited(work)]);
        }
    }

    /// One small step of a round over all rooms.
    fn prune(&mut self) -> Result<()> {
        let (registry, now) = (self.registry.borrow().clone(), Timestamp::now());
        if self.to_prune.is_empty() {
            self.to_prune = registry.rooms.keys().copied().collect();
        }
        while let Some(id) = self.to_prune.pop() {
            let Some(entry) = registry.rooms.get(&id) else { continue };
            if let Some(deleted) = entry.deleted {
                self.group.registry_changed |= prune::deleted_room(&self.store.db, id, deleted, now)?;
            } else if let Some(last) =
                prune::oldest_events(self.db(), id, entry.settings.retention_days, now)?
            {
                let oldest = self.loaded.get(&id).and_then(|loaded| loaded.room.rows().events.front());
                self.group.to_unload.extend(oldest.filter(|event| event.seq <= last).map(|_| id));
                self.to_prune.push(id);
                break;
            } else if prune::oldest_slim_edits(self.db(), id, entry.settings.retention_days, now)? {
                self.to_prune.push(id);
                break;
            }
        }
        Ok(())
    }
}

/// A write that nobody waits for.
pub fn unawaited(work: impl FnOnce(&mut Writer) -> Result<()> + Send + 'static) -> Work {
    Box::new(|writer| {
        let outcome = writer.check_group().and_then(|()| work(writer));
        writer.note_outcome(&outcome);
        Box::new(drop)
    })
}
