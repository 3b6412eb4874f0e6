//! Which sides are merged on trial, and whose each conflict is.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::changes::{Changes, Differ};
use super::history::History;
use super::merge::{Merged, Merger, Outcome};
use super::model::{Pair, Side};
use crate::checkout::{GitError, Objects};
use crate::protocol::{CommitId, FileVerdict, Merge, RepoPath, Trial};

/// A side while its forecast is worked out.
#[derive(Default)]
pub struct Entrant {
    pub side: Side,
    /// Another clone's. It has no row here, and meets only our own sides.
    pub is_foreign: bool,
    /// It is left out unless it has something to land.
    pub is_optional: bool,
    /// Merged with the base, itself being "ours". `None` if it has changed nothing.
    pub with_base: Option<Outcome>,
}

impl Entrant {
    pub fn commit(&self) -> &CommitId {
        static NONE: std::sync::LazyLock<CommitId> = std::sync::LazyLock::new(CommitId::default);
        self.side.commit.as_ref().unwrap_or(&NONE)
    }

    fn merged_with_base(&self) -> Option<&Arc<Merged>> {
        self.with_base.as_ref()?.as_ref().ok()
    }

    fn conflicts_with_base_in(&self, path: &RepoPath) -> bool {
        self.merged_with_base().is_some_and(|merged| merged.files.iter().any(|file| file.path == *path))
    }

    fn changes(&self, path: &RepoPath) -> bool {
        self.side.work.files.binary_search_by(|file| file.path.cmp(path)).is_ok()
    }
}

pub fn try_with_base(merger: &mut Merger, history: &History, entrants: &mut [Entrant]) {
    let mut behind = Vec::new();
    for entrant in entrants.iter_mut().filter(|entrant| !entrant.side.work.files.is_empty()) {
        match entrant.side.work.tree.clone() {
            Some(tree) if entrant.side.fork.as_ref() == Some(&history.base) && merger.refusal().is_none() => {
                entrant.with_base = Some(Ok(Arc::new(Merged { tree, is_clean: true, files: Vec::new() })));
            }
            _ => behind.push(entrant),
        }
    }
    let wanted: Vec<_> =
        behind.iter().map(|entrant| (entrant.commit().clone(), history.base.clone())).collect();
    for (entrant, outcome) in behind.into_iter().zip(merger.merge_all(&wanted)) {
        entrant.with_base = Some(outcome);
    }
}

pub fn try_all(
    objects: &Objects,
    merger: &mut Merger,
    differ: &mut Differ,
    history: &History,
    base: &Side,
    entrants: &[Entrant],
) -> Result<Vec<Pair>, GitError> {
    let live: Vec<&Entrant> = entrants.iter().filter(|entrant| entrant.side.is_live()).collect();
    // What each would change in today's base; or, where that is unknown, what the base has changed under it.
    let base_tree = history.tree(&history.base);
    let trees = |entrant: &&Entrant| match entrant.merged_with_base() {
        Some(merged) => (base_tree.clone(), merged.tree.clone()),
        None => (history.tree(entrant.side.fork.as_ref().unwrap_or(&history.base)), base_tree.clone()),
    };
    let changes = differ.files(objects, &live.iter().map(trees).collect::<Vec<_>>())?;
    let footprints: Vec<Footprint> =
        live.iter().zip(&changes).map(|(entrant, changes)| Footprint::of(entrant, changes)).collect();

    let mut pairs = Vec::new();
    for (entrant, changes) in live.iter().zip(&changes).filter(|(entrant, _)| !entrant.is_foreign) {
        let common = changes.iter().map(|change| &change.path).filter(|path| entrant.changes(path));
        let outcome = entrant.with_base.clone().unwrap_or_else(|| Err(String::new()));
        let mut pair = pair_of(base, &entrant.side, &outcome, common);
        pair.trial.files.retain(|file| file.merge != Merge::Clean);
        pairs.push(pair);
    }

    let mut meeting = Vec::new();
    for (index, (a, ours)) in live.iter().zip(&footprints).enumerate().filter(|(_, (a, _))| !a.is_foreign) {
        let later = live.iter().zip(&footprints).skip(index + 1);
        let met = later.filter(|(_, theirs)| merger.refusal().is_some() || ours.meets(theirs));
        meeting.extend(met.map(|(b, _)| (*a, *b)));
    }
    let wanted: Vec<_> = meeting.iter().map(|(a, b)| (a.commit().clone(), b.commit().clone())).collect();
    let mut outcomes = merger.merge_all(&wanted);
    leave_to_base(objects, merger, &history.base, &meeting, &mut outcomes)?;
    for ((a, b), outcome) in meeting.into_iter().zip(outcomes) {
        let common = a.side.work.files.iter().map(|file| &file.path).filter(|path| b.changes(path));
        let pair = pair_of(&a.side, &b.side, &outcome, common);
        if !pair.trial.files.is_empty() || pair.merge() != Merge::Clean {
            pairs.push(pair);
        }
    }
    Ok(pairs)
}

