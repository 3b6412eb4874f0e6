//! Top-level names: those in a file's scope, and those that a module offers.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use super::{Declared, Entity, Found, Resolver, View};
use crate::code::{DEFAULT_EXPORT, Language, Module, Outline, Project, Reference, Root, WHOLE_EXPORT};
use crate::protocol::{ContractSubject, RepoPath};

impl Resolver<'_> {
    /// What `name` means inside `file`.
    pub(super) fn in_scope(&self, file: &RepoPath, name: &str) -> Found {
        // First, since a glob may start from this very name, and would find it still being looked up.
        let globs = self.globs_of(file, false);
        self.remember(&self.scoped, Declared::new(file, name), Entity::Missing.into(), || {
            let own = self.across_change(file, name, false, || match self.tree.outline(file) {
                Some(outline) => self.bound_in(file, &outline, name),
                None => Entity::Unknown.into(),
            });
            own.or_else(|| self.in_package(file, name))
                .or_else(|| self.through_globs(globs.to_vec(), name))
                .or_else(|| self.unbound(file, name))
                .or_else(|| self.inherited_in(file, name))
        })
    }

    pub(super) fn in_module(&self, from: &RepoPath, module: &Rc<Module>, name: &str) -> Found {
        let found = self.through_globs(vec![Entity::Module(module.clone())], name);
        found.or_else(|| self.child(from, module, name)).or_else(|| match self.whole_export(module) {
            // A default import of a CommonJS module takes the module itself.
            Some(whole) if name == DEFAULT_EXPORT => whole,
            Some(whole) => self
                .deeper(|| self.member(from, &whole.entity, name))
                .unwrap_or_else(|| Entity::Unknown.into()),
            None if name == DEFAULT_EXPORT
                && !self.removals.contains_key(&Declared::new(&module.path, name)) =>
            {
                Entity::Module(module.clone()).into()
            }
            None => Entity::Missing.into(),
        })
    }

    pub(super) fn whole_export(&self, module: &Module) -> Option<Found> {
        let file = module.files.first().filter(|file| Language::lists_exports_in(file))?;
        // `module.exports = require("./other")` may go round in a circle.
        let whole = self.remember(&self.offered, Declared::new(file, ""), Entity::Missing.into(), || {
            let whole = self.offered_by(file, WHOLE_EXPORT);
            match &whole.entity {
                Entity::Module(inner) if self.tree.outline(&inner.path).is_none() => Entity::Unknown.into(),
                Entity::Module(inner) if inner.path == module.path => Entity::Missing.into(),
                Entity::Module(inner) => self.whole_export(inner).unwrap_or(whole),
                _ => whole,
            }
        });
        Some(whole).filter(|whole| !whole.is_missing())
    }

    pub(super) fn child(&self, from: &RepoPath, module: &Module, name: &str) -> Found {
        as_found(self.modules.of(from).and_then(|rules| rules.child(self.tree, module, name)))
    }

    pub(super) fn unbound(&self, file: &RepoPath, name: &str) -> Found {
        as_found(self.modules.of(file).and_then(|rules| rules.unbound(self.tree, file, name)))
    }

    /// Looks a name up as the view has it, whatever the file on disk says.
    pub(super) fn across_change(
        &self,
        file: &RepoPath,
        name: &str,
        from_outside: bool,
        on_disk: impl FnOnce() -> Found,
    ) -> Found {
        let declared = Declared::new(file, name);
        let removal = self.removals.get(&declared).copied();
        // An export is lost only to other files, and an import only to its own.
        let unaffected = if from_outside { ContractSubject::Import } else { ContractSubject::Export };
        let removal = removal.filter(|index| self.changes[*index].search.subject != unaffected);
        match (self.view, removal) {
            (View::After, Some(_)) => Entity::Missing.into(),
            (View::After, None) if from_outside && self.gains(file, name) => Entity::Foreign.into(),
            (View::Before, Some(index)) => {
                let found = on_disk().or_else(|| Entity::Declared(declared).into());
                Found { removed_by: found.removed_by.or(Some(index)), ..found }
            }
            (_, None) => on_disk(),
        }
    }

    fn loses_star(&self, file: &RepoPath, name: &str) -> bool {
        let removal = self.removals.get(&Declared::new(file, name));
        removal.is_some_and(|index| self.changes[*index].search.was_starred)
    }

    fn gains(&self, file: &RepoPath, name: &str) -> bool {
        self.changes.iter().any(|change| &*change.symbol == name && change.search.survives_in.contains(file))
    }

    /// The declaration or import of `name` in a file.
    fn bound_in(&self, file: &RepoPath, outline: &Outline, name: &str) -> Found {
        if outline.declared(name).next().is_some() {
            return Entity::Declared(Declared::new(file, name)).into();
        }
        let mut imports = outline.imports.iter().filter(|import| import.local.as_deref() == Some(name));
        let Some(first) = imports.next() else { return absent_from(outline) };
        // `use name::name` starts from the module of that name, and not from itself.
        match (&first.target.root, self.unbound(file, name).entity) {
            (Root::Name(root), module @ Entity::Module(_)) if root == name => first
                .target
                .steps
                .iter()
                .fold(module.into(), |found: Found, step| self.step(file, &found.entity, step)),
            _ => self.resolve(file, &first.target),
        }
    }

    fn in_package(&self, file: &RepoPath, name: &str) -> Found {
        let package = self.package(file);
        let siblings =
            package.iter().flat_map(|package| self.files_of(package, name)).filter(|other| other != file);
        let mut found = siblings.map(|sibling| self.offered_by(&sibling, name));
        found.find(|found| !found.is_missing()).unwrap_or_else(|| Entity::Missing.into())
    }

    /// The files of a module that may offer `name`. The others are never parsed.
    pub(super) fn files_of(&self, module: &Module, name: &str) -> Vec<RepoPath> {
        let rules = module.files.first().and_then(|file| self.modules.of(file));
        let mut files = rules.map_or_else(Vec::new, |rules| rules.files_offering(self.tree, module, name));
        files.retain(|file| {
            self.removals.contains_key(&Declared::new(file, name))
                || self.gains(file, name)
                || self.mentions(file, &[name])
        });
        files
    }

    fn mentions(&self, file: &RepoPath, words: &[&str]) -> bool {
        let words = words
            .iter()
            .map(|word| if matches!(*word, DEFAULT_EXPORT | WHOLE_EXPORT) { "export" } else { word });
        self.tree.text(file).is_none_or(|text| words.into_iter().any(|word| text.contains(word)))
    }

    /// What one file offers under `name`, its globs aside.
    fn offered_by(&self, file: &RepoPath, name: &str) -> Found {
        self.remember(&self.offered, Declared::new(file, name), Entity::Missing.into(), || {
            self.across_change(file, name, true, || {
                let Some(outline) = self.tree.outline(file) else { return Entity::Unknown.into() };
                let mut exports = outline.exports.iter().filter(|export| export.name == name);
                let known = exports.clone().rfind(|export| export.target.root != Root::Unknown);
                match known.or_else(|| exports.next()) {
                    Some(export)
                        if Language::lists_exports_in(file) || export.target != Reference::name(name) =>
                    {
                        self.resolve(file, &export.target)
                    }
                    None if Language::lists_exports_in(file) => absent_from(&outline),
                    // A package's files share their declarations, and keep their imports to themselves.
                    _ if outline.declared(name).next().is_none() && self.package(file).is_some() => {
                        absent_from(&outline)
                    }
                    _ => self.bound_in(file, &outline, name),
                }
            })
        })
    }

    /// Looks in `starts`, then in all that they re-export.
    pub(super) fn through_globs(&self, starts: Vec<Entity>, name: &str) -> Found {
        let (mut pending, mut seen) = (VecDeque::from(starts), HashSet::new());
        let mut fallback = Entity::Missing;
        while let Some(source) = pending.pop_front() {
            let found = match source {
                Entity::Module(module) if seen.insert(module.clone()) => {
                    let mut offers =
                        self.files_of(&module, name).into_iter().map(|file| self.offered_by(&file, name));
                    let found = offers.find(|found| !found.is_missing());
                    if let (None, [file], false) = (&found, &module.files[..], name == DEFAULT_EXPORT)
                        && !self.loses_star(file, name)
                    {
                        pending.extend(self.globs_of(file, true).iter().cloned());
                    }
                    found
                }
                Entity::Declared(owner) => {
                    pending.extend(self.globs_in(&owner));
                    Some(self.in_type(&owner.file, &owner, name, true))
                }
                _ => None,
            };
            match found {
                Some(Found { entity: Entity::Unknown, removed_by: None, .. }) => fallback = Entity::Unknown,
                Some(found) if !found.is_missing() => return found,
                _ => {}
            }
        }
        fallback.into()
    }

    /// Whether `file` takes every name of a module from outside the repository.
    pub fn has_foreign_glob(&self, file: &RepoPath) -> bool {
        self.globs_of(file, false)
            .iter()
            .any(|source| !matches!(source, Entity::Module(_) | Entity::Declared(_)))
    }

    /// What the globs of a file bring into its own scope, or (`from_outside`) pass on.
    fn globs_of(&self, file: &RepoPath, from_outside: bool) -> Rc<[Entity]> {
        self.remember(&self.globs, (file.clone(), from_outside), Rc::default(), || {
            let marks: &[&str] = if Language::lists_exports_in(file) {
                &["export *", "export*", "export type *", "require("]
            } else {
                &["*"]
            };
            let outline =
                (!from_outside || self.mentions(file, marks)).then(|| self.tree.outline(file)).flatten();
            let globs = outline.iter().flat_map(|outline| &outline.globs);
            let globs = globs.filter(|glob| if from_outside { glob.reexports } else { glob.binds });
            let mut sources = Vec::new();
            for glob in globs {
                sources.push(self.resolve(file, &glob.module).entity);
                // The next may start from a name that this one brings: `use super::*; use Kind::*`.
                self.globs.borrow_mut().insert((file.clone(), from_outside), sources[..].into());
            }
            let implied =
                self.modules.of(file).filter(|_| !from_outside).map(|rules| rules.implied(self.tree, file));
            sources.extend(implied.into_iter().flatten().map(|module| Entity::Module(Rc::new(module))));
            sources.into()
        })
    }
}

/// A name that is not in an outline may be in a part of its file that does not parse.
fn absent_from(outline: &Outline) -> Found {
    if outline.syntax_error.is_some() { Entity::Unknown } else { Entity::Missing }.into()
}

fn as_found(module: Option<Module>) -> Found {
    module.map_or(Entity::Missing, |module| Entity::Module(Rc::new(module))).into()
}
