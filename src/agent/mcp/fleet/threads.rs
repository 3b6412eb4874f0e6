//! Each symbol's thread, and the audit trail.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};

use super::episodes::{Limit, paged};
use crate::agent::mcp::caller::Caller;
use crate::agent::mcp::tool::{Entry, Reply, Tool, ToolError, one_of};
use crate::client::random_hex;
use crate::protocol::request::AppendNote;
use crate::protocol::*;

pub fn tools() -> Vec<Entry> {
    vec![Entry::of::<Append>(), Entry::of::<Read>(), Entry::of::<Audit>()]
}

fn note(note: &Note) -> Value {
    json!({
        "entry_id": note.id,
        "symbol_id": note.symbol,
        "kind": note.kind,
        "author": note.author,
        "text": note.text,
        "at": note.ts.iso(),
    })
}

fn note_kinds(_: &mut SchemaGenerator) -> Schema {
    one_of(NoteKind::ALL)
}

/// Adds a note to a symbol's thread, which agents and people share.
#[derive(Deserialize, JsonSchema)]
struct Append {
    symbol_id: String,
    #[serde(default)]
    #[schemars(schema_with = "note_kinds")]
    kind: Option<NoteKind>,
    #[serde(alias = "body", alias = "content", alias = "note", alias = "message")]
    text: String,
    /// Repeating an id adds nothing
    entry_id: Option<String>,
}

impl Tool for Append {
    const NAME: &str = "fleet_ydoc_append";
    const READ_ONLY: bool = false;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let request = AppendNote {
            developer: caller.actor.developer.clone(),
            actor: Some(caller.actor.clone()),
            id: self.entry_id.unwrap_or_else(|| format!("note-{}", random_hex(8))).into(),
            symbol: self.symbol_id.as_str().into(),
            kind: self.kind.unwrap_or(NoteKind::Edit),
            text: self.text,
        };
        Ok(Reply::Json(note(&caller.ask(&request).await?)))
    }
}

/// Gives the latest notes of a symbol's thread, or of all threads, in the order added. The cursor leads to earlier ones.
#[derive(Deserialize, JsonSchema)]
struct Read {
    symbol_id: Option<String>,
    limit: Limit,
    cursor: Option<u64>,
}

impl Tool for Read {
    const NAME: &str = "fleet_ydoc_read";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        caller.identify().await?;
        let filter = HistoryFilter {
            symbol: self.symbol_id.as_deref().map(Symbol::from),
            ..paged(self.limit, self.cursor)
        };
        let page = caller.client.notes(&filter).await?;
        Ok(Reply::Json(
            json!({ "entries": page.items.iter().rev().map(note).collect::<Vec<_>>(), "next_cursor": page.next }),
        ))
    }
}

/// Gives the permanent audit trail, newest first: who did what, through which agent, on which branch.
#[derive(Deserialize, JsonSchema)]
struct Audit {
    engineer: Option<String>,
    /// A prefix, such as lease or escalation.decided
    action: Option<String>,
    symbol: Option<String>,
    limit: Limit,
    cursor: Option<u64>,
}

impl Tool for Audit {
    const NAME: &str = "fleet_audit";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        caller.identify().await?;
        let filter = HistoryFilter {
            developer: self.engineer.map(Developer::from),
            action: self.action,
            symbol: self.symbol.as_deref().map(Symbol::from),
            branch: caller.branch.clone(),
            ..paged(self.limit, self.cursor)
        };
        let page = caller.client.audit(&filter).await?;
        let entry = |entry: &AuditEntry| {
            json!({
                "at": entry.ts.iso(),
                "action": entry.action,
                "engineer": entry.engineer,
                "agent_id": entry.agent_name,
                "agent_product": entry.product,
                "branch": entry.branch,
                "subject": entry.subject,
                "symbols": entry.symbols,
                "detail": entry.detail,
            })
        };
        Ok(Reply::Json(
            json!({ "entries": page.items.iter().map(entry).collect::<Vec<_>>(), "next_cursor": page.next }),
        ))
    }
}
