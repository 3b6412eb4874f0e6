//! Follows a command to the one that it really runs, as through `sudo` or `sh -c`, and `cd` to its folder.

use super::{MAX_DEPTH, Reader, SimpleCommand};
use crate::agent::hook::shell::word::{Arguments, Word};

const MAX_WRAPPERS: usize = 12;
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh"];
/// Programs that run the rest of their line: each with its flags that take a value, and its own operands.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin", "", 0),
    ("command", "", 0),
    ("env", "-u --unset -C --chdir", 0),
    ("exec", "-a", 0),
    ("flock", "-w --timeout", 1),
    ("nice", "-n", 0),
    ("nohup", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("sudo", "-u -g", 0),
    ("time", "", 0),
    ("timeout", "-s --signal -k --kill-after", 1),
    ("xargs", "-I -n -P -L -d -a -s", 0),
];

impl Reader {
    /// Looks through wrappers, and does what changes the shell itself.
    pub(super) fn follow(&mut self, mut simple: SimpleCommand, words: &[Word]) {
        let mut words = words.to_vec();
        for _ in 0..MAX_WRAPPERS {
            let Some(first) = (!words.is_empty()).then(|| words.remove(0)) else { break };
            simple.program = first.known().map_or("?", |path| path.rsplit('/').next().unwrap_or(path)).into();
            let Some((_, value_flags, own_operands)) =
                WRAPPERS.iter().find(|(name, ..)| *name == simple.program)
            else {
                break;
            };
            let is_a_program = |word: &&Word| simple.program != "env" || !word.text.contains('=');
            let inner = Arguments::of(&words, value_flags)
                .operands
                .into_iter()
                .filter(is_a_program)
                .nth(*own_operands);
            let Some(start) = inner.and_then(|inner| words.iter().position(|word| std::ptr::eq(word, inner)))
            else {
                break;
            };
            let flags: Vec<Word> = words.drain(..start).collect();
            let flags = Arguments::of(&flags, value_flags);
            match (&*simple.program, flags.values("-C --chdir -I").pop()) {
                ("command", _) if flags.has("-v -V") => words = vec![Word::quoted("which")],
                ("env", Some(folder)) => simple.folder = simple.folder.enter(folder),
                ("xargs", Some(mark)) => {
                    words = words.into_iter().map(|word| filled_in(word, &mark.text)).collect()
                }
                ("xargs", None) => words.push(Word::unknown()),
                _ => {}
            }
        }
        simple.arguments = words;
        let arguments = Arguments::of(&simple.arguments, "-o -O");
        let inner = match &*simple.program {
            "eval" => Some(simple.arguments.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ")),
            shell if SHELLS.contains(&shell) && arguments.has("-c") => {
                arguments.operands.first().map(|word| word.text.clone())
            }
            shell if SHELLS.contains(&shell) && arguments.operands.is_empty() => {
                simple.input.as_ref().map(|input| input.text.clone())
            }
            _ => None,
        };
        match inner {
            Some(inner) => self.follow_inner(simple, &inner),
            None => {
                self.change_folder(&simple);
                let found = (simple.program == "find" && self.depth < MAX_DEPTH)
                    .then(|| run_by_find(&simple.arguments))
                    .flatten();
                let folder = simple.folder.clone();
                self.script.commands.push(simple);
                if let Some(words) = found {
                    self.depth += 1;
                    self.follow(SimpleCommand { folder, joint: ";", ..SimpleCommand::default() }, &words);
                    self.depth -= 1;
                }
            }
        }
    }

    fn follow_inner(&mut self, outer: SimpleCommand, inner: &str) {
        let is_own_shell = outer.program == "eval";
        let read = |reader: &mut Self| {
            reader.scope.folder = outer.folder.clone();
            reader.scope.is_captured |= outer.outputs.iter().any(|output| output.is_stdout);
            // Text that came as a here-document is never shown to a room.
            reader.scope.is_untyped |= outer.input.is_some();
            reader.source(inner);
        };
        if is_own_shell {
            read(self)
        } else {
            self.in_subshell(read)
        }
        if outer.input.is_some() || !outer.outputs.is_empty() {
            let typed = if outer.input.is_some() { outer.typed.clone() } else { Vec::new() };
            self.script.commands.push(SimpleCommand {
                program: String::new(),
                arguments: Vec::new(),
                typed,
                ..outer
            });
        }
    }

    fn change_folder(&mut self, simple: &SimpleCommand) {
        let scope = &mut self.scope;
        let target =
            Arguments::of(&simple.arguments, "").operands.first().copied().or(scope.variables.get("HOME"));
        let next = match (&*simple.program, target) {
            ("cd", Some(target)) if target.text == "-" && !scope.previous.path.as_os_str().is_empty() => {
                scope.previous.clone()
            }
            ("cd", Some(target)) if target.text == "-" => scope.folder.enter(&Word::unknown()),
            ("cd" | "pushd", target) => scope.folder.enter(target.unwrap_or(&Word::unknown())),
            ("popd", _) => scope.pushed.pop().unwrap_or_else(|| scope.folder.enter(&Word::unknown())),
            _ => return,
        };
        // A `cd` that fails leaves the rest of the script where it was. An earlier command may make the folder.
        if next.is_known && !next.path.is_dir() && self.script.commands.is_empty() {
            return;
        }
        scope.pushed.extend((simple.program == "pushd").then(|| scope.folder.clone()));
        scope.previous = std::mem::replace(&mut scope.folder, next);
    }
}

/// `word`, where `xargs` or `find` will put a name in place of `mark`.
fn filled_in(word: Word, mark: &str) -> Word {
    let is_known = word.is_known && !word.text.contains(mark);
    if is_known { word } else { Word::partly(&word.text.replace(mark, &Word::unknown().text), false) }
}

fn run_by_find(arguments: &[Word]) -> Option<Vec<Word>> {
    let start = arguments.iter().position(|word| word.text.starts_with("-exec"))? + 1;
    let command = arguments[start..].iter().take_while(|word| word.text != ";" && word.text != "+");
    Some(command.map(|word| filled_in(word.clone(), "{}")).collect())
}
