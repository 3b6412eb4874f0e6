//! The details of a line of work, and of a file that two of them clash in.

use crate::protocol::text::{counted, listed};
use crate::protocol::{Merge, Work};
use crate::tui::app::branches::{Clash, agents_of, name_of, works_of};
use crate::tui::theme::Ink;
use crate::tui::views::context::Context;
use crate::tui::views::marks;
use crate::tui::widgets::document::Document;
use crate::tui::widgets::words::{Words, path, say, tail};

const SHOWN_CLASHES: usize = 12;
const SHOWN_FILES: usize = 100;

impl Context<'_> {
    pub(super) fn about_branch(&self, work: &Work, document: &mut Document) {
        document.field("problem", say(Ink::Danger, work.problem.as_deref().unwrap_or_default()));
        if let Some(turn) = self.app.room.order.get(&work.id) {
            document
                .field("order", say(Ink::Strong, format!("{}.", turn.number)).text(" ").text(&turn.reason));
        }
        let base = work.base.as_deref().unwrap_or("the base");
        let mut holds =
            format!("{}, {}", counted(work.ahead as usize, "commit"), counted(work.files.len(), "file"));
        if let uncommitted @ 1.. = work.files.iter().filter(|file| file.uncommitted).count() {
            holds += &format!(" ({uncommitted} not committed)");
        }
        if work.behind > 0 {
            holds += &format!("; {} behind {base}", work.behind);
        }
        document.field("holds", say(Ink::Text, holds).muted(format!("; changed {}", self.ago(work.changed))));
        let clashes = Clash::all(self.rows);
        let own = clashes
            .iter()
            .filter_map(|clash| Some((clash.other_than(work)?, clash.file)))
            .take(SHOWN_CLASHES);
        document.fields(
            "meets",
            own.map(|(other, file)| {
                let (ink, mark) = marks::merge(file.merge);
                say(ink, format!("{mark} {}", name_of(other)))
                    .muted(" in ")
                    .then(path(&file.path, usize::MAX))
            }),
        );
        if let Some(check) = self.app.landing.last_check_of(work) {
            let is_current = check.is_current(&works_of(self.app.session.clone.as_ref(), self.rows));
            let when = format!(
                ", {}{}",
                self.ago(check.at),
                if is_current { "" } else { ", before the code changed" }
            );
            document.field("check", say(Ink::Text, check.summary()).muted(when));
        }
        let (agents, room) = (agents_of(work, self.rows), document.width.saturating_sub(12));
        document.fields(
            "agent",
            agents.iter().take(3).map(|agent| {
                let badge = self.badge(agent);
                let said = self
                    .app
                    .finished
                    .last_message(agent)
                    .map(|text| tail(Ink::Text, text, (3 * room).saturating_sub(badge.width())));
                badge.beside(said.unwrap_or_else(|| marks::task(agent.task.as_deref())))
            }),
        );
        let held =
            self.rows.held_messages.values().filter(|held| agents.iter().any(|agent| agent.id == held.agent));
        document.field("waits for", say(Ink::Warning, listed(held.map(|held| &held.after), 3)));
    }

    pub(super) fn files_of(&self, work: &Work, document: &mut Document) {
        if !work.files.is_empty() {
            document.heading(counted(work.files.len(), "file"));
        }
        for file in work.files.iter().take(SHOWN_FILES) {
            let right = say(Ink::Warning, if file.uncommitted { "not committed" } else { "" })
                .beside(marks::lines(file.lines));
            document.spread(path(&file.path, usize::MAX), right);
        }
    }

    pub(super) fn about_clash(&self, clash: &Clash, document: &mut Document) {
        document.field("file", path(&clash.file.path, usize::MAX));
        document.field(
            "between",
            say(Ink::SideA, name_of(clash.a)).muted(" and ").ink(Ink::SideB, name_of(clash.b)),
        );
        document.field("merge", verdict(clash.file.merge, clash.file.reason.as_deref()));
    }
}

/// What merging would do, as a sentence.
pub fn verdict(merge: Merge, reason: Option<&str>) -> Words {
    let (ink, mark) = marks::merge(merge);
    let text = match merge {
        Merge::Conflict => "git cannot merge it",
        Merge::Breaks => "it merges, and the result breaks: see the Radar",
        Merge::Unknown => "it could not be tried",
        Merge::Clean => "git merges it cleanly",
    };
    say(ink, format!("{mark} {text}")).muted(reason.map(|reason| format!(": {reason}")).unwrap_or_default())
}
