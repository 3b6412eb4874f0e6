//! Lost work. A scout finds it and keeps its text; the room queues it, and tells its authors.
//!
//! A loss stays open until the work is back or a person gives it up, however long that takes. Bo's script
//! resets ann's file: the scout reports that, and ann's next hook says so. A person's key has their own machine
//! put the text back and then tells the room, which tells ann.

use crate::protocol::request::{Done, Rejection, ReportLosses};
use crate::protocol::*;
use crate::room::ledger::owns;
use crate::room::{Room, Rule, commands, delivery, input};

owns!(Loss);

const MAX_LOSSES: usize = 200;
const MAX_SUSPECTS: usize = 10;

impl Rule for ReportLosses {
    fn apply(self, room: &mut Room) -> Result<Done, Rejection> {
        input::at_most("losses", &self.losses, MAX_LOSSES)?;
        let (developer, place): (Developer, _) =
            (input::name("developer", &self.developer)?, input::place(self.place));
        let is_ours = |loss: &Loss| loss.developer == developer && loss.place.shares_checkout(&place);
        for loss in room
            .ledger
            .select(|loss: &Loss| is_ours(loss) && self.losses.iter().all(|found| found.id != loss.id))
        {
            match loss.state {
                LossState::Open => close(room, loss, LossState::Back),
                // The row only told the scout to stop reporting it, and now that has stopped.
                LossState::Ignored => room.ledger.remove(OWN, &loss),
                LossState::Restored | LossState::Back => {}
            }
        }
        for found in self.losses {
            input::at_most("files", &found.files, input::MAX_FILES)?;
            let id: LossId = input::name("id", &found.id)?;
            let earlier = room.ledger.get::<Loss>(&id).cloned();
            if earlier.as_ref().is_none_or(|earlier| is_ours(earlier) && earlier.state != LossState::Ignored)
            {
                let loss =
                    Loss { id, is_removed: self.is_removed, ..loss_from(room, &developer, &place, found) };
                open(room, loss, earlier.filter(|earlier| earlier.state == LossState::Open));
            }
        }
        Ok(Done::default())
    }
}

/// A scout's finding as a row. It starts out ignored if its authors did it themselves: the scout knows
/// them by their sessions, so after `/clear` it takes them for strangers.
fn loss_from(room: &Room, developer: &Developer, place: &Place, found: FoundLoss) -> Loss {
    let peer = |author: Option<&Author>| commands::peer_of(room, developer, author);
    let suspect = |culprit: &Culprit| {
        let Peer { id, name, .. } = peer(Some(&culprit.author));
        Suspect { agent: id, name, command: text::stored(&culprit.command, input::SUMMARY_CHARS) }
    };
    let by_its_author = |author: &Option<Author>| {
        let is_own = |culprit: &Culprit| {
            commands::agent_of(room, developer, &culprit.author)
                .is_some_and(|agent| commands::may_discard(room, agent, author.as_ref()))
        };
        !found.culprits.is_empty() && found.culprits.iter().all(is_own)
    };
    let is_by_its_authors = found.files.iter().flat_map(|file| &file.authors).all(by_its_author);
    let victim = |author: &Option<Author>| {
        let Peer { id, name, .. } = peer(author.as_ref());
        Victim { agent: Some(id).filter(|id| !id.is_empty()), name }
    };
    let file = |file: &LostFile<Option<Author>>| LostFile {
        path: file.path.clone(),
        authors: input::distinct(file.authors.iter().take(MAX_SUSPECTS).map(victim)),
        lines: file.lines,
        is_kept: file.is_kept,
    };
    Loss {
        id: found.id.clone(),
        place: place.clone(),
        developer: developer.clone(),
        suspects: found.culprits.iter().take(MAX_SUSPECTS).map(suspect).collect(),
        files: found.files.iter().map(file).collect(),
        is_removed: false,
        state: if is_by_its_authors { LossState::Ignored } else { LossState::Open },
        at: room.now,
    }
}

