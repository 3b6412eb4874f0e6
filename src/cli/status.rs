//! `status`

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};

use super::queue::{
    as_json, as_line, break_json, collision_json, need_you, nothing_needs_you, problem_lines,
};
use super::status_all::{self, Form};
use super::table::table;
use super::{Opened, RoomFlags};
use crate::agent::failures::{self, Failed};
use crate::agent::last_message;
use crate::client;
use crate::client::{Snapshot, Switches};
use crate::health::Finding;
use crate::overview::{Seen, Viewer};
use crate::protocol::text::{counted, inert, listed};
use crate::protocol::*;
use crate::room::{QueueItem, hot_zones, queue};
use crate::scout::outbox;

/// A prompt is drawn over and over, so it cannot wait long for a room that hangs.
const LINE_TIMEOUT: Duration = Duration::from_millis(1_500);
const TIMEOUT: Duration = Duration::from_secs(4);
const TASK_CHARS: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print one short line, for tmux or a prompt
    #[arg(long, conflicts_with = "json")]
    line: bool,
    /// Count what waits in every room that you know
    #[arg(long)]
    all: bool,
}

struct Overview {
    room: Snapshot,
    host: String,
    items: Vec<QueueItem>,
    /// The person's own agents that have finished and that they have not looked at, each with its last message.
    finished: Vec<(AgentId, Option<String>)>,
    /// Whether this repository's agents report to the room.
    connected: bool,
    /// Reports that wait in this machine's outbox.
    unsent: usize,
    /// The latest time, within the hour, that a hook here could not reach the room.
    failed: Option<Failed>,
    problems: Vec<Finding>,
}

