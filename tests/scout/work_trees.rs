//! Work that no tool names, and what becomes of edits.

use serde_json::{Value, json};

use crate::room::{INVOICE, Shop, TAX, USER, replace, sed};
use crate::support::agent::ScriptedAgent;
use crate::support::pty::Pty;
use crate::support::{eventually, write};

fn is_on(path: &str) -> impl Fn(&Value) -> bool {
    move |row| row["path"] == path
}

#[test]
fn with_no_hooks_hand_edits_in_two_worktrees_show_in_an_open_control_room_and_collide() {
    let shop = Shop::unconnected();
    let first = shop.worktree("first");
    let screen = Pty::spawn(&shop.sandbox.command(&shop.repo, &[]), 120, 40);
    screen.wait_for("live");
    replace(&first, USER, "'member'", "'guest'");
    screen.wait_for_all(&["first/hand", "user.ts"]);

    let second = shop.worktree("second");
    replace(&second, USER, "name = ''", "name = email");
    screen.wait_for_all(&["Needs you 1", "second/hand", "createUser"]);
    shop.wait_for("collision", |it| it["merge"] == "conflict" && it["rating"]["confidence"] == "high");
    assert_eq!(shop.sandbox.git(&second, &["status", "--porcelain"]), " M src/user.ts");

    shop.sandbox.git(&second, &["checkout", USER]);
    shop.wait_for_no("collision", |_| true);
}

#[test]
fn each_change_is_reported_once_and_by_whoever_made_it() {
    let shop = Shop::connected();
    let agent = ScriptedAgent::start(&shop.sandbox, &shop.repo, "Tidy the users");
    agent.edit(USER, "'member'", "'guest'").passed();
    shop.let_the_scout_catch_up(&[&shop.repo]);
    agent.shell(&sed(USER, "-id", "id")).passed();
    let by_command = shop.wait_for("event", |event| event["tool"] == "Bash");
    assert_eq!(by_command["symbols"], json!(["banUser"]));

    // A change within a moment of a command is put down to it.
    std::thread::sleep(std::time::Duration::from_secs(1));
    write(&shop.repo, "coverage/report.ts", "ignored");
    write(&shop.repo, "new/deep/é f.ts", "export const one = 1;\n");
    std::fs::remove_file(shop.repo.join(INVOICE)).unwrap();
    shop.let_the_scout_catch_up(&[&shop.repo]);
    let by_hand = ["hand worktree new/deep/é f.ts", "hand worktree src/invoice.ts"];
    assert_eq!(shop.edits(), [["claude Edit src/user.ts", "claude Bash src/user.ts"], by_hand].concat());
}

#[test]
fn pulls_branch_switches_squashes_and_stopped_merges_are_no_edits() {
    let shop = Shop::connected();
    let (sandbox, upstream) = (&shop.sandbox, shop.sandbox.clone_of(&shop.repo, "upstream"));
    replace(&upstream, TAX, "0.19", "0.2");
    replace(&upstream, USER, "-id", "0 - id");
    sandbox.commit(&upstream, "Raise the rate");
    sandbox.git(&shop.repo, &["checkout", "-qb", "rival"]);
    replace(&shop.repo, TAX, "0.19", "0.07");
    sandbox.commit(&shop.repo, "Lower the rate");

    let agent = ScriptedAgent::start(sandbox, &shop.repo, "Catch up with main");
    agent.shell("git checkout -q main").passed();
    agent.edit(USER, "'member'", "'guest'").passed();
    shop.let_the_scout_catch_up(&[&shop.repo]);
    agent.shell("git pull -q --rebase --autostash ../upstream main").passed();
    shop.let_the_scout_catch_up(&[&shop.repo]);
    agent.shell("git commit -qam Guests && ! git merge rival").passed();
    std::thread::sleep(std::time::Duration::from_secs(3));
    agent.shell("git merge --abort").passed();
    agent.shell("git merge -q --squash -X theirs rival").passed();
    shop.let_the_scout_catch_up(&[&shop.repo]);
    assert_eq!(shop.edits(), ["claude Edit src/user.ts"]);
}

#[test]
fn files_that_git_has_written_before_moving_head_are_no_edits() {
    let shop = Shop::connected();
    let (sandbox, side) = (&shop.sandbox, shop.worktree("side"));
    let agent = ScriptedAgent::start(sandbox, &side, "Raise the rate");
    agent.edit(TAX, "0.19", "0.2").passed();
    agent.shell("git commit -qam Raise").passed();

    // The two halves of a fast-forward, with a command that ends between them.
    let bystander = ScriptedAgent::start(sandbox, &shop.repo, "Look around");
    bystander.shell("git read-tree -mu HEAD side").passed();
    std::thread::sleep(std::time::Duration::from_millis(300));
    sandbox.git(&shop.repo, &["update-ref", "HEAD", "side"]);
    shop.let_the_scout_catch_up(&[&shop.repo]);
    assert_eq!(shop.edits(), ["claude Edit src/tax.ts"]);

    bystander.shell(&format!("{} && git add {USER}", sed(USER, "-id", "id"))).passed();
    shop.wait_for("touch", is_on(USER));
    assert_eq!(shop.edits(), ["claude Edit src/tax.ts", "claude Bash src/user.ts"]);
}

