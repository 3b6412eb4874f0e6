//! The `fleet_*` tools. They take the names and arguments of Memtrace Fleet's, and answer in JSON.

mod episodes;
mod escalations;
mod intents;
mod kinds;
mod leases;
mod shapes;
mod threads;

use super::tool::Entry;

pub fn tools() -> Vec<Entry> {
    [intents::tools(), episodes::tools(), leases::tools(), escalations::tools(), threads::tools()]
        .into_iter()
        .flatten()
        .collect()
}
