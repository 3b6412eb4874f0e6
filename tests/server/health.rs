//! Each thing that can blind us is broken in turn. `doctor`, the header, `status` and `queue` must all
//! say so and how to mend it, and stop once it is mended.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::support::agent::ScriptedAgent;
use crate::support::pty::Pty;
use crate::support::server::TeamServer;
use crate::support::{BINARY, Sandbox, eventually, write};
use crate::{assert_says, complaint};

struct Machine {
    sandbox: Sandbox,
    repo: PathBuf,
    /// All of `PATH`, so that no agent of the real machine is found.
    bin: PathBuf,
}

impl Machine {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let (repo, bin) = (sandbox.repo("shop", &[("notes.md", "one\n")]), sandbox.path("bin"));
        let git = crate::support::stdout_of(&mut sandbox.program("sh", &repo, &["-c", "command -v git"]));
        fs::create_dir(&bin).unwrap();
        std::os::unix::fs::symlink(git.trim(), bin.join("git")).unwrap();
        Self { sandbox, repo, bin }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(&self.repo, args);
        command.env("PATH", &self.bin);
        command
    }

    fn says(&self, args: &[&str]) -> String {
        String::from_utf8(self.command(args).output().unwrap().stdout).unwrap()
    }

    fn home(&self, path: &str) -> PathBuf {
        self.sandbox.home().join(path)
    }

    #[track_caller]
    fn is_well(&self) {
        eventually("the problem to go", || {
            self.says(&["queue", "--json"]).contains(r#""problems":[]"#).then_some(())
        });
        complaint(&mut self.command(&["doctor"]), 0);
        assert_says(&self.says(&["status"]), "Nothing needs you.");
        assert_says(&self.says(&["queue"]), "Nothing needs you.");
    }

    /// `words` name the fault and its fix.
    #[track_caller]
    fn commands_report(&self, words: [&str; 2]) {
        let doctor = complaint(&mut self.command(&["doctor"]), 1);
        let others = [&["status"][..], &["status", "--json"], &["queue"], &["queue", "--json"]]
            .map(|args| self.says(args));
        for said in others.iter().chain([&doctor]) {
            words.iter().for_each(|word| assert_says(said, word));
            assert!(!said.contains("Nothing needs you"), "{said}");
        }
        assert_says(&self.says(&["status", "--line"]), "1 problem");
        assert_says(&self.says(&["status", "--all", "--line"]), "1 problem");
    }

    /// Call it with the fault in place.
    #[track_caller]
    fn reports(&self, words: [&str; 2], mend: impl FnOnce()) {
        self.commands_report(words);
        let screen = Pty::spawn(&self.command(&[]), 400, 30);
        let shown = screen.wait_for_all(&["1 problem", words[0], words[1]]);
        assert!(!shown.contains("● live") && !shown.contains("Nothing needs you"), "{shown}");
        mend();
        screen.wait_for("● live");
        self.is_well();
    }
}

fn replace(file: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "{text}");
    fs::write(file, text.replace(old, new)).unwrap();
}

