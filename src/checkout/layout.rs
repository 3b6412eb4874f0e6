//! Worktrees, branches and `HEAD`, read straight from the git folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::history::is_hash;
use super::{Checkout, GitError, read_text};
use crate::machine::dirs::entries_of;
use crate::protocol::{Branch, CommitId};

/// What `HEAD` says in a repository that keeps its refs in a reftable, which only git can read.
const REFTABLE_HEAD: &str = "refs/heads/.invalid";

impl Checkout {
    /// The work tree whose root is exactly `root`, a real path.
    pub(super) fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = if fs::metadata(&dot_git).ok()?.is_dir() {
            dot_git
        } else {
            root.join(line_of(&dot_git)?.strip_prefix("gitdir:")?.trim_start())
        };
        let git_dir = git_dir.canonicalize().ok().filter(|folder| folder.join("HEAD").exists())?;
        let common_dir = match line_of(&git_dir.join("commondir")) {
            Some(relative) => git_dir.join(relative).canonicalize().ok()?,
            None => git_dir.clone(),
        };
        Some(Self { root: root.to_owned(), git_dir, common_dir })
    }

    /// Every work tree of the repository that still exists, this one included, the main one first.
    pub fn worktrees(&self) -> Vec<Self> {
        let entries = entries_of(&self.common_dir.join("worktrees"));
        let linked_root =
            |folder: PathBuf| folder.join(line_of(&folder.join("gitdir"))?).parent()?.canonicalize().ok();
        let roots = entries.filter_map(|entry| linked_root(entry.path()));
        let main = self.common_dir.parent().map(Path::to_owned).into_iter().chain(self.noted_main_root());
        let mut all: Vec<Self> = roots.chain(main).filter_map(|root| Self::at(&root)).collect();
        all.retain(|other| other.common_dir == self.common_dir);
        all.push(self.clone());
        all.sort_by_key(|checkout| (checkout.git_dir != checkout.common_dir, checkout.root.clone()));
        all.dedup();
        all.retain(|tree| tree.index_written_at().is_some() || !tree.is_bare());
        all
    }

    /// The work tree that has this one as a submodule.
    pub fn superproject(&self) -> Option<Self> {
        let outer = self
            .root
            .parent()
            .filter(|_| self.git_dir != self.root.join(".git"))?
            .ancestors()
            .find_map(Self::at)?;
        self.git_dir.starts_with(outer.git_dir.join("modules")).then_some(outer)
    }

    /// How many linked worktrees git has a record of, whether or not their folders are there.
    pub fn linked_worktree_count(&self) -> usize {
        fs::read_dir(self.common_dir.join("worktrees")).map_or(0, Iterator::count)
    }

    /// The [head](Self::head) of each of these worktrees of the repository, from one git process at most.
    pub fn heads_of_worktrees<'a>(
        &self,
        trees: impl Iterator<Item = &'a Self>,
    ) -> Result<Vec<Option<CommitId>>, GitError> {
        if !self.common_dir.join("reftable").exists() {
            return trees.map(Self::head).collect();
        }
        let name = |tree: &Self| match tree.git_dir.strip_prefix(&self.common_dir) {
            Ok(inside) if tree.git_dir != self.common_dir => format!("{}/HEAD\n", inside.display()),
            _ => "main-worktree/HEAD\n".to_owned(),
        };
        let listing = self
            .git(&["cat-file", "--batch-check=%(objectname)"])
            .input(trees.map(name).collect::<String>())
            .text()?;
        Ok(listing.lines().map(|line| is_hash(line).then(|| line.into())).collect())
    }

    /// The branch that is checked out, or being rebased. `None` when `HEAD` is detached, or is in a reftable
    /// that git cannot read; then [`Self::head`] gives the cause.
    pub fn branch(&self) -> Option<Branch> {
        let rebased = ["rebase-merge/head-name", "rebase-apply/head-name"];
        let reference =
            self.head_ref().or_else(|| rebased.iter().find_map(|file| line_of(&self.git_dir.join(file))))?;
        Some(reference.strip_prefix("refs/heads/")?.into())
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<CommitId>, GitError> {
        let head = line_of(&self.git_dir.join("HEAD")).unwrap_or_default();
        let stored = match head.strip_prefix("ref: ") {
            Some(reference) => self.stored_ref(reference),
            None => is_hash(&head).then(|| head.into()),
        };
        stored.map_or_else(|| self.resolve("HEAD"), |commit| Ok(Some(commit)))
    }

    /// Whether a merge, rebase, cherry-pick or revert has stopped half way. Then the files that
    /// differ from `HEAD` are git's doing.
    pub fn is_mid_operation(&self) -> bool {
        let has = |name: &str| self.git_dir.join(name).exists();
        // A reftable holds `CHERRY_PICK_HEAD` and `REVERT_HEAD` itself, and only their message is a file.
        ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"].into_iter().any(has)
            || (has("reftable") && has("MERGE_MSG"))
    }

    /// When `git merge --squash` finished, if its result is not committed yet.
    pub fn squashed_at(&self) -> Option<SystemTime> {
        fs::metadata(self.git_dir.join("SQUASH_MSG")).and_then(|message| message.modified()).ok()
    }

    /// Whether a git command is writing to the work tree or the index right now.
    pub fn is_being_written(&self) -> bool {
        // A crashed git leaves its lock behind for good.
        const LONGEST_COMMAND: Duration = Duration::from_mins(1);
        let taken = fs::metadata(self.git_dir.join("index.lock")).and_then(|lock| lock.modified());
        taken.is_ok_and(|taken| taken.elapsed().unwrap_or_default() < LONGEST_COMMAND)
    }

    /// A new worktree has no index until its files are checked out, and until then they all look deleted.
    pub fn index_written_at(&self) -> Option<SystemTime> {
        fs::metadata(self.git_dir.join("index")).and_then(|index| index.modified()).ok()
    }

    fn head_ref(&self) -> Option<String> {
        match line_of(&self.git_dir.join("HEAD"))?.strip_prefix("ref: ")? {
            REFTABLE_HEAD => self.git(&["symbolic-ref", "-q", "HEAD"]).line().ok()?,
            reference => Some(reference.to_owned()),
        }
    }

    fn stored_ref(&self, reference: &str) -> Option<CommitId> {
        let packed = || {
            let table = read_text(&self.common_dir.join("packed-refs"))?;
            let mut rows = table.lines().filter_map(|row| row.split_once(' '));
            rows.find(|(_, name)| *name == reference).map(|(hash, _)| hash.to_owned())
        };
        let hash = line_of(&self.common_dir.join(reference)).or_else(packed)?;
        is_hash(&hash).then(|| hash.into())
    }
}

fn line_of(file: &Path) -> Option<String> {
    Some(read_text(file)?.lines().next()?.to_owned())
}
