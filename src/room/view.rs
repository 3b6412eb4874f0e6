//! Questions that any copy of the rows can answer.

use std::time::Duration;

use crate::protocol::*;

/// Protocol 1 counts an agent as at work for this long after an event.
const ACTIVE: Duration = Duration::from_mins(2);
/// A turn that ended longer ago than this is just idleness.
const TURN_JUST_OVER: Duration = Duration::from_mins(5);

impl Rows {
    /// An agent's name, after its developer's when the room has several.
    pub fn name_of(&self, id: &AgentId) -> String {
        let Some(agent) = self.agents.get(id) else {
            return self.former_name(id).unwrap_or(id).to_owned();
        };
        let others =
            || self.agents.values().map(|other| &other.developer).filter(|other| **other != agent.developer);
        if others().next().is_none() {
            return agent.name.clone();
        }
        let short = local_part(&agent.developer);
        let is_ambiguous = others().any(|other| other.starts_with(short) && local_part(other) == short);
        format!("{}·{}", if is_ambiguous { &agent.developer } else { short }, agent.name)
    }

    fn former_name(&self, id: &AgentId) -> Option<&str> {
        let mut parties = self.escalations.values().flat_map(|escalation| [&escalation.a, &escalation.b]);
        let as_party = parties.find(|party| party.agent == *id).map(|party| &*party.name);
        as_party
            .or_else(|| self.events.iter().rfind(|event| event.agent == *id).map(|event| &*event.agent_name))
    }

    pub fn presence(&self, agent: &Agent, now: Timestamp) -> Presence {
        let silence = now.since(agent.last_seen);
        let is_long_silent = silence > Duration::from_mins(self.settings.idle_minutes.into());
        let wait =
            self.waits_of(&agent.id).filter(|wait| !wait.is_cleared()).min_by_key(|wait| wait.state.phase);
        match (&agent.activity, wait) {
            (Activity::Ended, _) => Presence::Ended,
            (Activity::Permission { .. }, _) => Presence::WaitingForPerson,
            (_, Some(wait)) if !wait.is_in_hook() => Presence::Parked,
            (_, Some(Wait { obstacle: Obstacle::File { .. }, .. })) => Presence::WaitingForFile,
            (_, Some(_)) => Presence::WaitingForDecision,
            _ if agent.events_only || agent.mcp_only || agent.product.is_pseudo() => match silence {
                _ if silence <= ACTIVE && agent.activity != Activity::TurnOver => Presence::Working,
                _ if is_long_silent => Presence::NoSignal,
                _ => Presence::Idle,
            },
            (Activity::Working, _) => Presence::Working,
            (Activity::Command, _) => Presence::RunningCommand,
            (Activity::Silent, _) => Presence::NoSignal,
            (Activity::TurnOver, _) if silence <= TURN_JUST_OVER => Presence::TurnOver,
            // A watched process that is quiet is still there.
            (Activity::TurnOver, _) if is_long_silent && agent.host.is_none() => Presence::NoSignal,
            (Activity::TurnOver, _) => Presence::Idle,
        }
    }

    pub fn peer(&self, id: &AgentId, now: Timestamp) -> Peer {
        let named = Peer { id: id.clone(), name: self.name_of(id), ..Peer::default() };
        let Some(agent) = self.agents.get(id) else { return named };
        Peer {
            alias: agent.alias.clone(),
            developer: agent.developer.clone(),
            product: agent.product,
            branch: agent.place.branch.clone(),
            task: agent.task.clone(),
            presence: Some(self.presence(agent, now)),
            ..named
        }
    }

    /// The line of work in the agent's checkout.
    pub fn work_of(&self, agent: &Agent) -> Option<&Work> {
        self.works.get(agent.place.checkout.as_ref()?)
    }

