//! Who and what a thing is about, in one shape for filtering, sorting, copying and telling.

use std::fmt::Display;
use std::hash::Hash;

use rustc_hash::FxHashSet;

use super::branches::{agents_of, name_of};
use super::entry::Thing;
use crate::protocol::{
    Agent, AgentId, Class, Collision, Contract, Escalation, Event, RepoPath, Rows, Symbol, SymbolName,
    Target, Timestamp,
};

#[derive(Debug, Default)]
pub struct Facets {
    pub agents: Vec<AgentId>,
    pub paths: Vec<RepoPath>,
    pub symbols: Vec<Symbol>,
    pub class: Option<Class>,
    /// Any other text that finds it.
    pub words: Vec<String>,
    pub at: Timestamp,
}

impl Facets {
    pub fn of(thing: &Thing, rows: &Rows) -> Self {
        let at = |at| Self { at, ..Self::default() };
        match *thing {
            Thing::Escalation(escalation) => Self::of_escalation(escalation),
            Thing::Turn { wait, path, holder } => {
                at(wait.since).agents([holder, &wait.agent]).paths([path]).words(["turn"])
            }
            Thing::Attention(agent) => {
                let wanted =
                    at(agent.activity_since).paths(rows.waits_of(&agent.id).flat_map(|wait| &wait.paths));
                wanted.agents([&agent.id]).words(&agent.task).words(["attention"])
            }
            Thing::Agent(agent) => Self::of_agent(agent, rows),
            Thing::Collisions(ref collisions) => Self::of_collisions(collisions),
            Thing::Break(found, contract) => at(found.at)
                .agents(&found.affected)
                .paths(found.uses.iter().map(|site| &site.path))
                .words(&found.place.branch)
                .words(["break"])
                .with_contract(contract),
            Thing::Rewrite(rewrite) => at(rewrite.at)
                .agents(rewrite.files.iter().map(|file| &file.holder))
                .agents(rewrite.suspects.iter().map(|suspect| &suspect.agent))
                .paths(rewrite.files.iter().map(|file| &file.path))
                .words(rewrite.suspects.iter().map(|suspect| &suspect.command))
                .words(["rewrite"]),
            Thing::Lost(loss) => at(loss.at)
                .agents(loss.victims().into_iter().flat_map(|victim| &victim.agent))
                .agents(loss.suspects.iter().map(|suspect| &suspect.agent).filter(|agent| !agent.is_empty()))
                .paths(loss.files.iter().map(|file| &file.path))
                .words(loss.suspects.iter().map(|suspect| &suspect.command))
                .words(["lost"]),
            Thing::Standing(standing) => at(standing.at).symbols(&standing.symbols).words([&standing.text]),
            Thing::Contract(contract) => at(contract.at).with_contract(contract),
            Thing::MergeOrder(order) => {
                at(order.at).words([&order.first, &order.second]).words([&order.because])
            }
            Thing::Zone(zone) => at(zone.last).agents(&zone.agents).paths([&zone.path]),
            Thing::Intent(intent) => at(intent.at)
                .agents([&intent.agent])
                .targets(&intent.targets)
                .words(&intent.purpose)
                .words(&intent.assignment),
            Thing::Hold(hold) => at(hold.since).agents([&hold.agent]).paths([&hold.path]),
            Thing::Lease(lease) => at(lease.since).agents([&lease.agent]).symbols(&lease.scope),
            Thing::Claim(claim) => at(claim.created)
                .agents([&claim.agent])
                .paths(&claim.paths)
                .names(&claim.symbols)
                .words([&claim.task]),
            Thing::Density(density) => Self::default().symbols([&density.symbol]),
            Thing::Ignored(path) => Self::default().paths([path]),
            Thing::Branch(work) => at(work.changed)
                .agents(agents_of(work, rows).into_iter().map(|agent| &agent.id))
                .words([name_of(work), work.state.as_str()])
                .words(work.files.iter().map(|file| &file.path)),
            Thing::Clash(clash) => at(clash.a.changed.max(clash.b.changed))
                .agents(
                    [clash.a, clash.b]
                        .into_iter()
                        .flat_map(|work| agents_of(work, rows))
                        .map(|agent| &agent.id),
                )
                .paths([&clash.file.path])
                .words([name_of(clash.a), name_of(clash.b), clash.file.merge.as_str()]),
            Thing::Milestone(milestone) => {
                at(milestone.at).agents(&milestone.agent).words([&milestone.name, &milestone.text])
            }
            Thing::Room(room) => Self::default().words([&room.name]),
            Thing::Event(event) => Self::of_event(event),
            Thing::Audit(entry) => at(entry.ts)
                .agents(&entry.agent)
                .symbols(&entry.symbols)
                .words([&*entry.action, &entry.engineer])
                .words(entry.agent_name.iter().chain(&entry.detail))
                .words(&entry.branch),
            Thing::Note(note) => {
                at(note.ts).agents(&note.agent).symbols([&note.symbol]).words([&note.author, &note.text])
            }
        }
    }

