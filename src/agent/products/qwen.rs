//! Qwen Code.

use std::path::PathBuf;

use serde_json::Value;

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{DEFAULTS, Dialect, Integration, Setting, Source, claude_format};
use crate::agent::event::edit::{Change, Edit};
use crate::agent::event::{HookInput, Tool};
use crate::agent::settings::Scope;
use crate::protocol::request::Listeners;

pub static QWEN: Integration = Integration {
    name: "qwen",
    title: "Qwen Code",
    folder,
    program: Some("qwen"),
    source: Source::TestedWith("0.24.4"),
    abilities: &[Gate, HearsAtPrompts, HearsAfterTools, ShowsNotes],
    questions: &[ASKS_BEFORE_A_TOOL],
    hooks: &[Setting { file, part: |launch| command_hooks(launch, "qwen", EVENTS) }],
    server: Some(Setting { file, part: server }),
    why_skipped: |file, scope| switch_in("disableAllHooks", file, scope, &[".qwen/settings.json"]),
    dialect: Some(Dialect { decode, listeners, encode: claude_format::encode, sends_original: false }),
    ..DEFAULTS
};

const EVENTS: &[Registration] = &[
    ("SessionStart", None, HOOK_SECONDS),
    ("UserPromptSubmit", None, HOOK_SECONDS),
    (
        "PreToolUse",
        Some("^(read_file|edit|write_file|notebook_edit|run_shell_command|mcp__.*)$"),
        GATE_SECONDS,
    ),
    ("PostToolUse", None, HOOK_SECONDS),
    ("PostToolUseFailure", None, HOOK_SECONDS),
    ("PermissionRequest", None, HOOK_SECONDS),
    // It sends this as soon as it waits for a prompt again, which is the only word of an interrupt.
    ("Notification", Some("idle_prompt"), HOOK_SECONDS),
    ("Stop", None, HOOK_SECONDS),
    ("StopFailure", None, HOOK_SECONDS),
    ("SubagentStop", None, HOOK_SECONDS),
    ("SessionEnd", None, EXIT_SECONDS),
];

fn folder() -> Option<PathBuf> {
    folder_in("QWEN_HOME").or_else(|| in_home(".qwen"))
}

fn file(scope: Scope) -> Option<PathBuf> {
    scope.file(folder(), "settings.json", ".qwen/settings.json")
}

fn decode(event: &str, payload: &Value) -> Option<HookInput> {
    // It also announces each tool's result as an empty prompt.
    if event == "UserPromptSubmit" && payload["prompt"] == "" {
        return None;
    }
    claude_format::decode(event, payload, &tool)
}

fn listeners(event: &str) -> Listeners {
    match event {
        "UserPromptSubmit" | "PostToolUse" => MODEL,
        "Stop" => PERSON,
        _ => NOBODY,
    }
}

fn tool(name: &str, input: &Value) -> Option<Tool> {
    match name {
        "read_file" => read_of(input.text("file_path"), input),
        "edit" | "write_file" => edit_of(name, input, "file_path"),
        "notebook_edit" => {
            Some(Tool::Edit(Edit::of_one(name, input.text("notebook_path")?, Change::Unknown, None)))
        }
        "run_shell_command" => shell_of(input, Some("directory")),
        _ => other_tool(name, input),
    }
}
