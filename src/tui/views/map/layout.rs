//! The map's layout: boxes for agents, and labelled lines between them.

use std::collections::VecDeque;
use std::ops::Range;

use crate::protocol::text::listed;
use crate::protocol::{Agent, AgentId};
use crate::tui::app::entry::Entry;
use crate::tui::app::graph::{Edge, Node, Relation};
use crate::tui::theme::Ink;
use crate::tui::views::context::Context;
use crate::tui::views::{NARROW, WIDE};
use crate::tui::widgets::document::rule;
use crate::tui::widgets::words::{Words, say, short_name, width};

/// The arrowhead and the fork, before a line's own pattern.
const TRUNK: usize = 3;
const TALLEST_BOX: usize = 10;
/// Room for a line with a short label.
const LEAST_EDGE: usize = 14;

pub struct Place<'a> {
    pub agent: &'a AgentId,
    /// The agent has its own node elsewhere.
    pub is_mention: bool,
    pub x: usize,
    pub top: usize,
}

/// The whole map, before it is scrolled.
pub struct MapLayout<'a> {
    context: &'a Context<'a>,
    width: usize,
    pub height: usize,
    pub node_width: usize,
    /// 1 is a bare name; more is a box.
    pub node_height: usize,
    edge_width: usize,
    columns: usize,
    pub nodes: Vec<Place<'a>>,
    /// What is not a node, with its column and row.
    strokes: Vec<(usize, usize, Words)>,
    /// Nodes whose dependents would not fit to their right.
    continued: VecDeque<&'a Node>,
}

impl<'a> MapLayout<'a> {
    /// With the largest nodes that let all of it show, or else with bare names.
    pub fn fitting(context: &'a Context<'a>, width: usize, height: usize) -> Self {
        let inside = Self::of(context, width, 1).node_width.saturating_sub(4);
        let lines = |words: Words| words.wrap(inside).len();
        let tallest =
            sample(context).map(|agent| lines(task_of(agent)) + lines(context.doing(agent).0)).max();
        let heights = (3..=(tallest.unwrap_or(1) + 2).min(TALLEST_BOX)).rev();
        let mut boxed = heights.filter(|_| width >= NARROW).map(|rows| Self::of(context, width, rows));
        boxed.find(|layout| layout.height <= height).unwrap_or_else(|| Self::of(context, width, 1))
    }

    fn of(context: &'a Context<'a>, width: usize, node_height: usize) -> Self {
        let graph = &context.app.room.graph;
        let has_chain =
            graph.trees.iter().flat_map(|tree| &tree.children).any(|child| !child.children.is_empty());
        let columns = if has_chain && width >= WIDE { 3 } else { 2 };
        // With no line to draw, the boxes can have its room.
        let node_width = match (graph.trees.is_empty(), width) {
            (true, ..NARROW) => width,
            (true, _) => (width - 1) / 2,
            (false, ..NARROW) => width / 3,
            (false, _) => {
                let named = context.name_width(usize::MAX) + 6;
                (width * 3 / (5 * columns)).max(named.min((width - LEAST_EDGE * (columns - 1)) / columns))
            }
        }
        .clamp(4, (longest_text(context) + 4).max(context.name_width(usize::MAX) + 6).clamp(30, 60));
        let edge_width = (width.saturating_sub(columns * node_width) / (columns - 1)).clamp(TRUNK + 1, 40);
        let (height, nodes, strokes, continued) = Default::default();
        let mut layout = Self {
            context,
            width,
            height,
            node_width,
            node_height,
            edge_width,
            columns,
            nodes,
            strokes,
            continued,
        };
        for tree in &graph.trees {
            layout.tree(tree, false);
            while let Some(node) = layout.continued.pop_front() {
                layout.tree(node, true);
            }
        }
        layout.loose(&graph.loose);
        layout
    }

