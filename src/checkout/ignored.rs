//! Whether git ignores a path. Git is started only for a path that a rule matches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::config::fingerprint;
use super::git::{fields, path_of};
use super::{Checkout, GitError, is_in_git_folder, read_text};
use crate::machine::lock;
use crate::protocol::RepoPath;

type Paths = Arc<BTreeSet<RepoPath>>;

impl Checkout {
    /// As `git check-ignore` would say: a tracked file is not ignored, whatever the rules are.
    /// An ignored file may hold secrets, so one that a rule matches stays ignored if git cannot say.
    pub fn is_ignored(&self, path: &RepoPath) -> bool {
        let is_tracked = || self.git(&["ls-files", "--error-unmatch", "--", path]).says_yes();
        is_in_git_folder(path) || (self.rules_exclude(path) && is_tracked() != Ok(true))
    }

    /// `top` and the folders below it, leaving out ignored ones and other work trees.
    pub fn folders_from(&self, top: &Path) -> Vec<PathBuf> {
        let mut walk = WalkBuilder::new(top);
        walk.hidden(false).ignore(false).current_dir(&self.root).filter_entry(|entry| {
            entry.file_type().is_some_and(|kind| kind.is_dir())
                && entry.file_name() != ".git"
                && !entry.path().join(".git").exists()
        });
        walk.build().flatten().map(|entry| entry.into_path()).collect()
    }

    /// Whether an ignore rule matches `path`, tracked or not.
    pub fn rules_exclude(&self, path: &RepoPath) -> bool {
        // Each set of rules, weakest first, with the offset in `path` from which it applies.
        let mut rules: Vec<(usize, Gitignore)> = (self.excludes_file().into_iter())
            .chain([self.common_dir.join("info/exclude")])
            .filter_map(|file| Some((0, compile(&read_text(&file)?, path)?)))
            .collect();
        let mut start = 0;
        for end in path.match_indices('/').map(|(slash, _)| slash).chain([path.len()]) {
            let text = read_text(&self.root.join(&path[..start]).join(".gitignore"));
            rules.extend(text.and_then(|text| Some((start, compile(&text, path)?))));
            let is_folder = end < path.len() || self.absolute(path).is_dir();
            let mut verdicts =
                rules.iter().rev().map(|(from, set)| set.matched(&path[*from..end], is_folder));
            if verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore()) {
                return true;
            }
            start = end + 1;
        }
        false
    }

    /// The files that git tracks although a rule matches them. Git is asked again when the index or
    /// the top `.gitignore` has changed.
    pub fn tracked_despite_rules(&self) -> Result<Paths, GitError> {
        static KNOWN: Mutex<BTreeMap<PathBuf, (String, Paths)>> = Mutex::new(BTreeMap::new());
        let now = fingerprint(&[self.git_dir.join("index"), self.root.join(".gitignore")]);
        if let Some((_, paths)) = lock(&KNOWN).get(&self.root).filter(|(then, _)| *then == now) {
            return Ok(Arc::clone(paths));
        }
        let listing = self.git(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]).bytes()?;
        let paths: Paths = Arc::new(fields(&listing).filter_map(path_of).collect());
        lock(&KNOWN).insert(self.root.clone(), (now, Arc::clone(&paths)));
        Ok(paths)
    }
}

/// Compiles only the rules that could match `path`: a whole file of globs costs milliseconds.
fn compile(text: &str, path: &str) -> Option<Gitignore> {
    let mut candidates = text.lines().filter(|rule| could_match(rule, path)).peekable();
    candidates.peek()?;
    let mut builder = GitignoreBuilder::new(".");
    for rule in candidates {
        // Git skips a malformed rule too.
        let _ = builder.add_line(None, rule);
    }
    builder.build().ok()
}

/// False only when some literal part of the rule is missing from the path.
fn could_match(rule: &str, path: &str) -> bool {
    let pattern = rule.trim_end().trim_start_matches('!');
    if pattern.is_empty() || rule.starts_with('#') {
        return false;
    }
    let special = ['[', ']', '\\', '{', '}'];
    let ends = [pattern.split(special).next(), pattern.rsplit(special).next()];
    ends.into_iter().flatten().flat_map(|end| end.split(['*', '?', '/'])).all(|part| path.contains(part))
}
