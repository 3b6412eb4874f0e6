"""The mutations. Each keeps every line at its number, so that errors before and after compare."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from model import Language
from syntax import Definition, field, text_of
from tree_sitter import Node


class Spelling(NamedTuple):
    required: str
    optional: str
    other_type: str
    statement: str
    nothing: str = ""


# `never` and `slice` make an error of an argument that lands on the new parameter by its position.
SPELLINGS: dict[Language, Spelling] = {
    "typescript": Spelling("added: never", "added?: number", ": symbol", "void 0;"),
    "python": Spelling("added: slice", "added: int = 0", "complex", "print(); ", nothing="pass"),
    "go": Spelling("added int", "added ...int", "complex64", "_ = 0;"),
    "rust": Spelling("added: u8", "", "i128", "let _ = 0;"),
}


class Edit(NamedTuple):
    start: int
    end: int
    text: str

    def apply(self, source: bytes) -> bytes:
        lines = b"\n" * source.count(b"\n", self.start, self.end)
        return source[: self.start] + self.text.encode() + lines + source[self.end :]


Mutation = Callable[[Definition, Spelling], Edit | None]


def all_parameters(definition: Definition) -> list[Node]:
    listed = field(definition.function, "parameters")
    return [node for node in listed.named_children if "comment" not in node.type] if listed else []


def is_receiver(node: Node) -> bool:
    return node.type == "self_parameter" or text_of(node).split(":")[0] in ("self", "cls", "this", "mut self")


def is_rest(node: Node) -> bool:
    return "variadic" in node.type or text_of(node).startswith(("*", "..."))


def is_optional(node: Node) -> bool:
    return node.type == "optional_parameter" or field(node, "value") is not None


def insert_parameter(definition: Definition, after: list[Node], text: str) -> Edit | None:
    if after:
        return Edit(after[-1].end_byte, after[-1].end_byte, f", {text}")
    if not (listed := field(definition.function, "parameters")):
        return None
    return Edit(
        listed.start_byte + 1, listed.start_byte + 1, f"{text}, " if all_parameters(definition) else text
    )


def add_required(definition: Definition, spelling: Spelling) -> Edit | None:
    leading = []
    for node in all_parameters(definition):
        if is_rest(node) or is_optional(node):
            break
        leading.append(node)
    return insert_parameter(definition, leading, spelling.required)


def add_optional(definition: Definition, spelling: Spelling) -> Edit | None:
    listed = all_parameters(definition)
    if not spelling.optional or any(map(is_rest, listed)):
        return None
    return insert_parameter(definition, listed, spelling.optional)


def drop_parameter(definition: Definition, _: Spelling) -> Edit | None:
    listed = all_parameters(definition)
    if not listed or is_receiver(listed[-1]):
        return None
    last = listed[-1]
    if len(names := last.children_by_field_name("name")) > 1:
        return Edit(names[-2].end_byte, names[-1].end_byte, "")
    if len(listed) > 1 and listed[-2].type == "keyword_separator":
        last = listed[-2]
    return Edit(last.start_byte, last.parent.end_byte - 1, "") if last.parent else None


def rename(definition: Definition, _: Spelling) -> Edit | None:
    end = definition.name.end_byte
    return None if definition.is_constructor else Edit(end, end, "2x")


def remove(definition: Definition, spelling: Spelling) -> Edit | None:
    return None if definition.is_constructor else Edit(definition.start, definition.end, spelling.nothing)


def change_type(definition: Definition, spelling: Spelling) -> Edit | None:
    types = (field(node, "type") for node in all_parameters(definition) if not is_receiver(node))
    written = next(filter(None, types), None)
    return Edit(*written.byte_range, spelling.other_type) if written else None


def edit_body(definition: Definition, spelling: Spelling) -> Edit | None:
    body = field(definition.function, "body")
    if body and text_of(body).startswith("{"):
        return Edit(body.start_byte + 1, body.start_byte + 1, spelling.statement)
    if (
        body
        and body.type == "block"
        and body.children[0].type in ("expression_statement", "return_statement")
    ):
        return Edit(body.start_byte, body.start_byte, spelling.statement)
    return None


BREAKING: dict[str, Mutation] = {
    "new required parameter": add_required,
    "dropped parameter": drop_parameter,
    "rename": rename,
    "removal": remove,
}
HARMLESS: dict[str, Mutation] = {
    "new optional parameter": add_optional,
    "changed type": change_type,
    "body edit": edit_body,
}
