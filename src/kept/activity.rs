//! What the agents of one clone were doing, and when: the evidence for who changed a file that no tool named.
//!
//! Hooks append to the log and seldom read it. Files are named by digests, since some are ignored ones.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::edits::Credit;
use super::store::{Store, key_of};
use crate::machine::dirs;
use crate::protocol::{Author, CommitId, Culprit, RepoPath, Timestamp, may_have_written};

/// At this size the log replaces the one before it, so that reading both stays quick.
const ROTATE_BYTES: u64 = 256 << 10;
/// File times come from a coarser clock than ours.
pub const CLOCK_SLACK: Duration = Duration::from_millis(10);
/// A command whose end was never reported counts as open for this long.
const LONGEST_COMMAND: Duration = Duration::from_mins(30);
/// An agent that runs commands side by side starts them this close together.
const TOGETHER: Duration = Duration::from_secs(1);

/// A file or a work tree, by its absolute path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileKey(String);

impl FileKey {
    pub fn of(path: &Path) -> Self {
        Self(key_of(path))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    /// A command or an MCP tool starts.
    Opened {
        /// As the room may see it.
        command: String,
        /// The work trees in which it runs programs that may do anything.
        runs_in: Vec<FileKey>,
        /// The uncommitted files that it says it will discard or stash.
        discards: Vec<FileKey>,
    },
    Closed,
    /// A command starts a program that goes on after it. Nothing says when that ends.
    LeftRunning {
        command: String,
        runs_in: Vec<FileKey>,
    },
    TurnOver,
    Read(FileKey),
    /// A refusal showed the agent what others had changed in the file.
    Shown(FileKey),
    /// An edit of a file whose text is not kept, or the making of a worktree.
    Wrote(FileKey),
    /// An ignored file of secrets is about to be written that was not there.
    Created(FileKey),
    /// A commit or a stash entry. The first record of it counts.
    Made(CommitId),
}

#[derive(Debug, Serialize, Deserialize)]
struct Record {
    at: Timestamp,
    who: Option<Author>,
    act: Act,
}

/// Who may have changed a file, from the firmest evidence that there is.
#[derive(Debug, Clone, PartialEq)]
pub enum Blame {
    /// Its command said that it would discard the file's changes.
    Announced(Culprit),
    /// These commands name the file, or read as ones that write.
    Likely(Vec<Culprit>),
    /// These were running in the checkout.
    Running(Vec<Culprit>),
    /// These were running in other worktrees.
    Elsewhere(Vec<Culprit>),
    /// Some command was open, though it should not have touched the file.
    Unexplained,
    /// No command or tool was open.
    Person,
}

impl Blame {
    pub fn culprits(&self) -> &[Culprit] {
        match self {
            Self::Announced(culprit) => std::slice::from_ref(culprit),
            Self::Likely(culprits) | Self::Running(culprits) | Self::Elsewhere(culprits) => culprits,
            Self::Unexplained | Self::Person => &[],
        }
    }
}

/// When a file changed: for certain after `earliest`, and probably at `at`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct When {
    pub earliest: Timestamp,
    pub at: Timestamp,
    /// How much earlier than `at` it may well have been. A deleted file leaves only its folder's time.
    pub doubt: Duration,
}

/// The log of one clone, oldest record first.
pub struct Activity(Vec<Record>);

impl Store {
    fn activity_log(&self, common_dir: &Path) -> PathBuf {
        self.activity_logs().join(format!("{}.jsonl", key_of(common_dir)))
    }

