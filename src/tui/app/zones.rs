//! Hot zones, arranged as a tree of folders.

use std::collections::{BTreeMap, BTreeSet};

use crate::protocol::{AgentId, Confidence, RepoPath, Timestamp};
use crate::room::HotZone;

/// The tree shows the hottest zones only. The filter reaches the rest.
const MAX_ZONES: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct ZoneNode {
    pub path: RepoPath,
    pub is_folder: bool,
    pub agents: Vec<AgentId>,
    pub edits: u32,
    pub last: Timestamp,
    pub confidence: Option<Confidence>,
    pub settled: bool,
    /// Hottest first.
    pub children: Vec<RepoPath>,
}

#[derive(Debug, Clone, Default)]
pub struct ZoneTree {
    nodes: BTreeMap<RepoPath, ZoneNode>,
    pub roots: Vec<RepoPath>,
    /// With those that the tree leaves out.
    pub total: usize,
}

impl ZoneNode {
    pub fn of(zone: HotZone) -> Self {
        let HotZone { path, is_folder, agents, edits, last, confidence, settled } = zone;
        Self { path, is_folder, agents, edits, last, confidence, settled, children: Vec::new() }
    }
}

impl ZoneTree {
    /// `ranked` is hottest first. Each zone goes under the nearest folder that is hot too.
    pub fn of(ranked: Vec<ZoneNode>) -> Self {
        let total = ranked.len();
        let order: Vec<_> = ranked.iter().take(MAX_ZONES).map(|zone| zone.path.clone()).collect();
        let nodes = ranked.into_iter().take(MAX_ZONES).map(|zone| (zone.path.clone(), zone)).collect();
        let mut tree = Self { nodes, roots: Vec::new(), total };
        for path in order {
            let mut folders = std::iter::successors(path.parent(), RepoPath::parent);
            let parent = folders.find(|folder| tree.nodes.contains_key(folder));
            match parent.and_then(|folder| tree.nodes.get_mut(&folder)) {
                Some(parent) => parent.children.push(path),
                None => tree.roots.push(path),
            }
        }
        tree
    }

    pub fn node(&self, path: &RepoPath) -> Option<&ZoneNode> {
        self.nodes.get(path)
    }

    pub fn most_edits(&self) -> u32 {
        self.nodes.values().map(|node| node.edits).max().unwrap_or(0)
    }

    /// Top to bottom, without what is inside a folded folder.
    pub fn visible(&self, folded: &BTreeSet<RepoPath>) -> Vec<RepoPath> {
        let mut pending: Vec<_> = self.roots.iter().rev().collect();
        let mut paths = Vec::new();
        while let Some(path) = pending.pop() {
            paths.push(path.clone());
            if let Some(node) = self.node(path).filter(|_| !folded.contains(path)) {
                pending.extend(node.children.iter().rev());
            }
        }
        paths
    }
}
