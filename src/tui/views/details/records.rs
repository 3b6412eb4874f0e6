//! The details of agents, work in flight and history.

use std::time::Duration;

use crate::protocol::text::{counted, listed};
use crate::protocol::{
    Agent, AgentId, AuditEntry, Claim, Event, Hold, Intent, Lease, LeaseState, Stage, Symbol, Target,
    Timestamp, Touch, short_age,
};
use crate::tui::app::branches::Clash;
use crate::tui::app::entry::Thing;
use crate::tui::theme::Ink;
use crate::tui::views::context::Context;
use crate::tui::views::marks;
use crate::tui::widgets::document::Document;
use crate::tui::widgets::words::{Words, path, prose, say};

const SHOWN_EDITS: usize = 30;

impl Context<'_> {
    pub(super) fn describe_record(&self, thing: &Thing, document: &mut Document) {
        let by = |who, at| say(Ink::Text, who).muted(format!(", {}", self.ago(at)));
        match *thing {
            Thing::Agent(agent) | Thing::Attention(agent) => self.about_agent(agent, document),
            Thing::Contract(contract) => self.contract(contract, document),
            Thing::Branch(work) => self.about_branch(work, document),
            Thing::Clash(clash) => self.about_clash(&clash, document),
            Thing::Intent(intent) => self.about_intent(intent, document),
            Thing::Hold(hold) => self.about_hold(hold, document),
            Thing::Lease(lease) => self.about_lease(lease, document),
            Thing::Claim(claim) => self.about_claim(claim, document),
            Thing::Event(event) => self.about_event(event, document),
            Thing::Audit(entry) => self.about_audit(entry, document),
            Thing::Standing(standing) => {
                document.field("decision", say(Ink::Text, &standing.text));
                document.fields("on", spelled(&standing.symbols));
                document.field("by", by(&standing.by, standing.at));
            }
            Thing::MergeOrder(order) => {
                document.field("first", say(Ink::Accent, &order.first));
                document.field("then", say(Ink::Accent, &order.second));
                document.field("because", say(Ink::Symbol, &order.because));
                document.field("by", by(&order.by, order.at));
            }
            Thing::Zone(zone) => {
                document.field("path", path(&zone.path, usize::MAX));
                document.field(
                    "edits",
                    say(Ink::Text, zone.edits).muted(format!(", the last {}", self.ago(zone.last))),
                );
                document.field(
                    "agents",
                    say(Ink::Text, listed(zone.agents.iter().map(|agent| self.name(agent)), 12)),
                );
                self.edits(document, true, |touch| zone.path.covers(&touch.path));
            }
            Thing::Density(density) => {
                document.field("symbol", say(Ink::Symbol, &density.symbol));
                document.field("edits", say(Ink::Text, density.episodes));
                document.field(
                    "of those",
                    say(Ink::Text, format!("{} met another agent's work (Class B or C)", density.conflicts)),
                );
            }
            Thing::Ignored(ignored) => document.paragraph(path(ignored, usize::MAX).text(" never collides.")),
            Thing::Milestone(milestone) => document
                .paragraph(say(Ink::Text, &milestone.text).muted(format!(", {}", self.ago(milestone.at)))),
            Thing::Note(note) => document.field("symbol", say(Ink::Symbol, &note.symbol)),
            _ => {}
        }
    }

    fn about_agent(&self, agent: &Agent, document: &mut Document) {
        if let Some(message) = self.app.finished.last_message(agent) {
            message.lines().for_each(|line| document.paragraph(prose(Ink::Text, line)));
            document.gap();
        }
        document.field("now", self.doing(agent).0);
        document.field("task", marks::task(agent.task.as_deref()));
        document.optional("latest", agent.latest_prompt.as_ref().map(|prompt| format!("“{prompt}”")));
        document.field("agent", say(Ink::Text, format!("{}, run by {}", agent.product, agent.developer)));
        document.optional("parent", agent.parent.as_ref().map(|parent| self.name(parent)));
        let branch = say(Ink::Text, agent.place.branch.as_deref().unwrap_or_default());
        document
            .field("branch", branch.beside(self.state_of_branch(agent, &Clash::all(self.rows), usize::MAX)));
        document.optional("worktree", agent.place.worktree.as_ref());
        document.field("seen", say(Ink::Text, self.ago(agent.last_seen)));
        self.edits(document, false, |touch| touch.agent == agent.id);
    }

    fn edits(&self, document: &mut Document, with_names: bool, is_wanted: impl Fn(&Touch) -> bool) {
        let mut touches: Vec<_> =
            self.rows.touches.values().filter(|touch| !touch.is_unreported() && is_wanted(touch)).collect();
        touches.sort_by_key(|touch| std::cmp::Reverse(touch.seq));
        if !touches.is_empty() {
            document.heading(format!("Recent edits: {}", counted(touches.len(), "file")));
        }
        for touch in touches.into_iter().take(SHOWN_EDITS) {
            let name = say(Ink::Strong, if with_names { self.name(&touch.agent) } else { String::new() });
            let symbols = marks::names(touch.symbols.iter().map(|change| &change.name), 3);
            document.spread(
                name.beside(path(&touch.path, usize::MAX)).beside(symbols),
                marks::lines(touch.lines),
            );
        }
    }

    fn owner(&self, agent: &AgentId, document: &mut Document) {
        let peer = self.rows.peer(agent, self.now);
        document.field(
            "agent",
            say(Ink::Strong, &peer.name).beside(marks::branch(peer.branch.as_deref(), &peer.name)),
        );
        document.field("task", marks::task(peer.task.as_deref()));
    }

    fn lapses(&self, until: Timestamp) -> Words {
        say(Ink::Text, format!("in {}", self.left(until)))
    }

    fn about_intent(&self, intent: &Intent, document: &mut Document) {
        self.owner(&intent.agent, document);
        let stage = match intent.stage {
            Stage::Provisional => "an edit was let through, and is being written",
            Stage::Confirmed => "seen in this turn's edits",
            Stage::Declared => "declared through a fleet tool",
            Stage::Recorded => "done, and recorded through a fleet tool",
        };
        document.field("stage", say(Ink::Text, stage));
        document.optional("kind", intent.purpose.as_ref());
        document.optional("assigned", intent.assignment.as_ref());
        document.optional("pool", intent.pool.branch.as_ref());
        document.field(
            "lapses",
            intent
                .expires
                .map_or_else(|| say(Ink::Text, "when its turn is over"), |until| self.lapses(until)),
        );
        document.fields("symbols", changes(&intent.targets));
    }

    fn about_hold(&self, hold: &Hold, document: &mut Document) {
        document.field("file", path(&hold.path, usize::MAX));
        self.owner(&hold.agent, document);
        document.field("since", say(Ink::Text, self.ago(hold.since)).muted(", until its turn is over"));
        let mut waits: Vec<_> = self.rows.waits_on(hold).collect();
        waits.sort_by_key(|wait| wait.seq);
        document.fields(
            "in line",
            waits.iter().map(|wait| {
                say(Ink::Warning, self.name(&wait.agent)).muted(format!(" for {}", self.age(wait.since)))
            }),
        );
    }

    fn about_lease(&self, lease: &Lease, document: &mut Document) {
        self.owner(&lease.agent, document);
        document.fields("scope", spelled(&lease.scope));
        document.field(
            "state",
            say(Ink::Text, format!("{} {}, priority {}", lease.state, self.ago(lease.since), lease.priority)),
        );
        document.field("lapses", lease.expires.map(|until| self.lapses(until)).unwrap_or_default());
        for (label, state) in [("held by", LeaseState::Granted), ("in line", LeaseState::Requested)] {
            let mut others: Vec<_> = self
                .rows
                .leases
                .values()
                .filter(|other| other.id != lease.id && other.state == state && other.overlaps(lease))
                .collect();
            others.sort_by_key(|other| (std::cmp::Reverse(other.priority), other.seq));
            document.fields(
                label,
                others.iter().map(|other| {
                    say(Ink::Text, self.name(&other.agent)).muted(format!(", priority {}", other.priority))
                }),
            );
        }
    }

    fn about_claim(&self, claim: &Claim, document: &mut Document) {
        document.field("by", say(Ink::Strong, self.name_or(&claim.agent, &claim.developer)));
        document.field("task", marks::task(Some(&claim.task)));
        document.fields("paths", claim.paths.iter().map(|claimed| path(claimed, usize::MAX)));
        document.field("symbols", marks::names(&claim.symbols, 20));
        document.optional("branch", claim.branch.as_ref());
        document.field(
            "lapses",
            if claim.until_merged {
                say(Ink::Text, "when its branch merges")
            } else {
                self.lapses(claim.expires)
            },
        );
    }

    fn when(&self, time: Timestamp) -> Words {
        say(Ink::Text, time.utc().with_timezone(&self.app.time_zone).format("%a %b %-d, %H:%M:%S"))
    }

    fn about_event(&self, event: &Event, document: &mut Document) {
        document.field("when", self.when(event.ts));
        let name = say(Ink::Strong, self.name_or(&event.agent, &event.agent_name));
        document.field("agent", name.muted(format!(" ({}, run by {})", event.product, event.developer)));
        document.optional("branch", event.branch.as_ref());
        document.field("task", marks::task(event.task.as_deref()));
        let file = event.path.as_ref().map(|file| path(file, usize::MAX)).unwrap_or_default();
        document.field("file", file.beside(marks::lines(event.lines.unwrap_or_default())));
        document.optional("tool", event.tool.as_ref());
        document.field("class", marks::class(event.class));
        document.optional("kind", event.purpose.as_ref());
        if event.targets.is_empty() {
            document.field("symbols", marks::names(&event.symbols, 20));
            document.optional("summary", event.summary.as_ref());
        }
        document.fields("symbols", changes(&event.targets));
    }

    fn about_audit(&self, entry: &AuditEntry, document: &mut Document) {
        document.field("action", say(Ink::Accent, &entry.action));
        document.field("when", self.when(entry.ts));
        document.field("engineer", say(Ink::Text, &entry.engineer));
        document.optional("agent", entry.agent_name.as_ref());
        document.optional("product", entry.product);
        document.optional("branch", entry.branch.as_ref());
        document.fields("symbols", spelled(&entry.symbols));
        document.optional("detail", entry.detail.as_ref());
        document.optional("took", entry.waited_ms.map(|waited| short_age(Duration::from_millis(waited))));
        document.optional("id", entry.subject.as_ref());
    }
}

fn spelled(symbols: &[Symbol]) -> impl Iterator<Item = Words> {
    symbols.iter().map(|symbol| say(Ink::Symbol, symbol))
}

fn changes(targets: &[Target]) -> impl Iterator<Item = Words> {
    targets.iter().map(|target| marks::change(target.kind, target.symbol.name(), target.destructive))
}
