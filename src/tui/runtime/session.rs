//! One open room: its feed, and the jobs that run for it away from the drawing thread.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{Receiver, UnboundedSender};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

use super::jobs::JobRunner;
use super::{LoopEvent, desktop, landing, other_rooms};
use crate::checkout::Checkout;
use crate::client::{self, Address, Client, FeedEvent, connections};
use crate::health::InRoom;
use crate::landing::Project;
use crate::overview::Seen;
use crate::protocol::Rows;
use crate::scout;
use crate::tui::Options;
use crate::tui::app::branches::{LandingJob, LandingNews};
use crate::tui::app::changes::Source;
use crate::tui::app::effect::Job;
use crate::tui::app::{Connection, SessionInfo};
use crate::tui::update::Msg;

/// Dropping it ends its feed and its loads, so nothing of one room reaches the screen of the next.
pub struct Session {
    pub feed: Receiver<FeedEvent>,
    place: JobRunner,
    answers: UnboundedSender<LoopEvent>,
    /// As it is on disk.
    pub seen: Seen,
    loads: JoinSet<()>,
    sends: Vec<JoinHandle<()>>,
    in_room: watch::Sender<InRoom>,
    landings: JoinSet<()>,
    /// Of the latest check or landing.
    stop: Arc<AtomicBool>,
    _watching: Option<scout::Watching>,
}

impl Session {
    pub fn open(
        options: &Options,
        address: Address,
        is_browsing: bool,
        answers: UnboundedSender<LoopEvent>,
    ) -> (Self, SessionInfo) {
        let (checkout, connection) = repository_of(options, &address);
        let client = Client::for_person(&options.dirs, address.clone()).with_checkout(checkout.clone());
        let setting = SessionInfo {
            me: client::developer(checkout.as_ref()),
            machine: Some(client::machine_id(&options.dirs)),
            name: match &address {
                Address::Local { name, .. } => name.clone(),
                Address::Remote { .. } => "room".into(),
            },
            host: address.host_label().into(),
            connection,
            address: Some(address.clone()),
            is_browsing,
            clone: checkout.as_ref().map(Checkout::clone_id),
            demo: options.demo,
            in_tmux: desktop::in_tmux(),
        };
        let _watching =
            options.checkout.as_ref().map(|checkout| scout::watch_while_open(&options.dirs, checkout));
        let own = [options.checkout.as_ref().map(Address::local), Some(options.found.address.clone())];
        let rooms = own.into_iter().flatten();
        let place = JobRunner { dirs: options.dirs.clone(), checkout, rooms: rooms.collect(), client };
        let (feed, mut loads) = (place.client.feed(!is_browsing), JoinSet::new());
        let seen = Seen::load(&options.dirs, &address);
        loads.spawn(other_rooms::follow(options.dirs.clone(), address, answers.clone()));
        let in_room = watch::Sender::new(InRoom::default());
        if !options.demo && !is_browsing {
            loads.spawn(super::checkups::run(place.clone(), in_room.subscribe(), answers.clone()));
        }
        (
            Self {
                in_room,
                feed,
                place,
                answers,
                seen,
                loads,
                sends: Vec::new(),
                landings: JoinSet::new(),
                stop: Arc::default(),
                _watching,
            },
            setting,
        )
    }

    /// Writes `seen` to disk, unless only its last key differs, and by no more than `precision`.
    pub fn store_seen(&mut self, seen: &Seen, precision: Duration) {
        if !seen.is_like(&self.seen, precision) {
            self.seen = seen.clone();
            if let Err(error) = seen.save(&self.place.dirs, self.place.client.address()) {
                let text = format!("What you have read will show as unread next time: {error:#}");
                let _ = self.answers.send(LoopEvent::Msg(Msg::Status(Err(text))));
            }
        }
    }

