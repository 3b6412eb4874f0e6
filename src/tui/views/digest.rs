//! The digest: a period against the one before.

use std::time::Duration;

use ratatui::layout::Rect;

use super::marks::sentence;
use super::{NARROW, Painter, WIDE, marks};
use crate::protocol::text::{counted, listed};
use crate::protocol::{Timestamp, short_age};
use crate::room::digest::{Counting, Digest, Outcomes};
use crate::tui::app::Target;
use crate::tui::keymap::Command;
use crate::tui::theme::Ink;
use crate::tui::widgets::canvas::padded;
use crate::tui::widgets::charts::{bar, level};
use crate::tui::widgets::document::Document;
use crate::tui::widgets::words::{Words, path, say, width};

const SHOWN_ROWS: usize = 10;

type Section = fn(&Digest, &mut Document);

impl Painter<'_> {
    pub(super) fn digest(&mut self, area: Rect) {
        let digest = match &self.app.digest.shown {
            Some(Ok(digest)) => digest,
            Some(Err(cause)) => {
                let text = format!("{} The digest is unknown until it answers.", sentence(cause));
                return self.message(area, "Digest", |document| document.paragraph(say(Ink::Warning, text)));
            }
            None => {
                return self
                    .message(area, "Digest", |document| document.paragraph(say(Ink::Muted, "Counting…")));
            }
        };
        let day = |time: Timestamp| time.utc().format("%b %-d");
        let span = format!("{} to {} UTC", day(digest.period.start), day(digest.period.end));
        let inner = self.canvas.panel(area, say(Ink::Key, "Digest").muted(" ").muted(span), Ink::Focus);
        self.canvas.label(
            area,
            usize::from(area.height).saturating_sub(1),
            say(Ink::Muted, "counts are attention, not output"),
        );
        let mut document = Document::new(padded(inner).width.into());
        outcomes(&digest.outcomes, &mut document);
        if digest.quiet {
            let earlier = self.context.key(Command::Left).muted(" shows the period before.");
            document.paragraph(say(Ink::Text, "No edits in this period. ").then(earlier));
        } else {
            headline(digest, &mut document);
            sections(digest, &mut document);
        }
        self.scrolling(inner, document.lines);
        self.target(area, Target::Details);
    }
}

fn outcomes(outcomes: &Outcomes, document: &mut Document) {
    if outcomes.is_empty() {
        return;
    }
    let Outcomes { landed, waiting, conflicts, lost, restored, decisions, waits_for_a_person: waits } =
        outcomes;
    let mut field = |label, count: usize, words: Words| {
        document.field(label, if count > 0 { words } else { Words::default() })
    };
    field("landed", landed.len(), say(Ink::Good, listed(landed, 20)));
    field("ready", waiting.len(), say(Ink::Accent, listed(waiting, 20)));
    field("conflicts", conflicts.found, say(Ink::Text, conflicts));
    field("lost work", lost + restored, say(Ink::Text, format!("{lost} lost, {restored} restored")));
    let kinds = decisions.iter().map(|(kind, count)| format!("{count} {kind}"));
    field("decided", decisions.len(), say(Ink::Text, listed(kinds, 20)));
    let [total, longest] = [waits.total_ms, waits.longest_ms].map(|ms| short_age(Duration::from_millis(ms)));
    field(
        "waited",
        waits.count,
        say(Ink::Text, format!("{total} for a person")).muted(format!(", {longest} at the longest")),
    );
    document.gap();
}

fn headline(digest: &Digest, document: &mut Document) {
    let totals = digest.totals;
    let figures = [
        counted(totals.edits, "edit"),
        counted(totals.files, "file"),
        digest.counting.counted(totals.people),
    ];
    document.paragraph(say(Ink::Strong, figures.join(" · ")));
    document.paragraph(match &digest.comparison {
        None => say(Ink::Muted, "There is no earlier period to compare with."),
        Some(comparison) => {
            let (percent, earlier) = (comparison.edits_percent, comparison.earlier);
            let arrow = ["↓", "→", "↑"][(percent.signum() + 1).unsigned_abs() as usize];
            let before = [
                counted(earlier.edits, "edit"),
                digest.counting.counted(earlier.people),
                counted(comparison.earlier_zones, "hot zone"),
            ];
            let partial = if comparison.partial { ", and may be incomplete" } else { "" };
            say(Ink::Accent, format!("{arrow} {}%", percent.abs()))
                .muted(format!(" on the period before, which had {}{partial}.", before.join(", ")))
        }
    });
    if digest.truncated {
        document
            .paragraph(say(Ink::Warning, "The room holds more than was read, so these counts are too low."));
    }
}

fn sections(digest: &Digest, document: &mut Document) {
    let column = |sections: &'static [Section]| {
        move |column: &mut Document| sections.iter().for_each(|section| section(digest, column))
    };
    document.columns(
        WIDE - 4,
        column(&[people, heat_map, areas, stalled]),
        column(&[hot_zones, pairs, decisions]),
    );
}

/// A name, a bar and a count.
fn ranking(name: Words, name_width: usize, count: usize, most: usize, row_width: usize) -> Words {
    let bar = bar(Ink::Accent, count as u64, most as u64, (row_width / 5).min(16));
    Words::default()
        .column(name, name_width.min(row_width / 2))
        .then(bar)
        .then(say(Ink::Text, count).align_right(5))
}

