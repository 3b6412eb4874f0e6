//! git, whose `post-commit` hook reports commits. It is set up only when it is named.

use std::path::{Path, PathBuf};

use super::{Ability, DEFAULTS, Integration, Setting, Source};
use crate::agent::settings::{Part, Scope};

pub static GIT: Integration = Integration {
    name: "git",
    title: "git",
    source: Source::TestedWith("the installed one"),
    abilities: &[Ability::Commits],
    hooks: HOOKS,
    why_skipped,
    ..DEFAULTS
};

pub const HOOKS: &[Setting] =
    &[Setting { file, part: |launch| Part::ScriptLine(launch.hook("git", "true")) }];

fn file(scope: Scope) -> Option<PathBuf> {
    let Scope::User(checkout) = scope else { return None };
    Some(checkout?.hooks_dir().ok()?.join("post-commit"))
}

pub fn why_skipped(file: &Path, _: Scope) -> Option<String> {
    rustix::fs::access(file, rustix::fs::Access::EXEC_OK)
        .is_err()
        .then(|| format!("git skips a hook that is not executable: run `chmod +x {}`", file.display()))
}
