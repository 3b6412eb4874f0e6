//! What agents may do about an escalation: raise it, ask for their directive, give a verdict, relay a decision.

use super::decisions::{mark_directive_heard, rule_on};
use super::opening::escalate_episode;
use super::{OWN, get};
use crate::protocol::request::{
    AwaitDirective, EpisodeAnswer, EscalationAnswer, RecordEpisode, Rejection, RelayDecision, SubmitVerdict,
};
use crate::protocol::*;
use crate::room::{Room, Rule, agents, delivery, input, intents};

/// Giving an agent its directive counts as its having heard.
fn answer_about(room: &mut Room, id: &EscalationId, agent: &Agent) -> Result<EscalationAnswer, Rejection> {
    mark_directive_heard(room, id, &agent.id);
    let escalation = get(room, id)?;
    let onlooker = if escalation.is_open() { Directive::Wait } else { Directive::Review };
    let directive = escalation.directive_for(&agent.id).unwrap_or(onlooker);
    delivery::mark_delivered(
        room,
        &agent.id,
        |message| matches!(&message.notice, Notice::Decided { escalation, .. } if escalation == id),
    );
    Ok(EscalationAnswer { you: agent.id.clone(), escalation, directive })
}

/// The side that `name` means: an agent's id, alias or name, or else `a` or `b`.
fn side_named(room: &Room, case: &Escalation, name: &str) -> Result<Side, Rejection> {
    let is_named = |side: &Side| {
        let party = case.party(*side);
        let agent = room.ledger.get::<Agent>(&party.agent);
        *party.agent == *name
            || party.name == name
            || agent.is_some_and(|agent| agent.name == name || agent.alias.as_deref() == Some(name))
    };
    Side::ALL.iter().copied().find(is_named).or(name.parse().ok()).ok_or_else(|| {
        input::invalid("winner", format_args!("must be one of: a, b, {}, {}", case.a.name, case.b.name))
    })
}

/// A session has one verdict, whatever `agent_id` it gives and whichever subagent sends it. This is its key.
fn voice_of(room: &Room, actor: &Actor) -> AgentId {
    let hooked =
        if actor.via_mcp { agents::hooked_caller(room, actor) } else { agents::recognise(room, actor) };
    hooked.map_or_else(|| (*actor.session).into(), |agent| agent.parent.clone().unwrap_or(agent.id.clone()))
}

/// Applies the verdict that the referee accepted, or that a person confirms.
pub fn apply_verdict(room: &mut Room, case: Escalation, by: Decider) -> Result<String, Rejection> {
    let (winner, note) = match case.verdicts.last().map(|verdict| &verdict.opinion) {
        Some(Opinion::Recommend { winner, rationale, .. }) => (Some(*winner), rationale.clone()),
        Some(Opinion::Reconcile { .. }) => {
            let plans = case.verdicts.iter().filter_map(|verdict| match &verdict.opinion {
                Opinion::Reconcile { merge_plan } => Some(merge_plan.as_str()),
                _ => None,
            });
            (None, input::distinct(plans).join("; "))
        }
        _ => return Err(Rejection::Conflict(format!("{} has no recommendation to confirm", case.id))),
    };
    rule_on(room, case, Decision { winner, both: false, note: Some(note), by, at: room.now }, false)
}

fn referee(case: &Escalation) -> RefereeOutcome {
    let mut stances = Vec::new();
    for verdict in &case.verdicts {
        match verdict.opinion {
            Opinion::DeferToHuman { .. } => return RefereeOutcome::HumanRequired,
            Opinion::Recommend { winner, .. } => stances.push(Some(winner)),
            Opinion::Reconcile { .. } => stances.push(None),
        }
    }
    let mut targets = case.a.targets.iter().chain(&case.b.targets);
    let is_grave = (case.a.is_destructive() && case.b.is_destructive())
        || targets.any(|target| matches!(target.kind, ChangeKind::Removed | ChangeKind::Moved));
    match stances.as_slice() {
        [] => RefereeOutcome::Pending,
        [first, rest @ ..] if rest.iter().any(|stance| stance != first) => RefereeOutcome::HumanRequired,
        [_, _, ..] if !is_grave => RefereeOutcome::AutoApply,
        _ => RefereeOutcome::HumanConfirm,
    }
}

/// What a party's decision amounts to, since it cannot make one.
pub fn as_opinion(winner: Option<Side>, note: Option<String>) -> Result<Opinion<Side>, Rejection> {
    let note = input::written_if_any("note", note, input::NOTE_CHARS)?
        .unwrap_or_else(|| "no reason was given".into());
    Ok(match winner {
        Some(winner) => Opinion::Recommend { winner, rationale: note, confidence: 1.0 },
        None => Opinion::Reconcile { merge_plan: note },
    })
}

pub fn give_verdict(
    room: &mut Room,
    id: &EscalationId,
    agent: &AgentId,
    opinion: Opinion<Side>,
) -> Result<(), Rejection> {
    let voice =
        room.ledger.get::<Agent>(agent).and_then(|agent| agent.parent.clone()).unwrap_or(agent.clone());
    record_verdict(room, get(room, id)?, agent, voice, opinion)
}