    /// The selection's own, or ours if it has none.
    pub fn worktree_for(&self, selection: &Source) -> Option<Checkout> {
        if selection.checkout.is_some() {
            self.place.worktree(selection.checkout.as_ref())
        } else {
            self.place.checkout.clone()
        }
    }

    /// Some checks of health depend on what the room says of this clone.
    pub fn note_rows(&self, rows: &Rows) {
        let now = InRoom::of(self.place.checkout.as_ref(), rows);
        self.in_room.send_if_modified(|before| std::mem::replace(before, now) != now);
    }

    pub fn start(&mut self, job: Job) {
        let is_send = matches!(job, Job::Send(..));
        let (place, answers) = (self.place.clone(), self.answers.clone());
        let run = place.run(job, move |msg| drop(answers.send(LoopEvent::Msg(msg))));
        self.sends.retain(|send| !send.is_finished());
        while self.loads.try_join_next().is_some() {}
        if is_send {
            self.sends.push(tokio::spawn(run));
        } else {
            self.loads.spawn(run);
        }
    }

    pub fn start_landing(&mut self, job: LandingJob, rows: &Rows) {
        let (dirs, answers) = (self.place.dirs.clone(), self.answers.clone());
        let answer = move |msg| drop(answers.send(LoopEvent::Msg(msg)));
        let Some(checkout) = &self.place.checkout else {
            return answer(Msg::Landing(LandingNews::Records(Err(
                "This room's repository is not on this machine".into(),
            ))));
        };
        if matches!(job, LandingJob::Check(_) | LandingJob::Land { .. }) {
            self.stop = Arc::default();
        }
        let (project, stop) = (Project::new(&dirs, checkout, rows), Arc::clone(&self.stop));
        while self.landings.try_join_next().is_some() {}
        self.landings.spawn_blocking(move || landing::run(&dirs, &project, job, &stop, &answer));
    }

    pub fn stop_landing(&self) {
        self.stop.store(true, Ordering::SeqCst);
    }

    /// A check that was told to stop needs a moment to end its processes.
    pub async fn end_landings(&mut self, deadline: tokio::time::Instant) {
        while let Ok(Some(_)) = tokio::time::timeout_at(deadline, self.landings.join_next()).await {}
    }

    /// Before the process stops, as nothing is sent while it is stopped.
    pub fn wait_for_sends(&self, patience: Duration) {
        let started = Instant::now();
        while started.elapsed() < patience && !self.sends.iter().all(JoinHandle::is_finished) {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// In the source's own worktree if that is on this machine, and else in ours.
    pub fn file_of(&self, source: &Source) -> Option<PathBuf> {
        self.place
            .worktree(source.checkout.as_ref())
            .or_else(|| self.place.checkout.clone())?
            .regular_file(&source.path)
    }
}

/// The checkout on this machine that goes with a room, and whether its agents report there.
fn repository_of(options: &Options, address: &Address) -> (Option<Checkout>, Connection) {
    let own = options.checkout.as_ref();
    let own_room = own
        .and_then(|own| connections::of(&options.dirs, own).ok().flatten())
        .map(|connection| connection.address);
    let is_found = *address == options.found.address;
    if own_room.as_ref() == Some(address) || (is_found && options.found.connected) {
        return (own.cloned(), Connection::Connected);
    }
    let is_own_local = own.is_some_and(|own| Address::local(own) == *address);
    let mut others = connections::all(&options.dirs).into_iter().filter(|other| other.address == *address);
    match (own, others.find_map(|other| other.checkout())) {
        (None, Some(other)) => (Some(other), Connection::Connected),
        (_, Some(other)) if !is_found => (Some(other), Connection::Connected),
        (Some(own), _) if is_own_local && own_room.is_none() => (Some(own.clone()), Connection::Unconnected),
        (Some(own), _) if is_own_local || !address.is_local() => {
            (Some(own.clone()), Connection::NeedsConsent)
        }
        _ => (None, Connection::NoRepository),
    }
}
