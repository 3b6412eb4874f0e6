//! Where each head stands against the base, from three git processes however many heads there are.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use crate::checkout::{GitError, Objects};
use crate::protocol::{CommitId, Timestamp};

#[derive(Debug, Clone)]
pub struct Node {
    pub tree: CommitId,
    pub time: Timestamp,
    pub parents: Vec<CommitId>,
}

type Graph = HashMap<CommitId, Node>;

#[derive(Debug, Default)]
pub struct History {
    pub base: CommitId,
    /// `None` for a head that shares no history with the base.
    pub positions: HashMap<CommitId, Option<Position>>,
    /// The commits that the base lacks.
    own: Graph,
    /// The base's commits, back to one that every head has.
    shared: Graph,
}

#[derive(Debug, Clone)]
pub struct Position {
    /// Its commits that the base lacks.
    pub own: HashSet<CommitId>,
    pub behind: usize,
    /// The latest commit that it shares with the base.
    pub fork: CommitId,
}

impl History {
    pub fn read(objects: &Objects, base: &CommitId, heads: &BTreeSet<CommitId>) -> Result<Self, GitError> {
        let others =
            heads.iter().filter(|head| *head != base).map(|head| format!("{head}\n")).collect::<String>();
        let own = if others.is_empty() { Graph::new() } else { list(objects, format!("{others}^{base}\n"))? };
        let walks: Vec<_> = heads.iter().map(|head| (head, walk(&own, [head]))).collect();
        let forks: BTreeSet<&str> =
            walks.iter().flat_map(|(_, walk)| &walk.exits).map(|fork| &***fork).collect();
        let oldest = match forks.len() {
            0 => Some(base.to_string()),
            1 => forks.first().map(|fork| (*fork).to_owned()),
            _ => objects.git(&["merge-base", "--octopus"]).args(&forks).line()?,
        };
        let floor = oldest.map(|oldest| format!("{oldest}^!\n")).unwrap_or_default();
        let shared = list(objects, format!("{base}\n{floor}"))?;

        // Most heads leave the base at one of a few commits.
        let mut known: HashMap<BTreeSet<&CommitId>, Option<(usize, CommitId)>> = HashMap::new();
        let mut positions = HashMap::new();
        for (head, Walk { inside, exits }) in walks {
            let found = known.entry(exits).or_insert_with_key(|exits| behind_and_fork(&shared, exits));
            let own = inside.into_iter().cloned().collect();
            positions
                .insert(head.clone(), found.clone().map(|(behind, fork)| Position { own, behind, fork }));
        }
        Ok(Self { base: base.clone(), positions, own, shared })
    }

    pub fn position(&self, head: &CommitId) -> Option<&Position> {
        self.positions.get(head)?.as_ref()
    }

    /// Any head, any fork, or the base.
    pub fn node(&self, commit: &CommitId) -> Option<&Node> {
        self.own.get(commit).or_else(|| self.shared.get(commit))
    }

    pub fn tree(&self, commit: &CommitId) -> CommitId {
        self.node(commit).map(|node| node.tree.clone()).unwrap_or_default()
    }

    /// The base's commits that `fork` lacks, oldest first.
    pub fn since(&self, fork: &CommitId) -> Vec<(&CommitId, &Node)> {
        let older = walk(&self.shared, [fork]).inside;
        let mut newer: Vec<_> = self.shared.iter().filter(|(commit, _)| !older.contains(commit)).collect();
        // Commits of one second, as a rebase makes them, are in order only by their parents.
        let line =
            std::iter::successors(Some(&self.base), |commit| self.shared.get(*commit)?.parents.first());
        let depths: HashMap<&CommitId, usize> = line.take(newer.len()).zip(0..).collect();
        newer.sort_by_key(|(commit, node)| (node.time, Reverse(depths.get(commit)), *commit));
        newer
    }

    /// Whether the base took `commit` in through a merge, and never stood on it.
    pub fn was_merged(&self, commit: &CommitId) -> bool {
        let first_parent = |commit: &&CommitId| self.shared.get(*commit)?.parents.first();
        !std::iter::successors(Some(&self.base), first_parent).any(|on_line| on_line == commit)
    }
}

fn behind_and_fork(shared: &Graph, exits: &BTreeSet<&CommitId>) -> Option<(usize, CommitId)> {
    let nodes = exits.iter().filter_map(|exit| Some((*exit, shared.get(*exit)?)));
    let superseded = walk(shared, nodes.clone().flat_map(|(_, node)| &node.parents)).inside;
    let (fork, _) = nodes.filter(|(exit, _)| !superseded.contains(exit)).max_by_key(|(_, node)| node.time)?;
    Some((shared.len() - walk(shared, exits.iter().copied()).inside.len(), fork.clone()))
}

struct Walk<'a> {
    inside: HashSet<&'a CommitId>,
    /// Where it left the graph.
    exits: BTreeSet<&'a CommitId>,
}

fn walk<'a>(graph: &'a Graph, from: impl IntoIterator<Item = &'a CommitId>) -> Walk<'a> {
    let mut walk = Walk { inside: HashSet::new(), exits: BTreeSet::new() };
    let mut pending: Vec<&CommitId> = from.into_iter().collect();
    while let Some(commit) = pending.pop() {
        match graph.get(commit) {
            Some(node) if walk.inside.insert(commit) => pending.extend(&node.parents),
            Some(_) => {}
            None => _ = walk.exits.insert(commit),
        }
    }
    walk
}

fn list(objects: &Objects, revisions: String) -> Result<Graph, GitError> {
    let listing = objects.git(&["rev-list", "--format=%H %T %ct %P", "--stdin"]).input(revisions).text()?;
    let parse = |row: &str| {
        let mut words = row.split_whitespace();
        let (commit, tree, seconds) = (words.next()?, words.next()?, words.next()?.parse::<i64>().ok()?);
        let time = Timestamp(seconds.saturating_mul(1000));
        Some((commit.into(), Node { tree: tree.into(), time, parents: words.map(CommitId::from).collect() }))
    };
    Ok(listing.lines().filter_map(parse).collect())
}
