//! What a shell command will do, as far as its words tell: which files it prints or writes, and what
//! uncommitted work it could reach.
//!
//! Invariant: nothing is run. Where git's folder or paths cannot be worked out, the whole checkout
//! counts; any other such command only counts as one that may do anything.
//!
//! Example: `cd web && git checkout .` is a [`Hazard`] of discarding the unstaged files under `web`.
//! `guard` asks git which those are, and the kept versions whose work they hold.

mod git;
mod outline;
mod programs;
mod script;
mod word;

use std::path::{Path, PathBuf};

pub use outline::outline;
use script::{Script, SimpleCommand};

use crate::agent::event::Extent;
use crate::agent::event::edit::FileEdit;
use crate::protocol::{ContentHash, RiskKind};

#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    /// The command as a room may see it.
    pub outline: String,
    /// Tells it from any other command.
    pub digest: ContentHash,
    /// Files whose text the agent gets to see. Some may not exist.
    pub printed: Vec<PathBuf>,
    pub extent: Extent,
    pub writes: Vec<FileEdit>,
    pub hazards: Vec<Hazard>,
    /// The folders in which it runs programs that may do anything.
    pub runs_in: Vec<PathBuf>,
    /// The folders in which it leaves such a program running in the background.
    pub goes_on_in: Vec<PathBuf>,
    /// The folders in which it makes a commit or a stash entry.
    pub commits_in: Vec<PathBuf>,
    pub new_worktrees: Vec<PathBuf>,
    /// What it has taken out of the index so far: files, and folders with all that is in them.
    unstaged: Vec<PathBuf>,
    does_more_than_print: bool,
}

