//! A list whose cursor stays on its entry, whatever arrives around it.

use super::entry::Entry;
use crate::protocol::{Timestamp, words};

words! {
    #[derive(Default)]
    Sort {
        /// The pane's own order.
        #[default]
        Rank = "rank",
        Time = "time",
        Name = "name",
    }
}

#[derive(Debug, Clone, Default)]
pub struct List {
    entries: Vec<Entry>,
    cursor: Option<usize>,
    /// Newest first: while its cursor is at the top, it stays there.
    is_feed: bool,
    /// The first visible row.
    pub offset: usize,
    pub sort: Sort,
    /// How many entries the filter hides.
    pub hidden: usize,
    /// When the entry under the cursor last went away, and another took its place.
    pub slipped: Option<Timestamp>,
}

impl List {
    pub fn new(is_feed: bool) -> Self {
        Self { is_feed, ..Self::default() }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Without headings.
    pub fn count(&self) -> usize {
        self.entries.iter().filter(|entry| is_selectable(entry)).count()
    }

    pub fn cursor(&self) -> Option<usize> {
        self.cursor
    }

    pub fn selected(&self) -> Option<&Entry> {
        self.entries.get(self.cursor?)
    }

    pub fn is_at_end(&self) -> bool {
        self.cursor.is_none_or(|cursor| cursor + 1 == self.entries.len())
    }

    /// Takes new entries, and gives the selected one if it is gone. A cursor that is at the top and
    /// not drawn stays there.
    pub fn replace(&mut self, entries: Vec<Entry>, shows_cursor: bool) -> Option<Entry> {
        let (selected, old) = (self.selected().cloned(), self.cursor.unwrap_or(0));
        self.entries = entries;
        let follows = (self.is_feed || !shows_cursor) && old == 0;
        let kept = selected.as_ref().filter(|_| !follows).and_then(|entry| self.position(entry));
        match kept {
            Some(new) => {
                // Scroll with the cursor, unless that would hide what has just come to the top of a queue.
                if self.offset > 0 || self.is_feed {
                    self.offset = (self.offset + new).saturating_sub(old);
                }
                self.cursor = Some(new);
            }
            None => self.land(old, true),
        }
        selected.filter(|_| kept.is_none() && !follows)
    }

    pub fn select(&mut self, entry: &Entry) {
        self.cursor = self.position(entry).or(self.cursor);
        self.slipped = None;
    }

    pub fn step(&mut self, by: isize) {
        self.land(self.cursor.unwrap_or(0).saturating_add_signed(by), by >= 0);
        self.slipped = None;
    }

    fn position(&self, entry: &Entry) -> Option<usize> {
        self.entries.iter().position(|other| other == entry)
    }

    /// Puts the cursor on the selectable entry nearest to `index`.
    fn land(&mut self, index: usize, downwards: bool) {
        let index = index.min(self.entries.len().saturating_sub(1));
        let below = self.entries.iter().skip(index).position(is_selectable).map(|found| index + found);
        let above = self.entries.iter().take(index + 1).rposition(is_selectable);
        self.cursor = if downwards { below.or(above) } else { above.or(below) };
    }

    /// The first row to show in `height` rows, so that the cursor and any heading just above it show.
    pub fn window(&self, height: usize) -> usize {
        let cursor = self.cursor.unwrap_or(0);
        let has_heading = cursor > 0 && height > 1 && !is_selectable(&self.entries[cursor - 1]);
        let offset = self.offset.min(self.entries.len().saturating_sub(height));
        offset.min(cursor - usize::from(has_heading)).max((cursor + 1).saturating_sub(height.max(1)))
    }
}

fn is_selectable(entry: &Entry) -> bool {
    !matches!(entry, Entry::Heading(..))
}
