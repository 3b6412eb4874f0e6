//! Reading a review from this machine's git, and remembering what the person has seen of it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;

use crate::checkout::{ChangeStatus, Checkout};
use crate::client::{Dirs, dirs};
use crate::protocol::{RepoPath, short_digest};
use crate::tui::app::review::{FileLines, FileList, FileRequest, LastLook, ListedFile, ReviewTarget};
use crate::tui::app::review_lines::FileDiff;
use crate::tui::widgets::syntax;

type Looks = BTreeMap<RepoPath, LastLook>;

/// The target's own worktree, or else another of the repository, from which its branch is read.
pub struct Repository {
    pub checkout: Checkout,
    pub is_target: bool,
}

impl Repository {
    pub fn list(&self, dirs: &Dirs, target: &ReviewTarget) -> anyhow::Result<FileList> {
        let git = &self.checkout;
        let tip = match &target.branch {
            _ if self.is_target => None,
            Some(branch) => {
                let tip = if target.is_foreign {
                    git.resolve(&format!("refs/remotes/origin/{branch}"))?
                } else {
                    git.tips_of(branch)?.pop()
                };
                Some(tip.with_context(|| {
                    format!("{branch} is not on this machine, and code does not travel through the room")
                })?)
            }
            None => anyhow::bail!("this work is not on this machine"),
        };
        let head = tip.clone().or(git.head()?).context("the repository has no commit yet")?;
        let base = target.base.clone().or(git.default_branch()?);
        // The base may lag behind its upstream, or lead it. The later meeting point leaves out what either has.
        let mut fork = None;
        for base_tip in base.iter().map(|base| git.tips_of(base)).collect::<Result<Vec<_>, _>>()?.concat() {
            let Some(shared) = git.merge_base(&head, &base_tip)? else { continue };
            if fork.as_ref().map_or(Ok(true), |earlier| git.is_ancestor(earlier, &shared))? {
                fork = Some(shared);
            }
        }
        let base =
            base.filter(|_| fork.is_some()).map_or_else(|| "its last commit".into(), |base| base.to_string());
        let fork = fork.unwrap_or(head);
        let looks = self.looks(dirs, target);
        let files = git.files_to_review(&fork, tip.as_ref())?.into_iter().map(|change| {
            let last = looks.as_ref().map(|looks| looks.get(&change.path).cloned().unwrap_or_default());
            ListedFile { changed_since: last.filter(|last| last.content != change.version), change }
        });
        Ok(FileList { files: files.collect(), base, fork, tip })
    }

    /// Delivers the diff at once, and again when it has its colours.
    pub fn read(&self, dirs: &Dirs, request: &FileRequest, deliver: impl Fn(FileLines)) {
        let (FileRequest { target, fork, tip, file }, change) = (request, &request.file.change);
        let versions = self.checkout.versions_to_review(change, fork, tip.as_ref());
        let [before, after] =
            versions.as_ref().ok().and_then(Option::as_ref).map_or([""; 2], |[old, new]| [old, new]);
        let diff = FileDiff::of(before, after);
        let is_new = |line| file.changed_since.as_ref().is_some_and(|last| !last.added_lines.contains(&line));
        let lines = diff.lines(&[], is_new);
        let added_lines = lines.iter().filter_map(|line| line.digest).collect();
        if versions.is_ok() {
            let mut looks = self.looks(dirs, target).unwrap_or_default();
            looks.insert(change.path.clone(), LastLook { content: change.version.clone(), added_lines });
            // If this cannot be stored, the file only shows as new once more.
            let _ = dirs::save(&self.looks_file(dirs, target), &looks);
        }
        deliver(match &versions {
            Err(error) => Err(error.to_string()),
            Ok(None) => Err("It is not a text file, or it is too large to show".into()),
            Ok(Some(_)) if !lines.is_empty() => Ok(lines.into()),
            Ok(Some(_)) => Err(match change.status {
                ChangeStatus::Renamed => format!("Renamed from {}, with the same text", change.old_path),
                ChangeStatus::Added | ChangeStatus::Deleted => "The file is empty".into(),
                ChangeStatus::Modified => "Only its mode or its line ends changed".into(),
            }),
        });
        if diff.extent() > 0 {
            deliver(Ok(diff
                .lines(&syntax::colours(change.path.file_name(), after, diff.extent()), is_new)
                .into()));
        }
    }

    /// `None` before the first review of this work.
    fn looks(&self, dirs: &Dirs, target: &ReviewTarget) -> Option<Looks> {
        dirs::load(&self.looks_file(dirs, target)).ok().flatten()
    }

    fn looks_file(&self, dirs: &Dirs, target: &ReviewTarget) -> PathBuf {
        let work = format!("{} {}", self.checkout.clone_id(), target.branch.as_deref().unwrap_or_default());
        dirs.cache().join("reviews").join(format!("{}.json", short_digest(work.as_bytes())))
    }
}
