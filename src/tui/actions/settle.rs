//! Commands that settle the selection.

use std::collections::BTreeSet;

use super::{Available, KeyAction, Selection, command_draft, only_if, person};
use crate::kept::Unmergeable;
use crate::protocol::request::{Action, ActionKind, Decide, PersonCommand};
use crate::protocol::text::listed;
use crate::protocol::{
    Activity, AgentId, Break, Collision, Contract, Escalation, Handling, Mode, Opinion, Outcome, Side,
};
use crate::room::Subject;
use crate::tui::app::entry::Thing;
use crate::tui::app::facets::Facets;
use crate::tui::app::outbox::{Ask, Draft, Progress};
use crate::tui::app::popup::{Choice, Operation, choice_keys};
use crate::tui::keymap::Command;

impl Selection<'_> {
    pub(super) fn settle(&self, command: Command) -> Available {
        match command {
            Command::Resolve => self.resolve(),
            Command::Ignore if matches!(self.thing, Thing::Collisions(_)) => self.ignore(),
            _ if self.app.room.is_agentmash() => Err(format!(
                "An AgentMash room carries no decisions or messages to agents; {} resolves a collision",
                self.app.keymap.hint(Command::Resolve)
            )),
            Command::SideA => self.winner(Side::A),
            Command::SideB => self.winner(Side::B),
            Command::Both => self.both(),
            Command::Confirm => self.confirm(),
            Command::Write => self.write(),
            Command::Allow => self.allow(),
            Command::Tell => self.tell(),
            Command::Take => self.take(),
            Command::Restore => self.restore(),
            Command::MergeOrder => self.merge_order(),
            Command::Pin => self.pin(),
            _ => self.ignore(),
        }
    }

    /// The room's own rule for the selection, so that no key is offered which the room would refuse.
    fn allows(&self, action: ActionKind) -> Result<(), String> {
        let room = &self.app.room;
        let queued =
            self.app.selected().and_then(|entry| room.queued(entry)).map(|item| item.subject.clone());
        let subject = queued.or_else(|| Subject::named(&room.rows, self.item.as_ref()?));
        let subject = subject.ok_or("Select an item that needs you first")?;
        subject.allows(&room.rows, action).map_err(|why| why.to_string())
    }

    fn name(&self, agent: &AgentId) -> String {
        self.app.room.rows.name_of(agent)
    }

    /// The symbols at stake, or else the files.
    fn stake(&self) -> String {
        let Facets { symbols, paths, .. } = &self.facets;
        match symbols.is_empty() {
            false => listed(symbols.iter().map(|symbol| symbol.name()), 2),
            true => listed(paths.iter().map(|path| path.file_name()), 2),
        }
    }

    fn decided(&self) -> Option<&Escalation> {
        let Thing::Escalation(escalation) = self.thing else { return None };
        Some(escalation).filter(|escalation| !escalation.is_open())
    }

    fn draft(&self, action: Action, summary: String) -> Draft {
        let overrule = self.decided().is_some() && action != Action::Pin;
        let (item, seen) = (self.item.clone().unwrap_or_default(), Some(self.app.room.seq));
        Draft { ask: Ask::Decide(Decide { by: person(self.app), item, action, overrule, seen }), summary }
    }

    fn send(&self, action: Action, summary: String) -> Operation {
        Operation::Send(self.draft(action, summary))
    }

    /// Replacing a stored decision takes a yes.
    fn overruling(&self, action: KeyAction) -> KeyAction {
        let Some(decision) = self.decided().and_then(|escalation| escalation.decision.as_ref()) else {
            return action;
        };
        let text = format!("It was decided by {}. The audit trail will show both decisions.", decision.by);
        let operation = action.operation.confirmed(
            format!("Overrule the decision on {}?", self.stake()),
            text,
            &action.label,
        );
        KeyAction::new(format!("overrule: {}", action.label), operation)
    }

    fn open_collisions(&self) -> Result<&[&Collision], String> {
        let Thing::Collisions(collisions) = &self.thing else {
            return Err("Select a collision first".into());
        };
        only_if(collisions.iter().any(|collision| collision.settled.is_none()), "It is settled already")?;
        Ok(collisions)
    }

    fn winner(&self, side: Side) -> Available {
        let [a, b] = match self.thing {
            Thing::Escalation(escalation) => [&escalation.a.agent, &escalation.b.agent],
            Thing::Turn { holder, wait, .. } => [holder, &wait.agent],
            Thing::Collisions(_) => {
                self.open_collisions().map(|open| [&open[0].a.agent, &open[0].b.agent])?
            }
            _ => return Err("Only an escalation, a turn or a collision has sides to pick".into()),
        };
        self.allows(ActionKind::Winner)?;
        let [winner, loser] = if side == Side::A { [a, b] } else { [b, a] }.map(|agent| self.name(agent));
        only_if(
            self.decided().and_then(Escalation::winner) != Some(side),
            &format!("{winner} has won already"),
        )?;
        let stake = self.stake();
        let (label, consequence) = match (&self.thing, side) {
            (Thing::Turn { .. }, Side::A) => {
                ("first", format!("{winner} keeps {stake}; {loser} goes when that turn is over"))
            }
            (Thing::Turn { .. }, Side::B) => {
                ("first", format!("{winner} gets {stake} now; {loser} is told, and waits"))
            }
            (Thing::Escalation(_), Side::A) => {
                ("wins", format!("{winner} goes on; {loser}'s edit is refused, with the reason"))
            }
            (Thing::Escalation(_), Side::B) => {
                ("wins", format!("{winner}'s edit goes through; {loser} is told to stay off it"))
            }
            _ => ("wins", format!("{winner} goes on; {loser} is told to stay off {stake}")),
        };
        let operation =
            self.send(Action::Winner { side, note: None }, format!("{winner} {label} on {stake}"));
        Ok(self.overruling(KeyAction::new(format!("{winner} {label}"), operation).causing(consequence)))
    }

    fn both(&self) -> Available {
        self.allows(ActionKind::Both)?;
        if matches!(self.thing, Thing::Collisions(_)) {
            self.open_collisions()?;
        }
        let operation = self.send(Action::Both, format!("Both go on with {}", self.stake()));
        Ok(self.overruling(
            KeyAction::new("both go", operation).causing("both go on; whoever merges second settles it"),
        ))
    }

    fn confirm(&self) -> Available {
        let none = "No verdict waits for confirmation here";
        let Thing::Escalation(escalation) = self.thing else { return Err(none.into()) };
        self.allows(ActionKind::Confirm)?;
        let verdict = escalation.verdicts.last().ok_or(none)?;
        let says = match &verdict.opinion {
            Opinion::Recommend { winner, .. } => {
                format!("{} wins", self.name(&escalation.party(*winner).agent))
            }
            Opinion::Reconcile { .. } => "both follow its plan".into(),
            Opinion::DeferToHuman { .. } => return Err(none.into()),
        };
        let operation = self.send(Action::Confirm, format!("Verdict on {}: {says}", self.stake()));
        Ok(KeyAction::new("confirm", operation)
            .causing(format!("confirm {}'s verdict: {says}", verdict.name)))
    }

    fn write(&self) -> Available {
        self.allows(ActionKind::Note)?;
        if matches!(self.thing, Thing::Collisions(_)) {
            self.open_collisions()?;
        }
        let draft = self.draft(Action::Note { text: String::new() }, format!("Decision on {}", self.stake()));
        let action = KeyAction::new(
            "write a decision",
            Operation::prompt(draft, "Both agents get these words, and review their work.", ""),
        );
        Ok(self.overruling(action.causing("write a decision that both agents follow")))
    }

    fn resolve(&self) -> Available {
        self.open_collisions()?;
        self.allows(ActionKind::Resolve)?;
        let stake = self.stake();
        let draft = |outcome, what: &str| {
            self.draft(Action::Resolve { outcome, url: None, note: None }, format!("{stake}: {what}"))
        };
        let choice = |key, outcome, what: &str, note| {
            Choice::new(key, what, note, Operation::Send(draft(outcome, what)))
        };
        let link = Operation::prompt(
            draft(Outcome::PullRequest, "pull request"),
            "Paste the link to the pull request.",
            "",
        );
        let choices = vec![
            Choice::new('p', "pull request", "it is handled in one; asks for the link", link),
            choice('m', Outcome::Merged, "merged", "both changes are in"),
            choice('n', Outcome::NoConflict, "no conflict", "the changes go together"),
            choice('d', Outcome::Dismissed, "dismissed", "it needs no more attention"),
        ];
        let menu =
            Operation::menu(format!("Resolve {stake}"), "It shows ✓, and reopens on a later edit.", choices);
        Ok(KeyAction::new("resolve", menu)
            .causing("settle it: pull request, merged, no conflict or dismissed"))
    }

    fn allow(&self) -> Available {
        let rows = &self.app.room.rows;
        self.allows(ActionKind::Acknowledge)?;
        if matches!(self.thing, Thing::Collisions(_)) {
            self.open_collisions()?;
            only_if(rows.settings.mode == Mode::Strict, "Only strict mode asks for this")?;
        }
        let draft = self.draft(
            Action::Acknowledge { reason: String::new() },
            format!("Allow the overlap on {}", self.stake()),
        );
        let operation = Operation::prompt(draft, "Give the reason. It goes in the audit trail.", "");
        Ok(KeyAction::new("allow", operation)
            .causing("acknowledge it, with a reason, so that the edit may go on"))
    }

    fn tell(&self) -> Available {
        let stake = self.stake();
        let (who, what) = match self.thing {
            Thing::Break(found, _) => {
                self.allows(ActionKind::Tell)?;
                let agent = &found.affected.clone().unwrap_or_default();
                (self.name(agent), "the signature before and after, and where it is used".into())
            }
            Thing::Rewrite(rewrite) => {
                let holders: BTreeSet<_> = rewrite.files.iter().map(|file| self.name(&file.holder)).collect();
                (listed(holders, 2), format!("to read {stake} again"))
            }
            _ => return self.message(),
        };
        let operation = self.send(Action::Tell, format!("Tell {who} about {stake}"));
        Ok(KeyAction::new(format!("tell {who}"), operation).causing(format!("tell {who} {what}")))
    }

    fn message(&self) -> Available {
        let prompt = |agent: &AgentId| {
            let order = PersonCommand::Tell { agent: agent.clone(), text: String::new() };
            Operation::prompt(
                command_draft(self.app, order, format!("Tell {}", self.name(agent))),
                "Its model gets this at its next step.",
                "",
            )
        };
        let agents: Vec<_> =
            self.facets.agents.iter().filter(|agent| super::can_hear(self.app, agent)).collect();
        // On a queue item, the footer's room goes to the keys that settle it.
        let label = match self.thing {
            Thing::Agent(agent) if agent.finished.is_some() => "reply",
            Thing::Attention(_) => "tell",
            _ if self.item.is_some() => "",
            _ => "tell",
        };
        match &agents[..] {
            [] => Err("No agent here can hear a message".into()),
            [agent] => Ok(KeyAction::new(label, prompt(agent))),
            _ => {
                let choices = choice_keys()
                    .zip(&agents)
                    .map(|(key, agent)| Choice::new(key, self.name(agent), "", prompt(agent)));
                Ok(KeyAction::new(label, Operation::menu("Tell which agent?", "", choices.collect())))
            }
        }
    }

    fn break_on_merge(&self) -> Result<(&Break, &Contract), String> {
        let Thing::Break(found, contract) = self.thing else { return Err("Select a break first".into()) };
        only_if(!found.place.shares_checkout(&contract.place), "The change is in this checkout already")?;
        Ok((found, contract))
    }

    fn take(&self) -> Available {
        let (found, contract) = self.break_on_merge()?;
        self.allows(ActionKind::TakeChange)?;
        let (commit, who) = (
            contract.commit.clone().unwrap_or_default(),
            self.name(&found.affected.clone().unwrap_or_default()),
        );
        let operation = self.send(Action::TakeChange, format!("{who} takes the change to {}", self.stake()));
        Ok(KeyAction::new("take the change", operation)
            .causing(format!("{who} is told to bring in {commit:.7} and adapt, and not to push")))
    }

    fn restore(&self) -> Available {
        let Thing::Lost(loss) = self.thing else { return Err("Select lost work first".into()) };
        only_if(
            loss.files.iter().any(|file| file.is_kept),
            "The kept text is damaged, so there is nothing to put back",
        )?;
        let (stake, mut draft) =
            (self.stake(), self.draft(Action::Restore, format!("Restore {}", self.stake())));
        let last_try = self
            .item
            .as_ref()
            .and_then(|item| self.app.outbox.about(item))
            .map(|outgoing| &outgoing.progress);
        let did_not_merge =
            matches!(last_try, Some(Progress::Failed(cause)) if cause.contains(Unmergeable::SAYS));
        if let (true, Ask::Decide(decide)) = (did_not_merge, &mut draft.ask) {
            decide.overrule = true;
            let text = "Where the two do not merge, the lost text replaces the later. That is kept too: `agentmash-tui restore` lists it.";
            let operation =
                Operation::Send(draft).confirmed(format!("Replace later work in {stake}?"), text, "replace");
            return Ok(KeyAction::new("replace", operation)
                .causing("take the lost text where it does not merge with later work"));
        }
        let how = if loss.is_removed {
            "in its worktree, which is made again"
        } else {
            "merged with what was written since"
        };
        Ok(KeyAction::new("restore", Operation::Send(draft)).causing(format!("put it back, {how}")))
    }

    fn merge_order(&self) -> Available {
        let (found, contract) = self.break_on_merge()?;
        self.allows(ActionKind::MergeOrder)?;
        let [a, b] = [&contract.place, &found.place].map(|place| place.branch.as_deref().unwrap_or_default());
        let choice = |key, side, first, second| {
            let operation =
                self.send(Action::MergeOrder { first: side }, format!("{first} merges before {second}"));
            Choice::new(key, format!("{first} first"), format!("then {second} mends the calls"), operation)
        };
        let choices = vec![choice('a', Side::A, a, b), choice('b', Side::B, b, a)];
        let menu = Operation::menu(
            "Which branch merges first?",
            "It is remembered, and shown with the second one's changes.",
            choices,
        );
        Ok(KeyAction::new("merge order", menu)
            .causing(format!("note whether {a} or {b} merges first; nothing is merged")))
    }

    fn pin(&self) -> Available {
        let stake = self.stake();
        let unpin = |decision| {
            let operation = Operation::Send(command_draft(
                self.app,
                PersonCommand::Unpin { decision },
                format!("Unpin the decision on {stake}"),
            ));
            Ok(KeyAction::new("unpin", operation).causing("advice stops quoting this decision"))
        };
        match (&self.thing, self.decided()) {
            (Thing::Standing(standing), _) => unpin(standing.id.clone()),
            (_, Some(decided)) if self.app.room.rows.standing.contains_key(&decided.id) => {
                unpin(decided.id.clone())
            }
            (_, Some(_)) => {
                self.allows(ActionKind::Pin)?;
                let operation = self.send(Action::Pin, format!("Pin the decision on {stake}"));
                Ok(KeyAction::new("pin", operation)
                    .causing(format!("advice quotes this decision to whoever works on {stake}")))
            }
            _ => Err("Select a past decision in the Decide view first".into()),
        }
    }

    fn ignore(&self) -> Available {
        let stake = self.stake();
        let ignore = |label: &str, summary: String, consequence: &str| {
            self.allows(ActionKind::Ignore)?;
            Ok(KeyAction::new(label, self.send(Action::Ignore, summary)).causing(consequence))
        };
        let release = |order, agent: &AgentId, what: &str| {
            let name = self.name(agent);
            let operation = Operation::Send(command_draft(
                self.app,
                order,
                format!("Release {name}'s {what} on {stake}"),
            ));
            Ok(KeyAction::new("release", operation).causing(format!("{name} loses its {what} on {stake}")))
        };
        match self.thing {
            Thing::Escalation(_) => Err("An escalation stays until it is decided".into()),
            Thing::Break(Break { handling: Handling::Ignored, .. }, _) => Err("It is ignored already".into()),
            Thing::Rewrite(rewrite) if rewrite.handling == Handling::Ignored => {
                Err("It is ignored already".into())
            }
            Thing::Break(..) | Thing::Rewrite(_) => {
                ignore("ignore", format!("Ignore the warning on {stake}"), "ignore it; no agent is told")
            }
            Thing::Lost(_) => ignore(
                "ignore",
                format!("Ignore the loss in {stake}"),
                "leave it lost; its versions are kept for a week",
            ),
            Thing::Turn { .. } => {
                ignore("ignore", format!("Leave the turn on {stake} as it is"), "leave the order as it is")
            }
            Thing::Attention(agent) => {
                let asks = matches!(agent.activity, Activity::Permission { .. });
                let consequence = if agent.has_ended() || agent.has_failed {
                    "take it off the queue"
                } else if asks {
                    "take it off the queue; answer the prompt in its own terminal"
                } else {
                    "take it off the queue; it keeps its place"
                };
                ignore("dismiss", format!("Dismiss {}'s call", self.name(&agent.id)), consequence)
            }
            Thing::Collisions(_) => {
                self.open_collisions()?;
                ignore(
                    "ignore",
                    format!("Ignore the collision on {stake}"),
                    "settle it as dismissed; no agent is told",
                )
            }
            Thing::Hold(hold) => release(
                PersonCommand::ReleaseHold { checkout: hold.checkout.clone(), path: hold.path.clone() },
                &hold.agent,
                "hold",
            ),
            Thing::Lease(lease) => {
                release(PersonCommand::ReleaseLease { lease: lease.id.clone() }, &lease.agent, "lease")
            }
            Thing::Claim(claim) => {
                release(PersonCommand::ReleaseClaim { claim: claim.id.clone() }, &claim.agent, "claim")
            }
            _ => Err("There is nothing here to ignore or release".into()),
        }
    }
}
