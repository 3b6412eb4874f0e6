//! Reports the uses in a line of work that changed contracts break.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use similar::{Algorithm, DiffTag, TextDiff};

use super::sites::{self, Site};
use crate::checkout::{Checkout, GitError};
use crate::forecast::Forecast;
use crate::protocol::request::{FoundBreak, ReportBreaks};
use crate::protocol::{Break, CommitId, Contract, ContractChange, ContractId, RepoPath, Rows, Seq, UseSite};
use crate::radar::{self, Cache};
use crate::scout::shared::Shared;
use crate::scout::tree::Reading;

const DIFF_DEADLINE: Duration = Duration::from_millis(200);

/// Of which reading, for which changes, and each one's uses.
type Search = (Arc<Reading>, Vec<ContractChange>, Vec<Vec<UseSite>>);

#[derive(Default)]
pub struct Reported {
    /// The worktree's last search.
    searched: Option<Search>,
    /// What was last sent, and the latest edit here by then.
    sent: Option<(Vec<FoundBreak>, Option<Seq>)>,
}

impl Reported {
    pub fn update(
        &mut self,
        shared: &Shared,
        site: &Site,
        sites: &[Site],
        forecast: &Forecast,
        rows: &Rows,
        cache: &Cache,
    ) -> Result<(), GitError> {
        let mut found = BTreeMap::<ContractId, FoundBreak>::new();
        for (place, change, uses) in &site.broken {
            let is_it =
                |contract: &&Contract| contract.place == **place && contract.change.is_same_as(change);
            match rows.contracts.values().find(is_it) {
                Some(contract) => add(&mut found, contract, uses, contract.commit.is_some()),
                // The room would drop the break that it has. The new contract's arrival brings another call.
                None if stored_at(site, rows).any(|(contract, _)| contract.change.is_same_as(change)) => {
                    return Ok(());
                }
                None => {}
            }
        }
        self.search(site, &to_search_for(site, forecast, rows), rows, cache, &mut found)?;
        for (contract, stored) in stored_at(site, rows) {
            if !found.contains_key(&contract.id) && sites::is_unchecked(sites, contract, stored) {
                add(&mut found, contract, &stored.uses, stored.reachable);
            }
        }

        let found: Vec<FoundBreak> = found.into_values().collect();
        // Which uses matter, and to whom, depends on the files that agents here work on.
        let touches = rows.touches.values().filter(|touch| site.is_at(&touch.place));
        let latest_edit = touches.map(|touch| touch.seq).max().filter(|_| !found.is_empty());
        let report = (found, latest_edit);
        let is_known = match &self.sent {
            Some(sent) => *sent == report,
            None => report.0.is_empty() && stored_at(site, rows).next().is_none(),
        };
        let request = || ReportBreaks {
            developer: shared.target.developer.clone(),
            place: site.place().clone(),
            found: report.0.clone(),
        };
        if !is_known && shared.reporter.send(&request()) {
            self.sent = Some(report);
        }
        Ok(())
    }

    fn search(
        &mut self,
        site: &Site,
        contracts: &[&Contract],
        rows: &Rows,
        cache: &Cache,
        found: &mut BTreeMap<ContractId, FoundBreak>,
    ) -> Result<(), GitError> {
        let Some(reading) = site.reading.filter(|_| !contracts.is_empty()) else { return Ok(()) };
        let checkout = &reading.snapshot.checkout;
        let changes: Vec<ContractChange> = contracts.iter().map(|contract| contract.change.clone()).collect();
        if self
            .searched
            .as_ref()
            .is_none_or(|(known, searched, _)| known.state != reading.state || *searched != changes)
        {
            let mut all = radar::broken_uses(checkout, &changes, cache)?;
            let mut written = WrittenLines::default();
            for (contract, uses) in contracts
                .iter()
                .zip(&mut all)
                .filter(|(it, uses)| !(uses.is_empty() || site.is_at(&it.place)))
            {
                if let Some(since) = parted_at(site, checkout, contract, rows)? {
                    written.keep_among(checkout, &since, uses)?;
                }
            }
            self.searched = Some((Arc::clone(reading), changes, all));
        }
        for (contract, uses) in contracts
            .iter()
            .zip(self.searched.iter().flat_map(|(.., all)| all))
            .filter(|(_, uses)| !uses.is_empty())
        {
            // A fetch changes this, and nothing in the worktree.
            let commit = contract.commit.as_ref().filter(|_| !site.is_at(&contract.place));
            let fetched = commit.map(|commit| checkout.resolve(commit)).transpose()?.flatten();
            let is_in_history = fetched
                .zip(reading.state.head.as_ref())
                .map(|(commit, head)| checkout.is_ancestor(&commit, head));
            add(found, contract, uses, is_in_history.transpose()? == Some(false));
        }
        Ok(())
    }
}

