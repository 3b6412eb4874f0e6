//! The repository's branches, and which commit the base stands for.

use std::collections::BTreeMap;

use super::merge::Merger;
use crate::checkout::{GitError, Objects, usual_default};
use crate::protocol::{Branch, CommitId, FileVerdict, Merge, Timestamp};

const LOCAL: &str = "refs/heads/";
const ORIGIN: &str = "refs/remotes/origin/";

/// By full name.
pub struct Refs(BTreeMap<String, Ref>);

struct Ref {
    commit: CommitId,
    time: Timestamp,
    upstream: String,
    /// What it points at, if it is symbolic.
    target: String,
}

/// Where the base stands here and upstream. At least one is known.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct BaseTips {
    pub local: Option<CommitId>,
    pub upstream: Option<CommitId>,
}

impl Refs {
    pub fn read(objects: &Objects) -> Result<Self, GitError> {
        let format = "--format=%(refname) %(objectname) %(committerdate:unix) %(upstream) %(symref)";
        let listing = objects.git(&["for-each-ref", format, "refs/heads", "refs/remotes"]).text()?;
        let parse = |row: &str| {
            let [name, commit, seconds, upstream, target] = row.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            let time = Timestamp(seconds.parse::<i64>().unwrap_or_default().saturating_mul(1000));
            Some((
                name.into(),
                Ref { commit: commit.into(), time, upstream: upstream.into(), target: target.into() },
            ))
        };
        Ok(Self(listing.lines().filter_map(parse).collect()))
    }

    /// Each local branch, with its tip and that commit's time.
    pub fn branches(&self) -> impl Iterator<Item = (Branch, &CommitId, Timestamp)> {
        let plain = self.0.iter().filter(|(_, found)| found.target.is_empty());
        plain.filter_map(|(name, found)| Some((name.strip_prefix(LOCAL)?.into(), &found.commit, found.time)))
    }

    /// The branches here and on `origin`.
    pub fn possible_bases(&self) -> impl Iterator<Item = Branch> {
        self.0
            .keys()
            .filter_map(|name| name.strip_prefix(LOCAL).or(name.strip_prefix(ORIGIN)))
            .map(Branch::from)
    }

    /// The one that `origin` names, else a usual one.
    pub fn default_branch(&self) -> Option<Branch> {
        let origins = self.0.get(&format!("{ORIGIN}HEAD")).and_then(|head| head.target.strip_prefix(ORIGIN));
        origins.or_else(|| usual_default(|name| self.0.contains_key(name))).map(Branch::from)
    }

    /// `None` if there is no such branch, here or on `origin`.
    pub fn base_tips(&self, base: &str) -> Option<BaseTips> {
        let local = self.0.get(&format!("{LOCAL}{base}"));
        // An epic cut from `origin/main` tracks that, and what main gains is still no part of the epic.
        let tracked = local.map(|local| &local.upstream).filter(|name| {
            name.strip_prefix("refs/remotes/")
                .and_then(|rest| rest.split_once('/'))
                .is_some_and(|(_, name)| name == base)
        });
        let upstream =
            tracked.and_then(|name| self.0.get(name)).or_else(|| self.0.get(&format!("{ORIGIN}{base}")));
        let [local, upstream] = [local, upstream].map(|found| found.map(|found| found.commit.clone()));
        (local.is_some() || upstream.is_some()).then_some(BaseTips { local, upstream })
    }
}

/// A commit that has all of the base, here and upstream.
#[derive(Debug, Clone, Default)]
pub struct Joined {
    pub commit: CommitId,
    /// Where the two conflict. The commit has markers there.
    pub conflicts: Vec<FileVerdict>,
}

impl BaseTips {
    /// Agents often cut from the upstream while the local branch lags, and what the upstream has is no agent's change.
    pub fn joined(&self, objects: &Objects, merger: &mut Merger) -> Result<Joined, GitError> {
        let at = |commit: &CommitId| Joined { commit: commit.clone(), conflicts: Vec::new() };
        let (local, upstream) = match (&self.local, &self.upstream) {
            (Some(local), Some(upstream)) if local != upstream => (local, upstream),
            (local, upstream) => return Ok(local.as_ref().or(upstream.as_ref()).map(at).unwrap_or_default()),
        };
        Ok(match objects.git(&["merge-base", local, upstream]).line()? {
            Some(shared) if shared == **local => at(upstream),
            Some(shared) if shared != **upstream => match merger.merge(local, upstream) {
                Ok(merged) => Joined {
                    commit: objects.commit(&merged.tree, &[local, upstream])?,
                    conflicts: merged
                        .files
                        .iter()
                        .filter(|file| file.merge == Merge::Conflict)
                        .cloned()
                        .collect(),
                },
                Err(_) => at(local),
            },
            _ => at(local),
        })
    }
}
