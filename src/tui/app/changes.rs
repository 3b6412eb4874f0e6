//! The changes pane: which files to compare for a thing, and the lines of a comparison.

use std::collections::BTreeMap;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::branches::{Clash, name_of};
use super::entry::Thing;
use crate::forecast::Hunk;
use crate::protocol::text::listed;
use crate::protocol::{
    AgentId, BlobId, Branch, CheckoutId, Collision, ContentHash, DiffText, Loss, LostFile, Merge, Party,
    Place, RepoPath, Rows, Seq, Touch, TouchKey, Work,
};

const MAX_SOURCES: usize = 12;
const CONTEXT_LINES: usize = 3;

/// One side's version of one file.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Source {
    pub who: String,
    pub checkout: Option<CheckoutId>,
    pub branch: Option<Branch>,
    pub path: RepoPath,
    pub line: Option<u32>,
    /// Its agent's latest edit of the file, so that a comparison is not taken for that of a later one.
    pub edit: Option<Seq>,
    /// Compare with this earlier text, if this machine still has it, and not with git's.
    pub since: Option<ContentHash>,
    /// What the room was sent of its latest edit, for when the checkout is on another machine.
    pub streamed: Option<DiffText>,
    /// The edit in question waits, so the file does not hold it.
    pub unwritten: bool,
    /// The file as that edit would leave it.
    pub proposed: Option<ContentHash>,
    /// The file as the scout last saw it there, so that a change made by hand is read again too.
    pub version: Option<BlobId>,
    /// Git cannot merge it with the source that follows it.
    pub conflicts_with_next: bool,
    /// The declaration in dispute, which need not be where its agent edited last.
    pub symbol: Option<String>,
    /// Show the work that this loss took out of the file.
    pub lost: Option<Loss>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DiffLine {
    Gap,
    Same(usize, String),
    Removed(usize, String),
    Added(usize, String),
}

#[derive(Debug, Clone, Default)]
pub struct Comparison {
    /// For each source, its lines or why there are none.
    pub sides: Vec<Result<Vec<DiffLine>, String>>,
    /// By the index of the first of two sources that conflict, where both are on this machine. Never empty.
    pub hunks: BTreeMap<usize, Vec<Hunk>>,
}

#[derive(Debug, Clone)]
pub struct ChangesPane {
    /// Never empty.
    pub sources: Vec<Source>,
    pub shown: usize,
    pub loaded: Option<Comparison>,
}

impl ChangesPane {
    pub fn of(sources: Vec<Source>) -> Self {
        Self { sources, shown: 0, loaded: None }
    }

    /// The conflict that the source at `index` is a side of, with the index of its first side.
    pub fn conflict_at(&self, index: usize) -> Option<(usize, &[Hunk])> {
        let (first, hunks) =
            self.loaded.as_ref()?.hunks.range(index.saturating_sub(1)..=index).next_back()?;
        Some((*first, hunks))
    }

    /// Both sides of a conflict show as one.
    pub fn step(&mut self, by: isize) {
        let from = self.conflict_at(self.shown).map_or(self.shown, |(first, _)| first + usize::from(by > 0));
        self.shown = (from + self.sources.len()).saturating_add_signed(by) % self.sources.len();
    }
}

