//! From a loss to the queue, and back to the file.

use std::io::Write;
use std::process::Stdio;

use super::*;
use crate::support::pty::Pty;

/// Ann's two files, which Bo's script has just wiped.
fn wiped<'a>(sandbox: &'a Sandbox, repo: &Path) -> ScriptedAgent<'a> {
    let [ann, bo] = ["Archive users", "Tidy up"].map(|task| agent(sandbox, repo, task));
    ann.edit(USER, "{ name }", "{ name, archived }").passed();
    ann.write("src/report/pdf.ts", "export const pdf = 1;\n").passed();
    bo.shell("sh tidy.sh").passed();
    ann
}

#[test]
fn one_key_brings_back_what_a_script_wiped_and_its_author_hears() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let ann = wiped(&sandbox, &repo);
    let item = the_loss(&sandbox, &repo);
    assert_eq!(item["commands"], json!([{"command": "sh tidy.sh", "by": "claude-2"}]));
    assert_eq!(
        item["files"][1],
        json!({"path": USER, "authors": ["claude"], "added": 1, "removed": 1, "kept": true})
    );
    assert_holds(&ann.read("docs/guide.md").model, &["sh tidy.sh", USER, "src/report/pdf.ts", "is gone"]);

    let screen = Pty::spawn(&sandbox.command(&repo, &[]), 120, 40);
    screen.wait_for_all(&["Lost", "sh tidy.sh"]);
    screen.press("v");
    screen.wait_for("export const pdf = 1;");
    screen.press("vU");
    eventually("the queue to empty", || lost_items(&sandbox, &repo).is_empty().then_some(()));
    assert!(text_of(repo.join(USER)).contains("archived") && repo.join("src/report/pdf.ts").exists());
    assert_holds(&ann.read("docs/guide.md").model, &["is back", USER]);
}

#[test]
fn a_loss_outlasts_a_restart_and_a_conflict_waits_for_the_persons_pick() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let ann = wiped(&sandbox, &repo);
    sandbox.run(&repo, &["serve", "--stop"]);
    sandbox.git(&repo, &["gc", "-q", "--prune=now"]);
    ann.prompt("Go on with the users");
    let id = the_loss(&sandbox, &repo)["id"].as_str().unwrap().to_owned();
    let later = USER_TEXT.replace("  return { name };", "  throw 1;");
    support::write(&repo, USER, &later);

    let refused = sandbox.command(&repo, &["decide", &id, "--restore"]).output().unwrap();
    assert_holds(&String::from_utf8_lossy(&refused.stderr), &["nothing was changed", USER, "--overrule"]);
    assert!(refused.status.code() == Some(1) && !repo.join("src/report").exists());
    let said = sandbox.run(&repo, &["decide", &id, "--restore", "--overrule"]);
    assert!(text_of(repo.join(USER)).contains("archived"));

    let undo = said.lines().find(|line| line.contains("restore src/user.ts")).unwrap();
    sandbox.run(&repo, &undo.split_whitespace().skip(1).collect::<Vec<_>>());
    assert_eq!(text_of(repo.join(USER)), later);
}

#[test]
fn a_removed_worktree_is_made_again_on_its_branch() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let side = sandbox.worktree(&repo, "side");
    let (ann, bo) = (agent(&sandbox, &side, "Archive users"), agent(&sandbox, &repo, "Tidy up"));
    ann.edit(USER, "{ name }", "{ name, archived }").passed();
    ann.end();
    let remove = "git worktree remove --force ../side && git branch -D side";
    bo.shell(remove).refused();
    bo.shell(remove).passed();

    let item = the_loss(&sandbox, &repo);
    assert_eq!(item["worktree_removed"], true);
    assert_eq!(sandbox.json(&repo, &["restore", "../side", "--json"])["files"][0]["path"], USER);
    sandbox.run(&repo, &["decide", item["id"].as_str().unwrap(), "--restore"]);
    assert_eq!(sandbox.git(&side, &["status", "-sb"]), "## side\n M src/user.ts");
    assert!(text_of(side.join(USER)).contains("archived"));
}

