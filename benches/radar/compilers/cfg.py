"""Which lines of a crate rustc never sees, as a `#[cfg]` leaves them out of this build."""

from __future__ import annotations

import json
import re
from pathlib import Path

from model import Site, run, sources_of
from syntax import attributed_item, descendants, field, parse, text_of
from tree_sitter import Node


def unchecked_lines(crate: Path) -> set[Site]:
    graph = json.loads(run("cargo", "metadata", "--format-version=1", cwd=crate))["resolve"]
    features = next(node["features"] for node in graph["nodes"] if node["id"] == graph["root"])
    active = {
        "test",
        *run("rustc", "--print=cfg", cwd=crate).split(),
        *(f'feature="{name}"' for name in features),
    }

    sources = sources_of(crate, "rust")
    unchecked: set[Site] = set()
    for path, source in sources.items():
        for mark in descendants(parse("rust", source)):
            is_mark = mark.type.endswith("attribute_item")
            condition = is_mark and re.fullmatch(r"#!?\[cfg\((.*)\)\]", "".join(text_of(mark).split()))
            if not condition or holds(condition[1], active):
                continue
            item = attributed_item(mark) if mark.type == "attribute_item" else mark.parent or mark
            unchecked |= {Site(path, row + 1) for row in range(item.start_point.row, item.end_point.row + 1)}
            for file in filter(re.compile(files_pattern(path, item)).fullmatch, sources):
                unchecked |= {Site(file, row + 1) for row in range(sources[file].count(b"\n") + 1)}
    return unchecked


def holds(condition: str, active: set[str]) -> bool:
    """Replaces each name by its truth, then works outwards from the innermost brackets."""
    condition = re.sub(r'\b\w+\b(="[^"]*")?(?!\()', lambda name: str(int(name[0] in active)), condition)
    while call := re.search(r"(all|any|not)\(([01,]*)\)", condition):
        truth = {"all": "0" not in call[2], "any": "1" in call[2], "not": "0" in call[2]}[call[1]]
        condition = condition.replace(call[0], str(int(truth)))
    return condition == "1"


def files_pattern(path: str, item: Node) -> str:
    """Matches the files that go when this item does."""
    if item.type != "mod_item" or field(item, "body"):
        return ""
    folder = re.sub(r"(/(mod|lib))?\.rs$", "", path)
    return re.escape(f"{folder}/{text_of(field(item, 'name'))}") + r"(\.rs|/.*)"
