//! The files that may use a changed declaration, and the names that it goes by there.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::files::Case;
use super::grep::Grep;
use super::resolve::{Declared, Resolver};
use super::specific::is_specific;
use super::tree::Tree;
use crate::checkout::GitError;
use crate::code::{
    Constructor, DEFAULT_EXPORT, Detail, Kind, Language, Outline, Project, Reference, Root, WHOLE_EXPORT,
    last_segment,
};
use crate::protocol::{BreakKind, ContractChange, ContractSubject, RepoPath};

/// Each round follows the aliases that the one before found.
const MAX_ROUNDS: usize = 16;

/// The names that the changed declarations go by, and the files that spell any of them.
pub struct Hits {
    names: HashSet<String>,
    pub files: BTreeSet<RepoPath>,
}

impl Hits {
    pub fn gather(
        tree: &Tree,
        resolver: &Resolver,
        changes: &[ContractChange],
        grep: Grep,
    ) -> Result<Self, GitError> {
        let languages: Vec<&Language> =
            changes.iter().filter_map(|change| Language::of(&change.defined_in)).collect();
        let can_import = |file: &RepoPath| {
            Language::of(file).is_some_and(|own| languages.iter().any(|other| own.family == other.family))
        };
        let mut hits = Self {
            names: HashSet::new(),
            files: changes.iter().map(|change| change.defined_in.clone()).collect(),
        };
        let mut words: BTreeSet<String> = BTreeSet::new();
        for change in changes {
            let is_for_one_file = match change.search.subject {
                ContractSubject::PrivateName => Language::lists_exports_in(&change.defined_in),
                subject => subject == ContractSubject::Import,
            };
            for name in names_of(change) {
                words.extend((!is_for_one_file).then(|| word_for(name, &change.defined_in)));
                hits.names.insert(name.into());
            }
        }
        // The file that hands a name on under another is not searched, so its importers are asked.
        if let Grep::Only(_, paths) = grep
            && changes.iter().any(|change| !change.search.subject.is_private())
        {
            for (file, outline) in paths
                .iter()
                .filter(|file| can_import(file))
                .filter_map(|file| Some((file, tree.outline(file)?)))
            {
                for import in
                    outline.imports.iter().filter(|import| is_changed(resolver, file, &import.target))
                {
                    hits.names.extend(import.target.last_name().map(String::from));
                    hits.files.insert(file.clone());
                }
            }
        }
        let mut searched = BTreeSet::new();
        for _ in 0..MAX_ROUNDS {
            for file in hits.files.clone() {
                for alias in hits.aliases_in(tree, resolver, &file) {
                    words.insert(word_for(&alias, &file));
                    hits.names.insert(alias);
                }
            }
            let fresh: Vec<String> = words.difference(&searched).cloned().collect();
            if fresh.is_empty() {
                break;
            }
            let spelling: Vec<RepoPath> =
                grep.words(&fresh, Case::Exact)?.into_iter().filter(can_import).collect();
            tree.read_ahead(&spelling);
            hits.files.extend(spelling);
            searched.extend(fresh);
        }
        Ok(hits)
    }

    /// The further names under which `file` hands a changed declaration on.
    fn aliases_in(&self, tree: &Tree, resolver: &Resolver, file: &RepoPath) -> Vec<String> {
        let Some(outline) = tree.outline_in(file, Detail::Uses) else { return Vec::new() };
        let names = self.names_in(&outline);
        let lists_exports = Language::lists_exports_in(file);
        let exports = outline.exports.iter().map(|export| (export.name.clone(), export.target.clone()));
        let bound = names
            .local
            .iter()
            .filter(|_| !lists_exports)
            .map(|name| (name.to_string(), Reference::name(*name)));
        // What an inline module re-exports.
        let aliases =
            outline.declarations.iter().filter(|one| one.kind == Kind::Alias && one.owner().is_some());
        let bound = bound.chain(aliases.map(|one| (last_segment(&one.name).into(), one.value.clone())));
        // Every default export has the one name, and is searched for by its own file's.
        let is_new = |name: &String| !self.names.contains(name) || is_nameless(name);
        let aliases = exports.chain(bound).filter(|(name, target)| {
            is_new(name) && names.may_mean(target) && is_changed(resolver, file, target)
        });
        aliases.map(|(name, _)| name).collect()
    }

