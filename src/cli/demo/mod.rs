//! `demo`: the control room over a scratch repository, where scripted agents go through the real hooks.

mod agent;
mod history;
mod host;
mod shop;
mod stage;
mod story;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use self::agent::Agent;
use self::stage::Stage;
use super::block_on;
use crate::client::Found;
use crate::tui;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    look: tui::Look,
    /// Be the process of one scripted agent
    #[arg(long, hide = true)]
    host: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.host {
        return host::serve().map(|()| ExitCode::SUCCESS);
    }
    tui::require_terminal()?;
    // From here on a signal only asks us to leave, so that the stage is always cleared.
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
    }
    let stage = Stage::build()?;
    block_on(history::tell(&stage))?;
    if !interrupted.load(Ordering::Relaxed) {
        perform(&stage, args.look)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn perform(stage: &Stage, look: tui::Look) -> anyhow::Result<()> {
    let cast: Vec<Agent> =
        story::CAST.iter().map(|role| Agent::hire(stage, role)).collect::<anyhow::Result<_>>()?;
    std::thread::scope(|scope| {
        // It falls on a panic too, or the scope would wait for the agents for ever.
        let _curtain = Curtain(stage, &cast);
        scope.spawn(|| block_on(stage.follow_room()));
        for agent in &cast {
            scope.spawn(|| agent.play());
        }
        let found = Found { address: stage.address(), connected: true, proposal: None };
        let (checkout, dirs) = (Some(stage.checkout.clone()), stage.dirs.clone());
        tui::run(tui::Options { found, checkout, dirs, look, demo: true })
    })
}

struct Curtain<'a>(&'a Stage, &'a [Agent<'a>]);

impl Drop for Curtain<'_> {
    fn drop(&mut self) {
        self.0.close();
        self.1.iter().for_each(Agent::dismiss);
    }
}
