//! Putting kept text back. Every file is worked out before any is written, and each is replaced in one step.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use similar::TextMerge;

use super::edits::Credit;
use super::files::{Files, OnDisk};
use super::history::{History, Maker, Missing, Version};
use super::lines::is_binary;
use super::record::Allowed;
use super::store::Store;
use crate::checkout::Checkout;
use crate::protocol::text::listed;
use crate::protocol::{ContentHash, Loss, LossId, RepoPath};

/// What to do with a file in which lost work and later work change the same lines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnConflict {
    /// Change no file at all.
    Stop,
    /// Put the kept version in its place. The later text is kept in turn.
    Replace,
}

#[derive(Debug, thiserror::Error)]
#[error("nothing was changed: {} in {}", Self::SAYS, listed(.0, 3))]
pub struct Unmergeable(pub Vec<RepoPath>);

impl Unmergeable {
    pub const SAYS: &str = "it does not merge with later work";
}

/// A file that was put back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Restored {
    pub path: RepoPath,
    /// The version that it replaced. Putting that back undoes the restore.
    pub replaced: u32,
}

/// What a file is to become.
struct Plan {
    path: RepoPath,
    /// What the plan was made from.
    current: Option<ContentHash>,
    text: Option<Vec<u8>>,
    mode: u32,
}

impl Store {
    /// The checkout in which `loss` happened, if that is on this machine.
    pub fn files_of(&self, loss: &Loss) -> anyhow::Result<Files> {
        let is_it = |files: &Files| files.place().is_some_and(|place| place.shares_checkout(&loss.place));
        let found = self.all_files().into_iter().find(is_it);
        found.with_context(|| {
            format!("the text is kept only on the machine where {} worked on it", loss.developer)
        })
    }
}

impl Files {
    fn parts_of(&self, loss: &LossId, path: &RepoPath) -> Vec<Missing> {
        self.latest(path)
            .into_iter()
            .flat_map(|state| state.missing)
            .filter(|part| part.is_part_of(loss))
            .collect()
    }

    fn text_of(&self, path: &RepoPath, content: Option<&ContentHash>) -> anyhow::Result<Option<Vec<u8>>> {
        let gone = || anyhow!("the kept text of {path} is damaged or was erased");
        content.map(|hash| self.store.text(hash).ok_or_else(gone)).transpose()
    }

    /// The file before and after the work that was lost.
    pub fn picture(&self, loss: &LossId, path: &RepoPath) -> anyhow::Result<[Vec<u8>; 2]> {
        let part = self.parts_of(loss, path).pop().context("it is no longer missing")?;
        let before = part.work.first().and_then(|edit| self.store.text(edit.before.as_ref()?));
        Ok([before, self.text_of(path, part.kept.content.as_ref())?].map(Option::unwrap_or_default))
    }

    /// Brings back the work of `loss`, merged with what has been written since. A removed worktree is made again.
    pub fn restore_loss(&self, loss: &LossId, on_conflict: OnConflict) -> anyhow::Result<Vec<Restored>> {
        let paths: Vec<RepoPath> =
            self.paths().into_iter().filter(|path| !self.parts_of(loss, path).is_empty()).collect();
        ensure!(!paths.is_empty(), "nothing of it is missing any more, or its versions were erased");
        let was_gone = self.is_gone();
        let (mut plans, mut conflicts, mut damage) = (Vec::new(), Vec::new(), None);
        for path in &paths {
            let now = self.current(path)?;
            match self.with_lost_work(loss, path, now.bytes.clone(), was_gone, on_conflict) {
                Ok(Some((text, mode))) => {
                    let mode = if now.bytes.is_some() { now.mode | (mode & 0o111) } else { mode };
                    plans.push(Plan { path: path.clone(), current: now.content, text, mode });
                }
                Ok(None) => conflicts.push(path.clone()),
                Err(error) => damage = Some(error),
            }
        }
        ensure!(conflicts.is_empty(), Unmergeable(conflicts));
        if was_gone && !plans.is_empty() {
            self.make_again()?;
            for plan in &mut plans {
                plan.current = self.current(&plan.path)?.content;
            }
        }
        let restored: Vec<Restored> =
            plans.into_iter().map(|plan| self.carry_out(plan)).collect::<anyhow::Result<_>>()?;
        self.close(loss, restored.iter().map(|file| file.path.clone()))?;
        match damage {
            Some(error) => {
                Err(error.context(format!("{} of {} files are back", restored.len(), paths.len())))
            }
            None => Ok(restored),
        }
    }