    pub fn names_in<'a>(&'a self, outline: &'a Outline) -> Names<'a> {
        let mut names = Names { shared: &self.names, local: HashSet::new() };
        for import in &outline.imports {
            if names.may_mean(&import.target) {
                names.local.extend(import.local.as_deref());
            }
        }
        for declaration in &outline.declarations {
            let held = (declaration.kind != Kind::Function).then_some(&declaration.value);
            if declaration.bases.iter().chain(held).any(|other| names.may_mean(other)) {
                names.local.insert(last_segment(&declaration.name));
            }
        }
        names
    }
}

/// The names in one file that are worth resolving.
pub struct Names<'a> {
    shared: &'a HashSet<String>,
    local: HashSet<&'a str>,
}

impl Names<'_> {
    pub fn may_mean(&self, reference: &Reference) -> bool {
        match reference.last_name() {
            Some(name) => {
                self.local.contains(name)
                    || self.shared.contains(name)
                    || (name == DEFAULT_EXPORT && self.shared.contains(WHOLE_EXPORT))
            }
            None => {
                matches!(reference.root, Root::Module(_))
                    && reference.steps.is_empty()
                    && self.shared.contains(WHOLE_EXPORT)
            }
        }
    }
}

fn is_changed(resolver: &Resolver, file: &RepoPath, target: &Reference) -> bool {
    let found = resolver.resolve(file, target);
    found.removed_by.is_some()
        || resolver.fields_change(&found.entity).is_some()
        || resolver.callee(file, &found.entity).is_some_and(|callee| resolver.arity_change(&callee).is_some())
}

fn names_of(change: &ContractChange) -> Vec<&str> {
    let Some((owner, member)) = change.symbol.rsplit_once('.') else { return vec![&change.symbol] };
    let owner = last_segment(owner);
    match Language::of(&change.defined_in) {
        Some(Language { constructor: Constructor::Method(name), .. }) if member == *name => {
            vec![owner, member]
        }
        Some(language) if language.constructor_of(owner) == Some(member) => vec![owner],
        _ => vec![member],
    }
}

fn is_nameless(export: &str) -> bool {
    matches!(export, DEFAULT_EXPORT | WHOLE_EXPORT)
}

/// The word that a user of `name` must write. For a default export, that is the module's name.
fn word_for(name: &str, file: &RepoPath) -> String {
    if !is_nameless(name) {
        return name.into();
    }
    let stem = file.file_name().split('.').next().unwrap_or_default();
    match (stem, file.parent()) {
        ("index", Some(folder)) => folder.file_name().into(),
        // `require("..")` spells no name at all.
        ("index", None) => "require".into(),
        _ => stem.into(),
    }
}

/// The changed methods whose names are specific and which nothing else in the repository declares.
pub fn unique_methods(
    tree: &Tree,
    changes: &[ContractChange],
    hits: &BTreeSet<RepoPath>,
    grep: Grep,
) -> Result<HashMap<String, usize>, GitError> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    changes.iter().for_each(|change| *counts.entry(last_segment(&change.symbol)).or_default() += 1);
    let methods = changes.iter().enumerate().filter_map(|(index, change)| {
        let (owner, name) = change.symbol.rsplit_once('.')?;
        let is_moved = change.change != BreakKind::Arity && !change.search.survives_in.is_empty();
        (name != last_segment(owner) && is_specific(name) && counts[name] == 1 && !is_moved)
            .then(|| (name.into(), index))
    });
    let mut methods: HashMap<String, usize> = methods.collect();
    let spells = |file: &RepoPath, name: &str| tree.text(file).is_some_and(|text| text.contains(name));
    let mut files = hits.clone();
    // A namesake may be in a file that was not searched.
    if let Grep::Only(everything, paths) = grep {
        let calls = |file: &RepoPath, name: &str| {
            let outline = spells(file, name).then(|| tree.outline_in(file, Detail::Uses)).flatten();
            outline.is_some_and(|outline| outline.uses.iter().any(|one| one.target.last_name() == Some(name)))
        };
        methods.retain(|name, _| paths.iter().any(|file| calls(file, name)));
        let names: Vec<String> = methods.keys().cloned().collect();
        let spelling = Grep::Everywhere(everything).words(&names, Case::Exact)?;
        files.extend(spelling.into_iter().filter(|file| Language::of(file).is_some()));
    }
    methods.retain(|name, index| {
        let changed = Declared::of(&changes[*index]);
        files.iter().filter(|file| spells(file, name)).all(|file| {
            tree.outline(file).filter(|outline| outline.syntax_error.is_none()).is_some_and(|outline| {
                let mut namesakes = outline.declarations.iter().filter(|one| last_segment(&one.name) == name);
                namesakes.all(|one| *file == changed.file && one.name == changed.name)
            })
        })
    });
    Ok(methods)
}
