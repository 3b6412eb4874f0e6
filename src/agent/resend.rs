//! What a hook could not tell its room and no later hook may repeat: the end of a turn, or a receipt.
//! The background process sends it as soon as the room answers, which also ends the hooks' back-off.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::checkout::Checkout;
use crate::client::{Address, Client, Failure, background};
use crate::machine::{Dirs, dirs};
use crate::protocol::request::{ConfirmHeard, Signal};
use crate::protocol::{Actor, short_digest};

const ROUND: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);
/// After this long, a room is tried only once in [`SLOW_ROUNDS`] rounds.
const EAGER: Duration = Duration::from_mins(2);
const SLOW_ROUNDS: u64 = 15;
const GIVEN_UP: Duration = Duration::from_hours(24);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Unsent {
    EndOfTurn(Box<Signal>),
    Receipt(ConfirmHeard),
    /// Only to find out when a room that hooks have backed off from answers again.
    Probe,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    address: Address,
    /// The checkout whose switches apply.
    folder: Option<PathBuf>,
    unsent: Unsent,
}

fn folder(dirs: &Dirs) -> PathBuf {
    dirs.state().join("resend")
}

fn file(dirs: &Dirs, address: &Address, about: &str) -> PathBuf {
    folder(dirs).join(format!("{}-{}.json", short_digest(about.as_bytes()), address.digest()))
}

fn turn_of(actor: &Actor) -> String {
    format!("{}|{:?}", actor.session, actor.subagent)
}

pub(super) fn keep(dirs: &Dirs, address: &Address, checkout: Option<&Checkout>, unsent: Unsent) {
    let about = match &unsent {
        Unsent::EndOfTurn(signal) => turn_of(&signal.actor),
        Unsent::Receipt(receipt) => format!("{:?}", receipt.messages),
        Unsent::Probe => String::new(),
    };
    let entry =
        Entry { address: address.clone(), folder: checkout.map(|checkout| checkout.root().into()), unsent };
    let _ = dirs::save(&file(dirs, address, &about), &entry).and_then(|()| background::ensure_running(dirs));
}

/// The room has heard from this agent since, so the end of its earlier turn would now end the wrong one.
pub(super) fn drop_end_of_turn(dirs: &Dirs, address: &Address, actor: &Actor) {
    let _ = fs::remove_file(file(dirs, address, &turn_of(actor)));
}

/// For `uninstall`.
pub fn drop_all(dirs: &Dirs, address: Option<&Address>) {
    let ending = address.map(|address| format!("{}.json", address.digest())).unwrap_or_default();
    dirs::files_in(&folder(dirs), "json")
        .filter(|file| file.to_string_lossy().ends_with(&ending))
        .for_each(|file| drop(fs::remove_file(file)));
}

pub async fn run(dirs: Dirs) {
    for round in 0_u64.. {
        let age = |file: &Path| {
            file.metadata().and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok())
        };
        let due = dirs::files_in(&folder(&dirs), "json")
            .filter(|file| round % SLOW_ROUNDS == 0 || age(file).is_none_or(|age| age < EAGER));
        let tries = due.map(async |file| {
            let is_done = match dirs::load(&file) {
                Ok(Some(entry)) if age(&file).is_none_or(|age| age < GIVEN_UP) => {
                    !send(&dirs, entry).await.is_err_and(|failure| failure.is_transient())
                }
                _ => true,
            };
            if is_done {
                let _ = fs::remove_file(file);
            }
        });
        futures_util::future::join_all(tries.collect::<Vec<_>>()).await;
        tokio::time::sleep(ROUND).await;
    }
}

async fn send(dirs: &Dirs, Entry { address, folder, unsent }: Entry) -> Result<(), Failure> {
    let mut client = Client::for_agent(dirs, address).with_timeout(TIMEOUT);
    if let Some(checkout) = folder.as_deref().and_then(Checkout::discover) {
        client = client.sending_for(&checkout);
    }
    match unsent {
        Unsent::EndOfTurn(signal) => client.ask(&*signal, TIMEOUT).await.map(drop),
        Unsent::Receipt(receipt) => client.ask(&receipt, TIMEOUT).await.map(drop),
        Unsent::Probe => client.info().await.map(drop),
    }
}
