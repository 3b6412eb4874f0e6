//! A worktree's files at one moment, as a commit in the private objects.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use super::changes::shown_path;
use crate::checkout::{Checkout, GitError, Objects, fields};
use crate::kept::may_copy;
use crate::protocol::{CommitId, Place, RepoPath, Timestamp, short_digest};

/// A larger uncommitted file is not copied at each change of its worktree.
const MAX_UNCOMMITTED_BYTES: u64 = 32 << 20;

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub checkout: Checkout,
    pub place: Place,
    pub head: Option<CommitId>,
    /// Files that differ from `head`, sorted: changed, staged, untracked or deleted.
    pub uncommitted: Vec<RepoPath>,
    /// Those of them that were not changed again after they were staged.
    pub staged: Vec<RepoPath>,
    /// Why it cannot be merged on trial.
    pub problem: Option<String>,
    /// `None` when nothing is uncommitted.
    pub(super) content: Option<Content>,
    /// Uncommitted files that have a stand-in, which differs whenever they do.
    pub(super) unread: Vec<RepoPath>,
    /// The latest write to an uncommitted file.
    pub(super) written: Timestamp,
}

#[derive(Debug, Clone)]
pub(super) struct Content {
    pub tree: CommitId,
    /// Its parent is the head.
    pub commit: CommitId,
    /// The tree before its stand-ins went in, if it has any.
    pub without_stand_ins: Option<CommitId>,
}

/// What `git status` says.
#[derive(Default)]
struct Status {
    head: Option<CommitId>,
    differing: BTreeSet<Vec<u8>>,
    /// Those whose content the index does not have.
    unstaged: BTreeSet<Vec<u8>>,
    has_unmerged: bool,
}

impl Snapshot {
    /// Starts one git process, or four if something is uncommitted. A failure is its `problem`.
    pub fn take(objects: &Objects, worktree: &Checkout) -> Self {
        let blank = Self {
            checkout: worktree.clone(),
            place: worktree.place(),
            head: None,
            uncommitted: Vec::new(),
            staged: Vec::new(),
            problem: None,
            content: None,
            unread: Vec::new(),
            written: Timestamp::default(),
        };
        let read = || blank.clone().read(objects);
        // Git gives up on a file that is being written or removed as it reads.
        let again = |error| if matches!(error, GitError::Failed { .. }) { read() } else { Err(error) };
        read()
            .or_else(again)
            .unwrap_or_else(|error| Self { problem: Some(error.to_string()), ..blank.clone() })
    }

    /// All of it: its head, or a commit on top of that.
    pub fn commit(&self) -> Option<&CommitId> {
        let commit = self.content.as_ref().map(|content| &content.commit).or(self.head.as_ref());
        commit.filter(|_| self.problem.is_none())
    }

    fn read(mut self, objects: &Objects) -> Result<Self, GitError> {
        let folder = tempfile::tempdir_in(objects.scratch())?;
        let index = folder.path().join("index");
        let has_index = copy_index(&self.checkout, &index)?;
        let worktree = self.checkout.clone();
        let git = |args: &[&str]| objects.git_in(&worktree, &index, args);
        let flags = ["--branch", "--no-ahead-behind", "--untracked-files=all", "--ignore-submodules=dirty"];
        let status =
            Status::parse(&git(&["status", "--porcelain=v2", "-z", "--no-renames"]).args(flags).bytes()?);
        self.head.clone_from(&status.head);
        self.uncommitted = status.differing.iter().map(|name| shown_path(name)).collect();
        self.uncommitted.sort();
        self.staged = status.differing.difference(&status.unstaged).map(|name| shown_path(name)).collect();
        self.staged.sort();
        let times = status.differing.iter().filter_map(|name| written_at(worktree.root(), name));
        self.written = times.max().unwrap_or_default();
        self.problem = obstacle(&worktree, &status, has_index).map(str::to_owned);
        let (Some(head), None, false) = (&status.head, &self.problem, status.differing.is_empty()) else {
            return Ok(self);
        };

        let (mut readable, mut withheld, mut stand_ins) = (Vec::new(), Vec::new(), Vec::new());
        for name in &status.unstaged {
            match stand_in(worktree.root(), name) {
                Some(content) => {
                    withheld.push(name);
                    stand_ins.push(content);
                }
                None => readable.extend([name.as_slice(), b"\0"].concat()),
            }
        }
        if !readable.is_empty() {
            git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"])
                .input(readable)
                .bytes()?;
        }
        // A partial clone lacks the blobs outside its sparse checkout.
        let write_tree =
            || git(&["write-tree", "--missing-ok"]).text().map(|id| CommitId::from(id.trim_end()));
        let (mut tree, mut without_stand_ins) = (write_tree()?, None);
        if !withheld.is_empty() {
            let entry = |(name, id): (&&Vec<u8>, CommitId)| {
                [format!("100644 {id}\t").as_bytes(), name, b"\0"].concat()
            };
            let entries = withheld.iter().zip(objects.write_all("blob", &stand_ins)?).flat_map(entry);
            git(&["update-index", "-z", "--index-info"]).input(entries.collect::<Vec<u8>>()).bytes()?;
            self.unread = withheld.iter().map(|name| shown_path(name)).collect();
            without_stand_ins = Some(std::mem::replace(&mut tree, write_tree()?));
        }
        self.content = Some(Content { commit: objects.commit(&tree, &[head])?, tree, without_stand_ins });
        Ok(self)
    }
}

