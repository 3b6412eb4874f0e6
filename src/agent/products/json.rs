//! Our own format, for any other tool. `docs/hook-json.md` is its contract.

use serde_json::{Value, json};

use super::Dialect;
use super::fields::*;
use crate::agent::event::edit::{Change, Edit, FileEdit};
use crate::agent::event::{Event, Extent, HookInput, Reply, Tool, patch};
use crate::protocol::Product;
use crate::protocol::request::Listeners;

pub static DIALECT: Dialect = Dialect { decode, listeners, encode, sends_original: false };

pub fn product(payload: &Value) -> Product {
    payload.text("agent").map(Product::from).filter(|product| !product.is_pseudo()).unwrap_or_default()
}

fn decode(event: &str, payload: &Value) -> Option<HookInput> {
    let event = match event {
        "start" => Event::Started { cleared: payload["cleared"] == true },
        "prompt" => Event::prompted(payload.owned("text")),
        "edit_failed" => Event::Failed(tool("edit", payload)?),
        "permission" => Event::PermissionAsked { tool: Tool::Other, name: payload.owned("about") },
        "stop" if payload["error"].is_string() => Event::TurnFailed { error: payload.owned("error") },
        "stop" => Event::TurnOver { message: payload.owned("message") },
        "end" => Event::Ended { reason: payload.owned("reason") },
        _ => match event.split_once('_')? {
            ("before", kind) => Event::Before(tool(kind, payload)?),
            ("after", kind) => Event::After(tool(kind, payload)?),
            _ => return None,
        },
    };
    let (session, subagent) = (payload.id("session")?, payload.id("subagent"));
    Some(HookInput { session, subagent, folder: payload.folder(), prompt_id: None, event })
}

fn listeners(event: &str) -> Listeners {
    match event {
        "stop" => PERSON,
        "permission" | "end" => NOBODY,
        _ => BOTH,
    }
}

pub fn encode(_: &str, reply: &Reply) -> Option<Value> {
    Some(json!({"refuse": reply.refusal, "model": reply.for_model, "person": reply.for_person}))
}

fn tool(kind: &str, payload: &Value) -> Option<Tool> {
    Some(match kind {
        "read" => {
            let paths = payload["paths"].as_array()?.iter().map(|path| Some(path.as_str()?.into()));
            Tool::Read(paths.collect::<Option<_>>()?, Extent::Whole)
        }
        "edit" => {
            let listed = || payload["files"].as_array()?.iter().map(file).collect();
            let files = payload.text("patch").map_or_else(listed, patch::parse)?;
            Tool::Edit(Edit { tool: payload.text("tool").unwrap_or("edit").into(), files })
        }
        "command" => Tool::Shell(payload.owned("command")?),
        "tool" => Tool::Other,
        _ => return None,
    })
}

fn file(entry: &Value) -> Option<FileEdit> {
    let change = if entry["delete"] == true { Change::Delete } else { change_in(entry) };
    let (moved_to, original) = (entry.id("move_to"), entry.owned("before"));
    Some(FileEdit { moved_to, original, ..FileEdit::new(entry.text("path")?, change) })
}