    fn next_row(&self) -> usize {
        self.height + usize::from(self.height > 0 && self.node_height == 1)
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
            let own =
                next + if child.is_mention { 0 } else { self.node_height }.max(anchor + child.edges.len());
            next = self.dependents(child, column + 1, next).max(own);
        }
        let (Some(&(first, strongest)), Some(&(last, _))) = (lines.first(), lines.last()) else { return top };
        let trunk = style_of(strongest.relation).0;
        for row in first..=last {
            let piece = match lines.iter().find(|(own, _)| *own == row) {
                None => say(trunk, "  │"),
                Some((_, edge)) if first == last => say(trunk, "◂").then(line(edge, self.edge_width - 1)),
                Some((_, edge)) => {
                    let fork = if row == first {
                        "◂─┬"
                    } else if row == last {
                        "  ╰"
                    } else {
                        "  ├"
                    };
                    say(trunk, fork).then(line(edge, self.edge_width - TRUNK))
                }
            };
            self.put(x, row, piece);
        }
        next
    }

    fn loose(&mut self, agents: &'a [AgentId]) {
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

    fn node(&mut self, agent: &'a AgentId, is_mention: bool, x: usize, top: usize) {
        self.height =
            self.height.max(top + if is_mention { self.node_height.min(2) } else { self.node_height });
        self.nodes.push(Place { agent, is_mention, x, top });
    }

    fn put(&mut self, x: usize, row: usize, words: Words) {
        self.height = self.height.max(row + 1);
        self.strokes.push((x, row, words));
    }

    /// Only the nodes in `rows` are painted, so a large room costs no more than a small one.
    pub fn lines(&self, rows: Range<usize>) -> Vec<Words> {
        let near =
            self.nodes.iter().filter(|node| node.top < rows.end && rows.start < node.top + self.node_height);
        let painted =
            near.flat_map(|node| (node.top..).zip(self.paint(node)).map(|(row, words)| (node.x, row, words)));
        let strokes = self.strokes.iter().filter(|(_, row, _)| rows.contains(row)).cloned();
        let mut pieces: Vec<_> = painted.chain(strokes).filter(|(_, row, _)| rows.contains(row)).collect();
        pieces.sort_by_key(|(x, ..)| *x);
        let mut lines = vec![Words::default(); rows.len()];
        for (x, row, words) in pieces {
            let line = &mut lines[row - rows.start];
            *line = std::mem::take(line).pad(x).then(words);
        }
        lines
    }

    fn paint(&self, &Place { agent: id, is_mention, .. }: &Place) -> Vec<Words> {
        let (context, width) = (self.context, self.node_width);
        let Some(agent) = context.rows.agents.get(id) else { return Vec::new() };
        let is_selected =
            !is_mention && matches!(context.app.selected(), Some(Entry::Agent(selected)) if selected == id);
        let name = |max: usize| match is_mention {
            true => say(Ink::Muted, format!("↑ {}", short_name(&context.name(id), max.saturating_sub(2)))),
            false => context.badge_within(agent, max),
        };
        let name = |max: usize| match say(Ink::Key, if is_selected { "▸" } else { " " })
            .then(name(max.saturating_sub(2)))
            .text(" ")
        {
            name if is_selected => name.recolor(Ink::Tab),
            name => name,
        };
        let task = agent.task.as_deref().unwrap_or_default();
        if is_mention {
            // On the row that lines arrive at, and with no box, so that each agent has just one.
            return vec![Words::default(); usize::from(self.node_height > 1)]
                .into_iter()
                .chain([name(width)])
                .collect();
        }
        if self.node_height == 1 {
            let name = name(width);
            return vec![if name.width() + 12 <= width { name.muted(task).cut(width - 1) } else { name }];
        }
        let (border, inside) = (if is_selected { Ink::Focus } else { Ink::Border }, width - 2);
        let title = name(inside);
        let rest = "─".repeat(inside.saturating_sub(title.width()));
        let (task, (doing, is_notable)) = (say(Ink::Text, task), context.doing(agent));
        let mut text = match self.node_height - 2 {
            1 => vec![if is_notable || task.width() == 0 { doing } else { task }],
            rows => {
                let doing = fitted(doing, inside - 2, rows / 2);
                fitted(task, inside - 2, rows - doing.len()).into_iter().chain(doing).collect()
            }
        };
        text.resize(self.node_height - 2, Words::default());
        let boxed =
            |words: Words| say(border, "│ ").then(words.cut(inside - 2).pad(inside - 2)).ink(border, " │");
        let mut lines = vec![say(border, "╭").then(title).ink(border, format!("{rest}╮"))];
        lines.extend(text.into_iter().map(boxed));
        lines.push(say(border, format!("╰{}╯", "─".repeat(inside))));
        lines
    }
}

/// Enough agents to size the boxes by.
fn sample<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a Agent> {
    context.rows.agents.values().filter(|agent| !agent.has_ended()).take(40)
}

fn task_of(agent: &Agent) -> Words {
    say(Ink::Text, agent.task.as_deref().unwrap_or_default())
}

/// Of the tasks and states that the boxes hold.
fn longest_text(context: &Context) -> usize {
    sample(context)
        .map(|agent| agent.task.as_deref().map_or(0, width).max(context.doing(agent).0.width()))
        .max()
        .unwrap_or(0)
}

/// Wrapped into at most `rows`, the last of which is cut.
fn fitted(words: Words, width: usize, rows: usize) -> Vec<Words> {
    let mut lines = words.cut(2 * rows * width).wrap(width);
    if lines.len() > rows {
        let last = lines.drain(rows - 1..).fold(Words::default(), Words::then);
        lines.push(last.cut(width));
    }
    lines
}

/// The ink, the pattern and the name of a line.
fn style_of(relation: Relation) -> (Ink, &'static str, &'static str) {
    match relation {
        Relation::Waits => (Ink::Warning, "·", "waits for"),
        Relation::Uses => (Ink::Uses, "─", "uses"),
        Relation::BreaksOnMerge => (Ink::Uses, "━━ ", "breaks on"),
        Relation::Collides => (Ink::Danger, "─", "both edit"),
    }
}

/// Exactly `width` cells of the edge's pattern, with its label in the middle.
fn line(edge: &Edge, width: usize) -> Words {
    let (ink, pattern, verb) = style_of(edge.relation);
    let about = listed(&edge.about, 1);
    let long = say(ink, format!("{verb} {about}"));
    let label = if long.width() + 6 <= width { long } else { say(ink, about).cut(width.saturating_sub(4)) };
    let label = if label.width() > 1 { say(ink, " ").then(label).text(" ") } else { Words::default() };
    let stroke = |length: usize| say(ink, pattern.chars().cycle().take(length).collect::<String>());
    let spare = width - label.width();
    stroke(spare / 2).then(label).then(stroke(spare - spare / 2))
}

pub fn legend(width: usize) -> Words {
    let entry = |relation, meaning: &str| {
        let (ink, pattern, _) = style_of(relation);
        say(ink, pattern.chars().cycle().take(if width < NARROW { 2 } else { 5 }).collect::<String>())
            .muted(format!(" {meaning}"))
    };
    let meanings = if width < 72 {
        ["waits", "uses", "breaks"]
    } else {
        ["waits for", "uses its change", "breaks on merge"]
    };
    [Relation::Waits, Relation::Uses, Relation::BreaksOnMerge]
        .into_iter()
        .zip(meanings)
        .map(|(relation, meaning)| entry(relation, meaning))
        .fold(Words::default(), Words::beside)
}
