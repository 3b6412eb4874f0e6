//! The commands that a person has chosen for checking this clone, and what its manifests suggest.

use serde::{Deserialize, Serialize};

use super::project::Project;
use crate::machine::dirs::{load, save};
use crate::protocol::RepoPath;

const FILE: &str = "commands.json";

/// Files that say what a project depends on. When one changes, the set-up command runs again.
const MANIFESTS: &[&str] = &[
    ".gitmodules",
    ".npmrc",
    "Cargo.toml",
    "Gemfile",
    "Pipfile",
    "build.gradle",
    "build.gradle.kts",
    "bun.lockb",
    "composer.json",
    "go.mod",
    "go.sum",
    "go.work",
    "mix.exs",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "package.json",
    "packages.lock.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "pom.xml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    pub check: Option<String>,
    pub setup: Option<String>,
    /// For each run of either.
    pub time_limit_seconds: u32,
    /// Whether an open control room checks by itself.
    pub auto: bool,
}

impl Default for Commands {
    fn default() -> Self {
        Self { check: None, setup: None, time_limit_seconds: 30 * 60, auto: false }
    }
}

/// Always our own words: no text of the repository is in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suggestion {
    pub check: String,
    pub setup: Option<String>,
}

impl Project {
    pub fn commands(&self) -> anyhow::Result<Commands> {
        Ok(load(&self.state_file(FILE))?.unwrap_or_default())
    }

    pub fn set_commands(&self, commands: &Commands) -> anyhow::Result<()> {
        let is_blank =
            |command: &Option<String>| command.as_ref().is_some_and(|command| command.trim().is_empty());
        anyhow::ensure!(
            !is_blank(&commands.check) && !is_blank(&commands.setup),
            "a command cannot be blank"
        );
        save(&self.state_file(FILE), commands)
    }

    pub fn suggest(&self) -> Option<Suggestion> {
        suggest(|name| {
            Some(String::from_utf8_lossy(&self.checkout.read(&RepoPath::parse(name).ok()?)?).into_owned())
        })
    }

    /// The commands, if there is one to check with.
    pub(super) fn required_commands(&self) -> anyhow::Result<Commands> {
        let commands = self.commands()?;
        if commands.check.is_some() {
            return Ok(commands);
        }
        let flags = match self.suggest() {
            Some(Suggestion { check, setup: Some(setup) }) => format!("--set '{check}' --setup '{setup}'"),
            Some(Suggestion { check, setup: None }) => format!("--set '{check}'"),
            None => "--set COMMAND".into(),
        };
        anyhow::bail!(
            "no check command is set for this repository yet; set one with `agentmash-tui check {flags}`"
        )
    }
}

pub(super) fn is_manifest(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    MANIFESTS.contains(&name)
        || [".lock", ".csproj", ".gemspec"].iter().any(|ending| name.ends_with(ending))
        || (path.contains("requirements") && name.ends_with(".txt"))
}

/// `read` gives the text of a file at the top of the repository.
pub(super) fn suggest(read: impl Fn(&str) -> Option<String>) -> Option<Suggestion> {
    let has = |name: &str| read(name).is_some();
    let of = |check: &str, setup: Option<&str>| {
        Some(Suggestion { check: check.into(), setup: setup.map(str::to_owned) })
    };
    let make = || {
        let rules = ["GNUmakefile", "makefile", "Makefile"].into_iter().find_map(&read)?;
        let is_rule = |line: &str, target| {
            line.split_once(':').is_some_and(|(targets, rest)| {
                !line.starts_with('\t')
                    && !rest.starts_with('=')
                    && targets.split(' ').any(|name| name == target)
            })
        };
        let target =
            ["check", "test"].into_iter().find(|target| rules.lines().any(|line| is_rule(line, *target)))?;
        of(&format!("make {target}"), None)
    };
    let node = || {
        let manifest: serde_json::Value =
            serde_json::from_str(read("package.json")?.trim_start_matches('\u{feff}')).ok()?;
        // `npm init` writes a test script that only fails.
        let has_script = |name: &&str| {
            manifest["scripts"][name].as_str().is_some_and(|script| !script.contains("no test specified"))
        };
        let (tool, setup) = if has("pnpm-lock.yaml") {
            ("pnpm", "pnpm install --frozen-lockfile")
        } else if has("yarn.lock") {
            ("yarn", "yarn install")
        } else {
            ("npm", if has("package-lock.json") { "npm ci" } else { "npm install" })
        };
        let compile =
            ["typecheck", "build"].into_iter().find(has_script).map(|script| format!("{tool} run {script}"));
        let steps: Vec<String> =
            compile.into_iter().chain(has_script(&"test").then(|| format!("{tool} test"))).collect();
        of(&steps.join(" && "), Some(setup)).filter(|_| !steps.is_empty())
    };
    let python = || {
        // An environment of its own, so that the tests import the merged code and not an installed copy.
        let in_venv = |what| {
            of(
                ".venv/bin/python -m pytest",
                Some(&format!("python3 -m venv .venv && .venv/bin/pip install {what} pytest")),
            )
        };
        if has("uv.lock") {
            of("uv run pytest", Some("uv sync"))
        } else if has("poetry.lock") {
            of("poetry run pytest", Some("poetry install"))
        } else if has("pyproject.toml") || has("setup.py") {
            in_venv("-e .")
        } else {
            in_venv("-r requirements.txt").filter(|_| has("requirements.txt"))
        }
    };
    let cargo = || of("cargo test --workspace", None).filter(|_| has("Cargo.toml"));
    let go = || of("go build ./... && go test ./...", None).filter(|_| has("go.mod"));
    cargo().or_else(go).or_else(node).or_else(python).or_else(make)
}
