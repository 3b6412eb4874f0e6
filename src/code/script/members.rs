//! Functions, and the members of classes, interfaces and object literals.

use oxc_ast::ast::{
    self, Class, ClassElement, Expression, FormalParameters, MethodDefinition, MethodDefinitionKind,
    ObjectExpression, PropertyKey, PropertyKind, Statement, TSAccessibility, TSInterfaceDeclaration,
    TSMethodSignatureKind, TSSignature, TSType, TSTypeAnnotation, TSTypeParameterDeclaration,
};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::ScopeFlags;

use super::declarations::{Reader, Slot};
use super::range;
use super::references::Evidence;
use crate::code::{Declaration, Kind, Reference, Visibility};
use crate::protocol::{Parameter, Passing, Signature};

/// What functions, arrows, method signatures and function types have in common.
pub struct Callable<'n, 'a> {
    type_parameters: Option<&'n TSTypeParameterDeclaration<'a>>,
    parameters: &'n FormalParameters<'a>,
    result: Option<&'n TSTypeAnnotation<'a>>,
    body: Option<&'n ast::FunctionBody<'a>>,
    /// The body of `() => expression`.
    expression: Option<&'n Expression<'a>>,
    is_async: bool,
}

impl<'n, 'a> Callable<'n, 'a> {
    fn bodiless(
        type_parameters: Option<&'n TSTypeParameterDeclaration<'a>>,
        parameters: &'n FormalParameters<'a>,
        result: Option<&'n TSTypeAnnotation<'a>>,
    ) -> Self {
        Self { type_parameters, parameters, result, body: None, expression: None, is_async: false }
    }

    pub fn from(function: &'n ast::Function<'a>) -> Self {
        let head = Self::bodiless(
            function.type_parameters.as_deref(),
            &function.params,
            function.return_type.as_deref(),
        );
        Self { body: function.body.as_deref(), is_async: function.r#async, ..head }
    }

    fn from_arrow(arrow: &'n ast::ArrowFunctionExpression<'a>) -> Self {
        let head =
            Self::bodiless(arrow.type_parameters.as_deref(), &arrow.params, arrow.return_type.as_deref());
        Self {
            body: arrow.get_function_body(),
            expression: arrow.get_expression(),
            is_async: arrow.r#async,
            ..head
        }
    }

    fn head(&self) -> Span {
        let start = self.type_parameters.map_or(self.parameters.span, |list| list.span).start;
        Span::new(start, self.result.map_or(self.parameters.span, |result| result.span).end)
    }

    /// `comment` is the JSDoc above it, which is how JavaScript says that a parameter is optional.
    fn signature(&self, text: &str, comment: &str) -> Signature {
        let name = |pattern: &ast::BindingPattern| {
            pattern.get_identifier_name().map_or("_", |name| name.as_str()).to_owned()
        };
        let written = self.parameters.items.iter().map(|item| {
            let is_void = item
                .type_annotation
                .as_ref()
                .is_some_and(|annotation| admits_void(&annotation.type_annotation));
            let name = name(&item.pattern);
            let is_documented = item.type_annotation.is_none() && documents_as_optional(comment, &name);
            Parameter::new(
                name,
                Passing::Position,
                item.optional || item.initializer.is_some() || is_void || is_documented,
            )
        });
        let rest = match &self.parameters.rest {
            Some(rest) => Some(name(&rest.rest.argument)),
            None => self.reads_arguments(text).then(|| "arguments".into()),
        };
        let rest = rest.map(|name| Parameter::new(name, Passing::Rest, true));
        Signature { parameters: written.chain(rest).collect(), takes_receiver: false }
    }

    fn reads_arguments(&self, text: &str) -> bool {
        struct Finder(bool);
        impl<'a> Visit<'a> for Finder {
            fn visit_identifier_reference(&mut self, name: &ast::IdentifierReference<'a>) {
                self.0 |= name.name == "arguments";
            }
            fn visit_function(&mut self, _: &ast::Function<'a>, _: ScopeFlags) {}
        }
        // TypeScript holds callers to the written parameters all the same.
        let is_typed =
            self.result.is_some() || self.parameters.items.iter().any(|item| item.type_annotation.is_some());
        let mut finder = Finder(false);
        if let Some(body) =
            self.body.filter(|body| !is_typed && body.span.source_text(text).contains("arguments"))
        {
            finder.visit_function_body(body);
        }
        finder.0
    }

    /// The expression that ends it, where that shows a type by itself.
    fn returned(&self) -> Option<&Expression<'a>> {
        let last = self.expression.or_else(|| match self.body?.statements.last()? {
            Statement::ReturnStatement(statement) => statement.argument.as_ref(),
            _ => None,
        });
        let last = match last? {
            Expression::Identifier(name) => self.first_value_of(&name.name)?,
            last => last,
        };
        let shows_type = match last {
            Expression::StaticMemberExpression(member) => {
                matches!(member.object, Expression::ThisExpression(_))
            }
            _ => matches!(last, Expression::NewExpression(_) | Expression::ThisExpression(_)),
        };
        shows_type.then_some(last)
    }

    /// What a constant of its own body is set to.
    fn first_value_of(&self, name: &str) -> Option<&Expression<'a>> {
        let mut constants = self.body?.statements.iter().flat_map(|statement| match statement {
            Statement::VariableDeclaration(variables) if variables.kind.is_const() => {
                &variables.declarations[..]
            }
            _ => &[],
        });
        let constant = constants.find(|one| one.id.get_identifier_name().is_some_and(|own| own == name))?;
        constant.init.as_ref().filter(|_| constant.type_annotation.is_none())
    }

