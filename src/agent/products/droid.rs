//! Factory's Droid. An event in its `hooks.json` hides the same event in `settings.json`, so our entries
//! go in `settings.json`, and also beside each event that `hooks.json` has.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{DEFAULTS, Dialect, Integration, Setting, Source, claude_format};
use crate::agent::event::Tool;
use crate::agent::settings::{Layout, Part, Scope};

pub static DROID: Integration = Integration {
    name: "droid",
    title: "Droid",
    folder,
    source: Source::ReadFrom("its manual and package 0.225.2"),
    abilities: &[Gate, HearsAtPrompts, HearsAfterTools],
    questions: &[ASKS_BEFORE_A_TOOL],
    hooks: &[
        Setting {
            file: |scope| scope.file(folder(), "settings.json", ".factory/settings.json"),
            part: |launch| command_hooks(launch, "droid", EVENTS),
        },
        Setting {
            file: |scope| {
                scope.file(folder(), "hooks.json", ".factory/hooks.json").filter(|file| file.exists())
            },
            part: |launch| Part::Hooks {
                entries: grouped(EVENTS, |seconds| command_hook(launch, "droid", seconds)),
                layout: Layout::Overriding,
            },
        },
    ],
    server: Some(Setting {
        file: |scope| scope.file(folder(), "mcp.json", ".factory/mcp.json"),
        part: server,
    }),
    why_skipped,
    dialect: Some(Dialect {
        decode: |event, payload| claude_format::decode(event, payload, &tool),
        listeners: |event| if matches!(event, "UserPromptSubmit" | "PostToolUse") { MODEL } else { NOBODY },
        encode: claude_format::encode,
        sends_original: false,
    }),
    ..DEFAULTS
};

const EVENTS: &[Registration] = &[
    ("SessionStart", None, HOOK_SECONDS),
    ("UserPromptSubmit", None, HOOK_SECONDS),
    ("PreToolUse", Some("*"), GATE_SECONDS),
    ("PostToolUse", Some("*"), HOOK_SECONDS),
    ("Notification", None, HOOK_SECONDS),
    ("Stop", None, HOOK_SECONDS),
    ("SessionEnd", None, EXIT_SECONDS),
];

fn folder() -> Option<PathBuf> {
    Some(folder_in("FACTORY_HOME_OVERRIDE").or_else(|| folder_in("HOME"))?.join(".factory"))
}

fn why_skipped(file: &Path, scope: Scope) -> Option<String> {
    [file.to_owned(), file.with_file_name("hooks.json")]
        .iter()
        .find_map(|file| switch_in("hooksDisabled", file, scope, &[".factory/settings.json"]))
}

fn tool(name: &str, input: &Value) -> Option<Tool> {
    match name {
        "Read" => read_of(input.text("file_path"), input),
        "Create" | "Edit" | "MultiEdit" => edit_of(name, input, "file_path"),
        "ApplyPatch" => patch_of(name, input.any_text(&["input", "patch"])),
        "Execute" => shell_of(input, None),
        _ => other_tool(name, input),
    }
}
