//! What a shell command does, as far as its words tell: the files that it prints, and whether it
//! sweeps up uncommitted work.

mod git;
mod outline;
mod words;

use std::path::{Path, PathBuf};

pub use git::Sweep;
pub use outline::outline;
use words::Simple;

/// Programs that print the files that they are given, each with its flags that take a value.
const PRINTERS: &[(&str, &[&str])] = &[
    ("cat", &[]),
    ("bat", &["-r", "--line-range", "-l", "--language"]),
    ("less", &[]),
    ("more", &[]),
    ("head", &["-n", "-c"]),
    ("tail", &["-n", "-c"]),
    ("nl", &["-b", "-n", "-s", "-v", "-w"]),
    ("sed", &["-e"]),
];
/// These write no file, so a command made of them and printers is only a read.
const HARMLESS: &[&str] = &["cd", "echo", "printf", "pwd", "ls", "wc", "true"];
/// Programs that run the rest of their line, each with its flags that take a value.
const WRAPPERS: &[(&str, &[&str])] = &[
    ("command", &[]),
    ("env", &["-u"]),
    ("exec", &[]),
    ("nice", &["-n"]),
    ("nohup", &[]),
    ("sudo", &["-u", "-g"]),
    ("time", &[]),
    ("timeout", &["-s", "--signal", "-k", "--kill-after"]),
];
/// The shell's own words that may stand before a program.
const KEYWORDS: &[&str] = &["if", "then", "elif", "else", "do", "while", "until", "{", "!"];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash"];
const MAX_NESTING: usize = 4;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// Files whose text the agent gets to see. Some may not exist.
    pub printed: Vec<PathBuf>,
    pub sweeps: Vec<Sweep>,
    runs_more: bool,
}

impl Effects {
    /// Of `script` when it starts in `folder`.
    pub fn of(script: &str, folder: &Path) -> Self {
        let mut effects = Self::default();
        effects.add_script(script, folder.into(), MAX_NESTING);
        effects
    }

    /// Codex has no tool for reading: it runs such commands instead.
    pub fn only_prints(&self) -> bool {
        !self.runs_more && !self.printed.is_empty()
    }

    fn add_script(&mut self, script: &str, mut folder: PathBuf, nesting: usize) {
        let commands = words::split(script);
        for (command, is_shown) in commands.iter().zip(reaches_the_screen(&commands)) {
            let (program, arguments) = invocation(command);
            let is_plain = is_printer(command) || HARMLESS.contains(&program) || SHELLS.contains(&program);
            self.runs_more |= !is_plain || command.redirected || command.substitutes;
            if let Some(script) = inner_script(command).filter(|_| nesting > 0) {
                self.add_script(script, folder.clone(), nesting - 1);
                continue;
            }
            match (program, arguments) {
                ("cd", [target]) => folder.push(target),
                ("git", _) => self.sweeps.extend(git::sweep(arguments, &folder)),
                _ if SHELLS.contains(&program) => self.runs_more = true,
                _ if is_shown => {
                    self.printed.extend(operands(program, arguments).map(|file| folder.join(file)))
                }
                _ => {}
            }
        }
    }
}

/// For each command: it is a printer, and so is everything that its output passes through.
fn reaches_the_screen(commands: &[Simple]) -> Vec<bool> {
    let backwards = commands.iter().rev().scan(false, |next_is_shown, command| {
        *next_is_shown =
            is_printer(command) && !command.redirected && (*next_is_shown || !command.is_piped());
        Some(*next_is_shown)
    });
    let mut shown: Vec<bool> = backwards.collect();
    shown.reverse();
    shown
}

/// The program's bare name and its arguments.
fn invocation(command: &Simple) -> (&str, &[String]) {
    let mut words = command.words.iter();
    let mut valued: &[&str] = &[];
    while let Some(word) = words.next() {
        let name = word.rsplit('/').next().unwrap_or(word);
        if let Some((_, flags)) = WRAPPERS.iter().find(|(wrapper, _)| *wrapper == name) {
            valued = flags;
        } else if valued.contains(&&**word) {
            words.next();
        } else if !precedes_a_program(word) {
            return (name, words.as_slice());
        }
    }
    ("", &[])
}

/// A keyword, an assignment, or a wrapper's flag or duration.
fn precedes_a_program(word: &str) -> bool {
    let is_duration = word.trim_end_matches(['s', 'm', 'h', 'd']).parse::<f32>().is_ok();
    KEYWORDS.contains(&word) || word.contains('=') || word.starts_with('-') || is_duration
}

/// The script of `bash -c SCRIPT` and its like.
fn inner_script(command: &Simple) -> Option<&str> {
    let (program, [flags, script, ..]) = invocation(command) else { return None };
    (SHELLS.contains(&program) && flags.ends_with('c')).then_some(script)
}

fn is_printer(command: &Simple) -> bool {
    let (program, arguments) = invocation(command);
    let edits_in_place = |flag: &String| flag.starts_with("--in-place") || has_short_flag(flag, 'i');
    PRINTERS.iter().any(|(name, _)| *name == program)
        && !(program == "sed" && arguments.iter().any(edits_in_place))
}

fn has_short_flag(word: &str, letter: char) -> bool {
    word.strip_prefix('-').is_some_and(|letters| !letters.starts_with('-') && letters.contains(letter))
}

