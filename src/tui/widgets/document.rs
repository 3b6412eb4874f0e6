//! Paragraphs and labelled fields, wrapped to a width.

use std::fmt::Display;

use super::words::{Words, say};
use crate::tui::theme::Ink;

const LABEL_WIDTH: usize = 10;
const GUTTER: usize = 4;

pub struct Document {
    pub width: usize,
    pub lines: Vec<Words>,
    /// It has to fit a fixed height, so a long line is cut and not wrapped.
    pub cuts_lines: bool,
}

impl Document {
    pub fn new(width: usize) -> Self {
        Self { width, lines: Vec::new(), cuts_lines: false }
    }

    /// A row of columns, which goes on under one of them if it is too long.
    pub fn line(&mut self, words: Words) {
        self.spread(words, Words::default());
    }

    pub fn spread(&mut self, left: Words, right: Words) {
        match self.cuts_lines {
            true => self.lines.push(left.spread(right, self.width)),
            false => self.lines.extend(left.flow(right, self.width)),
        }
    }

    pub fn paragraph(&mut self, words: Words) {
        self.lines.extend(words.wrap(self.width));
    }

    /// A paragraph whose later lines start under its first word, not under `lead`.
    pub fn hanging(&mut self, lead: Words, words: Words) {
        let indent = lead.width();
        let mut lead = Some(lead);
        for line in words.wrap(self.width.saturating_sub(indent)) {
            self.lines.push(lead.take().unwrap_or_default().pad(indent).then(line));
        }
    }

    /// Left out when `value` is empty.
    pub fn field(&mut self, label: &str, value: Words) {
        if value.width() > 0 {
            self.hanging(say(Ink::Muted, label).pad(LABEL_WIDTH), value);
        }
    }

    pub fn optional(&mut self, label: &str, value: Option<impl Display>) {
        self.field(label, value.map(|value| say(Ink::Text, value)).unwrap_or_default());
    }

    /// The label goes on the first value only.
    pub fn fields(&mut self, label: &str, values: impl IntoIterator<Item = Words>) {
        for (index, value) in values.into_iter().enumerate() {
            self.field(if index == 0 { label } else { "" }, value);
        }
    }

    /// Side by side if the document is at least `from_width` wide, and else one after the other.
    /// With nothing on the right, the left has the whole width.
    pub fn columns(
        &mut self,
        from_width: usize,
        left: impl FnOnce(&mut Self),
        right: impl FnOnce(&mut Self),
    ) {
        if self.width < from_width {
            left(self);
            return right(self);
        }
        let half = self.width.saturating_sub(GUTTER) / 2;
        let (mut first, mut second) = (Self::new(half), Self::new(half));
        right(&mut second);
        if second.lines.is_empty() {
            return left(self);
        }
        left(&mut first);
        self.gap();
        for row in 0..first.lines.len().max(second.lines.len()) {
            let cell = |column: &Self| column.lines.get(row).cloned().unwrap_or_default();
            self.lines.push(cell(&first).pad(half + GUTTER).then(cell(&second)));
        }
    }

    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| line.width() > 0) {
            self.lines.push(Words::default());
        }
    }

    pub fn heading(&mut self, text: impl Display) {
        self.gap();
        self.line(rule(say(Ink::Strong, text), self.width));
    }
}

/// `title`, then a line to the edge.
pub fn rule(title: Words, width: usize) -> Words {
    let rest = width.saturating_sub(title.width() + 1);
    title.text(" ").ink(Ink::Border, "─".repeat(rest)).cut(width)
}
