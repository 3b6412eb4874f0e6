//! The job that tells the room which contracts each line of work changes, and which uses they break.
//!
//! Between two lines of work in this clone, the forecast has found the breaks in their trial merge. A
//! worktree is searched only for what no merge can show: other clones' changes, and a change that breaks
//! another agent in that same worktree.
//!
//! For example, `vat` gives `vatOn` a second parameter and `refunds` adds a call with one. The change is
//! published for `vat`. Once the room has given it an id, the call is reported as a break in `refunds`.

mod breaks;
mod contracts;
mod sites;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use self::sites::Site;
use super::schedule::lock;
use super::shared::Shared;
use crate::protocol::request::ReportBlastRadius;
use crate::protocol::{CheckoutId, EscalationId, Rows};
use crate::radar::{self, Cache};

const MAX_USES: usize = 200;
const RETRY_AFTER_FAILURE: Duration = Duration::from_secs(30);

pub fn run(shared: &Shared) {
    let (cache, mut generation) = (Cache::default(), 0);
    let mut known = BTreeMap::<CheckoutId, (contracts::Published, breaks::Reported)>::new();
    let mut measured = HashSet::new();
    while shared.radar.wait() {
        let (latest, room) = (lock(&shared.latest).clone(), shared.room());
        let Some(latest) = latest.filter(|_| room.is_live) else { continue };
        if std::mem::replace(&mut generation, room.generation) != room.generation {
            known.clear();
        }
        let objects = lock(&shared.objects).clone();
        let sites = sites::of(&latest, objects.as_ref(), &room.rows, shared.target.shares_hand_edits());
        known.retain(|id, _| sites.iter().any(|site| site.side.work.id == *id));
        // What git could not read stays as the room has it.
        let readable = || sites.iter().filter(|site| site.side.work.problem.is_none());
        let mut outcomes = Vec::new();
        for site in readable() {
            let (published, _) = known.entry(site.side.work.id.clone()).or_default();
            outcomes.push(published.update(shared, site, &sites, &room.rows, &cache));
        }
        contracts::withdraw_abandoned(shared, &sites, &room.rows);
        for site in readable() {
            let (_, reported) = known.entry(site.side.work.id.clone()).or_default();
            outcomes.push(reported.update(shared, site, &sites, &latest.forecast, &room.rows, &cache));
        }
        measure_blast_radius(shared, &sites, &room.rows, &mut measured, &cache);
        if let Some(error) = outcomes.into_iter().find_map(Result::err) {
            tracing::warn!("the radar could not read {}: {error}", shared.target.checkout.name());
            shared.radar.after(RETRY_AFTER_FAILURE);
        }
        shared.reporter.down_until().into_iter().for_each(|time| shared.radar.at(time));
    }
}

/// Who uses the symbols of each open escalation that has a party here.
fn measure_blast_radius(
    shared: &Shared,
    sites: &[Site],
    rows: &Rows,
    measured: &mut HashSet<EscalationId>,
    cache: &Cache,
) {
    measured.retain(|id| rows.escalations.contains_key(id));
    for escalation in rows.escalations.values().filter(|it| it.is_open() && it.blast_radius.is_none()) {
        let is_party =
            |site: &&Site| [&escalation.a, &escalation.b].iter().any(|party| site.is_at(&party.place));
        let reading = sites.iter().filter(is_party).find_map(|site| site.reading);
        let Some(reading) = reading.filter(|_| !measured.contains(&escalation.id)) else { continue };
        let Ok(mut uses) = radar::dependents(&reading.snapshot.checkout, &escalation.symbols, cache) else {
            continue;
        };
        uses.truncate(MAX_USES);
        let developer = shared.target.developer.clone();
        if shared.reporter.send(&ReportBlastRadius { developer, escalation: escalation.id.clone(), uses }) {
            measured.insert(escalation.id.clone());
        }
    }
}
