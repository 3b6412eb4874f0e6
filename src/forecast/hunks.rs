//! The lines of one conflict, for a person or a model on this machine.

use std::path::Path;

use anyhow::{Context, ensure};

use super::merge::{Drivers, Merger, marker, read_files};
use super::refs::Refs;
use super::snapshot::Snapshot;
use crate::checkout::{Checkout, Objects};
use crate::kept::may_copy;
use crate::protocol::{CheckoutId, CommitId, RepoPath, Work, WorkKind};

/// Longer than the rules that people draw in text, so that none is taken for a marker.
const MARKER_SIZE: usize = 211;

/// One place where two sides changed the same lines differently. Lines have no line ends.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Hunk {
    /// Where it starts in each side's file, from 1.
    pub a_line: u32,
    pub b_line: u32,
    pub base: Vec<String>,
    pub a: Vec<String>,
    pub b: Vec<String>,
}

/// The conflicts in `path` between two works of this clone, as they are now. There are none if it
/// merges, or if the conflict is not about lines.
pub fn hunks(
    checkout: &Checkout,
    cache: &Path,
    a: &CheckoutId,
    b: &CheckoutId,
    path: &RepoPath,
) -> anyhow::Result<Vec<Hunk>> {
    let withheld = || format!("{path} may hold secrets, so its lines are not shown");
    ensure!(!path.holds_secrets(), withheld());
    let objects = Objects::new(checkout, &cache.join("trials"))?;
    let mut merger = Merger::new(&objects, Drivers::Skip)?;
    let (a, b) = (commit_of(&objects, &mut merger, a, b)?, commit_of(&objects, &mut merger, b, a)?);
    let attributes = objects.top().join(".gitattributes");
    let mut rules = std::fs::read(&attributes).unwrap_or_default();
    rules.extend(format!("\n* conflict-marker-size={MARKER_SIZE}\n").bytes());
    std::fs::write(attributes, rules)?;
    let git = merger.git(&[
        "-c",
        "merge.conflictStyle=diff3",
        "merge-tree",
        "--write-tree",
        "--no-messages",
        &a,
        &b,
    ]);
    let listing = git.output([0, 1])?.stdout;
    let tree =
        CommitId::from(String::from_utf8_lossy(&listing).lines().next().context("git could not merge them")?);
    let texts = read_files(&objects, &[&tree, &a, &b].map(|tree| (tree, path.as_bytes())))?;
    ensure!(texts.iter().flatten().all(|text| may_copy(path, text)), withheld());
    let texts: Vec<String> = texts
        .into_iter()
        .map(|text| String::from_utf8_lossy(&text.unwrap_or_default()).into_owned())
        .collect();
    Ok(parse(&texts[0], &texts[1], &texts[2]))
}

fn commit_of(
    objects: &Objects,
    merger: &mut Merger,
    id: &CheckoutId,
    against: &CheckoutId,
) -> anyhow::Result<CommitId> {
    let checkout = objects.checkout();
    if let Some(worktree) = checkout.worktrees().into_iter().find(|worktree| worktree.id() == *id) {
        let snapshot = Snapshot::take(objects, &worktree);
        return snapshot.commit().cloned().with_context(|| snapshot.problem.clone().unwrap_or_default());
    }
    let (refs, clone) = (Refs::read(objects)?, checkout.clone_id());
    if let Some((_, tip, _)) =
        refs.branches().find(|(name, ..)| Work::id_of_ref(&clone, WorkKind::Branch, name) == *id)
    {
        return Ok(tip.clone());
    }
    let base = refs.possible_bases().find(|name| Work::id_of_ref(&clone, WorkKind::Base, name) == *id);
    let tips =
        base.as_ref().and_then(|name| refs.base_tips(name)).context("that work is not in this clone")?;
    // A worktree on the base has the local commits itself, so it can only conflict with the upstream.
    let is_on_base = |worktree: &Checkout| worktree.id() == *against && worktree.branch() == base;
    if let Some(upstream) = tips.upstream.as_ref().filter(|_| checkout.worktrees().iter().any(is_on_base)) {
        return Ok(upstream.clone());
    }
    Ok(tips.joined(objects, merger)?.commit)
}

fn parse(merged: &str, a: &str, b: &str) -> Vec<Hunk> {
    let is_marker = |line: &str, sign| {
        line.len() >= MARKER_SIZE && marker(&line.as_bytes()[..MARKER_SIZE], sign) == Some(b"")
    };
    // The merged file with each conflict settled for one side, and where in it each conflict starts.
    let (mut as_a, mut as_b): (Vec<&str>, Vec<&str>) = Default::default();
    let (mut found, mut lines) = (Vec::new(), merged.lines());
    while let Some(line) = lines.next() {
        if !is_marker(line, b'<') {
            as_a.push(line);
            as_b.push(line);
            continue;
        }
        let [ours, base, theirs] =
            b"|=>".map(|end| lines.by_ref().take_while(|line| !is_marker(line, end)).collect::<Vec<_>>());
        let owned = |lines: &[&str]| lines.iter().map(|line| (*line).to_owned()).collect();
        found.push((
            as_a.len(),
            as_b.len(),
            Hunk { base: owned(&base), a: owned(&ours), b: owned(&theirs), ..Hunk::default() },
        ));
        as_a.extend(ours);
        as_b.extend(theirs);
    }
    let (in_a, in_b) = (line_finder(&as_a, a), line_finder(&as_b, b));
    found.into_iter().map(|(a, b, hunk)| Hunk { a_line: in_a(a), b_line: in_b(b), ..hunk }).collect()
}

/// From an index in `merged` to the line of `side`, which lacks the other side's clean changes.
fn line_finder(merged: &[&str], side: &str) -> impl Fn(usize) -> u32 + use<> {
    let side: Vec<&str> = side.lines().collect();
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(1);
    let steps =
        similar::capture_diff_slices_deadline(similar::Algorithm::Myers, merged, &side, Some(deadline));
    move |index| {
        let step = steps.iter().rfind(|step| step.old_range().start <= index);
        let line = step.map_or(index, |step| {
            (step.new_range().start + index - step.old_range().start).min(step.new_range().end)
        });
        u32::try_from(line + 1).unwrap_or(u32::MAX)
    }
}
