//! The job that merges a clone's work on trial, and tells the room.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::branches::Settler;
use super::edits::HOOKS_FIRST;
use super::schedule::lock;
use super::shared::{Latest, RoomView, Shared};
use super::tree::{Found, Tree};
use crate::checkout::GitError;
use crate::forecast::{Branches, Forecast, Forecaster, Options, Refs};
use crate::protocol::request::ReportForecast;
use crate::protocol::{
    Branch, BranchState, CheckoutId, CloneId, CommitId, Feature, Place, RepoPath, Rows, Seq, Touch, Work,
    WorkKind,
};

/// Work grows stale with no event to say so.
const REVIEW_EVERY: Duration = Duration::from_hours(1);
const RETRY_AFTER_FAILURE: Duration = Duration::from_secs(30);
/// How long a forecast waits for a worktree's first reading. After that its row says that it is unread.
const FIRST_READING: Duration = Duration::from_secs(5);

struct Job<'a> {
    shared: &'a Shared,
    clone: CloneId,
    forecaster: Option<Forecaster>,
    /// What the forecaster has a snapshot of.
    latest: Option<Arc<Latest>>,
    unread_since: Option<Instant>,
    settler: Settler,
    /// The agents' branches from before the clone was moved.
    inherited: BTreeSet<Branch>,
    /// With the generation of the room that it went to.
    sent: Option<(u64, ReportForecast)>,
}

pub fn run(shared: &Shared) {
    let clone = shared.target.checkout.clone_id();
    let mut job = Job {
        shared,
        clone,
        forecaster: None,
        latest: None,
        unread_since: None,
        settler: Settler::default(),
        inherited: BTreeSet::new(),
        sent: None,
    };
    let mut has_followed_move = false;
    shared.forecast.now();
    while shared.forecast.wait() {
        let trees: Vec<_> = shared.trees().into_iter().map(|tree| (tree.found(), tree)).collect();
        let room = shared.room();
        if room.is_live && room.kind.has(Feature::WorktreeReports) && !has_followed_move {
            has_followed_move = super::moves::follow(shared, |earlier| {
                job.inherited.extend(agents_branches(&room.rows, earlier))
            });
        }
        if let Err(error) = job.forecast(&trees, &room) {
            tracing::warn!("no forecast for {}: {error}", shared.target.checkout.name());
            job.report_failure(&trees, &room, &error);
            shared.forecast.after(RETRY_AFTER_FAILURE);
        }
        shared.forecast.at(shared.reporter.down_until().unwrap_or_else(|| Instant::now() + REVIEW_EVERY));
    }
}

