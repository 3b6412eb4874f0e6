//! A day at the screen: finished agents, reviews, other repositories, landing and your own keys.

use serde_json::json;

use crate::support::agent::ScriptedAgent;
use crate::support::pty::{ENTER, ESC, Pty};
use crate::support::server::agentmash::AgentMashServer;
use crate::support::{eventually, write};
use crate::{SIGNUP, Shop, USER};

fn finish(agent: &ScriptedAgent, message: &str) {
    agent.hook("Stop", json!({"stop_hook_active": false, "last_assistant_message": message}));
}

#[test]
fn a_finished_agent_is_read_reviewed_and_commented_on_and_stays_read() {
    let shop = Shop::connected();
    let agent = shop.agent("deletes", "add soft deletes");
    let worktree = shop.sandbox.path("deletes");
    agent.edit(USER, "{ name }", "{ name, deleted: false }").passed();
    shop.sandbox.git(&worktree, &["mv", SIGNUP, "src/welcome.ts"]);
    shop.sandbox.commit(&worktree, "Add soft deletes");
    write(&worktree, "web/logo.png", "\0PNG");
    finish(&agent, "Users can be deleted.\n\nShall I \x1b[2Jpurge old rows too?");
    let status = || shop.sandbox.json(&shop.repo, &["status", "--json"])["finished"].clone();
    assert!(status()[0]["last_message"].as_str().unwrap().ends_with("purge old rows too?"));

    let mut screen = shop.open(&[], 120, 40);
    screen.wait_for_all(&["1 finished", "purge old rows too?"]);
    screen.press("dv");
    screen.wait_for_all(&[
        "deletes against main",
        "M src/user.ts",
        "R src/welcome.ts",
        "A web/logo.png",
        "+   return { name, deleted: false };",
    ]);
    screen.press(&format!("iwas this unused?{ENTER}jimake it a date{ENTER}l"));
    screen.wait_for("Renamed from src/signup.ts, with the same text");
    screen.press("l");
    screen.wait_for("not a text file");
    screen.press("t");
    screen.wait_for("message ◐ waiting");
    let heard = agent.prompt("go on").model;
    assert!(heard.contains("src/user.ts:2: make it a date") && heard.contains("was this unused?"), "{heard}");
    screen.wait_for("message ✓ heard");

    agent.edit(USER, "}\n", "}\nexport const KEEP_DAYS = 30;\n").passed();
    finish(&agent, "Done.");
    screen.wait_for("1 finished");
    screen.press("dv");
    screen.wait_for_all(&["1 new since you looked", "4●+ export const KEEP_DAYS", "2 +   return"]);
    screen.press("q");
    assert!(screen.wait_for_exit().success());
    assert_eq!(status(), json!([]));
}

#[test]
fn a_last_message_is_in_no_request_to_another_machine() {
    let (shop, server) = (Shop::new(), AgentMashServer::start());
    shop.sandbox.run(&shop.repo, &server.room.args(&["init", "--agent", "claude"]));
    let agent = shop.agent("deletes", "add soft deletes");
    agent.edit_anyway(USER, "{ name }", "{ name, deleted: false }");
    finish(&agent, "The marmalade is ready.");
    agent.end();
    let sent = format!("{:?}", server.writes());
    assert!(sent.contains("add soft deletes") && !sent.contains("marmalade"), "{sent}");
}

#[test]
fn outside_a_repository_all_rooms_are_listed_and_one_that_is_down_says_so() {
    let (shop, mut server) = (Shop::connected(), crate::support::server::TeamServer::start());
    let (api, infra) =
        (shop.sandbox.repo("api", &[("a.md", "a\n")]), shop.sandbox.repo("infra", &[("b.md", "b\n")]));
    shop.sandbox.run(&api, &["init", "--agent", "claude"]);
    shop.sandbox.run(&infra, &server.create_room("infra").args(&["init", "--agent", "claude"]));
    server.kill();
    let (asking, done) = (
        ScriptedAgent::start(&shop.sandbox, &api, "migrate the schema"),
        shop.agent("deletes", "add soft deletes"),
    );
    asking.ask_permission("psql");
    finish(&done, "Done.");

    let all = shop.sandbox.command(&shop.sandbox.home(), &["status", "--all", "--json"]).output().unwrap();
    let rooms = &serde_json::from_slice::<serde_json::Value>(&all.stdout).unwrap()["rooms"];
    assert_eq!(
        json!([rooms[0]["needs_you"], rooms[1]["state"], rooms[2]["finished"], all.status.code()]),
        json!([1, "unknown", 1, 1])
    );

    let screen = Pty::spawn(&shop.sandbox.command(&shop.sandbox.home(), &[]), 100, 24);
    screen.wait_for_all(&[
        "All repositories",
        "1 needs you",
        "asks for permission: psql",
        "unreachable",
        "1 finished",
    ]);
    screen.press(&format!("G{ENTER}"));
    screen.wait_for_all(&["shop · local", "add soft deletes", "api needs you"]);
}

