//! How each kind of queue item reads: its mark, its headline, in brief and in full.

use std::collections::BTreeSet;

use super::branches::verdict;
use crate::protocol::Merge;
use crate::protocol::text::{counted, listed};
use crate::protocol::{
    Activity, Agent, AgentId, Basis, Break, Collision, Contract, Escalation, Opinion, Place, RefereeOutcome,
    Rewrite, Side, UseSite, Verdict,
};
use crate::tui::app::entry::{Entry, Thing, plain_row};
use crate::tui::theme::Ink;
use crate::tui::views::context::Context;
use crate::tui::views::{NARROW, marks};
use crate::tui::widgets::document::Document;
use crate::tui::widgets::words::{Words, path, say};

/// What a row of the queue keeps for the kind, the age and the gaps.
const QUEUE_MARGINS: usize = 20;
const SHOWN_USES: usize = 50;
const RATED_COLLISIONS: usize = 12;

/// The mark and the name of a kind of queue item.
pub fn kind(thing: &Thing) -> (Ink, char, &'static str) {
    match thing {
        Thing::Escalation(_) => (Ink::Danger, '■', "Class C"),
        Thing::Turn { .. } => (Ink::Warning, '◐', "Turn"),
        Thing::Attention(Agent { activity: Activity::Permission { .. }, .. }) => {
            (Ink::Warning, '?', "Prompt")
        }
        Thing::Attention(Agent { activity: Activity::Ended, .. }) => (Ink::Warning, '○', "Undone"),
        Thing::Attention(Agent { has_failed: true, .. }) => (Ink::Danger, '✗', "Failed"),
        Thing::Attention(_) => (Ink::Warning, '◐', "Parked"),
        Thing::Break(..) => (Ink::Uses, '▲', "Break"),
        Thing::Rewrite(_) => (Ink::Symbol, '◆', "Rewrite"),
        Thing::Lost(_) => (Ink::Danger, '▼', "Lost"),
        Thing::Collisions(all) => match all.iter().map(|collision| collision.merge).min() {
            Some(Merge::Conflict) => (Ink::Danger, '×', "Conflict"),
            Some(Merge::Clean) => (Ink::Good, '✓', "Clean"),
            _ => (Ink::Danger, '×', "Collision"),
        },
        plain_row!() => (Ink::Muted, '·', ""),
    }
}

