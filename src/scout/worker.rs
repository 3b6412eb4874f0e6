//! The scouting of one repository for one room: starts its jobs, and follows the room.
//!
//! The thread that follows the room never starts git. So however long git takes, dead agents are
//! noticed and the outbox is sent.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::Notify;

use super::alarm::Alarm;
use super::assignment::Target;
use super::keeper::Keeper;
use super::questions::Question;
use super::reporter::Reporter;
use super::schedule::lock;
use super::shared::{RoomView, Shared};
use super::{approvals, disk, forecasts, interrupts, outbox, process, radar};
use crate::client::{Client, Dirs, FeedEvent, machine_id};
use crate::protocol::request::ReportGone;
use crate::protocol::{Agent, Change, Keyed, MachineId, Row, RowKey, Rows, Timestamp, Work};

const PULSE_IN_TURN: Duration = Duration::from_millis(500);
const PULSE_AT_REST: Duration = Duration::from_secs(1);
/// A flood of news, or a full outbox, must not put off the other chores.
const NEWS_AT_ONCE: usize = 1_000;
const OUTBOX_AT_ONCE: Duration = Duration::from_millis(250);

enum News {
    Room(FeedEvent),
    Outbox,
}

/// Dropping it ends its threads.
pub struct Worker {
    shared: Arc<Shared>,
    news: Sender<News>,
    disk: Sender<disk::Input>,
    feed: tokio::task::JoinHandle<()>,
}

impl Worker {
    /// `on_stop` is notified if it stops by itself, and then it has to be started again.
    pub fn start(dirs: &Dirs, target: Target, on_stop: Arc<Notify>) -> Self {
        let (news, inbox) = mpsc::channel();
        let client = Client::for_agent(dirs, target.address.clone()).sending_for(&target.checkout);
        let (mut events, from_room) = (client.feed(false), news.clone());
        let feed = tokio::spawn(async move {
            while events.recv().await.is_some_and(|event| from_room.send(News::Room(event)).is_ok()) {}
        });
        let keeper = Keeper::start(dirs, target.clone(), Reporter::new(client.clone(), Handle::current()));
        let reporter = Reporter::new(client, Handle::current());
        let shared = Arc::new(Shared::new(dirs.clone(), target, reporter, keeper, on_stop));
        shared.spawn(move |shared| Follower::new(shared).run(&inbox));
        shared.spawn(|shared| forecasts::run(shared));
        shared.spawn(|shared| radar::run(shared));
        Self { disk: disk::start(&shared), shared, news, feed }
    }

    pub fn has_agents(&self) -> bool {
        self.shared.has_agents.load(Ordering::Relaxed)
    }

    pub fn ask(&self, question: Question) {
        let _ = self.disk.send(disk::Input::Question(Box::new(question)));
    }

    /// Has it look into the outbox. False if it has stopped.
    pub fn nudge(&self) -> bool {
        !self.shared.has_stopped() && self.news.send(News::Outbox).is_ok()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.shared.stop();
        self.feed.abort();
        let _ = self.disk.send(disk::Input::End);
    }
}

#[derive(Clone, Copy)]
enum Chore {
    Processes,
    Alarm,
    Outbox,
}

const CHORES: [Chore; 3] = [Chore::Processes, Chore::Alarm, Chore::Outbox];

struct Follower<'a> {
    shared: &'a Shared,
    machine: MachineId,
    alarm: Alarm,
    due: [Option<Instant>; CHORES.len()],
}

impl<'a> Follower<'a> {
    fn new(shared: &'a Shared) -> Self {
        Self { shared, machine: machine_id(&shared.dirs), alarm: Alarm::default(), due: [None; CHORES.len()] }
    }

