//! The kept files of one checkout: where their histories are, and how each file stands on disk.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::activity::{Act, Activity, FileKey};
use super::history::{History, State, Version};
use super::store::{Store, key_of};
use crate::checkout::{Checkout, MAX_FILE_BYTES};
use crate::machine::dirs::{self, entries_of};
use crate::protocol::{Author, CommitId, ContentHash, Place, RepoPath, Timestamp};

const ABOUT: &str = "checkout.json";

/// What it takes to find a work tree, or to make it again once it is gone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct About {
    pub root: PathBuf,
    pub common_dir: PathBuf,
    pub place: Place,
    pub head: Option<CommitId>,
}

/// Short-lived: it reads the activity log once.
pub struct Files {
    pub(super) store: Store,
    pub(super) folder: PathBuf,
    pub(super) root: PathBuf,
    pub(super) common_dir: PathBuf,
    activity: OnceLock<Activity>,
}

/// A file as it is on disk. A folder or a link in its place counts as no file.
#[derive(Default)]
pub(super) struct OnDisk {
    pub bytes: Option<Vec<u8>>,
    pub content: Option<ContentHash>,
    pub mode: u32,
    /// When it last changed; or when its folder did, if it is gone.
    pub at: Timestamp,
}

/// Whether a file's text may be kept, cached or quoted. Ignored files are for the caller to leave out.
pub fn may_copy(path: &RepoPath, bytes: &[u8]) -> bool {
    let begins_a_key = |at: usize| {
        let line = bytes[at..].split(|byte| matches!(byte, b'\n' | b'\\')).next().unwrap_or_default();
        memchr::memmem::find(&line[..line.len().min(60)], b"PRIVATE KEY").is_some()
    };
    !path.holds_secrets() && !memchr::memmem::find_iter(bytes, b"-----BEGIN ").any(begins_a_key)
}

/// Unlike the time of its last write, this moves with `mv` and `cp -p` too.
pub(super) fn changed_at(about: &Metadata) -> Timestamp {
    Timestamp(about.ctime().saturating_mul(1_000).saturating_add(about.ctime_nsec() / 1_000_000))
}

impl Store {
    pub fn files(&self, checkout: &Checkout) -> Files {
        self.files_at(checkout.root(), checkout.common_dir())
    }

    pub fn files_at(&self, root: &Path, common_dir: &Path) -> Files {
        Files {
            store: self.clone(),
            folder: self.checkouts().join(key_of(root)),
            root: root.into(),
            common_dir: common_dir.into(),
            activity: OnceLock::new(),
        }
    }

    /// Every checkout that has kept files, whether or not it still exists.
    pub fn all_files(&self) -> Vec<Files> {
        let about = |entry: fs::DirEntry| dirs::load::<About>(&entry.path().join(ABOUT)).ok().flatten();
        let mut all: Vec<About> = entries_of(&self.checkouts()).filter_map(about).collect();
        all.sort_by(|a, b| a.root.cmp(&b.root));
        all.iter().map(|about| self.files_at(&about.root, &about.common_dir)).collect()
    }
}

impl Files {
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// `None` once the work tree is gone.
    pub(super) fn checkout(&self) -> Option<Checkout> {
        Checkout::discover(&self.root).filter(|checkout| checkout.root() == self.root)
    }

    pub(super) fn about(&self) -> Option<About> {
        dirs::load(&self.folder.join(ABOUT)).ok()?
    }

    /// Where the checkout was when it was last seen.
    pub fn place(&self) -> Option<Place> {
        Some(self.about()?.place)
    }

    pub fn is_gone(&self) -> bool {
        !self.root.join(".git").exists()
    }

    /// Whether `tree` stands where this checkout last did. A branch is in one worktree at a time.
    pub(super) fn was_moved_to(&self, tree: &Checkout) -> bool {
        self.place().is_some_and(|place| place.branch.is_some() && place.branch == tree.place().branch)
    }

