//! Class C: opening an escalation, deciding it, and holding the loser to the decision.

use super::gate::Proposal;
use super::ledger::Term;
use super::{Room, input};
use crate::protocol::request::Rejection;
use crate::protocol::*;

const MAX_BLAST_RADIUS: usize = 200;

impl Room {
    /// The escalation that an edit has to wait for, which is opened if need be.
    pub(super) fn escalate_edit(&mut self, edit: &Proposal) -> Option<EscalationId> {
        let id = self.escalate(&edit.agent, &(&edit.agent.place).into(), &edit.targets, None)?;
        self.ledger.update(&id, |case: &mut Escalation| {
            let Some(side) = case.side_of(&edit.agent.id) else { return };
            let party = case.party_mut(side);
            if let Some(file) = edit.files.iter().find(|file| party.path.as_ref() == Some(&file.path)) {
                (party.line, party.lines) = (file.line, Some(file.lines));
                party.proposed.clone_from(&file.after);
            }
        });
        let goes_on = self.is_kin(&edit.agent, &self.ledger.get::<Escalation>(&id)?.a.agent);
        (!goes_on).then_some(id)
    }

    pub(super) fn escalate_episode(
        &mut self,
        agent: &Agent,
        episode: &Intent,
        uses: Option<Vec<UseSite>>,
    ) -> Option<EscalationId> {
        let id = self.escalate(agent, &episode.pool, &episode.targets, Some(episode)).or_else(|| {
            let mut binding =
                self.decided_on(&agent.id, &episode.targets).filter(|case| case.binding_until.is_some());
            binding
                .find(|case| case.directive_for(&agent.id) == Some(Directive::Defer))
                .map(|case| case.id.clone())
        })?;
        if let Some(uses) = uses {
            self.set_blast_radius(&id, uses);
        }
        Some(id)
    }

    /// The open escalation that `targets` run into: one that exists, or a new one.
    fn escalate(
        &mut self,
        agent: &Agent,
        pool: &Pool,
        targets: &[Target],
        declared: Option<&Intent>,
    ) -> Option<EscalationId> {
        let is_in_the_way = |case: &&Escalation| {
            case.is_open()
                && (case.side_of(&agent.id).is_some() || self.rows().pools_meet(pool, &case.pool))
                && targets.iter().any(|target| case.covers(&target.symbol))
        };
        // Where it is side `a` of one and must wait for another, the wait matters.
        let open = self
            .rows()
            .escalations
            .values()
            .filter(is_in_the_way)
            .min_by_key(|case| self.is_kin(agent, &case.a.agent));
        let open = open.map(|case| (case.id.clone(), self.is_kin(agent, &case.a.agent)));
        match open {
            Some((id, false)) => Some(id),
            open => self
                .dispute(agent, pool, targets, declared)
                .map(|case| self.open(case, agent))
                .or(open.map(|(id, _)| id)),
        }
    }

    /// A destructive meeting that no escalation has dealt with.
    fn dispute(
        &self,
        agent: &Agent,
        pool: &Pool,
        targets: &[Target],
        declared: Option<&Intent>,
    ) -> Option<Escalation> {
        self.meetings(agent, pool, targets).into_iter().filter(|meeting| meeting.intent.is_live()).find_map(
            |meeting| {
                let rival = meeting.intent;
                let is_dealt_with = |symbol: &Symbol| {
                    self.rows()
                        .escalations_between(&agent.id, &rival.agent)
                        .filter(|case| case.covers(symbol))
                        .any(|case| {
                            case.binding_until.is_some()
                                || case.decision.as_ref().is_none_or(|decision| decision.at >= rival.at)
                        })
                };
                let pairs = meeting.pairs.iter().filter(|(ours, theirs)| {
                    (ours.destructive || theirs.destructive) && !is_dealt_with(&ours.symbol)
                });
                let (ours, theirs): (Vec<Target>, Vec<Target>) =
                    pairs.map(|(ours, theirs)| ((*ours).clone(), (*theirs).clone())).unzip();
                let exact = |(ours, theirs): (&Target, &Target)| {
                    if ours.symbol.path().is_some() { ours } else { theirs }.symbol.clone()
                };
                let symbols = input::distinct(ours.iter().zip(&theirs).map(exact));
                if symbols.is_empty() {
                    return None;
                }
                // An announcement does not take the first place from an agent that was already there.
                let was_first = rival.stage == Stage::Declared
                    && self.ledger.find::<Intent>(Term::Of(agent.id.clone())).any(|own| {
                        own.is_live()
                            && own.seq < rival.seq
                            && own.targets.iter().any(|target| target.symbol.meets(&symbols[0]))
                    });
                let (ours, theirs) =
                    (self.party(&agent.id, ours, declared), self.party(&rival.agent, theirs, Some(rival)));
                let (a, b) = if was_first { (ours, theirs) } else { (theirs, ours) };
                Some(Escalation { symbols, pool: pool.clone(), a, b, ..Escalation::default() })
            },
        )
    }

