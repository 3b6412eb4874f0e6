"""The four compilers, each kept running or incremental, behind `model.Compiler`."""

from __future__ import annotations

from pathlib import Path

from model import Compiler, Package, run

from . import cargo, go
from .helper import Helper
from .pyright import Pyright

NPM_TOOLS = ["typescript@5.6.3", "pyright@1.1.405"]


def start(package: Package, repo: Path, cache: Path) -> Compiler:
    match package.language:
        case "typescript":
            script = Path(__file__).with_name("tsc.cjs")
            return Helper(["node", script, npm_tools(cache) / "typescript"], repo)
        case "python":
            return Pyright(npm_tools(cache) / "pyright/langserver.index.js", repo)
        case "go":
            return Helper([go.checker(cache)], repo)
        case "rust":
            return cargo.Cargo(repo, cache)


def npm_tools(cache: Path) -> Path:
    if not (cache / "node_modules/pyright").exists():
        run("npm", "install", "--silent", "--prefix", cache, *NPM_TOOLS, cwd=cache)
    return cache / "node_modules"