impl Context<'_> {
    /// What a queue item is about, the most telling part first.
    pub fn headline(&self, thing: &Thing, width: usize) -> Words {
        let between = |a, b| say(Ink::Text, self.name(a)).muted(" and ").text(self.name(b));
        match *thing {
            Thing::Escalation(escalation) => {
                let file = escalation
                    .a
                    .path
                    .as_ref()
                    .filter(|_| width >= 90)
                    .map(|file| path(file, 40.max(width / 3)));
                let sides = between(&escalation.a.agent, &escalation.b.agent);
                marks::symbols(&escalation.symbols, 2).beside(sides).beside(file.unwrap_or_default())
            }
            Thing::Turn { wait, path: file, holder } => path(file, width / 4)
                .beside(say(Ink::Text, self.name(&wait.agent)).muted(" waits for ").text(self.name(holder))),
            Thing::Attention(agent) => {
                let asks = matches!(agent.activity, Activity::Permission { .. } | Activity::Ended)
                    || agent.has_failed;
                say(Ink::Text, self.name(&agent.id))
                    .text(if asks { " " } else { " is " })
                    .then(self.doing(agent).0.recolor(Ink::Text))
            }
            Thing::Break(found, contract) => {
                break_headline(found, contract, found.affected.as_ref().map(|agent| self.name(agent)), width)
            }
            Thing::Rewrite(rewrite) => self.rewrite_headline(rewrite),
            Thing::Lost(loss) => self.loss_headline(loss),
            Thing::Collisions(ref collisions) => {
                let sides = between(&collisions[0].a.agent, &collisions[0].b.agent);
                let shared =
                    marks::names(collisions.iter().flat_map(|collision| &collision.rating.shared), 2);
                let room = width.saturating_sub(sides.width() + QUEUE_MARGINS).max(width / 3);
                let files = match collisions[..] {
                    [only] => path(&only.b.path, room.saturating_sub(shared.width()).max(width / 3)),
                    _ => (1..=collisions.len().min(4))
                        .map(|shown| {
                            say(
                                Ink::Text,
                                listed(
                                    collisions.iter().map(|collision| collision.b.path.file_name()),
                                    shown,
                                ),
                            )
                        })
                        .reduce(|fewer, more| if more.width() <= room { more } else { fewer })
                        .unwrap_or_default(),
                };
                // Git's verdict is on the file. Without one, the names are the evidence.
                if collisions[0].merge == Merge::Conflict || shared.width() == 0 {
                    files.beside(sides).beside(shared)
                } else {
                    shared.beside(sides).beside(files)
                }
            }
            plain_row!() => Words::default(),
        }
    }

    fn rewrite_headline(&self, rewrite: &Rewrite) -> Words {
        let files = listed(rewrite.files.iter().map(|file| file.path.file_name()), 2);
        match &rewrite.suspects[..] {
            [only] => say(Ink::Text, &only.command).muted(" by ").text(self.name_or(&only.agent, &only.name)),
            [] => say(Ink::Text, "something"),
            several => say(Ink::Text, format!("one of {} commands", several.len())),
        }
        .muted(" rewrote ")
        .text(files)
    }

    /// For queue items that have no sides.
    pub(super) fn case_in_brief(&self, thing: &Thing, document: &mut Document) {
        let is_narrow = document.width < NARROW;
        let lines = match *thing {
            Thing::Break(found, contract) => {
                let uses = listed(
                    found.uses.iter().map(|site| {
                        format!(
                            "{}:{}",
                            if is_narrow { site.path.file_name() } else { &site.path },
                            site.line
                        )
                    }),
                    2,
                );
                let whose = self.whose(found.affected.as_ref(), &found.place);
                [
                    marks::signature(&contract.change),
                    say(Ink::Muted, "used at ").text(uses).muted(" by ").then(whose),
                ]
            }
            Thing::Lost(loss) => self.loss_in_brief(loss),
            Thing::Rewrite(rewrite) => {
                let files = rewrite
                    .files
                    .iter()
                    .map(|file| format!("{} ({})", file.path.file_name(), self.name(&file.holder)));
                let commands = listed(rewrite.suspects.iter().map(|suspect| &suspect.command), 2);
                [
                    say(Ink::Muted, "$ ").text(commands),
                    say(Ink::Muted, "changed held files: ").text(listed(files, 3)),
                ]
            }
            Thing::Attention(agent) => {
                [self.badge(agent).beside(marks::task(agent.task.as_deref())), self.doing(agent).0]
            }
            // These have two sides, which `sides` shows.
            Thing::Escalation(_) | Thing::Turn { .. } | Thing::Collisions(_) | plain_row!() => return,
        };
        let [first, second] = lines;
        if is_narrow || first.width() + second.width() + 2 > document.width {
            document.line(first);
            document.line(second);
        } else {
            document.line(first.beside(second));
        }
    }

    /// What comes before the keys.
    pub(super) fn describe_case(&self, thing: &Thing, document: &mut Document) {
        match *thing {
            Thing::Escalation(escalation) => self.decision(escalation, document),
            Thing::Collisions(ref collisions) => self.rating(collisions, document),
            Thing::Break(found, contract) => {
                self.contract(contract, document);
                self.broken(found, contract, document);
            }
            Thing::Rewrite(rewrite) => self.rewrite(rewrite, document),
            Thing::Lost(loss) => self.loss(loss, document),
            Thing::Turn { .. } | Thing::Attention(_) | plain_row!() => {}
        }
    }

    /// What comes after the keys, as it can be long.
    pub(super) fn evidence(&self, thing: &Thing, document: &mut Document) {
        match *thing {
            Thing::Escalation(escalation) => {
                self.verdicts(escalation, document);
                match escalation.blast_radius.as_deref() {
                    Some(sites @ [_, ..]) => uses("Blast radius", sites, document),
                    found => {
                        document.heading("Blast radius");
                        let text = if found.is_some() {
                            "No other file uses it."
                        } else {
                            "Unknown: no machine with the checkout has looked yet."
                        };
                        document.paragraph(say(Ink::Muted, text));
                    }
                }
            }
            Thing::Lost(loss) => self.what_went(loss, document),
            Thing::Branch(work) if self.app.preview.is_none() || self.app.overlay.is_some() => {
                self.files_of(work, document)
            }
            Thing::Break(found, _) => uses("Broken", &found.uses, document),
            _ => {}
        }
    }

    fn decision(&self, escalation: &Escalation, document: &mut Document) {
        let Some(decision) = &escalation.decision else { return };
        document.heading("Decision");
        document.optional("winner", decision.winner.map(|side| &escalation.party(side).name));
        document.optional("note", decision.note.as_ref());
        document.field("by", say(Ink::Text, &decision.by).muted(format!(", {}", self.ago(decision.at))));
        for &side in Side::ALL {
            let party = escalation.party(side);
            let heard = match party.heard {
                Some(at) => say(Ink::Good, format!("✓ heard {}", self.ago(at))),
                None => say(Ink::Warning, "◐ hears at its next step"),
            };
            document.field(
                escalation.directive(side).as_str(),
                say(marks::side_ink(side), &party.name).beside(heard),
            );
        }
    }

    fn verdicts(&self, escalation: &Escalation, document: &mut Document) {
        if escalation.verdicts.is_empty() {
            return;
        }
        document.heading("Verdicts");
        for Verdict { name, opinion, .. } in &escalation.verdicts {
            let (stance, reason) = match opinion {
                Opinion::Reconcile { merge_plan } => ("would reconcile both".into(), merge_plan),
                Opinion::DeferToHuman { question } => ("asks a person".into(), question),
                Opinion::Recommend { winner, rationale, confidence } => (
                    format!(
                        "recommends {} ({:.0}% sure)",
                        escalation.party(*winner).name,
                        confidence * 100.0
                    ),
                    rationale,
                ),
            };
            document.paragraph(say(Ink::Strong, name).text(" ").text(stance));
            document.hanging(say(Ink::Text, "  "), say(Ink::Muted, format!("“{reason}”")));
        }
        if escalation.is_open() && escalation.referee == RefereeOutcome::HumanRequired {
            document.paragraph(say(Ink::Warning, "The verdicts settle nothing, so it is yours to decide."));
        }
    }

    fn rating(&self, collisions: &[&Collision], document: &mut Document) {
        document.gap();
        let (rated, others) = collisions.split_at(collisions.len().min(RATED_COLLISIONS));
        for collision in rated {
            let rating = &collision.rating;
            let is_our_guess = rating.basis == Basis::Import && self.app.room.is_agentmash();
            let source = if is_our_guess { " (found from this checkout's imports)" } else { "" };
            if collisions.iter().any(|other| other.b.path != collision.b.path) {
                document.field("file", path(&collision.b.path, document.width));
            }
            if collisions
                .iter()
                .any(|other| (&other.a.agent, &other.b.agent) != (&collision.a.agent, &collision.b.agent))
            {
                let keys = if collision.id == collisions[0].id
                    && matches!(self.app.selected(), Some(Entry::Collision(_)))
                {
                    ", whom the keys settle first"
                } else {
                    ""
                };
                document.field(
                    "pair",
                    say(
                        Ink::Text,
                        format!("{} and {}", self.name(&collision.a.agent), self.name(&collision.b.agent)),
                    )
                    .muted(keys),
                );
            }
            if collision.merge != Merge::Unknown || collision.reason.is_some() {
                document.field("merge", verdict(collision.merge, collision.reason.as_deref()));
            }
            document.field(
                "rated",
                marks::confidence(rating.confidence)
                    .text(format!(": {}{source}", rating.basis.explanation())),
            );
            document.field("shared", marks::names(&rating.shared, 12));
            if let Some(settled) = &collision.settled {
                let outcome = say(Ink::Good, format!("✓ {}", settled.outcome.as_str().replace('_', " ")));
                document
                    .field("settled", outcome.muted(format!(" by {}, {}", settled.by, self.ago(settled.at))));
                document.optional("link", settled.url.as_ref());
                document.optional("note", settled.note.as_ref());
            }
        }
        if !others.is_empty() {
            let files: BTreeSet<_> = others.iter().map(|collision| &collision.b.path).collect();
            document.field(
                "also",
                say(Ink::Text, format!("{} more, in {}", others.len(), listed(files, SHOWN_USES))),
            );
        }
    }

    fn whose(&self, agent: Option<&AgentId>, place: &Place) -> Words {
        let Some(name) = agent.map(|agent| self.name(agent)) else {
            return say(Ink::Accent, place.branch.as_deref().unwrap_or("another checkout"));
        };
        let branch = marks::branch(place.branch.as_deref(), &name);
        say(Ink::Text, name).muted(if branch.width() > 0 { " on " } else { "" }).then(branch)
    }

    pub(super) fn contract(&self, contract: &Contract, document: &mut Document) {
        let change = &contract.change;
        document.field("before", say(Ink::Removed, format!("− {}", change.before)));
        document.field(
            "after",
            change
                .after
                .as_ref()
                .map_or_else(|| say(Ink::Muted, "removed"), |after| say(Ink::Added, format!("+ {after}"))),
        );
        document.field("in", path(&change.defined_in, usize::MAX));
        let commit = contract
            .commit
            .as_ref()
            .map_or_else(|| "not committed".into(), |commit| format!("commit {commit:.7}"));
        document.field(
            "by",
            self.whose(contract.author.as_ref(), &contract.place)
                .muted(format!(", {}, {commit}", self.ago(contract.at))),
        );
    }

    fn broken(&self, found: &Break, contract: &Contract, document: &mut Document) {
        let when = if found.place.shares_checkout(&contract.place) {
            " now, in the same checkout"
        } else {
            " on merge"
        };
        document.field("breaks", self.whose(found.affected.as_ref(), &found.place).ink(Ink::Uses, when));
        document.field("state", self.handling(&found.id, found.handling));
        let branches = [&found.place.branch, &contract.place.branch].map(Option::as_ref);
        let orders = self.rows.merge_orders.values().filter(|order| {
            branches.contains(&Some(&order.first)) && branches.contains(&Some(&order.second))
        });
        document.fields(
            "order",
            orders.map(|order| say(Ink::Text, format!("{} merges before {}", order.first, order.second))),
        );
    }

    fn rewrite(&self, rewrite: &Rewrite, document: &mut Document) {
        let label = if rewrite.suspects.len() > 1 { "one of" } else { "command" };
        let commands = rewrite.suspects.iter().map(|suspect| {
            say(Ink::Strong, &suspect.command).muted(" by ").text(self.name_or(&suspect.agent, &suspect.name))
        });
        document.fields(label, commands);
        document.fields(
            "rewrote",
            rewrite
                .files
                .iter()
                .map(|file| path(&file.path, usize::MAX).muted(", held by ").text(self.name(&file.holder))),
        );
        document.field("when", say(Ink::Text, self.ago(rewrite.at)));
        document.field("state", self.handling(&rewrite.id, rewrite.handling));
    }
}

