//! The map: each agent to the right of the one that it waits for, or whose change it uses.

use std::collections::VecDeque;

use ratatui::layout::Rect;

use super::scene::Scene;
use super::{NARROW, Painter, WIDE, marks};
use crate::protocol::AgentId;
use crate::protocol::text::listed;
use crate::tui::app::Target;
use crate::tui::app::entry::{Entry, Thing};
use crate::tui::app::graph::{Edge, Node, Tie};
use crate::tui::app::panes::Pane;
use crate::tui::theme::Ink;
use crate::tui::widgets::canvas::{cells, padded, size, split_left, split_top};
use crate::tui::widgets::document::rule;
use crate::tui::widgets::words::{Words, say};

const CARD_WIDTH: usize = 38;
const CARD_HEIGHT: usize = 4;
/// The arrowhead and the fork, before a line's own pattern.
const TRUNK: usize = 3;

/// The map before it is scrolled: pieces of text by row and column.
struct Sheet<'a> {
    scene: &'a Scene<'a>,
    width: usize,
    node_width: usize,
    /// 1 is a bare name; more is a box.
    node_height: usize,
    edge_width: usize,
    columns: usize,
    rows: Vec<Vec<(usize, Words)>>,
    /// Column and row of each agent's own node.
    nodes: Vec<(AgentId, usize, usize)>,
    /// Nodes whose dependents would not fit to their right.
    continued: VecDeque<&'a Node>,
}

