//! `queue`

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};

use super::RoomFlags;
use crate::client::Snapshot;
use crate::health::Finding;
use crate::protocol::request::ActionKind;
use crate::protocol::*;
use crate::room::{QueueItem, Subject, queue};

#[derive(clap::Args)]
pub struct Args {
    /// Print {"items": […], "problems": […]}
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, flags: &RoomFlags) -> anyhow::Result<ExitCode> {
    let opened = flags.open()?;
    let client = opened.client();
    let room = super::block_on(async { Ok(client.snapshot().await?) })?;
    let items = queue(&room.rows, room.info.kind);
    // Nothing reports to a local room that was never connected, so its being empty says nothing.
    anyhow::ensure!(
        !(items.is_empty() && opened.found.address.is_local() && !opened.is_connected()),
        "what needs you is unknown, as this repository is not connected. Run `agentmash-tui init`"
    );
    let problems = opened.problems(&room, Duration::from_secs(4))?;
    let mut out = std::io::stdout().lock();
    if args.json {
        let items: Vec<_> = items.iter().map(|item| as_json(item, &room)).collect();
        writeln!(out, "{}", json!({ "items": items, "problems": problems }))?;
    } else {
        if items.is_empty() {
            writeln!(out, "{}", nothing_needs_you(&problems))?;
        }
        for item in &items {
            writeln!(out, "{}", as_line(item, &room))?;
            writeln!(out, "    agentmash-tui decide {} {}", item.id, choices(item, &room))?;
        }
        problem_lines(&problems).try_for_each(|line| writeln!(out, "{line}"))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn need_you(count: usize) -> String {
    format!("{count} {} you", if count == 1 { "needs" } else { "need" })
}

pub fn nothing_needs_you(problems: &[Finding]) -> &'static str {
    if problems.is_empty() { "Nothing needs you." } else { "The queue is empty, but not everything is seen." }
}

pub fn problem_lines(problems: &[Finding]) -> impl Iterator<Item = String> {
    problems.iter().map(|problem| format!("Problem: {problem}"))
}

pub fn as_line(item: &QueueItem, room: &Snapshot) -> String {
    format!("{:<10} {:>3}  {}", item.kind(), short_age(room.now.since(item.since)), item.headline(&room.rows))
}

fn choices(item: &QueueItem, room: &Snapshot) -> &'static str {
    match &item.subject {
        Subject::Escalation(id)
            if room
                .rows
                .escalations
                .get(id)
                .is_some_and(|case| case.referee == RefereeOutcome::HumanConfirm) =>
        {
            "--confirm | --winner a|b | --note TEXT"
        }
        Subject::Escalation(_) => "--winner a|b | --both | --note TEXT",
        Subject::Turn(_) => "--winner a|b | --both",
        Subject::Attention(agent)
            if room
                .rows
                .waits_of(agent)
                .any(|wait| matches!(wait.obstacle, Obstacle::Acknowledgement { .. })) =>
        {
            "--acknowledge REASON | --ignore"
        }
        Subject::Attention(_) => "--ignore",
        Subject::Break(id) if room.rows.breaks.get(id).is_some_and(|found| found.reachable) => {
            "--tell | --take | --merge-first a|b | --ignore"
        }
        Subject::Break(_) => "--tell | --merge-first a|b | --ignore",
        Subject::Rewrite(_) => "--tell | --ignore",
        Subject::Lost(_) => "--restore | --ignore",
        Subject::Collisions(_)
            if !room.info.kind.has(Feature::Decisions)
                || item.subject.allows(&room.rows, ActionKind::Winner).is_err() =>
        {
            "--outcome pr|merged|no_conflict|dismissed"
        }
        Subject::Collisions(_) => {
            "--outcome pr|merged|no_conflict|dismissed | --winner a|b | --both | --note TEXT | --ignore"
        }
    }
}

pub fn as_json(item: &QueueItem, room: &Snapshot) -> Value {
    let mut object = details(&item.subject, room).unwrap_or_else(|| json!({}));
    object["id"] = json!(item.id);
    object["kind"] = json!(item.kind());
    object["summary"] = json!(item.headline(&room.rows));
    object["since"] = json!(item.since.iso());
    object["blocked"] = json!(item.blocked);
    object["actions"] = json!(item.subject.actions(&room.rows));
    object
}