    /// Those inside the window.
    pub fn touches_of(&self, path: &RepoPath) -> impl Iterator<Item = &Touch> + use<'_> {
        self.all_touches_of(path).filter(|touch| !touch.outside_window)
    }

    /// The break between the two sides of a collision that the radar has found in their files.
    pub fn break_behind(&self, Collision { a, b, .. }: &Collision) -> Option<&Break> {
        let sides = [self.touches.get(a)?, self.touches.get(b)?];
        self.breaks.values().find(|found| {
            let is_defined =
                |path| self.contracts.get(&found.contract).is_some_and(|it| it.change.defined_in == path);
            let is_in_it = |side: &&Touch| {
                found.uses.iter().any(|site| site.path == side.path) || is_defined(side.path.clone())
            };
            // The base is a side of its own, and its breaks are filed under the worktree that has it checked out.
            let is_there = |Touch { place, .. }: &&Touch| {
                place.shares_checkout(&found.place)
                    || (place.branch.is_some()
                        && (&place.clone, &place.branch) == (&found.place.clone, &found.place.branch))
            };
            sides.iter().any(is_there) && sides.iter().all(is_in_it)
        })
    }

    pub fn is_with_base(&self, collision: &Collision) -> bool {
        let mut works = collision.measured.iter().flat_map(|measured| &measured.works);
        works.any(|id| self.works.get(id).is_some_and(|work| work.kind == WorkKind::Base))
    }

    /// Whether a collision breaks in a way that only the merged result shows, so that no [`Break`] stands for it.
    pub fn is_open_break(&self, collision: &Collision) -> bool {
        let Collision { merge: Merge::Breaks, settled: None, measured: Some(_), .. } = collision else {
            return false;
        };
        self.break_behind(collision).is_none()
    }

    pub fn all_touches_of(&self, path: &RepoPath) -> impl Iterator<Item = &Touch> + use<'_> {
        let path = path.clone();
        let first = TouchKey { path: path.clone(), agent: AgentId::default() };
        self.touches.range(first..).map(|(_, touch)| touch).take_while(move |touch| touch.path == path)
    }

    pub fn open_work_on(&self, path: &RepoPath) -> impl Iterator<Item = &OpenWork> + use<'_> {
        let path = path.clone();
        let from_here = self.open_work.range((path.clone(), Developer::default(), Branch::default())..);
        from_here.map(|(_, work)| work).take_while(move |work| work.path == path)
    }

    pub fn holds_of(&self, agent: &AgentId) -> impl Iterator<Item = &Hold> + use<'_> {
        let agent = agent.clone();
        self.holds.values().filter(move |hold| hold.agent == agent)
    }

    pub fn waits_of(&self, agent: &AgentId) -> impl Iterator<Item = &Wait> + use<'_> {
        let agent = agent.clone();
        self.waits.values().filter(move |wait| wait.agent == agent)
    }

    pub fn waits_on<'a>(&'a self, hold: &'a Hold) -> impl Iterator<Item = &'a Wait> {
        self.waits.values().filter(|wait| {
            matches!(&wait.obstacle, Obstacle::File { checkout, path, .. } if (checkout, path) == (&hold.checkout, &hold.path))
        })
    }

    /// Who answers for an agent's work now: the agent, or the parent of a subagent that has finished.
    pub fn answerable_for(&self, id: &AgentId) -> Option<&Agent> {
        let agent = self.agents.get(id)?;
        let parent = agent.parent.as_ref().filter(|_| agent.has_ended());
        parent.and_then(|parent| self.agents.get(parent)).or(Some(agent))
    }

    /// Whether the history of the checkout at `place` is known to contain `commit`.
    pub fn has_commit(&self, place: &Place, commit: Option<&CommitId>) -> bool {
        let history = place.checkout.as_ref().and_then(|checkout| self.histories.get(checkout));
        history
            .zip(commit)
            .is_some_and(|(history, commit)| history.contains.iter().any(|it| it.matches(commit)))
    }

    pub fn standing_on(&self, symbols: &[Symbol]) -> Vec<StandingDecision> {
        let is_pinned = |pinned: &Symbol| symbols.iter().any(|symbol| symbol.meets(pinned));
        self.standing.values().filter(|decision| decision.symbols.iter().any(is_pinned)).cloned().collect()
    }

    /// Whether the intents of two pools can meet.
    pub fn pools_meet(&self, ours: &Pool, theirs: &Pool) -> bool {
        fn same<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
            a.is_some() && a == b
        }
        ours == theirs
            || same(&ours.branch, &theirs.branch)
            || same(&ours.checkout, &theirs.checkout)
            || (self.settings.fleet_scope == FleetScope::Clone && same(&ours.clone, &theirs.clone))
    }

    /// The escalations between two agents, whichever side each is.
    pub fn escalations_between<'a>(
        &'a self,
        one: &'a AgentId,
        other: &'a AgentId,
    ) -> impl Iterator<Item = &'a Escalation> {
        self.escalations.values().filter(|case| case.side_of(one).is_some() && case.side_of(other).is_some())
    }
}

impl From<&Place> for Pool {
    fn from(place: &Place) -> Self {
        Self { branch: place.branch.clone(), clone: place.clone.clone(), checkout: place.checkout.clone() }
    }
}

fn local_part(developer: &str) -> &str {
    developer.split('@').next().filter(|part| !part.is_empty()).unwrap_or(developer)
}
