use serde_json::json;

use super::*;
use crate::agent::event::edit::{Edit, Outcome};
use crate::agent::event::{Event, Extent, Tool};

/// Decodes what the real agent sent.
fn recorded(agent: &str, case: &str) -> Option<HookInput> {
    let file =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/hooks/payloads/{agent}/{case}.json"));
    decoded(agent, &serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap())
}

fn decoded(agent: &str, payload: &Value) -> Option<HookInput> {
    (dialect_of(agent).decode)(event_name(payload).unwrap(), payload)
}

fn dialect_of(agent: &str) -> &'static Dialect {
    dialect(agent, &Value::Null).unwrap().1
}

#[track_caller]
fn edit_of(input: Option<HookInput>) -> Edit {
    match input.unwrap().event {
        Event::Before(Tool::Edit(edit)) | Event::After(Tool::Edit(edit)) => edit,
        other => panic!("not an edit: {other:?}"),
    }
}

#[test]
fn every_agents_edit_gives_the_same_file() {
    let before = "pub fn add(a: u32, b: u32) -> u32 {\n    a + b\n}\n";
    let cursor = json!({
        "hook_event_name": "preToolUse", "conversation_id": "c", "cwd": "", "workspace_roots": ["/repo"],
        "tool_name": "Write",
        "tool_input": {"file_path": "/repo/src/lib.rs", "content": before.replace("a + b", "a.saturating_add(b)")},
    });
    let arguments = json!({"path": "src/lib.rs", "old_str": "a + b", "new_str": "a.saturating_add(b)"});
    let copilot =
        |arguments| json!({"sessionId": "s", "cwd": "/repo", "toolName": "edit", "toolArgs": arguments});
    for input in [
        recorded("claude", "PreToolUse.edit"),
        recorded("codex", "PreToolUse.edit"),
        recorded("gemini", "BeforeTool.edit"),
        decoded("cursor", &cursor),
        (dialect_of("copilot").decode)("preToolUse", &copilot(arguments.to_string().into())),
        (dialect_of("copilot").decode)("preToolUse", &copilot(arguments)),
    ] {
        let folder = input.as_ref().unwrap().folder.clone();
        let file = &edit_of(input).files[0];
        assert_eq!(folder.join(&file.path), Path::new("/repo/src/lib.rs"));
        let after = Outcome::Text(before.replace("a + b", "a.saturating_add(b)"));
        assert_eq!(file.change.apply(Some(before.as_bytes())), after);
    }
}

#[test]
fn recorded_payloads_mean_what_happened() {
    let shell = || Tool::Shell("sed -i s/old/new/ notes.txt; exit 3".into());
    let asked = |name: &str| Event::PermissionAsked { tool: Tool::Other, name: Some(name.into()) };
    for (agent, case, event) in [
        ("claude", "SessionStart.clear", Event::Started { cleared: true }),
        (
            "claude",
            "PostToolUse.read",
            Event::After(Tool::Read(vec!["/repo/src/lib.rs".into()], Extent::Whole)),
        ),
        ("claude", "PostToolUseFailure.shell", Event::Failed(shell())),
        ("claude", "Notification.idle", Event::TURN_OVER),
        (
            "claude",
            "StopFailure",
            Event::TurnFailed { error: Some("API Error: 400 scripted failure".into()) },
        ),
        ("claude", "Stop", Event::TurnOver { message: Some("Done.".into()) }),
        ("claude", "SubagentStop", Event::Ended { reason: None }),
        ("claude", "SessionEnd.clear", Event::Ended { reason: Some("clear".into()) }),
        ("codex", "SessionStart.clear", Event::Started { cleared: true }),
        ("codex", "PostToolUse.shell-failed", Event::After(shell())),
        ("codex", "Interrupt", Event::TURN_OVER),
        ("gemini", "BeforeTool.read", Event::Before(Tool::Read(vec!["src/lib.rs".into()], Extent::Whole))),
        ("gemini", "AfterTool.shell-failed", Event::After(shell())),
        ("gemini", "Notification.permission", asked("lib.rs")),
        ("gemini", "AfterAgent.failed", Event::TURN_OVER),
    ] {
        assert_eq!(recorded(agent, case).map(|input| input.event), Some(event), "{agent} {case}");
    }
    assert!(matches!(
        recorded("claude", "PreToolUse.mcp").unwrap().event,
        Event::Before(Tool::Mcp { name, .. }) if name == "mcp__room__ping"
    ));
    assert!(matches!(
        recorded("codex", "PermissionRequest.mcp").unwrap().event,
        Event::PermissionAsked { name: Some(name), .. } if name == "mcp__room__ping"
    ));
    assert!(matches!(
        recorded("claude", "PermissionRequest.edit").unwrap().event,
        Event::PermissionAsked { tool, .. } if tool.first_path() == Some(Path::new("/repo/src/lib.rs"))
    ));
    assert!(matches!(
        recorded("gemini", "AfterTool.edit-failed").unwrap().event,
        Event::Failed(Tool::Edit(_))
    ));
    assert_eq!(edit_of(recorded("codex", "PostToolUse.move-delete-add")).files.len(), 3);
    assert_eq!(edit_of(recorded("gemini", "AfterTool.write")).files[0].original, None);
}

