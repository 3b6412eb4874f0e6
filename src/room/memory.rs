//! Branch memory: work that counts beyond the window, until its branch settles.

use std::time::Duration;

use super::{Room, Rule, input};
use crate::protocol::request::{BranchFate, BranchSettled, Rejection, SettleBranch};
use crate::protocol::*;

impl Room {
    pub(super) fn memory(&self) -> Duration {
        Duration::from_hours(u64::from(self.rows().settings.memory_days) * 24)
    }

    /// Trunks have nothing to merge, and a detached head has no name to remember it by.
    pub(super) fn remembers(&self, branch: &Branch) -> bool {
        let is_detached = branch.len() >= 7 && branch.chars().all(|c| c.is_ascii_hexdigit());
        !(self.memory().is_zero() || is_detached || self.is_trunk(branch) || &**branch == "HEAD")
    }

    fn open_work_on(&self, path: &RepoPath) -> impl Iterator<Item = &OpenWork> + use<'_> {
        let path = path.clone();
        let from_here =
            self.rows().open_work.range((path.clone(), Developer::default(), Branch::default())..);
        from_here.map(|(_, work)| work).take_while(move |work| work.path == path)
    }

    pub(super) fn remember_work(&mut self, agent: &Agent, edit: &Touch, by_command: bool) {
        let Some(branch) = edit.place.branch.clone().filter(|branch| self.remembers(branch)) else { return };
        let (path, developer) = (edit.path.clone(), agent.developer.clone());
        let earlier = self
            .ledger
            .get::<OpenWork>(&(path.clone(), developer.clone(), branch.clone()))
            .cloned()
            .unwrap_or_default();
        let is_commit = edit.commit.is_some();
        self.ledger.put(OpenWork {
            path,
            developer,
            branch,
            checkout: edit.place.checkout.clone(),
            task: edit.task.clone().or(earlier.task),
            summary: edit.summary.clone(),
            changed_since_commit: !is_commit && earlier.commit.is_some(),
            commit: edit.commit.clone().or(earlier.commit),
            committed_at: if is_commit { Some(edit.at) } else { earlier.committed_at },
            uncommitted: !is_commit && (by_command || agent.product == Product::Hand),
            at: edit.at.max(earlier.at),
        });
    }

    /// Notes that one commit now holds a checkout's changes to a file. Says whether anyone there had touched it.
    pub(super) fn mark_committed(&mut self, place: &Place, path: &RepoPath, commit: &CommitId) -> bool {
        let touches: Vec<_> = self
            .rows()
            .touches_of(path)
            .filter(|touch| touch.place.shares_checkout(place))
            .cloned()
            .collect();
        // With nothing uncommitted, an amend or a rebase has put this commit in the place of theirs.
        let is_rewritten = touches.iter().all(|touch| touch.commit.is_some());
        for touch in touches.iter().filter(|touch| touch.commit.is_none() || is_rewritten) {
            self.ledger.put(Touch { commit: Some(commit.clone()), ..touch.clone() });
        }
        for work in self
            .work_in(place, path)
            .into_iter()
            .filter(|work| work.commit.is_none() || work.changed_since_commit)
        {
            let (commit, committed_at) = (Some(commit.clone()), Some(self.now));
            self.ledger.put(OpenWork {
                commit,
                committed_at,
                changed_since_commit: false,
                uncommitted: false,
                ..work
            });
        }
        touches.iter().any(|touch| {
            self.ledger.get::<Agent>(&touch.agent).is_some_and(|agent| agent.product != Product::Git)
        })
    }

    /// A checkout's uncommitted changes to a file were undone.
    pub(super) fn mark_reverted(&mut self, place: &Place, path: &RepoPath) {
        let is_undone = |touch: &&Touch| touch.place.shares_checkout(place) && touch.commit.is_none();
        for touch in self.rows().touches_of(path).filter(is_undone).cloned().collect::<Vec<_>>() {
            self.withdraw(&touch);
            for mut intent in self
                .ledger
                .of::<Intent>(&touch.agent)
                .into_iter()
                .filter(|intent| intent.stage == Stage::Confirmed)
            {
                intent.targets.retain(|target| target.symbol.path().as_ref() != Some(path));
                if intent.targets.is_empty() { self.ledger.remove(&intent) } else { self.ledger.put(intent) }
            }
        }
        for work in self.work_in(place, path) {
            match work.commit {
                Some(_) => {
                    self.ledger.put(OpenWork { changed_since_commit: false, uncommitted: false, ..work })
                }
                None => self.ledger.remove(&work),
            }
        }
    }

    fn work_in(&self, place: &Place, path: &RepoPath) -> Vec<OpenWork> {
        let is_here =
            |work: &&OpenWork| work.checkout == place.checkout && Some(&work.branch) == place.branch.as_ref();
        self.open_work_on(path).filter(is_here).cloned().collect()
    }

    /// Work on other branches that is too old to collide, and that the agent's checkout does not have.
    pub(super) fn unmerged_elsewhere<'a>(
        &'a self,
        agent: &'a Agent,
        path: &RepoPath,
    ) -> impl Iterator<Item = &'a OpenWork> + use<'a> {
        let settings = &self.rows().settings;
        self.open_work_on(path).filter(move |work| {
            let is_ours_already =
                !work.changed_since_commit && self.contains(&agent.place, work.commit.as_ref());
            Some(&work.branch) != agent.place.branch.as_ref()
                && self.now.since(work.at) >= settings.window()
                && !(is_ours_already || settings.ignores(&work.path))
        })
    }
}

