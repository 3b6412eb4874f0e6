//! Test data: the keys of JSON, YAML and CSV files, and the tests that read them.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::Language;
use super::lexemes::{Lexeme, lexemes};
use crate::protocol::RepoPath;

const TEST_FOLDERS: &str = "test tests testing spec specs e2e cypress fixture fixtures testdata mocks";
const DATA_FOLDERS: &str = "data samples seeds";
/// A call whose name holds one of these hands loaded data on. Any other makes something new of it.
const CONDUITS: &str = "load pars read open json yaml csv marshal serial from_ path file resolve require unwrap expect \
    list next find filter each map get first enumerate values items stream";

fn has_folder(path: &str, names: &str) -> bool {
    path.rsplit('/').skip(1).any(|folder| {
        let last_word = folder.rsplit('.').next().unwrap_or(folder).replace(['_', '-'], "").to_lowercase();
        names.split(' ').any(|name| name == last_word)
    })
}

pub fn is_test_path(path: &RepoPath) -> bool {
    let stem = path.file_name().rsplit_once('.').map_or("", |(stem, _)| stem);
    has_folder(path, TEST_FOLDERS)
        || stem.starts_with("test_")
        || matches!(stem, "conftest" | "tests" | "test")
        || [".test", ".spec", "_test", "Test", "Tests"].iter().any(|ending| stem.ends_with(ending))
}

pub fn is_test_data(path: &RepoPath) -> bool {
    matches!(path.extension(), Some("json" | "jsonl" | "ndjson" | "yaml" | "yml" | "csv" | "tsv"))
        && (is_test_path(path) || has_folder(path, DATA_FOLDERS) || path.file_name().contains("fixture"))
}

/// The names of its keys at any depth, or of its columns. `None` when it does not parse.
pub fn data_keys(path: &RepoPath, text: &str) -> Option<BTreeSet<String>> {
    match path.extension()? {
        // UTF-16, or no text at all.
        _ if text.contains('\0') => None,
        "csv" | "tsv" => csv_columns(text),
        "yaml" | "yml" => yaml_keys(text),
        _ => {
            let documents = serde_json::Deserializer::from_str(text)
                .into_iter()
                .collect::<Result<Vec<Value>, _>>()
                .ok()?;
            let mut keys = BTreeSet::new();
            documents.iter().for_each(|document| add_json_keys(document, &mut keys));
            (!documents.is_empty()).then_some(keys)
        }
    }
}

/// The header is the first row with several cells, so a title or a comment above it is passed over.
fn csv_columns(text: &str) -> Option<BTreeSet<String>> {
    const ROWS_SEEN: usize = 10;
    let rows = || {
        text.split(['\r', '\n'])
            .filter(|row| !row.starts_with('#') && !row.starts_with("sep="))
            .take(ROWS_SEEN)
    };
    let cells = |row: &str| -> Vec<String> {
        let mut is_quoted = false;
        let is_separator = |next: char| {
            is_quoted ^= next == '"';
            !is_quoted && matches!(next, ',' | ';' | '\t' | '|')
        };
        let cells = row.split(is_separator).map(|cell| cell.trim().trim_matches('"'));
        cells.filter(|cell| !cell.is_empty()).map(String::from).collect()
    };
    let header =
        rows().find(|row| cells(row).len() > 1).or_else(|| rows().find(|row| !cells(row).is_empty()))?;
    (header.matches('"').count() % 2 == 0).then(|| cells(header).into_iter().collect())
}

fn add_json_keys(value: &Value, keys: &mut BTreeSet<String>) {
    let members = value.as_object().into_iter().flatten();
    keys.extend(members.clone().map(|(key, _)| key.clone()));
    members
        .map(|(_, inner)| inner)
        .chain(value.as_array().into_iter().flatten())
        .for_each(|inner| add_json_keys(inner, keys));
}

