//! C#.

use tree_sitter::Node;

use super::modules::Namespaces;
use super::{Dialect, Reader, wrapper_method};
use crate::code::languages::syntax::{self, Syntax};
use crate::code::lexemes::{Lexing, Quote};
use crate::code::{
    Arguments, Constructor, Declaration, Glob, Import, Kind, Language, Outline, Reference, Unit, Unreadable,
    Visibility,
};
use crate::protocol::{Parameter, Passing, Signature};

pub const CSHARP: Language = Language {
    modules: Some(|| Box::new(Namespaces)),
    unit: Unit::Namespace("namespace"),
    is_all_classes: true,
    repeats_imports: true,
    has_extension_methods: true,
    constructor: Constructor::TypeName,
    wrapper_method,
    lexing: Lexing { quote, ..Lexing::PLAIN },
    ..Language::plain("csharp", &["cs"], |_, text, _| read(text))
};

fn quote(before: &str, rest: &[u8]) -> Option<Quote> {
    let is_verbatim = rest.starts_with(b"\"") && before.trim_end_matches('$').ends_with('@');
    if is_verbatim { Some(Quote::Raw("\"")) } else { Quote::plain_or_triple(before, rest) }
}

fn read(text: &str) -> Result<Outline, Unreadable> {
    let tree = syntax::parse(tree_sitter_c_sharp::LANGUAGE, text)?;
    let mut outline = Reader::<CSharp>::read(text, tree.root_node());
    // The namespaces around the file's own come before those that it is `using`.
    let around = std::iter::successors(outline.package.as_deref(), |inner| {
        (!inner.is_empty()).then(|| inner.rsplit_once('.').map_or("", |(outer, _)| outer))
    });
    let around: Vec<Glob> = around
        .skip(1)
        .map(|name| Glob { module: Reference::module(name), binds: true, reexports: false })
        .collect();
    outline.globs.splice(..0, around);
    Ok(outline)
}

struct CSharp;

fn has_modifier(source: &str, declaration: Node, word: &str) -> bool {
    declaration.parts().into_iter().any(|part| part.kind() == "modifier" && part.text(source) == word)
}

impl Dialect for CSharp {
    const COMPONENT: Kind = Kind::Accessor;

    fn special(reader: &mut Reader<Self>, node: Node) -> Option<Reference> {
        match node.kind() {
            "identifier" => return Some(reader.identifier(node)),
            "generic_name" | "qualified_name" => return Some(reader.value_of_type(node)),
            "predefined_type" => return Some(Reference::foreign()),
            "member_access_expression" | "conditional_access_expression" | "member_binding_expression" => {
                return Some(reader.access(node, None));
            }
            "invocation_expression" => return Some(reader.invocation(node)),
            "object_creation_expression" => return Some(reader.creation(node, node.field("type")?)),
            "await_expression" => return Some(reader.walk_last(node).unwrapped()),
            "postfix_unary_expression" => return Some(reader.walk_last(node)),
            "element_access_expression" => {
                reader.walk_field(node, "subscript");
                return Some(reader.walk_field(node, "expression").unwrapped());
            }
            "as_expression" => {
                reader.walk_field(node, "left");
                return Some(reader.value_of_field_type(node, "right"));
            }
            "namespace_declaration" | "file_scoped_namespace_declaration" => reader.namespace(node),
            "using_directive" => reader.using(node),
            "field_declaration" | "event_field_declaration" => {
                reader.variables(node.child_of_kind("variable_declaration")?, Some(node))
            }
            "variable_declaration" => reader.variables(node, None),
            "property_declaration" => reader.property(node),
            "delegate_declaration" => {
                let declared = reader.declaration(reader.text(node.field("name")?), Kind::Type, node);
                reader.outline.declarations.extend(declared);
            }
            "local_function_statement" => {
                reader.bind(node.field("name"), Reference::foreign());
                reader.body(|reader| reader.method(node, Kind::Function));
            }
            "foreach_statement" => reader.each(node, "left", "right"),
            "declaration_pattern" | "declaration_expression" | "catch_declaration" => {
                let value = reader.value_of_field_type(node, "type");
                reader.bind(node.field("name"), value);
            }
            "constructor_initializer" => {
                let arguments = reader.arguments(node);
                reader.delegate(node, node.child_of_kind("base").is_some(), arguments);
            }
            "base_list" => {
                let arguments =
                    reader.arguments(node.child_of_kind("primary_constructor_base_type").unwrap_or(node));
                reader.delegate(node, true, Some(arguments?));
            }
            // The left side of `new T { Name = x }` is a member of `T`, and no name in scope.
            "assignment_expression" if node.field("left")?.kind() == "identifier" => {
                _ = reader.walk_field(node, "right")
            }
            "enum_member_declaration" | "attribute_list" => {}
            _ => return None,
        }
        Some(Reference::unknown())
    }

