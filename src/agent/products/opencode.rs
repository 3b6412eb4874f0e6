//! OpenCode 1 and 2, which load the same plugin file, and Kilo, which has the interface of OpenCode 1.

use serde_json::{Value, json};

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{DEFAULTS, Dialect, Integration, Setting, Source, json, plugins};
use crate::agent::event::Tool;
use crate::agent::settings::Part;
use crate::agent::settings::launch::Launch;

pub static OPENCODE: Integration = Integration {
    name: "opencode",
    title: "OpenCode",
    folder: || in_config("opencode"),
    program: Some("opencode"),
    source: Source::TestedWith("1.19.5, 2.2.5"),
    abilities: &[Gate, HearsAtPrompts, HearsAfterTools, ShowsNotes, Wakes],
    hooks: &[Setting {
        file: |scope| {
            scope.file(
                in_config("opencode"),
                "plugins/agentmash-tui.js",
                ".opencode/plugins/agentmash-tui.js",
            )
        },
        part: |launch| plugins::plugin(launch, "opencode", plugins::OPENCODE),
    }],
    server: Some(Setting {
        file: |scope| scope.file(in_config("opencode"), "opencode.json", "opencode.json"),
        part: local_server,
    }),
    why_skipped: |_, _| without_plugins("OPENCODE_PURE"),
    dialect: Some(DIALECT),
    ..DEFAULTS
};

pub static KILO: Integration = Integration {
    name: "kilo",
    title: "Kilo",
    folder: || in_config("kilo"),
    program: Some("kilocode"),
    source: Source::TestedWith("7.7.9"),
    abilities: &[Gate, HearsAtPrompts, HearsAfterTools, ShowsNotes, Wakes],
    hooks: &[Setting {
        file: |scope| {
            scope.file(in_config("kilo"), "plugin/agentmash-tui.js", ".kilo/plugin/agentmash-tui.js")
        },
        part: |launch| plugins::plugin(launch, "kilo", plugins::OPENCODE),
    }],
    server: Some(Setting {
        file: |scope| scope.file(in_config("kilo"), "kilo.json", "kilo.json"),
        part: local_server,
    }),
    why_skipped: |_, _| without_plugins("KILO_PURE"),
    dialect: Some(DIALECT),
    ..DEFAULTS
};

const DIALECT: Dialect = Dialect {
    decode: |event, payload| plugins::decode(event, payload, tool),
    listeners: plugins::listeners,
    encode: json::encode,
    sends_original: false,
};

fn local_server(launch: &Launch) -> Part {
    Part::Server("mcp", json!({"type": "local", "command": [launch.program, "mcp"]}))
}

fn without_plugins(variable: &str) -> Option<String> {
    matches!(&*std::env::var(variable).ok()?, "1" | "true")
        .then(|| format!("{variable} is set, so it loads no plugin: unset it"))
}

fn tool(name: &str, input: &Value) -> Option<Tool> {
    let path = if input["filePath"].is_string() { "filePath" } else { "path" };
    match name {
        "read" => read_of(input.text(path), input),
        "edit" | "multiedit" | "write" => edit_of(name, input, path),
        "apply_patch" | "patch" => patch_of(name, input.text("patchText")),
        "bash" | "shell" => shell_of(input, Some("workdir")),
        _ => other_tool(name, input),
    }
}
