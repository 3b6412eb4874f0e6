//! How soon an edit has its verdict, what `branches` takes, and what the scout costs.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::measure::Samples;
use crate::report::{AtMost, Figure, Report};
use crate::rooms::Rooms;
use crate::support::agent::ScriptedAgent;
use crate::support::{Sandbox, cost, stdout_of, write};
use crate::{peers, project, screen};

const RUNS: usize = 20;
const STATUS: &str = "`git status`";

/// A connected repository in which each worktree has a commit and an uncommitted change.
struct Project {
    sandbox: Sandbox,
    folders: Vec<PathBuf>,
}

impl Project {
    fn new(files: usize, worktrees: usize) -> Self {
        let sandbox = Sandbox::new();
        let mut folders = vec![project::create(&sandbox, files)];
        write(&folders[0], "rate.txt", "19\n");
        sandbox.commit(&folders[0], "Add the rate");
        for n in 1..worktrees {
            let folder = sandbox.worktree(&folders[0], &format!("tree{n}"));
            write(&folder, &project::path_of(100 + n), &project::source_of(100 + n, 11));
            sandbox.commit(&folder, "Add a step");
            write(&folder, &project::path_of(200 + n), &project::source_of(200 + n, 11));
            folders.push(folder);
        }
        // Git rereads each file that is as new as its index, until a status in a later second renews that.
        std::thread::sleep(Duration::from_secs(2));
        folders.iter().for_each(|folder| drop(sandbox.git(folder, &["status", "--porcelain"])));
        sandbox.run(&folders[0], &["init", "--agent", "claude"]);
        Self { sandbox, folders }
    }

    fn status(&self, folder: &Path, samples: &mut Samples) {
        samples.run(&mut self.sandbox.program("git", folder, &["status", "--porcelain"]), 0);
    }

    fn branches(&self, samples: &mut Samples) {
        samples.run(&mut self.sandbox.command(&self.folders[0], &["branches", "--json"]), 0);
    }
}

/// Processor time of the background process and of all the git that it has waited for.
pub fn scout_time(sandbox: &Sandbox) -> Duration {
    let socket = sandbox.home().join(".local/state/agentmash-tui/room.sock");
    let peer = crate::http::block_on(async { tokio::net::UnixStream::connect(socket).await?.peer_cred() });
    time_of(&peer.unwrap().pid().unwrap().to_string(), 11..15)
}

/// The sum of some fields of a process's `stat`: 11 and 12 are its own time, 13 and 14 its children's.
fn time_of(process: &str, fields: std::ops::Range<usize>) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let all: Vec<&str> = stat.rsplit_once(") ").unwrap().1.split(' ').collect();
    all[fields].iter().map(|ticks| Duration::from_millis(10) * ticks.parse().unwrap()).sum()
}

/// `FORECAST_FILES` and `FORECAST_WORKTREES` give another size than 10,000 files in 5 worktrees.
pub fn run(_: &Rooms, report: &mut Report) {
    let size = |name, usual| std::env::var(name).map_or(usual, |size| size.parse().unwrap());
    let (files, worktrees) = (size("FORECAST_FILES", 10_000), size("FORECAST_WORKTREES", 5));
    let shop = Project::new(files, worktrees);
    let size = format!("{files} files, {worktrees} worktrees");
    from_cold(&shop, &size, report);
    edit_to_verdict(&shop, &size, report);
}

fn from_cold(shop: &Project, size: &str, report: &mut Report) {
    shop.sandbox.run(&shop.folders[0], &["serve", "--stop"]);
    let (mut ours, mut status) = (Samples::default(), Samples::default());
    for run in 0..RUNS {
        shop.branches(&mut ours);
        shop.status(&shop.folders[run % shop.folders.len()], &mut status);
    }
    let each = status.median() * u32::try_from(shop.folders.len()).unwrap();
    report.ratio(
        &format!("`branches` from cold, {size}"),
        ours.median(),
        ("`git status` in each", each),
        AtMost(2.5),
    );
}

