//! The map: each agent to the right of the one that it waits for, or whose change it uses.
//!
//! The graph is drawn as trees, so no two lines cross: `vat ◂── uses vat ── invoices`.

mod layout;

use ratatui::layout::Rect;

use self::layout::{MapLayout, legend};
use super::rows::AMPLE;
use super::{NARROW, Painter, WIDE, details};
use crate::room::QueueItem;
use crate::tui::app::Target;
use crate::tui::app::entry::{Entry, Thing};
use crate::tui::app::panes::Pane;
use crate::tui::theme::Ink;
use crate::tui::widgets::canvas::{cells, padded, size, split_left, split_top};
use crate::tui::widgets::words::{Words, say};

const LEAST_CARD_WIDTH: usize = 38;

impl Painter<'_> {
    pub(super) fn map(&mut self, area: Rect) {
        let (width, height) = size(area);
        let (area, side) =
            split_left(area, if width >= WIDE { width - (width / 3).max(LEAST_CARD_WIDTH) } else { width });
        let inner = self.pane(area, Pane::Map);
        self.canvas.label(area, height.saturating_sub(1), legend(area.width.into()));
        if let undrawn @ 1.. = self.app.room.graph.undrawn {
            self.canvas.label(area, 0, say(Ink::Muted, format!("{undrawn} more pairs in Collisions")));
        }
        let inner = if side.is_empty() { self.warning_lines(inner) } else { inner };
        let below_cards = self.warning_cards(side);
        self.details(below_cards);
        let Some(Entry::Agent(selected)) = self.app.selected() else {
            return self.explain_empty(inner, Pane::Map);
        };

        let text = padded(inner);
        let (width, height) = size(text);
        let layout = MapLayout::fitting(self.context, width, height);
        let own_nodes = || layout.nodes.iter().filter(|node| !node.is_mention);
        let top = own_nodes().find(|node| node.agent == selected).map_or(0, |node| node.top);
        let offset = self.app.list(Pane::Map).offset.min(top.saturating_sub(1));
        let offset = offset
            .max((top + layout.node_height).saturating_sub(height))
            .min(layout.height.saturating_sub(height));
        for node in own_nodes().filter(|node| (offset..offset + height).contains(&node.top)) {
            let (x, y) = (text.x + cells(node.x), text.y + cells(node.top - offset));
            let place = Rect::new(x, y, cells(layout.node_width), cells(layout.node_height));
            self.target(place.intersection(text), Target::Row(Pane::Map, Entry::Agent(node.agent.clone())));
        }
        self.canvas.put_all(text, layout.lines(offset..offset + height));
        self.canvas.scrollbar(inner, offset, layout.height);
        self.drawn.windows.insert(Pane::Map, (offset, height));
    }

    fn warnings(&self) -> Vec<Thing<'_>> {
        self.app.room.queue.iter().filter_map(|item| self.app.room.subject(&item.subject)).collect()
    }

    /// Takes the top of `area` for them, and gives the rest.
    fn warning_cards(&mut self, mut area: Rect) -> Rect {
        let (context, room) = (self.context, &self.app.room);
        let (width, height) = size(area);
        let mut left = height * 3 / 5;
        let card = |item: &QueueItem| {
            let thing = room.subject(&item.subject)?;
            let lines = context.headline(&thing, AMPLE).wrap(width.saturating_sub(4));
            left = left.checked_sub(lines.len() + 2)?;
            Some((item.since, thing, lines))
        };
        let cards: Vec<_> = room.queue.iter().map_while(card).collect();
        let fitting = cards.len();
        for (index, (since, thing, lines)) in cards.into_iter().enumerate() {
            let (card, card_height) = (split_top(area, lines.len() + 2).0, lines.len() + 2);
            area = split_top(area, card_height).1;
            let (ink, mark, name) = details::kind(&thing);
            let text = padded(self.canvas.panel(card, say(ink, format!("{mark} {name}")), ink));
            self.canvas.label(card, 0, say(Ink::Muted, context.age(since)));
            self.canvas.put_all(text, lines);
            if index + 1 == fitting && room.queue.len() > fitting {
                self.canvas.label(
                    card,
                    card_height - 1,
                    say(Ink::Muted, format!("{} more in Decide", room.queue.len() - fitting)),
                );
            }
        }
        area
    }

    /// Where there is no room for cards: how many warnings of each kind, at the top right.
    fn warning_lines(&mut self, inner: Rect) -> Rect {
        let mut counts: Vec<((Ink, char, &str), usize)> = Vec::new();
        for kind in self.warnings().iter().map(details::kind) {
            match counts.iter_mut().find(|(known, _)| *known == kind) {
                Some((_, count)) => *count += 1,
                None => counts.push((kind, 1)),
            }
        }
        let (line, rest) = split_top(inner, counts.len().min(1));
        let width = usize::from(padded(line).width);
        let chip = |((ink, mark, name), count): ((Ink, char, &str), usize)| {
            say(
                ink,
                if width < NARROW { format!("{mark} {count}") } else { format!("{mark} {count} {name}") },
            )
        };
        self.canvas.put(
            padded(line),
            0,
            counts.into_iter().map(chip).fold(Words::default(), Words::beside).align_right(width),
        );
        rest
    }
}
