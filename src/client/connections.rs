//! Which room each repository is connected to, and the rooms that this user knows.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::proposal::proposal;
use super::{Address, Dirs, ServerUrl, dirs, variable};
use crate::checkout::Checkout;
use crate::protocol::{Developer, RoomInfo};

/// A person's word that a repository's agents may report to a room.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    /// A work tree of the repository: its main one, if it has that.
    pub folder: PathBuf,
    pub address: Address,
    pub developer: Developer,
    /// The digest of what the repository's files proposed at the time.
    pub(super) proposal: Option<String>,
    /// `None` in a file of 0.1.0, which went by the repository's path.
    #[serde(default)]
    repository: Option<String>,
}

fn folder(dirs: &Dirs) -> PathBuf {
    dirs.state().join("connections")
}

fn file_of(dirs: &Dirs, repository: &str) -> PathBuf {
    folder(dirs).join(format!("{repository}.json"))
}

fn main_folder(checkout: &Checkout) -> PathBuf {
    checkout.worktrees().first().unwrap_or(checkout).root().to_owned()
}

fn store_id(checkout: &Checkout, id: &str) -> anyhow::Result<()> {
    dirs::write_private(&checkout.id_file(), format!("{id}\n").as_bytes())
}

pub fn connect(dirs: &Dirs, checkout: &Checkout, address: &Address) -> anyhow::Result<()> {
    address.url().map(|url| check_transport(dirs, url)).transpose()?;
    let id = checkout.repository_id();
    // In a git folder that cannot be written, the id stays the same until the repository moves.
    let _ = store_id(checkout, &id);
    let connection = Connection {
        folder: main_folder(checkout),
        address: address.clone(),
        developer: super::developer(checkout),
        proposal: proposal(checkout).ok().flatten().map(|proposal| proposal.address.digest()),
        repository: Some(id.clone()),
    };
    dirs::save(&file_of(dirs, &id), &connection)
}

/// Whether it was connected.
pub fn disconnect(dirs: &Dirs, checkout: &Checkout) -> anyhow::Result<bool> {
    of(dirs, checkout)?;
    let by_path = from_first_release(dirs, checkout)?.map(|_| checkout.id_by_path());
    dirs::remove(&file_of(dirs, &by_path.unwrap_or_else(|| checkout.repository_id())))
}

/// Also those of repositories that have been moved or deleted.
pub fn disconnect_all(dirs: &Dirs) -> anyhow::Result<()> {
    dirs::remove_folder(&folder(dirs))
}

pub fn of(dirs: &Dirs, checkout: &Checkout) -> anyhow::Result<Option<Connection>> {
    let id = checkout.repository_id();
    let Some(stored) = dirs::load::<Connection>(&file_of(dirs, &id))? else {
        return adopt(dirs, checkout)?.map_or_else(|| inherit(dirs, checkout), |adopted| Ok(Some(adopted)));
    };
    let mut current = stored.clone();
    if let Address::Local { name, .. } = &mut current.address {
        *name = checkout.name();
    }
    if !current.folder.starts_with(checkout.root()) && current.checkout().is_none() {
        current.folder = main_folder(checkout);
        let _ = dirs::save(&file_of(dirs, &id), &current);
    }
    Ok(Some(current))
}

/// A submodule is guarded for as long as its superproject is connected. It is another repository, which nobody has
/// agreed to share, so its room is a local one of its own.
fn inherit(dirs: &Dirs, checkout: &Checkout) -> anyhow::Result<Option<Connection>> {
    let Some(outer) = checkout.superproject().map(|outer| of(dirs, &outer)).transpose()?.flatten() else {
        return Ok(None);
    };
    let (address, folder) = (Address::local(checkout), checkout.root().to_owned());
    if !room_file(dirs, &address).exists() {
        let room = KnownRoom { address: address.clone(), label: Some(checkout.name()), room_ref: None };
        let _ = dirs::save(&room_file(dirs, &address), &room);
    }
    Ok(Some(Connection {
        folder,
        address,
        proposal: None,
        repository: Some(checkout.repository_id()),
        ..outer
    }))
}

fn from_first_release(dirs: &Dirs, checkout: &Checkout) -> anyhow::Result<Option<Connection>> {
    let stored = dirs::load::<Connection>(&file_of(dirs, &checkout.id_by_path()))?;
    Ok(stored.filter(|connection| connection.repository.is_none()))
}

