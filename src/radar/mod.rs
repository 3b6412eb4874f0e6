//! Changed contracts, and the uses that they break. A contract is what other code relies on: a name,
//! the arguments that it takes, a table's column.
//!
//! There is no index. A search greps for the changed names and parses the hits, and it stays quiet
//! when it is unsure.
//!
//! For example, a branch turns `vat(amount)` into `vat(amount, country)`. `changes` finds that calls
//! with one argument no longer fit. `search` greps for `vat`, `resolve` confirms that the `vat(1)` in
//! `invoice.ts` means that function, and `mended` drops the use if the branch has rewritten its line.

mod alembic;
mod barrels;
mod cache;
mod changes;
mod database;
mod duplicates;
mod edit;
mod files;
mod grep;
mod hits;
mod lines;
mod mended;
mod merged;
mod recent;
mod resolve;
mod search;
mod specific;
mod stored;
mod test_data;
#[cfg(test)]
mod tests;
mod tree;
mod uses;
mod versions;

pub use cache::Cache;
pub use edit::{describe_edit, describe_file, has_syntax_error};
pub use recent::changed_contracts;
pub use stored::{breaks_in_merge, may_break};
pub use versions::Tip;

use self::changes::Privacy;
use self::files::Files;
use self::grep::Grep;
use self::tree::Tree;
use self::uses::uses_in;
use self::versions::FileVersions;
use crate::checkout::{Checkout, GitError};
use crate::code::{self, Language, Project, sql};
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
    cache: &Cache,
) -> Result<Vec<Finding>, GitError> {
    breaks_from(checkout, base, &versions::changed_files(checkout, base, tip)?, cache)
}

fn breaks_from(
    checkout: &dyn Files,
    base: &CommitId,
    files: &[FileVersions],
    cache: &Cache,
) -> Result<Vec<Finding>, GitError> {
    code::on_deep_stack(move || {
        let changes = changes_in(checkout, base, files, Privacy::Include, cache)?;
        let uses = broken_uses(checkout, &changes, cache)?;
        let broken = changes.into_iter().zip(uses).filter(|(_, uses)| !uses.is_empty());
        Ok(broken.chain(duplicates::on_merge(checkout, files, cache)).collect())
    })
}

/// For each change, the uses in `checkout` that it breaks and does not mend itself.
pub fn broken_uses(
    checkout: &dyn Files,
    changes: &[ContractChange],
    cache: &Cache,
) -> Result<Vec<Vec<UseSite>>, GitError> {
    code::on_deep_stack(move || {
        let mut uses = uses_in(Tree::new(checkout, cache), changes, Grep::Everywhere(checkout))?;
        mended::leave_out(checkout, changes, &mut uses)?;
        Ok(uses)
    })
}

/// Every use of these symbols: all that would break if they went.
pub fn dependents(checkout: &Checkout, symbols: &[Symbol], cache: &Cache) -> Result<Vec<UseSite>, GitError> {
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
        let mut uses = uses_in(tree, &removals, Grep::Everywhere(checkout))?.concat();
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
            language.and_then(|language| language.constructor_of(owner)) == Some(member)
        });
        let symbol = built.map_or(name, |(owner, _)| owner).into();
        let subject = if sql::is_sql(file) { ContractSubject::Table } else { ContractSubject::Declaration };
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

/// The contracts that `files` change from `base`.
fn changes_in(
    checkout: &dyn Files,
    base: &CommitId,
    files: &[FileVersions],
    privacy: Privacy,
    cache: &Cache,
) -> Result<Vec<ContractChange>, GitError> {
    let mut changes = changes::all(checkout, files, privacy, cache);
    mended::record(checkout, base, files, &mut changes, cache)?;
    Ok(changes)
}
