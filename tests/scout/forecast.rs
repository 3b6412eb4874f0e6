//! What git makes of merging the worktrees, as it reaches the room.

use std::path::Path;

use serde_json::{Value, json};

use crate::radar::{REFUND, REFUND_TEXT};
use crate::room::{Shop, TAX, USER, replace, text, wait_for_item};
use crate::support::agent::ScriptedAgent;
use crate::support::{eventually, stdout_of, write};

const A_DAY_LATER: (&str, &str) = ("AGENTMASH_TEST_CLOCK_AHEAD", "90000");

fn is_conflict(collision: &Value) -> bool {
    collision["merge"] == "conflict"
}

#[test]
fn conflicts_outlast_a_day_and_a_restart_and_each_closes_once_it_is_mended() {
    let shop = Shop::connected();
    let sandbox = &shop.sandbox;
    (0..5).for_each(|n| write(&shop.repo, &format!("notes-{n}.txt"), "start\n"));
    sandbox.commit(&shop.repo, "Add notes");
    // Each conflicts with the next, in a file of their own.
    let folders = ["a", "b", "c", "d", "e"].map(|name| shop.worktree(name));
    for (n, folder) in folders.iter().enumerate() {
        let agent = ScriptedAgent::start(sandbox, folder, "Take notes");
        for file in [n, (n + 1) % 5] {
            agent.edit(&format!("notes-{file}.txt"), "start", &format!("by {n}")).passed();
        }
        if n % 2 == 0 {
            agent.shell("git commit -qam Notes").passed();
        }
        agent.stop();
        agent.end();
    }
    let queue = |env: &[(&str, &str)]| {
        let printed = stdout_of(sandbox.command(&shop.repo, &["queue", "--json"]).envs(env.iter().copied()));
        let printed: Value = serde_json::from_str(&printed).unwrap();
        let items = printed["items"].as_array().unwrap().iter().filter(|item| is_conflict(item));
        let mut items: Vec<_> =
            items.map(|item| ["path", "id", "since"].map(|key| text(&item[key]).to_owned())).collect();
        items.sort();
        (items, printed["items"].as_array().unwrap().len())
    };
    let before = eventually("five conflicts", || {
        Some(queue(&[])).filter(|(items, all)| items.len() == 5 && *all == 5)
    });

    sandbox.run(&shop.repo, &["serve", "--stop"]);
    assert_eq!(queue(&[A_DAY_LATER]), before);
    let _late = ScriptedAgent::start_with(sandbox, &shop.repo, "Look around", &[A_DAY_LATER]);
    write(&folders[0], "new.txt", "");
    shop.wait_for("work", |work| work["files"][0]["path"] == "new.txt");
    assert_eq!(queue(&[A_DAY_LATER]), before);

    for (n, folder) in folders.iter().enumerate() {
        write(folder, &format!("notes-{n}.txt"), "start\n");
        let left = eventually("one to close", || Some(queue(&[A_DAY_LATER])).filter(|(_, all)| *all < 5 - n));
        assert_eq!(left.0, before.0[n + 1..]);
    }
}

#[test]
fn an_agents_branch_outlives_its_worktree_until_it_is_merged_or_deleted() {
    let shop = Shop::connected();
    let git = |args: &str| shop.sandbox.git(&shop.repo, &args.split(' ').collect::<Vec<_>>());
    for (name, rate) in [("merged", "0.2"), ("deleted", "0.3")] {
        let agent = ScriptedAgent::start(&shop.sandbox, &shop.worktree(name), "Try a rate");
        agent.edit(TAX, "0.19", rate).passed();
        agent.shell("git commit -qam Rate").passed();
        agent.end();
        git(&format!("worktree remove ../{name}"));
    }
    git("branch nobodys deleted");
    let branches = || {
        let works = shop.rows("work").into_iter().filter(|work| work["kind"] == "branch");
        let mut names: Vec<_> = works.map(|work| text(&work["place"]["branch"]).to_owned()).collect();
        names.sort();
        names
    };
    eventually("both branches", || (branches() == ["deleted", "merged"]).then_some(()));
    shop.sandbox.run(&shop.repo, &["serve", "--stop"]);
    let _watcher = ScriptedAgent::start(&shop.sandbox, &shop.repo, "Look around");
    shop.let_the_scout_catch_up(&[&shop.repo]);
    assert_eq!((branches().len(), shop.queue().iter().filter(|item| is_conflict(item)).count()), (2, 1));

    git("merge -q merged");
    eventually("the merged one to go", || (branches() == ["deleted"]).then_some(()));
    assert_eq!(shop.queue().len(), 1, "the other now conflicts with main");
    git("branch -D deleted");
    eventually("an empty queue", || (branches().is_empty() && shop.queue().is_empty()).then_some(()));
}

