//! The places where git cannot merge a file: what the base had, and what each side made of it.

use crate::forecast::Hunk;
use crate::tui::app::review_lines::marked_against;
use crate::tui::theme::Ink;
use crate::tui::widgets::document::{Document, rule};
use crate::tui::widgets::words::{Words, say, width};

/// Of one side of one hunk.
const SHOWN_LINES: usize = 200;

pub fn describe(hunks: &[Hunk], names: [&str; 2], document: &mut Document) {
    let widest = names.iter().map(|name| width(name)).fold("base".len(), usize::max);
    // Names that would crowd the code get a line of their own.
    let label_width = if widest <= document.width / 4 { widest } else { 0 };
    for (index, hunk) in hunks.iter().enumerate() {
        if index > 0 {
            document.line(rule(say(Ink::Muted, format!("{} of {}", index + 1, hunks.len())), document.width));
        }
        let base = &hunk.base[..hunk.base.len().min(SHOWN_LINES)];
        if !base.is_empty() {
            let lines = base.iter().map(|line| say(Ink::Muted, line.replace('\t', "    "))).collect();
            block(say(Ink::Muted, "base"), label_width, Ink::Border, None, lines, document);
        }
        for (name, ink, first, lines) in
            [(names[0], Ink::SideA, hunk.a_line, &hunk.a), (names[1], Ink::SideB, hunk.b_line, &hunk.b)]
        {
            let mut shown = marked_against(base, &lines[..lines.len().min(SHOWN_LINES)]);
            match lines.len() {
                0 => shown.push(say(Ink::Removed, "removes these lines")),
                count if count > SHOWN_LINES => {
                    shown.push(say(Ink::Muted, format!("and {} more lines", count - SHOWN_LINES)))
                }
                _ => {}
            }
            block(say(ink, name), label_width, ink, Some(first), shown, document);
        }
    }
}

fn block(
    label: Words,
    label_width: usize,
    bar: Ink,
    first: Option<u32>,
    lines: Vec<Words>,
    document: &mut Document,
) {
    let mut label = Some(label);
    if label_width == 0 {
        document.line(label.take().unwrap_or_default());
    }
    for (offset, line) in (0..).zip(lines) {
        let mut number = first.map(|first| (first + offset).to_string());
        for row in line.cut(4 * document.width).wrap(document.width.saturating_sub(label_width + 7)) {
            let gutter = label
                .take()
                .unwrap_or_default()
                .pad(label_width)
                .muted(format!("{:>4} ", number.take().unwrap_or_default()));
            document.lines.push(gutter.ink(bar, "┃ ").then(row));
        }
    }
}
