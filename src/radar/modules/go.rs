//! Where Go's imports lead: to the folders of the repository's modules.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::{Module, Modules, Tree};
use crate::code::Root;
use crate::protocol::RepoPath;
use crate::radar::tree::{folders_above, join};

#[derive(Default)]
pub struct Go {
    /// The Go files of each folder that has been read.
    folders: RefCell<HashMap<RepoPath, Rc<[Source]>>>,
    manifests: OnceCell<Vec<RepoPath>>,
}

struct Source {
    path: RepoPath,
    package: String,
}

impl Modules for Go {
    fn resolve(&self, tree: &Tree, from: &RepoPath, specifier: &str) -> Option<Module> {
        let own =
            folders_above(from).filter_map(|folder| join(&folder, "go.mod")).find(|file| tree.is_file(file));
        let in_own = own.iter().flat_map(|manifest| folders_named(tree, manifest, specifier));
        let in_others = std::iter::once_with(|| self.manifests.get_or_init(|| tree.files_named("go.mod")))
            .flatten()
            .flat_map(|manifest| folders_named(tree, manifest, specifier));
        in_own.chain(in_others).find_map(|folder| {
            // A generator beside a library is `package main`, and no test can be imported.
            let importable = |source: &Source| source.package != "main" && !source.path.ends_with("_test.go");
            Some(self.module(tree, folder, importable)).filter(|module| !module.files.is_empty())
        })
    }

    fn package(&self, tree: &Tree, file: &RepoPath) -> Option<Module> {
        let package = package_of(tree, file)?;
        Some(self.module(tree, folders_above(file).next()?, |source| source.package == package))
    }

    /// A package need not have the name of its folder.
    fn unbound(&self, tree: &Tree, from: &RepoPath, name: &str) -> Option<Module> {
        tree.outline(from)?.imports.iter().find_map(|import| {
            let Root::Module(specifier) = &import.target.root else { return None };
            let module = self.resolve(tree, from, specifier)?;
            (package_of(tree, module.files.first()?)? == name).then_some(module)
        })
    }
}

impl Go {
    fn module(&self, tree: &Tree, folder: RepoPath, belongs: impl Fn(&Source) -> bool) -> Module {
        let mut folders = self.folders.borrow_mut();
        let sources = folders.entry(folder.clone()).or_insert_with(|| {
            let files = tree.files_in(&folder).into_iter().filter(|file| file.extension() == Some("go"));
            files.filter_map(|path| Some(Source { package: package_of(tree, &path)?, path })).collect()
        });
        let files =
            sources.iter().filter(|source| belongs(source)).map(|source| source.path.clone()).collect();
        Module { path: folder, files }
    }
}

/// From its text, which is much cheaper than its outline.
fn package_of(tree: &Tree, file: &RepoPath) -> Option<String> {
    let text = tree.text(file)?;
    let mut in_comment = false;
    text.trim_start_matches('\u{feff}').lines().find_map(|line| {
        let clause = line.strip_prefix("package ").filter(|_| !in_comment);
        in_comment = (in_comment || line.trim_start().starts_with("/*")) && !line.contains("*/");
        clause?.split([' ', '\t', ';', '/']).find(|word| !word.is_empty()).map(Into::into)
    })
}

/// The folders that an import path may mean, by a `go.mod`'s own name and its local replacements.
fn folders_named(tree: &Tree, manifest: &RepoPath, import: &str) -> Vec<RepoPath> {
    let (text, folder) = (tree.text(manifest).unwrap_or_default(), manifest.parent().unwrap_or_default());
    let folders = text.trim_start_matches('\u{feff}').lines().filter_map(|line| {
        let words = line.split_whitespace().take_while(|word| !word.starts_with("//"));
        let words: Vec<&str> = words.map(|word| word.trim_matches(['"', '`'])).collect();
        let (module, place) = match words[..] {
            ["module", module] => (module, "."),
            ["replace", module, .., "=>", place] | [module, .., "=>", place] if place.starts_with('.') => {
                (module, place)
            }
            _ => return None,
        };
        let rest = import.strip_prefix(module).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        join(&folder, &format!("{place}{rest}"))
    });
    folders.collect()
}
