//! Kimi Code. It discards what a hook says after a tool, and reports a subagent's steps as its parent's.

use std::path::PathBuf;

use serde_json::Value;

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{DEFAULTS, Dialect, Integration, Setting, Source, claude_format};
use crate::agent::event::edit::{Change, Edit};
use crate::agent::event::{Event, HookInput, Reply, Tool};
use crate::agent::settings::{Part, Scope};

pub static KIMI: Integration = Integration {
    name: "kimi",
    title: "Kimi Code",
    folder,
    program: Some("kimi"),
    source: Source::TestedWith("2.1.0"),
    abilities: &[Gate, HearsAtPrompts],
    questions: &[ASKS_BEFORE_A_TOOL],
    hooks: &[Setting {
        // It reads no hooks from a project.
        file: |scope| {
            folder().filter(|_| matches!(scope, Scope::User(_))).map(|folder| folder.join("config.toml"))
        },
        part: |launch| Part::TomlHooks { command: launch.hook("kimi", "true"), events: EVENTS },
    }],
    server: Some(Setting {
        file: |scope| scope.file(folder(), "mcp.json", ".kimi-code/mcp.json"),
        part: server,
    }),
    dialect: Some(Dialect {
        decode,
        listeners: |event| if event == "UserPromptSubmit" { MODEL } else { NOBODY },
        encode,
        sends_original: false,
    }),
    ..DEFAULTS
};

const EVENTS: &[(&str, u32)] = &[
    ("SessionStart", HOOK_SECONDS),
    ("UserPromptSubmit", HOOK_SECONDS),
    ("PreToolUse", GATE_SECONDS),
    ("PostToolUse", HOOK_SECONDS),
    ("PostToolUseFailure", HOOK_SECONDS),
    ("PermissionRequest", HOOK_SECONDS),
    ("Stop", HOOK_SECONDS),
    ("StopFailure", HOOK_SECONDS),
    ("Interrupt", EXIT_SECONDS),
    ("SessionEnd", EXIT_SECONDS),
];

fn folder() -> Option<PathBuf> {
    folder_in("KIMI_CODE_HOME").or_else(|| in_home(".kimi-code"))
}

fn decode(event: &str, payload: &Value) -> Option<HookInput> {
    let mut input = claude_format::decode(event, payload, &tool)?;
    if let (Event::Prompted { text, .. }, Some(parts)) = (&mut input.event, payload["prompt"].as_array()) {
        *text = typed(&parts.iter().filter_map(|part| part.text("text")).collect::<Vec<_>>().join("\n"));
    }
    // Only its permission prompts name an agent, and they name the main one too.
    Some(HookInput { subagent: None, ..input })
}

fn encode(event: &str, reply: &Reply) -> Option<Value> {
    match event {
        "PreToolUse" => claude_format::encode(event, reply),
        _ => object([("message", text(&reply.for_model))]),
    }
}

fn tool(name: &str, input: &Value) -> Option<Tool> {
    match name {
        "Read" => read_of(input.text("path"), input),
        "Write" if input["mode"] == "append" => {
            Some(Tool::Edit(Edit::of_one(name, input.text("path")?, Change::Unknown, None)))
        }
        "Edit" | "Write" => edit_of(name, input, "path"),
        "Bash" => shell_of(input, Some("cwd")),
        _ => other_tool(name, input),
    }
}
