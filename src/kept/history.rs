//! The versions of one file: a log with a line for each, of which the last says how the file stands.
//!
//! A writer holds the log's lock and appends one whole line. A reader skips a line that was cut short.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use super::activity::When;
use super::edits::Edit;
use super::store::Store;
use crate::machine::dirs;
use crate::protocol::{Author, CommitId, ContentHash, Culprit, LossId, RepoPath, Timestamp};

const MAX_VERSIONS: usize = 200;
/// A log that has outgrown its versions by this much is written afresh, without the states of old ones.
const SLACK_BYTES: usize = 96 << 10;
/// A lock is held for one diff, so a longer wait means that its holder is stopped.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Maker {
    /// It was found on disk: a person or a command wrote it.
    #[default]
    Found,
    Edit(Author),
    Restore,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// Counts from 1 for each file, and is never used again.
    pub number: u32,
    pub at: Timestamp,
    /// `None` when there was no such file.
    pub content: Option<ContentHash>,
    pub mode: u32,
    pub by: Maker,
}

impl Version {
    /// `None` when there was no such file, or its text is damaged or pruned.
    pub fn text(&self, store: &Store) -> Option<Vec<u8>> {
        store.text(self.content.as_ref()?)
    }
}

/// A version, and all that is known of the file as of then.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub path: RepoPath,
    pub version: Version,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub work: Vec<Edit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<Missing>,
    /// When the text was written that the first of `work` started from.
    #[serde(default)]
    pub began: Timestamp,
    /// The `HEAD` that `work` was last compared with. Hooks start no git, so they leave that for later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compared_with: Option<CommitId>,
}

impl State {
    pub fn is_at_rest(&self) -> bool {
        self.work.is_empty() && self.missing.is_empty()
    }
}

/// Work that one change took out of the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Missing {
    /// The last version that had it. The lines of `work` are lines of this.
    pub kept: Version,
    pub work: Vec<Edit>,
    /// What went with it and was meant to. A restore brings that back too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub discarded: Vec<Edit>,
    /// The text that both `kept` and the file as it now is grew from.
    pub base: Option<ContentHash>,
    /// The change left the file empty or deleted, as a program does for a moment while it saves.
    pub is_emptied: bool,
    pub when: When,
    /// The edit that did it, if it was one.
    pub editor: Option<Culprit>,
    pub finding: Finding,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// Git has not been asked for it yet.
    Pending,
    /// It is safe for as long as the stash has it.
    Stashed,
    Lost {
        id: LossId,
        culprits: Vec<Culprit>,
    },
}

impl Missing {
    pub fn is_part_of(&self, loss: &LossId) -> bool {
        matches!(&self.finding, Finding::Lost { id, .. } if id == loss)
    }
}

pub struct History {
    file: PathBuf,
    bytes: Vec<u8>,
    /// Locked, for a writer.
    log: Option<File>,
}

impl History {
    /// As it is now, for a reader. Empty if there is none.
    pub fn read(file: &Path) -> Self {
        Self { file: file.into(), bytes: fs::read(file).unwrap_or_default(), log: None }
    }

    /// Creates the log if need be, and keeps other writers out until it is dropped.
    pub fn lock(file: &Path) -> anyhow::Result<Self> {
        let started = Instant::now();
        loop {
            let opened = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(file);
            let mut log = opened.with_context(|| format!("cannot write {}", file.display()))?;
            // The holder that we waited for may have replaced the log or removed it.
            if log.try_lock().is_ok() && log.metadata()?.nlink() > 0 {
                let mut bytes = Vec::new();
                log.read_to_end(&mut bytes)?;
                return Ok(Self { file: file.into(), bytes, log: Some(log) });
            }
            if started.elapsed() > LOCK_PATIENCE {
                bail!("another process keeps {} locked", file.display());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Newest first. One version may have several states, as more became known.
    pub fn states(&self) -> impl Iterator<Item = State> + use<'_> {
        self.bytes.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
    }

    pub fn latest(&self) -> Option<State> {
        self.states().next()
    }

    pub fn is_unreadable(&self) -> bool {
        !self.bytes.is_empty() && self.latest().is_none()
    }

    /// Newest first.
    pub fn versions(&self) -> Vec<Version> {
        let mut versions: Vec<Version> = self.states().map(|state| state.version).collect();
        versions.dedup_by_key(|version| version.number);
        versions
    }

    pub fn append(mut self, state: &State) -> anyhow::Result<()> {
        let line = line_of(state)?;
        self.bytes.extend(&line);
        if self.bytes.len() > SLACK_BYTES + 4 * line.len() {
            return self.retain(|_| true);
        }
        let written = self.log.context("the log is not locked")?.write_all(&line);
        written.with_context(|| format!("cannot write {}", self.file.display()))
    }

    /// Writes the log afresh with the latest state, and those earlier versions that are wanted.
    pub fn retain(self, is_wanted: impl Fn(&Version) -> bool) -> anyhow::Result<()> {
        let Some(latest) = self.latest() else { return self.remove() };
        let earlier = self.versions().into_iter().skip(1).filter(is_wanted).take(MAX_VERSIONS - 1);
        let bare = |version| line_of(&State { path: latest.path.clone(), version, ..State::default() });
        let mut lines =
            std::iter::once(line_of(&latest)).chain(earlier.map(bare)).collect::<Result<Vec<_>, _>>()?;
        lines.reverse();
        dirs::write_private(&self.file, &lines.concat())
    }

    pub fn remove(self) -> anyhow::Result<()> {
        dirs::remove(&self.file).map(drop)
    }
}

fn line_of(state: &State) -> serde_json::Result<Vec<u8>> {
    Ok([b"\n", &*serde_json::to_vec(state)?].concat())
}
