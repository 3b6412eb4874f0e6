//! Landing one branch on the base, and taking that back.

use anyhow::{Context, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::advance::{Move, tip_of};
use super::check::{Candidate, Session};
use super::process::Watch;
use super::project::{Project, base_of, side_named};
use crate::checkout::Git;
use crate::forecast::{Drivers, Forecast, Side};
use crate::machine::dirs::{load, save};
use crate::protocol::text::{counted, listed};
use crate::protocol::{Branch, BranchState, CommitId, Merge, RepoPath, Timestamp};

const FILE: &str = "landings.json";
const KEPT_LANDINGS: usize = 50;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landed {
    pub branch: Branch,
    pub base: Branch,
    /// Where the base was, and where it went.
    pub before: CommitId,
    pub commit: CommitId,
    pub squashed: bool,
    pub at: Timestamp,
    /// The branch's own tip.
    pub tip: CommitId,
}

/// Written before the base moves and again after, so that the next run can tell how far a killed one got.
#[derive(Default, Serialize, Deserialize)]
struct Journal {
    /// Oldest first.
    landings: Vec<Landed>,
    pending: Option<Pending>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Pending {
    Land(Landed),
    Undo(Landed),
}

impl Pending {
    fn as_move(&self) -> Move {
        match self.clone() {
            Self::Land(Landed { base, before, commit, .. }) => Move { base, from: before, to: commit },
            Self::Undo(Landed { base, before, commit, .. }) => Move { base, from: commit, to: before },
        }
    }
}

impl Journal {
    /// Ends what is pending, by where the base is now.
    fn settle(&mut self, project: &Project) -> anyhow::Result<Option<Move>> {
        let Some(pending) = self.pending.take() else { return Ok(None) };
        let step = pending.as_move();
        if tip_of(&project.checkout, &step.base)?.as_ref() != Some(&step.to) {
            return Ok(Some(step));
        }
        self.note_made(pending);
        Ok(None)
    }

    fn note_made(&mut self, made: Pending) {
        match made {
            Pending::Land(landed) => self.landings.push(landed),
            Pending::Undo(_) => drop(self.landings.pop()),
        }
        self.landings.drain(..self.landings.len().saturating_sub(KEPT_LANDINGS));
    }
}

impl Project {
    /// Builds the merge aside, checks it, and only then moves the base to it. After an error nothing has changed.
    pub fn land(&self, branch: &Branch, squash: bool, watch: &mut Watch) -> anyhow::Result<Landed> {
        let _lock = self.lock("landing")?;
        let mut journal = self.recovered_journal()?;
        let (mut forecaster, forecast) = self.survey(std::slice::from_ref(branch), Drivers::Run, true)?;
        let (base, side) = (base_of(&forecast)?, side_named(&forecast, branch)?);
        require_ready(&forecast, base, side)?;
        let commands = self.required_commands()?;
        let name = base.name();
        for parent in side.work.stacked_on.iter().filter_map(|id| forecast.side(id)) {
            watch.say(&format!("{branch} is stacked on {}, whose commits land with it", parent.name()));
        }
        let before = tip_of(&self.checkout, &name)?.with_context(|| {
            format!("{name} exists only on the remote; make it here with `git branch {name} origin/{name}`")
        })?;
        let tip = side.work.head.clone().unwrap_or_default();

        // What the branch took from the base's upstream is not its own work, so it must not be squashed with it.
        let fork = side.fork.clone().unwrap_or_default();
        let start = if self.checkout.is_ancestor(&before, &fork)? { fork } else { before.clone() };
        let merged = forecaster
            .merger()
            .merge(&start, &tip)
            .map_err(|reason| anyhow!("{branch} could not be merged: {reason}"))?;
        ensure!(
            merged.is_clean,
            "{branch} conflicts with {name} in {}",
            listed(merged.files.iter().map(|file| &file.path), 5)
        );
        forecaster.objects().publish(&merged.tree, &[&start, &tip])?;
        let commit = self.commit(&merged.tree, &start, &tip, branch, squash)?;
        let landed = Landed {
            branch: branch.clone(),
            base: name,
            before,
            commit,
            squashed: squash,
            at: Timestamp::now(),
            tip,
        };
        let pending = Pending::Land(landed.clone());
        pending.as_move().rehearse(&self.checkout)?;

        let start = Candidate {
            tree: self.checkout.git(&["rev-parse", &format!("{start}^{{tree}}")]).text()?.trim_end().into(),
            commit: start,
        };
        let candidate = Candidate { commit: landed.commit.clone(), tree: merged.tree.clone() };
        let checked = Session::open(self, commands, &mut forecaster, watch, base, start)?.judge(
            &candidate,
            &[side],
            Vec::new(),
        )?;
        ensure!(checked.passed(), "{}", checked.summary());
        ensure!(!watch.is_stopped(), "the landing was stopped");
        self.carry_out(&mut journal, pending, &format!("land {branch}"))?;
        Ok(landed)
    }

    /// The one that [`Self::undo`] would take back.
    pub fn last_landing(&self) -> anyhow::Result<Option<Landed>> {
        let mut journal: Journal = load(&self.state_file(FILE))?.unwrap_or_default();
        journal.settle(self)?;
        Ok(journal.landings.pop())
    }

    /// Takes the last landing back, while the base is still at its commit and that is not pushed.
    pub fn undo(&self) -> anyhow::Result<Landed> {
        let _lock = self.lock("landing")?;
        let mut journal = self.recovered_journal()?;
        let landed = journal.landings.last().cloned().context("there is no landing to undo")?;
        let Landed { branch, base, commit, .. } = &landed;
        ensure!(
            tip_of(&self.checkout, base)?.as_ref() == Some(commit),
            "{base} has moved since {branch} landed; use `git revert`"
        );
        if let Some(remote) = self.holders(commit, "refs/remotes")?.first() {
            bail!("the landing of {branch} is pushed, as {remote} has it; use `git revert`");
        }
        let pending = Pending::Undo(landed.clone());
        pending.as_move().rehearse(&self.checkout)?;
        let landed = Landed { branch: self.keep_reachable(&landed)?, ..landed };
        self.carry_out(&mut journal, pending, &format!("undo the landing of {}", landed.branch))?;
        Ok(landed)
    }

    fn carry_out(&self, journal: &mut Journal, pending: Pending, why: &str) -> anyhow::Result<()> {
        let step = pending.as_move();
        journal.pending = Some(pending.clone());
        save(&self.state_file(FILE), journal)?;
        let made = step.make(&self.checkout, &format!("agentmash-tui: {why}"));
        journal.pending = None;
        if made.is_ok() {
            journal.note_made(pending);
        }
        // If this fails, the next run reads the same from where the base is.
        let _ = save(&self.state_file(FILE), journal);
        made
    }

    fn recovered_journal(&self) -> anyhow::Result<Journal> {
        let mut journal: Journal = load(&self.state_file(FILE))?.unwrap_or_default();
        if journal.pending.is_none() {
            return Ok(journal);
        }
        if let Some(unmade) = journal.settle(self)? {
            // If the person has built on those files, they stay, and are named as local changes in the way.
            if let Err(error) = unmade.take_back(&self.checkout) {
                tracing::warn!("an interrupted landing's files were left in place: {error:#}");
            }
        }
        save(&self.state_file(FILE), &journal)?;
        Ok(journal)
    }

    /// The refs under `prefix` that have `commit` in their history.
    fn holders(&self, commit: &CommitId, prefix: &str) -> anyhow::Result<Vec<String>> {
        let listing = self
            .checkout
            .git(&["for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit, prefix])
            .text()?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// A branch that will still hold the landed work once the base does not. If its own has been
    /// deleted or reset since, one is made.
    fn keep_reachable(&self, Landed { branch, base, commit, tip, .. }: &Landed) -> anyhow::Result<Branch> {
        let work = self.checkout.resolve(tip)?.unwrap_or_else(|| commit.clone());
        let holders = self.holders(&work, "refs/heads")?;
        let others = || holders.iter().filter(|name| **name != **base);
        if let Some(name) = others().find(|name| **name == **branch).or(others().next()) {
            return Ok(name.as_str().into());
        }
        let is_free = tip_of(&self.checkout, branch)?.is_none();
        let name = if is_free { branch.to_string() } else { format!("{branch}-{}", short(&work)) };
        self.checkout
            .git(&["-c", "core.hooksPath=/dev/null", "update-ref", &format!("refs/heads/{name}"), &work, ""])
            .bytes()?;
        Ok(name.into())
    }

    /// The commit to land, in the repository and on no branch, made with the person's identity and signing.
    fn commit(
        &self,
        tree: &CommitId,
        start: &CommitId,
        tip: &CommitId,
        branch: &Branch,
        squash: bool,
    ) -> anyhow::Result<CommitId> {
        let setting = |args: &[&str]| self.checkout.git(&["config", "--get"]).args(args).line();
        if !squash && setting(&["merge.ff"])?.as_deref() == Some("only") {
            ensure!(
                self.checkout.is_ancestor(start, tip)?,
                "git's `merge.ff` is `only`, and {branch} is behind; rebase it, or use --squash"
            );
            return Ok(tip.clone());
        }
        let message = if squash {
            self.squash_message(start, tip, branch)?
        } else {
            format!("Merge branch '{branch}'\n")
        };
        let parents = if squash { vec!["-p", start] } else { vec!["-p", start, "-p", tip] };
        let git = self.checkout.git(&["commit-tree", tree]).args(parents).input(message);
        let made = if setting(&["--type=bool", "commit.gpgSign"])?.as_deref() == Some("true") {
            let signed = without_terminal_prompts(git.args(["-S"])).text();
            signed.context("the commit could not be signed; if your key needs a passphrase, unlock it in its agent first")?
        } else {
            git.text().context("the commit could not be made")?
        };
        Ok(made.trim_end().into())
    }

    fn squash_message(&self, start: &CommitId, tip: &CommitId, branch: &Branch) -> anyhow::Result<String> {
        let log = [
            "log",
            "-z",
            "--reverse",
            "--no-merges",
            "--no-show-signature",
            "--format=%B",
            &format!("{start}..{tip}"),
            "--",
        ];
        let log = self.checkout.git(&log).text()?;
        Ok(match log.split_terminator('\0').map(str::trim).collect::<Vec<_>>().as_slice() {
            [only] if !only.is_empty() => format!("{only}\n"),
            several => several
                .iter()
                .fold(format!("Squash branch '{branch}'\n"), |all, one| format!("{all}\n* {one}\n")),
        })
    }
}

/// A prompt would be drawn over the control room, and nothing could answer it. A desktop dialog still works.
fn without_terminal_prompts(git: Git) -> Git {
    let askpass = std::env::var_os("SSH_ASKPASS").unwrap_or_else(|| "false".into());
    git.env("GPG_TTY", "/dev/null").env("SSH_ASKPASS", askpass).env("SSH_ASKPASS_REQUIRE", "force")
}

fn require_ready(forecast: &Forecast, base: &Side, side: &Side) -> anyhow::Result<()> {
    let (branch, name) = (side.name(), base.name());
    ensure!(branch != name, "{name} is the base; name a branch to land on it");
    ensure!(
        side.uncommitted == 0,
        "{branch} has {}; commit that work first",
        counted(side.uncommitted, "uncommitted file")
    );
    ensure!(side.work.state != BranchState::Landed, "{branch} has landed already");
    let pair = forecast
        .pair(&base.work.id, &side.work.id)
        .with_context(|| format!("{branch} has nothing that {name} lacks"))?;
    match pair.merge() {
        Merge::Clean => Ok(()),
        Merge::Conflict => {
            bail!("{branch} conflicts with {name} in {}", listed(pair.paths(Merge::Conflict), 5))
        }
        Merge::Breaks => {
            let uses = pair.breaks.iter().flatten().flat_map(|(change, uses)| {
                uses.iter().map(|site| format!("{} at {}:{}", change.symbol, site.path, site.line))
            });
            bail!("merging {branch} and {name} breaks {}", listed(uses, 3))
        }
        Merge::Unknown => bail!("{branch} could not be merged: {}", pair.reason().unwrap_or_default()),
    }
}

fn short(commit: &CommitId) -> &str {
    commit.get(..10).unwrap_or(commit)
}

/// For the agent of a branch that conflicts with the base at `commit`.
pub fn catch_up_message(base: &Branch, commit: &CommitId, paths: &[&RepoPath]) -> String {
    format!(
        "{base} is now at commit {commit}, and your branch conflicts with it in {paths}. Commit your work, merge that commit \
         into your branch, resolve the conflicts so that both changes are kept, run the tests, and commit.",
        commit = short(commit),
        paths = listed(paths, 12),
    )
}

/// For an agent on the base itself, whose work conflicts with the upstream.
pub fn pull_message(base: &Branch, paths: &[&RepoPath]) -> String {
    format!(
        "Your work on {base} conflicts with its upstream in {}. Commit your work, merge the upstream into {base}, \
         resolve the conflicts so that both changes are kept, run the tests, and commit.",
        listed(paths, 12),
    )
}
