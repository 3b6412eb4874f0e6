//! Whether work that left a file is in some other text: a later version, a commit, a stash, another file.

use super::edits::{Change, Edit, Fate, is_most};
use super::history::Missing;
use super::lines::{Lines, Unformatted, has_words};
use super::store::Store;
use crate::protocol::ContentHash;

/// This many lines of an edit are enough to know it by.
const SAMPLE: usize = 50;
/// Fewer lines than this turn up in other files by chance, as an import does.
const TELLING_ELSEWHERE: usize = 3;

/// A text that may hold missing work.
pub struct Candidate<'a> {
    content: Option<ContentHash>,
    lines: Lines<'a>,
    unformatted: Unformatted,
}

impl<'a> Candidate<'a> {
    pub fn of(text: Option<&'a [u8]>) -> Self {
        let lines = Lines::of(text);
        Self { content: text.map(ContentHash::of), unformatted: Unformatted::of(&lines), lines }
    }
}

/// Missing work, ready to be looked for.
pub struct Sought<'a> {
    missing: &'a Missing,
    kept: Option<Vec<u8>>,
    /// For each edit, some of its lines that the file did not have before it.
    telling: Vec<Vec<usize>>,
}

impl<'a> Sought<'a> {
    pub fn of(store: &Store, missing: &'a Missing) -> Self {
        let kept = missing.kept.text(store);
        let lines = Lines::of(kept.as_deref());
        let telling = |edit: &Edit| {
            let before = edit.before.as_ref().and_then(|hash| store.text(hash));
            let before = Unformatted::of(&Lines::of(before.as_deref()));
            let is_new = |line: &usize| has_words(lines.at(*line)) && !before.contains(lines.at(*line));
            let spacing = (edit.lines().count() / SAMPLE).max(1);
            edit.lines().step_by(spacing).filter(is_new).take(SAMPLE).collect()
        };
        Self { missing, telling: missing.work.iter().map(telling).collect(), kept }
    }

    /// What became of each edit, if the file had gone straight from its kept version to `text`.
    pub fn fates_in(&self, text: &Candidate) -> Vec<Fate> {
        let kept = Lines::of(self.kept.as_deref());
        Change::between(&kept, &text.lines).fates(&self.missing.work, text.content.as_ref())
    }

    /// For each edit, whether this version of the same file has it. An edit that only removes or moves
    /// lines would be "found" in any text from before those lines, so only a later text counts for it.
    pub fn found_in(&self, text: &Candidate, is_later_than: impl Fn(&Edit) -> bool) -> Vec<bool> {
        let fates = std::cell::LazyCell::new(|| self.fates_in(text));
        let is_readable = self.kept.is_some() == self.missing.kept.content.is_some();
        let is_found = |(index, edit): (usize, &Edit)| match self.telling[index].is_empty() {
            true if text.content == self.missing.kept.content => {
                text.content.is_some() || is_later_than(edit)
            }
            true => is_readable && is_later_than(edit) && !fates[index].is_undone,
            false => self.has_lines_in(index, text),
        };
        self.missing.work.iter().enumerate().map(is_found).collect()
    }

    /// For each edit, whether it was moved to this other file.
    pub fn moved_to(&self, text: &Candidate) -> Vec<bool> {
        let is_renamed =
            self.missing.is_emptied && text.content.is_some() && text.content == self.missing.kept.content;
        let is_moved =
            |index: usize| self.telling[index].len() >= TELLING_ELSEWHERE && self.has_lines_in(index, text);
        (0..self.telling.len()).map(|index| is_renamed || is_moved(index)).collect()
    }

    fn has_lines_in(&self, index: usize, text: &Candidate) -> bool {
        let kept = Lines::of(self.kept.as_deref());
        is_most(&self.telling[index], |line| text.unformatted.contains(kept.at(*line)))
    }
}
