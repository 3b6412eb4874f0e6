//! Starting and stopping this user's one background process.

use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::net::UnixStream;

use std::path::PathBuf;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, bail};
use rustix::fs::FlockOperation;
use rustix::process::{Flock, FlockType, Pid, Signal};

use super::{Dirs, Failure, dirs};

/// How long one that is leaving may take to hand its lock over.
const HANDOVER: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(2);
/// These speak for one shell or one git command, and the background process serves them all.
const NOT_INHERITED: &[&str] = &[
    "AGENTMASH_URL",
    "AGENTMASH_ROOM",
    "AGENTMASH_ROOM_REF",
    "AGENTMASH_TOKEN",
    "AGENTMASH_DISABLE",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

/// The background process's own requests must never start a successor.
static IS_THIS_PROCESS: AtomicBool = AtomicBool::new(false);

fn lock_file(dirs: &Dirs) -> PathBuf {
    dirs.state().join("background.lock")
}

fn fault_file(dirs: &Dirs) -> PathBuf {
    dirs.state().join("background-fault.json")
}

pub fn log_file(dirs: &Dirs) -> PathBuf {
    dirs.state().join("background.log")
}

fn is_listening(dirs: &Dirs) -> bool {
    UnixStream::connect(dirs.socket()).is_ok()
}

/// Starts it unless it is running, without waiting for it, and tells it that it is still wanted.
pub fn ensure_running(dirs: &Dirs) -> anyhow::Result<()> {
    if IS_THIS_PROCESS.load(Ordering::Relaxed) {
        return Ok(());
    }
    match pid(dirs) {
        Some(_) => Ok(File::open(lock_file(dirs))?.set_modified(SystemTime::now())?),
        None => spawn(dirs).map(reap),
    }
}

pub fn is_running(dirs: &Dirs) -> bool {
    IS_THIS_PROCESS.load(Ordering::Relaxed) || pid(dirs).is_some()
}

/// Whether `lock`, from [`claim`], is still the one in the state folder. Once that folder has been
/// deleted, another process may hold a new one.
pub fn is_current(dirs: &Dirs, lock: &File) -> bool {
    let inode = |about: std::io::Result<fs::Metadata>| about.ok().map(|about| (about.dev(), about.ino()));
    inode(lock.metadata()) == inode(fs::metadata(lock_file(dirs)))
}

/// When [`ensure_running`] was last called, or `None` once the state folder has been removed.
pub fn last_wanted(dirs: &Dirs) -> Option<SystemTime> {
    fs::metadata(lock_file(dirs)).and_then(|about| about.modified()).ok()
}

/// Starts it, and returns once it listens.
pub(super) async fn start(dirs: &Dirs) -> Result<(), Failure> {
    if IS_THIS_PROCESS.load(Ordering::Relaxed) {
        return Err(Failure::unreachable("the background process is stopping"));
    }
    let mut child = spawn(dirs).map_err(Failure::unreachable)?;
    let (tell, mut exited) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || tell.send(child.wait()));
    while !is_listening(dirs) {
        if exited.try_recv().is_ok() && !is_listening(dirs) {
            let fault = dirs::load::<String>(&fault_file(dirs)).ok().flatten();
            let unknown =
                || format!("the background process did not start: see {}", log_file(dirs).display());
            return Err(Failure::unreachable(fault.unwrap_or_else(unknown)));
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

fn reap(mut child: Child) {
    std::thread::spawn(move || child.wait());
}

fn spawn(dirs: &Dirs) -> anyhow::Result<Child> {
    let mut command = crate::machine::detached_self(&["serve", "--background"])?;
    command.envs(dirs.as_env());
    for variable in NOT_INHERITED {
        command.env_remove(variable);
    }
    command.spawn().context("cannot start the background process")
}

/// Makes this the background process for as long as the file is open. `None` if another one is.
pub fn claim(dirs: &Dirs) -> anyhow::Result<Option<File>> {
    IS_THIS_PROCESS.store(true, Ordering::Relaxed);
    dirs::create_private_dir(dirs.state())?;
    let lock = OpenOptions::new().create(true).append(true).mode(0o600).open(lock_file(dirs))?;
    let started = Instant::now();
    while rustix::fs::fcntl_lock(&lock, FlockOperation::NonBlockingLockExclusive).is_err() {
        if is_listening(dirs) || started.elapsed() > HANDOVER {
            return Ok(None);
        }
        std::thread::sleep(POLL * 5);
    }
    lock.set_modified(SystemTime::now())?;
    dirs::remove(&fault_file(dirs))?;
    Ok(Some(lock))
}

/// Leaves the reason why it could not start for whoever started it, since it has no stderr.
pub fn record_fault(dirs: &Dirs, fault: &anyhow::Error) {
    let _ = dirs::save(&fault_file(dirs), &format!("{fault:#}"));
}

/// The process that holds the lock. Unlike a pid file, the kernel's word is never stale.
fn pid(dirs: &Dirs) -> Option<Pid> {
    let lock = File::open(lock_file(dirs)).ok()?;
    rustix::process::fcntl_getlk(&lock, &Flock::from(FlockType::WriteLock)).ok()??.pid
}

/// Whether it was running.
pub fn stop(dirs: &Dirs) -> anyhow::Result<bool> {
    let Some(running) = pid(dirs) else { return Ok(false) };
    for signal in [Signal::TERM, Signal::KILL] {
        let _ = rustix::process::kill_process(running, signal);
        let started = Instant::now();
        while started.elapsed() < HANDOVER {
            if pid(dirs) != Some(running) {
                return Ok(true);
            }
            std::thread::sleep(POLL);
        }
    }
    bail!("the background process ({}) did not stop", running.as_raw_nonzero())
}
