//! The files of an edit: kept and examined before it is made, and kept again after.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::context::HookContext;
use super::guard::Dangers;
use super::versions::{Content, MAX_PARSED, Versions, describe_all, hashes_if_enough, plain};
use crate::agent::cache;
use crate::agent::event::edit::{Change, Edit, FileEdit};
use crate::client::dirs;
use crate::forecast;
use crate::kept::{Act, Files, Manner};
use crate::protocol::request::{HookAnswer, TriedMerge};
use crate::protocol::{
    CheckoutId, ContentHash, Culprit, DiffText, FileChange, Notice, RepoPath, Timestamp, Unseen,
};

/// As many as one request can carry. An edit of more is refused, since it could not be checked.
pub const MAX_FILES: usize = 2_000;

/// What makes an edit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Tool,
    /// A command or an MCP tool. It may write fewer files than it names, and does not say what they held.
    Command,
}

/// How `file` treats its own path, or else the path that it moves to.
fn manner_of(file: &FileEdit, is_destination: bool) -> Manner {
    match file.change {
        _ if is_destination => Manner::Unquoted,
        _ if file.moved_to.is_some() => Manner::Delete,
        Change::Delete => Manner::Delete,
        Change::Write(_) => Manner::Overwrite,
        Change::Overwrite | Change::Unknown => Manner::Unquoted,
        Change::Replace(_) | Change::Patch(_) => Manner::InPlace,
    }
}

/// What the hook before an edit leaves for the hook after it, since Codex sends no earlier text.
#[derive(Serialize, Deserialize)]
struct Pending {
    /// `None` when the file did not exist.
    before: Option<ContentHash>,
    stream_diff: bool,
}

impl Pending {
    fn file(context: &HookContext, path: &RepoPath) -> PathBuf {
        let subagent = context.actor.subagent.as_deref().unwrap_or_default();
        cache::note_file(
            &context.connection.dirs,
            "edit",
            &[
                &context.actor.session,
                subagent,
                &context.connection.checkout.absolute(path).to_string_lossy(),
            ],
        )
    }

    fn take(context: &HookContext, path: &RepoPath) -> Option<Self> {
        let file = Self::file(context, path);
        let pending = dirs::load(&file).ok()??;
        let _ = std::fs::remove_file(file);
        Some(pending)
    }

    fn content(&self, context: &HookContext) -> Option<Content> {
        let Some(hash) = &self.before else { return Some(Content::Absent) };
        cache::get(&context.connection.dirs, hash).map(Content::Bytes)
    }
}

/// An edit that has not been made yet, applied to its files as they are now.
pub struct Proposal {
    files: Vec<Versions>,
    /// Its files that git ignores, each with whether it is replaced whole. No room is told of them.
    ignored: Vec<(RepoPath, bool)>,
    source: Source,
    kept: Files,
}

impl Proposal {
    /// It keeps each file as it is now.
    pub fn of(context: &HookContext, edit: &Edit, source: Source) -> Self {
        let kept = context.store().files(&context.connection.checkout);
        let mut proposal = Self { files: Vec::new(), ignored: Vec::new(), source, kept };
        for file in &edit.files {
            let mut result = Content::Unknown;
            let is_replaced = file.moved_to.is_none()
                && matches!(file.change, Change::Write(_) | Change::Overwrite | Change::Delete);
            if let Some(source) = proposal.entry(context, &file.path, is_replaced) {
                result = source.after.changed_by(&file.change);
                source.moved_away = file.moved_to.is_some();
                source.after = Content::Absent;
            }
            let destination = file.moved_to.as_ref().unwrap_or(&file.path);
            if let Some(destination) = proposal.entry(context, destination, file.moved_to.is_some()) {
                destination.after = result;
            }
        }
        proposal
    }

