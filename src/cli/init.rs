//! `init`: connects this repository, and sets up the agents on this machine.

use std::io::Write;
use std::iter::repeat;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;

use super::{Misuse, RoomFlags, block_on, printable, question};
use crate::agent::authority;
use crate::agent::install::{self, Rewrite};
use crate::agent::products::{self, Integration, Source};
use crate::agent::settings::Scope;
use crate::checkout::Checkout;
use crate::client::find::Proposal;
use crate::client::{Address, Client, Dirs, Switches, connections, find};
use crate::protocol::Feature;
use crate::protocol::text::inert;

#[derive(Default, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Set up this agent, found here or not: one from --list
    #[arg(long = "agent", value_name = "AGENT", value_parser = products::parse)]
    agents: Vec<&'static Integration>,
    /// List the agents that can be set up, with what each can do
    #[arg(long, exclusive = true)]
    list: bool,
    /// Write the repository's own settings files, for a team to commit, rather than yours
    #[arg(long)]
    project: bool,
    /// Let your messages wake an idle agent, as a first set-up does
    #[arg(long, conflicts_with = "project")]
    wake: bool,
    /// Do not wake idle agents
    #[arg(long, conflicts_with = "wake")]
    no_wake: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, flags: &RoomFlags) -> anyhow::Result<ExitCode> {
    if args.list {
        write!(std::io::stdout(), "{}", products::table())?;
        return Ok(ExitCode::SUCCESS);
    }
    if args.project && args.agents.iter().any(|agent| agent.uses_git_hook()) {
        return Err(
            Misuse("git hooks cannot be committed: run `init --agent git` without --project".into()).into()
        );
    }
    let dirs = Dirs::from_env()?;
    let checkout = Checkout::discover(Path::new("."));
    let checkout =
        checkout.context("this is not a git repository: run `init` in the one that your agents work on")?;
    checkout.require_git()?;
    let found = find::for_person(&dirs, flags.url.as_deref(), flags.room.as_deref(), Some(&checkout))?;
    let mut address = found.address.clone();
    let mut declined = None;
    if let Some(proposal) = &found.proposal {
        if !args.dry_run && question::accepts(&dirs, proposal, "Connect to it?")? {
            address = proposal.address.clone();
        } else {
            declined = Some(proposal);
            if !found.connected {
                address = Address::local(&checkout);
            }
        }
    }
    if !args.dry_run {
        let before = connections::of(&dirs, &checkout)?.map(|connection| connection.address);
        if before.map_or(!address.is_local(), |before| before != address) {
            authority::refuse_agents(&dirs, "choose a repository's room")?;
        }
        connections::connect(&dirs, &checkout, &address)?;
        if !address.is_local() && !Switches::load(Some(&checkout)).disabled {
            let _ = crate::scout::watch(&dirs, &checkout, &address);
        }
    }
    let out = &mut std::io::stdout().lock();
    let verb = if args.dry_run { "Would connect" } else { "Connected" };
    writeln!(out, "{verb} {} to {}.", inert(&checkout.name()), address.phrase())?;
    if let Some(Proposal { file, address }) = declined {
        let room = inert(&address.phrase());
        writeln!(
            out,
            "Its {file} names {room}, which gets nothing. To connect to that, give --room its link."
        )?;
    }
    writeln!(out)?;

    let scope = if args.project { Scope::Project(&checkout) } else { Scope::User(Some(&checkout)) };
    let wake = (args.wake || args.no_wake).then_some(args.wake);
    let targets = if args.agents.is_empty() { products::detected() } else { args.agents.clone() };
    let mut ready = Vec::new();
    for &target in &targets {
        let plan = install::plan_setup(&dirs, target, scope, wake);
        let verbs = if args.dry_run { ["would write", "up to date"] } else { ["wrote", "up to date"] };
        if apply_and_print(out, &dirs, target, plan, !args.dry_run, verbs)? {
            ready.push(target);
        }
    }
    if targets.is_empty() {
        writeln!(out, "No agent was found here. Name one: agentmash-tui init --agent claude")?;
    } else if !args.dry_run && !ready.is_empty() {
        explain(out, &dirs, &checkout, &address, scope, &ready)?;
    }
    Ok(ExitCode::from(u8::from(ready.len() < targets.len())))
}

