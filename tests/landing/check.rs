use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::json;

use crate::support::{eventually, write};
use crate::{Shop, read};

#[test]
fn the_pair_that_fails_together_is_found_among_eight() {
    let shop =
        Shop::checked_by(r#"echo >>"$HOME/runs"; if test -e b2 -a -e b6; then echo error: both; exit 1; fi"#);
    (0..7).map(|number| format!("b{number}")).for_each(|name| drop(shop.branch(&name, &[(&name, "x")])));
    write(&shop.sandbox.worktree(&shop.main, "b7"), "tax", "uncommitted\n");
    let before = shop.state();
    let (status, json) = shop.json(&["check"]);
    assert_eq!((status, &json["passed"], &json["culprits"]), (1, &json!(false), &json!(["b2", "b6"])));
    assert_eq!((&json["log"], json["branches"].as_array().unwrap().len()), (&json!("error: both"), 8));
    let runs = read(&shop.sandbox.home(), "runs").len();
    assert!(runs <= 10 && json["runs"] == runs, "{runs}");
    assert_eq!(shop.state(), before);
}

#[test]
fn a_base_that_fails_blames_no_branch() {
    let shop = Shop::checked_by("test -e fix");
    shop.branch("vat", &[("tax", "21\n")]);
    let (status, json) = shop.json(&["check"]);
    assert_eq!((status, &json["result"], &json["culprits"]), (1, &json!("base_fails"), &json!([])));
    shop.run(&["check", "--setup", "false"]);
    assert_eq!(shop.json(&["check"]).1["summary"], "the set-up command fails on main by itself");
}

#[test]
fn branches_that_conflict_are_left_out_unless_named() {
    let shop = Shop::checked_by("cat tax new; test ! -e .env");
    shop.branch("rates", &[("tax", "22\n")]);
    let vat = shop.branch("vat", &[("tax", "21\n")]);
    write(&vat, "new", "untracked\n");
    write(&vat, ".env", "PASSWORD=x\n");
    let (status, json) = shop.json(&["check"]);
    assert_eq!(
        (status, &json["branches"], &json["left_out"][0]["name"]),
        (0, &json!(["rates"]), &json!("vat"))
    );
    assert_eq!(shop.json(&["check", "vat", "vat"]).1["log"], "21\nuntracked");
    let (status, json) = shop.json(&["check", "vat", "rates"]);
    assert_eq!((status, &json["summary"]), (1, &json!("rates conflicts with main and vat in tax")));
    shop.refuses(&["check", "--", "--upload-pack=x"], 2, "there is no branch `--upload-pack=x`");
}

#[test]
fn the_checkout_stays_warm_and_is_set_up_again_for_a_new_manifest() {
    let shop = Shop::checked_by(
        "mkdir -p build; echo x >>build/n; test ! -e litter && touch litter && cat deps/n build/n",
    );
    shop.run(&["check", "--setup", "mkdir -p deps; echo s >>deps/n"]);
    shop.branch("vat", &[("tax", "21\n")]);
    shop.branch("bump", &[("web/package.json", "{}")]);
    let logs = ["vat", "vat", "bump"]
        .map(|name| shop.json(&["check", name]).1["log"].as_str().unwrap().replace('\n', ""));
    assert_eq!(logs, ["sx", "sxx", "ssxxx"]);
}

#[test]
fn with_no_command_it_suggests_one_and_runs_nothing() {
    let shop = Shop::new();
    write(
        &shop.main,
        "package.json",
        r#"{"scripts": {"test": "touch $HOME/ran"}, "agentmash": {"check": "true"}}"#,
    );
    write(&shop.main, ".agentmash/config.json", r#"{"check": "true"}"#);
    shop.git(&["config", "agentmash.check", "true"]);
    shop.branch("vat", &[("tax", "21\n")]);
    shop.refuses(&["check"], 2, "check --set 'npm test' --setup 'npm install'");
    shop.refuses(&["land", "vat"], 1, "no check command is set");
    shop.refuses(&["check", "--set", " "], 2, "cannot be blank");
    assert!(!shop.sandbox.home().join("ran").exists());
}

const LEAVES_A_CHILD: &str = r#"(trap '' TERM; exec sleep 300) & echo $! >"$HOME/child""#;

fn child_of(shop: &Shop) -> Pid {
    eventually("the check to start", || {
        Pid::from_raw(read(&shop.sandbox.home(), "child").trim().parse().ok()?)
    })
}

fn wait_for_the_end_of(child: Pid) {
    // In a container nobody may reap it.
    let is_zombie = || read("/proc".as_ref(), &format!("{}/stat", child.as_raw_nonzero())).contains(") Z");
    eventually("the check's child to end", || {
        (test_kill_process(child).is_err() || is_zombie()).then_some(())
    });
}

#[test]
fn endless_output_ends_at_the_time_limit_and_no_child_outlives_a_check() {
    let shop = Shop::checked_by(&format!(r"{LEAVES_A_CHILD}; printf '10%%\r\033[31mred\033[0m\a\r\n'"));
    assert_eq!(shop.json(&["check"]).1["log"], "red");
    wait_for_the_end_of(child_of(&shop));

    shop.run(&["check", "--time-limit", "1", "--set", "yes & yes | tr -d '\\n'"]);
    let output = shop.command(&["check", "--json"]).stderr(Stdio::null()).output().unwrap();
    assert!(output.status.code() == Some(1) && output.stdout.len() < 300_000);
    assert!(String::from_utf8_lossy(&output.stdout).contains(r#""result":"timed_out""#));
}

#[test]
fn a_check_runs_alone_and_ends_with_whoever_started_it() {
    let shop = Shop::checked_by(&format!("{LEAVES_A_CHILD}; wait"));
    for (signal, said) in [(Signal::KILL, ""), (Signal::INT, "the check was stopped")] {
        write(&shop.sandbox.home(), "child", "");
        let first = shop.command(&["check"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let child = child_of(&shop);
        shop.refuses(&["check"], 2, "another check is running");
        kill_process(Pid::from_child(&first), signal).unwrap();
        assert!(String::from_utf8_lossy(&first.wait_with_output().unwrap().stdout).contains(said));
        wait_for_the_end_of(child);
    }
}

#[test]
fn uncommitted_work_on_the_base_is_checked_with_the_branches() {
    let shop = Shop::checked_by("! (test -e new && grep -q 21 tax)");
    shop.branch("vat", &[("tax", "21\n")]);
    write(&shop.main, "new", "by an agent in the main checkout\n");
    let (status, json) = shop.json(&["check"]);
    assert_eq!((status, &json["summary"]), (1, &json!("vat and the uncommitted work on main fail together")));
}