#[test]
fn an_ignored_loss_stays_away_and_its_versions_last_until_they_are_erased() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let ann = wiped(&sandbox, &repo);
    let ignored = the_loss(&sandbox, &repo)["id"].take();
    sandbox.run(&repo, &["decide", ignored.as_str().unwrap(), "--ignore"]);
    sandbox.run(&repo, &["serve", "--stop"]);
    ann.prompt("Go on with the cart");
    ann.edit("src/cart.ts", "total = 1", "sum = 2").passed();
    sandbox.git(&repo, &["checkout", "."]);
    assert_eq!(the_loss(&sandbox, &repo)["files"][0]["path"], "src/cart.ts");

    let versions =
        sandbox.json(&repo, &["restore", "src/report/pdf.ts", "--json"])["files"][0]["versions"].take();
    let kept = versions.as_array().unwrap().iter().find(|version| version["from"] == "agent").unwrap();
    sandbox.run(&repo, &["restore", "src/report/pdf.ts", "--version", &kept["version"].to_string()]);
    assert_eq!(text_of(repo.join("src/report/pdf.ts")), "export const pdf = 1;\n");
    assert_eq!(
        sandbox.command(&repo, &["restore", USER, "--version", "99"]).output().unwrap().status.code(),
        Some(2)
    );
    sandbox.run(&repo, &["serve", "--stop"]);
    sandbox.run(&repo, &["restore", "--erase"]);
    assert_eq!(sandbox.json(&repo, &["restore", "--json"])["files"], json!([]));
}

#[test]
fn a_store_that_cannot_be_written_stops_no_agent_and_is_reported() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    support::write(&sandbox.home(), ".local/state/agentmash-tui/kept", "in the way");
    let [ann, bo] = ["Archive users", "Comment it"].map(|task| agent(&sandbox, &repo, task));
    ann.edit(USER, "{ name }", "{ name, archived }").passed();
    ann.stop();
    assert_holds(&bo.write(USER, USER_TEXT).refused(), &["archived"]);
    let listing = sandbox.command(&repo, &["restore"]).output().unwrap();
    assert_holds(&String::from_utf8_lossy(&listing.stderr), &["not being kept"]);
}

#[test]
fn a_kill_while_keeping_or_restoring_leaves_whole_files() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let text = |round: u32| format!("\0{}", round.to_string().repeat(150_000));
    let hook =
        |event: &str| json!({"event": event, "session": "ann", "files": [{"path": "big"}]}).to_string();
    let start = |arguments: &[&str], input: &str| {
        let mut child =
            sandbox.command(&repo, arguments).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        (child, std::time::Instant::now())
    };
    let span_of = |(mut child, started): (std::process::Child, std::time::Instant)| {
        child.wait().map(|_| started.elapsed()).unwrap()
    };
    support::write(&repo, "big", &text(10));
    let keeping = span_of(start(&["hook", "json"], &hook("before_edit")));
    support::write(&repo, "big", &text(11));
    let restoring = span_of(start(&["restore", "big", "--version", "1"], ""));
    assert_eq!(text_of(repo.join("big")), text(10));

    let rounds: u32 = std::env::var("KILL_ROUNDS").map_or(20, |count| count.parse().unwrap());
    let kill_part_way = |(mut child, _): (std::process::Child, _), span: std::time::Duration, round: u32| {
        std::thread::sleep(span * (round % 20) / 16);
        child.kill().unwrap();
        child.wait().unwrap();
    };
    let whole = |found: &str| {
        found.get(1..3).and_then(|round| round.parse().ok()).is_some_and(|round| found == text(round))
    };
    for round in 0..rounds {
        let written = text(12 + round % 80);
        support::write(&repo, "big", &written);
        kill_part_way(start(&["hook", "json"], &hook("before_edit")), keeping, round);
        kill_part_way(start(&["restore", "big", "--version", "1"], ""), restoring, round);
        assert!([written, text(10)].contains(&text_of(repo.join("big"))), "round {round}");
    }
    assert_eq!(sandbox.git(&repo, &["status", "--short"]), "?? big");
    for version in sandbox.json(&repo, &["restore", "big", "--json"])["files"][0]["versions"]
        .as_array()
        .unwrap()
        .iter()
        .take(8)
    {
        sandbox.run(&repo, &["restore", "big", "--version", &version["version"].to_string()]);
        assert!(whole(&text_of(repo.join("big"))), "{version}");
    }
}

#[test]
fn what_a_program_in_the_background_wipes_after_its_command_has_ended_is_lost() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let [ann, bo] = ["Archive users", "Tidy up"].map(|task| agent(&sandbox, &repo, task));
    ann.edit(USER, "{ name }", "{ name, archived }").passed();
    ann.stop();
    let call =
        json!({"tool_name": "Bash", "tool_input": {"command": "sh tidy.sh", "run_in_background": true}});
    for event in ["PreToolUse", "PostToolUse"] {
        bo.hook(event, call.clone()).passed();
    }
    bo.stop();
    sandbox.git(&repo, &["reset", "-q", "--hard"]);
    assert_eq!(the_loss(&sandbox, &repo)["commands"], json!([{"command": "sh tidy.sh", "by": "claude-2"}]));
}
