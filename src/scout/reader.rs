//! The job of one worktree: take a snapshot of it, say who changed what, and hand the snapshot on
//! to the forecast.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::edits::{Edits, HOOKS_FIRST};
use super::look::Look;
use super::outbox;
use super::schedule::lock;
use super::shared::{RoomView, Shared};
use super::state::{Stamp, TreeState};
use super::tree::{Reading, SETTLE, Tree};
use crate::forecast::Snapshot;
use crate::protocol::request::ReportWorktree;
use crate::protocol::{CommitId, Feature, RepoPath, Rows, Seq, Timestamp};

const RETRY_AFTER_FAILURE: Duration = Duration::from_secs(30);
/// How long a report takes to come back on the feed.
const FEED_LAG: Duration = Duration::from_secs(1);
/// File times move in ticks.
const TICK: Duration = Duration::from_millis(20);
/// After a reading, changes on disk wait this many times as long as it took, within these bounds.
const REST_FACTOR: u32 = 10;
const SHORTEST_REST: Duration = Duration::from_millis(400);
const LONGEST_REST: Duration = Duration::from_secs(3);

struct Reader<'a> {
    shared: &'a Shared,
    tree: &'a Tree,
    /// The latest reading, and when it began.
    last: Option<(Arc<Reading>, SystemTime)>,
    edits: Edits,
    /// The head and the commits that were last compared with its history.
    compared: Option<(CommitId, BTreeSet<CommitId>)>,
}

pub fn run(shared: &Shared, tree: &Tree) {
    let mut reader = Reader { shared, tree, last: None, edits: Edits::default(), compared: None };
    while tree.schedule.wait() && !shared.has_stopped() {
        let started = Instant::now();
        let outcome = reader.look();
        tracing::debug!(
            ms = started.elapsed().as_millis(),
            "looked at {}: {outcome}",
            tree.checkout.root().display()
        );
    }
}

