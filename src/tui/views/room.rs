//! The first screen, which answers two questions: does anything need me, and who has finished?

use ratatui::layout::Rect;

use super::{NARROW, Painter, TALL, VERY_WIDE, WIDE};
use crate::tui::app::panes::Pane;
use crate::tui::keymap::Command;
use crate::tui::theme::Ink;
use crate::tui::widgets::canvas::{cells, padded, size, split_left, split_top};
use crate::tui::widgets::words::{Words, say};

const ZONES_WIDTH: usize = 44;
const MIN_FEED_HEIGHT: usize = 5;

/// Where the selection is described.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Details {
    /// A few lines under the queue.
    Brief,
    Column,
    UnderAgents,
}

impl Painter<'_> {
    pub(super) fn room(&mut self, area: Rect) {
        if self.app.room.is_untouched() {
            let (queue, rest) = split_top(area, 3);
            self.queue(queue, 0);
            return self.welcome(rest);
        }
        let details = match size(area) {
            _ if self.app.selected().is_none() => Details::Brief,
            (WIDE.., TALL..) => Details::UnderAgents,
            (VERY_WIDE.., _) => Details::Column,
            _ => Details::Brief,
        };
        let has_column = details == Details::Column;
        let (area, column) =
            split_left(area, usize::from(area.width) * if has_column { 13 } else { 20 } / 20);
        self.details(column);

        let (height, queued) = (usize::from(area.height), self.app.list(Pane::Queue).count());
        let brief = match height {
            _ if queued == 0 || details != Details::Brief || self.app.focus == Pane::Agents => 0,
            ..12 => 0,
            12..30 => 4,
            _ => 7,
        };
        let around = 2 + brief + brief.min(1);
        let beside_agents = height.saturating_sub(around + self.app.list(Pane::Agents).count() + 2);
        let most = match height {
            ..12 => height.saturating_sub(5).max(1),
            // One row less, where that leaves a line for each agent.
            12..20 if beside_agents == 2 => 2,
            12..20 => 3,
            _ => (height / 6 + 1)
                .max(beside_agents.saturating_sub(self.app.list(Pane::Agents).count() + MIN_FEED_HEIGHT)),
        };
        let (width, listed) = (usize::from(area.width), queued.clamp(1, most));
        // Lines that nothing below has a use for go to rows that would be cut.
        let mut spare =
            height.saturating_sub(around + listed + self.needed_below_queue(width, height, details));
        let mut grown = |has: usize, needs: usize| {
            let more = needs.saturating_sub(has).min(spare);
            spare -= more;
            has + more
        };
        let listed = grown(listed, self.rows_needed(Pane::Queue, width, height));
        let whole_brief = if brief > 0 { self.brief(width.saturating_sub(4), height).len() } else { 0 };
        let brief = grown(brief, whole_brief);
        let (queue, rest) = split_top(area, 2 + listed + brief + brief.min(1));
        self.queue(queue, brief);
        self.below_queue(rest, details);
    }

    fn needed_below_queue(&self, width: usize, height: usize, details: Details) -> usize {
        self.agent_lines_needed(width, height) + 2 + self.needed_below_agents(width, height, details)
    }

    fn needed_below_agents(&self, width: usize, height: usize, details: Details) -> usize {
        let described =
            || self.description(Rect::new(0, 0, cells(width), 1)).map_or(0, |(_, it)| it.lines.len() + 2);
        if self.shows_agent(details) {
            return described();
        }
        let zones = self.app.list(Pane::Zones).count();
        let feed = (self.rows_needed(Pane::Feed, width, height) + 2).max(MIN_FEED_HEIGHT);
        feed + zones + 2 * zones.min(1) + if details == Details::UnderAgents { described() } else { 0 }
    }

    /// A selected agent's details take the place of the hot zones and the feed.
    fn shows_agent(&self, details: Details) -> bool {
        self.app.focus == Pane::Agents && details == Details::Brief && self.app.list(Pane::Agents).count() > 0
    }

    /// Agents get the height that they need, and the hot zones and the feed the rest.
    fn below_queue(&mut self, area: Rect, details: Details) {
        let ((width, height), focus) = (size(area), self.app.focus);
        let (agents, shows_agent) = (self.app.list(Pane::Agents).count(), self.shows_agent(details));
        let kept_below = if shows_agent { (height * 2 / 5).max(MIN_FEED_HEIGHT) } else { MIN_FEED_HEIGHT };
        let wanted = if height >= 2 * agents + 2 + kept_below { 2 * agents + 2 } else { agents + 2 };
        let unused = height.saturating_sub(self.needed_below_agents(width, height, details));
        let wanted = if unused > wanted {
            wanted.max((self.agent_lines_needed(width, unused) + 2).min(unused))
        } else {
            wanted
        };
        let is_below = matches!(focus, Pane::Feed | Pane::Zones);
        let upper = match height {
            ..9 if is_below => 0,
            ..9 => height,
            _ if is_below => wanted.max(3).min((height / 3).max(unused)),
            _ => wanted.max(3).min(height - if shows_agent { kept_below.min(height - unused) } else { 3 }),
        };
        let (upper, lower) = split_top(area, upper);
        self.agents(upper);
        if shows_agent {
            return self.details(lower);
        }
        let lower = if details == Details::UnderAgents { self.details_on_top(lower) } else { lower };
        self.zones_and_feed(lower)
    }

    /// One above the other if the zones are few, since beside the feed they would leave their pane half empty.
    fn zones_and_feed(&mut self, area: Rect) {
        let ((width, height), zones) = (size(area), self.app.list(Pane::Zones).count());
        let has_focus = self.app.focus == Pane::Zones;
        let (zones, feed) = match width {
            _ if zones == 0 && !has_focus => (Rect::ZERO, area),
            _ if zones.max(2) + 2 + MIN_FEED_HEIGHT <= height => split_top(area, zones.max(2) + 2),
            72.. => {
                let zones_width =
                    (width * 2 / 5).min(ZONES_WIDTH).max(self.zone_names_width().min(width / 2));
                let (feed, zones) = split_left(area, width - zones_width);
                (zones, feed)
            }
            _ if has_focus => (area, Rect::ZERO),
            _ => (Rect::ZERO, area),
        };
        self.zones(zones);
        self.list(feed, Pane::Feed)
    }

    fn brief(&self, width: usize, height: usize) -> Vec<Words> {
        let selected = self.app.list(Pane::Queue).selected().and_then(|entry| self.app.room.thing(entry));
        selected.map(|thing| self.context.brief(&thing, width, height)).unwrap_or_default()
    }

    /// With `brief` lines under it about its selected item.
    fn queue(&mut self, area: Rect, brief: usize) {
        let (inner, context) = (self.pane(area, Pane::Queue), self.context);
        let (list, below) = split_top(inner, usize::from(inner.height).saturating_sub(brief + brief.min(1)));
        self.entries(list, Pane::Queue, 1, |entry, width, most| context.row(entry, width, most));
        self.point_to_blocked(area);
        if brief > 0 {
            self.canvas.divider(area, usize::from(list.height) + 1, self.border(Pane::Queue));
            let text = padded(split_top(below, 1).1);
            self.canvas.put_all(text, self.brief(text.width.into(), brief));
        }
    }

    /// The cursor stays on its item, so blocked agents can arrive above the rows that show.
    fn point_to_blocked(&mut self, queue: Rect) {
        let (app, offset) = (self.app, self.drawn.windows.get(&Pane::Queue).map_or(0, |(offset, _)| *offset));
        let above =
            app.list(Pane::Queue).entries().iter().take(offset).filter_map(|entry| app.room.queued(entry));
        if let blocked @ 1.. = above.take_while(|item| item.blocked).count() {
            let jump = self.context.key(Command::Top).muted(" top");
            let notice = say(Ink::Alert, format!(" ↑ {blocked} waiting "));
            self.canvas.label(
                queue,
                0,
                if app.focus == Pane::Queue { notice.text(" ").then(jump) } else { notice },
            );
        }
    }

    fn agent_lines_needed(&self, width: usize, limit: usize) -> usize {
        if 2 * self.app.list(Pane::Agents).count() >= limit {
            return limit;
        }
        self.lines_needed(Pane::Agents, width, limit, self.context.agent_rows(true))
    }

    fn agents(&mut self, area: Rect) {
        if !area.is_empty() {
            let inner = self.pane(area, Pane::Agents);
            let (width, height) = size(inner);
            let is_roomy = height >= 2 * self.app.list(Pane::Agents).count() && width >= NARROW - 16;
            self.entries(inner, Pane::Agents, 1 + usize::from(is_roomy), self.context.agent_rows(is_roomy));
        }
    }
}
