//! What git says of each line of work, and of merging it with the others.
//!
//! Only a scout's report changes these rows, and it replaces a clone's rows whole. The scout reports
//! that `vat` and `cart` both changed `tax.ts`, and that a trial merge conflicts there. That verdict
//! stands, through any pause or restart, until a later report says otherwise.

mod lines;

pub use lines::changed_lines;

use std::collections::BTreeMap;

use crate::protocol::request::{Rejection, ReportForecast};
use crate::protocol::*;
use crate::room::ledger::owns;
use crate::room::{Room, input};

owns!(Work, Trial);

const MAX_WORKS: usize = 1_000;

/// A file in which two lines of work meet, with the two in the order of their ids.
pub type Meeting = ([CheckoutId; 2], RepoPath);

/// Stores a report, and gives the works that it replaces.
pub fn replace(room: &mut Room, report: ReportForecast) -> Result<BTreeMap<CheckoutId, Work>, Rejection> {
    input::at_most("works", &report.works, MAX_WORKS)?;
    let developer: Developer = input::name("developer", &report.developer)?;
    let clone: CloneId = input::name("clone", &report.clone)?;
    room.awaited_verdicts.retain(|_, (of, edit)| *of != clone || *edit > report.seen);
    let earlier = room.ledger.select(|work: &Work| work.place.clone.as_ref() == Some(&clone));
    earlier.iter().for_each(|work| room.ledger.remove(OWN, work));
    let earlier: BTreeMap<_, _> = earlier.into_iter().map(|work| (work.id.clone(), work)).collect();
    for mut work in report.works {
        work.id = input::name("works.id", &work.id)?;
        work.problem = input::prose(work.problem, input::SUMMARY_CHARS);
        work.files.sort_by(|a, b| a.path.cmp(&b.path));
        let known = earlier.get(&work.id);
        if let Some(known) = known.filter(|_| work.problem.is_some()) {
            work = Work { problem: work.problem, ..known.clone() };
        }
        let action = match known
            .map(|known| (known.state == BranchState::Landed, work.state == BranchState::Landed))
        {
            Some((false, true)) => Some("branch.landed"),
            // With a new head it has gone on to new work, and its landing stands.
            Some((true, false))
                if known.is_some_and(|known| known.head == work.head) && work.state == BranchState::Ready =>
            {
                Some("branch.taken_back")
            }
            _ => None,
        };
        if let Some(action) = action {
            let (action, engineer, branch) = (action.into(), developer.clone(), work.place.branch.clone());
            let detail = branch.as_ref().map(Branch::to_string);
            room.audit(AuditEntry { action, engineer, branch, detail, ..AuditEntry::default() });
        }
        let place =
            Place { checkout: Some(work.id.clone()), clone: Some(clone.clone()), ..input::place(work.place) };
        let reported =
            known.map(|known| known.reported).filter(|at| room.now.since(*at) < DAY).unwrap_or(room.now);
        room.ledger.put(OWN, Work { place, reported, developer: developer.clone(), ..work });
    }
    room.ledger.remove_where(OWN, |trial: &Trial| trial.clone == clone);
    for trial in report.trials {
        room.ledger.put(OWN, Trial { clone: clone.clone(), ..trial });
    }
    Ok(earlier)
}

/// If other work has changed one of `paths` too, has the agent's hook wait for the trial merge of this edit.
/// The edit may be the last step of its turn, and then no later hook could tell of a conflict.
pub fn await_verdict(room: &mut Room, agent: &Agent, paths: &[RepoPath]) {
    let has_one = |work: &Work| {
        let is_other = !work.place.shares_checkout(&agent.place) && is_active(room, work);
        is_other && paths.iter().any(|path| work.file(path).is_some())
    };
    let is_shared = at(room, &agent.place).is_some() && room.rows().works.values().any(has_one);
    match agent.place.clone.clone().filter(|_| is_shared) {
        Some(clone) => room.awaited_verdicts.insert(agent.id.clone(), (clone, room.ledger.current())),
        None => room.awaited_verdicts.remove(&agent.id),
    };
}

/// Whether it may still land: a landed or stale branch is in nobody's way.
pub fn is_active(room: &Room, work: &Work) -> bool {
    let settings = &room.rows().settings;
    let is_recent = room.now.since(work.changed) < settings.memory().max(settings.window());
    match work.state {
        _ if work.kind == WorkKind::Base => true,
        BranchState::Landed | BranchState::Stale => false,
        BranchState::Empty | BranchState::Working | BranchState::Ready => is_recent,
    }
}

pub fn at<'a>(room: &'a Room, place: &Place) -> Option<&'a Work> {
    room.ledger.get(place.checkout.as_ref()?)
}

/// Whether git speaks for how these two places would merge, so that names need not.
pub fn measures(room: &Room, one: &Place, other: &Place) -> bool {
    let is_scouted = |place: &Place| {
        // A new worktree is in its clone's next report.
        let is_sibling = |work: &Work| work.place.clone == place.clone && work.problem.is_none();
        at(room, place)
            .map_or_else(|| room.rows().works.values().any(is_sibling), |work| work.problem.is_none())
    };
    !one.shares_checkout(other) && is_scouted(one) && is_scouted(other)
}

/// The verdict on each file in which active work of `clone` meets other active work.
pub fn verdicts(room: &Room, clone: &CloneId) -> BTreeMap<Meeting, FileVerdict> {
    let rows = room.rows();
    let is_ours = |work: &Work| work.place.clone.as_ref() == Some(clone);
    let pair = |a: &Work, b: &Work| [(&a.id).min(&b.id).clone(), (&a.id).max(&b.id).clone()];
    let active = |id: &CheckoutId| rows.works.get(id).filter(|work| is_active(room, work));
    let mut found = BTreeMap::new();
    for trial in rows.trials.values() {
        if let Some((a, b)) = active(&trial.a).zip(active(&trial.b)).filter(|(a, b)| is_ours(a) || is_ours(b))
        {
            found.extend(trial.files.iter().map(|file| ((pair(a, b), file.path.clone()), file.clone())));
        }
    }
    let (ours, theirs): (Vec<&Work>, Vec<&Work>) =
        rows.works.values().filter(|work| is_active(room, work)).partition(|work| is_ours(work));
    let was_tried = |a: &Work, b: &Work| rows.trials.contains_key(&(a.id.clone(), b.id.clone()));
    for (a, b) in ours.iter().flat_map(|a| theirs.iter().map(move |b| (*a, *b))) {
        if !was_tried(a, b) && !was_tried(b, a) {
            found.extend(lines::compare(a, b).map(|file| ((pair(a, b), file.path.clone()), file)));
        }
    }
    found.retain(|(_, path), _| !rows.settings.ignores(path));
    found
}

/// Forgets clones whose scouts have been silent for so long that all their work is stale.
pub fn clear_out(room: &mut Room) {
    let longest = room.rows().settings.memory() + 4 * WEEK;
    for work in room.ledger.select(|work: &Work| room.now.since(work.reported) >= longest) {
        room.ledger.remove_where(OWN, |trial: &Trial| trial.a == work.id || trial.b == work.id);
        room.ledger.remove(OWN, &work);
    }
}
