//! Holding the store to its bounds, and erasing on request.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::files::Files;
use super::history::{History, State};
use super::store::{Store, written_at};
use crate::machine::dirs::{self, entries_of};
use crate::protocol::{ContentHash, RepoPath, Timestamp};

pub const LIMITS: Limits = Limits { age: Duration::from_hours(7 * 24), bytes: 512 << 20 };
/// A hook stores a text before the record that refers to it.
const UNREFERENCED: Duration = Duration::from_mins(1);
const BLOCK_BYTES: u64 = 4_096;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub age: Duration,
    pub bytes: u64,
}

/// Why a text is kept. The least is dropped first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// It is committed, discarded, or an earlier state of a file.
    Past,
    /// It is work that is still uncommitted, or what that grew from.
    Uncommitted,
    /// Work that is missing. It is never dropped.
    Missing,
}

/// The texts that `state` cannot do without.
fn needs_of(state: &State) -> impl Iterator<Item = (&ContentHash, Need)> {
    let current = state.version.content.iter().filter(|_| !state.work.is_empty());
    let uncommitted = current.chain(state.work.iter().flat_map(|edit| &edit.before));
    let missing = state.missing.iter().flat_map(|part| {
        part.kept.content.iter().chain(&part.base).chain(part.work.iter().flat_map(|edit| &edit.before))
    });
    uncommitted.map(|hash| (hash, Need::Uncommitted)).chain(missing.map(|hash| (hash, Need::Missing)))
}

fn on_disk(about: &fs::Metadata) -> u64 {
    about.len().next_multiple_of(BLOCK_BYTES)
}

impl Store {
    /// Drops versions that are too old, and then more until the rest fits.
    pub fn prune(&self, limits: Limits, now: Timestamp) -> anyhow::Result<()> {
        let cutoff = now - limits.age;
        let mut needs = HashMap::<ContentHash, (Need, Timestamp)>::new();
        let mut bytes = 0;
        for log in self.logs() {
            let history = History::read(&log);
            let (latest, versions) = (history.latest(), history.versions());
            let recent = versions.iter().filter(|version| version.at >= cutoff);
            let past =
                recent.filter_map(|version| Some((version.content.as_ref()?, (Need::Past, version.at))));
            let needed = latest
                .iter()
                .flat_map(|state| needs_of(state).map(|(hash, need)| (hash, (need, state.version.at))));
            for (hash, need) in past.chain(needed) {
                needs.entry(hash.clone()).and_modify(|known| *known = need.max(*known)).or_insert(need);
            }
            bytes += fs::metadata(&log).map_or(0, |about| on_disk(&about));
        }
        let mut texts = Vec::new();
        for (hash, file, about) in self.stored_texts() {
            match needs.get(&hash) {
                None if now.since(written_at(&about)) >= UNREFERENCED => drop(fs::remove_file(file)),
                None => bytes += on_disk(&about),
                Some(need) => texts.push((*need, on_disk(&about), file)),
            }
        }
        bytes += texts.iter().map(|(_, size, _)| size).sum::<u64>();
        texts.sort();
        for ((need, _), size, file) in texts {
            if bytes <= limits.bytes || need == Need::Missing {
                break;
            }
            if need == Need::Uncommitted {
                self.note_fault(format_args!("there is more than {} MiB of it", limits.bytes >> 20));
            }
            bytes -= size;
            let _ = fs::remove_file(file);
        }
        self.drop_versions_before(cutoff)
    }

    /// Takes those versions off the lists, and any whose text is gone.
    fn drop_versions_before(&self, cutoff: Timestamp) -> anyhow::Result<()> {
        let is_wanted = |version: &super::Version| {
            version.at >= cutoff
                && version.content.as_ref().is_none_or(|hash| self.texts().join(&**hash).exists())
        };
        for log in self.logs().filter(|log| !History::read(log).versions().iter().all(is_wanted)) {
            let history = History::lock(&log)?;
            match history.latest().is_none_or(|state| state.is_at_rest())
                && !history.versions().iter().any(is_wanted)
            {
                true => history.remove()?,
                false => history.retain(is_wanted)?,
            }
        }
        for files in
            self.all_files().iter().filter(|files| files.is_gone() && files.log_files().next().is_none())
        {
            let _ = fs::remove_dir_all(&files.folder);
        }
        for log in entries_of(&self.activity_logs())
            .filter(|log| log.metadata().is_ok_and(|about| written_at(&about) < cutoff))
        {
            let _ = fs::remove_file(log.path());
        }
        Ok(())
    }

    fn logs(&self) -> impl Iterator<Item = PathBuf> {
        entries_of(&self.checkouts()).flat_map(|checkout| dirs::files_in(&checkout.path(), "jsonl"))
    }

    fn stored_texts(&self) -> impl Iterator<Item = (ContentHash, PathBuf, fs::Metadata)> {
        let describe = |entry: fs::DirEntry| {
            Some((entry.file_name().to_str()?.into(), entry.path(), entry.metadata().ok()?))
        };
        entries_of(&self.texts()).filter_map(describe)
    }

    /// Whether the texts alone have outgrown `limits`, which is far cheaper to ask than to prune.
    pub fn is_over(&self, limits: Limits) -> bool {
        self.stored_texts().map(|(.., about)| on_disk(&about)).sum::<u64>() > limits.bytes
    }

    /// Erases every version of the files at or below `path`. Says how many files that was.
    pub fn erase(&self, files: &Files, path: Option<&RepoPath>) -> anyhow::Result<usize> {
        let paths: Vec<RepoPath> =
            files.paths().into_iter().filter(|each| path.is_none_or(|path| path.covers(each))).collect();
        self.erase_files(files, &paths).map(|()| paths.len())
    }

    /// Erases all that is kept of the clone whose git folder is `common_dir`. Says how many files that was.
    pub fn erase_clone(&self, common_dir: &Path) -> anyhow::Result<usize> {
        let mut erased = 0;
        for files in self.all_files().iter().filter(|files| files.common_dir == common_dir) {
            erased += self.erase(files, None)?;
            fs::remove_dir_all(&files.folder)?;
        }
        self.erase_activity(common_dir);
        Ok(erased)
    }

    /// A text stays if another file has it too.
    pub(super) fn erase_files(&self, files: &Files, paths: &[RepoPath]) -> anyhow::Result<()> {
        let texts_of = |history: &History| {
            let of_state = |state: State| {
                needs_of(&state)
                    .map(|(hash, _)| hash)
                    .chain(&state.version.content)
                    .cloned()
                    .collect::<Vec<_>>()
            };
            history.states().flat_map(of_state).collect::<Vec<ContentHash>>()
        };
        let mut erased = HashSet::new();
        for path in paths {
            let history = History::lock(&files.log_file(path))?;
            erased.extend(texts_of(&history));
            history.remove()?;
        }
        if !erased.is_empty() {
            self.logs()
                .flat_map(|log| texts_of(&History::read(&log)))
                .for_each(|hash| _ = erased.remove(&hash));
        }
        erased.iter().try_for_each(|hash| dirs::remove(&self.texts().join(&**hash)).map(drop))
    }
}
