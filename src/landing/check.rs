//! The project's own command, run on merged branches.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, anyhow};

use super::checked::{CheckResult, Checked, SET_UP_FAILED, joined};
use super::commands::Commands;
use super::narrow::smallest_failing;
use super::order::order;
use super::process::{self, Ending, Run, Watch};
use super::project::{Project, base_of, side_named};
use super::scratch::Scratch;
use crate::forecast::{Drivers, Forecast, Forecaster, Side};
use crate::protocol::text::listed;
use crate::protocol::{Branch, CommitId, Merge, Timestamp, Trial};

/// A commit to check, and its tree.
#[derive(Clone)]
pub(super) struct Candidate {
    pub commit: CommitId,
    pub tree: CommitId,
}

/// One check: its first run, and those that narrow a failure down.
pub(super) struct Session<'a, 'w> {
    project: &'a Project,
    commands: Commands,
    forecaster: &'a mut Forecaster,
    watch: &'a mut Watch<'w>,
    base: &'a Side,
    /// What the branches are merged into.
    start: Candidate,
    scratch: Scratch,
    by_tree: HashMap<CommitId, Run>,
    runs: u32,
    _lock: std::fs::File,
}

impl Project {
    /// Merges `branches` into the base, uncommitted work included, and runs the check command there.
    /// With none named, it takes all that merge.
    pub fn check(&self, branches: &[Branch], watch: &mut Watch) -> anyhow::Result<Checked> {
        let commands = self.required_commands()?;
        let (mut forecaster, forecast) = self.survey(branches, Drivers::Run, false)?;
        let base = base_of(&forecast)?;
        anyhow::ensure!(
            forecast.diverged_in.is_empty(),
            "{} conflicts with its upstream in {}; pull, and mend that first",
            base.name(),
            listed(&forecast.diverged_in, 5)
        );
        let (mut sides, mut left_out) = match branches {
            [] => self.all_that_merge(&forecast),
            named => {
                (named.iter().map(|name| side_named(&forecast, name)).collect::<Result<_, _>>()?, Vec::new())
            }
        };
        // A stacked branch holds its parent's work, so the parent has to be tried first to get the blame.
        sides.sort_by_key(|side| side.work.stacked_on.len());
        let start = Candidate {
            commit: base.commit.clone().unwrap_or_default(),
            tree: base.work.tree.clone().unwrap_or_default(),
        };
        let mut session = Session::open(self, commands, &mut forecaster, watch, base, start.clone())?;
        let (mut merged, mut taken) = (start, Vec::<&Side>::new());
        for side in sides {
            match session.merge(&merged, side)? {
                _ if taken.iter().any(|other| other.work.id == side.work.id) => {}
                Ok(next) => {
                    merged = next;
                    taken.push(side);
                }
                Err(paths) => {
                    let under =
                        joined(&[base].iter().chain(&taken).map(|side| side.name()).collect::<Vec<_>>());
                    let why = format!("conflicts with {under} in {paths}");
                    if branches.is_empty() {
                        left_out.push((side.name(), why));
                        continue;
                    }
                    taken.push(side);
                    let log = format!("{} {why}", side.name());
                    return session.conclude(CheckResult::Conflict, &taken, &[], log, left_out);
                }
            }
        }
        session.judge(&merged, &taken, left_out)
    }

    /// The largest set with no conflict, and why each other is left out. Breaks stay in: the check is their judge.
    fn all_that_merge<'f>(&self, forecast: &'f Forecast) -> (Vec<&'f Side>, Vec<(Branch, String)>) {
        let works: Vec<_> = forecast
            .sides
            .iter()
            .map(|side| &side.work)
            .filter(|work| self.is_checked_unasked(work))
            .collect();
        let has_conflict = |trial: &&Trial| trial.files.iter().any(|file| file.merge == Merge::Conflict);
        let trials: Vec<_> = forecast.pairs.iter().map(|pair| &pair.trial).filter(has_conflict).collect();
        let steps = order(&works, &trials, &self.orders.iter().collect::<Vec<_>>());
        let (first, rest): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.first);
        let unreadable =
            forecast.sides.iter().filter_map(|side| Some((side.name(), side.work.problem.clone()?)));
        let left_out = rest.into_iter().map(|step| (step.branch, step.reason)).chain(unreadable);
        // Work on the base itself has no place in the order, and will meet the branches all the same.
        let on_base =
            forecast.sides.iter().filter(|side| side.is_live() && side.work.place.branch == side.work.base);
        (
            first.iter().filter_map(|step| forecast.side(&step.work.id)).chain(on_base).collect(),
            left_out.collect(),
        )
    }
}

impl<'a, 'w> Session<'a, 'w> {
    pub fn open(
        project: &'a Project,
        commands: Commands,
        forecaster: &'a mut Forecaster,
        watch: &'a mut Watch<'w>,
        base: &'a Side,
        start: Candidate,
    ) -> anyhow::Result<Self> {
        let _lock = project.lock("check")?;
        let scratch = Scratch::open(project.scratch_folder(), forecaster.objects(), &start.commit)?;
        Ok(Self {
            project,
            commands,
            forecaster,
            watch,
            base,
            start,
            scratch,
            by_tree: HashMap::new(),
            runs: 0,
            _lock,
        })
    }

