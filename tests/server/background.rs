//! Each user's background process.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rustix::process::{Flock, FlockType, Pid, Signal};

use crate::support::pty::Pty;
use crate::support::server::http::answer_on;
use crate::support::{Sandbox, eventually, stdout_of};
use crate::{assert_says, complaint};

const INFO: [&str; 3] = ["room", "info", "--json"];

fn state(machine: &Sandbox) -> PathBuf {
    machine.home().join(".local/state/agentmash-tui")
}

fn holder_of(lock: &File) -> Option<Pid> {
    rustix::process::fcntl_getlk(lock, &Flock::from(FlockType::WriteLock)).unwrap()?.pid
}

fn running_in(state: &Path) -> Option<Pid> {
    holder_of(&File::open(state.join("background.lock")).ok()?)
}

#[test]
fn many_commands_at_once_start_one_process_in_a_session_of_its_own() {
    let alice = Sandbox::new();
    let (repo, state) = (alice.repo("shop", &[]), state(&alice));
    let commands = [(); 8].map(|()| alice.command(&repo, &INFO).stdout(Stdio::piped()).spawn().unwrap());
    // Waiting for the output also shows that the process kept none of their pipes.
    let answers = commands.map(|command| command.wait_with_output().unwrap());
    assert!(answers.iter().all(|answer| answer.status.success() && *answer == answers[0]), "{answers:?}");
    let pid = running_in(&state).unwrap();
    assert_eq!(rustix::process::getsid(Some(pid)), Ok(pid));
    let modes = [&state, &state.join("rooms.db")].map(|path| path.metadata().unwrap().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600]);
    assert_eq!(alice.git(&repo, &["status", "--porcelain", "--ignored"]), "");

    assert_says(&alice.run(&repo, &["serve", "--stop"]), "Stopped");
    assert!(running_in(&state).is_none() && !state.join("room.sock").exists());
    assert_says(&alice.run(&repo, &["serve", "--stop"]), "No background process");
}

#[test]
fn worktrees_share_a_room_that_outlives_kill_9_and_other_repositories_have_their_own() {
    let alice = Sandbox::new();
    let repo = alice.repo("shop", &[]);
    alice.run(&repo, &["room", "settings", "--mode", "strict"]);
    let (before, killed) = (alice.json(&repo, &INFO), running_in(&state(&alice)).unwrap());
    rustix::process::kill_process(killed, Signal::KILL).unwrap();
    eventually("it to die", || running_in(&state(&alice)).is_none().then_some(()));

    assert_eq!(alice.json(&alice.worktree(&repo, "side"), &INFO), before);
    let other = alice.json(&alice.clone_of(&repo, "other"), &INFO);
    assert!(other["room_ref"] != before["room_ref"] && other["mode"] == "guard", "{other}");
}

#[test]
fn only_a_newer_version_replaces_it() {
    let alice = Sandbox::new();
    let (repo, state) = (alice.repo("shop", &[]), state(&alice));
    let screen = Pty::spawn(&alice.command(&repo, &[]), 100, 30);
    screen.wait_for("live");
    let first = running_in(&state).unwrap();
    let ask_as = |version: &str| {
        let mut socket = UnixStream::connect(state.join("room.sock")).unwrap();
        let headers = format!("connection: close\r\nx-agentmash-room: other\r\nx-agentmash-tui: {version}");
        write!(socket, "GET /api/v1/room HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
        answer_on(socket).unwrap().status
    };
    assert_eq!(["0.0.9", env!("CARGO_PKG_VERSION"), "nonsense"].map(ask_as), [200; 3]);
    assert_eq!(running_in(&state), Some(first));

    assert_eq!(ask_as("100.0.0"), 421);
    alice.run(&repo, &["room", "settings", "--label", "after-the-upgrade"]);
    assert!(running_in(&state).is_some_and(|second| second != first));
    screen.wait_for("after-the-upgrade");
}

#[test]
fn it_stays_while_a_control_room_is_open_and_leaves_when_idle() {
    let alice = Sandbox::new();
    let (repo, state) = (alice.repo("shop", &[]), state(&alice));
    // A slow machine may take longer to open the control room than the process waits.
    let (mut process, mut screen) = eventually("a control room to attach", || {
        alice.run(&repo, &["serve", "--stop"]);
        let mut process = alice.command(&repo, &["serve", "--background", "2"]).spawn().unwrap();
        eventually("it to start", || running_in(&state).map(drop).or(process.try_wait().unwrap().map(drop)));
        let screen = Pty::spawn(&alice.command(&repo, &[]), 100, 30);
        screen.wait_for("live");
        process.try_wait().unwrap().is_none().then_some((process, screen))
    });
    std::thread::sleep(std::time::Duration::from_secs(5));
    assert_eq!(process.try_wait().unwrap(), None);
    screen.press("q");
    screen.wait_for_exit();
    assert!(eventually("it to leave", || process.try_wait().unwrap()).success());
    assert!(!state.join("room.sock").exists());
}

#[test]
fn it_leaves_when_its_state_folder_is_removed() {
    let alice = Sandbox::new();
    alice.run(&alice.repo("shop", &[]), &INFO);
    let lock = File::open(state(&alice).join("background.lock")).unwrap();
    std::fs::rename(state(&alice), alice.path("bin")).unwrap();
    eventually("it to leave", || holder_of(&lock).is_none().then_some(()));
}

#[test]
fn a_state_folder_too_deep_for_a_socket_works() {
    let alice = Sandbox::new();
    let (repo, deep) = (alice.repo("shop", &[]), alice.path(&"a long folder name/".repeat(8)));
    let run = |args: &[&str]| alice.command(&repo, args).env("XDG_STATE_HOME", &deep).output().unwrap();
    let (info, stop) = (run(&INFO), run(&["serve", "--stop"]));
    assert!(info.status.success() && stop.stdout.starts_with(b"Stopped"), "{info:?} {stop:?}");
    assert!(deep.join("agentmash-tui/rooms.db").exists() && !state(&alice).exists());
}

#[test]
fn why_it_cannot_start_reaches_whoever_needed_it() {
    let alice = Sandbox::new();
    let (repo, database) = (alice.repo("shop", &[]), state(&alice).join("rooms.db"));
    alice.run(&repo, &INFO);
    alice.run(&repo, &["serve", "--stop"]);
    std::fs::write(&database, "cut short").unwrap();
    let said = complaint(&mut alice.command(&repo, &["status"]), 1);
    assert_says(&said, "damaged");
    assert_says(&said, database.to_str().unwrap());
    assert_eq!(std::fs::read(&database).unwrap(), b"cut short");

    std::fs::remove_file(&database).unwrap();
    stdout_of(&mut alice.command(&repo, &INFO));
}

#[test]
fn a_team_servers_variables_do_not_stop_it() {
    let alice = Sandbox::new();
    let repo = alice.repo("shop", &[]);
    let info = stdout_of(
        alice.command(&repo, &INFO).env("AGENTMASH_WINDOW_MIN", "soon").env("AGENTMASH_SCOPE", "dir"),
    );
    assert_says(&info, r#""scope":"dir""#);
    let mut serve = alice.command(&repo, &["serve", "--listen", "127.0.0.1:0"]);
    assert_says(
        &complaint(serve.env("AGENTMASH_WINDOW_MIN", "soon"), 1),
        "AGENTMASH_WINDOW_MIN must be a number",
    );
}