pub fn run(args: Args, flags: &RoomFlags) -> anyhow::Result<ExitCode> {
    if args.all {
        let form = if args.json {
            Form::Json
        } else if args.line {
            Form::Line
        } else {
            Form::Text
        };
        return status_all::run(form, if args.line { LINE_TIMEOUT } else { TIMEOUT });
    }
    let status = flags.open().and_then(|opened| ask(&opened, if args.line { LINE_TIMEOUT } else { TIMEOUT }));
    let text = match &status {
        Ok(status) if args.json => status.json().to_string(),
        Ok(status) if args.line => status.line(),
        Ok(status) => status.lines().iter().map(|line| inert(line)).collect::<Vec<_>>().join("\n"),
        Err(cause) if args.json => json!({ "state": "unknown", "reason": format!("{cause:#}") }).to_string(),
        Err(_) if args.line => "agents unknown".into(),
        Err(cause) => format!("Who is here is unknown: {}.", inert(&format!("{cause:#}"))),
    };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(if status.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn ask(opened: &Opened, timeout: Duration) -> anyhow::Result<Overview> {
    let Opened { dirs, checkout, found } = opened;
    let switches = Switches::load(checkout.as_ref());
    anyhow::ensure!(
        !switches.disabled,
        "AGENTMASH_DISABLE is set, so no agent reports and the room was not asked"
    );
    let connected = opened.is_connected();
    let client = opened.client().with_timeout(timeout.max(switches.timeout));
    let room = super::block_on(async { Ok(client.snapshot().await) })?;
    let unsent = outbox::waiting(dirs, &found.address);
    let room = room.map_err(|failure| match unsent {
        0 => anyhow::anyhow!("{failure}"),
        count => anyhow::anyhow!("{failure} ({} kept to send later)", counted(count, "report")),
    })?;
    // Nothing reports to a local room that was never connected, so its being empty says nothing.
    anyhow::ensure!(
        connected || !found.address.is_local() || !room.rows.agents.is_empty(),
        "this repository is not connected, so its agents do not report. Run `agentmash-tui init`"
    );
    let is_recent = |failed: &Failed| Timestamp::now().since(failed.at) < Duration::from_hours(1);
    let failed =
        failures::recent(dirs, &found.address).into_iter().filter(is_recent).max_by_key(|failed| failed.at);
    let items = queue(&room.rows, room.info.kind);
    let seen = Seen::load(dirs, &found.address);
    let viewer =
        Viewer { developer: client::developer(checkout.as_ref()), machine: Some(client::machine_id(dirs)) };
    let unread = room.rows.agents.values().filter(|agent| seen.is_unread(agent, &viewer));
    let finished = unread.map(|agent| (agent.id.clone(), last_message::read(dirs, &agent.session))).collect();
    let problems = opened.problems(&room, timeout)?;
    Ok(Overview {
        problems,
        room,
        host: found.address.host_label().into(),
        items,
        finished,
        connected,
        unsent,
        failed,
    })
}

impl Overview {
    /// Those still there, the latest to speak first.
    fn agents(&self) -> Vec<&Agent> {
        let is_there = |agent: &&Agent| !agent.has_ended() && agent.product != Product::Git;
        let mut agents: Vec<_> = self.room.rows.agents.values().filter(is_there).collect();
        agents.sort_by_key(|agent| std::cmp::Reverse(agent.last_seen));
        agents
    }

    fn line(&self) -> String {
        let agents =
            counted(self.agents().iter().filter(|agent| !agent.product.is_pseudo()).count(), "agent");
        let agents = if self.finished.is_empty() {
            agents
        } else {
            format!("{agents}, {} finished", self.finished.len())
        };
        let line = match (self.items.len(), self.items.iter().filter(|item| item.blocked).count()) {
            (0, _) => agents,
            (count, 0) => format!("{agents}, {}", need_you(count)),
            (count, blocked) => format!("{agents}, {} ({blocked} blocked)", need_you(count)),
        };
        if self.problems.is_empty() {
            line
        } else {
            format!("{line}, {}", counted(self.problems.len(), "problem"))
        }
    }

    fn lines(&self) -> Vec<String> {
        let Snapshot { rows, now, info, .. } = &self.room;
        let name = info.label.as_deref().unwrap_or(&info.room_ref);
        let mut lines = vec![format!("{name} · {} · {}", self.host, rows.settings.mode), String::new()];
        let agents = self.agents();
        lines.push(if agents.is_empty() {
            "No agent is in the room.".into()
        } else {
            counted(agents.len(), "agent")
        });
        lines.extend(table(agents.iter().map(|agent| {
            [
                rows.name_of(&agent.id),
                agent.place.branch.as_deref().unwrap_or("-").into(),
                rows.presence(agent, *now).phrase().into(),
                short_age(now.since(agent.last_seen)),
                agent.task.as_deref().unwrap_or_default().chars().take(TASK_CHARS).collect(),
            ]
        })));
        lines.push(String::new());
        lines.push(if self.items.is_empty() {
            nothing_needs_you(&self.problems).into()
        } else {
            need_you(self.items.len())
        });
        lines.extend(self.items.iter().map(|item| format!("  {}  [{}]", as_line(item, &self.room), item.id)));
        lines.extend(problem_lines(&self.problems));
        if !self.finished.is_empty() {
            lines.extend([String::new(), format!("{} finished", self.finished.len())]);
        }
        lines.extend(table(self.finished.iter().map(|(agent, message)| {
            let last_line =
                message.as_deref().and_then(|text| text.lines().rfind(|line| !line.trim().is_empty()));
            [rows.name_of(agent), last_line.unwrap_or_default().chars().take(2 * TASK_CHARS).collect()]
        })));
        let hot: Vec<_> =
            hot_zones(rows).into_iter().filter(|zone| !zone.is_folder).map(|zone| zone.path).collect();
        if !hot.is_empty() {
            lines.extend([String::new(), format!("Hot files: {}", listed(hot, 5))]);
        }
        if let Some(Failed { at, cause, .. }) = &self.failed {
            lines.push(format!(
                "A hook went on without the room {} ago: {cause}.",
                short_age(Timestamp::now().since(*at))
            ));
        }
        if self.unsent > 0 {
            lines.push(format!(
                "{} not sent yet: see `agentmash-tui doctor`.",
                counted(self.unsent, "report")
            ));
        }
        if !self.connected && info.kind.has(Feature::Gate) {
            lines.push(
                "What agents do in this folder is unknown, as it is not connected. Run `agentmash-tui init`."
                    .into(),
            );
        }
        lines
    }

    fn json(&self) -> Value {
        let Snapshot { rows, now, info, .. } = &self.room;
        let agent = |agent: &Agent| {
            json!({
                "id": agent.id,
                "name": rows.name_of(&agent.id),
                "developer": agent.developer,
                "product": agent.product,
                "branch": agent.place.branch,
                "task": agent.task,
                "latest_prompt": agent.latest_prompt,
                "branch_state": rows.work_of(agent).map(|work| work.state),
                "presence": rows.presence(agent, *now),
                "last_seen": agent.last_seen.iso(),
                "holds": rows.holds_of(&agent.id).map(|hold| &hold.path).collect::<Vec<_>>(),
            })
        };
        let zones = hot_zones(rows).into_iter().map(|zone| {
            let agents: Vec<_> = zone.agents.iter().map(|id| rows.name_of(id)).collect();
            json!({ "path": zone.path, "is_folder": zone.is_folder, "agents": agents, "edits": zone.edits })
        });
        json!({
            "state": "live",
            "room": { "label": info.label, "ref": info.room_ref, "host": self.host, "kind": info.kind, "mode": rows.settings.mode },
            "connected": self.connected,
            "problems": self.problems,
            "agents": self.agents().into_iter().map(agent).collect::<Vec<_>>(),
            "queue": self.items.iter().map(|item| as_json(item, &self.room)).collect::<Vec<_>>(),
            "collisions": rows.collisions.values().map(|each| collision_json(each, &self.room)).collect::<Vec<_>>(),
            "breaks": rows.breaks.values().filter_map(|each| break_json(each, &self.room)).collect::<Vec<_>>(),
            "finished": self.finished.iter().map(|(id, message)| {
                let at = rows.agents.get(id).and_then(|agent| agent.finished).map(Timestamp::iso);
                json!({ "id": id, "name": rows.name_of(id), "at": at, "last_message": message })
            }).collect::<Vec<_>>(),
            "hot_zones": zones.collect::<Vec<_>>(),
            "unsent_reports": self.unsent,
            "last_hook_failure": self.failed.as_ref().map(|failed| json!({ "at": failed.at.iso(), "cause": failed.cause })),
        })
    }
}
