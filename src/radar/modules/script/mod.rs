//! Where TypeScript's and JavaScript's imports lead.

mod packages;
mod tsconfig;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde::de::DeserializeOwned;

use self::packages::Package;
use self::tsconfig::Aliases;
use super::{Module, Modules, Tree};
use crate::code::Language;
use crate::protocol::RepoPath;
use crate::radar::tree::{folders_above, join};

const EXTENSIONS: [&str; 9] = ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts", "d.ts"];

#[derive(Default)]
pub struct Script {
    /// By folder.
    aliases: RefCell<HashMap<RepoPath, Rc<[Aliases]>>>,
    manifests: RefCell<HashMap<RepoPath, Option<Rc<Package>>>>,
    workspaces: RefCell<HashMap<RepoPath, Rc<[Rc<Package>]>>>,
}

impl Modules for Script {
    fn resolve(&self, tree: &Tree, from: &RepoPath, specifier: &str) -> Option<Module> {
        let file = if specifier.split('/').next().is_some_and(|first| matches!(first, "." | "..")) {
            let path = join(&from.parent().unwrap_or_default(), specifier)?;
            let may_be_file = !specifier.ends_with(['/', '.']);
            may_be_file.then(|| file_at(tree, &path)).flatten().or_else(|| self.entry_of(tree, &path))
        } else {
            self.aliased(tree, from, specifier).or_else(|| self.packaged(tree, from, specifier))
        };
        file.map(Module::file)
    }
}

impl Script {
    fn entry_of(&self, tree: &Tree, folder: &RepoPath) -> Option<RepoPath> {
        index_of(tree, folder).or_else(|| self.manifest(tree, folder)?.export(tree, "."))
    }

    fn aliased(&self, tree: &Tree, from: &RepoPath, specifier: &str) -> Option<RepoPath> {
        let mut known = self.aliases.borrow_mut();
        let nearest = folders_above(from).find_map(|folder| {
            let aliases =
                known.entry(folder).or_insert_with_key(|folder| tsconfig::read(tree, folder).into());
            (!aliases.is_empty()).then(|| aliases.clone())
        })?;
        let mut targets = nearest.iter().flat_map(|aliases| aliases.targets(specifier));
        targets.find_map(|path| file_at(tree, &path).or_else(|| self.entry_of(tree, &path)))
    }

    fn packaged(&self, tree: &Tree, from: &RepoPath, specifier: &str) -> Option<RepoPath> {
        let own = folders_above(from).find_map(|folder| self.manifest(tree, &folder));
        if specifier.starts_with('#') {
            return own?.import(tree, specifier);
        }
        let workspaces: Vec<_> = folders_above(from).map(|folder| self.workspace(tree, folder)).collect();
        let members = workspaces.iter().flat_map(|members| members.iter());
        let linked = own.iter().flat_map(|own| own.linked_folder(specifier));
        let linked = linked.filter_map(|folder| self.manifest(tree, &folder));
        let mut known = own.iter().chain(members).cloned().chain(linked);
        known.find_map(|package| package.export(tree, &package.subpath_of(specifier)?))
    }

    /// The packages of the workspace whose root is `folder`, if it is one.
    fn workspace(&self, tree: &Tree, folder: RepoPath) -> Rc<[Rc<Package>]> {
        let read = |root: &RepoPath| {
            let members = packages::workspace_folders(tree, root, self.manifest(tree, root).as_deref());
            members.iter().filter_map(|folder| self.manifest(tree, folder)).collect()
        };
        self.workspaces.borrow_mut().entry(folder).or_insert_with_key(read).clone()
    }

    fn manifest(&self, tree: &Tree, folder: &RepoPath) -> Option<Rc<Package>> {
        let mut manifests = self.manifests.borrow_mut();
        manifests.entry(folder.clone()).or_insert_with(|| Package::read(tree, folder).map(Rc::new)).clone()
    }
}

/// The source file that `path` names, with its extension left out or written as the compiled one.
fn file_at(tree: &Tree, path: &RepoPath) -> Option<RepoPath> {
    let (stem, sources): (&str, &[&str]) = match path.rsplit_once('.') {
        Some((stem, "js")) => (stem, &["ts", "tsx", "js", "jsx", "d.ts"]),
        Some((stem, "jsx")) => (stem, &["tsx", "jsx"]),
        Some((stem, "mjs")) => (stem, &["mts", "mjs", "d.mts"]),
        Some((stem, "cjs")) => (stem, &["cts", "cjs", "d.cts"]),
        _ if Language::of(path).is_some_and(Language::is_script) && tree.is_file(path) => {
            return Some(path.clone());
        }
        _ => (path, &EXTENSIONS),
    };
    let spellings =
        sources.iter().filter_map(|extension| RepoPath::parse(&format!("{stem}.{extension}")).ok());
    spellings.into_iter().find(|file| tree.is_file(file))
}

fn index_of(tree: &Tree, folder: &RepoPath) -> Option<RepoPath> {
    file_at(tree, &join(folder, "index")?)
}

/// What `*` in `pattern` stands for in `text`. A pattern with no `*` matches only itself.
fn wildcard<'t>(pattern: &str, text: &'t str) -> Option<&'t str> {
    match pattern.split_once('*') {
        Some((prefix, suffix)) => text.strip_prefix(prefix)?.strip_suffix(suffix),
        None => (pattern == text).then_some(""),
    }
}

/// The entry whose pattern matches `text` most closely, and what its `*` stands for.
fn closest<T>(entries: impl Iterator<Item = (impl AsRef<str>, T)>, text: &str) -> Option<(T, &str)> {
    let matching = entries.filter_map(|(pattern, value)| Some((value, wildcard(pattern.as_ref(), text)?)));
    matching.min_by_key(|(_, matched)| matched.len())
}

/// Comments and trailing commas are allowed, as in `tsconfig.json`.
fn read_json<T: DeserializeOwned>(tree: &Tree, path: &RepoPath) -> Option<T> {
    let text = tree.text(path)?;
    let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default()).ok()?;
    serde_json::from_value(parsed.value?.into()).ok()
}
