//! Arguments, and a thin file per command.
//!
//! A command's file declares its flags, calls the module that does the work, and prints. An error that is a [`Misuse`]
//! exits 2 and any other exits 1: `digest --since 3x` is the first kind, a room that cannot be reached the second.

mod branches;
mod check;
mod completions;
mod control_room;
mod decide;
mod demo;
mod digest;
mod doctor;
mod hook;
mod init;
mod join;
mod land;
mod logging;
mod login;
mod logout;
mod mcp;
mod project;
mod question;
mod queue;
mod radar;
mod restore;
mod room;
mod serve;
mod status;
mod status_all;
mod symbols;
mod table;
mod uninstall;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use self::logging::Log;
use crate::checkout::{self, Checkout, GitError};
use crate::client::{Client, Dirs, Found, Snapshot, Switches, find};
use crate::health::{Checkup, Finding, Grade};
use crate::protocol::secrets;

/// A control room for coding agents that share a repository.
///
/// With no command, it opens the control room of the repository you are in.
#[derive(Parser)]
#[command(name = "agentmash-tui", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    control_room: control_room::Args,
    #[command(flatten)]
    room: RoomFlags,
}

/// Names a room, ahead of the environment and the repository's own.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Which room")]
struct RoomFlags {
    /// The room's server
    #[arg(long, global = true, value_name = "URL")]
    url: Option<String>,
    /// The room's key or link, or `local`
    #[arg(long, global = true, value_name = "KEY")]
    room: Option<String>,
}

/// Stands in the control room's arguments for a value that holds a key.
const HIDDEN: &str = "[hidden]";

/// The room that a command is about, and the checkout that it is run in.
struct Opened {
    dirs: Dirs,
    checkout: Option<Checkout>,
    found: Found,
}

impl RoomFlags {
    fn checked(self) -> Result<Self, Misuse> {
        let [url, room] =
            [&self.url, &self.room].map(|value| value.as_deref().filter(|value| *value != HIDDEN));
        let spelling = find::check_spelling(url, room);
        spelling.map(|()| self).map_err(|error| Misuse(format!("{error:#}")))
    }

    /// Fails where the repository's files name a room that nobody has accepted, rather than act on another.
    fn open(&self) -> anyhow::Result<Opened> {
        let opened = self.open_unchecked()?;
        opened.found.unanswered().map_or(Ok(()), |proposal| Err(anyhow::anyhow!("{proposal}")))?;
        Ok(opened)
    }

    fn open_unchecked(&self) -> anyhow::Result<Opened> {
        let dirs = Dirs::from_env()?;
        let checkout = std::env::current_dir().ok().and_then(|folder| Checkout::discover(&folder));
        let found = find::for_person(&dirs, self.url.as_deref(), self.room.as_deref(), checkout.as_ref())?;
        Ok(Opened { dirs, checkout, found })
    }
}

impl Opened {
    /// Whether this repository's agents report to the room.
    fn is_connected(&self) -> bool {
        find::for_agent(&self.dirs, self.checkout.as_ref())
            .is_some_and(|address| address == self.found.address)
    }

    /// Checks that take longer than `limit` are themselves a problem, since then nothing is known.
    fn problems(&self, room: &Snapshot, limit: Duration) -> anyhow::Result<Vec<Finding>> {
        let checkup = Checkup::new(&self.dirs, self.checkout.as_ref(), &self.found.address, &room.rows);
        let limit = limit.max(Switches::load(None).timeout);
        let message = "its checks took too long: run `agentmash-tui doctor`".into();
        let late = || vec![Finding { grade: Grade::Problem, subject: "Health", message }];
        block_on(async {
            Ok(tokio::time::timeout(limit, checkup.problems()).await.unwrap_or_else(|_| late()))
        })
    }

    fn client(&self) -> Client {
        Client::for_person(&self.dirs, self.found.address.clone()).with_checkout(self.checkout.clone())
    }
}

#[derive(Subcommand)]
enum Command {
    /// Try the control room on a scratch repository with scripted agents
    Demo(demo::Args),
    /// Connect this repository and the agents on this machine
    Init(init::Args),
    /// Undo `init`
    Uninstall(uninstall::Args),
    /// Check the room, credentials and each agent's set-up, and say the fix
    Doctor(doctor::Args),
    /// Who is here, and what needs a person
    Status(status::Args),
    /// List what needs a person
    Queue(queue::Args),
    /// Settle an item of the queue
    Decide(decide::Args),
    /// Merge the branches on trial: what conflicts, and which goes first
    Branches(branches::Args),
    /// Run the project's own check on the merged branches
    Check(check::Args),
    /// Check a branch and merge it into the base, or take that back
    Land(land::Args),
    /// List the kept versions of uncommitted files, or put one back
    Restore(restore::Args),
    /// Sum up a period against the one before
    Digest(digest::Args),
    /// What breaks in this checkout if another branch merges
    Radar(radar::Args),
    /// What the analysis reads in source files
    Symbols(symbols::Args),
    /// What agents run at each step; reads the event on stdin
    Hook(hook::Args),
    /// The MCP server, on stdio
    Mcp(mcp::Args),
    /// Run a room server for a team, or stop the local one
    Serve(serve::Args),
    /// Create and administer rooms
    Room(room::Args),
    /// Accept an invitation to a team's room, and connect this repository to it
    Join(join::Args),
    /// Keep a token for a room
    Login(login::Args),
    /// Forget a room's token
    Logout(logout::Args),
    /// Print shell completions
    Completions(completions::Args),
}

