//! What an agent should know, said briefly and once.
//!
//! Where git has measured, the agent hears facts: on reading `tax.ts`, that branch `vat` changed lines
//! 12 to 14. Elsewhere it hears how the names match. Nothing here stops an edit.

mod collisions;
mod nearby;

pub use collisions::end_of_turn;

use std::cmp::Reverse;

use crate::protocol::request::FileSeen;
use crate::protocol::*;
use crate::room::delivery::{self, Finding};
use crate::room::intents::{self, targets_of};
use crate::room::ledger::Term;
use crate::room::overlap::{self, is_common_name};
use crate::room::{Room, claims, forecast, input, turns};

/// What is left over is not marked as told, so it comes with a later hook.
const OVERLAPS_PER_HOOK: usize = 5;
const UNMERGED_PER_FILE: usize = 3;
const BRANCHES_PER_FILE: usize = 3;

/// Other agents' changes that `ours` would collide with, surest first.
pub fn overlaps_with(room: &Room, agent: &Agent, ours: &Touch) -> Vec<Overlap> {
    let unmet = overlap::candidates(room, agent, ours)
        .into_iter()
        .filter(|theirs| !overlap::is_on_top(room, ours, theirs));
    let mut overlaps: Vec<_> = unmet
        .filter_map(|theirs| Some(describe(room, ours, theirs, overlap::rate_apart(room, ours, theirs)?)))
        .collect();
    overlaps.sort_by_key(|overlap| (Reverse(overlap.rating.confidence), overlap.seconds_ago));
    overlaps
}

/// Whether a trial merge judges this overlap, so that its names need not.
fn is_measured(room: &Room, agent: &Agent, overlap: &Overlap) -> bool {
    let theirs = room
        .ledger
        .get::<Touch>(&TouchKey { path: overlap.their_path.clone(), agent: overlap.other.id.clone() });
    overlap.rating.basis != Basis::LetterCase
        && theirs.is_some_and(|theirs| forecast::measures(room, &agent.place, &theirs.place))
}

/// Which lines of the file other lines of work have changed.
fn lines_changed(room: &mut Room, agent: &Agent, path: &RepoPath) -> Vec<Notice> {
    let own = forecast::at(room, &agent.place);
    let ours = own.and_then(|work| work.file(path));
    let mut news = Vec::new();
    for work in room.rows().works.values().filter(|work| !work.place.shares_checkout(&agent.place)) {
        let Some(theirs) = work.file(path).filter(|_| forecast::is_active(room, work)) else { continue };
        let is_ours_already = ours.is_some_and(|ours| ours.blob == theirs.blob)
            || (!theirs.uncommitted && own.is_some_and(|own| own.stacked_on.contains(&work.id)));
        if is_ours_already || room.rows().settings.ignores(path) || path.is_generated() {
            continue;
        }
        let branch = work.place.branch.clone();
        let author = overlap::author_of(room, work, path).map(|touch| room.peer(&touch.agent));
        let other = Peer { branch, ..author.unwrap_or(Peer { name: "Someone".into(), ..Peer::default() }) };
        let lines = forecast::changed_lines(theirs, ours);
        let finding = Finding::Lines {
            work: work.id.clone(),
            path: path.clone(),
            lines: forecast::changed_lines(theirs, None),
        };
        news.push((finding, Notice::LinesChanged { path: path.clone(), other, lines }));
    }
    let news = news.into_iter().filter(|(finding, _)| delivery::tell_once(room, &agent.id, finding.clone()));
    news.take(BRANCHES_PER_FILE).map(|(_, notice)| notice).collect()
}

fn describe(room: &Room, ours: &Touch, theirs: &Touch, rating: Rating) -> Overlap {
    let other = room.peer(&theirs.agent);
    Overlap {
        path: ours.path.clone(),
        other: Peer {
            task: theirs.task.clone().or(other.task),
            branch: theirs.place.branch.clone(),
            ..other
        },
        their_path: theirs.path.clone(),
        their_changes: overlap::new_to(room, &ours.place, theirs).symbols.clone(),
        their_lines: theirs.lines,
        their_commit: theirs.commit.clone(),
        seconds_ago: room.now.since(theirs.at).as_secs(),
        same_checkout: ours.place.shares_checkout(&theirs.place),
        rating,
        merge: Merge::Unknown,
    }
}

