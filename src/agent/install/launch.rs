//! The commands that agents are given. Codex disables a hook whose command changes, so these stay
//! the same from version to version.

use std::path::PathBuf;

use anyhow::Context;

/// The program's name, the MCP server's name, and the mark by which our entries are known.
pub const NAME: &str = "agentmash-tui";

pub struct Launch {
    pub program: String,
    /// A project's hook steps aside for a user's own.
    pub for_project: bool,
    pub wake: bool,
}

impl Launch {
    /// By its full path, since agents started from a desktop have a short `PATH`.
    pub fn for_user() -> anyhow::Result<Self> {
        let running = std::env::current_exe().and_then(std::fs::canonicalize);
        let running = running.context("cannot tell where this program is")?;
        // A package manager's link outlives the versioned folder that it points into.
        let link = on_path(NAME).filter(|found| found.canonicalize().is_ok_and(|real| real == running));
        let program = link.unwrap_or(running).into_os_string().into_string();
        let program = program.ok().context("this program's path is not UTF-8: move it")?;
        Ok(Self { program, for_project: false, wake: false })
    }

    /// By name, since each teammate keeps it somewhere else.
    pub fn for_project() -> Self {
        Self { program: NAME.into(), for_project: true, wake: false }
    }

    /// A crash or a missing program runs `fallback`, since some agents refuse the tool otherwise.
    pub fn hook(&self, arguments: &str, fallback: &str) -> String {
        self.marked(format!("{} || {fallback}", self.call(arguments)))
    }

    /// Claude Code starts a turn with what this prints on stderr, if it exits with 2.
    pub fn waker(&self) -> String {
        let call = self.call("claude --wake");
        self.marked(format!(r#"said=$({call}); [ -z "$said" ] || {{ printf '%s\n' "$said" >&2; exit 2; }}"#))
    }

    fn call(&self, arguments: &str) -> String {
        let program = shlex::try_quote(&self.program).unwrap_or(NAME.into());
        format!("{program} hook {arguments}{} 2>/dev/null", if self.for_project { " --project" } else { "" })
    }

    fn marked(&self, command: String) -> String {
        if command.contains(NAME) { command } else { format!("{command} # {NAME}") }
    }
}

/// Whether a command, or a line of a settings file, runs our hook.
pub fn is_our_hook(command: &str) -> bool {
    command.contains(NAME) && command.contains(" hook ")
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let mut candidates = std::env::split_paths(&folders).map(|folder| folder.join(program));
    candidates.find(|candidate| candidate.is_absolute() && candidate.is_file())
}