fn people(digest: &Digest, document: &mut Document) {
    document.heading(if digest.counting == Counting::People { "People" } else { "Agents" });
    let name_width = digest.people.iter().map(|person| width(&person.name)).max().unwrap_or(0);
    let most = digest.people.first().map_or(0, |person| person.edits);
    for person in &digest.people {
        let detail = match digest.thin {
            true => listed(person.top_files.iter().map(|file| file.file_name()), 5),
            false => format!(
                "{}, {}, {}",
                counted(person.files, "file"),
                counted(person.active_days, "day"),
                person.folders.join(" ")
            ),
        };
        let row = ranking(say(Ink::Text, &person.name), name_width, person.edits, most, document.width);
        document.line(row.beside(say(Ink::Muted, detail)));
    }
}

fn areas(digest: &Digest, document: &mut Document) {
    let [first, _, ..] = &digest.areas[..] else { return };
    document.heading("Areas");
    let name_width = digest.areas.iter().map(|area| width(&area.folder)).max().unwrap_or(0);
    for area in &digest.areas {
        let row = ranking(
            path(&area.folder, document.width / 2),
            name_width,
            area.edits,
            first.edits,
            document.width,
        );
        document.line(
            row.beside(say(
                Ink::Muted,
                format!("{}%, {}", area.percent, digest.counting.counted(area.people)),
            )),
        );
    }
}

fn heat_map(digest: &Digest, document: &mut Document) {
    document.heading("Edits by day and hour, UTC");
    let cell = if document.width >= 4 + 2 * 24 { 2 } else { 1 };
    let most = digest.heat.iter().flatten().copied().max().unwrap_or(0);
    let hours: String = (0..24).step_by(6 / cell).map(|hour| format!("{hour:<6}")).collect();
    document.line(say(Ink::Muted, format!("    {}", hours.trim_end())));
    for (day, counts) in ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].iter().zip(&digest.heat) {
        document.line(counts.iter().fold(say(Ink::Muted, format!("{day} ")), |line, &count| match count {
            0 => line.ink(Ink::Border, format!("{:cell$}", level(0, 0))),
            _ => line.ink(Ink::Accent, level(count.into(), most.into()).to_string().repeat(cell)),
        }));
    }
}

fn hot_zones(digest: &Digest, document: &mut Document) {
    document.heading("Hot zones");
    if digest.hot_zones.is_empty() {
        document.line(say(Ink::Muted, "None."));
    }
    for zone in digest.hot_zones.iter().take(SHOWN_ROWS) {
        let state = match zone.repeat {
            Some(true) => say(Ink::Danger, "repeat"),
            Some(false) => say(Ink::Warning, "new"),
            None => Words::default(),
        };
        let counts = match document.width < NARROW - 10 {
            true => counted(zone.edits, "edit"),
            false => {
                format!("{}, {}", digest.counting.counted(zone.people.len()), counted(zone.edits, "edit"))
            }
        };
        let right =
            say(Ink::Muted, counts).then(state.align_right(if zone.repeat.is_some() { 7 } else { 0 }));
        document.spread(path(&zone.path, usize::MAX).text(if zone.is_folder { "/" } else { "" }), right);
    }
    if let Some(comparison) = &digest.comparison {
        document.field("cooled", say(Ink::Good, listed(&comparison.cooled, 3)));
    }
}

fn pairs(digest: &Digest, document: &mut Document) {
    if !digest.pairs.is_empty() {
        document.heading("Pairs who keep meeting");
    }
    for pair in &digest.pairs {
        let files = listed(pair.files.iter().map(|file| file.file_name()), 2);
        document.line(say(Ink::Text, pair.people.join(" and ")).beside(say(Ink::Muted, files)));
    }
}

fn stalled(digest: &Digest, document: &mut Document) {
    let stalled = &digest.stalled;
    if !stalled.branches.is_empty() || !stalled.sessions.is_empty() {
        document.heading("Stalled");
    }
    for branch in &stalled.branches {
        let facts = format!(
            "idle {} days after {} by {}",
            branch.idle_days,
            counted(branch.edits, "edit"),
            listed(&branch.people, 2)
        );
        document.line(say(Ink::Accent, &branch.branch).beside(say(Ink::Muted, facts)));
    }
    for session in stalled.sessions.iter().take(SHOWN_ROWS / 2) {
        document.line(
            say(Ink::Text, &session.name)
                .muted(" made no edit for ")
                .then(marks::task(session.hint.as_deref())),
        );
    }
}

fn decisions(digest: &Digest, document: &mut Document) {
    let (waits, span) = (digest.waits, |millis| short_age(Duration::from_millis(millis)));
    document.heading("Decisions and waiting");
    document.paragraph(match waits.count {
        0 => {
            say(Ink::Muted, format!("{}. No agent had to wait.", counted(digest.decisions.len(), "decision")))
        }
        _ => say(
            Ink::Text,
            format!(
                "{}. Agents waited {}, {} in all",
                counted(digest.decisions.len(), "decision"),
                counted(waits.count, "time"),
                span(waits.total_ms)
            ),
        )
        .muted(format!(" (median {}, longest {}).", span(waits.median_ms), span(waits.longest_ms))),
    });
    for decision in digest.decisions.iter().take(SHOWN_ROWS) {
        let left = say(Ink::Muted, decision.at.utc().format("%a %H:%M"))
            .beside(say(Ink::Text, &decision.kind))
            .beside(marks::symbols(&decision.symbols, 2))
            .muted(" by ")
            .text(&decision.by);
        let took = decision.took_ms.map(|took| say(Ink::Muted, format!("after {}", span(took))));
        document.spread(left, took.unwrap_or_default());
    }
}
