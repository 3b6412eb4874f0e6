//! The scout's part: keeps what changed on disk, and decides which missing work is lost.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use super::activity::CLOCK_SLACK;
use super::cause::LONGEST_WAIT;
use super::evidence::Candidate;
use super::files::{Files, changed_at};
use super::history::{Finding, History, Missing, State};
use super::lines::Lines;
use super::store::key_of;
use super::verdict::verdict;
use crate::checkout::Checkout;
use crate::protocol::{Culprit, FoundLoss, LineCount, LossId, LostFile, RepoPath, Timestamp};

/// Time for an edit's hook to report, and for a program to finish saving.
const SETTLE: Duration = Duration::from_millis(1_200);
/// Changes with no command to tie them together are one loss if they are this close.
const SAME_EVENT: Duration = Duration::from_secs(3);
const STASH_POLL: Duration = Duration::from_secs(2);
/// A file that changed this recently could change again without its time moving.
const SAME_TICK: Duration = Duration::from_millis(50);
const MAX_FILES: usize = 5_000;
/// How many other files are searched for work that may have been moved.
const MAX_DESTINATIONS: usize = 50;

/// Enough to tell that a file has not changed.
type Stamp = Option<(u64, u64, Timestamp)>;

fn stamp(about: Option<Metadata>) -> Stamp {
    about.map(|about| (about.ino(), about.len(), changed_at(&about)))
}

/// Follows one checkout. All that it finds is in the store, so a new one goes on where the last stopped.
#[derive(Default)]
pub struct Review {
    logs: HashMap<PathBuf, (Stamp, State)>,
    /// Files that were kept as they then were on disk.
    kept: HashMap<RepoPath, Stamp>,
    head: Option<crate::protocol::CommitId>,
    pending_since: Option<Timestamp>,
    stash: Stamp,
}

impl Review {
    /// Keeps the files that git found `dirty` at `listed_at`, and those that had work before.
    pub fn keep(
        &mut self,
        files: &Files,
        checkout: &Checkout,
        dirty: &[RepoPath],
        listed_at: Timestamp,
    ) -> anyhow::Result<()> {
        let (began, listed_at) = (std::time::SystemTime::now(), listed_at - CLOCK_SLACK);
        self.read_logs(files);
        let head = checkout.head()?;
        if std::mem::replace(&mut self.head, head.clone()) != head {
            self.kept.clear();
        }
        let stamp_of = |path: &RepoPath| stamp(fs::symlink_metadata(checkout.absolute(path)).ok());
        let mut stamps: BTreeMap<RepoPath, Stamp> =
            dirty.iter().map(|path| (path.clone(), stamp_of(path))).collect();
        // A deleted file has no text to keep, and a worktree that is being removed has thousands.
        stamps.retain(|_, stamp| stamp.is_some());
        if stamps.len() > MAX_FILES {
            let mut newest_first: Vec<_> = stamps.into_iter().collect();
            newest_first.sort_by_key(|(_, stamp)| std::cmp::Reverse(stamp.map(|(.., at)| at)));
            stamps = newest_first.into_iter().take(MAX_FILES).collect();
            let root = files.root.display();
            files.store.note_fault(format_args!(
                "{root} has over {MAX_FILES} uncommitted files: have git ignore some"
            ));
        }
        let dirty: BTreeSet<&RepoPath> = dirty.iter().collect();
        let mut clean = Vec::new();
        for path in self.states().filter(|state| !state.is_at_rest()).map(|state| &state.path) {
            let stamp = *stamps.entry(path.clone()).or_insert_with(|| stamp_of(path));
            if !dirty.contains(path) && stamp.is_some_and(|(.., at)| at < listed_at) {
                clean.push(path.clone());
            }
        }
        // A file may be written first, and only then be given to `.gitignore`.
        let ignored: Vec<RepoPath> = clean.extract_if(.., |path| checkout.is_ignored(path)).collect();
        stamps.retain(|path, _| !ignored.contains(path));
        files.store.erase_files(files, &ignored)?;
        self.kept.retain(|path, stamp| stamps.get(path) == Some(stamp));
        let changed: Vec<RepoPath> =
            stamps.keys().filter(|path| !self.kept.contains_key(path)).cloned().collect();
        let settled = Timestamp::now() - SAME_TICK;
        files.compare_with_head(checkout, &changed)?;
        // Git may hold a file in another form than its bytes on disk, so its word that one is clean counts.
        for path in &clean {
            let at_rest = |state: State| State { work: Vec::new(), compared_with: None, ..state };
            files.update(path, |_, latest| {
                Ok(latest.filter(|state| state.version.at < listed_at).map(at_rest))
            })?;
        }
        self.kept =
            stamps.into_iter().filter(|(_, stamp)| stamp.is_none_or(|(.., at)| at < settled)).collect();
        if files.folder.exists() { files.note_look(checkout, began) } else { Ok(()) }
    }

