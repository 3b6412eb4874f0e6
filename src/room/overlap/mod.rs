//! Who has changed which file, and where two agents' changes meet.
//!
//! A [`Collision`] lasts no longer than the two [`Touch`]es that it joins. Between two checkouts it is
//! measured: it opens, changes and closes as git's verdict on that file does. Inside one checkout, or
//! where no scout reports, names rate it: ann and bo both edit `createUser`, so it is rated high.

mod authors;
mod collisions;
mod measured;
mod memory;
mod rating;
mod resolutions;

pub use authors::{author_of, follow_works};
pub use collisions::{
    add_touch, candidates, drop_collisions_under, is_on_top, new_to, rate_apart, see, sighting, touch_for,
    withdraw,
};
pub use measured::{mark_breaks, measure, notice, remeasure};
pub use memory::{
    mark_committed, remember_work, set_history, settle_work, unmerged_elsewhere, withdraw_merged,
};
pub use rating::{is_common_name, rate, rate_names};
pub use resolutions::{settle, settlement};

use std::collections::HashSet;

use crate::protocol::*;
use crate::room::ledger::{Term, owns};
use crate::room::{Room, forecast};

owns!(Touch, Collision, Resolution, OpenWork, CheckoutHistory, Sighting);

/// Names stop matching when the window has passed. A touch stays while git shows its file as unmerged.
pub fn expire(room: &mut Room) {
    let window = room.rows().settings.window();
    for touch in
        room.ledger.select(|touch: &Touch| !touch.outside_window && room.now.since(touch.at) >= window)
    {
        if is_needed(room, &touch) {
            collisions::drop_matches_of(room, &touch);
            room.ledger.put(OWN, Touch { outside_window: true, ..touch });
        } else {
            withdraw(room, &touch);
        }
    }
}

fn is_needed(room: &Room, touch: &Touch) -> bool {
    let work = forecast::at(room, &touch.place).filter(|work| forecast::is_active(room, work));
    let is_side = || room.ledger.find::<Collision>(Term::Side(touch.key())).any(|it| it.measured.is_some());
    work.is_some_and(|work| is_side() || (!touch.is_unreported() && work.file(&touch.path).is_some()))
}

fn drop_unneeded_touches(room: &mut Room) {
    for touch in room.ledger.select(|touch: &Touch| touch.outside_window && !is_needed(room, touch)) {
        withdraw(room, &touch);
    }
}

pub fn clear_out(room: &mut Room, gone: &HashSet<AgentId>) {
    drop_unneeded_touches(room);
    let (now, memory) = (room.now, room.rows().settings.memory());
    room.ledger.remove_where(OWN, |sighting: &Sighting| gone.contains(&sighting.agent));
    room.ledger.remove_where(OWN, |history: &CheckoutHistory| now.since(history.at) >= WEEK);
    room.ledger.remove_where(OWN, |resolution: &Resolution| now.since(resolution.settlement.at) >= WEEK);
    room.ledger.remove_where(OWN, |work: &OpenWork| now.since(work.at) >= memory);
}
