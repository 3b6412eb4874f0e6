//! Gemini CLI.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Ability::*;
use super::entries::*;
use super::fields::*;
use super::{DEFAULTS, Dialect, Integration, Setting, Source, claude_format};
use crate::agent::event::edit::Edit;
use crate::agent::event::{Event, HookInput, Reply, Tool};
use crate::agent::settings::launch::{Launch, NAME};
use crate::agent::settings::{Layout, Part, Scope};
use crate::protocol::request::Listeners;
use crate::scout::interrupts::Transcript;

pub static GEMINI: Integration = Integration {
    name: "gemini",
    title: "Gemini CLI",
    folder,
    program: Some("gemini"),
    source: Source::TestedWith("0.72.0"),
    abilities: &[Gate, HearsAtPrompts, HearsAfterTools, ShowsNotes],
    questions: &["to trust the folder, or it runs no hooks", ASKS_BEFORE_A_TOOL],
    hooks: &[Setting { file, part: hooks }],
    server: Some(Setting { file, part: server }),
    why_skipped,
    dialect: Some(Dialect { decode, listeners, encode, sends_original: false }),
    ..DEFAULTS
};

const EVENTS: &[Registration] = &[
    ("SessionStart", None, HOOK_SECONDS),
    ("BeforeAgent", None, HOOK_SECONDS),
    ("BeforeTool", Some("^(read_file|replace|write_file|run_shell_command|mcp_.*)$"), GATE_SECONDS),
    ("AfterTool", None, HOOK_SECONDS),
    ("Notification", None, HOOK_SECONDS),
    ("AfterAgent", None, HOOK_SECONDS),
    ("SessionEnd", None, EXIT_SECONDS),
];

fn folder() -> Option<PathBuf> {
    Some(folder_in("GEMINI_CLI_HOME").or_else(|| folder_in("HOME"))?.join(".gemini"))
}

fn file(scope: Scope) -> Option<PathBuf> {
    scope.file(folder(), "settings.json", ".gemini/settings.json")
}

fn hooks(launch: &Launch) -> Part {
    let hook = |seconds| {
        let mut hook = command_hook(launch, "gemini", seconds * 1_000);
        // It shows this beside each note, in place of the whole command.
        hook["name"] = NAME.into();
        hook
    };
    Part::Hooks { entries: grouped(EVENTS, hook), layout: Layout::Plain }
}

fn why_skipped(file: &Path, _: Scope) -> Option<String> {
    let (config, file) = (settings_in(file)["hooksConfig"].clone(), file.display());
    if config["enabled"] == false {
        return Some(format!("`hooksConfig.enabled` is false in {file}: set it to true"));
    }
    config["disabled"]
        .as_array()?
        .contains(&NAME.into())
        .then(|| format!("`hooksConfig.disabled` names ours in {file}: take it out"))
}

fn decode(event: &str, payload: &Value) -> Option<HookInput> {
    let tool = || tool(payload).unwrap_or(Tool::Other);
    let event = match event {
        "SessionStart" => Event::Started { cleared: payload["source"] == "clear" },
        "BeforeAgent" => Event::Prompted {
            text: payload.text("prompt").and_then(typed),
            transcript: payload.id("transcript_path").map(|file| Transcript {
                file,
                kind: "info".into(),
                pointer: "/content".into(),
                words: "Request cancelled".into(),
            }),
        },
        "BeforeTool" => Event::Before(tool()),
        "AfterTool" if payload["tool_response"]["error"].is_null() => Event::After(tool()),
        "AfterTool" => Event::Failed(tool()),
        "Notification" if payload["notification_type"] == "ToolPermission" => {
            let details = &payload["details"];
            let name = details.any_text(&["fileName", "title"]).map(String::from);
            Event::PermissionAsked { tool: details.owned("command").map_or(Tool::Other, Tool::Shell), name }
        }
        "AfterAgent" => Event::TurnOver {
            message: payload.owned("prompt_response").filter(|text| text != "[no response text]"),
        },
        "SessionEnd" => Event::Ended { reason: payload.owned("reason") },
        _ => return None,
    };
    let session = payload.id("session_id")?;
    Some(HookInput { session, subagent: None, folder: payload.folder(), prompt_id: None, event })
}

fn listeners(event: &str) -> Listeners {
    match event {
        "SessionStart" | "BeforeAgent" | "AfterTool" => BOTH,
        // Context before a tool is dropped.
        "BeforeTool" | "AfterAgent" => PERSON,
        _ => NOBODY,
    }
}

fn encode(event: &str, reply: &Reply) -> Option<Value> {
    object([
        ("decision", reply.refusal.as_ref().map(|_| "deny".into())),
        ("reason", text(&reply.refusal)),
        ("hookSpecificOutput", claude_format::context(event, reply)),
        ("systemMessage", text(&reply.for_person)),
    ])
}

fn tool(payload: &Value) -> Option<Tool> {
    let (name, input) = (payload.text("tool_name")?, &payload["tool_input"]);
    match name {
        "read_file" => read_of(input.any_text(&["file_path", "absolute_path"]), input),
        "replace" | "write_file" => {
            let shown = &payload["tool_response"]["returnDisplay"];
            let original = shown.text("originalContent").filter(|_| shown["isNewFile"] != true);
            Some(Tool::Edit(Edit::of_one(name, input.text("file_path")?, change_in(input), original)))
        }
        "run_shell_command" => shell_of(input, Some("dir_path")),
        _ => other_tool(name, input),
    }
}
