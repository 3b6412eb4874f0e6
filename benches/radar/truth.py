"""Draws the mutations of one package, and asks its compiler what each of them breaks."""

from __future__ import annotations

import itertools
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import compilers
from model import (
    BrokenUse,
    Case,
    Compiler,
    Diagnostic,
    Group,
    Package,
    Point,
    Reference,
    Site,
    sources_of,
)
from mutate import BREAKING, HARMLESS, SPELLINGS, Mutation
from syntax import Definition, definitions, parse, use_at

# Raise it when a change to the benchmark makes stored cases wrong.
FORMAT = 2
TEST_FILE = re.compile(r"_test\.go$|\.d\.ts$|\.(test|spec)\.ts$|(^|/)(tests?|__tests__|_?examples?)[/.]")


def cases_of(
    package: Package, repo: Path, cache: Path, unchecked: set[Site], seed: int, count: int
) -> list[Case]:
    stored = cache / "truth" / f"{package.slug}-seed{seed}-n{count}-v{FORMAT}.json"
    if not stored.exists():
        compiler = compilers.start(package, repo, cache)
        try:
            cases = [asdict(case) for case in Examiner(package, repo, compiler).cases(unchecked, seed, count)]
        finally:
            compiler.close()
        stored.parent.mkdir(exist_ok=True)
        stored.write_text(json.dumps(cases))
    loaded = [Case(**case) for case in json.loads(stored.read_text())]
    for case in loaded:
        case.broken = [BrokenUse(**use) for use in vars(case)["broken"]]
        case.behind_import = [Site(*site) for site in case.behind_import]
    return loaded


class Examiner:
    def __init__(self, package: Package, repo: Path, compiler: Compiler) -> None:
        self.language = package.language
        self.compiler = compiler
        self.sources = sources_of(repo, package.language)
        self.words = {path: set(re.findall(r"\w+", text.decode())) for path, text in self.sources.items()}
        self.old_errors = Counter(map(identity, compiler.errors(list(self.sources), None)))

    def cases(self, unchecked: set[Site], seed: int, count: int) -> Iterator[Case]:
        found = [
            definition
            for path, source in self.sources.items()
            if not TEST_FILE.search(path)
            for definition in definitions(self.language, path, source)
            if Site(path, definition.name.start_point.row + 1) not in unchecked
        ]
        random.Random(seed).shuffle(found)
        # A name that no other file spells can give neither a miss nor a false alarm there.
        shared = [one for one in found if one.public and set(self.spelling(one.called_as)) - {one.path}]
        pools: list[tuple[Group, list[Definition]]] = [
            ("function", [one for one in shared if not one.owner]),
            ("method", [one for one in shared if one.owner]),
        ]
        for group, pool in pools:
            for definition, mutation, text in self.draw(pool, BREAKING, count):
                yield self.examine(group, definition, mutation, text)
        for definition, mutation, text in self.draw(shared, HARMLESS, count * 3 // 4):
            yield Case("harmless", mutation, definition.symbol, definition.path, text, [], [], 0)
        for definition, _, text in self.draw([one for one in found if not one.public], BREAKING, count // 4):
            yield Case("harmless", "private name", definition.symbol, definition.path, text, [], [], 0)

    def draw(
        self, pool: list[Definition], mutations: dict[str, Mutation], count: int
    ) -> Iterator[tuple[Definition, str, str]]:
        """Takes the mutations in turn, and no definition twice until each has had one."""
        kinds = list(mutations.items())
        drawn = (
            (definition, name, edit.apply(self.sources[definition.path]).decode())
            for lap in range(len(kinds))
            for index, definition in enumerate(pool)
            for name, mutation in [kinds[(index + lap) % len(kinds)]]
            if (edit := mutation(definition, SPELLINGS[self.language]))
        )
        return itertools.islice(drawn, count)

    def spelling(self, name: str) -> list[str]:
        return [path for path, words in self.words.items() if name in words]

    def examine(self, group: Group, definition: Definition, mutation: str, text: str) -> Case:
        references = self.compiler.references(Reference(definition.path, Point(*definition.name.start_point)))
        names = {definition.called_as, *map(self.word_at, references)} - {""}
        if definition.is_constructor:
            names |= {"super", "__init__", "cls", *self.subclasses(definition.called_as)}
        files = sorted(
            {path for name in names - {"super", "__init__", "cls"} for path in self.spelling(name)}
        )

        broken: dict[Site, BrokenUse] = {}
        knock_on = 0
        for error in self.new_errors(files, definition.path, text):
            own = error.path == definition.path
            use = use_at(
                parse(self.language, text.encode() if own else self.sources[error.path]), error, names
            )
            if use:
                broken.setdefault(Site(use.path, use.line), use)
            elif not own:
                knock_on += 1

        gone = group == "function" and mutation in ("rename", "removal") and broken
        hidden = sorted({Site(path, at.row + 1) for path, at in references} - set(broken)) if gone else []
        return Case(
            group, mutation, definition.symbol, definition.path, text, [*broken.values()], hidden, knock_on
        )

    def new_errors(self, files: list[str], path: str, text: str) -> Iterator[Diagnostic]:
        old = self.old_errors.copy()
        for error in self.compiler.errors(files, (path, text)):
            old[identity(error)] -= 1
            if old[identity(error)] < 0 and error.path in self.sources:
                yield error

    def word_at(self, reference: Reference) -> str:
        line = self.sources.get(reference.path, b"").decode().split("\n")[reference.at.row :][:1]
        word = re.match(r"\w+", "".join(line)[reference.at.column :])
        return word[0] if word else ""

    def subclasses(self, name: str) -> set[str]:
        """A class with no constructor of its own is built with its parent's."""
        family = [name]
        for parent in family:
            heading = re.compile(
                rf"^(?:export |default |abstract )*class (\w+)[^\n]*\b{parent}\b", re.MULTILINE
            )
            family += {
                child for text in self.sources.values() for child in heading.findall(text.decode())
            } - {*family}
        return set(family)


def identity(error: Diagnostic) -> tuple[str, int, str]:
    return error.path, error.start.row, error.message
