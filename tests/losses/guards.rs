//! What an agent is told when it is about to harm another's work.

use super::*;

#[test]
fn a_refusal_names_the_files_their_owner_and_a_safe_way_and_comes_once() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let [ann, bo] = ["Archive users", "Tidy up"].map(|task| agent(&sandbox, &repo, task));
    ann.edit(USER, "{ name }", "{ name, archived }").passed();
    support::write(&repo, "docs/guide.md", "By hand\n");
    bo.edit("src/cart.ts", "1", "2").passed();

    let refusal = bo.shell("git reset --hard").refused();
    assert_holds(&refusal, &["Archive users", USER, "a person", "docs/guide.md", "git restore -- "]);
    assert!(!refusal.contains("cart.ts"), "{refusal}");
    assert!(!bo.shell("git commit -qam All").refused().contains("guide.md"));
    ann.end();
    assert_holds(&bo.shell("git checkout .").refused(), &[USER]);
    bo.shell("git stash -q && git stash pop -q").passed();
    bo.shell("git reset --hard").passed();
    assert_eq!(text_of(repo.join(USER)), USER_TEXT);
}

#[test]
fn what_appeared_during_an_agents_commands_and_its_subagents_work_are_its_own() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let bo = agent(&sandbox, &repo, "Build it");
    bo.shell("sh -c 'mkdir out; seq 3 | dd of=out/report'").passed();
    bo.as_subagent(|first| first.edit(USER, "return id", "return -id").passed());
    assert_holds(&bo.as_subagent(|second| second.shell("git add -u").refused()), &[USER]);
    bo.clear();
    assert!(bo.shell("git checkout .").is_silent());
    let other = agent(&sandbox, &repo, "Tidy up");
    assert_holds(&other.shell("rm -r out").refused(), &["out/report"]);

    other.shell("sh -c 'mkdir more; seq 3 | dd of=more/report'").passed();
    assert!(other.shell("rm -r more").is_silent());
}

#[test]
fn an_overwrite_of_unseen_lines_is_refused_once_and_a_retry_that_drops_them_is_a_loss() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let ann = agent(&sandbox, &repo, "Archive users");
    ann.edit(USER, "{ name }", "{ name, archived }").passed();
    ann.end();
    let [bo, cy] = ["Comment it", "Negate ids"].map(|task| agent(&sandbox, &repo, task));
    cy.edit(USER, "return id", "return -id").passed();
    cy.stop();

    let stale = format!("{USER_TEXT}// bo\n");
    assert_holds(
        &bo.write(USER, &stale).refused(),
        &["+  return { name, archived };", "+  return -id;", "only once"],
    );
    bo.write(USER, &stale).passed();
    let loss = the_loss(&sandbox, &repo);
    sandbox.run(&repo, &["decide", loss["id"].as_str().unwrap(), "--restore"]);
    assert_holds(&text_of(repo.join(USER)), &["archived", "-id", "// bo"]);
}

#[test]
fn a_hand_edit_since_the_read_stops_an_overwrite_and_a_fresh_read_does_not() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let bo = agent(&sandbox, &repo, "Rewrite the guide");
    bo.read("docs/guide.md");
    std::thread::sleep(std::time::Duration::from_millis(20));
    support::write(&repo, "docs/guide.md", "A guide\nBy hand\n");
    eventually("the hand edit to be kept", || {
        sandbox.run(&repo, &["restore"]).contains("guide.md").then_some(())
    });
    assert_holds(&bo.write("docs/guide.md", "New\n").refused(), &["a person", "+By hand"]);
    support::write(&repo, "web/app.ts", "By hand\n");
    bo.read("web/app.ts");
    bo.write("web/app.ts", "New\n").passed();
}

#[test]
fn a_write_by_a_command_or_an_mcp_tool_takes_a_turn_like_an_edit() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let [ann, bo] = ["Add notes", "Change notes"].map(|task| agent(&sandbox, &repo, task));
    ann.shell("cat > notes.md <<'EOF'\nmine\nEOF").passed();
    ann.shell("false && echo x > docs/guide.md; true").passed();
    let write = |path: &str| {
        let input = json!({"path": repo.join(path), "content": "other\n"});
        bo.hook("PreToolUse", json!({"tool_name": "mcp__filesystem__write_file", "tool_input": input}))
    };
    assert_holds(&write("notes.md").refused(), &["holds notes.md"]);
    write("docs/guide.md").passed();
}

#[test]
fn an_agent_outside_the_repository_takes_its_turn_and_gives_it_up() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "code/shop");
    let (inside, outside) =
        (agent(&sandbox, &repo, "Inside"), agent(&sandbox, &sandbox.path("code"), "Outside"));
    outside.edit("shop/src/user.ts", "return id", "return -id").passed();
    inside.edit("src/cart.ts", "1", "2").passed();
    assert_holds(&inside.edit(USER, "return -id", "return +id").refused(), &["holds src/user.ts"]);
    assert_holds(&outside.shell("git -C shop stash").refused(), &["src/cart.ts"]);
    outside.stop();
    inside.edit(USER, "return -id", "return +id").passed();
}