    pub(super) fn party(&self, id: &AgentId, targets: Vec<Target>, intent: Option<&Intent>) -> Party {
        let agent = self.ledger.get::<Agent>(id);
        let path = targets.iter().find_map(|target| target.symbol.path());
        let touch =
            path.clone().and_then(|path| self.ledger.get::<Touch>(&TouchKey { path, agent: id.clone() }));
        Party {
            agent: id.clone(),
            name: self.rows().name_of(id),
            alias: agent.and_then(|agent| agent.alias.clone()),
            place: agent.map(|agent| agent.place.clone()).unwrap_or_default(),
            task: intent.and_then(|intent| intent.assignment.clone()).or_else(|| agent?.task.clone()),
            targets: input::distinct(targets),
            purpose: intent.and_then(|intent| intent.purpose.clone()),
            path,
            line: touch.and_then(|touch| touch.line),
            lines: touch.map(|touch| touch.lines),
            proposed: None,
            heard: None,
        }
    }

    fn open(&mut self, case: Escalation, raiser: &Agent) -> EscalationId {
        let case = Escalation { id: self.ledger.new_id("esc-"), opened: self.now, ..case };
        let summary = format!("{} and {} are both changing this: {}", case.a.name, case.b.name, case.id);
        let entry = self.entry_by_agent(&raiser.id, "escalation.opened").about(&case.id).on(&case.symbols);
        self.audit(AuditEntry {
            branch: case.pool.branch.clone(),
            ..entry.saying(format!("with {}", case.a.name))
        });
        self.remark(&case.symbols, NoteKind::Conflict, "room", &summary);
        // Side `b` learns of it from the gate, unless it is not at the gate or the gate stops nobody.
        if case.b.agent != raiser.id || self.rows().settings.mode == Mode::Advise {
            self.post(&case.b.agent, self.escalated_notice(&case, &case.b.agent), Some(&case.id));
        }
        self.ledger.put(case.clone());
        case.id
    }

    pub(super) fn escalated_notice(&self, case: &Escalation, listener: &AgentId) -> Notice {
        Notice::Escalated {
            escalation: case.id.clone(),
            other: self.party_as_peer(&case.a),
            theirs: case.a.targets.clone(),
            behind: case.side_of(listener).is_none(),
        }
    }

    fn party_as_peer(&self, party: &Party) -> Peer {
        Peer { task: party.task.clone(), ..self.peer(&party.agent) }
    }

    fn decided_notice(&self, case: &Escalation, side: Side) -> Option<Notice> {
        let decision = case.decision.as_ref()?;
        Some(Notice::Decided {
            escalation: case.id.clone(),
            directive: case.directive(side),
            other: self.party_as_peer(case.party(side.other())),
            symbols: case.symbols.clone(),
            note: decision.note.clone(),
            by: decision.by.clone(),
        })
    }

    pub(super) fn set_blast_radius(&mut self, id: &EscalationId, uses: Vec<UseSite>) {
        self.ledger.update(id, |case: &mut Escalation| {
            let all: std::collections::BTreeSet<_> =
                case.blast_radius.take().into_iter().flatten().chain(uses).collect();
            case.blast_radius = Some(all.into_iter().take(MAX_BLAST_RADIUS).collect());
        });
    }

    /// Stores a decision, and says what it means. The first one stands unless it is overruled.
    pub(super) fn rule_on(
        &mut self,
        mut case: Escalation,
        decision: Decision,
        overrule: bool,
    ) -> Result<String, Rejection> {
        if let Some(earlier) = case.decision.as_ref().filter(|_| !overrule) {
            let outcome = case.outcome();
            return Err(Rejection::Conflict(format!(
                "{} was already decided by {}: {outcome}",
                case.id, earlier.by
            )));
        }
        let action = if case.is_open() { "escalation.decided" } else { "escalation.overruled" };
        let entry = match &decision.by {
            Decider::Person(person) => self.entry_by_person(person, action),
            Decider::Referee => self
                .entry_by_agent(case.verdicts.last().map_or(&case.b.agent, |verdict| &verdict.agent), action),
            Decider::SessionEnded => self.entry_by_agent(&case.b.agent, "escalation.closed"),
        };
        let by = decision.by.to_string();
        let leader = &case.party(decision.winner.unwrap_or(Side::B)).agent;
        let has_work_ahead =
            self.ledger.get::<Agent>(leader).is_some_and(|agent| agent.is_in_turn() && !agent.events_only)
                || self.rows().waits_of(leader).next().is_some();
        let is_binding = has_work_ahead && decision.by != Decider::SessionEnded;
        case.binding_until = is_binding.then(|| self.now + self.rows().settings.window());
        case.decision = Some(decision);
        (case.a.heard, case.b.heard) = (None, None);

        let summary = case.outcome();
        let entry = entry
            .about(&case.id)
            .on(&case.symbols)
            .saying(format!("{summary} (by {by})"))
            .after(self.now.since(case.opened));
        self.audit(AuditEntry { branch: case.pool.branch.clone(), ..entry });
        self.remark(&case.symbols, NoteKind::Resolution, &by, &summary);
        self.announce(&case);
        self.ledger.put(case);
        Ok(summary)
    }

