//! Each side's state, and above all whether the base has taken it, by a merge, a squash or a rebase.

use std::collections::HashSet;

use super::changes::{Change, Differ};
use super::history::History;
use super::merge::Merger;
use super::model::{Options, Side};
use super::pairs::Entrant;
use crate::checkout::{Checkout, GitError, Objects};
use crate::protocol::{BranchState, ChangedFile, CommitId};

/// How many of the base's commits are looked through for a branch's squash, and how many are tried.
const MAX_SEARCHED: usize = 300;
const MAX_TRIED: usize = 8;

pub fn set_states(
    objects: &Objects,
    merger: &mut Merger,
    differ: &mut Differ,
    history: &History,
    entrants: &mut [Entrant],
    options: &Options,
) -> Result<(), GitError> {
    let squashed = squashed_earlier(objects, merger, differ, history, entrants)?;
    let base_tree = history.tree(&history.base);
    for (index, Entrant { side, with_base, .. }) in entrants.iter_mut().enumerate() {
        let adds_nothing =
            matches!(with_base, Some(Ok(merged)) if merged.is_clean && merged.tree == base_tree);
        side.work.state = if side.uncommitted == 0 && (adds_nothing || squashed.contains(&index)) {
            BranchState::Landed
        } else if side.uncommitted == 0 && side.work.files.is_empty() && side.work.problem.is_none() {
            if was_merged(objects.checkout(), history, side) {
                BranchState::Landed
            } else {
                BranchState::Empty
            }
        } else if options.is_stale(side.work.changed) && side.work.problem.is_none() {
            BranchState::Stale
        } else if side.uncommitted > 0 || side.work.problem.is_some() {
            BranchState::Working
        } else {
            BranchState::Ready
        };
        if side.work.state == BranchState::Landed {
            side.work.files.clear();
        }
    }
    Ok(())
}

/// The sides that seem to have something for the base only because it took all their work and then changed it again.
/// Such a side adds nothing to one of the base's earlier commits, which touches none but the side's files.
fn squashed_earlier(
    objects: &Objects,
    merger: &mut Merger,
    differ: &mut Differ,
    history: &History,
    entrants: &[Entrant],
) -> Result<Vec<usize>, GitError> {
    let (mut suspects, mut steps) = (Vec::new(), Vec::new());
    for (index, Entrant { side, with_base, .. }) in entrants.iter().enumerate() {
        let (Some(Ok(merged)), Some(fork), 0) = (with_base, &side.fork, side.uncommitted) else { continue };
        // A file that the base took and then moved or deleted comes back with no conflict.
        let adds_a_file = side.work.files.iter().any(|file| file.base_blob.is_none());
        if merged.is_clean && (!adds_a_file || merged.tree == history.tree(&history.base)) {
            continue;
        }
        for (commit, node) in history.since(fork).into_iter().rev().take(MAX_SEARCHED) {
            if let Some(parent) = node.parents.first().and_then(|parent| history.node(parent)) {
                suspects.push((index, commit));
                steps.push((parent.tree.clone(), node.tree.clone()));
            }
        }
    }
    let mut tried: Vec<(usize, &CommitId)> = Vec::new();
    // Each side's suspects come oldest first.
    for ((index, commit), changes) in suspects.into_iter().zip(differ.files(objects, &steps)?).rev() {
        let files = &entrants[index].side.work.files;
        let is_within =
            changes.iter().all(|change| files.binary_search_by(|file| file.path.cmp(&change.path)).is_ok());
        if is_within && is_revert(&changes, files) {
            tried.retain(|(other, _)| *other != index);
            continue;
        }
        let so_far = tried.iter().rev().take_while(|(other, _)| *other == index).count();
        if is_within && !changes.is_empty() && *commit != history.base && so_far < MAX_TRIED {
            tried.push((index, commit));
        }
    }
    let commits =
        |(index, commit): &(usize, &CommitId)| (entrants[*index].commit().clone(), (*commit).clone());
    let outcomes = merger.merge_all(&tried.iter().map(commits).collect::<Vec<_>>());
    let taken = tried.into_iter().zip(outcomes).filter(|((_, commit), outcome)| {
        outcome.as_ref().is_ok_and(|merged| merged.is_clean && merged.tree == history.tree(commit))
    });
    Ok(taken.map(|((index, _), _)| index).collect())
}

/// Whether a commit that changes none but a side's `files` takes them all back, those that it added included.
fn is_revert(changes: &[Change], files: &[ChangedFile]) -> bool {
    let deleted: HashSet<_> = changes.iter().filter(|it| it.blobs.1.is_none()).map(|it| &it.path).collect();
    let mut added = files.iter().filter(|file| file.base_blob.is_none()).peekable();
    changes.len() == files.len() && added.peek().is_some() && added.all(|file| deleted.contains(&file.path))
}

/// For a head that the base contains: whether the branch had work of its own, or was only ever cut from the base.
fn was_merged(checkout: &Checkout, history: &History, side: &Side) -> bool {
    let Some(head) = side.work.head.as_ref().filter(|_| side.work.ahead == 0) else { return false };
    if side.work.place.branch == side.work.base {
        return false;
    }
    let log = std::fs::read(checkout.common_dir().join("logs/refs/heads").join(&*side.name()));
    let Ok(log) = log else { return history.was_merged(head) };
    let log = String::from_utf8_lossy(&log);
    // The log is read later than the head was, and may tell of a commit that has been made since.
    let until_head = log.lines().rev().skip_while(|entry| entry.split(' ').nth(1) != Some(&**head));
    let actions = until_head.filter_map(|entry| Some(entry.split_once('\t')?.1));
    // A reset throws away what came before it.
    let mut kept = actions.take_while(|action| !action.starts_with("reset") && !action.starts_with("branch"));
    kept.any(|action| ["commit", "cherry-pick", "revert", "am"].iter().any(|made| action.starts_with(made)))
}