#[test]
fn an_edit_in_another_worktree_is_refused_once_unless_the_agent_made_that() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let ann = agent(&sandbox, &sandbox.worktree(&repo, "side"), "Work aside");
    assert_holds(&ann.write("../shop/a.md", "a\n").refused(), &["another worktree"]);
    ann.write("../shop/a.md", "a\n").passed();
    ann.write("../shop/b.md", "b\n").passed();
    ann.shell("git worktree add -q ../mine").passed();
    ann.write("../mine/c.md", "c\n").passed();
}

#[test]
fn ignored_files_take_turns_and_a_team_never_learns_their_names() {
    let (sandbox, server) = (Sandbox::new(), support::server::TeamServer::start());
    let (repo, room) = (connected(&sandbox, "shop"), server.create_room("shop"));
    sandbox.run(&repo, &["init", "--agent", "claude", "--room", &room.link()]);
    let [ann, bo] = ["Set the port", "Set the host"].map(|task| agent(&sandbox, &repo, task));
    ann.write("quiet.local", "PRIVATE_PORT\n").passed();
    for _ in 0..2 {
        assert_holds(
            &bo.write("quiet.local", "PRIVATE_HOST\n").refused(),
            &["Set the port", "holds quiet.local"],
        );
    }
    ann.hook(
        "PermissionRequest",
        json!({"tool_name": "Write", "tool_input": {"file_path": "quiet.local", "content": ""}}),
    );
    ann.write(".env.production", "PRIVATE_KEY=1\n").passed();
    ann.write("src/new.ts", "// KEPT_TEXT\n").passed();
    ann.stop();
    assert_holds(&bo.write("quiet.local", "PRIVATE_HOST\n").refused(), &["quiet.local", "since you last"]);
    bo.write("quiet.local", "PRIVATE_HOST\n").passed();
    assert!(!bo.write(".env.production", "PRIVATE_KEY=2\n").refused().contains("PRIVATE"));
    bo.read(".env.production");
    bo.shell("sh tidy.sh").passed();
    the_loss(&sandbox, &repo);

    let holders = |folder: &Path, words: &[&str]| {
        let patterns = words.iter().flat_map(|word| ["-e", word]);
        sandbox
            .program("grep", folder, &["-rl", "-D", "skip"])
            .args(patterns)
            .arg(".")
            .output()
            .unwrap()
            .stdout
    };
    assert_eq!(String::from_utf8_lossy(&holders(&sandbox.home(), &["PRIVATE_", "quiet.local"])), "");
    assert_eq!(
        String::from_utf8_lossy(&holders(&server.data(), &["PRIVATE_", "quiet.local", "KEPT_TEXT"])),
        ""
    );
    assert!(!holders(&sandbox.home(), &["KEPT_TEXT"]).is_empty());
}

#[test]
fn a_held_file_is_found_at_the_end_of_a_huge_patch() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let ann = agent(&sandbox, &repo, "Archive users");
    ann.edit(USER, "{ name }", "{ name, archived }").passed();
    let declarations: String =
        (0..100).map(|number| format!("export const a_long_name_for_number_{number} = 1;\n")).collect();
    let files = (0..250).map(|number| json!({"path": format!("gen/{number}.ts"), "content": declarations}));
    let files: Vec<Value> = files.chain([json!({"path": USER, "content": ""})]).collect();
    let payload = json!({"event": "before_edit", "session": "bo", "files": files}).to_string();
    let output = support::output_with_stdin(
        sandbox.command(&repo, &["hook", "json"]).envs(NO_WAIT.iter().copied()),
        payload.as_bytes(),
    );
    assert_holds(&String::from_utf8_lossy(&output.stdout), &["This edit was not made", USER]);
}

#[test]
fn reading_some_lines_of_a_file_is_no_leave_to_write_over_the_rest() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let [ann, bo] = ["Archive users", "Tidy up"].map(|task| agent(&sandbox, &repo, task));
    ann.edit(USER, "{ name }", "{ name, archived }").passed();
    ann.stop();
    bo.shell(&format!("head -n 1 {USER}")).passed();
    bo.hook(
        "PostToolUse",
        json!({"tool_name": "Read", "tool_input": {"file_path": repo.join(USER), "limit": 1}}),
    );
    assert_holds(&bo.write(USER, USER_TEXT).refused(), &["archived"]);
    bo.read(USER);
    bo.write(USER, USER_TEXT).passed();
}

#[test]
fn lines_that_sed_deletes_unread_are_lost() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let [ann, bo] = ["Archive users", "Tidy up"].map(|task| agent(&sandbox, &repo, task));
    ann.write(USER, &format!("// Archived people cannot sign in.\n{USER_TEXT}")).passed();
    ann.stop();
    bo.shell(&format!("sed -i.tmp 1d {USER} && rm {USER}.tmp")).passed();
    assert_holds(&the_loss(&sandbox, &repo).to_string(), &[USER]);
}

