//! Following the room, and bringing the lists up to date with it.

use super::{Effect, finished, landing, loads, review};
use crate::client::FeedEvent;
use crate::overview::Counts;
use crate::protocol::{Change, Presence, Timestamp};
use crate::room::{self, Subject};
use crate::tui::app::branches;
use crate::tui::app::collisions::Meetings;
use crate::tui::app::entry::{Entry, Thing};
use crate::tui::app::facets::Facets;
use crate::tui::app::filter::Filter;
use crate::tui::app::graph::Graph;
use crate::tui::app::milestones::Milestones;
use crate::tui::app::model::Made;
use crate::tui::app::panes::{Pane, View};
use crate::tui::app::sections;
use crate::tui::app::zones::ZoneTree;
use crate::tui::app::{App, Link, Overlay};

const MOST_CONTESTED: usize = 20;

pub fn receive(app: &mut App, event: FeedEvent, clock: Timestamp) {
    app.fed = true;
    app.room.version += 1;
    app.stale |= !matches!(event, FeedEvent::Update(_));
    match event {
        FeedEvent::Snapshot(snapshot) => {
            set_clock(app, snapshot.now, clock);
            let room = &mut app.room;
            (room.kind, room.rows, room.seq) = (snapshot.info.kind, snapshot.rows, snapshot.seq);
            (room.collisions_queued, room.summarised) = Default::default();
            if !std::mem::replace(&mut room.loaded, true) {
                // What was waiting before the screen opened is no news.
                app.alerted = room::queue(&room.rows, room.kind).into_iter().map(|item| item.id).collect();
                room.milestones = Milestones::of(&room.rows);
                app.absence.person_acted(app.now);
                if let Some(last_key) = app.finished.seen.last_key {
                    app.absence.resume(last_key, &room.rows, app.now);
                }
            }
            if let Some(label) = snapshot.info.label {
                app.session.name = label;
            }
            app.link = Link::Live;
            loads::digest_is_stale(app);
        }
        FeedEvent::Update(update) => {
            set_clock(app, app.now.max(update.at), clock);
            app.room.seq = update.seq;
            for change in update.changes {
                if matches!(change, Change::Event(_) | Change::Audit(_)) {
                    loads::digest_is_stale(app);
                }
                app.absence.observe(&change, &app.room.rows);
                app.room.milestones.observe(&change, &app.room.rows, update.at);
                app.room.rows.apply(change);
            }
        }
        FeedEvent::Lost { cause, retry_in } => {
            let since = if let Link::Lost { since, .. } = app.link { since } else { app.now };
            app.link = Link::Lost { cause: cause.to_string(), since, retry_at: app.now + retry_in };
        }
        FeedEvent::Resumed => app.link = Link::Live,
    }
}

fn set_clock(app: &mut App, server: Timestamp, clock: Timestamp) {
    (app.now, app.skew) = (server, server.0.saturating_sub(clock.0));
}

/// Works out once what a whole batch of messages has changed.
pub fn refresh(app: &mut App) -> Vec<Effect> {
    let mut effects = Vec::new();
    let (stale, fed) = (std::mem::take(&mut app.stale), std::mem::take(&mut app.fed));
    let are_collisions_due = app.room.collisions_queued.map_or(fed, |made| app.is_due(made));
    if (fed || are_collisions_due) && requeue(app, are_collisions_due) {
        app.absence.observe_queue(&app.room);
    }
    if fed {
        effects.extend(finished::load_messages(app));
    }
    if stale || fed || are_collisions_due {
        if needs_summary(app, stale) {
            summarise(app);
        }
        relist(app);
        effects.extend(alert(app));
    }
    effects.extend(retitle(app));
    effects.extend(loads::load_digest(app));
    effects.extend(loads::load_preview(app));
    effects.extend(review::load_file(app));
    effects.extend(landing::refresh(app));
    app.has_input = false;
    effects
}

/// Says whether the queue may have changed.
fn requeue(app: &mut App, are_collisions_due: bool) -> bool {
    let model = &mut app.room;
    if are_collisions_due {
        (model.queue, model.collisions_queued) =
            (room::queue(&model.rows, model.kind), Some(model.made_at(app.now)));
        return true;
    }
    let items = room::items_before_collisions(&model.rows);
    let start = ..model.queue.partition_point(|item| !matches!(item.subject, Subject::Collisions(_)));
    let has_changed = model.queue[start] != items;
    model.queue.splice(start, items);
    has_changed
}

