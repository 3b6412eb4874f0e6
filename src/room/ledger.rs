//! The one place where rows change: it keeps the index, the undo log and the numbering.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::protocol::*;

/// A row that only one subject may write.
pub trait Owned: Keyed {
    type Owner: Copy;
}

/// Makes the module that calls it the owner of these rows. Its `OWN` is the only value of their
/// `Owner` type, and is private, so a write from anywhere else does not compile.
macro_rules! owns {
    ($($row:ty),+) => {
        #[derive(Clone, Copy)]
        pub struct Owner(());
        const OWN: Owner = Owner(());
        $(impl $crate::room::ledger::Owned for $row {
            type Owner = Owner;
        })+
    };
}
pub(super) use owns;

/// What belongs to no subject: the settings, and records, which anyone may add and nobody can change.
pub trait Deferred {
    fn into_change(self) -> Change;
}

macro_rules! deferred {
    ($($variant:ident($type:ty)),+) => {$(
        impl Deferred for $type {
            fn into_change(self) -> Change {
                Change::$variant(self)
            }
        }
    )+};
}
deferred!(Settings(Settings), Event(Event), Audit(AuditEntry), Note(Note), Diff(StreamedDiff));

/// What rows are looked up by, so that no request has to scan a table that grows with the room.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Term {
    Session(Developer, SessionId),
    Process(u32),
    Of(AgentId),
    /// A path in lower case.
    Path(String),
    FileName(String),
    /// The last segment of a symbol that is changed, or is meant to be.
    Changes(SymbolName),
    Imports(SymbolName),
    Side(TouchKey),
}

impl Term {
    pub fn path(path: &RepoPath) -> Self {
        Self::Path(path.to_lowercase())
    }

    pub fn changes(name: &str) -> Self {
        Self::Changes(Symbol::from(name).last_segment().into())
    }
}

fn terms(row: &Row) -> Vec<Term> {
    match row {
        Row::Agent(agent) => (agent.earlier_sessions.iter().chain([&agent.session]))
            .map(|session| Term::Session(agent.developer.clone(), session.clone()))
            .chain(agent.host.iter().map(|host| Term::Process(host.pid)))
            .collect(),
        Row::Touch(touch) if touch.outside_window => vec![Term::Of(touch.agent.clone())],
        Row::Touch(touch) => {
            let mut terms = vec![
                Term::Of(touch.agent.clone()),
                Term::path(&touch.path),
                Term::FileName(touch.path.file_name().into()),
            ];
            for change in &touch.symbols {
                terms.push(Term::changes(&change.name));
                terms.extend(change.name.split_once('.').map(|(owner, _)| Term::changes(owner)));
            }
            terms.extend(touch.imports.iter().map(|import| Term::Imports(import.name.clone())));
            terms
        }
        Row::Collision(collision) => vec![Term::Side(collision.a.clone()), Term::Side(collision.b.clone())],
        Row::Intent(intent) => (intent.targets.iter().map(|target| Term::changes(&target.symbol)))
            .chain([Term::Of(intent.agent.clone())])
            .collect(),
        Row::Hold(Hold { agent, .. })
        | Row::Wait(Wait { agent, .. })
        | Row::Lease(Lease { agent, .. })
        | Row::Claim(Claim { agent, .. })
        | Row::Message(Message { agent, .. }) => vec![Term::Of(agent.clone())],
        _ => Vec::new(),
    }
}

/// Each table has its own entries, so a look-up never wades through another table's.
type Index = HashMap<(Term, std::mem::Discriminant<RowKey>), BTreeSet<RowKey>>;

pub struct Ledger {
    rows: Rows,
    index: Index,
    committed: Seq,
    /// The seq of the change under way.
    current: Seq,
    /// What has been numbered with `current` already.
    numbered: Vec<&'static str>,
    /// Each changed row as it was at the last commit.
    originals: BTreeMap<RowKey, Option<Row>>,
    /// Records and settings, which take effect at the commit.
    deferred: Vec<Change>,
}

impl Ledger {
    pub fn new(rows: Rows, seq: Seq) -> Self {
        let mut index = Index::new();
        rows.all().for_each(|row| reindex(&mut index, &row.key(), Vec::new(), terms(&row)));
        Self {
            rows,
            index,
            committed: seq,
            current: seq.next(),
            numbered: Vec::new(),
            originals: BTreeMap::new(),
            deferred: Vec::new(),
        }
    }

    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    pub fn committed(&self) -> Seq {
        self.committed
    }

    pub fn current(&self) -> Seq {
        self.current
    }

    /// A seq that nothing else of this `kind` has.
    pub fn number(&mut self, kind: &'static str) -> Seq {
        if self.numbered.contains(&kind) {
            self.current = self.current.next();
            self.numbered.clear();
        }
        self.numbered.push(kind);
        self.current
    }

    pub fn new_id<Id: From<String>>(&mut self, prefix: &'static str) -> Id {
        format!("{prefix}{}", self.number(prefix)).into()
    }

    pub fn get<T: Keyed>(&self, key: &T::Key) -> Option<&T> {
        T::table(&self.rows).get(key)
    }

