//! Which contracts of a file an edit changes.

use std::collections::{HashMap, HashSet};

use super::{Declaration, Difference, Kind, Language, Outline, Reference, Root, Visibility, fields, narrows};
use crate::protocol::{
    BreakKind, ContractChange, ContractSearch, ContractSubject, Passing, RepoPath, Signature,
};

/// The changes that can break another file, as far as this one file shows.
pub fn changed_contracts(
    path: &RepoPath,
    before: &Outline,
    after: &Outline,
    differences: &[Difference],
) -> Vec<ContractChange> {
    let Some(comparison) = Comparison::new(path, before, after, differences) else { return Vec::new() };
    let mut changes = comparison.of_each(Visibility::Public, |name| comparison.declaration(name));
    let mut seen: HashSet<String> = changes.iter().map(|change| change.symbol.to_string()).collect();
    let exports = before.exports.iter().filter(|export| seen.insert(export.name.clone()));
    changes.extend(exports.filter_map(|export| comparison.export(&export.name, &export.target)));
    comparison.finish(changes)
}

/// The changes to a file's private names, imports included. They break only what another
/// branch has written there meanwhile.
pub fn changed_private_names(
    path: &RepoPath,
    before: &Outline,
    after: &Outline,
    differences: &[Difference],
) -> Vec<ContractChange> {
    let Some(comparison) = Comparison::new(path, before, after, differences) else { return Vec::new() };
    let mut changes = comparison.of_each(Visibility::Private, |name| comparison.private(name));
    let mut seen = HashSet::new();
    let imports = before.imports.iter().filter_map(|import| Some((import.local.as_deref()?, &import.target)));
    // Rust's `use log;` binds a name that is there without it.
    let imports = imports.filter(|(name, target)| **target != Reference::name(*name) && seen.insert(*name));
    changes.extend(imports.filter_map(|(name, _)| comparison.import(name)));
    comparison.finish(changes)
}

/// The change, if the `new` overloads of `name` refuse a call that the `old` took.
pub fn narrowed(path: &RepoPath, name: &str, old: &[Signature], new: &[Signature]) -> Option<ContractChange> {
    if new.is_empty() || !narrows(old, new) {
        return None;
    }
    let only_in = |ours: &[Signature], theirs: &[Signature]| -> Vec<Signature> {
        let differing: Vec<_> = ours.iter().filter(|one| !theirs.contains(one)).cloned().collect();
        if differing.is_empty() { ours.to_vec() } else { differing }
    };
    Some(ContractChange {
        symbol: name.into(),
        change: BreakKind::Arity,
        defined_in: path.clone(),
        before: spell(name, &only_in(old, new)),
        after: Some(spell(name, &only_in(new, old))),
        search: ContractSearch { accepted: old.into(), accepts: new.into(), ..Default::default() },
    })
}

/// `vat(amount, country?)`: names alone, as types and default values are code.
pub fn spell(name: &str, overloads: &[Signature]) -> String {
    const SHOWN: usize = 3;
    let spell_one = |signature: &Signature| {
        let parameters = signature.parameters.iter().map(|parameter| {
            let (name, optional) = (&parameter.name, if parameter.optional { "?" } else { "" });
            match parameter.passing {
                Passing::Rest => format!("...{name}"),
                Passing::KeywordRest => format!("**{name}"),
                Passing::Keyword => format!("{name}{optional}="),
                Passing::Position | Passing::PositionOrKeyword => format!("{name}{optional}"),
            }
        });
        format!("{name}({})", parameters.collect::<Vec<_>>().join(", "))
    };
    let mut spelled: Vec<String> = overloads.iter().map(spell_one).collect();
    spelled.dedup();
    spelled.truncate(SHOWN);
    if spelled.is_empty() { name.into() } else { spelled.join(" | ") }
}

/// The file before the edit or after it, by name.
struct Side<'a> {
    outline: &'a Outline,
    declared: HashMap<&'a str, Vec<&'a Declaration>>,
    exported: HashMap<&'a str, &'a Reference>,
    /// The first name under which each target is exported.
    export_of: HashMap<&'a Reference, &'a str>,
    imported: HashSet<&'a str>,
}

impl<'a> Side<'a> {
    fn of(outline: &'a Outline) -> Self {
        let mut declared: HashMap<&str, Vec<_>> = HashMap::new();
        for declaration in outline.declarations.iter().filter(|one| one.kind != Kind::Extension) {
            declared.entry(&declaration.name).or_default().push(declaration);
        }
        let exported = outline.exports.iter().map(|export| (&*export.name, &export.target)).collect();
        let export_of = outline.exports.iter().rev().map(|export| (&export.target, &*export.name)).collect();
        let imported = outline.imports.iter().filter_map(|import| import.local.as_deref()).collect();
        Self { outline, declared, exported, export_of, imported }
    }

