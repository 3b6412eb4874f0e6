//! What an agent's settings on this machine say now.

use std::path::PathBuf;

use super::Integration;
use crate::agent::settings::launch::{NAME, is_our_hook, on_path};
use crate::agent::settings::{Scope, json, our_hooks, read};
use crate::checkout::Checkout;
use crate::client::{Address, find, variable};

impl Integration {
    pub(super) fn is_installed(&self) -> bool {
        (self.folder)().is_some_and(|folder| folder.is_dir()) || self.program.and_then(on_path).is_some()
    }

    pub fn hook_files(&self, scope: Scope) -> impl Iterator<Item = PathBuf> {
        self.hooks.iter().filter_map(move |setting| (setting.file)(scope))
    }

    fn hooks_file(&self, scope: Scope) -> Option<PathBuf> {
        self.hook_files(scope).next()
    }

    /// It searches the text and parses nothing, since a project's hook asks this each time that it runs.
    pub fn has_user_hooks(&self) -> bool {
        self.hooks_file(Scope::User(None)).is_some_and(|file| read(&file).lines().any(is_our_hook))
    }

    /// The command of each hook of ours.
    pub fn our_hooks(&self, scope: Scope) -> Vec<String> {
        self.hook_files(scope).flat_map(|file| our_hooks(&file)).collect()
    }

    /// The program that our hooks run, or the MCP server of an agent without hooks. `None` if it is not set up.
    pub fn registered_program(&self, scope: Scope) -> Option<String> {
        if self.hooks.is_empty() {
            let settings = json::read(&read(&(self.server.as_ref()?.file)(scope)?));
            return settings
                .as_object()?
                .values()
                .find_map(|servers| servers[NAME]["command"].as_str())
                .map(String::from);
        }
        // aider reports through git's hook, so finding that hook says nothing of an aider that is not installed.
        if self.uses_git_hook() && self.program.is_some() && !self.is_installed() {
            return None;
        }
        let hooks = self.our_hooks(scope);
        // The first word of the command. Cursor's is wrapped in `{ …; }`.
        shlex::Shlex::new(hooks.iter().find(|command| !command.contains(" --wake"))?).find(|word| word != "{")
    }

    /// Why the agent itself would skip hooks that are registered, and the fix.
    pub fn why_hooks_are_skipped(&self, scope: Scope) -> Option<String> {
        (self.why_skipped)(&self.hooks_file(scope)?, scope)
    }

    /// The file in which AgentMash's own hooks report this agent to the room at `address`.
    pub fn agentmash_hooks(&self, checkout: &Checkout, address: &Address) -> Option<PathBuf> {
        if address.is_local() {
            return None;
        }
        let shared = self.hooks_file(Scope::Project(checkout))?;
        // Claude Code also reads `settings.local.json`, which is not committed.
        let personal = shared.with_extension("local.json");
        let mut files = [shared, personal].into_iter().chain(self.hooks_file(Scope::User(None)));
        let file = files.find(|file| has_agentmash_hooks(&read(file)))?;
        // AgentMash's hooks take their room from the environment, else from the repository's files.
        let is_named_in_files =
            || find::proposal(checkout).ok().flatten().is_some_and(|theirs| theirs.address == *address);
        (variable("ROOM").is_some() || is_named_in_files()).then_some(file)
    }
}

fn has_agentmash_hooks(text: &str) -> bool {
    let is_theirs = |command: &str| command.contains("agentmash/");
    is_theirs(text)
        && json::hook_commands(&json::read(text)).any(|command| is_theirs(command) && !is_our_hook(command))
}