    fn of_escalation(escalation: &Escalation) -> Self {
        let Escalation { a, b, .. } = escalation;
        Self { at: escalation.opened, class: Some(Class::C), ..Self::default() }
            .agents([&a.agent, &b.agent])
            .symbols(&escalation.symbols)
            .paths(a.path.iter().chain(&b.path))
            .words(a.task.iter().chain(&b.task))
            .words(["escalation", &a.name, &b.name])
    }

    fn of_agent(agent: &Agent, rows: &Rows) -> Self {
        Self { at: agent.last_seen, ..Self::default() }
            .agents([&agent.id])
            .paths(rows.holds_of(&agent.id).map(|hold| &hold.path))
            .words(&agent.task)
            .words(&agent.place.branch)
            .words([agent.product])
    }

    fn of_event(event: &Event) -> Self {
        let facets = Self { at: event.ts, class: event.class, ..Self::default() }
            .agents([&event.agent])
            .paths(&event.path)
            .targets(&event.targets)
            .words(event.task.iter().chain([&event.agent_name]))
            .words(&event.branch);
        if event.targets.is_empty() { facets.names(&event.symbols) } else { facets }
    }

    fn of_collisions(all: &[&Collision]) -> Self {
        // Hundreds of pairs can share a few agents and names, so each of those is copied once.
        let sides = || all.iter().flat_map(|collision| [&collision.a, &collision.b]);
        let shared = all.iter().flat_map(|row| row.rating.shared.iter().map(|name| (&row.a.path, name)));
        let symbols: Vec<_> = distinct(shared).map(|(path, name)| Symbol::at(path, name)).collect();
        let words = all.iter().flat_map(|row| [row.merge.as_str(), row.rating.confidence.as_str()]);
        Self { at: all.iter().map(|collision| collision.at).max().unwrap_or_default(), ..Self::default() }
            .agents(distinct(sides().map(|side| &side.agent)))
            .paths(distinct(sides().map(|side| &side.path)))
            .symbols(&symbols)
            .words(distinct(words).chain(["collision"]))
    }

    fn with_contract(self, contract: &Contract) -> Self {
        let change = &contract.change;
        self.agents(&contract.author)
            .symbols([&Symbol::at(&change.defined_in, &change.symbol)])
            .words(&contract.place.branch)
    }

    fn agents<'a>(mut self, agents: impl IntoIterator<Item = &'a AgentId>) -> Self {
        add_new(&mut self.agents, agents);
        self
    }

    fn paths<'a>(mut self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Self {
        add_new(&mut self.paths, paths);
        self
    }

    /// With the files that they are in.
    fn symbols<'a>(mut self, symbols: impl IntoIterator<Item = &'a Symbol>) -> Self {
        for symbol in symbols {
            add_new(&mut self.symbols, [symbol]);
            add_new(&mut self.paths, &symbol.path());
        }
        self
    }

    fn targets(self, targets: &[Target]) -> Self {
        self.symbols(targets.iter().map(|target| &target.symbol))
    }

    fn names(mut self, names: &[SymbolName]) -> Self {
        self.symbols.extend(names.iter().map(|name| Symbol::from(&**name)));
        self
    }

    fn words(mut self, words: impl IntoIterator<Item = impl Display>) -> Self {
        self.words.extend(words.into_iter().map(|word| word.to_string()));
        self
    }
}

fn add_new<'a, T: Clone + PartialEq + 'a>(known: &mut Vec<T>, more: impl IntoIterator<Item = &'a T>) {
    for value in more {
        if !known.contains(value) {
            known.push(value.clone());
        }
    }
}

fn distinct<T: Copy + Eq + Hash>(values: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut seen = FxHashSet::default();
    values.filter(move |value| seen.insert(*value))
}
