//! A file before and after an edit, and what a room is told of that.

use std::borrow::Cow;

use super::context::HookContext;
use super::nearby::can_skip_parsing;
use crate::agent::event::edit::{Change, Outcome, unix_lines};
use crate::agent::{cache, products};
use crate::checkout::Checkout;
use crate::kept::may_copy;
use crate::protocol::{ChangeKind, ContentHash, DiffText, FileChange, Product, RepoPath, secrets};
use crate::radar;

/// Past this many names and imports in one edit, its further files are reported without theirs.
const MAX_NAMES: usize = 1_500;
/// Past this many files, an edit's further ones are not parsed.
pub const MAX_PARSED: usize = 200;
/// Protocol 1's limit on each side of a streamed diff.
const DIFF_CHARS: usize = 4_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Absent,
    Bytes(Vec<u8>),
    /// Too large to read, or changed in a way that we cannot work out.
    Unknown,
}

impl Content {
    pub fn on_disk(checkout: &Checkout, path: &RepoPath) -> Self {
        match checkout.read(path) {
            Some(bytes) => Self::Bytes(bytes),
            None if checkout.absolute(path).exists() => Self::Unknown,
            None => Self::Absent,
        }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    pub fn changed_by(&self, change: &Change) -> Self {
        if *self == Self::Unknown {
            return Self::Unknown;
        }
        match change.apply(self.bytes()) {
            Outcome::Text(text) => Self::Bytes(text.into()),
            Outcome::Deleted => Self::Absent,
            Outcome::Unknown => Self::Unknown,
        }
    }

    pub fn hash(&self) -> Option<ContentHash> {
        self.bytes().map(ContentHash::of)
    }

    pub fn put_in_cache(&self, context: &HookContext, path: &RepoPath) {
        if let Some((hash, bytes)) = self.hash().zip(self.bytes()) {
            cache::put(&context.connection.dirs, path, &hash, bytes);
        }
    }
}

/// What the room is told of each file, within the size of one request.
pub fn describe_all(checkout: &Checkout, all: &[Versions]) -> Vec<FileChange> {
    let mut names = 0;
    let describe = |(index, versions): (usize, &Versions)| {
        if index >= MAX_PARSED || names >= MAX_NAMES {
            return versions.hashes();
        }
        let change = versions.describe(checkout);
        names += change.symbols.len() + change.imports.len();
        change
    };
    all.iter().enumerate().map(describe).collect()
}

/// The files by their hashes alone, if the room has no use for more just now and their texts can be had by those later.
pub async fn hashes_if_enough(context: &HookContext, all: &[Versions]) -> Option<Vec<FileChange>> {
    let mut texts = Vec::new();
    for Versions { path, before, after, moved_away, .. } in all {
        if *moved_away || [before, after].contains(&&Content::Unknown) {
            return None;
        }
        texts.extend([before, after].into_iter().filter_map(Content::bytes).map(|text| (path, text)));
    }
    let is_enough =
        texts.iter().all(|(path, text)| may_copy(path, text)) && can_skip_parsing(context, &texts).await;
    is_enough.then(|| all.iter().map(Versions::hashes).collect())
}

pub struct Versions {
    pub path: RepoPath,
    pub before: Content,
    pub after: Content,
    /// Its text goes to another path.
    pub moved_away: bool,
    /// The edit replaces or deletes it whole, and so may drop lines that it does not name.
    pub is_replaced: bool,
    /// `before` is its latest kept version.
    pub is_kept: bool,
}

impl Versions {
    pub fn of(path: RepoPath, before: Content, after: Content) -> Self {
        Self { path, before, after, moved_away: false, is_replaced: false, is_kept: true }
    }

    fn hashes(&self) -> FileChange {
        let (before, after) = (self.before.hash(), self.after.hash());
        FileChange { path: self.path.clone(), before, after, ..FileChange::default() }
    }

    fn describe(&self, checkout: &Checkout) -> FileChange {
        let (before, after) = match (&self.before, &self.after) {
            // With one side unknown, the other still gives the imports, and no symbol is named.
            (Content::Unknown, known) | (known, Content::Unknown) => (known.bytes(), known.bytes()),
            (before, after) => (before.bytes(), after.bytes()),
        };
        let mut change = radar::describe_edit(checkout, &self.path, before, after);
        if self.before == Content::Unknown {
            change.before = None;
        }
        for symbol in change.symbols.iter_mut().filter(|_| self.moved_away) {
            (symbol.kind, symbol.destructive) = (ChangeKind::Moved, true);
        }
        change
    }

    /// Whether the hook after the edit will be sent these exact bytes. An agent that sends the earlier
    /// text of a file does so with plain line ends, and not for a notebook.
    pub fn comes_back(&self, product: Product) -> bool {
        let text = self.before.bytes().and_then(|bytes| str::from_utf8(bytes).ok());
        products::named(product.as_str()).is_some_and(|agent| agent.sends_original())
            && self.after != Content::Unknown
            && text.is_some_and(|text| plain(text) == text)
    }

    /// The lines from the first change to the last.
    pub fn diff_text(&self) -> Option<DiffText> {
        fn lines(content: &Content) -> Option<Vec<&str>> {
            let text = str::from_utf8(content.bytes().unwrap_or_default()).ok();
            Some(text.filter(|_| *content != Content::Unknown)?.lines().collect())
        }
        if [&self.before, &self.after]
            .iter()
            .any(|side| !may_copy(&self.path, side.bytes().unwrap_or_default()))
        {
            return None;
        }
        let (before, after) = (lines(&self.before)?, lines(&self.after)?);
        let head = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
        let ends = before[head..].iter().rev().zip(after[head..].iter().rev());
        let tail = ends.take_while(|(old, new)| old == new).count();
        let sides = [before, after].map(|lines| secrets::mask(&lines[head..lines.len() - tail].join("\n")));
        let truncated = sides.iter().any(|side| side.chars().count() > DIFF_CHARS);
        let [before, after] = sides.map(|side| side.chars().take(DIFF_CHARS).collect());
        Some(DiffText { before, after, truncated, edits: 1 })
    }
}

pub fn plain(text: &str) -> Cow<'_, str> {
    unix_lines(text.trim_start_matches('\u{feff}'))
}
