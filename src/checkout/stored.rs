//! Where git may still have a text that has left the work tree: recent commits, branches and the stash.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::git::Git;
use super::history::{is_hash, next_file};
use super::{Checkout, GitError, read_text};
use crate::protocol::{Branch, CommitId, RepoPath, Timestamp};

/// How many commits of each kind are looked into: of `HEAD`'s log, of the branches' tips, of the stash.
const RECENT: &str = "--max-count=40";
/// Where git notes the stash that it makes for the length of a rebase or a merge.
const AUTOSTASHES: [&str; 3] = ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"];

/// One file as one commit has it.
pub struct StoredText<'a> {
    /// `None` when the commit has no such file.
    pub text: Option<&'a [u8]>,
    /// Of the latest commit with this text.
    pub at: Timestamp,
    pub is_stash: bool,
}

/// A blob's id, and whether it is the stash that has it.
type Holder = (Option<String>, bool);

#[derive(Default)]
pub struct StoredTexts {
    holders: HashMap<RepoPath, HashMap<Holder, Timestamp>>,
    blobs: HashMap<String, Vec<u8>>,
}

impl StoredTexts {
    /// Each different text that the file has in those commits.
    pub fn of(&self, path: &RepoPath) -> impl Iterator<Item = StoredText<'_>> {
        self.holders.get(path).into_iter().flatten().filter_map(|((blob, is_stash), at)| {
            let text = match blob {
                Some(id) => Some(&**self.blobs.get(id)?),
                None => None,
            };
            Some(StoredText { text, at: *at, is_stash: *is_stash })
        })
    }
}

impl Checkout {
    /// The entries of the stash, which all worktrees share, newest first.
    pub fn stash_entries(&self) -> Result<Vec<CommitId>, GitError> {
        let listing =
            self.git(&["rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--"]).text()?;
        Ok(listing.lines().map(CommitId::from).collect())
    }

    /// It starts five git processes, however many `paths` there are.
    pub fn stored_texts(&self, paths: &[RepoPath]) -> Result<StoredTexts, GitError> {
        let list = |args: &[&str]| {
            self.git(&["rev-list", "--timestamp", "--ignore-missing", RECENT]).args(args).args(["--"]).text()
        };
        let commits = list(&["--walk-reflogs", "HEAD"])? + &list(&["--branches", "HEAD"])?;
        let mut stashes = list(&["--walk-reflogs", "refs/stash"])?;
        for id in AUTOSTASHES.iter().filter_map(|file| read_text(&self.git_dir.join(file))) {
            stashes += &format!("{} {id}\n", Timestamp::now().0 / 1_000);
        }
        let mut revisions = BTreeSet::new();
        for (listing, is_stash) in [(&commits, false), (&stashes, true)] {
            for (seconds, id) in
                listing.lines().filter_map(|row| row.split_once(' ')).filter(|(_, id)| is_hash(id))
            {
                let at = Timestamp(seconds.parse::<i64>().unwrap_or_default().saturating_mul(1_000));
                revisions.insert((id.to_owned(), at, is_stash));
                // A stash's third parent holds its untracked files.
                revisions.extend(is_stash.then(|| (format!("{id}^3"), at, true)));
            }
        }
        // One request a line, so a name with a line break cannot be asked for.
        let paths: BTreeSet<&RepoPath> =
            paths.iter().filter(|path| !path.contains(char::is_control)).collect();
        let asked: Vec<_> =
            paths.iter().flat_map(|path| revisions.iter().map(move |revision| (*path, revision))).collect();
        let requests: String =
            asked.iter().map(|(path, (revision, ..))| format!("{revision}:{path}\n")).collect();
        let answers = self.git(&["cat-file", "--batch-check=%(objectname)"]).input(requests).text()?;

        let mut stored = StoredTexts::default();
        for ((path, (revision, at, is_stash)), answer) in asked.into_iter().zip(answers.lines()) {
            let blob = is_hash(answer).then(|| answer.to_owned());
            if blob.is_some() || !revision.ends_with("^3") {
                let latest =
                    stored.holders.entry(path.clone()).or_default().entry((blob, *is_stash)).or_default();
                *latest = (*at).max(*latest);
            }
        }
        let ids: BTreeSet<&String> =
            stored.holders.values().flatten().filter_map(|((blob, _), _)| blob.as_ref()).collect();
        let output = self
            .git(&["cat-file", "--batch"])
            .input(ids.iter().map(|id| format!("{id}\n")).collect::<String>())
            .bytes()?;
        let mut rest = output.as_slice();
        stored.blobs = ids.into_iter().filter_map(|id| Some((id.clone(), next_file(&mut rest)?))).collect();
        Ok(stored)
    }

    /// The texts of at most `limit` files that `HEAD` changed, if it was committed after `time`.
    pub fn added_by_head(&self, time: Timestamp, limit: usize) -> Result<Vec<Vec<u8>>, GitError> {
        let since = format!("--max-age={}", time.0 / 1_000);
        let Some(head) = self.git(&["rev-list", "-1", "--ignore-missing", &since, "HEAD", "--"]).line()?
        else {
            return Ok(Vec::new());
        };
        let head = CommitId::from(head);
        let paths: Vec<RepoPath> =
            self.commit(&head)?.changed.into_iter().filter_map(|file| file.after).take(limit).collect();
        Ok(self.blobs(&head, &paths)?.into_iter().flatten().collect())
    }

    /// Makes a removed worktree again at `root`, with `head` checked out: on `branch` unless that has moved on or is in use.
    pub fn add_worktree_again(
        common_dir: &Path,
        root: &Path,
        branch: Option<&Branch>,
        head: &CommitId,
    ) -> Result<(), GitError> {
        if !is_hash(head) {
            return Err(GitError::NotAHash(head.to_string()));
        }
        // `--force` takes over the entry that a deleted folder leaves behind.
        let add =
            ["-c", "core.hooksPath=/dev/null", "worktree", "add", "--quiet", "--force", "--detach", "--"];
        Git::new(common_dir, &add).args([root.as_os_str(), head.as_ref()]).bytes()?;
        let Some(branch) = branch.filter(|branch| !head.starts_with(&***branch) && !branch.starts_with('-'))
        else {
            return Ok(());
        };
        let tip =
            Git::new(root, &["rev-parse", "--verify", "--quiet", &format!("refs/heads/{branch}")]).line()?;
        if tip.as_deref().is_none_or(|tip| tip == &**head) {
            let switch = ["-c", "core.hooksPath=/dev/null", "switch", "--quiet"];
            // Git refuses a branch that another worktree has, and then this one stays detached.
            Git::new(root, &switch)
                .args(tip.is_none().then_some("--create"))
                .args([&**branch])
                .output([0, 128])?;
        }
        Ok(())
    }
}
