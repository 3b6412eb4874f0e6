//! The one gate that every edit passes before it is written.
//!
//! It owns no rows: it asks the other subjects in a fixed order, and the first obstacle wins. Bo's edit
//! of a file that ann holds gets `Wait`; asked again once her turn is over, it gets `Refuse`, with her
//! change, since bo has not seen that; the edit that bo then makes gets `Pass`.

mod branches;
mod stale;
mod strict;

pub use strict::acknowledge;

use crate::protocol::request::{Gate, GateOutcome, HookAnswer, Listeners, Rejection, Ruling};
use crate::protocol::*;
use crate::room::delivery::{self, Finding};
use crate::room::escalation::{self, Proposal};
use crate::room::intents::{self, targets_of};
use crate::room::{Room, Rule, advice, agents, input, leases, sessions, turns};

use strict::refuse_collisions;

impl Rule for Gate {
    fn apply(self, room: &mut Room) -> Result<Ruling, Rejection> {
        let files = input::files(self.files)?;
        let mut agent = agents::arrive(room, self.actor)?;
        agents::set_activity(room, &mut agent, Activity::Working);
        let mut edit = Proposal {
            waits_for: Vec::new(),
            targets: files.iter().flat_map(targets_of).collect(),
            mode: if self.strict { Mode::Strict } else { room.rows().settings.mode },
            out_of_time: self.out_of_time,
            agent,
            files,
        };
        let class = intents::classify(room, &edit.agent, &(&edit.agent.place).into(), &edit.targets).0;
        let found = stale::Found { risks: self.risks, unseen: self.unseen, unexamined: self.unexamined };
        let try_merges = branches::weigh(room, &mut edit, self.merges.as_deref());
        if edit.out_of_time {
            branches::give_up_waiting(room, &edit);
        } else {
            branches::lapse_if_unwatched(room, &edit);
        }
        let (outcome, mut answer) = match try_merges.is_empty() {
            true => stale::guard(room, &edit, &found, self.listeners, judge)?,
            false => (GateOutcome::Wait, HookAnswer::default()),
        };
        if outcome == GateOutcome::Parked {
            agents::note_unmade(room, &edit.agent.id, edit.paths());
        }
        log_ruling(room, &edit, outcome, class, &answer);
        let listeners = match outcome {
            GateOutcome::Pass => self.listeners,
            GateOutcome::Wait => Listeners::default(),
            GateOutcome::Refuse | GateOutcome::Parked => Listeners { model: true, ..self.listeners },
        };
        if outcome == GateOutcome::Pass {
            let_through(room, &edit);
            if listeners.model {
                answer.for_model.extend(
                    edit.files.iter().flat_map(|file| advice::advise_on_edit(room, &edit.agent, file)),
                );
            }
        }
        answer.refuse = outcome != GateOutcome::Pass;
        let answer = sessions::reply(room, &edit.agent.id, listeners, answer);
        Ok(Ruling { outcome, class, answer, try_merges, stream_diffs: room.rows().settings.stream_diffs })
    }
}

/// Names and kinds only: a notice may hold a prompt.
fn log_ruling(room: &Room, edit: &Proposal, outcome: GateOutcome, class: Class, answer: &HookAnswer) {
    let obstacle = || {
        turns::wait_for(room, &edit.agent.id, &edit.paths()).map_or("nothing".into(), |wait| {
            match wait.obstacle {
                Obstacle::File { path, holder, .. } => {
                    format!("{path}, which {} holds", room.rows().name_of(&holder))
                }
                Obstacle::Acknowledgement { .. } => "an acknowledgement, in strict mode".into(),
                Obstacle::Decision { escalation } => escalation::get(room, &escalation).map_or_else(
                    |gone| gone.to_string(),
                    |case| {
                        format!(
                            "a decision on {escalation}: {} changes {} too",
                            case.a.name,
                            text::listed(&case.symbols, 3)
                        )
                    },
                ),
            }
        })
    };
    tracing::debug!(
        "gate: {outcome:?} for {}'s class {class} edit of {}, in {} mode with {} watching; waits for {}; told of {:?}",
        edit.agent.name,
        text::listed(edit.paths(), 5),
        edit.mode,
        if room.attended { "a person" } else { "nobody" },
        obstacle(),
        answer.for_model.iter().map(Notice::kind).collect::<Vec<_>>(),
    );
}

/// In order: a lost decision, another's lease, Class C, a turn, and in strict mode a collision.
fn judge(room: &mut Room, edit: &Proposal) -> (GateOutcome, HookAnswer) {
    let mut reasons = escalation::lost_decisions(room, edit);
    reasons.extend(foreign_leases(room, edit));
    if edit.mode == Mode::Advise {
        escalation::escalate_edit(room, edit);
        return (GateOutcome::Pass, HookAnswer { for_model: reasons, ..HookAnswer::default() });
    }
    if reasons.is_empty()
        && let Some(obstacle) = first_obstacle(room, edit)
    {
        return wait_at(room, edit, obstacle);
    }
    if !reasons.is_empty() {
        agents::note_unmade(room, &edit.agent.id, edit.paths());
    }
    let earlier_wait = turns::wait_for(room, &edit.agent.id, &edit.paths());

    let unacknowledged = refuse_collisions(room, edit, &mut reasons);
    if !unacknowledged.is_empty() {
        let obstacle = Obstacle::Acknowledgement { others: unacknowledged };
        let mut wait = turns::line_up(room, &edit.agent.id, edit.paths(), obstacle);
        turns::enter_phase(room, &mut wait, WaitPhase::Parked);
    } else if let Some(wait) = earlier_wait {
        turns::finish_wait(room, &wait);
    }
    let outcome = if reasons.is_empty() { GateOutcome::Pass } else { GateOutcome::Refuse };
    (outcome, HookAnswer { for_model: reasons, ..HookAnswer::default() })
}