fn open(room: &mut Room, mut loss: Loss, earlier: Option<Loss>) {
    let known: Vec<LostFile> = earlier.iter().flat_map(|earlier| earlier.files.clone()).collect();
    let is_known = |file: &LostFile| known.iter().find(|known| known.path == file.path);
    let news: Vec<LostFile> = loss.files.iter().filter(|file| is_known(file).is_none()).cloned().collect();
    if let Some(earlier) = &earlier {
        // Its agents may have left the room since, and their names with them.
        (loss.at, loss.suspects) = (earlier.at, earlier.suspects.clone());
        for file in &mut loss.files {
            file.authors = is_known(file).map_or(&file.authors, |known| &known.authors).clone();
        }
    }
    if loss.state == LossState::Open {
        commands::withdraw_rewrites(room, &loss);
        let lost = |files: &[&LostFile]| Notice::Lost {
            suspects: loss.suspects.clone(),
            paths: files.iter().map(|file| file.path.clone()).collect(),
            is_kept: files.iter().all(|file| file.is_kept),
        };
        tell_authors(room, &loss.id, &news, &[Audience::Model, Audience::Person], lost);
        if earlier.is_none() {
            let by = Person { name: loss.developer.clone(), relayed_by: None };
            room.audit(room.entry_by_person(&by, "loss.opened").about(&loss.id).saying(paths_of(&loss)));
        }
    }
    room.ledger.put(OWN, loss);
}

fn paths_of(loss: &Loss) -> String {
    text::listed(loss.files.iter().map(|file| &file.path), 3)
}

/// Tells each author about its own files. In place of a subagent that has finished, its parent is told.
fn tell_authors(
    room: &mut Room,
    about: &LossId,
    files: &[LostFile],
    audiences: &[Audience],
    notice: impl Fn(&[&LostFile]) -> Notice,
) {
    let recipients_of = |file: &LostFile| -> Vec<AgentId> {
        let agents =
            file.authors.iter().filter_map(|victim| room.rows().answerable_for(victim.agent.as_ref()?));
        agents.filter(|agent| !agent.has_ended()).map(|agent| agent.id.clone()).collect()
    };
    let recipients: Vec<Vec<AgentId>> = files.iter().map(recipients_of).collect();
    for agent in input::distinct(recipients.iter().flatten()) {
        let theirs: Vec<&LostFile> = files
            .iter()
            .zip(&recipients)
            .filter(|(_, all)| all.contains(agent))
            .map(|(file, _)| file)
            .collect();
        audiences
            .iter()
            .for_each(|audience| delivery::post_to(room, *audience, agent, notice(&theirs), Some(about)));
    }
}

fn close(room: &mut Room, loss: Loss, state: LossState) {
    if state != LossState::Ignored && loss.state == LossState::Open {
        delivery::withdraw_messages(room, &loss.id);
        let back = |files: &[&LostFile]| Notice::Restored {
            paths: files.iter().map(|file| file.path.clone()).collect(),
        };
        tell_authors(room, &loss.id, &loss.files, &[Audience::Model], back);
    }
    room.ledger.put(OWN, Loss { state, at: room.now, ..loss });
}

/// A person has restored the loss on their machine, or ignores it. Says what came of that.
pub fn settle(room: &mut Room, loss: Loss, state: LossState) -> String {
    let (paths, whose) = (paths_of(&loss), text::listed(loss.victims().iter().map(|victim| &victim.name), 3));
    close(room, loss, state);
    match state {
        LossState::Ignored => {
            format!("the loss in {paths} is ignored; `agentmash-tui restore` still lists the versions")
        }
        LossState::Open | LossState::Restored | LossState::Back => {
            format!("the work of {whose} is back in {paths}")
        }
    }
}

pub fn clear_out(room: &mut Room) {
    let (now, window) = (room.now, room.rows().settings.window());
    room.ledger.remove_where(OWN, |loss: &Loss| match loss.state {
        LossState::Open => false,
        LossState::Restored | LossState::Back => now.since(loss.at) >= window,
        LossState::Ignored => now.since(loss.at) >= WEEK,
    });
}
