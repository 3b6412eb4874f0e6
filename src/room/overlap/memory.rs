//! Branch memory: work that counts beyond the window, until its branch settles.

use super::OWN;
use super::collisions::{rate_apart, withdraw};

use crate::protocol::*;
use crate::room::{Room, intents};

pub fn remember_work(room: &mut Room, agent: &Agent, edit: &Touch, by_command: bool) {
    let Some(branch) = edit.place.branch.clone().filter(|branch| room.rows().settings.remembers(branch))
    else {
        return;
    };
    let (path, developer) = (edit.path.clone(), agent.developer.clone());
    let earlier = room
        .ledger
        .get::<OpenWork>(&(path.clone(), developer.clone(), branch.clone()))
        .cloned()
        .unwrap_or_default();
    let is_commit = edit.commit.is_some();
    room.ledger.put(
        OWN,
        OpenWork {
            path,
            developer,
            agent_name: (!agent.product.is_pseudo())
                .then(|| room.rows().name_of(&agent.id))
                .or(earlier.agent_name),
            branch,
            checkout: edit.place.checkout.clone(),
            task: edit.task.clone().or(earlier.task),
            summary: edit.summary.clone(),
            changed_since_commit: !is_commit && earlier.commit.is_some(),
            commit: edit.commit.clone().or(earlier.commit),
            committed_at: if is_commit { Some(edit.at) } else { earlier.committed_at },
            uncommitted: !is_commit && (by_command || agent.product == Product::Hand),
            at: edit.at.max(earlier.at),
        },
    );
}

/// Notes that one commit now holds a checkout's changes to a file. Says whether anyone there had touched it.
pub fn mark_committed(room: &mut Room, place: &Place, path: &RepoPath, commit: &CommitId) -> bool {
    let touches: Vec<_> = room
        .rows()
        .all_touches_of(path)
        .filter(|touch| touch.place.shares_checkout(place) && !touch.is_unreported())
        .cloned()
        .collect();
    // With nothing uncommitted, an amend or a rebase has put this commit in the place of theirs.
    let is_rewritten = touches.iter().all(|touch| touch.commit.is_some());
    for touch in touches.iter().filter(|touch| touch.commit.is_none() || is_rewritten) {
        room.ledger.put(OWN, Touch { commit: Some(commit.clone()), ..touch.clone() });
    }
    for work in work_in(room, place, path)
        .into_iter()
        .filter(|work| work.commit.is_none() || work.changed_since_commit)
    {
        let (commit, committed_at) = (Some(commit.clone()), Some(room.now));
        room.ledger.put(
            OWN,
            OpenWork { commit, committed_at, changed_since_commit: false, uncommitted: false, ..work },
        );
    }
    touches.iter().any(|touch| {
        room.ledger.get::<Agent>(&touch.agent).is_some_and(|agent| agent.product != Product::Git)
    })
}

/// A checkout's uncommitted changes to a file were undone.
pub(super) fn mark_reverted(room: &mut Room, place: &Place, path: &RepoPath) {
    let is_undone = |touch: &&Touch| touch.place.shares_checkout(place) && touch.commit.is_none();
    for touch in room.rows().touches_of(path).filter(is_undone).cloned().collect::<Vec<_>>() {
        withdraw(room, &touch);
        intents::take_back(room, &touch.agent, path);
    }
    for work in work_in(room, place, path) {
        match work.commit {
            Some(_) => {
                room.ledger.put(OWN, OpenWork { changed_since_commit: false, uncommitted: false, ..work })
            }
            None => room.ledger.remove(OWN, &work),
        }
    }
}

fn work_in(room: &Room, place: &Place, path: &RepoPath) -> Vec<OpenWork> {
    let is_here =
        |work: &&OpenWork| work.checkout == place.checkout && Some(&work.branch) == place.branch.as_ref();
    room.rows().open_work_on(path).filter(is_here).cloned().collect()
}

/// Work on other branches that is too old to collide, and that the agent's checkout does not have.
pub fn unmerged_elsewhere<'a>(
    room: &'a Room,
    agent: &'a Agent,
    path: &RepoPath,
) -> impl Iterator<Item = &'a OpenWork> + use<'a> {
    let settings = &room.rows().settings;
    room.rows().open_work_on(path).filter(move |work| {
        let is_ours_already =
            !work.changed_since_commit && room.rows().has_commit(&agent.place, work.commit.as_ref());
        Some(&work.branch) != agent.place.branch.as_ref()
            && room.now.since(work.at) >= settings.window()
            // Where a scout reports, the forecast says this, and more exactly.
            && !work.checkout.as_ref().is_some_and(|id| room.rows().works.contains_key(id))
            && !(is_ours_already || settings.ignores(&work.path))
    })
}

/// Gives the work that is settled.
pub fn settle_work(room: &mut Room, which: impl Fn(&OpenWork) -> bool) -> Vec<OpenWork> {
    let settled = room.ledger.select(which);
    settled.iter().for_each(|work| room.ledger.remove(OWN, work));
    settled
}

pub fn set_history(room: &mut Room, checkout: CheckoutId, contains: Vec<CommitId>) {
    room.ledger.put(OWN, CheckoutHistory { checkout, contains, at: room.now });
}

/// Once one side has the other's commit, the two have met, and there is nothing left to warn of.
pub fn withdraw_merged(room: &mut Room) {
    for collision in room.ledger.select(|it: &Collision| it.settled.is_none() && it.measured.is_none()) {
        let sides = room.ledger.get::<Touch>(&collision.a).zip(room.ledger.get::<Touch>(&collision.b));
        let Some((a, b)) = sides.filter(|(a, b)| !a.place.shares_checkout(&b.place)) else { continue };
        let have_met = room.rows().has_commit(&a.place, b.commit.as_ref())
            || room.rows().has_commit(&b.place, a.commit.as_ref());
        let met_in_part = !(a.earlier_commits.is_empty() && b.earlier_commits.is_empty());
        match rate_apart(room, b, a).filter(|_| !have_met) {
            Some(rating) if met_in_part && rating.shared.len() < collision.rating.shared.len() => {
                room.ledger.put(OWN, Collision { rating, ..collision })
            }
            None if have_met || met_in_part => room.ledger.remove(OWN, &collision),
            _ => {}
        }
    }
}
