//! Cursor, from its hook reference and its SDK.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{DEFAULTS, Dialect, Integration, Setting, Source};
use crate::agent::event::edit::{Change, Edit};
use crate::agent::event::{Event, HookInput, Reply, Tool};
use crate::agent::settings::launch::Launch;
use crate::agent::settings::{Layout, Part};
use crate::protocol::request::Listeners;

pub static CURSOR: Integration = Integration {
    name: "cursor",
    title: "Cursor",
    folder,
    program: Some("cursor"),
    source: Source::ReadFrom("its manual and SDK 1.5.3"),
    abilities: &[Gate, HearsAtPrompts, HearsAfterTools],
    questions: &["to trust the workspace", "about the MCP server"],
    hooks: &[Setting { file: |scope| scope.file(folder(), "hooks.json", ".cursor/hooks.json"), part: hooks }],
    server: Some(Setting {
        file: |scope| scope.file(folder(), "mcp.json", ".cursor/mcp.json"),
        part: server,
    }),
    dialect: Some(Dialect { decode, listeners, encode, sends_original: false }),
    ..DEFAULTS
};

const EVENTS: &[Registration] = &[
    ("sessionStart", None, HOOK_SECONDS),
    ("beforeSubmitPrompt", None, HOOK_SECONDS),
    ("preToolUse", None, GATE_SECONDS),
    ("postToolUse", None, HOOK_SECONDS),
    ("postToolUseFailure", None, HOOK_SECONDS),
    ("subagentStop", None, HOOK_SECONDS),
    ("stop", None, HOOK_SECONDS),
    ("sessionEnd", None, EXIT_SECONDS),
];

fn folder() -> Option<PathBuf> {
    in_home(".cursor")
}

fn hooks(launch: &Launch) -> Part {
    let entry = |&(event, _, seconds): &Registration| {
        // It may append the payload as a here-document, which reaches only a command that is one group.
        let command = format!("{{ {}; }}", launch.hook("cursor", "echo {}"));
        (event, json!({"command": command, "timeout": seconds}))
    };
    Part::Hooks { entries: EVENTS.iter().map(entry).collect(), layout: Layout::Versioned }
}

fn decode(event: &str, payload: &Value) -> Option<HookInput> {
    // A subagent is known by the `Task` call that started it.
    let task = payload.id("tool_use_id").filter(|_| payload["tool_name"] == "Task");
    let subagent = match event {
        "subagentStop" => Some(payload.id("subagent_id")?),
        "postToolUse" | "postToolUseFailure" if task.is_some() => task.clone(),
        _ => payload.id("parent_tool_call_id"),
    };
    let tool = || tool(payload).unwrap_or(Tool::Other);
    let event = match event {
        "sessionStart" => Event::Started { cleared: false },
        "beforeSubmitPrompt" => Event::prompted(payload.text("prompt").and_then(typed)),
        "preToolUse" => task.map_or_else(|| Event::Before(tool()), |subagent| Event::Delegated { subagent }),
        "postToolUse" | "postToolUseFailure" if task.is_some() => Event::Ended { reason: None },
        "postToolUse" => Event::After(tool()),
        "postToolUseFailure" => Event::Failed(tool()),
        "stop" if payload["status"] == "error" => Event::TurnFailed { error: None },
        "stop" => Event::TURN_OVER,
        "subagentStop" => Event::Ended { reason: None },
        "sessionEnd" => Event::Ended { reason: payload.owned("reason") },
        _ => return None,
    };
    // User-level hooks run in `~/.cursor`, and `cwd` is often empty.
    let folder = payload.id("cwd").or_else(|| Some(payload["workspace_roots"][0].as_str()?.into()))?;
    let session = payload.id("conversation_id").or_else(|| payload.id("session_id"))?;
    Some(HookInput { session, subagent, folder, prompt_id: payload.owned("generation_id"), event })
}

fn listeners(event: &str) -> Listeners {
    if matches!(event, "sessionStart" | "beforeSubmitPrompt" | "preToolUse" | "postToolUse") {
        MODEL
    } else {
        NOBODY
    }
}

/// Cursor takes empty output for a broken hook.
fn encode(event: &str, reply: &Reply) -> Option<Value> {
    let fields = object([
        ("continue", (event == "beforeSubmitPrompt").then_some(true.into())),
        ("permission", reply.refusal.as_ref().map(|_| "deny".into())),
        ("agent_message", text(&reply.refusal)),
        // The model is given this one, so it must not hold the command by which a person decides.
        ("user_message", text(&reply.refusal)),
        ("additional_context", text(&reply.for_model)),
    ]);
    fields.or(Some(json!({})))
}

fn tool(payload: &Value) -> Option<Tool> {
    let (name, input) = (payload.text("tool_name")?, &payload["tool_input"]);
    let path = input.any_text(&["file_path", "path"]);
    match name {
        "Read" => read_of(path, input),
        "Write" | "Edit" | "StrReplace" => {
            Some(Tool::Edit(Edit::of_one(name, path?, change_in(input), None)))
        }
        "Delete" => Some(Tool::Edit(Edit::of_one(name, path?, Change::Delete, None))),
        "Shell" => shell_of(input, None),
        _ => other_tool(name, input),
    }
}
