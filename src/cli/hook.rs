//! `hook`: what agents run.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use super::Misuse;
use crate::agent::hook::{self, Invocation};
use crate::agent::products;

#[derive(clap::Args)]
pub struct Args {
    /// Whose hook this is; `json` is for any other tool
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(products::ALL.iter().map(|agent| agent.name).chain(["json"])))]
    agent: String,
    /// The event, for an agent whose payload does not name it
    event: Option<String>,
    /// This is a project's hook: do nothing if the user has their own
    #[arg(long)]
    project: bool,
    /// Wait for a message to wake an idle agent with, and print it
    #[arg(long)]
    wake: bool,
}

/// Only a person at a terminal gets here.
pub fn run(Args { agent, event, project, wake }: Args) -> anyhow::Result<ExitCode> {
    if agent != "git" && std::io::stdin().is_terminal() {
        let advice = "agents run `hook`, with an event on stdin: `agentmash-tui init` sets that up";
        return Err(Misuse(advice.into()).into());
    }
    Ok(answer(&Invocation { agent: &agent, event: event.as_deref(), from_project: project, wake }))
}

/// Runs the hook, if this process is one. Arguments that it does not know are a newer version's.
pub fn run_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|command| command == "hook")?;
    let arguments: Vec<String> = arguments.map(|argument| argument.to_string_lossy().into_owned()).collect();
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    if has("--help") || has("-h") || std::io::stdin().is_terminal() {
        return None;
    }
    if has(hook::DEFERRED_FLAG) {
        hook::send_deferred();
        return Some(ExitCode::SUCCESS);
    }
    let mut words = arguments.iter().map(String::as_str).filter(|argument| !argument.starts_with('-'));
    let (agent, event) = (words.next().unwrap_or_default(), words.next());
    if agent != "json"
        && let Err(why) = products::parse(agent)
    {
        // The status stays 0, since any other would refuse the tool in some agents.
        let _ =
            writeln!(std::io::stderr(), "agentmash-tui hook: {}, json", crate::protocol::text::inert(&why));
    }
    Some(answer(&Invocation { agent, event, from_project: has("--project"), wake: has("--wake") }))
}

fn answer(invocation: &Invocation) -> ExitCode {
    super::logging::to_file_if_asked();
    // A panic is reported on stderr as usual, but its exit status would refuse the tool in some agents.
    let _ = std::panic::catch_unwind(|| {
        let reply = hook::run(invocation, std::io::stdin().lock());
        if reply.is_none_or(|reply| writeln!(std::io::stdout(), "{reply}").is_ok()) {
            hook::printed();
        }
    });
    ExitCode::SUCCESS
}
