//! A person's token and the Secret Service.

#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::administration::{secured_room, token_for};
use crate::support::server::{Room, TeamServer};
use crate::support::{Sandbox, eventually, output_with_stdin, stdout_of, write};
use crate::{assert_says, complaint, files_holding};

/// A machine with a session bus of its own, and a token that its owner has been given.
struct Desktop {
    machine: Sandbox,
    room: Room,
    token: String,
    services: Vec<Child>,
    _server: TeamServer,
}

impl Desktop {
    fn new() -> Self {
        let (server, admin) = (TeamServer::start(), Sandbox::new());
        let room = secured_room(&server, &admin);
        let token = token_for("bob", &room, &admin);
        Self { machine: Sandbox::of("bob"), room, token, services: Vec::new(), _server: server }
    }

    fn bus(&self) -> String {
        format!("unix:path={}", self.machine.path("bus").display())
    }

    fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = self.machine.program(program, &self.machine.home(), args);
        command.env("DBUS_SESSION_BUS_ADDRESS", self.bus()).env("XDG_RUNTIME_DIR", self.machine.path("tmp"));
        command
    }

    fn command(&self, args: &[&str]) -> Command {
        self.program(crate::support::BINARY, &self.room.args(args))
    }

    /// It lists no services, so it starts nothing by itself.
    fn start_bus(&mut self) {
        let policy = r#"<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>"#;
        let config =
            format!("<busconfig><type>session</type><listen>{}</listen>{policy}</busconfig>", self.bus());
        write(&self.machine.home(), "bus.conf", &config);
        let mut command =
            self.program("dbus-daemon", &["--config-file=bus.conf", "--nofork", "--print-address"]);
        let mut bus = command.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(bus.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        self.services.push(bus);
    }

    fn start_keyring(&mut self) {
        let mut command =
            self.program("gnome-keyring-daemon", &["--foreground", "--components=secrets", "--unlock"]);
        let mut keyring =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        keyring.stdin.take().unwrap().write_all(b"password").unwrap();
        self.services.push(keyring);
        eventually("the keyring", || {
            self.call("ReadAlias", "string:default").contains("login").then_some(())
        });
    }

    fn call(&self, method: &str, argument: &str) -> String {
        let method = format!("org.freedesktop.Secret.Service.{method}");
        let args = [
            "--print-reply",
            "--dest=org.freedesktop.secrets",
            "/org/freedesktop/secrets",
            &method,
            argument,
        ];
        String::from_utf8(self.program("dbus-send", &args).output().unwrap().stdout).unwrap()
    }

    fn lock(&self) {
        assert_says(&self.call("Lock", "array:objpath:/org/freedesktop/secrets/collection/login"), "login");
    }

    fn log_in(&self) -> String {
        let output = output_with_stdin(&mut self.command(&["login", "--with-token"]), self.token.as_bytes());
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The promise is 2 seconds. A busy machine may be slower, so the best of a few tries counts.
    fn assert_falls_back(&self) {
        eventually("a login within 2 seconds", || {
            let started = Instant::now();
            assert_says(&self.log_in(), "No keyring answered");
            (started.elapsed() < Duration::from_secs(2)).then_some(())
        });
        assert_says(&stdout_of(&mut self.command(&["room", "info"])), "decider");
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        for service in self.services.iter_mut().rev() {
            let _ = service.kill();
            let _ = service.wait();
        }
    }
}

#[test]
fn login_falls_back_with_no_bus_or_one_that_never_answers() {
    let desktop = Desktop::new();
    desktop.assert_falls_back();
    let _silent = UnixListener::bind(desktop.machine.path("bus")).unwrap();
    desktop.assert_falls_back();
}

#[test]
#[ignore = "needs dbus-daemon, dbus-send and gnome-keyring-daemon"]
fn a_token_round_trips_through_a_real_secret_service() {
    let mut desktop = Desktop::new();
    desktop.start_bus();
    desktop.start_keyring();
    let stored =
        || desktop.call("SearchItems", "dict:string:string:service,agentmash-tui").matches("/login/").count();
    assert_says(&desktop.log_in(), "in the system's keyring");
    assert_eq!((stored(), files_holding(&desktop.machine.home(), &desktop.token)), (1, vec![]));
    assert_says(&stdout_of(&mut desktop.command(&["room", "info"])), "decider");
    stdout_of(&mut desktop.command(&["logout"]));
    assert_eq!(stored(), 0);

    desktop.log_in();
    desktop.lock();
    stdout_of(&mut desktop.command(&["status"]));
    assert_says(&complaint(&mut desktop.command(&["room", "token"]), 1), "keyring");
    assert_says(&complaint(&mut desktop.command(&["logout"]), 1), "unlock it");
}

#[test]
#[ignore = "needs dbus-daemon, dbus-send and gnome-keyring-daemon"]
fn login_falls_back_with_no_secret_service_or_a_locked_one() {
    let mut desktop = Desktop::new();
    desktop.start_bus();
    desktop.assert_falls_back();
    desktop.start_keyring();
    desktop.lock();
    desktop.assert_falls_back();
}
