//! What is in a work tree now.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::git::{Git, fields, path_of};
use super::{Checkout, GitError};
use crate::protocol::RepoPath;

/// Few enough for one command line.
const PATHS_AT_ONCE: usize = 500;

/// How one file differs from `HEAD`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileStatus {
    pub path: RepoPath,
    pub is_untracked: bool,
    pub is_staged: bool,
    pub is_unstaged: bool,
}

impl Checkout {
    /// Tracked files, and untracked ones that are not ignored, sorted. Some may have been deleted.
    pub fn files(&self) -> Result<Vec<RepoPath>, GitError> {
        let listing = self.git(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).bytes()?;
        Ok(sorted(fields(&listing)))
    }

    /// Files that differ from `HEAD`, sorted: changed, staged, untracked or deleted.
    pub fn dirty(&self) -> Result<Vec<RepoPath>, GitError> {
        Ok(sorted(fields(&self.status(&self.root, &[], true)?).filter_map(|entry| entry.get("XY ".len()..))))
    }

    /// Those that `pathspecs` match when they are typed in `folder`, globs and `:/` included. With none, all.
    /// Text from a room must never be a pathspec.
    pub fn status_matching(
        &self,
        folder: &Path,
        pathspecs: &[String],
        in_new_folders: bool,
    ) -> Result<Vec<FileStatus>, GitError> {
        let describe = |entry: &[u8]| {
            let [index, tree, _, name @ ..] = entry else { return None };
            let (is_untracked, differs) = (*index == b'?', |mark: &u8| !matches!(mark, b' ' | b'?'));
            Some(FileStatus {
                path: path_of(name)?,
                is_untracked,
                is_staged: differs(index),
                is_unstaged: differs(tree),
            })
        };
        Ok(fields(&self.status(folder, pathspecs, in_new_folders)?).filter_map(describe).collect())
    }

    /// The same for ignored files. A folder that is all ignored is not looked into.
    pub fn ignored_matching(&self, folder: &Path, pathspecs: &[String]) -> Result<Vec<RepoPath>, GitError> {
        let flags = ["-z", "--others", "--ignored", "--exclude-standard", "--directory", "--full-name", "--"];
        let git = Git::new(&self.root.join(folder), &["--no-literal-pathspecs", "ls-files"]);
        Ok(fields(&git.args(flags).args(pathspecs).bytes()?).filter_map(path_of).collect())
    }

    fn status(&self, folder: &Path, pathspecs: &[String], in_new_folders: bool) -> Result<Vec<u8>, GitError> {
        let untracked = if in_new_folders { "--untracked-files=all" } else { "--untracked-files=normal" };
        let flags = ["--porcelain", "-z", untracked, "--no-renames", "--ignore-submodules=all"];
        let git = Git::new(&self.root.join(folder), &["--no-literal-pathspecs", "status"]);
        git.args(flags).args(["--"]).args(pathspecs).bytes()
    }

    /// The folder that git runs this repository's hooks from.
    pub fn hooks_dir(&self) -> Result<PathBuf, GitError> {
        Ok(self.root.join(self.git(&["rev-parse", "--git-path", "hooks"]).text()?.trim_end_matches('\n')))
    }

    /// The files, untracked ones included, that hold any of `names` as a whole word.
    pub fn grep(&self, names: &[impl AsRef<str>]) -> Result<Vec<RepoPath>, GitError> {
        self.grep_with("--no-ignore-case", names)
    }

    pub fn grep_any_case(&self, names: &[impl AsRef<str>]) -> Result<Vec<RepoPath>, GitError> {
        self.grep_with("--ignore-case", names)
    }

    fn grep_with(&self, case: &str, names: &[impl AsRef<str>]) -> Result<Vec<RepoPath>, GitError> {
        let is_searchable = |name: &&str| !name.is_empty() && !name.contains(['\n', '\0']);
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).filter(is_searchable).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        // With no `-I`, since that would also skip source files that are marked `-diff`.
        let grep = || {
            let flags = ["grep", case, "-lzwF", "--no-color", "--no-recurse-submodules", "-f", "-"];
            self.git(&flags).input(names.join("\n"))
        };
        let mut found = grep().args(["--untracked"]).output([0, 1])?.stdout;
        // `--untracked` leaves out all that an ignore rule matches, even files that are tracked.
        for paths in Vec::from_iter(self.tracked_despite_rules()?.iter()).chunks(PATHS_AT_ONCE) {
            found.extend(grep().args(["--"]).args(paths.iter().map(|path| &***path)).output([0, 1])?.stdout);
        }
        Ok(sorted(fields(&found)))
    }
}

fn sorted<'a>(names: impl Iterator<Item = &'a [u8]>) -> Vec<RepoPath> {
    names.filter_map(path_of).collect::<BTreeSet<_>>().into_iter().collect()
}
