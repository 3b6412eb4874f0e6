//! Git commands that discard, stash or stage whatever is uncommitted, whoever wrote it.

use std::path::{Path, PathBuf};

use super::{has_short_flag, positional};

/// Flags whose next word is no path, in the commands below.
const VALUED: &[&str] = &["-m", "--message", "-s", "--source", "-e", "--exclude", "-b", "-B", "-F"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reaches {
    Tracked,
    Untracked,
    Everything,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sweep {
    /// Where git runs.
    pub folder: PathBuf,
    pub reaches: Reaches,
    /// What it is limited to, as typed. Empty for the whole work tree.
    pub pathspecs: Vec<String>,
}

impl Reaches {
    pub fn includes(self, is_tracked: bool) -> bool {
        self == Self::Everything || is_tracked == (self == Self::Tracked)
    }
}

/// `arguments` follow the word `git`.
pub fn sweep(mut arguments: &[String], folder: &Path) -> Option<Sweep> {
    let mut folder = folder.to_path_buf();
    let (command, arguments) = loop {
        arguments = match arguments {
            [flag, target, rest @ ..] if flag == "-C" => {
                folder.push(target);
                rest
            }
            [flag, _, rest @ ..] if flag == "-c" => rest,
            [flag, rest @ ..] if flag.starts_with('-') => rest,
            _ => break arguments.split_first()?,
        };
    };
    let (reaches, paths) = reach(command, &Arguments(arguments))?;
    Some(Sweep { folder, reaches, pathspecs: paths.into_iter().map(String::from).collect() })
}

fn reach<'a>(command: &str, arguments: &Arguments<'a>) -> Option<(Reaches, Vec<&'a str>)> {
    let paths = positional(arguments.0, VALUED);
    let has = |letter, name| arguments.has(letter, name);
    let is_dry_run = has('n', "--dry-run");
    match command {
        "stash" => stash(arguments, paths),
        "reset" if arguments.0.iter().any(|word| word == "--hard") => Some((Reaches::Tracked, Vec::new())),
        "checkout" | "switch" if has('f', "--force") && arguments.after_dashes().is_none() => {
            Some((Reaches::Tracked, Vec::new()))
        }
        // Without `--` a word may be a branch, and then it names no file.
        "checkout" => named(Reaches::Tracked, arguments.after_dashes().unwrap_or(paths)),
        "restore" if !has('S', "--staged") || has('W', "--worktree") => named(Reaches::Tracked, paths),
        "clean" if !is_dry_run => {
            Some((Reaches::Untracked, if paths.is_empty() { vec!["."] } else { paths }))
        }
        "add" if is_dry_run => None,
        "add" if has('A', "--all") => Some((Reaches::Everything, paths)),
        "add" if has('u', "--update") => Some((Reaches::Tracked, paths)),
        "add" if paths.iter().copied().any(is_catch_all) => Some((Reaches::Everything, paths)),
        "commit" if has('a', "--all") => Some((Reaches::Tracked, Vec::new())),
        _ => None,
    }
}

fn stash<'a>(arguments: &Arguments<'a>, words: Vec<&'a str>) -> Option<(Reaches, Vec<&'a str>)> {
    let takes_untracked = arguments.has('u', "--include-untracked") || arguments.has('a', "--all");
    let reaches = if takes_untracked { Reaches::Everything } else { Reaches::Tracked };
    let paths = match words.split_first() {
        None | Some((&"save", _)) => Vec::new(),
        Some((&"push", paths)) => paths.to_vec(),
        Some(_) => arguments.after_dashes()?,
    };
    Some((reaches, paths))
}

/// `.`, `..`, `:/`, `*` and their like, which spell no name.
fn is_catch_all(pathspec: &str) -> bool {
    pathspec.chars().all(|character| "./:*".contains(character))
}

fn named(reaches: Reaches, paths: Vec<&str>) -> Option<(Reaches, Vec<&str>)> {
    (!paths.is_empty()).then_some((reaches, paths))
}

struct Arguments<'a>(&'a [String]);

impl<'a> Arguments<'a> {
    fn has(&self, letter: char, name: &str) -> bool {
        let flags = self.0.iter().take_while(|word| *word != "--");
        // `-mfix a bug` and a message that starts with a dash hold no flags.
        let flags = flags.filter(|word| !word.starts_with("-m") && !word.contains(' '));
        flags.into_iter().any(|word| word == name || has_short_flag(word, letter))
    }

    fn after_dashes(&self) -> Option<Vec<&'a str>> {
        let dashes = self.0.iter().position(|word| word == "--")?;
        Some(self.0[dashes + 1..].iter().map(String::as_str).collect())
    }
}
