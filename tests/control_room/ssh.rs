//! Through a real ssh, to an sshd of the test's own on loopback, with no keyring and no display.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, test_kill_process};

use crate::Shop;
use crate::support::agent::ScriptedAgent;
use crate::support::pty::Pty;
use crate::support::{BINARY, eventually, stdout_of, write};

struct Remote {
    shop: Shop,
    port: String,
    sshd: Child,
}

impl Remote {
    fn start() -> Self {
        let shop = Shop::connected();
        let (sandbox, root) = (&shop.sandbox, shop.sandbox.path(""));
        for key in ["host_key", "user_key"] {
            stdout_of(&mut sandbox.program(
                "ssh-keygen",
                &root,
                &["-q", "-t", "ed25519", "-N", "", "-f", key],
            ));
        }
        // As root, sshd insists on this empty folder, which its service would make.
        let _ = std::fs::create_dir("/run/sshd");
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let config = format!(
            "ListenAddress {address}\nHostKey {root}host_key\nAuthorizedKeysFile {root}user_key.pub\nSetEnv HOME={root}home\n\
             PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\nAuthenticationMethods publickey\n",
            root = root.display()
        );
        write(&root, "sshd_config", &config);
        let mut command = sandbox.program(
            "/usr/sbin/sshd",
            &root,
            &["-D", "-e", "-f", &format!("{}sshd_config", root.display())],
        );
        let mut sshd = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        eventually("sshd", || {
            if sshd.try_wait().unwrap().is_some() {
                panic!("sshd ended: {}", std::io::read_to_string(sshd.stderr.take().unwrap()).unwrap());
            }
            TcpStream::connect(address).ok()
        });
        Self { shop, port: address.port().to_string(), sshd }
    }

    /// Runs `command` in the repository, and notes its pid.
    fn ssh(&self, command: &str) -> Pty {
        let sandbox = &self.shop.sandbox;
        let variables: String =
            sandbox.env().iter().map(|(name, value)| format!("{name}='{value}' ")).collect();
        let remote = format!(
            "cd '{}' && echo $$ > ../pid && exec env -i {variables} {command}",
            self.shop.repo.display()
        );
        let options = "-t -F none -i user_key -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes \
                       -o StrictHostKeyChecking=no -o UserKnownHostsFile=known_hosts -p";
        let args: Vec<_> = options.split_whitespace().chain([&*self.port, "127.0.0.1", &remote]).collect();
        let screen = Pty::spawn(&sandbox.program("ssh", &sandbox.path(""), &args), 80, 24);
        screen.wait_for("● live");
        screen
    }

    fn decide_by_key(&self, screen: &Pty) {
        let said = self.shop.dispute(|| {
            screen.wait_for("Class C");
            screen.press("g");
            screen.wait_for_all(&["add soft deletes", "add a login route"]);
            screen.press("b");
        });
        said.passed();
    }

    fn tmux(&self, args: &[&str]) -> std::process::Command {
        self.shop.sandbox.program("tmux", &self.shop.repo, &[&["-S", "../tmux"], args].concat())
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let _ = self.tmux(&["kill-server"]).output();
        let _ = self.sshd.kill();
        let _ = self.sshd.wait();
    }
}

#[test]
#[ignore = "needs sshd"]
fn an_escalation_is_decided_over_ssh_and_the_program_goes_with_the_connection() {
    let remote = Remote::start();
    let screen = remote.ssh(&format!("'{BINARY}'"));
    remote.decide_by_key(&screen);
    assert!(screen.written().contains("\x07\x1b]9;"));

    let pid = std::fs::read_to_string(remote.shop.sandbox.path("pid")).unwrap();
    let pid = Pid::from_raw(pid.trim().parse().unwrap()).unwrap();
    assert!(test_kill_process(pid).is_ok());
    screen.signal(Signal::KILL);
    // Where nothing reaps orphans, it stays listed as a zombie.
    let state = || {
        remote
            .shop
            .sandbox
            .program("ps", &remote.shop.repo, &["-o", "stat=", "-p", &pid.to_string()])
            .output()
    };
    eventually("the control room to end", || {
        matches!(state().unwrap().stdout.trim_ascii(), [] | [b'Z', ..]).then_some(())
    });
}

#[test]
#[ignore = "needs sshd and tmux"]
fn inside_tmux_it_decides_notifies_copies_and_goes_to_an_agents_pane() {
    let remote = Remote::start();
    let screen = remote.ssh(&format!(
        "tmux -u -S ../tmux -f /dev/null new-session '{BINARY}' \\; set -g allow-passthrough on"
    ));
    remote.decide_by_key(&screen);
    assert!(screen.written().contains("\x1b]9;agentmash-tui: deletes changes the signature"));

    screen.press("\ty");
    screen.wait_for("Sent to the clipboard");
    assert_eq!(stdout_of(&mut remote.tmux(&["show-buffer"])), "deletes");

    let pane = stdout_of(&mut remote.tmux(&["new-window", "-dPF", "#{pane_id}", "echo its own pane; cat"]));
    let env = [("TMUX_PANE", pane.trim())];
    let _agent = ScriptedAgent::start_with(&remote.shop.sandbox, &remote.shop.repo, "work in a pane", &env);
    screen.press("/pane\r");
    screen.wait_for("P go to its pane");
    screen.press("P");
    screen.wait_for("its own pane");
}