    fn type_name<'t>(reader: &mut Reader<Self>, node: Node<'t>) -> (Reference, Vec<Node<'t>>) {
        let (Some(qualifier), Some(last)) = (node.field("qualifier"), node.field("name")) else {
            let is_named = matches!(node.kind(), "identifier" | "generic_name");
            let (name, arguments) = split_generic(node);
            return (
                if is_named { reader.types.lookup(reader.text(name)) } else { Reference::foreign() },
                arguments,
            );
        };
        let (name, arguments) = split_generic(last);
        (Self::type_name(reader, qualifier).0.member(reader.text(name)), arguments)
    }

    fn parameters(reader: &mut Reader<Self>, list: Node) -> Signature {
        let mut signature = Signature::default();
        // The grammar puts a `params` parameter's type and name on the list itself.
        for parameter in list.parts().into_iter().filter(|part| part.kind() == "parameter").chain([list]) {
            let Some(name) = parameter.field("name") else { continue };
            let value = reader.value_of_field_type(parameter, "type");
            reader.bind(Some(name), value);
            if has_modifier(reader.source, parameter, "this") {
                signature.takes_receiver = true;
                continue;
            }
            let is_rest = parameter == list || has_modifier(reader.source, parameter, "params");
            let passing = if is_rest { Passing::Rest } else { Passing::PositionOrKeyword };
            signature.parameters.push(Parameter::new(
                reader.text(name),
                passing,
                parameter.child_of_kind("=").is_some(),
            ));
        }
        signature
    }

    fn visibility(source: &str, declaration: Node) -> Visibility {
        let has = |word| has_modifier(source, declaration, word);
        if has("override") || declaration.child_of_kind("explicit_interface_specifier").is_some() {
            return Visibility::Inherited;
        }
        let around = declaration.parent().and_then(|body| body.parent()).map_or("", |around| around.kind());
        let is_private_by_default =
            matches!(around, "class_declaration" | "struct_declaration" | "record_declaration");
        Visibility::public_if(
            has("public")
                || has("internal")
                || has("protected")
                || !(is_private_by_default || has("private") || has("file")),
        )
    }

    fn bases(declaration: Node) -> Vec<Node> {
        let listed = declaration.child_of_kind("base_list").into_iter().flat_map(Syntax::parts);
        let types = listed.filter(|part| part.kind() != "argument_list");
        types
            .map(|part| {
                part.field("type").filter(|_| part.kind() == "primary_constructor_base_type").unwrap_or(part)
            })
            .collect()
    }

    fn fields(member: Node) -> Vec<Node> {
        let variables = member.child_of_kind("variable_declaration").into_iter().flat_map(Syntax::parts);
        let named = variables
            .chain([member])
            .filter(|one| matches!(one.kind(), "variable_declarator" | "property_declaration"));
        named.filter_map(|one| one.field("name")).collect()
    }

    fn is_partial(source: &str, declaration: Node) -> bool {
        has_modifier(source, declaration, "partial")
    }
}

/// `Name<A, B>` as its name and its type arguments.
fn split_generic(node: Node) -> (Node, Vec<Node>) {
    match (node.kind(), &node.parts()[..]) {
        ("generic_name", [name, arguments]) => (*name, arguments.parts()),
        _ => (node, Vec::new()),
    }
}