    /// Appends to the log of the clone whose git folder is `common_dir`. A failure is noted, and stops nobody.
    pub fn log(&self, common_dir: &Path, who: Option<&Author>, act: Act, at: Timestamp) {
        let file = self.activity_log(common_dir);
        let append = || -> anyhow::Result<()> {
            let open = || OpenOptions::new().append(true).create(true).mode(0o600).open(&file);
            let mut log = match open() {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    dirs::create_private_dir(&self.activity_logs())?;
                    open()
                }
                opened => opened,
            }?;
            // One write, so that records of two hooks never mix; on a new line, in case the last was cut short.
            log.write_all(&[b"\n", &*serde_json::to_vec(&Record { at, who: who.cloned(), act })?].concat())?;
            if log.metadata()?.len() > ROTATE_BYTES {
                fs::rename(&file, file.with_extension("old"))?;
            }
            Ok(())
        };
        append().unwrap_or_else(|error| self.note_fault(error.context("cannot note what an agent does")));
    }

    pub fn activity(&self, common_dir: &Path) -> Activity {
        let file = self.activity_log(common_dir);
        let bytes =
            [file.with_extension("old"), file].map(|file| fs::read(file).unwrap_or_default()).concat();
        let lines = bytes.split(|byte| *byte == b'\n');
        let mut records: Vec<Record> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        records.sort_by_key(|record| record.at);
        Activity(records)
    }

    pub(super) fn erase_activity(&self, common_dir: &Path) {
        let file = self.activity_log(common_dir);
        for file in [file.with_extension("old"), file] {
            let _ = fs::remove_file(file);
        }
    }
}

struct Command<'a> {
    culprit: Culprit,
    ended: Timestamp,
    runs_in: &'a [FileKey],
    discards: &'a [FileKey],
}

impl Activity {
    /// An end does not say whose it is, so commands that an agent starts together all last until the last one's.
    fn end_of_command(&self, index: usize) -> Option<Timestamp> {
        let opened = &self.0[index];
        let is_own = |record: &&Record| record.who == opened.who;
        let is_end = |record: &&Record| matches!(record.act, Act::Closed | Act::TurnOver);
        let is_near =
            |record: &&Record| record.at.since(opened.at).max(opened.at.since(record.at)) < TOGETHER;
        let before =
            self.0[..index].iter().rev().take_while(is_near).filter(is_own).take_while(|it| !is_end(it));
        let after =
            self.0[index + 1..].iter().take_while(is_near).filter(is_own).take_while(|it| !is_end(it));
        let others = before.chain(after).filter(|record| matches!(record.act, Act::Opened { .. })).count();
        let mut ends = self.0[index..].iter().filter(is_own).filter(is_end).enumerate();
        ends.find(|(earlier, end)| *earlier == others || end.act == Act::TurnOver).map(|(_, end)| end.at)
    }