impl Job<'_> {
    fn forecast(&mut self, trees: &[(Found, Arc<Tree>)], room: &RoomView) -> Result<(), GitError> {
        let (shared, started) = (self.shared, Instant::now());
        let forecaster = match self.forecaster.take().filter(|forecaster| !forecaster.is_full()) {
            Some(forecaster) => self.forecaster.insert(forecaster),
            None => {
                let forecaster = Forecaster::open(&shared.target.checkout, shared.dirs.cache())?;
                *lock(&shared.objects) = Some(forecaster.objects().clone());
                shared.trees().iter().for_each(|tree| tree.read_at_once());
                self.latest = None;
                self.forecaster.insert(forecaster)
            }
        };
        let objects = forecaster.objects().path();
        let current = |(found, tree): &(Found, Arc<Tree>)| {
            Some((tree.id.clone(), found.reading.clone().filter(|it| it.objects == objects)?))
        };
        let readings: BTreeMap<_, _> = trees.iter().filter_map(current).collect();
        let mut unread: Vec<&Tree> =
            trees.iter().map(|(_, tree)| &**tree).filter(|tree| !readings.contains_key(&tree.id)).collect();
        self.unread_since = (!unread.is_empty()).then(|| self.unread_since.unwrap_or(started));
        if let Some(patience) =
            self.unread_since.map(|since| since + FIRST_READING).filter(|until| *until > started)
        {
            shared.forecast.at(patience);
            // A new worktree can be left out meanwhile. Leaving out a known one would close its collisions.
            if self.latest.is_none() || unread.iter().any(|tree| room.rows.works.contains_key(&tree.id)) {
                return Ok(());
            }
            unread.clear();
        }
        if trees.is_empty() || !room.is_live {
            return Ok(());
        }

        for (id, earlier) in self.latest.iter().flat_map(|latest| &latest.readings) {
            if !readings.contains_key(id) {
                forecaster.remove(earlier.snapshot.checkout.root());
            }
        }
        readings.values().for_each(|reading| forecaster.put(reading.snapshot.clone()));
        let takes_reports = room.kind.has(Feature::WorktreeReports);
        let kept = &agents_branches(&room.rows, &self.clone) | &self.inherited;
        let mut options = Options::of(&room.rows.settings);
        let mut named: BTreeSet<Branch> = kept.iter().chain(self.settler.followed()).cloned().collect();
        if !takes_reports {
            // Such a room has no rows that say which branches are its agents'.
            let is_recent = |time| options.stale_after.is_none_or(|limit| options.now.since(time) <= limit);
            let refs = Refs::read(forecaster.objects())?;
            named.extend(refs.branches().filter(|(_, _, time)| is_recent(*time)).map(|(branch, ..)| branch));
        }
        options.branches = Branches::Named(named.into_iter().collect());
        options.foreign = foreign_heads(&room.rows, &self.clone);
        options.breaks = takes_reports;
        // Whether or not that succeeds, these are the snapshots that it has.
        self.latest = Some(Arc::new(Latest { forecast: Forecast::default(), readings: readings.clone() }));
        let mut forecast = forecaster.forecast(&options)?;
        let all = forecast.works();

        let is_left_out = |work: &Work| {
            let is_an_agents = work.place.branch.as_ref().is_some_and(|branch| kept.contains(branch));
            let is_unread = unread.iter().any(|tree| tree.checkout.branch() == work.place.branch);
            // The room hears of a landing once, and then has no more use for the row.
            let is_known_as_unlanded =
                room.rows.works.get(&work.id).is_some_and(|known| known.state != BranchState::Landed);
            let is_over = work.state == BranchState::Empty
                || (work.state == BranchState::Landed && !is_known_as_unlanded);
            work.kind == WorkKind::Branch && (!is_an_agents || is_unread || is_over)
        };
        let left_out: BTreeSet<&CheckoutId> =
            all.iter().filter(|work| is_left_out(work)).map(|work| &work.id).collect();
        let forks = forecast
            .sides
            .iter()
            .filter_map(|side| Some((side.work.id.clone(), side.fork.clone()?)))
            .collect();
        forecast.sides.retain(|side| !left_out.contains(&side.work.id));
        forecast.pairs.retain(|pair| !(left_out.contains(&pair.trial.a) || left_out.contains(&pair.trial.b)));
        tracing::debug!(
            ms = started.elapsed().as_millis(),
            "forecast: {} sides, {} pairs",
            forecast.sides.len(),
            forecast.pairs.len()
        );
        if takes_reports {
            let mut works = forecast.works();
            works.extend(unread.iter().map(|tree| unknown(tree, "git has not finished reading it".into())));
            let mut report = ReportForecast {
                works,
                trials: forecast.trials(),
                seen: self.seen(trees, &room.rows),
                ..self.empty_report()
            };
            if !shared.target.shares_hand_edits() {
                withhold_hand_edits(&mut report, &room.rows);
            }
            self.send(report, room);
            *lock(&shared.latest) = Some(Arc::new(Latest { forecast, readings: readings.clone() }));
            shared.radar.now();
        }
        self.settler.settle(shared, &all, &forks, &readings, &options)
    }

    /// The room may take an edit up to this one as undone, if no file of the forecast shows it.
    fn seen(&self, trees: &[(Found, Arc<Tree>)], rows: &Rows) -> Seq {
        // A stash is often popped a moment later, and then its edits are still their authors'.
        let emptied = trees.iter().filter_map(|(found, _)| found.emptied).max();
        if let Some(sure) = emptied.map(|time| time + HOOKS_FIRST).filter(|sure| *sure > Instant::now()) {
            self.shared.forecast.at(sure);
            return Seq::default();
        }
        // A worktree may be so new that it has no job yet.
        let unread =
            self.shared.target.checkout.worktrees().into_iter().map(|tree| (tree.id(), Seq::default()));
        let read: BTreeMap<CheckoutId, Seq> =
            unread.chain(trees.iter().map(|(found, tree)| (tree.id.clone(), found.seen))).collect();
        let ours = || rows.touches.values().filter(|touch| touch.place.clone.as_ref() == Some(&self.clone));
        let is_unread = |touch: &&Touch| {
            touch.place.checkout.as_ref().and_then(|id| read.get(id)).is_some_and(|seen| touch.seq > *seen)
        };
        let first_unread = ours().filter(is_unread).map(|touch| touch.seq).min();
        ours()
            .map(|touch| touch.seq)
            .filter(|seq| first_unread.is_none_or(|first| *seq < first))
            .max()
            .unwrap_or_default()
    }

    /// "Could not find out" must not look like "nothing there".
    fn report_failure(&mut self, trees: &[(Found, Arc<Tree>)], room: &RoomView, error: &GitError) {
        if room.is_live && room.kind.has(Feature::WorktreeReports) && !trees.is_empty() {
            let of_refs = room.rows.works.values().filter(|work| {
                work.kind != WorkKind::Worktree && work.place.clone.as_ref() == Some(&self.clone)
            });
            let of_refs = of_refs.map(|work| Work { problem: Some(error.to_string()), ..work.clone() });
            let works =
                trees.iter().map(|(_, tree)| unknown(tree, error.to_string())).chain(of_refs).collect();
            self.send(ReportForecast { works, ..self.empty_report() }, room);
        }
    }

    fn empty_report(&self) -> ReportForecast {
        let (developer, clone) = (self.shared.target.developer.clone(), self.clone.clone());
        ReportForecast { developer, clone, seen: Seq::default(), works: Vec::new(), trials: Vec::new() }
    }

    fn send(&mut self, mut report: ReportForecast, room: &RoomView) {
        // Git's messages may name folders on this machine, which a room is not told of.
        for problem in report.works.iter_mut().filter_map(|work| work.problem.as_mut()) {
            *problem = without_folders(problem);
        }
        let report = (room.generation, report);
        if self.sent.as_ref() != Some(&report) {
            self.sent = self.shared.reporter.send(&report.1).then_some(report);
        }
    }
}