    /// A name may have several: overloads, or the parts of a partial type.
    fn declarations(&self, name: &str) -> &[&'a Declaration] {
        self.declared.get(name).map_or(&[], Vec::as_slice)
    }

    /// The overloads that other files can call.
    fn signatures(&self, name: &str) -> Vec<Signature> {
        let callable = self.declarations(name).iter().filter(|one| one.visibility != Visibility::Private);
        callable.filter_map(|one| one.signature.clone()).collect()
    }

    fn bases(&self, name: &str) -> Vec<&Reference> {
        self.declarations(name).iter().flat_map(|one| &one.bases).collect()
    }
}

struct Comparison<'a> {
    path: &'a RepoPath,
    language: &'a Language,
    before: Side<'a>,
    after: Side<'a>,
    renames: HashMap<&'a str, &'a str>,
}

impl<'a> Comparison<'a> {
    fn new(
        path: &'a RepoPath,
        before: &'a Outline,
        after: &'a Outline,
        differences: &'a [Difference],
    ) -> Option<Self> {
        let renames =
            differences.iter().filter_map(|one| Some((&*one.name, one.renamed_to.as_deref()?))).collect();
        Some(Self {
            path,
            language: Language::of(path)?,
            before: Side::of(before),
            after: Side::of(after),
            renames,
        })
    }

    /// At most one change for each name: what `change` finds, or else one to its fields.
    fn of_each(
        &self,
        visibility: Visibility,
        change: impl Fn(&str) -> Option<ContractChange>,
    ) -> Vec<ContractChange> {
        let mut seen = HashSet::new();
        let declared = self.before.outline.declarations.iter();
        let declared = declared
            .filter(|one| one.visibility == visibility && self.is_contract(one) && seen.insert(&*one.name));
        declared.filter_map(|one| change(&one.name).or_else(|| self.fields(&one.name))).collect()
    }

    fn finish(&self, mut changes: Vec<ContractChange>) -> Vec<ContractChange> {
        // A part that does not parse may hold any name, overload or field that seems to be gone.
        if self.after.outline.syntax_error.is_some() {
            changes.retain(|ContractChange { change, search, .. }| {
                *change == BreakKind::Arity
                    && search.subject != ContractSubject::Fields
                    && search.accepted.len() == search.accepts.len()
            });
        }
        changes.iter_mut().for_each(|change| change.search.package.clone_from(&self.before.outline.package));
        changes
    }

    fn fields(&self, name: &str) -> Option<ContractChange> {
        let ([old], [new]) = (self.before.declarations(name), self.after.declarations(name)) else {
            return None;
        };
        fields::narrowed(self.path, name, old.fields.as_ref()?, new.fields.as_ref()?)
    }

    fn private(&self, name: &str) -> Option<ContractChange> {
        let (old, new) = (self.before.declarations(name), self.after.declarations(name));
        if old.iter().any(|one| one.visibility != Visibility::Private || one.span.is_empty()) {
            return None;
        }
        let signatures = |parts: &[&Declaration]| -> Vec<_> {
            parts.iter().filter_map(|one| one.signature.clone()).collect()
        };
        let mut change = match name.rsplit_once('.') {
            _ if !new.is_empty() => narrowed(self.path, name, &signatures(old), &signatures(new)),
            Some((owner, _)) => self.member(name, owner, &signatures(old)),
            None => self.is_unbound(name).then(|| self.gone(name, &signatures(old))),
        }?;
        change.search.subject = ContractSubject::PrivateName;
        Some(change)
    }

    fn import(&self, name: &str) -> Option<ContractChange> {
        // As in Java, `import a.*` may be of a library that has the name, and nothing here can tell.
        let may_be_in_library = self.language.is_all_classes && !self.after.outline.globs.is_empty();
        let is_gone =
            self.is_unbound(name) && self.before.declarations(name).is_empty() && !may_be_in_library;
        is_gone.then(|| ContractChange {
            symbol: name.into(),
            change: BreakKind::Removed,
            defined_in: self.path.clone(),
            before: format!("the import of {name}"),
            after: None,
            search: ContractSearch { subject: ContractSubject::Import, ..Default::default() },
        })
    }

    /// Whether nothing in the file gives it this name any more.
    fn is_unbound(&self, name: &str) -> bool {
        let (before, after) = (self.before.outline, self.after.outline);
        self.after.declarations(name).is_empty()
            && !self.after.imported.contains(name)
            && !after.is_open
            && after.globs.iter().all(|glob| before.globs.contains(glob))
    }

