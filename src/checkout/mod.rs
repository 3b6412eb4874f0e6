//! Work trees, their status, history and diffs. The only place that starts git.
//!
//! Every git call has a deadline, and its failure is an `Err`: `Ok(None)` and `Ok(false)` are git's own
//! answers. This file, `layout`, `config` and `ignored` usually start no process, so hooks can afford them.
//!
//! ```text
//! let checkout = Checkout::discover("shop/src/tax.ts")?;  // finds shop/.git
//! checkout.resolve("vat")    // Ok(Some(commit)); Ok(None) with no such branch; Err if git is missing
//! checkout.dirty()           // Ok(["src/tax.ts"])
//! ```

mod child;
mod config;
mod dialogue;
mod diff;
mod git;
mod history;
mod ignored;
mod layout;
mod objects;
mod reader;
mod ref_update;
mod repository_id;
mod review;
mod status;
mod stored;
#[cfg(test)]
mod tests;

use std::fs::{self, OpenOptions};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

pub use child::{end_git, end_git_within};
pub use config::cache_config_in;
pub use git::{Git, GitError, fields};
pub use history::{is_hash, next_blob, usual_default};
pub use objects::Objects;
pub use reader::{ObjectReader, TreeEntry};
pub use ref_update::RefUpdate;
pub use review::{ChangeStatus, ReviewedFile};
pub use status::FileStatus;
pub use stored::StoredTexts;

use crate::protocol::{CheckoutId, CloneId, Place, RepoPath, short_digest};

/// Larger files are never read.
pub const MAX_FILE_BYTES: u64 = 8 << 20;

/// One work tree of a repository.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Checkout {
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
}

impl Checkout {
    /// The innermost work tree that holds `path`, which need not exist yet.
    pub fn discover(path: &Path) -> Option<Self> {
        real_path(&std::path::absolute(path).ok()?)?.ancestors().find_map(Self::at)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The git folder that all worktrees share. On one machine, it is what names a repository.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// The git folder of this worktree alone.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn id(&self) -> CheckoutId {
        folder_id(&self.root).into()
    }

    pub fn clone_id(&self) -> CloneId {
        folder_id(&self.common_dir).into()
    }

    /// Its names in a room. A detached `HEAD` goes by its short hash.
    pub fn place(&self) -> Place {
        let is_linked = self.git_dir != self.common_dir;
        Place {
            checkout: Some(self.id()),
            clone: Some(self.clone_id()),
            branch: self.branch().or_else(|| Some(self.head().ok()??.get(..7)?.into())),
            worktree: is_linked.then(|| folder_name(&self.root)),
        }
    }

    /// The repository's name, which is the same from each of its worktrees.
    pub fn name(&self) -> String {
        let name = folder_name(&self.common_dir);
        match self.common_dir.parent() {
            Some(parent) if name.starts_with('.') => folder_name(parent),
            _ => name.trim_end_matches(".git").to_owned(),
        }
    }

    /// Where `path` (absolute, or relative to the root) really lies in this work tree.
    pub fn relative(&self, path: &Path) -> Option<RepoPath> {
        let real = real_path(&self.root.join(path))?;
        let path = RepoPath::parse(real.strip_prefix(&self.root).ok()?.to_str()?).ok()?;
        (!is_in_git_folder(&path)).then_some(path)
    }

    pub fn absolute(&self, path: &RepoPath) -> PathBuf {
        self.root.join(&**path)
    }

    /// The real path of a regular file that lies inside the work tree.
    pub fn regular_file(&self, path: &RepoPath) -> Option<PathBuf> {
        let real = self.absolute(path).canonicalize().ok()?;
        let inside = real.strip_prefix(&self.root).ok()?;
        (!is_in_git_folder(&inside.to_string_lossy()) && real.is_file()).then_some(real)
    }

    /// The bytes of a [regular file](Self::regular_file) of at most [`MAX_FILE_BYTES`].
    pub fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        read_regular(&self.regular_file(path)?, MAX_FILE_BYTES)
    }
}

fn is_in_git_folder(path: &str) -> bool {
    path.split('/').any(|segment| segment.eq_ignore_ascii_case(".git"))
}

fn read_regular(path: &Path, max_bytes: u64) -> Option<Vec<u8>> {
    // Without O_NONBLOCK, a FIFO in a file's place would hang the open.
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    let size = file.metadata().ok().filter(|about| about.is_file() && about.len() <= max_bytes)?.len();
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(max_bytes).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// One of git's own text files, without a byte order mark.
fn read_text(path: &Path) -> Option<String> {
    let bytes = read_regular(path, u64::MAX)?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// Follows links as far as `path` exists, and takes the rest by its spelling.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    let (known, mut real) =
        path.ancestors().find_map(|known| Some((known, fs::canonicalize(known).ok()?)))?;
    for component in path.strip_prefix(known).ok()?.components() {
        match component {
            Component::ParentDir => drop(real.pop()),
            Component::Normal(name) => real.push(name),
            _ => {}
        }
    }
    Some(real)
}

fn folder_name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Teammates' containers often keep a repository at the same path, so the machine is part of an id.
fn folder_id(folder: &Path) -> String {
    static MACHINE: LazyLock<Vec<u8>> = LazyLock::new(machine_mark);
    short_digest(&[MACHINE.as_slice(), folder.as_os_str().as_bytes()].concat())
}

#[cfg(target_os = "macos")]
fn machine_mark() -> Vec<u8> {
    // A Mac's host name changes with the network.
    let mut uuid = [0_u8; 16];
    let patience = libc::timespec { tv_sec: 1, tv_nsec: 0 };
    // SAFETY: the buffer has the 16 bytes that the call fills.
    unsafe { libc::gethostuuid(uuid.as_mut_ptr(), &patience) };
    uuid.to_vec()
}

#[cfg(not(target_os = "macos"))]
fn machine_mark() -> Vec<u8> {
    let mut mark = vec![0_u8; 256];
    // SAFETY: the call writes at most the length that it is given.
    unsafe { libc::gethostname(mark.as_mut_ptr().cast(), mark.len()) };
    mark.extend(fs::read("/etc/machine-id").unwrap_or_default());
    mark
}
