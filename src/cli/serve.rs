//! `serve`

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use tokio::sync::watch;
use tracing::level_filters::LevelFilter;

use super::logging::Log;
use crate::client::{Dirs, background};
use crate::server::{self, Options, Server};

const LONG_IDLE_SECONDS: u64 = 2 * 60 * 60;
const IDLE_CHECK: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// Address and port, or a port alone for this machine only; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787", value_parser = listen_address)]
    listen: String,
    /// Let other machines and web pages make rooms too
    #[arg(long)]
    anyone_creates_rooms: bool,
    /// Folder of the database [default: `server` in the state folder]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Writes a minute for each credential, which the other limits follow; 0 for none
    #[arg(long, value_name = "N", default_value_t = server::DEFAULT_RATE)]
    rate_limit: u32,
    /// Copy the database to FILE and exit; safe while a server is using it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["listen", "rate_limit"])]
    backup: Option<PathBuf>,
    /// Stop this user's background process, which serves the local rooms
    #[arg(long, exclusive = true)]
    stop: bool,
    /// Be that process, and leave after this long with nothing to do
    #[arg(long, hide = true, exclusive = true, value_name = "SECONDS")]
    background: Option<Option<u64>>,
}

fn listen_address(text: &str) -> Result<String, String> {
    match text.rsplit_once(':').unwrap_or(("", text)) {
        (_, port) if port.parse::<u16>().is_err() => {
            Err("it needs a port, such as 8787 or 0.0.0.0:8787".into())
        }
        ("", port) => Ok(format!("127.0.0.1:{port}")),
        _ => Ok(text.into()),
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let data = || args.data.clone().map_or_else(|| Ok(Dirs::from_env()?.state().join("server")), anyhow::Ok);
    if args.stop {
        let was_running = background::stop(&Dirs::from_env()?)?;
        let said =
            if was_running { "Stopped the background process." } else { "No background process is running." };
        writeln!(stdout(), "{said}")?;
    } else if let Some(seconds) = args.background {
        let (dirs, patience) = (Dirs::from_env()?, Duration::from_secs(seconds.unwrap_or(LONG_IDLE_SECONDS)));
        be_the_background_process(&dirs, patience)
            .inspect_err(|fault| background::record_fault(&dirs, fault))?;
    } else if let Some(target) = &args.backup {
        server::back_up(&data()?, target)?;
        writeln!(stdout(), "Copied the database to {}.", target.display())?;
    } else {
        serve_team(&args, data()?)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The writer has a thread of its own, so it is left a core.
fn runtime(max_workers: usize) -> std::io::Result<tokio::runtime::Runtime> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads((cores - 1).clamp(1, max_workers))
        .enable_all()
        .build()
}

fn serve_team(args: &Args, data: PathBuf) -> anyhow::Result<()> {
    Log::Stderr.start(LevelFilter::INFO);
    let server = Server::open(Options::for_team(data.clone(), args.rate_limit, args.anyone_creates_rooms)?)?;
    let announce = |address: std::net::SocketAddr| {
        let here = if address.ip().is_unspecified() {
            format!("127.0.0.1:{}", address.port())
        } else {
            address.to_string()
        };
        let next = format!("Make a room with: agentmash-tui room create --url http://{here}");
        let _ =
            writeln!(stdout(), "Listening on http://{address}\nRooms are kept in {}\n{next}", data.display());
    };
    let runtime = runtime(8)?;
    let served = runtime.block_on(server.serve_tcp(&args.listen, announce));
    runtime.shutdown_background();
    served
}

fn be_the_background_process(dirs: &Dirs, patience: Duration) -> anyhow::Result<()> {
    let Some(lock) = background::claim(dirs)? else { return Ok(()) };
    // Only the end of the process may free it: the scout is at work until then.
    let lock = std::mem::ManuallyDrop::new(lock);
    Log::file(dirs).start(LevelFilter::INFO);
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    let own = dirs.clone();
    let agent_above = Box::new(move |pid| crate::agent::authority::agent_above(&own, pid));
    let server =
        Server::open(Options::for_user(dirs.state().to_owned(), dirs.private_socket()?, agent_above))?;
    let (busy, scout_is_busy) = watch::channel(false);
    let runtime = runtime(2)?;
    runtime.spawn(crate::agent::resend::run(dirs.clone()));
    let idle = until_idle(dirs, &lock, &server, &scout_is_busy, patience);
    let served = runtime.block_on(server.serve_socket(|| start_scout(dirs.clone(), busy), idle));
    runtime.shutdown_background();
    served
}

/// On a thread of its own, so that parsing and git never stand between a hook and its answer.
fn start_scout(dirs: Dirs, busy: watch::Sender<bool>) {
    std::thread::spawn(move || {
        crate::agent::cache::trim_all(&dirs);
        super::block_on(async {
            crate::scout::run(dirs, busy).await;
            Ok(())
        })
    });
}

async fn until_idle(
    dirs: &Dirs,
    lock: &std::fs::File,
    server: &Server,
    scout_is_busy: &watch::Receiver<bool>,
    patience: Duration,
) {
    loop {
        tokio::time::sleep(IDLE_CHECK.min(patience)).await;
        if !background::is_current(dirs, lock) {
            // An orderly stop would remove the socket and the database's log, which may be a successor's by now.
            std::process::exit(0);
        }
        // With its socket gone, nobody can reach it or stop it.
        let Some(wanted) = background::last_wanted(dirs).filter(|_| dirs.socket().exists()) else { return };
        let is_wanted = *scout_is_busy.borrow() || wanted.elapsed().is_ok_and(|since| since < patience);
        if !is_wanted && server.idle_for().await > patience {
            return;
        }
    }
}
