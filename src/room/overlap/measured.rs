//! Measured collisions: those that come from a trial merge, and not from matching the names that two agents edited.
//! They open, change and close as git's verdicts do.

use std::collections::BTreeMap;

use super::authors::{author_of, side_of};
use super::collisions::close;
use super::rating::rate;
use super::{OWN, drop_unneeded_touches};
use crate::protocol::*;
use crate::room::delivery::{self, Finding};
use crate::room::forecast::{self, Meeting};
use crate::room::ledger::Term;
use crate::room::{Room, input};

/// Makes the collisions of one clone's works match the verdicts on them.
pub fn measure(room: &mut Room, clone: &CloneId) {
    let mut verdicts: BTreeMap<Meeting, FileVerdict> = forecast::verdicts(room, clone);
    // Two branches may share hundreds of files that merge. Only those that agents edited are worth a row.
    verdicts.retain(|(works, path), verdict| {
        let was_edited = |id: &CheckoutId| {
            room.ledger
                .get(id)
                .and_then(|work| author_of(room, work, path))
                .is_some_and(|touch| !touch.is_unreported())
        };
        verdict.merge != Merge::Clean || works.iter().all(was_edited)
    });
    let is_outdated = |collision: &Collision| match &collision.measured {
        Some(Measured { works: [a, b], .. }) => {
            let works = [a, b].map(|id| room.ledger.get::<Work>(id));
            let is_ours =
                |work: &Option<&Work>| work.is_none_or(|work| work.place.clone.as_ref() == Some(clone));
            works.iter().any(is_ours)
                && works.iter().flatten().all(|work| work.problem.is_none())
                && !verdicts.contains_key(&([a.min(b).clone(), a.max(b).clone()], collision.a.path.clone()))
        }
        // It was matched by names before the first report came.
        None => collision.a.path == collision.b.path && is_between_measured_places(room, collision),
    };
    for collision in room.ledger.select(is_outdated) {
        close(room, &collision);
    }
    for (meeting, verdict) in verdicts {
        apply(room, meeting, verdict);
    }
    drop_unneeded_touches(room);
    mark_breaks(room);
}

/// An edit of `path` was reported, which may change who a side is and which names the sides share.
pub fn remeasure(room: &mut Room, place: &Place, path: &RepoPath) {
    let here = room.rows().all_touches_of(path).filter(|touch| touch.place.shares_checkout(place));
    let collisions = here.flat_map(|touch| room.ledger.find::<Collision>(Term::Side(touch.key())));
    for Collision { merge, reason, measured, .. } in collisions.cloned().collect::<Vec<_>>() {
        let Some(Measured { mut works, problems, generated, .. }) = measured else { continue };
        works.sort();
        let verdict = FileVerdict { path: path.clone(), merge, reason, conflicts: problems, generated };
        apply(room, (works, path.clone()), verdict);
    }
}

fn apply(room: &mut Room, (works, path): Meeting, verdict: FileVerdict) {
    let id: CollisionId =
        format!("col-{}", &short_digest(format!("{}|{}|{path}", works[0], works[1]).as_bytes())[..12]).into();
    let earlier = room.ledger.get::<Collision>(&id).cloned();
    // Failing to try again mends nothing.
    if verdict.merge == Merge::Unknown && earlier.as_ref().is_some_and(|it| it.merge < Merge::Unknown) {
        return;
    }
    let known = earlier.as_ref().and_then(|earlier| earlier.measured.clone());
    let mut works = known.as_ref().map_or(works, |known| known.works.clone());
    let [Some(mut a), Some(mut b)] = works.each_ref().map(|work| side_of(room, work, &path)) else { return };
    let is_base =
        |id: &CheckoutId| room.ledger.get::<Work>(id).is_some_and(|work| work.kind == WorkKind::Base);
    if known.is_none() && (!is_base(&works[1]), b.seq) < (!is_base(&works[0]), a.seq) {
        works.reverse();
        std::mem::swap(&mut a, &mut b);
    }
    let Some(rating) = rate(&b, &a, MatchScope::File) else { return };
    let (now, seq) = (room.now, room.ledger.current());
    let before = earlier
        .clone()
        .unwrap_or_else(|| Collision::by_names(id, [a.key(), b.key()], rating.clone(), now, seq));
    let accepted = known.map(|known| known.accepted).unwrap_or_default();
    let measured =
        Measured { works, problems: problems_of(&verdict), accepted, generated: verdict.generated };
    let has_news = match verdict.merge {
        Merge::Conflict | Merge::Breaks => measured.problems.iter().any(|it| !measured.accepted.contains(it)),
        Merge::Unknown => rating.shared.iter().any(|name| !before.reviewed.contains(name)),
        Merge::Clean => false,
    };
    let mut collision = Collision {
        a: a.key(),
        b: b.key(),
        rating,
        merge: verdict.merge,
        reason: input::prose(verdict.reason, input::SUMMARY_CHARS),
        settled: before.settled.clone().filter(|_| !has_news),
        measured: Some(measured),
        ..before.clone()
    };
    settle_if_decided(room, &mut collision, &before);
    if (collision.merge, &collision.settled) != (before.merge, &before.settled) {
        (collision.at, collision.seq) = (now, seq);
        delivery::withdraw_messages(room, &collision.id);
    }
    if collision.is_open_conflict() && !before.is_open_conflict() {
        collision.opened = now;
        let names = [&a, &b].map(|side| room.rows().name_of(&side.agent));
        let entry = room.entry_by_agent(&b.agent, "conflict.opened").about(&collision.id);
        room.audit(entry.saying(format!("{path}: {} and {}", names[0], names[1])));
    } else if before.is_open_conflict() && !collision.is_open_conflict() {
        super::collisions::audit_closed(
            room,
            &before,
            if collision.settled.is_some() { "settled" } else { "mended" },
        );
    }
    tell_the_later_side(room, &collision, [&a, &b]);
    room.ledger.put(OWN, collision);
}