impl Reader<'_> {
    /// Says what came of it, for the log.
    fn look(&mut self) -> String {
        // The feed asks for a look before it shows an edit's row, so `wanted` has each edit up to this one.
        let rows = self.shared.room().rows;
        let here = rows.touches.values().filter(|touch| touch.place.checkout.as_ref() == Some(&self.tree.id));
        let seen = here.map(|touch| touch.seq).max().unwrap_or_default();
        drop(rows);
        let (has_changed, edited) = {
            let mut wanted = lock(&self.tree.wanted);
            (std::mem::take(&mut wanted.has_changed), std::mem::take(&mut wanted.edited))
        };
        if (has_changed || edited.iter().any(|path| !self.has_read(path))) && !self.read() {
            lock(&self.tree.wanted).has_changed = true;
            return "git is not ready".into();
        }
        let Some((reading, _)) = self.last.clone() else { return "nothing to read".into() };
        let room = self.shared.room();
        let look = Look {
            checkout: &self.tree.checkout,
            status: &reading.state,
            rows: &room.rows,
            now: room.now(),
            hand_edits: self.shared.target.shares_hand_edits(),
            developer: &self.shared.target.developer,
            next_look: Cell::new(None),
        };
        // The room names a file's author by the report of its edit, so that goes before the forecast.
        let reported =
            if room.is_live && reading.state.is_complete { self.report_edits(&look, &room) } else { 0 };
        let is_held_back =
            awaits_a_hook(&look) || is_losing_files(&look, self.tree.found().reading.as_deref());
        if !is_held_back {
            self.publish(&reading, seen);
        }
        look.next_look.get().into_iter().for_each(|delay| self.tree.schedule.after(delay));
        self.shared.reporter.down_until().into_iter().for_each(|time| self.tree.schedule.at(time));
        match &reading.snapshot.problem {
            Some(problem) => problem.clone(),
            None if is_held_back => "it is still changing".into(),
            None => format!("{} uncommitted, {reported} newly reported", reading.state.dirty.len()),
        }
    }

    /// Whether the file is as the latest reading found it.
    fn has_read(&self, path: &RepoPath) -> bool {
        let stamp = Stamp::of(&self.tree.checkout, path);
        self.last.as_ref().is_some_and(|(reading, began)| match reading.state.dirty.get(path) {
            Some(known) => *known == stamp,
            None => stamp.is_just_before(*began - TICK, Duration::MAX),
        })
    }

    /// False while git is changing the worktree, when its files are neither the old ones nor the new.
    fn read(&mut self) -> bool {
        let Tree { checkout, schedule, wanted, .. } = self.tree;
        // The forecast job asks again once it has a place for snapshots.
        let Some(objects) = lock(&self.shared.objects).clone() else { return false };
        let (asked, changes) = (Timestamp::now(), lock(wanted).changes);
        let taken = self.shared.in_turn(|| {
            let (started, began, index) = (Instant::now(), SystemTime::now(), checkout.index_written_at());
            let snapshot = (!checkout.is_being_written()).then(|| Snapshot::take(&objects, checkout))?;
            let rest = (started.elapsed() * REST_FACTOR).clamp(SHORTEST_REST, LONGEST_REST);
            lock(wanted).rest_until = Some(Instant::now() + rest);
            (!checkout.is_being_written() && checkout.index_written_at() == index)
                .then_some((snapshot, began))
        });
        let Some((snapshot, began)) = taken else {
            schedule.after(SETTLE);
            return false;
        };
        let state = TreeState::of(&snapshot);
        if let Some(problem) = snapshot.problem.as_ref().filter(|_| !state.is_complete && state.has_index) {
            if self.last.as_ref().is_none_or(|(last, _)| last.state.is_complete) {
                tracing::warn!("{}: {problem}", checkout.root().display());
            }
            lock(wanted).has_changed = true;
            schedule.after(RETRY_AFTER_FAILURE);
        }
        if state.is_complete {
            self.shared.keeper.saw(checkout, state.dirty.keys().cloned().collect(), asked);
        }
        self.last = Some((Arc::new(Reading { snapshot, objects: objects.path(), state, changes }), began));
        true
    }

    /// Says how many files it reported.
    fn report_edits(&mut self, look: &Look, room: &RoomView) -> usize {
        let Shared { dirs, target, reporter, .. } = self.shared;
        // Until the feed shows the edits that hooks could not deliver, they look like work that no tool names.
        if room.caught_up.is_some_and(|sent| sent.elapsed() < FEED_LAG)
            || outbox::waiting(dirs, &target.address) > 0
        {
            look.look_again_in(FEED_LAG);
            return 0;
        }
        let takes_reports = room.kind.has(Feature::WorktreeReports);
        let report = ReportWorktree {
            developer: target.developer.clone(),
            place: look.status.place.clone(),
            hand_edits: look.hand_edits,
            contains: takes_reports.then(|| self.contained(look)).flatten(),
            // Last, since the files' ages say whose command wrote them.
            files: self.edits.observe(look),
        };
        let count = report.files.len();
        let is_delivered = match takes_reports {
            true => (count == 0 && report.contains.is_none()) || reporter.send(&report),
            false => reporter.send_as_events(report),
        };
        if is_delivered {
            self.edits.confirm(look);
            return count;
        }
        self.compared = None;
        0
    }

    /// Of the commits that the room knows only from events, those that this worktree has. `None` if
    /// the room knows that already.
    fn contained(&mut self, look: &Look) -> Option<Vec<CommitId>> {
        let asked = (look.status.head.clone()?, commits_without_work(look.rows));
        if self.compared.as_ref() == Some(&asked) {
            return None;
        }
        let contained = look.checkout.in_history_of(&asked.0, &asked.1).ok()?;
        self.compared = Some(asked);
        let stored = look.rows.histories.get(&self.tree.id).map_or(&[][..], |history| &history.contains[..]);
        (contained != stored).then_some(contained)
    }

    fn publish(&self, reading: &Arc<Reading>, seen: Seq) {
        let mut found = lock(&self.tree.found);
        let earlier = found.reading.replace(Arc::clone(reading));
        let (was, is) = (earlier.as_ref().map(|earlier| &earlier.state), &reading.state);
        if was.is_some_and(|was| {
            was.head == is.head && was.dirty.keys().any(|path| !is.dirty.contains_key(path))
        }) {
            found.emptied = Some(Instant::now());
        }
        let is_same = earlier.as_ref().is_some_and(|earlier| {
            (&earlier.state, &earlier.objects, &earlier.snapshot.problem)
                == (is, &reading.objects, &reading.snapshot.problem)
                && earlier.snapshot.commit() == reading.snapshot.commit()
        });
        if std::mem::replace(&mut found.seen, seen) != seen || !is_same {
            self.shared.forecast.now();
        }
    }
}

/// A checkout with a scout has a row of work, which says more than a list of commits can.
fn commits_without_work(rows: &Rows) -> BTreeSet<CommitId> {
    let touches = rows.touches.values();
    let unscouted =
        touches.filter(|touch| touch.place.checkout.as_ref().is_none_or(|id| !rows.works.contains_key(id)));
    unscouted.filter_map(|touch| touch.commit.clone()).collect()
}

/// An agent's tool has just written a file, and its hook is about to say so.
fn awaits_a_hook(look: &Look) -> bool {
    let awaits =
        look.status.dirty.iter().any(|(path, stamp)| stamp.age() < HOOKS_FIRST && look.is_being_edited(path));
    if awaits {
        look.look_again_in(HOOKS_FIRST / 4);
    }
    awaits
}

/// A worktree that is being removed loses its files one by one, and that deletes nothing from its branch.
fn is_losing_files(look: &Look, published: Option<&Reading>) -> bool {
    // A missing file has its folder's time, so one that went long ago may look recent.
    let was_missing = |path: &RepoPath| {
        published.is_none_or(|it| it.state.dirty.get(path).is_some_and(|stamp| stamp.is_missing()))
    };
    let is_reported =
        |path: &RepoPath| look.rows.touches_of(path).any(|touch| look.is_here(touch.place.checkout.as_ref()));
    let recent: Vec<_> = look.status.dirty.iter().filter(|(_, stamp)| stamp.age() < HOOKS_FIRST).collect();
    let is_losing = recent.iter().all(|(_, stamp)| stamp.is_missing())
        && recent.iter().any(|(path, _)| !is_reported(path) && !was_missing(path));
    if is_losing {
        look.look_again_in(HOOKS_FIRST / 4);
    }
    is_losing
}
