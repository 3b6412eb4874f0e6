//! How the state answers to keys, the feed and time. It does no I/O and reads no clock: whatever
//! touches the world comes back as an [`Effect`].
//!
//! For example, `Msg::Key("8")` shows the Digest view, and [`refresh`] then returns `Job::Digest(period)`. The runtime
//! counts it, and the result arrives later as `Msg::Digest(period, …)`.

mod commands;
mod feed;
mod finished;
mod keys;
mod landing;
mod loads;
mod review;

use std::time::Duration;

use ratatui::layout::Position;

pub use self::feed::refresh;
pub use self::keys::matching_commands;
use super::app::branches::LandingNews;
use super::app::changes::{Comparison, Source};
use super::app::effect::{Effect, Job};
use super::app::entry::Entry;
use super::app::model::Older;
use super::app::outbox::{Ask, Progress, Ticket};
use super::app::panes::{Pane, View};
use super::app::popup::{Choice, Operation, Popup, choice_keys};
use super::app::review::{FileLines, FileList, FileRequest, ReviewTarget};
use super::app::{App, Connection, StatusLine};
use super::keymap::Key;
use crate::client::{Address, FeedEvent};
use crate::health::Finding;
use crate::overview::{Counts, RoomSummary};
use crate::protocol::{AgentId, HistoryFilter, Timestamp};
use crate::room::digest::{Digest, Period};

const STATUS_TIME: Duration = Duration::from_secs(4);

#[derive(Debug)]
pub enum Msg {
    Key(Key),
    /// Alt and a key, or Esc and a key that came in one read: a terminal sends the same for both.
    AltKey(Key),
    Paste(String),
    Click(Position),
    Wheel(Position, isize),
    Focus(bool),
    /// Time has passed, or the window has a new size.
    Tick,
    /// A signal, or the terminal is gone.
    Leave,
    Feed(FeedEvent),
    Problems(Vec<Finding>),
    Answered(Ticket, Result<String, String>),
    Digest(Period, Result<Box<Digest>, String>),
    Changes(Vec<Source>, Comparison),
    Older(Pane, HistoryFilter, Result<Older, String>),
    ReviewFiles(ReviewTarget, Result<FileList, String>),
    ReviewLines(Box<FileRequest>, FileLines),
    LastMessages(Vec<(AgentId, Timestamp, Option<String>)>),
    Landing(LandingNews),
    RoomsKnown(Vec<RoomSummary>),
    RoomCounted(Address, Result<Counts, String>),
    /// Each with its name.
    Rooms(Vec<(String, Address)>),
    Connected(Result<Vec<String>, String>),
    Status(Result<String, String>),
}

