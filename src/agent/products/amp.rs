//! Amp, from the plugin reference in its package. That does not list its tools' arguments, so the plugin
//! adds what Amp's own helpers find in them: the files that a call changes, and its command.

use std::path::PathBuf;

use serde_json::Value;

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{DEFAULTS, Dialect, Integration, Setting, Source, json, plugins};
use crate::agent::event::Tool;
use crate::agent::event::edit::{Change, Edit, FileEdit};
use crate::agent::settings::launch::Launch;

pub static AMP: Integration = Integration {
    name: "amp",
    title: "Amp",
    folder,
    source: Source::ReadFrom("its plugin reference"),
    abilities: &[Gate, HearsAtPrompts, HearsAfterTools, ShowsNotes],
    hooks: &[Setting {
        file: |scope| scope.file(folder(), "plugins/agentmash-tui.ts", ".amp/plugins/agentmash-tui.ts"),
        part: |launch| plugins::plugin(&Launch { wake: false, ..launch.clone() }, "amp", plugins::AMP),
    }],
    server: Some(Setting {
        file: |scope| scope.file(folder(), "settings.json", ".amp/settings.json"),
        part: |launch| server_under("amp.mcpServers", launch),
    }),
    dialect: Some(Dialect {
        decode: |event, payload| plugins::decode(event, payload, tool),
        listeners: plugins::listeners,
        encode: json::encode,
        sends_original: false,
    }),
    ..DEFAULTS
};

fn folder() -> Option<PathBuf> {
    in_config("amp")
}

/// `call` is what our plugin sends: the `arguments`, with the `files` or the `shell` command in them.
fn tool(name: &str, call: &Value) -> Option<Tool> {
    let (shell, arguments) = (&call["shell"], &call["arguments"]);
    let paths: Vec<&str> = call["files"].as_array()?.iter().filter_map(Value::as_str).collect();
    match paths[..] {
        _ if shell.is_object() => shell_of(shell, Some("dir")),
        [] if name == "Read" => read_of(arguments.text("path"), arguments),
        [] => other_tool(name, arguments),
        _ => patch_of(name, arguments.text("patchText")).or_else(|| {
            let change = if paths.len() == 1 { change_in(arguments) } else { Change::Unknown };
            let files = paths.iter().map(|path| FileEdit::new(path, change.clone())).collect();
            Some(Tool::Edit(Edit { tool: name.into(), files }))
        }),
    }
}