/// Whether there was an index to copy.
fn copy_index(worktree: &Checkout, to: &Path) -> std::io::Result<bool> {
    let mut index = match File::open(worktree.git_dir().join("index")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        opened => opened?,
    };
    let mut copy = File::create(to)?;
    std::io::copy(&mut index, &mut copy)?;
    // Git rereads files that are as new as the index. A fresh time would hide an edit made in that same instant.
    copy.set_modified(index.metadata()?.modified()?)?;
    Ok(true)
}

fn obstacle(worktree: &Checkout, status: &Status, has_index: bool) -> Option<&'static str> {
    if status.head.is_none() {
        Some("it has no commit yet")
    } else if worktree.is_mid_operation() {
        Some("a merge, rebase or cherry-pick is in progress there")
    } else if status.has_unmerged {
        Some("it has conflicts that are not resolved yet")
    } else if !has_index && !status.differing.is_empty() {
        Some("its files are not checked out yet")
    } else {
        None
    }
}

/// What takes the place of a file that must not be copied. It is binary, so git never merges it by lines.
fn stand_in(root: &Path, name: &[u8]) -> Option<Vec<u8>> {
    let file = root.join(OsStr::from_bytes(name));
    let about = file.symlink_metadata().ok().filter(Metadata::is_file)?;
    let mark = if about.len() > MAX_UNCOMMITTED_BYTES {
        format!("{} {} {}.{}", about.ino(), about.len(), about.mtime(), about.mtime_nsec())
    } else {
        let bytes = fs::read(&file).unwrap_or_default();
        (!may_copy(&shown_path(name), &bytes)).then(|| short_digest(&bytes))?
    };
    Some(format!("\0not read: {mark}").into_bytes())
}

/// For a deleted file, when its folder last changed.
fn written_at(root: &Path, name: &[u8]) -> Option<Timestamp> {
    let about =
        root.join(OsStr::from_bytes(name)).ancestors().find_map(|path| path.symlink_metadata().ok())?;
    Some(Timestamp::default() + about.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?)
}

impl Status {
    fn parse(listing: &[u8]) -> Self {
        let mut status = Self::default();
        for entry in fields(listing) {
            let last_of =
                |count| entry.splitn(count, |byte| *byte == b' ').last().unwrap_or_default().to_vec();
            let (name, is_unstaged) = match entry {
                [b'1', b' ', _, in_worktree, ..] => (last_of(9), *in_worktree != b'.'),
                [b'u', ..] => {
                    status.has_unmerged = true;
                    (last_of(11), false)
                }
                // An untracked name that ends in a slash is another repository, such as a nested worktree.
                [b'?', b' ', name @ ..] if !name.ends_with(b"/") => (name.to_vec(), true),
                _ => {
                    if let Some(head) =
                        entry.strip_prefix(b"# branch.oid ").filter(|head| *head != b"(initial)")
                    {
                        status.head = Some(String::from_utf8_lossy(head).into_owned().into());
                    }
                    continue;
                }
            };
            status.unstaged.extend(is_unstaged.then(|| name.clone()));
            status.differing.insert(name);
        }
        status
    }
}
