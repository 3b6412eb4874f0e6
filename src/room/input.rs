//! Checks and cleans what a request brings, before any of it is stored.

use crate::protocol::request::Rejection;
use crate::protocol::text::{stored, stored_name};
use crate::protocol::*;

pub const NAME_CHARS: usize = 200;
pub const TASK_CHARS: usize = 500;
pub const SUMMARY_CHARS: usize = 300;
pub const NOTE_CHARS: usize = 4_000;
pub const MAX_SYMBOLS: usize = 500;
pub const MAX_FILES: usize = 5_000;

pub fn invalid(field: &str, problem: impl std::fmt::Display) -> Rejection {
    Rejection::Invalid(format!("`{field}` {problem}"))
}

/// Prose that may be missing, cut to length.
pub fn prose(text: Option<String>, max_chars: usize) -> Option<String> {
    text.map(|text| stored(&text, max_chars)).filter(|text| !text.is_empty())
}

/// Prose that somebody wrote on purpose, so that cutting it would lose something.
pub fn written(field: &str, text: &str, max_chars: usize) -> Result<String, Rejection> {
    within(field, text, max_chars)?;
    Some(stored(text, max_chars)).filter(|text| !text.is_empty()).ok_or_else(|| invalid(field, "is empty"))
}

pub fn written_if_any(
    field: &str,
    text: Option<String>,
    max_chars: usize,
) -> Result<Option<String>, Rejection> {
    text.filter(|text| !text.trim().is_empty()).map(|text| written(field, &text, max_chars)).transpose()
}

pub fn name<Name: From<String>>(field: &str, text: &str) -> Result<Name, Rejection> {
    within(field, text, NAME_CHARS)?;
    let clean = Some(stored_name(text, NAME_CHARS)).filter(|name| !name.is_empty());
    clean.map(Name::from).ok_or_else(|| invalid(field, "is empty"))
}

fn within(field: &str, text: &str, max_chars: usize) -> Result<(), Rejection> {
    if text.chars().count() > max_chars {
        return Err(invalid(field, format_args!("is longer than {max_chars} characters")));
    }
    Ok(())
}

pub fn at_most<T>(field: &str, items: &[T], limit: usize) -> Result<(), Rejection> {
    if items.len() > limit {
        return Err(invalid(field, format_args!("has more than {limit} entries")));
    }
    Ok(())
}

pub fn in_range(field: &str, value: u32, range: std::ops::RangeInclusive<u32>) -> Result<u32, Rejection> {
    if !range.contains(&value) {
        return Err(invalid(field, format_args!("must be from {} to {}", range.start(), range.end())));
    }
    Ok(value)
}

/// A name that may be missing, cut to length.
pub fn label<Name: From<String>>(text: Option<&str>) -> Option<Name> {
    text.map(|text| stored_name(text, NAME_CHARS)).filter(|name| !name.is_empty()).map(Name::from)
}

pub fn place(place: Place) -> Place {
    Place {
        checkout: label(place.checkout.as_deref()),
        clone: label(place.clone.as_deref()),
        branch: label(place.branch.as_deref()),
        worktree: label(place.worktree.as_deref()),
    }
}

pub fn actor(actor: Actor) -> Result<Actor, Rejection> {
    Ok(Actor {
        developer: name("developer", &actor.developer)?,
        session: name("session", &actor.session)?,
        subagent: label(actor.subagent.as_deref()),
        place: place(actor.place),
        tmux_pane: label(actor.tmux_pane.as_deref()),
        alias: label(actor.alias.as_deref()),
        ..actor
    })
}

pub fn person(person: Person) -> Result<Person, Rejection> {
    Ok(Person { name: name("by.name", &person.name)?, relayed_by: label(person.relayed_by.as_deref()) })
}

pub fn file(mut file: FileChange) -> FileChange {
    file.symbols.truncate(MAX_SYMBOLS);
    file.imports.truncate(MAX_SYMBOLS);
    let changed =
        file.symbols.iter_mut().flat_map(|change| change.renamed_to.iter_mut().chain([&mut change.name]));
    for name in changed.chain(file.imports.iter_mut().map(|import| &mut import.name)) {
        *name = stored_name(name, NAME_CHARS).into();
    }
    file
}

pub fn files(files: Vec<FileChange>) -> Result<Vec<FileChange>, Rejection> {
    at_most("files", &files, MAX_FILES)?;
    Ok(files.into_iter().map(file).collect())
}

/// Signatures keep their brackets and quotes, so they are only cut to length.
pub fn contract(mut change: ContractChange) -> ContractChange {
    let overloads = change.search.accepted.iter_mut().chain(&mut change.search.accepts);
    let names = overloads.flat_map(|overload| &mut overload.parameters).map(|parameter| &mut parameter.name);
    for text in names.chain([&mut change.before]).chain(&mut change.after) {
        *text = text.chars().take(NOTE_CHARS).collect();
    }
    change
}

pub fn symbol(field: &str, symbol: &Symbol) -> Result<Symbol, Rejection> {
    // Room for a path and a name.
    const SYMBOL_CHARS: usize = 1_024 + NAME_CHARS;
    within(field, symbol, SYMBOL_CHARS)?;
    let clean = Symbol::from(stored_name(symbol, SYMBOL_CHARS).as_str());
    if clean.is_empty() { Err(invalid(field, "holds an empty symbol")) } else { Ok(clean) }
}

pub fn symbols(field: &str, symbols: &[Symbol]) -> Result<Vec<Symbol>, Rejection> {
    at_most(field, symbols, MAX_SYMBOLS)?;
    Ok(distinct(symbols.iter().map(|each| symbol(field, each)).collect::<Result<Vec<_>, _>>()?))
}

/// Keeps the first of each, in order.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
