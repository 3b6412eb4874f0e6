//! Running a command.

use std::time::Duration;

use super::{Effect, Job, finished, landing, loads, review, say, send};
use crate::tui::actions::{Actions, history_filter};
use crate::tui::app::entry::Entry;
use crate::tui::app::list::Sort;
use crate::tui::app::outbox::Progress;
use crate::tui::app::panes::{Pane, View};
use crate::tui::app::popup::{Commands, Operation, Popup};
use crate::tui::app::{App, Overlay};
use crate::tui::keymap::{BINDINGS, Command, Group};
use crate::tui::widgets::input::Input;

/// A key this soon after the selected item went away was meant for that item.
const REACTION_TIME: Duration = Duration::from_millis(500);

pub fn run(app: &mut App, command: Command) -> Vec<Effect> {
    let decides =
        command.binding().group == Group::Settle && !matches!(command, Command::Undo | Command::Resend);
    let slipped = app.list(app.focus).slipped.is_some_and(|at| app.now.since(at) < REACTION_TIME);
    let outgoing = app.selected().and_then(Entry::item_id).and_then(|item| app.outbox.about(&item));
    let has_left = outgoing.is_some_and(|outgoing| outgoing.progress == Progress::Sending);
    let refusal = match Actions::new(app).of(command) {
        _ if decides && has_left => "Your decision on this is on its way already".into(),
        _ if decides && slipped => "The item under the cursor just went away, so nothing was done".into(),
        Ok(action) => return take(app, action.operation),
        Err(why) => why,
    };
    say(app, Err(refusal));
    Vec::new()
}

pub fn take(app: &mut App, operation: Operation) -> Vec<Effect> {
    match operation {
        Operation::Send(draft) => app.outbox.add(draft, app.now),
        Operation::SendComments(target, draft) => {
            app.comments.remove(&target);
            app.outbox.add(draft, app.now);
            app.overlay = None;
        }
        Operation::SendAll(drafts) => drafts.into_iter().for_each(|draft| app.outbox.add(draft, app.now)),
        Operation::Landing(job) => return vec![landing::start(app, job)],
        Operation::ShowOutput => landing::show_output(app),
        Operation::GoToRoom(address) => {
            show(app, View::Room);
            if app.session.address.as_ref() != Some(&address) {
                return after_sending(app, Effect::Switch(address));
            }
        }
        Operation::Open(popup) => app.popup = Some(*popup),
        Operation::Run(effect)
            if matches!(*effect, Effect::Edit(_) | Effect::Shell(_) | Effect::Switch(_)) =>
        {
            return after_sending(app, *effect);
        }
        Operation::Run(effect) => return vec![*effect],
        Operation::Perform(command) => return perform(app, command),
        Operation::DigestOver(length) => loads::show_digest(app, length, 0),
        Operation::Nothing => {}
    }
    Vec::new()
}

/// Agents must not wait on a decision while the screen is away, so the undo window ends here.
pub fn after_sending(app: &mut App, effect: Effect) -> Vec<Effect> {
    let mut effects = send(app, |progress| matches!(progress, Progress::Undoable { .. }));
    effects.push(effect);
    effects
}

fn perform(app: &mut App, command: Command) -> Vec<Effect> {
    if let Some(by) = distance(command, page(app)) {
        return step(app, by);
    }
    if let Some(view) = View::all().iter().find(|view| view.tab().command == command) {
        show(app, *view);
    }
    match command {
        Command::Quit => return after_sending(app, Effect::Quit),
        Command::Suspend => return after_sending(app, Effect::Suspend),
        Command::Resend => return send(app, |progress| matches!(progress, Progress::Failed(_))),
        Command::Changes => {
            app.scroll = 0;
            if app
                .overlay
                .take_if(|overlay| matches!(overlay, Overlay::Changes(_) | Overlay::Review(_)))
                .is_none()
            {
                return review::open(app).or_else(|| loads::open_changes(app)).into_iter().collect();
            }
        }
        Command::Connect => {
            say(app, Ok("Connecting…".into()));
            return vec![Effect::Job(Job::Connect)];
        }
        Command::Mouse => {
            app.mouse = !app.mouse;
            say(app, Ok(if app.mouse { "Mouse on" } else { "Mouse off: dragging selects text" }.into()));
            return vec![Effect::Mouse(app.mouse)];
        }
        _ => change_screen(app, command),
    }
    Vec::new()
}

