//! Where imports lead, a file per language.

mod go;
mod namespaces;
mod python;
mod rust;
mod script;

use super::tree::Tree;
use crate::code::Language;
use crate::protocol::RepoPath;

/// What an import names: one file, or the files of a package.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Module {
    /// The file, or the package's folder. The root folder is the default path.
    pub path: RepoPath,
    /// The files whose top-level names it offers. A folder that only holds modules has none.
    pub files: Vec<RepoPath>,
}

impl Module {
    pub fn file(path: RepoPath) -> Self {
        Self { files: vec![path.clone()], path }
    }
}

/// One language's rules for finding modules. A value serves one [`Tree`], so it may keep what it
/// has read of manifests. `None` means "not in this repository".
pub trait Modules {
    /// The module that `Root::Module(specifier)` means in the file `from`.
    fn resolve(&self, tree: &Tree, from: &RepoPath, specifier: &str) -> Option<Module>;

    /// The module `name` inside `parent`. It is asked when `parent` declares no such name.
    fn child(&self, _tree: &Tree, _parent: &Module, _name: &str) -> Option<Module> {
        None
    }

    /// The files whose top-level names and methods `file` sees with no import.
    fn package(&self, _tree: &Tree, _file: &RepoPath) -> Option<Module> {
        None
    }

    /// The modules whose names `file` sees because its project says so.
    fn implied(&self, _tree: &Tree, _file: &RepoPath) -> Vec<Module> {
        Vec::new()
    }

    /// The files of a module that may declare `name`.
    fn files_offering(&self, _tree: &Tree, module: &Module, _name: &str) -> Vec<RepoPath> {
        module.files.clone()
    }

    /// The module that a name means when nothing in `from` binds it, such as another crate.
    fn unbound(&self, _tree: &Tree, _from: &RepoPath, _name: &str) -> Option<Module> {
        None
    }
}

/// The rules of every language, for one tree.
#[derive(Default)]
pub struct AllModules {
    python: python::Python,
    go: go::Go,
    rust: rust::Rust,
    script: script::Script,
    namespaces: namespaces::Namespaces,
}

impl AllModules {
    pub fn of(&self, file: &RepoPath) -> Option<&dyn Modules> {
        Some(match Language::of(file)? {
            Language::Python => &self.python,
            Language::Go => &self.go,
            Language::Java | Language::CSharp => &self.namespaces,
            Language::Sql => return None,
            Language::Rust => &self.rust,
            Language::TypeScript | Language::JavaScript => &self.script,
        })
    }
}
