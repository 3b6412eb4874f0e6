//! Where people met: hot files and folders, and the pairs behind them. Edits come oldest first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::tally::{Edit, grouped, people};
use super::{Pair, Thresholds, Zone};
use crate::protocol::{RepoPath, Timestamp};

const PAIRS: usize = 4;
const COOLED: usize = 3;

pub(super) fn hot(edits: &[Edit], thresholds: Thresholds, earlier: Option<&[Zone]>) -> Vec<Zone> {
    let zone = |path: &RepoPath, is_folder: bool, edits: &[Edit]| {
        let people = people(edits);
        let is_busy = people.len() >= thresholds.hot_min_devs && edits.len() >= thresholds.hot_min_edits;
        let is_meeting = |a: &Edit, b: &Edit| a.who != b.who && (!is_folder || a.path != b.path);
        let is_hot =
            is_busy && (thresholds.hot_min_devs < 2 || any_close(edits, thresholds.hot_window, is_meeting));
        let repeat = earlier.map(|zones| zones.iter().any(|zone| zone.path == *path));
        let last = edits.last()?.at;
        is_hot.then(|| Zone { path: path.clone(), is_folder, people, edits: edits.len(), last, repeat })
    };
    let files = grouped(edits.iter().copied(), |edit| edit.path);
    let mut zones: Vec<Zone> = files.iter().filter_map(|(path, edits)| zone(path, false, edits)).collect();
    let explained: BTreeSet<RepoPath> = zones.iter().filter_map(|zone| zone.path.parent()).collect();
    for (folder, edits) in grouped(edits.iter().copied(), |edit| edit.path.parent()) {
        let folder = folder.filter(|folder| !explained.contains(folder));
        zones.extend(folder.and_then(|folder| zone(&folder, true, &edits)));
    }
    zones.sort_by_key(|zone| Reverse((zone.people.len(), zone.edits, zone.last)));
    zones
}

fn any_close(edits: &[Edit], window: Duration, is_meeting: impl Fn(&Edit, &Edit) -> bool) -> bool {
    // Only each person's latest edit of each file can be the nearer half of a meeting.
    let mut latest: Vec<&Edit> = Vec::new();
    edits.iter().any(|edit| {
        latest.retain(|old| edit.at.since(old.at) <= window && (old.who, old.path) != (edit.who, edit.path));
        latest.push(edit);
        latest.iter().any(|old| is_meeting(old, edit))
    })
}

pub(super) fn cooled(earlier: &[Zone], now: &[Zone]) -> Vec<RepoPath> {
    let is_still_hot = |old: &Zone| {
        now.iter().any(|zone| zone.path == old.path || zone.path.parent().as_ref() == Some(&old.path))
    };
    earlier.iter().filter(|old| !is_still_hot(old)).take(COOLED).map(|old| old.path.clone()).collect()
}

pub(super) fn pairs(edits: &[Edit], thresholds: Thresholds) -> Vec<Pair> {
    let mut met = BTreeMap::<[&str; 2], BTreeSet<&RepoPath>>::new();
    for (path, edits) in grouped(edits, |edit| edit.path) {
        let mut latest = BTreeMap::<&str, Timestamp>::new();
        for edit in edits {
            latest.retain(|who, at| *who != edit.who && edit.at.since(*at) <= thresholds.hot_window);
            for &other in latest.keys() {
                met.entry([other.min(edit.who), other.max(edit.who)]).or_default().insert(path);
            }
            latest.insert(edit.who, edit.at);
        }
    }
    let mut pairs: Vec<Pair> = (met.into_iter())
        .filter(|(_, files)| files.len() >= thresholds.pair_min_files)
        .map(|(people, files)| Pair {
            people: people.map(Into::into),
            files: files.into_iter().cloned().collect(),
        })
        .collect();
    pairs.sort_by_key(|pair| Reverse(pair.files.len()));
    pairs.truncate(PAIRS);
    pairs
}