    fn describe(&self, checkout: &Checkout) -> anyhow::Result<()> {
        let (root, common_dir) = (self.root.clone(), self.common_dir.clone());
        let about = About { root, common_dir, place: checkout.place(), head: checkout.head()? };
        if self.about().as_ref() == Some(&about) {
            Ok(())
        } else {
            dirs::save(&self.folder.join(ABOUT), &about)
        }
    }

    /// When the scout last found every file as its history has it. That is kept as the time of `ABOUT`.
    pub(super) fn last_looked_at(&self) -> Timestamp {
        fs::metadata(self.folder.join(ABOUT))
            .map(|about| super::store::written_at(&about))
            .unwrap_or_default()
    }

    pub(super) fn note_look(&self, checkout: &Checkout, at: std::time::SystemTime) -> anyhow::Result<()> {
        self.describe(checkout)?;
        Ok(fs::File::open(self.folder.join(ABOUT))?.set_modified(at)?)
    }

    pub fn activity(&self) -> &Activity {
        self.activity.get_or_init(|| self.store.activity(&self.common_dir))
    }

    pub fn key(&self, path: &RepoPath) -> FileKey {
        FileKey::of(&self.root.join(&**path))
    }

    pub fn log(&self, agent: &Author, act: Act) {
        self.store.log(&self.common_dir, Some(agent), act, Timestamp::now());
    }

    pub(super) fn log_file(&self, path: &RepoPath) -> PathBuf {
        self.folder.join(format!("{}.jsonl", key_of(Path::new(&**path))))
    }

    pub(super) fn log_files(&self) -> impl Iterator<Item = fs::DirEntry> + use<> {
        entries_of(&self.folder)
            .filter(|entry| entry.path().extension().is_some_and(|ending| ending == "jsonl"))
    }

    pub(super) fn latest(&self, path: &RepoPath) -> Option<State> {
        History::read(&self.log_file(path)).latest()
    }

    /// Newest first.
    pub fn versions(&self, path: &RepoPath) -> Vec<Version> {
        History::read(&self.log_file(path)).versions()
    }

    pub fn paths(&self) -> Vec<RepoPath> {
        let latest = self.log_files().filter_map(|entry| History::read(&entry.path()).latest());
        let mut paths: Vec<RepoPath> = latest.map(|state| state.path).collect();
        paths.sort();
        paths
    }

    /// `None` for a file that is not kept: secret, too large or unreadable.
    pub(super) fn on_disk(&self, path: &RepoPath) -> Option<OnDisk> {
        let file = Some(self.root.join(&**path)).filter(|_| !path.holds_secrets())?;
        let about = match fs::symlink_metadata(&file) {
            Ok(about) if about.is_file() && file.canonicalize().is_ok_and(|real| real == file) => about,
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return None;
            }
            _ => {
                let folder = file.ancestors().find_map(|above| fs::symlink_metadata(above).ok())?;
                return Some(OnDisk { at: changed_at(&folder), ..OnDisk::default() });
            }
        };
        let bytes = (about.len() <= MAX_FILE_BYTES)
            .then(|| fs::read(&file).ok())?
            .filter(|bytes| may_copy(path, bytes))?;
        let (content, mode) = (Some(ContentHash::of(&bytes)), about.mode() & 0o777);
        Some(OnDisk { bytes: Some(bytes), content, mode, at: changed_at(&about) })
    }

    /// Lets `change` replace the file's state, with other writers kept out. Gives the state that stands then.
    pub(super) fn update(
        &self,
        path: &RepoPath,
        change: impl FnOnce(&History, Option<State>) -> anyhow::Result<Option<State>>,
    ) -> anyhow::Result<Option<State>> {
        if let Some(checkout) = (!self.folder.join(ABOUT).exists()).then(|| self.checkout()).flatten() {
            self.describe(&checkout)?;
        }
        let history = History::lock(&self.log_file(path))?;
        if history.is_unreadable() {
            self.store.note_fault(format_args!("the list of the versions of {path} was damaged"));
        }
        let latest = history.latest();
        let changed = change(&history, latest.clone())?;
        match &changed {
            Some(state) if changed != latest => history.append(state)?,
            None if latest.is_none() => history.remove()?,
            _ => {}
        }
        Ok(changed.or(latest))
    }
}
