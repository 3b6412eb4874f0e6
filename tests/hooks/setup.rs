//! `init`, `uninstall` and `doctor`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;
use crate::support::write;

const INIT: &[&str] =
    &["init", "--agent=claude", "--agent=codex", "--agent=gemini", "--agent=cursor", "--agent=copilot"];

const CLAUDE: &str = r#"{
	// mine
	"model": "opus",
	"hooks": {
		"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "audit.sh"}]}],
		"Stop": []
	},
}"#;

/// Every file, link and folder under `folder`, other than our own state, with its mode.
fn tree(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        if ![".local", ".cache", ".git"].iter().any(|skipped| entry.file_name() == *skipped) {
            let about = entry.metadata().unwrap();
            found.insert(
                entry.path(),
                (about.permissions().mode(), fs::read(entry.path()).unwrap_or_default()),
            );
            found.extend(if about.is_dir() { tree(&entry.path()) } else { BTreeMap::new() });
        }
    }
    found
}

fn write_existing_settings(home: &Path) {
    write(home, "dotfiles/claude.json", &format!("\u{feff}{}", CLAUDE.replace('\n', "\r\n")));
    fs::set_permissions(home.join("dotfiles/claude.json"), fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(home.join(".claude")).unwrap();
    symlink("../dotfiles/claude.json", home.join(".claude/settings.json")).unwrap();
    write(home, ".claude.json", r#"{"zeta":1.50,"mcpServers":{"mine":{"command":"x"}},"alpha":"\u00e9"}"#);
    write(
        home,
        ".codex/config.toml",
        "\u{feff}model = 'o3' # mine\r\n\r\n[mcp_servers.mine]\r\ncommand = \"x\"",
    );
    write(home, ".gemini/settings.json", "");
    write(
        home,
        ".cursor/hooks.json",
        "{ \"version\": 1, \"hooks\": { \"stop\": [{ \"command\": \"say\" }] } }\n",
    );
}

fn doctor(sandbox: &Sandbox, repo: &Path) -> String {
    String::from_utf8(sandbox.command(repo, &["doctor"]).output().unwrap().stdout).unwrap()
}

#[test]
fn init_twice_then_uninstall_leaves_everything_as_it_was() {
    let sandbox = Sandbox::new();
    let (repo, home) = (shop(&sandbox), sandbox.home());
    write_existing_settings(&home);
    let before = (tree(&home), tree(&repo));
    sandbox.run(&repo, &[INIT, &["--dry-run"]].concat());
    assert_eq!(tree(&home), before.0);

    assert_holds(&sandbox.run(&repo, INIT), &["the local room", "waits", "review the hooks", "Restart"]);
    let once = tree(&home);
    assert!(!sandbox.run(&repo, INIT).contains("wrote"));
    assert_eq!((&tree(&home), &tree(&repo)), (&once, &before.1));

    let claude = text_of(home.join("dotfiles/claude.json"));
    assert_holds(&claude, &["\u{feff}{\r\n\t// mine\r\n\t\"model\"", "audit.sh", "hook claude"]);
    for text in [claude, text_of(home.join(".codex/config.toml"))] {
        assert!(text.starts_with('\u{feff}') && !text.replace("\r\n", "").contains('\n'), "{text:?}");
    }
    assert_eq!(once[&home.join("dotfiles/claude.json")].0 & 0o777, 0o640);

    sandbox.run(&repo, &["init", "--agent=claude", "--wake"]);
    sandbox.run(&repo, &[INIT, &["--project"]].concat());
    assert_holds(&text_of(repo.join(".codex/hooks.json")), &["\"agentmash-tui hook codex --project"]);
    sandbox.run(&repo, &["uninstall"]);
    assert_eq!((tree(&home), tree(&repo)), before);
}

#[test]
fn what_the_user_changed_since_init_survives_uninstall() {
    let sandbox = Sandbox::new();
    let (repo, home) = (shop(&sandbox), sandbox.home());
    write(&home, ".claude/settings.json", CLAUDE);
    sandbox.run(&repo, INIT);
    let change = |path: &str, old: &str, new: &str| {
        write(&home, path, &text_of(home.join(path)).replacen(old, new, 1))
    };
    change(".claude/settings.json", "opus", "sonnet");
    change(".codex/config.toml", "[", "model = 'o3'\n[");
    change(".gemini/settings.json", "\"hooks\": [", "\"hooks\": [{\"command\": \"mine.sh\"},");
    change(".cursor/hooks.json", "{", "{ ");
    sandbox.run(&repo, &["uninstall"]);

    assert_holds(&text_of(home.join(".claude/settings.json")), &["// mine", "sonnet", "audit.sh"]);
    assert_eq!(text_of(home.join(".codex/config.toml")), "model = 'o3'\n");
    let gemini: Value = serde_json::from_str(&text_of(home.join(".gemini/settings.json"))).unwrap();
    assert_eq!(gemini, json!({"hooks": {"SessionStart": [{"hooks": [{"command": "mine.sh"}]}]}}));
    assert!(!home.join(".cursor").exists());
    assert!(tree(&home).values().all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("agentmash")));
}

#[test]
fn a_file_that_cannot_be_changed_is_named_and_its_agent_left_alone() {
    for (agent, path, text, complaint) in [
        ("claude", ".claude.json", "{\n  \"a\": 1\n  \"b\": 2\n}", "line 2"),
        ("claude", ".claude/settings.json", "{\"hooks\": []}", "`hooks` is not an object"),
        ("codex", ".codex/config.toml", "a = 1\n\nb = \n", "line 3"),
        ("gemini", ".gemini/settings.json", "[]", "not a JSON object"),
    ] {
        let sandbox = Sandbox::new();
        let repo = shop(&sandbox);
        write(&sandbox.home(), path, text);
        let before = tree(&sandbox.home());
        let output = sandbox.command(&repo, &["init", "--agent", agent]).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_holds(&String::from_utf8_lossy(&output.stderr), &[path, complaint]);
        assert_eq!(tree(&sandbox.home()), before);
    }
}

#[test]
fn a_repositorys_link_cannot_lead_init_out_of_it() {
    let sandbox = Sandbox::new();
    let repo = shop(&sandbox);
    symlink(sandbox.home(), repo.join(".gemini")).unwrap();
    let output = sandbox.command(&repo, &["init", "--project", "--agent", "gemini"]).output().unwrap();
    assert_holds(&String::from_utf8_lossy(&output.stderr), &["leads out of the repository"]);
    assert!(!sandbox.home().join("settings.json").exists());
}

#[test]
fn hooks_stay_while_another_repository_needs_them() {
    let sandbox = Sandbox::new();
    let (first, second) = (connected_shop(&sandbox), sandbox.repo("blog", &[]));
    let settings = sandbox.home().join(".claude/settings.json");
    sandbox.run(&second, &["init", "--agent", "claude"]);
    assert_holds(&sandbox.run(&first, &["uninstall"]), &["Disconnected shop", "1 other"]);
    assert!(settings.exists());
    assert_holds(&sandbox.run(&first, &["uninstall", "--all"]), &["Disconnected blog"]);
    assert!(!settings.exists());
}

#[test]
fn a_git_hook_joins_the_script_that_is_there() {
    let sandbox = Sandbox::new();
    let repo = shop(&sandbox);
    let script = "#!/usr/bin/env bash\nexec notify";
    write(&repo, ".git/hooks/post-commit", script);
    sandbox.run(&repo, &["init", "--agent", "git"]);
    assert!(
        text_of(repo.join(".git/hooks/post-commit")).ends_with(" hook git 2>/dev/null || true\nexec notify")
    );
    assert_holds(&doctor(&sandbox, &repo), &["FAULT  git", "chmod +x"]);
    sandbox.run(&repo, &["uninstall"]);
    assert_eq!(text_of(repo.join(".git/hooks/post-commit")), script);
}

#[test]
fn a_program_that_has_gone_blocks_no_tool_and_doctor_finds_it() {
    let sandbox = Sandbox::new();
    let repo = shop(&sandbox);
    let copy = sandbox.path("it's a copy");
    sandbox.program("cp", &repo, &[support::BINARY, copy.to_str().unwrap()]).status().unwrap();
    assert!(
        sandbox
            .program(copy.to_str().unwrap(), &repo, &["init", "--agent", "gemini"])
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_holds(&doctor(&sandbox, &repo), &["FAULT  Gemini CLI", "another version or copy"]);

    fs::remove_file(&copy).unwrap();
    let settings: Value =
        serde_json::from_str(&text_of(sandbox.home().join(".gemini/settings.json"))).unwrap();
    let command = settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"].as_str().unwrap();
    let output = sandbox.program("sh", &repo, &["-c", command]).output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(), "{output:?}");
    assert_holds(
        &doctor(&sandbox, &repo),
        &["it's a copy, which is not there: run `agentmash-tui init --agent gemini`"],
    );

    sandbox.run(&repo, &["init", "--agent", "gemini"]);
    assert_holds(&doctor(&sandbox, &repo), &["ok     Gemini CLI"]);
    assert!(!text_of(sandbox.home().join(".gemini/settings.json")).contains("a copy"));
}

#[test]
fn doctor_names_each_missing_link() {
    let sandbox = Sandbox::new();
    let (repo, home) = (shop(&sandbox), sandbox.home());
    fs::create_dir(home.join(".cursor")).unwrap();
    assert_holds(&doctor(&sandbox, &repo), &["not connected", "init --agent cursor"]);
    sandbox.run(&repo, INIT);
    fs::remove_file(home.join(".claude.json")).unwrap();
    let report = doctor(&sandbox, &repo);
    assert_holds(
        &report,
        &[
            "ok     Repository",
            "ok     Room",
            "ok     Cursor",
            "MCP server in ~/.claude.json: missing",
            "not reviewed yet",
        ],
    );
}
