//! `uninstall`: undoes `init`.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use super::Misuse;
use super::init::apply_and_print;
use crate::agent::install::{self, Rewrite};
use crate::agent::products::{self, Integration};
use crate::agent::settings::Scope;
use crate::agent::{authority, resend};
use crate::checkout::Checkout;
use crate::client::{Address, Dirs, background, connections, dirs, find};
use crate::kept::{Files, Store};
use crate::protocol::text::{counted, inert};
use crate::scout;

#[derive(clap::Args)]
pub struct Args {
    /// Remove only this agent's entries, and keep the repository connected
    #[arg(long = "agent", value_name = "AGENT", value_parser = products::parse)]
    agents: Vec<&'static Integration>,
    /// Remove only the entries in the repository's own settings files, whoever wrote them
    #[arg(long)]
    project: bool,
    /// Disconnect every repository, not just this one
    #[arg(long, conflicts_with_all = ["agents", "project"])]
    all: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let dirs = Dirs::from_env()?;
    let here = Checkout::discover(Path::new("."));
    if args.project && here.is_none() {
        return Err(Misuse("--project needs a git repository".into()).into());
    }
    if !args.dry_run {
        authority::refuse_agents(&dirs, "take the hooks out")?;
    }
    // Reading it also notes where a repository that has been moved is now.
    let room_here = here.as_ref().and_then(|here| find::for_agent(&dirs, here));
    let out = &mut std::io::stdout().lock();
    let connected = connections::all(&dirs).into_iter().filter_map(|connection| connection.checkout());
    let is_here =
        |checkout: &Checkout| here.as_ref().is_some_and(|here| here.common_dir() == checkout.common_dir());
    let is_partial = args.project || !args.agents.is_empty();
    let (leaving, staying): (Vec<_>, Vec<_>) = connected.partition(|checkout| args.all || is_here(checkout));
    if let Some(outer) = here.as_ref().and_then(Checkout::superproject)
        && room_here.as_ref().is_some_and(|room| room.is_local())
        && leaving.is_empty()
        && !is_partial
    {
        anyhow::bail!(
            "this submodule is connected through {}: run `uninstall` there",
            outer.root().display()
        );
    }
    for checkout in leaving.iter().filter(|_| !is_partial) {
        if !args.dry_run {
            connections::disconnect(&dirs, checkout)?;
        }
        writeln!(
            out,
            "{} {}.",
            if args.dry_run { "Would disconnect" } else { "Disconnected" },
            inert(&checkout.name())
        )?;
    }

    if !is_partial && !args.dry_run {
        stop_sending(&dirs, here.as_ref().filter(|_| !args.all), room_here.as_ref(), args.all)?;
    }

    // A kept version may be the only copy of someone's work, so only a command that says so erases it.
    let is_leaving =
        |files: &Files| leaving.iter().any(|checkout| checkout.common_dir() == files.common_dir());
    if !is_partial && Store::of(&dirs).all_files().iter().any(is_leaving) {
        writeln!(
            out,
            "Kept versions of uncommitted work stay. `agentmash-tui restore --erase` erases them."
        )?;
    }

    let keeps_user_settings = args.project || (!is_partial && !staying.is_empty());
    let checkouts: Vec<&Checkout> =
        here.iter().chain(leaving.iter().filter(|checkout| !is_here(checkout))).collect();
    let mut all_done = true;
    let mut found_any = false;
    for &target in if args.agents.is_empty() { products::ALL } else { &args.agents } {
        for scope in scopes(target, &checkouts, args.project, keeps_user_settings) {
            let plan =
                install::plan_removal(&dirs, target, scope).map(|plan| wanted(plan, scope, args.project));
            found_any |= plan.as_ref().is_ok_and(|plan| !plan.is_empty());
            let verb = if args.dry_run { "would clean" } else { "cleaned" };
            all_done &= apply_and_print(out, &dirs, target, plan, !args.dry_run, [verb, "unchanged"])?;
        }
    }
    if keeps_user_settings && !args.project {
        let others = counted(staying.len(), "other connected project");
        writeln!(out, "Your agents keep their hooks, for {others}. `uninstall --all` removes everything.")?;
    } else if !found_any && all_done {
        writeln!(out, "No agent has entries of ours.")?;
    }
    Ok(ExitCode::from(u8::from(!all_done)))
}

/// Ends what the background process does for one repository or for `all`, and drops what waits to be sent.
/// The next hook of a repository that stays connected starts it again.
fn stop_sending(
    dirs: &Dirs,
    checkout: Option<&Checkout>,
    room: Option<&Address>,
    all: bool,
) -> anyhow::Result<()> {
    if all {
        connections::disconnect_all(dirs)?;
    } else if checkout.is_none() {
        return Ok(());
    }
    scout::dismiss(dirs, checkout);
    background::stop(dirs)?;
    let is_unused = |room: &&Address| connections::all(dirs).iter().all(|other| other.address != **room);
    if all || room.filter(is_unused).is_some() {
        let room = room.filter(|_| !all);
        scout::outbox::discard(dirs, room);
        resend::drop_all(dirs, room);
    }
    let Some(checkout) = checkout.filter(|_| !connections::all(dirs).is_empty()) else {
        return dirs::remove_folder(dirs.cache());
    };
    // The builds of other repositories' checks take long to make again, and one may be running.
    let checks = dirs.cache().join("checks");
    let folders = dirs::entries_of(dirs.cache()).map(|entry| entry.path());
    let own = checks.join(&*checkout.clone_id());
    folders
        .filter(|folder| *folder != checks && folder.is_dir())
        .chain([own])
        .try_for_each(|folder| dirs::remove_folder(&folder))
}

/// A git hook belongs to one repository, though it is in no project file.
fn scopes<'a>(
    target: &Integration,
    checkouts: &[&'a Checkout],
    project_only: bool,
    keeps_user: bool,
) -> Vec<Scope<'a>> {
    let each = checkouts.iter().copied();
    if target.uses_git_hook() {
        return each.filter(|_| !project_only).map(|checkout| Scope::User(Some(checkout))).collect();
    }
    each.map(Scope::Project).chain((!keeps_user).then_some(Scope::User(None))).collect()
}

/// Project files that a teammate committed stay, unless `--project` asks for them.
fn wanted(mut plan: Vec<Rewrite>, scope: Scope, project: bool) -> Vec<Rewrite> {
    let is_ours_to_change = project || matches!(scope, Scope::User(_));
    plan.retain(|rewrite| rewrite.has_backup() || (is_ours_to_change && rewrite.changes_anything()));
    plan
}
