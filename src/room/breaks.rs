//! Contract changes that checkouts publish, and the breaks that other checkouts find.

use super::{Room, Rule, input};
use crate::protocol::request::{
    Done, FoundBreak, PublishContracts, Rejection, ReportBlastRadius, ReportBreaks,
};
use crate::protocol::*;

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
                .touches_of(&change.defined_in)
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
            room.ledger.put(Contract {
                id,
                change,
                place: place.clone(),
                developer: developer.clone(),
                author,
                commit,
                at,
            });
        }
        earlier.iter().for_each(|contract| room.drop_contract(contract));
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
            uses.retain(|site| room.is_worth_a_warning(&contract, &place, site));
            uses.truncate(MAX_USES);
            if uses.is_empty() || changes.iter().any(|change| contract.change.is_same_as(change)) {
                continue;
            }
            changes.push(contract.change.clone());
            let affected = room.agent_to_mend(&contract, &place, &uses);
            let is_of_this_change = |known: &Break| {
                room.ledger
                    .get::<Contract>(&known.contract)
                    .is_some_and(|it| it.change.is_same_as(&contract.change))
            };
            match earlier.iter().position(is_of_this_change).map(|index| earlier.swap_remove(index)) {
                Some(known) => {
                    // The agent was told of other files, so this one is news.
                    let is_new = |site: &UseSite| known.uses.iter().all(|old| old.path != site.path);
                    let reopens = known.handling == Handling::Told && uses.iter().any(is_new);
                    let (handling, at) =
                        if reopens { (Handling::Open, room.now) } else { (known.handling, known.at) };
                    let (id, contract, place) = (known.id, contract.id, place.clone());
                    room.ledger.put(Break { id, contract, place, uses, affected, reachable, handling, at })
                }
                None => {
                    let (id, handling, at) = (room.ledger.new_id("brk-"), Handling::Open, room.now);
                    let new = Break {
                        id,
                        contract: contract.id,
                        place: place.clone(),
                        uses,
                        affected,
                        reachable,
                        handling,
                        at,
                    };
                    room.post_break(Audience::Person, &new);
                    room.ledger.put(new);
                }
            }
        }
        earlier.iter().for_each(|mended| room.drop_break(mended));
        Ok(Done::default())
    }
}

impl Rule for ReportBlastRadius {
    fn apply(self, room: &mut Room) -> Result<Done, Rejection> {
        room.escalation(&self.escalation)?;
        room.set_blast_radius(&self.escalation, self.uses);
        Ok(Done::default())
    }
}

impl Room {
    pub(super) fn drop_contract(&mut self, contract: &Contract) {
        self.ledger.remove(contract);
        let twins = self
            .ledger
            .select(|other: &Contract| other.change.is_same_as(&contract.change) && other.id != contract.id);
        // A branch that merged the change stands for it now, and what a person said of a break still holds.
        let heir = twins.iter().min_by_key(|twin| twin.at);
        for found in self.ledger.select(|found: &Break| found.contract == contract.id) {
            match heir {
                Some(heir) => self.ledger.put(Break { contract: heir.id.clone(), ..found }),
                None => self.drop_break(&found),
            }
        }
    }

    fn drop_break(&mut self, found: &Break) {
        self.unpost(&found.id);
        self.ledger.remove(found);
    }

    /// In its own checkout, a change is its author's to follow through, except where others are at work.
    fn is_worth_a_warning(&self, contract: &Contract, place: &Place, site: &UseSite) -> bool {
        !self.rows().settings.ignores(&site.path)
            && (!contract.place.shares_checkout(place)
                || self.others_on(contract, place, &site.path).next().is_some())
    }

    fn can_mend(&self, contract: &Contract, place: &Place, agent: &Agent) -> bool {
        let is_author = contract.author.as_ref().is_some_and(|author| self.is_kin(agent, author));
        agent.place.shares_checkout(place) && !(agent.has_ended() || agent.product.is_pseudo() || is_author)
    }

    fn others_on<'a>(
        &'a self,
        contract: &'a Contract,
        place: &'a Place,
        path: &RepoPath,
    ) -> impl Iterator<Item = &'a Agent> + use<'a> {
        let editors = self.rows().touches_of(path).filter_map(|touch| self.answerable_for(&touch.agent));
        editors.filter(move |agent| self.can_mend(contract, place, agent))
    }

    /// An agent that edited one of the uses, or else the checkout's latest.
    pub(super) fn agent_to_mend(
        &self,
        contract: &Contract,
        place: &Place,
        uses: &[UseSite],
    ) -> Option<AgentId> {
        let editor = uses
            .iter()
            .flat_map(|site| self.others_on(contract, place, &site.path))
            .max_by_key(|agent| agent.last_seen);
        let present = self.rows().agents.values().filter(|agent| self.can_mend(contract, place, agent));
        let agent =
            editor.or_else(|| present.max_by_key(|agent| (agent.parent.is_none(), agent.last_seen)))?;
        Some(agent.id.clone())
    }

    pub(super) fn post_break(&mut self, audience: Audience, found: &Break) {
        let Some((agent, contract)) =
            found.affected.as_ref().zip(self.ledger.get::<Contract>(&found.contract))
        else {
            return;
        };
        let notice = Notice::Break {
            change: contract.change.clone(),
            author: contract.author.as_ref().map(|author| self.peer(author)),
            branch: contract.place.branch.clone().filter(|_| !contract.place.shares_checkout(&found.place)),
            uses: found.uses.clone(),
        };
        self.post_to(audience, agent, notice, Some(&found.id));
    }
}
