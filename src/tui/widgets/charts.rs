//! Numbers as small pictures.

use super::words::{Words, say};
use crate::tui::theme::Ink;

/// A cell for each count, on a scale whose top is `max`.
pub fn sparkline(counts: &[u32], max: u32) -> Words {
    const LEVELS: [char; 5] = ['▂', '▃', '▄', '▅', '▆'];
    counts.iter().fold(Words::default(), |line, &count| match count {
        0 => line.ink(Ink::Border, '▁'),
        _ => line.ink(Ink::Accent, LEVELS[scaled(count.into(), max.into(), LEVELS.len()) - 1]),
    })
}

/// Exactly `width` cells.
pub fn bar(ink: Ink, value: u64, max: u64, width: usize) -> Words {
    let filled = scaled(value, max, width);
    say(ink, "━".repeat(filled)).pad(width)
}

/// A block as tall as `value`, which reads without colour.
pub fn level(value: u64, max: u64) -> char {
    ['·', '▂', '▄', '▆', '▇'][scaled(value, max, 4)]
}

/// From 0 to `steps`; only zero gives 0.
fn scaled(value: u64, max: u64, steps: usize) -> usize {
    (value.min(max) * steps as u64).div_ceil(max.max(1)) as usize
}
