//! Panels of entries. Only the rows that show are built.

use ratatui::layout::Rect;

use super::Painter;
use super::empty::TEXT_WIDTH;
use crate::tui::app::Target;
use crate::tui::app::branches::{base_of, name_of};
use crate::tui::app::entry::Entry;
use crate::tui::app::list::Sort;
use crate::tui::app::panes::Pane;
use crate::tui::keymap::Command;
use crate::tui::theme::Ink;
use crate::tui::widgets::canvas::{cells, centered, padded, size, split_top};
use crate::tui::widgets::document::Document;
use crate::tui::widgets::words::{Words, say};

/// The cursor's mark at the left, and a space at the right.
pub const MARGINS: usize = 3;
const MIN_PREVIEW_HEIGHT: u16 = 7;

impl Painter<'_> {
    pub(super) fn list(&mut self, area: Rect, pane: Pane) {
        if !area.is_empty() {
            let (inner, context) = (self.pane(area, pane), self.context);
            self.entries(inner, pane, 1, |entry, width, most| context.row(entry, width, most));
        }
    }

    /// The lines that a pane of this outer `width` needs to cut no row, or else `limit`.
    pub(super) fn lines_needed(
        &self,
        pane: Pane,
        width: usize,
        limit: usize,
        describe: impl Fn(&Entry, usize, usize) -> Vec<Words>,
    ) -> usize {
        let entries = self.app.list(pane).entries();
        if entries.len() >= limit {
            return limit;
        }
        let lines = |entry| describe(entry, width.saturating_sub(MARGINS + 2), limit).len();
        entries.iter().map(lines).sum::<usize>().min(limit)
    }

    /// As `lines_needed`, for a pane of plain rows.
    pub(super) fn rows_needed(&self, pane: Pane, width: usize, limit: usize) -> usize {
        self.lines_needed(pane, width, limit, |entry, width, most| self.context.row(entry, width, most))
    }

    pub(super) fn border(&self, pane: Pane) -> Ink {
        if pane == self.app.focus { Ink::Focus } else { Ink::Border }
    }

    /// Draws a pane's box, titled with its count and whatever narrows or holds it.
    pub(super) fn pane(&mut self, area: Rect, pane: Pane) -> Rect {
        let (app, list) = (self.app, self.app.list(pane));
        let count = match pane {
            Pane::Zones => app.room.zones.total.to_string(),
            _ if list.hidden > 0 => format!("{} of {}", list.count(), list.count() + list.hidden),
            Pane::Queue | Pane::Agents | Pane::Collisions | Pane::Map => list.count().to_string(),
            _ => String::new(),
        };
        let mut title = say(if pane == app.focus { Ink::Key } else { Ink::Strong }, pane);
        if !count.is_empty() {
            title = title.muted(format!(" {count}"));
        }
        if let Some(base) = base_of(app.session.clone.as_ref(), self.context.rows)
            .filter(|_| matches!(pane, Pane::Branches | Pane::Collisions))
        {
            title = title
                .muted(if pane == Pane::Branches { " onto " } else { " · base " })
                .ink(Ink::Accent, name_of(base));
        }
        if !app.filter_text().is_empty() {
            title = title.ink(Ink::Warning, format!(" /{}", app.filter_text()));
        }
        let inner = self.canvas.panel(area, title, self.border(pane));
        match &app.room.archive {
            Some(archive) if pane.is_feed() => {
                let is_loading = archive.loading.as_ref().is_some_and(|(loading, _)| *loading == pane);
                self.canvas.label(
                    area,
                    0,
                    say(Ink::Notice, if is_loading { " loading… " } else { " paused " }),
                );
            }
            _ if list.sort != Sort::Rank => {
                self.canvas.label(area, 0, say(Ink::Muted, format!("by {}", list.sort)))
            }
            _ => {}
        }
        self.target(area, Target::Pane(pane));
        inner
    }

    /// Fills `inner` with the pane's entries, each of `row_height` lines. Lines that are left over go to the first
    /// entries that can use them: `describe` is given an entry, its width and the most lines that it may take.
    pub(super) fn entries(
        &mut self,
        inner: Rect,
        pane: Pane,
        row_height: usize,
        describe: impl Fn(&Entry, usize, usize) -> Vec<Words>,
    ) {
        let (list, (width, height)) = (self.app.list(pane), size(inner));
        if list.entries().is_empty() {
            return self.explain_empty(inner, pane);
        }
        let (shown, has_focus) = (height / row_height, pane == self.app.focus);
        let offset = list.window(shown);
        let (mut top, mut spare) = (0, height.saturating_sub(list.entries().len() * row_height));
        for (index, entry) in list.entries().iter().enumerate().skip(offset).take(shown) {
            let is_selected = list.cursor() == Some(index) && (has_focus || pane == Pane::Queue);
            let is_heading = matches!(entry, Entry::Heading(..));
            let lines =
                describe(entry, width.saturating_sub(MARGINS) + usize::from(is_heading), row_height + spare);
            let extra = lines.len().saturating_sub(row_height).min(spare);
            let area = Rect { y: inner.y + cells(top), height: cells(row_height + extra), ..inner };
            (top, spare) = (top + row_height + extra, spare - extra);
            let marked = lines.into_iter().enumerate().map(|(line, words)| match line {
                _ if is_heading => say(Ink::Text, " ").then(words),
                0 if is_selected => say(if has_focus { Ink::Key } else { Ink::Muted }, "▸ ").then(words),
                _ => say(Ink::Text, "  ").then(words),
            });
            self.canvas.put_all(area, marked);
            if is_selected && has_focus {
                self.canvas.select(area);
            }
            if !is_heading {
                self.target(area, Target::Row(pane, entry.clone()));
            }
        }
        self.canvas.scrollbar(inner, offset * row_height, list.entries().len() * row_height);
        self.drawn.windows.insert(pane, (offset, shown));
    }

    pub(super) fn explain_empty(&mut self, inner: Rect, pane: Pane) {
        let (text, fills_the_view) = (padded(inner), self.app.view.panes().len() == 1);
        let width = usize::from(text.width).min(if fills_the_view { TEXT_WIDTH } else { usize::MAX });
        let mut document = Document::new(width);
        self.context.nothing_in(pane, &mut document);
        let place = if fills_the_view { centered(text, width, document.lines.len()) } else { text };
        self.canvas.put_all(place, document.lines);
    }

    /// All that is known about the selection.
    pub(super) fn details(&mut self, area: Rect) {
        if let Some(description) = self.description(area) {
            self.show_details(area, description);
        }
    }

    /// Takes the height that it needs, up to three fifths of `area`, and gives the rest.
    pub(super) fn details_on_top(&mut self, area: Rect) -> Rect {
        let Some((title, document)) = self.description(area) else { return area };
        let (upper, lower) =
            split_top(area, (document.lines.len() + 2).min(usize::from(area.height) * 3 / 5));
        self.show_details(upper, (title, document));
        lower
    }

    /// With the selection's changes in the space that its details leave.
    pub(super) fn details_and_preview(&mut self, area: Rect) {
        let Some((title, document)) = self.description(area) else { return };
        let (upper, lower) = split_top(area, document.lines.len() + 2);
        match self.app.preview.as_ref().filter(|_| lower.height >= MIN_PREVIEW_HEIGHT) {
            Some(preview) => {
                self.show_details(upper, (title, document));
                self.changes(lower, preview);
            }
            None => self.show_details(area, (title, document)),
        }
    }

    pub(super) fn description(&self, area: Rect) -> Option<(Words, Document)> {
        let thing = self.app.selected_thing().filter(|_| !area.is_empty())?;
        let mut document = Document::new(usize::from(area.width).saturating_sub(4));
        self.context.describe(&thing, &mut document);
        Some((self.context.title(&thing), document))
    }

    fn show_details(&mut self, area: Rect, (title, document): (Words, Document)) {
        let border = if self.app.overlay.is_some() { Ink::Focus } else { Ink::Border };
        let inner = self.canvas.panel(area, title, border);
        self.scrolling(inner, document.lines);
        if self.drawn.scroll_limit > self.app.scroll && self.app.overlay.is_none() {
            let more = self.context.key(Command::DetailsDown).muted(" more");
            self.canvas.label(area, usize::from(area.height) - 1, more);
        }
        self.target(area, Target::Details);
    }

    /// The frame's one piece of text that scrolls.
    pub(super) fn scrolling(&mut self, inner: Rect, lines: Vec<Words>) {
        let limit = self.canvas.scrolled(inner, lines, self.app.scroll);
        self.drawn.scroll_limit = self.drawn.scroll_limit.max(limit);
        self.drawn.scroll_page = inner.height.into();
    }
}
