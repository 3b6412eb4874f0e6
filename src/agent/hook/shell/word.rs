//! The words of a command once the shell has expanded them, and how a program would read them.

use std::path::{Path, PathBuf};

/// A pattern that matches more files than this counts as unknown.
const MAX_MATCHES: usize = 2_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    /// Without its quotes. What is unknown in it reads as an unset variable, should another shell be given it.
    pub text: String,
    /// The same with quoted characters escaped, for matching files.
    pattern: String,
    has_wildcard: bool,
    /// False if it depends on a command's output, or on a variable that the script did not set.
    pub is_known: bool,
}

impl Word {
    pub fn quoted(text: &str) -> Self {
        Self { text: text.into(), pattern: glob::Pattern::escape(text), has_wildcard: false, is_known: true }
    }

    pub fn unknown() -> Self {
        Self::partly("${unknown}", false)
    }

    pub fn partly(text: &str, is_known: bool) -> Self {
        Self { is_known, ..Self::quoted(text) }
    }

    /// Text outside quotes, in which a backslash quotes the next character.
    pub fn bare(typed: &str) -> Self {
        let (mut word, mut characters) = (Self::quoted(""), typed.chars());
        while let Some(character) = characters.next() {
            match character {
                '\\' => word.push(&Self::quoted(
                    &characters.next().filter(|next| *next != '\n').map(String::from).unwrap_or_default(),
                )),
                // With no `globstar`, two stars are one.
                '*' if word.pattern.ends_with('*') => word.text.push('*'),
                _ => {
                    word.has_wildcard |= matches!(character, '*' | '?' | '[');
                    word.text.push(character);
                    word.pattern.push(character);
                }
            }
        }
        word
    }

    pub fn push(&mut self, more: &Self) {
        self.text += &more.text;
        self.pattern += &more.pattern;
        self.has_wildcard |= more.has_wildcard;
        self.is_known &= more.is_known;
    }

    pub fn known(&self) -> Option<&str> {
        self.is_known.then_some(&self.text)
    }

    /// The files that it matches in `folder`, spelled as the shell would pass them; or else itself.
    pub fn matched(self, folder: Option<&Path>) -> Vec<Self> {
        if !(self.has_wildcard && self.is_known) {
            return vec![self];
        }
        let Some(folder) = folder.and_then(Path::to_str) else { return vec![Self::unknown()] };
        let pattern = Path::new(&glob::Pattern::escape(folder)).join(&self.pattern);
        let options = glob::MatchOptions {
            require_literal_leading_dot: !self
                .text
                .rsplit('/')
                .any(|name| name.len() > 1 && name.starts_with('.') && name != ".."),
            ..glob::MatchOptions::new()
        };
        let files = glob::glob_with(&pattern.to_string_lossy(), options).into_iter().flatten().flatten();
        let files: Vec<PathBuf> = files
            .filter(|file| !file.as_os_str().as_encoded_bytes().ends_with(b"."))
            .take(MAX_MATCHES + 1)
            .collect();
        let spelled =
            |file: &PathBuf| Self::quoted(&file.strip_prefix(folder).unwrap_or(file).to_string_lossy());
        match files.len() {
            0 => vec![Self::quoted(&self.text)],
            1..=MAX_MATCHES => files.iter().map(spelled).collect(),
            _ => vec![Self::unknown()],
        }
    }
}

/// A program's arguments, split as `getopt` would.
#[derive(Default)]
pub struct Arguments<'a> {
    /// As `-f` or `--force`, each with its value if it takes one.
    flags: Vec<(String, Option<Word>)>,
    pub operands: Vec<&'a Word>,
    /// How many of the operands came before `--`, if there was one.
    pub before_dashes: Option<usize>,
}

impl<'a> Arguments<'a> {
    /// `value_flags` lists the flags that take a value, such as `"-m --message"`.
    pub fn of(words: &'a [Word], value_flags: &str) -> Self {
        let takes_value = |flag: &str| value_flags.split(' ').any(|known| known == flag);
        let (mut arguments, mut rest) = (Self::default(), words.iter());
        while let Some(word) = rest.next() {
            let part = |text: &str| Word::partly(text, word.is_known);
            match word.text.strip_prefix('-') {
                Some("-") if word.is_known => {
                    arguments.before_dashes = Some(arguments.operands.len());
                    arguments.operands.extend(rest.by_ref());
                }
                None | Some("") => arguments.operands.push(word),
                Some(long) if long.starts_with('-') => {
                    arguments.flags.push(match word.text.split_once('=') {
                        Some((flag, value)) => (flag.into(), Some(part(value))),
                        None => (
                            word.text.clone(),
                            takes_value(&word.text).then(|| rest.next().cloned()).flatten(),
                        ),
                    })
                }
                Some(letters) => {
                    for (at, letter) in
                        letters.char_indices().take_while(|(_, letter)| letter.is_alphanumeric())
                    {
                        let (flag, attached) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
                        if takes_value(&flag) {
                            arguments.flags.push((
                                flag,
                                if attached.is_empty() { rest.next().cloned() } else { Some(part(attached)) },
                            ));
                            break;
                        }
                        arguments.flags.push((flag, None));
                    }
                }
            }
        }
        arguments
    }

    /// Whether any of `names`, such as `"-f --force"`, is given.
    pub fn has(&self, names: &str) -> bool {
        self.count(names) > 0
    }

    pub fn count(&self, names: &str) -> usize {
        self.flags.iter().filter(|(flag, _)| names.split(' ').any(|name| name == flag)).count()
    }

    pub fn values(&self, names: &str) -> Vec<&Word> {
        let given = self.flags.iter().filter(|(flag, _)| names.split(' ').any(|name| name == flag));
        given.filter_map(|(_, value)| value.as_ref()).collect()
    }
}
