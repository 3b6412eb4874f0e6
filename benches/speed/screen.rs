//! The control room in a pseudo-terminal: how soon it shows things, and what it costs at rest.

use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::http::{Endpoint, block_on};
use crate::measure::{self, Samples};
use crate::peers;
use crate::report::{AtMost, Figure, Report};
use crate::rooms::{LocalRoom, Rooms};
use crate::support::pty::Pty;
use crate::support::server::{Room, TeamServer};
use crate::support::{PATIENCE, Sandbox};
use crate::traffic::Edit;

const GLANCE: Duration = Duration::from_micros(500);
/// What only the Room view shows.
const ROOM_VIEW: &str = "Hot zones";

pub fn terminal(command: &Command) -> Pty {
    Pty::spawn(command, 120, 40)
}

/// A control room on a team's server, once it is live.
pub fn attach(sandbox: &Sandbox, room: &Room) -> Pty {
    let pty = terminal(&sandbox.command(&sandbox.home(), &room.args(&[])));
    pty.wait_for("live");
    pty
}

/// Reads the screen only when it has changed, as reading it competes with the program for a core.
pub fn watch(pty: &Pty, mut is_done: impl FnMut(&str) -> bool) {
    let (started, mut seen) = (Instant::now(), None);
    loop {
        let written = Some(pty.bytes_written());
        if std::mem::replace(&mut seen, written) != written && is_done(&pty.screen()) {
            return;
        }
        assert!(started.elapsed() < PATIENCE, "gave up on this screen:\n{}", pty.screen());
        std::thread::sleep(GLANCE);
    }
}

/// The number of the latest edit in the feed.
pub fn latest_edit(screen: &str) -> Option<usize> {
    screen.split_whitespace().filter_map(|word| word.strip_prefix('+')?.parse().ok()).max()
}

/// The control room also counts what needs a person in each of these, so ten rooms are known in all.
fn connect_other_repositories(sandbox: &Sandbox) {
    for number in 1..10 {
        let repo = sandbox.repo(&format!("other{number}"), &[("notes.md", "one\n")]);
        sandbox.run(&repo, &["init", "--agent", "claude"]);
        sandbox.run(&repo, &["status"]);
    }
}

pub fn latency(_: &Rooms, report: &mut Report) {
    const EVENTS: usize = 15_000;
    let (server, sandbox) = (TeamServer::start(), Sandbox::new());
    let room = server.create_room("speed");
    connect_other_repositories(&sandbox);
    let pty = attach(&sandbox, &room);

    let (sent, mut shown) = (Mutex::new(Vec::new()), Vec::new());
    std::thread::scope(|scope| {
        scope.spawn(|| send_each_millisecond(&(&room).into(), EVENTS, &sent));
        watch(&pty, |screen| {
            shown.resize(shown.len().max(latest_edit(screen).map_or(0, |number| number + 1)), Instant::now());
            shown.len() >= EVENTS
        });
    });
    let events: Samples =
        shown.iter().zip(sent.lock().unwrap().iter()).map(|(shown, sent)| *shown - *sent).collect();
    report.limit("Event sent → on screen, 1,000 a second, p99", events.percentile(99), AtMost(40.0));

    let mut keys = Samples::default();
    std::thread::scope(|scope| {
        let load = scope.spawn(|| send_each_millisecond(&(&room).into(), EVENTS, &sent));
        while !load.is_finished() {
            let is_leaving = keys.count().is_multiple_of(2);
            let pressed = Instant::now();
            pty.press(if is_leaving { "3" } else { "1" });
            watch(&pty, |screen| screen.contains(ROOM_VIEW) != is_leaving);
            keys.add(pressed.elapsed());
            std::thread::sleep(Duration::from_millis(23));
        }
    });
    report.limit("Key → frame of another view, under that load, p99", keys.percentile(99), AtMost(16.0));
}