    /// For a work tree that is gone: each of its files is.
    pub fn keep_absence(&mut self, files: &Files) -> anyhow::Result<()> {
        self.read_logs(files);
        let mut present = self.states().filter(|state| !state.work.is_empty());
        present.try_for_each(|State { path, .. }| {
            files.catch_up(path)?;
            // The deletion must not count as an edit, or a new worktree in this place would seem to undo it.
            files
                .update(path, |_, latest| Ok(latest.map(|state| State { work: Vec::new(), ..state })))
                .map(drop)
        })
    }

    fn read_logs(&mut self, files: &Files) {
        let mut known = std::mem::take(&mut self.logs);
        for entry in files.log_files() {
            let (file, now) = (entry.path(), stamp(entry.metadata().ok()));
            let unchanged = known.remove(&file).filter(|(then, _)| *then == now).map(|(_, state)| state);
            let read = || History::read(&file).latest().inspect(|state| _ = self.kept.remove(&state.path));
            if let Some(state) = unchanged.or_else(read) {
                self.logs.insert(file, (now, state));
            }
        }
    }

    fn states(&self) -> impl Iterator<Item = &State> {
        self.logs.values().map(|(_, state)| state)
    }

    fn missing(&self) -> impl Iterator<Item = (&RepoPath, &Missing)> {
        self.states().flat_map(|state| state.missing.iter().map(|missing| (&state.path, missing)))
    }

    /// Once the files have stopped changing, asks git whether it has the missing work. Says how soon to call again.
    /// `clone` is any work tree of the repository that still exists.
    pub fn judge(
        &mut self,
        files: &Files,
        clone: &Checkout,
        now: Timestamp,
    ) -> anyhow::Result<Option<Duration>> {
        self.read_logs(files);
        let own = files.checkout();
        let stash = stamp(
            ["logs/refs/stash", "reftable/tables.list"]
                .iter()
                .find_map(|it| fs::metadata(files.common_dir.join(it)).ok()),
        );
        let is_due = |missing: &Missing| match missing.finding {
            Finding::Pending => true,
            Finding::Stashed => stash != self.stash || stash.is_none(),
            Finding::Lost { .. } => false,
        };
        let due: Vec<(RepoPath, Missing)> = self
            .missing()
            .filter(|(_, missing)| is_due(missing))
            .map(|(path, missing)| (path.clone(), missing.clone()))
            .collect();
        if !due.is_empty() {
            let waited = now.since(*self.pending_since.get_or_insert(now));
            let is_unsettled = |(path, missing): &(RepoPath, Missing)| {
                let blame = files.activity().blame(&files.root, path, missing.when);
                now.since(missing.when.at) < SETTLE
                    || blame.culprits().iter().any(|it| files.activity().is_still_running(it, now))
            };
            let is_busy =
                own.as_ref().is_some_and(Checkout::is_being_written) || due.iter().any(is_unsettled);
            if waited < SETTLE / 4 || (is_busy && waited < LONGEST_WAIT) {
                return Ok(Some(SETTLE / 4));
            }
            self.decide(files, own.as_ref().unwrap_or(clone), &due, now)?;
            self.read_logs(files);
        }
        (self.pending_since, self.stash) = (None, stash);
        let wait_for = |(_, missing): (_, &Missing)| match missing.finding {
            Finding::Pending => Some(SETTLE / 4),
            Finding::Stashed => Some(STASH_POLL),
            Finding::Lost { .. } => None,
        };
        Ok(self.missing().filter_map(wait_for).min())
    }

