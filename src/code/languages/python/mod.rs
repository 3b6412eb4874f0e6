//! Python. This file reads a module's imports, variables and exports.
//!
//! What a function accepts is given only when no decorator can have changed it. For example,
//! `def vat(amount, *, zone=None)` takes one position and an optional keyword, and with `@click.command()`
//! above it, its arguments are unknown and no call of it is judged.

mod annotations;
mod bodies;
mod definitions;
mod expressions;
mod modules;

use std::collections::HashSet;

use tree_sitter::Node;

use super::syntax::{self, Syntax, Walk};
use crate::code::lexemes::{Lexing, Quote};
use crate::code::{
    Constructor, Declaration, Export, Glob, Import, Kind, Language, Outline, Reference, Scopes, Step,
    Unreadable, Visibility,
};
use crate::protocol::RepoPath;

const BUILTINS: &str = "abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod \
    compile complex delattr dict dir divmod enumerate eval exec exit filter float format frozenset getattr globals \
    hasattr hash help hex id input int isinstance issubclass iter len list locals map max memoryview min next object \
    oct open ord pow print property quit range repr reversed round set setattr slice sorted staticmethod str sum \
    super tuple type vars zip BaseExceptionGroup BlockingIOError BrokenPipeError ChildProcessError \
    ConnectionAbortedError ConnectionError ConnectionRefusedError ConnectionResetError EncodingWarning \
    ExceptionGroup FileExistsError FileNotFoundError InterruptedError IsADirectoryError ModuleNotFoundError \
    NotADirectoryError PermissionError ProcessLookupError RecursionError ResourceWarning StopAsyncIteration \
    TimeoutError Warning";

pub const PYTHON: Language = Language {
    modules: Some(|| Box::<modules::Python>::default()),
    offers_imports: true,
    repeats_imports: true,
    builtins: BUILTINS,
    constructor: Constructor::Method("__init__"),
    wrapper_method,
    lexing: Lexing { comments: &[("#", "\n")], quote: Quote::plain_or_triple },
    ..Language::plain("python", &["py", "pyi"], |path, text, _| read(path, text))
};

fn read(path: &RepoPath, text: &str) -> Result<Outline, Unreadable> {
    let tree = syntax::parse_respelled(tree_sitter_python::LANGUAGE, text, respell)?;
    let mut reader = Reader {
        source: text,
        is_package: path.file_name().starts_with("__init__."),
        outline: Outline::default(),
        scopes: Scopes::default(),
        place: Place::Module,
        class: None,
        variables: HashSet::new(),
        offered: HashSet::new(),
    };
    reader.visit(tree.root_node());
    Ok(reader.finish())
}

/// What a method of a list, a dictionary or a queue gives, as steps from the collection.
fn wrapper_method(name: &str) -> Option<&'static [Step]> {
    match name {
        "values" | "copy" => Some(&[]),
        "get" | "pop" | "popleft" | "setdefault" | "get_nowait" | "result" => Some(&[Step::Unwrapped]),
        _ => None,
    }
}

struct Reader<'a> {
    source: &'a str,
    is_package: bool,
    outline: Outline,
    scopes: Scopes,
    place: Place,
    /// The innermost class around the code being read.
    class: Option<Class>,
    /// The variables and fields declared so far.
    variables: HashSet<String>,
    /// Names that the module offers on purpose, as by `__all__`.
    offered: HashSet<&'a str>,
}

/// Where a statement stands, which decides what becomes of the names that it binds.
enum Place {
    Module,
    /// With the names that the body has bound. Its methods do not see them.
    ClassBody(HashSet<String>),
    /// With what it returns.
    Function(Vec<Reference>),
}

#[derive(Clone)]
struct Class {
    /// `None` inside a function, where no other file can reach it.
    name: Option<String>,
    first_base: Option<Reference>,
}

impl Class {
    fn reference(&self) -> Reference {
        self.name.as_deref().map_or_else(Reference::foreign, Reference::declared)
    }
}