fn send_each_millisecond(room: &Endpoint, count: usize, sent: &Mutex<Vec<Instant>>) {
    block_on(async {
        let (mut connection, started) = (room.connect().await, Instant::now());
        for number in 0..count {
            let due = started + Duration::from_millis(number as u64);
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            sent.lock().unwrap().push(Instant::now());
            connection.post("/events", &Edit::new(number).event()).await;
        }
        assert!(
            started.elapsed() < Duration::from_millis(count as u64).mul_f64(1.05),
            "the load fell behind"
        );
    });
}

pub fn idle(rooms: &Rooms, report: &mut Report) {
    const PERIOD: Duration = Duration::from_mins(1);
    let room = rooms.of(10_000);
    connect_other_repositories(&room.sandbox);
    let ours = terminal(&room.command(&[]));
    let clash = terminal(&peers::clash(&room.sandbox, &room.repo, &["watch"]));
    watch(&ours, is_full);
    clash.wait_for("billing");
    // The queue filled a moment ago, and an age under a minute is redrawn each second.
    std::thread::sleep(Duration::from_secs(65));

    let pids = [ours.pid(), clash.pid(), room.server_pid()];
    let read = || (pids.map(measure::cpu_time), [&ours, &clash].map(|pty| pty.bytes_written()));
    let (cpu_before, bytes_before) = read();
    std::thread::sleep(PERIOD);
    let (cpu_after, bytes_after) = read();
    let cpu = |which: usize| Figure::from(cpu_after[which] - cpu_before[which]);
    let bytes = |which: usize| Figure((bytes_after[which] - bytes_before[which]) as f64, "bytes");
    report.ratio(
        "Idle control room, processor time in a minute",
        cpu(0),
        ("`clash watch`", cpu(1)),
        AtMost(0.1),
    );
    report.ratio("The same, output", bytes(0), ("`clash watch`", bytes(1)), AtMost(0.1));
    report.note("The background process in that minute", cpu(2));
}

/// The room's own rows are drawn, down to the feed.
fn is_full(screen: &str) -> bool {
    screen.contains(ROOM_VIEW) && screen.contains("handleCase") && screen.contains("help")
}

pub fn open(rooms: &Rooms, report: &mut Report) {
    let (large, small) = (rooms.of(1_000_000), rooms.of(100_000));
    let (mut at_small, mut at_large, mut node) =
        (Openings::default(), Openings::default(), Samples::default());
    for _ in 0..15 {
        at_small.add(&small);
        at_large.add(&large);
        node.run(&mut peers::node(&small.sandbox), 0);
    }
    let (time, memory) = (at_small.times.median(), Figure(at_small.megabytes, "MB"));
    report.ratio("First full screen, 100,000 events", time, (peers::NODE, node.median()), AtMost(5.0));
    report.limit("The same, peak memory", memory, AtMost(40.0));
    report.ratio(
        "First full screen, 1,000,000 events",
        at_large.times.median(),
        ("with 100,000", time),
        AtMost(2.0),
    );
    report.ratio(
        "The same, peak memory",
        Figure(at_large.megabytes, "MB"),
        ("with 100,000", memory),
        AtMost(2.0),
    );

    let mut cold = Openings::default();
    for _ in 0..5 {
        large.sandbox.run(&large.repo, &["serve", "--stop"]);
        cold.add(&large);
    }
    report.note("The same, starting the background process too", Figure::from(cold.times.median()));
}

#[derive(Default)]
struct Openings {
    times: Samples,
    megabytes: f64,
}

impl Openings {
    fn add(&mut self, room: &LocalRoom) {
        let started = Instant::now();
        let pty = terminal(&room.command(&[]));
        watch(&pty, is_full);
        self.times.add(started.elapsed());
        std::thread::sleep(Duration::from_millis(300));
        self.megabytes = self.megabytes.max(measure::peak_resident(pty.pid()).0);
    }
}
