//! The contracts that differ between a commit and a later state, with all its files taken together.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::files::Files;
use super::versions::FileVersions;
use super::{Cache, alembic, barrels, database, test_data};
use crate::code::{self, Detail, Language, Outline, Unit, Version, last_segment, sql};
use crate::protocol::{BreakKind, ContractChange, ContractSubject, RepoPath};

/// Whether changes to private names and imports count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Privacy {
    Include,
    Omit,
}

/// Of every kind. `tree` gives the files that are not among `files`.
pub fn all(tree: &dyn Files, files: &[FileVersions], privacy: Privacy, cache: &Cache) -> Vec<ContractChange> {
    let mut changes = changed_declarations(files, privacy, cache);
    changes.extend(barrels::changes(tree, files, &changes, cache));
    changes.extend(database::changes(files));
    changes.extend(alembic::changes(files));
    changes.extend(test_data::changes(files));
    changes
}

/// A file that parses on both sides. A side where it does not exist has the empty outline.
struct Parsed<'a> {
    file: &'a FileVersions,
    before: Arc<Outline>,
    after: Arc<Outline>,
}

fn changed_declarations(files: &[FileVersions], privacy: Privacy, cache: &Cache) -> Vec<ContractChange> {
    let is_code = |file: &&FileVersions| Language::of(&file.path).is_some() && !sql::is_sql(&file.path);
    let sources: Vec<&FileVersions> = files.iter().filter(is_code).collect();
    let parsed = code::on_every_core(&sources, |&file| {
        let FileVersions { path, before, after } = file;
        let outline = |text: &Option<String>| match text {
            Some(text) => cache.outline(path, text, Detail::Declarations),
            None => Some(Arc::default()),
        };
        Some(Parsed { file, before: outline(before)?, after: outline(after)? })
    });
    let parsed: Vec<Parsed> = parsed.into_iter().flatten().collect();
    let changes = parsed
        .iter()
        .flat_map(|file| file.changes(privacy))
        .filter_map(|change| across_files(change, &parsed));
    let mut changes: Vec<ContractChange> = changes.collect();
    changes.extend(parsed.iter().flat_map(|home| home.narrowed_by_moving(&parsed)));
    pass_renames_to_barrels(&mut changes);
    changes
}

impl Parsed<'_> {
    fn changes(&self, privacy: Privacy) -> Vec<ContractChange> {
        let before = Version { text: self.file.before.as_deref().unwrap_or_default(), outline: &self.before };
        let after = Version { text: self.file.after.as_deref().unwrap_or_default(), outline: &self.after };
        let (path, differences) = (&self.file.path, code::differences(before, after));
        let mut changes = code::changed_contracts(path, &self.before, &self.after, &differences);
        if privacy == Privacy::Include {
            let mut private = code::changed_private_names(path, &self.before, &self.after, &differences);
            // A name that was imported and offered again is reported once, as an export.
            let public: HashSet<_> = changes.iter().map(|change| change.symbol.clone()).collect();
            private.retain(|change| !public.contains(&change.symbol));
            // A file that is deleted has no lines left to break.
            private.retain(|change| {
                self.file.after.is_some() || change.search.subject != ContractSubject::Import
            });
            changes.extend(private);
        }
        changes
    }

    /// The functions that it now re-exports from a new home, where they take other arguments.
    fn narrowed_by_moving(&self, files: &[Parsed]) -> Vec<ContractChange> {
        let has_left = |name: &&str| {
            self.after.declared(name).next().is_none()
                && self.before.declared(name).any(|one| one.is_public())
        };
        let moved = self.after.exports.iter().map(|export| &*export.name).filter(has_left);
        let narrowed = moved.filter_map(|name| {
            let new_home = files.iter().find(|other| other.newly_declares(name))?;
            code::narrowed(
                &self.file.path,
                name,
                &self.before.signatures(name),
                &new_home.after.signatures(name),
            )
        });
        narrowed.collect()
    }

    fn newly_declares(&self, name: &str) -> bool {
        self.after.declared(name).next().is_some() && self.before.declared(name).next().is_none()
    }

    /// Whether the change gives this file a new way to offer `name`.
    fn newly_offers(&self, name: &str, is_declared_anew: bool) -> bool {
        let sources = |outline: &Outline| {
            let exports = outline
                .exports
                .iter()
                .filter(|export| export.name == name)
                .map(|export| export.target.clone());
            let exports: Vec<_> = exports.collect();
            let is_source =
                |local: &str| local == name || exports.iter().any(|target| target.last_name() == Some(local));
            let imports =
                outline.imports.iter().filter(|import| import.local.as_deref().is_some_and(is_source));
            let lists_exports = Language::lists_exports_in(&self.file.path);
            let imports: Vec<_> = imports
                .filter(|_| !lists_exports || !exports.is_empty())
                .map(|import| import.target.clone())
                .collect();
            [exports, imports].concat()
        };
        let (old, new) = (sources(&self.before), sources(&self.after));
        let has_new_glob =
            self.after.globs.iter().any(|glob| glob.reexports && !self.before.globs.contains(glob));
        (!new.is_empty() && new != old) || self.newly_declares(name) || (has_new_glob && is_declared_anew)
    }
}

