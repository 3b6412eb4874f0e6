//! Drawing. A view reads the state and changes nothing.
//!
//! [`Context`] turns rows into lines of text, and `Painter` lays those out in panels. What later keys need to know of
//! the frame comes back as [`Drawn`]: if it shows "59s ago", that asks for the next frame in one second.

mod agents;
mod all_rooms;
mod branches;
mod changes;
mod chrome;
mod context;
mod details;
mod digest;
mod empty;
mod footer;
mod hunks;
mod lists;
mod map;
mod marks;
mod output;
mod popups;
mod review;
mod room;
mod rows;
mod zones;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use self::context::Context;
use super::app::panes::{Pane, View};
use super::app::{App, Drawn, Link, Overlay, Target};
use super::theme::{Ink, Theme};
use super::widgets::canvas::{Canvas, size, split_bottom, split_left, split_top};

/// From this width, text runs in two columns.
const WIDE: usize = 110;
/// From this width, the details of the selection stand beside its list.
const VERY_WIDE: usize = 160;
/// From this height there is room to give each list the whole width.
const TALL: usize = 44;
/// Below this width, rows give up their words for marks.
const NARROW: usize = 60;

struct Painter<'a> {
    canvas: Canvas<'a>,
    context: &'a Context<'a>,
    app: &'a App,
    drawn: Drawn,
}

pub fn view(app: &App, theme: &Theme, buffer: &mut Buffer) -> Drawn {
    let (context, screen) = (Context::of(app), buffer.area);
    let mut painter =
        Painter { canvas: Canvas { buffer, theme }, context: &context, app, drawn: Drawn::default() };
    painter.canvas.tint(screen, Ink::Background);
    let (header, rest) = split_top(screen, 1);
    let (tabs, rest) = split_top(rest, usize::from(screen.height >= 12));
    let (body, footer) = split_bottom(rest, 1);
    painter.header(header);
    painter.tabs(tabs);
    // The list of all rooms says for itself which of them answer.
    let is_one_room = app.view != View::All;
    let body = if is_one_room { painter.link_banner(body) } else { body };
    let body = painter.problems_banner(body);
    let view_area = if is_one_room { painter.away(body) } else { body };
    painter.body(view_area);
    if is_one_room && app.room.loaded && app.link != Link::Live {
        painter.canvas.dim(body);
    }
    painter.notices(body);
    painter.footer(footer);
    painter.popup(body);
    Drawn { next_change: context.next_change(), ..painter.drawn }
}

impl Painter<'_> {
    fn body(&mut self, area: Rect) {
        match (&self.app.overlay, self.app.view) {
            (Some(Overlay::Output), _) => self.output(area),
            (_, View::All) => self.all_rooms(area),
            _ if !self.app.room.loaded => self.not_loaded(area),
            (Some(Overlay::Details), _) => self.details(area),
            (Some(Overlay::Changes(pane)), _) => self.changes(area, pane),
            (Some(Overlay::Review(review)), _) => self.review(area, review),
            (None, View::Branches) => self.branches(area),
            (None, View::Room) => self.room(area),
            (None, View::Map) => self.map(area),
            (None, View::Activity) => self.activity(area),
            (None, View::Digest) => self.digest(area),
            (None, view @ (View::Decide | View::Collisions | View::Radar | View::Work)) => {
                self.list_and_details(area, view.first_pane())
            }
        }
    }

    fn list_and_details(&mut self, area: Rect, pane: Pane) {
        let (width, height) = size(area);
        let entries = self.app.list(pane).entries().len();
        let measured = self.app.list(pane).entries().iter().take(height);
        let widest =
            || measured.clone().map(|entry| self.context.natural_width(entry)).max().unwrap_or(0) + 5;
        let (list, details) = match entries {
            0 => (area, Rect::ZERO),
            _ if pane == Pane::Work && width >= WIDE => split_left(area, width * 11 / 20),
            // Side by side only if that cuts no row, and leaves the details room to be read.
            _ if width >= VERY_WIDE && widest() <= width / 2 => split_left(area, widest().max(width / 3)),
            _ if height < 14 => (area, Rect::ZERO),
            _ => {
                let most = if pane == Pane::Work { height * 3 / 5 } else { height * 2 / 5 };
                split_top(area, (self.rows_needed(pane, width, most - 2) + 2).max(5))
            }
        };
        self.list(list, pane);
        self.details_and_preview(details);
    }

    /// The pane with the focus gets most of the room.
    fn activity(&mut self, area: Rect) {
        let (mut rest, details) = match size(area) {
            (WIDE.., height @ TALL..) => split_bottom(area, height / 5),
            (width @ VERY_WIDE.., _) => split_left(area, width * 2 / 3),
            _ => (area, Rect::ZERO),
        };
        let height = usize::from(rest.height);
        let (width, panes) = (usize::from(rest.width), View::Activity.panes());
        let needed = |pane, limit: usize| (self.rows_needed(pane, width, limit.saturating_sub(2)) + 2).max(4);
        // The others share what the pane with the focus does not need, and get a quarter each if they can use it.
        let share = ((height - needed(self.app.focus, height).min(height)) / 2).max(height / 4);
        let is_shown = |pane: Pane| pane != self.app.focus && height >= 15;
        let heights: Vec<_> =
            panes.iter().map(|&pane| if is_shown(pane) { needed(pane, share) } else { 0 }).collect();
        let focused = height.saturating_sub(heights.iter().sum());
        for (&pane, height) in panes.iter().zip(heights) {
            let own;
            (own, rest) = split_top(rest, if pane == self.app.focus { focused } else { height });
            self.list(own, pane);
        }
        self.details(details);
    }

    fn target(&mut self, area: Rect, target: Target) {
        self.drawn.targets.push((area, target));
    }
}