#[test]
fn only_a_typed_prompt_has_text() {
    for (agent, case, typed) in [
        ("claude", "UserPromptSubmit", Some("Do the task.")),
        ("claude", "UserPromptSubmit.rewake", None),
        ("claude", "UserPromptSubmit.background-done", None),
        ("gemini", "BeforeAgent", Some("Do the task.")),
    ] {
        let (text, transcript) = match recorded(agent, case).unwrap().event {
            Event::Prompted { text: Some(text), transcript } => (Some(text), transcript),
            Event::Continued { transcript } => (None, transcript),
            other => panic!("{case}: {other:?}"),
        };
        assert_eq!((text.as_deref(), transcript.is_some()), (typed, true), "{agent} {case}");
    }
}

#[test]
fn a_subagents_stop_names_the_subagent() {
    assert_eq!(recorded("claude", "SubagentStop").unwrap().subagent, Some("ab8b66442970c0d93".into()));
    assert_eq!(decoded("claude", &json!({"hook_event_name": "SubagentStop", "session_id": "s"})), None);
}

#[test]
fn claudes_hook_ignores_other_agents_that_run_it() {
    for mark in ["cursor_version", "timestamp"] {
        assert_eq!(
            decoded("claude", &json!({"hook_event_name": "Stop", "session_id": "s", mark: "1"})),
            None
        );
    }
}

#[test]
fn no_reply_approves_a_tool_and_no_stop_reaches_a_model() {
    let text = || Some("words".to_owned());
    for (agent, before, stop) in [
        ("claude", "PreToolUse", "Stop"),
        ("codex", "PreToolUse", "Stop"),
        ("gemini", "BeforeTool", "AfterAgent"),
        ("cursor", "preToolUse", "stop"),
        ("copilot", "preToolUse", "agentStop"),
    ] {
        let dialect = dialect_of(agent);
        assert!(!(dialect.listeners)(stop).model, "{agent}");
        for refusal in [None, text()] {
            let reply = Reply { refusal: refusal.clone(), for_model: text(), for_person: text() };
            let printed = (dialect.encode)(before, &reply).unwrap().to_string();
            assert!(!printed.contains("allow") && !printed.contains("\"ask\""), "{printed}");
            assert_eq!(printed.contains("\"deny\""), refusal.is_some(), "{printed}");
        }
    }
}

#[test]
fn what_an_agent_adds_to_a_prompt_is_no_part_of_it() {
    for (prompt, expected) in [
        ("<ide_selection>/home/a/x.ts: a</ide_selection> b</ide_selection>\nFix this", Some("Fix this")),
        ("Fix <b>this</b>\n<system-reminder>\nx\n</system-reminder>", Some("Fix <b>this</b>")),
        ("<cross-session-message from=\"a\">Do it</cross-session-message>", None),
        ("[agentmash-tui] Message from your user: go on", None),
        (
            "# Context from my IDE setup:\n\n## Active selection of the file:\nlet a;\n## My request for Codex:\nFix this\n",
            Some("Fix this"),
        ),
        (
            "What is </ide_selection> or <ide_selection>?",
            Some("What is </ide_selection> or <ide_selection>?"),
        ),
    ] {
        assert_eq!(fields::typed(prompt).as_deref(), expected);
    }
}

#[test]
fn a_subagent_belongs_to_its_parents_session() {
    let root = json!(["/repo"]);
    for (agent, event, payload) in [
        ("codex", "SubagentStop", json!({"session_id": "main", "agent_id": "sub"})),
        ("copilot", "agentStop", json!({"sessionId": "sub", "agentId": "sub", "parentAgentId": "main"})),
        (
            "cursor",
            "preToolUse",
            json!({"conversation_id": "main", "parent_tool_call_id": "sub", "workspace_roots": root}),
        ),
        (
            "cline",
            "TaskComplete",
            json!({"sessionContext": {"rootSessionId": "main"}, "agent_id": "sub", "parent_agent_id": "a", "workspaceRoots": root}),
        ),
    ] {
        let input = (dialect_of(agent).decode)(event, &payload).unwrap();
        assert_eq!((&*input.session, input.subagent.as_deref()), ("main", Some("sub")), "{agent}");
    }
}

#[test]
fn cursors_model_never_gets_the_command_that_decides() {
    let reply = Reply { refusal: Some("Parked".into()), for_model: None, for_person: Some("decide".into()) };
    assert!(!(dialect_of("cursor").encode)("preToolUse", &reply).unwrap().to_string().contains("decide"));
}

#[test]
fn an_mcp_client_is_known_by_a_whole_word_of_its_name() {
    for (client, product) in
        [("claude-code", "claude"), ("github-copilot", "copilot"), ("pi", "pi"), ("rapid-example", "agent")]
    {
        assert_eq!(of_mcp_client(client).as_str(), product);
    }
}

#[test]
fn a_version_is_said_to_be_run_only_if_the_real_agent_tests_pin_it() {
    let pins = include_str!("../../../tests/agents/programs.py");
    for agent in ALL.iter().filter(|agent| !agent.uses_git_hook()) {
        let Source::TestedWith(versions) = agent.source else { continue };
        for version in versions.split(", ") {
            assert!(pins.contains(&format!("\"{version}\"")), "{agent} {version}");
        }
    }
}
