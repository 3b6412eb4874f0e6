//! Merges that git takes, and that break the code.

use super::*;

/// `main` also has `vat(amount)`, and a method that `order.ts` has a namesake of.
fn shop(worktrees: &[&str]) -> Repo {
    let repo = Repo::new(worktrees);
    repo.write(
        "main",
        "src/tax.ts",
        "export function vat(amount) {}\nexport class Cart { grandTotal() {} }\n",
    );
    repo.write("main", "lib/order.ts", "export class Order { grandTotal() {} }\n");
    repo.commit("main");
    worktrees.iter().for_each(|name| drop(repo.git(name, "merge -q main")));
    repo
}

#[test]
fn a_break_needs_no_common_file_and_goes_once_it_is_mended() {
    let repo = shop(&["a", "b"]);
    repo.write(
        "a",
        "src/tax.ts",
        "export function vat(amount, zone) {}\nexport class Cart { grandTotal(zone) {} }\n",
    );
    let refund = |call: &str| format!("import {{ vat }} from './tax';\n{call};\nanything.grandTotal();\n");
    repo.write("b", "src/refund.ts", &refund("vat(1)"));
    let forecast = repo.forecast();
    assert_eq!(trouble(&forecast), ["a+b breaks src/refund.ts"]);
    let pair = forecast.pair(&side(&forecast, "a").work.id, &side(&forecast, "b").work.id).unwrap();
    let reason = "a changes vat(amount) to vat(amount, zone), which breaks line 2";
    assert_eq!((pair.trial.files[0].reason.as_deref(), pair.breaks[0].len()), (Some(reason), 1));
    repo.write("b", "src/refund.ts", &refund("vat(1, 'DE')"));
    assert_eq!(repo.trouble(), [""; 0]);
}

#[test]
fn a_break_with_the_base_is_not_also_one_with_a_branch_that_has_caught_up() {
    for (changer, user) in [("main", "a"), ("a", "main")] {
        let repo = shop(&["a", "b"]);
        repo.write(changer, "src/tax.ts", "export function vat(amount, zone) {}\n");
        repo.write(user, "src/refund.ts", "import { vat } from './tax';\nvat(1);\n");
        repo.commit("main");
        repo.git("b", "merge -q main");
        repo.edit("b", "f", 1, "unrelated");
        assert_eq!(repo.trouble(), ["main+a breaks src/refund.ts"]);
    }
}

#[test]
fn one_migration_number_on_two_branches_is_one_break() {
    let repo = Repo::new(&["a", "b"]);
    repo.write("a", "db/migrations/0002_vat.sql", "");
    repo.write("b", "db/migrations/0002_roles.sql", "");
    assert_eq!(repo.trouble(), ["a+b breaks db/migrations/0002_roles.sql"]);
}

#[test]
fn a_new_use_is_found_in_a_file_that_the_other_side_has_moved() {
    let repo = Repo::new(&[]);
    let filler: String = (1..30).map(|number| format!("export const value{number} = {number};\n")).collect();
    repo.write("main", "tax.ts", "export function vat(amount) {}\n");
    repo.write("main", "old.ts", &format!("import {{ vat }} from './tax';\n{filler}"));
    repo.commit("main");
    ["a", "b"]
        .iter()
        .for_each(|name| drop(repo.git("main", &format!("worktree add -q -b {name} ../{name}"))));
    repo.git("a", "mv old.ts new.ts");
    repo.write("a", "tax.ts", "export function vat(amount, zone) {}\n");
    repo.edit("b", "old.ts", 20, "vat(1);");
    assert_eq!(repo.trouble(), ["a+b breaks new.ts"]);
}
