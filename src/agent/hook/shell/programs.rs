//! What programs other than git do to the files that they are given.

use std::path::PathBuf;

use super::script::SimpleCommand;
use super::word::{Arguments, Word};
use super::{Effects, Hazard, Reach};
use crate::agent::event::edit::{Change, FileEdit};
use crate::protocol::RiskKind;

/// Programs that print the files that they are given, each with its flags that take a value.
const PRINTERS: &[(&str, &str)] = &[
    ("cat", ""),
    ("bat", "-r --line-range -l --language"),
    ("less", ""),
    ("more", ""),
    ("head", "-n -c"),
    ("tail", "-n -c"),
    ("nl", "-b -n -s -v -w"),
    ("sed", SED_VALUE_FLAGS),
];
const SED_VALUE_FLAGS: &str = "-e --expression -f --file";
/// These change no file's text.
const HARMLESS: &str = ": [ basename cd chmod cmp cut date df diff dirname du echo exit false file grep jq ls mkdir popd \
    printf ps pushd pwd read realpath rg set sleep stat test tr tree true type uniq wc which";

/// The files that it prints, if it is a program that does only that.
pub fn printed(command: &SimpleCommand) -> Option<Vec<PathBuf>> {
    let (_, value_flags) = PRINTERS.iter().find(|(name, _)| *name == command.program)?;
    let arguments = Arguments::of(&command.arguments, value_flags);
    let is_sed = command.program == "sed";
    let files = arguments.operands.iter().skip((is_sed && !arguments.has(SED_VALUE_FLAGS)).into());
    (!(is_sed && edits_in_place(&command.arguments)))
        .then(|| files.filter_map(|word| command.folder.file(word)).collect())
}

/// Of a command that is `printed`.
pub fn prints_a_part(command: &SimpleCommand) -> bool {
    matches!(&*command.program, "head" | "tail" | "sed")
        || Arguments::of(&command.arguments, "").has("-r --line-range")
}

pub fn is_harmless(command: &SimpleCommand) -> bool {
    let changes_files = |word: &Word| word.text == "-delete" || word.text.starts_with("-fp");
    command.program.is_empty()
        || HARMLESS.split_whitespace().any(|name| name == command.program)
        || (command.program == "find" && !command.arguments.iter().any(changes_files))
}

/// `-i` may carry a suffix, so no letter after it is a flag.
fn edits_in_place(words: &[Word]) -> bool {
    let is_flag = |text: &str| {
        text.strip_prefix('-').is_some_and(|letters| {
            letters.trim_start_matches(['n', 'p', 'l', 'r', 's', 'z', 'E', '0']).starts_with('i')
        })
    };
    words.iter().any(|word| word.text.starts_with("--in-place") || is_flag(&word.text))
}

/// Adds the files that `command` writes by redirection. `false` if some could not be worked out.
pub fn add_redirections(effects: &mut Effects, command: &SimpleCommand) -> bool {
    let is_plain_copy = command.program == "cat" && command.arguments.is_empty();
    let mut all_known = true;
    for output in &command.outputs {
        let text = command.input.as_ref().filter(|_| is_plain_copy && output.is_stdout);
        let change = if output.appends { Change::Unknown } else { replaced_by(text) };
        all_known &= write(effects, command, &output.file, change);
    }
    all_known
}

fn replaced_by(text: Option<&Word>) -> Change {
    text.and_then(Word::known).map_or(Change::Overwrite, |text| Change::Write(text.into()))
}

/// `false` if the path cannot be worked out.
fn write(effects: &mut Effects, command: &SimpleCommand, file: &Word, change: Change) -> bool {
    let Some(path) = command.folder.file(file) else { return false };
    effects
        .writes
        .extend((!path.starts_with("/dev")).then(|| FileEdit { path, ..FileEdit::new("", change) }));
    true
}

/// Adds what `command` does through its arguments. `false` if it may do more than that.
pub fn add_effects(effects: &mut Effects, command: &SimpleCommand) -> bool {
    let arguments = |value_flags| Arguments::of(&command.arguments, value_flags);
    let mut write_all = |files: &[&Word], change: Change| {
        files.iter().filter(|file| !write(effects, command, file, change.clone())).count() == 0
    };
    match &*command.program {
        "tee" if arguments("").has("-a --append") => write_all(&arguments("").operands, Change::Unknown),
        "tee" => write_all(&arguments("").operands, replaced_by(command.input.as_ref())),
        "truncate" => write_all(&arguments("-s --size -r --reference").operands, Change::Overwrite),
        "sed" | "gsed" | "perl" if edits_in_place(&command.arguments) => {
            // Which operand is the script depends on the system, but that one names no file.
            let mut files = arguments("-e --expression -f --file").operands;
            files.retain(|word| command.folder.file(word).map_or(!word.is_known, |file| file.is_file()));
            write_all(&files, Change::Unknown)
        }
        "mv" | "cp" => move_or_copy(effects, command, &arguments("-t --target-directory -S --suffix")),
        "rm" | "unlink" | "rimraf" | "trash" => remove(effects, command, &arguments("")),
        "gh" if matches!(&command.arguments[..], [pr, checkout, ..] if pr.text == "pr" && checkout.text == "checkout") =>
        {
            effects.hazards.push(Hazard {
                folder: command.folder.path.clone(),
                kind: RiskKind::Switch,
                reach: Reach::Branch(None),
            });
            false
        }
        _ => false,
    }
}

fn move_or_copy(effects: &mut Effects, command: &SimpleCommand, arguments: &Arguments) -> bool {
    let mut sources = arguments.operands.clone();
    let target = arguments.values("-t --target-directory").pop().or_else(|| sources.pop());
    let Some(target) = target.and_then(|target| command.folder.file(target)) else { return false };
    let mut is_all_known = !arguments.has("-n --no-clobber");
    for source in sources
        .into_iter()
        .filter(|_| !arguments.has("-n --no-clobber"))
        .map(|source| command.folder.file(source))
    {
        let destination = match target.is_dir() || target.as_os_str().as_encoded_bytes().ends_with(b"/") {
            true => source.as_ref().and_then(|source| Some(target.join(source.file_name()?))),
            false => Some(target.clone()),
        };
        match (source, destination) {
            (Some(source), _) if source.is_dir() => is_all_known = false,
            (Some(path), moved_to @ Some(_)) if command.program == "mv" => {
                effects.writes.push(FileEdit {
                    path,
                    moved_to,
                    ..FileEdit::new("", Change::Replace(Vec::new()))
                });
            }
            (_, Some(path)) => effects.writes.push(FileEdit { path, ..FileEdit::new("", Change::Overwrite) }),
            (_, None) => is_all_known = false,
        }
    }
    is_all_known
}

fn remove(effects: &mut Effects, command: &SimpleCommand, arguments: &Arguments) -> bool {
    let enters_folders = command.program != "rm" || arguments.has("-r -R --recursive");
    let paths: Vec<PathBuf> =
        arguments.operands.iter().filter_map(|word| command.folder.file(word)).collect();
    let is_all_known = paths.len() == arguments.operands.len();
    // Removing a link leaves what it points to.
    let is_removed = |path: &PathBuf| {
        path.symlink_metadata().is_ok_and(|about| about.is_file() || (about.is_dir() && enters_folders))
    };
    let reach = Reach::Paths(paths.into_iter().filter(is_removed).collect());
    effects.hazards.push(Hazard { folder: command.folder.path.clone(), kind: RiskKind::Discard, reach });
    is_all_known
}