fn edit_to_verdict(shop: &Project, size: &str, report: &mut Report) {
    let Project { sandbox, folders } = shop;
    let [rival, agent] = [1, 2].map(|n| ScriptedAgent::start(sandbox, &folders[n], "Change the rate"));
    let pty = screen::terminal(&sandbox.command(&folders[0], &[]));
    rival.edit("rate.txt", "19", "20").passed();
    // The same change on both sides is clean, and any other conflicts.
    agent.edit("rate.txt", "19", "21").passed();
    pty.wait_for("Needs you 1");
    std::thread::sleep(Duration::from_secs(5));

    let (mut verdicts, before) = (Samples::default(), scout_time(sandbox));
    let mut rate = 21;
    for run in 0..RUNS * 2 {
        let next = if run % 2 == 0 { 20 } else { 22 + run };
        let started = Instant::now();
        // The hook after the edit waits for the verdict too, and may end after the screen shows it.
        std::thread::scope(|scope| {
            scope.spawn(|| agent.edit("rate.txt", &rate.to_string(), &next.to_string()).passed());
            screen::watch(&pty, |screen| screen.contains("Needs you 1") == (next != 20));
            verdicts.add(started.elapsed());
        });
        rate = next;
        std::thread::sleep(Duration::from_secs(1));
    }
    let edits = u32::try_from(verdicts.count()).unwrap();
    let spent = (scout_time(sandbox) - before) / edits;
    let before = time_of("self", 13..15);
    (0..edits).for_each(|_| shop.status(&folders[2], &mut Samples::default()));
    let status = (time_of("self", 13..15) - before) / edits;
    report.limit(
        &format!("An edit → its verdict on screen, {size}, p95"),
        verdicts.percentile(95),
        AtMost(250.0),
    );
    report.ratio("Its processor time", spent, (STATUS, status), AtMost(2.0));

    agent.edit("rate.txt", &rate.to_string(), "20").passed();
    screen::watch(&pty, |screen| !screen.contains("Needs you 1"));
    let (mut ours, mut clash) = (Samples::default(), Samples::default());
    for _ in 0..RUNS {
        shop.branches(&mut ours);
        clash.run(&mut peers::clash(sandbox, &folders[0], &["status", "--json"]), 0);
    }
    report.ratio(
        "`branches` with the scout running",
        ours.median(),
        ("`clash status`", clash.median()),
        AtMost(0.2),
    );
}

pub fn scout(_: &Rooms, report: &mut Report) {
    for worktrees in [5, 50] {
        let sandbox = Sandbox::new();
        let repo = project::create(&sandbox, 260);
        sandbox.run(&repo, &["init", "--agent", "claude"]);
        for (operation, commands) in cost::of_git_operations(&sandbox, &repo, worktrees) {
            let what = format!("Git processes for {operation}, {worktrees} worktrees");
            report.limit(&what, Figure(commands.len() as f64, "processes"), AtMost(30.0));
        }
    }
    dead_agent(report);
}

/// While a clean filter keeps git from finishing in the agent's own worktree.
fn dead_agent(report: &mut Report) {
    let sandbox = Sandbox::new();
    let repo = project::with_worktrees(&sandbox);
    sandbox.run(&repo, &["init", "--agent", "claude"]);
    sandbox.git(&repo, &["config", "filter.slow.clean", "sleep 25; cat"]);
    write(&repo, ".gitattributes", "*.bin filter=slow\n");
    write(&repo, "model.bin", "weights");
    let mut noticed = Samples::default();
    for run in 0..RUNS {
        let task = format!("Count to {run} slowly");
        let agent = ScriptedAgent::start(&sandbox, &repo, &task);
        let is_working = || {
            let status: serde_json::Value =
                serde_json::from_str(&stdout_of(&mut sandbox.command(&repo, &["status", "--json"]))).unwrap();
            status["agents"]
                .as_array()
                .unwrap()
                .iter()
                .any(|it| it["task"] == task && it["presence"] != "ended")
        };
        assert!(is_working());
        // The scout looks at a steady beat, so each death comes at another point of it.
        std::thread::sleep(Duration::from_millis(500 + 37 * run as u64));
        agent.kill();
        let killed = Instant::now();
        while is_working() {
            assert!(killed.elapsed() < crate::support::PATIENCE, "a dead agent was never noticed");
            std::thread::sleep(Duration::from_millis(10));
        }
        noticed.add(killed.elapsed());
    }
    report.limit("A dead agent noticed while git hangs, slowest", noticed.percentile(100), AtMost(1_000.0));
}
