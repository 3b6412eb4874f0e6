//! `status --all`

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::queue::need_you;
use crate::checkout::Checkout;
use crate::client::Dirs;
use crate::health::{Checkup, Finding, InRoom};
use crate::overview::{self, Counts, RoomSummary};
use crate::protocol::text::{counted, inert};

#[derive(Clone, Copy)]
pub enum Form {
    Text,
    Json,
    Line,
}

struct Examined {
    summary: RoomSummary,
    problems: Vec<Finding>,
}

async fn examine(dirs: &Dirs, room: RoomSummary, timeout: Duration) -> Examined {
    let summary = room.asked(dirs, timeout).await;
    let problems = match (&summary.counts, summary.folder.as_deref().and_then(Checkout::discover)) {
        (Some(Ok(counts)), Some(checkout)) => {
            let in_room = InRoom { has_agents: counts.agents > 0, ..InRoom::default() };
            Checkup { dirs, checkout: Some(&checkout), address: Some(&summary.address), in_room }
                .problems()
                .await
        }
        _ => Vec::new(),
    };
    Examined { summary, problems }
}

/// Fails if any room did not answer, after printing them all.
pub fn run(form: Form, timeout: Duration) -> anyhow::Result<ExitCode> {
    let dirs = Dirs::from_env()?;
    let asking = overview::known(&dirs).into_iter().map(|room| examine(&dirs, room, timeout));
    let rooms = super::block_on(async { Ok(join_all(asking).await) })?;
    let text = match form {
        Form::Json => json!({ "rooms": rooms.iter().map(as_json).collect::<Vec<_>>() }).to_string(),
        _ if rooms.is_empty() => "No repository is connected. Run `agentmash-tui init` in one.".into(),
        Form::Line => inert(
            &rooms
                .iter()
                .map(|room| format!("{}: {}", room.summary.name, in_brief(room)))
                .collect::<Vec<_>>()
                .join(" · "),
        ),
        Form::Text => {
            let width = rooms.iter().map(|room| room.summary.name.chars().count()).max().unwrap_or(0);
            let line = |room: &Examined| {
                let detail = counts_of(room).map_or_else(Some, |counts| counts.first.as_deref());
                inert(&format!(
                    "{:width$}  {}{}",
                    room.summary.name,
                    in_brief(room),
                    detail.map(|text| format!(": {text}")).unwrap_or_default()
                ))
            };
            rooms.iter().map(line).collect::<Vec<_>>().join("\n")
        }
    };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(if rooms.iter().all(|room| counts_of(room).is_ok()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn counts_of(room: &Examined) -> Result<&Counts, &str> {
    room.summary.counts.as_ref().ok_or("it was not asked")?.as_ref().map_err(String::as_str)
}

fn in_brief(room: &Examined) -> String {
    let Ok(counts) = counts_of(room) else { return "unknown".into() };
    let finished = (counts.finished > 0).then(|| format!("{} finished", counts.finished));
    let needs = (counts.needs_you > 0).then(|| need_you(counts.needs_you));
    let problems = (!room.problems.is_empty()).then(|| counted(room.problems.len(), "problem"));
    [Some(counted(counts.agents, "agent")), finished, needs, problems]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ")
}

fn as_json(room: &Examined) -> Value {
    let mut object =
        counts_of(room).map_or_else(|reason| json!({ "reason": reason }), |counts| json!(counts));
    object["state"] = json!(if counts_of(room).is_ok() { "live" } else { "unknown" });
    object["problems"] = json!(room.problems);
    object["name"] = json!(room.summary.name);
    object["host"] = json!(room.summary.address.host_label());
    object["folder"] = json!(room.summary.folder.as_ref().map(|folder| folder.to_string_lossy()));
    object
}
