//! What only this machine can see: work trees, what merging them would do, dead processes and the outbox.
//!
//! Hooks and control rooms leave an assignment in the state folder, and the background process keeps a
//! `worker` for each repository and room. Its jobs each have a thread, and wake one another:
//!
//! ```text
//! disk ───▶ reader (one for each worktree) ──▶ forecasts ──▶ radar
//!                                          └─▶ keeper
//!   └────▶ questions: forecasts for `branches`, from the readers' snapshots
//! worker ──▶   follows the room's feed; sees to dead agents, the alarm and the outbox
//! ```
//!
//! Invariants: the scout only reads repositories, and no agent waits for it. `worker` starts no git,
//! so what cannot wait is done there. A change starts git in its own worktree alone.
//!
//! For example, `sed -i` changes `tax.ts` in the worktree `vat`. Its reader takes a snapshot and reports
//! whose command wrote the file. `forecasts` merges that with the other worktrees' snapshots, and sends the
//! verdicts. `radar` then publishes the changed signature and the calls that it breaks.

mod alarm;
pub mod approvals;
mod assignment;
mod branches;
mod disk;
mod edits;
mod forecasts;
pub mod interrupts;
mod keeper;
mod look;
mod moves;
pub mod outbox;
pub mod process;
mod questions;
mod radar;
mod reader;
mod reporter;
mod schedule;
mod shared;
mod state;
mod tree;
mod watcher;
mod worker;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub use assignment::{Watching, dismiss, watch, watch_while_open};
use notify::{RecursiveMode, Watcher};
pub use questions::ask;
use tokio::sync::Notify;

use self::assignment::Target;
use self::worker::Worker;
use crate::client::{Dirs, dirs};

/// Assignments lapse with no event to say so.
const REVIEW_EVERY: Duration = Duration::from_secs(30);

/// Keeps a worker for each target, until the future is dropped. `busy` says whether an agent that a
/// worker follows is still running on this machine.
pub async fn run(dirs: Dirs, busy: tokio::sync::watch::Sender<bool>) {
    let changed = Arc::new(Notify::new());
    let bell = Arc::clone(&changed);
    let mut watcher = watcher::watcher(move |_| bell.notify_one());
    let mut is_watching = true;
    for folder in [assignment::folder(&dirs), dirs.state().join("connections"), outbox::folder(&dirs)] {
        is_watching &= dirs::create_private_dir(&folder).is_ok()
            && watcher
                .as_mut()
                .is_some_and(|watcher| watcher.watch(&folder, RecursiveMode::NonRecursive).is_ok());
    }
    let mut questions = questions::listen(&dirs);
    let mut workers = HashMap::<Target, Worker>::new();
    loop {
        let targets =
            assignment::targets(&dirs, |target| workers.get(target).is_some_and(Worker::has_agents));
        // A clone that is away has no target for now, and its worker waits for it to return.
        workers.retain(|target, worker| {
            (targets.contains(target) || !target.checkout.git_dir().exists()) && worker.nudge()
        });
        for target in targets {
            workers
                .entry(target)
                .or_insert_with_key(|target| Worker::start(&dirs, target.clone(), Arc::clone(&changed)));
        }
        busy.send_replace(workers.values().any(Worker::has_agents));
        let pause = if is_watching { REVIEW_EVERY } else { watcher::POLL_EVERY };
        let pass_on_questions = async {
            while let Some(question) = questions.recv().await {
                if let Some((_, worker)) =
                    workers.iter().find(|(target, _)| question.is_about(&target.checkout))
                {
                    worker.ask(question);
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            _ = tokio::time::timeout(pause, changed.notified()) => {}
            () = pass_on_questions => {}
        }
    }
}
