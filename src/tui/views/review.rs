//! A review: the changed files, and one file's diff with the person's comments under their lines.

use ratatui::layout::Rect;

use super::marks::sentence;
use super::{NARROW, Painter, WIDE, marks};
use crate::checkout::ChangeStatus;

use crate::protocol::text::counted;
use crate::tui::app::Target;
use crate::tui::app::review::{Comments, FileList, ListedFile, Review};
use crate::tui::app::review_lines::{LineKind, ReviewLine};
use crate::tui::theme::Ink;
use crate::tui::widgets::canvas::{line_of, padded, size, split_left, split_top};
use crate::tui::widgets::words::{Words, path, say};

/// Lines kept in view around the cursor.
const MARGIN: usize = 3;

impl Painter<'_> {
    pub(super) fn review(&mut self, area: Rect, review: &Review) {
        let note = match &review.list {
            Some(Ok(list)) if !list.files.is_empty() => return self.files_and_diff(area, review, list),
            Some(Ok(list)) => say(Ink::Text, format!("It has changed nothing since {}.", list.base)),
            Some(Err(why)) => say(Ink::Warning, sentence(why)),
            None => say(Ink::Muted, "Reading…"),
        };
        self.message(area, &format!("Review {}", review.name), |document| document.paragraph(note));
    }

    fn files_and_diff(&mut self, area: Rect, review: &Review, list: &FileList) {
        let (none, (width, height)) = (Comments::new(), size(area));
        let comments = self.app.comments.get(&review.target).unwrap_or(&none);
        let widest = list.files.iter().map(|file| file.change.path.len()).max().unwrap_or(0) + 22;
        // Side by side where that cuts no path, or where so many files would not fit above the diff.
        let (files, diff) = if width >= WIDE && (widest <= width / 3 || list.files.len() > height / 2) {
            split_left(area, widest.clamp(34, width * 2 / 5))
        } else {
            // A short diff leaves its space to the list.
            let spare = height.saturating_sub(review.shown_lines().len() + 2).min(height / 2);
            split_top(
                area,
                if height < 14 { 0 } else { (list.files.len() + 2).min(spare.max(height / 4 + 1)) },
            )
        };
        self.review_files(files, review, list, comments);
        self.review_diff(diff, review, &list.files[review.file], comments);
    }

    fn review_files(&mut self, area: Rect, review: &Review, list: &FileList, comments: &Comments) {
        if area.is_empty() {
            return;
        }
        let total = list.files.iter().filter_map(|file| file.change.lines).sum();
        let title = say(Ink::Strong, &review.name).muted(format!(" against {}", list.base));
        let inner = self.canvas.panel(area, title, Ink::Border);
        let summary = match list.files.iter().filter(|file| file.changed_since.is_some()).count() {
            0 => say(Ink::Muted, counted(list.files.len(), "file")).beside(marks::lines(total)),
            new => say(Ink::Warning, format!("● {new} new since you looked")),
        };
        self.canvas.label(area, usize::from(area.height) - 1, summary);
        let (width, height) = size(padded(inner));
        let offset = review.file.saturating_sub(height / 2).min(list.files.len().saturating_sub(height));
        for (row, (index, file)) in list.files.iter().enumerate().skip(offset).take(height).enumerate() {
            let (ink, letter) = match file.change.status {
                ChangeStatus::Added => (Ink::Added, 'A'),
                ChangeStatus::Modified => (Ink::Warning, 'M'),
                ChangeStatus::Deleted => (Ink::Removed, 'D'),
                ChangeStatus::Renamed => (Ink::Accent, 'R'),
            };
            let lines = file.change.lines.map_or_else(|| say(Ink::Muted, "binary"), marks::lines);
            let right = match comments.keys().filter(|place| place.path == file.change.path).count() {
                0 => lines,
                count => say(Ink::Key, format!("›{count} ")).then(lines),
            };
            let left = say(Ink::Key, if index == review.file { "▸ " } else { "  " })
                .ink(ink, letter)
                .ink(Ink::Warning, if file.changed_since.is_some() { "● " } else { " " });
            let name = path(&file.change.path, width.saturating_sub(left.width() + right.width() + 1));
            self.canvas.put(padded(inner), row, left.then(name).spread(right, width));
            if index == review.file {
                self.canvas.select(line_of(inner, row));
            }
            self.target(line_of(inner, row), Target::ReviewFile(index));
        }
        self.canvas.scrollbar(inner, offset, list.files.len());
    }

    fn review_diff(&mut self, area: Rect, review: &Review, file: &ListedFile, comments: &Comments) {
        let mut title = path(&file.change.path, usize::from(area.width).saturating_sub(4));
        if file.change.status == ChangeStatus::Renamed {
            title = title.muted(format!(" was {}", file.change.old_path));
        }
        let inner = self.canvas.panel(area, title, Ink::Focus);
        let unsent = if comments.is_empty() {
            String::new()
        } else {
            format!("{} to send", counted(comments.len(), "comment"))
        };
        let place = say(Ink::Muted, format!("{} of {}", review.file + 1, review.files().len()));
        self.canvas.label(
            area,
            usize::from(area.height).saturating_sub(1),
            say(Ink::Key, unsent).beside(place),
        );
        self.target(area, Target::Details);
        let (width, height) = size(inner);
        let lines = match &review.lines {
            Some(Ok(lines)) => lines,
            Some(Err(why)) => {
                return self
                    .canvas
                    .put_all(padded(inner), say(Ink::Muted, sentence(why)).wrap(width.saturating_sub(2)));
            }
            None => return self.canvas.put(padded(inner), 0, say(Ink::Muted, "Reading…")),
        };
        let digits = lines
            .iter()
            .rev()
            .take(1_000)
            .map(|line| line.number.max(1).ilog10() as usize + 1)
            .max()
            .unwrap_or(1);
        let rows_of = |index: usize| {
            let comment = review.place_of(&lines[index]).and_then(|place| comments.get(&place));
            line_rows(&lines[index], index == review.cursor, comment, digits, width)
        };
        // Only the lines near the cursor are laid out, so a huge diff costs no more than a small one.
        let (last, mut used) = ((review.cursor + MARGIN.min(height / 4)).min(lines.len() - 1), 0);
        let too_high = (0..=last).rfind(|index| {
            used += rows_of(*index).len();
            used > height
        });
        let top = review
            .top
            .min(review.cursor.saturating_sub(MARGIN))
            .max(too_high.map_or(0, |index| index + 1))
            .min(review.cursor);
        let rows =
            (top..lines.len()).flat_map(|index| rows_of(index).into_iter().map(move |row| (index, row)));
        for (row, (index, (background, words))) in rows.take(height).enumerate() {
            self.canvas.put_on(inner, row, words.pad(width), background);
            self.target(line_of(inner, row), Target::ReviewLine(index));
        }
        self.canvas.scrollbar(inner, top, lines.len());
        (self.drawn.review_top, self.drawn.scroll_page) = (top, height);
        self.drawn.scroll_limit = lines.len() - 1;
    }
}

