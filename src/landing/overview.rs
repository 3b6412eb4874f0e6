//! The branches, their pairs and their order, as the command and the MCP tool give them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::order::order;
use super::project::Project;
use crate::checkout::Checkout;
use crate::forecast::{Drivers, Forecast, Options, Pair, Side};
use crate::machine::Dirs;
use crate::protocol::{Branch, BranchState, BreakKind, Merge, RepoPath, SymbolName, UseSite, WorkKind};

#[derive(Debug, Serialize)]
pub struct Overview {
    pub base: Option<Branch>,
    pub branches: Vec<BranchRow>,
    /// Worst first. Two branches that are not listed have no file in common, and merge cleanly.
    pub pairs: Vec<PairRow>,
    pub order: Vec<Branch>,
    /// For each place in the order.
    pub reasons: BTreeMap<Branch, String>,
}

#[derive(Debug, Serialize)]
pub struct BranchRow {
    pub name: Branch,
    pub path: Option<String>,
    pub state: BranchState,
    pub ahead: u32,
    pub behind: u32,
    pub uncommitted: usize,
    pub files: usize,
    pub agents: Vec<String>,
    pub problem: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct PairRow {
    pub a: Branch,
    pub b: Branch,
    pub merge: Merge,
    /// Those that conflict.
    pub paths: Vec<RepoPath>,
    /// Those of `paths` that are made again, not merged.
    pub generated: Vec<RepoPath>,
    pub breaks: Vec<BreakRow>,
    /// Why some of it could not be tried.
    pub reason: Option<String>,
    /// One side is stale.
    pub stale: bool,
}

#[derive(Debug, Serialize)]
pub struct BreakRow {
    pub symbol: SymbolName,
    pub change: BreakKind,
    pub defined_in: RepoPath,
    pub before: String,
    pub after: Option<String>,
    pub uses: Vec<UseSite>,
}

impl Project {
    /// As things are now. It needs no room, and writes nothing into the repository.
    /// `ask_scout` may know the answer, which is quicker than asking git.
    pub fn overview(
        &self,
        ask_scout: impl FnOnce(&Dirs, &Checkout, Options) -> Option<Forecast>,
    ) -> anyhow::Result<Overview> {
        let known = self.is_followed.then(|| ask_scout(&self.dirs, &self.checkout, self.options(&[], true)));
        let forecast = match known.flatten() {
            Some(forecast) => forecast,
            None => self.survey(&[], Drivers::Skip, true)?.1,
        };
        let base = forecast.base().map(Side::name);
        // The base's own worktree is worth a row only while it holds something.
        let has_row = |side: &&Side| {
            side.work.kind != WorkKind::Base
                && (Some(side.name()) != base || side.uncommitted > 0 || side.work.problem.is_some())
        };
        let works: Vec<_> = forecast.sides.iter().map(|side| &side.work).collect();
        let trials: Vec<_> = forecast.pairs.iter().map(|pair| &pair.trial).collect();
        let steps = order(&works, &trials, &self.orders.iter().collect::<Vec<_>>());
        Ok(Overview {
            branches: forecast.sides.iter().filter(has_row).map(|side| self.branch_row(side)).collect(),
            pairs: pair_rows(&forecast),
            order: steps.iter().map(|step| step.branch.clone()).collect(),
            reasons: steps.into_iter().map(|step| (step.branch, step.reason)).collect(),
            base,
        })
    }

