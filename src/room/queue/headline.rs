//! Each item of the queue in one line.

use super::{QueueItem, Subject, is_stuck};
use crate::protocol::text::{counted, listed};
use crate::protocol::*;
use crate::room::input;

impl QueueItem {
    /// The item in one line, safe to print.
    pub fn headline(&self, rows: &Rows) -> String {
        text::inert(&self.describe(rows).unwrap_or_else(|| format!("{} {}", self.kind(), self.id)))
    }

    fn describe(&self, rows: &Rows) -> Option<String> {
        let name = |agent| rows.name_of(agent);
        Some(match &self.subject {
            Subject::Escalation(id) => {
                let Escalation { a, b, symbols, .. } = rows.escalations.get(id)?;
                let verb = |party: &Party| {
                    party.targets.iter().map(|target| target.kind).max().map_or("edits", ChangeKind::verb)
                };
                let symbols = listed(symbols.iter().map(Symbol::name), 3);
                let to_it = match verb(b).strip_suffix(" of") {
                    Some(phrase) => phrase.replace(" the ", " its "),
                    None => format!("{} it", verb(b)),
                };
                format!("{} {} {symbols}, and {} {to_it}", name(&a.agent), verb(a), name(&b.agent))
            }
            Subject::Turn(id) => {
                let wait = rows.waits.get(id)?;
                let Obstacle::File { path, holder, .. } = &wait.obstacle else { return None };
                format!("{} waits for {path}, which {} holds", name(&wait.agent), name(holder))
            }
            Subject::Attention(id) => format!("{} {}", name(id), call_for_attention(rows, id)?),
            Subject::Break(id) => describe_break(rows, rows.breaks.get(id)?)?,
            Subject::Lost(id) => {
                let loss = rows.losses.get(id)?;
                let commands =
                    loss.suspects.iter().map(|suspect| format!("`{}` by {}", suspect.command, suspect.name));
                let cause = match loss.suspects.len() {
                    0 => "something".into(),
                    1 => listed(commands, 1),
                    _ => format!("one of {}", listed(commands, 3)),
                };
                let whose = listed(loss.victims().iter().map(|victim| &victim.name), 3);
                format!(
                    "{cause} destroyed the work of {whose} in {}",
                    listed(loss.files.iter().map(|file| &file.path), 2)
                )
            }
            Subject::Rewrite(id) => {
                let Rewrite { suspects, files, .. } = rows.rewrites.get(id)?;
                let commands =
                    suspects.iter().map(|suspect| format!("`{}` by {}", suspect.command, suspect.name));
                let holders = input::distinct(files.iter().map(|file| name(&file.holder)));
                let which = if suspects.len() > 1 { "one of " } else { "" };
                let files = counted(files.len(), "file");
                format!("{which}{} rewrote {files} held by {}", listed(commands, 3), listed(holders, 3))
            }
            Subject::Collisions(ids) => {
                let Collision { a, b, rating, merge, reason, .. } = rows.collisions.get(ids.first()?)?;
                let what = if rating.shared.is_empty() {
                    String::new()
                } else {
                    format!("{} in ", listed(&rating.shared, 3))
                };
                let more = if ids.len() > 1 {
                    format!(" and {}", counted(ids.len() - 1, "more file"))
                } else {
                    String::new()
                };
                let (both, path) = (format!("{} and {}", name(&a.agent), name(&b.agent)), &a.path);
                let why = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                match merge {
                    Merge::Conflict => format!("{both} conflict in {path}{more}{why}"),
                    Merge::Breaks => format!("{both} together break {path}{more}{why}"),
                    Merge::Unknown | Merge::Clean => format!("{both} both changed {what}{path}{more}"),
                }
            }
        })
    }
}

fn call_for_attention(rows: &Rows, agent: &AgentId) -> Option<String> {
    let Agent { activity, unmade, has_failed, .. } = rows.agents.get(agent)?;
    if *activity == Activity::Ended {
        return Some(format!("has left without making its edit of {}", listed(unmade, 3)));
    }
    if *has_failed && *activity == Activity::TurnOver {
        return Some("stopped with an error: give it a prompt".into());
    }
    if let Activity::Permission { about, .. } = activity {
        return Some(
            about
                .as_ref()
                .map_or("asks for permission".into(), |about| format!("asks for permission: {about}")),
        );
    }
    let wait = rows.waits_of(agent).find(|wait| is_stuck(rows, wait))?;
    let paths = listed(&wait.paths, 2);
    Some(match wait.obstacle {
        _ if wait.is_cleared() => format!("can go on with {paths} now: give it a prompt"),
        Obstacle::Acknowledgement { .. } => format!("may edit {paths} once its collision is acknowledged"),
        _ => format!("is parked until it can edit {paths}"),
    })
}

fn describe_break(rows: &Rows, found: &Break) -> Option<String> {
    let Contract { change, place, .. } = rows.contracts.get(&found.contract)?;
    let what = match &change.after {
        Some(after) => format!("{} → {after}", change.before),
        None => format!("removing {}", change.before),
    };
    let uses = listed(found.uses.iter().map(|site| format!("{}:{}", site.path, site.line)), 1);
    Some(match place.branch.as_ref().filter(|_| !place.shares_checkout(&found.place)) {
        Some(branch) => format!("{what} breaks {uses} on merge of {branch}"),
        None => format!("{what} breaks {uses}"),
    })
}
