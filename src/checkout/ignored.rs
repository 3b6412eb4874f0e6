//! Whether git ignores a path, with no git process.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Checkout, config, is_in_git_folder, read_regular, read_text};
use crate::protocol::RepoPath;

impl Checkout {
    /// As `git check-ignore` would say: a tracked file is not ignored, whatever the rules are.
    pub fn is_ignored(&self, path: &RepoPath) -> bool {
        is_in_git_folder(path) || (self.rules_exclude(path) && !self.is_in_index(path))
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

    fn rules_exclude(&self, path: &RepoPath) -> bool {
        let users = match self.config("core.excludesFile") {
            Some(file) => config::expand_home(&file),
            None => config::user_file("ignore"),
        };
        // Each set of rules, weakest first, with the offset in `path` from which it applies.
        let mut rules: Vec<(usize, Gitignore)> = (users.into_iter())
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

    /// An index entry ends with the low byte of its name's length, the name and a NUL. An index in
    /// version 4 shortens names, so there a tracked file goes by the rules alone.
    fn is_in_index(&self, path: &RepoPath) -> bool {
        let entry = [&[path.len().to_le_bytes()[0]], path.as_bytes(), &[0]].concat();
        let index = read_regular(&self.git_dir.join("index"), u64::MAX).unwrap_or_default();
        memchr::memmem::find(&index, &entry).is_some()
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
