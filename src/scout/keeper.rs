//! Keeps the uncommitted work of one repository, and reports what is lost.
//!
//! It has a thread of its own, so that copying files delays nothing else, and it works on while the room is away.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::assignment::Target;
use super::reporter::Reporter;
use crate::checkout::Checkout;
use crate::client::FeedEvent;
use crate::kept::{Act, Files, LIMITS, Review, Store};
use crate::machine::Dirs;
use crate::protocol::request::ReportLosses;
use crate::protocol::{
    Activity, Agent, Author, Change, Loss, LossId, LossState, RepoPath, Row, RowKey, Timestamp,
};

const PRUNE_EVERY: Duration = Duration::from_hours(1);
/// While files change, the store's size is checked this often.
const WEIGH_EVERY: Duration = Duration::from_secs(20);
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// Of one checkout, as many as a request can carry. A restore brings back all of a loss's files.
const MAX_LOSSES: usize = 50;
const MAX_FILES: usize = 100;

enum News {
    Status {
        checkout: Checkout,
        dirty: Vec<RepoPath>,
        at: Timestamp,
    },
    Worktrees,
    /// The room was read afresh, and has these losses.
    Room(Vec<Loss>),
    Loss(Loss),
    LossGone(LossId),
    TurnOver(Author, Timestamp),
}

/// The thread ends when the last copy of this is dropped.
#[derive(Clone)]
pub struct Keeper(Sender<News>);

impl Keeper {
    pub fn start(dirs: &Dirs, target: Target, reporter: Reporter) -> Self {
        let (news, inbox) = mpsc::channel();
        let (store, now) = (Store::of(dirs), Instant::now());
        let thread = Thread {
            store,
            target,
            reporter,
            trees: BTreeMap::new(),
            in_room: BTreeMap::new(),
            pruned: None,
            weighed: now,
        };
        std::thread::spawn(move || thread.work(&inbox));
        Self(news)
    }

    /// Git began to list these `dirty` files at `at`.
    pub fn saw(&self, checkout: &Checkout, dirty: Vec<RepoPath>, at: Timestamp) {
        let _ = self.0.send(News::Status { checkout: checkout.clone(), dirty, at });
    }

    pub fn worktrees_changed(&self) {
        let _ = self.0.send(News::Worktrees);
    }

    pub fn hear(&self, event: &FeedEvent, target: &Target) {
        // An agent that dies or falls silent runs no hook to say that its turn is over.
        let ended = |agent: &Agent| {
            let is_ours =
                agent.developer == target.developer && agent.place.clone == Some(target.checkout.clone_id());
            let author = Author { session: agent.session.clone(), subagent: agent.subagent.clone() };
            let is_over = matches!(agent.activity, Activity::Ended | Activity::Silent | Activity::TurnOver);
            (is_ours && is_over).then_some(News::TurnOver(author, agent.activity_since))
        };
        let news: Vec<News> = match event {
            FeedEvent::Snapshot(room) => room
                .rows
                .agents
                .values()
                .filter_map(ended)
                .chain([News::Room(room.rows.losses.values().cloned().collect())])
                .collect(),
            FeedEvent::Update(update) => (update.changes.iter())
                .filter_map(|change| match change {
                    Change::Put(Row::Loss(loss)) => Some(News::Loss(loss.clone())),
                    Change::Remove(RowKey::Loss(id)) => Some(News::LossGone(id.clone())),
                    Change::Put(Row::Agent(agent)) if agent.activity_since == update.at => ended(agent),
                    _ => None,
                })
                .collect(),
            FeedEvent::Lost { .. } | FeedEvent::Resumed => Vec::new(),
        };
        news.into_iter().for_each(|news| drop(self.0.send(news)));
    }
}

#[derive(Default)]
struct Tree {
    review: Review,
    /// The latest status, until its files are kept.
    status: Option<(Checkout, Vec<RepoPath>, Timestamp)>,
    due: Option<Instant>,
    sent: Option<ReportLosses>,
}

struct Thread {
    store: Store,
    target: Target,
    reporter: Reporter,
    trees: BTreeMap<PathBuf, Tree>,
    in_room: BTreeMap<LossId, Loss>,
    pruned: Option<Instant>,
    weighed: Instant,
}

