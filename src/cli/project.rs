//! What `branches`, `check` and `land` share: the clone, what its room knows of it, and live output.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Context;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::checkout::Checkout;
use crate::client::{Client, Switches, find};
use crate::landing::{Project, Watch};
use crate::machine::Dirs;
use crate::protocol::text::inert;
use crate::protocol::{Branch, Rows};

const ROOM_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct BaseFlag {
    /// The branch that work lands on [default: the room's base, or the default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
}

/// The clone that the command is run in.
pub struct Here {
    pub project: Project,
    pub dirs: Dirs,
    /// Why the room that this clone is connected to could not be asked for its base and its agents.
    pub room_failure: Option<String>,
}

impl BaseFlag {
    /// It works without a room too: then no agents are known, and the base is the default branch.
    pub fn open(&self) -> anyhow::Result<Here> {
        let dirs = Dirs::from_env()?;
        let checkout =
            Checkout::discover(&std::env::current_dir()?).context("run this inside a git repository")?;
        let switches = Switches::load(Some(&checkout));
        let (rows, room_failure) =
            match find::for_agent(&dirs, Some(&checkout)).filter(|_| !switches.disabled) {
                None => (Rows::default(), None),
                Some(address) => {
                    let client = Client::for_person(&dirs, address).with_checkout(Some(checkout.clone()));
                    let client = client.with_timeout(ROOM_TIMEOUT.max(switches.timeout));
                    match super::block_on(async { Ok(client.snapshot().await) })? {
                        Ok(room) => (room.rows, None),
                        Err(failure) => (Rows::default(), Some(failure.to_string())),
                    }
                }
            };
        let project = Project::new(&dirs, &checkout, &rows).with_base(self.base.as_deref().map(Branch::from));
        Ok(Here { project, dirs, room_failure })
    }

    pub fn is_given(&self) -> bool {
        self.base.is_some()
    }
}

impl Here {
    pub fn warn_if_unasked(&self) {
        if let Some(cause) = &self.room_failure {
            let _ = writeln!(
                std::io::stderr(),
                "agentmash-tui: the room's base, agents and merge orders are left out: {}",
                inert(cause)
            );
        }
    }
}

/// Runs `work` with its output on stderr. Ctrl-C stops the command that it runs, and lets it end in order.
pub fn with_live_output<T>(work: impl FnOnce(&mut Watch) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, stop.clone())?;
    }
    let mut on_line = |line: &str| drop(std::io::stderr().write_all(format!("{line}\n").as_bytes()));
    work(&mut Watch { on_line: &mut on_line, stop: &stop })
}

pub fn print(lines: impl IntoIterator<Item = String>) -> std::io::Result<()> {
    let text: String = lines.into_iter().map(|line| inert(&line).trim_end().to_owned() + "\n").collect();
    // The exit status is the verdict, so a closed pipe must not turn it into a success.
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Lines of JSON are printed as they are: it has escaped what a terminal would act on.
pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{}", serde_json::to_string(value)?) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
