//! Contract changes that checkouts publish, and the breaks that other checkouts find.

use super::OWN;
use crate::protocol::request::{Done, FoundBreak, PublishContracts, Rejection, ReportBreaks};
use crate::protocol::*;
use crate::room::delivery::{self, Finding};
use crate::room::{Room, Rule, input, overlap};

const MAX_CONTRACTS: usize = 1_000;
const MAX_USES: usize = 200;

impl Rule for PublishContracts {
    fn apply(self, room: &mut Room) -> Result<Done, Rejection> {
        let developer: Developer = input::name("developer", &self.developer)?;
        let place = input::place(self.place);
        let mut earlier = room.ledger.select(|contract: &Contract| {
            contract.place.shares_checkout(&place) && contract.place.branch == place.branch
        });
        for (change, commit) in self.changes.into_iter().take(MAX_CONTRACTS) {
            let change = input::contract(change);
            let known = earlier
                .iter()
                .position(|contract| contract.change.is_same_as(&change))
                .map(|index| earlier.swap_remove(index));
            let here = room
                .rows()
                .all_touches_of(&change.defined_in)
                .filter(|touch| touch.place.shares_checkout(&place));
            let editor = here.max_by_key(|touch| {
                (touch.symbols.iter().any(|edited| edited.name == change.symbol), touch.seq)
            });
            let author = known
                .as_ref()
                .and_then(|known| known.author.clone())
                .or(editor.map(|touch| touch.agent.clone()));
            let (id, at) =
                known.map_or_else(|| (room.ledger.new_id("ct-"), room.now), |known| (known.id, known.at));
            room.ledger.put(
                OWN,
                Contract {
                    id,
                    change,
                    place: place.clone(),
                    developer: developer.clone(),
                    author,
                    commit,
                    at,
                },
            );
        }
        earlier.iter().for_each(|contract| drop_contract(room, contract));
        Ok(Done::default())
    }
}

impl Rule for ReportBreaks {
    fn apply(self, room: &mut Room) -> Result<Done, Rejection> {
        input::at_most("found", &self.found, input::MAX_FILES)?;
        let place = input::place(self.place);
        let mut earlier = room.ledger.select(|found: &Break| found.place.shares_checkout(&place));
        // Its scout has yet to hear that a contract went, and will report again when it does.
        if self.found.iter().any(|found| room.ledger.get::<Contract>(&found.contract).is_none()) {
            return Ok(Done::default());
        }
        let mut found: Vec<(Contract, FoundBreak)> = self
            .found
            .into_iter()
            .filter_map(|found| Some((room.ledger.get::<Contract>(&found.contract)?.clone(), found)))
            .collect();
        // Each branch that merges a change publishes it again. It is still one break, the first one's.
        found.sort_by_key(|(contract, _)| contract.at);
        let mut changes = Vec::new();
        for (contract, FoundBreak { mut uses, reachable, .. }) in found {
            uses.retain(|site| is_worth_a_warning(room, &contract, &place, site));
            uses.truncate(MAX_USES);
            if uses.is_empty() || changes.iter().any(|change| contract.change.is_same_as(change)) {
                continue;
            }
            changes.push(contract.change.clone());
            let affected = agent_to_mend(room, &contract, &place, &uses);
            let is_of_this_change = |known: &Break| {
                room.ledger
                    .get::<Contract>(&known.contract)
                    .is_some_and(|it| it.change.is_same_as(&contract.change))
            };
            let known = earlier.iter().position(is_of_this_change).map(|index| earlier.swap_remove(index));
            let (id, handling, at) = match known {
                // The agent was told of other files, so a use in a new one is news.
                Some(known)
                    if known.handling == Handling::Told
                        && uses.iter().any(|site| known.uses.iter().all(|old| old.path != site.path)) =>
                {
                    (known.id, Handling::Open, room.now)
                }
                Some(known) => (known.id, known.handling, known.at),
                None => (room.ledger.new_id("brk-"), Handling::Open, room.now),
            };
            let found = Break {
                id,
                contract: contract.id,
                place: place.clone(),
                uses,
                affected,
                reachable,
                handling,
                at,
            };
            if handling == Handling::Open && is_news(room, &found, Audience::Model) {
                post_break(room, &found);
            }
            room.ledger.put(OWN, found);
        }
        earlier.iter().for_each(|mended| drop_break(room, mended));
        overlap::mark_breaks(room);
        Ok(Done::default())
    }
}