/// The files behind `thing`, side `a` first.
pub fn sources(thing: &Thing, rows: &Rows) -> Vec<Source> {
    let source = |agent: &AgentId, place: &Place, path: &RepoPath, line| Source {
        who: rows.name_of(agent),
        checkout: place.checkout.clone(),
        branch: place.branch.clone(),
        path: path.clone(),
        line,
        edit: rows.touches.get(&TouchKey { path: path.clone(), agent: agent.clone() }).map(|touch| touch.seq),
        version: place.checkout.as_ref().and_then(|id| rows.works.get(id)?.file(path)?.blob.clone()),
        streamed: rows
            .diffs
            .iter()
            .rfind(|diff| diff.agent == *agent && diff.path == *path)
            .map(|diff| diff.text.clone()),
        ..Source::default()
    };
    let of_touch = |touch: &Touch| source(&touch.agent, &touch.place, &touch.path, touch.line);
    let touched = |path: &RepoPath, agent: &AgentId| {
        rows.touches.get(&TouchKey { path: path.clone(), agent: agent.clone() }).map(of_touch)
    };
    let touches = |is_wanted: &dyn Fn(&Touch) -> bool| {
        rows.touches.values().filter(|touch| is_wanted(touch)).take(MAX_SOURCES).map(of_touch).collect()
    };
    let on_branch = |agent: Option<&AgentId>, place: &Place, path: &RepoPath, line| match agent {
        Some(agent) => source(agent, place, path, line),
        None => Source { who: "the branch".into(), ..source(&AgentId::default(), place, path, line) },
    };
    let of_clash = |clash: &Clash| {
        let side = |work: &Work| Source {
            who: name_of(work).into(),
            ..source(&AgentId::default(), &work.place, &clash.file.path, None)
        };
        let who = if clash.is_with_upstream() { "upstream" } else { name_of(clash.a) }.into();
        [
            Source { who, conflicts_with_next: clash.file.merge == Merge::Conflict, ..side(clash.a) },
            side(clash.b),
        ]
    };
    let mut sources: Vec<Source> = match *thing {
        Thing::Escalation(escalation) => {
            let of_party = |party: &Party, unwritten: bool| {
                let path = party
                    .path
                    .clone()
                    .or_else(|| escalation.symbols.iter().find_map(|symbol| symbol.path()))?;
                Some(Source {
                    unwritten,
                    proposed: party.proposed.clone().filter(|_| unwritten),
                    who: party.name.clone(),
                    symbol: escalation
                        .symbols
                        .first()
                        .and_then(|symbol| symbol.name().rsplit('.').next())
                        .map(Into::into),
                    ..source(&party.agent, &party.place, &path, party.line)
                })
            };
            let waits = rows.waits_of(&escalation.b.agent).next().is_some() && escalation.is_open();
            [of_party(&escalation.a, false), of_party(&escalation.b, waits)].into_iter().flatten().collect()
        }
        Thing::Collisions(ref collisions) => {
            let sides = |collision: &&Collision| {
                let [a, b] = [&collision.a, &collision.b].map(|key| touched(&key.path, &key.agent));
                let conflicts_with_next = collision.merge == Merge::Conflict && b.is_some();
                let mut sides = [a.map(|a| Source { conflicts_with_next, ..a }), b];
                // An agent's branch outlives its worktree, and then goes by another id.
                for (side, work) in
                    sides.iter_mut().zip(collision.measured.iter().flat_map(|measured| &measured.works))
                {
                    side.iter_mut().for_each(|side| side.checkout = Some(work.clone()));
                }
                sides
            };
            collisions.iter().take(MAX_SOURCES).flat_map(sides).flatten().collect()
        }
        Thing::Turn { path, holder, .. } => touched(path, holder).into_iter().collect(),
        Thing::Hold(hold) => touched(&hold.path, &hold.agent).into_iter().collect(),
        Thing::Contract(contract) => {
            vec![on_branch(contract.author.as_ref(), &contract.place, &contract.change.defined_in, None)]
        }
        Thing::Break(found, contract) => {
            let definition =
                on_branch(contract.author.as_ref(), &contract.place, &contract.change.defined_in, None);
            let uses = found
                .uses
                .iter()
                .map(|site| on_branch(found.affected.as_ref(), &found.place, &site.path, Some(site.line)));
            std::iter::once(definition).chain(uses).collect()
        }
        Thing::Lost(loss) => {
            let lost = |file: &LostFile| Source {
                who: format!("lost by {}", listed(file.authors.iter().map(|author| &author.name), 2)),
                lost: Some(Loss { files: Vec::new(), ..loss.clone() }),
                ..source(&AgentId::default(), &loss.place, &file.path, None)
            };
            loss.files.iter().take(MAX_SOURCES).map(lost).collect()
        }
        Thing::Rewrite(rewrite) => rewrite
            .files
            .iter()
            .map(|file| Source {
                who: "the command".into(),
                since: file.before.clone(),
                streamed: None,
                ..source(&file.holder, &rewrite.place, &file.path, None)
            })
            .collect(),
        Thing::Event(event) => {
            let place =
                Place { checkout: event.checkout.clone(), branch: event.branch.clone(), ..Place::default() };
            event
                .path
                .iter()
                .map(|path| {
                    touched(path, &event.agent).unwrap_or_else(|| source(&event.agent, &place, path, None))
                })
                .collect()
        }
        Thing::Agent(agent) | Thing::Attention(agent) => touches(&|touch| touch.agent == agent.id),
        Thing::Intent(intent) => touches(&|touch| touch.agent == intent.agent),
        Thing::Clash(clash) => of_clash(&clash).into(),
        Thing::Branch(work) => {
            let clashes = Clash::all(rows).into_iter();
            let own = clashes
                .filter(|clash| clash.file.merge == Merge::Conflict && clash.other_than(work).is_some());
            own.take(1).flat_map(|clash| of_clash(&clash)).collect()
        }
        Thing::Zone(zone) => touches(&|touch| zone.path.covers(&touch.path)),
        Thing::Standing(_)
        | Thing::MergeOrder(_)
        | Thing::Lease(_)
        | Thing::Claim(_)
        | Thing::Density(_)
        | Thing::Ignored(_)
        | Thing::Audit(_)
        | Thing::Note(_)
        | Thing::Milestone(_)
        | Thing::Room(_) => Vec::new(),
    };
    sources.dedup_by(|later, first| {
        !later.conflicts_with_next
            && later.path == first.path
            && later.who == first.who
            && later.checkout == first.checkout
    });
    sources.truncate(MAX_SOURCES);
    sources
}

/// Each change with a few lines around it; with no change, the lines around `spot`. Numbers start at 1.
pub fn diff_lines(before: &str, after: &str, spot: Option<u32>) -> Vec<DiffLine> {
    let shown = |line: &str| line.trim_end().replace('\t', "    ");
    if let Some(spot) = spot.filter(|_| before == after) {
        let around =
            (1..).zip(after.lines()).filter(|(number, _)| (spot as usize).abs_diff(*number) <= CONTEXT_LINES);
        return around.map(|(number, line)| DiffLine::Same(number, shown(line))).collect();
    }
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(before, after);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        if !lines.is_empty() {
            lines.push(DiffLine::Gap);
        }
        lines.extend(hunk.iter().flat_map(|op| diff.iter_changes(op)).map(|change| {
            let number = change.new_index().or(change.old_index()).unwrap_or(0) + 1;
            let text = shown(change.value());
            match change.tag() {
                ChangeTag::Equal => DiffLine::Same(number, text),
                ChangeTag::Delete => DiffLine::Removed(number, text),
                ChangeTag::Insert => DiffLine::Added(number, text),
            }
        }));
    }
    lines
}
