//! The radar in one work tree: the contracts that it changes, and its uses that others' changes break.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use similar::{Algorithm, DiffTag, TextDiff};

use super::assignment::Duty;
use super::edits::HOOKS_FIRST;
use super::line::Line;
use super::scene::Scene;
use crate::checkout::Checkout;
use crate::protocol::request::{FoundBreak, PublishContracts, ReportBlastRadius, ReportBreaks};
use crate::protocol::{
    CommitId, Contract, ContractChange, ContractId, EscalationId, Place, RepoPath, Rows, Seq, UseSite,
};
use crate::radar::{self, Cache};

const MAX_CONTRACTS: usize = 200;
const MAX_USES: usize = 200;
const DIFF_DEADLINE: Duration = Duration::from_millis(200);

type Changes = Vec<(ContractChange, Option<CommitId>)>;

/// Each part is `None` until it is worked out for the tree as it stands.
#[derive(Default)]
pub struct Radar {
    changes: Option<Changes>,
    published: Option<Changes>,
    /// The contracts that were searched for, and what was found.
    searched: Option<(Vec<Contract>, Vec<FoundBreak>)>,
    /// What was last sent, and the latest edit here by then.
    reported: Option<(Vec<FoundBreak>, Option<Seq>)>,
    measured: HashSet<EscalationId>,
}

impl Radar {
    /// The tree or a branch has changed.
    pub fn invalidate(&mut self) {
        (self.changes, self.searched) = (None, None);
    }

    pub fn run(&mut self, scene: &Scene, line: &Line, cache: &mut Cache, clone: &[Checkout]) {
        // Half way through a merge, a tree's contracts and uses are nobody's intention.
        if !scene.status.is_mid_operation && !is_losing_files(scene) {
            self.publish(scene, line, cache);
            self.search(scene, line, cache, clone);
        }
        self.measure_blast_radius(scene, line, cache);
    }

    fn publish(&mut self, scene: &Scene, line: &Line, cache: &mut Cache) {
        if self.changes.is_none() {
            self.changes = radar::changed_contracts(scene.checkout, cache).ok();
            self.published = None;
        }
        let Some(changes) = &self.changes else { return };
        let stored: Vec<&Contract> =
            scene.rows.contracts.values().filter(|contract| is_ours(scene, contract)).collect();
        let is_shareable = |(change, commit): &&(ContractChange, Option<CommitId>)| {
            scene.hand_edits
                || commit.is_some()
                || stored.iter().any(|contract| contract.change.is_same_as(change))
                || scene
                    .rows
                    .touches_of(&change.defined_in)
                    .any(|touch| scene.is_here(touch.place.checkout.as_ref()))
        };
        let merged = stored.iter().filter(|contract| awaits_an_heir(scene, contract, changes));
        let merged: Changes = merged.map(|it| (it.change.clone(), it.commit.clone())).collect();
        let changes: Changes =
            changes.iter().filter(is_shareable).cloned().chain(merged).take(MAX_CONTRACTS).collect();
        let is_stored = |(change, commit): &(ContractChange, Option<CommitId>)| {
            (stored.iter()).any(|it| it.change == *change && it.commit == *commit)
        };
        if self.published.as_ref() == Some(&changes)
            || (changes.len() == stored.len() && changes.iter().all(is_stored))
        {
            return;
        }
        // The room finds a change's author by the report of the edit, which comes first.
        if changes.iter().any(|change| !is_stored(change) && scene.is_being_edited(&change.0.defined_in)) {
            return;
        }
        let request = PublishContracts {
            developer: scene.developer.clone(),
            place: scene.status.place.clone(),
            changes,
        };
        if line.send(&request) {
            self.published = Some(request.changes);
        }
    }

    fn search(&mut self, scene: &Scene, line: &Line, cache: &mut Cache, clone: &[Checkout]) {
        let contracts = distinct_contracts(scene);
        if self.searched.as_ref().is_none_or(|(searched, _)| *searched != contracts) {
            self.searched = find_breaks(scene, &contracts, cache, clone).map(|found| (contracts, found));
        }
        let Some((_, found)) = &self.searched else { return };
        // Which uses matter, and to whom, depends on the files that agents here work on.
        let touches =
            scene.rows.touches.values().filter(|touch| scene.is_here(touch.place.checkout.as_ref()));
        let report = (found.clone(), touches.map(|touch| touch.seq).max().filter(|_| !found.is_empty()));
        let has_stored =
            scene.rows.breaks.values().any(|stored| scene.is_here(stored.place.checkout.as_ref()));
        let is_known = self.reported.as_ref().map_or(found.is_empty() && !has_stored, |last| *last == report);
        let request = || ReportBreaks {
            developer: scene.developer.clone(),
            place: scene.status.place.clone(),
            found: found.clone(),
        };
        if !is_known && line.send(&request()) {
            self.reported = Some(report);
        }
    }

