//! Room servers for tests: our real `serve`, and one that speaks only AgentMash's protocol.

#[path = "server/agentmash.rs"]
pub mod agentmash;
#[path = "server/http.rs"]
pub mod http;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use self::http::{Answer, Caller};
use super::Sandbox;

/// `agentmash-tui serve` on a free port of its own machine, with no rate limit.
pub struct TeamServer {
    pub url: String,
    pub machine: Sandbox,
    process: Option<Child>,
}

impl TeamServer {
    pub fn start() -> Self {
        Self::start_with(|command| _ = command.args(["--rate-limit", "0"]))
    }

    pub fn start_with(adjust: impl FnOnce(&mut Command)) -> Self {
        let mut server =
            Self { url: "http://127.0.0.1:0".into(), machine: Sandbox::of("operator"), process: None };
        let mut command = server.command();
        adjust(&mut command);
        assert!(server.spawn(command), "the server did not start");
        server
    }

    pub fn data(&self) -> PathBuf {
        self.machine.path("data")
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.data().join("rooms.db")).unwrap()
    }

    /// Sets or lifts a limit on the running process.
    #[cfg(target_os = "linux")]
    pub fn limit(&self, resource: rustix::process::Resource, current: Option<u64>) {
        use rustix::process::{Pid, Rlimit, getrlimit, prlimit};
        let maximum = getrlimit(resource).maximum;
        let limit = Rlimit { current: current.or(maximum), maximum };
        prlimit(self.process.as_ref().map(Pid::from_child), resource, limit).unwrap();
    }

    /// What starts it, on the same port and data.
    pub fn command(&self) -> Command {
        let (data, address) = (self.data(), self.url.trim_start_matches("http://"));
        self.machine
            .command(&self.machine.home(), &["serve", "--listen", address, "--data", data.to_str().unwrap()])
    }

    /// Whether it came up.
    pub fn spawn(&mut self, mut command: Command) -> bool {
        self.kill();
        let process = self.process.insert(command.stdout(Stdio::piped()).spawn().unwrap());
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().and_then(Result::ok);
        let url = line.as_deref().and_then(|line| line.strip_prefix("Listening on "));
        url.inspect(|url| self.url = url.to_string()).is_some()
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            process.wait().unwrap();
        }
    }

    /// SIGTERM, which it must take well.
    pub fn stop(&mut self) {
        let mut process = self.process.take().unwrap();
        rustix::process::kill_process(
            rustix::process::Pid::from_child(&process),
            rustix::process::Signal::TERM,
        )
        .unwrap();
        assert!(process.wait().unwrap().success());
    }

    /// Kills it if it is running. Another test's connection may have its port for a moment.
    pub fn restart(&mut self) {
        super::eventually("the server to start again", || {
            let mut command = self.command();
            command.args(["--rate-limit", "0"]);
            self.spawn(command).then_some(())
        });
    }

    /// A caller with no credentials.
    pub fn stranger(&self) -> Caller {
        Caller::new(&self.url)
    }

    pub fn create_room(&self, label: &str) -> Room {
        let made = self.stranger().post("/rooms", json!({"label": label})).expect(201);
        Room { url: self.url.clone(), key: made["room"].as_str().unwrap().into() }
    }
}

impl Drop for TeamServer {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A room on either kind of server.
#[derive(Clone)]
pub struct Room {
    pub url: String,
    pub key: String,
}

impl Room {
    /// `--url` and `--room`, after `args`.
    pub fn args<'a>(&'a self, args: &[&'a str]) -> Vec<&'a str> {
        [args, &["--url", &self.url, "--room", &self.key]].concat()
    }

    pub fn env(&self) -> [(&'static str, &str); 2] {
        [("AGENTMASH_URL", &self.url), ("AGENTMASH_ROOM", &self.key)]
    }

    pub fn link(&self) -> String {
        format!("{}/r/{}", self.url, self.key)
    }

    /// A caller with the key.
    pub fn http(&self) -> Caller {
        Caller::new(&self.url).with("x-agentmash-room", &self.key)
    }

    pub fn fleet(&self, op: &str, request: Value) -> Answer {
        self.http().post(&format!("/api/v1/fleet/{op}"), request)
    }

    /// Reports an edit as AgentMash's hooks do, and gives the event's id.
    #[track_caller]
    pub fn edit(&self, developer: &str, path: &str, symbols: &[&str]) -> u64 {
        self.http().post("/events", edit_event(developer, path, symbols)).expect(201)["id"].as_u64().unwrap()
    }
}

pub fn edit_event(developer: &str, path: &str, symbols: &[&str]) -> Value {
    json!({
        "developer": developer, "session_id": format!("{developer}-1"), "event_type": "edit", "tool": "Edit",
        "file_path": path, "symbols": symbols, "git_branch": format!("feat/{developer}"),
        "checkout_id": format!("co_{}", developer.replace(['@', '.'], "_")),
        "task_hint": format!("the task of {developer}"), "change_summary": "+2/-1 lines",
    })
}
