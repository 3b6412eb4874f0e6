"""A compiler inside a helper program, which answers each line of JSON with another."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

from model import Diagnostic, Point, Reference


class Helper:
    def __init__(self, command: list[str | Path], repo: Path) -> None:
        self.process = subprocess.Popen(
            command, cwd=repo, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, **request: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def errors(self, files: list[str], edit: tuple[str, str] | None) -> list[Diagnostic]:
        path, text = edit or ("", "")
        found = self.ask(ask="errors", files=files, path=path, text=text)
        return [Diagnostic(path, Point(*start), Point(*end), message) for path, start, end, message in found]

    def references(self, definition: Reference) -> list[Reference]:
        found = self.ask(ask="references", path=definition.path, at=definition.at)
        return [Reference(path, Point(*at)) for path, at in found]

    def close(self) -> None:
        self.process.communicate()
