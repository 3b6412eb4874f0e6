//! Intents, observed and declared, and the classes that come of them.

use std::collections::BTreeMap;
use std::time::Duration;

use super::ledger::Term;
use super::turns::PROVISIONAL;
use super::{Room, Rule, input};
use crate::protocol::request::*;
use crate::protocol::*;

pub const DECLARED_TTL: Duration = Duration::from_secs(120);

pub fn targets_of(file: &FileChange) -> Vec<Target> {
    let target = |change: &SymbolChange| Target {
        symbol: Symbol::at(&file.path, &change.name),
        kind: change.kind,
        destructive: change.destructive,
        declared: false,
    };
    file.symbols.iter().map(target).collect()
}

fn symbols_of(targets: &[Target]) -> Vec<Symbol> {
    targets.iter().map(|target| target.symbol.clone()).collect()
}

/// Another agent's intent, as far as it meets ours.
pub(super) struct Meeting<'a> {
    pub intent: &'a Intent,
    /// Our target, and theirs.
    pub pairs: Vec<(&'a Target, &'a Target)>,
}

impl Meeting<'_> {
    fn class(&self) -> Class {
        let is_destructive = self.pairs.iter().any(|(ours, theirs)| ours.destructive || theirs.destructive);
        if self.intent.is_live() && is_destructive { Class::C } else { Class::B }
    }

    fn shared(&self) -> Vec<Symbol> {
        input::distinct(self.pairs.iter().map(|(ours, _)| ours.symbol.clone()))
    }
}