pub fn is_news(room: &Room, agent: &AgentId, overlap: &Overlap) -> bool {
    let since = began(room, overlap);
    findings(overlap).iter().any(|finding| !delivery::was_told(room, agent, finding, since))
}

/// When the other agent took up the work that overlaps. Its work on other symbols is no new start.
fn began(room: &Room, Overlap { other, their_path, rating, .. }: &Overlap) -> Seq {
    let is_taken_up = |touch: &&Touch| {
        let is_left_alone = |name| touch.earlier_commits.iter().any(|(symbol, _)| symbol == name);
        rating.shared.is_empty() || !rating.shared.iter().all(is_left_alone)
    };
    let theirs = room.ledger.get(&TouchKey { path: their_path.clone(), agent: other.id.clone() });
    theirs.filter(is_taken_up).map(|touch| touch.began).unwrap_or_default()
}

/// Those of `overlaps` that are news to the agent, which now counts as told.
pub fn tell_overlaps(room: &mut Room, agent: &AgentId, overlaps: Vec<Overlap>) -> Vec<Notice> {
    let mut told = Vec::new();
    for overlap in overlaps {
        if told.len() < OVERLAPS_PER_HOOK && is_news(room, agent, &overlap) {
            count_as_told(room, agent, &overlap);
            told.push(Notice::Overlap(overlap));
        }
    }
    told
}

pub fn count_as_told(room: &mut Room, agent: &AgentId, overlap: &Overlap) {
    for finding in findings(overlap) {
        delivery::tell_once_since(room, agent, finding, began(room, overlap));
    }
}

/// The agent's open collisions, and others' changes to what the prompt mentions.
pub fn advise_at_prompt(room: &mut Room, agent: &Agent, prompt: Option<&str>) -> Vec<Notice> {
    let (mut notices, mut overlaps) = collisions::at_prompt(room, agent);
    let mentioned: Vec<Touch> =
        mentioned_in(room, prompt.unwrap_or_default()).take(OVERLAPS_PER_HOOK).cloned().collect();
    for Touch { path, symbols, .. } in mentioned {
        notices.extend(lines_changed(room, agent, &path));
        let file = FileChange { path, symbols, ..FileChange::default() };
        let on_it = overlaps_with(room, agent, &overlap::touch_for(room, agent, &file));
        overlaps.extend(
            on_it.into_iter().filter(|it| it.their_path == file.path && !is_measured(room, agent, it)),
        );
    }
    notices.extend(tell_overlaps(room, &agent.id, overlaps));
    notices
}

/// The touches whose file or symbols `prompt` names.
fn mentioned_in<'a>(room: &'a Room, prompt: &'a str) -> impl Iterator<Item = &'a Touch> {
    let words = prompt.split(|c: char| !(c.is_alphanumeric() || "_$./-".contains(c)));
    let words = words.map(|word| word.trim_end_matches('.')).filter(|word| !is_common_name(word));
    words.flat_map(|word| {
        // A plain word may be just English, so only what looks like an identifier is taken for one.
        let is_identifier = word.contains('_') || word.chars().skip(1).any(char::is_uppercase);
        let by_symbol = room.ledger.find::<Touch>(Term::changes(word));
        let by_symbol = by_symbol
            .filter(move |touch| is_identifier && touch.symbols.iter().any(|change| *change.name == *word));
        let by_file = [Term::Path(word.to_lowercase()), Term::FileName(word.into())];
        by_file.into_iter().flat_map(|term| room.ledger.find::<Touch>(term)).chain(by_symbol)
    })
}

/// A read may lead to an edit of any of the file's symbols.
pub fn advise_on_read(room: &mut Room, agent: &Agent, file: FileSeen) -> Vec<Notice> {
    let as_change = |name| SymbolChange {
        name,
        kind: ChangeKind::Added,
        exported: false,
        destructive: false,
        renamed_to: None,
    };
    let symbols = file.symbols.into_iter().map(as_change).collect();
    let file = input::file(FileChange {
        path: file.path,
        symbols,
        imports: file.imports,
        before: file.content,
        ..FileChange::default()
    });
    let mut notices = Vec::new();
    if let Some(hold) =
        turns::foreign_hold(room, agent, &file.path).filter(|hold| hold.expires.is_none()).cloned()
        && delivery::tell_once(room, &agent.id, Finding::MidEdit(hold.clone()))
    {
        notices.push(Notice::MidEdit { path: hold.path, holder: room.peer(&hold.agent) });
    }
    notices.extend(lines_changed(room, agent, &file.path));
    let mut overlaps = overlaps_with(room, agent, &overlap::touch_for(room, agent, &file));
    overlaps.retain(|it| !is_measured(room, agent, it) || (it.their_path != file.path && is_imported(it)));
    notices.extend(tell_overlaps(room, &agent.id, overlaps));
    notices.extend(advise_on_file(room, agent, &file));
    notices
}

