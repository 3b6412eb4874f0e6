//! Plain values from git's configuration files, with no git process.

use std::path::{Path, PathBuf};

use super::{Checkout, read_text};

const MAX_INCLUDE_DEPTH: usize = 4;

impl Checkout {
    /// A `section.name` setting from the repository's or the user's file. `include` is followed;
    /// `includeIf` is not.
    pub fn config(&self, key: &str) -> Option<String> {
        let users = match std::env::var_os("GIT_CONFIG_GLOBAL") {
            Some(file) => [Some(file.into()), None],
            None => [expand_home("~/.gitconfig"), user_file("config")],
        };
        let mut files = [self.common_dir.join("config")].into_iter().chain(users.into_iter().flatten());
        files.find_map(|file| last_value(&file, key, 0))
    }
}

/// A file in the user's git folder, `~/.config/git`.
pub(super) fn user_file(name: &str) -> Option<PathBuf> {
    let configured = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
    Some(configured.map(PathBuf::from).or_else(|| expand_home("~/.config"))?.join("git").join(name))
}

pub(super) fn expand_home(path: &str) -> Option<PathBuf> {
    match path.strip_prefix("~/") {
        Some(rest) => Some(std::env::home_dir()?.join(rest)),
        None => Some(path.into()),
    }
}

fn last_value(file: &Path, key: &str, depth: usize) -> Option<String> {
    let text = read_text(file)?;
    let (mut section, mut found) = ("", None);
    for mut line in text.lines().map(str::trim) {
        if let Some((header, rest)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            (section, line) = (header.trim(), rest);
        }
        let Some((name, value)) = line.split_once('=') else { continue };
        let name = format!("{section}.{}", name.trim());
        if name.eq_ignore_ascii_case(key) {
            found = Some(unquote(value));
        } else if name.eq_ignore_ascii_case("include.path") && depth < MAX_INCLUDE_DEPTH {
            let included = expand_home(&unquote(value)).map(|path| file.with_file_name("").join(path));
            found = included.and_then(|path| last_value(&path, key, depth + 1)).or(found);
        }
    }
    found
}

fn unquote(value: &str) -> String {
    let (mut plain, mut quoted) = (String::new(), false);
    let mut characters = value.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => quoted = !quoted,
            '#' | ';' if !quoted => break,
            '\\' => plain.extend(characters.next()),
            other => plain.push(other),
        }
    }
    plain.trim().to_owned()
}
