//! What an agent should know about a file, said once each.

use std::cmp::Reverse;

use super::ledger::Term;
use super::{Room, is_common_name};
use crate::protocol::request::FileSeen;
use crate::protocol::*;

/// What is left over is not marked as told, so it comes with a later hook.
const OVERLAPS_PER_HOOK: usize = 5;
const UNMERGED_PER_FILE: usize = 3;

impl Room {
    /// Other agents' changes that `ours` would collide with, surest first.
    pub(super) fn overlaps(&self, agent: &Agent, ours: &Touch) -> Vec<Overlap> {
        let unmet = self.candidates(agent, ours).into_iter().filter(|theirs| !self.is_on_top(ours, theirs));
        let mut overlaps: Vec<_> = unmet
            .filter_map(|theirs| Some(self.overlap(ours, theirs, self.rate_apart(ours, theirs)?)))
            .collect();
        overlaps.sort_by_key(|overlap| (Reverse(overlap.rating.confidence), overlap.seconds_ago));
        overlaps
    }

    fn overlap(&self, ours: &Touch, theirs: &Touch, rating: Rating) -> Overlap {
        let other = self.peer(&theirs.agent);
        Overlap {
            path: ours.path.clone(),
            other: Peer {
                task: theirs.task.clone().or(other.task),
                branch: theirs.place.branch.clone(),
                ..other
            },
            their_path: theirs.path.clone(),
            their_changes: self.new_to(&ours.place, theirs).symbols.clone(),
            their_lines: theirs.lines,
            their_commit: theirs.commit.clone(),
            seconds_ago: self.now.since(theirs.at).as_secs(),
            same_checkout: ours.place.shares_checkout(&theirs.place),
            rating,
        }
    }

    pub(super) fn is_news(&self, agent: &AgentId, overlap: &Overlap) -> bool {
        let since = self.began(overlap);
        findings(overlap).iter().any(|finding| !self.was_told(agent, finding, since))
    }

    /// When the other agent took up the work that overlaps. Its work on other symbols is no new start.
    fn began(&self, Overlap { other, their_path, rating, .. }: &Overlap) -> Seq {
        let is_taken_up = |touch: &&Touch| {
            let is_left_alone = |name| touch.earlier_commits.iter().any(|(symbol, _)| symbol == name);
            rating.shared.is_empty() || !rating.shared.iter().all(is_left_alone)
        };
        let theirs = self.ledger.get(&TouchKey { path: their_path.clone(), agent: other.id.clone() });
        theirs.filter(is_taken_up).map(|touch| touch.began).unwrap_or_default()
    }

    /// Those of `overlaps` that are news to the agent, which now counts as told.
    pub(super) fn tell_overlaps(&mut self, agent: &AgentId, overlaps: Vec<Overlap>) -> Vec<Notice> {
        let mut told = Vec::new();
        for overlap in overlaps {
            if told.len() < OVERLAPS_PER_HOOK && self.is_news(agent, &overlap) {
                self.count_as_told(agent, &overlap);
                told.push(Notice::Overlap(overlap));
            }
        }
        told
    }

    pub(super) fn count_as_told(&mut self, agent: &AgentId, overlap: &Overlap) {
        for finding in findings(overlap) {
            self.tell_once_since(agent, finding, self.began(overlap));
        }
    }

    /// The agent's open collisions, and others' changes to what the prompt mentions.
    pub(super) fn advise_at_prompt(&mut self, agent: &Agent, prompt: Option<&str>) -> Vec<Notice> {
        let mut overlaps: Vec<_> =
            self.open_collisions(&agent.id).into_iter().map(|(overlap, _)| overlap).collect();
        for mentioned in self.mentioned_in(prompt.unwrap_or_default()).take(OVERLAPS_PER_HOOK) {
            let file = FileChange {
                path: mentioned.path.clone(),
                symbols: mentioned.symbols.clone(),
                ..FileChange::default()
            };
            let on_it = self.overlaps(agent, &self.touch_for(agent, &file));
            overlaps.extend(on_it.into_iter().filter(|overlap| overlap.their_path == file.path));
        }
        self.tell_overlaps(&agent.id, overlaps)
    }

    /// The touches whose file or symbols `prompt` names.
    fn mentioned_in<'a>(&'a self, prompt: &'a str) -> impl Iterator<Item = &'a Touch> {
        let words = prompt.split(|c: char| !(c.is_alphanumeric() || "_$./-".contains(c)));
        let words = words.map(|word| word.trim_end_matches('.')).filter(|word| !is_common_name(word));
        words.flat_map(|word| {
            // A plain word may be just English, so only what looks like an identifier is taken for one.
            let is_identifier = word.contains('_') || word.chars().skip(1).any(char::is_uppercase);
            let by_symbol = self.ledger.find::<Touch>(Term::changes(word));
            let by_symbol = by_symbol.filter(move |touch| {
                is_identifier && touch.symbols.iter().any(|change| *change.name == *word)
            });
            let by_file = [Term::Path(word.to_lowercase()), Term::FileName(word.into())];
            by_file.into_iter().flat_map(|term| self.ledger.find::<Touch>(term)).chain(by_symbol)
        })
    }