/// A name that left one file may have arrived in another.
fn across_files(mut change: ContractChange, files: &[Parsed]) -> Option<ContractChange> {
    if change.change == BreakKind::Arity || change.search.subject == ContractSubject::Import {
        return Some(change);
    }
    let (name, home) = (&*change.symbol, files.iter().find(|other| other.file.path == change.defined_in)?);
    let others = || files.iter().filter(|other| other.file.path != change.defined_in);
    let is_member = name.contains('.');
    let is_declared_anew = others().any(|other| other.newly_declares(name));
    let mut new_homes =
        others().filter(|other| other.newly_declares(name) || other.newly_offers(name, false));
    if let Some(new_home) = new_homes.find(|other| is_member || is_same_module(home, other)) {
        let accepts = new_home.after.signatures(name);
        let mut narrowed = code::narrowed(&change.defined_in, name, &change.search.accepted, &accepts)?;
        narrowed.search.package = change.search.package;
        if change.search.subject.is_private() {
            narrowed.search.subject = change.search.subject;
        }
        return Some(narrowed);
    }
    if is_member && is_pulled_up(name, home, files) {
        return None;
    }
    let survives_in = others().filter(|other| other.newly_offers(name, is_declared_anew));
    change.search.survives_in = survives_in.map(|other| other.file.path.clone()).collect();
    Some(change)
}

/// Whether a type with bases lost a method that another type gained.
fn is_pulled_up(method: &str, home: &Parsed, files: &[Parsed]) -> bool {
    let Some((owner, member)) = method.rsplit_once('.') else { return false };
    let has_bases = home.after.declarations.iter().any(|one| one.name == owner && !one.bases.is_empty());
    let gains = |file: &Parsed| {
        file.after
            .declarations
            .iter()
            .any(|one| last_segment(&one.name) == member && file.newly_declares(&one.name))
    };
    has_bases && files.iter().any(gains)
}

/// Whether imports cannot tell the two files apart.
fn is_same_module(old: &Parsed, new: &Parsed) -> bool {
    fn module_path(path: &RepoPath) -> &str {
        let stem = path.rsplit_once('.').map_or(&**path, |(stem, _)| stem);
        ["/index", "/mod", "/__init__"].iter().find_map(|entry| stem.strip_suffix(entry)).unwrap_or(stem)
    }
    let (from, to) = (&old.file.path, &new.file.path);
    let languages = Language::of(from).zip(Language::of(to));
    languages.filter(|(ours, theirs)| ours.family == theirs.family).is_some_and(|(ours, _)| match ours.unit {
        Unit::File => module_path(from) == module_path(to),
        Unit::Folder => from.parent() == to.parent(),
        Unit::Namespace(_) => old.before.package == new.after.package,
    })
}

/// A barrel that follows a rename reads as dropping one name, and should say what replaces it.
fn pass_renames_to_barrels(changes: &mut [ContractChange]) {
    let renamed = changes.iter().filter(|change| change.change == BreakKind::Renamed);
    let renamed: BTreeMap<_, _> = renamed
        .map(|change| (change.symbol.clone(), (change.before.clone(), change.after.clone())))
        .collect();
    for change in changes.iter_mut().filter(|change| {
        change.search.subject == ContractSubject::Export && change.search.accepted.is_empty()
    }) {
        if let Some((before, after)) =
            renamed.get(&change.symbol).filter(|_| change.change == BreakKind::Removed)
        {
            (change.change, change.before, change.after) =
                (BreakKind::Renamed, before.clone(), after.clone());
        }
    }
}
