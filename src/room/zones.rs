//! Where work is crowded: hot files and folders, and contested symbols.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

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
    /// The worst that git says of those.
    pub merge: Option<Merge>,
    /// It had collisions, and each is settled.
    pub settled: bool,
}

/// The path itself, then each folder above it.
fn with_folders(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
}

/// Ranked by agents, then edits, then recency.
pub fn hot_zones(rows: &Rows) -> Vec<HotZone> {
    let mut touches: FxHashMap<&str, Vec<&Touch>> = FxHashMap::default();
    for touch in
        rows.touches.values().filter(|touch| !touch.outside_window && !rows.settings.ignores(&touch.path))
    {
        with_folders(&touch.path).for_each(|path| touches.entry(path).or_default().push(touch));
    }
    let mut zones: FxHashMap<&str, HotZone> = touches
        .into_iter()
        .filter_map(|(path, touches)| Some((path, HotZone::of(path, &touches)?)))
        .collect();
    // Thousands of collisions may lie in a few files, so each pair of files climbs its folders once.
    let mut in_files: FxHashMap<(&str, &str), HotZone> = FxHashMap::default();
    for Collision { a, b, rating, settled, merge, .. } in rows.collisions.values() {
        let open = settled.is_none().then_some((rating.confidence, *merge));
        in_files.entry((&a.path, &b.path)).or_default().add_collision(open);
    }
    for ((a, b), found) in in_files {
        for path in with_folders(a).skip_while(|path| with_folders(b).all(|other| other != *path)) {
            if let Some(zone) = zones.get_mut(path) {
                zone.add_collision(found.confidence.zip(found.merge));
            }
        }
    }
    let mut ranked: Vec<HotZone> = zones.into_values().collect();
    ranked.iter_mut().for_each(|zone| zone.settled &= zone.confidence.is_none());
    ranked
        .sort_by_cached_key(|zone| (Reverse((zone.agents.len(), zone.edits, zone.last)), zone.path.clone()));
    ranked
}

impl HotZone {
    /// `open` is `None` for a collision that is settled.
    fn add_collision(&mut self, open: Option<(Confidence, Merge)>) {
        self.settled |= open.is_none();
        if let Some((confidence, merge)) = open {
            self.confidence = self.confidence.max(Some(confidence));
            self.merge = Some(self.merge.map_or(merge, |worst| worst.min(merge)));
        }
    }

    /// `None` when the touches are all one agent's.
    fn of(path: &str, touches: &[&Touch]) -> Option<Self> {
        let first = touches.first().filter(|first| touches.iter().any(|touch| touch.agent != first.agent))?;
        let agents: FxHashSet<&AgentId> = touches.iter().map(|touch| &touch.agent).collect();
        let mut agents: Vec<AgentId> = agents.into_iter().cloned().collect();
        agents.sort_unstable();
        Some(Self {
            path: RepoPath::parse(path).ok()?,
            is_folder: *first.path != *path,
            agents,
            edits: touches.iter().map(|touch| touch.edits).fold(0, u32::saturating_add),
            last: touches.iter().map(|touch| touch.at).max()?,
            ..Self::default()
        })
    }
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
