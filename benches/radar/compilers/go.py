"""Builds the Go checker, and trims a package to what it can check."""

from __future__ import annotations

import shutil
from pathlib import Path

from model import Package, run, sources_of

from .helper import Helper


def checker(cache: Path) -> Path:
    binary = cache / "gotypes"
    if not binary.exists():
        run("go", "build", "-o", binary, Path(__file__).with_name("gotypes.go"), cwd=cache)
    return binary


def keep_what_compiles(package: Package, repo: Path, cache: Path) -> None:
    """Drops files for other platforms, and programs and tests that need another module."""
    for nested in [manifest.parent for manifest in repo.rglob("go.mod") if manifest.parent != repo]:
        shutil.rmtree(nested, ignore_errors=True)
    (repo / "go.mod").unlink(missing_ok=True)
    (repo / "go.mod").write_text(f"module {package.source}\n")
    helper = Helper([checker(cache)], repo)
    checked = set(helper.ask(ask="files"))
    helper.close()
    for path in set(sources_of(repo, "go")) - checked:
        (repo / path).unlink()