fn needs_summary(app: &App, stale: bool) -> bool {
    // The other views' summaries also follow the clock and the other rooms. The branches' order is cheap.
    let is_of_rows_alone = matches!(app.view, View::Room | View::Collisions);
    let is_current = |(made, filter): &(Made, String)| filter == app.filter_text() && !app.is_due(*made);
    (stale && !is_of_rows_alone)
        || app.view == View::Branches
        || !app.room.summarised.get(&app.view).is_some_and(is_current)
}

/// Works out the summary that the view in front shows.
fn summarise(app: &mut App) {
    let text = app.filter_text().to_owned();
    app.room.summarised.insert(app.view, (app.room.made_at(app.now), text.clone()));
    let (filter, rows) = (Filter::parse(&text), &app.room.rows);
    let admits = |thing: Thing| filter.is_empty() || filter.admits(&Facets::of(&thing, rows), rows);
    match app.view {
        View::Room => {
            let zones = room::hot_zones(rows).into_iter();
            app.room.zones = ZoneTree::of(zones.filter(|zone| admits(Thing::Zone(zone))).collect());
        }
        View::Map => {
            let here = sections::agents(&app.room, app.now)
                .filter(|agent| rows.presence(agent, app.now) != Presence::Ended);
            let agents: Vec<_> = here.map(|agent| agent.id.clone()).collect();
            app.room.graph = Graph::of(rows, &agents, |id| {
                rows.agents.get(id).is_some_and(|agent| admits(Thing::Agent(agent)))
            });
        }
        View::Collisions => app.room.meetings = Meetings::of(rows),
        View::Branches => app.room.order = branches::order(app.session.clone.as_ref(), rows),
        View::All => {
            let counts = match &app.link {
                Link::Connecting => None,
                Link::Live => Some(Ok(Counts::of(rows, app.room.kind, &app.viewer(), &app.finished.seen))),
                Link::Lost { cause, .. } => Some(Err(cause.clone())),
            };
            let open = app.session.address.as_ref();
            if let Some(room) = app.room.rooms.iter_mut().find(|room| Some(&room.address) == open) {
                room.counts = counts;
            }
        }
        View::Work => {
            app.room.density = rows
                .density(app.now)
                .into_iter()
                .filter(|row| row.conflicts > 0)
                .take(MOST_CONTESTED)
                .collect()
        }
        _ => {}
    }
}

fn relist(app: &mut App) {
    for &pane in app.view.panes() {
        let (entries, hidden) = app.entries_of(pane);
        let (now, is_focused, by_filter) = (app.now, pane == app.focus, app.typing_filter);
        let list = app.list_mut(pane);
        list.hidden = hidden;
        if let Some(gone) = list.replace(entries, is_focused || pane == Pane::Queue) {
            // A contract's row is replaced by that of its break, and takes no key, so none can have been meant for it.
            list.slipped = Some(now).filter(|_| !by_filter && !matches!(gone, Entry::Contract(_)));
            if is_focused && !matches!(app.overlay, Some(Overlay::Output)) {
                (app.overlay, app.scroll) = (None, 0);
            }
        }
    }
}

/// Once for each blocked agent and each new break.
fn alert(app: &mut App) -> Option<Effect> {
    let urgent = || {
        app.room
            .queue
            .iter()
            .filter(|item| item.blocked || matches!(item.subject, Subject::Break(_) | Subject::Lost(_)))
    };
    let mut new = urgent().filter(|item| !app.alerted.contains(&item.id));
    let text = new.next().map(|first| match new.count() {
        0 => first.headline(&app.room.rows),
        more => format!("{} (and {more} more)", first.headline(&app.room.rows)),
    });
    app.alerted = urgent().map(|item| item.id.clone()).collect();
    text.filter(|_| !app.session.is_browsing && !app.muted && !app.has_focus).map(Effect::Alert)
}

fn retitle(app: &mut App) -> Option<Effect> {
    let state = match (&app.link, app.room.queue.len(), app.unread().count()) {
        (Link::Lost { .. }, ..) => "(unreachable) ".into(),
        (_, 0, 0) => String::new(),
        (_, waiting, 0) => format!("({waiting}) "),
        (_, 0, finished) => format!("({finished} finished) "),
        (_, waiting, finished) => format!("({waiting}, {finished} finished) "),
    };
    let title = format!("{state}{} - agentmash-tui", app.room_name());
    (title != app.title).then(|| {
        app.title.clone_from(&title);
        Effect::Title(title)
    })
}