/// Gives a repository that 0.1.0 connected the id that it had then, so that it keeps its room.
fn adopt(dirs: &Dirs, checkout: &Checkout) -> anyhow::Result<Option<Connection>> {
    let (Some(mut connection), id) = (from_first_release(dirs, checkout)?, checkout.id_by_path()) else {
        return Ok(None);
    };
    if !checkout.id_file().exists() && store_id(checkout, &id).is_ok() {
        connection.repository = Some(id.clone());
        let _ = dirs::save(&file_of(dirs, &id), &connection);
    }
    Ok(Some(connection))
}

impl Connection {
    /// The repository, if it is still where it was last seen.
    pub fn checkout(&self) -> Option<Checkout> {
        let is_it = |found: &Checkout| self.repository.as_ref().is_none_or(|id| *id == found.repository_id());
        Checkout::discover(&self.folder).filter(is_it)
    }
}

pub fn all(dirs: &Dirs) -> Vec<Connection> {
    dirs::load_all(&folder(dirs))
}

/// Plain http shows keys and prompts to the network, so beyond this machine it needs the host's name
/// in `AGENTMASH_ALLOW_HTTP`. Once a room there has been joined, that is remembered.
pub fn check_transport(dirs: &Dirs, url: &ServerUrl) -> anyhow::Result<()> {
    let host = url.host_name();
    let is_named = || {
        variable("ALLOW_HTTP")
            .is_some_and(|hosts| hosts.split(',').any(|name| name.trim().eq_ignore_ascii_case(&host)))
    };
    let is_known = || {
        let rooms =
            dirs::load_all::<KnownRoom>(&dirs.state().join("rooms")).into_iter().map(|room| room.address);
        rooms
            .chain(all(dirs).into_iter().map(|connection| connection.address))
            .any(|address| address.url() == Some(url))
    };
    anyhow::ensure!(
        url.starts_with("https:") || super::http::is_loopback(&host) || is_named() || is_known(),
        "plain http would show the room's key and your prompts to the network: use https, or allow it with AGENTMASH_ALLOW_HTTP={host}"
    );
    Ok(())
}

/// A room that this user has created, logged in to or connected a repository to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownRoom {
    pub address: Address,
    pub label: Option<String>,
    pub room_ref: Option<String>,
}

fn room_file(dirs: &Dirs, address: &Address) -> PathBuf {
    dirs.state().join("rooms").join(format!("{}.json", address.digest()))
}

/// If the room was known under another key, that is replaced. Says how many connections it moved.
pub fn remember(dirs: &Dirs, address: &Address, info: &RoomInfo) -> anyhow::Result<usize> {
    let room_ref = Some(info.room_ref.clone()).filter(|room_ref| !room_ref.is_empty());
    let room = KnownRoom { address: address.clone(), label: info.label.clone(), room_ref };
    dirs::save(&room_file(dirs, address), &room)?;
    let is_same_room = |old: &KnownRoom| {
        old.address != *address
            && old.address.url() == address.url()
            && old.room_ref.is_some()
            && old.room_ref == room.room_ref
    };
    known(dirs).into_iter().filter(is_same_room).map(|old| rekey(dirs, &old.address, address)).sum()
}

pub fn forget(dirs: &Dirs, address: &Address) -> anyhow::Result<bool> {
    dirs::remove(&room_file(dirs, address))
}

pub fn known(dirs: &Dirs) -> Vec<KnownRoom> {
    let mut rooms: Vec<KnownRoom> = dirs::load_all(&dirs.state().join("rooms"));
    for Connection { address, .. } in all(dirs) {
        if rooms.iter().all(|room| room.address != address) {
            let info = super::room_cache::read(dirs, &address).map(|cached| cached.info);
            let label = match &address {
                Address::Local { name, .. } => Some(name.clone()),
                Address::Remote { .. } => info.as_ref().and_then(|info| info.label.clone()),
            };
            rooms.push(KnownRoom { address, label, room_ref: info.map(|info| info.room_ref) });
        }
    }
    rooms
}

/// Moves the repositories that are connected to a room on to its new key, and says how many.
pub fn rekey(dirs: &Dirs, old: &Address, new: &Address) -> anyhow::Result<usize> {
    forget(dirs, old)?;
    let mut moved = 0;
    for connection in all(dirs).into_iter().filter(|connection| connection.address == *old) {
        let by_path = || connection.checkout().as_ref().map(Checkout::id_by_path);
        if let Some(id) = connection.repository.clone().or_else(by_path) {
            dirs::save(&file_of(dirs, &id), &Connection { address: new.clone(), ..connection })?;
            moved += 1;
        }
    }
    Ok(moved)
}
