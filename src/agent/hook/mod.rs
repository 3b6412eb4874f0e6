//! What an agent runs at each step: a payload comes in, the room is asked, and a reply goes out.
//!
//! Invariant: a hook is never in the way. Whatever goes wrong, the agent goes on.
//!
//! Example: before an edit, `dispatch` hands the input to `gate`. That has `files` apply the edit in
//! memory, asks the room through `requests`, and waits while the answer is "wait". After the edit,
//! `files` compares the two versions, and the room is told what changed. A large file that meets nobody
//! is parsed after the agent has gone on: see `nearby` and `deferred`.

mod commands;
mod commit;
mod connection;
mod context;
mod deferred;
mod dispatch;
mod edited;
mod files;
mod gate;
mod guard;
mod nearby;
mod parents;
mod payload;
mod places;
mod protocol1;
mod public_command;
mod reads;
mod reports;
mod requests;
mod shell;
mod unchecked;
mod versions;
mod wake;
mod watchdog;

use std::io::Read;
use std::time::Duration;

pub use deferred::FLAG as DEFERRED_FLAG;
pub use protocol1::acknowledge;

use self::context::HookContext;
use self::watchdog::Watchdog;
use super::event::{Event, HookInput, Reply, Tool};
use super::products::{self, Integration};
use super::receipts;
use crate::checkout::Checkout;
use crate::protocol::Product;
use crate::protocol::request::Listeners;

/// An agent writes its payload at once, so a longer wait means that stdin will never close.
const PAYLOAD_LIMIT: Duration = Duration::from_secs(10);

/// The session's next hook waits for it, within a deadline of its own.
const DEFERRED_LIMIT: Duration = Duration::from_secs(10);

/// The arguments of `hook`.
#[derive(Debug, Default)]
pub struct Invocation<'a> {
    pub agent: &'a str,
    /// For an agent whose payloads do not name their event.
    pub event: Option<&'a str>,
    /// It is a project's hook, which steps aside for the user's own.
    pub from_project: bool,
    /// Wait for a message that is worth waking the agent for, and print it as plain text.
    pub wake: bool,
}

/// What to print, if anything. At its deadline it ends the process, with status 0.
pub fn run(invocation: &Invocation, stdin: impl Read) -> Option<String> {
    let watchdog = Watchdog::start(PAYLOAD_LIMIT);
    if invocation.agent == "git" {
        return block_on(commit::report(&watchdog)).and(None);
    }
    let payload = payload::read(stdin);
    let event = invocation.event.or_else(|| products::event_name(&payload)).unwrap_or_default();
    let (product, dialect) = products::dialect(invocation.agent, &payload)?;
    let is_doubled =
        invocation.from_project && products::named(product.as_str()).is_some_and(Integration::has_user_hooks);
    let input = (dialect.decode)(event, &payload).filter(|_| !is_doubled);
    tracing::debug!(agent = invocation.agent, event, understood = input.is_some(), is_doubled, "hook");
    if invocation.wake {
        return block_on(wake::next_message(
            input.and_then(|input| {
                HookContext::open(&input, Checkout::discover(&input.folder)?, product, Listeners::default())
            })?,
            &watchdog,
        ))?;
    }
    let reply = input.and_then(|input| answer(input, product, (dialect.listeners)(event), &watchdog));
    Some((dialect.encode)(event, &reply.unwrap_or_default())?.to_string())
}

/// Sends the report that a hook has handed over to this process.
pub fn send_deferred() {
    let _watchdog = Watchdog::start(DEFERRED_LIMIT);
    block_on(deferred::send_from_stdin());
}

/// Call it right after printing what [`run`] gave: only then do the messages in it count as heard.
pub fn printed() {
    if receipts::is_any_taken() {
        block_on(receipts::mark_printed());
    }
}

/// An input may name files in several checkouts, each with a room of its own. The first refusal ends it.
fn answer(input: HookInput, product: Product, listeners: Listeners, watchdog: &Watchdog) -> Option<Reply> {
    let folder = std::path::absolute(&input.folder).ok()?;
    let (own, effects) = (Checkout::discover(&folder), commands::effects_of(&input.event, &folder));
    let open = |checkout| {
        Some(HookContext {
            own_checkout: own.clone(),
            ..HookContext::open(&input, checkout, product, listeners)?
        })
    };
    let mut contexts: Vec<HookContext> = places::checkouts(&input, effects.as_ref(), &folder, own.as_ref())
        .into_iter()
        .filter_map(open)
        .collect();
    if contexts.is_empty() {
        contexts.push(open(own.clone().or_else(|| places::main_checkout(&input, &folder))?)?);
    }
    if let (Event::Prompted { .. }, Some(own)) = (&input.event, &own) {
        places::note_main_checkout(&input, own);
    }
    let mut clones: Vec<_> = Vec::new();
    for context in contexts.iter_mut().rev() {
        let checkout = &context.connection.checkout;
        context.speaks_for_clone = !clones.contains(&checkout.common_dir().to_owned());
        clones.push(checkout.common_dir().to_owned());
        if own.as_ref().is_none_or(|own| own.common_dir() != checkout.common_dir()) {
            places::note_visit(&input, checkout);
            context.connection.call_scout();
        }
    }
    let may_wait = matches!(input.event, Event::Before(_))
        && effects.as_ref().map_or(matches!(input.event, Event::Before(Tool::Edit(_))), |effects| {
            !effects.writes.is_empty()
        });
    watchdog.allow(if may_wait { gate::time_limit(&contexts[0]) } else { contexts[0].time_limit() });
    block_on(async {
        let mut reply = Reply::default();
        for context in &contexts {
            if reply.refusal.is_none() {
                reply = reply.and(dispatch::handle(context, &input, effects.as_ref()).await);
            }
        }
        reply
    })
}

fn block_on<T>(future: impl Future<Output = T>) -> Option<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
    // The future is large, and each copy of it on the stack would cost fresh pages.
    let result = runtime.block_on(Box::pin(future));
    // A stuck name lookup must not keep the agent waiting.
    runtime.shutdown_background();
    Some(result)
}
