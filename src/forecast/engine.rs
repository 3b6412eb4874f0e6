//! From snapshots and refs to a forecast.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::breaks::BreakFinder;
use super::changes::Differ;
use super::history::History;
use super::landed;
use super::merge::{Drivers, Merger};
use super::model::{Branches, Forecast, Options, Side};
use super::pairs::{self, Entrant};
use super::refs::{BaseTips, Joined, Refs};
use super::snapshot::Snapshot;
use crate::checkout::{Checkout, GitError, Objects, is_hash};
use crate::protocol::{Branch, BranchState, CheckoutId, CommitId, FileVerdict, Place, Work, WorkKind};

/// About this many changes of worktrees fill a private object folder.
const MAX_TRIAL_COMMITS: usize = 2_000;

/// One clone's forecasts. It keeps what the latest one worked out, so the next costs only what has changed.
pub struct Forecaster {
    objects: Objects,
    snapshots: BTreeMap<PathBuf, Snapshot>,
    merger: Merger,
    differ: Differ,
    breaks: BreakFinder,
    base: Option<(BaseTips, Joined)>,
    history: Option<(BTreeSet<CommitId>, Arc<History>)>,
}

impl Forecaster {
    /// Its private objects go in a folder of their own under `cache`.
    pub fn open(checkout: &Checkout, cache: &Path) -> Result<Self, GitError> {
        Self::with_drivers(checkout, cache, Drivers::Skip)
    }

    pub fn with_drivers(checkout: &Checkout, cache: &Path, drivers: Drivers) -> Result<Self, GitError> {
        // Later commands name the git folder outright, which skips git's test of who owns it.
        checkout.require_git()?;
        Self::in_objects(Objects::new(checkout, &cache.join("trials"))?, drivers)
    }

    /// One that can use the snapshots of another with the same `objects`.
    pub fn in_objects(objects: Objects, drivers: Drivers) -> Result<Self, GitError> {
        let merger = Merger::new(&objects, drivers)?;
        Ok(Self {
            objects,
            snapshots: BTreeMap::new(),
            merger,
            differ: Differ::default(),
            breaks: BreakFinder::default(),
            base: None,
            history: None,
        })
    }

    /// For [`Snapshot::take`], on any thread.
    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    pub fn merger(&mut self) -> &mut Merger {
        &mut self.merger
    }

    /// Replaces what is known of that worktree.
    pub fn put(&mut self, snapshot: Snapshot) {
        self.snapshots.insert(snapshot.checkout.root().to_owned(), snapshot);
    }

    pub fn remove(&mut self, root: &Path) {
        self.snapshots.remove(root);
    }

    /// Whether it is time to open another, and take the snapshots again.
    pub fn is_full(&self) -> bool {
        self.objects.commits_made() > MAX_TRIAL_COMMITS
    }

    /// The side's commit for use as real files: its unread ones are as its index has them.
    pub fn without_stand_ins(&self, side: &Side) -> Result<CommitId, GitError> {
        let snapshot =
            side.root.as_ref().filter(|_| !side.unread.is_empty()).and_then(|root| self.snapshots.get(root));
        let bare = snapshot.and_then(|snapshot| {
            snapshot.content.as_ref()?.without_stand_ins.as_ref().zip(snapshot.head.as_ref())
        });
        match bare {
            Some((tree, head)) => self.objects.commit(tree, &[head]),
            None => Ok(side.commit.clone().unwrap_or_default()),
        }
    }

    /// Looks at every worktree, then forecasts.
    pub fn survey(&mut self, options: &Options) -> Result<Forecast, GitError> {
        self.survey_reusing(options, |_| None)
    }

