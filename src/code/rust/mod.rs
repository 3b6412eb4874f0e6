//! Rust.

use super::{Outline, Unreadable, syntax};

pub fn read(text: &str) -> Result<Outline, Unreadable> {
    syntax::parse(tree_sitter_rust::LANGUAGE, text)?;
    Err(Unreadable::UnknownLanguage)
}