#[test]
fn what_a_command_reaches_may_depend_on_the_repository() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    sandbox.git(&repo, &["worktree", "add", "-qb", "nested", "dist/nested"]);
    support::write(&repo, "dist/nested/by-hand.md", "Notes\n");
    let [ann, bo] = ["Archive users", "Tidy up"].map(|task| agent(&sandbox, &repo, task));
    ann.edit(USER, "{ name }", "{ name, archived }").passed();
    let refusal = |command: &str| {
        bo.hook("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": command}})).refusal
    };
    for (command, setup) in [
        ("git checkout docs", &["branch", "docs"][..]),
        ("git merge nested", &["config", "merge.autoStash", "true"]),
        ("git pull --no-autostash . nested", &["config", "pull.rebase", "merges"]),
    ] {
        assert_eq!(refusal(command), None, "{command}");
        sandbox.git(&repo, setup);
        assert_holds(&refusal(command).unwrap_or_default(), &["Archive users"]);
    }
    assert_holds(&refusal("git checkout $BRANCH").unwrap_or_default(), &["Archive users"]);
    for harmless in ["git clean -fdx", "git clean -ffd", "git clean -ffdx docs"] {
        assert_eq!(refusal(harmless), None, "{harmless}");
    }
    assert_holds(&refusal("git clean -ffdx").unwrap_or_default(), &["by-hand.md"]);
}

#[test]
fn removing_a_folder_above_a_repository_is_refused_from_anywhere() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "code/web/shop");
    let ann = agent(&sandbox, &repo, "Archive users");
    ann.edit(USER, "{ name }", "{ name, archived }").passed();
    assert_holds(&agent(&sandbox, &sandbox.path("code"), "Tidy up").shell("rm -rf web").refused(), &[USER]);
}

#[test]
fn a_submodule_of_a_connected_repository_is_guarded_in_a_room_of_its_own() {
    let sandbox = Sandbox::new();
    let (repo, library) = (connected(&sandbox, "shop"), sandbox.repo("library", &[("a.md", "one\n")]));
    sandbox.git(
        &repo,
        &["-c", "protocol.file.allow=always", "submodule", "add", "-q", library.to_str().unwrap(), "lib"],
    );
    let [ann, bo] = ["Translate", "Tidy up"].map(|task| agent(&sandbox, &repo, task));
    ann.edit("lib/a.md", "one", "un").passed();
    assert_holds(&bo.edit("lib/a.md", "un", "uno").refused(), &["holds a.md"]);
    assert_holds(&bo.shell("git -C lib reset --hard").refused(), &["a.md"]);
    assert_holds(&sandbox.run(&repo, &["status", "--all"]), &["lib"]);
}

#[test]
fn a_command_that_git_cannot_judge_is_said_to_be_unchecked() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let bo = agent(&sandbox, &repo, "Tidy up");
    support::write(&repo, ".git/index", "damaged");
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}});
    assert_holds(&bo.hook("PreToolUse", call.clone()).person, &["runs unchecked", "index"]);
    assert!(bo.hook("PreToolUse", call).is_silent());
}

#[test]
fn a_secret_file_that_a_command_wrote_is_not_written_over() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let [ann, bo] = ["Set the port", "Set the host"].map(|task| agent(&sandbox, &repo, task));
    ann.shell("echo PORT=1 >> .env.local; echo started >> run.local").passed();
    ann.stop();
    assert_holds(&bo.write(".env.local", "HOST=a\n").refused(), &[".env.local", "since you last"]);
    bo.write("run.local", "").passed();
}

#[test]
fn a_persons_ignored_secrets_are_not_deleted_or_replaced_unasked() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    support::write(&repo, ".env.local", "KEY=mine\n");
    support::write(&repo, "dist/out.js", "built\n");
    let ann = agent(&sandbox, &repo, "Start afresh");
    support::write(&repo, "docs/.env.local", "KEY=mine\n");
    support::write(&repo, ".env.d.local/pyvenv.cfg", "a virtual environment\n");
    for command in
        ["[ -f .env.local ] || cp tidy.sh .env.local", "echo B=1 >> .env.local", "rm -rf .env.d.local"]
    {
        ann.shell(command).passed();
    }
    for command in
        ["cp tidy.sh .env.local", "rm -f .env.local", "rm -r docs", "git clean -fdx", "git clean -fX"]
    {
        assert_holds(&ann.shell(command).refused(), &[".env.local"]);
    }
    for command in ["git clean -fdx -e .env.local", "echo A=1 > web/.env.local", "rm web/.env.local"] {
        ann.shell(command).passed();
    }
    assert_eq!(text_of(repo.join(".env.local")), "KEY=mine\nB=1\n");
    ann.read("docs/.env.local");
    ann.write("docs/.env.local", "KEY=mine\nHOST=a\n").passed();
}

#[test]
fn a_subagent_is_refused_the_discarding_of_its_parents_work_but_may_commit_it() {
    let sandbox = Sandbox::new();
    let repo = connected(&sandbox, "shop");
    let ann = agent(&sandbox, &repo, "Archive users");
    ann.edit(USER, "{ name }", "{ name, archived }").passed();
    ann.as_subagent(|helper| {
        assert_holds(&helper.shell("git checkout .").refused(), &[USER]);
        helper.shell("git commit -qam Archive").passed();
    });
}