impl Painter<'_> {
    pub(super) fn map(&mut self, area: Rect) {
        let (width, height) = size(area);
        let (area, side) = split_left(area, if width >= WIDE { width - CARD_WIDTH } else { width });
        let inner = self.pane(area, Pane::Map);
        self.canvas.label(area, height.saturating_sub(1), legend(area.width.into()));
        let inner = if side.is_empty() { self.warning_lines(inner) } else { inner };
        let below_cards = self.warning_cards(side);
        self.details(below_cards);
        let Some(Entry::Agent(selected)) = self.app.selected() else {
            return self.explain_empty(inner, Pane::Map);
        };

        let (text, scene) = (padded(inner), self.scene);
        let (width, height) = size(text);
        let boxed = [4, 3]
            .into_iter()
            .filter(|_| width >= NARROW)
            .map(|node_height| Sheet::of(scene, width, node_height));
        let sheet =
            { boxed }.find(|sheet| sheet.rows.len() <= height).unwrap_or_else(|| Sheet::of(scene, width, 1));
        let top = sheet.nodes.iter().find(|(agent, ..)| agent == selected).map_or(0, |(.., row)| *row);
        let offset = self
            .app
            .list(Pane::Map)
            .offset
            .min(top.saturating_sub(1))
            .max((top + sheet.node_height).saturating_sub(height));
        let offset = offset.min(sheet.rows.len().saturating_sub(height));
        for (agent, x, y) in sheet.nodes.iter().filter(|(.., y)| (offset..offset + height).contains(y)) {
            let node = Rect::new(
                text.x + cells(*x),
                text.y + cells(y - offset),
                cells(sheet.node_width),
                cells(sheet.node_height),
            );
            self.target(node.intersection(text), Target::Row(Pane::Map, Entry::Agent(agent.clone())));
        }
        self.canvas.scrolled(inner, sheet.into_lines(), offset);
        self.drawn.windows.insert(Pane::Map, (offset, height));
    }

    fn warnings(&self) -> Vec<Thing<'_>> {
        self.app.room.queue.iter().filter_map(|item| self.app.room.subject(&item.subject)).collect()
    }

    /// As many as fit in the top half of `area`. Gives the rest of it.
    fn warning_cards(&mut self, mut area: Rect) -> Rect {
        let (scene, room) = (self.scene, &self.app.room);
        let fitting = usize::from(area.height) * 3 / 5 / CARD_HEIGHT;
        for (index, item) in room.queue.iter().take(fitting).enumerate() {
            let Some(thing) = room.subject(&item.subject) else { continue };
            let card;
            (card, area) = split_top(area, CARD_HEIGHT);
            let (ink, mark, name) = marks::kind(&thing);
            let text = padded(self.canvas.panel(card, say(ink, format!("{mark} {name}")), ink));
            self.canvas.label(card, 0, say(Ink::Muted, scene.age(item.since)));
            self.canvas.put_all(
                text,
                scene.headline(&thing, NARROW).cut(2 * usize::from(text.width) - 8).wrap(text.width.into()),
            );
            if index + 1 == fitting && room.queue.len() > fitting {
                self.canvas.label(
                    card,
                    CARD_HEIGHT - 1,
                    say(Ink::Muted, format!("{} more in Decide", room.queue.len() - fitting)),
                );
            }
        }
        area
    }

    /// Where there is no room for cards: how many warnings of each kind, at the top right.
    fn warning_lines(&mut self, inner: Rect) -> Rect {
        let mut counts: Vec<((Ink, char, &str), usize)> = Vec::new();
        for kind in self.warnings().iter().map(marks::kind) {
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

impl<'a> Sheet<'a> {
    fn of(scene: &'a Scene<'a>, width: usize, node_height: usize) -> Self {
        let graph = &scene.app.room.graph;
        let has_chain =
            graph.trees.iter().flat_map(|tree| &tree.children).any(|child| !child.children.is_empty());
        let columns = if has_chain && width >= WIDE { 3 } else { 2 };
        let node_width = (width * 3 / (5 * columns)).clamp(4, 30);
        let edge_width = (width.saturating_sub(columns * node_width) / (columns - 1)).clamp(TRUNK + 1, 40);
        let (rows, nodes, continued) = Default::default();
        let mut sheet =
            Self { scene, width, node_width, node_height, edge_width, columns, rows, nodes, continued };
        for tree in &graph.trees {
            sheet.tree(tree, false);
            while let Some(node) = sheet.continued.pop_front() {
                sheet.tree(node, true);
            }
        }
        sheet.loose(&graph.loose);
        sheet
    }

    fn next_row(&self) -> usize {
        self.rows.len() + usize::from(!self.rows.is_empty() && self.node_height == 1)
    }

    fn tree(&mut self, root: &'a Node, is_mention: bool) {
        let top = self.next_row();
        self.node(&root.agent, is_mention, 0, top);
        self.dependents(root, 0, top);
    }

    /// Draws those that depend on `parent`, which is at `column` and `top`. Gives the row after them.
    fn dependents(&mut self, parent: &'a Node, column: usize, top: usize) -> usize {
        if column + 1 == self.columns {
            self.continued.extend(Some(parent).filter(|parent| !parent.children.is_empty()));
            return top;
        }
        let (x, anchor) = (
            column * (self.node_width + self.edge_width) + self.node_width,
            usize::from(self.node_height > 1),
        );
        let (mut next, mut lines) = (top, Vec::new());
        for child in &parent.children {
            self.node(&child.agent, child.is_mention, x + self.edge_width, next);
            lines.extend(child.edges.iter().enumerate().map(|(index, edge)| (next + anchor + index, edge)));
            let own = next + self.node_height.max(anchor + child.edges.len());
            next = self.dependents(child, column + 1, next).max(own);
        }
        let (Some(&(first, _)), Some(&(last, _))) = (lines.first(), lines.last()) else { return top };
        for row in first..=last {
            let piece = match lines.iter().find(|(own, _)| *own == row) {
                None => say(Ink::Muted, "  │"),
                Some((_, edge)) if first == last => {
                    say(style_of(edge.tie).0, "◂").then(line(edge, self.edge_width - 1))
                }
                Some((_, edge)) => {
                    let fork = if row == first {
                        "◂─┬"
                    } else if row == last {
                        "  ╰"
                    } else {
                        "  ├"
                    };
                    say(Ink::Muted, fork).then(line(edge, self.edge_width - TRUNK))
                }
            };
            self.put(x, row, piece);
        }
        next
    }

    fn loose(&mut self, agents: &[AgentId]) {
        let mut top = self.next_row();
        if !agents.is_empty() && top > 0 {
            self.put(0, top, rule(say(Ink::Muted, "On their own"), self.width));
            top += 1;
        }
        let across = ((self.width + 1) / (self.node_width + 1)).max(1);
        for (index, agent) in agents.iter().enumerate() {
            self.node(
                agent,
                false,
                index % across * (self.node_width + 1),
                top + index / across * self.node_height,
            );
        }
    }

    fn node(&mut self, id: &AgentId, is_mention: bool, x: usize, top: usize) {
        let (scene, width) = (self.scene, self.node_width);
        let Some(agent) = scene.rows.agents.get(id) else { return };
        let is_selected =
            !is_mention && matches!(scene.app.selected(), Some(Entry::Agent(selected)) if selected == id);
        let name =
            if is_mention { say(Ink::Muted, format!("↑ {}", scene.name(id))) } else { scene.badge(agent) };
        let name = |max: usize| match say(Ink::Key, if is_selected { "▸" } else { " " })
            .then(name.clone().cut(max.saturating_sub(2)))
            .text(" ")
        {
            name if is_selected => name.recolor(Ink::Tab),
            name => name,
        };
        if !is_mention {
            self.nodes.push((id.clone(), x, top));
        }
        if self.node_height == 1 {
            return self.put(x, top, name(width));
        }
        let (border, inside) = (if is_selected { Ink::Focus } else { Ink::Border }, width - 2);
        let title = name(inside);
        let rest = "─".repeat(inside.saturating_sub(title.width()));
        self.put(x, top, say(border, "╭").then(title).ink(border, format!("{rest}╮")));
        let text = [
            say(if is_mention { Ink::Muted } else { Ink::Text }, agent.task.as_deref().unwrap_or_default()),
            scene.doing(agent).0,
        ];
        for (index, words) in text.into_iter().take(self.node_height - 2).enumerate() {
            self.put(
                x,
                top + 1 + index,
                say(border, "│ ").then(words.cut(inside - 2).pad(inside - 2)).ink(border, " │"),
            );
        }
        self.put(x, top + self.node_height - 1, say(border, format!("╰{}╯", "─".repeat(inside))));
    }

    fn put(&mut self, x: usize, row: usize, words: Words) {
        if self.rows.len() <= row {
            self.rows.resize(row + 1, Vec::new());
        }
        self.rows[row].push((x, words));
    }

    fn into_lines(self) -> Vec<Words> {
        let joined = |mut pieces: Vec<(usize, Words)>| {
            pieces.sort_by_key(|(x, _)| *x);
            pieces.into_iter().fold(Words::default(), |line, (x, piece)| line.pad(x).then(piece))
        };
        self.rows.into_iter().map(joined).collect()
    }
}

/// The ink, the pattern and the name of a line.
fn style_of(tie: Tie) -> (Ink, &'static str, &'static str) {
    match tie {
        Tie::Waits => (Ink::Warning, "·", "waits for"),
        Tie::Uses => (Ink::Uses, "─", "uses"),
        Tie::BreaksOnMerge => (Ink::Uses, "━━ ", "breaks on"),
        Tie::Collides => (Ink::Danger, "─", "both edit"),
    }
}

/// Exactly `width` cells of the edge's pattern, with its label in the middle.
fn line(edge: &Edge, width: usize) -> Words {
    let (ink, pattern, verb) = style_of(edge.tie);
    let about = listed(&edge.about, 1);
    let long = say(ink, format!("{verb} {about}"));
    let label = if long.width() + 6 <= width { long } else { say(ink, about).cut(width.saturating_sub(4)) };
    let label = if label.width() > 1 { say(ink, " ").then(label).text(" ") } else { Words::default() };
    let stroke = |length: usize| say(ink, pattern.chars().cycle().take(length).collect::<String>());
    let spare = width - label.width();
    stroke(spare / 2).then(label).then(stroke(spare - spare / 2))
}

fn legend(width: usize) -> Words {
    let entry = |tie, meaning: &str| {
        let (ink, pattern, _) = style_of(tie);
        say(ink, pattern.chars().cycle().take(if width < NARROW { 2 } else { 5 }).collect::<String>())
            .muted(format!(" {meaning}"))
    };
    let meanings = if width < 72 {
        ["waits", "uses", "breaks"]
    } else {
        ["waits for", "uses its change", "breaks on merge"]
    };
    [Tie::Waits, Tie::Uses, Tie::BreaksOnMerge]
        .into_iter()
        .zip(meanings)
        .map(|(tie, meaning)| entry(tie, meaning))
        .fold(Words::default(), Words::beside)
}
