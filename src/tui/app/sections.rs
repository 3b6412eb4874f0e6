//! Which entries each pane lists, in which sections and order.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashMap;

use super::App;
use super::branches::Clash;
use super::entry::Entry;
use super::facets::Facets;
use super::filter::Filter;
use super::list::Sort;
use super::model::Model;
use super::panes::Pane;
use crate::overview::RoomSummary;
use crate::protocol::{Agent, Handling, Intent, LeaseState, Presence, Stage, Timestamp};
use crate::protocol::{BranchState, CloneId, CollisionId, Work, WorkKind};

/// Entries under a heading, if it has one.
type Section = (Cow<'static, str>, Vec<Entry>);

impl App {
    pub fn needs_you_elsewhere(&self, room: &RoomSummary) -> bool {
        Some(&room.address) != self.session.address.as_ref()
            && matches!(&room.counts, Some(Ok(counts)) if counts.needs_you > 0)
    }

    /// The entries of `pane`, filtered and sorted, and how many the filter hides.
    pub fn entries_of(&self, pane: Pane) -> (Vec<Entry>, usize) {
        let (room, sort) = (&self.room, self.list(pane).sort);
        let filter = Filter::parse(self.filter_text());
        let facets =
            |entry: &Entry| room.thing(entry).map(|thing| Facets::of(&thing, &room.rows)).unwrap_or_default();
        let (mut entries, mut hidden) = (Vec::new(), 0);
        for (heading, mut section) in self.sections(pane) {
            // The tree and the map are built from what the filter admits.
            if !filter.is_empty() && !matches!(pane, Pane::Zones | Pane::Map) {
                hidden += section.extract_if(.., |entry| !filter.admits(&facets(entry), &room.rows)).count();
            }
            match sort {
                Sort::Rank => {}
                Sort::Time => section.sort_by_cached_key(|entry| Reverse(facets(entry).at)),
                Sort::Name => section.sort_by_cached_key(|entry| {
                    let Facets { agents, paths, .. } = facets(entry);
                    let path = paths.into_iter().next().filter(|_| pane != Pane::Agents);
                    (path, agents.first().map(|agent| room.rows.name_of(agent)))
                }),
            }
            if !heading.is_empty() && !section.is_empty() {
                entries.push(Entry::Heading(heading.into(), section.len()));
            }
            entries.extend(section);
        }
        (entries, hidden)
    }

    fn sections(&self, pane: Pane) -> Vec<Section> {
        let room = &self.room;
        let queue = || room.queue.iter().map(|item| Entry::Queued(item.id.clone())).collect();
        let only = |entries| vec![("".into(), entries)];
        match pane {
            Pane::Queue => only(queue()),
            Pane::Agents => {
                let mut agents: Vec<_> = agents(room, self.now).collect();
                agents.sort_by_cached_key(|agent| {
                    !(self.is_unread(agent) || self.finished.just_read.contains(&agent.id))
                });
                only(agents.into_iter().map(|agent| Entry::Agent(agent.id.clone())).collect())
            }
            Pane::Zones => only(room.zones.visible(&self.folded).into_iter().map(Entry::Zone).collect()),
            Pane::Feed => only(feed(room)),
            Pane::Timeline => only(room.events().iter().rev().map(|event| Entry::Event(event.seq)).collect()),
            Pane::Rooms => {
                let mut rooms: Vec<_> = room.rooms.iter().collect();
                rooms.sort_by_key(|known| !self.needs_you_elsewhere(known));
                only(rooms.into_iter().map(|known| Entry::Room(known.address.clone())).collect())
            }
            Pane::Audit => only(room.audit().iter().rev().map(|entry| Entry::Audit(entry.seq)).collect()),
            Pane::Threads => only(room.notes().iter().rev().map(|note| Entry::Note(note.seq)).collect()),
            Pane::Map => only(room.graph.order().into_iter().map(Entry::Agent).collect()),
            Pane::Decide => [("Needs you".into(), queue())].into_iter().chain(decisions(room)).collect(),
            Pane::Collisions => collisions(room),
            Pane::Branches => branches(room, self.session.clone.as_ref()),
            Pane::Radar => radar(room),
            Pane::Work => work(room),
            Pane::Digest => Vec::new(),
        }
    }
}

/// Those that are here first, in the order they came, so that rows keep their places.
pub fn agents(room: &Model, now: Timestamp) -> impl Iterator<Item = &Agent> {
    let rank = |agent: &Agent| match room.rows.presence(agent, now) {
        Presence::Ended => 3,
        _ if agent.product.is_pseudo() => 2,
        Presence::Idle | Presence::NoSignal => 1,
        _ => 0,
    };
    // The room gives the base an agent, so that it can be a side of a collision.
    let is_base = |agent: &Agent| room.rows.work_of(agent).is_some_and(|work| work.kind == WorkKind::Base);
    let mut agents: Vec<_> = room.rows.agents.values().filter(|agent| !is_base(agent)).collect();
    agents.sort_by_cached_key(|agent| (rank(agent), agent.joined));
    agents.into_iter()
}

/// Events and milestones, newest first.
fn feed(room: &Model) -> Vec<Entry> {
    let (mut milestones, mut entries) = (room.milestones().0.iter().rev().peekable(), Vec::new());
    for event in room.events().iter().rev() {
        let later = std::iter::from_fn(|| milestones.next_if(|milestone| milestone.at >= event.ts));
        entries.extend(later.map(|milestone| Entry::Milestone(milestone.id)));
        entries.push(Entry::Event(event.seq));
    }
    entries.extend(milestones.map(|milestone| Entry::Milestone(milestone.id)));
    entries
}

fn ranked<'a, T: 'a, K: Ord>(
    rows: impl IntoIterator<Item = &'a T>,
    key: impl Fn(&T) -> K,
    entry: impl Fn(&T) -> Entry,
) -> Vec<Entry> {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_cached_key(|row| key(row));
    rows.into_iter().map(entry).collect()
}

fn decisions(Model { rows, .. }: &Model) -> [Section; 2] {
    let decided = rows.escalations.values().filter(|escalation| !escalation.is_open());
    [
        (
            "Decided".into(),
            ranked(
                decided,
                |row| Reverse(row.decision.as_ref().map(|decision| decision.at)),
                |row| Entry::Escalation(row.id.clone()),
            ),
        ),
        (
            "Standing decisions".into(),
            ranked(rows.standing.values(), |row| Reverse(row.at), |row| Entry::Standing(row.id.clone())),
        ),
    ]
}

fn collisions(Model { rows, meetings, .. }: &Model) -> Vec<Section> {
    let is_open = |id: &&CollisionId| rows.collisions.get(id).is_some_and(|row| row.settled.is_none());
    let mut known = HashMap::new();
    let open = meetings.groups.iter().map(|(agents, ids)| {
        let mut name_of = |agent| known.entry(agent).or_insert_with(|| rows.name_of(agent)).clone();
        let mut names: Vec<_> = agents.iter().map(&mut name_of).collect();
        let last = names.pop().unwrap_or_default();
        (
            format!("{} and {last}", names.join(", ")).into(),
            ids.iter().filter(is_open).cloned().map(Entry::Collision).collect(),
        )
    });
    let settled = meetings.settled.iter().cloned().map(Entry::Collision).collect();
    open.chain([("Settled".into(), settled)]).collect()
}

/// This clone's in the order to land them, then the rest of it, the files that clash, and other clones' work.
fn branches(Model { rows, order, .. }: &Model, clone: Option<&CloneId>) -> Vec<Section> {
    // A checkout of the base that holds nothing is no line of work.
    let is_work = |work: &&Work| {
        work.kind != WorkKind::Base
            && (work.place.branch != work.base || !work.files.is_empty() || work.problem.is_some())
    };
    let section = |is_own: bool| {
        let chosen =
            rows.works.values().filter(is_work).filter(|work| (work.place.clone.as_ref() == clone) == is_own);
        let rank = |work: &Work| {
            let number = order.get(&work.id).map_or(usize::MAX, |turn| turn.number);
            (
                number,
                work.state == BranchState::Stale,
                work.state == BranchState::Empty,
                work.place.branch.clone(),
            )
        };
        ranked(chosen, rank, |work| Entry::Branch(work.id.clone()))
    };
    let clashes = Clash::all(rows)
        .into_iter()
        .map(|Clash { a, b, file }| Entry::Clash(a.id.clone(), b.id.clone(), file.path.clone()));
    vec![
        ("".into(), section(true)),
        ("Do not merge cleanly".into(), clashes.collect()),
        ("In other clones".into(), section(false)),
    ]
}

fn radar(Model { rows, .. }: &Model) -> Vec<Section> {
    let rank = |handling, at| (handling != Handling::Open, Reverse(at));
    let harmless =
        rows.contracts.values().filter(|row| !rows.breaks.values().any(|found| found.contract == row.id));
    vec![
        (
            "Breaks".into(),
            ranked(
                rows.breaks.values(),
                |row| rank(row.handling, row.at),
                |row| Entry::Break(row.id.clone()),
            ),
        ),
        (
            "Rewritten by a command".into(),
            ranked(
                rows.rewrites.values(),
                |row| rank(row.handling, row.at),
                |row| Entry::Rewrite(row.id.clone()),
            ),
        ),
        (
            "Merge order".into(),
            ranked(
                rows.merge_orders.values(),
                |row| row.at,
                |row| Entry::MergeOrder(row.first.clone(), row.second.clone()),
            ),
        ),
        (
            "Changed, with no break found".into(),
            ranked(harmless, |row| Reverse(row.at), |row| Entry::Contract(row.id.clone())),
        ),
    ]
}

/// What agents declared comes first, as holds can run to thousands.
fn work(Model { rows, density, .. }: &Model) -> Vec<Section> {
    let intents = |declared: bool| {
        let chosen = rows.intents.values().filter(|row| (row.stage == Stage::Declared) == declared);
        let joined = |row: &Intent| rows.agents.get(&row.agent).map(|agent| agent.joined);
        ranked(chosen, joined, |row| Entry::Intent(row.id.clone()))
    };
    let leases = ranked(
        rows.leases.values().filter(|lease| lease.is_live()),
        |row| (row.state != LeaseState::Granted, Reverse(row.priority), row.seq),
        |row| Entry::Lease(row.id.clone()),
    );
    let holds = ranked(
        rows.holds.values(),
        |row| row.since,
        |row| Entry::Hold(row.checkout.clone(), row.path.clone()),
    );
    vec![
        ("Declared intents".into(), intents(true)),
        ("Leases".into(), leases),
        (
            "Claims".into(),
            ranked(rows.claims.values(), |row| row.created, |row| Entry::Claim(row.id.clone())),
        ),
        ("Episodes in flight".into(), intents(false)),
        ("Conflict density".into(), density.iter().map(|row| Entry::Density(row.symbol.clone())).collect()),
        ("Holds".into(), holds),
        ("Ignored paths".into(), rows.settings.ignored_paths.iter().cloned().map(Entry::Ignored).collect()),
    ]
}
