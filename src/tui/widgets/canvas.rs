//! Painting into a frame. Everything is clipped, so no size of terminal can make it panic.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use super::words::{Words, say};
use crate::tui::theme::{Ink, Theme};

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
}

impl Canvas<'_> {
    /// Writes one line into row `row` of `area`.
    pub fn put(&mut self, area: Rect, row: usize, words: Words) {
        self.put_on(area, row, words, Ink::Background);
    }

    /// As `put`, over a background that the words' own inks may cover.
    pub fn put_on(&mut self, area: Rect, row: usize, words: Words, background: Ink) {
        let area = line_of(area, row).intersection(self.buffer.area);
        if area.is_empty() {
            return;
        }
        let (mut x, plain) = (
            area.x,
            Style::reset().patch(self.theme.style(Ink::Background)).patch(self.theme.style(background)),
        );
        for (text, ink) in words.cut(area.width.into()).runs() {
            let room = usize::from(area.right().saturating_sub(x));
            x = self.buffer.set_stringn(x, area.y, text, room, plain.patch(self.theme.style(ink))).0;
        }
    }

    pub fn put_all(&mut self, area: Rect, lines: impl IntoIterator<Item = Words>) {
        for (row, line) in lines.into_iter().take(area.height.into()).enumerate() {
            self.put(area, row, line);
        }
    }

    /// For widgets that take ratatui's own text.
    pub fn line(&self, words: &Words) -> Line<'static> {
        words.runs().map(|(text, ink)| Span::styled(text.to_owned(), self.theme.style(ink))).collect()
    }

    pub fn tint(&mut self, area: Rect, ink: Ink) {
        self.buffer.set_style(area, self.theme.style(ink));
    }

    /// Marks the selected rows. A badge keeps its own background, since its text could not be read on another.
    pub fn select(&mut self, area: Rect) {
        let plain = self.theme.style(Ink::Background).bg.unwrap_or_default();
        for position in area.positions() {
            if let Some(cell) = self.buffer.cell_mut(position).filter(|cell| cell.bg == plain) {
                cell.set_style(self.theme.style(Ink::Selected));
            }
        }
    }

    /// In the muted style, as the faint attribute alone changes nothing on some light terminals.
    pub fn dim(&mut self, area: Rect) {
        self.buffer.set_style(area, Style::reset().patch(self.theme.style(Ink::Background)));
        self.tint(area, Ink::Muted);
    }

    pub fn clear(&mut self, area: Rect) {
        let area = area.intersection(self.buffer.area);
        // A wide character just outside would spill over the first column.
        for y in area.top()..area.bottom() {
            let outside = area.x.checked_sub(1).and_then(|x| self.buffer.cell_mut((x, y)));
            if let Some(cell) = outside.filter(|cell| super::words::width(cell.symbol()) > 1) {
                cell.set_char(' ');
            }
        }
        Clear.render(area, self.buffer);
        self.tint(area, Ink::Background);
    }

    /// Draws a titled box, and gives the space inside it.
    pub fn panel(&mut self, area: Rect, title: Words, border: Ink) -> Rect {
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(self.theme.style(border));
        block.render(area.intersection(self.buffer.area), self.buffer);
        let top = area.inner(Margin::new(1, 0));
        if title.width() > 0 {
            let title = title.cut(usize::from(top.width).saturating_sub(2));
            self.put(top, 0, say(Ink::Text, " ").then(title).text(" "));
        }
        area.inner(Margin::new(1, 1))
    }

    /// Writes at the right end of row `row` of a panel's border.
    pub fn label(&mut self, panel: Rect, row: usize, words: Words) {
        let line = line_of(panel, row).inner(Margin::new(2, 0));
        let words = say(Ink::Text, " ").then(words).text(" ");
        if let Some(left) = line.width.checked_sub(cells(words.width())).filter(|_| words.width() > 2) {
            self.put(Rect { x: line.x + left, width: line.width - left, ..line }, 0, words);
        }
    }

    /// A line across a panel, at row `row` of its outer area.
    pub fn divider(&mut self, panel: Rect, row: usize, border: Ink) {
        let across = "─".repeat(usize::from(panel.width).saturating_sub(2));
        self.put(panel, row, say(border, format!("├{across}┤")));
    }

    /// Marks on the border to the right of `inner` which part of `total` lines is showing.
    pub fn scrollbar(&mut self, inner: Rect, offset: usize, total: usize) {
        let height = usize::from(inner.height);
        if total <= height || height == 0 {
            return;
        }
        let length = (height * height / total).max(1);
        let start = offset.min(total - height) * (height - length) / (total - height);
        let track = Rect { x: inner.right(), width: 1, ..inner };
        (start..start + length).for_each(|row| self.put(track, row, say(Ink::Text, "┃")));
    }

    /// Shows `lines` from `offset` inside a panel, and gives the largest offset that makes sense.
    pub fn scrolled(&mut self, inner: Rect, lines: Vec<Words>, offset: usize) -> usize {
        let limit = lines.len().saturating_sub(inner.height.into());
        self.scrollbar(inner, offset, lines.len());
        self.put_all(padded(inner), lines.into_iter().skip(offset.min(limit)));
        limit
    }
}

/// Row `row` of `area`, which is empty past its end.
pub fn line_of(area: Rect, row: usize) -> Rect {
    if row < usize::from(area.height) {
        Rect { y: area.y + cells(row), height: 1, ..area }
    } else {
        Rect::ZERO
    }
}

/// A column of space at each side.
pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// The first `height` rows of `area`, and the rest.
pub fn split_top(area: Rect, height: usize) -> (Rect, Rect) {
    let height = cells(height).min(area.height);
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}

/// The rest of `area`, and its last `height` rows.
pub fn split_bottom(area: Rect, height: usize) -> (Rect, Rect) {
    split_top(area, usize::from(area.height).saturating_sub(height))
}

/// The first `width` columns of `area`, and the rest.
pub fn split_left(area: Rect, width: usize) -> (Rect, Rect) {
    let width = cells(width).min(area.width);
    (Rect { width, ..area }, Rect { x: area.x + width, width: area.width - width, ..area })
}

/// A box of at most this size in the middle of `area`.
pub fn centered(area: Rect, width: usize, height: usize) -> Rect {
    let (width, height) = (cells(width).min(area.width), cells(height).min(area.height));
    Rect::new(area.x + (area.width - width) / 2, area.y + (area.height - height) / 2, width, height)
}

/// Width and height, for arithmetic.
pub fn size(area: Rect) -> (usize, usize) {
    (area.width.into(), area.height.into())
}

pub fn cells(count: usize) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}
