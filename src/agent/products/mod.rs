//! The agent programs that we work with. Each has one file here, and one line in [`ALL`].
//!
//! Invariant: nothing outside this folder knows an agent's JSON, settings files or limits.
//!
//! Example: `gemini.rs` says that its hooks go in `~/.gemini/settings.json`, that `BeforeTool` with
//! `replace` is an edit about to be made, and that a refusal is `{"decision": "deny", …}`. With that,
//! `init`, `uninstall`, `doctor`, `hook` and the MCP server all know Gemini CLI.

mod aider;
mod amp;
mod auggie;
mod claude;
mod claude_format;
mod cline;
mod codex;
mod continue_dev;
mod copilot;
mod cursor;
mod droid;
mod entries;
mod fields;
mod gemini;
mod git;
mod installed;
mod json;
mod kimi;
pub mod mcp_writes;
mod opencode;
mod pi;
mod plugins;
mod qwen;
mod table;
mod zed;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use self::fields::Fields;
pub use self::table::table;
use super::event::{HookInput, Reply};
use super::settings::launch::Launch;
use super::settings::{Part, Scope, SettingsFile};
use crate::checkout::Checkout;
use crate::client::Address;
use crate::protocol::Product;
use crate::protocol::request::Listeners;

/// The registry, in the order in which `init` and `doctor` list it.
pub static ALL: &[&Integration] = &[
    &claude::CLAUDE,
    &codex::CODEX,
    &gemini::GEMINI,
    &copilot::COPILOT,
    &opencode::OPENCODE,
    &opencode::KILO,
    &pi::PI,
    &qwen::QWEN,
    &cline::CLINE,
    &kimi::KIMI,
    &droid::DROID,
    &cursor::CURSOR,
    &amp::AMP,
    &auggie::AUGGIE,
    &zed::ZED,
    &continue_dev::CONTINUE,
    &aider::AIDER,
    &git::GIT,
];

/// All that we know of one program.
pub struct Integration {
    /// For `--agent` and `hook`, and its product in a room.
    pub name: &'static str,
    pub title: &'static str,
    /// Its user-level settings. With this folder it counts as installed.
    folder: fn() -> Option<PathBuf>,
    /// With this on `PATH` it does too. `None` where unrelated programs go by the same name.
    program: Option<&'static str>,
    pub source: Source,
    abilities: &'static [Ability],
    /// What it will still ask its person, since we approve nothing for them.
    pub questions: &'static [&'static str],
    hooks: &'static [Setting],
    server: Option<Setting>,
    /// How long an MCP tool may take before the agent gives up on it.
    pub longest_tool_call: Duration,
    /// Why it would skip the hooks that are registered in this file, and the fix.
    why_skipped: fn(&Path, Scope) -> Option<String>,
    dialect: Option<Dialect>,
}

/// What an entry leaves out: no settings, hooks or MCP server.
const DEFAULTS: Integration = Integration {
    name: "",
    title: "",
    folder: || None,
    program: None,
    source: Source::ReadFrom("its manual"),
    abilities: &[],
    questions: &[],
    hooks: &[],
    server: None,
    longest_tool_call: Duration::MAX,
    why_skipped: |_, _| None,
    dialect: None,
};

/// Where the facts in an entry come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The tests run the real program, at these versions.
    TestedWith(&'static str),
    /// It has never been run with our entries, which follow this document or package.
    ReadFrom(&'static str),
}

/// What an agent's hooks allow. The conformance tests hold each entry to what it claims.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Ability {
    /// An edit can wait and be refused, and the model is told why.
    Gate,
    /// A hook can add text for the model to a prompt.
    HearsAtPrompts,
    /// Likewise to the result of a tool.
    HearsAfterTools,
    /// A note can be shown to its person.
    ShowsNotes,
    /// A message can start a turn while it is idle.
    Wakes,
    /// It has no hooks of its own, and git's hook reports its commits.
    Commits,
}

/// Something that `init` writes, and the file that it goes in.
struct Setting {
    file: fn(Scope) -> Option<PathBuf>,
    part: fn(&Launch) -> Part,
}

/// How an agent talks to its hooks. Each function takes the agent's own name for the event.
pub struct Dialect {
    /// `None` for an event that means nothing to a room, or a payload that is not this agent's.
    pub decode: fn(&str, &Value) -> Option<HookInput>,
    /// Who hears a reply that refuses nothing.
    pub listeners: fn(&str) -> Listeners,
    /// `None` prints nothing.
    pub encode: fn(&str, &Reply) -> Option<Value>,
    /// After an edit it sends the file's earlier text, so the hook before the edit need not leave a note.
    sends_original: bool,
}

pub fn named(name: &str) -> Option<&'static Integration> {
    ALL.iter().copied().find(|integration| integration.name == name)
}

/// For `--agent`.
pub fn parse(name: &str) -> Result<&'static Integration, String> {
    let names = || ALL.iter().map(|integration| integration.name).collect::<Vec<_>>().join(", ");
    named(name).ok_or_else(|| format!("`{name}` is not one of: {}", names()))
}

/// The agents that are installed on this machine.
pub fn detected() -> Vec<&'static Integration> {
    ALL.iter().copied().filter(|integration| integration.is_installed()).collect()
}

/// The agents that AgentMash's own hooks report to the room at `address`, each with the file that says so.
pub fn agentmash_hooks(checkout: &Checkout, address: &Address) -> Vec<(&'static Integration, PathBuf)> {
    ALL.iter().filter_map(|agent| Some((*agent, agent.agentmash_hooks(checkout, address)?))).collect()
}

/// The product that `hook NAME` reports as, and how it talks.
pub fn dialect(name: &str, payload: &Value) -> Option<(Product, &'static Dialect)> {
    match name {
        "json" => Some((json::product(payload), &json::DIALECT)),
        _ => Some((name.into(), named(name)?.dialect.as_ref()?)),
    }
}

/// The agent's own name for the event, where its payload gives one.
pub fn event_name(payload: &Value) -> Option<&str> {
    payload.any_text(&["hook_event_name", "event"])
}

/// The product behind an MCP client, from the name that the client gives itself.
pub fn of_mcp_client(client: &str) -> Product {
    let client = client.to_lowercase();
    let is_named = |name| client.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
    let found = ALL.iter().find(|agent| agent.server.is_some() && is_named(agent.name));
    found.map(|agent| agent.name.into()).unwrap_or_default()
}

/// The agent that made a commit, from its author's name and its `Co-authored-by` trailers.
pub fn of_commit(authors: &str) -> Option<Product> {
    aider::has_signed(authors).then(|| aider::AIDER.name.into())
}

impl Integration {
    /// Its hook is git's, which belongs to one repository, and cannot be committed.
    pub fn uses_git_hook(&self) -> bool {
        self.abilities.contains(&Ability::Commits)
    }

    pub fn sends_original(&self) -> bool {
        self.dialect.as_ref().is_some_and(|dialect| dialect.sends_original)
    }

    /// The file with the hooks comes first.
    pub fn files(&self, scope: Scope, launch: &Launch) -> Vec<SettingsFile> {
        let mut files: Vec<SettingsFile> = Vec::new();
        for setting in self.hooks.iter().chain(&self.server) {
            let Some(path) = (setting.file)(scope) else { continue };
            match files.last_mut().filter(|file| file.path == path) {
                Some(file) => file.parts.push((setting.part)(launch)),
                None => files.push(SettingsFile { path, parts: vec![(setting.part)(launch)] }),
            }
        }
        files
    }
}

impl PartialEq for Integration {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Integration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

#[cfg(test)]
mod tests;
