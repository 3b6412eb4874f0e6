//! Styled text that is safe to draw, and is measured and cut in terminal cells.

use std::fmt::Display;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::protocol::text::inert;
use crate::tui::theme::Ink;

const GAP: usize = 2;
/// A wrapped row goes on under a column only if that leaves it this many cells.
const LEAST_WRAPPED: usize = 24;

/// One line of text. Everything on screen passes through here, so all of it is inert.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Words {
    runs: Vec<(String, Ink)>,
}

/// Starts a line.
pub fn say(ink: Ink, text: impl Display) -> Words {
    Words::default().ink(ink, text)
}

/// Text in which a `command` stands out, without its quotes.
pub fn prose(ink: Ink, text: &str) -> Words {
    if text.matches('`').count() % 2 == 1 {
        return say(ink, text);
    }
    text.split('`')
        .zip([ink, Ink::Accent].into_iter().cycle())
        .fold(Words::default(), |line, (run, ink)| line.ink(ink, run))
}

impl Words {
    pub fn ink(mut self, ink: Ink, text: impl Display) -> Self {
        self.runs.push((clean(text.to_string()), ink));
        self
    }

    pub fn text(self, text: impl Display) -> Self {
        self.ink(Ink::Text, text)
    }

    pub fn muted(self, text: impl Display) -> Self {
        self.ink(Ink::Muted, text)
    }

    pub fn then(mut self, more: Self) -> Self {
        self.runs.extend(more.runs);
        self
    }

    /// Adds `more` after a gap, unless it is empty.
    pub fn beside(self, more: Self) -> Self {
        match (self.width(), more.width()) {
            (_, 0) => self,
            (0, _) => more,
            _ => self.text(" ".repeat(GAP)).then(more),
        }
    }

    /// Adds a table cell, and the gap after it. A width of 0 leaves the column out.
    pub fn column(self, cell: Self, width: usize) -> Self {
        if width == 0 { self } else { self.then(cell.cut(width).pad(width + GAP)) }
    }

    pub fn width(&self) -> usize {
        self.runs.iter().map(|(text, _)| width(text)).sum()
    }

    pub fn runs(&self) -> impl Iterator<Item = (&str, Ink)> {
        self.runs.iter().map(|(text, ink)| (text.as_str(), *ink))
    }

    pub fn recolor(mut self, ink: Ink) -> Self {
        self.runs.iter_mut().for_each(|run| run.1 = ink);
        self
    }

    pub fn pad(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.text(" ".repeat(missing))
    }

    /// Without the padding after its last column.
    pub fn trim_end(mut self) -> Self {
        while self.runs.last().is_some_and(|(text, _)| text.trim().is_empty()) {
            self.runs.pop();
        }
        self
    }

    pub fn align_right(self, width: usize) -> Self {
        Self::default().pad(width.saturating_sub(self.width())).then(self)
    }

    /// At most `max` cells, ending in an ellipsis if anything is lost.
    pub fn cut(self, max: usize) -> Self {
        if self.width() <= max {
            return self;
        }
        let mut left = max.saturating_sub(1);
        let mut runs = Vec::new();
        for (text, ink) in self.runs {
            let kept = head(&text, left);
            left -= width(kept);
            if kept.len() < text.len() {
                runs.push((format!("{kept}{}", if max > 0 { "…" } else { "" }), ink));
                break;
            }
            runs.push((text, ink));
        }
        Self { runs }
    }

    /// This at the left and `right` at the right of `width` cells. The left gives way first.
    pub fn spread(self, right: Self, width: usize) -> Self {
        if right.width() == 0 {
            return self.cut(width);
        }
        let right = right.cut(width);
        let room = width - right.width().min(width);
        self.cut(room.saturating_sub(1)).pad(room).then(right)
    }

    pub fn is_cut(&self) -> bool {
        self.runs().any(|(text, _)| text.contains('…'))
    }

    /// As `spread`, but what does not fit goes on in further lines, under the last column that has room.
    pub fn flow(self, right: Self, width: usize) -> Vec<Self> {
        let left = self.trim_end();
        let room = width.saturating_sub(if right.width() > 0 { right.width() + 1 } else { 0 });
        if left.width() <= room {
            return vec![left.spread(right, width)];
        }
        let text = left.to_string();
        let longest_word = |text: &str| text.split(' ').map(self::width).max().unwrap_or(0);
        if right.width() > 0 && longest_word(&text) > room {
            return left.beside(right).flow(Self::default(), width);
        }
        let starts = (GAP..text.len())
            .filter(|at| matches!(text.as_bytes()[at - GAP..], [b' ', b' ', b'!'..=0xff, ..]));
        let columns = starts.map(|at| (self::width(&text[..at]), longest_word(&text[at..])));
        let roomy =
            columns.take_while(|(x, _)| *x < room).filter(|(x, word)| x + word.max(&LEAST_WRAPPED) <= room);
        let indent = roomy.last().map_or(GAP.min(room.saturating_sub(longest_word(&text))), |(x, _)| x);
        let mut lines = left.wrap_indented(room, indent);
        lines[0] = std::mem::take(&mut lines[0]).trim_end().spread(right, width);
        lines
    }

    /// Breaks at spaces, and inside a word that is longer than a line.
    pub fn wrap(self, max: usize) -> Vec<Self> {
        self.wrap_indented(max, 0)
    }

