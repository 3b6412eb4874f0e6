//! Where Python's imports lead.

use super::{Module, Modules, Tree};
use crate::protocol::RepoPath;

#[derive(Default)]
pub struct Python {}

impl Modules for Python {
    fn resolve(&self, _tree: &Tree, _from: &RepoPath, _specifier: &str) -> Option<Module> {
        None
    }
}
