//! `branches` with the scout running. Only on Linux does the scout answer it.

use serde_json::Value;

use crate::room::{Shop, TAX, USER, replace};
use crate::support::agent::ScriptedAgent;
use crate::support::cost::path_with_git;
use crate::support::{eventually, write};

#[test]
fn the_scouts_answer_is_gits_own_however_recent_the_change() {
    let shop = Shop::connected();
    let sandbox = &shop.sandbox;
    let [a, b] = ["a", "b"].map(|name| shop.worktree(name));
    let _agent = ScriptedAgent::start(sandbox, &a, "Change the rate");
    let branches = |variable: (&str, &str)| {
        let mut command = sandbox.command(&shop.repo, &["branches", "--json"]);
        let mut json: Value =
            serde_json::from_slice(&command.envs([variable]).output().unwrap().stdout).ok()?;
        json["branches"].as_array_mut()?.iter_mut().for_each(|branch| branch["agents"] = Value::Null);
        Some(json)
    };
    // With a git that fails, only the scout can answer.
    let without_git = path_with_git(sandbox, "exit 128");
    let from_the_scout = || eventually("the scout to answer", || branches(("PATH", &without_git)));
    let mut earlier = from_the_scout();

    let steps: [&dyn Fn(); 10] = [
        &|| replace(&a, TAX, "0.19", "0.20"),
        &|| replace(&b, TAX, "0.19", "0.21"),
        &|| write(&b, "new/folder/notes.md", "notes\n"),
        &|| write(&shop.repo, ".git/info/exclude", "notes.md\n"),
        &|| drop(sandbox.commit(&a, "Raise the rate")),
        &|| drop(sandbox.git(&a, &["update-ref", "HEAD", "main"])),
        &|| replace(&shop.worktree("c"), USER, "member", "guest"),
        &|| replace(&b, TAX, "0.21", "0.20"),
        &|| {
            write(&a, "coverage/kept.txt", "tracked\n");
            sandbox.git(&a, &["add", "-f", "coverage/kept.txt"]);
            sandbox.commit(&a, "Track a file in an ignored folder");
        },
        &|| write(&a, "coverage/kept.txt", "changed\n"),
    ];
    for (number, step) in steps.into_iter().enumerate() {
        shop.let_the_scout_catch_up(&[&shop.repo]);
        step();
        let answer = from_the_scout();
        assert_eq!(Some(&answer), branches(("AGENTMASH_DISABLE", "1")).as_ref(), "step {number}");
        assert_ne!(answer, earlier, "step {number}");
        earlier = answer;
    }
}