/// What tells this conflict or break from a later one in the same file.
fn problems_of(verdict: &FileVerdict) -> Vec<ContentHash> {
    if verdict.merge >= Merge::Unknown || !verdict.conflicts.is_empty() {
        return verdict.conflicts.clone();
    }
    // Line numbers move with every edit above them.
    let reason = verdict.reason.as_deref().unwrap_or_default().replace(|c: char| c.is_ascii_digit(), "");
    vec![ContentHash::of(reason.as_bytes())]
}

/// A person who let an edit through at the gate has seen the conflict that it makes.
fn settle_if_decided(room: &Room, collision: &mut Collision, before: &Collision) {
    let Collision { a, b, rating, .. } = &*collision;
    let last_settled = before.settled.as_ref().map(|settled| settled.at).unwrap_or_default();
    let hunks = |it: &Collision| it.measured.as_ref().map_or(0, |measured| measured.problems.len());
    let was_accepted = before.measured.as_ref().is_some_and(|measured| !measured.accepted.is_empty());
    // The winner may go on rewording the lines that were ruled on, but one more hunk is another conflict.
    let is_same_conflict = before.settled.is_some() && hunks(collision) <= hunks(before);
    let settlement = room.rows().escalations_between(&a.agent, &b.agent).find_map(|case| {
        let decision = case.decision.as_ref().filter(|decision| decision.by != Decider::SessionEnded)?;
        let is_on_its_lines = !rating.shared.is_empty()
            && rating.shared.iter().all(|name| case.covers(&Symbol::at(&a.path, name)));
        let is_first_since = !was_accepted || decision.at >= before.at;
        let is_current = (case.binding_until.is_some() && (is_first_since || is_same_conflict))
            || (decision.at > last_settled && before.reviewed.is_empty());
        let (note, by) = (Some(case.outcome()), decision.by.to_string().into());
        (is_on_its_lines && is_current).then_some(Settlement {
            outcome: Outcome::Dismissed,
            url: None,
            note,
            by,
            at: room.now,
        })
    });
    if let Some(settlement) =
        settlement.filter(|_| collision.merge == Merge::Conflict && collision.settled.is_none())
    {
        super::resolutions::accept(collision, settlement);
    }
}

/// The agent whose edit came last made the conflict, and hears of it once.
fn tell_the_later_side(room: &mut Room, collision: &Collision, [a, b]: [&Touch; 2]) {
    let (ours, theirs) = if a.seq > b.seq { (a, b) } else { (b, a) };
    let agent =
        room.rows().answerable_for(&ours.agent).filter(|agent| !agent.has_ended() && !ours.is_unreported());
    let Some((agent, notice)) =
        agent.map(|agent| agent.id.clone()).zip(notice(room, collision, ours, theirs))
    else {
        return;
    };
    if delivery::tell_once_since(room, &agent, Finding::Conflict(collision.id.clone()), collision.seq) {
        delivery::post(room, &agent, notice, Some(&collision.id));
    }
}

/// What the agent of `ours` should hear, if the two will not go together.
pub fn notice(room: &Room, collision: &Collision, ours: &Touch, theirs: &Touch) -> Option<Notice> {
    let other = Peer { branch: theirs.place.branch.clone(), ..room.peer(&theirs.agent) };
    let (path, reason) = (ours.path.clone(), collision.reason.clone());
    if collision.is_open_conflict() {
        let (ours, theirs) = ours.place.checkout.clone().zip(theirs.place.checkout.clone())?;
        return Some(Notice::Conflict { path, other, ours, theirs, reason });
    }
    room.rows().is_open_break(collision).then_some(Notice::BreaksOnMerge { path, other, reason })
}

fn is_between_measured_places(room: &Room, Collision { a, b, .. }: &Collision) -> bool {
    let sides = room.ledger.get::<Touch>(a).zip(room.ledger.get::<Touch>(b));
    sides.is_some_and(|(a, b)| forecast::measures(room, &a.place, &b.place))
}

/// A match across files merges, so it is clean unless the radar has found a break between the two.
pub fn mark_breaks(room: &mut Room) {
    let is_across_files =
        |it: &Collision| it.rating.basis == Basis::Import && is_between_measured_places(room, it);
    for collision in room.ledger.select(is_across_files) {
        let merge = if room.rows().break_behind(&collision).is_some() { Merge::Breaks } else { Merge::Clean };
        room.ledger.put(OWN, Collision { merge, reason: None, ..collision });
    }
}
