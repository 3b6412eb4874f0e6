//! Runs the checks of health again and again while a room is open.

use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::watch;

use super::LoopEvent;
use super::jobs::JobRunner;
use crate::health::{Checkup, InRoom};
use crate::tui::update::Msg;

const WHILE_WELL: Duration = Duration::from_secs(10);
/// A person is probably mending it, and waits to see that it worked.
const WHILE_UNWELL: Duration = Duration::from_secs(3);

/// Sends the problems whenever they differ from the last ones, so a quiet screen is not woken.
pub async fn run(runner: JobRunner, mut facts: watch::Receiver<InRoom>, answers: UnboundedSender<LoopEvent>) {
    let mut shown = Vec::new();
    loop {
        let (JobRunner { dirs, checkout, client, .. }, in_room) =
            (runner.clone(), *facts.borrow_and_update());
        let check = move || {
            let address = Some(client.address());
            Handle::current()
                .block_on(Checkup { dirs: &dirs, checkout: checkout.as_ref(), address, in_room }.problems())
        };
        let Ok(problems) = tokio::task::spawn_blocking(check).await else { return };
        if problems != shown {
            let _ = answers.send(LoopEvent::Msg(Msg::Problems(problems.clone())));
            shown = problems;
        }
        let pause = if shown.is_empty() { WHILE_WELL } else { WHILE_UNWELL };
        if let Ok(Err(_)) = tokio::time::timeout(pause, facts.changed()).await {
            return;
        }
    }
}