/// Any word before a colon and a space, in block or flow style. A word too many only keeps the radar quiet.
fn yaml_keys(text: &str) -> Option<BTreeSet<String>> {
    let lines = text
        .split(['\r', '\n'])
        .map(|line| line.split(" #").next().unwrap_or(line))
        .filter(|line| !line.starts_with('#'));
    let count = |signs: [char; 2]| lines.clone().map(|line| line.matches(signs).count()).sum::<usize>();
    if text.trim().is_empty() || count(['[', '{']) != count([']', '}']) {
        return None;
    }
    let entries = lines.flat_map(|line| line.split([',', '{', '[']));
    let keys = entries.filter_map(|entry| {
        entry.split_once(": ").map(|(key, _)| key).or(entry.trim_end().strip_suffix(':'))
    });
    Some(
        keys.map(|key| key.trim().trim_start_matches("- ").trim().trim_matches(['"', '\'']).into()).collect(),
    )
}

/// A test, as far as its use of data files goes.
pub struct DataUser<'a> {
    lexemes: Vec<(Lexeme<'a>, u32)>,
}

impl<'a> DataUser<'a> {
    /// `None` if it is no test.
    pub fn of(path: &RepoPath, text: &'a str) -> Option<Self> {
        let language = Language::of(path).filter(|language| *language != Language::Sql)?;
        let is_test = is_test_path(path) || (language == Language::Rust && text.contains("#[cfg(test)]"));
        is_test.then(|| Self { lexemes: lexemes(language, text) })
    }

    /// The paths that end in `file_name`, with their lines. `"a", "b.json"` and `"a" / "b.json"` are one path.
    pub fn paths_to(&self, file_name: &str) -> Vec<(String, u32)> {
        let mut paths = Vec::new();
        let mut run = String::new();
        for (lexeme, line) in &self.lexemes {
            match lexeme {
                Lexeme::Text(text) if !text.contains(' ') || text.ends_with(&format!("/{file_name}")) => {
                    run = format!("{run}/{}", text.replace('\\', "/"));
                    if run.ends_with(&format!("/{file_name}")) {
                        paths.push((std::mem::take(&mut run)[1..].into(), *line));
                    }
                }
                Lexeme::Sign(',' | '/' | '+') => {}
                _ => run.clear(),
            }
        }
        paths
    }

    /// The lines that read `key` from what the `loading` lines load.
    pub fn lines_reading(&self, key: &str, loading: &[u32]) -> Vec<u32> {
        let mut loaded: HashSet<&str> = HashSet::new();
        let mut reading = Vec::new();
        for line in self.lexemes.chunk_by(|a, b| a.1 == b.1) {
            let (number, line): (u32, Vec<Lexeme>) =
                (line[0].1, line.iter().map(|(lexeme, _)| *lexeme).collect());
            let is_loading = loading.contains(&number);
            let is_loaded = |index: usize| {
                matches!(line[index], Lexeme::Word(word) if loaded.contains(word))
                    && (index == 0 || line[index - 1] != Lexeme::Sign('.'))
            };
            let (bound, from) = bindings(&line);
            let carries_until = |end: usize| {
                is_loading || ((from..end).any(is_loaded) && calls_only_conduits(&line[from..end]))
            };
            let carries = carries_until(line.len());
            let fed = callbacks(&line).filter(|(arrow, _)| carries_until(*arrow));
            let parameters: Vec<&str> = fed.map(|(_, parameter)| parameter).collect();
            let is_destructured =
                carries && bound.contains(&key) && line[..from].contains(&Lexeme::Sign('{'));
            if carries {
                loaded.extend(&bound);
            } else {
                bound.iter().for_each(|name| _ = loaded.remove(name));
            }
            loaded.extend(parameters);
            let is_read = |index: usize| {
                root_of_access(&line, index, key).is_some_and(|root| is_loading || loaded.contains(root))
            };
            let is_tag = |lexeme: &Lexeme| matches!(lexeme, Lexeme::Text(tag) if tag.split([':', ',', '"']).nth(2) == Some(key));
            if is_destructured || (0..line.len()).any(is_read) || line.iter().any(is_tag) {
                reading.push(number);
            }
        }
        reading
    }
}

