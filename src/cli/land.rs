//! `land`

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::{anyhow, bail};

use super::check::offer_suggestion;
use super::project::{BaseFlag, Here, print, with_live_output};
use super::question::confirm;
use crate::agent::authority;
use crate::landing::HalfDone;
use crate::protocol::text::listed;
use crate::protocol::{Branch, Merge};

#[derive(clap::Args)]
#[command(after_help = "Nothing is pushed. Exits 1, with nothing changed, if it cannot be done.")]
pub struct Args {
    /// The branch to merge into the base, once the project's check has passed on the result
    #[arg(required_unless_present = "undo")]
    branch: Option<String>,
    /// Land it as one commit
    #[arg(long)]
    squash: bool,
    /// Take the last landing back
    #[arg(long, conflicts_with_all = ["branch", "squash", "remove", "base"])]
    undo: bool,
    /// Land nothing: remove the worktree of a branch that has landed
    #[arg(long, conflicts_with = "squash")]
    remove: bool,
    /// With --remove: do not ask, though ignored files go with it
    #[arg(long, requires = "remove")]
    yes: bool,
    #[command(flatten)]
    base: BaseFlag,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let here = args.base.open()?;
    authority::refuse_agents(&here.dirs, "land a branch, undo a landing or remove a worktree")?;
    let done = match args.branch.as_deref().map(Branch::from) {
        None => undo(&here),
        Some(branch) if args.remove => remove(&here, &branch, args.yes),
        Some(branch) => land(&here, &branch, &args),
    };
    // Whatever refused it, git included, the status is 1.
    let outcome = |error: &anyhow::Error| if error.is::<HalfDone>() { "" } else { ". Nothing was changed." };
    print(done.map_err(|error| anyhow!("{error:#}{}", outcome(&error)))?)?;
    Ok(ExitCode::SUCCESS)
}

fn land(here: &Here, branch: &Branch, args: &Args) -> anyhow::Result<Vec<String>> {
    if let Some(cause) = here.room_failure.as_ref().filter(|_| !args.base.is_given()) {
        bail!("the room could not say which branch is the base ({cause}); name it with --base");
    }
    offer_suggestion(here)?;
    let landed = with_live_output(|watch| here.project.land(branch, args.squash, watch))?;
    let (base, commit) = (&landed.base, &landed.commit);
    let mut lines = vec![format!(
        "Landed {branch} on {base} as {commit:.10}. Nothing was pushed; `agentmash-tui land --undo` takes it back."
    )];
    // The landing is made, whether or not the others can be looked at.
    let pairs = here.project.overview(crate::scout::ask).map(|overview| overview.pairs).unwrap_or_default();
    let behind = pairs
        .iter()
        .filter(|pair| pair.a == *base && pair.b != *base && pair.merge == Merge::Conflict && !pair.stale);
    lines.extend(behind.map(|pair| {
        format!("{} must catch up: it conflicts with {base} in {}.", pair.b, listed(&pair.paths, 5))
    }));
    Ok(lines)
}

fn undo(here: &Here) -> anyhow::Result<Vec<String>> {
    let landed = here.project.undo()?;
    Ok(vec![format!(
        "{} is back at {:.10}. The work that had landed is on {}.",
        landed.base, landed.before, landed.branch
    )])
}

fn remove(
    Here { project, room_failure, .. }: &Here,
    branch: &Branch,
    agreed: bool,
) -> anyhow::Result<Vec<String>> {
    if let Some(cause) = room_failure {
        bail!("the room could not say whether an agent is still working there ({cause})");
    }
    let plan = project.plan_removal(&project.worktree_of(branch)?)?;
    let root = plan.root.display();
    if !plan.ignored.is_empty() {
        print(
            [format!("These ignored files go with {root}:")]
                .into_iter()
                .chain(plan.ignored.iter().map(|name| format!("  {name}"))),
        )?;
    }
    if !agreed && !std::io::stdin().is_terminal() {
        bail!("there is no terminal to ask at; add --yes to remove {root}");
    }
    if !agreed && !confirm(&format!("Remove {root}?"))? {
        bail!("{root} stays");
    }
    project.remove(&plan)?;
    Ok(vec![format!("Removed {root}. The branch {branch} stays.")])
}
