//! A repository written as one text, and a branch that changes it.
//!
//! `--- path` starts a file. The branch makes each `«old→new»` in the text, and then its [`Edit`]s.
//! A line that starts with `+` is one that this side has added since.
//! The radar must report each line that says `BREAKS`, and no other.

use std::collections::{BTreeMap, BTreeSet};

use crate::checkout::GitError;
use crate::code::{self, Detail, Language};
use crate::protocol::{CommitId, RepoPath};
use crate::radar::files::{Blobs, Case, Files};
use crate::radar::merged::{self, MergeSide};
use crate::radar::versions::{FileVersions, is_read};
use crate::radar::{Cache, Finding, breaks_from};

/// Asserts that exactly the marked lines break, by exactly these changes, each as `symbol change`.
#[track_caller]
pub fn check(text: &str, edits: &[Edit], changes: &[&str]) {
    let (mut fixture, mut expected) = (Fixture::new(text), changes.to_vec());
    expected.sort_unstable();
    assert_eq!(fixture.edit(edits).assert_marked(), expected);
    // Where this side has written something, the merged result has to show the same.
    if fixture.ours != fixture.base {
        assert_eq!(fixture.assert_are_marked(&fixture.breaks_in_result()), expected, "in the result");
    }
}

/// One step of the other branch.
pub enum Edit<'a> {
    /// In a file, the first occurrence of one text by another.
    Replace(&'a str, &'a str, &'a str),
    Write(&'a str, &'a str),
    Delete(&'a str),
    Move(&'a str, &'a str),
}

type Texts = BTreeMap<RepoPath, Vec<u8>>;

#[derive(Default)]
pub struct Fixture {
    base: Texts,
    ours: Texts,
    theirs: Texts,
}

fn path(name: &str) -> RepoPath {
    RepoPath::parse(name).unwrap()
}

/// Each file is indented as the first `--- path` is.
fn files(text: &str) -> Vec<(&str, String)> {
    let indent = text.lines().find_map(|line| line.find("--- ")).unwrap_or(0);
    let mut files: Vec<(&str, String)> = Vec::new();
    for line in text.trim_end().lines().map(|line| line.get(indent..).unwrap_or_default()) {
        match (line.strip_prefix("--- "), files.last_mut()) {
            (Some(path), _) => files.push((path, String::new())),
            (None, Some((_, text))) => text.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    files
}

/// With the first or the second part of each `«old→new»`.
fn version(text: &str, side: usize) -> Vec<u8> {
    let pieces = text.split(['«', '»']).enumerate();
    let chosen =
        pieces.map(|(at, piece)| if at % 2 == 0 { piece } else { piece.split('→').nth(side).unwrap() });
    chosen.flat_map(str::bytes).collect()
}

impl Fixture {
    #[track_caller]
    pub fn new(text: &str) -> Self {
        let mut fixture = Self::default();
        for (name, text) in files(text) {
            let old: String = text.split_inclusive('\n').filter(|line| !line.starts_with('+')).collect();
            let before = version(&format!("\n{text}").replace("\n+", "\n")[1..], 0);
            // A fixture that does not parse would pass any test of silence.
            let error = code::outline(&path(name), &code::decode(&before), Detail::Links)
                .map_or(true, |outline| outline.syntax_error.is_some());
            assert!(!error || Language::of(name).is_none(), "{name} does not parse");
            if !old.is_empty() || text.is_empty() {
                fixture.store(name, version(&old, 0), version(&old, 1));
            }
            fixture.ours.insert(path(name), before);
        }
        fixture
    }

    /// A file as the base has it, and as the other branch does.
    pub fn store(&mut self, name: &str, before: Vec<u8>, after: Vec<u8>) {
        self.base.insert(path(name), before.clone());
        self.ours.insert(path(name), before);
        self.theirs.insert(path(name), after);
    }

    pub fn edit(&mut self, edits: &[Edit]) -> &mut Self {
        for edit in edits {
            let (name, bytes) = match *edit {
                Edit::Replace(name, old, new) => {
                    let text = str::from_utf8(&self.theirs[&path(name)]).unwrap();
                    assert!(text.contains(old), "{name} has no `{old}`");
                    (name, text.replacen(old, new, 1).into())
                }
                Edit::Write(name, text) => (name, text.into()),
                Edit::Move(from, to) => (to, self.theirs.remove(&path(from)).unwrap()),
                Edit::Delete(name) => {
                    self.theirs.remove(&path(name)).unwrap();
                    continue;
                }
            };
            self.theirs.insert(path(name), bytes);
        }
        self
    }

    /// Writes files into the checkout that is searched.
    pub fn add(&mut self, text: &str) -> &mut Self {
        self.ours.extend(files(text).into_iter().map(|(name, text)| (path(name), text.into())));
        self
    }

    /// What `radar --against` finds.
    pub fn breaks(&self) -> Vec<Finding> {
        let paths: BTreeSet<&RepoPath> = self.base.keys().chain(self.theirs.keys()).collect();
        let text = |texts: &Texts, path| texts.get(path).map(|bytes| code::decode(bytes).into_owned());
        let changed =
            paths.into_iter().filter(|path| is_read(path) && self.base.get(*path) != self.theirs.get(*path));
        let changed: Vec<FileVersions> = changed
            .map(|path| FileVersions {
                path: path.clone(),
                before: text(&self.base, path),
                after: text(&self.theirs, path),
            })
            .collect();
        breaks_from(
            &Version { files: &self.ours, base: &self.base },
            &"base".into(),
            &changed,
            &Cache::default(),
        )
        .unwrap()
    }

    /// What the forecast finds that the other branch breaks here, from a merge with no conflict.
    pub fn breaks_in_result(&self) -> Vec<Finding> {
        let paths: BTreeSet<&RepoPath> =
            self.base.keys().chain(self.ours.keys()).chain(self.theirs.keys()).collect();
        let merge =
            |path: &RepoPath| match [&self.base, &self.ours, &self.theirs].map(|texts| texts.get(path)) {
                [base, kept, other] | [base, other, kept] if base == other || kept == other => kept.cloned(),
                sides => {
                    let [base, ours, theirs] = sides.map(|bytes| str::from_utf8(bytes.unwrap()).unwrap());
                    let merge = similar::TextMerge::from_lines(base, ours, theirs);
                    assert!(!merge.is_conflicted(), "{path} conflicts");
                    Some(merge.to_string().into())
                }
            };
        let result: Texts = paths.iter().filter_map(|path| Some(((*path).clone(), merge(path)?))).collect();
        let differing = |side: &Texts| -> Vec<RepoPath> {
            paths.iter().copied().filter(|path| side.get(*path) != result.get(*path)).cloned().collect()
        };
        let [ours, theirs, merged] =
            [&self.ours, &self.theirs, &result].map(|files| Version { files, base: &self.base });
        let (from_them, from_us) = (differing(&self.ours), differing(&self.theirs));
        let sides =
            [MergeSide { files: &theirs, brings: &from_them }, MergeSide { files: &ours, brings: &from_us }];
        let [found, reverse] = merged::breaks(sides, &merged, &Cache::default()).unwrap();
        assert_eq!(reverse, [], "a fixture has breaks one way only");
        found
    }

    /// Asserts that exactly the marked lines break, and gives each change as `symbol change`, sorted.
    #[track_caller]
    pub fn assert_marked(&self) -> Vec<String> {
        self.assert_are_marked(&self.breaks())
    }

    #[track_caller]
    pub fn assert_are_marked(&self, breaks: &[Finding]) -> Vec<String> {
        let mut marked = BTreeSet::new();
        for (path, bytes) in &self.ours {
            let text = code::decode(bytes);
            let lines = text.lines().zip(1..).filter(|(line, _)| line.contains("BREAKS"));
            marked.extend(lines.map(|(_, number)| format!("{path}:{number}")));
        }
        assert_eq!(sites(breaks), marked, "found on the left, marked on the right");
        let mut changes: Vec<String> =
            breaks.iter().map(|(one, _)| format!("{} {}", one.symbol, one.change)).collect();
        changes.sort();
        changes
    }
}

struct Version<'a> {
    files: &'a Texts,
    base: &'a Texts,
}

impl Files for Version<'_> {
    fn is_file(&self, path: &RepoPath) -> bool {
        self.files.contains_key(path)
    }

    fn is_folder(&self, path: &RepoPath) -> bool {
        !self.entries(path).is_empty()
    }

    fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        self.files.get(path).cloned()
    }

    fn entries(&self, folder: &RepoPath) -> Vec<(RepoPath, bool)> {
        let all =
            self.files.keys().flat_map(|file| std::iter::successors(Some(file.clone()), RepoPath::parent));
        let inside = all.filter(|entry| entry.parent().unwrap_or_default() == *folder);
        inside.map(|entry| (entry.clone(), !self.is_file(&entry))).collect()
    }

    fn list(&self) -> Result<Vec<RepoPath>, GitError> {
        Ok(self.files.keys().cloned().collect())
    }

    fn grep(&self, words: &[String], case: Case) -> Result<Vec<RepoPath>, GitError> {
        let is_word = |next: char| next.is_ascii_alphanumeric() || next == '_';
        let spells = |bytes: &[u8]| {
            let text = code::decode(bytes);
            let text = if case == Case::Any { text.to_lowercase() } else { text.into_owned() };
            let mut hits = words.iter().flat_map(|word| text.match_indices(word.as_str()));
            hits.any(|(at, word)| {
                !text[..at].ends_with(is_word) && !text[at + word.len()..].starts_with(is_word)
            })
        };
        Ok(self.files.iter().filter(|(_, bytes)| spells(bytes)).map(|(path, _)| path.clone()).collect())
    }

    fn committed(&self, _: Option<&CommitId>, paths: &[RepoPath]) -> Result<Option<Blobs>, GitError> {
        Ok(Some(paths.iter().map(|path| self.base.get(path).cloned()).collect()))
    }
}

/// Every use, as `path:line`.
pub fn sites(breaks: &[Finding]) -> BTreeSet<String> {
    breaks.iter().flat_map(|(_, uses)| uses).map(|site| format!("{}:{}", site.path, site.line)).collect()
}

/// The sorted exports and imports of one indented file.
pub fn symbols(name: &str, source: &str) -> (Vec<String>, Vec<String>) {
    let indent = source.lines().nth(1).unwrap().find(|next| next != ' ').unwrap();
    let lines: Vec<&str> = source.lines().map(|line| line.get(indent..).unwrap_or_default()).collect();
    let outline = code::outline(&path(name), &lines.join("\n"), Detail::Links).unwrap();
    let sorted = |names: BTreeSet<&str>| names.into_iter().map(String::from).collect();
    (sorted(outline.exported_names().collect()), sorted(outline.imported_names().collect()))
}
