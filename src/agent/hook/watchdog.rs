//! The last deadline of a hook, for what no timeout covers: a pipe, a disk or a parser that hangs.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

const STACK_BYTES: usize = 64 << 10;

/// Ends the process with status 0 when its time is up, unless it has been dropped.
pub struct Watchdog(Sender<Duration>);

impl Watchdog {
    pub fn start(mut limit: Duration) -> Self {
        let (sender, limits) = mpsc::channel();
        let watch = move || {
            loop {
                match limits.recv_timeout(limit) {
                    Ok(next) => limit = next,
                    Err(RecvTimeoutError::Timeout) => std::process::exit(0),
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        };
        // With no thread to be had, the agent's own timeout is what is left.
        let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(watch);
        Self(sender)
    }

    /// Moves the deadline to `limit` from now.
    pub fn allow(&self, limit: Duration) {
        let _ = self.0.send(limit);
    }
}