    pub fn find<T: Keyed>(&self, term: Term) -> impl Iterator<Item = &T> + use<'_, T> {
        let table = T::table(&self.rows);
        let which = table.keys().next().map(|key| std::mem::discriminant(&T::row_key(key.clone())));
        let keys = which.and_then(|which| self.index.get(&(term, which)));
        keys.into_iter().flatten().filter_map(|key| table.get(T::own_key(key)?))
    }

    /// Copies of an agent's rows, for changing them one by one.
    pub fn of<T: Keyed>(&self, agent: &AgentId) -> Vec<T> {
        self.find(Term::Of(agent.clone())).cloned().collect()
    }

    /// Copies of the rows that pass `test`.
    pub fn select<T: Keyed>(&self, test: impl Fn(&T) -> bool) -> Vec<T> {
        T::table(&self.rows).values().filter(|row| test(row)).cloned().collect()
    }

    pub fn put<T: Owned>(&mut self, _: T::Owner, row: T) {
        let key = row.key();
        if self.get(&key) != Some(&row) {
            self.write(T::row_key(key), Some(row.into()));
        }
    }

    pub fn update<T: Owned>(&mut self, owner: T::Owner, key: &T::Key, change: impl FnOnce(&mut T)) {
        if let Some(mut row) = self.get::<T>(key).cloned() {
            change(&mut row);
            self.put(owner, row);
        }
    }

    pub fn remove<T: Owned>(&mut self, _: T::Owner, row: &T) {
        self.write(T::row_key(row.key()), None);
    }

    pub fn remove_where<T: Owned>(&mut self, owner: T::Owner, test: impl Fn(&T) -> bool) {
        self.select(test).iter().for_each(|row| self.remove(owner, row));
    }

    /// Of the rows that have ended, keeps at most `count`, and only those that ended after `cutoff`.
    pub fn keep_latest<T: Owned>(
        &mut self,
        owner: T::Owner,
        count: usize,
        cutoff: Timestamp,
        ended_at: impl Fn(&T) -> Option<Timestamp>,
    ) {
        let mut times: Vec<_> = T::table(&self.rows).values().filter_map(&ended_at).collect();
        times.sort_unstable_by(|a, b| b.cmp(a));
        let cutoff = times.get(count).copied().unwrap_or_default().max(cutoff);
        self.remove_where(owner, |row: &T| ended_at(row).is_some_and(|at| at <= cutoff));
    }

    /// Moves each deadline that is set.
    pub fn move_deadlines<T: Owned>(
        &mut self,
        owner: T::Owner,
        to: impl Fn(Timestamp) -> Timestamp,
        deadline: impl Fn(&mut T) -> &mut Option<Timestamp>,
    ) {
        for mut row in self.select(|_: &T| true) {
            if let Some(deadline) = deadline(&mut row) {
                *deadline = to(*deadline);
            }
            self.put(owner, row);
        }
    }

    /// Adds a record, or replaces the settings, at the commit.
    pub fn defer(&mut self, change: impl Deferred) {
        self.deferred.push(change.into_change());
    }

    pub fn has_changes(&self) -> bool {
        !self.originals.is_empty() || !self.deferred.is_empty()
    }

    /// The settings as they will be after the commit.
    pub fn next_settings(&self) -> &Settings {
        let changed = self.deferred.iter().rev().find_map(|change| match change {
            Change::Settings(settings) => Some(settings),
            _ => None,
        });
        changed.unwrap_or(&self.rows.settings)
    }

    pub fn commit(&mut self, at: Timestamp) -> Option<Update> {
        let mut changes = Vec::new();
        for (key, original) in std::mem::take(&mut self.originals) {
            let row = self.rows.get(&key);
            if row != original {
                changes.push(row.map_or(Change::Remove(key), Change::Put));
            }
        }
        for change in std::mem::take(&mut self.deferred) {
            self.rows.apply(change.clone());
            changes.push(change);
        }
        let update = Update { after: self.committed, seq: self.current, at, changes };
        if !update.changes.is_empty() {
            self.committed = self.current;
        }
        self.restart_numbering();
        (!update.changes.is_empty()).then_some(update)
    }

    pub fn roll_back(&mut self) {
        for (key, original) in std::mem::take(&mut self.originals) {
            self.swap(&key, original);
        }
        self.deferred.clear();
        self.restart_numbering();
    }

    fn restart_numbering(&mut self) {
        self.current = self.committed.next();
        self.numbered.clear();
    }

    fn write(&mut self, key: RowKey, row: Option<Row>) {
        let old = self.swap(&key, row);
        self.originals.entry(key).or_insert(old);
    }

    fn swap(&mut self, key: &RowKey, row: Option<Row>) -> Option<Row> {
        let new_terms = row.as_ref().map(terms).unwrap_or_default();
        let old = match row {
            Some(row) => self.rows.put(row),
            None => self.rows.remove(key),
        };
        reindex(&mut self.index, key, old.as_ref().map(terms).unwrap_or_default(), new_terms);
        old
    }
}

fn reindex(index: &mut Index, key: &RowKey, old: Vec<Term>, new: Vec<Term>) {
    if old == new {
        return;
    }
    let table = std::mem::discriminant(key);
    for term in old {
        let entry = (term, table);
        if index.get_mut(&entry).is_some_and(|keys| keys.remove(key) && keys.is_empty()) {
            index.remove(&entry);
        }
    }
    for term in new {
        index.entry((term, table)).or_default().insert(key.clone());
    }
}