impl<'a> Reader<'a> {
    fn text(&self, node: Node) -> &'a str {
        node.text(self.source)
    }

    /// The name under which `name` is declared here, or `None` if it is a local.
    fn declared_name(&self, name: &str) -> Option<String> {
        match self.place {
            Place::Module => Some(name.into()),
            Place::ClassBody(_) => Some(format!("{}.{name}", self.class.as_ref()?.name.as_ref()?)),
            Place::Function(_) => None,
        }
    }

    fn note_binding(&mut self, name: &str, value: Reference) {
        match &mut self.place {
            Place::Module => {}
            Place::ClassBody(names) => _ = names.insert(name.into()),
            Place::Function(_) => self.scopes.bind(name, value),
        }
    }

    /// `statement` is `None` for a name that is only passing through, such as a loop's.
    fn bind(&mut self, name: &str, value: Reference, statement: Option<Node>) {
        if let Some(declared) = self.declared_name(name) {
            self.declare_variable(declared, value.clone(), statement);
        }
        self.note_binding(name, value);
    }

    /// Only its first assignment declares it; a later one may still tell what it holds.
    fn declare_variable(&mut self, name: String, value: Reference, statement: Option<Node>) {
        if self.variables.insert(name.clone()) {
            let is_offered = statement.is_some() || name.contains('.');
            let visibility = if is_offered { visibility_of(&name) } else { Visibility::Private };
            let span = statement.map_or(0..0, |statement| statement.byte_range());
            self.outline
                .declarations
                .push(Declaration { value, ..Declaration::new(name, Kind::Value, visibility, span) });
        } else if value != Reference::unknown() {
            let mut earlier = self.outline.declarations.iter_mut().rev();
            if let Some(variable) = earlier.find(|found| found.name == name && found.kind == Kind::Value)
                && variable.value == Reference::unknown()
            {
                variable.value = value;
            }
        }
    }

    fn import(&mut self, statement: Node) {
        let from = statement.field("module_name").map(|module| self.text(module));
        if let (Some(from), Some(_)) = (from, statement.child_of_kind("wildcard_import")) {
            self.outline.globs.push(Glob { module: Reference::module(from), binds: true, reexports: true });
        }
        for entry in statement.fields("name") {
            let name = self.text(entry.field("name").unwrap_or(entry));
            let alias = entry.field("alias").map(|alias| self.text(alias));
            let package = name.split('.').next().unwrap_or(name);
            let (local, target) = match (from, alias) {
                (Some(from), _) => (alias.unwrap_or(name), Reference::module(from).member(name)),
                (None, Some(alias)) => (alias, Reference::module(name)),
                (None, None) => (package, Reference::module(package)),
            };
            let is_global = matches!(self.place, Place::Module);
            if is_global && (alias == Some(name) || self.is_package && from.is_some_and(is_own_module)) {
                self.offered.extend(Some(local).filter(|local| !local.starts_with('_')));
            }
            if !is_global {
                self.bind(local, target.clone(), None);
            }
            self.outline.imports.push(Import {
                local: is_global.then(|| local.into()),
                target,
                line: entry.line(),
            });
        }
    }

    /// Notes the strings that are assigned or added to `__all__`.
    fn offer(&mut self, names: Node) {
        match names.kind() {
            "string_content" => _ = self.offered.insert(self.text(names)),
            _ => names.parts().into_iter().for_each(|part| self.offer(part)),
        }
    }

    fn finish(self) -> Outline {
        let Self { mut outline, offered, .. } = self;
        for declaration in &mut outline.declarations {
            if offered.contains(&*declaration.name) {
                declaration.visibility = Visibility::Public;
            }
        }
        publish_inherited_members(&mut outline.declarations);
        outline.is_open |= outline.declarations.iter().any(|declaration| declaration.name == "__getattr__");
        outline.export_public_declarations();
        for import in &outline.imports {
            if let Some(name) = import.local.clone().filter(|local| offered.contains(&**local)) {
                outline.exports.push(Export { name, target: import.target.clone() });
            }
        }
        let mut seen = HashSet::new();
        outline.exports.retain(|export| seen.insert(export.name.clone()));
        outline
    }
}

/// A private class's methods are public in each public class that inherits them.
fn publish_inherited_members(declarations: &mut [Declaration]) {
    let mut inherited = HashSet::new();
    // A base is written above its heirs.
    for class in declarations.iter().rev() {
        if class.is_public() || inherited.contains(&class.name) {
            inherited.extend(class.bases.iter().filter_map(Reference::last_name).map(String::from));
        }
    }
    for member in declarations {
        if let Some((class, name)) = member.name.split_once('.')
            && inherited.contains(class)
            && member.visibility == Visibility::Private
        {
            member.visibility = visibility_of(name);
        }
    }
}

fn is_own_module(from: &str) -> bool {
    /// What a package's `__init__.py` takes from these, it takes for its own use.
    const HELPERS: &[&str] = &[
        "typing",
        "typing_extensions",
        "collections",
        "dataclasses",
        "functools",
        "importlib",
        "os",
        "pathlib",
    ];
    !HELPERS.contains(&from.split('.').next().unwrap_or(from))
}

fn visibility_of(declared: &str) -> Visibility {
    let (owners, name) = declared.rsplit_once('.').unwrap_or(("", declared));
    if name.starts_with("__") && name.ends_with("__") && !owners.is_empty() && name != "__init__" {
        return Visibility::Inherited;
    }
    let is_private = |name: &str| name.starts_with('_') && name != "__init__";
    Visibility::public_if(!is_private(name) && !owners.split('.').any(is_private))
}

/// The grammar takes no default on a type parameter, so `class Box[T = int]` reads as `Box[T , int]`.
fn respell(text: &str) -> String {
    let respell_line = |line: &str| {
        let Some((before, _)) = line.split_once('[') else { return line.into() };
        let words: Vec<&str> = before.split_whitespace().collect();
        if !matches!(words[..], [.., "def" | "class" | "type", name] if !name.contains('(')) {
            return line.into();
        }
        let mut depth = 0;
        let end = line.find(|c| {
            depth += i32::from(c == '[') - i32::from(c == ']');
            c == ']' && depth == 0
        });
        let (heading, rest) = line.split_at(end.unwrap_or(0));
        heading.replace('=', ",") + rest
    };
    text.split_inclusive('\n').map(respell_line).collect()
}
