//! The hot zones, as a tree of folders.

use ratatui::layout::Rect;
use ratatui::widgets::StatefulWidget;
use tui_tree_widget::{Tree, TreeItem, TreeState};

use super::context::Context;
use super::{Painter, marks};
use crate::protocol::text::counted;
use crate::protocol::{Merge, RepoPath};
use crate::room::HotZone;
use crate::tui::app::Target;
use crate::tui::app::entry::Entry;
use crate::tui::app::panes::Pane;
use crate::tui::theme::Ink;
use crate::tui::widgets::canvas::{line_of, padded, size};
use crate::tui::widgets::charts::bar;
use crate::tui::widgets::words::{Words, path, say, width};

impl Painter<'_> {
    pub(super) fn zones(&mut self, area: Rect) {
        if area.is_empty() {
            return;
        }
        let (inner, list) = (self.pane(area, Pane::Zones), self.app.list(Pane::Zones));
        let (width, height) = size(inner);
        let Some(Entry::Zone(selected)) = list.selected() else {
            return self.explain_empty(inner, Pane::Zones);
        };
        let offset = list.window(height);
        let shown = &list.entries()[offset..list.entries().len().min(offset + height)];
        let mut state = TreeState::default();
        let items =
            self.zone_items(&self.app.room.zones.roots, &[], width.saturating_sub(4), shown, &mut state);
        let Ok(tree) = Tree::new(&items) else { return };
        let tree = tree.node_open_symbol("▾ ").node_closed_symbol("▸ ").node_no_children_symbol("  ");
        // The widget scrolls only as far as what it has drawn, so it first draws off the screen.
        tree.clone().render(
            Rect::new(0, 0, 1, 1),
            &mut ratatui::buffer::Buffer::empty(Rect::new(0, 0, 1, 1)),
            &mut state,
        );
        state.scroll_down(offset);
        tree.render(padded(inner).intersection(self.canvas.buffer.area), self.canvas.buffer, &mut state);
        for (row, entry) in shown.iter().enumerate() {
            if self.app.focus == Pane::Zones && *entry == Entry::Zone(selected.clone()) {
                self.canvas.select(line_of(inner, row));
            }
            self.target(line_of(inner, row), Target::Row(Pane::Zones, entry.clone()));
        }
        self.canvas.scrollbar(inner, offset, list.entries().len());
        self.drawn.windows.insert(Pane::Zones, (offset, height));
    }

    /// The width of a pane that cuts no zone's name.
    pub(super) fn zone_names_width(&self) -> usize {
        /// The border, the tree's marks and the state.
        const AROUND: usize = 16;
        let needed = |entry: &Entry| match entry {
            Entry::Zone(path) => 2 * path.matches('/').count() + width(path.file_name()) + AROUND,
            _ => 0,
        };
        self.app.list(Pane::Zones).entries().iter().map(needed).max().unwrap_or(0)
    }

    /// `above` leads from a root to the parent of `paths`.
    fn zone_items(
        &self,
        paths: &[RepoPath],
        above: &[RepoPath],
        width: usize,
        shown: &[Entry],
        state: &mut TreeState<RepoPath>,
    ) -> Vec<TreeItem<'static, RepoPath>> {
        let tree = &self.app.room.zones;
        let zones = paths.iter().filter_map(|path| tree.zone(path));
        let item = |zone: &HotZone| {
            let trail = [above, std::slice::from_ref(&zone.path)].concat();
            let children = self.zone_items(tree.children(&zone.path), &trail, width, shown, state);
            if !self.app.folded.contains(&zone.path) {
                state.open(trail);
            }
            let words = match shown.contains(&Entry::Zone(zone.path.clone())) {
                true => self.context.zone_row(zone, above.last(), width, 2 * above.len()),
                false => Words::default(),
            };
            TreeItem::new(zone.path.clone(), self.canvas.line(&words), children).ok()
        };
        zones.filter_map(item).collect()
    }
}

impl Context<'_> {
    fn zone_row(&self, zone: &HotZone, parent: Option<&RepoPath>, width: usize, indent: usize) -> Words {
        let (ink, state) = match (zone.merge, zone.confidence) {
            _ if zone.settled => (Ink::Good, say(Ink::Good, "✓")),
            (Some(merge), _) if merge != Merge::Unknown && !zone.is_folder => {
                (marks::merge(merge).0, say(marks::merge(merge).0, merge.to_string()))
            }
            (_, Some(confidence)) if !zone.is_folder => {
                (marks::confidence_ink(confidence), marks::confidence(confidence))
            }
            _ => (Ink::Accent, say(Ink::Muted, counted(zone.agents.len(), "agent"))),
        };
        // Wider than this, the bars would stand far from their names.
        let width = width.min(72);
        let cells = width.saturating_sub(26).min(10);
        let heat = bar(ink, zone.edits.into(), self.app.room.zones.most_edits().into(), cells);
        let right = if cells > 2 { heat.text(" ").then(state.pad(8)) } else { state };
        let name = parent.and_then(|parent| zone.path.get(parent.len() + 1..)).unwrap_or(&zone.path);
        let width = width.saturating_sub(indent);
        let name = path(name, width.saturating_sub(right.width() + 2));
        if zone.is_folder { name.recolor(Ink::Text).muted("/") } else { name }.spread(right, width)
    }
}
