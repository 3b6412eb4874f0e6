//! GitHub Copilot CLI. Its payloads do not name their event.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{Dialect, Integration, Setting, Source};
use crate::agent::event::{Event, HookInput, Reply, Tool};
use crate::agent::settings::launch::Launch;
use crate::agent::settings::{Layout, Part, Scope};
use crate::protocol::request::Listeners;
use crate::scout::interrupts::Transcript;

pub static COPILOT: Integration = Integration {
    name: "copilot",
    title: "Copilot CLI",
    folder,
    program: Some("copilot"),
    source: Source::TestedWith("1.0.102"),
    abilities: &[Gate, HearsAtPrompts, HearsAfterTools],
    questions: &["to trust the folder", ASKS_BEFORE_A_TOOL],
    hooks: &[Setting {
        file: |scope| scope.file(folder(), "hooks/agentmash-tui.json", ".github/hooks/agentmash-tui.json"),
        part: hooks,
    }],
    server: Some(Setting {
        file: |scope| scope.file(folder(), "mcp-config.json", ".github/mcp.json"),
        part: |launch| {
            Part::Server(
                "mcpServers",
                json!({"type": "local", "command": launch.program, "args": ["mcp"], "tools": ["*"]}),
            )
        },
    }),
    // A call fails at 180 s.
    longest_tool_call: Duration::from_secs(170),
    why_skipped,
    dialect: Some(Dialect { decode, listeners, encode, sends_original: false }),
};

const EVENTS: &[Registration] = &[
    ("sessionStart", None, HOOK_SECONDS),
    ("userPromptSubmitted", None, HOOK_SECONDS),
    ("preToolUse", None, GATE_SECONDS),
    ("postToolUse", None, HOOK_SECONDS),
    ("postToolUseFailure", None, HOOK_SECONDS),
    // Not `permissionRequest`, which it sends even for a tool that is allowed.
    ("notification", None, HOOK_SECONDS),
    ("errorOccurred", None, HOOK_SECONDS),
    ("agentStop", None, HOOK_SECONDS),
    ("sessionEnd", None, EXIT_SECONDS),
];

fn folder() -> Option<PathBuf> {
    folder_in("COPILOT_HOME").or_else(|| in_home(".copilot"))
}

fn hooks(launch: &Launch) -> Part {
    let entry = |&(event, _, seconds): &Registration| {
        let command = launch.hook(&format!("copilot {event}"), "true");
        (event, json!({"type": "command", "bash": command, "timeoutSec": seconds}))
    };
    Part::Hooks { entries: EVENTS.iter().map(entry).collect(), layout: Layout::Versioned }
}

fn why_skipped(file: &Path, scope: Scope) -> Option<String> {
    let project_files = [".github/copilot/settings.json", ".github/copilot/settings.local.json"];
    switch_in("disableAllHooks", file, scope, &project_files)
        .or_else(|| switch_in("disableAllHooks", &folder()?.join("settings.json"), scope, &[]))
}

fn decode(event: &str, payload: &Value) -> Option<HookInput> {
    let (session, parent): (String, _) = (payload.id("sessionId")?, payload.id("parentAgentId"));
    let tool = || tool(payload).unwrap_or(Tool::Other);
    let has_failed = payload["toolResult"].text("resultType").is_some_and(|result| result != "success");
    let event = match event {
        "sessionStart" => Event::Started { cleared: false },
        // A subagent's prompt is a model's.
        "userPromptSubmitted" if parent.is_some() => Event::Continued { transcript: None },
        "userPromptSubmitted" => {
            Event::Prompted { text: payload.text("prompt").and_then(typed), transcript: transcript(&session) }
        }
        "preToolUse" => Event::Before(tool()),
        "postToolUse" if !has_failed => Event::After(tool()),
        "postToolUse" | "postToolUseFailure" => Event::Failed(tool()),
        "notification" if payload["notification_type"] == "permission_prompt" => {
            // The rest of the message may hold a whole command, or a path outside the repository.
            let action = payload.text("message").and_then(|message| message.split_once(':'));
            Event::PermissionAsked { tool: Tool::Other, name: action.map(|(action, _)| action.into()) }
        }
        "errorOccurred" if payload["errorContext"] == "model_call" => {
            Event::TurnFailed { error: payload["error"].owned("message") }
        }
        "agentStop" => Event::TURN_OVER,
        "sessionEnd" => Event::Ended { reason: payload.owned("reason") },
        _ => return None,
    };
    // A subagent has a session of its own.
    Some(match parent {
        Some(parent) => {
            HookInput { subagent: Some(session.into()), ..HookInput::new(parent, payload.folder(), event) }
        }
        None => HookInput::new(session.into(), payload.folder(), event),
    })
}

fn transcript(session: &str) -> Option<Transcript> {
    let file = folder()?.join("session-state").join(session).join("events.jsonl");
    Some(Transcript { file, kind: "abort".into(), pointer: "/type".into(), words: "abort".into() })
}

fn listeners(event: &str) -> Listeners {
    if matches!(event, "sessionStart" | "userPromptSubmitted" | "postToolUse") { MODEL } else { NOBODY }
}

fn encode(_: &str, reply: &Reply) -> Option<Value> {
    object([
        ("permissionDecision", reply.refusal.as_ref().map(|_| "deny".into())),
        ("permissionDecisionReason", text(&reply.refusal)),
        ("additionalContext", text(&reply.for_model)),
    ])
}

fn tool(payload: &Value) -> Option<Tool> {
    let name = payload.text("toolName")?;
    // The arguments come as an object, as its JSON text, or as a bare patch.
    let raw = payload.text("toolArgs");
    let parsed: Option<Value> = raw.and_then(|raw| serde_json::from_str(raw).ok());
    let input = parsed.as_ref().unwrap_or(&payload["toolArgs"]);
    match name {
        "view" => read_of(input.text("path"), input),
        "edit" | "create" => edit_of(name, input, "path"),
        "apply_patch" => patch_of(name, input.any_text(&["input", "patch"]).or(input.as_str())),
        "bash" => input.owned("command").map(Tool::Shell),
        _ => other_tool(name, input),
    }
}