    /// A patch may name one file twice.
    fn entry(&mut self, context: &HookContext, file: &Path, is_replaced: bool) -> Option<&mut Versions> {
        let (checkout, path) = (&context.connection.checkout, context.inside(file)?);
        if let Some(index) = self.files.iter().rposition(|versions| versions.path == path) {
            self.files[index].is_replaced |= is_replaced;
            return self.files.get_mut(index);
        }
        if self.ignored.iter().any(|(known, _)| *known == path) {
            return None;
        }
        if checkout.is_ignored(&path) {
            self.ignored.push((path, is_replaced));
            return None;
        }
        let before = Content::on_disk(checkout, &path);
        let is_kept = before != Content::Unknown && self.kept.keep(&path, before.hash().as_ref());
        self.files.push(Versions { is_replaced, is_kept, ..Versions::of(path, before.clone(), before) });
        self.files.last_mut()
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// As much as the gate needs.
    pub async fn changes(&self, context: &HookContext) -> Vec<FileChange> {
        hashes_if_enough(context, &self.files).await.unwrap_or_else(|| self.described(context))
    }

    pub fn described(&self, context: &HookContext) -> Vec<FileChange> {
        describe_all(&context.connection.checkout, &self.files)
    }

    pub fn dangers(&self, context: &HookContext) -> Dangers {
        Dangers::of_edit(context, &self.kept, &self.ignored, !self.files.is_empty())
    }

    /// Others' uncommitted lines that it would drop, and that its agent has not seen.
    pub fn unseen(&self, context: &HookContext) -> Vec<Unseen> {
        let unseen = |file: &Versions| {
            // A text that is not known yet may drop any line.
            let text = (file.after != Content::Absent).then(|| file.after.bytes().unwrap_or_default());
            self.kept.unseen(&context.connection.checkout, &file.path, &context.author(), text)
        };
        self.files.iter().filter(|file| file.is_replaced && file.is_kept).flat_map(unseen).collect()
    }

    /// The files that it replaces, and whose lines we cannot tell apart.
    pub fn unexamined(&self) -> Vec<RepoPath> {
        self.files
            .iter()
            .filter(|file| file.is_replaced && !file.is_kept)
            .map(|file| file.path.clone())
            .collect()
    }

    /// What a refusal shows counts as seen.
    pub fn note_shown(&self, context: &HookContext, answer: &HookAnswer) {
        for notice in &answer.for_model {
            if let Notice::Stale { path, .. } = notice {
                context.log(Act::Shown(self.kept.key(path)));
            }
        }
    }

    /// What cannot be tried does not count as clean.
    pub fn try_merge(&self, context: &HookContext, with: CheckoutId, path: RepoPath) -> TriedMerge {
        let after = self.files.iter().find(|versions| versions.path == path).and_then(|it| it.after.bytes());
        let conflicts =
            after.map(|after| forecast::would_conflict(&context.connection.checkout, &with, &path, after));
        TriedMerge { with, path, clean: matches!(conflicts, Some(Ok(false))) }
    }

    /// So that the control room can show a person the edit that waits for them.
    pub fn keep_result(&self, context: &HookContext) {
        self.files.iter().for_each(|versions| versions.after.put_in_cache(context, &versions.path));
    }

    /// Notes the files as they are, for the hook after the edit.
    pub fn remember(&self, context: &HookContext, stream_diff: bool) {
        for versions in self.files.iter().filter(|versions| versions.before != Content::Unknown) {
            if !versions.is_kept {
                versions.before.put_in_cache(context, &versions.path);
            }
            let file = Pending::file(context, &versions.path);
            // Creating a file is among the slowest things that this hook does.
            if stream_diff || self.source == Source::Command || !versions.comes_back(context.actor.product) {
                let _ = dirs::save(&file, &Pending { before: versions.before.hash(), stream_diff });
            } else {
                let _ = std::fs::remove_file(file);
            }
        }
    }
}

/// What an edit did to its files.
pub struct Written {
    pub changed: Vec<Versions>,
    /// For each of those, the text that the room asked for.
    diffs: Vec<Option<DiffText>>,
    pub unchanged: Vec<RepoPath>,
}

impl Written {
    pub fn with_diffs(&self, changes: Vec<FileChange>) -> Vec<FileChange> {
        changes
            .into_iter()
            .zip(&self.diffs)
            .map(|(change, diff)| FileChange { diff: diff.clone(), ..change })
            .collect()
    }
}

/// Keeps what an edit did. `name` is the tool or the command, for a loss to be put down to.
pub fn written(context: &HookContext, edit: &Edit, by: Source, name: &str) -> Written {
    let checkout = &context.connection.checkout;
    let (kept, editor) = (
        context.store().files(checkout),
        Culprit { author: context.author(), command: name.into(), since: Timestamp::now() },
    );
    let (mut changed, mut diffs, mut unchanged) = (Vec::new(), Vec::new(), Vec::new());
    for (path, file, is_destination) in paths_of(context, edit) {
        if checkout.is_ignored(&path) {
            // Commands write logs and build output all day, and nobody should wait for those.
            // A `.env`, or text that the agent wrote out, is neither.
            if by == Source::Tool || matches!(file.change, Change::Write(_)) || path.holds_secrets() {
                context.log(Act::Wrote(kept.key(&path)));
            }
            continue;
        }
        let (pending, after) = (Pending::take(context, &path), Content::on_disk(checkout, &path));
        let source = Some(file).filter(|_| !is_destination && by == Source::Tool);
        let before =
            earlier_content(pending.as_ref().and_then(|pending| pending.content(context)), source, &after);
        let was_left_alone =
            by == Source::Command && pending.as_ref().is_none_or(|pending| pending.before == after.hash());
        if was_left_alone || (before == after && after != Content::Unknown) {
            unchanged.push(path);
            continue;
        }
        kept.edited(
            &path,
            &editor,
            manner_of(file, is_destination),
            (before != Content::Unknown).then(|| before.bytes()),
        );
        let moved_away = !is_destination && file.moved_to.is_some() && after == Content::Absent;
        let versions = Versions { moved_away, ..Versions::of(path, before, after) };
        diffs.push(
            pending
                .filter(|pending| pending.stream_diff && diffs.len() < MAX_PARSED)
                .and_then(|_| versions.diff_text()),
        );
        changed.push(versions);
    }
    Written { changed, diffs, unchanged }
}

/// The files of an edit that did not apply.
pub fn abandon(context: &HookContext, edit: &Edit) -> Vec<RepoPath> {
    let paths = paths_of(context, edit).into_iter().map(|(path, ..)| path);
    let reported = paths.filter(|path| !context.connection.checkout.is_ignored(path));
    reported.inspect(|path| drop(Pending::take(context, path))).collect()
}

/// Each file of this checkout once, with the first part of the edit that names it, and whether that moves a file to it.
fn paths_of<'a>(context: &HookContext, edit: &'a Edit) -> Vec<(RepoPath, &'a FileEdit, bool)> {
    let mut known = std::collections::HashSet::new();
    let named = edit.files.iter().take(MAX_FILES).flat_map(|file| {
        let destination = file.moved_to.iter().map(move |destination| (destination, file, true));
        [(&file.path, file, false)].into_iter().chain(destination)
    });
    let located =
        named.filter_map(|(name, file, is_destination)| Some((context.inside(name)?, file, is_destination)));
    located.filter(|(path, ..)| known.insert(path.clone())).collect()
}

/// The gate saw the exact bytes. The agent's own copy is later, since a permission prompt may have
/// stood in between, but its line ends may be changed.
fn earlier_content(at_the_gate: Option<Content>, source: Option<&FileEdit>, after: &Content) -> Content {
    let says_the_same = |content: &Content, original: &str| {
        let text = String::from_utf8_lossy(content.bytes().unwrap_or_default());
        text == original || plain(&text) == plain(original)
    };
    let original = source.and_then(|source| source.original.as_deref());
    let confirmed =
        at_the_gate.filter(|content| original.is_none_or(|original| says_the_same(content, original)));
    let told = || original.map(String::from).or_else(|| source?.change.undo(after.bytes()?));
    confirmed.or_else(|| Some(Content::Bytes(told()?.into()))).unwrap_or(Content::Unknown)
}