#[test]
fn hooks_that_are_moved_switched_off_rejected_or_gone() {
    let machine = Machine::new();
    complaint(&mut machine.command(&["init", "--agent", "claude"]), 0);
    machine.is_well();
    let settings = machine.home(".claude/settings.json");
    let good = fs::read_to_string(&settings).unwrap();
    for (broken, words) in [
        (good.replace(BINARY, "/gone/agentmash-tui"), ["which is not there", "init --agent claude"]),
        (good.replacen('{', r#"{"disableAllHooks": true,"#, 1), ["disableAllHooks", "remove it"]),
        (good.replacen('{', "{\noops", 1), ["line 2", "mend it"]),
        ("{}".into(), ["our hooks have gone", "init --agent claude"]),
    ] {
        fs::write(&settings, broken).unwrap();
        machine.reports(words, || fs::write(&settings, &good).unwrap());
    }
}

#[test]
fn hooks_that_codex_has_not_reviewed() {
    let machine = Machine::new();
    complaint(&mut machine.command(&["init", "--agent", "codex"]), 0);
    machine.reports(["not reviewed", "start `codex`"], || {
        let (config, hooks) = (machine.home(".codex/config.toml"), machine.home(".codex/hooks.json"));
        for event in ["pre_tool_use", "post_tool_use", "user_prompt_submit", "stop"] {
            assert_says(&machine.says(&["queue"]), "not reviewed");
            let reviewed =
                format!("\n[hooks.state.\"{}:{event}:0:0\"]\ntrusted_hash = \"sha256:0\"\n", hooks.display());
            fs::write(&config, fs::read_to_string(&config).unwrap() + &reviewed).unwrap();
        }
    });
}

#[test]
fn git_that_cannot_run() {
    let machine = Machine::new();
    complaint(&mut machine.command(&["init", "--agent", "claude"]), 0);
    let (git, aside) = (machine.bin.join("git"), machine.bin.join("aside"));
    fs::rename(&git, &aside).unwrap();
    write(&machine.bin, "git", "#!/bin/sh\necho 'fatal: detected dubious ownership' >&2; exit 128\n");
    fs::set_permissions(&git, fs::Permissions::from_mode(0o755)).unwrap();
    machine.reports(["dubious ownership", "until `git status` works"], || fs::rename(&aside, &git).unwrap());
}

#[test]
fn a_folder_that_takes_no_writes() {
    let machine = Machine::new();
    complaint(&mut machine.command(&["init", "--agent", "claude"]), 0);
    // Permissions do not stop root, and a real full disk needs a mount. This stops anybody.
    let cache = machine.home(".cache");
    let _ = fs::remove_dir_all(&cache);
    fs::write(&cache, "").unwrap();
    machine.reports(["cannot be written", "free some space"], || fs::remove_file(&cache).unwrap());
}

#[test]
fn hooks_that_a_secured_room_refuses() {
    let (server, machine) = (TeamServer::start(), Machine::new());
    let room = server.create_room("shop");
    complaint(&mut machine.command(&room.args(&["init", "--agent", "claude"])), 0);
    machine.is_well();
    let admin = Sandbox::of("admin");
    admin.run(&admin.home(), &room.args(&["room", "secure"]));
    machine.reports(["hooks are refused", "agentmash-tui join"], || {
        let invitation = admin.run(&admin.home(), &room.args(&["room", "invite", "alice"]));
        complaint(&mut machine.command(&["join", invitation.split('\'').nth(1).unwrap()]), 0);
    });
}

#[test]
fn a_scout_that_is_not_running_until_any_hook_starts_it() {
    let (server, machine) = (TeamServer::start(), Machine::new());
    complaint(&mut machine.command(&server.create_room("shop").args(&["init", "--agent", "claude"])), 0);
    let agent = ScriptedAgent::start(&machine.sandbox, &machine.repo, "Count in French");
    let screen = Pty::spawn(&machine.command(&[]), 400, 30);
    screen.wait_for_all(&["Count in French", "● live"]);
    eventually("the scout to be stopped", || {
        machine.says(&["serve", "--stop"]).contains("Stopped").then_some(())
    });
    let words = ["it is not running", "any hook starts it"];
    machine.commands_report(words);
    screen.wait_for_all(&["1 problem", words[0], words[1]]);
    agent.hook("PostToolUse", json!({"tool_name": "Grep", "tool_input": {}}));
    screen.wait_for("● live");
    machine.is_well();
}

#[test]
fn sharing_that_is_switched_off_in_a_worktree() {
    let machine = Machine::new();
    complaint(&mut machine.command(&["init", "--agent", "claude"]), 0);
    let side = machine.sandbox.worktree(&machine.repo, "side");
    write(&side, ".env", "AGENTMASH_DISABLE=1\n");
    for args in ["doctor", "status", "queue"] {
        assert_says(&machine.says(&[args]), "AGENTMASH_DISABLE is set");
    }
    replace(&side.join(".env"), "=1", "=0");
    machine.is_well();
}

#[test]
fn the_queue_of_a_repository_that_was_never_connected_is_unknown() {
    assert_says(&complaint(&mut Machine::new().command(&["queue", "--json"]), 1), "not connected");
}

#[test]
fn a_base_that_has_been_deleted_does_not_read_as_calm() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo("shop", &[("notes.md", "one\n")]);
    sandbox.git(&repo, &["branch", "epic"]);
    sandbox.run(&repo, &["init", "--agent", "claude"]);
    sandbox.run(&repo, &["room", "settings", "--base", "epic"]);
    let _agent = ScriptedAgent::start(&sandbox, &sandbox.worktree(&repo, "side"), "Work aside");
    let is_reported = || sandbox.run(&repo, &["queue"]).contains("there is no base branch");
    sandbox.git(&repo, &["branch", "-D", "epic"]);
    eventually("the problem", || is_reported().then_some(()));
    sandbox.git(&repo, &["branch", "epic"]);
    eventually("the problem to go", || (!is_reported()).then_some(()));
}
