//! The uses that changes break, each kind of change by its own search.

use super::grep::Grep;
use super::tree::Tree;
use super::{alembic, database, search, test_data};
use crate::checkout::GitError;
use crate::code::{Language, Project};
use crate::protocol::{ContractChange, ContractSubject, UseSite};

/// For each of `changes`, in order, the uses in `tree` that it breaks.
pub fn uses_in(
    mut tree: Tree,
    changes: &[ContractChange],
    grep: Grep,
) -> Result<Vec<Vec<UseSite>>, GitError> {
    let in_code: Vec<ContractChange> = changes.iter().filter(|change| is_code(change)).cloned().collect();
    // Imports of a file that the change deleted must still lead to it.
    for ContractChange { defined_in, search, .. } in &in_code {
        if let Some(language) = Language::of(defined_in).filter(|_| !tree.is_file(defined_in)) {
            tree.replace(defined_in, Some(&language.empty_source(search.package.as_deref())));
        }
    }
    let mut found = search::broken_uses(&tree, &in_code, grep)?.into_iter();
    let queries = database::Queries::naming(&tree, changes, grep)?;
    let loaders = test_data::loaders(changes, grep)?;
    let uses = changes.iter().map(|change| match change.search.subject {
        ContractSubject::Declaration
        | ContractSubject::Export
        | ContractSubject::Fields
        | ContractSubject::PrivateName
        | ContractSubject::Import => found.next().unwrap_or_default(),
        // A name that both sides declare shows only when the two are compared, and never in one tree.
        ContractSubject::Duplicate => Vec::new(),
        ContractSubject::MigrationParent => alembic::siblings(&tree, change),
        ContractSubject::Table | ContractSubject::Column => queries.broken_by(change),
        ContractSubject::MigrationNumber => database::clashing_migrations(&tree, change),
        ContractSubject::DataFile | ContractSubject::DataKey => test_data::readers(&tree, change, &loaders),
    });
    Ok(uses.collect())
}

fn is_code(change: &ContractChange) -> bool {
    let subject = change.search.subject;
    subject.is_private()
        || matches!(subject, ContractSubject::Declaration | ContractSubject::Export | ContractSubject::Fields)
}
