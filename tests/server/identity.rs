//! A repository is known by an id in its git folder, not by its path.

use crate::support::Sandbox;
use crate::support::agent::ScriptedAgent;
use crate::support::server::TeamServer;
use crate::{assert_says, complaint};

#[test]
fn a_moved_repository_keeps_its_room_and_a_new_one_at_its_old_path_has_none() {
    let (server, alice) = (TeamServer::start(), Sandbox::new());
    let room = server.create_room("shop");
    for (name, flags) in [("team", room.args(&[])), ("own", vec![])] {
        let old = alice.repo(name, &[]);
        alice.run(&old, &[&["init", "--agent", "claude"][..], &flags].concat());
        let _before = ScriptedAgent::start(&alice, &old, "Work before the move");
        let moved = alice.path(&format!("{name}-moved"));
        std::fs::rename(&old, &moved).unwrap();
        let new = alice.repo(name, &[]);
        let _stranger = ScriptedAgent::start(&alice, &new, "A private matter");
        let _after = ScriptedAgent::start(&alice, &moved, "Work after the move");

        let status = alice.run(&moved, &["status"]);
        ["before the move", "after the move"].iter().for_each(|task| assert_says(&status, task));
        assert!(!status.contains("private"), "{status}");
        assert_says(&complaint(&mut alice.command(&new, &["status"]), 1), "not connected");
        assert_says(&alice.run(&moved, &["uninstall"]), "Disconnected");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn deleting_the_state_folder_leaves_one_background_process() {
    let alice = Sandbox::new();
    let (repo, state) = (alice.repo("shop", &[]), alice.home().join(".local/state/agentmash-tui"));
    let connect = || {
        alice.run(&repo, &["init", "--agent", "claude"]);
        let socket = std::os::unix::net::UnixStream::connect(state.join("room.sock")).unwrap();
        let lock = std::fs::File::open(state.join("background.lock")).unwrap();
        let holder = rustix::process::fcntl_getlk(&lock, &rustix::process::FlockType::WriteLock.into());
        (socket, holder.unwrap().unwrap().pid.unwrap())
    };
    let (_, first) = connect();
    std::fs::rename(&state, alice.path("deleted")).unwrap();
    let (_, second) = connect();
    let is_running =
        |pid: rustix::process::Pid| std::fs::read_link(format!("/proc/{}/exe", pid.as_raw_nonzero())).is_ok();
    crate::support::eventually("the first to leave", || (!is_running(first)).then_some(()));
    assert!(is_running(second) && state.join("room.sock").exists());
}
