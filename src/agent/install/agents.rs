//! Where each agent keeps its settings, and which entries we add there.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::launch::{Launch, NAME};
use super::settings::{Part, SettingsFile};
use crate::checkout::Checkout;
use crate::protocol::{Product, words};

/// A hook before a tool may wait for `AGENTMASH_WAIT_SEC`, which is 280 at most.
const GATE_SECONDS: u32 = 300;
const HOOK_SECONDS: u32 = 30;
/// The most that Codex allows a hook that runs while it quits or is interrupted.
const EXIT_SECONDS: u32 = 3;

/// Codex gives an MCP server only the variables that its entry names.
const SERVER_VARIABLES: &str = "AGENTMASH_URL AGENTMASH_ROOM AGENTMASH_ROOM_REF AGENTMASH_TOKEN AGENTMASH_DEV \
    AGENTMASH_HOME AGENTMASH_DISABLE AGENTMASH_HINTS AGENTMASH_WORKTREE AGENTMASH_MCP_TIMEOUT_MS XDG_STATE_HOME \
    XDG_CONFIG_HOME XDG_CACHE_HOME HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy \
    no_proxy SSL_CERT_FILE SSL_CERT_DIR";

words! {
    /// What `init` can set up.
    Target {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Cursor = "cursor",
        Copilot = "copilot",
        Git = "git",
    }
}

/// Whose settings: this user's, or those in a work tree that a team commits.
#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    User(Option<&'a Checkout>),
    Project(&'a Checkout),
}