    /// The type that it vouches for, as in `(x): x is User`, if `parameter` is that `x`.
    fn guarded(&self, parameter: &ast::FormalParameter) -> Option<&TSTypeAnnotation<'a>> {
        let TSType::TSTypePredicate(guard) = &self.result?.type_annotation else { return None };
        let ast::TSTypePredicateName::Identifier(subject) = &guard.parameter_name else { return None };
        let is_subject = parameter.pattern.get_identifier_name()?.as_str() == subject.name.as_str();
        guard.type_annotation.as_deref().filter(|_| is_subject)
    }
}

fn comment_above(text: &str, span: Span) -> &str {
    let above = text[..span.start as usize].trim_end().strip_suffix("*/").unwrap_or_default();
    above.rfind("/*").map_or("", |start| &above[start..])
}

/// `@param {T} [name]`, `@param {T} [name=value]` or `@param {T=} name`.
fn documents_as_optional(comment: &str, name: &str) -> bool {
    let starts_with_name = |text: &str| text.split([']', '=', ' ', '\t', '\r', '\n']).next() == Some(name);
    comment.split("@param").skip(1).any(|tag| {
        let mut after_marks = tag.split('[').skip(1).chain(tag.split("=}").skip(1));
        after_marks.any(|text| starts_with_name(text.trim_start()))
    })
}

fn admits_void(written: &TSType) -> bool {
    match written {
        TSType::TSUnionType(union) => union.types.iter().any(admits_void),
        _ => matches!(written, TSType::TSVoidKeyword(_)),
    }
}

/// Computed keys, and keys that would read as a path, name no member.
fn member_slot(owner: &str, key: &PropertyKey, span: Span, access: Option<TSAccessibility>) -> Option<Slot> {
    let name = match key.private_name() {
        Some(name) => format!("#{name}").into(),
        None => key.static_name().filter(|name| !name.contains('.'))?,
    };
    let is_private = key.is_private_identifier() || access == Some(TSAccessibility::Private);
    Some(Slot { visibility: Visibility::public_if(!is_private), ..Slot::new(Some(owner), &name, span) })
}

