//! A bare MCP client: one JSON-RPC message per line.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::Sandbox;

pub struct Session {
    child: Child,
    output: BufReader<ChildStdout>,
    requests: u64,
}

impl Session {
    pub fn start(sandbox: &Sandbox, folder: &Path) -> Self {
        Self::start_with(sandbox, folder, "claude-code", &[])
    }

    pub fn start_with(sandbox: &Sandbox, folder: &Path, client: &str, env: &[(&str, &str)]) -> Self {
        let mut command = sandbox.command(folder, &["mcp"]);
        command.env("AGENTMASH_MCP_TIMEOUT_MS", "20000").envs(env.iter().copied());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut session = Self { output: BufReader::new(child.stdout.take().unwrap()), child, requests: 0 };
        let client = json!({ "name": client, "version": "1" });
        session.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        );
        session.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string());
        session
    }

    pub fn send(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// The whole response.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        self.send(
            &json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params }).to_string(),
        );
        let responses =
            (&mut self.output).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        responses.into_iter().find(|response| response["id"] == self.requests).expect("the server hung up")
    }

    /// The text, and whether it is an error.
    pub fn try_call(&mut self, tool: &str, arguments: Value) -> (String, bool) {
        let result = &self.request("tools/call", json!({ "name": tool, "arguments": arguments }))["result"];
        (result["content"][0]["text"].as_str().unwrap().into(), result["isError"] == true)
    }

    #[track_caller]
    pub fn text(&mut self, tool: &str, arguments: Value) -> String {
        let (text, is_error) = self.try_call(tool, arguments);
        assert!(!is_error, "{tool}: {text}");
        text
    }

    #[track_caller]
    pub fn json(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.text(tool, arguments)).unwrap()
    }

    #[track_caller]
    pub fn error(&mut self, tool: &str, arguments: Value) -> String {
        let (text, is_error) = self.try_call(tool, arguments);
        assert!(is_error, "{tool}: {text}");
        text
    }
}

impl Drop for Session {
    /// Closing its input is how an agent ends it.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
