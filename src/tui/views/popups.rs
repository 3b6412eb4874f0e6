//! Menus, prompts, help and reports, over a dimmed view.

use ratatui::layout::Rect;

use super::Painter;

use crate::tui::app::Target;
use crate::tui::app::popup::{Commands, MAX_CHARS, Menu, Popup, Prompt};
use crate::tui::keymap::{Binding, Key};
use crate::tui::theme::Ink;
use crate::tui::update::matching_commands;
use crate::tui::widgets::canvas::{centered, line_of, padded, size, split_bottom, split_top};
use crate::tui::widgets::document::{Document, rule};
use crate::tui::widgets::words::{Words, say, width};

const DIALOG_WIDTH: usize = 64;
const LIST_WIDTH: usize = 100;

impl Painter<'_> {
    pub(super) fn popup(&mut self, area: Rect) {
        let Some(popup) = &self.app.popup else { return };
        self.canvas.dim(area);
        match popup {
            Popup::Menu(menu) => self.menu(area, menu),
            Popup::Prompt(prompt) => self.prompt(area, prompt),
            Popup::Commands(list) => self.commands(area, list),
            Popup::Report { title, lines, scroll } => {
                let mut document = dialog_text(area, LIST_WIDTH);
                for line in lines {
                    let text = line.trim_start();
                    document.hanging(say(Ink::Text, &line[..line.len() - text.len()]), say(Ink::Text, text));
                }
                let inner = self.dialog(area, title, document.width, document.lines.len());
                self.drawn.popup_scroll_limit = self.canvas.scrolled(inner, document.lines, *scroll);
            }
        }
    }

    /// A box in the middle of `area` for this much text.
    fn dialog(&mut self, area: Rect, title: &str, width: usize, height: usize) -> Rect {
        let place = centered(area, width + 4, height + 2);
        self.canvas.clear(place);
        self.canvas.panel(place, say(Ink::Key, title), Ink::Focus)
    }

    fn menu(&mut self, area: Rect, menu: &Menu) {
        let mut document = dialog_text(area, DIALOG_WIDTH);
        let label_width = menu.choices.iter().map(|choice| width(&choice.label)).max().unwrap_or(0);
        let mut keys = Vec::new();
        for choice in &menu.choices {
            let label =
                say(Ink::Key, choice.key).text("  ").then(say(Ink::Strong, &choice.label).pad(label_width));
            document.line(label.beside(say(Ink::Muted, &choice.note)));
            keys.resize(document.lines.len(), choice.key);
        }
        if !menu.text.is_empty() {
            document.gap();
            document.paragraph(say(Ink::Text, &menu.text));
        }
        let inner = self.dialog(area, &menu.title, document.width, document.lines.len());
        self.canvas.put_all(padded(inner), document.lines);
        for (row, key) in keys.into_iter().enumerate() {
            self.target(line_of(inner, row), Target::Key(key));
        }
    }

    fn prompt(&mut self, area: Rect, prompt: &Prompt) {
        let mut document = dialog_text(area, DIALOG_WIDTH + 12);
        document.hanging(say(Ink::Key, "› "), prompt.input.show(4 * document.width));
        document.gap();
        let excess = prompt.input.text().trim().chars().count().saturating_sub(MAX_CHARS);
        document.paragraph(match prompt.objection {
            Some(objection) => say(Ink::Warning, objection),
            None if excess > 0 => {
                say(Ink::Warning, format!("That is {excess} characters over the limit of {MAX_CHARS}."))
            }
            None => say(Ink::Muted, &prompt.hint),
        });
        let inner = self.dialog(area, &prompt.title, document.width, document.lines.len());
        self.canvas.put_all(padded(inner), document.lines);
    }

    fn commands(&mut self, area: Rect, list: &Commands) {
        let found = matching_commands(list.filter.text());
        let title = if list.typing { "Commands" } else { "Keys" };
        let inner = self.dialog(
            area,
            title,
            dialog_text(area, LIST_WIDTH).width,
            if list.typing { 16 } else { usize::from(area.height) },
        );
        let (search, rest) = split_top(inner, usize::from(list.typing));
        let (body, foot) = split_bottom(rest, 3);
        let (width, height) = size(padded(body));
        self.canvas.put(
            padded(search),
            0,
            say(Ink::Key, ": ").then(list.filter.show(width.saturating_sub(2))),
        );

        let (mut lines, mut cursor) = (Vec::new(), 0);
        for (index, binding) in found.iter().enumerate() {
            if list.filter.text().is_empty() && (index == 0 || found[index - 1].group != binding.group) {
                lines.push(rule(say(Ink::Strong, binding.group), width));
            }
            cursor = if index == list.cursor { lines.len() } else { cursor };
            lines.push(self.command_row(binding, list.typing && width >= 70));
        }
        let offset = cursor.saturating_sub(height / 2).min(lines.len().saturating_sub(height));
        self.canvas.scrolled(body, lines, offset);
        let Some(binding) = found.get(list.cursor) else {
            return self.canvas.put(padded(body), 0, say(Ink::Muted, "No command matches."));
        };
        self.canvas.select(line_of(body, cursor - offset));
        let now = match self.context.actions.of(binding.command) {
            Ok(action) if action.consequence.is_empty() => say(Ink::Text, binding.help),
            Ok(action) => say(Ink::Good, "Now: ").text(action.consequence),
            Err(why) => say(Ink::Warning, "Not now: ").text(why),
        };
        self.canvas
            .put_all(padded(foot), [say(Ink::Border, "─".repeat(width))].into_iter().chain(now.wrap(width)));
    }

    fn command_row(&self, binding: &Binding, with_name: bool) -> Words {
        let keys: Vec<_> = self.app.keymap.keys(binding.command).iter().map(Key::to_string).collect();
        let row = Words::default()
            .column(say(Ink::Key, keys.join(" ")), 11)
            .column(say(Ink::Strong, binding.name), if with_name { 14 } else { 0 })
            .text(binding.help);
        if self.context.actions.of(binding.command).is_ok() { row } else { row.recolor(Ink::Muted) }
    }
}

fn dialog_text(area: Rect, widest: usize) -> Document {
    Document::new(widest.min(area.width.into()).saturating_sub(4))
}