    fn announce(&mut self, case: &Escalation) {
        self.unpost(&case.id);
        if case.decision.as_ref().is_some_and(|decision| decision.by == Decider::SessionEnded) {
            return;
        }
        for &side in Side::ALL {
            if let Some(notice) = self.decided_notice(case, side) {
                self.post(&case.party(side).agent, notice, Some(&case.id));
            }
        }
        // The winner gets the file too.
        let Some((winner, loser)) = case.winner().map(|side| (case.party(side), case.party(side.other())))
        else {
            return;
        };
        for path in input::distinct(case.symbols.iter().filter_map(Symbol::path)) {
            if let Some(hold) =
                self.hold_on(&winner.place, &path).filter(|hold| hold.agent == loser.agent).cloned()
            {
                self.hand_over(&hold.checkout, &path, &winner.agent);
            }
        }
    }

    pub(super) fn mark_directive_heard(&mut self, id: &EscalationId, agent: &AgentId) {
        let now = self.now;
        self.ledger.update(id, |case: &mut Escalation| {
            if let Some(side) = case.side_of(agent).filter(|_| !case.is_open()) {
                case.party_mut(side).heard.get_or_insert(now);
            }
        });
    }

    fn decided_on<'a>(
        &'a self,
        agent: &'a AgentId,
        targets: &'a [Target],
    ) -> impl Iterator<Item = &'a Escalation> {
        let decided =
            self.rows().escalations.values().filter(|case| !case.is_open() && case.side_of(agent).is_some());
        decided.filter(|case| targets.iter().any(|target| case.covers(&target.symbol)))
    }

    /// Decisions that stop this edit: a lost one while it binds, and any that its agent must hear before it goes on.
    pub(super) fn lost_decisions(&self, edit: &Proposal) -> Vec<Notice> {
        // A subagent is bound by what its parent lost.
        let family = || std::iter::once(&edit.agent.id).chain(&edit.agent.parent);
        let stop = |(agent, case): (&AgentId, &Escalation)| {
            let side = case.side_of(agent)?;
            let is_unheard = case.party(side).heard.is_none() && *agent == edit.agent.id;
            let stops = match case.directive(side) {
                Directive::Defer => is_unheard || case.binding_until.is_some(),
                Directive::Review => is_unheard,
                Directive::Wait | Directive::Proceed => false,
            };
            stops.then(|| self.decided_notice(case, side))?
        };
        let cases =
            family().flat_map(|agent| self.decided_on(agent, &edit.targets).map(move |case| (agent, case)));
        cases.filter_map(stop).collect()
    }

    /// Whether a decision that still binds covers this edit, which then needs no further warning.
    pub(super) fn was_ruled_on(&self, edit: &Proposal) -> bool {
        let mut binding =
            self.decided_on(&edit.agent.id, &edit.targets).filter(|case| case.binding_until.is_some());
        binding.any(|case| case.directive_for(&edit.agent.id) != Some(Directive::Defer))
    }

    /// The winner's turn is over, so each loser hears what changed and may go on.
    pub(super) fn unbind_losers_to(&mut self, winner: &AgentId) {
        let leads = |case: &Escalation| case.party(case.winner().unwrap_or(Side::B)).agent == *winner;
        for case in self.ledger.select(|case: &Escalation| case.binding_until.is_some() && leads(case)) {
            self.unbind(case);
        }
    }

    pub(super) fn unbind(&mut self, case: Escalation) {
        if let Some((winner, loser)) = case.winner().map(|side| (case.party(side), case.party(side.other())))
        {
            let notice = Notice::WinnerDone {
                other: self.party_as_peer(winner),
                targets: winner.targets.clone(),
                same_checkout: winner.place.shares_checkout(&loser.place),
            };
            self.post(&loser.agent, notice, Some(&case.id));
        }
        self.ledger.put(Escalation { binding_until: None, ..case });
    }

    pub(super) fn close_escalations_of(&mut self, agent: &AgentId) {
        self.unbind_losers_to(agent);
        for case in self.ledger.select(|case: &Escalation| case.is_open() && case.side_of(agent).is_some()) {
            let closing = Decision { winner: None, note: None, by: Decider::SessionEnded, at: self.now };
            // It is open, so nothing stands against closing it.
            let _ = self.rule_on(case, closing, false);
        }
    }
}

impl Escalation {
    pub(super) fn directive_for(&self, agent: &AgentId) -> Option<Directive> {
        self.side_of(agent).map(|side| self.directive(side))
    }
}
