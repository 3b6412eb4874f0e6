//! Commits, branches and stored files. Names are resolved once, and only hashes go on to git.

use std::collections::BTreeSet;

use super::git::{fields, path_of};
use super::{Checkout, GitError, MAX_FILE_BYTES};
use crate::protocol::{Branch, CommitId, RepoPath, Timestamp};

const USUAL_DEFAULTS: [&str; 4] = ["main", "master", "trunk", "develop"];
const DEFAULT_PLACES: [&str; 2] = ["refs/heads/", "refs/remotes/origin/"];

/// A file that differs between two commits. A rename has both paths, and they differ.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangedFile {
    /// `None` when it was added.
    pub before: Option<RepoPath>,
    /// `None` when it was deleted.
    pub after: Option<RepoPath>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    pub subject: String,
    /// Its author's name, and then its `Co-authored-by` trailers.
    pub authors: String,
    /// None for a first commit, and several for a merge.
    pub parents: Vec<CommitId>,
    /// Against its one parent. A merge lists nothing.
    pub changed: Vec<ChangedFile>,
}

pub fn is_hash(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn hash(commit: &CommitId) -> Result<&str, GitError> {
    if is_hash(commit) { Ok(commit) } else { Err(GitError::NotAHash(commit.to_string())) }
}

impl Checkout {
    /// The commit that `name` means, if this clone has it. `name` may be anyone's text.
    pub fn resolve(&self, name: &str) -> Result<Option<CommitId>, GitError> {
        let commit = format!("{}^{{commit}}", name.replace('\0', "?"));
        let found = match self.git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).line()
        {
            // Git dies of some names that mean nothing, such as `@{upstream}` on a branch with none.
            Err(GitError::Failed { .. }) if name.contains("@{") => self.require_git().map(|()| None)?,
            found => found?,
        };
        Ok(found.filter(|found| is_hash(found)).map(CommitId::from))
    }

    /// Whether `git checkout` takes `name` for a commit, or for a remote's branch to start one from.
    pub fn can_switch_to(&self, name: &str) -> Result<bool, GitError> {
        Ok(self.resolve(name)?.or(self.resolve(&format!("refs/remotes/origin/{name}"))?).is_some())
    }

    /// `None` when they share no history.
    pub fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>, GitError> {
        Ok(self.git(&["merge-base", hash(a)?, hash(b)?]).line()?.map(CommitId::from))
    }

    /// Both must be in this clone.
    pub fn is_ancestor(&self, commit: &CommitId, of: &CommitId) -> Result<bool, GitError> {
        self.git(&["merge-base", "--is-ancestor", hash(commit)?, hash(of)?]).says_yes()
    }

    /// Whether `commit`, which this clone may lack, is in the history of `HEAD`.
    pub fn contains(&self, commit: &CommitId) -> Result<bool, GitError> {
        let both = self.resolve(hash(commit)?)?.zip(self.head()?);
        both.map_or(Ok(false), |(commit, head)| self.is_ancestor(&commit, &head))
    }

    /// Those of `commits` that are in the history of `tip`. They may be abbreviated, or unknown here.
    pub fn in_history_of(
        &self,
        tip: &CommitId,
        commits: &BTreeSet<CommitId>,
    ) -> Result<Vec<CommitId>, GitError> {
        let asked: Vec<&CommitId> = commits.iter().filter(|commit| is_hash(commit)).collect();
        if asked.is_empty() {
            return Ok(Vec::new());
        }
        let names: String = asked.iter().map(|commit| format!("{commit}^{{commit}}\n")).collect();
        let listing = self.git(&["cat-file", "--batch-check=%(objectname)"]).input(names).text()?;
        let known: Vec<_> =
            asked.into_iter().zip(listing.lines()).filter(|(_, full)| is_hash(full)).collect();
        let tips: String = known.iter().map(|(_, full)| format!("{full}\n")).collect();
        let lacking = self.git(&["rev-list", "--stdin"]).input(format!("{tips}^{}\n", hash(tip)?)).text()?;
        let lacking: BTreeSet<&str> = lacking.lines().collect();
        Ok(known
            .into_iter()
            .filter(|(_, full)| !lacking.contains(full))
            .map(|(commit, _)| commit.clone())
            .collect())
    }

    /// The branch that work is merged into: the one that `origin` names, else a usual one.
    pub fn default_branch(&self) -> Result<Option<Branch>, GitError> {
        let usual =
            USUAL_DEFAULTS.iter().flat_map(|name| DEFAULT_PLACES.map(|place| format!("{place}{name}")));
        let git = self.git(&["for-each-ref", "--format=%(refname) %(symref)", "refs/remotes/origin/HEAD"]);
        let listing = git.args(usual).text()?;
        let origins = listing.lines().find_map(|row| Some(row.split_once(" refs/remotes/origin/")?.1));
        let exists = |name: &str| listing.lines().any(|row| row.trim_end() == name);
        Ok(origins.or_else(|| usual_default(exists)).map(Branch::from))
    }

    /// Where `branch` stands on `origin`, then here, as far as it exists.
    pub fn tips_of(&self, branch: &Branch) -> Result<Vec<CommitId>, GitError> {
        let tip = |refs| self.resolve(&format!("{refs}/{branch}")).transpose();
        ["refs/remotes/origin", "refs/heads"].into_iter().filter_map(tip).collect()
    }

    /// The commits that were made on `branch` in this clone since `time`, newest first, by its reflog.
    pub fn commits_made_on(&self, branch: &Branch, time: Timestamp) -> Result<Vec<CommitId>, GitError> {
        let (since, reference) = (format!("--max-age={}", time.0 / 1000), format!("refs/heads/{branch}"));
        let log =
            self.git(&["log", "-g", "--no-show-signature", "--format=%H %gs", &since, &reference, "--"]);
        let log = log.text()?;
        let entries = log.lines().filter_map(|entry| entry.split_once(' '));
        Ok(entries.filter(|(_, action)| action.starts_with("commit")).map(|(hash, _)| hash.into()).collect())
    }

    /// Where the first-parent line of `tip` stood at `time`, or its first commit if it is younger.
    pub fn commit_at(&self, tip: &CommitId, time: Timestamp) -> Result<CommitId, GitError> {
        let limit = format!("--max-age={}", time.0 / 1000);
        let listing =
            self.git(&["rev-list", "--first-parent", "--parents", &limit, hash(tip)?, "--"]).text()?;
        let oldest = listing.lines().last().and_then(|row| row.split(' ').take(2).last());
        Ok(oldest.map_or_else(|| tip.clone(), CommitId::from))
    }

    /// Each file that the commits from `from` to `to` changed, with the last one that did. Latest first.
    pub fn last_changes(
        &self,
        from: &CommitId,
        to: &CommitId,
    ) -> Result<Vec<(RepoPath, CommitId)>, GitError> {
        let range = format!("{}..{}", hash(from)?, hash(to)?);
        let flags = [
            "-z",
            "-c",
            "--format=/%H",
            "--name-only",
            "--no-renames",
            "--no-relative",
            "--no-show-signature",
        ];
        let listing = self.git(&["log"]).args(flags).args([&range, "--"]).bytes()?;
        let (mut commit, mut seen, mut changes) = (to.clone(), BTreeSet::new(), Vec::new());
        for field in fields(&listing).map(<[u8]>::trim_ascii_start) {
            // No path begins with a slash.
            match field.strip_prefix(b"/") {
                Some(id) => commit = String::from_utf8_lossy(id).into_owned().into(),
                None => changes
                    .extend(path_of(field).filter(|_| seen.insert(field)).map(|path| (path, commit.clone()))),
            }
        }
        Ok(changes)
    }

    pub fn commit(&self, id: &CommitId) -> Result<Commit, GitError> {
        let about = self
            .git(&[
                "rev-list",
                "-1",
                "--format=%P%n%s%n%an %(trailers:key=Co-authored-by,separator=%x20)",
                hash(id)?,
                "--",
            ])
            .text()?;
        let mut lines = about.lines().skip(1);
        Ok(Commit {
            parents: lines.next().unwrap_or_default().split_whitespace().map(CommitId::from).collect(),
            subject: lines.next().unwrap_or_default().to_owned(),
            authors: lines.next().unwrap_or_default().to_owned(),
            changed: self.changed_files(&["--root", "--no-commit-id", hash(id)?])?,
        })
    }

    pub fn changed_between(&self, from: &CommitId, to: &CommitId) -> Result<Vec<ChangedFile>, GitError> {
        self.changed_files(&[hash(from)?, hash(to)?])
    }

    fn changed_files(&self, commits: &[&str]) -> Result<Vec<ChangedFile>, GitError> {
        let listing =
            self.git(&["diff-tree", "-r", "-z", "-M", "--name-status"]).args(commits).args(["--"]).bytes()?;
        let mut fields = fields(&listing);
        let mut changed = Vec::new();
        while let (Some(status), Some(name)) = (fields.next(), fields.next()) {
            let path = path_of(name);
            let (before, after) = match status.first() {
                Some(b'A') => (None, path),
                Some(b'D') => (path, None),
                Some(b'R') => (path, fields.next().and_then(path_of)),
                _ => (path.clone(), path),
            };
            if before.is_some() || after.is_some() {
                changed.push(ChangedFile { before, after });
            }
        }
        Ok(changed)
    }

    /// Each of `paths` as `commit` has it, from one git process. `None` where it is missing, or
    /// larger than [`MAX_FILE_BYTES`].
    pub fn blobs(&self, commit: &CommitId, paths: &[RepoPath]) -> Result<Vec<Option<Vec<u8>>>, GitError> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let commit = hash(commit)?;
        // One request a line: a name that would break the line asks for the root, which is no blob.
        let request = |path: &RepoPath| {
            format!("{commit}:{}\n", if path.contains(char::is_control) { "" } else { path })
        };
        let requests: String = paths.iter().map(request).collect();
        let output = self.git(&["cat-file", "--batch"]).input(requests).bytes()?;
        let mut rest = output.as_slice();
        let (mut blobs, mut missing) = (Vec::new(), BTreeSet::new());
        for path in paths {
            if rest.split(|byte| *byte == b'\n').next().is_some_and(|header| header.ends_with(b" missing")) {
                missing.insert(path.as_bytes());
            }
            blobs.push(next_file(&mut rest));
        }
        // Git also says "missing" of a file that the commit has, if it was never fetched.
        if !missing.is_empty() && self.is_partial()? {
            let listing = self.git(&["ls-tree", "-r", "-z", "--full-tree", commit]).bytes()?;
            let files = fields(&listing).filter(|entry| !entry.starts_with(b"160000"));
            let mut names = files.filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1));
            if let Some(name) = names.find(|name| missing.contains(name)) {
                return Err(GitError::NotFetched(format!("{commit:.7}:{}", String::from_utf8_lossy(name))));
            }
        }
        Ok(blobs)
    }

    pub fn blob(&self, commit: &CommitId, path: &RepoPath) -> Result<Option<Vec<u8>>, GitError> {
        Ok(self.blobs(commit, std::slice::from_ref(path))?.pop().flatten())
    }
}

/// Takes one answer off `cat-file --batch`: `<hash> <type> <size>` and a body, or `<name> missing`.
pub fn next_blob<'a>(output: &mut &'a [u8]) -> Option<&'a [u8]> {
    let header = output.split_off(..=memchr::memchr(b'\n', output)?)?;
    let header = String::from_utf8_lossy(header);
    let mut words = header.trim_end().rsplit(' ');
    let size: usize = words.next()?.parse().ok()?;
    let body = &output.split_off(..=size)?[..size];
    (words.next() == Some("blob")).then_some(body)
}

/// As [`next_blob`], for a file that is small enough to read.
pub(super) fn next_file(output: &mut &[u8]) -> Option<Vec<u8>> {
    next_blob(output).filter(|body| body.len() as u64 <= MAX_FILE_BYTES).map(Vec::from)
}

/// The first usual name of a default branch whose full ref `exists`: here, or else on `origin`.
pub fn usual_default(exists: impl Fn(&str) -> bool) -> Option<&'static str> {
    DEFAULT_PLACES
        .iter()
        .find_map(|place| USUAL_DEFAULTS.into_iter().find(|name| exists(&format!("{place}{name}"))))
}