fn add(found: &mut BTreeMap<ContractId, FoundBreak>, contract: &Contract, uses: &[UseSite], reachable: bool) {
    let blank = || FoundBreak { contract: contract.id.clone(), uses: Vec::new(), reachable };
    let all = &mut found.entry(contract.id.clone()).or_insert_with(blank).uses;
    all.extend_from_slice(uses);
    all.sort();
    all.dedup();
    all.truncate(super::MAX_USES);
}

fn stored_at<'a>(site: &'a Site, rows: &'a Rows) -> impl Iterator<Item = (&'a Contract, &'a Break)> {
    let here = rows.breaks.values().filter(|stored| site.is_at(&stored.place));
    here.filter_map(|stored| Some((rows.contracts.get(&stored.contract)?, stored)))
}

/// The contracts that no trial merge speaks for here. Where several places publish one change, ours
/// stands for them all, or else the first.
fn to_search_for<'a>(site: &Site, forecast: &Forecast, rows: &'a Rows) -> Vec<&'a Contract> {
    if !(site.is_on_base || site.side.is_live()) {
        return Vec::new();
    }
    let is_an_agents = |id: &_| rows.agents.get(id).is_some_and(|agent| !agent.product.is_pseudo());
    let editors: HashSet<_> = rows
        .touches
        .values()
        .filter(|touch| site.is_at(&touch.place) && is_an_agents(&touch.agent))
        .map(|touch| &touch.agent)
        .collect();
    // Git before 2.39 cannot merge on trial.
    let untried = forecast
        .pairs
        .iter()
        .filter(|pair| pair.problem.is_some())
        .map(|pair| [&pair.trial.a, &pair.trial.b]);
    let has_untried = untried.flatten().any(|id| *id == site.side.work.id || site.is_on_base);
    let mut all: Vec<&Contract> = rows.contracts.values().collect();
    all.sort_by_key(|contract| {
        (!site.is_at(&contract.place), contract.place.clone != site.place().clone, contract.at)
    });
    let mut seen = HashSet::new();
    all.retain(|&Contract { change, .. }| seen.insert((&change.defined_in, &change.symbol, &change.after)));
    all.retain(|contract| match site.is_at(&contract.place) {
        true => {
            editors.iter().any(|editor| contract.author.as_ref() != Some(*editor))
                || stored_at(site, rows).any(|(broken, _)| broken.id == contract.id)
        }
        false => has_untried || contract.place.clone != site.place().clone,
    });
    all
}

/// The latest commit that this worktree shares with the one that changed the contract. The other side has
/// every use that is older, and those are for it to mend. Uses on the base are reported for the base alone.
fn parted_at(
    site: &Site,
    checkout: &Checkout,
    contract: &Contract,
    rows: &Rows,
) -> Result<Option<CommitId>, GitError> {
    let Some(head) = site.side.work.head.as_ref() else { return Ok(None) };
    let work = contract.place.checkout.as_ref().and_then(|id| rows.works.get(id));
    let commits =
        work.and_then(|work| work.head.as_ref()).into_iter().chain(&contract.commit).map(ToString::to_string);
    let pushed = contract
        .place
        .branch
        .iter()
        .chain(&site.side.work.base)
        .map(|branch| format!("refs/remotes/origin/{branch}"));
    let theirs = commits.chain(pushed).find_map(|name| checkout.resolve(&name).transpose()).transpose()?;
    let shared = theirs.map(|theirs| checkout.merge_base(head, &theirs)).transpose()?.flatten();
    Ok(match (shared, site.side.fork.clone()) {
        (Some(shared), Some(fork)) if !site.is_on_base && checkout.is_ancestor(&shared, &fork)? => Some(fork),
        (shared, fork) => shared.or(fork),
    })
}

/// The lines of each file that a worktree has written since a commit.
#[derive(Default)]
struct WrittenLines(HashMap<(CommitId, RepoPath), HashSet<usize>>);

impl WrittenLines {
    fn keep_among(
        &mut self,
        checkout: &Checkout,
        since: &CommitId,
        uses: &mut Vec<UseSite>,
    ) -> Result<(), GitError> {
        let key = |path: &RepoPath| (since.clone(), path.clone());
        let mut paths: Vec<RepoPath> = uses
            .iter()
            .map(|site| site.path.clone())
            .filter(|path| !self.0.contains_key(&key(path)))
            .collect();
        paths.dedup();
        for (path, before) in paths.iter().zip(checkout.blobs(since, &paths)?) {
            let [before, after] = [before, checkout.read(path)].map(|bytes| {
                String::from_utf8_lossy(&bytes.unwrap_or_default()).replace("\r\n", "\n") + "\n"
            });
            let diff = TextDiff::configure()
                .algorithm(Algorithm::Patience)
                .timeout(DIFF_DEADLINE)
                .diff_lines(&before, &after);
            let written = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
            self.0.insert(key(path), written.flat_map(|op| op.new_range()).map(|index| index + 1).collect());
        }
        uses.retain(|site| {
            self.0.get(&key(&site.path)).is_some_and(|lines| lines.contains(&(site.line as usize)))
        });
        Ok(())
    }
}