/// `clock` is this machine's time. Call [`refresh`] after a batch of messages, before drawing.
pub fn update(app: &mut App, msg: Msg, clock: Timestamp) -> Vec<Effect> {
    app.now = Timestamp(clock.0.saturating_add(app.skew));
    app.absence.tick(app.now);
    let is_input =
        matches!(msg, Msg::Key(_) | Msg::AltKey(_) | Msg::Paste(_) | Msg::Click(_) | Msg::Wheel(..));
    if is_input {
        finished::mark_selection_read(app);
        if app.room.loaded && !app.session.is_browsing {
            app.finished.seen.last_key = Some(app.now);
        }
        app.absence.person_acted(app.now);
        (app.status, app.has_input) = (None, true);
    }
    let mut effects = Vec::new();
    match msg {
        Msg::Key(key) => effects = keys::press(app, key),
        Msg::AltKey(key) => effects = keys::press_after_escape(app, key),
        Msg::Paste(text) => keys::paste(app, &text),
        Msg::Click(position) => effects = keys::click(app, position),
        Msg::Wheel(position, by) => effects = keys::wheel(app, position, by),
        Msg::Focus(has_focus) => app.has_focus = has_focus,
        Msg::Tick => app.stale = true,
        Msg::Leave => effects = commands::after_sending(app, Effect::Quit),
        Msg::Feed(event) => feed::receive(app, event, clock),
        Msg::Problems(problems) => app.problems = problems,
        Msg::Answered(ticket, answer) => answered(app, ticket, answer),
        Msg::Digest(period, digest) => loads::digest_arrived(app, period, digest),
        Msg::Changes(sources, comparison) => loads::changes_arrived(app, &sources, &comparison),
        Msg::Older(pane, filter, older) => loads::older_arrived(app, pane, &filter, older),
        Msg::ReviewFiles(target, list) => review::files_arrived(app, &target, list),
        Msg::ReviewLines(request, lines) => review::lines_arrived(app, &request, lines),
        Msg::LastMessages(messages) => {
            app.finished
                .messages
                .extend(messages.into_iter().map(|(agent, turn, text)| (agent, (turn, text))));
        }
        Msg::Landing(news) => landing::receive(app, news),
        Msg::RoomsKnown(rooms) => (app.room.rooms, app.stale) = (rooms, true),
        Msg::RoomCounted(address, counts) => {
            if let Some(room) = app.room.rooms.iter_mut().find(|room| room.address == address) {
                room.counts = Some(counts);
            }
        }
        // Whatever the person has opened since asking may hold their typing.
        Msg::Rooms(_) if app.popup.is_some() => {}
        Msg::Rooms(rooms) => effects = commands::take(app, room_menu(rooms)),
        Msg::Connected(report) => connected(app, report),
        Msg::Status(text) => say(app, text),
    }
    if is_input {
        finished::mark_selection_read(app);
        effects.extend(leave_browsing(app));
    }
    let now = app.now;
    app.status.take_if(|status| status.until <= now);
    effects.extend(send(app, |progress| matches!(progress, Progress::Undoable { until } if *until <= now)));
    effects
}

/// Any view but that of all rooms needs a room, so the selected one is opened.
fn leave_browsing(app: &App) -> Option<Effect> {
    let Some(Entry::Room(address)) = app.list(Pane::Rooms).selected() else { return None };
    (app.session.is_browsing && app.view != View::All).then(|| Effect::Switch(address.clone()))
}

fn say(app: &mut App, text: Result<String, String>) {
    let time = if text.is_ok() { STATUS_TIME } else { 2 * STATUS_TIME };
    app.status = Some(StatusLine { text, until: app.now + time });
}

fn send(app: &mut App, is_ready: impl Fn(&Progress) -> bool) -> Vec<Effect> {
    let ready = app.outbox.release(is_ready);
    for (_, ask) in &ready {
        if let Ask::Decide(decide) = ask {
            app.absence.forget(&decide.item);
        }
    }
    ready.into_iter().map(|(ticket, ask)| Effect::Job(Job::Send(ticket, ask))).collect()
}

fn answered(app: &mut App, ticket: Ticket, answer: Result<String, String>) {
    match answer {
        Err(cause) => app.outbox.fail(ticket, cause),
        Ok(summary) => {
            let Some(sent) = app.outbox.remove(ticket) else { return };
            // The answer can come before the feed takes the item away.
            if matches!(app.selected(), Some(Entry::Queued(item)) if Some(item) == sent.draft.item()) {
                app.list_mut(app.focus).slipped = Some(app.now);
            }
            say(app, Ok(if summary.is_empty() { sent.draft.summary } else { summary }));
        }
    }
}

fn room_menu(rooms: Vec<(String, Address)>) -> Operation {
    let text = if rooms.is_empty() { "You know no other room. `init` and `login` add one." } else { "" };
    let choice = |(key, (name, address)): (char, (String, Address))| {
        Choice::new(key, name, address.host_label().to_owned(), Operation::run(Effect::Switch(address)))
    };
    Operation::menu("Change rooms", text, choice_keys().zip(rooms).map(choice).collect())
}

fn connected(app: &mut App, report: Result<Vec<String>, String>) {
    app.status = None;
    let (title, lines) = match report {
        Ok(lines) => {
            app.session.connection = Connection::Connected;
            ("Connected", lines)
        }
        Err(cause) => ("Could not connect", cause.lines().map(Into::into).collect()),
    };
    match app.popup {
        Some(_) => say(app, Ok(title.into())),
        None => app.popup = Some(Popup::Report { title: title.into(), lines, scroll: 0 }),
    }
}
