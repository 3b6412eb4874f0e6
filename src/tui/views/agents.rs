//! An agent's row: its task, what it is doing or last said, and the state of its branch.

use std::time::Duration;

use super::context::{Context, SPARK_CELLS, Sparks};
use super::rows::{AMPLE, whole_if_it_fits};
use super::{NARROW, WIDE, marks};
use crate::protocol::{Agent, Notice, Timestamp};
use crate::tui::app::branches::Clash;
use crate::tui::app::entry::{Entry, Thing};
use crate::tui::theme::Ink;
use crate::tui::widgets::charts::sparkline;
use crate::tui::widgets::words::{Words, say, tail};

const SPARK_STEP: Duration = Duration::from_mins(2);

impl<'a> Context<'a> {
    /// Describes an agent, given its width and the most lines that it may take. If `is_roomy`, each has two at least.
    pub(super) fn agent_rows(&'a self, is_roomy: bool) -> impl Fn(&Entry, usize, usize) -> Vec<Words> {
        let (sparks, clashes) = (self.sparks.get_or_init(|| self.count_edits()), Clash::all(self.rows));
        let busiest = sparks.values().flatten().copied().max().unwrap_or(0).max(4);
        move |entry, width, most| {
            let Some(Thing::Agent(agent)) = self.app.room.thing(entry) else { return Vec::new() };
            let counts = sparks.get(&agent.id).filter(|_| width >= NARROW);
            let spark = counts.map(|counts| sparkline(counts, busiest)).unwrap_or_default();
            let lines = |width, is_roomy| {
                self.agent_lines(agent, spark.clone(), &clashes, width, is_roomy).into_iter()
            };
            let short = lines(width, is_roomy).map(|(left, right)| left.spread(right, width)).collect();
            whole_if_it_fits(short, most, || {
                lines(AMPLE, true).flat_map(|(left, right)| left.flow(right, width)).collect()
            })
        }
    }

    fn count_edits(&self) -> Sparks<'a> {
        let step = SPARK_STEP.as_millis() as i64;
        let current = self.now.0 / step;
        let mut sparks = Sparks::default();
        for event in self.rows.events.iter().filter(|event| event.path.is_some()) {
            if let Ok(back @ ..SPARK_CELLS) = usize::try_from(current - event.ts.0 / step) {
                sparks.entry(&event.agent).or_default()[SPARK_CELLS - 1 - back] += 1;
            }
        }
        if !sparks.is_empty() {
            self.changes_at(Timestamp((current + 1) * step));
        }
        sparks
    }

    /// The left and the right of each line.
    fn agent_lines(
        &self,
        agent: &Agent,
        spark: Words,
        clashes: &[Clash],
        width: usize,
        is_roomy: bool,
    ) -> Vec<(Words, Words)> {
        let state = |max: usize| self.state_of_branch(agent, clashes, max);
        let badge_width = self.name_width(width) + 2;
        let name = Words::default().column(self.badge_within(agent, badge_width), badge_width);
        let (doing, is_notable) = self.doing(agent);
        let latest = agent.latest_prompt.as_ref().map(|prompt| say(Ink::Muted, format!("› {prompt}")));
        let task = agent.task.as_ref().map(|task| say(Ink::Text, task).beside(latest.unwrap_or_default()));
        let message = self.app.finished.last_message(agent).filter(|_| !is_notable);
        let is_unread = self.app.is_unread(agent);
        let said = |room: usize| {
            message.map(|text| tail(if is_unread { Ink::Strong } else { Ink::Muted }, text, room))
        };
        // On one line, the state of its branch says more than its pace.
        let spark =
            if is_roomy || state(width).width() == 0 || width >= WIDE { spark } else { Words::default() };
        let right = spark.then(say(Ink::Muted, self.age(agent.last_seen)).align_right(4));
        let told = self
            .rows
            .messages
            .values()
            .filter(|message| message.agent == agent.id && matches!(message.notice, Notice::Tell { .. }));
        let told = told
            .max_by_key(|message| message.queued)
            .map(|message| say(Ink::Muted, "message ").then(marks::delivery(message)));
        if !is_roomy {
            // Unread last words matter more than whom its branch conflicts with.
            let state_width = if is_unread && message.is_some() { width / 5 } else { width * 2 / 5 };
            let right = told
                .filter(|_| width >= WIDE / 3)
                .unwrap_or_else(|| if width >= NARROW { state(state_width).beside(right) } else { right });
            let said = said(width.saturating_sub(name.width() + right.width() + 1)).filter(|_| is_unread);
            return vec![(name.then(said.or(task.filter(|_| !is_notable)).unwrap_or(doing)), right)];
        }
        let (branch, told) = (
            marks::branch(agent.place.branch.as_deref(), &agent.name).cut(width / 3),
            state(width * 2 / 5).beside(told.unwrap_or_default()),
        );
        let said = said(width.saturating_sub(branch.width() + told.width() + 5));
        let second = say(Ink::Text, "  ").then(branch.beside(said.unwrap_or(doing)));
        vec![(name.then(task.unwrap_or_default()), right), (second, told)]
    }
}
