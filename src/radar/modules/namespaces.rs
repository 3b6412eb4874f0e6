//! Where Java's and C#'s imports lead. A package or namespace may be spread over any folders, so its
//! files are looked for one name at a time.

use super::{Module, Modules, Tree};
use crate::code::{Language, Root};
use crate::protocol::RepoPath;
use crate::radar::tree::{folders_above, join};

/// Where projects keep their `global using` directives.
const GLOBAL_USINGS: [&str; 3] = ["GlobalUsings.cs", "Usings.cs", "GlobalUsing.cs"];

#[derive(Default)]
pub struct Namespaces;

impl Modules for Namespaces {
    fn resolve(&self, _: &Tree, from: &RepoPath, specifier: &str) -> Option<Module> {
        Some(module(from, specifier))
    }

    fn child(&self, tree: &Tree, parent: &Module, name: &str) -> Option<Module> {
        let (near, outer) = (parent.files.first()?, &*parent.path);
        let inner = if outer.is_empty() { name.into() } else { format!("{outer}.{name}") };
        let is_inside = |file: &RepoPath| {
            namespace_of(tree, file).is_some_and(|own| format!("{own}.").starts_with(&format!("{inner}.")))
        };
        opened_kin(tree, near).iter().any(is_inside).then(|| module(near, &inner))
    }

    fn package(&self, tree: &Tree, file: &RepoPath) -> Option<Module> {
        Some(module(file, &namespace_of(tree, file)?))
    }

    /// The start of a qualified name, inside any namespace around the file's own.
    fn unbound(&self, tree: &Tree, from: &RepoPath, name: &str) -> Option<Module> {
        let own = namespace_of(tree, from).filter(|_| Language::of(from) == Some(Language::CSharp))?;
        let ends = own.rmatch_indices('.').map(|(dot, _)| dot);
        let mut around = std::iter::once(own.len()).chain(ends).chain([0]).map(|end| &own[..end]);
        around.find_map(|outer| self.child(tree, &module(from, outer), name))
    }

    fn implied(&self, tree: &Tree, file: &RepoPath) -> Vec<Module> {
        let folders = folders_above(file).filter(|_| Language::of(file) == Some(Language::CSharp));
        let lists =
            folders.flat_map(|folder| GLOBAL_USINGS.into_iter().filter_map(move |name| join(&folder, name)));
        let globs = lists.filter_map(|list| tree.outline(&list)).flat_map(|outline| outline.globs.clone());
        let namespaces =
            globs.filter(|glob| glob.module.steps.is_empty()).filter_map(|glob| match glob.module.root {
                Root::Module(namespace) => Some(module(file, &namespace)),
                _ => None,
            });
        namespaces.collect()
    }

    /// Files named after the type, and those that the search has come across already.
    fn files_offering(&self, tree: &Tree, module: &Module, name: &str) -> Vec<RepoPath> {
        let (Some(near), namespace) = (module.files.first(), &*module.path) else { return Vec::new() };
        let file_name = format!("{name}.{}", near.extension().unwrap_or_default());
        let segments: Vec<&str> = namespace.split('.').collect();
        let usual = folders_above(near).flat_map(|folder| {
            let tails =
                (0..=segments.len()).map(|skipped| [&segments[skipped..], &[&file_name]].concat().join("/"));
            tails.filter_map(|tail| join(&folder, &tail)).collect::<Vec<_>>()
        });
        let mut files = tree.files_named(&file_name);
        if !tree.is_listed() {
            files.extend(usual.filter(|file| tree.is_file(file)));
        }
        files.extend(opened_kin(tree, near));
        files.retain(|file| namespace_of(tree, file).as_deref() == Some(namespace));
        files
    }
}

/// Its path is its dotted name. `near` is a file of the language that asks. It stands in `files` for want of a full list.
fn module(near: &RepoPath, namespace: &str) -> Module {
    Module { path: RepoPath::parse(namespace).unwrap_or_default(), files: vec![near.clone()] }
}

fn namespace_of(tree: &Tree, file: &RepoPath) -> Option<String> {
    Some(tree.outline(file)?.package.clone().unwrap_or_default())
}

fn opened_kin(tree: &Tree, near: &RepoPath) -> Vec<RepoPath> {
    tree.parsed_files().into_iter().filter(|file| file.extension() == near.extension()).collect()
}
