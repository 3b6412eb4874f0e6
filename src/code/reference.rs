//! Expressions, cut down to what says which declaration they mean.
//!
//! | Source | Reference |
//! |---|---|
//! | `vat` | `name("vat")` |
//! | `from a.b import c`, `require("a").c` | `module("a.b").member("c")` |
//! | `self.repo.save` in `User` | `name("User").instance().member("repo").member("save")` |
//! | `user.save`, after `user = load()` | `name("load").called().member("save")` |
//! | the types `Option<User>`, `User[]` | `name("User").instance().wrapped()` |
//! | `await x`, `x?`, `x[0]`, the item of a loop | `x.unwrapped()` |

use std::collections::HashMap;

/// Evidence is not followed further than this, which also keeps long chains cheap.
const MAX_STEPS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Reference {
    pub root: Root,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Root {
    /// A name in the scope of the whole file: declared, imported, or in the same package.
    Name(String),
    /// A module, as an import spells it.
    Module(String),
    /// Known not to be declared in the repository, such as a literal.
    Foreign,
    /// No evidence. A method of it is followed only if its name is specific and unique.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Step {
    /// A member of a module, a type or a value.
    Member(String),
    /// A value of this type.
    Instance,
    /// The result of calling it. For a type, that is an instance.
    Called,
    /// A promise, option, result or collection of it.
    Wrapped,
    /// What such a wrapper holds.
    Unwrapped,
    /// What it passes to a callback: the `parameter`th value for its `argument`th argument.
    Passes { argument: usize, parameter: usize },
}

impl Reference {
    pub fn name(name: impl Into<String>) -> Self {
        Self::at(Root::Name(name.into()))
    }

    pub fn module(specifier: impl Into<String>) -> Self {
        Self::at(Root::Module(specifier.into()))
    }

    pub fn foreign() -> Self {
        Self::at(Root::Foreign)
    }

    pub fn unknown() -> Self {
        Self::at(Root::Unknown)
    }

    /// A declaration of this file, by its dotted name.
    pub fn declared(name: &str) -> Self {
        let mut segments = name.split('.');
        let first = Self::name(segments.next().unwrap_or(name));
        segments.fold(first, Self::member)
    }

    pub fn member(self, name: impl Into<String>) -> Self {
        self.then(Step::Member(name.into()))
    }

    pub fn instance(self) -> Self {
        self.then(Step::Instance)
    }

    pub fn called(self) -> Self {
        self.then(Step::Called)
    }

    pub fn wrapped(self) -> Self {
        self.then(Step::Wrapped)
    }

    pub fn unwrapped(self) -> Self {
        self.then(Step::Unwrapped)
    }

    pub fn passes(self, argument: usize, parameter: usize) -> Self {
        self.then(Step::Passes { argument, parameter })
    }

    /// The name that it ends in, if it ends in one.
    pub fn last_name(&self) -> Option<&str> {
        match (self.steps.last(), &self.root) {
            (Some(Step::Member(name)), _) | (None, Root::Name(name)) => Some(name),
            _ => None,
        }
    }

    fn at(root: Root) -> Self {
        Self { root, steps: Vec::new() }
    }

    fn then(mut self, step: Step) -> Self {
        if self.steps.len() == MAX_STEPS {
            self = Self::unknown();
        }
        self.steps.push(step);
        self
    }
}

/// The local names around the code being read. They hide the file's own names, and carry evidence
/// of what they hold.
#[derive(Debug, Default)]
pub struct Scopes(Vec<HashMap<String, Reference>>);

impl Scopes {
    pub fn enter(&mut self) {
        self.0.push(HashMap::new());
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    /// Binds a name in the innermost scope. Outside any scope it does nothing.
    pub fn bind(&mut self, name: &str, value: Reference) {
        if let Some(scope) = self.0.last_mut() {
            scope.insert(name.into(), value);
        }
    }

    /// A local that is given a second value keeps its evidence only if that is of a type.
    pub fn reassign(&mut self, name: &str, value: &Reference) {
        let held = self.0.iter_mut().rev().find_map(|scope| scope.get_mut(name));
        if let Some(held) = held.filter(|held| {
            *held != value && !matches!(held.steps.last(), Some(Step::Instance | Step::Wrapped))
        }) {
            *held = Reference::unknown();
        }
    }

    pub fn local(&self, name: &str) -> Option<&Reference> {
        self.0.iter().rev().find_map(|scope| scope.get(name))
    }

    /// What a name means here: its local value, or else the file's name.
    pub fn lookup(&self, name: &str) -> Reference {
        self.local(name).cloned().unwrap_or_else(|| Reference::name(name))
    }
}