fn uses(title: &str, sites: &[UseSite], document: &mut Document) {
    document.heading(format!("{title}: {}", counted(sites.len(), "use")));
    for site in sites.iter().take(SHOWN_USES) {
        document.line(path(&site.path, usize::MAX).ink(Ink::Accent, format!(":{}", site.line)));
    }
    if sites.len() > SHOWN_USES {
        document.line(say(Ink::Muted, format!("and {} more", sites.len() - SHOWN_USES)));
    }
}

/// Which call it is, by its folder and its agent, matters more than the whole signature.
fn break_headline(found: &Break, contract: &Contract, agent: Option<String>, width: usize) -> Words {
    let change = &contract.change;
    let whose =
        agent.or_else(|| found.place.branch.as_ref().map(ToString::to_string)).filter(|_| width >= NARROW);
    let mut end = whose.map(|name| say(Ink::Muted, " in ").text(name)).unwrap_or_default();
    if let Some(branch) =
        contract.place.branch.as_ref().filter(|_| !found.place.shares_checkout(&contract.place))
    {
        end = end.muted(" on merge of ").text(branch);
    }
    let Some(site) = found.uses.first() else { return say(Ink::Symbol, &change.symbol).then(end) };
    let more = if found.uses.len() > 1 { format!(" +{}", found.uses.len() - 1) } else { String::new() };
    let room = width.saturating_sub(QUEUE_MARGINS + change.symbol.len() + 12).max(width / 3);
    let used = say(Ink::Muted, " breaks ")
        .then(path(&site.path, room))
        .text(format!(":{}{more}", site.line))
        .then(end);
    let signature = marks::signature(change);
    let fits = signature.width() + used.width() + QUEUE_MARGINS <= width;
    if fits { signature } else { say(Ink::Symbol, &change.symbol) }.then(used)
}
