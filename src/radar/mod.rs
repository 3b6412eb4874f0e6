//! Changed contracts, and the uses in a checkout that they break.
//!
//! There is no index: a search greps for the changed names and parses the hits.

mod cache;
mod changes;
mod edit;
mod lines;
mod mended;
mod modules;
mod recent;
mod resolve;
mod search;
mod specific;
mod tree;

pub use cache::Cache;
pub use changes::Tip;
pub use edit::{describe_edit, describe_file};
pub use recent::changed_contracts;

use self::search::Grep;
use self::tree::Tree;
use crate::checkout::{Checkout, GitError};
use crate::code::{self, Language};
use crate::protocol::{BreakKind, CommitId, ContractChange, RepoPath, Symbol, UseSite};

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
        let mut uses = uses_in(Tree::new(checkout, cache), changes, &|words| checkout.grep(words))?;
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
        let mut uses = uses_in(tree, &removals, &|words| checkout.grep(words))?.concat();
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
        ContractChange { symbol, change: BreakKind::Removed, defined_in: file.clone(), ..Default::default() }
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
    mended::record(checkout, base, &files, &mut changes, cache)?;
    Ok(changes)
}

fn uses_in(mut tree: Tree, changes: &[ContractChange], grep: Grep) -> Result<Vec<Vec<UseSite>>, GitError> {
    // Imports of a file that the change deleted must still lead to it.
    for change in changes {
        if !tree.is_file(&change.defined_in) {
            tree.replace(&change.defined_in, Some(""));
        }
    }
    search::broken_uses(&tree, changes, grep)
}
