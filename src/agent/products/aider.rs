//! aider. It has no hooks, but commits each edit and signs the commit, so git's hook can name it.

use super::{Ability, DEFAULTS, Integration, git};

pub static AIDER: Integration = Integration {
    name: "aider",
    title: "aider",
    program: Some("aider"),
    abilities: &[Ability::Commits],
    hooks: git::HOOKS,
    why_skipped: git::why_skipped,
    ..DEFAULTS
};

/// By its settings, it adds "(aider)" to the author's name, or names itself as a co-author.
pub fn has_signed(authors: &str) -> bool {
    authors.contains("(aider)") || authors.contains("@aider.chat>")
}