/// Whether the other side changed what we import, and not the other way round.
fn is_imported(overlap: &Overlap) -> bool {
    overlap.their_changes.iter().any(|change| overlap.rating.shared.contains(&change.name))
}

/// What is still news about an edit that goes ahead.
pub fn advise_on_edit(room: &mut Room, agent: &Agent, file: &FileChange) -> Vec<Notice> {
    let mut overlaps = overlaps_with(room, agent, &overlap::touch_for(room, agent, file));
    overlaps.retain(|overlap| !is_measured(room, agent, overlap));
    let mut notices = tell_overlaps(room, &agent.id, overlaps);
    notices.extend(advise_to_reread(room, agent, &targets_of(file)));
    notices.extend(advise_on_file(room, agent, file));
    notices
}

/// Class B, for work that no touch shows and so no overlap names.
fn advise_to_reread(room: &mut Room, agent: &Agent, targets: &[Target]) -> Vec<Notice> {
    let meetings = intents::meetings(room, agent, &(&agent.place).into(), targets);
    let unseen = meetings.iter().filter(|meeting| meeting.intent.stage != Stage::Confirmed);
    let shared: Vec<_> = unseen.map(|meeting| (meeting.intent.agent.clone(), meeting.shared())).collect();
    let mut notices = Vec::new();
    for (other, mut symbols) in shared {
        symbols.retain(|symbol| {
            delivery::tell_once(
                room,
                &agent.id,
                Finding::Reread { other: other.clone(), symbol: symbol.clone() },
            )
        });
        if !symbols.is_empty() {
            notices.push(Notice::Reread { other: room.peer(&other), symbols });
        }
    }
    notices
}

/// Claims, standing decisions and unmerged work. None of them ever stops an edit.
fn advise_on_file(room: &mut Room, agent: &Agent, file: &FileChange) -> Vec<Notice> {
    let names: Vec<_> = file.symbols.iter().map(|change| change.name.clone()).collect();
    let specific: Vec<_> = names.iter().filter(|name| !is_common_name(name)).cloned().collect();
    let mut news = Vec::new();
    for claim in room.rows().claims.values().filter(|claim| !claims::is_own(room, agent, claim)) {
        if let Some(overlap) = claim.overlap(std::slice::from_ref(&file.path), &specific) {
            news.push((
                Finding::Claim(claim.id.clone()),
                Notice::Claimed { other: room.peer(&claim.agent), overlap },
            ));
        }
    }
    let symbols: Vec<_> = names.iter().map(|name| Symbol::at(&file.path, name)).collect();
    for decision in room.rows().standing_on(&symbols) {
        news.push((Finding::Standing(decision.id.clone()), Notice::Standing(decision)));
    }
    for work in overlap::unmerged_elsewhere(room, agent, &file.path).take(UNMERGED_PER_FILE) {
        let OpenWork { path, developer, agent_name, branch, task, commit, at, .. } = work.clone();
        let finding =
            Finding::Unmerged { path: path.clone(), developer: developer.clone(), branch: branch.clone() };
        news.push((
            finding,
            Notice::Unmerged {
                path,
                developer,
                agent_name,
                branch,
                task,
                commit,
                seconds_ago: room.now.since(at).as_secs(),
            },
        ));
    }
    news.into_iter()
        .filter_map(|(finding, notice)| delivery::tell_once(room, &agent.id, finding).then_some(notice))
        .collect()
}

/// An overlap is news while any of these is: a new shared symbol is, and so is one that turns destructive.
fn findings(Overlap { other, their_path, their_changes, rating, .. }: &Overlap) -> Vec<Finding> {
    let is_destructive =
        |name: &SymbolName| their_changes.iter().any(|it| it.name == *name && it.destructive);
    let symbols = rating.shared.iter().map(|name| Some((name.clone(), is_destructive(name))));
    let finding = |symbol| Finding::Overlap { other: other.id.clone(), path: their_path.clone(), symbol };
    symbols.chain([None]).map(finding).collect()
}