fn operands<'a>(printer: &str, arguments: &'a [String]) -> impl Iterator<Item = &'a str> {
    let valued = PRINTERS.iter().find(|(name, _)| *name == printer).map_or(&[][..], |(_, flags)| flags);
    let starts_with_script = printer == "sed" && !arguments.iter().any(|word| word == "-e");
    positional(arguments, valued).into_iter().skip(starts_with_script.into())
}

/// The arguments that are neither a flag nor the value of one of `valued`.
fn positional<'a>(arguments: &'a [String], valued: &[&str]) -> Vec<&'a str> {
    let mut found = Vec::new();
    let mut rest = arguments.iter().map(String::as_str);
    while let Some(word) = rest.next() {
        match word {
            "--" => found.extend(rest.by_ref()),
            _ if valued.contains(&word) => drop(rest.next()),
            _ if word.starts_with('-') => {}
            _ => found.push(word),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::git::Reaches::{self, Everything, Tracked, Untracked};
    use super::*;

    #[track_caller]
    fn prints(script: &str, files: &[&str], only: bool) {
        let effects = Effects::of(script, Path::new("/r"));
        let files: Vec<PathBuf> = files.iter().map(|file| Path::new("/r").join(file)).collect();
        assert_eq!((&effects.printed, effects.only_prints()), (&files, only));
    }

    #[track_caller]
    fn sweeps(script: &str, reaches: Reaches, pathspecs: &[&str]) -> PathBuf {
        let [sweep] = &Effects::of(script, Path::new("/r")).sweeps[..] else { panic!("no single sweep") };
        assert_eq!(sweep.reaches, reaches);
        assert_eq!(sweep.pathspecs, pathspecs);
        sweep.folder.clone()
    }

    #[test]
    fn printing_a_file_is_reading_it() {
        prints("cat a.ts 'b c.ts' d\\ é.ts 2>/dev/null", &["a.ts", "b c.ts", "d é.ts"], true);
        prints("cd src && nl -ba a.ts | sed -n '1,80p'", &["src/a.ts"], true);
        prints("bash -lc \"sed -n 1,9p a.ts; echo ---; head -n 5 b.ts\"", &["a.ts", "b.ts"], true);
        prints("npm test 2>&1 | tail -5; cat a.ts # cat b.ts", &["a.ts"], false);
        prints("cat a.ts $(rm b.ts)", &["a.ts", "$"], false);
        prints("cat a.ts; sh format.sh", &["a.ts"], false);
    }

    #[test]
    fn text_that_the_agent_does_not_see_is_not_read() {
        for script in
            ["cat a.ts > b.ts", "cat a.ts | wc -l", "sed -ni.bak 1p a.ts", "cat > a <<EOF\ncat b\nEOF"]
        {
            prints(script, &[], false);
        }
    }

    #[test]
    fn git_commands_that_take_uncommitted_work_are_sweeps() {
        sweeps("git stash", Tracked, &[]);
        sweeps("npm test && GIT_PAGER=cat git -c a.b=c stash push -u -m 'wip'", Everything, &[]);
        sweeps("git stash save some words", Tracked, &[]);
        sweeps("git stash -- src", Tracked, &["src"]);
        sweeps("/usr/bin/git reset --hard HEAD~1", Tracked, &[]);
        assert_eq!(sweeps("cd src; git checkout .", Tracked, &["."]), Path::new("/r/src"));
        sweeps("git checkout HEAD -- a.ts", Tracked, &["a.ts"]);
        sweeps("git checkout -f main", Tracked, &[]);
        sweeps("git restore --source HEAD .", Tracked, &["."]);
        assert_eq!(sweeps("git -C src clean -fd", Untracked, &["."]), Path::new("/r/src"));
        sweeps("git add -A && git commit -m \"$(cat <<'EOF'\nall\nEOF\n)\"", Everything, &[]);
        sweeps("git add .", Everything, &["."]);
        sweeps("git commit -am 'all'", Tracked, &[]);
        for all in [":/", "*", "./", ".."] {
            sweeps(&format!("git add {all}"), Everything, &[all]);
        }
    }

    #[test]
    fn a_wrapper_does_not_hide_its_program() {
        for wrapper in [
            "timeout 60",
            "timeout -s KILL -k 5 1.5m",
            "/usr/bin/env -i -u PAGER A=1",
            "sudo -u deploy nice -n 10",
            "until time -p",
        ] {
            sweeps(&format!("{wrapper} git stash"), Tracked, &[]);
            prints(&format!("{wrapper} cat a.ts"), &["a.ts"], true);
        }
    }

    #[test]
    fn other_git_commands_and_mere_mentions_are_not() {
        for script in [
            "git stash list",
            "git stash pop",
            "git reset --soft HEAD~1",
            "git checkout -b fix",
            "git restore --staged .",
            "git clean -nd",
            "git add -A --dry-run",
            "git add src/a.ts '*.md'",
            "timeout 5 echo git stash",
            "git commit -m '-a git stash' --amend",
            "echo git stash",
            "cat > notes <<-'EOF'\ngit reset --hard\n\tEOF",
        ] {
            assert_eq!(Effects::of(script, Path::new("/r")).sweeps, [], "{script}");
        }
    }
}
