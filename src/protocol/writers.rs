//! Whether a command reads as one that writes files. A person may save a file while any other runs.

use super::RepoPath;

const FORMATTING: &str = "black fmt format gofmt goimports isort prettier rustfmt";
/// Words of other commands that write files which they do not name.
const WRITING: &str = "add apply checkout codegen codemod cp fix gen generate install merge migrate mv patch perl pick pull \
    rebase restore revert sed stash tee tidy update upgrade write";
/// What follows one of these names tests, which may be called anything. Only its flags still count.
const TEST_RUNNERS: [&str; 8] = ["jest", "mocha", "nextest", "pytest", "rspec", "test", "unittest", "vitest"];
/// With one of these, a command only says what it would change.
const DRY_RUNS: [&str; 2] = ["--check", "--dry-run"];

fn has_word_of(command: &str, list: &str) -> bool {
    let is_listed = |argument: &str| {
        argument.split(|c: char| !c.is_alphanumeric()).any(|word| list.split(' ').any(|known| known == word))
    };
    command.split([';', '&', '|']).any(|simple| {
        let words: Vec<&str> = simple.split_whitespace().collect();
        let (own, of_tests) =
            words.split_at(words.iter().take_while(|word| !TEST_RUNNERS.contains(word)).count());
        let mut telling = own.iter().chain(of_tests.iter().filter(|word| word.starts_with("--")));
        !words.iter().any(|word| DRY_RUNS.contains(word)) && telling.any(|word| is_listed(word))
    })
}

/// A linter counts only when it is told to fix.
pub fn reads_as_formatter(command: &str) -> bool {
    has_word_of(command, FORMATTING)
        || (has_word_of(command, "clippy eslint lint ruff") && has_word_of(command, "fix"))
}

/// `→ …` is a redirection to a file whose name could not be worked out.
pub fn reads_as_writer(command: &str) -> bool {
    has_word_of(command, FORMATTING) || command.contains("→ …") || has_word_of(command, WRITING)
}

/// Whether new text in `path` can be credited to `command`.
pub fn may_have_written(command: &str, path: &RepoPath) -> bool {
    reads_as_writer(command) || command.contains(path.file_name())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_linters_and_dry_runs_write_nothing() {
        for command in [
            "pytest tests/test_update.py",
            "cargo test merge::format",
            "npm run lint && npm test",
            "ruff check .",
            "cargo fmt --check; cargo test",
        ] {
            assert!(!reads_as_writer(command), "{command}");
        }
        for command in [
            "npm test && black test",
            "npm run lint:fix",
            "ruff format",
            "sh scripts/tidy.sh",
            "npx jest --update",
        ] {
            assert!(reads_as_writer(command), "{command}");
        }
    }
}
