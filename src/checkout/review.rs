//! All that a worktree or a branch has changed since a commit, file by file, for a person to read.

use super::git::{GitError, fields, path_of};
use super::{Checkout, MAX_FILE_BYTES};
use crate::protocol::{CommitId, ContentHash, LineCount, RepoPath};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReviewedFile {
    pub path: RepoPath,
    /// Differs from `path` after a rename.
    pub old_path: RepoPath,
    pub status: ChangeStatus,
    /// `None` for a file that is not text.
    pub lines: Option<LineCount>,
    /// Changes when the file does.
    pub version: ContentHash,
}

impl Checkout {
    /// The files that differ between `from` and `to`, by path. With no `to`, the work tree counts, untracked files too.
    pub fn files_to_review(
        &self,
        from: &CommitId,
        to: Option<&CommitId>,
    ) -> Result<Vec<ReviewedFile>, GitError> {
        // Unlike `git diff`, these never write the index, and run no diff driver.
        let command: &[&str] = if to.is_some() { &["diff-tree", "-r"] } else { &["diff-index"] };
        let git = self.git(command).args(["-z", "-M", "--raw", "--numstat", "--no-abbrev", from]);
        let mut files = parse(&git.args(to.map(|to| &**to)).args(["--"]).bytes()?);
        if to.is_none() {
            let untracked = self.git(&["ls-files", "-z", "--others", "--exclude-standard"]).bytes()?;
            files.extend(fields(&untracked).filter_map(path_of).map(|path| self.as_added(path)));
            for file in &mut files {
                file.version = ContentHash::of(&self.read(&file.path).unwrap_or_default());
            }
        }
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(files)
    }

    fn as_added(&self, path: RepoPath) -> ReviewedFile {
        let text = self.read(&path).filter(|bytes| !bytes.contains(&0));
        let lines = text.map(|text| LineCount {
            added: text.split_inclusive(|byte| *byte == b'\n').count() as u32,
            removed: 0,
        });
        ReviewedFile {
            old_path: path.clone(),
            path,
            status: ChangeStatus::Added,
            lines,
            version: ContentHash::default(),
        }
    }

    /// The file's text at `from` and at `to`, or in the work tree. `None` if either is not text, or is too large.
    pub fn versions_to_review(
        &self,
        file: &ReviewedFile,
        from: &CommitId,
        to: Option<&CommitId>,
    ) -> Result<Option<[String; 2]>, GitError> {
        if file.lines.is_none() {
            return Ok(None);
        }

        let before = if file.status == ChangeStatus::Added {
            Some(Vec::new())
        } else {
            self.blob(from, &file.old_path)?
        };
        let after = match to {
            _ if file.status == ChangeStatus::Deleted => Some(Vec::new()),
            Some(to) => self.blob(to, &file.path)?,
            None => self.read(&file.path),
        };
        let text = |bytes: Option<Vec<u8>>| {
            let bytes = bytes.filter(|bytes| bytes.len() as u64 <= MAX_FILE_BYTES)?;
            Some(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))
        };
        Ok(text(before).zip(text(after)).map(Into::into))
    }
}

/// First come `:MODE MODE ID ID STATUS`, with one path or two; then `ADDED\tREMOVED\tPATH`, with a rename's paths after it.
fn parse(output: &[u8]) -> Vec<ReviewedFile> {
    let (mut fields, mut listed, mut files) = (fields(output), std::collections::HashMap::new(), Vec::new());
    while let Some(field) = fields.next() {
        if let Some(raw) = field.strip_prefix(b":") {
            let raw = String::from_utf8_lossy(raw);
            let [letter, id] = [4, 3].map(|index| raw.split(' ').nth(index).unwrap_or_default());
            let status = match letter.chars().next() {
                Some('A') => ChangeStatus::Added,
                Some('D') => ChangeStatus::Deleted,
                Some('R') => ChangeStatus::Renamed,
                _ => ChangeStatus::Modified,
            };
            let old = fields.next().unwrap_or_default();
            let new = if status == ChangeStatus::Renamed { fields.next().unwrap_or_default() } else { old };
            listed.insert(new, (old, status, ContentHash::from(id)));
        } else if let [added, removed, name] = field.splitn(3, |byte| *byte == b'\t').collect::<Vec<_>>()[..]
        {
            let name = if name.is_empty() { fields.nth(1).unwrap_or_default() } else { name };
            let count = |digits| str::from_utf8(digits).ok()?.parse().ok();
            let lines = count(added).zip(count(removed)).map(|(added, removed)| LineCount { added, removed });
            // A file that was only touched has a raw entry and no counts, so it never gets here.
            files.extend(listed.remove(name).and_then(|(old, status, version)| {
                Some(ReviewedFile { path: path_of(name)?, old_path: path_of(old)?, status, lines, version })
            }));
        }
    }
    files
}