impl Thread {
    fn work(mut self, inbox: &Receiver<News>) {
        self.hear(News::Worktrees);
        loop {
            let next = self.trees.values().filter_map(|tree| tree.due).min();
            let first = match inbox
                .recv_timeout(next.map_or(PRUNE_EVERY, |due| due.saturating_duration_since(Instant::now())))
            {
                Err(RecvTimeoutError::Disconnected) => return,
                received => received.ok(),
            };
            first.into_iter().chain(inbox.try_iter()).for_each(|news| self.hear(news));
            let ripe = self.trees.iter().filter_map(|(root, tree)| Some((tree.due?, root))).min();
            if let Some(root) = ripe.filter(|(due, _)| *due <= Instant::now()).map(|(_, root)| root.clone()) {
                let mut tree = self.trees.remove(&root).unwrap_or_default();
                let delay = self.look(&root, &mut tree).unwrap_or_else(|error| {
                    self.store.note_fault(error);
                    Some(RETRY_AFTER)
                });
                self.trees.insert(root, Tree { due: delay.map(|delay| Instant::now() + delay), ..tree });
            }
            self.prune();
        }
    }

    fn hear(&mut self, news: News) {
        let now = Some(Instant::now());
        match news {
            News::Status { checkout, dirty, at } => {
                let tree = self.trees.entry(checkout.root().into()).or_default();
                (tree.status, tree.due) = (Some((checkout, dirty, at)), now);
            }
            News::Worktrees => {
                let clone = self.target.checkout.common_dir();
                let gone: Vec<Files> = self
                    .store
                    .all_files()
                    .into_iter()
                    .filter(|it| it.common_dir() == clone && it.is_gone())
                    .collect();
                self.trees.retain(|root, _| root.exists() || gone.iter().any(|files| files.root() == root));
                gone.iter().for_each(|files| self.trees.entry(files.root().into()).or_default().due = now);
            }
            News::Room(losses) => {
                self.in_room = losses.into_iter().map(|loss| (loss.id.clone(), loss)).collect();
                self.trees.values_mut().for_each(|tree| (tree.sent, tree.due) = (None, now));
            }
            News::Loss(loss) => {
                let is_its = |tree: &&mut Tree| {
                    tree.sent.as_ref().is_some_and(|sent| sent.place.shares_checkout(&loss.place))
                };
                self.trees.values_mut().filter(is_its).for_each(|tree| tree.due = now);
                self.in_room.insert(loss.id.clone(), loss);
            }
            News::LossGone(id) => drop(self.in_room.remove(&id)),
            News::TurnOver(author, at) => {
                self.store.log(
                    self.target.checkout.common_dir(),
                    Some(&author),
                    Act::TurnOver,
                    at.min(Timestamp::now()),
                );
            }
        }
    }

    /// Says how soon to look again.
    fn look(&self, root: &std::path::Path, tree: &mut Tree) -> anyhow::Result<Option<Duration>> {
        let files = self.store.files_at(root, self.target.checkout.common_dir());
        match &tree.status {
            _ if files.is_gone() => tree.review.keep_absence(&files)?,
            Some((checkout, dirty, at)) => tree.review.keep(&files, checkout, dirty, *at)?,
            None => {}
        }
        tree.status = None;
        let delay = tree.review.judge(&files, &self.target.checkout, Timestamp::now())?;
        let mut losses = tree.review.losses(&files);
        for loss in losses.extract_if(.., |loss| {
            self.in_room.get(&loss.id).is_some_and(|row| row.state == LossState::Ignored)
        }) {
            files.close(&loss.id, loss.files.into_iter().map(|file| file.path))?;
        }
        for loss in &mut losses {
            let shares_all = self.target.shares_hand_edits();
            loss.files.retain(|file| shares_all || file.authors.iter().any(Option::is_some));
            loss.files.truncate(MAX_FILES);
        }
        losses.retain(|loss| !loss.files.is_empty());
        losses.truncate(MAX_LOSSES);

        let Some(place) = files.place() else { return Ok(delay) };
        let room_has_some = self.in_room.values().any(|loss| loss.place.shares_checkout(&place));
        let report = ReportLosses {
            developer: self.target.developer.clone(),
            place,
            is_removed: files.is_gone(),
            losses,
        };
        let is_news = match &tree.sent {
            Some(sent) => {
                (&sent.losses, sent.is_removed && !sent.losses.is_empty())
                    != (&report.losses, report.is_removed && !report.losses.is_empty())
            }
            None => room_has_some || !report.losses.is_empty(),
        };
        if is_news && !self.reporter.send(&report) {
            return Ok(Some(delay.map_or(RETRY_AFTER, |delay| delay.min(RETRY_AFTER))));
        }
        tree.sent = is_news.then_some(report).or(tree.sent.take());
        Ok(delay)
    }

    fn prune(&mut self) {
        let is_due = self.pruned.is_none_or(|pruned| pruned.elapsed() >= PRUNE_EVERY);
        if is_due || self.weighed.elapsed() >= WEIGH_EVERY {
            self.weighed = Instant::now();
            if is_due || self.store.is_over(LIMITS) {
                self.pruned = Some(Instant::now());
                self.store
                    .prune(LIMITS, Timestamp::now())
                    .unwrap_or_else(|error| self.store.note_fault(error));
            }
        }
    }
}