    /// The new text and its mode, or `None` if it does not merge.
    fn with_lost_work(
        &self,
        loss: &LossId,
        path: &RepoPath,
        mut text: Option<Vec<u8>>,
        was_gone: bool,
        on_conflict: OnConflict,
    ) -> anyhow::Result<Option<(Option<Vec<u8>>, u32)>> {
        let mut mode = 0o644;
        for part in self.parts_of(loss, path).into_iter().rev() {
            let kept = self.text_of(path, part.kept.content.as_ref())?;
            // A file that was deleted and then checked out again has grown from the text before the lost work.
            let bases = [part.base.as_ref(), part.work.first().and_then(|edit| edit.before.as_ref())];
            let mut bases = bases.into_iter().filter_map(|base| self.text_of(path, base).ok());
            text = match bases.find_map(|base| merge(base.as_deref(), text.as_deref(), kept.as_deref())) {
                Some(merged) => merged,
                None if was_gone || on_conflict == OnConflict::Replace => kept,
                None => return Ok(None),
            };
            mode = part.kept.mode;
        }
        Ok(Some((text, mode)))
    }

    /// Replaces the file with one of its versions.
    pub fn restore_version(&self, path: &RepoPath, version: &Version) -> anyhow::Result<Restored> {
        let text = self.text_of(path, version.content.as_ref())?;
        if self.is_gone() {
            self.make_again()?;
        }
        self.carry_out(Plan {
            path: path.clone(),
            current: self.current(path)?.content,
            text,
            mode: version.mode,
        })
    }

    /// The file that a restore would replace. That must be an ordinary one in the checkout, whose text can be kept.
    fn current(&self, path: &RepoPath) -> anyhow::Result<OnDisk> {
        ensure!(
            !path.split('/').any(|name| name.eq_ignore_ascii_case(".git")),
            "{path} is in git's own folder"
        );
        let file = self.root.join(&**path);
        for (depth, place) in file.ancestors().take_while(|place| place.starts_with(&self.root)).enumerate() {
            match fs::symlink_metadata(place) {
                Ok(about) if about.is_symlink() => {
                    bail!("nothing was changed: {} is a link", place.display())
                }
                Ok(about) if (depth == 0 && !about.is_file()) || (depth > 0 && !about.is_dir()) => {
                    bail!("nothing was changed: {} is in the way of {path}", place.display())
                }
                _ => {}
            }
        }
        self.on_disk(path).with_context(|| {
            format!("nothing was changed: {path} as it is now could not be kept, so move it away first")
        })
    }

    fn carry_out(&self, Plan { path, current, text, mode }: Plan) -> anyhow::Result<Restored> {
        // A separate step, so that the replaced text is on record before it goes.
        let replaced = self.catch_up(&path)?.map_or(0, |state| state.version.number);
        self.update(&path, |_: &History, latest| {
            ensure!(self.current(&path)?.content == current, "{path} changed just now: try again");
            self.write(&path, text.as_deref(), mode).with_context(|| format!("cannot write {path}"))?;
            let now = self.on_disk(&path).filter(|now| now.content != current);
            latest
                .zip(now)
                .map(|(latest, now)| {
                    self.advance(latest, &now, Maker::Restore, Credit::default(), |_| Allowed::Anything)
                })
                .transpose()
        })?;
        Ok(Restored { path, replaced })
    }

    fn write(&self, path: &RepoPath, text: Option<&[u8]>, mode: u32) -> anyhow::Result<()> {
        let file = self.root.join(&**path);
        let Some(text) = text else { return crate::machine::dirs::remove(&file).map(drop) };
        let folder = file.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let write_through = |scratch: &Path| -> std::io::Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(scratch)?;
            draft.write_all(text)?;
            draft.as_file().set_permissions(Permissions::from_mode(mode))?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(&file).map(drop)?)
        };
        // A draft that a crash leaves in the git folder is in nobody's way. That may be on another disk.
        Ok(write_through(&self.common_dir).or_else(|_| write_through(folder))?)
    }

    /// On its branch, or else at its last commit. With the whole clone gone, it is a plain folder.
    fn make_again(&self) -> anyhow::Result<()> {
        let about = self.about().context("nothing is known of that worktree")?;
        let is_linked = about.place.worktree.is_some() && self.common_dir.is_dir();
        match about.head.filter(|_| is_linked && !self.root.exists()) {
            Some(head) => Ok(Checkout::add_worktree_again(
                &self.common_dir,
                &self.root,
                about.place.branch.as_ref(),
                &head,
            )?),
            None => Ok(fs::create_dir_all(&self.root)?),
        }
    }
}

/// `current` with the changes from `base` to `kept`. The outer `None` is a conflict, and the inner one no file.
fn merge(base: Option<&[u8]>, current: Option<&[u8]>, kept: Option<&[u8]>) -> Option<Option<Vec<u8>>> {
    if current == base || current == kept || current.is_none() {
        return Some(kept.map(Vec::from));
    }
    // One character for each byte, so that any encoding passes through unchanged.
    let widened = |text: Option<&[u8]>| {
        Some(text.filter(|text| !is_binary(text))?.iter().map(|byte| char::from(*byte)).collect::<String>())
    };
    let (base, current, kept) = (widened(base)?, widened(current)?, widened(kept)?);
    let merged = TextMerge::from_lines(&base, &current, &kept);
    let mut wide = Vec::new();
    merged.to_writer(&mut wide).ok().filter(|()| !merged.is_conflicted())?;
    Some(Some(String::from_utf8(wide).ok()?.chars().map(|wide| wide as u8).collect()))
}
