//! Who may have taken some work out of a file, and whether they were entitled to.

use std::collections::BTreeSet;
use std::time::Duration;

use super::activity::{Blame, CLOCK_SLACK};
use super::edits::Edit;
use super::files::Files;
use super::history::{Finding, Missing};
use super::lines::words;
use crate::protocol::{Culprit, RepoPath, Timestamp, reads_as_formatter};

/// A command that is still running, or changes that keep coming, put a verdict off for this long at most.
pub const LONGEST_WAIT: Duration = Duration::from_secs(8);

pub struct Cause<'a> {
    files: &'a Files,
    path: &'a RepoPath,
    missing: &'a Missing,
    blame: Blame,
    at: Timestamp,
    /// Programs in the checkout's background that could have done it. They count only if no command there explains it.
    left_running: Vec<Culprit>,
}

impl<'a> Cause<'a> {
    pub fn of(files: &'a Files, path: &'a RepoPath, missing: &'a Missing, now: Timestamp) -> Self {
        let activity = files.activity();
        let blame = match (&missing.editor, &missing.finding) {
            (_, Finding::Stashed) => {
                let commands = activity.recent_commands(now - LONGEST_WAIT, now).into_iter();
                commands
                    .min_by_key(|it| !it.command.contains("stash"))
                    .map_or(Blame::Person, Blame::Announced)
            }
            (Some(editor), _) => Blame::Announced(editor.clone()),
            (None, _) => activity.blame(&files.root, path, missing.when),
        };
        let at = if missing.finding == Finding::Stashed { now } else { missing.when.at };
        let mut left_running = match blame {
            Blame::Announced(_) | Blame::Likely(_) | Blame::Running(_) => Vec::new(),
            Blame::Elsewhere(_) | Blame::Unexplained | Blame::Person => {
                activity.left_running(&files.root, at)
            }
        };
        left_running.retain(|program| could_wipe(&program.command, path));
        Self { files, path, missing, blame, at, left_running }
    }

    pub fn culprits(&self) -> Vec<Culprit> {
        [&self.left_running, self.blame.culprits()].concat()
    }

    /// For an edit that is gone, and that git does not have.
    pub fn makes_it_a_loss(&self, edit: &Edit) -> bool {
        self.was_wiped_in_the_background(edit)
            || !(self.was_formatted(edit) || self.was_changed_by_kin(edit) || self.was_meant(edit))
    }

    /// The file is gone, or back as it was before `edit` with more than its layout changed. No formatter does that.
    fn is_wiped(&self, edit: &Edit) -> bool {
        let reverted = || self.files.latest(self.path).filter(|now| now.version.content == edit.before);
        self.missing.is_emptied
            || reverted().is_some_and(|now| {
                let texts = [&self.missing.kept, &now.version]
                    .map(|it| it.text(&self.files.store).unwrap_or_default());
                // Formatters sort imports too.
                let [then, now] = texts.each_ref().map(|text| words(text).collect::<BTreeSet<_>>());
                then != now
            })
    }

    /// A person edits all day beside a running program, so that is suspected only of wiping a whole edit.
    fn was_wiped_in_the_background(&self, edit: &Edit) -> bool {
        let is_its_own = |program: &Culprit| {
            let may_be_its_scratch_file =
                edit.credit.author.is_none() && edit.at + CLOCK_SLACK >= program.since;
            may_be_its_scratch_file || edit.credit.may_be_discarded_by(&program.author)
        };
        !self.left_running.iter().all(is_its_own) && self.is_wiped(edit)
    }

    fn was_formatted(&self, edit: &Edit) -> bool {
        let Blame::Likely(culprits) = &self.blame else { return false };
        culprits.iter().any(|it| reads_as_formatter(&it.command)) && !self.is_wiped(edit)
    }

    /// A subagent may well run its parent's generator again, so only a discard is held against it.
    fn was_changed_by_kin(&self, edit: &Edit) -> bool {
        let agents = || self.blame.culprits().iter().map(|culprit| &culprit.author);
        let is_discard = || {
            matches!(self.blame, Blame::Announced(_)) || self.missing.work.iter().any(|it| self.is_wiped(it))
        };
        agents().all(|agent| edit.credit.is_by(agent))
            && agents().any(|agent| edit.credit.may_be_discarded_by(agent) || !is_discard())
    }

    fn was_meant(&self, edit: &Edit) -> bool {
        let is_its_own = |culprit: &Culprit| edit.credit.may_be_discarded_by(&culprit.author);
        match (&self.blame, &edit.credit.author) {
            (Blame::Announced(culprit), _) => is_its_own(culprit),
            // A person's editor changes files all day, while agents' commands run in every other worktree.
            (Blame::Elsewhere(culprits), None) if !self.files.is_gone() => !culprits.iter().any(|it| {
                names(&it.command, self.path) || (runs_a_script(&it.command) && self.is_wiped(edit))
            }),
            // A test's scratch files come and go, whoever else runs a command meanwhile.
            (Blame::Likely(culprits) | Blame::Running(culprits) | Blame::Elsewhere(culprits), None) => {
                culprits.iter().any(is_its_own)
            }
            (Blame::Likely(culprits) | Blame::Running(culprits) | Blame::Elsewhere(culprits), Some(_)) => {
                culprits.iter().all(is_its_own)
            }
            (Blame::Unexplained, author) => author.is_none(),
            (Blame::Person, None) => true,
            (Blame::Person, Some(author)) => self.files.activity().was_turn_over(author, edit.at, self.at),
        }
    }
}

/// A test run, a build or a server's start is no reason to doubt a person's own `git restore`.
fn could_wipe(command: &str, file: &RepoPath) -> bool {
    const DISCARDING: [&str; 6] = ["checkout", "clean", "reset", "restore", "rm", "stash"];
    names(command, file)
        || command.split([' ', ';']).any(|word| DISCARDING.contains(&word) || word.ends_with(".sh"))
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
