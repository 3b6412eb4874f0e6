//! Claude Code.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{DEFAULTS, Dialect, Integration, Setting, Source, claude_format};
use crate::agent::event::edit::{Change, Edit};
use crate::agent::event::{Event, HookInput, Tool};
use crate::agent::settings::launch::{Launch, WAKE_LIMIT};
use crate::agent::settings::{self, Layout, Part, Scope};
use crate::scout::interrupts::Transcript;

pub static CLAUDE: Integration = Integration {
    name: "claude",
    title: "Claude Code",
    folder,
    program: Some("claude"),
    source: Source::TestedWith("2.1.358"),
    abilities: &[Gate, HearsAtPrompts, HearsAfterTools, ShowsNotes, Wakes],
    questions: &[ASKS_BEFORE_A_TOOL, "once about a project's MCP server"],
    hooks: &[Setting {
        file: |scope| scope.file(folder(), "settings.json", ".claude/settings.json"),
        part: hooks,
    }],
    server: Some(Setting {
        file: |scope| {
            scope.file(
                folder_in("CLAUDE_CONFIG_DIR").or_else(|| folder_in("HOME")),
                ".claude.json",
                ".mcp.json",
            )
        },
        part: server,
    }),
    why_skipped,
    dialect: Some(Dialect {
        decode,
        listeners: claude_format::listeners,
        encode: claude_format::encode,
        sends_original: true,
    }),
    ..DEFAULTS
};

const EVENTS: &[Registration] = &[
    ("SessionStart", None, HOOK_SECONDS),
    ("UserPromptSubmit", None, HOOK_SECONDS),
    ("PreToolUse", Some("^(Read|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell|mcp__.*)$"), GATE_SECONDS),
    ("PostToolUse", None, HOOK_SECONDS),
    ("PostToolUseFailure", None, HOOK_SECONDS),
    ("PermissionRequest", None, HOOK_SECONDS),
    ("Notification", Some("idle_prompt"), HOOK_SECONDS),
    ("Stop", None, HOOK_SECONDS),
    ("StopFailure", None, HOOK_SECONDS),
    ("SubagentStop", None, HOOK_SECONDS),
    ("SessionEnd", None, EXIT_SECONDS),
];

fn folder() -> Option<PathBuf> {
    folder_in("CLAUDE_CONFIG_DIR").or_else(|| in_home(".claude"))
}

fn hooks(launch: &Launch) -> Part {
    let mut entries = grouped(EVENTS, |seconds| command_hook(launch, "claude", seconds));
    if launch.wake {
        // It starts a turn with what such a hook prints on stderr, if the hook exits with 2. A headless
        // run would wait for the hook before it exits, so there the hook ends at once.
        let call = launch.call("claude --wake");
        let command = format!(
            r#"case $CLAUDE_CODE_ENTRYPOINT in sdk*) exit 0;; esac; said=$({call}); [ -z "$said" ] || {{ printf '%s\n' "$said" >&2; exit 2; }}"#
        );
        let timeout = WAKE_LIMIT.as_secs() + u64::from(HOOK_SECONDS);
        let hook = json!({"type": "command", "command": command, "asyncRewake": true, "timeout": timeout});
        entries.push(("Stop", json!({"hooks": [hook]})));
    }
    Part::Hooks { entries, layout: Layout::Plain }
}

fn why_skipped(file: &Path, scope: Scope) -> Option<String> {
    if let Err(error) = serde_json::from_str::<Value>(settings::read(file).trim_start_matches('\u{feff}')) {
        return Some(format!(
            "it ignores all of {}, which has a comment or a trailing comma near line {}: remove that",
            file.display(),
            error.line()
        ));
    }
    switch_in("disableAllHooks", file, scope, &[".claude/settings.json", ".claude/settings.local.json"])
}

fn decode(event: &str, payload: &Value) -> Option<HookInput> {
    if is_from_another_agent(payload) {
        return None;
    }
    let original = payload["tool_response"].text("originalFile");
    let mut input = claude_format::decode(event, payload, &|name, input| tool(name, input, original))?;
    if let Event::Prompted { transcript, .. } | Event::Continued { transcript } = &mut input.event {
        *transcript = payload.id("transcript_path").map(|file| Transcript {
            file,
            kind: "user".into(),
            pointer: "/message/content/0/text".into(),
            words: "[Request interrupted by user".into(),
        });
    }
    Some(input)
}

/// Cursor and Copilot CLI run the hooks in Claude's settings as well as their own.
fn is_from_another_agent(payload: &Value) -> bool {
    let has = |key| payload.get(key).is_some();
    has("cursor_version") || (has("timestamp") && !has("transcript_path"))
}

fn tool(name: &str, input: &Value, original: Option<&str>) -> Option<Tool> {
    let edit = |path, change| Some(Tool::Edit(Edit::of_one(name, input.text(path)?, change, original)));
    match name {
        "Read" => read_of(input.text("file_path"), input),
        "Edit" | "MultiEdit" | "Write" => edit("file_path", change_in(input)),
        "NotebookEdit" => edit("notebook_path", Change::Unknown),
        "Bash" | "PowerShell" => shell_of(input, None),
        _ => other_tool(name, input),
    }
}
