//! Git knows what each line of work has changed, and hooks know who changed it. This joins the two.

use std::collections::BTreeMap;

use super::OWN;
use super::collisions::withdraw;
use super::memory::{mark_committed, mark_reverted};
use crate::protocol::*;
use crate::room::{Room, agents, intents, turns};

/// Brings a clone's touches in line with its new report. `earlier` is the report before.
pub fn follow_works(room: &mut Room, clone: &CloneId, earlier: &BTreeMap<CheckoutId, Work>, seen: Seq) {
    let is_covered = |touch: &Touch| {
        touch.place.clone.as_ref() == Some(clone) && touch.seq <= seen && !touch.is_unreported()
    };
    for touch in room.ledger.select(is_covered) {
        let before = touch.place.checkout.as_ref().and_then(|id| earlier.get(id));
        let Some(work) = home_of(room, &touch) else {
            // Unless the scout has yet to find its worktree, that and its branch are gone.
            if before.is_some() {
                forget(room, &touch);
            }
            continue;
        };
        let (place, head) = (work.place.clone(), work.head.clone());
        let is_on_base = work.base.is_some() && place.branch == work.base;
        let has_new_head = before.is_some_and(|before| before.head != head);
        match work.file(&touch.path).map(|file| (file.uncommitted, file.lines)) {
            _ if work.problem.is_some() => {}
            Some((uncommitted, lines)) => {
                let is_here =
                    |other: &&Touch| other.place.shares_checkout(&touch.place) && !other.is_unreported();
                let is_alone = room.rows().all_touches_of(&touch.path).filter(is_here).count() == 1;
                let (path, was_committed) = (touch.path.clone(), touch.commit.is_some());
                let lines = if is_alone { lines } else { touch.lines };
                room.ledger.update(OWN, &touch.key(), |touch: &mut Touch| {
                    (touch.place, touch.lines) = (place.clone(), lines)
                });
                if let Some(head) = head.filter(|_| !uncommitted && !was_committed) {
                    mark_committed(room, &place, &path, &head);
                }
            }
            // A commit on the base is no change since the base, but a teammate's clone has yet to get it.
            None if is_on_base && touch.commit.is_some() => {}
            None => match head.filter(|_| is_on_base && has_new_head) {
                Some(head) => drop(mark_committed(room, &place, &touch.path, &head)),
                None => forget(room, &touch),
            },
        }
    }
}

/// The work that has the touch's change: its worktree, or its branch once the worktree has left that.
fn home_of<'a>(room: &'a Room, touch: &Touch) -> Option<&'a Work> {
    let has_file = |work: &&Work| work.file(&touch.path).is_some();
    let here = touch.place.checkout.as_ref().and_then(|id| room.ledger.get::<Work>(id));
    let on_its_branch = || {
        let is_its_branch =
            |work: &&Work| work.place.clone == touch.place.clone && work.place.branch == touch.place.branch;
        room.rows().works.values().filter(is_its_branch).find(has_file)
    };
    here.filter(|work| work.place.branch == touch.place.branch).or_else(on_its_branch).or(here)
}

fn forget(room: &mut Room, touch: &Touch) {
    mark_reverted(room, &touch.place, &touch.path);
    withdraw(room, touch);
    intents::take_back(room, &touch.agent, &touch.path);
}

/// The touch that stands for a work's change to a file: an agent's before a hand's, then the latest.
pub fn author_of<'a>(room: &'a Room, work: &Work, path: &RepoPath) -> Option<&'a Touch> {
    let here = room.rows().all_touches_of(path).filter(|touch| touch.place.shares_checkout(&work.place));
    here.max_by_key(|touch| (!touch.is_unreported(), is_by_agent(room, touch), touch.seq))
}

fn is_by_agent(room: &Room, touch: &Touch) -> bool {
    room.ledger.get::<Agent>(&touch.agent).is_some_and(|agent| !agent.product.is_pseudo())
}

/// Like [`author_of`], but makes a stand-in if no edit was reported.
pub(super) fn side_of(room: &mut Room, id: &CheckoutId, path: &RepoPath) -> Option<Touch> {
    let work = room.ledger.get::<Work>(id)?;
    if let Some(touch) =
        author_of(room, work, path).filter(|touch| !touch.is_unreported() || is_by_agent(room, touch))
    {
        return Some(touch.clone());
    }
    let file = work.file(path);
    // An agent answers for its branch's commits. What is uncommitted may be anyone's.
    let on_branch = room.rows().agents.values().filter(|agent| {
        let is_at_work = !(agent.has_ended() || agent.product.is_pseudo());
        is_at_work && agent.place.shares_checkout(&work.place) && file.is_none_or(|file| !file.uncommitted)
    });
    let writer = turns::hold_on(room, &work.place, path).map(|hold| &hold.agent);
    let agent = writer
        .or(on_branch.min_by_key(|agent| (agent.parent.is_some(), agent.joined)).map(|agent| &agent.id));
    // An agent has one touch of a file, which may be from another worktree.
    let agent =
        agent.filter(|agent| room.rows().all_touches_of(path).all(|touch| touch.agent != **agent)).cloned();
    let touch = Touch {
        path: path.clone(),
        place: work.place.clone(),
        lines: file.map(|file| file.lines).unwrap_or_default(),
        commit: work.head.clone().filter(|_| file.is_none_or(|file| !file.uncommitted)),
        at: work.changed,
        outside_window: true,
        ..Touch::default()
    };
    let (developer, is_base) = (work.developer.clone(), work.kind == WorkKind::Base);
    let agent = agent.unwrap_or_else(|| agents::stand_in(room, developer, touch.place.clone(), is_base));
    let touch = Touch { agent, ..touch };
    room.ledger.put(OWN, touch.clone());
    Some(touch)
}
