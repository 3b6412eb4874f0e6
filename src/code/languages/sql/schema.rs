//! Tables and columns that a change drops or renames.

use std::collections::{BTreeMap, HashMap};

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
pub(super) struct Alteration {
    pub table: String,
    column: Option<String>,
    state: State,
}

#[derive(Debug, Clone, PartialEq)]
enum State {
    Defined,
    Dropped,
    Renamed(String),
}

struct Entry<'a> {
    state: State,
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
            alterations_of(file.path, file.before.unwrap_or_default())?,
            alterations_of(file.path, file.after?)?,
        ))
    });
    let (mut before, mut after) = (Schema::new(), Schema::new());
    for (path, old, new) in sides {
        replay(&mut before, path, old);
        replay(&mut after, path, new);
    }
    let successors = Successors::of(&before, &after);
    let mut lost: BTreeMap<Key, (State, &RepoPath)> = BTreeMap::new();
    for (key, entry) in
        before.iter().filter(|(key, entry)| entry.state == State::Defined && !after.contains_key(*key))
    {
        lost.insert(
            key.clone(),
            (successors.to(key, entry, &before).map_or(State::Dropped, State::Renamed), entry.file),
        );
    }
    for (key, entry) in after.iter().filter(|(_, entry)| entry.state != State::Defined) {
        if before.get(key).map_or(!entry.is_new, |earlier| earlier.state == State::Defined) {
            lost.insert(key.clone(), (entry.state.clone(), entry.file));
        }
    }
    let stands_alone = |(table, column): &Key| column.is_none() || !lost.contains_key(&(table.clone(), None));
    lost.iter()
        .filter(|(key, _)| stands_alone(key))
        .map(|(key, (state, file))| contract(key, state, file))
        .collect()
}

fn contract((table, column): &Key, state: &State, file: &RepoPath) -> ContractChange {
    let spell = |name: &str| if column.is_some() { format!("{table}.{name}") } else { name.into() };
    let before = spell(column.as_ref().unwrap_or(table));
    let after = if let State::Renamed(name) = state { Some(spell(name)) } else { None };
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

/// What takes the place of a definition that is edited in place.
struct Successors<'s> {
    /// Each new column, by its table and its place there.
    columns: HashMap<(&'s str, usize), &'s str>,
    /// Each new table, by its columns.
    tables: HashMap<Vec<&'s str>, &'s str>,
}

impl<'s> Successors<'s> {
    fn of(before: &Schema, after: &'s Schema) -> Self {
        let mut found = Self { columns: HashMap::new(), tables: HashMap::new() };
        let added =
            after.iter().filter(|(key, entry)| entry.state == State::Defined && !before.contains_key(*key));
        for ((table, column), entry) in added {
            match column {
                Some(column) => found.columns.entry((table, entry.position)).or_insert(column),
                None => found.tables.entry(columns(after, table)).or_insert(table),
            };
        }
        found
    }

    fn to(&self, (table, column): &Key, old: &Entry, before: &Schema) -> Option<String> {
        match column {
            Some(_) => self.columns.get(&(table.as_str(), old.position)).map(|name| name.to_string()),
            None => self.tables.get(&columns(before, table)).map(|name| name.to_string()),
        }
    }
}

fn columns<'s>(schema: &'s Schema, table: &str) -> Vec<&'s str> {
    let keys = schema.range((table.to_owned(), None)..).map(|(key, _)| key);
    keys.take_while(|(owner, _)| owner == table).filter_map(|(_, column)| column.as_deref()).collect()
}

fn alterations_of(path: &RepoPath, text: &str) -> Option<Vec<Alteration>> {
    let tokens = tokens(upward(path, text)).ok()?;
    // A script that cleans up after itself is no change to the schema.
    let may_drop = Migration::at(path).is_some()
        || ["migrat", "schema"].iter().any(|word| path.to_lowercase().contains(word));
    Some(
        statements(&tokens)
            .flat_map(alterations)
            .filter(|alteration| may_drop || alteration.state == State::Defined)
            .collect(),
    )
}

fn replay<'a>(schema: &mut Schema<'a>, file: &'a RepoPath, alterations: Vec<Alteration>) {
    let mut position = 0;
    for Alteration { table, column, state } in alterations {
        position = if column.is_some() { position + 1 } else { 0 };
        let mut set = |key: Key, state: State| {
            let is_new = schema.get(&key).map_or(state == State::Defined, |earlier| earlier.is_new);
            schema.insert(key, Entry { state, file, is_new, position });
        };
        match (&state, &column) {
            (State::Renamed(name), Some(_)) => set((table.clone(), Some(name.clone())), State::Defined),
            (State::Renamed(name), None) => set((name.clone(), None), State::Defined),
            _ => {}
        }
        set((table, column), state);
    }
}

pub(super) fn alterations(statement: &[Token]) -> Vec<Alteration> {
    let mut rest = statement;
    let found = if skip(&mut rest, "create") {
        created(rest)
    } else if ["drop table", "drop view", "drop materialized view"].iter().any(|words| skip(&mut rest, words))
    {
        skip(&mut rest, "if exists");
        entries(rest)
            .into_iter()
            .map(|mut entry| Some(alteration(&name_of(&mut entry)?, None, State::Dropped)))
            .collect()
    } else if skip(&mut rest, "alter table") {
        skip(&mut rest, "if exists");
        skip(&mut rest, "only");
        name_of(&mut rest)
            .map(|table| entries(rest).into_iter().filter_map(|entry| altered(&table, entry)).collect())
    } else if skip(&mut rest, "rename table") {
        entries(rest)
            .into_iter()
            .map(|mut entry| Some(alteration(&name_of(&mut entry)?, None, renamed(entry)?)))
            .collect()
    } else {
        None
    };
    found.unwrap_or_default()
}

fn created(mut rest: &[Token]) -> Option<Vec<Alteration>> {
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
    let columns = listed
        .into_iter()
        .filter_map(column_of)
        .map(|column| alteration(&table, Some(column), State::Defined));
    Some(std::iter::once(alteration(&table, None, State::Defined)).chain(columns).collect())
}

fn altered(table: &str, action: &[Token]) -> Option<Alteration> {
    let (verb, mut rest) = action.split_first()?;
    if verb.is("rename") && rest.first()?.is_any("to as") {
        let State::Renamed(name) = renamed(rest)? else { return None };
        // It stays in its schema.
        let schema = table.rsplit_once('.').filter(|_| !name.contains('.'));
        let name = schema.map_or(name.clone(), |(schema, _)| format!("{schema}.{name}"));
        return Some(alteration(table, None, State::Renamed(name)));
    }
    let is_column = skip(&mut rest, "column");
    let _ = skip(&mut rest, "if exists") || skip(&mut rest, "if not exists");
    let column = if is_column { rest.first()?.name()?.into() } else { column_of(rest)? };
    let state = match verb.name()? {
        "add" => State::Defined,
        "drop" => State::Dropped,
        "rename" | "change" => {
            renamed(&rest[1..]).filter(|state| *state != State::Renamed(column.clone()))?
        }
        _ => return None,
    };
    Some(alteration(table, Some(column), state))
}

fn renamed(mut rest: &[Token]) -> Option<State> {
    let _ = skip(&mut rest, "to") || skip(&mut rest, "as");
    name_of(&mut rest).map(State::Renamed)
}

fn alteration(table: &str, column: Option<String>, state: State) -> Alteration {
    Alteration { table: table.into(), column, state }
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