    fn decide(
        &self,
        files: &Files,
        git: &Checkout,
        due: &[(RepoPath, Missing)],
        now: Timestamp,
    ) -> anyhow::Result<()> {
        let paths: Vec<RepoPath> = due.iter().map(|(path, _)| path.clone()).collect();
        let stored = git.stored_texts(&paths)?;
        let earliest =
            due.iter().map(|(_, missing)| missing.when.at - missing.when.doubt).min().unwrap_or(now);
        let written_since = self
            .states()
            .filter(|state| state.version.at + SETTLE >= earliest && !paths.contains(&state.path));
        let mut others: Vec<Vec<u8>> = written_since
            .filter_map(|state| state.version.text(&files.store))
            .take(MAX_DESTINATIONS)
            .collect();
        others.extend(git.added_by_head(earliest - SETTLE, MAX_DESTINATIONS)?);
        if files.is_gone() {
            // `git worktree move` has taken the files along.
            let trees = git.worktrees();
            let elsewhere = paths.iter().flat_map(|path| trees.iter().map(move |tree| (tree, path)));
            let moved = elsewhere.filter(|(tree, _)| files.was_moved_to(tree));
            others.extend(moved.filter_map(|(tree, path)| tree.read(path)));
        }
        let others: Vec<Candidate> = others.iter().map(|text| Candidate::of(Some(text))).collect();

        let mut uncaused = self.missing().find_map(|(_, missing)| match &missing.finding {
            Finding::Lost { id, culprits }
                if culprits.is_empty() && missing.when.at + SAME_EVENT >= earliest =>
            {
                Some(id.clone())
            }
            _ => None,
        });
        for (path, missing) in due {
            let mut verdict = verdict(files, path, missing, &stored, &others, now);
            if let Some(Missing { finding: Finding::Lost { id, culprits }, when, .. }) = &mut verdict {
                let name =
                    |cause: String| LossId::from(format!("lost-{:.7}", key_of(&files.root.join(cause))));
                *id = match culprits.first() {
                    Some(Culprit { author, since, .. }) => name(format!("{} {}", author.session, since.0)),
                    None => uncaused.get_or_insert_with(|| name(when.at.0.to_string())).clone(),
                };
            }
            // While git was asked, the work may have come back.
            files.catch_up(path)?;
            files.update(path, |_, latest| {
                Ok(latest.map(|mut state| {
                    let judged = |part: Missing| if part == *missing { verdict.take() } else { Some(part) };
                    state.missing =
                        std::mem::take(&mut state.missing).into_iter().filter_map(judged).collect();
                    state
                }))
            })?;
        }
        Ok(())
    }

    /// The open losses, as a room is told of them.
    pub fn losses(&self, files: &Files) -> Vec<FoundLoss> {
        let mut losses = BTreeMap::<&LossId, FoundLoss>::new();
        let mut parts: Vec<_> = self.missing().collect();
        parts.sort_by_key(|(path, missing)| (*path, missing.kept.number));
        for (path, missing) in parts {
            let Finding::Lost { id, culprits } = &missing.finding else { continue };
            let text = missing.kept.content.as_ref().map(|hash| files.store.text(hash));
            let is_kept = text.as_ref().is_none_or(Option::is_some);
            let text = text.flatten();
            let sizes = missing.work.iter().map(|edit| edit.size(&Lines::of(text.as_deref())));
            let lines: LineCount = sizes.sum();
            let authors: BTreeSet<_> = missing.work.iter().map(|edit| edit.credit.author.clone()).collect();
            let loss = losses.entry(id).or_insert_with(|| FoundLoss {
                id: id.clone(),
                culprits: culprits.clone(),
                files: Vec::new(),
            });
            loss.files.push(LostFile {
                path: path.clone(),
                authors: authors.into_iter().collect(),
                lines,
                is_kept,
            });
        }
        losses.into_values().collect()
    }
}

impl Files {
    /// Gives up a loss, which a person has ignored or restored. Its versions stay until they are pruned.
    pub fn close(&self, loss: &LossId, paths: impl IntoIterator<Item = RepoPath>) -> anyhow::Result<()> {
        let without = |mut state: State| {
            state.missing.retain(|part| !part.is_part_of(loss));
            state
        };
        paths
            .into_iter()
            .try_for_each(|path| self.update(&path, |_, latest| Ok(latest.map(without))).map(drop))
    }
}