/// The names that a line binds, and where the value that it binds them to starts.
fn bindings<'a>(line: &[Lexeme<'a>]) -> (Vec<&'a str>, usize) {
    let is_binder = |index: &usize| match (&line[..*index], &line[*index..]) {
        ([.., Lexeme::Sign('=' | '!' | '<' | '>')], _) | (_, [_, Lexeme::Sign('=' | '>'), ..]) => false,
        (_, [Lexeme::Sign('='), ..]) => true,
        ([Lexeme::Word("for" | "foreach"), ..], [Lexeme::Word("in" | "of") | Lexeme::Sign(':'), ..]) => true,
        ([Lexeme::Word("import"), ..], [Lexeme::Word("from"), ..]) => true,
        _ => false,
    };
    let from = (0..line.len()).find(is_binder).unwrap_or(0);
    let is_target = !line[..from].contains(&Lexeme::Sign('.'));
    let after_as = line
        .windows(2)
        .filter(|pair| pair[0] == Lexeme::Word("as") || pair[0] == Lexeme::Sign('&'))
        .map(|pair| &pair[1]);
    let names = line[..from].iter().filter(|_| is_target).chain(after_as.filter(|_| from == 0));
    (names.filter_map(word).collect(), from)
}

/// The place of the arrow in `rows.forEach(row => …)`, and `row`.
fn callbacks<'a>(line: &[Lexeme<'a>]) -> impl Iterator<Item = (usize, &'a str)> {
    let before_arrow = |index: usize| line[..index].iter().rfind(|lexeme| **lexeme != Lexeme::Sign(')'));
    let arrows = (0..line.len())
        .filter(|index| matches!(line[*index..], [Lexeme::Sign('=' | '-'), Lexeme::Sign('>'), ..]));
    arrows.filter_map(move |arrow| Some((arrow, word(before_arrow(arrow)?)?)))
}

fn calls_only_conduits(value: &[Lexeme]) -> bool {
    let called =
        value.windows(2).filter(|pair| pair[1] == Lexeme::Sign('(')).filter_map(|pair| word(&pair[0]));
    called.map(str::to_lowercase).all(|name| {
        matches!(&*name, "for" | "foreach" | "if")
            || CONDUITS.split_whitespace().any(|part| name.contains(part))
    })
}

/// If `line[index]` reads `key`, as `x.key`, `x["key"]` or `x.get("key")`, the name that `x` starts with.
fn root_of_access<'a>(line: &[Lexeme<'a>], index: usize, key: &str) -> Option<&'a str> {
    let mut rest = match (&line[..index], line[index]) {
        ([rest @ .., Lexeme::Sign('.')], Lexeme::Word(name))
        | ([rest @ .., Lexeme::Sign('[')], Lexeme::Text(name))
            if name == key =>
        {
            rest
        }
        ([rest @ .., Lexeme::Sign('.'), Lexeme::Word(getter), Lexeme::Sign('(')], Lexeme::Text(name))
            if name == key && getter.to_lowercase().starts_with("get") =>
        {
            rest
        }
        _ => return None,
    };
    let mut depth = 0;
    loop {
        let (last, before) = rest.split_last()?;
        match last {
            Lexeme::Sign(')' | ']') => depth += 1,
            Lexeme::Sign('(' | '[') if depth == 0 => return None,
            Lexeme::Sign('(' | '[') => depth -= 1,
            Lexeme::Word(name) if depth == 0 && before.last() != Some(&Lexeme::Sign('.')) => {
                return Some(name);
            }
            _ => {}
        }
        rest = before;
    }
}

fn word<'a>(lexeme: &Lexeme<'a>) -> Option<&'a str> {
    if let Lexeme::Word(word) = lexeme { Some(word) } else { None }
}
