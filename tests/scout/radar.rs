//! The radar in one checkout, between worktrees, and between machines.

use crate::room::{INVOICE, Shop, TAX, queue_of, text, wait_for_item};
use crate::support::agent::ScriptedAgent;
use crate::support::eventually;
use crate::support::pty::Pty;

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
    author.edit_anyway(TAX, "amount: number", "amount: number, country: string");
    assert_eq!(shop.wait_for("break", |_| true)["uses"], serde_json::json!([{"path": REFUND, "line": 4}]));

    author.edit_anyway(TAX, "country: string", "country = 'DE'");
    shop.wait_for_no("break", |_| true);
}

#[test]
fn a_deleted_branch_takes_its_contracts_with_it() {
    let shop = Shop::connected();
    let (vat, refunds) = (shop.worktree("vat"), shop.worktree("refunds"));
    let author = ScriptedAgent::start(&shop.sandbox, &vat, "Charge by country");
    crate::support::write(&refunds, REFUND, REFUND_TEXT);
    require_a_country(&author);
    author.shell("git commit -qam 'By country'").passed();
    shop.wait_for("break", |found| found["reachable"] == true);
    shop.sandbox.git(&shop.repo, &["worktree", "remove", "../vat"]);
    shop.sandbox.git(&shop.repo, &["branch", "-D", "vat"]);
    eventually("an empty queue", || queue_of(&shop.sandbox, &shop.repo).is_empty().then_some(()));
}
