//! Commands that changed files which other agents hold.

use super::OWN;
use crate::protocol::*;
use crate::room::delivery::Finding;
use crate::room::overlap;
use crate::room::{Room, delivery, input};

/// One command raises one item, however many of the scout's reports see its files.
pub fn note_rewrite(room: &mut Room, place: &Place, suspects: &[Suspect], file: RewrittenFile) {
    let is_lost = |loss: &Loss| loss.state == LossState::Open && covers(loss, place, &file.path);
    if room.rows().losses.values().any(is_lost) {
        return;
    }
    let is_same = |rewrite: &Rewrite| {
        rewrite.handling == Handling::Open && rewrite.place == *place && rewrite.suspects == suspects
    };
    let mut rewrite = room.ledger.select(is_same).pop().unwrap_or_else(|| Rewrite {
        id: room.ledger.new_id("rw-"),
        place: place.clone(),
        suspects: suspects.to_vec(),
        files: Vec::new(),
        handling: Handling::Open,
        at: room.now,
    });
    match rewrite.files.iter_mut().find(|known| known.path == file.path) {
        Some(known) => known.after = file.after,
        None => rewrite.files.push(file),
    }
    delivery::withdraw_messages(room, &rewrite.id);
    post_rewrite(room, Audience::Person, &rewrite);
    room.ledger.put(OWN, rewrite);
}

/// Tells each holder about its own files.
fn post_rewrite(room: &mut Room, audience: Audience, rewrite: &Rewrite) {
    for holder in input::distinct(rewrite.files.iter().map(|file| &file.holder)) {
        let paths = rewrite
            .files
            .iter()
            .filter(|file| file.holder == *holder)
            .map(|file| file.path.clone())
            .collect();
        let notice = Notice::Rewritten { suspects: rewrite.suspects.clone(), paths };
        let is_same = |message: &Message| {
            message.audience == audience
                && message.notice == notice
                && message.about.as_deref() == Some(&rewrite.id)
        };
        if !room.ledger.of::<Message>(holder).iter().any(is_same) {
            delivery::post_to(room, audience, holder, notice, Some(&rewrite.id));
        }
    }
}

pub fn handle_rewrite(room: &mut Room, rewrite: Rewrite, handling: Handling) {
    match handling {
        Handling::Told => post_rewrite(room, Audience::Model, &rewrite),
        Handling::Ignored => delivery::withdraw_messages(room, &rewrite.id),
        Handling::Open | Handling::Taken | Handling::Ordered => {}
    }
    room.ledger.put(OWN, Rewrite { handling, ..rewrite });
}

/// The holders' files have changed under them, so they hear of it if no person answers. It stays in the
/// queue until each has read its files again, or has left.
pub fn tell_unanswered(room: &mut Room, raised_before: Timestamp) {
    for mut rewrite in room.ledger.select(|it: &Rewrite| it.handling == Handling::Open) {
        rewrite.files.retain(|file| {
            let has_read = overlap::sighting(room, &file.holder, &file.path)
                .is_some_and(|seen| seen.content == file.after);
            !has_read && room.ledger.get::<Agent>(&file.holder).is_some_and(|holder| !holder.has_ended())
        });
        let Some(holder) = rewrite.files.first().map(|file| file.holder.clone()) else {
            delivery::withdraw_messages(room, &rewrite.id);
            room.ledger.remove(OWN, &rewrite);
            continue;
        };
        if rewrite.at <= raised_before
            && delivery::tell_once(room, &holder, Finding::Rewrite(rewrite.id.clone()))
        {
            post_rewrite(room, Audience::Model, &rewrite);
        }
        room.ledger.put(OWN, rewrite);
    }
}

fn covers(loss: &Loss, place: &Place, path: &RepoPath) -> bool {
    loss.place.shares_checkout(place) && loss.files.iter().any(|file| file.path == *path)
}

/// A rewrite that turns out to have destroyed the work is one item, the loss.
pub fn withdraw_rewrites(room: &mut Room, loss: &Loss) {
    for mut rewrite in
        room.ledger.select(|it: &Rewrite| it.files.iter().any(|file| covers(loss, &it.place, &file.path)))
    {
        rewrite.files.retain(|file| !covers(loss, &rewrite.place, &file.path));
        if rewrite.files.is_empty() {
            delivery::withdraw_messages(room, &rewrite.id);
            room.ledger.remove(OWN, &rewrite);
        } else {
            room.ledger.put(OWN, rewrite);
        }
    }
}
