//! Changed contracts, as they travel between machines: names and counts, never code.

use serde::{Deserialize, Serialize};

use super::{RepoPath, SymbolName, words};

words! {
    BreakKind {
        Arity = "arity",
        Removed = "removed",
        Renamed = "renamed",
    }
}

/// All that another checkout needs to find the uses that a change breaks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContractChange {
    /// The old name; `Type.method` for a method.
    pub symbol: SymbolName,
    pub change: BreakKind,
    pub defined_in: RepoPath,
    /// For people: `vat(amount)`.
    pub before: String,
    /// `None` when it is removed.
    pub after: Option<String>,
}