/// A line and the comment under it, wrapped. Each row comes with its background.
fn line_rows(
    line: &ReviewLine,
    is_selected: bool,
    comment: Option<&String>,
    digits: usize,
    width: usize,
) -> Vec<(Ink, Words)> {
    let cursor = say(Ink::Key, if is_selected { "▸" } else { " " });
    let (ink, sign, background) = match line.kind {
        LineKind::Gap => {
            return vec![(Ink::Background, cursor.ink(Ink::Border, "·".repeat(width.saturating_sub(2))))];
        }
        LineKind::Same => (Ink::Muted, ' ', Ink::Background),
        LineKind::Removed => (Ink::Removed, '-', Ink::RemovedLine),
        LineKind::Added => (Ink::Added, '+', Ink::AddedLine),
    };
    let gutter = cursor
        .ink(if is_selected { Ink::Tab } else { ink }, format!("{:>digits$}", line.number))
        .ink(Ink::Warning, if line.is_new { '●' } else { ' ' })
        .ink(ink, sign)
        .text(if width >= NARROW { " " } else { "" });
    let (indent, mut gutter) = (gutter.width(), Some(gutter));
    let room = width.saturating_sub(indent + 1);
    let code = line.text.clone().wrap(room).into_iter();
    let code = code.map(|row| (background, gutter.take().unwrap_or_default().pad(indent).then(row)));
    let said = comment.into_iter().flat_map(|text| say(Ink::Strong, text).wrap(room.saturating_sub(2)));
    code.chain(said.map(|row| (Ink::Background, Words::default().pad(indent).ink(Ink::Key, "┃ ").then(row))))
        .collect()
}
