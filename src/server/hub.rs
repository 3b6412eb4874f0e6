//! What the routes share: the way to the writer, the readers, and the limits.

use std::path::PathBuf;
use std::sync::mpsc::{SyncSender, TrySendError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::sync::{Semaphore, oneshot, watch};

use super::Options;
use super::caller::Caller;
use super::error::{ApiError, Result};
use super::limits::{self, Rates, SocketCounts};
use super::loaded::Loaded;
use super::store::rooms::{self, Registry};
use super::store::{self, RoomId, Store, history};
use super::writer::{Durability, Job, Writer};
use crate::machine::lock;
use crate::protocol::request::{
    Case, Configure, Edited, HookAnswer, Rejection, Report, Reported, ResolvePath,
};
use crate::protocol::{Role, Seq, Timestamp, TokenMode};
use crate::room::{Requester, Rule};

const READERS: usize = 4;
/// A held request is run again at most this often, however busy its room is.
const HELD_PACE: Duration = Duration::from_millis(25);
const RESOLUTION_LOOKBACK: Duration = Duration::from_hours(7 * 24);

/// Follows a room's latest `seq`, with the one at which a request was answered.
type RoomWatch = (watch::Receiver<Seq>, Seq);

pub struct Hub {
    pub options: Options,
    pub registry: watch::Receiver<Arc<Registry>>,
    pub rates: Rates,
    pub sockets: SocketCounts,
    /// Becomes true when the server is to stop.
    closing: watch::Sender<bool>,
    jobs: SyncSender<Job>,
    file: PathBuf,
    readers: Mutex<Vec<Connection>>,
    reader_turns: Arc<Semaphore>,
    last_write: Mutex<Instant>,
}

/// Dropping it waits until the writer has finished what it was given, and closed the database.
pub struct WriterThread(SyncSender<Job>, Option<std::thread::JoinHandle<()>>);

impl Drop for WriterThread {
    fn drop(&mut self) {
        let _ = self.0.send(Job::Stop);
        let _ = self.1.take().map(std::thread::JoinHandle::join);
    }
}

impl Hub {
    pub fn start(options: Options) -> anyhow::Result<(Arc<Self>, WriterThread)> {
        let store = Store::open(&options.data)?;
        let file = store.file.clone();
        let (writer, registry) = Writer::new(store)?;
        let (jobs, queue) = std::sync::mpsc::sync_channel(limits::QUEUED_REQUESTS);
        let thread = std::thread::Builder::new().name("writer".into()).spawn(move || writer.run(&queue))?;
        let hub = Self {
            rates: Rates::new(options.rate_limit),
            options,
            registry,
            sockets: SocketCounts::default(),
            closing: watch::Sender::new(false),
            jobs: jobs.clone(),
            file,
            readers: Mutex::default(),
            reader_turns: Arc::new(Semaphore::new(READERS)),
            last_write: Mutex::new(Instant::now()),
        };
        Ok((Arc::new(hub), WriterThread(jobs, Some(thread))))
    }

    /// The socket goes first, so that whoever asks next starts a new process.
    pub fn stop(&self) {
        if let Some(socket) = &self.options.socket {
            let _ = std::fs::remove_file(socket);
        }
        self.closing.send_replace(true);
    }

    pub async fn closed(&self) {
        let _ = self.closing.subscribe().wait_for(|closing| *closing).await;
    }

    /// SQLite removes its write-ahead log when the last connection closes, unless that one is read-only.
    pub fn close_readers(&self) {
        lock(&self.readers).clear();
    }

    pub fn unused_for(&self) -> Duration {
        lock(&self.last_write).elapsed()
    }

    pub fn submit(&self, job: Job) -> Result<()> {
        self.jobs.try_send(job).map_err(|error| match error {
            TrySendError::Full(_) => ApiError::unavailable("the server has more requests than it can queue"),
            TrySendError::Disconnected(_) => ApiError::unavailable("the server is stopping"),
        })
    }

    /// Runs `work` on the writer's thread, between commits. It must be quick.
    pub async fn inspect<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Writer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (tell, answer) = oneshot::channel();
        self.submit(Job::Read(Box::new(|writer| drop(tell.send(work(writer))))))?;
        answer.await.map_err(|_| ApiError::internal())?
    }

    pub async fn read<T: Send + 'static>(
        &self,
        room: RoomId,
        work: impl FnOnce(&Loaded) -> T + Send + 'static,
    ) -> Result<T> {
        self.inspect(move |writer| Ok(work(writer.room(room)?))).await
    }

    /// Runs `work` in a transaction, and answers once that is committed. It must refuse before it
    /// writes anything, since it shares the transaction with other requests.
    pub async fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut Writer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (tell, answer) = oneshot::channel();
        let work = move |writer: &mut Writer| {
            let outcome = writer.check_group().and_then(|()| work(writer));
            writer.note_outcome(&outcome);
            Box::new(move |committed: Result<()>| drop(tell.send(committed.and(outcome)))) as Box<_>
        };
        self.submit(Job::Write(durability, Box::new(work)))?;
        answer.await.map_err(|_| ApiError::internal())?
    }

    /// Reads history on a connection of its own, so that a long query never delays a hook.
    pub async fn query<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Connection) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (hub, turn) = (self.clone(), self.reader_turns.clone().acquire_owned().await);
        let read = move || {
            let spare = lock(&hub.readers).pop();
            let db = spare.map_or_else(|| store::open_reader(&hub.file), Ok)?;
            let answer = work(&db);
            lock(&hub.readers).push(db);
            drop(turn);
            answer
        };
        Ok(tokio::task::spawn_blocking(read).await.map_err(|_| ApiError::internal())??)
    }

    /// Puts a request to the rules, in the caller's name.
    pub async fn ask<R: Rule>(self: &Arc<Self>, caller: &Caller, request: R) -> Result<R::Answer> {
        Ok(self.ask_and_watch(caller, request).await?.0)
    }

    /// As [`ask`](Self::ask), but an answer of "not yet" is held back for up to `wait`.
    pub async fn ask_waiting<R: Rule>(
        self: &Arc<Self>,
        caller: &Caller,
        request: R,
        wait: Duration,
    ) -> Result<R::Answer> {
        let deadline = tokio::time::Instant::now() + wait.min(limits::HELD_REQUEST);
        loop {
            let (answer, watch) = self.ask_and_watch(caller, request.clone()).await?;
            let Some((mut head, seen)) = watch else { return Ok(answer) };
            let paced = tokio::time::sleep(HELD_PACE);
            let changed = async {
                let _ = head.wait_for(|head| *head > seen).await;
                paced.await;
            };
            tokio::select! {
                () = changed => caller.check_again(&self.registry.borrow())?,
                () = tokio::time::sleep_until(deadline) => return Ok(answer),
                () = self.closed() => return Ok(answer),
            }
        }
    }

    /// With an answer of "not yet" comes a way to wait for the room to change.
    async fn ask_and_watch<R: Rule>(
        self: &Arc<Self>,
        caller: &Caller,
        mut request: R,
    ) -> Result<(R::Answer, Option<RoomWatch>)> {
        caller.require(R::ROLE)?;
        let speaks_for = match request.case() {
            Case::Decide(decide, _) => Some(&decide.by),
            Case::GiveCommand(command, _) => Some(&command.by),
            _ => None,
        };
        if speaks_for.is_some_and(|by| caller.agent.is_some() && by.relayed_by != caller.agent) {
            return Err(Rejection::Forbidden(
                "only a person can send this as their own: an agent relays with `decide`".into(),
            )
            .into());
        }
        caller.sign(request.developer_mut());
        *lock(&self.last_write) = Instant::now();
        let room = caller.room;
        let Case::ResolvePath(resolve, answer) = request.case() else {
            return self.run(caller, request).await;
        };
        // The rules hold only recent edits, and a resolution also covers older ones.
        let (path, since) = (resolve.path.clone(), Timestamp::now() - RESOLUTION_LOOKBACK);
        let earlier_editors = self.query(move |db| history::editors(db, room, &path, since)).await?;
        let (resolved, _) = self.run(caller, ResolvePath { earlier_editors, ..resolve.clone() }).await?;
        Ok((answer(resolved), None))
    }

    async fn run<R: Rule>(&self, caller: &Caller, request: R) -> Result<(R::Answer, Option<RoomWatch>)> {
        let is_decision = R::ROLE >= Role::Decider
            || matches!(request.case(), Case::SubmitVerdict(..) | Case::ResolvePath(..));
        let (room, key) = (caller.room, caller.request_key.clone());
        let sender = Requester {
            is_authenticated: caller.is_authenticated(&self.registry.borrow()),
            sends_receipts: caller.sends_receipts,
        };
        let work = move |writer: &mut Writer| {
            if let Some(answer) = writer.room(room)?.answers.given(key.as_deref()) {
                return Ok((answer, None));
            }
            if let Some(answer) = settle_from_store(writer.db(), room, &request)? {
                return Ok((answer, None));
            }
            let answer = writer.change(room, |room, now| room.run_for(sender, request, now))??;
            let loaded = writer.room(room)?;
            let watch = R::is_pending(&answer).then(|| (loaded.watch_head(), loaded.room.seq()));
            if let (Some(key), None) = (key, &watch) {
                loaded.answers.keep(key, &answer);
            }
            Ok((answer, watch))
        };
        self.write(if is_decision { Durability::Synced } else { Durability::Written }, work).await
    }
}

/// What the rules cannot know, as they hold only the recent past: repeats, and who has a token.
fn settle_from_store<R: Rule>(db: &Connection, room: RoomId, request: &R) -> Result<Option<R::Answer>> {
    match request.case() {
        Case::Report(Report { report_id: Some(report), .. }, answer) => {
            Ok(history::seq_of_report(db, room, report)?.map(|id| answer(Reported { id, duplicate: true })))
        }
        Case::Edited(Edited { report: Some(report), .. }, answer) => {
            Ok(history::seq_of_report(db, room, &report.part(0))?.map(|_| answer(HookAnswer::default())))
        }
        Case::AppendNote(note, answer) => Ok(history::note(db, room, &note.id)?.map(answer)),
        Case::Configure(Configure { token_mode: Some(TokenMode::Github), .. }, _) => {
            Err(ApiError::invalid("token_mode: this server has no GitHub sign-in"))
        }
        Case::Configure(Configure { token_mode: Some(TokenMode::Any), .. }, _)
            if rooms::admins(db, room)?.is_empty() =>
        {
            Err(ApiError::conflict(
                "nobody has an admin token, so nobody could run the room: use `agentmash-tui room secure`",
            ))
        }
        _ => Ok(None),
    }
}