impl SettleBranch {
    fn is_own_branch(&self, developer: &Developer, branch: Option<&Branch>) -> bool {
        *developer == self.developer && branch.is_some() && branch == self.branch.as_ref()
    }

    fn settles(&self, work: &OpenWork) -> bool {
        let is_own = self.is_own_branch(&work.developer, Some(&work.branch));
        let is_in_commits = !work.changed_since_commit
            && work
                .commit
                .as_ref()
                .is_some_and(|commit| self.commits.iter().any(|merged| merged.matches(commit)));
        match self.fate {
            BranchFate::Merged => is_in_commits || (is_own && !self.dirty.contains(&work.path)),
            BranchFate::Landed => {
                is_own && self.files.contains(&work.path) && !self.dirty.contains(&work.path)
            }
            BranchFate::Gone => is_own,
        }
    }
}

impl Rule for SettleBranch {
    fn apply(self, room: &mut Room) -> Result<BranchSettled, Rejection> {
        if self.branch.is_none() && (self.fate != BranchFate::Merged || self.commits.is_empty()) {
            return Err(input::invalid("branch", "is required"));
        }
        let settings = &room.rows().settings;
        if let Some(into) =
            input::label(self.into.as_deref()).filter(|into| Some(into) != settings.default_branch.as_ref())
        {
            room.ledger.defer(Change::Settings(Settings { default_branch: Some(into), ..settings.clone() }));
        }
        let settled = room.ledger.select(|work: &OpenWork| self.settles(work));
        settled.iter().for_each(|work| room.ledger.remove(work));
        let is_done = |claim: &Claim| {
            let is_its_work = |work: &OpenWork| {
                work.developer == claim.developer && Some(&work.branch) == claim.branch.as_ref()
            };
            let is_named = self.is_own_branch(&claim.developer, claim.branch.as_ref())
                || settled.iter().any(is_its_work);
            claim.until_merged && is_named && !room.rows().open_work.values().any(is_its_work)
        };
        let claims = room.ledger.select(is_done);
        claims.iter().for_each(|claim| room.ledger.remove(claim));
        if let Some(branch) = &self.branch {
            room.ledger.remove_where(|order: &MergeOrder| order.first == *branch || order.second == *branch);
        }
        if !settled.is_empty() || !claims.is_empty() {
            let by = Person { name: input::name("developer", &self.developer)?, relayed_by: None };
            let branch = input::label(self.branch.as_deref());
            room.audit(AuditEntry {
                branch,
                ..room.entry_by_person(&by, "branch.settled").saying(self.fate)
            });
        }
        Ok(BranchSettled { settled: settled.len(), claims_released: claims.len() })
    }
}
