//! What agents may do about an escalation: ask for their directive, give a verdict, relay a decision.

use super::{Room, Rule, input};
use crate::protocol::request::{AwaitDirective, EscalationAnswer, Rejection, RelayDecision, SubmitVerdict};
use crate::protocol::*;

impl Room {
    pub(super) fn escalation(&self, id: &EscalationId) -> Result<Escalation, Rejection> {
        self.ledger.get(id).cloned().ok_or_else(|| self.missing("escalation", "esc-", id))
    }

    /// Says whether an id was never given out, or is too old to be kept.
    pub(super) fn missing(&self, kind: &str, prefix: &str, id: &str) -> Rejection {
        let id = text::stored_name(id, input::NAME_CHARS);
        let number = id.strip_prefix(prefix).and_then(|number| number.parse().ok()).map(Seq);
        Rejection::Unknown(match number {
            Some(number) if number <= self.seq() => {
                format!("{kind} `{id}` is unknown: it ended too long ago to be kept, or never existed")
            }
            _ => format!("{kind} `{id}` is unknown: this room never gave out that id"),
        })
    }

    /// Giving an agent its directive counts as its having heard.
    pub(super) fn answer_about(
        &mut self,
        id: &EscalationId,
        agent: &Agent,
    ) -> Result<EscalationAnswer, Rejection> {
        self.mark_directive_heard(id, &agent.id);
        let escalation = self.escalation(id)?;
        let onlooker = if escalation.is_open() { Directive::Wait } else { Directive::Review };
        let directive = escalation.directive_for(&agent.id).unwrap_or(onlooker);
        for message in self.ledger.of::<Message>(&agent.id) {
            if matches!(&message.notice, Notice::Decided { escalation, .. } if escalation == id) {
                self.ledger.put(Message { delivered: message.delivered.or(Some(self.now)), ..message });
            }
        }
        Ok(EscalationAnswer { you: agent.id.clone(), escalation, directive })
    }

    /// The side that `name` means: an agent's id, alias or name, or else `a` or `b`.
    fn side_named(&self, case: &Escalation, name: &str) -> Result<Side, Rejection> {
        let is_named = |side: &Side| {
            let party = case.party(*side);
            let agent = self.ledger.get::<Agent>(&party.agent);
            *party.agent == *name
                || party.name == name
                || agent.is_some_and(|agent| agent.name == name || agent.alias.as_deref() == Some(name))
        };
        Side::ALL.iter().copied().find(is_named).or(name.parse().ok()).ok_or_else(|| {
            input::invalid("winner", format_args!("must be one of: a, b, {}, {}", case.a.name, case.b.name))
        })
    }

    /// Stands for the session behind a request, whatever `agent_id` it gives and whichever subagent sends it.
    fn voice_of(&self, actor: &Actor) -> AgentId {
        let hooked = if actor.via_mcp { self.hooked_caller(actor) } else { self.recognise(actor) };
        hooked
            .map_or_else(|| (*actor.session).into(), |agent| agent.parent.clone().unwrap_or(agent.id.clone()))
    }

    /// Applies the verdict that the referee accepted, or that a person confirms.
    pub(super) fn apply_verdict(&mut self, case: Escalation, by: Decider) -> Result<String, Rejection> {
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
        self.rule_on(case, Decision { winner, note: Some(note), by, at: self.now }, false)
    }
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

impl Rule for AwaitDirective {
    fn apply(self, room: &mut Room) -> Result<EscalationAnswer, Rejection> {
        // Asked again at each change of the room, it must not be a change itself each time.
        let recently_heard =
            room.recognise(&self.actor).filter(|agent| room.now.since(agent.last_seen).as_secs() < 10);
        let agent = match recently_heard.cloned() {
            Some(agent) => agent,
            None => room.arrive_by_tool(self.actor)?,
        };
        room.answer_about(&self.escalation, &agent)
    }

    fn is_pending(answer: &EscalationAnswer) -> bool {
        answer.directive == Directive::Wait
    }
}

impl Rule for SubmitVerdict {
    fn apply(self, room: &mut Room) -> Result<EscalationAnswer, Rejection> {
        let mut case = room.escalation(&self.escalation)?;
        if !case.is_open() {
            let outcome = case.outcome();
            return Err(Rejection::Conflict(format!("{} is already decided: {outcome}", case.id)));
        }
        let text = |field, text: &str| input::written(field, text, input::NOTE_CHARS);
        let (opinion, detail) = match self.opinion {
            Opinion::Reconcile { merge_plan } => {
                (Opinion::Reconcile { merge_plan: text("merge_plan", &merge_plan)? }, "reconcile".into())
            }
            Opinion::DeferToHuman { question } => {
                (Opinion::DeferToHuman { question: text("question", &question)? }, "defer to a person".into())
            }
            Opinion::Recommend { confidence, .. } if !(0.0..=1.0).contains(&confidence) => {
                return Err(input::invalid("confidence", "must be from 0 to 1"));
            }
            Opinion::Recommend { winner, rationale, confidence } => {
                let winner = room.side_named(&case, &winner)?;
                let detail = format!("recommend {}", case.party(winner).name);
                (Opinion::Recommend { winner, rationale: text("rationale", &rationale)?, confidence }, detail)
            }
        };
        let agent = room.arrive_by_tool(self.actor.clone())?;
        let voice = room.voice_of(&self.actor);
        case.verdicts.retain(|earlier| earlier.voice != voice && earlier.agent != agent.id);
        case.verdicts.push(Verdict {
            agent: agent.id.clone(),
            name: room.rows().name_of(&agent.id),
            voice,
            opinion,
            at: room.now,
        });
        case.referee = referee(&case);
        room.audit(
            room.entry_by_agent(&agent.id, "escalation.verdict")
                .about(&case.id)
                .on(&case.symbols)
                .saying(detail),
        );
        room.ledger.put(case.clone());
        if case.referee == RefereeOutcome::AutoApply {
            room.apply_verdict(case, Decider::Referee)?;
        }
        room.answer_about(&self.escalation, &agent)
    }
}

impl Rule for RelayDecision {
    fn apply(self, room: &mut Room) -> Result<EscalationAnswer, Rejection> {
        let case = room.escalation(&self.escalation)?;
        let note = input::written("resolution", &self.resolution, input::NOTE_CHARS)?;
        let winner = self.winner.map(|name| room.side_named(&case, &name)).transpose()?;
        let session = self.actor.session.clone();
        let agent = room.arrive_by_tool(self.actor)?;
        let is_own = |side: Side| {
            let id = &case.party(side).agent;
            room.is_kin(&agent, id)
                || room.ledger.get::<Agent>(id).is_some_and(|party| party.session == session)
        };
        if winner.is_some_and(is_own) {
            return Err(Rejection::Forbidden(
                "a party cannot name itself the winner: submit a verdict, or let a person decide".into(),
            ));
        }
        let by = Decider::Person(Person {
            name: agent.developer.clone(),
            relayed_by: Some(agent.session.clone()),
        });
        room.rule_on(case, Decision { winner, note: Some(note), by, at: room.now }, false)?;
        room.answer_about(&self.escalation, &agent)
    }
}
