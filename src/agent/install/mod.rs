//! Registers our hooks and MCP server with each agent, and takes them out again.
//!
//! Invariant: only our own entries are ever changed, and nothing is approved on the user's behalf.
//!
//! Example: `plan_setup` for Codex gives a `Rewrite` each for `hooks.json` and `config.toml`, and `apply`
//! backs both up and writes them. `plan_removal` later gives the backups, if the files are unchanged.

mod record;

pub use record::{Rewrite, backups};

use super::products::{self, Integration};
use super::settings::Scope;
use super::settings::launch::Launch;
use crate::checkout::Checkout;
use crate::client::{Address, Dirs, connections};

/// Connects a repository to a room, and sets up every agent found here, as plain `init` does.
/// Gives the agents that are now set up.
pub fn connect(
    dirs: &Dirs,
    checkout: &Checkout,
    address: &Address,
) -> anyhow::Result<Vec<&'static Integration>> {
    let targets = products::detected();
    let plan = |target: &&Integration| plan_setup(dirs, target, Scope::User(Some(checkout)), None);
    let plans = targets.iter().map(plan).collect::<anyhow::Result<Vec<_>>>()?;
    plans.iter().try_for_each(|plan| apply(dirs, plan))?;
    connections::connect(dirs, checkout, address)?;
    Ok(targets)
}

/// What setting up `target` would write. With `wake` unset, waking stays as it is, and is on in a
/// user's first set-up.
pub fn plan_setup(
    dirs: &Dirs,
    target: &Integration,
    scope: Scope,
    wake: Option<bool>,
) -> anyhow::Result<Vec<Rewrite>> {
    let wakes = || match &target.our_hooks(scope)[..] {
        [] => matches!(scope, Scope::User(_)),
        commands => commands.iter().any(|command| command.contains(" --wake")),
    };
    let launch = Launch { wake: wake.unwrap_or_else(wakes), ..launch_for(target, scope)? };
    target.files(scope, &launch).iter().map(|file| Rewrite::adding(dirs, file, scope)).collect()
}

pub fn plan_removal(dirs: &Dirs, target: &Integration, scope: Scope) -> anyhow::Result<Vec<Rewrite>> {
    target
        .files(scope, &launch_for(target, scope)?)
        .iter()
        .map(|file| Rewrite::removing(dirs, file, scope))
        .collect()
}

pub fn apply(dirs: &Dirs, plan: &[Rewrite]) -> anyhow::Result<()> {
    plan.iter().try_for_each(|rewrite| rewrite.apply(dirs))?;
    plan.iter().for_each(Rewrite::remove_created_folders);
    Ok(())
}

fn launch_for(target: &Integration, scope: Scope) -> anyhow::Result<Launch> {
    match scope {
        // With `core.hooksPath`, a git hook may be a file that the team shares: no place for this user's path.
        Scope::User(Some(checkout)) if target.uses_git_hook() && is_in_work_tree(target, checkout) => {
            Ok(Launch { for_project: false, ..Launch::for_project() })
        }
        Scope::User(_) => Launch::for_user(),
        Scope::Project(_) => Ok(Launch::for_project()),
    }
}

fn is_in_work_tree(target: &Integration, checkout: &Checkout) -> bool {
    let mut files = target.hook_files(Scope::User(Some(checkout)));
    files.any(|file| file.starts_with(checkout.root()) && !file.starts_with(checkout.common_dir()))
}
