//! Each hook of a turn, as a whole process, with the room up, down and hung.

use std::collections::BTreeMap;
use std::fs::File;
use std::net::TcpListener;
use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::Samples;
use crate::report::{Figure, Report, Target::AtMost};
use crate::rooms::{LocalRoom, Rooms};
use crate::support::write;
use crate::{peers, project};

const TURNS: usize = 40;
const BEFORE_EDIT: &str = "before an edit";

pub fn run(rooms: &Rooms, report: &mut Report) {
    let room = rooms.of(100_000);
    let mut up = Turns::take(&room, None);
    let before_edit = up.hooks.remove(BEFORE_EDIT).unwrap().median();
    up.compare(report, "Hook before an edit of 10 kB, room of 100,000 events", before_edit);
    up.compare_slowest(report, "Slowest other hook");
    report.note("Their floor: a hook that does nothing", Figure::from(up.floor.median()));

    // It takes connections, and never answers one.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    Turns::take(&room, Some((&url, "mash_hung_0123456789abcdef")))
        .compare_slowest(report, "Room hung, slowest hook");
    drop(listener);
    Turns::take(&room, Some((&url, "mash_down_0123456789abcdef")))
        .compare_slowest(report, "Room down, slowest hook");
}

#[derive(Default)]
struct Turns {
    hooks: BTreeMap<&'static str, Samples>,
    floor: Samples,
    node: Samples,
    clash: Samples,
}

impl Turns {
    fn take(room: &LocalRoom, elsewhere: Option<(&str, &str)>) -> Self {
        let mut turns = Self::default();
        let (path, payload_file) = (project::path_of(1), room.sandbox.path("tmp/payload"));
        let (file, original) = (room.repo.join(&path), project::source_of(1, project::LARGE_MODULE));
        assert!(original.len() >= 10_000);
        for turn in 0..TURNS {
            let mut hook = |name, event: &str, mut payload: Value| {
                payload["hook_event_name"] = event.into();
                payload["session_id"] = "timed".into();
                payload["cwd"] = json!(room.repo);
                std::fs::write(&payload_file, payload.to_string()).unwrap();
                let mut command = room.command(&["hook", "claude"]);
                command.envs(
                    elsewhere
                        .into_iter()
                        .flat_map(|(url, key)| [("AGENTMASH_URL", url), ("AGENTMASH_ROOM", key)]),
                );
                turns
                    .hooks
                    .entry(name)
                    .or_default()
                    .run(command.stdin(File::open(&payload_file).unwrap()), 0);
            };
            let before = std::fs::read_to_string(&file).unwrap();
            let signature =
                format!("{}(amounts: number[], rate: number): number {{", project::name_of(1, 20));
            let (old, new) = (signature.as_str(), format!("{signature} rate += {turn};"));
            let call = |tool: &str, input| json!({"tool_name": tool, "tool_input": input, "tool_use_id": format!("{tool}{turn}")});
            let read = call("Read", json!({"file_path": file}));
            let mut edit = call("Edit", json!({"file_path": file, "old_string": old, "new_string": new}));
            let command = call("Bash", json!({"command": "npm test"}));

            hook("prompt", "UserPromptSubmit", json!({"prompt": "round the prices to whole cents"}));
            hook("before a read", "PreToolUse", read.clone());
            hook("after a read", "PostToolUse", read);
            hook(BEFORE_EDIT, "PreToolUse", edit.clone());
            write(&room.repo, &path, &before.replacen(old, &new, 1));
            edit["tool_response"] = json!({"originalFile": before});
            hook("after an edit", "PostToolUse", edit);
            hook("before a command", "PreToolUse", command.clone());
            hook("after a command", "PostToolUse", command);
            hook("end of turn", "Stop", json!({}));
            turns.floor.run(&mut room.command(&["hook", "nobody"]), 0);
            turns.node.run(&mut peers::node(&room.sandbox), 0);
            turns.clash.run(&mut peers::clash(&room.sandbox, &room.repo, &["check", &path]), 0);
        }
        if elsewhere.is_none() {
            let status = room.sandbox.run(&room.repo, &["status"]);
            assert!(status.contains("round the prices"), "the hooks did not reach the room: {status}");
        }
        turns
    }

    fn compare_slowest(&self, report: &mut Report, what: &str) {
        let (name, samples) = self.hooks.iter().max_by_key(|(_, samples)| samples.median()).unwrap();
        self.compare(report, &format!("{what} ({name})"), samples.median());
    }

    fn compare(&self, report: &mut Report, what: &str, time: Duration) {
        report.ratio(what, time, (peers::NODE, self.node.median()), AtMost(0.2));
        report.ratio("The same", time, ("`clash check`", self.clash.median()), AtMost(0.1));
    }
}