#[test]
fn a_commit_costs_few_git_processes_however_many_worktrees_there_are() {
    for worktrees in [5, 50] {
        let shop = Shop::connected();
        let costs = crate::support::cost::of_git_operations(&shop.sandbox, &shop.repo, worktrees);
        println!("{worktrees} worktrees: {costs:?}");
        for (operation, commands) in costs {
            assert!(
                (1..=30).contains(&commands.len()),
                "{operation} with {worktrees} worktrees: {commands:?}"
            );
        }
    }
}

#[test]
fn git_that_hangs_in_one_worktree_holds_nothing_else_back_and_ends_with_the_scout() {
    let shop = Shop::connected();
    let (sandbox, [slow, one, two]) = (&shop.sandbox, ["slow", "one", "two"].map(|name| shop.worktree(name)));
    let env = [("AGENTMASH_GIT_TIMEOUT", "3600")];
    sandbox.run(&shop.repo, &["serve", "--stop"]);
    let agent = ScriptedAgent::start_with(sandbox, &one, "Raise the rate", &env);
    shop.let_the_scout_catch_up(&[&slow]);
    // The filter holds this pipe open for as long as it lives.
    let pipe = sandbox.path("pipe");
    stdout_of(sandbox.program("mkfifo", &shop.repo, &[]).arg(&pipe));
    sandbox.git(&shop.repo, &["config", "filter.slow.clean", &format!("sleep 600 3>{}", pipe.display())]);
    write(&slow, ".gitattributes", "*.bin filter=slow\n");
    write(&slow, "big.bin", "data");
    let filter = std::fs::File::open(&pipe).unwrap();

    agent.edit(TAX, "0.19", "0.2").passed();
    replace(&two, TAX, "0.19", "0.3");
    shop.wait_for("collision", is_conflict);
    agent.kill();
    shop.wait_for("agent", |agent| agent["product"] == "claude" && agent["activity"]["is"] == "ended");

    sandbox.run(&shop.repo, &["serve", "--stop"]);
    let ended = std::thread::spawn(move || std::io::read_to_string(filter));
    eventually("the filter to end", || ended.is_finished().then_some(()));
}

#[test]
fn a_repository_that_git_cannot_read_is_unknown_and_keeps_its_conflicts() {
    let shop = Shop::connected();
    let [one, two] = ["one", "two"].map(|name| shop.worktree(name));
    let agent = ScriptedAgent::start(&shop.sandbox, &one, "Raise the rate");
    agent.edit(TAX, "0.19", "0.2").passed();
    replace(&two, TAX, "0.19", "0.3");
    shop.wait_for("collision", is_conflict);
    let index = shop.repo.join(".git/worktrees/two/index");
    let whole = std::fs::read(&index).unwrap();
    std::fs::write(&index, "not an index").unwrap();
    let work = shop.wait_for("work", |work| work["problem"].is_string());
    assert!(text(&work["problem"]).contains("index") && work["place"]["branch"] == "two", "{work}");
    assert!(!text(&work["problem"]).contains(shop.repo.to_str().unwrap()), "{work}");
    assert_eq!(shop.queue().iter().filter(|item| is_conflict(item)).count(), 1);

    std::fs::write(&index, whole).unwrap();
    shop.wait_for_no("work", |work| work["problem"].is_string());
}

#[test]
fn a_clone_that_is_away_for_a_moment_is_watched_again() {
    let shop = Shop::connected();
    let linked = shop.worktree("linked");
    let _agent = ScriptedAgent::start(&shop.sandbox, &shop.repo, "Look around");
    for folder in [&linked, &shop.repo] {
        shop.let_the_scout_catch_up(&[folder]);
        let away = shop.sandbox.path("away");
        std::fs::rename(folder, &away).unwrap();
        std::thread::sleep(std::time::Duration::from_secs(1));
        std::fs::rename(&away, folder).unwrap();
        for _ in 0..2 {
            shop.let_the_scout_catch_up(&[folder]);
        }
    }
}

#[test]
fn the_main_worktree_of_a_separate_git_folder_takes_part() {
    let shop = Shop::unconnected();
    let sandbox = &shop.sandbox;
    sandbox.git(&shop.repo, &["init", "-q", "--separate-git-dir", "../store"]);
    sandbox.run(&shop.repo, &["init", "--agent", "claude"]);
    let linked = shop.worktree("linked");
    ScriptedAgent::start(sandbox, &linked, "Raise the rate").edit(TAX, "0.19", "0.2").passed();
    replace(&shop.repo, TAX, "0.19", "0.3");
    assert!(is_conflict(&wait_for_item(sandbox, &linked, "collision")));
}

#[test]
fn with_worktree_sharing_off_the_forecast_names_no_file_that_was_changed_by_hand() {
    let shop = Shop::connected();
    let [one, two] = ["one", "two"].map(|name| shop.worktree(name));
    replace(&two, USER, "-id", "0");
    replace(&one, USER, "-id", "1");
    std::thread::sleep(std::time::Duration::from_millis(300));
    let agent =
        ScriptedAgent::start_with(&shop.sandbox, &one, "Raise the rate", &[("AGENTMASH_WORKTREE", "0")]);
    agent.edit(TAX, "0.19", "0.2").passed();
    shop.wait_for("work", |work| work["files"][0]["path"] == TAX);
    assert!(!json!([shop.rows("work"), shop.rows("trial")]).to_string().contains(USER));
}

