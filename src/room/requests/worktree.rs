//! What a scout finds on disk that no tool call named, and processes that have died.

use std::collections::BTreeMap;
use std::time::Duration;

use super::edits::{edit_event, record_edit};
use crate::protocol::request::{Done, Observed, Rejection, ReportGone, ReportWorktree};
use crate::protocol::*;
use crate::room::{Room, Rule, agents, commands, input, overlap, sessions, turns};

/// More files than this at once are one event.
const BULK: usize = 20;

/// A change, with the time that it was written.
struct Found {
    change: FileChange,
    at: Timestamp,
    /// It is a rewrite, which is an item of its own, and must not be a collision in the queue too.
    muted: bool,
}

impl Rule for ReportWorktree {
    fn apply(self, room: &mut Room) -> Result<Done, Rejection> {
        input::at_most("files", &self.files, input::MAX_FILES)?;

        let place = input::place(self.place);
        let checkout =
            place.checkout.clone().ok_or_else(|| input::invalid("place.checkout", "is required"))?;
        let mut findings: BTreeMap<Option<AgentId>, Vec<Found>> = BTreeMap::new();
        for observed in self.files {
            if let Some((author, finding)) = attribute(room, &place, observed) {
                findings.entry(author).or_default().push(finding);
            }
        }
        for (author, findings) in findings {
            let agent = match author.and_then(|id| room.ledger.get::<Agent>(&id).cloned()) {
                Some(agent) => Agent { place: place.clone(), ..agent },
                None if !self.hand_edits => continue,
                None => {
                    let (developer, place) = (self.developer.clone(), place.clone());
                    agents::arrive(
                        room,
                        Actor {
                            developer,
                            session: "hand".into(),
                            product: Product::Hand,
                            place,
                            ..Actor::default()
                        },
                    )?
                }
            };
            record_findings(room, &agent, findings);
        }
        if let Some(contains) = self.contains {
            input::at_most("contains", &contains, input::MAX_FILES)?;
            overlap::set_history(room, checkout, contains);
            overlap::withdraw_merged(room);
        }
        Ok(Done::default())
    }
}

/// Who made a change (`None`: a person, by hand), unless it is no news or no edit.
fn attribute(room: &mut Room, place: &Place, observed: Observed) -> Option<(Option<AgentId>, Found)> {
    let change = input::file(observed.change);
    let at = room.now - Duration::from_millis(observed.age_ms);
    let here = room.rows().touches_of(&change.path).filter(|touch| touch.place.shares_checkout(place));
    let is_recorded = here.max_by_key(|touch| touch.seq).is_some_and(|touch| touch.after == change.after);
    let hold = turns::hold_on(room, place, &change.path).cloned();
    let is_explained = hold.as_ref().is_some_and(|hold| {
        hold.writing_until.is_some_and(|until| until > room.now)
            || (hold.expires.is_none() && hold.content == change.after)
    });
    if is_recorded || is_explained || room.now.since(at) >= room.rows().settings.window() {
        return None;
    }
    let suspects = commands::suspects(room, place, &change.path, at);
    let mut muted = false;
    if let Some(hold) = hold.filter(|hold| hold.expires.is_none()) {
        let is_stranger = |suspect: &Suspect| {
            room.ledger.get(&suspect.agent).is_some_and(|agent| !room.is_kin(agent, &hold.agent))
        };
        muted = suspects.first().is_some_and(is_stranger);
        if muted {
            let file = RewrittenFile {
                path: hold.path.clone(),
                holder: hold.agent.clone(),
                before: hold.content.clone(),
                after: change.after.clone(),
            };
            commands::note_rewrite(room, place, &suspects, file);
        }
        turns::note_content(room, hold, change.after.clone());
    }
    let author = suspects.first().filter(|suspect| may_have_written(&suspect.command, &change.path));
    (!observed.clean).then(|| (author.map(|suspect| suspect.agent.clone()), Found { change, at, muted }))
}

fn record_findings(room: &mut Room, agent: &Agent, findings: Vec<Found>) {
    let tool = Some(if agent.product == Product::Hand { "worktree" } else { "Bash" }.to_owned());
    let is_bulk = findings.len() > BULK;
    if is_bulk {
        let summary = Some(text::counted(findings.len(), "file"));
        let (task, files) = (agent.task.clone(), findings.len().try_into().ok());
        room.record(Event {
            tool: tool.clone(),
            summary,
            task,
            files,
            ..room.event_by(agent, EventKind::Edit)
        });
    }
    for Found { change, at, muted } in findings {
        let touch = Touch { at, bulk: is_bulk || muted, ..overlap::touch_for(room, agent, &change) };
        if is_bulk {
            overlap::add_touch(
                room,
                agent,
                Touch { symbols: Vec::new(), imports: Vec::new(), ..touch },
                true,
            );
        } else {
            let event = Event { tool: tool.clone(), ts: at, ..edit_event(room, agent, &change) };
            record_edit(room, agent, event, touch, None, true);
        }
    }
}

impl Rule for ReportGone {
    fn apply(self, room: &mut Room) -> Result<Done, Rejection> {
        for id in &self.agents {
            let is_ours = |agent: &&Agent| agent.developer == self.developer && !agent.has_ended();
            let Some(agent) = room.ledger.get::<Agent>(id).filter(is_ours).cloned() else { continue };
            sessions::end_session(room, id);
            if agent.parent.is_none() {
                room.record(Event {
                    end_reason: Some("other".into()),
                    ..room.event_by(&agent, EventKind::SessionEnd)
                });
            }
        }
        Ok(Done::default())
    }
}
