//! An edit at the gate: ask, wait, and ask again about the file as it then is.

use std::time::{Duration, Instant};

use super::context::HookContext;
use super::files::{MAX_FILES, Proposal, Source};
use super::{requests, unchecked};
use crate::agent::advice::{self, Refusal};
use crate::agent::event::Reply;
use crate::agent::event::edit::Edit;
use crate::protocol::request::{AwaitTurn, Gate, GateOutcome};

/// An edit that is waiting goes through once the room has been away for this long.
const ROOM_AWAY: Duration = Duration::from_secs(10);
/// The gate is asked again this often, which also notices a room that hangs.
const ROUND: Duration = Duration::from_secs(5);
/// No two rounds come closer than this, whatever the room answers.
const SHORTEST_ROUND: Duration = Duration::from_millis(200);
/// Agents are told to allow 300 s.
const LONGEST_HOOK: Duration = Duration::from_secs(295);

pub fn time_limit(context: &HookContext) -> Duration {
    (context.connection.switches.wait + ROOM_AWAY).saturating_add(context.time_limit()).min(LONGEST_HOOK)
}

pub async fn pass(context: &HookContext, edit: &Edit, source: Source) -> Reply {
    if edit.files.len() > MAX_FILES {
        return Reply { refusal: Some(advice::too_many_files(MAX_FILES)), ..Reply::default() };
    }
    let deadline = Instant::now() + context.connection.switches.wait;
    let mut waiting: Option<Waiting> = None;
    let mut merges = Vec::new();
    loop {
        let proposal = Proposal::of(context, edit, source);
        let dangers = proposal.dangers(context);
        if (proposal.is_empty() && dangers.risks().is_empty())
            || (waiting.is_none() && context.connection.is_paused())
        {
            proposal.remember(context, false);
            return if proposal.is_empty() { Reply::default() } else { unchecked::reply(context) };
        }
        let gate = Gate {
            actor: context.actor.clone(),
            files: proposal.changes(context).await,
            risks: dangers.risks(),
            unseen: proposal.unseen(context),
            unexamined: proposal.unexamined(),
            strict: context.connection.switches.strict,
            out_of_time: Instant::now() >= deadline,
            merges: Some(std::mem::take(&mut merges)),
            listeners: context.listeners,
        };
        let ruling = requests::gate(&context.connection, &gate).await;
        if ruling
            .as_ref()
            .is_ok_and(|ruling| matches!(ruling.outcome, GateOutcome::Wait | GateOutcome::Parked))
        {
            proposal.keep_result(context);
        }
        match ruling {
            Ok(ruling) if !ruling.try_merges.is_empty() => {
                merges = gate.merges.unwrap_or_default();
                merges.extend(
                    ruling.try_merges.into_iter().map(|(with, path)| proposal.try_merge(context, with, path)),
                );
            }
            Ok(ruling) if ruling.outcome == GateOutcome::Wait && !gate.out_of_time => {
                waiting.get_or_insert_default().until_clear(context, deadline).await;
            }
            Ok(mut ruling) => {
                unchecked::end(context);
                dangers.name_files(&mut ruling.answer);
                if ruling.outcome != GateOutcome::Pass {
                    proposal.note_shown(context, &ruling.answer);
                }
                proposal.remember(context, ruling.stream_diffs && context.connection.switches.diffs);
                return context.reply(&ruling.answer, refusal(ruling.outcome));
            }
            Err(_) if waiting.as_mut().is_none_or(Waiting::has_lost_the_room) => {
                proposal.remember(context, false);
                return waiting.map_or_else(|| unchecked::reply(context), |_| after_waiting_in_vain(context));
            }
            Err(_) => tokio::time::sleep(SHORTEST_ROUND).await,
        }
        if context.is_orphaned() {
            return Reply::default();
        }
    }
}

fn refusal(outcome: GateOutcome) -> Option<Refusal> {
    match outcome {
        GateOutcome::Pass => None,
        GateOutcome::Refuse => Some(Refusal::Edit),
        GateOutcome::Parked | GateOutcome::Wait => Some(Refusal::Parked),
    }
}

fn after_waiting_in_vain(context: &HookContext) -> Reply {
    let note = |is_heard: bool| is_heard.then(advice::unchecked_edit);
    Reply {
        refusal: None,
        for_model: note(context.listeners.model),
        for_person: note(context.listeners.person),
    }
}

#[derive(Default)]
struct Waiting {
    away_since: Option<Instant>,
    last_round: Option<Instant>,
}

impl Waiting {
    async fn until_clear(&mut self, context: &HookContext, deadline: Instant) {
        if let Some(last_round) = self.last_round {
            tokio::time::sleep(SHORTEST_ROUND.saturating_sub(last_round.elapsed())).await;
        }
        self.last_round = Some(Instant::now());
        let request = AwaitTurn { actor: context.actor.clone(), reading: Vec::new() };
        let patience = deadline.saturating_duration_since(Instant::now()).min(ROUND);
        self.away_since =
            context.connection.client.ask_waiting(&request, patience).await.err().map(|_| Instant::now());
    }

    /// Call it after each failure.
    fn has_lost_the_room(&mut self) -> bool {
        self.away_since.get_or_insert_with(Instant::now).elapsed() >= ROOM_AWAY
    }
}