    /// Looks only at the worktrees for which `known` has no snapshot.
    pub fn survey_reusing(
        &mut self,
        options: &Options,
        known: impl Fn(&Checkout) -> Option<Snapshot>,
    ) -> Result<Forecast, GitError> {
        self.snapshots.clear();
        let mut worktrees = self.objects.checkout().worktrees();
        worktrees.retain(|worktree| known(worktree).map(|snapshot| self.put(snapshot)).is_none());
        let objects = &self.objects;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let take = |share: &[Checkout]| {
            share.iter().map(|worktree| Snapshot::take(objects, worktree)).collect::<Vec<_>>()
        };
        let snapshots: Vec<Snapshot> = std::thread::scope(|scope| {
            let shares = worktrees.chunks(worktrees.len().div_ceil(cores * 2).max(1));
            let threads: Vec<_> = shares.map(|share| scope.spawn(move || take(share))).collect();
            threads
                .into_iter()
                .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        snapshots.into_iter().for_each(|snapshot| self.put(snapshot));
        self.forecast(options)
    }

    /// From the snapshots that it has, and the refs as they are now.
    pub fn forecast(&mut self, options: &Options) -> Result<Forecast, GitError> {
        let refs = Refs::read(&self.objects)?;
        let mut entrants: Vec<Entrant> = self.snapshots.values().map(of_worktree).collect();
        let name = options.base.clone().or_else(|| refs.default_branch()).or_else(|| self.main_branch());
        let Some((name, tips)) = name.as_ref().and_then(|name| Some((name, refs.base_tips(name)?))) else {
            return Ok(without_base(entrants, name.as_ref()));
        };
        let (base, with_upstream) = self.base_side(name, tips)?;
        let base_commit = base.commit.clone().unwrap_or_default();
        self.merger.use_attributes_of(&base_commit);
        entrants.extend(self.branches(&refs, name, &entrants, options));
        entrants.extend(self.foreign(options)?);

        let heads = entrants.iter().filter_map(|entrant| entrant.side.work.head.clone()).collect();
        let history = self.history(&base_commit, heads)?;
        for entrant in &mut entrants {
            self.locate(&mut entrant.side, &base, &history);
        }
        self.describe(&mut entrants, &history)?;
        pairs::try_with_base(&mut self.merger, &history, &mut entrants);
        landed::set_states(
            &self.objects,
            &mut self.merger,
            &mut self.differ,
            &history,
            &mut entrants,
            options,
        )?;
        entrants.retain(|entrant| !entrant.is_optional || entrant.side.is_live());
        note_stacks(&mut entrants, &history);

        let mut base = base;
        base.work.tree = Some(history.tree(&base_commit));
        let real_head = base.work.head.as_ref().and_then(|head| history.node(head));
        base.work.changed = real_head.map(|node| node.time).unwrap_or_default();
        let mut pairs =
            pairs::try_all(&self.objects, &mut self.merger, &mut self.differ, &history, &base, &entrants)?;
        if options.breaks {
            self.breaks.find(&self.objects, &mut self.merger, &base, &entrants, &mut pairs);
        }
        pairs::add_upstream_conflicts(&mut pairs, &base, &entrants, &with_upstream);
        self.merger.sweep();
        self.differ.sweep();
        let ours = entrants.into_iter().filter(|entrant| !entrant.is_foreign).map(|entrant| entrant.side);
        let diverged_in = with_upstream.into_iter().map(|file| file.path).collect();
        Ok(Forecast { sides: std::iter::once(base).chain(ours).collect(), pairs, diverged_in })
    }

    fn main_branch(&self) -> Option<Branch> {
        self.objects.checkout().worktrees().first()?.branch()
    }

    /// The base, and where it conflicts with its own upstream.
    fn base_side(&mut self, name: &Branch, tips: BaseTips) -> Result<(Side, Vec<FileVerdict>), GitError> {
        let joined = match self.base.take().filter(|(known, _)| *known == tips) {
            Some((_, joined)) => joined,
            None => tips.joined(&self.objects, &mut self.merger)?,
        };
        // Where the two have diverged, the commit is a trial merge that no branch has.
        let head = if tips.upstream.as_ref() == Some(&joined.commit) { &tips.upstream } else { &tips.local };
        let mut side = self.of_ref(WorkKind::Base, name, &joined.commit);
        (side.work.head, side.work.base) = (head.clone(), Some(name.clone()));
        self.base = Some((tips, joined.clone()));
        Ok((side, joined.conflicts))
    }

    fn of_ref(&self, kind: WorkKind, branch: &Branch, commit: &CommitId) -> Side {
        let clone = self.objects.checkout().clone_id();
        let id = Work::id_of_ref(&clone, kind, branch);
        let place = Place {
            checkout: Some(id.clone()),
            clone: Some(clone),
            branch: Some(branch.clone()),
            worktree: None,
        };
        let work = Work { id, kind, place, head: Some(commit.clone()), ..Work::default() };
        Side { work, commit: Some(commit.clone()), ..Side::default() }
    }

    /// The branches that take part without a worktree.
    fn branches(&self, refs: &Refs, base: &Branch, worktrees: &[Entrant], options: &Options) -> Vec<Entrant> {
        let (named, takes_recent) = match &options.branches {
            Branches::Named(named) => (named, false),
            Branches::Recent(named) => (named, true),
        };
        let checked_out: BTreeSet<Branch> = worktrees.iter().map(|entrant| entrant.side.name()).collect();
        let default = refs.default_branch();
        let entrant = |(branch, tip, time): (Branch, &CommitId, _)| {
            let is_recent = takes_recent && !options.is_stale(time) && Some(&branch) != default.as_ref();
            let is_named = named.contains(&branch);
            ((is_named || is_recent) && branch != *base && !checked_out.contains(&branch)).then(|| Entrant {
                side: self.of_ref(WorkKind::Branch, &branch, tip),
                is_optional: !is_named,
                ..Entrant::default()
            })
        };
        refs.branches().filter_map(entrant).collect()
    }

    /// Other clones' work whose commit this clone has.
    fn foreign(&self, options: &Options) -> Result<Vec<Entrant>, GitError> {
        let asked: Vec<_> = options.foreign.iter().filter(|(_, commit)| is_hash(commit)).collect();
        if asked.is_empty() {
            return Ok(Vec::new());
        }
        let input: String = asked.iter().map(|(_, commit)| format!("{commit}\n")).collect();
        let listing = self
            .objects
            .git(&["cat-file", "--batch-check=%(objectname) %(objecttype)"])
            .input(input)
            .text()?;
        let entrant = |((id, _), row): (&&(CheckoutId, CommitId), &str)| {
            let commit = CommitId::from(row.strip_suffix(" commit")?);
            let work = Work { id: id.clone(), head: Some(commit.clone()), ..Work::default() };
            let side = Side { work, commit: Some(commit), ..Side::default() };
            Some(Entrant { side, is_foreign: true, is_optional: true, ..Entrant::default() })
        };
        Ok(asked.iter().zip(listing.lines()).filter_map(entrant).collect())
    }

    fn history(&mut self, base: &CommitId, heads: BTreeSet<CommitId>) -> Result<Arc<History>, GitError> {
        // Deepening a shallow clone joins histories without moving any ref.
        let holds = |(known, history): &(BTreeSet<CommitId>, Arc<History>)| {
            *known == heads && history.base == *base && history.positions.values().all(Option::is_some)
        };
        let history = match self.history.take().filter(holds) {
            Some((_, history)) => history,
            None => Arc::new(History::read(&self.objects, base, &heads)?),
        };
        self.history = Some((heads, history.clone()));
        Ok(history)
    }

    /// Fills in where `side` stands against the base.
    fn locate(&self, side: &mut Side, base: &Side, history: &History) {
        let work = &mut side.work;
        work.base = Some(base.name());
        let Some(head) = &work.head else { return };
        let Some(position) = history.position(head) else {
            let is_shallow = self.objects.checkout().common_dir().join("shallow").exists();
            let remedy = if is_shallow { " in this shallow clone; run `git fetch --unshallow`" } else { "" };
            work.problem = Some(format!("it shares no history with {}{remedy}", base.name()));
            side.commit = None;
            return;
        };
        let count = |commits: usize| u32::try_from(commits).unwrap_or(u32::MAX);
        let trial_merges = usize::from(base.commit != base.work.head);
        (work.ahead, work.behind) =
            (count(position.own.len()), count(position.behind.saturating_sub(trial_merges)));
        work.changed = work.changed.max(history.node(head).map(|node| node.time).unwrap_or_default());
        work.tree = side.commit.as_ref().map(|_| work.tree.take().unwrap_or_else(|| history.tree(head)));
        side.fork = Some(position.fork.clone());
    }

    /// Fills in each side's files.
    fn describe(&mut self, entrants: &mut [Entrant], history: &History) -> Result<(), GitError> {
        let trees = |side: &Side| Some((history.tree(side.fork.as_ref()?), side.work.tree.clone()?));
        let (readable, wanted): (Vec<_>, Vec<_>) = entrants
            .iter_mut()
            .filter_map(|entrant| trees(&entrant.side).map(|trees| (entrant, trees)))
            .unzip();
        for (Entrant { side, .. }, mut files) in
            readable.into_iter().zip(self.differ.described(&self.objects, &wanted)?)
        {
            if let Some(snapshot) = side.root.as_ref().and_then(|root| self.snapshots.get(root)) {
                files.iter_mut().for_each(|file| {
                    file.uncommitted = snapshot.uncommitted.binary_search(&file.path).is_ok()
                });
            }
            files.sort_by(|a, b| a.path.cmp(&b.path));
            side.work.files = files;
        }
        Ok(())
    }
}

fn of_worktree(snapshot: &Snapshot) -> Entrant {
    let work = Work {
        id: snapshot.checkout.id(),
        place: snapshot.place.clone(),
        head: snapshot.head.clone(),
        tree: snapshot.content.as_ref().map(|content| content.tree.clone()),
        changed: snapshot.written,
        problem: snapshot.problem.clone(),
        ..Work::default()
    };
    let side = Side {
        work,
        root: Some(snapshot.checkout.root().to_owned()),
        commit: snapshot.commit().cloned(),
        fork: None,
        uncommitted: snapshot.uncommitted.len(),
        unread: snapshot.unread.clone(),
    };
    Entrant { side, ..Entrant::default() }
}

fn without_base(entrants: Vec<Entrant>, name: Option<&Branch>) -> Forecast {
    let problem = match name {
        Some(name) => format!("there is no branch `{name}` to be its base"),
        None => "no branch is known as the base".into(),
    };
    let unknown = |Entrant { mut side, .. }| {
        side.work.problem.get_or_insert_with(|| problem.clone());
        side.work.state = if side.uncommitted > 0 { BranchState::Working } else { BranchState::Empty };
        Side { commit: None, ..side }
    };
    Forecast { sides: entrants.into_iter().map(unknown).collect(), ..Forecast::default() }
}

fn note_stacks(entrants: &mut [Entrant], history: &History) {
    let is_parent = |entrant: &&Entrant| entrant.side.is_live() && !entrant.is_foreign;
    let tips: Vec<(CheckoutId, CommitId)> = entrants
        .iter()
        .filter(is_parent)
        .filter_map(|Entrant { side, .. }| Some((side.work.id.clone(), side.work.head.clone()?)))
        .collect();
    for Entrant { side: Side { work, .. }, .. } in entrants {
        let Some(position) = work.head.as_ref().and_then(|head| history.position(head)) else { continue };
        let below =
            tips.iter().filter(|(_, tip)| Some(tip) != work.head.as_ref() && position.own.contains(tip));
        work.stacked_on = below.map(|(id, _)| id.clone()).collect();
    }
}
