//! `check`

use std::io::IsTerminal;
use std::process::ExitCode;

use serde_json::json;

use super::Misuse;
use super::project::{BaseFlag, Here, print, print_json, with_live_output};
use super::question::confirm;
use crate::agent::authority;
use crate::landing::{CheckResult, Checked, Commands};
use crate::protocol::Branch;
use crate::protocol::text::counted;

const SHOWN_LOG_LINES: usize = 15;

#[derive(clap::Args)]
#[command(after_help = "Exits 0 if the check passes, 1 if it does not, and 2 if it could not be run.")]
pub struct Args {
    /// The branches to merge into the base, uncommitted work included [default: all that merge]
    #[arg(value_name = "BRANCH", conflicts_with = "Settings")]
    branches: Vec<String>,
    #[command(flatten)]
    base: BaseFlag,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Settings (for this clone; nothing is run)")]
struct Settings {
    /// The command that checks the project, such as 'npm test'
    #[arg(long, value_name = "COMMAND")]
    set: Option<String>,
    /// A command to run first, and again when a manifest or lockfile changes; '' for none
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// How long one run may take [default: 1800]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    time_limit: Option<u32>,
    /// Whether an open control room checks by itself when branches change [default: off]
    #[arg(long, value_name = "on|off", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    auto: Option<bool>,
    /// Print the settings
    #[arg(long)]
    show: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // Status 1 means that the check failed, so every error is status 2.
    act(args).map_err(|error| Misuse(format!("{error:#}")).into())
}

fn act(args: Args) -> anyhow::Result<ExitCode> {
    let here = args.base.open()?;
    if args.settings != Settings::default() {
        return configure(&here, args.settings, args.json);
    }
    here.warn_if_unasked();
    if !args.json {
        offer_suggestion(&here)?;
    }
    let branches: Vec<Branch> = args.branches.into_iter().map(Branch::from).collect();
    let checked = with_live_output(|watch| here.project.check(&branches, watch))?;
    if args.json {
        print_json(&as_json(&checked))?
    } else {
        print(lines(&checked))?
    }
    Ok(ExitCode::from(u8::from(!checked.passed())))
}

fn configure(
    Here { project, dirs, .. }: &Here,
    settings: Settings,
    as_json: bool,
) -> anyhow::Result<ExitCode> {
    let mut commands = project.commands()?;
    if settings != (Settings { show: true, ..Settings::default() }) {
        authority::refuse_agents(dirs, "change how this project is checked")?;
        commands = Commands {
            check: settings.set.or(commands.check),
            setup: settings.setup.or(commands.setup).filter(|setup| !setup.is_empty()),
            time_limit_seconds: settings.time_limit.unwrap_or(commands.time_limit_seconds),
            auto: settings.auto.unwrap_or(commands.auto),
        };
        project.set_commands(&commands)?;
    }
    if as_json {
        print_json(&commands)?;
    } else {
        print([
            format!("check       {}", commands.check.as_deref().unwrap_or("(not set)")),
            format!("set-up      {}", commands.setup.as_deref().unwrap_or("(none)")),
            format!("time limit  {} s", commands.time_limit_seconds),
            format!("by itself   {}", if commands.auto { "on" } else { "off" }),
        ])?;
    }
    Ok(ExitCode::SUCCESS)
}

/// With no command yet, a person at a terminal may take the one that the manifests suggest.
pub(super) fn offer_suggestion(Here { project, dirs, .. }: &Here) -> anyhow::Result<()> {
    let commands = project.commands()?;
    let can_ask = commands.check.is_none()
        && std::io::stdin().is_terminal()
        && authority::running_agent(dirs).is_none();
    let Some(suggestion) = project.suggest().filter(|_| can_ask) else { return Ok(()) };
    let setup = commands.setup.or(suggestion.setup);
    let first = setup.as_ref().map(|setup| format!(", after `{setup}`")).unwrap_or_default();
    if confirm(&format!("No check command is set. Use `{}`{first}?", suggestion.check))? {
        project.set_commands(&Commands { check: Some(suggestion.check), setup, ..commands })?;
    }
    Ok(())
}

fn as_json(checked: &Checked) -> serde_json::Value {
    let left_out: Vec<_> =
        checked.left_out.iter().map(|(name, reason)| json!({ "name": name, "reason": reason })).collect();
    json!({
        "passed": checked.passed(),
        "culprits": checked.culprits,
        "log": checked.log,
        "result": checked.result,
        "summary": checked.summary(),
        "base": checked.base,
        "branches": checked.branches,
        "left_out": left_out,
        "runs": checked.runs,
    })
}

fn lines(checked: &Checked) -> Vec<String> {
    let mut lines = vec![String::new()];
    // Narrowing has printed other runs since the one that matters.
    if checked.result == CheckResult::Failed && checked.branches.len() > 1 {
        let log: Vec<&str> = checked.log.lines().collect();
        lines.extend(
            log[log.len().saturating_sub(SHOWN_LOG_LINES)..].iter().map(|line| format!("  | {line}")),
        );
        lines.push(String::new());
    }
    lines.extend(checked.left_out.iter().map(|(name, reason)| format!("Left out {name}: {reason}.")));
    let verdict = if checked.passed() { "Passed" } else { "Not passed" };
    lines.push(format!("{verdict}: {} ({}).", checked.summary(), counted(checked.runs as usize, "run")));
    lines
}
