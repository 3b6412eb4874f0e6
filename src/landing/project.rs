//! One clone, what its room knows of it, and where its checks and landings are recorded.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, bail};

use crate::checkout::Checkout;
use crate::forecast::{Branches, Drivers, Forecast, Forecaster, Options, Side};
use crate::machine::dirs::{Dirs, create_private_dir};
use crate::protocol::{Agent, Branch, CloneId, MergeOrder, Rows, Settings, Work, WorkKind};

#[derive(Debug, Clone)]
pub struct Project {
    pub(super) checkout: Checkout,
    pub(super) orders: Vec<MergeOrder>,
    /// The real agents that work or worked in this clone, each with its name.
    pub(super) agents: Vec<(String, Agent)>,
    pub(super) dirs: Dirs,
    settings: Settings,
    /// Agents' branches that have outlived their worktrees.
    kept_branches: Vec<Branch>,
    /// Whether a room follows this clone's branches, and so knows which are agents'.
    pub(super) is_followed: bool,
}

impl Project {
    /// With no room, `rows` are the default.
    pub fn new(dirs: &Dirs, checkout: &Checkout, rows: &Rows) -> Self {
        let clone = Some(checkout.clone_id());
        let agents =
            rows.agents.values().filter(|agent| agent.place.clone == clone && !agent.product.is_pseudo());
        let kept =
            rows.works.values().filter(|work| work.place.clone == clone && work.kind == WorkKind::Branch);
        Self {
            checkout: checkout.clone(),
            orders: rows.merge_orders.values().cloned().collect(),
            agents: agents.map(|agent| (rows.name_of(&agent.id), agent.clone())).collect(),
            dirs: dirs.clone(),
            settings: rows.settings.clone(),
            kept_branches: kept.filter_map(|work| work.place.branch.clone()).collect(),
            is_followed: rows.works.values().any(|work| work.place.clone == clone),
        }
    }

    /// In place of the room's base.
    pub fn with_base(mut self, base: Option<Branch>) -> Self {
        self.settings.base = base.or(self.settings.base);
        self
    }

    /// Every worktree, every recent branch, and the `named` ones.
    pub(super) fn survey(
        &self,
        named: &[Branch],
        drivers: Drivers,
        breaks: bool,
    ) -> anyhow::Result<(Forecaster, Forecast)> {
        let mut forecaster = Forecaster::with_drivers(&self.checkout, self.dirs.cache(), drivers)?;
        let forecast = forecaster.survey(&self.options(named, breaks))?;
        Ok((forecaster, forecast))
    }

    pub(super) fn options(&self, named: &[Branch], breaks: bool) -> Options {
        let branches = Branches::Recent([named, &self.kept_branches].concat());
        Options { branches, breaks, ..Options::of(&self.settings) }
    }

    /// Whether `work` is checked without being named. A person's own branch with no worktree is not,
    /// unless there is no room to tell it from an agent's.
    pub(super) fn is_checked_unasked(&self, work: &Work) -> bool {
        let is_kept = work.place.branch.as_ref().is_some_and(|branch| self.kept_branches.contains(branch));
        work.kind != WorkKind::Branch || is_kept || !self.is_followed
    }

    pub(super) fn state_file(&self, name: &str) -> PathBuf {
        state_folder(&self.dirs, &self.checkout, &self.checkout.clone_id()).join(name)
    }

    pub(super) fn scratch_folder(&self) -> PathBuf {
        self.dirs.cache().join("checks").join(&*self.checkout.clone_id())
    }

    /// Keeps others from the same `activity` until it is dropped, or this process dies.
    pub(super) fn lock(&self, activity: &str) -> anyhow::Result<File> {
        let path = self.state_file(&format!("{activity}.lock"));
        create_private_dir(&self.state_file(""))?;
        let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                bail!("another {activity} is running in this repository; wait for it, or stop it")
            }
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
        }
    }
}

fn state_folder(dirs: &Dirs, checkout: &Checkout, clone: &CloneId) -> PathBuf {
    // With both ids, neither a copy nor a new repository at this path inherits a command to run.
    dirs.state().join("landing").join(format!("{clone}-{}", checkout.repository_id()))
}

/// Gives a moved clone the commands and landings that it had as `earlier`, unless it has some of its own by now.
pub fn follow_move(dirs: &Dirs, checkout: &Checkout, earlier: &CloneId) {
    let [from, to] = [earlier, &checkout.clone_id()].map(|clone| state_folder(dirs, checkout, clone));
    let _ = std::fs::rename(from, to);
}

pub(super) fn base_of(forecast: &Forecast) -> anyhow::Result<&Side> {
    let problem = || forecast.sides.iter().find_map(|side| side.work.problem.clone()).unwrap_or_default();
    forecast.base().with_context(|| format!("this repository has no base to merge into: {}", problem()))
}

/// The work on `branch`, which git can read. For the base, that is what its worktree has not committed.
pub(super) fn side_named<'a>(forecast: &'a Forecast, branch: &Branch) -> anyhow::Result<&'a Side> {
    let named = forecast.sides.iter().filter(|side| side.name() == *branch);
    // A branch can be forced into two worktrees. The one with work in it matters.
    let side = named.max_by_key(|side| (side.work.problem.is_some(), side.uncommitted));
    let side = side.with_context(|| format!("there is no branch `{branch}` here"))?;
    match &side.work.problem {
        Some(problem) => bail!("{branch} cannot be merged now: {problem}"),
        None => Ok(side),
    }
}
