//! Where Go's imports lead.

use super::{Module, Modules, Tree};
use crate::protocol::RepoPath;

#[derive(Default)]
pub struct Go {}

impl Modules for Go {
    fn resolve(&self, _tree: &Tree, _from: &RepoPath, _specifier: &str) -> Option<Module> {
        None
    }
}