/// The commands that take no room, whose help therefore leaves `--url` and `--room` out.
const ROOMLESS: &[&str] = &[
    "demo",
    "uninstall",
    "radar",
    "symbols",
    "hook",
    "mcp",
    "serve",
    "join",
    "completions",
    "branches",
    "check",
    "land",
    "restore",
];

/// An error that is the caller's mistake, and exits with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Misuse(String);

/// Runs the program on this process's arguments.
pub fn run() -> ExitCode {
    if let Ok(dirs) = Dirs::from_env() {
        checkout::cache_config_in(dirs.cache().join("git-config"));
    }
    // A hook runs on every tool call and must exit 0 whatever it is given, so it skips the parser.
    let code = hook::run_if_asked()
        .unwrap_or_else(|| dispatch(parse()).unwrap_or_else(|error| exit_code_for(&error)));
    checkout::end_git();
    code
}

fn parse() -> Cli {
    let hide = |name: &'static str| clap::Arg::new(name).long(name).global(true).hide(true);
    let command = Cli::command().mut_subcommands(|command| match ROOMLESS.contains(&command.get_name()) {
        true => command.args(["url", "room"].map(hide)),
        false => command,
    });
    command.try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches)).unwrap_or_else(|error| {
        let message = error.render().to_string();
        let masked = without_secrets(message.clone());
        if masked == message {
            error.exit();
        }
        let _ = write!(std::io::stderr(), "{masked}");
        std::process::exit(error.exit_code())
    })
}

/// An error may quote an argument, and that may be a room's link in the wrong place.
fn without_secrets(message: String) -> String {
    std::env::args_os().skip(1).fold(message, |message, argument| {
        let argument = argument.to_string_lossy();
        let value = argument.split_once('=').map_or(&*argument, |(_, value)| value);
        [&*argument, value].iter().fold(message, |message, part| message.replace(part, &secrets::mask(part)))
    })
}

fn dispatch(Cli { command, control_room, room }: Cli) -> anyhow::Result<ExitCode> {
    let room = room.checked()?;
    logging::level().map_err(Misuse)?;
    match command {
        Some(Command::Serve(_)) => {}
        None | Some(Command::Demo(_) | Command::Hook(_) | Command::Mcp(_)) => logging::to_file_if_asked(),
        Some(_) => Log::Stderr.start(LevelFilter::OFF),
    }
    let Some(command) = command else {
        return control_room::run(control_room, &room);
    };
    match command {
        Command::Demo(args) => demo::run(args),
        Command::Init(args) => init::run(args, &room),
        Command::Uninstall(args) => uninstall::run(args),
        Command::Doctor(args) => doctor::run(args, &room),
        Command::Status(args) => status::run(args, &room),
        Command::Queue(args) => queue::run(args, &room),
        Command::Decide(args) => decide::run(args, &room),
        Command::Branches(args) => branches::run(args),
        Command::Check(args) => check::run(args),
        Command::Land(args) => land::run(args),
        Command::Restore(args) => restore::run(args),
        Command::Digest(args) => digest::run(args, &room),
        Command::Radar(args) => radar::run(args),
        Command::Symbols(args) => symbols::run(args),
        Command::Hook(args) => hook::run(args),
        Command::Mcp(args) => mcp::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Room(args) => room::run(args, &room),
        Command::Join(args) => join::run(args),
        Command::Login(args) => login::run(args, &room),
        Command::Logout(args) => logout::run(args, &room),
        Command::Completions(args) => completions::run(args),
    }
}

fn exit_code_for(error: &anyhow::Error) -> ExitCode {
    // `| head` closing the pipe is not a failure.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let message = printable(&without_secrets(format!("{error:#}")));
    let _ = writeln!(std::io::stderr(), "agentmash-tui: {message}");
    ExitCode::from(if error.is::<Misuse>() || error.chain().any(|cause| cause.is::<GitError>()) {
        2
    } else {
        1
    })
}

/// An error may quote a server or a file, so each of its lines is made inert.
fn printable(message: &str) -> String {
    message.lines().map(crate::protocol::text::inert).collect::<Vec<_>>().join("\n")
}

/// Runs `future` on a one-thread runtime, which is all that a short command needs.
fn block_on<T>(future: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(future);
    // A stuck name lookup or a read of stdin must not keep the process alive.
    runtime.shutdown_background();
    result
}
