//! Declarations, and what an edit does to them.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{ContentHash, RepoPath, SymbolName, words};

words! {
    /// What an edit does to a declaration, mildest first.
    ChangeKind {
        Added = "added",
        Body = "body",
        Signature = "signature",
        Renamed = "renamed",
        Moved = "moved",
        Removed = "removed",
    }
}

impl ChangeKind {
    /// Reads on from an agent's name, and takes the symbol after it.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Added => "adds",
            Self::Body => "edits the body of",
            Self::Signature => "changes the signature of",
            Self::Renamed => "renames",
            Self::Moved => "moves",
            Self::Removed => "removes",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SymbolChange {
    /// The name before the edit, if it had one.
    pub name: SymbolName,
    pub kind: ChangeKind,
    /// Other files can see it.
    pub exported: bool,
    /// A contract change or a move: uses that worked may stop working.
    pub destructive: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_to: Option<SymbolName>,
}

/// A name that a file takes from elsewhere in the repository, spelled as its source exports it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Import {
    pub name: SymbolName,
    /// The file that defines it, or the folder of its package, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<RepoPath>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineCount {
    pub added: u32,
    pub removed: u32,
}

impl fmt::Display for LineCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "+{}/-{} lines", self.added, self.removed)
    }
}

impl std::iter::Sum for LineCount {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, more| Self {
            added: sum.added.saturating_add(more.added),
            removed: sum.removed.saturating_add(more.removed),
        })
    }
}

/// All that a room learns about an edit to one file, made or proposed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: RepoPath,
    #[serde(default)]
    pub symbols: Vec<SymbolChange>,
    #[serde(default)]
    pub imports: Vec<Import>,
    #[serde(default)]
    pub lines: LineCount,
    /// The first line that differs, from 1.
    pub line: Option<u32>,
    /// In the earlier text, the line after the last that differs.
    pub end_line: Option<u32>,
    /// `None` when the file did not exist, or is unknown.
    pub before: Option<ContentHash>,
    /// `None` when the file is deleted, or is unknown.
    pub after: Option<ContentHash>,
    /// Only in a room with `stream_diffs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<DiffText>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DiffText {
    pub before: String,
    pub after: String,
    pub truncated: bool,
    pub edits: u32,
}

/// A declaration anywhere in the repository: `name`, `module::name` or `path::name`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Symbol(Arc<str>);

impl Symbol {
    pub fn at(path: &RepoPath, name: &str) -> Self {
        Self(format!("{path}::{name}").into())
    }

    /// The file, when the symbol is written with one.
    pub fn path(&self) -> Option<RepoPath> {
        RepoPath::parse(self.file()?.0).ok()
    }

    /// Without its file or module: `createUser`, `User.save`.
    pub fn name(&self) -> &str {
        match self.file() {
            Some((_, name)) => name,
            None => self.rsplit("::").next().unwrap_or(self),
        }
    }

    /// Whether both spellings can mean one declaration.
    pub fn meets(&self, other: &Self) -> bool {
        if self.last_segment() != other.last_segment() {
            return false;
        }
        if let (Some((ours, our_name)), Some((theirs, their_name))) = (self.file(), other.file()) {
            // A bare file name may leave its folders out; a longer path is taken at its word.
            let abbreviates = |short: &str, long: &str| long.rsplit('/').next() == Some(short);
            return (ours == theirs || abbreviates(ours, theirs) || abbreviates(theirs, ours))
                && segments(our_name).eq(segments(their_name));
        }
        let theirs = other.readings();
        self.readings()
            .iter()
            .any(|ours| theirs.iter().any(|theirs| ours.ends_with(theirs) || theirs.ends_with(ours)))
    }

    /// Symbols that meet have this in common.
    pub fn last_segment(&self) -> &str {
        self.rsplit([':', '.']).next().unwrap_or(self)
    }

    fn file(&self) -> Option<(&str, &str)> {
        const SOURCE_EXTENSIONS: &[&str] = &[
            "ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "py", "pyi", "go", "rs", "java", "cs",
            "sql", "json", "yaml", "yml", "csv",
        ];
        let (scope, name) = self.split_once("::")?;
        let (_, extension) = scope.rsplit_once('.')?;
        SOURCE_EXTENSIONS.contains(&extension).then_some((scope.trim_start_matches("./"), name))
    }

    /// The module paths that the symbol goes by: a file is a module, or a part of its folder's.
    fn readings(&self) -> Vec<Vec<&str>> {
        let Some((file, name)) = self.file() else {
            return vec![segments(self).filter(|segment| *segment != "crate").collect()];
        };
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let folder = stem.rsplit_once('/').map_or("", |(folder, _)| folder);
        [stem, folder]
            .map(|module| segments(module).chain(segments(name)).collect::<Vec<_>>())
            .into_iter()
            .filter(|reading| reading.len() > segments(name).count())
            .collect()
    }
}

fn segments(text: &str) -> impl Iterator<Item = &str> {
    text.split([':', '.', '/']).filter(|segment| !segment.is_empty())
}

impl std::ops::Deref for Symbol {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Symbol {
    fn from(text: &str) -> Self {
        Self(text.trim().into())
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meet(a: &str, b: &str) -> bool {
        let (a, b) = (Symbol::from(a), Symbol::from(b));
        assert_eq!(a.meets(&b), b.meets(&a));
        a.meets(&b)
    }

    #[test]
    fn a_declared_spelling_meets_an_observed_one() {
        for declared in [
            "createUser",
            "user::createUser",
            "models::user::createUser",
            "models::createUser",
            "user.ts::createUser",
        ] {
            assert!(meet(declared, "src/models/user.ts::createUser"), "{declared}");
        }
        assert!(meet("User::save", "src/user.rs::User.save"));
        assert!(meet("crate::user::User::save", "src/user.rs::User.save"));
    }

    #[test]
    fn namesakes_do_not_meet() {
        assert!(!meet("billing::parse", "src/user.ts::parse"));
        assert!(!meet("billing::parse", "user.ts::parse"));
        assert!(!meet("a/index.ts::parse", "lib/a/index.ts::parse"));
        assert!(!meet("src/user.ts::User.save", "src/user.ts::Order.save"));
        assert!(!meet("auth::login", "billing::login"));
    }
}
