//! What a language has to say of itself. Nothing outside `languages` asks which one it has.

use super::lexemes::Lexing;
use super::{Modules, Outline, Step};
use crate::protocol::RepoPath;

/// Larger files are bundles or generated, and are not read.
pub const MAX_SOURCE_BYTES: usize = 2 << 20;

pub struct Language {
    /// As `symbols` prints it.
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    /// Languages of one family can import each other, as TypeScript and JavaScript do.
    pub family: &'static str,
    pub read: fn(&RepoPath, &str, Detail) -> Result<Outline, Unreadable>,
    /// `read` saves time when less [`Detail`] is asked for.
    pub reads_in_part: bool,
    /// Its rules for where imports lead.
    pub modules: Option<fn() -> Box<dyn Modules>>,
    pub unit: Unit,
    /// A module offers only what it says that it exports, whatever it declares.
    pub lists_exports: bool,
    /// How many times faster than tree-sitter its parser is.
    pub(super) speed: usize,
    /// Any name that a module imports can be imported from it again.
    pub offers_imports: bool,
    /// A file may import one name twice.
    pub repeats_imports: bool,
    /// Names that are there with no import, and that code often declares for itself too.
    pub builtins: &'static str,
    /// A bare name can mean an inherited member, and a method adds to its bases' overloads.
    pub is_all_classes: bool,
    /// A method can be declared outside any type of its receiver.
    pub has_extension_methods: bool,
    pub constructor: Constructor,
    /// The steps from a collection, option or promise to the result of its method of this name.
    pub wrapper_method: fn(&str) -> Option<&'static [Step]>,
    pub lexing: Lexing,
    /// Text that shows a source file to hold tests as well.
    pub test_mark: Option<&'static str>,
}

/// What an import names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    File,
    /// The files of one folder, which each start with `package name`.
    Folder,
    /// The files, in any folder, that start with this keyword and one name.
    Namespace(&'static str),
}

/// The member that runs when a type is called.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Constructor {
    None,
    /// It has this name, which no caller writes.
    Keyword(&'static str),
    /// It has this name, and can be called by it too.
    Method(&'static str),
    /// It has the name of its type.
    TypeName,
}

/// How much of an outline is needed. A reader may give more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Detail {
    /// Imports and exports.
    Links,
    Declarations,
    Uses,
}

/// Why a file has no outline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("its language is not one that the analysis reads")]
    UnknownLanguage,
    #[error("it is larger than {} MiB", MAX_SOURCE_BYTES >> 20)]
    TooLarge,
    #[error("it is nested too deeply")]
    TooDeep,
    #[error("it has a syntax error on line {line}")]
    Syntax { line: u32 },
}

impl Language {
    /// What parsing `bytes` of this file takes, in bytes of a language that tree-sitter reads.
    pub fn parsing_cost(file: &RepoPath, bytes: usize) -> usize {
        Self::of(file).map_or(0, |language| bytes / language.speed)
    }

    pub fn lists_exports_in(file: &RepoPath) -> bool {
        Self::of(file).is_some_and(|language| language.lists_exports)
    }

    /// A language with no special rule. Others start from it, and override what they have.
    pub(super) const fn plain(
        name: &'static str,
        extensions: &'static [&'static str],
        read: fn(&RepoPath, &str, Detail) -> Result<Outline, Unreadable>,
    ) -> Self {
        Self {
            name,
            extensions,
            family: name,
            read,
            reads_in_part: false,
            modules: None,
            unit: Unit::File,
            lists_exports: false,
            speed: 1,
            offers_imports: false,
            repeats_imports: false,
            builtins: "",
            is_all_classes: false,
            has_extension_methods: false,
            constructor: Constructor::None,
            wrapper_method: |_| None,
            lexing: Lexing::PLAIN,
            test_mark: None,
        }
    }

    /// A file that declares nothing but the package it is in.
    pub fn empty_source(&self, package: Option<&str>) -> String {
        match (self.unit, package) {
            (Unit::File, _) | (_, None) => String::new(),
            (Unit::Folder, Some(package)) => format!("package {package};\n"),
            (Unit::Namespace(keyword), Some(namespace)) => format!("{keyword} {namespace};\n"),
        }
    }

    pub fn constructor_of<'a>(&self, type_name: &'a str) -> Option<&'a str> {
        match self.constructor {
            Constructor::None => None,
            Constructor::Keyword(name) | Constructor::Method(name) => Some(name),
            Constructor::TypeName => Some(type_name),
        }
    }
}
