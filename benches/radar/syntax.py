"""Finds the definitions to mutate, and the use that a compiler's error belongs to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter
import tree_sitter_go
import tree_sitter_python
import tree_sitter_rust
import tree_sitter_typescript
from model import BrokenUse, Diagnostic, Language
from tree_sitter import Node

GRAMMARS = {
    "typescript": tree_sitter_typescript.language_typescript,
    "python": tree_sitter_python.language,
    "go": tree_sitter_go.language,
    "rust": tree_sitter_rust.language,
}
CALLS = {"call", "call_expression", "new_expression"}
CONSTRUCTORS = {"constructor", "__init__"}


@dataclass
class Definition:
    path: str
    owner: str | None
    name: Node
    public: bool
    # The node with the parameters and the body.
    function: Node
    # With its decorators, attributes and `export`.
    start: int
    end: int

    @property
    def symbol(self) -> str:
        return f"{self.owner}.{text_of(self.name)}" if self.owner else text_of(self.name)

    @property
    def is_constructor(self) -> bool:
        return text_of(self.name) in CONSTRUCTORS

    @property
    def called_as(self) -> str:
        return self.owner if self.owner and self.is_constructor else text_of(self.name)


def parse(language: Language, source: bytes) -> Node:
    return tree_sitter.Parser(tree_sitter.Language(GRAMMARS[language]())).parse(source).root_node


def text_of(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def members(node: Node) -> list[Node]:
    body = field(node, "body")
    return body.named_children if body else []


def descendants(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(reversed(node.children))


def definitions(language: Language, path: str, source: bytes) -> list[Definition]:
    """Leaves out a name with several definitions, such as overloads: mutating one changes nothing."""
    finders = {"typescript": in_typescript, "python": in_python, "go": in_go, "rust": in_rust}
    found = list(finders[language](path, parse(language, source)))
    count = Counter(definition.symbol for definition in found)
    return [
        definition
        for definition in found
        if count[definition.symbol] == 1
        and field(definition.function, "body")
        and field(definition.function, "parameters")
    ]


def in_typescript(path: str, root: Node) -> Iterator[Definition]:
    listed = {text_of(field(node, "name")) for node in descendants(root) if node.type == "export_specifier"}
    listed |= {text_of(field(node, "value")) for node in root.named_children}
    for whole in root.named_children:
        node = field(whole, "declaration") or whole
        if node.type == "lexical_declaration" and node.named_child_count == 1:
            node = node.named_children[0]
        if not (name := field(node, "name")):
            continue
        public = whole.type == "export_statement" or text_of(name) in listed
        if "class" not in node.type:
            function = field(node, "value") or node
            yield Definition(path, None, name, public, function, whole.start_byte, whole.end_byte)
            continue
        for member in members(node) if public else []:
            if member.type in ("method_definition", "method_signature") and (method := field(member, "name")):
                words = {text_of(child) for child in member.children}
                if method.type != "computed_property_name" and not words & {"get", "set", "protected"}:
                    visible = "private" not in words and not text_of(method).startswith("#")
                    yield Definition(path, text_of(name), method, visible, member, *member.byte_range)


def in_python(path: str, root: Node, owner: str | None = None) -> Iterator[Definition]:
    for whole in members(root) if owner else root.named_children:
        node = field(whole, "definition") or whole
        if not (name := field(node, "name")):
            continue
        word = text_of(name)
        if node.type == "class_definition" and not owner and not word.startswith("_"):
            yield from in_python(path, node, word)
        elif node.type == "function_definition" and (word == "__init__" or not word.endswith("__")):
            public = word == "__init__" or not word.startswith("_")
            yield Definition(path, owner, name, public, node, *whole.byte_range)


def in_go(path: str, root: Node) -> Iterator[Definition]:
    for node in root.named_children:
        if node.type in ("function_declaration", "method_declaration") and (name := field(node, "name")):
            receiver = field(node, "receiver")
            owner = first_type_in(receiver) if receiver else None
            yield Definition(path, owner, name, text_of(name)[0].isupper(), node, *node.byte_range)


def in_rust(path: str, root: Node, owner: str | None = None) -> Iterator[Definition]:
    for node in members(root) if owner else root.named_children:
        if node.type == "impl_item" and not field(node, "trait") and (target := field(node, "type")):
            if name_of_type := first_type_in(target):
                yield from in_rust(path, node, name_of_type)
        elif node.type == "function_item" and (name := field(node, "name")):
            public = node.children[0].type == "visibility_modifier"
            yield Definition(path, owner, name, public, node, start_with_attributes(node), node.end_byte)


def first_type_in(node: Node) -> str | None:
    return next((text_of(part) for part in descendants(node) if part.type == "type_identifier"), None)


def start_with_attributes(node: Node) -> int:
    while (before := node.prev_sibling) and before.type in (
        "attribute_item",
        "line_comment",
        "block_comment",
    ):
        if text_of(before).startswith("//!"):
            break
        node = before
    return node.start_byte


def attributed_item(node: Node) -> Node:
    while node.type in ("attribute_item", "line_comment", "block_comment") and node.next_sibling:
        node = node.next_sibling
    return node


def callee_name(call: Node) -> Node | None:
    node = field(call, "function") or field(call, "constructor")
    while node and node.child_count:
        parts = (field(node, name) for name in ("property", "attribute", "field", "name", "function"))
        node = next(filter(None, parts), None)
    return node


def use_at(root: Node, error: Diagnostic, names: set[str]) -> BrokenUse | None:
    """Compilers put an error on the name, on an argument or on the closing bracket."""

    def use(name: Node, whole: Node) -> BrokenUse:
        return BrokenUse(error.path, name.start_point.row + 1, whole.start_point.row + 1, error.message)

    node = root.descendant_for_point_range(error.start, error.end)
    while node:
        if node.type in CALLS and (name := callee_name(node)) and text_of(name) in names:
            return use(name, node)
        node = node.parent
    for leaf in descendants(root):
        on_its_line = leaf.start_point.row in (error.start.row, error.end.row)
        if on_its_line and leaf.type.endswith("identifier") and text_of(leaf) in names:
            return use(leaf, leaf)
    return None
