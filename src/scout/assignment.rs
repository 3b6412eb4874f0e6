//! Which repositories to scout, and for which rooms: a small file from each process that asks.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::checkout::Checkout;
use crate::client::{Address, Dirs, Switches, background, connections, developer, dirs};
use crate::protocol::{Developer, short_digest};

const RENEW_EVERY: Duration = Duration::from_mins(1);
/// Hooks renew at each prompt, and one turn can be long.
const AGENT_TERM: Duration = Duration::from_hours(12);
const CONTROL_ROOM_TERM: Duration = Duration::from_mins(3);

/// The background process serves every shell, so this carries what the asker's environment said.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Assignment {
    /// A work tree of the repository.
    folder: PathBuf,
    /// Another repository may come to be in that folder.
    #[serde(default)]
    repository: Option<String>,
    room: Destination,
    developer: Developer,
    hand_edits: bool,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Destination {
    /// By an agent's environment.
    Named(Address),
    /// Looked up each time, so that `uninstall` ends it.
    Connected,
    /// A control room's: opening one connects nothing.
    ConnectedOrLocal,
}

/// One repository to scout for one room.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Target {
    pub checkout: Checkout,
    pub address: Address,
    pub developer: Developer,
    pub hand_edits: bool,
}

impl Target {
    /// `AGENTMASH_WORKTREE`, read afresh, since a person may switch it off while we run.
    pub fn shares_hand_edits(&self) -> bool {
        self.hand_edits && Switches::load(Some(&self.checkout)).worktree
    }
}

impl Assignment {
    fn new(checkout: &Checkout, room: Destination) -> Self {
        Self {
            folder: checkout.worktrees().first().unwrap_or(checkout).root().to_owned(),
            repository: Some(checkout.repository_id()),
            room,
            developer: developer(checkout),
            hand_edits: Switches::load(Some(checkout)).worktree,
        }
    }

    fn renew(&self, dirs: &Dirs, file: &Path) -> anyhow::Result<()> {
        if dirs::load(file).ok().flatten().as_ref() != Some(self) {
            dirs::save(file, self)?;
        } else if age(file) > RENEW_EVERY / 2 {
            File::open(file)?.set_modified(SystemTime::now())?;
        }
        background::ensure_running(dirs)
    }

    fn target(self, dirs: &Dirs) -> Option<Target> {
        let checkout = Checkout::discover(&self.folder).filter(|checkout| checkout.root() == self.folder)?;
        let connected = || Some(connections::of(dirs, &checkout).ok()??.address);
        let address = match self.room {
            Destination::Named(_) if self.repository.is_some_and(|id| id != checkout.repository_id()) => {
                return None;
            }
            Destination::Named(address) => address,
            Destination::Connected => connected()?,
            Destination::ConnectedOrLocal => connected().unwrap_or_else(|| Address::local(&checkout)),
        };
        Some(Target { checkout, address, developer: self.developer, hand_edits: self.hand_edits })
    }
}

/// Has the repository scouted for the room that its agents report to. It starts the background
/// process if need be, and does not wait for it.
pub fn watch(dirs: &Dirs, checkout: &Checkout, address: &Address) -> anyhow::Result<()> {
    let is_connected =
        connections::of(dirs, checkout)?.is_some_and(|connection| connection.address == *address);
    let room = if is_connected { Destination::Connected } else { Destination::Named(address.clone()) };
    let name = short_digest(format!("{}|{}", checkout.clone_id(), address.digest()).as_bytes());
    Assignment::new(checkout, room).renew(dirs, &folder(dirs).join(format!("agents-{name}.json")))
}

/// Ends the scouting of one repository, or of all, for whatever room.
pub fn dismiss(dirs: &Dirs, checkout: Option<&Checkout>) {
    let is_meant = |assignment: Assignment| {
        checkout.is_none_or(|meant| {
            Checkout::discover(&assignment.folder).is_some_and(|its| its.common_dir() == meant.common_dir())
        })
    };
    for file in json_files(&folder(dirs))
        .into_iter()
        .filter(|file| dirs::load(file).ok().flatten().is_some_and(is_meant))
    {
        let _ = fs::remove_file(file);
    }
}

/// Keeps a repository scouted until it is dropped.
pub struct Watching {
    stop: mpsc::Sender<()>,
    renewer: Option<JoinHandle<()>>,
}

/// For a control room: into the room that the repository is connected to, else into its local one.
pub fn watch_while_open(dirs: &Dirs, checkout: &Checkout) -> Watching {
    let (stop, stopped) = mpsc::channel();
    let (dirs, checkout) = (dirs.clone(), checkout.clone());
    let renew = move || {
        let file = folder(&dirs).join(format!("control-room-{}.json", std::process::id()));
        while !Switches::load(Some(&checkout)).disabled {
            if let Err(error) = Assignment::new(&checkout, Destination::ConnectedOrLocal).renew(&dirs, &file)
            {
                tracing::warn!("the work trees are not watched: {error:#}");
            }
            if stopped.recv_timeout(RENEW_EVERY) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        let _ = fs::remove_file(file);
    };
    Watching { stop, renewer: Some(std::thread::spawn(renew)) }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.renewer.take().map(JoinHandle::join);
    }
}

pub(super) fn folder(dirs: &Dirs) -> PathBuf {
    dirs.state().join("scout")
}

/// One for each repository and room. An assignment that has lapsed is removed, unless its agents are still running.
pub(super) fn targets(dirs: &Dirs, has_agents: impl Fn(&Target) -> bool) -> Vec<Target> {
    let mut targets = HashMap::<_, Target>::new();
    for file in json_files(&folder(dirs)) {
        let Ok(Some(assignment)) = dirs::load::<Assignment>(&file) else { continue };
        let (is_watched, age) = (assignment.room == Destination::ConnectedOrLocal, age(&file));
        let target = assignment.target(dirs);
        let has_lapsed = match is_watched {
            true => age > CONTROL_ROOM_TERM,
            false => age > AGENT_TERM && !target.as_ref().is_some_and(&has_agents),
        };
        if has_lapsed {
            let _ = fs::remove_file(file);
        } else if let Some(target) = target {
            let key = (target.checkout.clone_id(), target.address.clone());
            // Whoever asks to withhold hand edits has their way.
            targets.entry(key).and_modify(|first| first.hand_edits &= target.hand_edits).or_insert(target);
        }
    }
    targets.into_values().collect()
}

/// Sorted by name.
pub(super) fn json_files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    files
}

pub(super) fn age(file: &Path) -> Duration {
    fs::metadata(file)
        .and_then(|about| about.modified())
        .ok()
        .and_then(|at| at.elapsed().ok())
        .unwrap_or_default()
}