#[test]
fn many_files_at_once_are_one_row() {
    let shop = Shop::connected();
    let agent = ScriptedAgent::start(&shop.sandbox, &shop.repo, "Generate the client");
    agent
        .shell("mkdir api && for n in $(seq 30); do echo \"export const n = $n\" > api/$n.ts; done")
        .passed();
    assert_eq!(shop.wait_for("event", |event| event["tool"] == "Bash")["files"], 30);
    shop.let_the_scout_catch_up(&[&shop.repo]);
    assert_eq!(shop.edits(), ["claude Bash "]);
}

#[test]
fn with_worktree_sharing_off_only_an_agents_commands_are_reported() {
    let shop = Shop::connected();
    replace(&shop.repo, TAX, "amount: number", "amount: number, secret: string");
    // A command that starts within a moment of a change could have made it.
    std::thread::sleep(std::time::Duration::from_millis(300));
    let agent =
        ScriptedAgent::start_with(&shop.sandbox, &shop.repo, "Ban people", &[("AGENTMASH_WORKTREE", "0")]);
    agent.shell(&sed(USER, "id: number", "id: number, why: string")).passed();
    shop.wait_for("contract", |contract| contract["change"]["symbol"] == "banUser");
    shop.wait_for("touch", is_on(USER));
    assert_eq!(shop.edits(), ["claude Bash src/user.ts"]);
    assert_eq!(shop.rows("contract").len(), 1);
}

#[test]
fn a_branch_is_followed_through_an_amend_and_a_squash() {
    let shop = Shop::connected();
    let (sandbox, folder) = (&shop.sandbox, shop.worktree("rate"));
    let agent = ScriptedAgent::start(sandbox, &folder, "Raise the rate");
    agent.edit(TAX, "0.19", "0.2").passed();
    for command in ["git commit -qam Raise", "git commit -q --amend -m 'Raise the rate'"] {
        agent.shell(command).passed();
        let head = sandbox.git(&folder, &["rev-parse", "HEAD"]);
        shop.wait_for("work", |work| work["head"] == head && work["ahead"] == 1);
    }
    sandbox.git(&shop.repo, &["merge", "-q", "--squash", "rate"]);
    sandbox.commit(&shop.repo, "Squashed");
    shop.wait_for("work", |work| work["place"]["branch"] == "rate" && work["state"] == "landed");
    assert_eq!(shop.queue(), [] as [Value; 0]);
}

#[test]
fn an_escalation_gets_its_blast_radius() {
    let shop = Shop::connected();
    let [first, second] =
        [("first", "Take the country"), ("second", "Raise the rate")].map(|(name, task)| {
            ScriptedAgent::start(&shop.sandbox, &shop.sandbox.worktree_on_main(&shop.repo, name), task)
        });
    first.edit(TAX, "amount: number", "amount: number, country: string").passed();
    second.edit(TAX, "0.19", "0.2").refused();
    let escalation = shop.wait_for("escalation", |escalation| !escalation["blast_radius"].is_null());
    assert!(escalation["blast_radius"].as_array().unwrap().contains(&json!({"path": INVOICE, "line": 4})));
    assert_eq!(shop.queue()[0]["summary"], "first changes the signature of vatOn, and second edits its body");
}

#[test]
fn work_that_is_thrown_away_takes_its_collisions_with_it() {
    let shop = Shop::connected();
    let git = |args: &str| shop.sandbox.git(&shop.repo, &args.split(' ').collect::<Vec<_>>());
    for (index, name) in ["kept", "uncommitted", "committed", "parked"].into_iter().enumerate() {
        let agent = ScriptedAgent::start(&shop.sandbox, &shop.worktree(name), "Try a rate");
        agent.edit_anyway(TAX, "0.19", &format!("0.2{index}"));
        if index > 1 {
            agent.shell("git commit -qam Rate").passed();
            shop.wait_for("touch", |touch| touch["place"]["branch"] == name && touch["commit"].is_string());
        }
    }
    eventually("a conflict for each pair", || (shop.queue().len() == 6).then_some(()));
    for name in ["uncommitted", "committed", "parked"] {
        git(&format!("worktree remove --force ../{name}"));
    }
    git("branch -D committed");
    let left = eventually("two to go", || Some(shop.queue()).filter(|queue| queue.len() < 2));
    let mut names = ["a", "b"].map(|side| left[0][side]["name"].as_str().unwrap());
    names.sort();
    assert_eq!(names, ["kept", "parked"]);
}

#[test]
fn a_file_that_never_stops_growing_holds_nothing_else_back() {
    let shop = Shop::connected();
    let agent = ScriptedAgent::start(&shop.sandbox, &shop.repo, "Raise the rate");
    agent.shell(&sed(TAX, "0.19", "0.2")).passed();
    replace(&shop.repo, USER, "-id", "id");
    let mut output = String::new();
    eventually("both changes", || {
        output.push('.');
        write(&shop.repo, "server.out", &output);
        let touches = shop.rows("touch");
        [TAX, USER].iter().all(|path| touches.iter().any(is_on(path))).then_some(())
    });
}

#[test]
fn a_turn_ends_though_its_worktree_is_gone() {
    let shop = Shop::connected();
    let agent = ScriptedAgent::start(&shop.sandbox, &shop.worktree("vat"), "Charge by country");
    shop.sandbox.git(&shop.repo, &["worktree", "remove", "../vat"]);
    agent.stop();
    shop.wait_for("agent", |agent| agent["activity"]["is"] == "turn_over");
}