/// Commits made on the base itself are part of it, so no trial of their worktree shows that a pull would conflict.
pub fn add_upstream_conflicts(
    pairs: &mut Vec<Pair>,
    base: &Side,
    entrants: &[Entrant],
    conflicts: &[FileVerdict],
) {
    let on_base = entrants.iter().map(|entrant| &entrant.side).find(|side| side.name() == base.name());
    let Some(on_base) = on_base.filter(|_| !conflicts.is_empty()) else { return };
    let is_theirs = |pair: &mut Pair| pair.trial.a == base.work.id && pair.trial.b == on_base.work.id;
    let known = pairs.extract_if(.., is_theirs).next();
    let mut pair = known.unwrap_or_else(|| {
        pair_of(
            base,
            on_base,
            &Ok(Arc::new(Merged { is_clean: true, ..Merged::default() })),
            std::iter::empty(),
        )
    });
    let reason = Some("a commit here conflicts with the upstream".to_owned());
    let files = &mut pair.trial.files;
    files.splice(..0, conflicts.iter().map(|file| FileVerdict { reason: reason.clone(), ..file.clone() }));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|later, earlier| later.path == earlier.path);
    pairs.push(pair);
}

fn pair_of<'a>(a: &Side, b: &Side, outcome: &Outcome, common: impl Iterator<Item = &'a RepoPath>) -> Pair {
    let verdict = |path: &RepoPath, merge, reason: Option<&str>| FileVerdict {
        path: path.clone(),
        merge,
        reason: reason.map(str::to_owned),
        conflicts: Vec::new(),
        generated: path.is_generated(),
    };
    let mut files = outcome.as_ref().map(|merged| merged.files.clone()).unwrap_or_default();
    if outcome.as_ref().is_ok_and(|merged| !merged.is_clean && merged.files.is_empty()) {
        let moved =
            [a, b].into_iter().flat_map(|side| &side.work.files).find(|file| file.base_blob.is_none());
        let path = moved.or(b.work.files.first()).map(|file| file.path.clone()).unwrap_or_default();
        files.push(verdict(&path, Merge::Conflict, Some("its folder was moved in more than one way")));
    }
    for file in files.iter_mut().filter(|file| a.unread.contains(&file.path) || b.unread.contains(&file.path))
    {
        *file = verdict(
            &file.path,
            Merge::Unknown,
            Some("it is uncommitted, and too large to read or holds secrets"),
        );
    }
    let problem = outcome.as_ref().err().cloned();
    let rest = if problem.is_some() { Merge::Unknown } else { Merge::Clean };
    files.extend(common.map(|path| verdict(path, rest, problem.as_deref())));
    // The sort is stable, so a conflict stays ahead of the same path as a common file.
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|later, earlier| later.path == earlier.path);
    let clone = a.work.place.clone.clone().unwrap_or_default();
    Pair {
        trial: Trial { clone, a: a.work.id.clone(), b: b.work.id.clone(), files },
        breaks: Default::default(),
        problem,
    }
}

