//! Runs the user's `notify_command` when an agent has been blocked for a minute.

use std::collections::HashSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::Deserialize;

use crate::client::Dirs;
use crate::protocol::{AgentId, CloneId, ItemId, RoomKind, Rows, Timestamp, text};
use crate::room::{self, QueueItem, Subject};

const BLOCKED_FOR: Duration = Duration::from_mins(1);

#[derive(Debug, PartialEq, Eq)]
pub struct Call {
    agent: String,
    message: String,
}

#[derive(Default)]
pub struct Alarm {
    /// An item that comes back under the same id has a new time.
    sounded: HashSet<(ItemId, Timestamp)>,
}

impl Alarm {
    /// What is newly due about the agents of one clone, and how long until more may be.
    pub fn due(&mut self, rows: &Rows, clone: &CloneId, now: Timestamp) -> (Vec<Call>, Option<Duration>) {
        let mut items = room::queue(rows, RoomKind::Own);
        items.retain(|item| item.blocked);
        self.sounded.retain(|(id, since)| items.iter().any(|item| item.id == *id && item.since == *since));
        let (mut calls, mut delays) = (Vec::new(), Vec::new());
        for item in items {
            let agent = blocked_agent(rows, &item).and_then(|id| rows.agents.get(id));
            let Some(agent) = agent.filter(|agent| agent.place.clone.as_ref() == Some(clone)) else {
                continue;
            };
            if now < item.since + BLOCKED_FOR {
                delays.push((item.since + BLOCKED_FOR).since(now));
            } else if self.sounded.insert((item.id.clone(), item.since)) {
                let (agent, message) =
                    (text::inert(&rows.name_of(&agent.id)), text::inert(&item.headline(rows)));
                calls.push(Call { agent, message });
            }
        }
        (calls, delays.into_iter().min())
    }
}

fn blocked_agent<'a>(rows: &'a Rows, item: &'a QueueItem) -> Option<&'a AgentId> {
    match &item.subject {
        Subject::Escalation(id) => Some(&rows.escalations.get(id)?.b.agent),
        Subject::Turn(id) => Some(&rows.waits.get(id)?.agent),
        Subject::Attention(agent) => Some(agent),
        _ => None,
    }
}

impl Call {
    /// Others' words reach the command only through its environment, never as part of its text.
    pub fn make(self, dirs: &Dirs, folder: &Path) {
        let Some(script) = configured_command(dirs) else { return };
        let mut command = Command::new("sh");
        command.args(["-c", &script]).current_dir(folder).stdin(Stdio::null());
        command.env("AGENTMASH_AGENT", self.agent).env("AGENTMASH_MESSAGE", self.message);
        std::thread::spawn(move || match command.status() {
            Ok(status) if status.success() => {}
            Ok(status) => tracing::warn!("notify_command failed: {status}"),
            Err(error) => tracing::warn!("notify_command could not be run: {error}"),
        });
    }
}

/// Read each time, so a change needs no restart. The control room reports mistakes in the file.
fn configured_command(dirs: &Dirs) -> Option<String> {
    #[derive(Deserialize)]
    struct Config {
        notify_command: Option<String>,
    }
    let text = std::fs::read_to_string(dirs.config().join("config.toml")).ok()?;
    toml_edit::de::from_str::<Config>(text.trim_start_matches('\u{feff}')).ok()?.notify_command
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Activity, Agent, Change, Place};

    fn at_a_prompt(name: &str, clone: &str) -> Change {
        let agent = Agent {
            id: name.into(),
            name: name.into(),
            place: Place { clone: Some(clone.into()), ..Place::default() },
            activity: Activity::Permission { about: None, dismissed: false },
            ..Agent::default()
        };
        Change::Put(agent.into())
    }

    #[test]
    fn it_sounds_once_after_a_minute_and_only_for_this_clones_agents() {
        let rows: Rows = [at_a_prompt("vat", "ours"), at_a_prompt("csv", "theirs")].into_iter().collect();
        let mut alarm = Alarm::default();
        let mut due = |seconds: i64| {
            let (calls, delay) = alarm.due(&rows, &"ours".into(), Timestamp(seconds * 1_000));
            (calls.into_iter().map(|call| call.agent).collect::<Vec<_>>(), delay)
        };
        assert_eq!(due(59), (vec![], Some(Duration::from_secs(1))));
        assert_eq!(due(60), (vec!["vat".to_owned()], None));
        assert_eq!(due(61), (vec![], None));
    }
}