fn change_screen(app: &mut App, command: Command) {
    match command {
        Command::Undo => undo(app),
        Command::Open => (app.overlay, app.scroll) = (app.overlay.is_none().then_some(Overlay::Details), 0),
        Command::Back => back(app),
        Command::Left => sideways(app, -1),
        Command::Right => sideways(app, 1),
        Command::DetailsDown | Command::DetailsUp if let Some(review) = app.review_mut() => {
            review.step_change(command == Command::DetailsDown);
        }
        Command::NextFinished => {
            show(app, View::Room);
            finished::select_next(app);
        }
        Command::DetailsDown => scroll(app, 3),
        Command::DetailsUp => scroll(app, -3),
        Command::NextPane | Command::PreviousPane if app.overlay.is_some() => {
            sideways(app, if command == Command::NextPane { 1 } else { -1 })
        }
        Command::NextPane => (app.focus, app.scroll) = (cycle(app.view.panes(), app.focus, 1), 0),
        Command::PreviousPane => (app.focus, app.scroll) = (cycle(app.view.panes(), app.focus, -1), 0),
        Command::NextView => show(app, cycle(View::all(), app.view, 1)),
        Command::PreviousView => show(app, cycle(View::all(), app.view, -1)),
        Command::Filter => app.typing_filter = true,
        Command::History => find_history(app),
        Command::Away => app.absence.recalled = true,
        Command::Sort => {
            let list = app.list_mut(app.focus);
            list.sort = cycle(Sort::ALL, list.sort, 1);
            app.stale = true;
        }
        Command::Pause => {
            if app.room.archive.take().is_none() {
                app.room.pause();
            }
            app.stale = true;
        }
        Command::Bell => {
            app.muted = !app.muted;
            say(app, Ok(format!("Bell and notifications are {}", if app.muted { "muted" } else { "on" })));
        }
        Command::Help | Command::Palette => {
            let (typing, selection) = (command == Command::Palette, app.selected().cloned());
            let actions = Actions::new(app);
            let cursor = BINDINGS.iter().position(|binding| actions.of(binding.command).is_ok()).unwrap_or(0);
            app.popup =
                Some(Popup::Commands(Commands { filter: Input::default(), typing, cursor, selection }));
        }
        _ => {}
    }
}

/// How many rows a command moves.
pub fn distance(command: Command, page: isize) -> Option<isize> {
    Some(match command {
        Command::Down => 1,
        Command::Up => -1,
        Command::PageDown => page,
        Command::PageUp => -page,
        Command::Bottom => isize::MAX,
        Command::Top => isize::MIN,
        _ => return None,
    })
}

fn page(app: &App) -> isize {
    let listed = app.drawn.windows.get(&app.focus).filter(|_| !app.scrolls_text());
    listed.map_or(app.drawn.scroll_page, |(_, height)| *height).saturating_sub(1).max(1).cast_signed()
}

pub fn step(app: &mut App, by: isize) -> Vec<Effect> {
    if app.scrolls_text() {
        scroll(app, by);
        return Vec::new();
    }
    app.scroll = 0;
    app.list_mut(app.focus).step(by);
    if by > 0 { loads::load_older(app).into_iter().collect() } else { Vec::new() }
}

pub fn scroll(app: &mut App, by: isize) {
    if let Some(review) = app.review_mut() {
        return review.step_line(by);
    }
    let limit = app.drawn.scroll_limit;
    app.scroll = app.scroll.min(limit).saturating_add_signed(by).min(limit);
    if app.scroll == limit && matches!(app.overlay, Some(Overlay::Output)) {
        landing::show_output(app);
    }
}

/// Older pages were fetched for the last filter, and would leave gaps under this one.
pub fn filter_changed(app: &mut App) {
    app.room.archive.take_if(|archive| archive.is_narrowed);
    app.stale = true;
}

fn show(app: &mut App, view: View) {
    app.landing.wants_records |= view == View::Branches;
    if app.view != view {
        (app.view, app.focus) = (view, view.first_pane());
        app.room.archive.take_if(|archive| archive.is_narrowed);
        if view == View::All {
            // The rooms that need the person come first.
            app.list_mut(Pane::Rooms).step(isize::MIN);
        }
    }
    (app.overlay, app.scroll, app.typing_filter, app.stale) = (None, 0, false, true);
}

fn back(app: &mut App) {
    if app.overlay.take().is_some() {
        app.scroll = 0;
    } else if app.filters.remove(&app.view).is_some() {
        filter_changed(app);
    } else {
        app.focus = app.view.first_pane();
    }
}

fn sideways(app: &mut App, by: isize) {
    match (&mut app.overlay, app.focus) {
        (Some(Overlay::Changes(pane)), _) => {
            pane.step(by);
            app.scroll = 0;
        }
        (Some(Overlay::Review(review)), _) => review.step_file(by),
        (Some(Overlay::Details | Overlay::Output), _) => {}
        (_, Pane::Digest) => loads::show_digest(
            app,
            app.digest.length,
            app.digest.back.saturating_add_signed(if by < 0 { 1 } else { -1 }),
        ),
        (_, Pane::Map) => app.list_mut(Pane::Map).step(by),
        _ => {
            let Some(Entry::Zone(path)) = app.selected().cloned() else { return };
            if by < 0 {
                app.folded.insert(path)
            } else {
                app.folded.remove(&path)
            };
            app.stale = true;
        }
    }
}

fn undo(app: &mut App) {
    let ticket = app.outbox.undoable().map(|outgoing| outgoing.ticket);
    if let Some(undone) = ticket.and_then(|ticket| app.outbox.remove(ticket)) {
        say(app, Ok(format!("Taken back: {}", undone.draft.summary)));
    }
}

fn find_history(app: &mut App) {
    let Some(filter) = app.selected_thing().and_then(|thing| history_filter(&thing, &app.room.rows)) else {
        return;
    };
    app.filters.insert(View::Activity, Input::with(&filter));
    show(app, View::Activity);
    filter_changed(app);
}

fn cycle<T: Copy + PartialEq>(all: &[T], current: T, by: isize) -> T {
    let index = all.iter().position(|value| *value == current).unwrap_or(0);
    all[(index + all.len()).saturating_add_signed(by) % all.len()]
}
