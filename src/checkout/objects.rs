//! A private object folder that lies over a repository's own.
//!
//! Git reads both and writes only to the private one, so trees and commits can be made on trial
//! and leave no trace. The folder goes with its last handle.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::{Checkout, Git, GitError};
use crate::machine::dirs::entries_of;
use crate::protocol::CommitId;

const PREFIX: &str = "objects-";
/// Later than any real commit. Git walks history newest first, so an old date would make it walk all of it.
const TRIAL_DATE: &str = "4000000000 +0000";

#[derive(Debug, Clone)]
pub struct Objects {
    checkout: Checkout,
    folder: Arc<Folder>,
}

#[derive(Debug)]
struct Folder {
    path: tempfile::TempDir,
    commits: AtomicUsize,
    /// Held while the folder is in use, which tells it from one that a killed process left.
    _lock: File,
}

impl Objects {
    /// Makes the folder inside `parent`, and clears away abandoned ones.
    pub fn new(checkout: &Checkout, parent: &Path) -> Result<Self, GitError> {
        let make = || {
            DirBuilder::new().recursive(true).mode(0o700).create(parent)?;
            remove_abandoned(parent);
            let path = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
            let lock = File::create(path.path().join("lock"))?;
            lock.lock()?;
            for name in ["objects/info", "top"] {
                fs::create_dir_all(path.path().join(name))?;
            }
            let shared = checkout.common_dir().join("objects");
            fs::write(path.path().join("objects/info/alternates"), shared.as_os_str().as_bytes())?;
            std::io::Result::Ok(Folder { path, commits: AtomicUsize::new(0), _lock: lock })
        };
        let folder = make()
            .map_err(|error| GitError::NotRun(format!("cannot write in {}: {error}", parent.display())))?;
        Ok(Self { checkout: checkout.clone(), folder: Arc::new(folder) })
    }

    pub fn checkout(&self) -> &Checkout {
        &self.checkout
    }

    /// The object folder itself, for another repository to name as an alternate.
    pub fn path(&self) -> PathBuf {
        self.scratch().join("objects")
    }

    /// A place for the files that a command needs for a moment.
    pub fn scratch(&self) -> &Path {
        self.folder.path.path()
    }

    /// The empty work tree that [`Self::git`] runs in.
    pub fn top(&self) -> PathBuf {
        self.scratch().join("top")
    }

    /// Git on the repository's refs and on both sets of objects, away from every work tree.
    pub fn git(&self, args: &[&str]) -> Git {
        let git = Git::new(&self.top(), &[]).env("GIT_DIR", self.checkout.common_dir());
        self.confine(git.env("GIT_WORK_TREE", self.top())).args(args)
    }

    /// Git in one of the repository's work trees, with a private index.
    pub fn git_in(&self, worktree: &Checkout, index: &Path, args: &[&str]) -> Git {
        self.confine(worktree.git(&[]).env("GIT_INDEX_FILE", index)).args(args)
    }

    fn confine(&self, git: Git) -> Git {
        // The LFS filter stores what it cleans, and a split index keeps its shared half in the git folder.
        let lfs = [b"lfs.storage=", self.scratch().join("lfs").as_os_str().as_bytes()].concat();
        let settings =
            ["core.hooksPath=/dev/null", "core.splitIndex=false", "core.safecrlf=false", "core.fsync=none"];
        git.args(settings.into_iter().flat_map(|setting| ["-c", setting]))
            .args([OsStr::new("-c"), OsStr::from_bytes(&lfs)])
            .env("GIT_OBJECT_DIRECTORY", self.path())
            // Before 2.45 this is all that keeps a partial clone from fetching.
            .env("GIT_ALLOW_PROTOCOL", "none")
    }

    /// A commit of each tree on its parents. The same tree and parents always give the same id.
    pub fn commit_all(&self, wanted: &[(&CommitId, Vec<&CommitId>)]) -> Result<Vec<CommitId>, GitError> {
        let text = |(tree, parents): &(&CommitId, Vec<&CommitId>)| {
            let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
            let who = format!("trial <trial@invalid> {TRIAL_DATE}");
            format!("tree {tree}\n{parents}author {who}\ncommitter {who}\n\nTrial\n").into_bytes()
        };
        self.folder.commits.fetch_add(wanted.len(), Ordering::Relaxed);
        self.write_all("commit", &wanted.iter().map(text).collect::<Vec<_>>())
    }

    pub fn commit(&self, tree: &CommitId, parents: &[&CommitId]) -> Result<CommitId, GitError> {
        Ok(self.commit_all(&[(tree, parents.to_vec())])?.pop().unwrap_or_default())
    }

    /// Stores objects of one kind with one git process, and gives their ids in order.
    pub fn write_all(&self, kind: &str, contents: &[Vec<u8>]) -> Result<Vec<CommitId>, GitError> {
        if contents.is_empty() {
            return Ok(Vec::new());
        }
        let folder = tempfile::tempdir_in(self.scratch())?;
        let mut names = Vec::new();
        for (number, content) in contents.iter().enumerate() {
            let file = folder.path().join(number.to_string());
            fs::write(&file, content)?;
            names.extend([file.as_os_str().as_bytes(), b"\n"].concat());
        }
        let git = self.git(&["hash-object", "-w", "--no-filters", "--stdin-paths", "-t", kind]);
        Ok(git.input(names).text()?.lines().map(CommitId::from).collect())
    }

    /// Copies `tree` into the repository itself, apart from what its future `parents` have. This is
    /// the only write that leaves the private folder.
    pub fn publish(&self, tree: &CommitId, parents: &[&CommitId]) -> Result<(), GitError> {
        let known: String = parents.iter().map(|parent| format!("^{parent}^{{tree}}\n")).collect();
        let git = self.git(&["pack-objects", "-q", "--revs", "--local", "--stdout"]);
        let pack = git.input(format!("{tree}\n{known}")).bytes()?;
        self.checkout.git(&["unpack-objects", "-q"]).input(pack).bytes().map(drop)
    }

    /// How many commits were made here. Nothing is ever removed, so a long-lived user starts afresh now and then.
    pub fn commits_made(&self) -> usize {
        self.folder.commits.load(Ordering::Relaxed)
    }
}

fn remove_abandoned(parent: &Path) {
    // A folder's lock is taken just after it is made, so a young one may be in use without it.
    const YOUNG: Duration = Duration::from_mins(1);
    for entry in entries_of(parent) {
        let age = entry.metadata().and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok());
        let is_held = || File::open(entry.path().join("lock")).is_ok_and(|lock| lock.try_lock().is_err());
        if entry.file_name().as_bytes().starts_with(PREFIX.as_bytes()) && age > Some(YOUNG) && !is_held() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