#[test]
fn branches_are_checked_landed_caught_up_and_removed_by_keys() {
    let shop = Shop::connected();
    let agents = [("one", "1"), ("two", "2")].map(|(name, value)| {
        let agent = shop.agent(name, "number the users");
        agent.edit_anyway(USER, "{ name }", &format!("{{ name, id: {value} }}"));
        shop.sandbox.commit(&shop.sandbox.path(name), "Number the users");
        agent
    });
    let [first, second] = agents;
    first.end();
    let screen = shop.open(&["--view", "branches"], 80, 24);
    screen.wait_until("both ready", |shown| {
        shown.matches("ready").count() >= 2 && shown.contains("× two") && shown.contains("V set a check")
    });
    screen.press(&format!("gVecho checking $((6 * 7)){ENTER}"));
    screen.wait_for("V check");
    screen.press("L");
    screen.wait_for("Land one on main?");
    screen.press("y");
    screen.wait_for_all(&["checking 42", "one has landed on main", "F catch up"]);
    let landed = shop.sandbox.git(&shop.repo, &["rev-parse", "--short=7", "main"]);
    assert!(std::fs::read_to_string(shop.repo.join(USER)).unwrap().contains("id: 1"));
    screen.press("F");
    let heard = eventually("its message", || {
        Some(second.read(SIGNUP).model).filter(|heard| heard.contains(landed.trim()))
    });
    assert!(heard.contains(USER), "{heard}");

    screen.press(ESC);
    screen.wait_for_all(&["landed", "D remove worktree"]);
    screen.press("D");
    screen.wait_for("Remove the worktree of one?");
    screen.press("y");
    // The folder goes a moment before the removal ends, and until then no landing can be undone.
    screen.wait_for("Removed ");
    assert!(!shop.sandbox.path("one").exists());
    screen.press("Zy");
    screen.wait_for("main is back at");
    assert!(!std::fs::read_to_string(shop.repo.join(USER)).unwrap().contains("id: 1"));
}

#[test]
fn your_own_key_gets_the_selection_as_values_and_the_terminal_comes_back_however_it_ends() {
    let shop = Shop::connected();
    let config = "[commands]\nz = 'echo \"$AGENTMASH_SELECTED_BRANCH in ${PWD##*/}\" > \"$HOME/ran\"; stty raw -echo; kill -9 $$'\n";
    write(&shop.sandbox.home(), ".config/agentmash-tui/config.toml", config);
    let worktree = shop.sandbox.worktree(&shop.repo, "odd");
    shop.sandbox.git(&worktree, &["branch", "-m", "a;$(id)"]);
    let _agent = ScriptedAgent::start(&shop.sandbox, &worktree, "add soft deletes");
    let mut screen = shop.open(&[], 80, 24);
    screen.wait_for("add soft deletes");
    screen.press("\tz");
    screen.wait_for_all(&["ended with signal: 9", "● live"]);
    assert_eq!(std::fs::read_to_string(shop.sandbox.home().join("ran")).unwrap(), "a;$(id) in odd\n");
    screen.press("!");
    screen.wait_for("A shell in");
    screen.press(&format!("kill -9 $${ENTER}"));
    screen.wait_for("● live");
    screen.press("q");
    assert!(screen.wait_for_exit().success());
    // Its last output may still be on its way.
    eventually("a restored terminal", || screen.is_restored().then_some(()));
}
