//! The `symbols` command, and what it says of edits.

use serde_json::{Value, json};

use crate::support::{Sandbox, write};

fn summary(name: &str, text: &str) -> Value {
    let sandbox = Sandbox::new();
    write(&sandbox.home(), name, text);
    sandbox.json(&sandbox.home(), &["symbols", "--json", name])
}

/// What replacing `old` by `new` does, as `name kind`, with `!` if it is destructive.
#[track_caller]
fn changes(name: &str, text: &str, old: &str, new: &str) -> Vec<String> {
    assert!(text.contains(old));
    let sandbox = Sandbox::new();
    write(&sandbox.home(), "old", text);
    write(&sandbox.home(), name, &text.replace(old, new));
    let summary = sandbox.json(&sandbox.home(), &["symbols", "--json", "--before", "old", name]);
    let spell = |change: &Value| {
        let mark = if change["destructive"] == true { "!" } else { "" };
        format!("{} {}{mark}", change["name"].as_str().unwrap(), change["kind"].as_str().unwrap())
    };
    summary["changes"].as_array().unwrap().iter().map(spell).collect()
}

#[test]
fn exports_are_what_another_file_can_import() {
    let text = r#"
        import first, { a as b, type T } from "./one";
        import * as all from "./two";
        export { b as c, type T };
        export { d as e } from "./three";
        export * from "./four";
        export * as ns from "./five";
        export const { x, y: [z] } = all, _ = 1;
        export namespace Space { export const inner = 1; }
        export function f(a: string): void;
        export function f(a: unknown) {}
        export default class Main {}
        const hidden = "export const fake = 1";
    "#;
    let expected = json!({
        "path": "a.ts", "language": "typescript",
        "exports": ["c", "T", "e", "ns", "x", "z", "_", "Space", "f", "Main"],
        "imports": ["default", "a", "T", "d"],
    });
    assert_eq!(summary("a.ts", text), expected);
}

#[test]
fn commonjs_exports_are_read_too() {
    let text = r#"
        const { a: b } = require("./one"), c = require("./two").d;
        Object.defineProperty(exports, "__esModule", { value: true });
        Object.defineProperty(exports, "e", { get() {} });
        exports.f = exports.g = void 0;
        if (b) module.exports.h = 1;
        exports.default = c;
    "#;
    let summary = summary("a.js", text);
    assert_eq!(
        (&summary["exports"], &summary["imports"]),
        (&json!(["e", "f", "g", "h", "default"]), &json!(["a", "d"]))
    );
}

#[test]
fn a_missing_file_fails_after_the_others_are_printed() {
    let sandbox = Sandbox::new();
    write(&sandbox.home(), "a.ts", "export class A { save(force?: boolean) {} }");
    let output = sandbox.command(&sandbox.home(), &["symbols", "gone.ts", "a.ts"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stdout)
            .ends_with("a.ts  typescript\n  exports   A\n  declares  A\n            A.save(force?)\n")
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("gone.ts"));
}

const USER: &str = r#"import { db } from "./db";

/** Makes a user. */
export function createUser(name: string) {
  return db.insert(tidy(name));
}

function tidy(name: string) {
  return name.trim();
}

export class User {
  age = 0;

  save() {
    db.update(this);
  }
}
"#;

#[test]
fn an_edit_is_placed_and_only_a_contract_change_is_destructive() {
    let create = "export function createUser(name: string) {\n  return db.insert(tidy(name));\n}";
    let class = &USER[USER.find("export class").unwrap()..];
    let cases: [(&str, &str, &[&str]); 19] = [
        ("db.insert", "db.upsert", &["createUser body"]),
        ("createUser(name: string", "createUser(name: string, role: string", &["createUser signature!"]),
        ("createUser(name: string", "createUser(name: string, role?: string", &["createUser signature"]),
        ("createUser(name: string", "createUser(name: Name", &["createUser signature"]),
        ("tidy(name: string", "tidy(name: string, hard: boolean", &["tidy signature"]),
        ("createUser", "addUser", &["createUser renamed!"]),
        (create, "", &["createUser removed!"]),
        (create, "export { createUser } from './create';", &["createUser moved!"]),
        ("export function", "function", &["createUser signature!"]),
        ("db.update", "db.patch", &["User.save body"]),
        ("age = 0", "age = 1", &["User body"]),
        ("  save() {", "  /** Drops it. */\n  remove() {}\n\n  save() {", &["User.remove added"]),
        ("  save() {", "  // Drops it.\n\n  remove() {}\n\n  save() {", &["User.remove added"]),
        ("  save() {", "  /* Writes\n     it. */\n  save() {", &["User.save body"]),
        ("/** Makes", "// Users.\n\n/** Makes", &[]),
        ("class User", "class Person", &["User renamed!"]),
        (class, "", &["User removed!", "User.save removed!"]),
        ("./db", "./store", &[]),
        ("\n", "\r\n", &[]),
    ];
    for (old, new, expected) in cases {
        assert_eq!(changes("user.ts", USER, old, new), expected, "{old} -> {new}");
    }
}

#[test]
fn an_edit_that_leaves_the_file_unparsable_names_no_symbol() {
    assert!(changes("user.ts", USER, "export function createUser(name: string) {", "").is_empty());
}

#[test]
fn edits_are_placed_in_java_csharp_and_sql() {
    let class = "public class Tax {\n  public int Vat(int a) { return a; }\n  public int Net(int a) { return 0; }\n}\n";
    for name in ["Tax.java", "Tax.cs"] {
        assert_eq!(changes(name, class, "Vat(int a)", "Vat(int a, int b)"), ["Tax.Vat signature!"]);
        assert_eq!(changes(name, class, "return 0", "return 1"), ["Tax.Net body"]);
    }
    let schema = "CREATE TABLE users (id int, email text);\nCREATE TABLE orders (id int);\n";
    assert_eq!(changes("schema.sql", schema, ", email text", ""), ["users body!"]);
    assert_eq!(changes("schema.sql", schema, "(id int)", "(id int, total int)"), ["orders body"]);
}

#[test]
fn a_prototype_method_is_not_touched_by_an_edit_to_its_constructor() {
    let till = "function Till(cash) { this.cash = cash; }\nTill.prototype.open = function () {};\n";
    assert_eq!(changes("till.js", till, "function Till", "function Drawer"), ["Till renamed"]);
    assert_eq!(changes("till.js", till, "Till", "Drawer"), ["Till renamed", "Till.open body"]);
    assert_eq!(changes("till.js", till, "{};", "{ ring(); };"), ["Till.open body"]);
}
