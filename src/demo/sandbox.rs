//! The demo's scratch HOME, repository and room. Dropping the sandbox removes them all.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, ensure};
use tempfile::TempDir;

use super::shop;
use crate::checkout::Checkout;
use crate::client::{Address, Client, Dirs, FeedEvent, background, connections, developer};
use crate::landing::{Commands, Project};
use crate::machine::lock;
use crate::protocol::{Developer, Rows};

/// What one script waits for from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Milestone {
    CartRead,
    CartHeld,
    CartFormatted,
    PriceChanged,
    InvoiceWritten,
    SignatureChanged,
    /// The escalation comes first, so that the cursor starts on it.
    Escalating,
}

#[derive(Default)]
struct Progress {
    rows: Rows,
    milestones: HashSet<Milestone>,
    is_over: bool,
}

pub struct Sandbox {
    pub dirs: Dirs,
    pub checkout: Checkout,
    pub developer: Developer,
    progress: Mutex<Progress>,
    progressed: Condvar,
    closed: tokio::sync::Notify,
    _folder: TempDir,
    _cleanup: CleanupProcess,
}

/// Removes the sandbox if this process is killed outright, which it sees as the end of its stdin.
struct CleanupProcess(Child);

impl CleanupProcess {
    fn start(home: &Path) -> anyhow::Result<Self> {
        // The pause lets the agents die first.
        const SCRIPT: &str = r#"read -r _; sleep 1; "$0" serve --stop; rm -rf -- "$1""#;
        let mut command = isolated("sh", home, Path::new("/"));
        command.args(["-c", SCRIPT]).arg(std::env::current_exe()?).arg(home).process_group(0);
        Ok(Self(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?))
    }
}

impl Drop for CleanupProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Sandbox {
    pub fn build<'a>(worktrees: impl Iterator<Item = &'a str>) -> anyhow::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("agentmash-demo-")
            .tempdir()
            .context("cannot make a scratch folder")?;
        let home = folder.path().canonicalize()?;
        let cleanup = CleanupProcess::start(&home)?;
        let repository = home.join("shop");
        for (path, text) in shop::FILES {
            let file = repository.join(path);
            fs::create_dir_all(file.parent().unwrap_or(&repository))?;
            fs::write(file, text)?;
        }
        let worktrees: String =
            worktrees.map(|name| format!(" && git worktree add -q -b {name} ../{name}")).collect();
        shell(&home, &repository, &format!("{}{worktrees}", shop::FIRST_COMMIT))
            .context("the demo needs git")?;
        let checkout = Checkout::discover(&repository).context("git made no repository")?;
        let dirs = Dirs::under(&home);
        connections::connect(&dirs, &checkout, &Address::local(&checkout))?;
        let commands = Commands { check: Some(shop::CHECK.into()), ..Commands::default() };
        Project::new(&dirs, &checkout, &Rows::default()).set_commands(&commands)?;
        Ok(Self {
            dirs,
            developer: developer(&checkout),
            checkout,
            progress: Mutex::default(),
            progressed: Condvar::new(),
            closed: tokio::sync::Notify::new(),
            _folder: folder,
            _cleanup: cleanup,
        })
    }

    pub fn address(&self) -> Address {
        Address::local(&self.checkout)
    }

    pub fn client(&self) -> Client {
        Client::for_agent(&self.dirs, self.address())
    }

    pub fn folder_of(&self, worktree: Option<&str>) -> PathBuf {
        worktree.map_or_else(|| self.checkout.root().to_owned(), |name| self.dirs.home().join(name))
    }

    /// This program, as an agent in the sandbox would run it.
    pub fn own_program(&self, folder: &Path) -> anyhow::Result<Command> {
        let mut command = isolated(std::env::current_exe()?, self.dirs.home(), folder);
        // Someone who is new here takes longer to decide, and a slow machine is no room that is down.
        command.envs([
            ("AGENTMASH_WAIT_SEC", "280"),
            ("AGENTMASH_TIMEOUT_MS", "10000"),
            ("AGENTMASH_DEV", &*self.developer),
        ]);
        Ok(command)
    }

    /// Keeps the copy of the room that scripts read, until the sandbox closes.
    pub async fn follow_room(&self) -> anyhow::Result<()> {
        let mut feed = self.client().feed(false);
        loop {
            let event = tokio::select! {
                event = feed.recv() => event,
                () = self.closed.notified() => None,
            };
            match event {
                Some(FeedEvent::Snapshot(snapshot)) => self.advance(|progress| progress.rows = snapshot.rows),
                Some(FeedEvent::Update(update)) => {
                    self.advance(|progress| {
                        update.changes.into_iter().for_each(|change| progress.rows.apply(change))
                    });
                }
                Some(FeedEvent::Lost { .. } | FeedEvent::Resumed) => {}
                None => return Ok(()),
            }
        }
    }

    pub fn read_room<T>(&self, read: impl FnOnce(&Rows) -> T) -> T {
        read(&self.progress().rows)
    }

    pub fn announce(&self, milestone: Milestone) {
        self.advance(|progress| progress.milestones.extend([milestone]));
    }

    /// Like every wait here, it fails once the demo is over, which ends a script.
    pub fn wait_for(&self, milestone: Milestone) -> anyhow::Result<()> {
        self.wait(Duration::MAX, |progress| progress.milestones.contains(&milestone))
    }

    /// Waits for `limit`, or until the room is as `is_ready` wants it.
    pub fn pause(&self, limit: Duration, is_ready: impl Fn(&Rows) -> bool) -> anyhow::Result<()> {
        self.wait(limit, |progress| is_ready(&progress.rows))
    }

    pub fn close(&self) {
        self.advance(|progress| progress.is_over = true);
        self.closed.notify_one();
    }

    fn wait(&self, limit: Duration, is_ready: impl Fn(&Progress) -> bool) -> anyhow::Result<()> {
        let waited =
            self.progressed.wait_timeout_while(self.progress(), limit, |now| !now.is_over && !is_ready(now));
        ensure!(!waited.unwrap_or_else(PoisonError::into_inner).0.is_over, "the demo is over");
        Ok(())
    }

    fn advance(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.progress());
        self.progressed.notify_all();
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        lock(&self.progress)
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = background::stop(&self.dirs);
    }
}

pub fn shell(home: &Path, folder: &Path, script: &str) -> anyhow::Result<()> {
    let output = isolated("sh", home, folder).args(["-c", script]).stdin(Stdio::null()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

/// Nothing of the user's own set-up reaches it, so it cannot report to a real room.
fn isolated(program: impl AsRef<OsStr>, home: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("HOME", home).env("GIT_CONFIG_NOSYSTEM", "1");
    command
}
