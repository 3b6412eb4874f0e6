//! Every known room, with what waits in each.

use ratatui::layout::Rect;

use super::context::Context;
use super::marks::sentence;
use super::rows::{AMPLE, whole_if_it_fits};
use super::{NARROW, Painter};
use crate::overview::{Counts, RoomSummary};
use crate::protocol::text::counted;
use crate::tui::app::entry::Thing;
use crate::tui::app::panes::Pane;
use crate::tui::theme::Ink;
use crate::tui::widgets::words::{Words, path, say, width};

const INDENT: &str = "  ";

impl Painter<'_> {
    pub(super) fn all_rooms(&mut self, area: Rect) {
        let (inner, context) = (self.pane(area, Pane::Rooms), self.context);
        let rooms = &self.app.room.rooms;
        let row_height = if usize::from(inner.height) >= 3 * rooms.len() { 3 } else { 1 };
        let name_width = rooms.iter().map(|room| width(&room.name)).max().unwrap_or(0);
        self.entries(inner, Pane::Rooms, row_height, |entry, width, most| {
            match context.app.room.thing(entry) {
                Some(Thing::Room(room)) => {
                    let lines = |layout_width| {
                        context
                            .room_lines(room, name_width.min(layout_width / 3), layout_width, width < NARROW)
                            .into_iter()
                    };
                    let mut shown: Vec<Words> = Vec::new();
                    for ((left, right), whole) in lines(width).zip(lines(AMPLE)) {
                        let lines_left = most.saturating_sub(shown.len());
                        if lines_left > 0 && left.width() > INDENT.len() {
                            shown.extend(whole_if_it_fits(
                                vec![left.spread(right, width)],
                                lines_left,
                                || whole.0.flow(whole.1, width),
                            ));
                        }
                    }
                    shown
                }
                _ => Vec::new(),
            }
        });
    }
}

impl Context<'_> {
    /// The left and the right of each line. The first is enough by itself.
    fn room_lines(
        &self,
        room: &RoomSummary,
        name_width: usize,
        width: usize,
        is_narrow: bool,
    ) -> [(Words, Words); 2] {
        let (mark, state, detail) = match &room.counts {
            None => (say(Ink::Muted, "◐"), say(Ink::Muted, "asking…"), Words::default()),
            Some(Err(why)) => {
                (say(Ink::Danger, "✗"), say(Ink::Danger, "unreachable"), say(Ink::Muted, sentence(why)))
            }
            Some(Ok(counts)) => {
                let mark = if counts.working > 0 { say(Ink::Good, "●") } else { say(Ink::Muted, "○") };
                (mark, state_of(counts), say(Ink::Text, counts.first.as_deref().unwrap_or_default()))
            }
        };
        let session = &self.app.session;
        let is_open = session.address.as_ref() == Some(&room.address) && !session.is_browsing;
        let first = mark.text(" ").column(say(Ink::Strong, &room.name), name_width).then(state);
        let place = match &room.folder {
            _ if is_narrow => Words::default(),
            Some(folder) if room.address.is_local() => {
                path(&folder.to_string_lossy(), width.saturating_sub(first.width() + 8)).recolor(Ink::Muted)
            }
            _ => say(Ink::Muted, room.address.host_label()),
        };
        let right = say(Ink::Accent, if is_open { "open" } else { "" }).beside(place);
        [(first, right), (say(Ink::Text, INDENT).then(detail), Words::default())]
    }
}

fn state_of(counts: &Counts) -> Words {
    let agents = match counts.agents {
        0 => "no agent".into(),
        all => format!("{}, {} working", counted(all, "agent"), counts.working),
    };
    needs_you(counts.needs_you, counts.blocked > 0)
        .beside(finished(counts.finished))
        .beside(say(Ink::Muted, agents))
}

pub fn needs_you(count: usize, is_blocked: bool) -> Words {
    match count {
        0 => Words::default(),
        _ => say(
            if is_blocked { Ink::Alert } else { Ink::Notice },
            format!(" {count} need{} you ", if count == 1 { "s" } else { "" }),
        ),
    }
}

pub fn finished(count: usize) -> Words {
    if count == 0 { Words::default() } else { say(Ink::Tab, format!(" {count} finished ")) }
}
