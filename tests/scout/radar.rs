//! The radar in one checkout, between worktrees, and between machines.

use crate::room::{INVOICE, Shop, TAX, USER, queue_of, text, wait_for_item};
use crate::support::agent::ScriptedAgent;
use crate::support::pty::Pty;
use crate::support::{eventually, write};

pub const REFUND: &str = "src/refund.ts";
pub const REFUND_TEXT: &str = "import { vatOn } from \"./tax\";\n\nexport function refundOf(secretArgument: number) {\n  return vatOn(secretArgument);\n}\n";

/// Adds a required parameter, and mends the one caller that it can see.
pub fn require_a_country(author: &ScriptedAgent) {
    author.edit_anyway(
        TAX,
        "amount: number) {",
        "amount: number, country: string, digits = 424242) {\n  secretBody();",
    );
    author.edit_anyway(INVOICE, "vatOn(net)", "vatOn(net, 'DE')");
}

#[test]
fn a_break_in_another_worktree_is_shown_told_taken_and_cleared() {
    let shop = Shop::connected();
    let (sandbox, repo) = (&shop.sandbox, &shop.repo);
    let (vat, refunds, _bystander) =
        (shop.worktree("vat"), shop.worktree("refunds"), shop.worktree("bystander"));
    let screen = Pty::spawn(&sandbox.command(repo, &["--view", "radar"]), 120, 40);
    let author = ScriptedAgent::start(sandbox, &vat, "Charge by country");
    let caller = ScriptedAgent::start(sandbox, &refunds, "Add refunds");
    caller.write(REFUND, REFUND_TEXT).passed();
    require_a_country(&author);
    screen.wait_for_all(&["vatOn(amount)", "vatOn(amount, country", "src/refund.ts:4"]);

    let item = wait_for_item(sandbox, repo, "break");
    assert!(!sandbox.run(repo, &["queue"]).contains("--take"), "there is no commit to take");
    sandbox.run(repo, &["decide", text(&item["id"]), "--tell"]);
    let heard = caller.read(INVOICE).model;
    assert!(heard.contains("vatOn(amount, country") && heard.contains("src/refund.ts:4"), "{heard}");

    author.shell("git commit -qam 'By country'").passed();
    shop.wait_for("break", |found| found["reachable"] == true);
    sandbox.run(repo, &["decide", text(&item["id"]), "--take"]);
    let heard = caller.read(INVOICE).model;
    assert!(heard.contains(&sandbox.git(&vat, &["rev-parse", "--short=7", "HEAD"])), "{heard}");
    assert_eq!(shop.rows("break").len(), 1);

    caller.edit_anyway(REFUND, "vatOn(secretArgument)", "vatOn(secretArgument, 'DE')");
    shop.wait_for_no("break", |_| true);
}

#[test]
fn in_one_checkout_only_files_that_others_work_on_count() {
    let shop = Shop::connected();
    let author = ScriptedAgent::start(&shop.sandbox, &shop.repo, "Charge by country");
    let caller = ScriptedAgent::start(&shop.sandbox, &shop.repo, "Add refunds");
    caller.write(REFUND, REFUND_TEXT).passed();
    let warning = author.edit(TAX, "amount: number", "amount: number, country: string").passed().model;
    assert!(warning.contains("src/refund.ts imports vatOn"), "{warning}");
    assert_eq!(shop.wait_for("break", |_| true)["uses"], serde_json::json!([{"path": REFUND, "line": 4}]));

    let item = wait_for_item(&shop.sandbox, &shop.repo, "break");
    assert!(caller.read(USER).model.contains("src/refund.ts:4"), "it hears with no key");
    shop.sandbox.run(&shop.repo, &["decide", text(&item["id"]), "--tell"]);
    assert!(caller.read(USER).model.contains("vatOn(amount) to vatOn(amount, country)"));

    // It is still broken once the caller's agent has gone.
    caller.end();
    author.edit_anyway(TAX, "0.19", "0.2");
    shop.let_the_scout_catch_up(&[&shop.repo]);
    crate::room::replace(&shop.repo, REFUND, "import", "\nimport");
    shop.wait_for("break", |found| found["uses"][0]["line"] == 5);

    author.edit_anyway(TAX, "country: string", "country = 'DE'");
    shop.wait_for_no("break", |_| true);
}