impl Room {
    /// Other agents' intents and recorded episodes in the pool that meet `targets`, oldest first.
    pub(super) fn meetings<'a>(
        &'a self,
        agent: &Agent,
        pool: &Pool,
        targets: &'a [Target],
    ) -> Vec<Meeting<'a>> {
        let mut meetings: BTreeMap<_, Meeting> = BTreeMap::new();
        let is_ignored = |target: &Target| {
            target
                .symbol
                .path()
                .is_some_and(|path| self.rows().settings.ignores(&path) || path.is_generated())
        };
        for ours in targets.iter().filter(|target| !is_ignored(target)) {
            let intents = self.ledger.find::<Intent>(Term::changes(&ours.symbol));
            for intent in intents.filter(|intent| {
                !self.is_kin(agent, &intent.agent) && self.rows().pools_meet(pool, &intent.pool)
            }) {
                for theirs in intent
                    .targets
                    .iter()
                    .filter(|theirs| theirs.meets(ours) && !self.has_merged(agent, intent, &theirs.symbol))
                {
                    let meeting = meetings
                        .entry((intent.seq, &intent.id))
                        .or_insert(Meeting { intent, pairs: Vec::new() });
                    meeting.pairs.push((ours, theirs));
                }
            }
        }
        meetings.into_values().collect()
    }

    /// Whether the intent's change to `symbol`, made in another checkout, is in the agent's history already.
    fn has_merged(&self, agent: &Agent, intent: &Intent, symbol: &Symbol) -> bool {
        let key = symbol.path().map(|path| TouchKey { path, agent: intent.agent.clone() });
        let touch = key.and_then(|key| self.ledger.get::<Touch>(&key));
        touch
            .filter(|touch| intent.stage == Stage::Confirmed && !touch.place.shares_checkout(&agent.place))
            .is_some_and(|touch| {
                let earlier =
                    touch.earlier_commits.iter().find(|(name, _)| Symbol::at(&touch.path, name) == *symbol);
                self.contains(&agent.place, earlier.map(|(_, commit)| commit).or(touch.commit.as_ref()))
            })
    }

    /// The class of an edit, and the symbols that it shares with others' work.
    pub(super) fn classify(&self, agent: &Agent, pool: &Pool, targets: &[Target]) -> (Class, Vec<Symbol>) {
        let meetings = self.meetings(agent, pool, targets);
        let was_just_edited = |target: &&Target| {
            let file = target.symbol.path().filter(|_| !target.declared);
            let term = file.as_ref().map_or_else(|| Term::changes(&target.symbol), Term::path);
            self.ledger.find::<Touch>(term).any(|touch| {
                let is_changed =
                    |change: &SymbolChange| Symbol::at(&touch.path, &change.name).meets(&target.symbol);
                self.rows().pools_meet(pool, &(&touch.place).into())
                    && !self.is_kin(agent, &touch.agent)
                    && touch.symbols.iter().any(is_changed)
            })
        };
        let edited = targets.iter().filter(was_just_edited).map(|target| target.symbol.clone());
        let shared = input::distinct(meetings.iter().flat_map(Meeting::shared).chain(edited));
        let least = if shared.is_empty() { Class::A } else { Class::B };
        (meetings.iter().map(Meeting::class).fold(least, Class::max), shared)
    }

    /// Class B, for work that no touch shows and so no overlap names.
    pub(super) fn advise_to_reread(&mut self, agent: &Agent, targets: &[Target]) -> Vec<Notice> {
        let meetings = self.meetings(agent, &(&agent.place).into(), targets);
        let unseen = meetings.iter().filter(|meeting| meeting.intent.stage != Stage::Confirmed);
        let shared: Vec<_> = unseen.map(|meeting| (meeting.intent.agent.clone(), meeting.shared())).collect();
        let mut notices = Vec::new();
        for (other, mut symbols) in shared {
            symbols.retain(|symbol| self.tell_once(&agent.id, format!("reread|{other}|{symbol}")));
            if !symbols.is_empty() {
                notices.push(Notice::Reread { other: self.peer(&other), symbols });
            }
        }
        notices
    }

    fn new_intent(
        &mut self,
        agent: &Agent,
        stage: Stage,
        targets: Vec<Target>,
        lasts: Option<Duration>,
    ) -> Intent {
        Intent {
            id: self.ledger.new_id("intent-"),
            agent: agent.id.clone(),
            pool: (&agent.place).into(),
            stage,
            targets,
            purpose: None,
            assignment: None,
            seq: self.ledger.current(),
            at: self.now,
            expires: lasts.map(|span| self.now + span),
        }
    }

    pub(super) fn add_provisional_intent(&mut self, agent: &Agent, targets: Vec<Target>) {
        if !targets.is_empty() {
            let intent = self.new_intent(agent, Stage::Provisional, targets, Some(PROVISIONAL));
            self.ledger.put(intent);
        }
    }

    pub(super) fn drop_provisional_intents(&mut self, agent: &AgentId, paths: &[RepoPath]) {
        let is_on_paths = |target: &Target| target.symbol.path().is_none_or(|path| paths.contains(&path));
        for intent in self.ledger.of::<Intent>(agent) {
            if intent.stage == Stage::Provisional && intent.targets.iter().any(is_on_paths) {
                self.ledger.remove(&intent);
            }
        }
    }

    /// Adds to the one intent that holds the edits of the agent's turn.
    pub(super) fn confirm_intent(&mut self, agent: &Agent, targets: Vec<Target>) {
        if targets.is_empty() {
            return;
        }
        let pool = Pool::from(&agent.place);
        let earlier = self
            .ledger
            .of::<Intent>(&agent.id)
            .into_iter()
            .find(|intent| intent.stage == Stage::Confirmed && intent.pool == pool);
        let mut intent =
            earlier.unwrap_or_else(|| self.new_intent(agent, Stage::Confirmed, Vec::new(), None));
        for target in targets {
            match intent.targets.iter_mut().find(|known| known.symbol == target.symbol) {
                Some(known) if (target.destructive, target.kind) > (known.destructive, known.kind) => {
                    *known = target
                }
                Some(_) => {}
                None => intent.targets.push(target),
            }
        }
        self.ledger.put(Intent { at: self.now, ..intent });
    }

    pub(super) fn extend_declared_intents(&mut self, agent: &AgentId) {
        let declared = self
            .ledger
            .find::<Intent>(Term::Of(agent.clone()))
            .filter(|intent| intent.stage == Stage::Declared);
        for intent in declared.cloned().collect::<Vec<_>>() {
            self.ledger.put(Intent { expires: Some(self.now + DECLARED_TTL), ..intent });
        }
    }

    /// A fleet tool was called, which shows that an agent without hooks is at work.
    pub(super) fn arrive_by_tool(&mut self, actor: Actor) -> Result<Agent, Rejection> {
        let mut agent = self.arrive(actor)?;
        if agent.mcp_only {
            self.set_activity(&mut agent, Activity::Working);
        }
        Ok(agent)
    }

    /// The agent, and its work as an intent that is not stored yet.
    fn declare(
        &mut self,
        work: DeclaredWork,
        stage: Stage,
        lasts: Duration,
    ) -> Result<(Agent, Intent), Rejection> {
        let symbols = input::symbols("touched", &work.touched)?;
        let assignment = input::prose(work.assignment, input::TASK_CHARS);
        let mut agent = self.arrive_by_tool(work.actor)?;
        if assignment.is_some() && (agent.mcp_only || agent.task.is_none()) {
            agent.task.clone_from(&assignment);
            self.ledger.put(agent.clone());
        }
        let targets = symbols.into_iter().map(|symbol| Target {
            symbol,
            kind: work.kind,
            destructive: work.destructive,
            declared: true,
        });
        let purpose = Purpose {
            kind: input::name("intent", &work.purpose.kind)?,
            detail: input::label(work.purpose.detail.as_deref()),
        };
        let intent = self.new_intent(&agent, stage, targets.collect(), Some(lasts));
        let pool = named_pool(&agent, work.branch.as_ref());
        Ok((agent, Intent { pool, purpose: Some(purpose), assignment, ..intent }))
    }

    fn audit_work(&mut self, intent: &Intent, action: &str, subject: &str, detail: String) {
        let entry =
            self.entry_by_agent(&intent.agent, action).about(subject).on(&symbols_of(&intent.targets));
        self.audit(AuditEntry { branch: intent.pool.branch.clone(), ..entry.saying(detail) });
    }
}

