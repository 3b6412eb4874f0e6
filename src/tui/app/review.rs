//! A review: one line of work's whole change against the base, and the person's comments on its lines.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::review_lines::{LineKind, ReviewLine};
use crate::checkout::ReviewedFile;
use crate::protocol::{AgentId, Branch, CheckoutId, CommitId, ContentHash, RepoPath};

/// The worktree, if this machine still has it, and else the branch.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReviewTarget {
    pub checkout: Option<CheckoutId>,
    pub branch: Option<Branch>,
    /// It is another clone's, so a branch of that name here is not it.
    pub is_foreign: bool,
    /// `None` is the default branch.
    pub base: Option<Branch>,
    /// Whom comments go to.
    pub agent: Option<AgentId>,
}

/// A file as it was when the person last had it on screen. It holds digests, and no code.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LastLook {
    pub content: ContentHash,
    pub added_lines: BTreeSet<u32>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ListedFile {
    pub change: ReviewedFile,
    /// Set if the file differs from what the person saw in an earlier review. Empty if it was not there.
    pub changed_since: Option<LastLook>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FileList {
    pub base: String,
    /// Where the work left the base.
    pub fork: CommitId,
    /// Set for a branch with no worktree.
    pub tip: Option<CommitId>,
    pub files: Vec<ListedFile>,
}

/// All that reading one file's diff takes.
#[derive(Debug, Clone, PartialEq)]
pub struct FileRequest {
    pub target: ReviewTarget,
    pub fork: CommitId,
    pub tip: Option<CommitId>,
    pub file: ListedFile,
}

/// A file's diff, or why it has none.
pub type FileLines = Result<Arc<[ReviewLine]>, String>;

#[derive(Debug, Clone, Default)]
pub struct Review {
    pub target: ReviewTarget,
    pub name: String,
    pub list: Option<Result<FileList, String>>,
    /// The index of the file on screen.
    pub file: usize,
    /// One file is read at a time, so that a key held down asks git only about where it has got to.
    pub is_reading: bool,
    pub lines: Option<FileLines>,
    pub cursor: usize,
    /// The first line on screen.
    pub top: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommentPlace {
    pub path: RepoPath,
    pub line: usize,
    /// The number is that of the base's file.
    pub is_removed: bool,
}

impl std::fmt::Display for CommentPlace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}{}", self.path, self.line, if self.is_removed { " (removed line)" } else { "" })
    }
}

/// Not sent yet.
pub type Comments = std::collections::BTreeMap<CommentPlace, String>;

/// All of them as one message. A room keeps no line breaks, so they are numbered.
pub fn as_message(comments: &Comments) -> String {
    let numbered = (1..).zip(comments).map(|(number, (place, text))| format!("({number}) {place}: {text}"));
    format!("Review comments. {}", numbered.collect::<Vec<_>>().join(" "))
}

impl Review {
    pub fn files(&self) -> &[ListedFile] {
        self.list.as_ref().and_then(|list| list.as_ref().ok()).map_or(&[], |list| &list.files)
    }

    pub fn path(&self) -> Option<&RepoPath> {
        self.files().get(self.file).map(|file| &file.change.path)
    }

    pub fn shown_lines(&self) -> &[ReviewLine] {
        self.lines.as_ref().and_then(|lines| lines.as_deref().ok()).unwrap_or_default()
    }

    pub fn place_of(&self, line: &ReviewLine) -> Option<CommentPlace> {
        let path = self.path().filter(|_| line.kind != LineKind::Gap)?.clone();
        Some(CommentPlace { path, line: line.number, is_removed: line.kind == LineKind::Removed })
    }

    pub fn place_at_cursor(&self) -> Option<CommentPlace> {
        self.place_of(self.shown_lines().get(self.cursor)?)
    }

    pub fn request(&self) -> Option<FileRequest> {
        let FileList { fork, tip, files, .. } = self.list.as_ref()?.as_ref().ok()?;
        let file = files.get(self.file)?.clone();
        Some(FileRequest { target: self.target.clone(), fork: fork.clone(), tip: tip.clone(), file })
    }

    pub fn show_file(&mut self, index: usize) {
        if index != self.file {
            (self.file, self.lines, self.cursor, self.top) = (index, None, 0, 0);
        }
    }

    pub fn step_file(&mut self, by: isize) {
        let count = self.files().len().max(1);
        self.show_file((self.file + count).saturating_add_signed(by) % count);
    }

    /// A second delivery is the same diff with its colours, and leaves the cursor alone.
    pub fn take_lines(&mut self, lines: FileLines) {
        if self.lines.replace(lines).is_none() {
            let lines = self.shown_lines();
            let first_new = lines.iter().position(|line| line.is_new);
            self.cursor = first_new.or_else(|| lines.iter().position(ReviewLine::is_change)).unwrap_or(0);
        }
    }

    pub fn step_line(&mut self, by: isize) {
        self.cursor = self.cursor.saturating_add_signed(by).min(self.shown_lines().len().saturating_sub(1));
    }

    /// To the start of the next or the previous run of changed lines. Past the last one, to the next file.
    pub fn step_change(&mut self, forwards: bool) {
        let lines = self.shown_lines();
        let starts =
            |index: &usize| lines[*index].is_change() && (*index == 0 || !lines[index - 1].is_change());
        let found = match forwards {
            true => (self.cursor + 1..lines.len()).find(starts),
            false => (0..self.cursor.min(lines.len())).rfind(starts),
        };
        match found {
            Some(index) => self.cursor = index,
            None => self.step_file(if forwards { 1 } else { -1 }),
        }
    }
}
