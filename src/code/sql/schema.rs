//! Tables and columns that a change drops or renames.

use std::collections::BTreeMap;

use super::migration::{Migration, upward};
use super::{Token, skip, statements, take_table, tokens};
use crate::code::is_test_path;
use crate::protocol::{BreakKind, ContractChange, ContractSearch, ContractSubject, RepoPath};

/// Words that start an entry of a table which is no column.
const CONSTRAINTS: &str =
    "constraint primary foreign unique check key index fulltext spatial exclude like partition default";

/// A SQL file on both sides of a change. `None` where it does not exist.
pub struct SqlFile<'a> {
    pub path: &'a RepoPath,
    pub before: Option<&'a str>,
    pub after: Option<&'a str>,
}

/// What one statement does to a table, or to one column of it.
pub(super) struct Step {
    pub table: String,
    column: Option<String>,
    fate: Fate,
}

#[derive(Debug, Clone, PartialEq)]
enum Fate {
    Defined,
    Dropped,
    Renamed(String),
}

struct Entry<'a> {
    fate: Fate,
    file: &'a RepoPath,
    /// The first that the files say of it is its definition, so nothing outside them has it.
    is_new: bool,
    /// Its place among the columns of its table.
    position: usize,
}

/// A table, or a column of it.
type Key = (String, Option<String>);
type Schema<'a> = BTreeMap<Key, Entry<'a>>;

/// The files are replayed in order, so a table that one drops and the next creates has not gone.
pub fn changed_contracts(files: &[SqlFile]) -> Vec<ContractChange> {
    let mut files: Vec<&SqlFile> = files.iter().filter(|file| !is_test_path(file.path)).collect();
    files.sort_by_key(|file| Migration::at(file.path).map(|migration| migration.order()));
    let sides = files.into_iter().filter_map(|file| {
        // Deleting a file, as when migrations are squashed, drops nothing.
        Some((
            file.path,
            steps_of(file.path, file.before.unwrap_or_default())?,
            steps_of(file.path, file.after?)?,
        ))
    });
    let (mut before, mut after) = (Schema::new(), Schema::new());
    for (path, old, new) in sides {
        replay(&mut before, path, old);
        replay(&mut after, path, new);
    }
    let mut lost: BTreeMap<Key, (Fate, &RepoPath)> = BTreeMap::new();
    for (key, entry) in
        before.iter().filter(|(key, entry)| entry.fate == Fate::Defined && !after.contains_key(*key))
    {
        lost.insert(
            key.clone(),
            (successor(key, entry, &before, &after).map_or(Fate::Dropped, Fate::Renamed), entry.file),
        );
    }
    for (key, entry) in after.iter().filter(|(_, entry)| entry.fate != Fate::Defined) {
        if before.get(key).map_or(!entry.is_new, |earlier| earlier.fate == Fate::Defined) {
            lost.insert(key.clone(), (entry.fate.clone(), entry.file));
        }
    }
    let stands_alone = |(table, column): &Key| column.is_none() || !lost.contains_key(&(table.clone(), None));
    lost.iter()
        .filter(|(key, _)| stands_alone(key))
        .map(|(key, (fate, file))| contract(key, fate, file))
        .collect()
}

fn contract((table, column): &Key, fate: &Fate, file: &RepoPath) -> ContractChange {
    let spell = |name: &str| if column.is_some() { format!("{table}.{name}") } else { name.into() };
    let before = spell(column.as_ref().unwrap_or(table));
    let after = if let Fate::Renamed(name) = fate { Some(spell(name)) } else { None };
    let subject = if column.is_some() { ContractSubject::Column } else { ContractSubject::Table };
    ContractChange {
        symbol: before.as_str().into(),
        change: if after.is_some() { BreakKind::Renamed } else { BreakKind::Removed },
        defined_in: file.clone(),
        before,
        after,
        search: ContractSearch { subject, ..Default::default() },
    }
}

/// A definition edited in place: the new column where the old one stood, or the new table with its columns.
fn successor((table, column): &Key, old: &Entry, before: &Schema, after: &Schema) -> Option<String> {
    let columns = |schema: &Schema, table: &str| -> Vec<String> {
        schema.keys().filter(|(owner, _)| owner == table).filter_map(|(_, column)| column.clone()).collect()
    };
    let mut added =
        after.iter().filter(|(key, entry)| entry.fate == Fate::Defined && !before.contains_key(*key));
    added.find_map(|((new_table, new_column), entry)| match column {
        Some(_) => new_column.clone().filter(|_| new_table == table && entry.position == old.position),
        None => (new_column.is_none() && columns(after, new_table) == columns(before, table))
            .then(|| new_table.clone()),
    })
}

fn steps_of(path: &RepoPath, text: &str) -> Option<Vec<Step>> {
    let tokens = tokens(upward(path, text)).ok()?;
    // A script that cleans up after itself is no change to the schema.
    let may_drop = Migration::at(path).is_some()
        || ["migrat", "schema"].iter().any(|word| path.to_lowercase().contains(word));
    Some(statements(&tokens).flat_map(steps).filter(|step| may_drop || step.fate == Fate::Defined).collect())
}