impl Reader<'_, CSharp> {
    fn namespace(&mut self, node: Node) {
        let Some(name) = node.field("name") else { return };
        self.outline.package = match self.outline.package.take() {
            Some(outer) if self.outline.declarations.is_empty() => {
                Some(format!("{outer}.{}", self.text(name)))
            }
            first => first.or_else(|| Some(self.text(name).into())),
        };
        node.parts().into_iter().filter(|part| *part != name).for_each(|part| _ = self.walk(part));
    }

    fn using(&mut self, node: Node) {
        let Some(written) = node.parts().pop() else { return };
        let name = self.text(written).trim_start_matches("global::");
        let (namespace, last) = name.rsplit_once('.').unwrap_or(("", name));
        let named = Reference::module(namespace).member(last);
        match node.field("name").filter(|alias| *alias != written) {
            Some(alias) => self.outline.imports.push(Import {
                local: Some(self.text(alias).into()),
                target: named,
                line: node.line(),
            }),
            None => {
                let module =
                    if node.child_of_kind("static").is_some() { named } else { Reference::module(name) };
                self.outline.globs.push(Glob { module, binds: true, reexports: false });
            }
        }
    }

    fn variables(&mut self, node: Node, member: Option<Node>) {
        let written = self.value_of_field_type(node, "type");
        for variable in node.parts().into_iter().filter(|part| part.kind() == "variable_declarator") {
            let name = variable.field("name");
            let first = match (variable.parts().pop().filter(|last| Some(*last) != name), node.field("type"))
            {
                (Some(new), Some(type_name)) if new.kind() == "implicit_object_creation_expression" => {
                    self.creation(new, type_name)
                }
                (Some(first), _) => self.walk(first),
                (None, _) => Reference::unknown(),
            };
            self.variable(name, &written, first, member);
        }
    }

    fn property(&mut self, node: Node) {
        let value = self.value_of_field_type(node, "type");
        let declared =
            node.field("name").and_then(|name| self.declaration(self.text(name), Kind::Accessor, node));
        self.outline.declarations.extend(declared.map(|declared| Declaration { value, ..declared }));
        self.body(|reader| ["accessors", "value"].map(|field| reader.walk_field(node, field)));
    }

    fn arguments(&mut self, call: Node) -> Option<Arguments> {
        let mut arguments = Arguments::default();
        for argument in call.child_of_kind("argument_list")?.parts() {
            match argument.field("name") {
                Some(keyword) => arguments.keywords.push(self.text(keyword).into()),
                None => {
                    // A named argument before one that is not named stands in its own position.
                    arguments.positional += arguments.keywords.drain(..).count() + 1;
                }
            }
            self.walk_last(argument);
        }
        Some(arguments)
    }

    /// `a.b`, or `a?.b`, called with `arguments` or not.
    fn access(&mut self, node: Node, arguments: Option<Arguments>) -> Reference {
        /// Stands for the `a` of `a?.b` while what follows it is read.
        const CONDITION: &str = "?";
        let receiver = match node.kind() {
            "conditional_access_expression" => {
                let receiver = self.walk_field(node, "condition");
                return self.scoped(|reader| {
                    reader.values.bind(CONDITION, receiver);
                    match node.parts().pop() {
                        Some(rest) if rest.kind() == "member_binding_expression" => {
                            reader.access(rest, arguments)
                        }
                        _ => reader.walk_last(node),
                    }
                });
            }
            "member_binding_expression" => {
                self.values.local(CONDITION).cloned().unwrap_or_else(Reference::unknown)
            }
            _ => self.walk_field(node, "expression"),
        };
        let Some((name, type_arguments)) = node.field("name").map(split_generic) else {
            return Reference::unknown();
        };
        type_arguments.into_iter().for_each(|written| _ = self.value_of_type(written));
        let target = receiver.member(self.text(name));
        self.note(&target, name, arguments);
        target
    }

    fn invocation(&mut self, node: Node) -> Reference {
        let (Some(callee), arguments) = (node.field("function"), self.arguments(node)) else {
            return Reference::unknown();
        };
        let (name, type_arguments) = split_generic(callee);
        type_arguments.into_iter().for_each(|written| _ = self.value_of_type(written));
        let target = match name.kind() {
            "member_access_expression" | "conditional_access_expression" | "member_binding_expression" => {
                self.access(callee, arguments)
            }
            "identifier" if self.values.local(self.text(name)).is_none() => {
                let target = self.unqualified_method(self.text(name));
                self.note(&target, name, arguments);
                target
            }
            _ => self.walk(callee),
        };
        target.called()
    }

    fn creation(&mut self, node: Node, written: Node) -> Reference {
        let arguments = self.arguments(node).unwrap_or_default();
        node.child_of_kind("initializer_expression").into_iter().for_each(|members| self.walk_parts(members));
        self.use_type(written, Some(arguments))
    }
}
