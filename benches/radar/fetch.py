"""Downloads a package with its registry's own client, and makes a git repository of its sources."""

from __future__ import annotations

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from compilers import cargo, go, pyright
from model import Package, run, sources_of

TSCONFIG = {
    "compilerOptions": {"strict": True, "target": "es2022", "module": "esnext", "moduleResolution": "bundler"}
}
# With these left in, the compiler would keep quiet about uses that do break.
SUPPRESSIONS = re.compile(rb"@ts-(ignore|expect-error|nocheck)|(?<=# )(type|pyright): ?ignore")


def repository_of(package: Package, cache: Path) -> Path:
    repo = cache / "repos" / package.slug
    if (repo / ".git").exists():
        return repo
    shutil.rmtree(repo, ignore_errors=True)
    repo.parent.mkdir(parents=True, exist_ok=True)
    download = {"typescript": from_npm, "python": from_pypi, "go": from_debian, "rust": from_crates}
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(
            download[package.language](package, Path(scratch)), repo / package.into, symlinks=True
        )
    for path, source in sources_of(repo, package.language).items():
        (repo / path).write_bytes(SUPPRESSIONS.sub(b"", source))
    if package.language == "typescript":
        for unchecked in [file for file in repo.rglob("*") if file.is_file() and file.suffix != ".ts"]:
            unchecked.unlink()
        (repo / "tsconfig.json").write_text(json.dumps(TSCONFIG))
    elif package.language == "python":
        pyright.show_all_code(repo)
    elif package.language == "go":
        go.keep_what_compiles(package, repo, cache)
    elif package.language == "rust":
        cargo.keep_what_compiles(repo, cache)
    run("git", "init", "-q", "-b", "main", cwd=repo)
    run("git", "add", "-A", "--force", cwd=repo)
    run(
        "git",
        "-c",
        "user.name=bench",
        "-c",
        "user.email=bench@example.com",
        "commit",
        "-qm",
        "Import",
        cwd=repo,
    )
    return repo


def from_npm(package: Package, scratch: Path) -> Path:
    archive = run("npm", "pack", "--silent", f"{package.name}@{package.version}", cwd=scratch).strip()
    run("tar", "xf", archive, cwd=scratch)
    return scratch / "package" / package.source


def from_pypi(package: Package, scratch: Path) -> Path:
    options = ["--no-deps", "--no-compile", "--only-binary=:all:", "--target=."]
    run(sys.executable, "-m", "pip", "install", *options, f"{package.name}=={package.version}", cwd=scratch)
    return scratch / package.source


def from_debian(package: Package, scratch: Path) -> Path:
    run("apt-get", "download", package.name, cwd=scratch)
    archive = next(scratch.glob("*.deb"))
    print(f"fetched {archive.name}", file=sys.stderr)
    run("dpkg-deb", "-x", archive, ".", cwd=scratch)
    return scratch / "usr/share/gocode/src" / package.source


def from_crates(package: Package, scratch: Path) -> Path:
    run("cargo", "init", "--name=fetch", "--vcs=none", cwd=scratch)
    run("cargo", "add", f"{package.name}@={package.version}", cwd=scratch)
    crates = json.loads(run("cargo", "metadata", "--format-version=1", cwd=scratch))["packages"]
    return next(Path(crate["manifest_path"]).parent for crate in crates if crate["name"] == package.name)