/// Takes out of each pair the conflicts that are really between its older side and the base, which the
/// newer side has merely taken already.
///
/// The older side is merged with the base first, markers and all. What still conflicts between that
/// and the newer side is the newer side's own doing.
fn leave_to_base(
    objects: &Objects,
    merger: &mut Merger,
    base: &CommitId,
    pairs: &[(&Entrant, &Entrant)],
    outcomes: &mut [Outcome],
) -> Result<(), GitError> {
    let mut doubtful = Vec::new();
    for (&(a, b), outcome) in pairs.iter().zip(outcomes) {
        let (older, newer) = if a.side.work.behind > b.side.work.behind { (a, b) } else { (b, a) };
        let (Ok(merged), Some(caught_up)) = (outcome, older.merged_with_base()) else { continue };
        if older.side.fork != newer.side.fork
            && merged.files.iter().any(|file| older.conflicts_with_base_in(&file.path))
        {
            doubtful.push((older, newer, caught_up, merged));
        }
    }
    let caught_up: Vec<_> = doubtful
        .iter()
        .map(|(older, _, caught_up, _)| (&caught_up.tree, vec![older.commit(), base]))
        .collect();
    let commits = objects.commit_all(&caught_up)?.into_iter().zip(&doubtful);
    let wanted: Vec<_> = commits.map(|(commit, (_, newer, ..))| (commit, newer.commit().clone())).collect();
    for ((older, newer, _, merged), second) in doubtful.into_iter().zip(merger.merge_all(&wanted)) {
        let Ok(second) = second else { continue };
        let merged = Arc::make_mut(merged);
        merged.files.retain(|file| {
            // A deletion that conflicts leaves the base's file in place, so the second merge cannot show it.
            let is_about_the_whole_file = file.reason.is_some() && newer.changes(&file.path);
            is_about_the_whole_file
                || !older.conflicts_with_base_in(&file.path)
                || second.files.iter().any(|again| again.path == file.path)
        });
        merged.is_clean = merged.files.is_empty();
    }
    Ok(())
}

/// The paths through which a side could conflict with another.
struct Footprint<'a> {
    files: BTreeSet<&'a str>,
    /// The folders above them.
    folders: BTreeSet<&'a str>,
    /// Folders that lose a file. Git moves what the other side adds there, if the whole folder has moved.
    vacated: BTreeSet<&'a str>,
    /// The folders above the files that it adds.
    filled: BTreeSet<&'a str>,
}

impl<'a> Footprint<'a> {
    /// `today` has its files under the names that the base has given them since.
    fn of(entrant: &'a Entrant, today: &'a Changes) -> Self {
        let own = entrant
            .side
            .work
            .files
            .iter()
            .map(|file| (&*file.path, file.base_blob.is_some(), file.blob.is_some()));
        let today =
            today.iter().map(|change| (&*change.path, change.blobs.0.is_some(), change.blobs.1.is_some()));
        let [mut files, mut folders, mut vacated, mut filled] = [const { BTreeSet::new() }; 4];
        for (path, was_there, is_there) in own.chain(today) {
            let above = path.match_indices('/').map(|(end, _)| &path[..end]);
            files.insert(path);
            folders.extend(above.clone());
            vacated.extend(above.clone().next_back().filter(|_| !is_there));
            filled.extend(above.filter(|_| !was_there));
        }
        files.extend(
            entrant.merged_with_base().into_iter().flat_map(|merged| &merged.files).map(|file| &*file.path),
        );
        Self { files, folders, vacated, filled }
    }

    fn meets(&self, other: &Self) -> bool {
        let reaches =
            |a: &Self, b: &Self| !a.files.is_disjoint(&b.folders) || !a.vacated.is_disjoint(&b.filled);
        !self.files.is_disjoint(&other.files) || reaches(self, other) || reaches(other, self)
    }
}
