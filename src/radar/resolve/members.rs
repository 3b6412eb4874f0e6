//! Members of types and values, and what calls give.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use super::{Declared, Entity, Found, MAX_DEPTH, Resolver, View};
use crate::code::{Declaration, Kind, Language, Project, Reference, Visibility, last_segment};
use crate::protocol::{ContractSubject, RepoPath, Signature};
use crate::radar::specific::{is_specific, is_universal};

impl Resolver<'_> {
    pub(super) fn member(&self, from: &RepoPath, entity: &Entity, name: &str) -> Found {
        match self.follow_value(entity) {
            Entity::Module(module) => self.in_module(from, &module, name),
            Entity::Declared(owner) => self
                .in_type(from, &owner, name, true)
                .or_else(|| self.through_globs(self.globs_in(&owner), name)),
            Entity::Instance(owner) => self.in_type(from, &owner, name, false),
            wrapper @ Entity::Wrapped(_) => self.wrapper_method(from, &wrapper, name).into(),
            Entity::Foreign | Entity::Giving(_) => Entity::Foreign.into(),
            Entity::Unknown | Entity::Missing => self.by_name_alone(from, name),
        }
    }

    /// A C# extension method belongs to no receiver's type, so it is followed by its name.
    pub(super) fn extension_method(&self, from: &RepoPath, name: &str) -> Option<Found> {
        let change = &self.changes[*self.unique_methods.get(name)?];
        let extends = Language::of(&change.defined_in)?.has_extension_methods
            && change.search.accepted.iter().any(|one| one.takes_receiver);
        extends.then(|| self.by_name_alone(from, name))
    }

    fn by_name_alone(&self, from: &RepoPath, name: &str) -> Found {
        let Some(method) = self.unique_methods.get(name).map(|index| Declared::of(&self.changes[*index]))
        else {
            return Entity::Unknown.into();
        };
        self.across_change(&method.file, &method.name, *from != method.file, || {
            Entity::Declared(method.clone()).into()
        })
    }

    /// The member `name` of a type or of its bases, nearest first.
    pub(super) fn in_type(&self, from: &RepoPath, owner: &Declared, name: &str, through_type: bool) -> Found {
        let mut fallback = if is_universal(name) { Entity::Foreign } else { Entity::Missing };
        for ancestor in self.lineage(owner) {
            match ancestor {
                Entity::Declared(owner) => {
                    let found = self.own_member(from, &owner, name);
                    if !found.is_missing() {
                        return Found { through_type, ..found };
                    }
                }
                Entity::Module(_) => {}
                // A base from elsewhere may well have a `get` or a `close` of its own.
                _ if !is_specific(name) => fallback = Entity::Foreign,
                _ => {}
            }
        }
        fallback.into()
    }

    /// What a type of `file` has from its bases or its other parts, where a bare name can mean that.
    pub(super) fn inherited_in(&self, file: &RepoPath, name: &str) -> Found {
        let outline = Language::of(file)
            .filter(|language| language.is_all_classes)
            .and_then(|_| self.tree.outline(file));
        let types =
            outline.iter().flat_map(|outline| &outline.declarations).filter(|one| one.kind == Kind::Type);
        let mut members = types.map(|one| self.in_type(file, &Declared::new(file, &one.name), name, false));
        members
            .find(|found| matches!(found.entity, Entity::Declared(_)))
            .unwrap_or_else(|| Entity::Missing.into())
    }

    /// A type, then all that it inherits from.
    fn lineage(&self, owner: &Declared) -> impl Iterator<Item = Entity> {
        let (mut pending, mut seen) = (VecDeque::from([Entity::Declared(owner.clone())]), HashSet::new());
        let mut last = None;
        // Bases are resolved only when they are asked for, as that opens more files.
        std::iter::from_fn(move || {
            if let Some(Entity::Declared(owner)) = last.take().filter(|_| seen.len() < MAX_DEPTH)
                && seen.insert(owner.clone())
            {
                pending.extend(self.bases_of(&owner).iter().cloned());
            }
            last = pending.pop_front();
            last.clone()
        })
    }

    fn own_member(&self, from: &RepoPath, owner: &Declared, name: &str) -> Found {
        let member = format!("{}.{name}", owner.name);
        let look_in = |file: &RepoPath, member: &str| {
            self.across_change(file, member, from != file, || {
                let is_own = |one: &Declaration| one.visibility != Visibility::Inherited;
                let is_declared =
                    self.tree.outline(file).is_some_and(|outline| outline.declared(member).any(is_own));
                if is_declared { Entity::Declared(Declared::new(file, member)) } else { Entity::Missing }
                    .into()
            })
        };
        // Methods may be written far from their type, where only a change says to look.
        let changed = self
            .changes
            .iter()
            .filter_map(|change| Some((change, change.symbol.strip_suffix(name)?.strip_suffix('.')?)));
        let mut elsewhere = changed.filter(|(change, type_name)| {
            change.defined_in != owner.file
                && last_segment(type_name) == last_segment(&owner.name)
                && self.follow(&self.resolve(&change.defined_in, &Reference::declared(type_name)).entity)
                    == Entity::Declared(owner.clone())
        });
        let in_package = || {
            let siblings =
                self.package(&owner.file).map(|package| self.files_of(&package, name)).unwrap_or_default();
            siblings.iter().map(|file| look_in(file, &member)).find(|found| !found.is_missing())
        };
        look_in(&owner.file, &member).or_else(|| {
            let changed = elsewhere.next().map(|(change, _)| look_in(&change.defined_in, &change.symbol));
            changed.or_else(in_package).unwrap_or_else(|| Entity::Missing.into())
        })
    }

    /// The modules that an inline module re-exports whole.
    pub(super) fn globs_in(&self, owner: &Declared) -> Vec<Entity> {
        self.bases_of(owner).iter().filter(|base| matches!(base, Entity::Module(_))).cloned().collect()
    }

    fn bases_of(&self, owner: &Declared) -> Rc<[Entity]> {
        self.remember(&self.bases, owner.clone(), Rc::default(), || {
            let Some(outline) = self.tree.outline(&owner.file) else { return Rc::from([Entity::Unknown]) };
            let parts = outline.declarations.iter().filter(|one| one.name == owner.name);
            let bases = parts.flat_map(|part| part.bases.iter().map(move |base| (part.kind, base)));
            let bases =
                bases.filter_map(|(kind, base)| match self.follow(&self.resolve(&owner.file, base).entity) {
                    Entity::Declared(base) | Entity::Instance(base) => Some(Entity::Declared(base)),
                    module @ Entity::Module(_) if kind == Kind::Namespace => Some(module),
                    // A foreign trait's methods are written in its `impl`, so it brings no others to speak of.
                    _ => (kind != Kind::Extension).then_some(Entity::Foreign),
                });
            bases.collect()
        })
    }

    /// Follows variables, fields and aliases to what they hold.
    fn follow_value(&self, entity: &Entity) -> Entity {
        let Entity::Declared(declared) = entity else { return entity.clone() };
        let holds_value = |kind| matches!(kind, Kind::Value | Kind::Alias | Kind::Accessor);
        let kinds = self.kinds(declared);
        if kinds.is_empty() || !kinds.into_iter().all(holds_value) {
            return entity.clone();
        }
        self.value_of(declared)
    }

    /// As [`Self::follow_value`], and from a CommonJS module to the one thing that it exports.
    pub fn follow(&self, entity: &Entity) -> Entity {
        match self.follow_value(entity) {
            Entity::Module(module) => self
                .whole_export(&module)
                .map_or(Entity::Module(module), |whole| self.follow_value(&whole.entity)),
            followed => followed,
        }
    }

    /// What a declaration holds or returns, where all its overloads agree.
    fn value_of(&self, declared: &Declared) -> Entity {
        self.remember(&self.values, declared.clone(), Entity::Unknown, || {
            let Some(outline) = self.tree.outline(&declared.file) else { return Entity::Unknown };
            let values = outline.declared(&declared.name).map(|one| &one.value);
            let mut known = values.filter(|value| **value != Reference::unknown());
            let Some(value) = known.next().filter(|first| known.all(|other| other == *first)) else {
                return Entity::Unknown;
            };
            match self.resolve(&declared.file, value).entity {
                Entity::Missing => Entity::Foreign,
                entity => self.follow_value(&entity),
            }
        })
    }

    pub(super) fn result_of(&self, callee: &Entity) -> Entity {
        let declared = match self.follow(callee) {
            Entity::Declared(declared) => declared,
            Entity::Foreign => return Entity::Foreign,
            _ => return Entity::Unknown,
        };
        if self.is_function(&Entity::Declared(declared.clone())) && !self.has_prototype(&declared) {
            return self.value_of(&declared);
        }
        if self.kinds(&declared).is_empty() { Entity::Unknown } else { Entity::Instance(declared) }
    }

    /// What a function gives its callback, where all its overloads agree.
    pub(super) fn passed_by(
        &self,
        from: &RepoPath,
        function: &Entity,
        argument: usize,
        parameter: usize,
    ) -> Entity {
        let passed = self.callee(from, function).and_then(|callee| {
            let outline = self.tree.outline(&callee.file)?;
            let mut values =
                outline.declared(&callee.name).filter_map(|one| one.callbacks.get(argument)?.get(parameter));
            let value = values.next().filter(|first| values.all(|other| other == *first))?;
            Some(self.remember(&self.passed, (callee.file.clone(), value.clone()), Entity::Unknown, || {
                self.resolve(&callee.file, value).entity
            }))
        });
        passed.unwrap_or(Entity::Unknown)
    }

    /// The overloads of what `entity` calls.
    pub fn signatures(&self, from: &RepoPath, entity: &Entity) -> Vec<Signature> {
        let Some(callee) = self.callee(from, entity) else { return Vec::new() };
        self.tree.outline(&callee.file).map_or_else(Vec::new, |outline| outline.signatures(&callee.name))
    }

    /// The overloads that a method's type has from its bases after the changes, in languages that keep them.
    pub fn inherited_overloads(&self, method: &Declared) -> Vec<Signature> {
        let keeps_them = Language::of(&method.file).is_some_and(|language| language.is_all_classes);
        let Some((owner, name)) = method.name.rsplit_once('.').filter(|_| keeps_them) else {
            return Vec::new();
        };
        let owner = Declared::new(&method.file, owner);
        let overloads = self.lineage(&owner).skip(1).flat_map(|base| match base {
            Entity::Declared(base) => {
                match self.arity_change(&Declared::new(&base.file, format!("{}.{name}", base.name))) {
                    Some(index) => self.changes[index].search.accepts.clone(),
                    None => self.signatures(&base.file, &self.own_member(&base.file, &base, name).entity),
                }
            }
            _ => Vec::new(),
        });
        overloads.collect()
    }

    /// Whether a function is a class of the old kind, with methods and no result of its own.
    fn has_prototype(&self, function: &Declared) -> bool {
        self.tree.outline(&function.file).is_some_and(|outline| {
            outline
                .declared(&function.name)
                .all(|one| one.value == Reference::unknown() && one.kind == Kind::Function)
                && outline.declarations.iter().any(|one| one.owner() == Some(&function.name))
        })
    }

    /// The function or constructor that runs when `entity` is called.
    pub fn callee(&self, from: &RepoPath, entity: &Entity) -> Option<Declared> {
        let Entity::Declared(declared) = self.follow(entity) else { return None };
        let outline = self.tree.outline(&declared.file)?;
        let is_callable = outline.declared(&declared.name).any(|one| one.signature.is_some());
        if is_callable || !self.kinds(&declared).contains(&Kind::Type) {
            return Some(declared);
        }
        let constructor = Language::of(&declared.file)?.constructor_of(last_segment(&declared.name))?;
        match self.in_type(from, &declared, constructor, false).entity {
            Entity::Declared(constructor) => Some(constructor),
            _ => None,
        }
    }

    /// The change to the arguments that `callee` takes.
    pub fn arity_change(&self, callee: &Declared) -> Option<usize> {
        debug_assert_eq!(self.view, View::Before);
        let index = *self.narrowings.get(callee)?;
        (self.changes[index].search.subject != ContractSubject::Fields).then_some(index)
    }

    /// The change to the fields of the type or the component that `entity` is.
    pub fn fields_change(&self, entity: &Entity) -> Option<usize> {
        let Entity::Declared(declared) = self.follow(entity) else { return None };
        let index = *self.narrowings.get(&declared)?;
        (self.changes[index].search.subject == ContractSubject::Fields).then_some(index)
    }

    pub(super) fn is_function(&self, entity: &Entity) -> bool {
        matches!(entity, Entity::Declared(declared) if self.kinds(declared).contains(&Kind::Function))
    }

    fn kinds(&self, declared: &Declared) -> Vec<Kind> {
        let outline = self.tree.outline(&declared.file);
        outline.iter().flat_map(|outline| outline.declared(&declared.name)).map(|one| one.kind).collect()
    }
}