    fn run(mut self, inbox: &Receiver<News>) {
        loop {
            let next = self.due.iter().flatten().min().filter(|_| lock(&self.shared.room).is_live);
            let pause = next.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            let first = match inbox.recv_timeout(pause) {
                Err(RecvTimeoutError::Disconnected) => return,
                received => received.ok(),
            };
            for news in first.into_iter().chain(inbox.try_iter().take(NEWS_AT_ONCE)) {
                match news {
                    News::Room(event) => self.follow(event),
                    News::Outbox => self.plan(Chore::Outbox, Duration::ZERO),
                }
            }
            let room = self.shared.room();
            for chore in CHORES {
                if room.is_live && self.due[chore as usize].take_if(|due| *due <= Instant::now()).is_some() {
                    self.do_chore(chore, &room);
                }
            }
        }
    }

    fn plan(&mut self, chore: Chore, delay: Duration) {
        let (due, time) = (&mut self.due[chore as usize], Instant::now() + delay);
        *due = Some(due.map_or(time, |due| due.min(time)));
    }

    fn do_chore(&mut self, chore: Chore, room: &RoomView) {
        let again = match chore {
            Chore::Processes => self.report_dead(&room.rows),
            Chore::Alarm => self.sound_alarm(room),
            Chore::Outbox => self.send_outbox(),
        };
        let retry =
            self.shared.reporter.down_until().map(|until| until.saturating_duration_since(Instant::now()));
        again.into_iter().chain(retry).for_each(|delay| self.plan(chore, delay));
    }

    fn send_outbox(&self) -> Option<Duration> {
        let (Shared { dirs, target, reporter, room, .. }, started) = (self.shared, Instant::now());
        let is_empty = outbox::flush(dirs, &target.address, |report| {
            let is_sent = started.elapsed() < OUTBOX_AT_ONCE && reporter.send(report);
            lock(room).caught_up = Some(Instant::now());
            is_sent
        });
        (!is_empty && reporter.down_until().is_none()).then_some(Duration::from_millis(10))
    }

    fn report_dead(&self, rows: &Rows) -> Option<Duration> {
        let Shared { dirs, target, reporter, has_agents, .. } = self.shared;
        let is_ours = |agent: &&Agent| {
            !agent.has_ended() && agent.host.as_ref().is_some_and(|host| host.machine == self.machine)
        };
        let (dead, alive): (Vec<&Agent>, Vec<&Agent>) = rows
            .agents
            .values()
            .filter(is_ours)
            .partition(|agent| agent.host.as_ref().is_some_and(process::has_died));
        has_agents.store(!alive.is_empty(), Ordering::Relaxed);
        for signal in alive.iter().filter_map(|agent| interrupts::missed_signal(dirs, agent)) {
            if reporter.send(&signal) {
                interrupts::forget(dirs, &signal.actor.session);
            }
        }
        for signal in alive.iter().filter_map(|agent| approvals::missed_signal(dirs, agent)) {
            reporter.send(&signal);
        }
        if !dead.is_empty() {
            dead.iter().for_each(|agent| interrupts::forget(dirs, &agent.session));
            let agents: Vec<_> = dead.into_iter().map(|agent| agent.id.clone()).collect();
            tracing::debug!("these agents' processes have died: {agents:?}");
            reporter.send(&ReportGone { developer: target.developer.clone(), agents });
        }
        alive.iter().map(|agent| if agent.is_in_turn() { PULSE_IN_TURN } else { PULSE_AT_REST }).min()
    }

    fn sound_alarm(&mut self, room: &RoomView) -> Option<Duration> {
        let Shared { dirs, target, .. } = self.shared;
        let (calls, delay) = self.alarm.due(&room.rows, &target.checkout.clone_id(), room.now());
        calls.into_iter().for_each(|call| call.make(dirs, dirs.home()));
        delay
    }

