//! Making and releasing claims.

use std::time::Duration;

use crate::protocol::request::{ClaimWork, Claimed, Rejection, ReleaseClaims, Released};
use crate::protocol::*;
use crate::room::ledger::owns;
use crate::room::{Room, Rule, agents, input};

owns!(Claim);

const DEFAULT_TTL_MINUTES: u32 = 120;
const MAX_PATHS: usize = 200;

/// A claim that outlives its session belongs to whoever carries the branch on.
pub fn is_own(room: &Room, agent: &Agent, claim: &Claim) -> bool {
    room.is_kin(agent, &claim.agent)
        || (claim.until_merged && claim.developer == agent.developer && claim.branch == agent.place.branch)
}

/// Gives how many went.
pub fn release_where(room: &mut Room, which: impl Fn(&Rows, &Claim) -> bool) -> usize {
    let released = room.ledger.select(|claim: &Claim| which(room.rows(), claim));
    released.iter().for_each(|claim| room.ledger.remove(OWN, claim));
    released.len()
}

impl Rule for ClaimWork {
    fn apply(self, room: &mut Room) -> Result<Claimed, Rejection> {
        let task = input::written("task", &self.task, input::SUMMARY_CHARS)?;
        let minutes =
            input::in_range("ttl_minutes", self.ttl_minutes.unwrap_or(DEFAULT_TTL_MINUTES), 5..=480)?;
        input::at_most("paths", &self.paths, MAX_PATHS)?;
        input::at_most("symbols", &self.symbols, input::MAX_SYMBOLS)?;
        if self.paths.is_empty() {
            return Err(input::invalid("paths", "needs at least one path inside the repository"));
        }
        let agent = agents::arrive_to_claim(room, self.actor)?;
        let branch = agent.place.branch.clone();
        let until_merged =
            self.until_merged && branch.as_ref().is_some_and(|branch| room.rows().settings.remembers(branch));
        let is_renewed = |claim: &&Claim| {
            until_merged && claim.until_merged && claim.developer == agent.developer && claim.branch == branch
        };
        let renewed = room.rows().claims.values().find(is_renewed).cloned();
        let earlier = renewed.clone().unwrap_or_else(|| Claim {
            id: room.ledger.new_id("claim_"),
            created: room.now,
            ..Claim::default()
        });
        let symbols = self.symbols.iter().filter_map(|name| input::label(Some(name)));
        let claim = Claim {
            agent: agent.id.clone(),
            developer: agent.developer.clone(),
            session: agent.session.clone(),
            task,
            paths: input::distinct(earlier.paths.iter().cloned().chain(self.paths)),
            symbols: input::distinct(earlier.symbols.iter().cloned().chain(symbols)),
            branch,
            until_merged,
            expires: room.now
                + if until_merged {
                    room.rows().settings.memory()
                } else {
                    Duration::from_mins(minutes.into())
                },
            ..earlier
        };
        input::at_most("paths", &claim.paths, input::MAX_FILES)?;
        let others = room.rows().claims.values().filter(|other| !is_own(room, &agent, other));
        let overlaps = others.filter_map(|other| other.overlap(&claim.paths, &claim.symbols)).collect();
        room.audit(
            room.entry_by_agent(&agent.id, "claim.made")
                .about(&claim.id)
                .saying(text::listed(&claim.paths, 5)),
        );
        room.ledger.put(OWN, claim.clone());
        Ok(Claimed { claim, overlaps, renewed })
    }
}

impl Rule for ReleaseClaims {
    fn apply(self, room: &mut Room) -> Result<Released, Rejection> {
        let actor = input::actor(self.actor)?;
        let agent = agents::recognise(room, &actor).map(|agent| agent.id.clone());
        let claims = match &self.claim {
            Some(id) => match room.ledger.get::<Claim>(id) {
                Some(claim) if claim.developer != actor.developer => {
                    return Err(Rejection::Forbidden(format!("{id} belongs to {}", claim.developer)));
                }
                Some(claim) => vec![claim.clone()],
                None if room.rows().audit.iter().any(|entry| entry.subject.as_deref() == Some(id)) => {
                    Vec::new()
                }
                None => return Err(room.unknown_id("claim", "claim_", id)),
            },
            None => room.ledger.select(|claim: &Claim| {
                let is_inside = |path: &RepoPath| self.paths.iter().any(|released| released.covers(path));
                let is_the_sessions =
                    Some(&claim.agent) == agent.as_ref() && (self.all || !claim.until_merged);
                claim.developer == actor.developer
                    && if self.paths.is_empty() { is_the_sessions } else { claim.paths.iter().all(is_inside) }
            }),
        };
        for claim in &claims {
            room.audit(room.entry_by_agent(&claim.agent, "claim.released").about(&claim.id));
            room.ledger.remove(OWN, claim);
        }
        Ok(Released { claims: claims.into_iter().map(|claim| claim.id).collect() })
    }
}
