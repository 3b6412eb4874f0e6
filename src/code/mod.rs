//! Source text, read into declarations, exports, imports and uses. It does no I/O.
//!
//! Each language is a module with one function, `read`, that gives an [`Outline`].

mod arguments;
mod go;
mod model;
mod python;
mod reference;
mod rust;
mod syntax;

pub use arguments::{Arguments, narrows};
pub use model::*;
pub use reference::*;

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
            _ => return None,
        })
    }

    /// The member that runs when a type of this name is called.
    pub fn constructor(self, _type_name: &str) -> Option<&str> {
        match self {
            Self::TypeScript | Self::JavaScript => Some("constructor"),
            Self::Python => Some("__init__"),
            Self::Go | Self::Rust => None,
        }
    }
}

pub fn outline(path: &RepoPath, text: &str) -> Result<Outline, Unreadable> {
    let language = Language::of(path).ok_or(Unreadable::UnknownLanguage)?;
    if text.len() > MAX_SOURCE_BYTES {
        return Err(Unreadable::TooLarge);
    }
    match language {
        Language::TypeScript | Language::JavaScript => Err(Unreadable::UnknownLanguage),
        Language::Python => python::read(text),
        Language::Go => go::read(text),
        Language::Rust => rust::read(text),
    }
}