    fn follow(&mut self, event: FeedEvent) {
        let shared = self.shared;
        shared.keeper.hear(&event, &shared.target);
        // Held throughout, so that a job which is woken here sees the rows that it was woken for.
        let mut room = lock(&shared.room);
        match event {
            FeedEvent::Update(update) => {
                // News arrives late, never early, so the largest lead is the truest.
                room.clock_lead = room.clock_lead.max(update.at.0.saturating_sub(Timestamp::now().0));
                let rows = Arc::make_mut(&mut room.rows);
                let is_state = |change: &Change| {
                    matches!(change, Change::Put(_) | Change::Remove(_) | Change::Settings(_))
                };
                for change in update.changes.into_iter().filter(is_state) {
                    self.prepare_for(&change, rows);
                    rows.apply(change);
                }
                return;
            }
            FeedEvent::Lost { .. } => {
                room.is_live = false;
                return;
            }
            FeedEvent::Snapshot(snapshot) => {
                let mut rows = snapshot.rows;
                (rows.events, rows.audit, rows.notes, rows.diffs) = Default::default();
                (room.kind, room.rows) = (snapshot.info.kind, Arc::new(rows));
                room.clock_lead = snapshot.now.0.saturating_sub(Timestamp::now().0);
                room.generation += 1;
                for touch in room.rows.touches.values() {
                    shared
                        .tree(touch.place.checkout.as_ref())
                        .inspect(|tree| tree.edit_reported(&touch.path));
                }
            }
            // The updates that were missed are about to follow, as after a report from the outbox.
            FeedEvent::Resumed => room.caught_up = Some(Instant::now()),
        }
        room.is_live = true;
        shared.trees().iter().for_each(|tree| tree.schedule.now());
        shared.forecast.now();
        CHORES.into_iter().for_each(|chore| self.plan(chore, Duration::ZERO));
    }

    /// Wakes the jobs that a change bears on. `rows` do not have it yet.
    fn prepare_for(&mut self, change: &Change, rows: &Rows) {
        let shared = self.shared;
        let is_foreign = |work: &Work| work.place.clone != Some(shared.target.checkout.clone_id());
        match change {
            Change::Put(Row::Agent(agent)) => {
                let finished = |agent: &Agent| agent.last_command.as_ref()?.finished;
                if finished(agent).is_some()
                    && finished(agent) != rows.agents.get(&agent.id).and_then(finished)
                {
                    shared.tree(agent.place.checkout.as_ref()).inspect(|tree| tree.read_at_once());
                }
                self.plan(Chore::Processes, PULSE_IN_TURN);
                self.plan(Chore::Alarm, PULSE_AT_REST);
            }
            Change::Put(Row::Wait(_)) => self.plan(Chore::Alarm, PULSE_AT_REST),
            // The room makes these itself, from the forecast.
            Change::Put(Row::Touch(touch)) if touch.is_unreported() => {}
            Change::Put(Row::Touch(touch)) => match shared.tree(touch.place.checkout.as_ref()) {
                Some(_) if rows.touches.get(&touch.key()).is_some_and(|known| known.seq == touch.seq) => {}
                Some(tree) => tree.edit_reported(&touch.path),
                None if touch.commit.is_some()
                    && touch.place.checkout.as_ref().is_none_or(|id| !rows.works.contains_key(id)) =>
                {
                    shared.trees().iter().for_each(|tree| tree.schedule.now())
                }
                None => {}
            },
            // A file that was being edited, or was held, may now be reported as a change of its own.
            Change::Put(Row::Hold(hold)) if hold.writing_until.is_none() => {
                shared.tree(Some(&hold.checkout)).inspect(|tree| tree.edit_reported(&hold.path));
            }
            Change::Remove(RowKey::Hold((checkout, _))) => {
                shared.tree(Some(checkout)).inspect(|tree| tree.schedule.now());
            }
            Change::Put(Row::Work(work)) if is_foreign(work) => {
                let merged = |work: &Work| {
                    work.head.clone().filter(|_| work.files.iter().all(|file| !file.uncommitted))
                };
                if merged(work) != rows.works.get(&work.id).and_then(merged) {
                    shared.forecast.now();
                }
            }
            Change::Remove(RowKey::Work(id)) if rows.works.get(id).is_some_and(is_foreign) => {
                shared.forecast.now()
            }
            Change::Settings(_) => shared.forecast.now(),
            Change::Put(Row::Contract(_) | Row::Escalation(_)) | Change::Remove(RowKey::Contract(_)) => {
                shared.radar.now()
            }
            _ => {}
        }
    }
}