/// Applies one agent's plan if `for_real`, and prints a line for each file with the verb for a
/// changed or an unchanged one. Says whether all went well.
pub(super) fn apply_and_print(
    out: &mut impl Write,
    dirs: &Dirs,
    target: &Integration,
    plan: anyhow::Result<Vec<Rewrite>>,
    for_real: bool,
    [changed, unchanged]: [&str; 2],
) -> std::io::Result<bool> {
    let applied =
        plan.and_then(|plan| if for_real { install::apply(dirs, &plan).map(|()| plan) } else { Ok(plan) });
    match &applied {
        Ok(plan) => plan.iter().try_for_each(|rewrite| {
            let verb = if rewrite.changes_anything() { changed } else { unchanged };
            writeln!(
                out,
                "  {:<12} {verb:<12} {} ({})",
                target.title,
                dirs.short_path(&rewrite.path),
                rewrite.purpose
            )
        })?,
        Err(error) => {
            writeln!(std::io::stderr(), "  {:<12} {}", target.title, printable(&format!("{error:#}")))?
        }
    }
    Ok(applied.is_ok())
}

/// Prints what the person should expect from now on.
fn explain(
    out: &mut impl Write,
    dirs: &Dirs,
    checkout: &Checkout,
    address: &Address,
    scope: Scope,
    ready: &[&Integration],
) -> anyhow::Result<()> {
    let switches = Switches::load(Some(checkout));
    let client =
        Client::for_agent(dirs, address.clone()).with_timeout(switches.mcp_timeout.max(switches.timeout));
    match block_on(async { Ok(client.info().await) })? {
        Ok(info) if !info.kind.has(Feature::Gate) => {
            writeln!(out, "\nThis is an AgentMash room: agents get advice, and no edit waits.")?;
        }
        Ok(_) => writeln!(
            out,
            "\nUnless the room's mode is `advise`, an edit now waits up to {} s while another\n\
             agent is editing that file in the same checkout, or has just changed the\n\
             signature that it touches on the same branch. The control room asks who goes first.",
            switches.wait.as_secs(),
        )?,
        Err(failure) => writeln!(
            out,
            "\nFor now {failure}.\nAgents work on unchecked until it answers: `agentmash-tui doctor` says what to do."
        )?,
    }
    if ready.iter().any(|target| !target.questions.is_empty()) {
        writeln!(out, "\nNothing was approved on your behalf. Each agent will still ask you:")?;
    }
    for target in ready {
        for (title, question) in [target.title].into_iter().chain(repeat("")).zip(target.questions) {
            writeln!(out, "  {title:<12} {question}")?;
        }
    }
    let untried = ready.iter().filter(|target| matches!(target.source, Source::ReadFrom(_)));
    let untried: Vec<&str> = untried.map(|target| target.title).collect();
    if !untried.is_empty() {
        writeln!(
            out,
            "\nSet up from their makers' references, and never run by our tests: {}.",
            untried.join(", ")
        )?;
    }
    for target in ready {
        if let Some(why) = target.why_hooks_are_skipped(scope) {
            writeln!(out, "\n{} will not report yet: {}.", target.title, inert(&why))?;
        }
    }
    for (target, file) in products::agentmash_hooks(checkout, address) {
        let (agent, file) = (target.title, dirs.short_path(&file));
        writeln!(
            out,
            "\nAgentMash's own hooks in {file} report {agent} to this room, so ours stay silent there."
        )?;
    }
    writeln!(out, "\nRestart any agent that is running. Then open the control room: agentmash-tui")?;
    Ok(writeln!(
        out,
        "To undo this: agentmash-tui uninstall\nBackups are in {}.",
        dirs.short_path(&install::backups(dirs))
    )?)
}
