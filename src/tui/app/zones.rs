//! Hot zones, arranged as a tree of folders.

use std::collections::{BTreeMap, BTreeSet};

use crate::protocol::RepoPath;
use crate::room::HotZone;

/// The tree shows the hottest zones only. The filter reaches the rest.
const MAX_ZONES: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct ZoneTree {
    zones: BTreeMap<RepoPath, HotZone>,
    children: BTreeMap<RepoPath, Vec<RepoPath>>,
    pub roots: Vec<RepoPath>,
    /// With those that the tree leaves out.
    pub total: usize,
}

impl ZoneTree {
    /// `ranked` is hottest first. Each zone goes under the nearest folder that is hot too.
    pub fn of(ranked: Vec<HotZone>) -> Self {
        let total = ranked.len();
        let order: Vec<_> = ranked.iter().take(MAX_ZONES).map(|zone| zone.path.clone()).collect();
        let zones = ranked.into_iter().take(MAX_ZONES).map(|zone| (zone.path.clone(), zone)).collect();
        let mut tree = Self { zones, total, ..Self::default() };
        for path in order {
            let mut folders = std::iter::successors(path.parent(), RepoPath::parent);
            match folders.find(|folder| tree.zones.contains_key(folder)) {
                Some(parent) => tree.children.entry(parent).or_default().push(path),
                None => tree.roots.push(path),
            }
        }
        tree
    }

    pub fn zone(&self, path: &RepoPath) -> Option<&HotZone> {
        self.zones.get(path)
    }

    /// Hottest first.
    pub fn children(&self, path: &RepoPath) -> &[RepoPath] {
        self.children.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn most_edits(&self) -> u32 {
        self.zones.values().map(|zone| zone.edits).max().unwrap_or(0)
    }

    /// Top to bottom, without what is inside a folded folder.
    pub fn visible(&self, folded: &BTreeSet<RepoPath>) -> Vec<RepoPath> {
        let mut pending: Vec<_> = self.roots.iter().rev().collect();
        let mut paths = Vec::new();
        while let Some(path) = pending.pop() {
            paths.push(path.clone());
            if !folded.contains(path) {
                pending.extend(self.children(path).iter().rev());
            }
        }
        paths
    }
}
