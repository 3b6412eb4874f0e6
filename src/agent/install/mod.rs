//! Registers our hooks and MCP server with each agent, and takes them out again.
//!
//! Only our own entries are ever changed, and nothing is approved on the user's behalf.

mod agents;
mod json;
mod launch;
mod record;
mod settings;

use std::path::{Path, PathBuf};

pub use agents::{Scope, Target};
pub use record::{Rewrite, backups};

use self::launch::{Launch, is_our_hook};
use crate::checkout::Checkout;
use crate::client::{Address, Dirs, connections, find, variable};

/// Connects a repository to a room, and sets up every agent found here, as plain `init` does.
/// Gives the agents that are now set up.
pub fn connect(dirs: &Dirs, checkout: &Checkout, address: &Address) -> anyhow::Result<Vec<Target>> {
    let targets = Target::detected();
    let plan = |target: &Target| plan_setup(dirs, *target, Scope::User(Some(checkout)), None);
    let plans = targets.iter().map(plan).collect::<anyhow::Result<Vec<_>>>()?;
    plans.iter().try_for_each(|plan| apply(dirs, plan))?;
    connections::connect(dirs, checkout, address)?;
    Ok(targets)
}

/// What setting up `target` would write. With `wake` unset, waking stays as it is.
pub fn plan_setup(
    dirs: &Dirs,
    target: Target,
    scope: Scope,
    wake: Option<bool>,
) -> anyhow::Result<Vec<Rewrite>> {
    let wakes = || our_hooks(target, scope).iter().any(|command| command.contains(" --wake"));
    let launch = Launch { wake: wake.unwrap_or_else(wakes), ..launch_for(scope)? };
    target.files(scope, &launch).iter().map(|file| Rewrite::adding(dirs, file, scope)).collect()
}

pub fn plan_removal(dirs: &Dirs, target: Target, scope: Scope) -> anyhow::Result<Vec<Rewrite>> {
    target.files(scope, &launch_for(scope)?).iter().map(|file| Rewrite::removing(dirs, file, scope)).collect()
}

pub fn apply(dirs: &Dirs, plan: &[Rewrite]) -> anyhow::Result<()> {
    plan.iter().try_for_each(|rewrite| rewrite.apply(dirs))?;
    plan.iter().for_each(Rewrite::remove_created_folders);
    Ok(())
}

fn launch_for(scope: Scope) -> anyhow::Result<Launch> {
    match scope {
        Scope::User(_) => Launch::for_user(),
        Scope::Project(_) => Ok(Launch::for_project()),
    }
}

/// A plain search, since a project's hook asks this at every step.
pub fn has_user_hooks(target: Target) -> bool {
    target.hooks_file(Scope::User(None)).is_some_and(|file| read(&file).lines().any(is_our_hook))
}

/// The program that `target`'s hooks of ours run, if it has any.
pub fn registered_program(target: Target, scope: Scope) -> Option<String> {
    let hooks = our_hooks(target, scope);
    shlex::Shlex::new(hooks.iter().find(|command| !command.contains(" --wake"))?).next()
}

/// Whether an agent would find `program`, a path or a name.
pub fn can_run(program: &str) -> bool {
    if program.contains('/') { Path::new(program).is_file() } else { launch::on_path(program).is_some() }
}

/// Why the agent itself would skip hooks that are registered, and the fix.
pub fn why_hooks_are_skipped(target: Target, scope: Scope) -> Option<String> {
    let file = target.hooks_file(scope)?;
    let settings = json::read(&read(&file));
    let is_reviewed = || {
        let config =
            target.hooks_file(Scope::User(None)).map(|hooks| read(&hooks.with_file_name("config.toml")));
        config.is_some_and(|config| config.contains(&*file.to_string_lossy()))
    };
    match target {
        Target::Codex if !is_reviewed() => {
            Some("its hooks are not reviewed yet: start `codex` and accept them".into())
        }
        Target::Git if rustix::fs::access(&file, rustix::fs::Access::EXEC_OK).is_err() => {
            Some(format!("git skips a hook that is not executable: run `chmod +x {}`", file.display()))
        }
        Target::Gemini if settings["hooksConfig"]["enabled"] == false => {
            Some(format!("`hooksConfig.enabled` is false in {}: set it to true", file.display()))
        }
        _ if settings["disableAllHooks"] == true => {
            Some(format!("`disableAllHooks` is set in {}: remove it", file.display()))
        }
        _ => None,
    }
}

/// The agents that AgentMash's own hooks report to the room at `address`, each with the file that says so.
pub fn agentmash_hooks(checkout: &Checkout, address: &Address) -> Vec<(Target, PathBuf)> {
    let found = |target: &Target| Some((*target, agentmash_hooks_of(*target, checkout, address)?));
    Target::ALL.iter().filter_map(found).collect()
}

pub fn agentmash_hooks_of(target: Target, checkout: &Checkout, address: &Address) -> Option<PathBuf> {
    if address.is_local() {
        return None;
    }
    let shared = target.hooks_file(Scope::Project(checkout))?;
    let personal = (target == Target::Claude).then(|| shared.with_file_name("settings.local.json"));
    let mut files = [Some(shared), personal, target.hooks_file(Scope::User(None))].into_iter().flatten();
    let file = files.find(|file| has_agentmash_hooks(&read(file)))?;
    // Theirs take the room from the environment, else from the repository's files.
    let is_proposed =
        || find::proposal(checkout).ok().flatten().is_some_and(|theirs| theirs.address == *address);
    (variable("ROOM").is_some() || is_proposed()).then_some(file)
}

fn has_agentmash_hooks(text: &str) -> bool {
    let is_theirs = |command: &str| command.contains("agentmash/");
    is_theirs(text)
        && json::hook_commands(&json::read(text)).any(|command| is_theirs(command) && !is_our_hook(command))
}

fn our_hooks(target: Target, scope: Scope) -> Vec<String> {
    let text = target.hooks_file(scope).map(|file| read(&file)).unwrap_or_default();
    let settings = json::read(&text);
    let commands: Vec<&str> =
        if target == Target::Git { text.lines().collect() } else { json::hook_commands(&settings).collect() };
    commands.into_iter().filter(|command| is_our_hook(command)).map(String::from).collect()
}

/// Empty for anything but a regular file of text: a repository may hold a link to a device.
fn read(file: &Path) -> String {
    file.is_file().then(|| std::fs::read_to_string(file).ok()).flatten().unwrap_or_default()
}
