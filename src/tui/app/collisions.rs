//! Collisions, grouped by who meets. Several agents that all meet in one file are one row.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::protocol::{AgentId, CollisionId, Rows};

#[derive(Debug, Clone, Default)]
pub struct Meetings {
    /// Worst first. Each has who meets, and the collision that stands for each of its rows.
    pub groups: Vec<(Vec<AgentId>, Vec<CollisionId>)>,
    /// For a row of several pairs: all of its collisions, with the one that stands for it first.
    pub pairs: BTreeMap<CollisionId, Vec<CollisionId>>,
    /// Worst first.
    pub settled: Vec<CollisionId>,
}

impl Meetings {
    pub fn of(rows: &Rows) -> Self {
        // There may be thousands: each is read once, and only its rank is sorted.
        let mut files = FxHashMap::<_, (Vec<(_, &CollisionId)>, FxHashSet<&AgentId>)>::default();
        for (index, row) in rows.collisions.values().filter(|row| row.settled.is_none()).enumerate() {
            let (ranked, agents) = files.entry((&row.a.path, &row.b.path, row.merge)).or_default();
            ranked.push(((row.merge, Reverse((row.rating.confidence, row.opened)), index), &row.id));
            agents.extend([&row.a.agent, &row.b.agent]);
        }
        let mut files: Vec<_> = files.into_values().collect();
        files.iter_mut().for_each(|(ranked, _)| ranked.sort_unstable_by_key(|(rank, _)| *rank));
        files.sort_unstable_by_key(|(ranked, _)| ranked[0].0);
        let (mut meetings, mut places) = (Self::default(), FxHashMap::default());
        for (collisions, agents) in files {
            let mut agents = Vec::from_iter(agents);
            agents.sort_unstable();
            let first = collisions[0].1;
            let place = *places.entry(agents.clone()).or_insert(meetings.groups.len());
            if place == meetings.groups.len() {
                meetings.groups.push((agents.into_iter().cloned().collect(), Vec::new()));
            }
            meetings.groups[place].1.push(first.clone());
            if collisions.len() > 1 {
                meetings.pairs.insert(first.clone(), collisions.iter().map(|&(_, id)| id.clone()).collect());
            }
        }
        let mut settled: Vec<_> = rows.collisions.values().filter(|row| row.settled.is_some()).collect();
        settled.sort_by_key(|row| (row.merge, Reverse((row.rating.confidence, row.opened))));
        Self { settled: settled.into_iter().map(|row| row.id.clone()).collect(), ..meetings }
    }
}
