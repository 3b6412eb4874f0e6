//! Whether work that went missing from a file is safe in git, was meant to go, or is lost.

use std::time::Duration;

use super::cause::Cause;
use super::edits::Edit;
use super::evidence::{Candidate, Sought};
use super::files::Files;
use super::history::{Finding, Missing};
use crate::checkout::StoredTexts;
use crate::protocol::{LossId, RepoPath, Timestamp};

/// What is to stand in place of `missing`: nothing if it is safe or was meant to go.
pub fn verdict(
    files: &Files,
    path: &RepoPath,
    missing: &Missing,
    stored: &StoredTexts,
    others: &[Candidate],
    now: Timestamp,
) -> Option<Missing> {
    let sought = Sought::of(&files.store, missing);
    let (mut is_safe, mut is_stashed) = (vec![false; missing.work.len()], vec![false; missing.work.len()]);
    let mark = |marks: &mut [bool], found: Vec<bool>| {
        marks.iter_mut().zip(found).for_each(|(mark, is_found)| *mark |= is_found)
    };
    for version in stored.of(path) {
        // Git counts in whole seconds.
        let found = sought
            .found_in(&Candidate::of(version.text), |edit| version.at + Duration::from_secs(1) > edit.at);
        mark(if version.is_stash { &mut is_stashed } else { &mut is_safe }, found);
    }
    others.iter().for_each(|other| mark(&mut is_safe, sought.moved_to(other)));

    let unsafe_work =
        || missing.work.iter().zip(is_safe.iter().zip(&is_stashed)).filter(|(_, (is_safe, _))| !**is_safe);
    let cause = Cause::of(files, path, missing, now);
    let lost: Vec<Edit> = unsafe_work()
        .filter(|(edit, (_, is_stashed))| !**is_stashed && cause.makes_it_a_loss(edit))
        .map(|(edit, _)| edit.clone())
        .collect();
    let stashed: Vec<Edit> =
        unsafe_work().filter(|(_, (_, is_stashed))| **is_stashed).map(|(edit, _)| edit.clone()).collect();
    let (work, finding) = match lost.is_empty() {
        false => (lost, Finding::Lost { id: LossId::default(), culprits: cause.culprits() }),
        true => (stashed, Finding::Stashed),
    };
    let discarded =
        missing.discarded.iter().chain(&missing.work).filter(|edit| !work.contains(edit)).cloned().collect();
    (!work.is_empty()).then(|| Missing { work, discarded, finding, ..missing.clone() })
}