/// Something that a command does which could harm another's work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hazard {
    /// Where the command runs.
    pub folder: PathBuf,
    pub kind: RiskKind,
    pub reach: Reach,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reach {
    /// The uncommitted files that these match, as typed. With none, all.
    Files {
        among: Among,
        pathspecs: Vec<String>,
    },
    /// The ignored files that these match and that hold secrets. Other ignored files can usually be made again.
    IgnoredSecrets {
        pathspecs: Vec<String>,
    },
    /// The staged files, less those at or below `except`.
    Staged {
        except: Vec<PathBuf>,
    },
    /// These files and folders, with any work trees inside them.
    Paths(Vec<PathBuf>),
    /// By its path, or the end of that. `None` could be any.
    Worktree(Option<PathBuf>),
    /// By its number. `None` is all of them.
    StashEntry(Option<usize>),
    Head,
    /// The checkout goes to this branch, or its own is rewritten.
    Branch(Option<String>),
    /// As `Branch`, if git takes this word for a branch. It may be only a file's name.
    BranchOrFile(String),
    /// The work trees at or below these paths.
    NestedWorktrees {
        below: Vec<PathBuf>,
        ignored_too: bool,
    },
    /// What it reaches if the first of these settings that git's configuration has is on.
    IfConfigured(&'static [&'static str], Box<Reach>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Among {
    Everything,
    Tracked,
    Staged,
    /// Tracked files that differ from the index.
    Unstaged,
    Untracked,
    /// Untracked files, but not those in a folder that is all untracked.
    UntrackedBesideTracked,
}

impl Effects {
    /// Of `script` when it starts in `folder`.
    pub fn of(script: &str, folder: &Path) -> Self {
        let (digest, text, script) =
            (ContentHash::of(script.trim().as_bytes()), script, Script::read(script, Some(folder)));
        let mut effects = Self { outline: outline::outline_of(&script), digest, ..Self::default() };
        effects.runs_in.extend(script.is_partial.then(|| folder.into()));
        for (command, is_shown) in script.commands.iter().zip(reaches_the_screen(&script.commands)) {
            effects.add(command, is_shown);
        }
        effects.runs_in.dedup();
        effects.writes.retain(|write| !(is_only_if_missing(text, &write.path) && write.path.exists()));
        let unawaited =
            script.commands.iter().rev().take_while(|command| !["kill", "wait"].contains(&&*command.program));
        effects.goes_on_in = unawaited
            .filter(|command| command.joint == "&")
            .map(|command| command.folder.path.clone())
            .collect();
        effects
    }

    /// Of a tool that is not ours, which may do anything in `folder` besides `writes`.
    pub fn of_tool(name: &str, folder: &Path, writes: Vec<FileEdit>) -> Self {
        Self { outline: name.into(), writes, runs_in: vec![folder.into()], ..Self::default() }
    }

    /// Codex has no tool for reading: it runs such commands instead.
    pub fn only_prints(&self) -> bool {
        !self.printed.is_empty()
            && !self.does_more_than_print
            && self.writes.is_empty()
            && self.runs_in.is_empty()
    }

    fn add(&mut self, command: &SimpleCommand, is_shown: bool) {
        let mut is_understood = programs::add_redirections(self, command);
        if let Some(files) = programs::printed(command) {
            self.printed.extend(files.into_iter().filter(|_| is_shown));
            if is_shown && programs::prints_a_part(command) {
                self.extent = Extent::Part;
            }
        } else if !programs::is_harmless(command) {
            self.does_more_than_print = true;
            match &*command.program {
                "git" => git::add_effects(self, &command.arguments, &command.folder),
                _ => is_understood &= programs::add_effects(self, command),
            }
        }
        self.runs_in.extend((!is_understood).then(|| command.folder.path.clone()));
    }
}

/// `[ -f .env ] || cp .env.example .env`. Elsewhere both arms of a condition count.
fn is_only_if_missing(script: &str, file: &Path) -> bool {
    let name = file.file_name().and_then(|name| name.to_str());
    let Some(name) = name.filter(|name| name.starts_with(".env")) else { return false };
    ["-f", "-e"].iter().any(|flag| {
        [format!("[ {flag} {name} ] ||"), format!("test {flag} {name} ||"), format!("[ ! {flag} {name} ]")]
            .iter()
            .any(|test| script.contains(test))
    })
}

/// For each command: it is a printer, and so is everything that its output passes through.
fn reaches_the_screen(commands: &[SimpleCommand]) -> Vec<bool> {
    let backwards = commands.iter().rev().scan(false, |next_is_shown, command| {
        let is_diverted = command.is_captured || command.outputs.iter().any(|output| output.is_stdout);
        *next_is_shown =
            programs::printed(command).is_some() && !is_diverted && (*next_is_shown || command.joint != "|");
        Some(*next_is_shown)
    });
    let mut shown: Vec<bool> = backwards.collect();
    shown.reverse();
    shown
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::event::edit::Change;

    #[track_caller]
    fn prints(script: &str, files: &[&str], only: bool) {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("src")).unwrap();
        let effects = Effects::of(script, root.path());
        let files: Vec<PathBuf> = files.iter().map(|file| root.path().join(file)).collect();
        assert_eq!((&effects.printed, effects.only_prints()), (&files, only));
    }

    #[test]
    fn printing_some_lines_is_reading_a_part() {
        let extent = |script| Effects::of(script, Path::new("/")).extent;
        for script in ["head a", "cat a | tail -n 3", "sed -n 1,9p a", "bat -r 3:9 a"] {
            assert_eq!(extent(script), Extent::Part, "{script}");
        }
        for script in ["cat a", "nl -ba a | less", "cat a; head b > c"] {
            assert_eq!(extent(script), Extent::Whole, "{script}");
        }
    }

    #[test]
    fn printing_a_file_is_reading_it() {
        prints("cat a.ts 'b c.ts' d\\ é.ts 2>/dev/null", &["a.ts", "b c.ts", "d é.ts"], true);
        prints("cd src && nl -ba a.ts | sed -n '1,80p'", &["src/a.ts"], true);
        prints("bash -lc \"sed -n 1,9p a.ts; echo ---; head -n 5 b.ts\"", &["a.ts", "b.ts"], true);
        prints("f=a; for g in b c; do cat $f.ts \"$g\".ts; done", &["a.ts", "b.ts", "a.ts", "c.ts"], true);
        prints("npm test 2>&1 | tail -5; cat a.ts # cat b.ts", &["a.ts"], false);
        prints("cat a.ts $(rm b.ts)", &["a.ts"], false);
        prints("cat a.ts; sh format.sh", &["a.ts"], false);
    }

    #[test]
    fn text_that_the_agent_does_not_see_is_not_read() {
        for script in [
            "cat a.ts > b.ts",
            "cat a.ts | wc -l",
            "sed -ni.bak 1p a.ts",
            "cat > a <<EOF\ncat b\nEOF",
            "x=$(cat a.ts)",
            "{ cat a.ts; } > b.ts",
        ] {
            prints(script, &[], false);
        }
    }

    #[test]
    fn a_wrapper_does_not_hide_its_program() {
        for wrapper in [
            "timeout 60",
            "timeout -s KILL -k 5 1.5m",
            "/usr/bin/env -i -u PAGER A=1",
            "sudo -u deploy nice -n 10",
            "time -p",
        ] {
            prints(&format!("{wrapper} cat a.ts"), &["a.ts"], true);
        }
    }

    #[test]
    fn a_here_document_gives_the_files_new_text() {
        let change = |script| Effects::of(script, Path::new("/r")).writes.remove(0).change;
        assert_eq!(change("cat > a <<'E' && ls\n\n  $x\n\nE\nls"), Change::Write("\n  $x\n\n".into()));
        assert_eq!(change("cat <<-E > a\n\tx\n\tE"), Change::Write("x\n".into()));
        assert_eq!(change("tee a <<E\n$x\nE"), Change::Overwrite);
        assert_eq!(change("cat >> a <<E\nx\nE"), Change::Unknown);
    }

    #[test]
    fn a_script_past_a_limit_may_do_anything() {
        let nested = format!("{}ls{}", "$(echo ".repeat(3_000), ")".repeat(3_000));
        let looped = format!("{}ls{}", "for a in 1 2 3 4 5; do ".repeat(12), "; done".repeat(12));
        for script in [nested, looped, "ls ".repeat(1 << 20), "a='eval $a'; eval $a".into()] {
            assert!(!Effects::of(&script, Path::new("/r")).runs_in.is_empty());
        }
        let long = Effects::of(&("ls && ".repeat(2_000) + "git stash"), Path::new("/r"));
        assert_eq!(long.hazards.len(), 1);
    }
}
