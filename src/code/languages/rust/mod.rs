//! Rust. This file reads modules and `use` trees.
//!
//! Macros are not expanded and `cfg` is not evaluated, so a name that a macro may write is never
//! taken for missing. For example, `use crate::tax::vat;` imports the member `tax`, then `vat`, of the
//! module `crate`.
//!
//! A module specifier is `crate`, `self`, `super`, `::name` for another crate, or `./name` for the
//! file of a `mod name;`, which with `#[path]` is `./` and that path.

mod bodies;
mod items;
mod macros;
mod modules;
mod paths;
mod patterns;
mod types;

use std::collections::HashSet;

use tree_sitter::Node;

use super::syntax::{self, Syntax, Walk};
use crate::code::lexemes::{Lexing, Quote};
use crate::code::{
    Declaration, Export, Glob, Import, Kind, Language, Outline, Reference, Root, Scopes, Unreadable,
    Visibility,
};

pub const RUST: Language = Language {
    modules: Some(|| Box::<modules::Rust>::default()),
    wrapper_method: types::wrapper_method,
    lexing: Lexing { quote, ..Lexing::PLAIN },
    builtins: "AsMut AsRef Box Clone Default Extend From FromIterator Future Into IntoIterator Iterator Option Result \
        String ToOwned ToString TryFrom TryInto Vec align_of align_of_val drop size_of size_of_val",
    test_mark: Some("#[cfg(test)]"),
    ..Language::plain("rust", &["rs"], |_, text, _| read(text))
};

fn quote(before: &str, rest: &[u8]) -> Option<Quote> {
    match rest {
        [b'"', ..] if before.ends_with("r#") => Some(Quote::Raw("\"#")),
        [b'"', ..] if before.ends_with('r') => Some(Quote::Raw("\"")),
        [b'"', ..] => Some(Quote::Long("\"")),
        // Any other single quote starts a lifetime, and is never closed.
        [b'\'', b'\\', ..] | [b'\'', _, b'\'', ..] => Some(Quote::Short("'")),
        _ => None,
    }
}

fn read(text: &str) -> Result<Outline, Unreadable> {
    let tree = syntax::parse_respelled(tree_sitter_rust::LANGUAGE, text, respell)?;
    let mut reader = Reader { source: text, ..Reader::default() };
    reader.items(tree.root_node());
    reader.declare_macro_names();
    let Reader { mut outline, modules, .. } = reader;
    outline.export_public_declarations();
    // A glob that starts from a name may owe that name to one that starts from a module.
    outline.globs.sort_by_key(|glob| matches!(glob.module.root, Root::Name(_)));
    // Last, as a function may have the name of its module, and a lone name means the function.
    for (import, is_public) in modules {
        let name = import.local.clone().filter(|_| is_public);
        outline.exports.extend(name.map(|name| Export { name, target: import.target.clone() }));
        outline.imports.push(import);
    }
    Ok(outline)
}

#[derive(Default)]
struct Reader<'a> {
    source: &'a str,
    outline: Outline,
    /// The items, `use`s and type parameters of inline modules, `impl`s and blocks.
    names: Scopes,
    locals: Scopes,
    /// The inline modules around the code being read.
    namespace: Vec<&'a str>,
    /// No other file can reach the items of a function's body.
    in_body: bool,
    /// The file's `mod name;` items, and whether each is public.
    modules: Vec<(Import, bool)>,
    /// Crates that share their name with an import, as in `use parser::parser`.
    hidden_crates: HashSet<&'a str>,
    macro_names: Vec<MacroName>,
}

/// A name that the file may have, though no item of it says so.
struct MacroName {
    declaration: Declaration,
    /// Otherwise it is a mere argument, which a glob may explain as well.
    is_certain: bool,
}

impl MacroName {
    /// `User`, after `impl crate::user::User`.
    fn alias(name: &str, value: Reference) -> Self {
        let declaration =
            Declaration { value, ..Declaration::new(name, Kind::Alias, Visibility::Private, 0..0) };
        Self { declaration, is_certain: true }
    }
}

/// One leaf of a `use` tree.
struct Leaf<'t> {
    path: Vec<Node<'t>>,
    alias: Option<Node<'t>>,
    is_glob: bool,
}