    /// Checks `merged`, which holds all of `sides`, and narrows a failure down.
    pub fn judge(
        mut self,
        merged: &Candidate,
        sides: &[&Side],
        left_out: Vec<(Branch, String)>,
    ) -> anyhow::Result<Checked> {
        for side in sides.iter().filter(|side| !side.unread.is_empty()) {
            self.watch.say(&format!(
                "Not copied from {}, as too large or secret: {}",
                side.name(),
                listed(&side.unread, 5)
            ));
        }
        let whole = self.run(merged, sides)?;
        let (result, culprits, log) = match whole.ending {
            Ending::Passed => (CheckResult::Passed, Vec::new(), whole.log),
            Ending::TimedOut => (CheckResult::TimedOut, Vec::new(), whole.log),
            Ending::Stopped => (CheckResult::Stopped, Vec::new(), whole.log),
            Ending::Failed => match self.narrow(sides, whole.log.clone()) {
                Err(_) if self.watch.is_stopped() => (CheckResult::Stopped, Vec::new(), whole.log),
                narrowed => narrowed?,
            },
        };
        self.conclude(result, sides, &culprits, log, left_out)
    }

    fn narrow(
        &mut self,
        sides: &[&Side],
        mut log: String,
    ) -> anyhow::Result<(CheckResult, Vec<usize>, String)> {
        let mut fails = |indices: &[usize]| -> anyhow::Result<bool> {
            let some: Vec<&Side> = indices.iter().map(|index| sides[*index]).collect();
            let mut merged = self.start.clone();
            for side in &some {
                let Ok(next) = self.merge(&merged, side)? else { return Ok(false) };
                merged = next;
            }
            let run = self.run(&merged, &some)?;
            anyhow::ensure!(run.ending != Ending::Stopped, "stopped");
            // Each failing set is a part of the one before, so the last is the culprits' own.
            if run.ending != Ending::Passed {
                log = run.log;
            }
            Ok(run.ending != Ending::Passed)
        };
        if fails(&[])? {
            return Ok((CheckResult::BaseFails, Vec::new(), log));
        }
        let culprits = smallest_failing(sides.len(), fails)?;
        Ok((CheckResult::Failed, culprits, log))
    }

    /// The inner error lists the files that conflict.
    fn merge(&mut self, into: &Candidate, side: &Side) -> anyhow::Result<Result<Candidate, String>> {
        // A branch that was squashed in would conflict with its own work.
        if !side.is_live() {
            return Ok(Ok(into.clone()));
        }
        let theirs = self.forecaster.without_stand_ins(side)?;
        let merged = self.forecaster.merger().merge(&into.commit, &theirs);
        let merged = merged.map_err(|reason| anyhow!("{} could not be merged: {reason}", side.name()))?;
        if !merged.is_clean {
            return Ok(Err(listed(merged.files.iter().map(|file| &file.path), 5)));
        }
        let commit = self.forecaster.objects().commit(&merged.tree, &[&into.commit, &theirs])?;
        Ok(Ok(Candidate { commit, tree: merged.tree.clone() }))
    }

    fn run(&mut self, candidate: &Candidate, sides: &[&Side]) -> anyhow::Result<Run> {
        if let Some(run) = self.by_tree.get(&candidate.tree) {
            return Ok(run.clone());
        }
        let names: Vec<Branch> = [self.base].iter().chain(sides).map(|side| side.name()).collect();
        self.watch
            .say(&format!("Checking {}", names.iter().map(|name| &**name).collect::<Vec<_>>().join(" + ")));
        self.scratch.check_out(&candidate.commit)?;
        let run = match self.set_up()? {
            Some(failed) => failed,
            None => {
                self.runs += 1;
                self.execute(&self.commands.check.clone().unwrap_or_default())?
            }
        };
        self.by_tree.insert(candidate.tree.clone(), run.clone());
        Ok(run)
    }

    /// The set-up's run, if it was needed and did not pass. A branch can break that too.
    fn set_up(&mut self) -> anyhow::Result<Option<Run>> {
        let Some(setup) = self.commands.setup.clone() else { return Ok(None) };
        let Some(mark) = self.scratch.begin_set_up(&setup)? else { return Ok(None) };
        self.watch.say(&format!("Setting up: {setup}"));
        let mut run = self.execute(&setup)?;
        if run.ending == Ending::Passed {
            self.scratch.finish_set_up(&mark)?;
            return Ok(None);
        }
        run.log = format!("{}\n{SET_UP_FAILED}", run.log).trim_start().into();
        Ok(Some(run))
    }

    fn execute(&mut self, script: &str) -> anyhow::Result<Run> {
        let limit = Duration::from_secs(self.commands.time_limit_seconds.into());
        process::run(script, &self.scratch.root, limit, self.watch).context("cannot run the command")
    }

    fn conclude(
        self,
        result: CheckResult,
        sides: &[&Side],
        culprits: &[usize],
        log: String,
        left_out: Vec<(Branch, String)>,
    ) -> anyhow::Result<Checked> {
        let checked = Checked {
            at: Timestamp::now(),
            result,
            command: self.commands.check.clone().unwrap_or_default(),
            base: self.base.name(),
            branches: sides.iter().map(|side| side.name()).collect(),
            culprits: culprits.iter().map(|index| sides[*index].name()).collect(),
            left_out,
            log,
            runs: self.runs,
            trees: [Some(self.start.tree)]
                .into_iter()
                .chain(sides.iter().map(|side| side.work.tree.clone()))
                .collect(),
        };
        self.project.remember(&checked)?;
        Ok(checked)
    }
}
