//! Predicts a merge between two clones that cannot try it, since neither has the other's text. All that
//! the room has of each is which lines it changed, with a digest of each change.

use crate::protocol::*;

/// A verdict on each file that two clones' works have both changed.
pub(super) fn compare<'a>(a: &'a Work, b: &'a Work) -> impl Iterator<Item = FileVerdict> + 'a {
    a.files.iter().filter_map(move |ours| {
        let (merge, reason, conflicts) = match conflicts_between(ours, b.file(&ours.path)?, [a, b]) {
            Ok(conflicts) if conflicts.is_empty() => (Merge::Clean, None, conflicts),
            // One may have pulled the other's commits and built on them, which line numbers cannot show.
            Ok(_) if a.place.branch == b.place.branch && a.place.branch != a.base => {
                (Merge::Unknown, Some("both are on one branch, and may share commits"), Vec::new())
            }
            Ok(conflicts) => (Merge::Conflict, None, conflicts),
            Err(reason) => (Merge::Unknown, Some(reason), Vec::new()),
        };
        let (path, generated) = (ours.path.clone(), ours.path.is_generated());
        Some(FileVerdict { path, merge, reason: reason.map(String::from), conflicts, generated })
    })
}

/// A digest of each conflict, or why the two cannot be compared.
fn conflicts_between(
    a: &ChangedFile,
    b: &ChangedFile,
    works: [&Work; 2],
) -> Result<Vec<ContentHash>, &'static str> {
    let whole_file = || Ok(vec![ContentHash::of(b"the whole file")]);
    let may_be_renamed = |file: &ChangedFile, work: &Work| {
        file.blob.is_none() && work.files.iter().any(|other| other.base_blob.is_none())
    };
    if may_be_renamed(a, works[0]) || may_be_renamed(b, works[1]) {
        return Err("one side may have renamed the file");
    }
    if a.blob == b.blob {
        return Ok(Vec::new());
    }
    if a.base_blob != b.base_blob {
        return Err("the two sides left the base at different versions of the file");
    }
    if a.blob.is_none() || b.blob.is_none() || a.base_blob.is_none() {
        return whole_file();
    }
    if a.blob == a.base_blob || b.blob == b.base_blob {
        return Ok(Vec::new());
    }
    if a.changes.is_empty() || b.changes.is_empty() {
        return Err("the file is binary, or too large to compare by lines");
    }
    // Git takes changes that overlap or merely touch for one conflict, unless they are the same.
    let conflicts_with = |ours: &LineChange| {
        let (ours, first) = (*ours, b.changes.partition_point(|theirs| theirs.end() < ours.start));
        let near = b.changes[first..].iter().take_while(move |theirs| theirs.start <= ours.end());
        near.filter(move |theirs| **theirs != ours).map(move |theirs| {
            ContentHash::of(
                &[ours.digest.min(theirs.digest), ours.digest.max(theirs.digest)]
                    .map(u16::to_le_bytes)
                    .concat(),
            )
        })
    };
    Ok(a.changes.iter().flat_map(conflicts_with).collect())
}

/// The first and last line of each change that `theirs` has and `ours` lacks, as our file numbers them.
pub fn changed_lines(theirs: &ChangedFile, ours: Option<&ChangedFile>) -> Vec<(u32, u32)> {
    let own = ours.filter(|ours| ours.base_blob == theirs.base_blob).map_or(&[][..], |ours| &ours.changes);
    let place = |change: &LineChange| {
        let above = own.iter().take_while(|own| own.end() <= change.start);
        let shift: i64 = above.map(|own| i64::from(own.added) - i64::from(own.removed)).sum();
        let first = u32::try_from(i64::from(change.start) + shift).unwrap_or(1).max(1);
        (first, first.saturating_add(change.removed.saturating_sub(1)))
    };
    theirs.changes.iter().filter(|change| !own.contains(change)).map(place).collect()
}
