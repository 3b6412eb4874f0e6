//! The folder that holds everything kept: texts by their hash, and a subfolder for each checkout.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::machine::{Dirs, dirs};
use crate::protocol::{ContentHash, Timestamp, short_digest};

/// How long a failure is reported for. One whose cause lasts is noted again before then.
const FAULT_SHOWN: Duration = Duration::from_hours(1);

#[derive(Debug, Clone)]
pub struct Store {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Fault {
    what: String,
    at: Timestamp,
}

impl Store {
    pub fn of(dirs: &Dirs) -> Self {
        Self { folder: dirs.state().join("kept") }
    }

    pub(super) fn texts(&self) -> PathBuf {
        self.folder.join("texts")
    }

    pub(super) fn checkouts(&self) -> PathBuf {
        self.folder.join("checkouts")
    }

    pub(super) fn activity_logs(&self) -> PathBuf {
        self.folder.join("activity")
    }

    /// A text that nothing refers to is pruned by its file's time, so keeping it again renews that.
    pub(super) fn put(&self, hash: &ContentHash, bytes: &[u8]) -> anyhow::Result<()> {
        let file = self.texts().join(&**hash);
        let is_whole = |kept: &File| kept.metadata().is_ok_and(|about| about.len() == bytes.len() as u64);
        match File::open(&file).ok().filter(is_whole) {
            Some(kept) => Ok(kept.set_modified(SystemTime::now())?),
            None => dirs::write_private(&file, bytes),
        }
    }

    /// The text with this hash, if it is here and undamaged.
    pub fn text(&self, hash: &ContentHash) -> Option<Vec<u8>> {
        // The hash may come from a room, so it must not be able to name any other file.
        let file = hash.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| self.texts().join(&**hash))?;
        let bytes = fs::read(&file).ok()?;
        if ContentHash::of(&bytes) == *hash {
            return Some(bytes);
        }
        let _ = fs::remove_file(&file);
        self.note_fault("a kept version was damaged, and cannot be had back");
        None
    }

    /// For `doctor` and the screen. A full disk cannot be noted, so [`Self::problem`] looks for that itself.
    pub fn note_fault(&self, what: impl std::fmt::Display) {
        let fault = Fault { what: format!("{what:#}"), at: Timestamp::now() };
        tracing::debug!("kept versions: {}", fault.what);
        let _ = dirs::save(&self.folder.join("fault.json"), &fault);
    }

    pub(super) fn problem(&self) -> Option<String> {
        if let Err(error) = self.try_writing() {
            return Some(format!("uncommitted work is not being kept: {error:#}"));
        }
        let fault: Fault = dirs::load(&self.folder.join("fault.json")).ok()??;
        let is_recent = Timestamp::now().since(fault.at) < FAULT_SHOWN;
        is_recent.then(|| format!("not all uncommitted work is kept: {}", fault.what))
    }

    /// In the deepest folder of the store that exists, since a check creates nothing.
    fn try_writing(&self) -> anyhow::Result<()> {
        let texts = self.texts();
        let folder = texts.ancestors().find(|folder| folder.exists()).unwrap_or(&texts);
        dirs::try_writing(folder)
            .map_err(|error| anyhow::anyhow!("cannot write in {}: {}", folder.display(), error.kind()))
    }
}

/// Names a path in the store without spelling it out.
pub fn key_of(path: &Path) -> String {
    short_digest(path.as_os_str().as_encoded_bytes())
}

pub fn written_at(about: &fs::Metadata) -> Timestamp {
    let since_epoch = about.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    Timestamp::default() + since_epoch.unwrap_or_default()
}
