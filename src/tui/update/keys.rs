//! Where a key or a click goes: to a popup, to the filter, or through the keymap.

use crossterm::event::KeyCode;
use ratatui::layout::Position;

use super::{Effect, commands, landing, say};
use crate::protocol::request::{Action, Decide};
use crate::tui::actions::shell;
use crate::tui::app::filter::contains;
use crate::tui::app::outbox::Ask;
use crate::tui::app::popup::{Commands, MAX_CHARS, Menu, Operation, Popup, Prompt, TextFor};
use crate::tui::app::{App, Target};
use crate::tui::keymap::{BINDINGS, Binding, Command, Group, Key};

const ESCAPE: Key = Key { code: KeyCode::Esc, ctrl: false };
const POPUP_PAGE: isize = 10;

pub fn press(app: &mut App, key: Key) -> Vec<Effect> {
    if key == Key::INTERRUPT {
        return commands::after_sending(app, Effect::Quit);
    }
    match app.popup.take() {
        Some(_) if key == ESCAPE => Vec::new(),
        Some(Popup::Menu(menu)) => choose(app, menu, key),
        Some(Popup::Prompt(prompt)) => answer(app, prompt, key),
        Some(Popup::Commands(list)) => browse(app, list, key),
        Some(Popup::Report { title, lines, scroll }) => {
            // Any key but a move closes it.
            let scroll = movement(app, key)
                .map(|by| scroll.saturating_add_signed(by).min(app.drawn.popup_scroll_limit));
            app.popup = scroll.map(|scroll| Popup::Report { title, lines, scroll });
            Vec::new()
        }
        None if app.typing_filter => type_filter(app, key),
        None if let Some(script) = app.keymap.own_command(key) => {
            commands::take(app, shell(app, Some(script)))
        }
        None => app.keymap.command(key).map(|command| commands::run(app, command)).unwrap_or_default(),
    }
}

/// It may have been a shell's Alt-b, so it neither throws typed text away nor decides anything.
pub fn press_after_escape(app: &mut App, key: Key) -> Vec<Effect> {
    let moves_by_a_word = ['b', 'f'].map(Key::from).contains(&key);
    if matches!(app.popup, Some(Popup::Prompt(_))) || (app.typing_filter && moves_by_a_word) {
        return Vec::new();
    }
    let mut effects = press(app, ESCAPE);
    if app
        .keymap
        .command(key)
        .is_some_and(|command| !matches!(command.binding().group, Group::Settle | Group::Branches))
    {
        effects.extend(press(app, key));
    }
    effects
}

/// Pasted text is never run as commands.
pub fn paste(app: &mut App, text: &str) {
    match &mut app.popup {
        Some(
            Popup::Prompt(Prompt { input, .. })
            | Popup::Commands(Commands { filter: input, typing: true, .. }),
        ) => input.insert(text),
        None if app.typing_filter => {
            app.filters.entry(app.view).or_default().insert(text);
            commands::filter_changed(app);
        }
        _ => {}
    }
}

pub fn click(app: &mut App, position: Position) -> Vec<Effect> {
    match target_at(app, position) {
        Some(Target::Key(key)) => press(app, key),
        _ if app.popup.is_some() => Vec::new(),
        Some(Target::Command(command)) => commands::run(app, command),
        Some(Target::Row(pane, entry)) => {
            (app.focus, app.scroll) = (pane, 0);
            app.list_mut(pane).select(&entry);
            Vec::new()
        }
        Some(Target::Pane(pane)) => {
            app.focus = pane;
            Vec::new()
        }
        Some(Target::ReviewFile(index)) => {
            app.review_mut().into_iter().for_each(|review| review.show_file(index));
            Vec::new()
        }
        Some(Target::ReviewLine(index)) => {
            app.review_mut().into_iter().for_each(|review| review.cursor = index);
            Vec::new()
        }
        Some(Target::Details) | None => Vec::new(),
    }
}

pub fn wheel(app: &mut App, position: Position, by: isize) -> Vec<Effect> {
    match target_at(app, position) {
        _ if app.popup.is_some() => {
            press(app, Key { code: if by < 0 { KeyCode::Up } else { KeyCode::Down }, ctrl: false })
        }
        Some(Target::Row(pane, _) | Target::Pane(pane)) => {
            app.focus = pane;
            commands::step(app, by)
        }
        _ => {
            commands::scroll(app, 3 * by);
            Vec::new()
        }
    }
}

