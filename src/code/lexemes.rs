//! Words, signs and string literals of any of the languages, without a parser.
//!
//! Queries and the names of data files hide in strings, which outlines leave out.

use super::Language;
use super::lines::Lines;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lexeme<'a> {
    Word(&'a str),
    /// What stands between the quotes, escapes as written.
    Text(&'a str),
    Sign(char),
}

/// Each lexeme outside comments, with its first line.
pub fn lexemes(language: Language, source: &str) -> Vec<(Lexeme<'_>, u32)> {
    let is_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '$');
    let (lines, mut found, mut rest) = (Lines::of(source), Vec::new(), source.trim_start());
    while let Some(first) = rest.chars().next() {
        let offset = source.len() - rest.len();
        let (lexeme, length) = if let Some(length) = comment(language, rest) {
            (None, length)
        } else if let Some((text, length)) = literal(language, &source[..offset], rest) {
            (Some(Lexeme::Text(text)), length)
        } else if is_word(first) {
            let length = rest.find(|next| !is_word(next)).unwrap_or(rest.len());
            (Some(Lexeme::Word(&rest[..length])), length)
        } else {
            (Some(Lexeme::Sign(first)), first.len_utf8())
        };
        found.extend(lexeme.map(|lexeme| (lexeme, lines.at(offset))));
        rest = rest[length..].trim_start();
    }
    found
}

fn comment(language: Language, rest: &str) -> Option<usize> {
    let end = match language {
        Language::Python if rest.starts_with('#') => "\n",
        Language::Python => return None,
        _ if rest.starts_with("//") => "\n",
        _ if rest.starts_with("/*") => "*/",
        _ => return None,
    };
    Some(rest.find(end).map_or(rest.len(), |at| at + end.len()))
}

/// The text of the literal that `rest` starts with, and its whole length.
fn literal<'a>(language: Language, before: &str, rest: &'a str) -> Option<(&'a str, usize)> {
    let has_triple = matches!(language, Language::Python | Language::Java | Language::CSharp);
    let is_verbatim = language == Language::CSharp && before.trim_end_matches('$').ends_with('@');
    // The opening quote, the closing one, whether it may span lines, and whether `\` escapes.
    let (open, close, spans_lines, escapes) = match rest.as_bytes() {
        [b'"', b'"', b'"', ..] if has_triple && !is_verbatim => (3, "\"\"\"", true, true),
        [b'\'', b'\'', b'\'', ..] if language == Language::Python => (3, "'''", true, true),
        [b'"', ..] if language == Language::Rust && before.ends_with("r#") => (1, "\"#", true, false),
        [b'"', ..] => (1, "\"", is_verbatim || language == Language::Rust, !is_verbatim),
        [b'`', ..] => (1, "`", true, language != Language::Go),
        // A lifetime has no closing quote.
        [b'\'', b'\\', ..] | [b'\'', _, b'\'', ..] => (1, "'", false, true),
        [b'\'', ..] if language != Language::Rust => (1, "'", false, true),
        _ => return None,
    };
    let mut at = open;
    while let Some(byte) = rest.as_bytes().get(at) {
        match byte {
            b'\\' if escapes => at += 1,
            b'\n' if !spans_lines => return None,
            _ if rest.as_bytes()[at..].starts_with(close.as_bytes()) => {
                return Some((&rest[open..at], at + close.len()));
            }
            _ => {}
        }
        at += 1;
    }
    None
}
