//! The contracts that a work tree has changed since a commit.

use std::collections::HashMap;

use super::changes::Privacy;
use super::versions::{Tip, changed_files};
use super::{Cache, changes_in};
use crate::checkout::{Checkout, GitError};
use crate::code;
use crate::protocol::{BreakKind, CommitId, ContractChange, RepoPath};

/// The changes from `start` to the files as they are now, each with the commit that holds it. The
/// latest come first. `dirty` are the files that differ from `head`.
pub fn changed_contracts(
    checkout: &Checkout,
    start: &CommitId,
    head: &CommitId,
    dirty: &[RepoPath],
    cache: &Cache,
) -> Result<Vec<(ContractChange, Option<CommitId>)>, GitError> {
    code::on_deep_stack(move || {
        let since = |base| {
            let files = changed_files(checkout, base, Tip::WorkTree(checkout, dirty))?;
            changes_in(checkout, base, &files, Privacy::Omit, cache)
        };
        let mut earlier = if start == head { Vec::new() } else { since(start)? };
        let mut found: Vec<_> = since(head)?.into_iter().map(|change| (change, None)).collect();
        let name = |change: &ContractChange| (change.defined_in.clone(), change.symbol.clone());
        let uncommitted: HashMap<_, _> =
            found.iter().enumerate().map(|(index, (change, _))| (name(change), index)).collect();
        for mut whole in earlier.extract_if(.., |change| uncommitted.contains_key(&name(change))) {
            let (latest, _) = &mut found[uncommitted[&name(&whole)]];
            // Uses of the form in between break as well.
            let is_alike = whole.change == BreakKind::Arity && whole.search.subject == latest.search.subject;
            if is_alike && whole.search.accepted != latest.search.accepted {
                whole.search.accepted.append(&mut latest.search.accepted);
            }
            *latest = whole;
        }
        let history = if earlier.is_empty() { Vec::new() } else { checkout.last_changes(start, head)? };
        let ages: HashMap<_, _> =
            history.iter().enumerate().map(|(age, (path, commit))| (path, (age, commit))).collect();
        earlier.sort_by_key(|change| ages.get(&change.defined_in).map(|(age, _)| *age));
        for change in earlier {
            let commit = ages.get(&change.defined_in).map_or(head, |(_, commit)| commit).clone();
            found.push((change, Some(commit)));
        }
        Ok(found)
    })
}
