"""Pyright, through its language server, so that it loads the standard library only once."""

from __future__ import annotations

import itertools
import json
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from model import Diagnostic, Point, Reference

ERROR = 1


def show_all_code(repo: Path) -> None:
    """Keeps Pyright from reading a stub in place of a module, or skipping code that does run."""
    for stub in list(repo.rglob("*.pyi")):
        if stub.with_suffix(".py").exists():
            stub.unlink()
    # This environment has pytest. Without it, nothing after a `pytest.raises` that raises is checked.
    environment = Path(sys.prefix)
    config = {"pythonPlatform": "All", "venvPath": str(environment.parent), "venv": environment.name}
    (repo / "pyrightconfig.json").write_text(json.dumps(config))


class Pyright:
    def __init__(self, server: Path, repo: Path) -> None:
        self.repo = repo
        self.numbers = itertools.count(1)
        self.edited: str | None = None
        self.process = subprocess.Popen(
            ["node", server, "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        folders = [{"uri": repo.as_uri(), "name": repo.name}]
        pulls = {"textDocument": {"diagnostic": {"dynamicRegistration": True}}}
        self.ask(
            "initialize", processId=None, rootUri=repo.as_uri(), workspaceFolders=folders, capabilities=pulls
        )
        self.send(method="initialized", params={})
        for file in sorted(repo.rglob("*.py")):
            document = {"uri": file.as_uri(), "languageId": "python", "version": 0, "text": file.read_text()}
            self.send(method="textDocument/didOpen", params={"textDocument": document})

    def send(self, **message: object) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def ask(self, method: str, **params: object) -> Any:
        assert self.process.stdout
        number = next(self.numbers)
        self.send(id=number, method=method, params=params)
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            self.process.stdout.readline()
            message = json.loads(self.process.stdout.read(length))
            if "method" in message and "id" in message:
                self.send(id=message["id"], result=None)
            elif message.get("id") == number:
                return message["result"]

    def document(self, path: str) -> dict[str, object]:
        return {"uri": (self.repo / path).as_uri(), "version": next(self.numbers)}

    def apply(self, edit: tuple[str, str] | None) -> None:
        undo = (self.edited, (self.repo / self.edited).read_text()) if self.edited else None
        for path, text in filter(None, [undo, edit]):
            change = {"textDocument": self.document(path), "contentChanges": [{"text": text}]}
            self.send(method="textDocument/didChange", params=change)
        self.edited = edit[0] if edit else None

    def errors(self, files: list[str], edit: tuple[str, str] | None) -> list[Diagnostic]:
        self.apply(edit)
        return [
            Diagnostic(path, point(item["range"]["start"]), point(item["range"]["end"]), item["message"])
            for path in files
            for item in self.ask("textDocument/diagnostic", textDocument=self.document(path))["items"]
            # A name that a module lacks is only a warning by default, when `__all__` lists it.
            if item["severity"] == ERROR or item.get("code") == "reportUnsupportedDunderAll"
        ]

    def references(self, definition: Reference) -> list[Reference]:
        self.apply(None)
        found = self.ask(
            "textDocument/references",
            textDocument=self.document(definition.path),
            position={"line": definition.at.row, "character": definition.at.column},
            context={"includeDeclaration": False},
        )
        root = self.repo.as_uri() + "/"
        return [
            Reference(unquote(one["uri"].removeprefix(root)), point(one["range"]["start"]))
            for one in found or []
        ]

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


def point(position: dict[str, int]) -> Point:
    return Point(position["line"], position["character"])
