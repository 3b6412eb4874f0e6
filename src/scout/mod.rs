//! What only this machine can see: radar runs, changes in work trees, dead processes and the outbox.

mod assignment;
pub mod outbox;
pub mod process;

pub use assignment::{watch, watch_while_open};

pub async fn run(_dirs: crate::client::Dirs, _busy: tokio::sync::watch::Sender<bool>) {
    std::future::pending().await
}
