"""`cargo check` on a copy of the crate, with its unit tests where they need no other crate."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from model import Diagnostic, Point, Reference, sources_of
from mutate import Edit
from syntax import (
    attributed_item,
    definitions,
    descendants,
    parse,
    start_with_attributes,
    text_of,
)

OTHER_TARGETS = re.compile(
    r"^\[+((target\..*\.)?dev-dependencies|test|bench|example|bin)\b.*\n((?!\[).*\n)*", re.MULTILINE
)


def check(crate: Path, cache: Path) -> Iterator[tuple[dict[str, Any], Diagnostic]]:
    command = ["cargo", "check", "--lib", "--profile=test", "--message-format=json", "--jobs=1"]
    settings = {"CARGO_TARGET_DIR": str(cache / "target"), "RUSTFLAGS": "-Awarnings --force-warn=deprecated"}
    done = subprocess.run(
        command, cwd=crate, env=os.environ | settings, capture_output=True, text=True, check=False
    )
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    messages = [
        line["message"]
        for line in lines
        if line.get("manifest_path") == str(crate / "Cargo.toml") and "message" in line
    ]
    if done.returncode != 0 and not any(message["level"] == "error" for message in messages):
        raise SystemExit(f"cargo check failed in {crate}:\n{done.stderr}")
    for message in messages:
        for span in (span for span in message["spans"] if span["is_primary"]):
            start = Point(span["line_start"] - 1, span["column_start"] - 1)
            end = Point(span["line_end"] - 1, span["column_end"] - 1)
            yield message, Diagnostic(os.path.normpath(span["file_name"]), start, end, message["message"])


def errors_in(crate: Path, cache: Path) -> list[Diagnostic]:
    return [found for message, found in check(crate, cache) if message["level"] == "error"]


def keep_what_compiles(repo: Path, cache: Path) -> None:
    """Cargo stops at a library that fails, so it could confirm no alarm in the targets that use it."""
    for folder in ("tests", "examples", "benches", "src/bin"):
        shutil.rmtree(repo / folder, ignore_errors=True)
    for file in ("src/main.rs", "Cargo.lock", "Cargo.toml.orig"):
        (repo / file).unlink(missing_ok=True)
    manifest = repo / "Cargo.toml"
    manifest.write_text(OTHER_TARGETS.sub("", manifest.read_text()) + "\n[workspace]\n")
    for _ in range(5):
        if not (errors := errors_in(repo, cache)):
            return
        for path in {error.path for error in errors}:
            (repo / path).write_bytes(without_tests((repo / path).read_bytes()))
    raise SystemExit(f"{repo} does not compile: {errors[0]}")


def without_tests(source: bytes) -> bytes:
    """A file with no item marked as a test is a test module as a whole."""
    marks = [node for node in descendants(parse("rust", source)) if node.type == "attribute_item"]
    edits: list[Edit] = []
    for item in (
        attributed_item(mark) for mark in marks if re.match(r"#\[(test\]|cfg\((all\()?test\b)", text_of(mark))
    ):
        if not edits or edits[-1].end < item.end_byte:
            edits.append(Edit(start_with_attributes(item), item.end_byte, ""))
    for edit in reversed(edits):
        source = edit.apply(source)
    return source if edits else b""


class Cargo:
    def __init__(self, repo: Path, cache: Path) -> None:
        self.cache = cache
        self.crate = cache / "mutated" / repo.name
        self.sources = sources_of(repo, "rust")
        shutil.rmtree(self.crate, ignore_errors=True)
        shutil.copytree(repo, self.crate, ignore=shutil.ignore_patterns(".git"), copy_function=shutil.copy)
        self.named_at = self.find_references()

    def find_references(self) -> dict[Reference, list[Reference]]:
        """Marks every function as deprecated: rustc then warns wherever one is named."""
        marked: list[Reference] = []
        for path, source in self.sources.items():
            for definition in reversed(definitions("rust", path, source)):
                node = definition.function
                if not definition.owner and b"#[deprecated" not in source[definition.start : node.start_byte]:
                    mark = f'#[deprecated = "mark {len(marked)}"] '
                    source = Edit(node.start_byte, node.start_byte, mark).apply(source)
                    marked.append(Reference(path, Point(*definition.name.start_point)))
            (self.crate / path).write_bytes(source)
        found = defaultdict(list)
        for _, warning in check(self.crate, self.cache):
            if number := re.search(r": mark (\d+)$", warning.message):
                row = self.sources[warning.path].decode().split("\n")[warning.end.row]
                last_word = re.sub(r"\w+$", "", row[: warning.end.column])
                found[marked[int(number[1])]].append(
                    Reference(warning.path, Point(warning.end.row, len(last_word)))
                )
        for path, source in self.sources.items():
            (self.crate / path).write_bytes(source)
        return found

    def errors(self, files: list[str], edit: tuple[str, str] | None) -> list[Diagnostic]:
        if not edit:
            return errors_in(self.crate, self.cache)
        path, text = edit
        (self.crate / path).write_text(text)
        found = errors_in(self.crate, self.cache)
        (self.crate / path).write_bytes(self.sources[path])
        return found

    def references(self, definition: Reference) -> list[Reference]:
        return self.named_at.get(definition, [])

    def close(self) -> None:
        shutil.rmtree(self.crate)
