//! Which of the risks that a hook has found are worth stopping for. Each is named once.

use crate::protocol::*;
use crate::room::Room;
use crate::room::delivery::{self, Finding};
use crate::room::ledger::Term;

/// The agent that `author` is, if the room still has it.
pub fn agent_of<'a>(room: &'a Room, developer: &Developer, author: &Author) -> Option<&'a Agent> {
    let in_session = room.ledger.find::<Agent>(Term::Session(developer.clone(), author.session.clone()));
    in_session.filter(|agent| agent.subagent == author.subagent).min_by_key(|agent| agent.joined)
}

/// As a notice names an author, who may be a person or long gone.
pub fn peer_of(room: &Room, developer: &Developer, author: Option<&Author>) -> Peer {
    match author.and_then(|author| agent_of(room, developer, author)) {
        Some(agent) => room.peer(&agent.id),
        None if author.is_some() => Peer { name: "an earlier agent".into(), ..Peer::default() },
        None => Peer { name: "a person".into(), product: Product::Hand, ..Peer::default() },
    }
}

/// A hook tells agents by their sessions, so after `/clear` it takes an agent's own work for a stranger's.
pub fn is_own(room: &Room, agent: &Agent, author: Option<&Author>) -> bool {
    author
        .and_then(|author| agent_of(room, &agent.developer, author))
        .is_some_and(|other| other.is_kin(agent))
}

/// As [`Author::may_discard`], for an agent that may have had other sessions.
pub fn may_discard(room: &Room, agent: &Agent, author: Option<&Author>) -> bool {
    is_own(room, agent, author)
        && (agent.subagent.is_none() || author.is_some_and(|author| author.subagent.is_some()))
}

/// A subagent's work counts as live for as long as its session does.
fn is_live(room: &Room, developer: &Developer, author: &Author) -> bool {
    agent_of(room, developer, &Author { subagent: None, ..author.clone() })
        .is_some_and(|agent| !agent.has_ended())
}

/// Those whom `risk` would harm.
fn harmed(room: &Room, agent: &Agent, risk: &Risk) -> Vec<Peer> {
    let (developer, owner) = (&agent.developer, risk.owner.as_ref());
    let applies = match risk.kind {
        RiskKind::Discard => !may_discard(room, agent, owner),
        _ if is_own(room, agent, owner) => false,
        RiskKind::OtherWorktree | RiskKind::IgnoredUnseen => true,
        RiskKind::Stash | RiskKind::Commit | RiskKind::Amend | RiskKind::StashEntry => {
            owner.is_some_and(|owner| is_live(room, developer, owner))
        }
        RiskKind::IgnoredInUse => {
            owner.and_then(|owner| agent_of(room, developer, owner)).is_some_and(Agent::is_in_turn)
        }
        RiskKind::Switch => {
            let is_there = |other: &&Agent| {
                other.place.checkout.as_ref() == Some(&risk.checkout) && !other.is_kin(agent)
            };
            let there = room.rows().agents.values().filter(is_there);
            return there
                .filter(|other| !(other.has_ended() || other.product.is_pseudo()))
                .map(|other| room.peer(&other.id))
                .collect();
        }
    };
    applies.then(|| peer_of(room, developer, owner)).into_iter().collect()
}

fn notices(room: &Room, agent: &Agent, risk: &Risk) -> impl Iterator<Item = Notice> + use<> {
    let (others, risk) = (harmed(room, agent, risk), risk.clone());
    others.into_iter().map(move |other| Notice::Endangered { risk: risk.clone(), other, paths: Vec::new() })
}

/// The ignored files that other agents have their turn on. Unlike other risks, these last.
pub fn in_use(room: &Room, agent: &Agent, risks: &[Risk]) -> Vec<Notice> {
    risks
        .iter()
        .filter(|risk| risk.kind == RiskKind::IgnoredInUse)
        .flat_map(|risk| notices(room, agent, risk))
        .collect()
}

/// What the agent has not been told yet.
pub fn endangered_by(room: &mut Room, agent: &Agent, risks: &[Risk]) -> Vec<Notice> {
    let mut found: Vec<Notice> = risks
        .iter()
        .filter(|risk| risk.kind != RiskKind::IgnoredInUse)
        .flat_map(|risk| notices(room, agent, risk))
        .collect();
    found.retain(|notice| {
        let Notice::Endangered { risk, other, .. } = notice else { return false };
        delivery::tell_once(
            room,
            &agent.id,
            Finding::Risk { mark: risk.mark.clone(), other: other.id.clone() },
        )
    });
    found
}
