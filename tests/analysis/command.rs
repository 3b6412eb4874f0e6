//! The `radar` command: its output, its exit status, and what it compares.

use serde_json::json;

use crate::fixture::Edit::{Move, Replace};
use crate::fixture::{Fixture, sites};
use crate::support::Sandbox;

const SHOP: &str = r#"
    --- tax.ts
    export function vat(amount: number, rate = 0.19) { return amount * rate; }
    --- invoice.ts
    import { vat } from "./tax";
    export const total = vat(
      100,
    );
    "#;

fn with_new_parameter() -> Fixture {
    let fixture = Fixture::new(SHOP);
    fixture.edit(&[Replace("tax.ts", "amount: number", "amount: number, country: string")]);
    fixture
}

#[test]
fn json_names_the_change_and_each_use_and_holds_no_code() {
    let expected = json!({
        "symbol": "vat", "change": "arity", "defined_in": "tax.ts", "subject": "declaration", "against": "other",
        "before": "vat(amount, rate?)", "after": "vat(amount, country, rate?)",
        "uses": [{"path": "invoice.ts", "line": 2}],
    });
    assert_eq!(with_new_parameter().breaks(), [expected]);
}

#[test]
fn with_no_ref_it_checks_other_worktrees_and_their_uncommitted_work() {
    let Fixture { sandbox, repo, other } = with_new_parameter();
    let output = sandbox.command(&repo, &["radar"]).output().unwrap();
    let expected = "Merging other breaks 1 use here.\n\n  vat(amount, rate?) → vat(amount, country, rate?)  in tax.ts\n    invoice.ts:2\n";
    assert_eq!((String::from_utf8(output.stdout).unwrap(), output.status.code()), (expected.into(), Some(1)));
    assert_eq!(sandbox.run(&other, &["radar"]), "No break found if main merges.\n");
}

#[test]
fn uses_that_the_branch_mended_are_left_out_and_new_ones_beside_them_are_not() {
    let fixture = with_new_parameter();
    assert!(fixture.edit(&[Replace("invoice.ts", "100,", "100,\n  'DE',")]).breaks().is_empty());
    fixture.add(&SHOP.replace("export const total", "vat(5); // BREAKS\n    export const total"));
    assert_eq!(fixture.assert_marked(), ["vat arity"]);
}

#[test]
fn a_new_use_is_safe_in_a_file_whose_import_the_branch_redirected() {
    let fixture = Fixture::new(SHOP);
    fixture.edit(&[Move("tax.ts", "vat.ts"), Replace("invoice.ts", "./tax", "./vat")]);
    assert!(fixture.add(&format!("{SHOP}vat(5);")).breaks().is_empty());
}

#[test]
fn a_new_use_of_the_old_name_breaks_though_the_branch_renamed_the_others() {
    let fixture = Fixture::new(SHOP);
    fixture.edit(&[
        Replace("tax.ts", "vat", "levy"),
        Replace("invoice.ts", "vat", "levy"),
        Replace("invoice.ts", "vat", "levy"),
    ]);
    assert_eq!(fixture.add(&format!("{SHOP}vat(5); // BREAKS")).assert_marked(), ["vat renamed"]);
}

#[test]
fn changes_on_this_side_of_the_merge_base_are_not_the_branchs() {
    let fixture = Fixture::new(SHOP);
    fixture.add(&format!("{SHOP}--- extra.ts\n    export const extra = 1;\n    --- use.ts\n    import {{ extra }} from './extra';"));
    fixture.sandbox.commit(&fixture.repo, "Add more");
    assert!(sites(&fixture.breaks()).is_empty());
}

#[test]
fn every_error_is_status_2_and_says_what_is_wrong() {
    let Fixture { sandbox, repo, .. } = Fixture::new(SHOP);
    let outside = Sandbox::new();
    for (folder, name, complaint) in
        [(&repo, "nope", "`nope`"), (&repo, "--all", "`--all`"), (&outside.home(), "main", "git repository")]
    {
        let output = sandbox.command(folder, &["radar", &format!("--against={name}")]).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(complaint), "{output:?}");
    }
}

#[test]
fn a_file_that_does_not_parse_whole_is_named() {
    let fixture = Fixture::new(SHOP);
    fixture.edit(&[Replace("tax.ts", "rate; }", "rate;")]);
    let Fixture { sandbox, repo, .. } = &fixture;
    assert_eq!(sandbox.json(repo, &["radar", "--json"])["unparsed"], json!(["tax.ts"]));
    assert!(sandbox.run(repo, &["radar"]).contains("Not all of tax.ts parses"));
}
