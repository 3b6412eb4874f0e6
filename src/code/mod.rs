//! Source text, read into declarations, exports, imports and uses. It does no I/O.
//!
//! Each language is a module with one function, `read`, that gives an [`Outline`].

mod arguments;
mod classes;
mod compare;
mod contracts;
mod data;
mod edit;
mod go;
mod lexemes;
mod lines;
mod model;
mod python;
mod reference;
mod rust;
mod script;
pub mod sql;
mod stack;
mod syntax;

pub use arguments::{Arguments, narrows};
pub use compare::{Difference, Version, differences, last_segment, symbol_names};
pub use contracts::{changed_contracts, narrowed, spell};
pub use data::{DataUser, data_keys, is_test_data, is_test_path};
pub use edit::symbol_changes;
pub use model::*;
pub use reference::*;
pub use script::{DEFAULT_EXPORT, WHOLE_EXPORT};
pub use stack::{on_deep_stack, on_every_core};

use crate::protocol::{RepoPath, words};

/// Larger files are bundles or generated, and are not read.
pub const MAX_SOURCE_BYTES: usize = 2 << 20;

words! {
    Language {
        TypeScript = "typescript",
        JavaScript = "javascript",
        Python = "python",
        Go = "go",
        Rust = "rust",
        Java = "java",
        CSharp = "csharp",
        Sql = "sql",
    }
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
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "ts" | "tsx" | "mts" | "cts" => Self::TypeScript,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "py" | "pyi" => Self::Python,
            "go" => Self::Go,
            "rs" => Self::Rust,
            "java" => Self::Java,
            "cs" => Self::CSharp,
            "sql" => Self::Sql,
            _ => return None,
        })
    }

    /// TypeScript and JavaScript, whose modules offer only what they export.
    pub fn is_script(self) -> bool {
        matches!(self, Self::TypeScript | Self::JavaScript)
    }

    /// The steps from a wrapper to the result of its method `name`, where they are known.
    pub fn wrapper_method(self, name: &str) -> Option<&'static [Step]> {
        match self {
            Self::TypeScript | Self::JavaScript => script::wrapper_method(name),
            Self::Python => python::wrapper_method(name),
            Self::Rust => rust::wrapper_method(name),
            Self::Java | Self::CSharp => classes::wrapper_method(name),
            Self::Go | Self::Sql => None,
        }
    }

    /// Whether a file of this language can use what a file of `other` declares.
    pub fn mixes_with(self, other: Self) -> bool {
        self == other || (self.is_script() && other.is_script())
    }

    /// Java and C#, where a bare name can mean an inherited member, and a method adds to its bases'
    /// overloads rather than hiding them.
    pub fn is_all_classes(self) -> bool {
        matches!(self, Self::Java | Self::CSharp)
    }

    /// A file that declares nothing but the package it is in.
    pub fn empty_source(self, package: Option<&str>) -> String {
        match (self, package) {
            (Self::Go | Self::Java, Some(package)) => format!("package {package};\n"),
            (Self::CSharp, Some(namespace)) => format!("namespace {namespace};\n"),
            _ => String::new(),
        }
    }

    /// The member that runs when a type of this name is called.
    pub fn constructor(self, type_name: &str) -> Option<&str> {
        match self {
            Self::TypeScript | Self::JavaScript => Some("constructor"),
            Self::Python => Some("__init__"),
            Self::Java | Self::CSharp => Some(type_name),
            Self::Go | Self::Rust | Self::Sql => None,
        }
    }
}

/// How much of an outline is needed. A reader may give more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Detail {
    /// Imports and exports.
    Links,
    Declarations,
    Uses,
}

/// A file's bytes as text, with the same lines. Bytes that are not UTF-8 parse only inside comments
/// and strings.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // The strict check is several times faster than the lossy one.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

pub fn outline(path: &RepoPath, text: &str, detail: Detail) -> Result<Outline, Unreadable> {
    let language = Language::of(path).ok_or(Unreadable::UnknownLanguage)?;
    if text.len() > MAX_SOURCE_BYTES {
        return Err(Unreadable::TooLarge);
    }
    match language {
        Language::TypeScript | Language::JavaScript => script::read(path, text, detail),
        Language::Python => python::read(path, text),
        Language::Go => go::read(text),
        Language::Rust => rust::read(text),
        Language::Java => classes::java::read(text),
        Language::CSharp => classes::csharp::read(text),
        Language::Sql => sql::read(text),
    }
}
