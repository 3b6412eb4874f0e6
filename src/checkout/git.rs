//! Starts git so that it takes no lock, fetches nothing and, unless told otherwise, reads every path literally.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use super::Checkout;
use crate::protocol::RepoPath;

/// A git hook passes these on, and they would point git at another work tree.
const INHERITED: &[&str] = &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("could not run git: {0}")]
    NotRun(#[from] std::io::Error),
    #[error("git failed: {0}")]
    Failed(String),
    #[error("`{0}` is not a commit hash")]
    NotAHash(String),
}

pub(super) struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Checkout {
    pub(super) fn git(&self, args: &[&str]) -> Git {
        let mut command = Command::new("git");
        command
            .current_dir(&self.root)
            .args(["-c", "core.fsmonitor=false", "--literal-pathspecs"])
            .args(args);
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1").env("GIT_TERMINAL_PROMPT", "0");
        for name in INHERITED {
            command.env_remove(name);
        }
        Git { command, input: Vec::new() }
    }
}

impl Git {
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Whatever the exit status.
    pub fn output(mut self) -> Result<Output, GitError> {
        if self.input.is_empty() {
            return Ok(self.command.stdin(Stdio::null()).output()?);
        }
        let piped = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn()?;
        let stdin = child.stdin.take();
        // Git answers while it reads, so writing from this thread could fill both pipes.
        std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(&self.input)));
            Ok(child.wait_with_output()?)
        })
    }

    pub fn bytes(self) -> Result<Vec<u8>, GitError> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&output)) }
    }

    pub fn text(self) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    pub fn line(self) -> Option<String> {
        Some(self.text().ok()?.lines().next()?.to_owned())
    }

    pub fn succeeds(self) -> bool {
        self.bytes().is_ok()
    }
}

pub(super) fn failure(output: &Output) -> GitError {
    let said = String::from_utf8_lossy(&output.stderr);
    GitError::Failed(said.lines().next().map_or_else(|| output.status.to_string(), str::to_owned))
}

/// `None` for a name that a [`RepoPath`] cannot spell, and for a nested repository.
pub(super) fn path_of(name: &[u8]) -> Option<RepoPath> {
    let name = str::from_utf8(name).ok()?;
    RepoPath::parse(name).ok().filter(|path| &**path == name)
}

/// The output of a command that was given `-z`.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0)
}
