//! The last line: the keys that work now.

use ratatui::layout::Rect;

use super::{NARROW, Painter};

use crate::tui::app::Target;
use crate::tui::app::popup::Popup;
use crate::tui::keymap::{BINDINGS, Binding, Command, Group};
use crate::tui::theme::Ink;
use crate::tui::widgets::canvas::{cells, padded};
use crate::tui::widgets::words::{Words, say};

const GAP: usize = 2;

impl Painter<'_> {
    pub(super) fn footer(&mut self, area: Rect) {
        let (app, area) = (self.app, padded(area));
        let fixed = |hints: &[(&str, &str)]| {
            hints.iter().fold(Words::default(), |line, (key, label)| line.beside(hint(key, label)))
        };
        let line = match &app.popup {
            Some(Popup::Menu(_)) => fixed(&[("esc", "cancel")]),
            Some(Popup::Prompt(_)) => fixed(&[("enter", "done"), ("esc", "cancel")]),
            Some(Popup::Commands(list)) if list.typing => {
                fixed(&[("enter", "run"), ("up down", "move"), ("esc", "close")])
            }
            Some(Popup::Commands(_)) => fixed(&[("enter", "run"), ("/", "find"), ("esc", "close")]),
            Some(Popup::Report { .. }) => fixed(&[("esc", "close")]),
            None if app.typing_filter => {
                let width = usize::from(area.width);
                let input = app.filters.get(&app.view).cloned().unwrap_or_default();
                let terms =
                    say(Ink::Muted, if width >= 76 { "agent: path: symbol: class: !not" } else { "" });
                let hints = if width >= NARROW {
                    terms.beside(fixed(&[("enter", "keep"), ("esc", "clear")]))
                } else {
                    Words::default()
                };
                say(Ink::Key, "/")
                    .then(input.show(width.saturating_sub(hints.width() + 2)))
                    .spread(hints, width)
            }
            None => self.hints(area),
        };
        self.canvas.put(area, 0, line);
    }

    /// Whole hints, the most useful first, as far as they fit.
    fn hints(&mut self, area: Rect) -> Words {
        let (app, width) = (self.app, usize::from(area.width));
        let hint_of = |binding: &'static Binding| {
            let label = self
                .context
                .actions
                .of(binding.command)
                .ok()
                .filter(|action| !action.label.is_empty())?
                .label;
            let mut key = app.keymap.hint(binding.command);
            if binding.command == Command::Down {
                if app.scrolls_text() && self.drawn.scroll_limit == 0 {
                    return None;
                }
                key = format!("{key}/{}", app.keymap.hint(Command::Up));
            }
            Some((binding, hint(&key, &shortened(binding, &label, width))))
        };
        let mut hints: Vec<_> =
            BINDINGS.iter().filter(|binding| binding.footer_rank > 0).filter_map(hint_of).collect();
        hints.sort_by_key(|(binding, _)| binding.footer_rank);
        let mut left = width + GAP;
        hints.retain(|(_, words)| {
            left.checked_sub(words.width() + GAP).inspect(|rest| left = *rest).is_some()
        });
        hints.sort_by_key(|(binding, _)| binding.command as usize);
        hints.into_iter().fold(Words::default(), |line, (binding, words)| {
            let (length, line) = (words.width(), line.beside(words));
            let place = Rect { x: area.x + cells(line.width() - length), width: cells(length), ..area };
            self.target(place, Target::Command(binding.command));
            line
        })
    }
}

fn hint(key: &str, label: &str) -> Words {
    say(Ink::Key, key).text(" ").text(label)
}

/// On a narrow screen, one word. Elsewhere a name is cut rather than its verb: `alice·cl… wins`.
fn shortened(binding: &Binding, label: &str, width: usize) -> String {
    let (Some((first, _)), Some((name, last))) = (label.split_once(' '), label.rsplit_once(' ')) else {
        return label.into();
    };
    let longest = (width / 4).max(20);
    match binding.command {
        Command::SideA | Command::SideB | Command::MergeOrder if width < NARROW => last.into(),
        _ if width < NARROW && binding.group == Group::Settle => first.into(),
        Command::SideA | Command::SideB => format!("{} {last}", say(Ink::Text, name).cut(longest - 5)),
        _ => say(Ink::Text, label).cut(longest).to_string(),
    }
}