fn replay<'a>(schema: &mut Schema<'a>, file: &'a RepoPath, steps: Vec<Step>) {
    let mut position = 0;
    for Step { table, column, fate } in steps {
        position = if column.is_some() { position + 1 } else { 0 };
        let mut set = |key: Key, fate: Fate| {
            let is_new = schema.get(&key).map_or(fate == Fate::Defined, |earlier| earlier.is_new);
            schema.insert(key, Entry { fate, file, is_new, position });
        };
        match (&fate, &column) {
            (Fate::Renamed(name), Some(_)) => set((table.clone(), Some(name.clone())), Fate::Defined),
            (Fate::Renamed(name), None) => set((name.clone(), None), Fate::Defined),
            _ => {}
        }
        set((table, column), fate);
    }
}

pub(super) fn steps(statement: &[Token]) -> Vec<Step> {
    let mut rest = statement;
    let found = if skip(&mut rest, "create") {
        created(rest)
    } else if skip(&mut rest, "drop table") || skip(&mut rest, "drop view") {
        skip(&mut rest, "if exists");
        entries(rest)
            .into_iter()
            .map(|mut entry| Some(step(&name_of(&mut entry)?, None, Fate::Dropped)))
            .collect()
    } else if skip(&mut rest, "alter table") {
        skip(&mut rest, "if exists");
        skip(&mut rest, "only");
        name_of(&mut rest)
            .map(|table| entries(rest).into_iter().filter_map(|entry| altered(&table, entry)).collect())
    } else if skip(&mut rest, "rename table") {
        entries(rest)
            .into_iter()
            .map(|mut entry| Some(step(&name_of(&mut entry)?, None, renamed(entry)?)))
            .collect()
    } else {
        None
    };
    found.unwrap_or_default()
}

fn created(mut rest: &[Token]) -> Option<Vec<Step>> {
    for modifier in ["or replace", "unlogged", "virtual", "materialized"] {
        skip(&mut rest, modifier);
    }
    if !skip(&mut rest, "table") && !skip(&mut rest, "view") {
        return None;
    }
    skip(&mut rest, "if not exists");
    let table = name_of(&mut rest)?;
    let listed = rest
        .split_first()
        .filter(|(open, _)| open.is_sign('('))
        .map_or_else(Vec::new, |(_, inside)| entries(inside));
    let columns =
        listed.into_iter().filter_map(column_of).map(|column| step(&table, Some(column), Fate::Defined));
    Some(std::iter::once(step(&table, None, Fate::Defined)).chain(columns).collect())
}

fn altered(table: &str, action: &[Token]) -> Option<Step> {
    let (verb, mut rest) = action.split_first()?;
    if verb.is("rename") && rest.first()?.is_any("to as") {
        let Fate::Renamed(name) = renamed(rest)? else { return None };
        // It stays in its schema.
        let schema = table.rsplit_once('.').filter(|_| !name.contains('.'));
        let name = schema.map_or(name.clone(), |(schema, _)| format!("{schema}.{name}"));
        return Some(step(table, None, Fate::Renamed(name)));
    }
    let is_column = skip(&mut rest, "column");
    let _ = skip(&mut rest, "if exists") || skip(&mut rest, "if not exists");
    let column = if is_column { rest.first()?.name()?.into() } else { column_of(rest)? };
    let fate = match verb.name()? {
        "add" => Fate::Defined,
        "drop" => Fate::Dropped,
        "rename" | "change" => renamed(&rest[1..]).filter(|fate| *fate != Fate::Renamed(column.clone()))?,
        _ => return None,
    };
    Some(step(table, Some(column), fate))
}

fn renamed(mut rest: &[Token]) -> Option<Fate> {
    let _ = skip(&mut rest, "to") || skip(&mut rest, "as");
    name_of(&mut rest).map(Fate::Renamed)
}

fn step(table: &str, column: Option<String>, fate: Fate) -> Step {
    Step { table: table.into(), column, fate }
}

fn name_of(rest: &mut &[Token]) -> Option<String> {
    take_table(rest).map(|(_, table)| table)
}

fn column_of(entry: &[Token]) -> Option<String> {
    entry.first().filter(|first| !first.is_any(CONSTRAINTS))?.name().map(String::from)
}

/// Splits at the commas outside brackets, up to the bracket that closes the list.
fn entries(tokens: &[Token]) -> Vec<&[Token]> {
    let (mut entries, mut start, mut depth) = (Vec::new(), 0, 0);
    for (index, token) in tokens.iter().enumerate() {
        depth += i32::from(token.is_sign('(')) - i32::from(token.is_sign(')'));
        if depth < 0 || (depth == 0 && token.is_sign(',')) {
            entries.push(&tokens[start..index]);
            start = index + 1;
        }
        if depth < 0 {
            return entries;
        }
    }
    entries.push(&tokens[start..]);
    entries
}
