//! Publishes the contracts that a line of work changes.

use std::sync::Arc;
use std::time::Duration;

use super::sites::{self, Site};
use crate::checkout::GitError;
use crate::protocol::request::{PublishContracts, ReportBreaks};
use crate::protocol::{CommitId, Contract, ContractChange, Place, Rows, Timestamp};
use crate::radar::{self, Cache};
use crate::scout::shared::Shared;
use crate::scout::tree::Reading;

const MAX_CONTRACTS: usize = 200;
/// How long a change on the base is published for other clones. In this clone, trial merges find
/// what it breaks however old it is.
const RECENT: Duration = Duration::from_hours(24);

type Changes = Vec<(ContractChange, Option<CommitId>)>;

#[derive(Default)]
pub struct Published {
    /// A worktree's changes, with the reading and the fork that they were worked out from.
    own: Option<(Arc<Reading>, Option<CommitId>, Changes)>,
    /// What was last sent, and what the room had then. It may store a change in another form than it was sent in.
    sent: Option<(Changes, Vec<Contract>)>,
}

impl Published {
    pub fn update(
        &mut self,
        shared: &Shared,
        site: &Site,
        sites: &[Site],
        rows: &Rows,
        cache: &Cache,
    ) -> Result<(), GitError> {
        let stored: Vec<&Contract> =
            rows.contracts.values().filter(|contract| contract.place == *site.place()).collect();
        let own = self.own_changes(site, cache)?;
        let is_shareable = |(change, commit): &&(ContractChange, Option<CommitId>)| {
            site.may_share(&change.defined_in, commit.as_ref(), rows)
                || stored.iter().any(|it| it.change.is_same_as(change))
        };
        // A change that breaks something must not be the one that the limit cuts off. Where both lists
        // have it, the worktree's own says more: what other clones should search for, and the exact commit.
        let breaking = site
            .breaking
            .iter()
            .map(|found| own.iter().find(|(other, _)| other.is_same_as(&found.0)).unwrap_or(found));
        let is_unchecked = |contract: &&&Contract| {
            let mut felt = rows.breaks.values().filter(|found| found.contract == contract.id);
            site.breaking.iter().all(|(change, _)| !change.is_same_as(&contract.change))
                && felt.any(|found| sites::is_unchecked(sites, contract, found))
        };
        let unchecked: Changes =
            stored.iter().filter(is_unchecked).map(|it| (it.change.clone(), it.commit.clone())).collect();
        let mut changes = Changes::new();
        for entry in breaking.chain(&unchecked).chain(own.iter().filter(is_shareable)) {
            if changes.len() < MAX_CONTRACTS && changes.iter().all(|(known, _)| !known.is_same_as(&entry.0)) {
                changes.push(entry.clone());
            }
        }
        let is_stored = |(change, commit): &(ContractChange, Option<CommitId>)| {
            stored.iter().any(|it| it.change == *change && it.commit == *commit)
        };
        if changes.len() == stored.len()
            && changes.iter().all(is_stored)
            && self.sent.as_ref().is_none_or(|(sent, _)| *sent == changes)
        {
            return Ok(());
        }
        let now = (changes, stored.into_iter().cloned().collect());
        if self.sent.as_ref() != Some(&now) {
            let (developer, place) = (shared.target.developer.clone(), site.place().clone());
            self.sent = shared
                .reporter
                .send(&PublishContracts { developer, place, changes: now.0.clone() })
                .then_some(now);
        }
        Ok(())
    }

    fn own_changes(&mut self, site: &Site, cache: &Cache) -> Result<Changes, GitError> {
        let Some((reading, head)) =
            site.reading.and_then(|reading| Some((reading, reading.state.head.as_ref()?)))
        else {
            return Ok(Vec::new());
        };
        let fork = site.side.fork.clone().filter(|_| !site.is_on_base);
        if let Some((.., changes)) =
            self.own.as_ref().filter(|(known, since, _)| known.state == reading.state && *since == fork)
        {
            return Ok(changes.clone());
        }
        let checkout = &reading.snapshot.checkout;
        let start = match &fork {
            None => checkout.commit_at(head, Timestamp::now() - RECENT)?,
            Some(fork) if site.side.is_live() => fork.clone(),
            Some(_) => return Ok(Vec::new()),
        };
        let dirty: Vec<_> = reading.state.dirty.keys().cloned().collect();
        let changes = radar::changed_contracts(checkout, &start, head, &dirty, cache)?;
        self.own = Some((Arc::clone(reading), fork, changes.clone()));
        Ok(changes)
    }
}

/// Takes back the contracts and breaks of places in this clone that are no more.
pub fn withdraw_abandoned(shared: &Shared, sites: &[Site], rows: &Rows) {
    let (clone, developer) = (Some(shared.target.checkout.clone_id()), || shared.target.developer.clone());
    // A worktree that has not been read yet has no site, and is not gone.
    let is_unknown = |place: &Place| {
        shared.tree(place.checkout.as_ref()).is_some()
            && sites.iter().all(|site| !site.is_at(place) || site.side.work.problem.is_some())
    };
    let mut done = Vec::new();
    for Contract { place, .. } in rows.contracts.values() {
        if place.clone == clone
            && !(done.contains(&place) || is_unknown(place) || sites.iter().any(|site| site.place() == place))
        {
            done.push(place);
            shared.reporter.send(&PublishContracts {
                developer: developer(),
                place: place.clone(),
                changes: Vec::new(),
            });
        }
    }
    done.clear();
    for place in rows.breaks.values().map(|found| &found.place) {
        if place.clone == clone
            && !(done.contains(&place) || is_unknown(place) || sites.iter().any(|site| site.is_at(place)))
        {
            done.push(place);
            shared.reporter.send(&ReportBreaks {
                developer: developer(),
                place: place.clone(),
                found: Vec::new(),
            });
        }
    }
}