fn named_pool(agent: &Agent, branch: Option<&Branch>) -> Pool {
    match input::label(branch.map(|branch| &**branch)) {
        Some(branch) => Pool { branch: Some(branch), ..Pool::default() },
        None => (&agent.place).into(),
    }
}

impl Rule for Whoami {
    fn apply(self, room: &mut Room) -> Result<Identity, Rejection> {
        let agent = room.arrive_by_tool(self.actor)?;
        Ok(Identity { you: room.peer(&agent.id), pool: named_pool(&agent, self.branch.as_ref()) })
    }
}

impl Rule for PublishIntent {
    fn apply(self, room: &mut Room) -> Result<IntentAnswer, Rejection> {
        let (agent, intent) = room.declare(self.work, Stage::Declared, DECLARED_TTL)?;
        let symbols = symbols_of(&intent.targets);
        let rival = |meeting: &Meeting| Rival {
            other: room.peer(&meeting.intent.agent),
            intent: meeting.intent.clone(),
            shared: meeting.shared(),
            class: meeting.class(),
        };
        let meetings = room.meetings(&agent, &intent.pool, &intent.targets);
        let leases = room
            .rows()
            .leases
            .values()
            .filter(|lease| lease.is_live() && symbols.iter().any(|symbol| lease.covers(symbol)));
        let answer = IntentAnswer {
            you: room.peer(&agent.id),
            intent: (!self.preflight).then(|| intent.id.clone()),
            rivals: meetings.iter().filter(|meeting| meeting.intent.is_live()).map(rival).collect(),
            leases: leases.map(|lease| (room.peer(&lease.agent), lease.clone())).collect(),
            standing: room.standing_on(&symbols),
        };
        if !self.preflight {
            room.publish(intent, &symbols);
        }
        Ok(answer)
    }
}

impl Room {
    /// A new intent replaces the agent's earlier word on the same symbols. One on no symbols withdraws them all.
    fn publish(&mut self, mut intent: Intent, symbols: &[Symbol]) {
        for mut earlier in self.ledger.of::<Intent>(&intent.agent) {
            if earlier.stage != Stage::Declared || earlier.pool != intent.pool {
                continue;
            }
            let count = earlier.targets.len();
            earlier.targets.retain(|target| !symbols.is_empty() && !symbols.contains(&target.symbol));
            if earlier.targets.len() < count {
                intent.seq = intent.seq.min(earlier.seq);
            }
            if earlier.targets.is_empty() { self.ledger.remove(&earlier) } else { self.ledger.put(earlier) }
        }
        let purpose = intent.purpose.as_ref().map(Purpose::to_string).unwrap_or_default();
        self.audit_work(&intent, "intent.published", &intent.id.clone(), purpose);
        self.ledger.put(intent);
    }
}

impl Rule for RecordEpisode {
    fn apply(self, room: &mut Room) -> Result<EpisodeAnswer, Rejection> {
        let (agent, episode) = room.declare(self.work, Stage::Recorded, room.rows().settings.window())?;
        let (class, shared) = room.classify(&agent, &episode.pool, &episode.targets);
        let seq = room.record(Event {
            branch: episode.pool.branch.clone(),
            task: episode.assignment.clone().or(agent.task.clone()),
            summary: episode.purpose.as_ref().map(Purpose::to_string),
            symbols: episode.targets.iter().map(|target| target.symbol.name().into()).collect(),
            targets: episode.targets.clone(),
            class: Some(class),
            purpose: episode.purpose.clone(),
            ..room.event_by(&agent, EventKind::Episode)
        });
        room.audit_work(&episode, "episode.recorded", &format!("ep-{seq}"), format!("class {class}"));
        let escalation = room.escalate_episode(&agent, &episode, self.blast_radius);
        room.ledger.put(episode);
        let class = if escalation.is_some() { Class::C } else { class };
        Ok(EpisodeAnswer {
            episode: seq,
            class,
            shared,
            escalation: escalation.and_then(|id| room.answer_about(&id, &agent).ok()),
        })
    }
}