fn first_obstacle(room: &mut Room, edit: &Proposal) -> Option<Obstacle> {
    escalation::escalate_edit(room, edit).map(|escalation| Obstacle::Decision { escalation }).or_else(|| {
        let Hold { checkout, path, agent, .. } =
            edit.files.iter().find_map(|file| hold_in_the_way(room, edit, file))?.clone();
        Some(Obstacle::File { checkout, path, holder: agent })
    })
}

/// An edit that stays off the holder's lines waits for politeness only, and so is never parked.
fn hold_in_the_way<'a>(room: &'a Room, edit: &Proposal, file: &FileChange) -> Option<&'a Hold> {
    let hold = turns::foreign_hold(room, &edit.agent, &file.path)?;
    let was_parked =
        turns::wait_for(room, &edit.agent.id, &edit.paths()).is_some_and(|wait| !wait.is_in_hook());
    let need_not_wait = edit.out_of_time || was_parked || room.rows().settings.turns == Turns::Lines;
    let may_pass = (edit.mode == Mode::Guard && need_not_wait && turns::is_beside_holder(room, hold, file))
        || delivery::was_told(room, &edit.agent.id, &Finding::Shares(hold.clone()), Seq::default());
    (!may_pass).then_some(hold)
}

fn wait_at(room: &mut Room, edit: &Proposal, obstacle: Obstacle) -> (GateOutcome, HookAnswer) {
    let agent = &edit.agent.id;
    turns::abandon_writing(room, &edit.agent, &edit.paths());
    let mut wait = turns::line_up(room, agent, edit.paths(), obstacle);
    let is_new = room.ledger.get(&wait.id) != Some(&wait);
    let was_parked = !wait.is_in_hook();
    // A wait that outlives a restart stays, though its control room may take a moment to come back.
    let has_nobody_to_ask = is_new && !room.attended && matches!(wait.obstacle, Obstacle::Decision { .. });
    let phase = if edit.out_of_time || has_nobody_to_ask { WaitPhase::Parked } else { wait.state.phase };
    turns::enter_phase(room, &mut wait, phase);
    let reasons: Vec<Notice> = explain(room, &wait).into_iter().collect();
    if !wait.is_in_hook() {
        let is_for_person = !was_parked && matches!(wait.obstacle, Obstacle::Decision { .. });
        let for_person = if is_for_person { reasons.clone() } else { Vec::new() };
        return (GateOutcome::Parked, HookAnswer { for_model: reasons, for_person, ..HookAnswer::default() });
    }
    let Some(deadlock) = turns::break_cycle(room, agent) else {
        return (GateOutcome::Wait, HookAnswer::default());
    };
    turns::cancel(room, &wait);
    agents::note_unmade(room, agent, edit.paths());
    (
        GateOutcome::Refuse,
        HookAnswer { for_model: [reasons, vec![deadlock]].concat(), ..HookAnswer::default() },
    )
}

fn explain(room: &Room, wait: &Wait) -> Option<Notice> {
    match &wait.obstacle {
        Obstacle::File { path, holder, .. } => {
            Some(Notice::Held { path: path.clone(), holder: room.peer(holder) })
        }
        Obstacle::Decision { escalation } => {
            Some(escalation::escalated_notice(room, room.ledger.get(escalation)?, &wait.agent))
        }
        Obstacle::Acknowledgement { .. } => None,
    }
}

fn foreign_leases(room: &Room, edit: &Proposal) -> Vec<Notice> {
    let symbols = edit.targets.iter().map(|target| target.symbol.clone());
    let files = edit.files.iter().map(|file| Symbol::from(&*file.path));
    let refusal = |lease: &Lease| {
        // A lease may name a whole file.
        let whole_files = files.clone().filter(|file| lease.scope.contains(file));
        let symbols: Vec<_> =
            symbols.clone().filter(|symbol| lease.covers(symbol)).chain(whole_files).collect();
        let seconds_left = lease.expires?.since(room.now).as_secs();
        (!symbols.is_empty()).then(|| Notice::Leased {
            other: room.peer(&lease.agent),
            symbols,
            seconds_left,
        })
    };
    leases::granted(room)
        .filter(|lease| !room.is_kin(&edit.agent, &lease.agent))
        .filter_map(refusal)
        .collect()
}

fn let_through(room: &mut Room, edit: &Proposal) {
    if edit.agent.product.is_pseudo() {
        return;
    }
    edit.files.iter().for_each(|file| turns::begin_writing(room, &edit.agent, &file.path));
    intents::drop_provisional(room, &edit.agent.id, &edit.paths());
    intents::add_provisional(room, &edit.agent, edit.targets.clone());
}
