//! Sorts the forecast's breaks by where they are made and where they are felt.

use std::sync::Arc;

use crate::checkout::Objects;
use crate::forecast::{Forecast, Pair, Side};
use crate::protocol::{
    Break, CommitId, Contract, ContractChange, Handling, Place, RepoPath, Rows, UseSite, WorkKind,
};
use crate::radar::{self, Finding};
use crate::scout::shared::Latest;
use crate::scout::tree::Reading;

/// A line of work, as the place of contracts and breaks. The worktree that has the base checked out
/// also stands for the base, since its agents are the ones who can mend it.
pub struct Site<'a> {
    pub side: &'a Side,
    pub reading: Option<&'a Arc<Reading>>,
    /// Where the reading's snapshot is stored.
    objects: Option<&'a Objects>,
    pub is_on_base: bool,
    /// Its changes that break another site, each with a commit that holds it.
    pub breaking: Vec<(ContractChange, Option<CommitId>)>,
    /// Others' changes, each with its place and the uses here that it breaks.
    pub broken: Vec<(&'a Place, &'a ContractChange, Vec<UseSite>)>,
    pub shares_hand_edits: bool,
}

impl Site<'_> {
    pub fn place(&self) -> &Place {
        &self.side.work.place
    }

    pub fn is_at(&self, place: &Place) -> bool {
        place.checkout.as_ref() == Some(&self.side.work.id)
    }

    /// An edit in progress has left `path` with a syntax error: in the text that was merged on trial, or by now.
    fn is_half_written(&self, path: &RepoPath) -> bool {
        let Some(reading) = self.reading.filter(|it| it.state.dirty.contains_key(path)) else { return false };
        let is_broken = |bytes: Vec<u8>| radar::has_syntax_error(path, &bytes);
        let merged = || {
            let name = format!("{}:{path}", reading.snapshot.commit()?);
            self.objects?.git(&["cat-file", "blob", &name]).bytes().ok()
        };
        reading.snapshot.checkout.read(path).is_some_and(is_broken) || merged().is_some_and(is_broken)
    }

    /// Whether the room may hear of a change to `path`, which is uncommitted unless it has a `commit`.
    pub fn may_share(&self, path: &RepoPath, commit: Option<&CommitId>, rows: &Rows) -> bool {
        self.shares_hand_edits
            || commit.is_some()
            || rows.all_touches_of(path).any(|touch| !touch.is_unreported() && self.is_at(&touch.place))
    }
}

/// Whether `found` cannot be checked just now, and so must stay as the room has it. Were it dropped, it
/// would come back as a new break, and a person who had settled it would be asked again.
pub fn is_unchecked(sites: &[Site], contract: &Contract, found: &Break) -> bool {
    let is_hidden = |place: &Place, path: &RepoPath| {
        sites.iter().filter(|site| site.is_at(place)).any(|site| {
            site.side.work.problem.is_some()
                || (found.handling != Handling::Open && site.is_half_written(path))
        })
    };
    let mut paths: Vec<&RepoPath> = found.uses.iter().map(|site| &site.path).collect();
    paths.dedup();
    is_hidden(&contract.place, &contract.change.defined_in)
        || paths.into_iter().any(|path| is_hidden(&found.place, path))
}

/// The base comes first. When it takes over a merged branch's change, the room then has the new
/// contract before it loses the old one, and keeps what a person said of its breaks.
pub fn of<'a>(
    latest: &'a Latest,
    objects: Option<&'a Objects>,
    rows: &Rows,
    shares_hand_edits: bool,
) -> Vec<Site<'a>> {
    let forecast = &latest.forecast;
    let site = |side: &'a Side| Site {
        side,
        reading: latest.readings.get(&side.work.id),
        objects,
        is_on_base: side.work.base.is_some() && side.work.place.branch == side.work.base,
        breaking: Vec::new(),
        broken: Vec::new(),
        shares_hand_edits,
    };
    let mut sites: Vec<Site> = forecast.sides.iter().map(site).collect();
    if sites.iter().any(|site| site.is_on_base && site.reading.is_some()) {
        sites.retain(|site| site.side.work.kind != WorkKind::Base);
    }
    sites.sort_by_key(|site| !site.is_on_base);
    for pair in forecast.pairs.iter().filter(|pair| pair.breaks.iter().any(|found| !found.is_empty())) {
        // A side in another clone finds its own breaks, from the contracts that we publish.
        let (Some(a), Some(b)) = (forecast.side(&pair.trial.a), forecast.side(&pair.trial.b)) else {
            continue;
        };
        for (changer, user, findings) in [(a, b, &pair.breaks[0]), (b, a, &pair.breaks[1])] {
            let index = |side: &Side| match side.work.kind {
                WorkKind::Base => 0,
                _ => sites.iter().position(|site| site.side.work.id == side.work.id).unwrap_or_default(),
            };
            let (from, to) = (index(changer), index(user));
            for finding in findings.iter().filter(|_| from != to) {
                let (change, uses) = (&finding.0, own_uses(forecast, changer, user, finding));
                let is_uncommitted =
                    changer.work.files.iter().any(|file| file.uncommitted && file.path == change.defined_in);
                let commit = changer.work.head.clone().filter(|_| !is_uncommitted);
                if !uses.is_empty() && sites[from].may_share(&change.defined_in, commit.as_ref(), rows) {
                    let source: &'a Side = sites[from].side;
                    sites[from].breaking.push((change.clone(), commit));
                    sites[to].broken.push((&source.work.place, change, uses));
                }
            }
        }
    }
    sites
}

/// Leaves out what either side has merely taken from the base. That is reported once, against the base.
fn own_uses(forecast: &Forecast, changer: &Side, user: &Side, (change, uses): &Finding) -> Vec<UseSite> {
    let is_between_branches = |base: &&Side| ![changer, user].iter().any(|side| side.work.id == base.work.id);
    let Some(base) = forecast.base().filter(is_between_branches) else { return uses.clone() };
    let found = |changer: &Side, user: &Side| {
        let pair: &Pair = forecast.pair(&changer.work.id, &user.work.id)?;
        let findings = &pair.breaks[usize::from(pair.trial.a != changer.work.id)];
        findings.iter().find(|(other, _)| other.is_same_as(change)).map(|(_, uses)| uses)
    };
    if found(base, user).is_some() {
        return Vec::new();
    }
    let in_base = found(changer, base).map_or(&[][..], Vec::as_slice);
    let is_own = |site: &&UseSite| {
        let is_changed = user.work.files.iter().any(|file| file.path == site.path);
        let in_file = |uses: &[UseSite]| uses.iter().filter(|other| other.path == site.path).count();
        in_file(in_base) == 0 || (is_changed && in_file(uses) > in_file(in_base))
    };
    uses.iter().filter(is_own).cloned().collect()
}
