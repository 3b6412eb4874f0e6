//! Makes each message reach its agent once: the room offers it until a receipt says that it was printed.
//!
//! A message has one small file on this machine. A process locks that file while it means to print the
//! message, and writes a byte to it once it has. So hooks that run side by side do not both print it, a
//! hook that is killed first leaves it to the next, and a lost receipt does not make it be said again.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Mutex;
use std::time::Duration;

use super::advice;
use super::resend::{self, Unsent};
use crate::client::{Address, Client, Switches};
use crate::machine::lock;
use crate::machine::{Dirs, dirs};
use crate::protocol::request::{ConfirmHeard, HookAnswer};
use crate::protocol::{Actor, Audience, Message, Notice, short_digest};

/// Longer than a room offers a message.
const KEPT: Duration = Duration::from_hours(48);

/// The messages that this process has taken on. They are one list because the process has one output.
static TAKEN: Mutex<Vec<Taken>> = Mutex::new(Vec::new());

struct Taken {
    dirs: Dirs,
    address: Address,
    receipt: ConfirmHeard,
    /// Locked, and still to be marked.
    files: Vec<File>,
}

/// Moves the `mail` that no process has printed in among the notices of `answer`. Once they are
/// printed, call [`mark_printed`].
pub(super) fn open_mail(dirs: &Dirs, address: &Address, actor: &Actor, answer: &mut HookAnswer) {
    if answer.mail.is_empty() {
        return;
    }
    let size = |notice: &Notice| advice::word(notice, Audience::Model).len() + 1;
    let mut used: usize = answer.for_model.iter().map(size).sum();
    let (mut messages, mut files, mut opened) = (Vec::new(), Vec::new(), Vec::new());
    for message in std::mem::take(&mut answer.mail) {
        // With no file to be had, saying it twice is better than never.
        let file = file_of(dirs, address, &message).ok();
        if file.as_ref().is_some_and(|file| matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock))) {
            continue;
        }
        if file.as_ref().is_none_or(|file| file.metadata().is_ok_and(|about| about.len() == 0)) {
            if message.audience == Audience::Model {
                // What would be cut off is not heard, so it waits for the next hook.
                let is_first = used == 0;
                used += size(&message.notice);
                if used > advice::SENTENCE_BYTES && !is_first {
                    continue;
                }
            }
            files.extend(file);
            opened.push((message.audience, message.notice));
        }
        messages.push(message.id);
    }
    for (audience, notice) in opened.into_iter().rev() {
        match audience {
            Audience::Model => answer.for_model.insert(0, notice),
            Audience::Person => answer.for_person.insert(0, notice),
        }
    }
    let receipt = ConfirmHeard { developer: actor.developer.clone(), messages };
    lock(&TAKEN).push(Taken { dirs: dirs.clone(), address: address.clone(), receipt, files });
}

fn file_of(dirs: &Dirs, address: &Address, message: &Message) -> anyhow::Result<File> {
    let folder = dirs.state().join("heard");
    dirs::create_private_dir(&folder)?;
    // The time tells it from a message that had the same id in a room that was started afresh.
    let name = short_digest(format!("{}|{}|{}", address.digest(), message.id, message.queued.0).as_bytes());
    // Digests are evenly spread, so one message in 16 pays for the clearing, with no counter to keep.
    if name.starts_with('0') {
        let is_old = |file: &fs::DirEntry| {
            file.metadata()
                .and_then(|about| about.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT))
        };
        fs::read_dir(&folder)?.flatten().filter(is_old).for_each(|file| drop(fs::remove_file(file.path())));
    }
    Ok(OpenOptions::new().create(true).append(true).mode(0o600).open(folder.join(name))?)
}

pub(super) fn is_any_taken() -> bool {
    !lock(&TAKEN).is_empty()
}

/// Notes at once that all that was taken has been printed. The future tells the room.
pub(super) fn mark_printed() -> impl Future<Output = ()> {
    let mut printed = std::mem::take(&mut *lock(&TAKEN));
    for mut file in printed.iter_mut().flat_map(|taken| taken.files.drain(..)) {
        let _ = file.write_all(b"\n");
    }
    async move {
        for Taken { dirs, address, receipt, .. } in
            printed.into_iter().filter(|taken| !taken.receipt.messages.is_empty())
        {
            let sent =
                Client::for_agent(&dirs, address.clone()).ask(&receipt, Switches::load(None).timeout).await;
            if sent.is_err_and(|failure| failure.is_transient()) {
                resend::keep(&dirs, &address, None, Unsent::Receipt(receipt));
            }
        }
    }
}