fn target_at(app: &App, position: Position) -> Option<Target> {
    app.drawn.targets.iter().rfind(|(area, _)| area.contains(position)).map(|(_, target)| target.clone())
}

fn type_filter(app: &mut App, key: Key) -> Vec<Effect> {
    match key.code {
        KeyCode::Enter => app.typing_filter = false,
        KeyCode::Up => return commands::step(app, -1),
        KeyCode::Down => return commands::step(app, 1),
        KeyCode::Esc => {
            app.typing_filter = false;
            app.filters.remove(&app.view);
            commands::filter_changed(app);
        }
        _ => {
            app.filters.entry(app.view).or_default().edit(key);
            commands::filter_changed(app);
        }
    }
    Vec::new()
}

fn choose(app: &mut App, mut menu: Menu, key: Key) -> Vec<Effect> {
    match menu.choices.iter().position(|choice| key == choice.key) {
        Some(index) => commands::take(app, menu.choices.swap_remove(index).operation),
        None => {
            app.popup = (app.keymap.command(key) != Some(Command::Quit)).then_some(Popup::Menu(menu));
            Vec::new()
        }
    }
}

fn answer(app: &mut App, mut prompt: Prompt, key: Key) -> Vec<Effect> {
    let text = prompt.input.text().trim();
    let wants_link = matches!(&prompt.text_for, TextFor::Draft(draft) if matches!(draft.ask, Ask::Decide(Decide { action: Action::Resolve { .. }, .. })));
    let is_link = text.starts_with("https://") || text.starts_with("http://");
    prompt.objection = match key.code {
        KeyCode::Enter if wants_link && !is_link => Some("The link starts with https://"),
        KeyCode::Enter if text.is_empty() && !matches!(prompt.text_for, TextFor::Comment(..)) => {
            Some("Type something, or press esc")
        }
        // The prompt itself says by how much it is too long.
        KeyCode::Enter if text.chars().count() > MAX_CHARS => None,
        KeyCode::Enter => return accept(app, prompt.text_for, text),
        _ => {
            prompt.input.edit(key);
            None
        }
    };
    app.popup = Some(Popup::Prompt(prompt));
    Vec::new()
}

fn accept(app: &mut App, text_for: TextFor, text: &str) -> Vec<Effect> {
    match text_for {
        TextFor::Draft(draft) => return commands::take(app, Operation::Send(draft.with_text(text))),
        TextFor::CheckCommand => return landing::set_check(app, text).into_iter().collect(),
        TextFor::Comment(target, place) => {
            let comments = app.comments.entry(target).or_default();
            comments.insert(place, text.into());
            comments.retain(|_, text| !text.is_empty());
        }
    }
    Vec::new()
}

/// The commands whose name or help holds each word of `filter`, those named so first.
pub fn matching_commands(filter: &str) -> Vec<&'static Binding> {
    let matches = |binding: &&Binding| {
        filter.split_whitespace().all(|word| contains(binding.name, word) || contains(binding.help, word))
    };
    let mut found: Vec<_> = BINDINGS.iter().filter(matches).collect();
    found.sort_by_key(|binding| !binding.name.starts_with(filter.trim()));
    found
}

fn browse(app: &mut App, mut list: Commands, key: Key) -> Vec<Effect> {
    let found = matching_commands(list.filter.text());
    let is_text =
        list.typing && !matches!(key.code, KeyCode::Up | KeyCode::Down | KeyCode::PageUp | KeyCode::PageDown);
    match app.keymap.command(key) {
        _ if key.code == KeyCode::Enter => {
            let Some(binding) = found.get(list.cursor) else { return Vec::new() };
            if binding.group == Group::Settle && app.selected() != list.selection.as_ref() {
                say(app, Err("What was selected has gone, so nothing was done".into()));
                return Vec::new();
            }
            return commands::run(app, binding.command);
        }
        _ if is_text => {
            list.filter.edit(key);
            list.cursor = 0;
        }
        Some(Command::Filter | Command::Palette) => list.typing = true,
        Some(Command::Help | Command::Quit) => return Vec::new(),
        _ => {
            let by = movement(app, key).unwrap_or(0);
            list.cursor = list.cursor.saturating_add_signed(by).min(found.len().saturating_sub(1));
        }
    }
    app.popup = Some(Popup::Commands(list));
    Vec::new()
}

fn movement(app: &App, key: Key) -> Option<isize> {
    commands::distance(app.keymap.command(key)?, POPUP_PAGE)
}
