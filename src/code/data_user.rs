//! Which data files a test reads, and which of their keys.

use std::collections::HashSet;

use super::languages::sql::is_sql;
use super::lexemes::{Lexeme, lexemes};
use super::{Language, is_test_path};
use crate::protocol::RepoPath;

/// A call whose name holds one of these hands loaded data on. Any other makes something new of it.
const PASSING_CALLS: &str = "load pars read open json yaml csv marshal serial from_ path file resolve require unwrap expect \
    list next find filter each map get first enumerate values items stream";

/// A test, as far as its use of data files goes.
pub struct DataUser<'a> {
    lexemes: Vec<(Lexeme<'a>, u32)>,
}

impl<'a> DataUser<'a> {
    /// `None` if it is no test.
    pub fn of(path: &RepoPath, text: &'a str) -> Option<Self> {
        let language = Language::of(path).filter(|_| !is_sql(path))?;
        let is_test = is_test_path(path) || language.test_mark.is_some_and(|mark| text.contains(mark));
        is_test.then(|| Self { lexemes: lexemes(language.lexing, text) })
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
            || PASSING_CALLS.split_whitespace().any(|part| name.contains(part))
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
