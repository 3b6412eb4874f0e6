//! Source text, read into declarations, exports, imports and uses.
//!
//! It does no I/O. Text comes in as an argument, and where an import leads is worked out through
//! the [`Project`] trait. All that is particular to a language is in its folder under `languages`.
//!
//! For example, [`outline`] reads this `tax.ts`:
//!
//! ```text
//! import { rate } from "./rates";
//! export const vat = (amount) => amount * rate();
//! ```
//!
//! into an [`Outline`] with the declaration `vat(amount)`, the export `vat`, the import `rate`, and
//! a use of `rate` with no arguments on line 2. [`differences`] and [`changed_contracts`] compare
//! two outlines of one file.

mod arguments;
mod compare;
mod contracts;
mod data;
mod data_user;
mod edit;
mod fields;
mod language;
mod languages;
mod lexemes;
mod lines;
mod model;
mod modules;
mod paths;
mod recovery;
mod reference;
mod stack;
mod yaml;

pub use arguments::{Arguments, narrows};
pub use compare::{Difference, Version, differences, symbol_names};
pub use contracts::{changed_contracts, changed_private_names, narrowed, spell};
pub use data::data_keys;
pub use data_user::DataUser;
pub use edit::symbol_changes;
pub use language::{Constructor, Detail, Language, MAX_SOURCE_BYTES, Unit, Unreadable};
pub use languages::{AllModules, outline, sql};
pub use lines::Lines;
pub use model::*;
pub use modules::{Module, Modules, Project};
pub use paths::{folders_above, is_test_data, is_test_path, join};
pub use reference::*;
pub use stack::{on_deep_stack, on_every_core};

/// A file's bytes as text, with the same lines. Bytes that are not UTF-8 parse only inside comments
/// and strings.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // The strict check is several times faster than the lossy one.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}