fn without_folders(message: &str) -> String {
    let shorten = |word: &str| match (word.find('/'), word.rfind('/')) {
        (Some(first), Some(last)) if word[..first].chars().all(|c| c.is_ascii_punctuation()) => {
            format!("{}…{}", &word[..first], &word[last..])
        }
        _ => word.to_owned(),
    };
    message.split(' ').map(shorten).collect::<Vec<_>>().join(" ")
}

fn unknown(tree: &Tree, problem: String) -> Work {
    Work { id: tree.id.clone(), place: tree.checkout.place(), problem: Some(problem), ..Work::default() }
}

/// The branches that count with no worktree: those that an agent has been on, or that had a linked
/// worktree. The room's rows carry them from each forecast to the next, and across restarts.
fn agents_branches(rows: &Rows, clone: &CloneId) -> BTreeSet<Branch> {
    let agents = rows.agents.values().filter(|agent| !agent.product.is_pseudo());
    let by_agent =
        |touch: &&Touch| rows.agents.get(&touch.agent).is_some_and(|agent| !agent.product.is_pseudo());
    let edited = rows.touches.values().filter(by_agent).map(|touch| &touch.place);
    let works =
        rows.works.values().filter(|work| work.kind == WorkKind::Branch || work.place.worktree.is_some());
    let places = agents.map(|agent| &agent.place).chain(edited).chain(works.map(|work| &work.place));
    places
        .filter(|place: &&Place| place.clone.as_ref() == Some(clone))
        .filter_map(|place| place.branch.clone())
        .collect()
}

/// Other clones' work that is all in one commit, which this clone may have fetched.
fn foreign_heads(rows: &Rows, clone: &CloneId) -> Vec<(CheckoutId, CommitId)> {
    let is_committed = |work: &&Work| {
        work.place.clone.as_ref() != Some(clone)
            && work.problem.is_none()
            && !work.files.is_empty()
            && work.files.iter().all(|file| !file.uncommitted)
    };
    rows.works
        .values()
        .filter(is_committed)
        .filter_map(|work| Some((work.id.clone(), work.head.clone()?)))
        .collect()
}

/// Takes out the uncommitted files that no agent has edited.
fn withhold_hand_edits(report: &mut ReportForecast, rows: &Rows) {
    let mut withheld = BTreeSet::<(CheckoutId, RepoPath)>::new();
    for Work { id, files, .. } in &mut report.works {
        let is_an_agents = |path: &RepoPath| {
            rows.all_touches_of(path)
                .any(|touch| !touch.is_unreported() && touch.place.checkout.as_ref() == Some(&*id))
        };
        let by_hand = files.extract_if(.., |file| file.uncommitted && !is_an_agents(&file.path));
        withheld.extend(by_hand.map(|file| (id.clone(), file.path)));
    }
    for trial in &mut report.trials {
        let sides = [&trial.a, &trial.b];
        trial.files.retain(|file| {
            !sides.iter().any(|side| withheld.contains(&((*side).clone(), file.path.clone())))
        });
    }
    report.trials.retain(|trial| !trial.files.is_empty());
}
