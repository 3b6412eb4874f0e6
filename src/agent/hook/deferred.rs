//! The report of an edit that meets nobody, parsed and sent by a process that the agent does not wait for.
//!
//! The report waits in the session's file, which that process holds locked and empties when it is done. Each later
//! hook of the session takes the lock first, so the room hears of everything in order. A hook that finds the
//! report still there sends it unparsed, so none is lost with its process, and no file can stall the session twice.

use std::fs::{File, OpenOptions};
use std::io::{Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::connection::Connection;
use super::context::HookContext;
use super::requests;
use super::versions::{Content, Versions, describe_all};
use crate::agent::cache;
use crate::checkout::Checkout;
use crate::client::dirs;
use crate::protocol::request::{Edited, Listeners};
use crate::protocol::{ContentHash, FileChange};

/// The flag of `hook` that runs [`send_from_stdin`].
pub const FLAG: &str = "--deferred";

#[derive(Serialize, Deserialize)]
struct Deferred {
    root: PathBuf,
    /// Its files have only their hashes, under which their texts are kept.
    edited: Edited,
}

fn file_of(context: &HookContext) -> PathBuf {
    cache::note_file(&context.connection.dirs, "deferred", &[&context.actor.session])
}

/// On an error nothing has been handed over.
pub async fn hand_over(context: &HookContext, edited: &Edited) -> anyhow::Result<()> {
    let (path, root) = (file_of(context), context.connection.checkout.root());
    path.parent().map(dirs::create_private_dir).transpose()?;
    let file =
        OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
    file.lock()?;
    send(&file, Parse::No).await;
    let edited = Edited { listeners: Listeners::default(), ..edited.clone() };
    let report = serde_json::to_vec(&Deferred { root: root.into(), edited })?;
    let mut sender = crate::machine::detached_self(&["hook", FLAG])?;
    let started = file.write_all_at(&report, 0).and_then(|()| sender.stdin(file.try_clone()?).spawn());
    Ok(started.map(drop).inspect_err(|_| drop(file.set_len(0)))?)
}

/// Returns once the room has had the session's last edit.
pub async fn catch_up(context: &HookContext) {
    let Ok(file) = OpenOptions::new().read(true).write(true).open(file_of(context)) else { return };
    if file.lock().is_ok() {
        send(&file, Parse::No).await;
    }
}

/// Its stdin is the session's file, with the lock.
pub async fn send_from_stdin() {
    if let Ok(file) = std::io::stdin().as_fd().try_clone_to_owned() {
        send(&file.into(), Parse::Yes).await;
    }
}

#[derive(PartialEq)]
enum Parse {
    Yes,
    No,
}

async fn send(mut file: &File, parse: Parse) {
    let mut report = Vec::new();
    if !file.rewind().and_then(|()| file.read_to_end(&mut report)).is_ok_and(|length| length > 0) {
        return;
    }
    if let Ok(Deferred { root, edited }) = serde_json::from_slice(&report)
        && let Some(connection) = Checkout::discover(&root).and_then(Connection::open)
    {
        let files = if parse == Parse::Yes { with_names(&connection, &edited.files) } else { edited.files };
        requests::edited(&connection, &Edited { files, ..edited }).await;
    }
    let _ = file.set_len(0);
}

fn with_names(connection: &Connection, files: &[FileChange]) -> Vec<FileChange> {
    let content = |hash: &Option<ContentHash>| match hash {
        Some(hash) => cache::get(&connection.dirs, hash).map_or(Content::Unknown, Content::Bytes),
        None => Content::Absent,
    };
    let versions =
        |file: &FileChange| Versions::of(file.path.clone(), content(&file.before), content(&file.after));
    let versions: Vec<Versions> = files.iter().map(versions).collect();
    let described = describe_all(&connection.checkout, &versions).into_iter().zip(files.iter().cloned());
    described
        .map(|(named, FileChange { before, after, diff, .. })| FileChange { before, after, diff, ..named })
        .collect()
}