impl Reader<'_> {
    pub fn callable(&mut self, slot: &Slot, kind: Kind, callable: &Callable, receiver: Option<&Reference>) {
        self.scopes.enter();
        self.scopes.bind("this", receiver.cloned().unwrap_or_else(Reference::unknown));
        self.scopes.bind_type_parameters(callable.type_parameters);
        for item in &callable.parameters.items {
            self.scopes.bind_parameter(item);
        }
        let mut value = self.scopes.held(callable.result, callable.returned());
        if callable.is_async && callable.result.is_none() {
            value = value.wrapped();
        }
        let signature = Some(callable.signature(self.text, comment_above(self.text, slot.span)));
        let passed = |item| match callable.guarded(item) {
            Some(guarded) => vec![self.scopes.annotated(guarded)],
            None => self.scopes.passed_to(item),
        };
        let callbacks = callable.parameters.items.iter().map(passed).collect();
        self.found.push(Declaration {
            head: range(callable.head()),
            signature,
            value,
            callbacks,
            ..slot.declare(kind)
        });
        if let (Kind::Constructor, Some((owner, _))) = (kind, slot.name.rsplit_once('.')) {
            self.fields_of_constructor(owner, callable);
        }
        self.scopes.leave();
    }

    /// A variable, field or property, which is a function, class or namespace if its value is one.
    pub fn value(
        &mut self,
        slot: &Slot,
        annotation: Option<&TSTypeAnnotation>,
        first: Option<&Expression>,
        receiver: Option<&Reference>,
    ) {
        let index = self.found.len();
        match (
            annotation.map(|annotation| &annotation.type_annotation),
            first.map(Expression::get_inner_expression),
        ) {
            (Some(TSType::TSFunctionType(written)), _) => {
                let result = Some(&*written.return_type);
                let callable =
                    Callable::bodiless(written.type_parameters.as_deref(), &written.params, result);
                return self.callable(slot, Kind::Function, &callable, receiver);
            }
            (_, Some(Expression::FunctionExpression(function))) => self.function(slot, function, receiver),
            (_, Some(Expression::ArrowFunctionExpression(arrow))) => {
                self.callable(slot, Kind::Function, &Callable::from_arrow(arrow), receiver);
            }
            (None, Some(Expression::ClassExpression(class))) => self.class(slot, class),
            (None, Some(Expression::ObjectExpression(object))) => self.object(slot, object),
            _ => self.found.push(Declaration {
                value: self.scopes.held(annotation, first),
                ..slot.declare(Kind::Value)
            }),
        }
        // Callers see the annotation or the cast, and not the function behind it.
        let is_cast = matches!(first, Some(Expression::TSAsExpression(_) | Expression::TSTypeAssertion(_)));
        if annotation.is_some() || is_cast {
            self.found[index].signature = None;
        }
    }

    fn object(&mut self, slot: &Slot, object: &ObjectExpression) {
        let receiver = Reference::declared(&slot.name);
        let spreads = object.properties.iter().filter_map(|property| match property {
            ast::ObjectPropertyKind::SpreadProperty(spread) => Some(self.scopes.value(&spread.argument)),
            ast::ObjectPropertyKind::ObjectProperty(_) => None,
        });
        self.found.push(Declaration { bases: spreads.collect(), ..slot.declare(Kind::Type) });
        for property in object.properties.iter().filter_map(|property| property.as_property()) {
            let Some(member) = member_slot(&slot.name, &property.key, property.span, None) else { continue };
            match &property.value {
                value if value.is_function() && property.kind == PropertyKind::Init => {
                    self.value(&member, None, Some(value), Some(&receiver));
                }
                value => self
                    .found
                    .push(Declaration { value: self.scopes.value(value), ..member.declare(Kind::Value) }),
            }
        }
    }

    pub fn class(&mut self, slot: &Slot, class: &Class) {
        let own_type = Reference::declared(&slot.name);
        let base = class.heritage_expression().map(|base| self.scopes.value(base));
        let head_start = class.id.as_ref().map_or(class.span.start, |name| name.span.end);
        let head = range(Span::new(head_start, class.body.span.start));
        self.found.push(Declaration { head, bases: Vec::from_iter(base), ..slot.declare(Kind::Type) });
        self.receivers.insert(class.span.start, own_type.clone());
        self.scopes.enter();
        self.scopes.bind_type_parameters(class.type_parameters.as_deref());
        for element in &class.body.body {
            let receiver = if element.r#static() { own_type.clone() } else { own_type.clone().instance() };
            let key = element.property_key();
            let Some(member) =
                key.and_then(|key| member_slot(&slot.name, key, element.span(), element.accessibility()))
            else {
                continue;
            };
            self.scopes.bind("this", receiver.clone());
            match element {
                ClassElement::MethodDefinition(method) => self.method(&member, method, &receiver),
                ClassElement::PropertyDefinition(field) => {
                    self.value(
                        &member,
                        field.type_annotation.as_deref(),
                        field.value.as_ref(),
                        Some(&receiver),
                    );
                }
                _ => self.found.push(member.declare(Kind::Value)),
            }
        }
        self.scopes.leave();
        let is_constructor = |element: &ClassElement| {
            element.method_definition_kind() == Some(MethodDefinitionKind::Constructor)
        };
        if class.heritage.is_none() && !class.body.body.iter().any(is_constructor) {
            let implied = Slot::new(Some(&slot.name), "constructor", Span::empty(class.span.start));
            self.found.push(Declaration {
                signature: Some(Signature::default()),
                ..implied.declare(Kind::Constructor)
            });
        }
    }

    fn method(&mut self, slot: &Slot, method: &MethodDefinition, receiver: &Reference) {
        let callable = Callable::from(&method.value);
        let kind = if method.kind.is_constructor() { Kind::Constructor } else { Kind::Function };
        let index = self.found.len();
        self.callable(slot, kind, &callable, Some(receiver));
        if method.kind.is_accessor() {
            self.found[index].kind = Kind::Accessor;
            self.found[index].signature = None;
        }
    }

    /// Parameter properties, and `this.name = value` in the constructor's own statements.
    fn fields_of_constructor(&mut self, owner: &str, constructor: &Callable) {
        let properties = constructor.parameters.items.iter().filter(|item| item.has_modifier());
        let properties = properties.filter_map(|item| {
            Some((item.pattern.get_identifier_name()?.as_str(), self.scopes.parameter(item)))
        });
        let assigned = constructor.body.iter().flat_map(|body| &body.statements).filter_map(|statement| {
            let Statement::ExpressionStatement(statement) = statement else { return None };
            let Expression::AssignmentExpression(assignment) = &statement.expression else { return None };
            let target = assignment.left.as_member_expression()?;
            let value = self.scopes.value(&assignment.right);
            // `this.save = this.save.bind(this)` declares nothing new.
            let is_rebinding = matches!(&assignment.right, Expression::CallExpression(call) if call.callee_name() == Some("bind"));
            let is_field = matches!(target.object(), Expression::ThisExpression(_)) && !is_rebinding;
            is_field.then_some((target.static_property_name()?, value))
        });
        let unwritten = Span::empty(constructor.parameters.span.start);
        let fields = properties.chain(assigned).map(|(name, value)| Declaration {
            value,
            ..Slot::new(Some(owner), name, unwritten).declare(Kind::Value)
        });
        let fields: Vec<Declaration> = fields.collect();
        self.found.extend(fields);
    }

    pub fn interface(&mut self, slot: &Slot, interface: &TSInterfaceDeclaration) {
        let bases = interface.extends.iter().map(|base| self.scopes.type_name(&base.type_name)).collect();
        let head = range(Span::new(interface.id.span.end, interface.body.span.start));
        self.found.push(Declaration { head, bases, ..slot.declare(Kind::Type) });
        self.scopes.enter();
        self.scopes.bind_type_parameters(interface.type_parameters.as_deref());
        self.type_members(&slot.name, &interface.body.body);
        self.scopes.leave();
    }

    pub fn type_members(&mut self, owner: &str, members: &[TSSignature]) {
        let receiver = Reference::declared(owner).instance();
        for member in members {
            match member {
                TSSignature::TSPropertySignature(property) => {
                    let Some(slot) = member_slot(owner, &property.key, property.span, None) else { continue };
                    self.value(&slot, property.type_annotation.as_deref(), None, Some(&receiver));
                }
                TSSignature::TSMethodSignature(method) if method.kind == TSMethodSignatureKind::Method => {
                    let Some(slot) = member_slot(owner, &method.key, method.span, None) else { continue };
                    let callable = Callable::bodiless(
                        method.type_parameters.as_deref(),
                        &method.params,
                        method.return_type.as_deref(),
                    );
                    self.callable(&slot, Kind::Function, &callable, Some(&receiver));
                }
                _ => {}
            }
        }
    }
}