    /// The commands that were open at some time from `from` to `to`, latest first.
    fn commands(&self, from: Timestamp, to: Timestamp) -> Vec<Command<'_>> {
        let command = |(index, record): (usize, &'_ Record)| {
            let Act::Opened { command, runs_in, discards } = &self.0[index].act else { return None };
            let limit = Some(record.at + LONGEST_COMMAND)
                .filter(|limit| record.at <= to + CLOCK_SLACK && *limit >= from)?;
            let ended = self.end_of_command(index).unwrap_or(limit);
            let culprit = Culprit { author: record.who.clone()?, command: command.clone(), since: record.at };
            (ended >= from).then_some(Command { culprit, ended, runs_in, discards })
        };
        self.0.iter().enumerate().rev().filter_map(command).collect()
    }

    pub(super) fn blame(&self, root: &Path, path: &RepoPath, when: When) -> Blame {
        let (here, file) = (FileKey::of(root), FileKey::of(&root.join(&**path)));
        let announced = self.commands(when.earliest, when.at).into_iter();
        if let Some(command) = announced.into_iter().find(|command| command.discards.contains(&file)) {
            return Blame::Announced(command.culprit);
        }
        let mut open = self.commands(when.at, when.at);
        if !open.iter().any(|command| command.runs_in.contains(&here)) {
            open = self.commands(when.earliest.max(when.at - when.doubt).min(when.at), when.at);
        }
        let those = |fits: &dyn Fn(&Command) -> bool| {
            let culprits: Vec<Culprit> =
                open.iter().filter(|it| fits(it)).map(|it| it.culprit.clone()).collect();
            Some(culprits).filter(|culprits| !culprits.is_empty())
        };
        (those(&|it| it.runs_in.contains(&here) && may_have_written(&it.culprit.command, path))
            .map(Blame::Likely))
        .or_else(|| those(&|it| it.runs_in.contains(&here)).map(Blame::Running))
        .or_else(|| those(&|it| !it.runs_in.is_empty()).map(Blame::Elsewhere))
        .unwrap_or(if open.is_empty() { Blame::Person } else { Blame::Unexplained })
    }

    /// The programs that agents left in the background of this work tree, and that may have been running `at`.
    pub(super) fn left_running(&self, root: &Path, at: Timestamp) -> Vec<Culprit> {
        let here = FileKey::of(root);
        let culprit = |record: &Record| {
            let Act::LeftRunning { command, runs_in } = &record.act else { return None };
            let is_recent = record.at <= at + CLOCK_SLACK && at <= record.at + LONGEST_COMMAND;
            let author = record.who.clone().filter(|_| is_recent && runs_in.contains(&here))?;
            Some(Culprit { author, command: command.clone(), since: record.at })
        };
        self.0.iter().rev().filter_map(culprit).collect()
    }

    /// Whose the text is that appeared in a file at `at`.
    pub(super) fn credit(&self, root: &Path, path: &RepoPath, at: Timestamp) -> Credit {
        match self.blame(root, path, When { earliest: at, at, doubt: Duration::ZERO }) {
            Blame::Announced(culprit) => Credit::to(&culprit.author),
            Blame::Likely(culprits) => Credit::to(&culprits[0].author),
            Blame::Running(culprits) => {
                Credit { author: None, during: culprits.into_iter().map(|culprit| culprit.author).collect() }
            }
            Blame::Elsewhere(_) | Blame::Unexplained | Blame::Person => Credit::default(),
        }
    }

    pub(super) fn is_still_running(&self, culprit: &Culprit, now: Timestamp) -> bool {
        self.commands(now, now).iter().any(|command| command.culprit == *culprit && command.ended > now)
    }

    /// The commands that were open lately in any worktree.
    pub(super) fn recent_commands(&self, from: Timestamp, to: Timestamp) -> Vec<Culprit> {
        let commands = self.commands(from, to).into_iter();
        commands.filter(|command| !command.runs_in.is_empty()).map(|command| command.culprit).collect()
    }

    /// Whether the turn that `author` was in at `from` had ended by `to`. A subagent's lasts as long as its parent's.
    pub fn was_turn_over(&self, author: &Author, from: Timestamp, to: Timestamp) -> bool {
        let parent = Some(Author { subagent: None, ..author.clone() });
        let is_forgotten = self.0.first().is_none_or(|oldest| oldest.at > from + LONGEST_COMMAND);
        let ends = |record: &Record| {
            record.act == Act::TurnOver
                && record.who == parent
                && (from..=to + CLOCK_SLACK).contains(&record.at)
        };
        (is_forgotten && to.since(from) > LONGEST_COMMAND) || self.0.iter().any(ends)
    }

    /// When `agent` last did `act`.
    pub fn last(&self, agent: &Author, act: &Act) -> Option<Timestamp> {
        self.0
            .iter()
            .rfind(|record| record.who.as_ref() == Some(agent) && record.act == *act)
            .map(|record| record.at)
    }

    /// The latest agent to edit a file whose text is not kept, and when.
    pub fn last_writer(&self, file: &FileKey) -> Option<(&Author, Timestamp)> {
        let record =
            self.0.iter().rfind(|record| matches!(&record.act, Act::Wrote(written) if written == file))?;
        Some((record.who.as_ref()?, record.at))
    }

    pub fn maker_of(&self, commit: &CommitId) -> Option<&Author> {
        self.0.iter().find(|record| matches!(&record.act, Act::Made(made) if made == commit))?.who.as_ref()
    }
}