    /// A read may lead to an edit of any of the file's symbols.
    pub(super) fn advise_on_read(&mut self, agent: &Agent, file: FileSeen) -> Vec<Notice> {
        let as_change = |name| SymbolChange {
            name,
            kind: ChangeKind::Added,
            exported: false,
            destructive: false,
            renamed_to: None,
        };
        let symbols = file.symbols.into_iter().map(as_change).collect();
        let file = super::input::file(FileChange {
            path: file.path,
            symbols,
            imports: file.imports,
            before: file.content,
            ..FileChange::default()
        });
        let mut notices = Vec::new();
        if let Some(hold) =
            self.foreign_hold(agent, &file.path).filter(|hold| hold.expires.is_none()).cloned()
            && self.tell_once(&agent.id, format!("mid-edit|{}|{}", hold.path, hold.since.0))
        {
            notices.push(Notice::MidEdit { path: hold.path, holder: self.peer(&hold.agent) });
        }
        let overlaps = self.overlaps(agent, &self.touch_for(agent, &file));
        notices.extend(self.tell_overlaps(&agent.id, overlaps));
        notices.extend(self.advise_on_file(agent, &file));
        notices
    }

    /// Claims, standing decisions and unmerged work. None of them ever stops an edit.
    pub(super) fn advise_on_file(&mut self, agent: &Agent, file: &FileChange) -> Vec<Notice> {
        let names: Vec<_> = file.symbols.iter().map(|change| change.name.clone()).collect();
        let specific: Vec<_> = names.iter().filter(|name| !is_common_name(name)).cloned().collect();
        let mut news = Vec::new();
        for claim in self.rows().claims.values().filter(|claim| !self.is_own_claim(agent, claim)) {
            if let Some(overlap) = claim.overlap(std::slice::from_ref(&file.path), &specific) {
                news.push((
                    format!("claim|{}", claim.id),
                    Notice::Claimed { other: self.peer(&claim.agent), overlap },
                ));
            }
        }
        let symbols: Vec<_> = names.iter().map(|name| Symbol::at(&file.path, name)).collect();
        for decision in self.standing_on(&symbols) {
            news.push((format!("standing|{}", decision.id), Notice::Standing(decision)));
        }
        for work in self.unmerged_elsewhere(agent, &file.path).take(UNMERGED_PER_FILE) {
            let OpenWork { path, developer, branch, task, commit, at, .. } = work.clone();
            let finding = format!("unmerged|{path}|{developer}|{branch}");
            news.push((
                finding,
                Notice::Unmerged {
                    path,
                    developer,
                    branch,
                    task,
                    commit,
                    seconds_ago: self.now.since(at).as_secs(),
                },
            ));
        }
        news.into_iter()
            .filter_map(|(finding, notice)| self.tell_once(&agent.id, finding).then_some(notice))
            .collect()
    }

    pub(super) fn standing_on(&self, symbols: &[Symbol]) -> Vec<StandingDecision> {
        self.ledger.select(|decision: &StandingDecision| {
            decision.symbols.iter().any(|pinned| symbols.iter().any(|symbol| symbol.meets(pinned)))
        })
    }

    /// At the end of a turn: each open collision, once.
    pub(super) fn overlaps_for_person(&mut self, agent: &Agent) -> Vec<Notice> {
        if self.rows().settings.reconcile_mode == ReconcileMode::Off {
            return Vec::new();
        }
        let mut notices = Vec::new();
        for (overlap, ours) in self.open_collisions(&agent.id) {
            let finding = format!("person|{}|{}|{}", overlap.other.id, overlap.path, overlap.their_path);
            if notices.len() < OVERLAPS_PER_HOOK
                && self.tell_once_since(&agent.id, finding, self.began(&overlap))
            {
                notices.push(Notice::Collided { overlap, our_task: ours.task, our_lines: ours.lines });
            }
        }
        notices
    }

    /// Each with the agent's own side, surest first.
    fn open_collisions(&self, agent: &AgentId) -> Vec<(Overlap, Touch)> {
        let mut open = Vec::new();
        for ours in self.ledger.find::<Touch>(Term::Of(agent.clone())) {
            for collision in
                self.ledger.find::<Collision>(Term::Side(ours.key())).filter(|each| each.settled.is_none())
            {
                let theirs = self.ledger.get::<Touch>(if collision.a.agent == *agent {
                    &collision.b
                } else {
                    &collision.a
                });
                open.extend(
                    theirs.map(|theirs| (self.overlap(ours, theirs, collision.rating.clone()), ours.clone())),
                );
            }
        }
        open.sort_by_key(|(overlap, _)| Reverse(overlap.rating.confidence));
        open
    }
}

/// An overlap is news while any of these is: a new shared symbol is, and so is one that turns destructive.
fn findings(overlap: &Overlap) -> Vec<String> {
    let Overlap { other, their_path, their_changes, rating, .. } = overlap;
    let is_destructive =
        |name: &SymbolName| their_changes.iter().any(|change| change.name == *name && change.destructive);
    let about_symbols = rating.shared.iter().map(|name| format!("{name}|{}", is_destructive(name)));
    about_symbols
        .chain([String::new()])
        .map(|detail| format!("overlap|{}|{their_path}|{detail}", other.id))
        .collect()
}
