//! Augment's Auggie, from its package. It replies as Claude Code does, with payloads of its own.

use std::path::PathBuf;

use serde_json::Value;

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{DEFAULTS, Dialect, Integration, Setting, Source, claude_format};
use crate::agent::event::edit::{Change, Edit, FileEdit, Replacement};
use crate::agent::event::{Event, HookInput, Tool};
use crate::agent::settings::launch::Launch;
use crate::agent::settings::{Layout, Part, Scope};

pub static AUGGIE: Integration = Integration {
    name: "auggie",
    title: "Auggie",
    folder,
    program: Some("auggie"),
    source: Source::ReadFrom("its package 0.36.0"),
    abilities: &[Gate, HearsAfterTools],
    hooks: &[Setting { file, part: hooks }],
    server: Some(Setting { file, part: server }),
    dialect: Some(Dialect {
        decode,
        listeners: |event| if matches!(event, "SessionStart" | "PostToolUse") { MODEL } else { NOBODY },
        encode: claude_format::encode,
        sends_original: false,
    }),
    ..DEFAULTS
};

const EVENTS: &[Registration] = &[
    ("SessionStart", None, HOOK_SECONDS),
    ("PromptSubmit", None, HOOK_SECONDS),
    ("PreToolUse", Some(".*"), GATE_SECONDS),
    ("PostToolUse", Some(".*"), HOOK_SECONDS),
    ("Stop", None, HOOK_SECONDS),
    ("SessionEnd", None, EXIT_SECONDS),
];

fn folder() -> Option<PathBuf> {
    in_home(".augment")
}

fn file(scope: Scope) -> Option<PathBuf> {
    scope.file(folder(), "settings.json", ".augment/settings.json")
}

fn hooks(launch: &Launch) -> Part {
    let entries = grouped(EVENTS, |seconds| command_hook(launch, "auggie", seconds * 1_000));
    Part::Hooks { entries, layout: Layout::Plain }
}

fn decode(event: &str, payload: &Value) -> Option<HookInput> {
    let tool = || {
        payload.text("tool_name").and_then(|name| tool(name, &payload["tool_input"])).unwrap_or(Tool::Other)
    };
    let event = match event {
        "SessionStart" => Event::Started { cleared: false },
        "PromptSubmit" => Event::prompted(payload.text("user_prompt").and_then(typed)),
        "PreToolUse" => Event::Before(tool()),
        "PostToolUse" if payload.text("tool_error").is_none_or(str::is_empty) => Event::After(tool()),
        "PostToolUse" => Event::Failed(tool()),
        "Stop" => Event::TURN_OVER,
        "SessionEnd" => Event::Ended { reason: None },
        _ => return None,
    };
    Some(HookInput::new(
        payload.id("conversation_id")?,
        payload["workspace_roots"][0].as_str()?.into(),
        event,
    ))
}

fn tool(name: &str, input: &Value) -> Option<Tool> {
    match name {
        "view" => read_of(input.text("path"), input),
        "save-file" => edit_of(name, input, "path"),
        "str-replace-editor" => {
            let change = numbered_replacements(input).unwrap_or_else(|| change_in(input));
            Some(Tool::Edit(Edit::of_one(name, input.text("path")?, change, None)))
        }
        "remove-files" => {
            let paths = input["file_paths"].as_array()?.iter().filter_map(Value::as_str);
            let files = paths.map(|path| FileEdit::new(path, Change::Delete)).collect();
            Some(Tool::Edit(Edit { tool: name.into(), files }))
        }
        "apply_patch" => patch_of(name, input.text("input")),
        "launch-process" => shell_of(input, Some("cwd")),
        _ => other_tool(name, input),
    }
}

/// `old_str_1` with `new_str_1`, and so on.
fn numbered_replacements(input: &Value) -> Option<Change> {
    let replacement = |number: u32| {
        let side = |side| input.owned(&format!("{side}_str_{number}"));
        Some(Replacement { old: side("old")?, new: side("new")?, everywhere: false })
    };
    let replacements: Vec<_> = (1..).map_while(replacement).collect();
    (!replacements.is_empty()).then_some(Change::Replace(replacements))
}