impl<'a> Reader<'a> {
    fn text(&self, node: Node) -> &'a str {
        node.text(self.source)
    }

    fn is_top_level(&self) -> bool {
        self.namespace.is_empty() && !self.in_body
    }

    /// With the inline modules around it.
    fn qualified(&self, name: &str) -> String {
        [&self.namespace[..], &[name]].concat().join(".")
    }

    /// Reads a file, a module's body or a block, and gives the value of its last part.
    fn items(&mut self, list: Node) -> Option<Reference> {
        let parts = list.parts();
        // An item is in scope before its own line.
        parts.iter().for_each(|item| _ = self.hoist(*item));
        for declaration in parts.iter().filter(|item| item.kind() == "use_declaration") {
            let mut leaves = Vec::new();
            flatten(declaration.field("argument")?, &[], &mut leaves);
            leaves.iter().for_each(|leaf| _ = self.import(leaf, is_public(*declaration)));
        }
        parts.into_iter().fold(None, |_, part| Some(self.visit(part)))
    }

    fn hoist(&mut self, item: Node) -> Option<()> {
        let name = self.text(
            item.field("name")
                .filter(|_| item.kind().ends_with("_item") || item.kind() == "extern_crate_declaration")?,
        );
        if item.kind() == "extern_crate_declaration" {
            let local = item.field("alias").map_or(name, |alias| self.text(alias));
            let target = Reference::module(if name == "self" { "crate".into() } else { format!("::{name}") });
            self.bind_import(local, target, item.line(), is_public(item));
        } else if item.kind() == "mod_item" && item.field("body").is_none() {
            let file = self.attribute(item, "path").and_then(|path| path.split('"').nth(1)).unwrap_or(name);
            let target = Reference::module([&["."], &self.namespace[..], &[file]].concat().join("/"));
            if self.is_top_level() {
                self.modules
                    .push((Import { local: Some(name.into()), target, line: item.line() }, is_public(item)));
            } else {
                self.bind_import(name, target, item.line(), is_public(item));
            }
        } else {
            let declared =
                if self.in_body { Reference::foreign() } else { Reference::declared(&self.qualified(name)) };
            self.names.bind(name, declared);
        }
        Some(())
    }

    fn import(&mut self, leaf: &Leaf, is_public: bool) -> Option<()> {
        let (first, last) = (*leaf.path.first()?, *leaf.path.last()?);
        let local = self.text(leaf.alias.unwrap_or(last));
        if !leaf.is_glob && local == self.text(first) && self.module_named(local).is_none() {
            self.hidden_crates.insert(local);
        }
        let target = self.resolve(&leaf.path, leaf.is_glob)?;
        if leaf.is_glob {
            self.glob(target, is_public);
        } else {
            self.bind_import(local, target, last.line(), is_public);
        }
        Some(())
    }

    /// A glob inside a module or a block is taken to cover the file: the code compiles, so a name
    /// that only the glob explains is used where the glob is in scope.
    fn glob(&mut self, module: Reference, is_public: bool) {
        if module == Reference::module("self") {
            return;
        }
        let namespace = self.namespace.join(".");
        if is_public
            && let Some(own) = self.outline.declarations.iter_mut().rfind(|found| found.name == namespace)
        {
            own.bases.push(module.clone());
        }
        // Even a private one reaches the modules below, by their `use super::*`.
        self.outline.globs.push(Glob { module, binds: true, reexports: self.is_top_level() });
    }

    fn bind_import(&mut self, local: &str, target: Reference, line: u32, is_public: bool) {
        if !self.is_top_level() {
            self.names.bind(local, target.clone());
        }
        if is_public && local != "_" && self.is_top_level() {
            self.outline.exports.push(Export { name: local.into(), target: target.clone() });
        } else if is_public && !self.in_body {
            let alias = Declaration::new(self.qualified(local), Kind::Alias, Visibility::Public, 0..0);
            self.outline.declarations.push(Declaration { value: target.clone(), ..alias });
        }
        self.outline.imports.push(Import { local: self.is_top_level().then(|| local.into()), target, line });
    }

    /// The text of the item's attribute of this name.
    fn attribute(&self, item: Node, name: &str) -> Option<&'a str> {
        let mut written = attributes(item).filter_map(|item| item.named_child(0));
        let is_it = |attribute: &Node| attribute.named_child(0).is_some_and(|path| self.text(path) == name);
        written.find(is_it).map(|attribute| self.text(attribute))
    }
}

/// A field may have the name of a method, so it goes by one that no method can have.
fn field_name(name: &str) -> String {
    format!("#{name}")
}

/// The attributes and documentation above an item, nearest first.
fn attributes(item: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(item.prev_sibling(), Node::prev_sibling)
        .take_while(|above| above.kind() == "attribute_item" || above.field("outer").is_some())
}

fn is_public(item: Node) -> bool {
    item.child_of_kind("visibility_modifier").is_some_and(|scope| scope.child_of_kind("self").is_none())
}

fn flatten<'t>(tree: Node<'t>, prefix: &[Node<'t>], leaves: &mut Vec<Leaf<'t>>) {
    let below = |path: Option<Node<'t>>| [prefix, &path.map(paths::segments).unwrap_or_default()].concat();
    match tree.kind() {
        "use_list" => tree.parts().into_iter().for_each(|part| flatten(part, prefix, leaves)),
        "scoped_use_list" => {
            tree.field("list").into_iter().for_each(|list| flatten(list, &below(tree.field("path")), leaves))
        }
        "use_wildcard" => leaves.push(Leaf { path: below(tree.named_child(0)), alias: None, is_glob: true }),
        _ => {
            let alias = tree.field("alias");
            let written = if alias.is_some() { tree.field("path") } else { Some(tree) };
            let path = below(written.filter(|path| path.kind() != "self" || prefix.is_empty()));
            leaves.push(Leaf { path, alias, is_glob: false });
        }
    }
}

/// Hides the forms that the grammar refuses, none of which bears on a contract.
fn respell(text: &str) -> String {
    const FORMS: [(&str, &str); 5] = [
        ("try!", "tri!"),
        ("str!", "txt!"),
        (" safe fn ", "      fn "),
        (" safe static ", "      static "),
        ("~", "-"),
    ];
    let lines: Vec<&str> = text.split('\n').collect();
    // It takes no attribute on a field of a struct pattern.
    let is_bare_field = |line: &&str| {
        let field = line.trim().trim_start_matches("ref ").trim_start_matches("mut ");
        let after_name = field.trim_start_matches(|c: char| c.is_lowercase() || c.is_numeric() || c == '_');
        matches!(after_name, "," | ": _,")
    };
    let kept = lines.iter().enumerate().map(|(index, line)| {
        let is_attribute = line.trim().starts_with("#[") && line.trim().ends_with(']');
        let is_hidden = is_attribute && lines.get(index + 1).is_some_and(is_bare_field);
        if is_hidden { " ".repeat(line.len()) } else { (*line).into() }
    });
    FORMS
        .iter()
        .fold(kept.collect::<Vec<_>>().join("\n"), |text, (refused, taken)| text.replace(refused, taken))
}