impl Target {
    pub fn of(product: Product) -> Option<Self> {
        product.as_str().parse().ok()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex CLI",
            Self::Gemini => "Gemini CLI",
            Self::Cursor => "Cursor",
            Self::Copilot => "Copilot CLI",
            Self::Git => "git",
        }
    }

    /// The agents that have a settings folder here, or a program on `PATH`.
    pub fn detected() -> Vec<Self> {
        let is_here = |target: &Self| {
            target
                .user_folder()
                .is_some_and(|folder| folder.is_dir() || super::launch::on_path(target.as_str()).is_some())
        };
        Self::ALL.iter().copied().filter(is_here).collect()
    }

    /// Its questions, as the rest of a sentence that starts with its title.
    pub fn approvals(self) -> String {
        format!("will ask you {}", self.questions().join(", and "))
    }

    /// It was set up from its documentation, and has never been run with these hooks.
    pub fn is_untried(self) -> bool {
        matches!(self, Self::Cursor | Self::Copilot)
    }

    /// What the agent will still ask its person, since we approve nothing for them.
    pub fn questions(self) -> &'static [&'static str] {
        const BEFORE_A_TOOL: &str = "before it calls an MCP tool";
        match self {
            Self::Claude => &[BEFORE_A_TOOL, "once about a project's MCP server"],
            Self::Codex => {
                &["to review the hooks, which it skips until you have", "before an MCP tool that writes"]
            }
            Self::Gemini => &["to trust the folder, or it runs no hooks", BEFORE_A_TOOL],
            Self::Cursor => &["to trust the workspace", "about the MCP server"],
            Self::Copilot => &["to trust the folder", BEFORE_A_TOOL],
            Self::Git => &[],
        }
    }

    /// The file with the hooks comes first.
    pub fn files(self, scope: Scope, launch: &Launch) -> Vec<SettingsFile> {
        let Some((hooks_file, server_file)) = self.paths(scope) else { return Vec::new() };
        let mut files = vec![SettingsFile { path: hooks_file, parts: vec![self.hooks(launch)] }];
        match server_file {
            Some(path) if path == files[0].path => files[0].parts.push(self.server(launch)),
            Some(path) => files.push(SettingsFile { path, parts: vec![self.server(launch)] }),
            None => {}
        }
        files
    }

    pub fn hooks_file(self, scope: Scope) -> Option<PathBuf> {
        Some(self.paths(scope)?.0)
    }

    fn user_folder(self) -> Option<PathBuf> {
        let home = || variable("HOME");
        match self {
            Self::Claude => variable("CLAUDE_CONFIG_DIR").or_else(|| Some(home()?.join(".claude"))),
            Self::Codex => variable("CODEX_HOME").or_else(|| Some(home()?.join(".codex"))),
            Self::Gemini => Some(variable("GEMINI_CLI_HOME").or_else(home)?.join(".gemini")),
            Self::Cursor => Some(home()?.join(".cursor")),
            Self::Copilot => variable("COPILOT_HOME").or_else(|| Some(home()?.join(".copilot"))),
            Self::Git => None,
        }
    }

    /// The files for hooks and for the MCP server.
    fn paths(self, scope: Scope) -> Option<(PathBuf, Option<PathBuf>)> {
        let (folder, project) = match (self, scope) {
            (Self::Git, Scope::User(checkout)) => {
                return Some((checkout?.hooks_dir()?.join("post-commit"), None));
            }
            (Self::Git, Scope::Project(_)) => return None,
            (_, Scope::User(_)) => (self.user_folder()?, None),
            (Self::Copilot, Scope::Project(checkout)) => {
                (checkout.root().join(".github"), Some(checkout.root()))
            }
            (_, Scope::Project(checkout)) => {
                (checkout.root().join(format!(".{self}")), Some(checkout.root()))
            }
        };
        let (hooks, server) = match (self, project) {
            (Self::Claude, Some(root)) => ("settings.json", root.join(".mcp.json")),
            (Self::Claude, None) => {
                let beside = variable("CLAUDE_CONFIG_DIR").or_else(|| variable("HOME"))?;
                ("settings.json", beside.join(".claude.json"))
            }
            (Self::Codex, _) => ("hooks.json", folder.join("config.toml")),
            (Self::Gemini, _) => ("settings.json", folder.join("settings.json")),
            (Self::Cursor, _) => ("hooks.json", folder.join("mcp.json")),
            (Self::Copilot, Some(_)) => ("hooks/agentmash-tui.json", folder.join("mcp.json")),
            (Self::Copilot, None) => ("hooks/agentmash-tui.json", folder.join("mcp-config.json")),
            (Self::Git, _) => return None,
        };
        Some((folder.join(hooks), Some(server)))
    }

    /// Each event, with the tools to match and the timeout. After a tool, every tool matches: that
    /// is what closes a permission prompt and delivers messages.
    fn events(self) -> &'static [(&'static str, Option<&'static str>, u32)] {
        match self {
            Self::Claude => &[
                ("SessionStart", None, HOOK_SECONDS),
                ("UserPromptSubmit", None, HOOK_SECONDS),
                (
                    "PreToolUse",
                    Some("^(Read|Edit|MultiEdit|Write|NotebookEdit|Bash|mcp__agentmash.tui__.*)$"),
                    GATE_SECONDS,
                ),
                ("PostToolUse", None, HOOK_SECONDS),
                ("PostToolUseFailure", None, HOOK_SECONDS),
                ("PermissionRequest", None, HOOK_SECONDS),
                ("Notification", Some("idle_prompt"), HOOK_SECONDS),
                ("Stop", None, HOOK_SECONDS),
                ("StopFailure", None, HOOK_SECONDS),
                ("SubagentStop", None, HOOK_SECONDS),
                ("SessionEnd", None, EXIT_SECONDS),
            ],
            Self::Codex => &[
                ("SessionStart", None, HOOK_SECONDS),
                ("UserPromptSubmit", None, HOOK_SECONDS),
                ("PreToolUse", Some("^(apply_patch|Bash|mcp__agentmash.tui__.*)$"), GATE_SECONDS),
                ("PostToolUse", None, HOOK_SECONDS),
                ("PermissionRequest", None, HOOK_SECONDS),
                ("Stop", None, HOOK_SECONDS),
                ("Interrupt", None, EXIT_SECONDS),
                ("SessionEnd", None, EXIT_SECONDS),
            ],
            Self::Gemini => &[
                ("SessionStart", None, HOOK_SECONDS),
                ("BeforeAgent", None, HOOK_SECONDS),
                (
                    "BeforeTool",
                    Some("^(read_file|replace|write_file|run_shell_command|mcp_agentmash.tui_.*)$"),
                    GATE_SECONDS,
                ),
                ("AfterTool", None, HOOK_SECONDS),
                ("Notification", None, HOOK_SECONDS),
                ("AfterAgent", None, HOOK_SECONDS),
                ("SessionEnd", None, EXIT_SECONDS),
            ],
            Self::Cursor => &[
                ("sessionStart", None, HOOK_SECONDS),
                ("beforeSubmitPrompt", None, HOOK_SECONDS),
                ("preToolUse", None, GATE_SECONDS),
                ("postToolUse", None, HOOK_SECONDS),
                ("postToolUseFailure", None, HOOK_SECONDS),
                ("stop", None, HOOK_SECONDS),
                ("sessionEnd", None, EXIT_SECONDS),
            ],
            Self::Copilot => &[
                ("sessionStart", None, HOOK_SECONDS),
                ("userPromptSubmitted", None, HOOK_SECONDS),
                ("preToolUse", None, GATE_SECONDS),
                ("postToolUse", None, HOOK_SECONDS),
                ("agentStop", None, HOOK_SECONDS),
                ("sessionEnd", None, EXIT_SECONDS),
            ],
            Self::Git => &[],
        }
    }

    fn hooks(self, launch: &Launch) -> Part {
        if self == Self::Git {
            return Part::ScriptLine(launch.hook("git", "true"));
        }
        let entry = |&(event, matcher, seconds)| (event, self.hook_entry(launch, event, matcher, seconds));
        let mut entries: Vec<(&str, Value)> = self.events().iter().map(entry).collect();
        if self == Self::Claude && launch.wake {
            let timeout = crate::agent::hook::WAKE_LIMIT.as_secs() + u64::from(HOOK_SECONDS);
            let hook = json!({"type": "command", "command": launch.waker(), "asyncRewake": true, "timeout": timeout});
            entries.push(("Stop", json!({"hooks": [hook]})));
        }
        Part::Hooks { entries, versioned: matches!(self, Self::Cursor | Self::Copilot) }
    }

    fn hook_entry(self, launch: &Launch, event: &str, matcher: Option<&str>, seconds: u32) -> Value {
        let timeout = match self {
            Self::Cursor => return json!({"command": launch.hook("cursor", "echo {}"), "timeout": seconds}),
            Self::Copilot => {
                let command = launch.hook(&format!("copilot {event}"), "true");
                return json!({"type": "command", "bash": command, "timeoutSec": seconds});
            }
            Self::Gemini => seconds * 1_000,
            _ => seconds,
        };
        let mut hook =
            json!({"type": "command", "command": launch.hook(self.as_str(), "true"), "timeout": timeout});
        if self == Self::Gemini {
            // Gemini CLI shows this beside each note, in place of the whole command.
            hook["name"] = NAME.into();
        }
        match matcher {
            Some(matcher) => json!({"matcher": matcher, "hooks": [hook]}),
            None => json!({"hooks": [hook]}),
        }
    }

    fn server(self, launch: &Launch) -> Part {
        let command = launch.program.clone();
        Part::Server(match self {
            Self::Codex => return Part::TomlServer { command, variables: SERVER_VARIABLES },
            Self::Copilot => json!({"type": "local", "command": command, "args": ["mcp"], "tools": ["*"]}),
            _ => json!({"command": command, "args": ["mcp"]}),
        })
    }
}

/// A folder named in the environment.
fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| Path::is_absolute(path))
}
