//! Whether work that went missing from a file is safe in git, was meant to go, or is lost.

use std::collections::BTreeSet;
use std::time::Duration;

use super::activity::{Blame, CLOCK_SLACK};
use super::edits::Edit;
use super::evidence::{Candidate, Sought};
use super::files::Files;
use super::history::{Finding, Missing, Version};
use super::lines::words;
use crate::checkout::StoredTexts;
use crate::protocol::{Culprit, LossId, RepoPath, Timestamp, reads_as_formatter};

/// A command that is still running, or changes that keep coming, put a verdict off for this long at most.
pub const LONGEST_WAIT: Duration = Duration::from_secs(8);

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
    let blame = match (&missing.editor, &missing.finding) {
        (_, Finding::Stashed) => match files.activity().recent_commands(now - LONGEST_WAIT, now) {
            commands if commands.is_empty() => Blame::Person,
            mut commands => {
                commands.sort_by_key(|it| !it.command.contains("stash"));
                Blame::Announced(commands.remove(0))
            }
        },
        (Some(editor), _) => Blame::Announced(editor.clone()),
        (None, _) => files.activity().blame(&files.root, path, missing.when),
    };
    let at = if missing.finding == Finding::Stashed { now } else { missing.when.at };
    let is_formatted = |edit: &Edit| {
        let by_formatter = matches!(&blame, Blame::Likely(culprits) if culprits.iter().any(|it| reads_as_formatter(&it.command)));
        by_formatter && !missing.is_emptied && !is_reverted(files, path, &missing.kept, edit)
    };
    let mut left_running = match blame {
        Blame::Announced(_) | Blame::Likely(_) | Blame::Running(_) => Vec::new(),
        Blame::Elsewhere(_) | Blame::Unexplained | Blame::Person => {
            files.activity().left_running(&files.root, at)
        }
    };
    left_running.retain(|program| could_wipe(&program.command, path));
    let is_wiped = |edit: &Edit| missing.is_emptied || is_reverted(files, path, &missing.kept, edit);
    // A subagent may well run its parent's generator again, so only a discard is held against it.
    let is_discard = matches!(blame, Blame::Announced(_)) || missing.work.iter().any(is_wiped);
    let is_among_kin = |edit: &Edit| {
        let culprits = || blame.culprits().iter().map(|culprit| &culprit.author);
        culprits().all(|it| edit.credit.is_by(it))
            && culprits().any(|it| !is_discard || edit.credit.may_be_discarded_by(it))
    };
    let is_lost = |edit: &Edit| {
        let is_wiped = is_wiped(edit);
        // A person edits all day beside a running server, so that is suspected only of wiping a whole edit.
        let is_suspect = is_wiped && left_running.iter().any(|program| !may_discard(program, edit));
        is_suspect
            || !(is_formatted(edit)
                || is_among_kin(edit)
                || was_meant(files, path, edit, &blame, at, is_wiped))
    };
    let lost: Vec<Edit> = unsafe_work()
        .filter(|(edit, (_, is_stashed))| !**is_stashed && is_lost(edit))
        .map(|(edit, _)| edit.clone())
        .collect();
    let stashed: Vec<Edit> =
        unsafe_work().filter(|(_, (_, is_stashed))| **is_stashed).map(|(edit, _)| edit.clone()).collect();
    let (work, finding) = match lost.is_empty() {
        false => (
            lost,
            Finding::Lost { id: LossId::default(), culprits: [&left_running, blame.culprits()].concat() },
        ),
        true => (stashed, Finding::Stashed),
    };
    let discarded =
        missing.discarded.iter().chain(&missing.work).filter(|edit| !work.contains(edit)).cloned().collect();
    (!work.is_empty()).then(|| Missing { work, discarded, finding, ..missing.clone() })
}

/// A test run, a build or a server's start is no reason to doubt a person's own `git restore`.
fn could_wipe(command: &str, file: &RepoPath) -> bool {
    const DISCARDING: [&str; 6] = ["checkout", "clean", "reset", "restore", "rm", "stash"];
    names(command, file)
        || command.split([' ', ';']).any(|word| DISCARDING.contains(&word) || word.ends_with(".sh"))
}

/// What nobody is known to have written since a program started may be that program's scratch file.
fn may_discard(program: &Culprit, edit: &Edit) -> bool {
    edit.credit.may_be_discarded_by(&program.author)
        || (edit.credit.author.is_none() && edit.at + CLOCK_SLACK >= program.since)
}

/// The file is back as it was before `edit`, and more than its layout has changed. No formatter does that.
fn is_reverted(files: &Files, path: &RepoPath, kept: &Version, edit: &Edit) -> bool {
    files.latest(path).filter(|now| now.version.content == edit.before).is_some_and(|now| {
        let [then, now] = [kept, &now.version].map(|version| version.text(&files.store).unwrap_or_default());
        // Formatters sort imports too.
        let [then, now] = [&then, &now].map(|text| words(text).collect::<BTreeSet<_>>());
        then != now
    })
}

/// Whether whoever took `edit` away was entitled to. `is_wiped` says that the file is gone, or as it was before.
fn was_meant(
    files: &Files,
    path: &RepoPath,
    edit: &Edit,
    blame: &Blame,
    at: Timestamp,
    is_wiped: bool,
) -> bool {
    let is_its_own = |culprit: &Culprit| edit.credit.may_be_discarded_by(&culprit.author);
    match (blame, &edit.credit.author) {
        (Blame::Announced(culprit), _) => is_its_own(culprit),
        // A person's editor changes files all day, while agents' commands run in every other worktree.
        (Blame::Elsewhere(culprits), None) if !files.is_gone() => {
            !culprits.iter().any(|it| names(&it.command, path) || (is_wiped && runs_a_script(&it.command)))
        }
        // A test's scratch files come and go, whoever else runs a command meanwhile.
        (Blame::Likely(culprits) | Blame::Running(culprits) | Blame::Elsewhere(culprits), None) => {
            culprits.iter().any(is_its_own)
        }
        (Blame::Likely(culprits) | Blame::Running(culprits) | Blame::Elsewhere(culprits), Some(_)) => {
            culprits.iter().all(is_its_own)
        }
        (Blame::Unexplained, author) => author.is_none(),
        (Blame::Person, None) => true,
        (Blame::Person, Some(author)) => files.activity().was_turn_over(author, edit.at, at),
    }
}

fn names(command: &str, file: &RepoPath) -> bool {
    command.split([' ', '/', '"', '\'']).any(|word| word == file.file_name())
        || command.contains(&format!("/{file}"))
}

/// Unlike a build or a test run, a script has no habit of staying in its own worktree.
fn runs_a_script(command: &str) -> bool {
    let is_script =
        |word: &str| [".sh", ".bash", ".py", ".rb", ".js", ".mjs"].iter().any(|end| word.ends_with(end));
    command.split_whitespace().any(|word| is_script(word) && !word.contains("test") && !word.contains("spec"))
}
