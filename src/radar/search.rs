//! Finds the uses of changed declarations: grep for their names, then resolve what the hits write.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::grep::Grep;
use super::hits::{Hits, unique_methods};
use super::resolve::{Declared, Entity, Resolver, View};
use super::tree::Tree;
use crate::checkout::GitError;
use crate::code::{
    AllModules, Arguments, Detail, Language, Outline, Project, Reference, Root, Unit, last_segment,
};
use crate::protocol::{ContractChange, ContractSearch, ContractSubject, RepoPath, Signature, UseSite};

/// For each change, the uses that it breaks, in order.
pub fn broken_uses(
    tree: &Tree,
    changes: &[ContractChange],
    grep: Grep,
) -> Result<Vec<Vec<UseSite>>, GitError> {
    let modules = AllModules::default();
    let hits = Hits::gather(tree, &Resolver::new(tree, &modules, changes, View::Before), changes, grep)?;
    let unique = unique_methods(tree, changes, &hits.files, grep)?;
    let judge = Judge {
        tree,
        before: Resolver::new(tree, &modules, changes, View::Before).following(unique.clone()),
        after: Resolver::new(tree, &modules, changes, View::After).following(unique),
        changes,
    };
    let mut broken = vec![BTreeSet::new(); changes.len()];
    for file in &hits.files {
        let Some(outline) = tree.outline_in(file, Detail::Uses) else { continue };
        let names = hits.names_in(&outline);
        let imports = outline.imports.iter().map(|import| (&import.target, import.line, None));
        let uses = outline.uses.iter().map(|one| (&one.target, one.line, one.arguments.as_ref()));
        for (target, line, arguments) in imports.chain(uses).filter(|(target, ..)| names.may_mean(target)) {
            if let Some(index) = judge.breaking_change(file, line, target, arguments) {
                broken[index].insert(UseSite { path: file.clone(), line });
            }
        }
    }
    Ok(broken.into_iter().map(Vec::from_iter).collect())
}

struct Judge<'a> {
    tree: &'a Tree<'a>,
    before: Resolver<'a>,
    after: Resolver<'a>,
    changes: &'a [ContractChange],
}

impl Judge<'_> {
    /// The change after which this use, which worked before, does not.
    fn breaking_change(
        &self,
        file: &RepoPath,
        line: u32,
        target: &Reference,
        arguments: Option<&Arguments>,
    ) -> Option<usize> {
        let found = self.before.resolve(file, target);
        if let Some(given) = arguments.filter(|given| given.is_literal()) {
            let index = self.before.fields_change(&found.entity)?;
            let fits = |fields: &[Signature]| fields.iter().any(|one| given.fit(one, false));
            let ContractSearch { accepted, accepts, .. } = &self.changes[index].search;
            return (fits(accepted) && !fits(accepts)).then_some(index);
        }
        let index = found
            .removed_by
            .or_else(|| self.before.arity_change(&self.before.callee(file, &found.entity)?))?;
        let ContractChange { symbol, search, .. } = &self.changes[index];
        // `module.Outer.Inner()` reaches a type through a type, and passes its constructor no receiver.
        let through_type = found.through_type && target.last_name() == Some(last_segment(symbol));
        let fits = |overloads: &[Signature]| {
            arguments.is_some_and(|given| overloads.iter().any(|one| given.fit(one, through_type)))
        };
        let is_broken = match found.removed_by.map(|_| self.after.resolve(file, target).entity) {
            None => {
                // Beside the old definition a call is written for it, even if its count fits the new.
                let is_behind = || self.before.signatures(file, &found.entity) == search.accepted;
                let is_shifted = match (&search.accepted[..], &search.accepts[..], arguments) {
                    ([old], [new], Some(given)) => {
                        // A call written since may be the mended one: `vat(9, "DE")` fits both.
                        let is_older = |base| self.tree.had_call(base, file, line, given);
                        given.are_shifted(old, new, through_type)
                            || given.leave_the_rest(old, new, through_type) && is_behind()
                            || given.are_displaced(old, new, through_type)
                                && is_behind()
                                && search.base.as_ref().is_some_and(is_older)
                    }
                    _ => false,
                };
                fits(&search.accepted)
                    && (is_shifted || !fits(&search.accepts))
                    && !fits(&self.before.inherited_overloads(&Declared::of(&self.changes[index])))
            }
            Some(Entity::Missing) => !self.is_still_there(file, target, search.subject),
            // The files of a package share no imports.
            Some(Entity::Module(_)) if search.subject == ContractSubject::Import => {
                Language::of(file)?.unit == Unit::Folder
            }
            // What is left is the module that the function shared its name with.
            Some(Entity::Module(_)) => arguments.is_some() && !Language::of(file)?.lists_exports,
            // A base's method of the same name takes over, and may take other arguments.
            Some(inherited) => {
                let accepts = self.after.signatures(file, &inherited);
                fits(&search.accepted) && !accepts.is_empty() && !fits(&accepts)
            }
        };
        is_broken.then_some(index)
    }

    /// Whether a bare name that the repository no longer declares means something outside it.
    fn is_still_there(&self, file: &RepoPath, target: &Reference, subject: ContractSubject) -> bool {
        let (Root::Name(name), []) = (&target.root, &target.steps[..]) else { return false };
        let imports_it =
            |outline: Arc<Outline>| outline.imports.iter().any(|import| import.local.as_ref() == Some(name));
        if subject != ContractSubject::Import && self.tree.outline(file).is_some_and(imports_it) {
            return false;
        }
        let builtins = Language::of(file).map_or("", |language| language.builtins);
        builtins.split_whitespace().any(|builtin| builtin == name)
            || subject.is_private() && self.after.has_foreign_glob(file)
    }
}
