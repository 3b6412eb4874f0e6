//! Reading payloads and writing replies: what several dialects have in common.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::agent::event::edit::{Change, Edit, Replacement};
use crate::agent::event::{Extent, Tool, patch};
use crate::protocol::request::Listeners;

pub const NOBODY: Listeners = Listeners { model: false, person: false };
pub const MODEL: Listeners = Listeners { model: true, person: false };
pub const PERSON: Listeners = Listeners { model: false, person: true };
pub const BOTH: Listeners = Listeners { model: true, person: true };

/// Agents add fields and change their types, so a wrong one reads as missing and spoils no other.
pub trait Fields {
    fn text(&self, key: &str) -> Option<&str>;

    /// The first of `keys` that holds text.
    fn any_text(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.text(key))
    }

    fn owned(&self, key: &str) -> Option<String> {
        self.text(key).map(String::from)
    }

    fn id<T: for<'a> From<&'a str>>(&self, key: &str) -> Option<T> {
        self.text(key).filter(|id| !id.is_empty()).map(T::from)
    }

    /// With no `cwd`, relative paths start where the hook runs.
    fn folder(&self) -> PathBuf {
        self.id("cwd").unwrap_or_else(|| ".".into())
    }
}

impl Fields for Value {
    fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }
}

/// A tool that reads the file at `path`, or the lines of it that `input` asks for.
pub fn read_of(path: Option<&str>, input: &Value) -> Option<Tool> {
    const RANGES: &str =
        "offset limit line_offset n_lines start_line end_line view_range read_range search_query_regex";
    let is_ranged = RANGES.split(' ').any(|key| !input[key].is_null());
    Some(Tool::Read(vec![path?.into()], if is_ranged { Extent::Part } else { Extent::Whole }))
}

/// A tool that changes the file whose path is the argument `key`.
pub fn edit_of(tool: &str, input: &Value, key: &str) -> Option<Tool> {
    Some(Tool::Edit(Edit::of_one(tool, input.text(key)?, change_in(input), None)))
}

/// The `command` in `input` as one script, with the folder under `folder_key` and any wish to run it in the background.
pub fn shell_of(input: &Value, folder_key: Option<&str>) -> Option<Tool> {
    let mut script = input.text("command")?.to_owned();
    if ["run_in_background", "is_background"].iter().any(|key| input[key] == true) {
        script = format!("(\n{script}\n) &");
    }
    if let Some(folder) = folder_key.and_then(|key| input.text(key)).filter(|folder| !folder.is_empty()) {
        script = format!("cd {} && {script}", shlex::try_quote(folder).ok()?);
    }
    Some(Tool::Shell(script))
}

/// Any tool that a dialect has no arm for. Ours have "agentmash" in their names, however an agent joins the words.
pub fn other_tool(name: &str, input: &Value) -> Option<Tool> {
    (!name.contains("agentmash")).then(|| Tool::Mcp { name: name.into(), input: input.clone() })
}

/// What a person typed. Agents put blocks of their own into a prompt, such as the editor's selection, and
/// a message of ours that wakes an agent arrives as a prompt too.
pub fn typed(prompt: &str) -> Option<String> {
    const ADDED: &[&str] = &[
        "ide_selection",
        "ide_opened_file",
        "ide_diagnostics",
        "system-reminder",
        "task-notification",
        "cross-session-message",
        "hook_context",
    ];
    // Codex's editor extension puts the selection first, under headings.
    let request =
        prompt.rsplit_once("## My request for Codex:").filter(|_| prompt.trim_start().starts_with("# "));
    let prompt = request.map_or(prompt, |(_, request)| request);
    let text = ADDED.iter().fold(prompt.to_owned(), |text, tag| without_blocks(&text, tag));
    Some(text.trim().to_owned()).filter(|text| !text.is_empty() && !text.starts_with("[agentmash-tui]"))
}

/// Cuts from the first opening tag to the last closing one, since a selection may itself hold such tags.
fn without_blocks(text: &str, tag: &str) -> String {
    let closing = format!("</{tag}>");
    match (text.find(&format!("<{tag}")), text.rfind(&closing)) {
        (Some(start), Some(end)) if start < end => [&text[..start], &text[end + closing.len()..]].concat(),
        _ => text.into(),
    }
}

pub fn patch_of(tool: &str, text: Option<&str>) -> Option<Tool> {
    Some(Tool::Edit(Edit { tool: tool.into(), files: patch::parse(text?)? }))
}

/// The change in an editing tool's arguments, under the names that agents give them.
pub fn change_in(input: &Value) -> Change {
    let replacement = |edit: &Value| {
        Some(Replacement {
            old: edit.any_text(&["old_string", "old_str", "oldString", "oldText", "old_text"])?.into(),
            new: edit.any_text(&["new_string", "new_str", "newString", "newText", "new_text"])?.into(),
            everywhere: ["replace_all", "replaceAll", "allow_multiple", "change_all"]
                .iter()
                .any(|key| edit[key] == true)
                || edit["expected_replacements"].as_u64() > Some(1),
        })
    };
    let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let replacements = edits.iter().map(replacement).collect::<Option<_>>().map(Change::Replace);
    let written =
        || Some(Change::Write(input.any_text(&["content", "contents", "file_text", "file_content"])?.into()));
    replacements.or_else(written).unwrap_or(Change::Unknown)
}

/// An object of the fields that are set, or `None` when none is.
pub fn object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Option<Value> {
    let set: Map<String, Value> =
        fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
    (!set.is_empty()).then_some(set.into())
}

pub fn text(words: &Option<String>) -> Option<Value> {
    words.as_deref().map(Value::from)
}
