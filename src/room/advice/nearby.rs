//! What a hook must look for in a large file before it can leave that file unparsed.

use std::collections::BTreeSet;

use crate::protocol::request::{Nearby, Rejection, WhatIsNear};
use crate::protocol::*;
use crate::room::ledger::Term;
use crate::room::{Room, Rule, agents, delivery, input};

/// Searching a file for more would cost as much as parsing it.
const MAX_NAMES: usize = 2_000;

impl Rule for WhatIsNear {
    fn apply(self, room: &mut Room) -> Result<Nearby, Rejection> {
        input::at_most("paths", &self.paths, input::MAX_FILES)?;
        let is_alone = |agent: &&Agent| {
            let settings = &room.rows().settings;
            settings.scope != MatchScope::Dir
                && delivery::undelivered(room, &agent.id).all(|message| message.audience == Audience::Person)
                && !self.paths.iter().any(|path| is_shared(room, agent, path))
        };
        let names = agents::recognise(room, &self.actor)
            .filter(is_alone)
            .map(|agent| names_in_play(room, agent, &self.paths))
            .filter(|names| names.len() <= MAX_NAMES);
        Ok(names.map_or(Nearby::Something, |names| {
            Nearby::OnlyNames(names.into_iter().map(Into::into).collect())
        }))
    }
}

/// Whether anyone else's work is in the file.
fn is_shared(room: &Room, agent: &Agent, path: &RepoPath) -> bool {
    let (rows, is_other) = (room.rows(), |id: &AgentId| !room.is_kin(agent, id));
    room.ledger.find::<Touch>(Term::path(path)).any(|touch| is_other(&touch.agent))
        || rows.holds.values().any(|hold| hold.path == *path && is_other(&hold.agent))
        || rows.claims.values().any(|claim| claim.paths.iter().any(|claimed| claimed.covers(path)))
        || rows.open_work_on(path).any(|work| Some(&work.branch) != agent.place.branch.as_ref())
        || rows
            .works
            .values()
            .any(|work| !work.place.shares_checkout(&agent.place) && work.file(path).is_some())
}

/// Every name by which a file that nobody else has changed can still meet someone's work or a decision.
fn names_in_play<'a>(room: &'a Room, agent: &Agent, paths: &[RepoPath]) -> BTreeSet<&'a str> {
    let (rows, mut names) = (room.rows(), BTreeSet::new());
    let is_ours = |file: &RepoPath| paths.iter().any(|path| file.covers(path));
    for touch in
        rows.touches.values().filter(|touch| !touch.outside_window && !room.is_kin(agent, &touch.agent))
    {
        let changed =
            touch.symbols.iter().filter(|change| change.exported && change.kind != ChangeKind::Added);
        for change in changed {
            names.extend(change.name.split('.').take(1).chain(module_name(&touch.path)));
        }
        let imports = touch.imports.iter().filter(|import| import.from.as_ref().is_none_or(is_ours));
        names.extend(imports.flat_map(|import| import.name.split('.').take(1)));
    }
    let intents = rows.intents.values().filter(|intent| !room.is_kin(agent, &intent.agent));
    let symbols = (intents.flat_map(|intent| &intent.targets).map(|target| &target.symbol))
        .chain(rows.leases.values().flat_map(|lease| &lease.scope))
        .chain(rows.standing.values().flat_map(|decision| &decision.symbols))
        .chain(rows.escalations.values().flat_map(|escalation| &escalation.symbols));
    names.extend(symbols.map(Symbol::last_segment));
    names.extend(
        rows.claims.values().flat_map(|claim| &claim.symbols).flat_map(|name| name.split('.').take(1)),
    );
    names
}

/// A default export is imported under any name, but never without this one.
fn module_name(file: &RepoPath) -> Option<&str> {
    let mut parts = file.rsplit('/');
    let stem = parts.next()?.split('.').next();
    if stem == Some("index") { parts.next() } else { stem }
}
