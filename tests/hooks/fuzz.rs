//! Recorded payloads, mutated at random, through the real hook into a real room.
//!
//! `FUZZ_ROUNDS` and `FUZZ_SEED` make a longer or another run.

use super::*;

const ODD_TEXTS: &[&str] = &[
    "",
    " ",
    "\0",
    "\r\n",
    "..",
    "/",
    "~",
    "src",
    "src/lib.rs/x",
    "é😀\u{202e}",
    "\x1b[2J",
    "\\",
    "'",
    "\"",
    "$(",
    "`",
    "<<",
    "|",
    ">",
    "@@",
    "@@ x\n",
    "*** End Patch\n",
    "*** Begin Patch\n",
    "*** End of File\n",
    "*** Move to: \n",
    "*** Move to: src/lib.rs\n",
    "*** Update File: notes.txt\n",
    "*** Delete File: src\n",
    "*** Add File: ../x\n",
    "+",
    "-",
    "\n",
    "git stash -- ",
    "cd ",
    "cat ",
    "sh -c ",
    "token=",
    "-----BEGIN PRIVATE KEY-----",
];

/// SplitMix64, so that a seed means the same run everywhere.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound.max(1) as u64) as usize
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    fn mutate(&mut self, value: &mut Value) {
        match value {
            // A tool's input is where the parsers are.
            Value::Object(fields) if fields.contains_key("tool_input") && self.below(3) > 0 => {
                self.mutate(&mut fields["tool_input"])
            }
            Value::Object(fields) if !fields.is_empty() && self.below(12) > 0 => {
                let index = self.below(fields.len());
                self.mutate(fields.values_mut().nth(index).unwrap());
            }
            Value::String(text) if self.below(8) > 0 => *text = self.mutated(text),
            _ => {
                *value = self
                    .pick(&[json!(null), json!(-1), json!(true), json!([[]]), json!({}), json!("x")])
                    .clone()
            }
        }
    }

    fn mutated(&mut self, text: &str) -> String {
        let (head, rest) = text.split_at(text.floor_char_boundary(self.below(text.len() + 1)));
        let (middle, tail) = rest.split_at(rest.floor_char_boundary(self.below(rest.len() + 1)));
        match self.below(8) {
            0 => [head, tail].concat(),
            1 => [head, &middle.repeat(self.below(20_000 / (middle.len() + 1))), tail].concat(),
            2 => [middle, head, tail].concat(),
            3 => (*self.pick(ODD_TEXTS)).into(),
            _ => [head, *self.pick(ODD_TEXTS), rest].concat(),
        }
    }
}

fn recorded(repo: &Path) -> Vec<(&'static str, Value)> {
    let of = |agent: &'static str| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hooks/payloads").join(agent);
        let mut files: Vec<PathBuf> =
            std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
        files.sort();
        let payload =
            |file| serde_json::from_str(&text_of(file).replace("/repo", repo.to_str().unwrap())).unwrap();
        files.into_iter().map(move |file| (agent, payload(file)))
    };
    ["claude", "codex", "gemini"].into_iter().flat_map(of).collect()
}

/// For the dialects of which nothing is recorded.
fn written(repo: &Path) -> Vec<(&'static str, Value)> {
    let edit = json!({"path": "src/lib.rs", "old_string": "a + b", "new_string": "b + a", "move_to": "b.rs"});
    let cursor = |event| json!({"hook_event_name": event, "conversation_id": "c", "workspace_roots": [repo], "tool_name": "Write", "tool_input": edit});
    let copilot =
        |event| json!({"event": event, "sessionId": "s", "toolName": "edit", "toolArgs": edit.to_string()});
    let ours = |event| json!({"event": event, "session": "j", "files": [edit], "paths": ["notes.txt"]});
    let tool_events = ["preToolUse", "postToolUse"].into_iter();
    let theirs = tool_events.flat_map(|event| [("cursor", cursor(event)), ("copilot", copilot(event))]);
    theirs.chain(["before_edit", "after_edit", "after_read"].map(|event| ("json", ours(event)))).collect()
}

#[test]
fn no_mutation_fails_a_hook_changes_a_file_or_approves_a_tool() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let sandbox = Sandbox::new();
    let repo = sandbox.repo(
        "repo",
        &[("src/lib.rs", "pub fn add(a: u32, b: u32) -> u32 {\n    a + b\n}\n"), ("notes.txt", "old\n")],
    );
    sandbox.run(&repo, &["init", "--agent", "claude"]);
    let (payloads, mut random) =
        ([recorded(&repo), written(&repo)].concat(), Random(setting("FUZZ_SEED", 1)));
    let mut replies = 0;
    for round in 0..setting("FUZZ_ROUNDS", 400) {
        let (agent, mut payload) = random.pick(&payloads).clone();
        for _ in 0..=random.below(3) {
            random.mutate(&mut payload);
        }
        let text =
            if random.below(10) == 0 { random.mutated(&payload.to_string()) } else { payload.to_string() };
        let mut hook = sandbox.command(&repo, &["hook", agent]);
        let output = output_with_stdin(hook.env("AGENTMASH_WAIT_SEC", "0"), text.as_bytes());
        assert!(output.status.success() && output.stderr.is_empty(), "round {round}: {output:?} for {text}");
        if !output.stdout.is_empty() {
            let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
            let decisions = [&reply["decision"], &reply["hookSpecificOutput"]["permissionDecision"]];
            assert!(decisions.iter().all(|decision| decision.is_null() || *decision == "deny"), "{reply}");
            replies += usize::from(reply.to_string().contains("[agentmash-tui]"));
        }
    }
    assert!(replies > 0, "no payload got as far as the room");
    assert_eq!(sandbox.git(&repo, &["status", "--porcelain"]), "");
}

#[test]
fn an_endless_payload_is_dropped_under_a_memory_cap() {
    let sandbox = Sandbox::new();
    let script = r#"ulimit -v 600000; yes '"\u' | "$0" hook claude"#;
    let output =
        sandbox.program("sh", &connected_shop(&sandbox), &["-c", script, support::BINARY]).output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty(), "{output:?}");
    assert!(!String::from_utf8_lossy(&output.stderr).contains("memory"), "{output:?}");
}