fn agent(id: &AgentId, room: &Snapshot) -> Value {
    let Peer { id, name, developer, product, branch, task, .. } = room.rows.peer(id, room.now);
    json!({ "id": id, "name": name, "developer": developer, "product": product, "branch": branch, "task": task })
}

fn commands(suspects: &[Suspect]) -> Value {
    suspects.iter().map(|suspect| json!({ "command": suspect.command, "by": suspect.name })).collect()
}

fn details(subject: &Subject, room: &Snapshot) -> Option<Value> {
    let rows = &room.rows;
    Some(match subject {
        Subject::Escalation(id) => {
            let case = rows.escalations.get(id)?;
            let side = |party: &Party| {
                let mut side = agent(&party.agent, room);
                side["task"] = json!(party.task);
                side["change"] = json!(party.targets.iter().map(|target| target.kind).max());
                side
            };
            let names: Vec<_> = case.symbols.iter().map(Symbol::name).collect();
            let path = case.symbols.iter().find_map(Symbol::path);
            json!({ "class": Class::C, "symbols": names, "path": path, "a": side(&case.a), "b": side(&case.b), "referee": case.referee })
        }
        Subject::Turn(id) => {
            let wait = rows.waits.get(id)?;
            let Obstacle::File { path, holder, .. } = &wait.obstacle else { return None };
            json!({ "path": path, "a": agent(holder, room), "b": agent(&wait.agent, room), "parked": !wait.is_in_hook() })
        }
        Subject::Attention(id) => {
            json!({ "agent": agent(id, room), "presence": rows.peer(id, room.now).presence })
        }
        Subject::Break(id) => break_json(rows.breaks.get(id)?, room)?,
        Subject::Lost(id) => {
            let Loss { suspects, files, place, is_removed, .. } = rows.losses.get(id)?;

            let file = |LostFile { path, authors, lines, is_kept }: &LostFile| {
                let authors: Vec<_> = authors.iter().map(|author| &author.name).collect();
                json!({ "path": path, "authors": authors, "added": lines.added, "removed": lines.removed, "kept": is_kept })
            };
            let files: Vec<_> = files.iter().map(file).collect();
            json!({ "commands": commands(suspects), "files": files, "branch": place.branch, "worktree_removed": is_removed })
        }
        Subject::Rewrite(id) => {
            let Rewrite { suspects, files, .. } = rows.rewrites.get(id)?;

            let files: Vec<_> = files
                .iter()
                .map(|file| json!({ "path": file.path, "holder": rows.name_of(&file.holder) }))
                .collect();
            json!({ "commands": commands(suspects), "files": files })
        }
        Subject::Collisions(ids) => {
            let all: Vec<_> = ids
                .iter()
                .filter_map(|id| rows.collisions.get(id))
                .map(|each| collision_json(each, room))
                .collect();
            let mut first = all.first()?.clone();
            first["collisions"] = all.into();
            first
        }
    })
}

pub fn collision_json(collision: &Collision, room: &Snapshot) -> Value {
    let side = |key: &TouchKey| {
        let mut side = agent(&key.agent, room);
        side["path"] = json!(key.path);
        side
    };
    json!({
        "id": collision.id,
        "path": collision.a.path,
        "merge": collision.merge,
        "reason": collision.reason,
        "confidence": collision.rating.confidence,
        "basis": collision.rating.basis,
        "symbols": collision.rating.shared,
        "a": side(&collision.a),
        "b": side(&collision.b),
        "outcome": collision.settled.as_ref().map(|settled| settled.outcome),
        "link": collision.settled.as_ref().and_then(|settled| settled.url.as_ref()),
    })
}

pub fn break_json(found: &Break, room: &Snapshot) -> Option<Value> {
    let Contract { change, place, commit, .. } = room.rows.contracts.get(&found.contract)?;
    Some(json!({
        "id": found.id,
        "symbol": change.symbol,
        "change": change.change,
        "defined_in": change.defined_in,
        "before": change.before,
        "after": change.after,
        "uses": found.uses,
        "changed_on": place.branch,
        "used_on": found.place.branch,
        "commit": commit,
        "can_take": found.reachable && commit.is_some(),
        "agent": found.affected.as_ref().map(|id| agent(id, room)),
        "handling": found.handling,
    }))
}
