"""The data that passes between the benchmark's steps."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

Language = Literal["typescript", "python", "go", "rust"]
Group = Literal["function", "method", "harmless"]

EXTENSIONS: dict[Language, str] = {"typescript": ".ts", "python": ".py", "go": ".go", "rust": ".rs"}


@dataclass(frozen=True)
class Package:
    language: Language
    name: str
    version: str = "debian"
    source: str = ""
    into: str = ""

    @property
    def slug(self) -> str:
        return f"{self.language}-{self.name.lstrip('@').replace('/', '-')}-{self.version}"


class Point(NamedTuple):
    """Both count from 0."""

    row: int
    column: int


class Site(NamedTuple):
    """The line counts from 1, as the radar's do."""

    path: str
    line: int


class Diagnostic(NamedTuple):
    path: str
    start: Point
    end: Point
    message: str


class Reference(NamedTuple):
    path: str
    at: Point


class Compiler(Protocol):
    def errors(self, files: list[str], edit: tuple[str, str] | None) -> list[Diagnostic]:
        """The errors in at least `files`, once the path in `edit` has the text in `edit`."""

    def references(self, definition: Reference) -> list[Reference]:
        """Where the unchanged package names the definition."""

    def close(self) -> None: ...


@dataclass
class BrokenUse:
    """A use at which the compiler reports a new error."""

    path: str
    line: int
    # A call in a chain starts on an earlier line than its name. Either line identifies it.
    call_line: int
    message: str


@dataclass
class Case:
    """One mutation, and what the compiler made of it."""

    group: Group
    mutation: str
    symbol: str
    path: str
    text: str
    broken: list[BrokenUse]
    # Uses of a function that is gone. The compiler reports the import and is silent about these.
    behind_import: list[Site]
    # New errors in other files at no use of the name, such as an interface no longer satisfied.
    knock_on: int


def run(*command: str | Path, cwd: Path, stdin: bytes | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout.decode()


def sources_of(repo: Path, language: Language) -> dict[str, bytes]:
    files = sorted(repo.rglob(f"*{EXTENSIONS[language]}"))
    return {str(file.relative_to(repo)): file.read_bytes() for file in files if file.is_file()}
