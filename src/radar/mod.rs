//! Changed contracts, and the uses in a checkout that they break.
//!
//! There is no index: a search greps for the changed names and parses the hits.

mod barrels;
mod cache;
mod changes;
mod database;
mod edit;
mod lines;
mod mended;
mod modules;
mod recent;
mod resolve;
mod search;
mod specific;
mod test_data;
mod tree;

pub use cache::Cache;
pub use changes::Tip;
pub use edit::{describe_edit, describe_file};
pub use recent::changed_contracts;

use self::search::Grep;
use self::tree::Tree;
use crate::checkout::{Checkout, GitError};
use crate::code::{self, Language};
use crate::protocol::{
    BreakKind, CommitId, ContractChange, ContractSearch, ContractSubject, RepoPath, Symbol, UseSite,
};

/// A change, and the uses that it breaks.
pub type Finding = (ContractChange, Vec<UseSite>);

/// What breaks in `checkout` if the work from `base` to `tip` merges.
pub fn breaks_on_merge(
    checkout: &Checkout,
    base: &CommitId,
    tip: Tip,
    cache: &mut Cache,
) -> Result<Vec<Finding>, GitError> {
    code::on_deep_stack(move || {
        let changes = changes_between(checkout, base, tip, cache)?;
        let uses = broken_uses(checkout, &changes, cache)?;
        Ok(changes.into_iter().zip(uses).filter(|(_, uses)| !uses.is_empty()).collect())
    })
}

/// For each change, the uses in `checkout` that it breaks and does not mend itself.
pub fn broken_uses(
    checkout: &Checkout,
    changes: &[ContractChange],
    cache: &mut Cache,
) -> Result<Vec<Vec<UseSite>>, GitError> {
    code::on_deep_stack(move || {
        let mut uses = uses_in(Tree::new(checkout, cache), changes, Grep::Checkout(checkout))?;
        mended::leave_out(checkout, changes, &mut uses)?;
        Ok(uses)
    })
}

/// Every use of these symbols: all that would break if they went.
pub fn dependents(
    checkout: &Checkout,
    symbols: &[Symbol],
    cache: &mut Cache,
) -> Result<Vec<UseSite>, GitError> {
    code::on_deep_stack(move || {
        let tree = Tree::new(checkout, cache);
        let mut removals = Vec::new();
        for symbol in symbols {
            let files = match symbol.path().filter(|path| tree.is_file(path)) {
                Some(path) => vec![path],
                None => checkout.grep(&[code::last_segment(symbol.name())])?,
            };
            removals.extend(files.iter().flat_map(|file| as_removed(&tree, file, symbol)));
        }
        let mut uses = uses_in(tree, &removals, Grep::Checkout(checkout))?.concat();
        uses.sort();
        uses.dedup();
        Ok(uses)
    })
}

/// The declarations in `file` that `symbol` can mean, as changes that remove them.
fn as_removed(tree: &Tree, file: &RepoPath, symbol: &Symbol) -> Vec<ContractChange> {
    let outline = tree.outline(file);
    let declared = outline.iter().flat_map(|outline| &outline.declarations).map(|one| &*one.name);
    let mut names: Vec<&str> = declared.filter(|name| Symbol::at(file, name).meets(symbol)).collect();
    if names.is_empty() && symbol.path().as_ref() == Some(file) {
        // The edit in question may have taken it away already.
        names.push(symbol.name());
    }
    names.dedup();
    let language = Language::of(file);
    let removal = |name: &str| {
        // A constructor is used by naming its type.
        let built = name.rsplit_once('.').filter(|(owner, member)| {
            language.and_then(|language| language.constructor(owner)) == Some(member)
        });
        let symbol = built.map_or(name, |(owner, _)| owner).into();
        let subject = if language == Some(Language::Sql) {
            ContractSubject::Table
        } else {
            ContractSubject::Declaration
        };
        let search = ContractSearch { subject, ..Default::default() };
        ContractChange {
            symbol,
            change: BreakKind::Removed,
            defined_in: file.clone(),
            search,
            ..Default::default()
        }
    };
    names.into_iter().map(removal).collect()
}

fn changes_between(
    checkout: &Checkout,
    base: &CommitId,
    tip: Tip,
    cache: &Cache,
) -> Result<Vec<ContractChange>, GitError> {
    let files = changes::changed_files(checkout, base, tip)?;
    let mut changes = changes::changed_declarations(&files, cache);
    changes.extend(barrels::changes(checkout, &files, &changes, cache));
    changes.extend(database::changes(&files));
    changes.extend(test_data::changes(&files));
    mended::record(checkout, base, &files, &mut changes, cache)?;
    Ok(changes)
}

fn uses_in(mut tree: Tree, changes: &[ContractChange], grep: Grep) -> Result<Vec<Vec<UseSite>>, GitError> {
    let is_code = |change: &&ContractChange| {
        matches!(change.search.subject, ContractSubject::Declaration | ContractSubject::Export)
    };
    let in_code: Vec<ContractChange> = changes.iter().filter(is_code).cloned().collect();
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
        ContractSubject::Declaration | ContractSubject::Export => found.next().unwrap_or_default(),
        ContractSubject::Table | ContractSubject::Column => queries.broken_by(change),
        ContractSubject::MigrationNumber => database::rivals(&tree, change),
        ContractSubject::DataFile | ContractSubject::DataKey => test_data::readers(&tree, change, &loaders),
    });
    Ok(uses.collect())
}