#[test]
fn a_deleted_branch_takes_its_contracts_with_it() {
    let shop = Shop::connected();
    let (vat, refunds) = (shop.worktree("vat"), shop.worktree("refunds"));
    let author = ScriptedAgent::start(&shop.sandbox, &vat, "Charge by country");
    write(&refunds, REFUND, REFUND_TEXT);
    require_a_country(&author);
    author.shell("git commit -qam 'By country'").passed();
    shop.wait_for("break", |found| found["reachable"] == true);
    shop.sandbox.git(&shop.repo, &["worktree", "remove", "../vat"]);
    shop.sandbox.git(&shop.repo, &["branch", "-D", "vat"]);
    eventually("an empty queue", || queue_of(&shop.sandbox, &shop.repo).is_empty().then_some(()));
}

#[test]
fn a_merge_order_or_an_ignore_outlasts_rechecks_and_the_merge_itself() {
    let shop = Shop::connected();
    let (sandbox, repo) = (&shop.sandbox, &shop.repo);
    let [vat, refunds, quotes] = ["vat", "refunds", "quotes"].map(|name| shop.worktree(name));
    let author = ScriptedAgent::start(sandbox, &vat, "Charge by country");
    for folder in [&refunds, &quotes] {
        write(folder, REFUND, REFUND_TEXT);
    }
    author.edit_anyway(TAX, "amount: number", "amount: number, country: string");
    let breaks = || shop.queue().into_iter().filter(|item| item["kind"] == "break").collect::<Vec<_>>();
    for item in eventually("a break in each", || Some(breaks()).filter(|items| items.len() == 2)) {
        let action: &[&str] =
            if item["used_on"] == "refunds" { &["--merge-first", "vat"] } else { &["--ignore"] };
        sandbox.run(repo, &[&["decide", text(&item["id"])], action].concat());
    }
    let order = shop.wait_for("merge_order", |_| true);
    assert_eq!([&order["first"], &order["second"]], ["vat", "refunds"]);

    author.edit_anyway(INVOICE, "vatOn(net)", "vatOn(net, 'DE')");
    author.shell("git commit -qam 'By country'").passed();
    shop.wait_for("contract", |contract| contract["commit"].is_string());
    sandbox.git(repo, &["merge", "-q", "vat"]);
    shop.wait_for("contract", |contract| contract["place"]["branch"] == "main");
    sandbox.git(repo, &["worktree", "remove", "../vat"]);
    sandbox.git(repo, &["branch", "-d", "vat"]);
    shop.wait_for_no("contract", |contract| contract["place"]["branch"] == "vat");
    shop.wait_for_no("merge_order", |_| true);
    shop.let_the_scout_catch_up(&[&refunds, &quotes]);
    assert_eq!((shop.rows("break").len(), breaks().len()), (2, 0));
}

#[test]
fn a_use_that_reached_the_default_branch_is_one_break_however_many_branches_have_it() {
    let shop = Shop::connected();
    let vat = shop.worktree("vat");
    write(&shop.repo, REFUND, REFUND_TEXT);
    shop.sandbox.commit(&shop.repo, "Add refunds");
    let [one, two] = ["one", "two"].map(|name| shop.worktree(name));
    require_a_country(&ScriptedAgent::start(&shop.sandbox, &vat, "Charge by country"));
    wait_for_item(&shop.sandbox, &shop.repo, "break");
    shop.let_the_scout_catch_up(&[&one, &two]);
    assert_eq!(shop.queue().iter().map(|item| &item["used_on"]).collect::<Vec<_>>(), ["main"]);
}

#[test]
fn an_ignored_break_stays_ignored_while_either_file_is_half_written() {
    let shop = Shop::connected();
    let [vat, refunds] = ["vat", "refunds"].map(|name| shop.worktree(name));
    write(&refunds, REFUND, REFUND_TEXT);
    require_a_country(&ScriptedAgent::start(&shop.sandbox, &vat, "Charge by country"));
    let item = wait_for_item(&shop.sandbox, &shop.repo, "break");
    shop.sandbox.run(&shop.repo, &["decide", text(&item["id"]), "--ignore"]);
    for (folder, file) in [(&refunds, REFUND), (&vat, TAX)] {
        let whole = std::fs::read_to_string(folder.join(file)).unwrap();
        for text in [whole.replacen("{\n", "{\n  if (x) {\n", 1), whole] {
            write(folder, file, &text);
            shop.let_the_scout_catch_up(&[&refunds, &vat]);
        }
        assert_eq!(shop.wait_for("break", |_| true)["handling"], "ignored", "{file}");
    }
}
