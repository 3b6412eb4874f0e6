//! Local rooms of several sizes, each filled when it is first needed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;
use std::time::Duration;

use crate::http::{Endpoint, Listener};
use crate::support::Sandbox;
use crate::{project, traffic};

pub const IN_WINDOW: usize = 2_000;
/// Just short of the retention, so that nothing is pruned during the run.
const SPAN: Duration = Duration::from_hours(7 * 24 - 2);

#[derive(Default)]
pub struct Rooms(RefCell<HashMap<usize, Rc<LocalRoom>>>);

impl Rooms {
    pub fn of(&self, events: usize) -> Rc<LocalRoom> {
        self.0.borrow_mut().entry(events).or_insert_with(|| Rc::new(LocalRoom::fill(events))).clone()
    }
}

/// A connected repository with five worktrees, on a machine of its own.
pub struct LocalRoom {
    pub sandbox: Sandbox,
    pub repo: PathBuf,
    pub endpoint: Endpoint,
}

impl LocalRoom {
    fn fill(events: usize) -> Self {
        let sandbox = Sandbox::new();
        let repo = project::with_worktrees(&sandbox);
        sandbox.run(&repo, &["init", "--agent", "claude"]);
        sandbox.run(&repo, &["status"]);
        let state = sandbox.home().join(".local/state/agentmash-tui");
        let connection =
            std::fs::read_dir(state.join("connections")).unwrap().next().unwrap().unwrap().path();
        let room = connection.file_stem().unwrap().to_str().unwrap().into();
        let endpoint = Endpoint { listener: Listener::Unix(state.join("room.sock")), room };
        traffic::fill(&endpoint, events - IN_WINDOW, SPAN, Duration::from_hours(1));
        traffic::fill(&endpoint, IN_WINDOW, Duration::from_mins(10), Duration::from_mins(3));
        Self { sandbox, repo, endpoint }
    }

    /// Our program, with the timeouts that users have.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(&self.repo, args);
        command.env_remove("AGENTMASH_TIMEOUT_MS");
        command
    }

    /// The background process, which owns the other end of the socket.
    pub fn server_pid(&self) -> u32 {
        let Listener::Unix(socket) = &self.endpoint.listener else { unreachable!() };
        let peer =
            crate::http::block_on(async { tokio::net::UnixStream::connect(socket).await?.peer_cred() });
        peer.unwrap().pid().unwrap().cast_unsigned()
    }
}
