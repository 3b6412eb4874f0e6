//! What a checkout has done to one file, and whether that merges with another's.

use super::Checkout;
use crate::protocol::{CommitId, RepoPath};

/// Both versions of a file, with LF line ends. One that does not exist is empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiff {
    pub before: String,
    pub after: String,
}

impl Checkout {
    /// The file now, against where this branch left the default one (on that one, against `HEAD`).
    /// `None` for a file that is not text.
    pub fn diff_of(&self, path: &RepoPath) -> Option<FileDiff> {
        let before = self.fork_point().and_then(|base| self.blob(&base, path));
        Some(FileDiff { before: as_text(before)?, after: self.current_text(path)? })
    }

    /// Whether git would merge the file as it now is in both worktrees. `None` when it cannot tell.
    pub fn merges_cleanly(&self, other: &Self, path: &RepoPath) -> Option<bool> {
        let base = self.merge_base(&self.head()?, &other.head()?)?;
        let versions =
            [self.current_text(path)?, as_text(self.blob(&base, path))?, other.current_text(path)?];
        Some(self.merge(versions)?.is_some())
    }

    /// Whether `target` has all that the history of `commit` did to `paths`, however it got there:
    /// by a merge, a squash, a rebase or a cherry-pick.
    pub fn has_absorbed(&self, target: &CommitId, commit: &CommitId, paths: &[RepoPath]) -> bool {
        let Some(base) = self.merge_base(target, commit) else { return false };
        let [Ok(ours), Ok(bases), Ok(theirs)] = [target, &base, commit].map(|at| self.blobs(at, paths))
        else {
            return false;
        };
        let merge_adds_nothing = |versions: [Option<Vec<u8>>; 3]| {
            let [Some(ours), Some(base), Some(theirs)] = versions.map(as_text) else { return false };
            self.merge([ours.clone(), base, theirs]) == Some(Some(ours))
        };
        ours.into_iter().zip(bases).zip(theirs).all(|((ours, base), theirs)| {
            ours == theirs || (ours != base && merge_adds_nothing([ours, base, theirs]))
        })
    }

    /// Merges ours, the base and theirs, in that order. `Some(None)` is a conflict.
    fn merge(&self, versions: [String; 3]) -> Option<Option<String>> {
        let folder = tempfile::tempdir().ok()?;
        let files = ["ours", "base", "theirs"].map(|name| folder.path().join(name));
        for (file, text) in files.iter().zip(versions) {
            std::fs::write(file, text).ok()?;
        }
        let output = self.git(&["merge-file", "--stdout", "--quiet"]).args(files).output().ok()?;
        // The exit status counts conflicts, up to 127.
        let conflicts = output.status.code().filter(|conflicts| *conflicts < 128)?;
        Some(String::from_utf8(output.stdout).ok().filter(|_| conflicts == 0))
    }

    /// The latest commit that `HEAD` shares with the default branch, here or on `origin`. With no
    /// default branch, `HEAD` itself.
    pub fn fork_point(&self) -> Option<CommitId> {
        let head = self.head()?;
        let Some(default) = self.default_branch() else { return Some(head) };
        let tips = self.tips_of(&default);
        let shared = self.git(&["merge-base", &head]).args(tips.iter().map(|tip| &**tip)).line();
        Some(shared.map_or(head, CommitId::from))
    }

    fn current_text(&self, path: &RepoPath) -> Option<String> {
        let bytes = self.read(path);
        let is_unreadable = bytes.is_none() && self.absolute(path).exists();
        if is_unreadable { None } else { as_text(bytes) }
    }
}

fn as_text(bytes: Option<Vec<u8>>) -> Option<String> {
    let bytes = bytes.unwrap_or_default();
    (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))
}