    fn branch_row(&self, side: &Side) -> BranchRow {
        let work = &side.work;
        let here = self
            .agents
            .iter()
            .filter(|(_, agent)| !agent.has_ended() && agent.place.shares_checkout(&work.place));
        BranchRow {
            name: side.name(),
            path: side.root.as_deref().map(|root| root.to_string_lossy().into_owned()),
            state: work.state,
            ahead: work.ahead,
            behind: work.behind,
            uncommitted: side.uncommitted,
            files: work.files.len(),
            agents: here.map(|(name, _)| name.clone()).collect(),
            problem: work.problem.clone(),
        }
    }
}

fn pair_rows(forecast: &Forecast) -> Vec<PairRow> {
    let mut rows: Vec<PairRow> = forecast.pairs.iter().filter_map(|pair| pair_row(forecast, pair)).collect();
    if let Some(base) = forecast.base() {
        let untried = forecast.sides.iter().filter(|side| side.work.problem.is_some());
        rows.extend(untried.map(|side| PairRow {
            merge: Merge::Unknown,
            reason: side.work.problem.clone(),
            ..PairRow::between(base, side)
        }));
        // With no worktree on the base, no pair has its conflict with the upstream.
        let (merge, paths) = (Merge::Conflict, forecast.diverged_in.clone());
        rows.extend((!paths.is_empty()).then(|| PairRow { merge, paths, ..PairRow::between(base, base) }));
    }
    // The base and the uncommitted work in its worktree have one name, so their rows become one.
    let base = forecast.base().map(Side::name);
    for row in rows.iter_mut().filter(|row| Some(&row.b) == base.as_ref()) {
        std::mem::swap(&mut row.a, &mut row.b);
    }
    rows.retain(|row| row.a != row.b || row.merge != Merge::Clean);
    rows.sort_by_key(|row| (row.a.clone(), row.b.clone(), row.merge));
    rows.dedup_by(|milder, worse| {
        let is_same = (&milder.a, &milder.b) == (&worse.a, &worse.b);
        if is_same {
            worse.absorb(milder);
        }
        is_same
    });
    rows.sort_by_key(|row| row.merge);
    rows
}

fn pair_row(forecast: &Forecast, pair: &Pair) -> Option<PairRow> {
    let conflicts = || pair.trial.files.iter().filter(|file| file.merge == Merge::Conflict);
    let breaks = pair.breaks.iter().flatten().map(|(change, uses)| BreakRow {
        symbol: change.symbol.clone(),
        change: change.change,
        defined_in: change.defined_in.clone(),
        before: change.before.clone(),
        after: change.after.clone(),
        uses: uses.clone(),
    });
    Some(PairRow {
        merge: pair.merge(),
        paths: conflicts().map(|file| file.path.clone()).collect(),
        generated: conflicts().filter(|file| file.generated).map(|file| file.path.clone()).collect(),
        breaks: breaks.collect(),
        reason: pair.reason(),
        ..PairRow::between(forecast.side(&pair.trial.a)?, forecast.side(&pair.trial.b)?)
    })
}

impl PairRow {
    fn between(a: &Side, b: &Side) -> Self {
        Self {
            a: a.name(),
            b: b.name(),
            merge: Merge::Clean,
            paths: Vec::new(),
            generated: Vec::new(),
            breaks: Vec::new(),
            reason: None,
            stale: [a, b].iter().any(|side| side.work.state == BranchState::Stale),
        }
    }

    fn absorb(&mut self, other: &mut Self) {
        for (ours, theirs) in
            [(&mut self.paths, &mut other.paths), (&mut self.generated, &mut other.generated)]
        {
            ours.append(theirs);
            ours.sort();
            ours.dedup();
        }
        self.breaks.append(&mut other.breaks);
        self.reason = self.reason.take().or(other.reason.take());
        self.stale &= other.stale || other.merge == Merge::Clean;
    }
}

impl Overview {
    /// The worst verdict on work that is not stale.
    pub fn worst(&self) -> Merge {
        let unread = self.branches.iter().filter(|branch| branch.problem.is_some()).map(|_| Merge::Unknown);
        let pairs = self.pairs.iter().filter(|pair| !pair.stale).map(|pair| pair.merge);
        pairs.chain(unread).min().unwrap_or(Merge::Clean)
    }

    /// Only the pairs that `branch` is in, and the branches in those.
    pub fn around(mut self, branch: &Branch) -> Self {
        self.pairs.retain(|pair| pair.a == *branch || pair.b == *branch);
        let is_met = |name: &Branch| {
            name == branch || self.pairs.iter().any(|pair| pair.a == *name || pair.b == *name)
        };
        self.branches.retain(|row| is_met(&row.name));
        self.reasons.retain(|name, _| name == branch);
        self
    }
}