#[test]
fn a_break_is_shown_however_many_other_signatures_its_branch_has_changed() {
    let shop = Shop::connected();
    let many = |folder: &Path, parameters: &str| {
        let functions: String =
            (0..250).map(|n| format!("export function f{n}({parameters}) {{}}\n")).collect();
        write(folder, "src/api.ts", &functions);
        shop.sandbox.commit(folder, "Change the interface");
    };
    many(&shop.repo, "a: number");
    let [vat, refunds] = ["vat", "refunds"].map(|name| shop.worktree(name));
    many(&vat, "a: number, b: number");
    write(&refunds, REFUND, REFUND_TEXT);
    let author = ScriptedAgent::start(&shop.sandbox, &vat, "Charge by country");
    author.edit_anyway(TAX, "amount: number", "amount: number, country: string");
    assert!(text(&wait_for_item(&shop.sandbox, &shop.repo, "break")["summary"]).contains("vatOn"));
}

#[test]
fn a_break_that_only_the_merged_result_shows_is_queued() {
    let shop = Shop::connected();
    let body = (0..8).map(|n| format!("// {n}\n")).collect::<String>();
    write(&shop.repo, "src/round.ts", &format!("function cents(n: number) {{\n  return n;\n}}\n{body}"));
    shop.sandbox.commit(&shop.repo, "Round");
    let [one, two] =
        ["one", "two"].map(|name| ScriptedAgent::start(&shop.sandbox, &shop.worktree(name), "Round"));
    one.edit("src/round.ts", "cents", "toCents").passed();
    two.edit("src/round.ts", "// 7\n", "// 7\nexport const one = cents(1);\n").passed();
    let item = wait_for_item(&shop.sandbox, &shop.repo, "break");
    assert!(text(&item["summary"]).contains("cents") && item["used_on"] == "two", "{item}");
}

#[test]
fn a_conflict_that_the_last_edit_of_a_turn_makes_is_told_once() {
    let shop = Shop::connected();
    let [first, second] = ["first", "second"]
        .map(|name| ScriptedAgent::start(&shop.sandbox, &shop.worktree(name), "Set the rate"));
    first.edit(TAX, "0.19", "0.2").passed();
    shop.wait_for("work", |work| work["files"][0]["path"] == TAX);
    shop.wait_for("work", |work| work["place"]["branch"] == "second");
    let heard = second.edit(TAX, "0.19", "0.3").passed().model;
    wait_for_item(&shop.sandbox, &shop.repo, "collision");
    // On a very busy machine the verdict can come after the hook has stopped waiting.
    let heard = heard + &second.shell("true").model;
    assert_eq!(heard.matches("will conflict").count(), 1, "{heard}");
}

#[test]
fn a_moved_repository_keeps_its_check_and_leaves_no_conflict_behind() {
    let shop = Shop::connected();
    let sandbox = &shop.sandbox;
    sandbox.run(&shop.repo, &["check", "--set", "true"]);
    let agent = ScriptedAgent::start(sandbox, &shop.worktree("vat"), "Raise the rate");
    agent.edit(TAX, "0.19", "0.20").passed();
    agent.end();
    replace(&shop.repo, TAX, "0.19", "0.21");
    let conflict = wait_for_item(sandbox, &shop.repo, "collision");

    sandbox.run(&shop.repo, &["serve", "--stop"]);
    let moved = sandbox.path("moved");
    std::fs::rename(&shop.repo, &moved).unwrap();
    sandbox.git(&moved, &["worktree", "repair"]);
    let _agent = ScriptedAgent::start(sandbox, &moved, "Go on");
    let is_replaced = |items: &Vec<Value>| items.len() == 1 && items[0]["id"] != conflict["id"];
    eventually("one conflict", || Some(crate::room::queue_of(sandbox, &moved)).filter(is_replaced));
    replace(&moved, TAX, "0.21", "0.19");
    eventually("none", || crate::room::queue_of(sandbox, &moved).is_empty().then_some(()));
    assert_eq!(sandbox.json(&moved, &["check", "--json"])["passed"], true);
}

#[test]
fn the_landing_of_a_branch_whose_worktree_has_gone_is_recorded() {
    let shop = Shop::connected();
    let (sandbox, vat) = (&shop.sandbox, shop.worktree("vat"));
    let agent = ScriptedAgent::start(sandbox, &vat, "Raise the rate");
    agent.edit(TAX, "0.19", "0.20").passed();
    agent.shell("git commit -qam Raise").passed();
    agent.end();
    shop.wait_for("work", |work| work["state"] == "ready");
    sandbox.git(&shop.repo, &["worktree", "remove", vat.to_str().unwrap()]);
    shop.wait_for("work", |work| work["kind"] == "branch");
    sandbox.git(&shop.repo, &["merge", "-q", "vat"]);
    shop.wait_for("audit", |entry| entry["action"] == "branch.landed");
}
