//! Hooks and their set-up, through the real binary.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod agentmash_room;
mod broken_room;
mod conformance;
mod dialects;
mod fuzz;
mod gate;
mod large_files;
mod quirks;
mod setup;
mod stub;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use support::agent::ScriptedAgent;
use support::{Sandbox, eventually, output_with_stdin};

const USER: &str = "src/models/user.ts";
const USER_TEXT: &str = "export function createUser(name: string) {\n  return { name };\n}\n\n\
                         export function deleteUser(id: number) {\n  return id;\n}\n";

fn shop(sandbox: &Sandbox) -> PathBuf {
    sandbox.repo("shop", &[(USER, USER_TEXT), ("notes.md", "one\ntwo\n"), (".gitignore", ".env\ndist/\n")])
}

/// The shop, connected to its local room.
fn connected_shop(sandbox: &Sandbox) -> PathBuf {
    let repo = shop(sandbox);
    sandbox.run(&repo, &["init", "--agent", "claude"]);
    repo
}

fn text_of(file: impl AsRef<Path>) -> String {
    std::fs::read_to_string(file).unwrap()
}

/// Runs one hook, which must exit 0 with nothing on stderr. Gives its reply, or null for none.
#[track_caller]
fn hook(sandbox: &Sandbox, folder: &Path, arguments: &[&str], payload: &[u8]) -> Value {
    let output = output_with_stdin(sandbox.command(folder, &["hook"]).args(arguments), payload);
    let sent = String::from_utf8_lossy(&payload[..payload.len().min(2_000)]);
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?} for {sent}");
    if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout).unwrap() }
}

/// Starts `server`, our MCP server, and has `agent` call one tool. Gives the answer's line.
fn call_tool(server: &mut Command, agent: &ScriptedAgent, tool: &str, arguments: Value) -> String {
    call_tool_as(server, "codex", &agent.session(), tool, arguments)
}

fn call_tool_as(server: &mut Command, client: &str, session: &str, tool: &str, arguments: Value) -> String {
    let client = json!({"name": client, "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let call = json!({"name": tool, "arguments": arguments, "_meta": {"sessionId": session}});
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    for message in [
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}),
    ] {
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    let answer = BufReader::new(server.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    server.wait().unwrap();
    answer
}

/// The id of the queue's first item of `kind`, once there is one.
#[track_caller]
fn queued(sandbox: &Sandbox, repo: &Path, kind: &str) -> String {
    eventually(kind, || {
        let queue = sandbox.json(repo, &["queue", "--json"]);
        Some(queue["items"].as_array()?.iter().find(|item| item["kind"] == kind)?["id"].as_str()?.into())
    })
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}
