//! A script as the simple commands that it would run, each with its folder and its expanded words.
//!
//! It runs nothing. Both arms of a condition count, and so does the body of a function.

mod expand;
mod follow;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser};

use super::word::Word;

const MAX_BYTES: usize = 2 << 20;
const MAX_DEPTH: usize = 60;
/// Loops multiply commands, and braces words.
const MAX_STEPS: usize = 20_000;
const MAX_WORDS: usize = 200;
const MAX_VARIABLE_BYTES: usize = 8 << 10;

/// Where a command runs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Folder {
    /// The last one that could be worked out.
    pub path: PathBuf,
    pub is_known: bool,
}

impl Folder {
    pub fn known(&self) -> Option<&Path> {
        self.is_known.then_some(&self.path)
    }

    pub fn file(&self, word: &Word) -> Option<PathBuf> {
        let path = Path::new(word.known().filter(|text| !text.is_empty())?);
        (self.is_known || path.is_absolute()).then(|| self.path.join(path))
    }

    pub fn enter(&self, word: &Word) -> Self {
        let known = self.file(word).map(|path| Self { path, is_known: true });
        known.unwrap_or_else(|| Self { is_known: false, ..self.clone() })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    pub file: Word,
    pub appends: bool,
    /// It takes what the command prints, and not its errors.
    pub is_stdout: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SimpleCommand {
    /// Its bare name, behind any wrapper such as `sudo`. Empty for a line that only redirects or assigns.
    pub program: String,
    pub arguments: Vec<Word>,
    /// Every word as it was typed. Empty for a loop's later rounds, and inside `$(…)`.
    pub typed: Vec<String>,
    pub folder: Folder,
    pub outputs: Vec<Output>,
    /// A here-document.
    pub input: Option<Word>,
    /// What joins it to the next command: `|`, `&&`, `||`, `&` or `;`.
    pub joint: &'static str,
    /// What it prints goes into a variable or a file, by way of the construct around it.
    pub is_captured: bool,
}

#[derive(Debug, Default)]
pub struct Script {
    pub commands: Vec<SimpleCommand>,
    /// Part of it could not be read, or is past a limit.
    pub is_partial: bool,
}

/// What a subshell inherits, and cannot change for its parent.
#[derive(Clone, Default)]
struct Scope {
    folder: Folder,
    previous: Folder,
    pushed: Vec<Folder>,
    variables: HashMap<String, Word>,
    is_captured: bool,
    is_untyped: bool,
}

struct Reader {
    script: Script,
    scope: Scope,
    depth: usize,
    steps: usize,
}

impl Script {
    /// With no `folder`, no file is looked at.
    pub fn read(text: &str, folder: Option<&Path>) -> Self {
        let folder = Folder { path: folder.unwrap_or(Path::new("")).into(), is_known: folder.is_some() };
        let home = std::env::var("HOME").ok().map(|home| ("HOME".to_owned(), Word::quoted(&home)));
        let scope = Scope { folder, variables: home.into_iter().collect(), ..Scope::default() };
        let mut reader = Reader { script: Self::default(), scope, depth: 0, steps: 0 };
        reader.source(text);
        reader.script
    }
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

fn fields<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

fn text_of<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

impl Reader {
    fn source(&mut self, source: &str) {
        let mut parser = Parser::new();
        let is_ready =
            source.len() <= MAX_BYTES && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        match is_ready.then(|| parser.parse(source, None)).flatten() {
            Some(tree) => {
                self.script.is_partial |= tree.root_node().has_error();
                self.statement(tree.root_node(), source, &[]);
            }
            None => self.script.is_partial = true,
        }
    }

    fn in_subshell(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        read(self);
        self.scope = outer;
    }

    /// The grammar hangs the `redirects` of a last command on the list or pipeline around it.
    fn statement(&mut self, node: Node, source: &str, redirects: &[Node]) {
        self.steps += 1;
        if self.depth > MAX_DEPTH || self.steps > MAX_STEPS {
            self.script.is_partial = true;
            return;
        }
        self.depth += 1;
        match node.kind() {
            "command" => self.command(Some(node), source, &[&fields(node, "redirect"), redirects].concat()),
            "redirected_statement" => {
                let own: Vec<Node> =
                    children(node).into_iter().filter(|child| child.kind().ends_with("_redirect")).collect();
                match node.child_by_field_name("body") {
                    Some(body) => self.statement(body, source, &[&own, redirects].concat()),
                    None => self.command(None, source, &[&own, redirects].concat()),
                }
            }
            "list" | "pipeline" | "negated_command" => self.chain(node, source, redirects),
            _ if !redirects.is_empty() => {
                self.command(None, source, redirects);
                let was_captured = std::mem::replace(&mut self.scope.is_captured, true);
                self.statement(node, source, &[]);
                self.scope.is_captured = was_captured;
            }
            "subshell" => self.in_subshell(|reader| reader.all_of(node, source)),
            "command_substitution" | "process_substitution" => self.in_subshell(|reader| {
                (reader.scope.is_captured, reader.scope.is_untyped) = (true, true);
                reader.all_of(node, source);
            }),
            "variable_assignment" => self.assign(node, source),
            "for_statement" => self.each_round(node, source),
            "&&" => self.join("&&"),
            "||" => self.join("||"),
            "|" | "|&" => self.join("|"),
            "&" => self.join("&"),
            _ => self.all_of(node, source),
        }
        self.depth -= 1;
    }

    fn all_of(&mut self, node: Node, source: &str) {
        children(node).into_iter().for_each(|child| self.statement(child, source, &[]));
    }

    fn join(&mut self, joint: &'static str) {
        if let Some(last) = self.script.commands.last_mut() {
            last.joint = joint;
        }
    }

    /// `a && b && c` nests to the left, as deeply as it is long.
    fn chain(&mut self, mut node: Node, source: &str, redirects: &[Node]) {
        let is_piped = node.kind() == "pipeline";
        let mut backwards = Vec::new();
        loop {
            backwards.extend(children(node).into_iter().rev());
            match backwards.pop_if(|first| first.kind() == "list") {
                Some(first) => node = first,
                None => break,
            }
        }
        for (remaining, part) in backwards.into_iter().enumerate().rev() {
            let read = |reader: &mut Self| {
                reader.statement(part, source, if remaining == 0 { redirects } else { &[] })
            };
            if is_piped { self.in_subshell(read) } else { read(self) }
        }
    }

    fn assign(&mut self, node: Node, source: &str) {
        let value =
            node.child_by_field_name("value").map_or(Word::quoted(""), |value| self.word(value, source));
        let name =
            node.child_by_field_name("name").map(|name| text_of(name, source).into()).unwrap_or_default();
        self.scope
            .variables
            .insert(name, if value.text.len() > MAX_VARIABLE_BYTES { Word::unknown() } else { value });
    }

    fn each_round(&mut self, node: Node, source: &str) {
        let mut values: Vec<Word> =
            fields(node, "value").into_iter().flat_map(|value| self.words(value, source)).collect();
        if values.is_empty() || values.len() > MAX_WORDS {
            values = vec![Word::unknown()];
        }
        let (name, was_untyped) = (node.child_by_field_name("variable"), self.scope.is_untyped);
        for value in values {
            self.scope.variables.extend(name.map(|name| (text_of(name, source).into(), value)));
            fields(node, "body").into_iter().for_each(|body| self.statement(body, source, &[]));
            self.scope.is_untyped = true;
        }
        self.scope.is_untyped = was_untyped;
    }

    fn command(&mut self, node: Option<Node>, source: &str, redirects: &[Node]) {
        let mut simple = SimpleCommand {
            folder: self.scope.folder.clone(),
            joint: ";",
            is_captured: self.scope.is_captured,
            ..SimpleCommand::default()
        };
        let mut parts: Vec<Node> =
            node.into_iter().flat_map(children).filter(|part| !part.kind().ends_with("_redirect")).collect();
        let nested = redirects.iter().flat_map(|redirect| fields(*redirect, "redirect"));
        for redirect in redirects.iter().copied().chain(nested) {
            parts.extend(self.redirect(redirect, source, &mut simple));
        }
        let mut words = Vec::new();
        for part in parts {
            simple.typed.extend((!self.scope.is_untyped).then(|| text_of(part, source).to_owned()));
            match part.kind() {
                "variable_assignment" => self.in_subshell(|reader| reader.assign(part, source)),
                "subshell" => self.statement(part, source, &[]),
                _ => words.extend(self.words(part, source)),
            }
        }
        self.follow(simple, &words);
        redirects
            .iter()
            .filter(|it| it.kind() == "heredoc_redirect")
            .for_each(|it| self.rest_of_line(*it, source));
    }

    /// Gives the words after the file's name, which are the command's arguments.
    fn redirect<'a>(&mut self, node: Node<'a>, source: &str, simple: &mut SimpleCommand) -> Vec<Node<'a>> {
        let operator = children(node)
            .into_iter()
            .find(|child| !child.is_named())
            .map_or("", |child| text_of(child, source));
        let targets = fields(node, "destination");
        match (node.kind(), targets.split_first()) {
            ("heredoc_redirect", _) => {
                simple.input = Some(self.here_document(node, source, operator == "<<-"))
            }
            ("herestring_redirect", _) => {
                simple.input = children(node).pop().map(|text| self.word(text, source)).map(|mut text| {
                    text.push(&Word::quoted("\n"));
                    text
                })
            }
            (_, Some((target, arguments))) => {
                let is_stdout =
                    node.child_by_field_name("descriptor").is_none_or(|it| text_of(it, source) == "1");
                let file = self.word(*target, source);
                let is_descriptor = operator == ">&" && (file.text == "-" || file.text.parse::<u8>().is_ok());
                if operator.contains('>') && !is_descriptor {
                    simple.outputs.push(Output { file, appends: operator.contains(">>"), is_stdout });
                }
                return arguments.into();
            }
            _ => {}
        }
        Vec::new()
    }

    fn here_document(&mut self, node: Node, source: &str, strips_tabs: bool) -> Word {
        let part = |kind: &str| children(node).into_iter().find(|child| child.kind() == kind);
        let is_quoted =
            part("heredoc_start").is_some_and(|start| text_of(start, source).contains(['\'', '"', '\\']));
        part("heredoc_body").into_iter().for_each(|body| self.all_of(body, source));
        // The body's own node leaves out the space that it starts with.
        let text = || {
            let header = part("heredoc_body").or(part("heredoc_end"))?.prev_sibling()?;
            let lines = source.get(header.end_byte()..part("heredoc_end")?.start_byte())?.split_once('\n')?.1;
            let lines = lines.split_inclusive('\n').filter(|line| line.ends_with('\n'));
            Some(
                lines
                    .map(|line| if strips_tabs { line.trim_start_matches('\t') } else { line })
                    .collect::<String>(),
            )
        };
        let word = |text: String| Word::partly(&text, is_quoted || !text.contains(['$', '`', '\\']));
        text().map_or(Word::unknown(), word)
    }

    /// What follows `<<EOF` on its line is inside that redirect's node.
    fn rest_of_line(&mut self, redirect: Node, source: &str) {
        for child in children(redirect) {
            if child.is_error() {
                return self.source(
                    source.get(child.end_byte()..).and_then(|rest| rest.lines().next()).unwrap_or_default(),
                );
            }
            if !(child.kind().starts_with("heredoc") || child.kind().ends_with("_redirect")) {
                self.statement(child, source, &[]);
            }
        }
    }
}
