//! Cline CLI. A hook is a script named after its event. It runs every script of that name, whatever its
//! ending, so ours end in `.bash` and leave the usual names to the user.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{DEFAULTS, Dialect, Integration, Setting, Source};
use crate::agent::event::edit::{Change, Edit};
use crate::agent::event::{Event, Extent, HookInput, Reply, Tool};
use crate::agent::settings::{Part, Scope};

macro_rules! scripts {
    ($($event:literal),+) => {
        &[$(Setting {
            file: |scope| scope.file(folder(), concat!("hooks/", $event, ".bash"), concat!(".cline/hooks/", $event, ".bash")),
            part: |launch| Part::ScriptLine(launch.hook(concat!("cline ", $event), "true")),
        }),+]
    };
}

pub static CLINE: Integration = Integration {
    name: "cline",
    title: "Cline CLI",
    folder,
    program: Some("cline"),
    source: Source::TestedWith("3.0.65"),
    abilities: &[Gate, HearsAfterTools],
    hooks: scripts![
        "PreToolUse",
        "PostToolUse",
        "UserPromptSubmit",
        "TaskStart",
        "TaskResume",
        "TaskComplete",
        "TaskCancel",
        "TaskError",
        "SessionShutdown"
    ],
    server: Some(Setting { file: server_file, part: server }),
    dialect: Some(Dialect {
        decode,
        listeners: |event| if event == "PostToolUse" { MODEL } else { NOBODY },
        encode,
        sends_original: false,
    }),
    ..DEFAULTS
};

fn folder() -> Option<PathBuf> {
    folder_in("CLINE_DIR").or_else(|| in_home(".cline"))
}

/// It reads no MCP servers from a project.
fn server_file(scope: Scope) -> Option<PathBuf> {
    let data = folder_in("CLINE_DATA_DIR").or_else(|| Some(folder()?.join("data")))?;
    matches!(scope, Scope::User(_)).then(|| data.join("settings/cline_mcp_settings.json"))
}

fn decode(event: &str, payload: &Value) -> Option<HookInput> {
    let tool =
        |call: &Value| call.text("name").and_then(|name| tool(name, &call["input"])).unwrap_or(Tool::Other);
    let result = &payload["tool_result"];
    let subagent = payload.id("agent_id").filter(|_| payload["parent_agent_id"].is_string());
    let event = match event {
        // It announces no prompt for a session's first turn, and does not wait for these hooks.
        "TaskStart" | "TaskResume" => Event::Continued { transcript: None },
        "UserPromptSubmit" => {
            Event::prompted(payload["userPromptSubmit"].text("prompt").map(unwrapped).and_then(typed))
        }
        "PreToolUse" => Event::Before(tool(&payload["tool_call"])),
        "PostToolUse" if result["error"].is_string() || result["output"]["success"] == false => {
            Event::Failed(tool(result))
        }
        "PostToolUse" => Event::After(tool(result)),
        "TaskComplete" | "TaskCancel" => Event::TurnOver { message: payload["turn"].owned("outputText") },
        "TaskError" => Event::TurnFailed { error: payload["error"].owned("message") },
        "SessionShutdown" => Event::Ended { reason: payload.owned("reason") },
        _ => return None,
    };
    let session = payload["sessionContext"].id("rootSessionId").or_else(|| payload.id("taskId"))?;
    Some(HookInput {
        subagent,
        ..HookInput::new(session, payload["workspaceRoots"][0].as_str()?.into(), event)
    })
}

/// A prompt comes as `<user_input mode="act">…</user_input>`.
fn unwrapped(prompt: &str) -> &str {
    let inner =
        || prompt.trim().strip_prefix("<user_input")?.split_once('>')?.1.strip_suffix("</user_input>");
    inner().unwrap_or(prompt)
}

/// Its own way to refuse, `cancel`, ends the whole turn. A call that is left with no arguments only fails,
/// and the context tells the model why.
fn encode(_: &str, reply: &Reply) -> Option<Value> {
    object([
        ("overrideInput", reply.refusal.as_ref().map(|_| json!({}))),
        ("context", text(&reply.refusal).or(text(&reply.for_model))),
    ])
}

fn tool(name: &str, input: &Value) -> Option<Tool> {
    let texts = |list: &str, key: &str| {
        let entries = input[list].as_array()?.iter();
        Some(
            entries
                .filter_map(|entry| entry.as_str().or(entry.text(key)))
                .map(String::from)
                .collect::<Vec<_>>(),
        )
    };
    match name {
        "read_files" => {
            Some(Tool::Read(texts("files", "path")?.into_iter().map(PathBuf::from).collect(), Extent::Whole))
        }
        "editor" => {
            let is_new_file = input["old_text"].is_null() && input["insert_line"].is_null();
            let change = if is_new_file { Change::Write(input.owned("new_text")?) } else { change_in(input) };
            Some(Tool::Edit(Edit::of_one(name, input.text("path")?, change, None)))
        }
        "apply_patch" => patch_of(name, input.text("input").or(input.as_str())),
        "run_commands" => Some(Tool::Shell(match &texts("commands", "command")?[..] {
            [command] => command.clone(),
            // Each runs in a shell of its own.
            commands => commands.iter().map(|command| format!("(\n{command}\n)\n")).collect(),
        })),
        _ => other_tool(name, input),
    }
}
