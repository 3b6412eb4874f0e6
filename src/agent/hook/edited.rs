//! Telling the room of an edit that has been written, and hearing what comes of it.

use std::time::{Duration, Instant};

use super::context::HookContext;
use super::files::Written;
use super::reports::report_id;
use super::versions::{describe_all, hashes_if_enough};
use super::{deferred, requests};
use crate::agent::event::Reply;
use crate::protocol::request::{Edited, HookEvent};

/// How long an edit of a file that another branch has changed waits for git's verdict. A later one goes to the next hook.
const VERDICT_WAIT: Duration = Duration::from_millis(1_500);
const VERDICT_POLL: Duration = Duration::from_millis(50);

pub async fn report(
    context: &HookContext,
    tool: String,
    written: &Written,
    prompt_id: Option<String>,
) -> Reply {
    let edited = |files| Edited {
        actor: context.actor.clone(),
        tool: Some(tool.clone()),
        files: written.with_diffs(files),
        prompt_id: prompt_id.clone(),
        report: Some(report_id()),
        listeners: context.listeners,
    };
    if let Some(files) = hashes_if_enough(context, &written.changed).await
        && deferred::hand_over(context, &edited(files)).await.is_ok()
    {
        return Reply::default();
    }
    let edited = edited(describe_all(&context.connection.checkout, &written.changed));
    let mut answer = requests::edited(&context.connection, &edited).await;
    let (mut reply, started) = (context.reply(&answer, None), Instant::now());
    while answer.verdict_pending && started.elapsed() < VERDICT_WAIT {
        tokio::time::sleep(VERDICT_POLL).await;
        answer = context.signal(HookEvent::ToolUsed).await;
        reply = reply.and(context.reply(&answer, None));
    }
    reply
}
