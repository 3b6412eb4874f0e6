//! What time does to a room. Only this ends things by the clock, so live state stays bounded.

use std::collections::HashSet;
use std::time::Duration;

use super::Room;
use super::intents::DECLARED_TTL;
use crate::protocol::*;

const SWEEP_EVERY: Duration = Duration::from_secs(1);
const CLEAR_OUT_EVERY: Duration = Duration::from_secs(30);
const GRACE: Duration = Duration::from_secs(30);
/// In its own checkout, a model hears of a break or a rewrite that nobody has answered after this long.
const UNANSWERED: Duration = Duration::from_mins(2);
const HOUR: Duration = Duration::from_hours(1);
const DAY: Duration = Duration::from_hours(24);
const WEEK: Duration = Duration::from_hours(7 * 24);
/// An agent with hooks may sit idle over lunch or a night, and still be there.
const ABANDONED: Duration = Duration::from_hours(18);
const ENDED_LEASES_KEPT: usize = 500;
const DECIDED_ESCALATIONS_KEPT: usize = 200;

impl Room {
    pub(super) fn sweep(&mut self) {
        let now = self.now;
        let is_due = |deadline: Option<Timestamp>| deadline.is_some_and(|deadline| deadline <= now);
        for mut agent in self.ledger.select(|agent: &Agent| is_due(agent.turn_expires)) {
            self.end_turn(&mut agent, Activity::Silent);
        }
        for intent in self.ledger.select(|intent: &Intent| is_due(intent.expires)) {
            self.lapse(intent);
        }
        self.ledger.remove_where(|hold: &Hold| is_due(hold.expires));
        self.ledger.remove_where(|claim: &Claim| claim.expires <= now);
        for lease in self.ledger.select(|lease: &Lease| is_due(lease.expires)) {
            self.end_lease(lease, LeaseState::Expired, None);
        }
        for case in self.ledger.select(|case: &Escalation| is_due(case.binding_until)) {
            self.unbind(case);
        }
        let window = self.rows().settings.window();
        for touch in self.ledger.select(|touch: &Touch| now.since(touch.at) >= window) {
            self.withdraw(&touch);
        }
        self.tell_unanswered();
        if now >= self.next_clearout {
            self.clear_out();
            self.next_clearout = now + CLEAR_OUT_EVERY;
        }
        // No deadline is set less than a second ahead, so none can come before this.
        let rows = self.rows();
        let deadlines = (rows.leases.values().map(|lease| lease.expires))
            .chain(rows.intents.values().map(|intent| intent.expires))
            .chain(rows.holds.values().map(|hold| hold.expires));
        self.next_sweep = deadlines.flatten().fold(now + SWEEP_EVERY, Timestamp::min);
    }

    /// An agent in a long command cannot call a tool, yet has not left.
    fn lapse(&mut self, intent: Intent) {
        let is_busy =
            |agent: &Agent| matches!(agent.activity, Activity::Command | Activity::Permission { .. });
        if intent.stage == Stage::Declared && self.ledger.get(&intent.agent).is_some_and(is_busy) {
            return self.ledger.put(Intent { expires: Some(self.now + DECLARED_TTL), ..intent });
        }
        self.ledger.remove(&intent);
    }

    fn tell_unanswered(&mut self) {
        let now = self.now;
        let is_overdue = |handling, at| handling == Handling::Open && now.since(at) >= UNANSWERED;
        for rewrite in self.ledger.select(|rewrite: &Rewrite| is_overdue(rewrite.handling, rewrite.at)) {
            self.post_rewrite(Audience::Model, &rewrite);
            self.ledger.put(Rewrite { handling: Handling::Told, ..rewrite });
        }
        let is_at_home = |found: &Break| {
            self.ledger
                .get::<Contract>(&found.contract)
                .is_some_and(|contract| contract.place.shares_checkout(&found.place))
        };
        for found in
            self.ledger.select(|found: &Break| is_overdue(found.handling, found.at) && is_at_home(found))
        {
            self.post_break(Audience::Model, &found);
            self.ledger.put(Break { handling: Handling::Told, ..found });
        }
    }

