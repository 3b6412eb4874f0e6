//! A large file that meets nobody is parsed after its agent has gone on. Nobody may be able to tell.

use super::*;

const NO_WAIT: &[(&str, &str)] = &[("AGENTMASH_WAIT_SEC", "0")];

/// `prices.py` calls `vat` of `tax.py`, and has this many other functions.
fn project(sandbox: &Sandbox, functions: usize) -> PathBuf {
    let steps: String =
        (0..functions).map(|n| format!("def step{n}(amount):\n    return amount + {n}\n\n")).collect();
    let prices = format!("from tax import vat\n\ndef gross(net):\n    return vat(net)\n\n{steps}");
    let repo =
        sandbox.repo("shop", &[("prices.py", &prices), ("tax.py", "def vat(amount):\n    return amount\n")]);
    sandbox.run(&repo, &["init", "--agent", "claude"]);
    repo
}

fn handed_over(sandbox: &Sandbox) -> Vec<PathBuf> {
    let notes = std::fs::read_dir(sandbox.home().join(".cache/agentmash-tui/notes")).into_iter().flatten();
    notes
        .map(|note| note.unwrap().path())
        .filter(|note| note.to_str().unwrap().ends_with(".deferred"))
        .collect()
}

#[test]
fn the_room_gets_the_names_and_gets_them_before_the_next_step() {
    let sandbox = Sandbox::new();
    let repo = project(&sandbox, 2_000);
    let ann = ScriptedAgent::start(&sandbox, &repo, "Add a rate");
    let bo = ScriptedAgent::start_with(&sandbox, &repo, "Round it", NO_WAIT);
    assert!(ann.edit("prices.py", "def gross(net)", "def gross(net, rate)").is_silent());
    assert_eq!(handed_over(&sandbox).len(), 1);
    ann.shell("true");
    assert_holds(&bo.edit("prices.py", "vat(net)", "round(vat(net))").refused(), &["gross", "Add a rate"]);

    ann.write("more.py", &text_of(repo.join("prices.py")).replace("gross", "brutto")).passed();
    ann.stop();
    let status = sandbox.json(&repo, &["status", "--json"]);
    let anns =
        status["agents"].as_array().unwrap().iter().find(|agent| agent["task"] == "Add a rate").unwrap();
    assert_eq!(anns["presence"], "turn_over", "{status}");
}

#[test]
fn a_large_file_gets_the_advice_that_a_small_one_does() {
    for functions in [1, 2_000] {
        let sandbox = Sandbox::new();
        let repo = project(&sandbox, functions);
        let [ann, bo] = ["Add a zone", "Round it"].map(|task| ScriptedAgent::start(&sandbox, &repo, task));
        ann.edit("tax.py", "return amount", "return amount * 2").passed();
        assert_holds(&bo.read("prices.py").model, &["vat", "Add a zone"]);
        bo.edit("prices.py", "vat(net)", "round(vat(net))").passed();
        assert_eq!(handed_over(&sandbox), [] as [PathBuf; 0]);
    }
}

#[test]
fn a_report_whose_process_died_is_sent_by_the_next_hook() {
    let sandbox = Sandbox::new();
    let repo = project(&sandbox, 2_000);
    let ann = ScriptedAgent::start(&sandbox, &repo, "Add a rate");
    ann.edit("prices.py", "def gross(net)", "def gross(net, rate)").passed();
    ann.shell("true");
    let [note] = handed_over(&sandbox).try_into().unwrap();
    let actor = json!({"developer": "dev", "session": ann.session(), "product": "claude"});
    let report = json!({"root": repo, "edited": {"actor": actor, "report": "r1",  "files": [{"path": "left-behind.py"}]}});
    // The second time, it had been stored already.
    for _ in 0..2 {
        std::fs::write(&note, report.to_string()).unwrap();
        ann.shell("true");
        let events = sandbox.run(&repo, &["room", "export"]);
        assert_eq!(events.lines().filter(|event| event.contains("left-behind.py")).count(), 1);
    }
    assert_eq!(text_of(note), "");
}

#[test]
fn an_edit_that_waits_for_permission_is_met_by_its_names() {
    let sandbox = Sandbox::new();
    let repo = project(&sandbox, 2_000);
    let ann = ScriptedAgent::start(&sandbox, &repo, "Add a rate");
    let bo =
        ScriptedAgent::start_with(&sandbox, &sandbox.worktree_on_main(&repo, "twin"), "Round it", NO_WAIT);
    let input = json!({"file_path": repo.join("prices.py"), "old_string": "gross(net)", "new_string": "gross(net, rate)"});
    for event in ["PreToolUse", "PermissionRequest"] {
        ann.hook(event, json!({"tool_name": "Edit", "tool_input": input})).passed();
    }
    assert_holds(&bo.edit("prices.py", "vat(net)", "round(vat(net))").refused(), &["gross", "Add a rate"]);
}
