//! Where work is crowded: hot files and folders, and contested symbols.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::protocol::*;

/// A file or folder that two or more agents edited in the window.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HotZone {
    pub path: RepoPath,
    pub is_folder: bool,
    pub agents: Vec<AgentId>,
    pub edits: u32,
    pub last: Timestamp,
    /// The highest among its open collisions.
    pub confidence: Option<Confidence>,
    /// It had collisions, and each is settled.
    pub settled: bool,
}

/// The path itself, then each folder above it.
fn with_folders(path: &RepoPath) -> impl Iterator<Item = RepoPath> {
    std::iter::successors(Some(path.clone()), RepoPath::parent)
}

/// Ranked by agents, then edits, then recency.
pub fn hot_zones(rows: &Rows) -> Vec<HotZone> {
    let mut zones: BTreeMap<RepoPath, (HotZone, BTreeSet<&AgentId>)> = BTreeMap::new();
    for touch in rows.touches.values().filter(|touch| !rows.settings.ignores(&touch.path)) {
        for path in with_folders(&touch.path) {
            let is_folder = path != touch.path;
            let (zone, agents) = zones.entry(path).or_default();
            zone.is_folder |= is_folder;
            zone.edits = zone.edits.saturating_add(touch.edits);
            zone.last = zone.last.max(touch.at);
            agents.insert(&touch.agent);
        }
    }
    zones.retain(|_, (_, agents)| agents.len() >= 2);
    for collision in rows.collisions.values() {
        for path in with_folders(&collision.a.path).filter(|path| path.covers(&collision.b.path)) {
            let Some((zone, _)) = zones.get_mut(&path) else { continue };
            match collision.settled {
                Some(_) => zone.settled = true,
                None => zone.confidence = zone.confidence.max(Some(collision.rating.confidence)),
            }
        }
    }
    let mut ranked: Vec<HotZone> = zones
        .into_iter()
        .map(|(path, (zone, agents))| HotZone {
            path,
            agents: agents.into_iter().cloned().collect(),
            settled: zone.settled && zone.confidence.is_none(),
            ..zone
        })
        .collect();
    ranked.sort_by_key(|zone| Reverse((zone.agents.len(), zone.edits, zone.last)));
    ranked
}

/// How contested one symbol has been.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SymbolDensity {
    pub symbol: Symbol,
    pub episodes: u32,
    /// Episodes of class B or C.
    pub conflicts: u32,
    pub agents: Vec<AgentId>,
    /// The share of its episodes that were conflicts, from 0 to 1.
    pub score: f64,
}

impl SymbolDensity {
    pub fn of<'a>(symbol: Symbol, episodes: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut density = Self { symbol, ..Self::default() };
        for episode in episodes {
            density.episodes += 1;
            density.conflicts += u32::from(episode.class > Some(Class::A));
            if !density.agents.contains(&episode.agent) {
                density.agents.push(episode.agent.clone());
            }
        }
        density.score = f64::from(density.conflicts) / f64::from(density.episodes.max(1));
        density
    }
}

impl Rows {
    /// The symbols of the window's episodes, most contested first.
    pub fn density(&self, now: Timestamp) -> Vec<SymbolDensity> {
        let start = now - self.settings.window();
        let mut episodes: BTreeMap<&Symbol, Vec<&Event>> = BTreeMap::new();
        for event in self.events.iter().filter(|event| event.class.is_some() && event.ts >= start) {
            event.targets.iter().for_each(|target| episodes.entry(&target.symbol).or_default().push(event));
        }
        let mut ranked: Vec<_> =
            episodes.into_iter().map(|(symbol, events)| SymbolDensity::of(symbol.clone(), events)).collect();
        ranked.sort_by_key(|density| Reverse((density.conflicts, density.episodes)));
        ranked
    }
}
