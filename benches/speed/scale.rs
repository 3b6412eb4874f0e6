//! What ten times the file, the folders, the worktrees or the agents costs.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::http::{Endpoint, block_on};
use crate::measure::Samples;
use crate::report::{AtMost, Report};
use crate::rooms::Rooms;
use crate::support::agent::ScriptedAgent;
use crate::support::server::TeamServer;
use crate::support::{Sandbox, write};
use crate::{forecast, project};

pub fn run(_: &Rooms, report: &mut Report) {
    let mut compare = |what: &str, size: usize, measure: fn(usize) -> Duration| {
        let what = what.replace("{}", &(10 * size).to_string());
        report.ratio(&what, measure(10 * size), (&format!("with {size}"), measure(size)), AtMost(12.0));
    };
    compare("Naming a one-line edit in {} kB of TypeScript", 100, file);
    compare("The scout's processor time when a worktree of {} folders is removed", 1_000, folders);
    compare("`branches` with {} worktrees of 260 files", 5, worktrees);
    compare("{} agents each edit the same 5 files", 10, agents);
}

fn file(kilobytes: usize) -> Duration {
    let (sandbox, before) = (Sandbox::new(), project::source_of(1, kilobytes * project::LARGE_MODULE / 10));
    write(&sandbox.home(), "before.ts", &before);
    write(&sandbox.home(), "after.ts", &before.replacen("rate: number", "rate: number, zone: string", 1));
    let mut times = Samples::default();
    for _ in 0..11 {
        times
            .run(&mut sandbox.command(&sandbox.home(), &["symbols", "--before", "before.ts", "after.ts"]), 0);
    }
    times.median()
}

fn folders(count: usize) -> Duration {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo("shop", &[("notes.md", "one\n")]);
    (0..count)
        .for_each(|number| write(&repo, &format!("area{}/part{number}/notes.md", number / 100), "one\n"));
    sandbox.commit(&repo, "Add the parts");
    let worktree = sandbox.worktree(&repo, "side");
    sandbox.run(&repo, &["init", "--agent", "claude"]);
    let _agent = ScriptedAgent::start(&sandbox, &repo, "Stay");
    let before = once_at_rest(&sandbox);
    sandbox.git(&repo, &["worktree", "remove", worktree.to_str().unwrap()]);
    once_at_rest(&sandbox) - before
}

/// The scout's processor time, once it has stayed the same for longer than the scout puts off a look.
fn once_at_rest(sandbox: &Sandbox) -> Duration {
    let mut spent = forecast::scout_time(sandbox);
    loop {
        std::thread::sleep(Duration::from_secs(4));
        let earlier = std::mem::replace(&mut spent, forecast::scout_time(sandbox));
        // The kernel counts in steps of 10 ms, and a live agent is looked at twice a second.
        if spent - earlier <= Duration::from_millis(10) {
            return spent;
        }
    }
}

/// Each has a commit in a module of its own.
fn worktrees(count: usize) -> Duration {
    let sandbox = Sandbox::new();
    let repo = project::create(&sandbox, 260);
    for number in 1..count {
        let (folder, module) = (sandbox.worktree(&repo, &format!("tree{number}")), 100 + number);
        write(&folder, &project::path_of(module), &project::source_of(module, 11));
        sandbox.commit(&folder, "Add a step");
    }
    let mut times = Samples::default();
    for _ in 0..7 {
        times.run(&mut sandbox.command(&repo, &["branches", "--json"]), 0);
    }
    times.median()
}

fn agents(count: usize) -> Duration {
    let server = TeamServer::start();
    let in_a_new_room = |run: usize| {
        let room = Endpoint::from(&server.create_room(&format!("run{run}")));
        block_on(async {
            let (mut connection, started) = (room.connect().await, Instant::now());
            for (agent, file) in (0..count).flat_map(|agent| (0..5).map(move |file| (agent, file))) {
                let event = json!({
                    "developer": format!("dev{agent}"), "session_id": format!("session-{agent}"), "event_type": "edit",
                    "file_path": format!("src/shared{file}.ts"), "symbols": [format!("handleCase{agent}")],
                });
                connection.post("/events", &event.to_string()).await;
            }
            started.elapsed()
        })
    };
    (0..5).map(in_a_new_room).collect::<Samples>().median()
}