    fn measure_blast_radius(&mut self, scene: &Scene, line: &Line, cache: &mut Cache) {
        self.measured.retain(|id| scene.rows.escalations.contains_key(id));
        for escalation in
            scene.rows.escalations.values().filter(|it| it.is_open() && it.blast_radius.is_none())
        {
            let is_party =
                [&escalation.a, &escalation.b].iter().any(|side| scene.is_here(side.place.checkout.as_ref()));
            if !is_party || self.measured.contains(&escalation.id) {
                continue;
            }
            let Ok(mut uses) = radar::dependents(scene.checkout, &escalation.symbols, cache) else {
                continue;
            };
            uses.truncate(MAX_USES);
            if line.send(&ReportBlastRadius {
                developer: scene.developer.clone(),
                escalation: escalation.id.clone(),
                uses,
            }) {
                self.measured.insert(escalation.id.clone());
            }
        }
    }
}

/// Takes back what no work tree of this clone stands for any longer: all of a deleted branch, and
/// the uncommitted changes of one that is no longer checked out.
pub fn withdraw_abandoned(duty: &Duty, rows: &Rows, line: &Line, clone: &[Checkout]) {
    let (id, mut places) = (duty.checkout.clone_id(), clone.iter().map(Checkout::place).collect::<Vec<_>>());
    for Contract { place, .. } in rows.contracts.values() {
        if place.clone.as_ref() != Some(&id) || places.contains(place) {
            continue;
        }
        places.push(place.clone());
        let tip =
            place.branch.as_ref().and_then(|branch| duty.checkout.resolve(&format!("refs/heads/{branch}")));
        let all: Vec<&Contract> = rows.contracts.values().filter(|other| other.place == *place).collect();
        let lasting = all.iter().filter(|contract| tip.is_some() && contract.commit.is_some());
        let changes: Changes =
            lasting.map(|contract| (contract.change.clone(), contract.commit.clone())).collect();
        if changes.len() < all.len() {
            line.send(&PublishContracts { developer: duty.developer.clone(), place: place.clone(), changes });
        }
    }
    let trees: Vec<_> = clone.iter().map(|tree| Some(tree.id())).collect();
    let mut removed: Vec<&Place> = rows.breaks.values().map(|found| &found.place).collect();
    removed.retain(|place| place.clone.as_ref() == Some(&id) && !trees.contains(&place.checkout));
    for place in removed {
        line.send(&ReportBreaks {
            developer: duty.developer.clone(),
            place: place.clone(),
            found: Vec::new(),
        });
    }
}

/// A worktree that is being removed loses its files one by one, and that removes no contract.
fn is_losing_files(scene: &Scene) -> bool {
    let is_losing =
        scene.status.dirty.iter().any(|(path, stamp)| {
            let is_reported =
                || scene.rows.touches_of(path).any(|it| scene.is_here(it.place.checkout.as_ref()));
            stamp.is_missing() && stamp.age() < HOOKS_FIRST && !is_reported()
        }) && scene.status.dirty.values().all(|stamp| stamp.is_missing() || stamp.age() >= HOOKS_FIRST);
    if is_losing {
        scene.look_again_in(HOOKS_FIRST / 4);
    }
    is_losing
}

/// A merged change is no longer its branch's own, yet it breaks others as before. So it stays until a
/// checkout of the default branch publishes it.
fn awaits_an_heir(scene: &Scene, contract: &Contract, current: &Changes) -> bool {
    let (checkout, Contract { change, commit, .. }) = (scene.checkout, contract);
    let is_superseded = |(other, _): &(ContractChange, _)| {
        other.symbol == change.symbol && other.defined_in == change.defined_in
    };
    let is_heir = |other: &Contract| other.id != contract.id && other.change.is_same_as(change);
    let is_merged = |commit: &CommitId| {
        checkout.default_branch().is_some_and(|default| checkout.branch() != Some(default))
            && checkout.fork_point().is_some_and(|fork| checkout.is_ancestor(commit, &fork))
    };
    !current.iter().any(is_superseded)
        && !scene.rows.contracts.values().any(is_heir)
        && commit.as_ref().is_some_and(is_merged)
}

fn is_ours(scene: &Scene, contract: &Contract) -> bool {
    contract.place == scene.status.place
}

