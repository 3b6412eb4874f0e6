//! The one way to start git: with a deadline, and with every failure in the result.
//!
//! Git takes no optional lock, fetches nothing, and reads paths literally unless it is told otherwise.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::dialogue::Dialogue;
use super::{Checkout, child};
use crate::protocol::RepoPath;

/// A git hook passes these on, and they would point git at another work tree.
const INHERITED: &[&str] = &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];
const USUAL_LIMIT: Duration = Duration::from_secs(30);
const LONGEST_LIMIT_SECONDS: u64 = 24 * 60 * 60;

static TIME_LIMIT: LazyLock<Duration> = LazyLock::new(|| {
    let seconds = std::env::var("AGENTMASH_GIT_TIMEOUT").ok().and_then(|text| text.trim().parse().ok());
    seconds
        .filter(|seconds| (1..=LONGEST_LIMIT_SECONDS).contains(seconds))
        .map_or(USUAL_LIMIT, Duration::from_secs)
});

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GitError {
    #[error("could not run git: {0}")]
    NotRun(String),
    #[error("`git {command}` failed: {said}")]
    Failed { command: String, said: String },
    #[error("`git {command}` did not finish in {seconds} s (AGENTMASH_GIT_TIMEOUT sets the limit)")]
    TimedOut { command: String, seconds: u64 },
    #[error("this partial clone has not fetched {0}, and nothing is fetched for you")]
    NotFetched(String),
    #[error("`{0}` is not a commit hash")]
    NotAHash(String),
}

/// For the scratch files that a git command needs.
impl From<io::Error> for GitError {
    fn from(error: io::Error) -> Self {
        Self::NotRun(error.to_string())
    }
}

/// A git command that has not been started yet.
pub struct Git {
    command: Command,
    input: Vec<u8>,
    limit: Duration,
}

impl Checkout {
    /// Git, in the root of this work tree.
    pub fn git(&self, args: &[&str]) -> Git {
        Git::new(&self.root, args)
    }

    /// Fails with the cause if git is missing, hangs, or refuses this repository.
    pub fn require_git(&self) -> Result<(), GitError> {
        self.git(&["rev-parse", "--git-dir"]).bytes().map(drop)
    }
}

impl Git {
    pub fn new(folder: &Path, args: &[&str]) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).args(["-c", "core.fsmonitor=false", "--literal-pathspecs"]).args(args);
        for name in INHERITED {
            command.env_remove(name);
        }
        Self { command, input: Vec::new(), limit: *TIME_LIMIT }
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// In place of the usual limit, for a command that is known to be slow or that somebody waits for.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// Its output, if it exits with one of `statuses`.
    pub fn output(mut self, statuses: impl IntoIterator<Item = i32>) -> Result<Output, GitError> {
        let (started, command) = (Instant::now(), self.name());
        let ended = child::run(&mut self.command, &self.input, self.limit);
        tracing::trace!("git {command} took {} ms", started.elapsed().as_millis());
        let error = match ended {
            Ok(output) if statuses.into_iter().any(|status| output.status.code() == Some(status)) => {
                return Ok(output);
            }
            Ok(output) => GitError::Failed { command, said: complaint(&output) },
            Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                GitError::TimedOut { command, seconds: started.elapsed().as_secs() }
            }
            // A missing program and a missing folder give the same error.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                GitError::NotRun(match self.command.get_current_dir().filter(|folder| !folder.is_dir()) {
                    Some(folder) => format!("{} is gone", folder.display()),
                    None => "it is not on PATH".into(),
                })
            }
            Err(error) => error.into(),
        };
        tracing::debug!("{error}");
        Err(error)
    }

    /// For a command that only reads. The time limit is for each of its answers.
    pub(super) fn dialogue(self) -> Result<Dialogue, GitError> {
        Ok(Dialogue::start(self.command, self.limit)?)
    }

    pub fn bytes(self) -> Result<Vec<u8>, GitError> {
        Ok(self.output([0])?.stdout)
    }

    pub fn text(self) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    /// The first line, for a command that says "there is none" by exiting with 1 or by printing nothing.
    pub fn line(self) -> Result<Option<String>, GitError> {
        let output = self.output([0, 1])?;
        let text = String::from_utf8_lossy(&output.stdout);
        Ok(text.lines().next().filter(|_| output.status.success()).map(str::to_owned))
    }

    /// For a command that says yes by exiting with 0, and no with 1.
    pub fn says_yes(self) -> Result<bool, GitError> {
        Ok(self.output([0, 1])?.status.success())
    }

    /// For a command that is spoken to while it runs, and so cannot have a deadline.
    pub(super) fn into_command(self) -> Command {
        self.command
    }

    /// The subcommand alone: other arguments may be anyone's text, and stay out of errors and the log.
    fn name(&self) -> String {
        let mut words = self.command.get_args().filter_map(OsStr::to_str);
        words.find(|word| !word.starts_with('-') && !word.contains(['=', '/'])).unwrap_or_default().into()
    }
}

/// Warnings and hints may come before the line that gives the cause.
pub(super) fn complaint(output: &Output) -> String {
    let said = String::from_utf8_lossy(&output.stderr);
    let cause = said.lines().find_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")));
    let cause = cause.or(said.lines().next()).map_or_else(|| output.status.to_string(), str::to_owned);
    match said.lines().find(|line| line.contains("--add safe.directory")) {
        Some(remedy) => format!("{cause}; if you trust it, run `{}`", remedy.trim()),
        None => cause,
    }
}

/// `None` for a name that a [`RepoPath`] cannot spell, and for a nested repository.
pub fn path_of(name: &[u8]) -> Option<RepoPath> {
    let name = str::from_utf8(name).ok()?;
    RepoPath::parse(name).ok().filter(|path| &**path == name)
}

/// The output of a command that was given `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0)
}
