//! pi.

use std::path::PathBuf;

use serde_json::Value;

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{DEFAULTS, Dialect, Integration, Setting, Source, json, plugins};
use crate::agent::event::Tool;

pub static PI: Integration = Integration {
    name: "pi",
    title: "pi",
    folder,
    source: Source::TestedWith("1.11.0"),
    abilities: &[Gate, HearsAtPrompts, HearsAfterTools, ShowsNotes, Wakes],
    hooks: &[Setting {
        file: |scope| scope.file(folder(), "extensions/agentmash-tui.js", ".pi/extensions/agentmash-tui.js"),
        part: |launch| plugins::plugin(launch, "pi", plugins::PI),
    }],
    server: Some(Setting { file: |scope| scope.file(folder(), "mcp.json", ".pi/mcp.json"), part: server }),
    why_skipped: |file, _| {
        let settings = file.parent()?.with_file_name("settings.json");
        let is_ours = |entry: &str| entry.starts_with(['-', '!']) && entry.contains("agentmash-tui");
        let is_excluded =
            settings_in(&settings)["extensions"].as_array()?.iter().filter_map(Value::as_str).any(is_ours);
        is_excluded.then(|| {
            format!("`extensions` in {} leaves ours out: enable it with `pi config`", settings.display())
        })
    },
    dialect: Some(Dialect {
        decode: |event, payload| plugins::decode(event, payload, tool),
        listeners: plugins::listeners,
        encode: json::encode,
        sends_original: false,
    }),
    ..DEFAULTS
};

fn folder() -> Option<PathBuf> {
    folder_in("PI_CODING_AGENT_DIR").or_else(|| in_home(".pi/agent"))
}

fn tool(name: &str, input: &Value) -> Option<Tool> {
    match name {
        "read" => read_of(input.text("path"), input),
        "edit" | "write" => edit_of(name, input, "path"),
        "bash" => shell_of(input, None),
        _ => other_tool(name, input),
    }
}