/// A change that was merged around is published by each checkout that has it. Ours stands for them
/// all, or else the first.
fn distinct_contracts(scene: &Scene) -> Vec<Contract> {
    let mut all: Vec<&Contract> = scene.rows.contracts.values().collect();
    all.sort_by_key(|contract| (!is_ours(scene, contract), contract.at));
    let mut seen = HashSet::new();
    all.retain(|Contract { change, .. }| seen.insert((&change.defined_in, &change.symbol, &change.after)));
    all.into_iter().cloned().collect()
}

fn find_breaks(
    scene: &Scene,
    contracts: &[Contract],
    cache: &mut Cache,
    clone: &[Checkout],
) -> Option<Vec<FoundBreak>> {
    if contracts.is_empty() {
        return Some(Vec::new());
    }
    let changes: Vec<ContractChange> = contracts.iter().map(|contract| contract.change.clone()).collect();
    let uses = radar::broken_uses(scene.checkout, &changes, cache).ok()?;
    let trunk = uses.iter().any(|uses| !uses.is_empty()).then(|| trunk_base(scene, clone)).flatten();
    let mut own_lines = OwnLines::default();
    let mut found = BTreeMap::<ContractId, FoundBreak>::new();
    for (contract, mut uses) in contracts.iter().zip(uses).filter(|(_, uses)| !uses.is_empty()) {
        let commit = contract.commit.as_ref().and_then(|commit| scene.checkout.resolve(commit));
        if !is_ours(scene, contract) {
            let shared = shared_base(scene, contract, commit.as_ref(), clone);
            let on_trunk = trunk.as_ref().filter(|(place, _)| *place != contract.place).map(|(_, base)| base);
            for base in shared.iter().chain(on_trunk) {
                uses.retain(|site| own_lines.include(scene.checkout, base, site));
            }
        }
        uses.truncate(MAX_USES);
        let reachable = commit.is_some_and(|commit| !scene.checkout.contains(&commit));
        found.insert(contract.id.clone(), FoundBreak { contract: contract.id.clone(), uses, reachable });
    }
    Some(found.into_values().filter(|found| !found.uses.is_empty()).collect())
}

/// The other worktree that has the default branch, and the latest commit shared with it. It reports
/// the uses that were merged there, so that each branch that has caught up need not.
fn trunk_base(scene: &Scene, clone: &[Checkout]) -> Option<(Place, CommitId)> {
    let default = scene.checkout.default_branch()?;
    let trunk =
        clone.iter().find(|tree| *tree != scene.checkout && tree.branch().as_ref() == Some(&default))?;
    Some((trunk.place(), scene.checkout.merge_base(scene.status.head.as_ref()?, &trunk.head()?)?))
}

/// The latest commit that this checkout shares with the one that changed the contract.
fn shared_base(
    scene: &Scene,
    contract: &Contract,
    commit: Option<&CommitId>,
    clone: &[Checkout],
) -> Option<CommitId> {
    let checkout = scene.checkout;
    let neighbour = clone.iter().find(|tree| tree.place() == contract.place);
    let pushed = |branch| checkout.resolve(&format!("refs/remotes/origin/{branch}"));
    let theirs = (neighbour.and_then(Checkout::head))
        .or_else(|| commit.cloned())
        .or_else(|| pushed(contract.place.branch.clone()?))
        .or_else(|| pushed(checkout.default_branch()?));
    theirs
        .and_then(|theirs| checkout.merge_base(scene.status.head.as_ref()?, &theirs))
        .or_else(|| checkout.fork_point())
}

/// The lines that a checkout has written since a commit. The other side has every older use too,
/// and those are for it to mend.
#[derive(Default)]
struct OwnLines(HashMap<(CommitId, RepoPath), HashSet<usize>>);

impl OwnLines {
    fn include(&mut self, checkout: &Checkout, base: &CommitId, site: &UseSite) -> bool {
        let lines = self.0.entry((base.clone(), site.path.clone())).or_insert_with(|| {
            let [before, after] = [checkout.blob(base, &site.path), checkout.read(&site.path)].map(|bytes| {
                String::from_utf8_lossy(&bytes.unwrap_or_default()).replace("\r\n", "\n") + "\n"
            });
            let diff = TextDiff::configure()
                .algorithm(Algorithm::Patience)
                .timeout(DIFF_DEADLINE)
                .diff_lines(&before, &after);
            let written = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
            written.flat_map(|op| op.new_range()).map(|index| index + 1).collect()
        });
        lines.contains(&(site.line as usize))
    }
}