fn record_verdict(
    room: &mut Room,
    mut case: Escalation,
    agent: &AgentId,
    voice: AgentId,
    opinion: Opinion<Side>,
) -> Result<(), Rejection> {
    if !case.is_open() {
        let outcome = case.outcome();
        return Err(Rejection::Conflict(format!("{} is already decided: {outcome}", case.id)));
    }
    let detail = match &opinion {
        Opinion::Reconcile { .. } => "reconcile".into(),
        Opinion::DeferToHuman { .. } => "defer to a person".into(),
        Opinion::Recommend { winner, .. } => format!("recommend {}", case.party(*winner).name),
    };
    case.verdicts.retain(|earlier| earlier.voice != voice && earlier.agent != *agent);
    case.verdicts.push(Verdict {
        agent: agent.clone(),
        name: room.rows().name_of(agent),
        voice,
        opinion,
        at: room.now,
    });
    case.referee = referee(&case);
    room.audit(
        room.entry_by_agent(agent, "escalation.verdict").about(&case.id).on(&case.symbols).saying(detail),
    );
    room.ledger.put(OWN, case.clone());
    if case.referee == RefereeOutcome::AutoApply {
        apply_verdict(room, case, Decider::Referee)?;
    }
    Ok(())
}

impl Rule for RecordEpisode {
    fn apply(self, room: &mut Room) -> Result<EpisodeAnswer, Rejection> {
        let (agent, episode) =
            intents::declare(room, self.work, Stage::Recorded, room.rows().settings.window())?;
        let (class, shared) = intents::classify(room, &agent, &episode.pool, &episode.targets);
        let seq = intents::record_episode(room, &agent, &episode, class);
        let raised = escalate_episode(room, &agent, &episode, self.blast_radius);
        Ok(EpisodeAnswer {
            episode: seq,
            class: if raised.is_some() { Class::C } else { class },
            shared,
            escalation: raised.and_then(|id| answer_about(room, &id, &agent).ok()),
        })
    }
}

impl Rule for AwaitDirective {
    fn apply(self, room: &mut Room) -> Result<EscalationAnswer, Rejection> {
        // Asked again at each change of the room, it must not be a change itself each time.
        let recently_heard = agents::recognise(room, &self.actor)
            .filter(|agent| room.now.since(agent.last_seen).as_secs() < 10);
        let agent = match recently_heard.cloned() {
            Some(agent) => agent,
            None => agents::arrive_by_tool(room, self.actor)?,
        };
        answer_about(room, &self.escalation, &agent)
    }

    fn is_pending(answer: &EscalationAnswer) -> bool {
        answer.directive == Directive::Wait
    }
}

impl Rule for SubmitVerdict {
    fn apply(self, room: &mut Room) -> Result<EscalationAnswer, Rejection> {
        let case = get(room, &self.escalation)?;
        let text = |field, text: &str| input::written(field, text, input::NOTE_CHARS);
        let opinion = match self.opinion {
            Opinion::Reconcile { merge_plan } => {
                Opinion::Reconcile { merge_plan: text("merge_plan", &merge_plan)? }
            }
            Opinion::DeferToHuman { question } => {
                Opinion::DeferToHuman { question: text("question", &question)? }
            }
            Opinion::Recommend { confidence, .. } if !(0.0..=1.0).contains(&confidence) => {
                return Err(input::invalid("confidence", "must be from 0 to 1"));
            }
            Opinion::Recommend { winner, rationale, confidence } => {
                let winner = side_named(room, &case, &winner)?;
                Opinion::Recommend { winner, rationale: text("rationale", &rationale)?, confidence }
            }
        };
        let agent = agents::arrive_by_tool(room, self.actor.clone())?;
        let voice = voice_of(room, &self.actor);
        record_verdict(room, case, &agent.id, voice, opinion)?;
        answer_about(room, &self.escalation, &agent)
    }
}

impl Rule for RelayDecision {
    fn apply(self, room: &mut Room) -> Result<EscalationAnswer, Rejection> {
        let case = get(room, &self.escalation)?;
        let note = input::written("resolution", &self.resolution, input::NOTE_CHARS)?;
        let winner = self.winner.map(|name| side_named(room, &case, &name)).transpose()?;
        let (session, voice) = (self.actor.session.clone(), voice_of(room, &self.actor));
        let agent = agents::arrive_by_tool(room, self.actor)?;
        let is_own = |side: Side| {
            let id = &case.party(side).agent;
            room.is_kin(&agent, id)
                || *id == voice
                || room.ledger.get::<Agent>(id).is_some_and(|party| party.session == session)
        };
        let concedes = winner.is_some_and(|winner| !is_own(winner));
        if Side::ALL.iter().copied().any(is_own) && !concedes {
            record_verdict(room, case, &agent.id, voice, as_opinion(winner, Some(note))?)?;
            return answer_about(room, &self.escalation, &agent);
        }
        let by = Decider::Person(Person {
            name: agent.developer.clone(),
            relayed_by: Some(agent.session.clone()),
        });
        rule_on(room, case, Decision { winner, both: false, note: Some(note), by, at: room.now }, false)?;
        answer_about(room, &self.escalation, &agent)
    }
}