    fn is_contract(&self, declaration: &Declaration) -> bool {
        let in_type = |owner| !self.before.declarations(owner).iter().any(|one| one.kind == Kind::Namespace);
        let is_field = declaration.is_plain_value() && declaration.owner().is_some_and(in_type);
        declaration.kind != Kind::Extension && !is_field
    }

    fn declaration(&self, name: &str) -> Option<ContractChange> {
        let old = self.before.signatures(name);
        if let Some((owner, _)) = name.rsplit_once('.') {
            return self.member(name, owner, &old);
        }
        // JavaScript may go on exporting it, under the old name or as its default.
        let offered_as = self.before.export_of.get(&Reference::name(name)).copied().unwrap_or(name);
        match self.after.exported.get(offered_as) {
            Some(Reference { root: Root::Name(local), steps }) if steps.is_empty() => {
                narrowed(self.path, name, &old, &self.after.signatures(local))
            }
            None if offered_as == name && !self.may_still_offer(name) => Some(self.gone(name, &old)),
            _ => None,
        }
    }

    fn member(&self, name: &str, owner: &str, old: &[Signature]) -> Option<ContractChange> {
        let parts = self.after.declarations(name);
        if parts.iter().any(|one| one.visibility != Visibility::Private) {
            return narrowed(self.path, name, old, &self.after.signatures(name));
        }
        // Uses of a type that went are reported for the type.
        let was_public = self.before.declarations(owner).iter().any(|one| one.is_public());
        let owners = self.after.declarations(owner);
        let owner_went = !self.before.declarations(owner).is_empty()
            && (owners.is_empty() || (was_public && !owners.iter().any(|one| one.is_public())));
        let may_inherit = self.after.bases(owner).iter().any(|base| !self.before.bases(owner).contains(base));
        let is_constructor = self.before.declarations(name).iter().any(|one| one.kind == Kind::Constructor);
        let is_unsure = parts.is_empty() && (may_inherit || is_constructor || self.after.outline.is_open);
        let became_value = owners.iter().any(|one| one.kind == Kind::Value || one.kind == Kind::Alias);
        (!owner_went && !is_unsure && !became_value).then(|| self.gone(name, old))
    }

    fn export(&self, name: &str, target: &Reference) -> Option<ContractChange> {
        if self.after.exported.contains_key(name) || self.may_still_offer(name) {
            return None;
        }
        let is_new = |other: &&str| !self.before.exported.contains_key(other);
        let is_kept = self.after.export_of.contains_key(target);
        let exports = if is_kept { &self.after.outline.exports[..] } else { &[] };
        let mut same_target = exports.iter().filter(|export| export.target == *target);
        let renamed_to = same_target.find(|export| is_new(&&*export.name)).map(|export| export.name.clone());
        Some(ContractChange {
            symbol: name.into(),
            change: if renamed_to.is_some() { BreakKind::Renamed } else { BreakKind::Removed },
            defined_in: self.path.clone(),
            before: match &self.before.outline.default_name {
                Some(own_name) if name == super::DEFAULT_EXPORT => format!("default {own_name}"),
                _ => name.into(),
            },
            after: renamed_to,
            search: ContractSearch { subject: ContractSubject::Export, ..Default::default() },
        })
    }

    /// Whether other files may still get `name` from this one, though no export says so.
    fn may_still_offer(&self, name: &str) -> bool {
        let (before, after) = (self.before.outline, self.after.outline);
        let is_public = self.after.declarations(name).iter().any(|one| one.visibility != Visibility::Private);
        let is_imported = self.language.offers_imports && self.after.imported.contains(name);
        after.is_open
            || after.globs.iter().any(|glob| glob.reexports && !before.globs.contains(glob))
            || self.after.exported.contains_key(super::WHOLE_EXPORT)
            || (!self.language.lists_exports && (is_public || is_imported))
    }

    fn gone(&self, name: &str, old: &[Signature]) -> ContractChange {
        let renamed_to =
            self.renames.get(name).map(|new_name| spell(new_name, &self.after.signatures(new_name)));
        let is_imported = self.after.imported.contains(name);
        let is_only_hidden = is_imported || !self.after.declarations(name).is_empty();
        let subject = if is_only_hidden { ContractSubject::Export } else { ContractSubject::Declaration };
        ContractChange {
            symbol: name.into(),
            change: if renamed_to.is_some() { BreakKind::Renamed } else { BreakKind::Removed },
            defined_in: self.path.clone(),
            before: spell(name, old),
            after: renamed_to,
            search: ContractSearch { subject, accepted: old.into(), ..Default::default() },
        }
    }
}
