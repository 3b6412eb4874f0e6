//! What every part needs from the machine that it runs on: the user's folders, the environment and
//! random numbers.
//!
//! A file that is saved through [`dirs`] is private to the user, is replaced in one step, and
//! carries a format version. For example, `dirs::save(&dirs.state().join("a.json"), &[1])` writes
//! `{"version":1,"data":[1]}` with mode 0600, and `dirs::load` refuses a later version of it.

pub mod dirs;

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use dirs::Dirs;

use crate::protocol::hex;

/// The file of this program. Once an upgrade has replaced it, the new one.
pub fn own_program() -> std::io::Result<std::path::PathBuf> {
    let program = std::env::current_exe()?;
    // Linux gives a replaced file's name with this ending.
    let upgraded = program.to_str().and_then(|name| name.strip_suffix(" (deleted)")).map(Into::into);
    Ok(upgraded.unwrap_or(program))
}

/// This program again, in a session of its own, so that it outlives its parent and keeps nobody waiting.
pub fn detached_self(arguments: &[&str]) -> std::io::Result<Command> {
    let mut command = Command::new(own_program()?);
    command.args(arguments).current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: `setsid` and `fcntl` are async-signal-safe, and nothing is allocated.
    unsafe {
        command.pre_exec(|| {
            // An agent waits for every pipe that it handed its hook to close.
            for descriptor in 3..256 {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            Ok(rustix::process::setsid().map(drop)?)
        });
    }
    Ok(command)
}

/// Locks `mutex` even if a thread has panicked while holding it. For data that no panic leaves half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `AGENTMASH_<name>` from the real environment. An empty one is unset.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(format!("AGENTMASH_{name}")).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// `bytes` bytes from the system's generator, in hex. They are fit for a key.
pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system has a random number generator");
    hex(&random)
}
