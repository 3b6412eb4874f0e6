//! What the room is told about one file. Agents wait for this, so it starts no git process and
//! reads only so much of the files that this one imports.

use std::collections::BTreeSet;

use super::Cache;
use super::lines::LineDiff;
use super::resolve::{Entity, Resolver, View};
use super::tree::Tree;
use crate::checkout::Checkout;
use crate::code::{self, AllModules, Detail, Language, Reference, Root, Step, Version};
use crate::protocol::request::FileSeen;
use crate::protocol::{ContentHash, FileChange, Import, RepoPath, SymbolChange};

/// Pays for about 60 kB of TypeScript. Beyond it, an import is reported by its name and module.
const IMPORT_BUDGET_BYTES: usize = 256 << 10;
const WORTH_A_THREAD: usize = 8 << 10;
/// The most symbols, and the most imports, that one file reports.
const MAX_NAMES: usize = 200;

/// `None` is a side on which the file does not exist.
pub fn describe_edit(
    checkout: &Checkout,
    path: &RepoPath,
    before: Option<&[u8]>,
    after: Option<&[u8]>,
) -> FileChange {
    let hashes = FileChange {
        path: path.clone(),
        before: before.map(ContentHash::of),
        after: after.map(ContentHash::of),
        ..Default::default()
    };
    if before.into_iter().chain(after).any(is_binary) {
        return hashes;
    }
    let (old, new) = (before.map(code::decode), after.map(code::decode));
    let diff = LineDiff::of(old.as_deref().unwrap_or_default(), new.as_deref().unwrap_or_default());
    let (mut symbols, imports) = match Language::of(path) {
        Some(_) => code::on_deep_stack(|| names_in_edit(checkout, path, old.as_deref(), new.as_deref())),
        None => Default::default(),
    };
    symbols.truncate(MAX_NAMES);
    let (line, end_line) = (diff.first_changed_line(), diff.end_of_changes());
    FileChange { symbols, imports, lines: diff.count(), line, end_line, ..hashes }
}

pub fn describe_file(checkout: &Checkout, path: &RepoPath, bytes: &[u8]) -> FileSeen {
    let seen = FileSeen { path: path.clone(), content: Some(ContentHash::of(bytes)), ..Default::default() };
    if Language::of(path).is_none() {
        return seen;
    }
    code::on_deep_stack(|| {
        let (cache, text) = (Cache::default(), code::decode(bytes));
        let Some(outline) = cache.outline(path, &text, Detail::Uses) else { return seen };
        let names = code::symbol_names(Version { text: &text, outline: &outline });
        let symbols = names.into_iter().take(MAX_NAMES).map(Into::into).collect();
        FileSeen { symbols, imports: imports_of(checkout, path, &text, &cache), ..seen }
    })
}

pub fn has_syntax_error(path: &RepoPath, bytes: &[u8]) -> bool {
    code::on_deep_stack(|| match code::outline(path, &code::decode(bytes), Detail::Uses) {
        Ok(outline) => outline.syntax_error.is_some(),
        Err(why) => matches!(why, code::Unreadable::Syntax { .. }),
    })
}

fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_some()
}

fn names_in_edit(
    checkout: &Checkout,
    path: &RepoPath,
    old: Option<&str>,
    new: Option<&str>,
) -> (Vec<SymbolChange>, Vec<Import>) {
    let cache = Cache::default();
    let outline = |text: Option<&str>, detail| {
        text.map_or(Some(Default::default()), |text| cache.outline(path, text, detail))
    };
    let (after, before) = std::thread::scope(|scope| {
        let read_old = || code::on_deep_stack(|| outline(old, Detail::Declarations));
        let is_slow = old.is_some_and(|old| Language::parsing_cost(path, old.len()) >= WORTH_A_THREAD);
        let thread =
            is_slow.then(|| std::thread::Builder::new().spawn_scoped(scope, read_old).ok()).flatten();
        let after = outline(new, Detail::Uses);
        (
            after,
            thread.map_or_else(|| outline(old, Detail::Declarations), |thread| thread.join().ok().flatten()),
        )
    });
    let symbols = before.as_deref().zip(after.as_deref()).map(|(before, after)| {
        let version = |text, outline| Version { text: Option::unwrap_or_default(text), outline };
        code::symbol_changes(path, version(old, before), version(new, after))
    });
    // A file that is broken mid-edit still imports what it did.
    let is_whole = after.is_some_and(|after| after.syntax_error.is_none());
    let readable = if is_whole { new } else { old.or(new) };
    (
        symbols.unwrap_or_default(),
        readable.map(|text| imports_of(checkout, path, text, &cache)).unwrap_or_default(),
    )
}

/// The declarations of other files that this one imports or uses.
fn imports_of(checkout: &Checkout, path: &RepoPath, text: &str, cache: &Cache) -> Vec<Import> {
    let mut tree = Tree::new(checkout, cache).within(IMPORT_BUDGET_BYTES);
    tree.replace(path, Some(text));
    let Some(outline) = tree.outline_in(path, Detail::Uses) else { return Vec::new() };
    let modules = AllModules::default();
    let resolver = Resolver::new(&tree, &modules, &[], View::Before);
    let imported = outline.imports.iter().map(|import| (&import.target, true));
    let used = outline.uses.iter().map(|one| (&one.target, false));
    let (mut seen, mut found) = (std::collections::HashSet::new(), BTreeSet::new());
    for (target, is_import) in imported.chain(used).filter(|(target, _)| seen.insert(*target)) {
        match resolver.resolve(path, target).entity {
            Entity::Declared(declared) if declared.file != *path => {
                _ = found.insert((declared.name, Some(declared.file)))
            }
            Entity::Unknown | Entity::Missing | Entity::Foreign => {
                found.extend(unresolved(&resolver, path, target, is_import))
            }
            _ => {}
        }
    }
    found.into_iter().take(MAX_NAMES).map(|(name, from)| Import { name: name.into(), from }).collect()
}

/// A name taken from a module of the repository that does not show it: the file is too far, does
/// not parse, has just lost the name, or is not written yet.
fn unresolved(
    resolver: &Resolver,
    path: &RepoPath,
    target: &Reference,
    is_import: bool,
) -> Option<(String, Option<RepoPath>)> {
    let (Step::Member(name), steps) = target.steps.split_last()? else { return None };
    let source = Reference { root: target.root.clone(), steps: steps.into() };
    let from = match resolver.resolve(path, &source).entity {
        // A namespace is there whether or not the repository has anything in it.
        Entity::Module(module) if module.files.first() != Some(path) || module.files.len() > 1 => {
            let is_barrel = ["index.", "__init__.", "mod.", "lib."]
                .iter()
                .any(|entry| module.path.file_name().starts_with(entry));
            Some(module.path.clone()).filter(|from| !is_barrel && !from.is_empty())
        }
        _ if is_import && matches!(&target.root, Root::Module(specifier) if specifier.starts_with('.')) => {
            None
        }
        _ => return None,
    };
    (name != code::DEFAULT_EXPORT).then(|| (name.clone(), from))
}
