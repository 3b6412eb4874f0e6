//! Python.

use super::{Outline, Unreadable, syntax};

pub fn read(text: &str) -> Result<Outline, Unreadable> {
    syntax::parse(tree_sitter_python::LANGUAGE, text)?;
    Err(Unreadable::UnknownLanguage)
}
