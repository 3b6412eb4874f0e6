//! Codex CLI. It edits with patches, and reads with shell commands.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{Dialect, Integration, Setting, Source, claude_format};
use crate::agent::event::{HookInput, Tool};
use crate::agent::settings::launch::{Launch, WAKE_LIMIT};
use crate::agent::settings::{self, Layout, Part, Scope};

pub static CODEX: Integration = Integration {
    name: "codex",
    title: "Codex CLI",
    folder,
    program: Some("codex"),
    source: Source::TestedWith("0.177.3"),
    abilities: &[Gate, HearsAtPrompts, HearsAfterTools, ShowsNotes, Wakes],
    questions: &["to review the hooks, which it skips until you have", "before an MCP tool that writes"],
    hooks: &[Setting { file: |scope| scope.file(folder(), "hooks.json", ".codex/hooks.json"), part: hooks }],
    server: Some(Setting {
        file: |scope| scope.file(folder(), "config.toml", ".codex/config.toml"),
        part: |launch| Part::TomlServer { command: launch.program.clone(), variables: SERVER_VARIABLES },
    }),
    // After about 30 s it hands control back to the model, with no answer.
    longest_tool_call: Duration::from_secs(25),
    why_skipped,
    dialect: Some(Dialect {
        decode,
        listeners: claude_format::listeners,
        encode: claude_format::encode,
        sends_original: false,
    }),
};

const EVENTS: &[Registration] = &[
    ("SessionStart", None, HOOK_SECONDS),
    ("UserPromptSubmit", None, HOOK_SECONDS),
    ("PreToolUse", Some("^(apply_patch|Bash|mcp__.*)$"), GATE_SECONDS),
    ("PostToolUse", None, HOOK_SECONDS),
    ("PermissionRequest", None, HOOK_SECONDS),
    ("Stop", None, HOOK_SECONDS),
    ("SubagentStop", None, HOOK_SECONDS),
    ("Interrupt", None, EXIT_SECONDS),
    ("SessionEnd", None, EXIT_SECONDS),
];

/// Codex gives an MCP server only the variables that its entry names.
const SERVER_VARIABLES: &str = "AGENTMASH_URL AGENTMASH_ROOM AGENTMASH_ROOM_REF AGENTMASH_TOKEN AGENTMASH_DEV \
    AGENTMASH_HOME AGENTMASH_DISABLE AGENTMASH_HINTS AGENTMASH_WORKTREE AGENTMASH_MCP_TIMEOUT_MS XDG_STATE_HOME \
    XDG_CONFIG_HOME XDG_CACHE_HOME HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy \
    no_proxy SSL_CERT_FILE SSL_CERT_DIR";

fn folder() -> Option<PathBuf> {
    folder_in("CODEX_HOME").or_else(|| in_home(".codex"))
}

fn hooks(launch: &Launch) -> Part {
    let mut entries = grouped(EVENTS, |seconds| command_hook(launch, "codex", seconds));
    if launch.wake {
        // No hook can start a turn, but `codex queue` can. A headless run drops such a hook when it exits.
        let command = [
            "command -v codex >/dev/null || exit 0",
            r#"payload=$(cat); id=${payload#*\"session_id\":\"}"#,
            &format!(r#"said=$(printf %s "$payload" | {{ {}; }})"#, launch.call("codex --wake")),
            r#"[ -z "$said" ] || codex queue --thread "${id%%\"*}" --message "$said" >/dev/null 2>&1; true"#,
        ];
        let timeout = WAKE_LIMIT.as_secs() + u64::from(HOOK_SECONDS);
        let hook =
            json!({"type": "command", "command": command.join("; "), "async": true, "timeout": timeout});
        entries.push(("Stop", json!({"hooks": [hook]})));
    }
    Part::Hooks { entries, layout: Layout::Plain }
}

/// It records each hook that a person has reviewed in its config, under the name of the hook's file and event.
/// It skips the others. Only the events that every version has are asked for.
fn why_skipped(file: &Path, _: Scope) -> Option<String> {
    let config = folder().map(|folder| settings::read(&folder.join("config.toml"))).unwrap_or_default();
    let features = config.parse::<toml_edit::DocumentMut>().unwrap_or_default().remove("features");
    if features.is_some_and(|features| features.get("hooks").and_then(|on| on.as_bool()) == Some(false)) {
        return Some("`features.hooks` is false in its config.toml: remove that line".into());
    }
    let is_reviewed = |event: &&str| config.contains(&format!("{}:{event}:", file.display()));
    (!["pre_tool_use", "post_tool_use", "user_prompt_submit", "stop"].iter().all(is_reviewed))
        .then(|| "its hooks are not reviewed yet: start `codex` and accept them".into())
}

fn decode(event: &str, payload: &Value) -> Option<HookInput> {
    let is_remote = payload["tool_target_is_remote"] == true;
    claude_format::decode(event, payload, &|name, input| tool(name, input).filter(|_| !is_remote))
}

fn tool(name: &str, input: &Value) -> Option<Tool> {
    let command = input.text("command");
    match name {
        "apply_patch" => patch_of(name, command),
        // A patch piped through the shell gets its own two events, and this call no second one.
        "Bash" if command?.contains("apply_patch") && command?.contains("*** Begin Patch") => None,
        "Bash" => shell_of(input, None),
        _ => other_tool(name, input),
    }
}