    /// Drops what is only kept for looking back.
    fn clear_out(&mut self) {
        let (now, window, memory) = (self.now, self.rows().settings.window(), self.memory());
        let is_older = |at: Timestamp, age: Duration| now.since(at) >= age;
        self.dismiss_absent_agents(window);
        for contract in self.ledger.select(|contract: &Contract| is_older(contract.at, DAY)) {
            self.drop_contract(&contract);
        }
        self.ledger.remove_where(|wait: &Wait| {
            matches!(wait.obstacle, Obstacle::Acknowledgement { .. }) && is_older(wait.since, window)
        });
        self.ledger.remove_where(|message: &Message| {
            message.delivered.map_or(is_older(message.queued, DAY), |at| is_older(at, window))
        });
        self.ledger.remove_where(|rewrite: &Rewrite| is_older(rewrite.at, window));
        self.ledger.remove_where(|told: &Told| is_older(told.at, DAY));
        self.ledger.remove_where(|history: &CheckoutHistory| is_older(history.at, WEEK));
        self.ledger.remove_where(|resolution: &Resolution| is_older(resolution.settlement.at, WEEK));
        self.ledger.remove_where(|order: &MergeOrder| is_older(order.at, 4 * WEEK));
        self.ledger.remove_where(|work: &OpenWork| is_older(work.at, memory));
        self.keep_latest(ENDED_LEASES_KEPT, HOUR, |lease: &Lease| (!lease.is_live()).then_some(lease.since));
        self.keep_latest(DECIDED_ESCALATIONS_KEPT, DAY, |case: &Escalation| {
            case.decision.as_ref().filter(|_| case.binding_until.is_none()).map(|decision| decision.at)
        });
    }

    /// Of the rows that have ended, keeps at most `count`, for at most `age`.
    fn keep_latest<T: Keyed>(
        &mut self,
        count: usize,
        age: Duration,
        ended_at: impl Fn(&T) -> Option<Timestamp>,
    ) {
        let mut times: Vec<_> = T::table(self.rows()).values().filter_map(&ended_at).collect();
        times.sort_unstable_by(|a, b| b.cmp(a));
        let cutoff = times.get(count).copied().unwrap_or_default().max(self.now - age);
        self.ledger.remove_where(|row: &T| ended_at(row).is_some_and(|at| at <= cutoff));
    }

    fn dismiss_absent_agents(&mut self, window: Duration) {
        let editors: HashSet<&AgentId> = self.rows().touches.keys().map(|key| &key.agent).collect();
        let absent = self.ledger.select(|agent: &Agent| {
            let has_hooks = !(agent.events_only || agent.product.is_pseudo());
            let patience = match agent.has_ended() {
                true => window,
                false if has_hooks => ABANDONED,
                false => window.max(HOUR),
            };
            let has_claims = || self.ledger.of::<Claim>(&agent.id).iter().any(|claim| !claim.until_merged);
            self.now.since(agent.last_seen) >= patience && !editors.contains(&agent.id) && !has_claims()
        });
        if absent.is_empty() {
            return;
        }
        for agent in &absent {
            self.end_session(&agent.id);
            self.ledger.remove(agent);
        }
        let gone: HashSet<&AgentId> = absent.iter().map(|agent| &agent.id).collect();
        self.ledger.remove_where(|sighting: &Sighting| gone.contains(&sighting.agent));
        self.ledger.remove_where(|message: &Message| gone.contains(&message.agent));
    }

    pub(super) fn grant_grace(&mut self) {
        let earliest = self.now + GRACE;
        self.postpone(earliest, |agent: &mut Agent| &mut agent.turn_expires);
        self.postpone(earliest, |hold: &mut Hold| &mut hold.expires);
        self.postpone(earliest, |lease: &mut Lease| &mut lease.expires);
        self.postpone(earliest, |intent: &mut Intent| &mut intent.expires);
    }

    fn postpone<T: Keyed>(
        &mut self,
        earliest: Timestamp,
        deadline: impl Fn(&mut T) -> &mut Option<Timestamp>,
    ) {
        for mut row in self.ledger.select(|_: &T| true) {
            if let Some(deadline) = deadline(&mut row) {
                *deadline = earliest.max(*deadline);
            }
            self.ledger.put(row);
        }
    }
}
