//! Python, Go and Rust through the real binary: what `symbols` reads, and what `radar` finds.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod collisions;
mod go;
mod python;
mod rust;

use std::collections::BTreeSet;

use serde_json::Value;
use support::Sandbox;

/// Runs the radar on a repository written as one text, and gives its breaks as "change symbol".
///
/// `//- path` starts a file. `«old→new»` is what the other branch changes. The radar must report
/// the lines that end in `breaks`, and no others.
#[track_caller]
fn check(fixture: &str) -> Vec<String> {
    let files = files_of(fixture);
    let sandbox = Sandbox::new();
    let repo = sandbox.repo("repo", &[]);
    let write =
        |side| files.iter().for_each(|(path, text)| support::write(&repo, path, &version(text, side)));
    write(0);
    sandbox.commit(&repo, "Before");
    sandbox.git(&repo, &["switch", "-qc", "change"]);
    write(1);
    sandbox.commit(&repo, "After");
    sandbox.git(&repo, &["switch", "-q", "main"]);

    // A fixture that does not parse would pass any test of silence.
    for (path, _) in
        files.iter().filter(|(path, _)| [".py", ".go", ".rs"].iter().any(|end| path.ends_with(end)))
    {
        assert_eq!(sandbox.json(&repo, &["symbols", "--json", path])["error"], Value::Null, "{path}");
    }
    let report = sandbox.json(&repo, &["radar", "--against", "change", "--json"]);
    let breaks = report["breaks"].as_array().unwrap();
    let uses = breaks.iter().flat_map(|found| found["uses"].as_array().unwrap());
    let reported: BTreeSet<String> =
        uses.map(|site| format!("{}:{}", text(&site["path"]), site["line"])).collect();
    let mut marked = BTreeSet::new();
    for (path, text) in &files {
        let lines = version(text, 0);
        let lines = lines.lines().zip(1..).filter(|(line, _)| line.ends_with(" breaks"));
        marked.extend(lines.map(|(_, number)| format!("{path}:{number}")));
    }
    assert_eq!(reported, marked, "reported, and marked: {report}");

    let mut names: Vec<String> =
        breaks.iter().map(|found| format!("{} {}", text(&found["change"]), text(&found["symbol"]))).collect();
    names.sort();
    names
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Each file loses the indentation of its `//-` line.
fn files_of(fixture: &str) -> Vec<(&str, String)> {
    let mut files: Vec<(&str, String)> = Vec::new();
    let mut indent = 0;
    for line in fixture.lines() {
        if let Some((before, path)) = line.split_once("//- ") {
            indent = before.len();
            files.push((path, String::new()));
        } else if let Some((_, text)) = files.last_mut() {
            *text += line.get(indent..).unwrap_or_default();
            text.push('\n');
        }
    }
    files
}

fn version(text: &str, side: usize) -> String {
    let pieces = text.split(['«', '»']).enumerate();
    pieces
        .map(|(index, piece)| if index % 2 == 0 { piece } else { piece.split('→').nth(side).unwrap() })
        .collect()
}

/// The sorted exports and imports of one file.
fn symbols(path: &str, source: &str) -> (Vec<String>, Vec<String>) {
    let sandbox = Sandbox::new();
    let indent = source.lines().nth(1).unwrap().find(|c| c != ' ').unwrap();
    let source: Vec<&str> = source.lines().map(|line| line.get(indent..).unwrap_or_default()).collect();
    let repo = sandbox.repo("repo", &[(path, &source.join("\n"))]);
    let read = sandbox.json(&repo, &["symbols", "--json", path]);
    let names = |key: &str| {
        let mut names: Vec<String> = serde_json::from_value(read[key].clone()).unwrap();
        names.sort();
        names
    };
    (names("exports"), names("imports"))
}