    fn wrap_indented(self, max: usize, indent: usize) -> Vec<Self> {
        let max = max.max(indent + 2);
        let (mut lines, mut line, mut used) = (Vec::new(), Self::default(), 0);
        let words =
            self.runs().flat_map(|(text, ink)| text.split_inclusive(' ').map(move |word| (word, ink)));
        let words: Vec<(&str, Ink)> = words.collect();
        for (index, &(mut word, ink)) in words.iter().enumerate() {
            // A mark such as `×` or `●` means nothing at the end of a line, without its word.
            let is_mark =
                width(word.trim_end()) == 1 && !word.is_ascii() && !word.contains(char::is_alphanumeric);
            let mut later = words[index + 1..].iter().map(|(next, _)| width(next.trim_end()));
            let next = is_mark.then(|| later.find(|width| *width > 0)).flatten();
            let with_mark = next.filter(|next| indent + 2 + next <= max).map_or(0, |next| 1 + next);
            while !word.is_empty() {
                let needed = width(word.trim_end());
                if used > indent && needed > 0 && used + needed + with_mark > max {
                    lines.push(std::mem::replace(&mut line, Self::default().pad(indent)));
                    used = indent;
                }
                let piece =
                    if used + needed > max && needed > 0 { first_piece(word, max - used) } else { word };
                line.runs.push((head(piece, max.saturating_sub(used)).into(), ink));
                used += width(piece);
                word = &word[piece.len()..];
            }
        }
        lines.push(line);
        lines
    }
}

impl Display for Words {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.runs().try_for_each(|(text, _)| f.write_str(text))
    }
}

/// A path in at most `max` cells, with quiet folders. It loses its middle before its file name.
pub fn path(path: &str, max: usize) -> Words {
    let path = clean(path.into());
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let folder = match max.saturating_sub(width(name)) {
        room if width(folder) <= room => folder.into(),
        room @ 2.. => format!("{}…/", head(folder, room - 2)),
        _ => String::new(),
    };
    say(Ink::Muted, folder).text(name).cut(max)
}

/// The end of `text`, in at most `max` cells.
pub fn tail(ink: Ink, text: &str, max: usize) -> Words {
    let text = clean(text.split_whitespace().collect::<Vec<_>>().join(" "));
    if width(&text) <= max {
        return say(ink, text);
    }
    let end = ending(&text, max.saturating_sub(1));
    say(ink, format!("…{}", end.split_once(' ').map_or(end, |(_, words)| words))).cut(max)
}

/// An agent's name in at most `max` cells. Names often begin alike, as `shop-vat` and `shop-pdf` do, so its start goes.
pub fn short_name(name: &str, max: usize) -> String {
    if width(name) <= max { name.into() } else { format!("…{}", ending(name, max.saturating_sub(1))) }
}

/// The longest end of `text` that fits in `max` cells.
fn ending(text: &str, max: usize) -> &str {
    let mut used = 0;
    let kept = text.grapheme_indices(true).rev().take_while(|(_, grapheme)| {
        used += grapheme.width();
        used <= max
    });
    &text[kept.last().map_or(text.len(), |(start, _)| start)..]
}

/// Grapheme by grapheme, as cells are filled.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(UnicodeWidthStr::width).sum() }
}

/// The longest start of `text` that fits in `max` cells.
fn head(text: &str, max: usize) -> &str {
    if text.is_ascii() {
        return &text[..text.len().min(max)];
    }
    let mut used = 0;
    let overflow = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += grapheme.width();
        used > max
    });
    overflow.map_or(text, |(end, _)| &text[..end])
}

/// As `head`, but never empty, so that wrapping always advances.
fn first_piece(text: &str, max: usize) -> &str {
    match head(text, max) {
        "" => text.graphemes(true).next().unwrap_or(text),
        piece => piece,
    }
}

/// Terminals disagree on how wide an emoji is once it has a variation selector or a skin tone.
fn clean(text: String) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text;
    }
    inert(&text).replace(|c| matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{1f3fb}'..='\u{1f3ff}'), "")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn wide_characters_are_cut_whole() {
        assert_eq!(say(Ink::Text, "日本語のテスト").cut(6).to_string(), "日本…");
    }

    #[test]
    fn a_mark_stays_with_its_word() {
        let lines = say(Ink::Text, "one two ×").text(" ").text("three").wrap(10);
        assert_eq!(lines.iter().map(|line| line.to_string()).collect::<Vec<_>>(), ["one two ", "× three"]);
    }

    #[test]
    fn a_path_keeps_its_file_name() {
        assert_eq!(path("packages/billing/src/tax.ts", 16).to_string(), "packages…/tax.ts");
        assert_eq!(path("packages/billing/src/tax.ts", 7).to_string(), "tax.ts");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn nothing_outgrows_its_width(text in "[a-c /日本👍é\u{301}ש\x1b]{0,40}", max in 2..30_usize) {
            let words = say(Ink::Text, &text);
            prop_assert!(words.clone().cut(max).width() <= max);
            prop_assert!(path(&text, max).width() <= max);
            let lines = words.clone().wrap(max);
            prop_assert!(lines.iter().all(|line| line.width() <= max));
            let letters = |text: String| text.replace([' ', '\u{301}'], "");
            prop_assert_eq!(letters(lines.iter().map(Words::to_string).collect()), letters(words.to_string()));
            let lines = words.clone().flow(Words::default(), max);
            prop_assert!(lines.iter().all(|line| line.width() <= max));
            prop_assert_eq!(letters(lines.iter().map(Words::to_string).collect()), letters(words.to_string()));
        }
    }
}