pub(super) fn drop_contract(room: &mut Room, contract: &Contract) {
    room.ledger.remove(OWN, contract);
    let twins = room
        .ledger
        .select(|other: &Contract| other.change.is_same_as(&contract.change) && other.id != contract.id);
    // A branch that merged the change stands for it now, and what a person said of a break still holds.
    let heir = twins.iter().min_by_key(|twin| twin.at);
    for found in room.ledger.select(|found: &Break| found.contract == contract.id) {
        match heir {
            Some(heir) => room.ledger.put(OWN, Break { contract: heir.id.clone(), ..found }),
            None => drop_break(room, &found),
        }
    }
}

fn drop_break(room: &mut Room, found: &Break) {
    delivery::withdraw_messages(room, &found.id);
    room.ledger.remove(OWN, found);
}

/// In its own checkout, a change is its author's to follow through, except where others are at work.
/// Once it is a break, it stays one until it is mended, though they have gone.
fn is_worth_a_warning(room: &Room, contract: &Contract, place: &Place, site: &UseSite) -> bool {
    let is_known = |known: &Break| {
        known.contract == contract.id
            && known.place.shares_checkout(place)
            && known.uses.iter().any(|it| it.path == site.path)
    };
    !room.rows().settings.ignores(&site.path)
        && (!contract.place.shares_checkout(place)
            || room.rows().breaks.values().any(is_known)
            || others_on(room, contract, place, &site.path).next().is_some())
}

fn can_mend(room: &Room, contract: &Contract, place: &Place, agent: &Agent) -> bool {
    let is_author = contract.author.as_ref().is_some_and(|author| room.is_kin(agent, author));
    agent.place.shares_checkout(place) && !(agent.has_ended() || agent.product.is_pseudo() || is_author)
}

fn others_on<'a>(
    room: &'a Room,
    contract: &'a Contract,
    place: &'a Place,
    path: &RepoPath,
) -> impl Iterator<Item = &'a Agent> + use<'a> {
    let editors = room
        .rows()
        .all_touches_of(path)
        .filter(|touch| !touch.is_unreported())
        .filter_map(|touch| room.rows().answerable_for(&touch.agent));
    editors.filter(move |agent| can_mend(room, contract, place, agent))
}

/// An agent that edited one of the uses, or else the checkout's latest.
fn agent_to_mend(room: &Room, contract: &Contract, place: &Place, uses: &[UseSite]) -> Option<AgentId> {
    let editor = uses
        .iter()
        .flat_map(|site| others_on(room, contract, place, &site.path))
        .max_by_key(|agent| agent.last_seen);
    let present = room.rows().agents.values().filter(|agent| can_mend(room, contract, place, agent));
    let agent = editor.or_else(|| present.max_by_key(|agent| (agent.parent.is_none(), agent.last_seen)))?;
    Some(agent.id.clone())
}

/// Whether its agent has yet to hear of one of its files, which it now counts as having done.
pub fn is_news(room: &mut Room, found: &Break, audience: Audience) -> bool {
    let Some(agent) = &found.affected else { return false };
    let findings = found.uses.iter().map(|site| Finding::Break {
        id: found.id.clone(),
        path: site.path.clone(),
        audience,
    });
    findings.filter(|finding| delivery::tell_once(room, agent, finding.clone())).count() > 0
}

pub fn notice(room: &Room, found: &Break) -> Option<Notice> {
    let contract = room.ledger.get::<Contract>(&found.contract)?;
    Some(Notice::Break {
        change: contract.change.clone(),
        author: contract.author.as_ref().map(|author| room.peer(author)),
        branch: contract.place.branch.clone().filter(|_| !contract.place.shares_checkout(&found.place)),
        uses: found.uses.clone(),
    })
}

pub fn post_break(room: &mut Room, found: &Break) {
    if let Some((agent, notice)) = found.affected.as_ref().zip(notice(room, found)) {
        delivery::withdraw_messages(room, &found.id);
        delivery::post(room, agent, notice, Some(&found.id));
    }
}

pub fn set_handling(room: &mut Room, found: Break, handling: Handling) {
    room.ledger.put(OWN, Break { handling, ..found });
}

/// Looks again for the agent that should hear of a break, since agents come and go.
pub fn reassign(room: &mut Room, id: &BreakId) {
    let Some(found) = room.ledger.get::<Break>(id).cloned() else { return };
    let contract = room.ledger.get::<Contract>(&found.contract);
    let affected = contract.and_then(|contract| agent_to_mend(room, contract, &found.place, &found.uses));
    room.ledger.put(OWN, Break { affected, ..found });
}
