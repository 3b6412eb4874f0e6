//! What only this machine can see: radar runs, changes in work trees, dead processes and the outbox.
//!
//! Hooks and control rooms leave an assignment in the state folder. The background process keeps a
//! post for each repository and room that is assigned, which follows the room's feed and reports.

mod alarm;
mod assignment;
mod branches;
mod commits;
mod contracts;
mod disk;
mod edits;
pub mod interrupts;
mod line;
pub mod outbox;
mod post;
pub mod process;
mod scene;
mod status;
mod tree;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub use assignment::{Watching, watch, watch_while_open};
use notify::{RecursiveMode, Watcher};
use tokio::sync::Notify;

use self::assignment::Duty;
use self::post::Post;
use crate::client::{Dirs, dirs};

/// Assignments lapse with no event to say so.
const REVIEW_EVERY: Duration = Duration::from_secs(30);

/// Keeps a post for each duty, until the future is dropped. `busy` says whether an agent that a
/// post follows is still running on this machine.
pub async fn run(dirs: Dirs, busy: tokio::sync::watch::Sender<bool>) {
    let changed = Arc::new(Notify::new());
    let bell = Arc::clone(&changed);
    let mut watcher = disk::watcher(move |_| bell.notify_one());
    let mut is_watching = true;
    for folder in [assignment::folder(&dirs), dirs.state().join("connections"), outbox::folder(&dirs)] {
        is_watching &= dirs::create_private_dir(&folder).is_ok()
            && watcher
                .as_mut()
                .is_some_and(|watcher| watcher.watch(&folder, RecursiveMode::NonRecursive).is_ok());
    }
    let mut posts = HashMap::<Duty, Post>::new();
    loop {
        let duties = assignment::duties(&dirs);
        posts.retain(|duty, post| duties.contains(duty) && post.nudge());
        for duty in duties {
            posts.entry(duty).or_insert_with_key(|duty| Post::start(&dirs, duty.clone()));
        }
        busy.send_replace(posts.values().any(Post::has_agents));
        let pause = if is_watching { REVIEW_EVERY } else { disk::POLL_EVERY };
        let _ = tokio::time::timeout(pause, changed.notified()).await;
    }
}
