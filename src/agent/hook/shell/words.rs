//! Splits a shell script into simple commands. It runs nothing and expands nothing.

use std::iter::Peekable;
use std::str::Chars;

/// One program and its arguments, with quotes removed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Simple {
    pub words: Vec<String>,
    /// What joins it to the next command: `|`, `&&`, `||`, `&` or `;`.
    pub joint: &'static str,
    /// Its output goes to a file.
    pub redirected: bool,
    /// It holds `$(…)` or backquotes, which run something else.
    pub substitutes: bool,
}

impl Simple {
    pub fn is_piped(&self) -> bool {
        self.joint == "|"
    }
}

pub fn split(script: &str) -> Vec<Simple> {
    let mut lexer = Lexer {
        rest: script.chars().peekable(),
        commands: Vec::new(),
        command: Simple::default(),
        word: None,
        purpose: Purpose::Argument,
        here_documents: Vec::new(),
    };
    while let Some(character) = lexer.rest.next() {
        lexer.take(character);
    }
    lexer.end_command(";");
    lexer.commands
}

/// What the next word is for.
#[derive(Clone, Copy)]
enum Purpose {
    Argument,
    Redirection,
    HereDocument,
}

struct Lexer<'a> {
    rest: Peekable<Chars<'a>>,
    commands: Vec<Simple>,
    command: Simple,
    word: Option<String>,
    purpose: Purpose,
    /// The delimiters of those whose text starts on the next line.
    here_documents: Vec<String>,
}

impl Lexer<'_> {
    fn take(&mut self, character: char) {
        match character {
            ' ' | '\t' | '\r' => self.end_word(),
            '\n' => {
                self.end_command(";");
                self.skip_here_documents();
            }
            '&' if self.follows('>') => self.redirect_output(),
            '&' if self.follows('&') => self.end_command("&&"),
            '&' => self.end_command("&"),
            '|' if self.follows('|') => self.end_command("||"),
            '|' => self.end_command("|"),
            ';' | '(' | ')' => self.end_command(";"),
            '>' => self.redirect_output(),
            '<' => self.redirect_input(),
            '#' if self.word.is_none() => while self.rest.next_if(|next| *next != '\n').is_some() {},
            '\'' => self.word.get_or_insert_default().extend(self.rest.by_ref().take_while(|c| *c != '\'')),
            '"' => self.double_quoted(),
            _ => self.literal(character),
        }
    }

    fn follows(&mut self, expected: char) -> bool {
        self.rest.next_if_eq(&expected).is_some()
    }

    fn double_quoted(&mut self) {
        self.word.get_or_insert_default();
        while let Some(character) = self.rest.next().filter(|character| *character != '"') {
            self.literal(character);
        }
    }

    fn literal(&mut self, character: char) {
        let kept = match character {
            '\\' => self.rest.next().filter(|escaped| *escaped != '\n'),
            '`' => self.skip_substitution(None, '`'),
            '$' if self.follows('(') => self.skip_substitution(Some('('), ')'),
            _ => Some(character),
        };
        if let Some(kept) = kept {
            self.word.get_or_insert_default().push(kept);
        }
    }

    /// Leaves a `$`, so that the word names no file.
    fn skip_substitution(&mut self, open: Option<char>, close: char) -> Option<char> {
        self.command.substitutes = true;
        let mut depth = 1_usize;
        while depth > 0 {
            let character = self.rest.next()?;
            depth = depth + usize::from(Some(character) == open) - usize::from(character == close);
        }
        Some('$')
    }

    fn redirect_output(&mut self) {
        let is_descriptor = |word: &mut String| matches!(&**word, "1" | "2");
        let descriptor = self.word.take_if(is_descriptor);
        self.end_word();
        self.command.redirected |= descriptor.as_deref() != Some("2");
        self.rest.next_if(|next| matches!(next, '>' | '&' | '|'));
        self.purpose = Purpose::Redirection;
    }

    fn redirect_input(&mut self) {
        self.end_word();
        let is_here_document = self.follows('<') && !self.follows('<');
        self.follows('-');
        self.purpose = if is_here_document { Purpose::HereDocument } else { Purpose::Redirection };
    }

    fn skip_here_documents(&mut self) {
        for delimiter in std::mem::take(&mut self.here_documents) {
            while self.rest.peek().is_some() {
                let line: String = self.rest.by_ref().take_while(|character| *character != '\n').collect();
                if line.trim() == delimiter {
                    break;
                }
            }
        }
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        match std::mem::replace(&mut self.purpose, Purpose::Argument) {
            Purpose::Argument => self.command.words.push(word),
            Purpose::HereDocument => self.here_documents.push(word),
            Purpose::Redirection => {}
        }
    }

    fn end_command(&mut self, joint: &'static str) {
        self.end_word();
        let command = Simple { joint, ..std::mem::take(&mut self.command) };
        if !command.words.is_empty() || command.redirected {
            self.commands.push(command);
        }
    }
}
