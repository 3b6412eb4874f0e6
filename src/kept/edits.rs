//! Whose each uncommitted line of a file is, followed from one version to the next. No I/O.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use similar::DiffTag;

use super::lines::{Fingerprint, Lines, has_words, is_mostly_in, words};
use crate::protocol::{Author, ContentHash, LineCount, Timestamp};

/// Beyond this many, an owner's older edits of a file count as one.
const MAX_EDITS: usize = 16;
/// How many of the lines that one edit took out are remembered.
const MAX_FINGERPRINTS: usize = 200;

/// Who an edit belongs to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Credit {
    /// `None` is a person, or a program that we cannot tell from one.
    pub author: Option<Author>,
    /// With no author: the agents whose commands were running when it appeared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub during: Vec<Author>,
}

impl Credit {
    pub fn to(author: &Author) -> Self {
        Self { author: Some(author.clone()), during: Vec::new() }
    }

    pub fn is_by(&self, agent: &Author) -> bool {
        self.author.as_ref().is_some_and(|author| author.is_kin(agent))
    }

    pub fn may_be_discarded_by(&self, agent: &Author) -> bool {
        self.author.iter().any(|owner| agent.may_discard(owner))
            || self.during.iter().any(|owner| owner.is_kin(agent))
    }
}

/// What is left of one edit in the file as it now is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Edit {
    pub credit: Credit,
    pub at: Timestamp,
    /// The file before the edit. `None` if there was none.
    pub before: Option<ContentHash>,
    /// The lines that it wrote, as runs. A line that a later edit reworded belongs to both.
    added: Vec<(usize, usize)>,
    /// Committed lines that it took out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    removed: Vec<Fingerprint>,
    /// Uncommitted lines that it wrote over. Their return means that it was undone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replaced: Vec<Fingerprint>,
}

/// What a change to the file did to one edit.
pub struct Fate {
    /// The edit in the new text, if anything is left of it.
    pub rest: Option<Edit>,
    /// Some line of it was changed or dropped, or one that it took out is back.
    pub is_touched: bool,
    /// Most of it is gone, rather than reworded or moved.
    pub is_undone: bool,
    /// Its lines that no longer stand as it wrote them, if there are any.
    pub gone: Option<Edit>,
}

impl Edit {
    /// An edit with no lines yet.
    pub fn new(credit: Credit, at: Timestamp, before: Option<ContentHash>) -> Self {
        Self { credit, at, before, ..Self::default() }
    }

    pub fn lines(&self) -> impl Iterator<Item = usize> + use<'_> {
        self.added.iter().flat_map(|(start, end)| *start..*end)
    }

    fn with_lines(self, lines: impl IntoIterator<Item = usize>) -> Self {
        let sorted: Vec<usize> = lines.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
        let runs = sorted.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run[0] + run.len()));
        Self { added: runs.collect(), ..self }
    }

    fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    fn has_words(&self, text: &Lines) -> bool {
        self.lines().any(|line| has_words(text.at(line))) || self.removed.iter().any(|line| line.has_words())
    }

    /// `None` when only blank lines and brackets are left of an edit that had more.
    fn unless_spent(self, text: &Lines, had_words: bool) -> Option<Self> {
        Some(self).filter(|rest| !rest.is_empty() && (!had_words || rest.has_words(text)))
    }

    pub fn size(&self, text: &Lines) -> LineCount {
        let exists = Lines::of(Some(b""));
        let removed = self.removed.iter().filter(|line| **line != Fingerprint::of(exists.at(0))).count();
        LineCount {
            added: self.lines().filter(|line| text.is_real(*line)).count() as u32,
            removed: removed as u32,
        }
    }

    /// This edit, less what `other` accounts for.
    pub fn without(self, other: &Self) -> Option<Self> {
        let theirs: HashSet<usize> = other.lines().collect();
        let lines: Vec<usize> = self.lines().filter(|line| !theirs.contains(line)).collect();
        let mut rest = self.with_lines(lines);
        rest.removed.retain(|line| !other.removed.contains(line));
        Some(rest).filter(|rest| !rest.is_empty())
    }
}

/// How one version of a file became the next.
pub struct Change<'a> {
    old: &'a Lines<'a>,
    new: &'a Lines<'a>,
    /// Each run of lines that stayed, in order, with where it starts now.
    stayed: Vec<(Range<usize>, usize)>,
    /// Each run of lines that went, with the run that came in its place.
    hunks: Vec<(Range<usize>, Range<usize>)>,
    came: HashMap<Fingerprint, usize>,
    went: HashSet<Fingerprint>,
}

impl<'a> Change<'a> {
    pub fn between(old: &'a Lines<'a>, new: &'a Lines<'a>) -> Self {
        let (mut stayed, mut hunks) = (Vec::new(), Vec::new());
        for step in old.diff(new) {
            match step.as_tag_tuple() {
                (DiffTag::Equal, from, to) => stayed.push((from, to.start)),
                (_, from, to) => hunks.push((from, to)),
            }
        }
        let came =
            hunks.iter().flat_map(|(_, to)| to.clone()).map(|line| (Fingerprint::of(new.at(line)), line));
        let went = hunks.iter().flat_map(|(from, _)| from.clone()).map(|line| Fingerprint::of(old.at(line)));
        Self { old, new, stayed, came: came.collect(), went: went.collect(), hunks }
    }

    /// The fate of each of `edits`, which are oldest first. `content` is the hash of the new text.
    pub fn fates(&self, edits: &[Edit], content: Option<&ContentHash>) -> Vec<Fate> {
        let rewound_to = edits.iter().position(|edit| edit.before.as_ref() == content).unwrap_or(edits.len());
        let mut older_lines = HashSet::new();
        let fate = |(index, edit): (usize, &Edit)| {
            older_lines.extend(edit.removed.iter().chain(&edit.replaced).copied());
            match index >= rewound_to || !self.new.exists() {
                true => Fate { rest: None, is_touched: true, is_undone: true, gone: Some(edit.clone()) },
                false => self.fate(edit, &older_lines),
            }
        };
        edits.iter().enumerate().map(fate).collect()
    }

    fn new_place_of(&self, line: usize) -> Option<usize> {
        let (run, start) = self.stayed.get(self.stayed.partition_point(|(run, _)| run.end <= line))?;
        Some(start + line.checked_sub(run.start)?)
    }

    /// `older_lines` stood in the file before this edit, so they are no rewording of it.
    fn fate(&self, edit: &Edit, older_lines: &HashSet<Fingerprint>) -> Fate {
        let own: HashSet<Fingerprint> = edit.lines().map(|line| Fingerprint::of(self.old.at(line))).collect();
        let moved_to = |line: usize| {
            let print = Fingerprint::of(self.old.at(line));
            self.came.get(&print).copied().filter(|_| print.has_words() && !edit.removed.contains(&print))
        };
        let (mut places, mut gone) = (Vec::new(), BTreeSet::new());
        for line in edit.lines() {
            match self.new_place_of(line).or_else(|| moved_to(line)) {
                Some(place) => places.push(place),
                None => drop(gone.insert(line)),
            }
        }
        let reworded = self.follow_rewording(&gone, older_lines, &mut places);

        // A line that this change merely moved is not back, unless the edit itself had moved it.
        let is_back = |line: &Fingerprint| {
            self.came.contains_key(line) && (own.contains(line) || !self.went.contains(line))
        };
        let taken_out = telling(edit.removed.iter().chain(&edit.replaced), |line| line.has_words());
        let is_mostly_back = is_most(&taken_out, |line| is_back(line));
        let written = telling(edit.lines(), |line| has_words(self.old.at(*line)));
        let is_undone =
            is_most(&written, |line| gone.contains(line) && (is_mostly_back || !reworded.contains(line)))
                || (written.is_empty() && is_mostly_back);

        let mut rest = edit.clone().with_lines(places);
        rest.removed.retain(|line| !is_back(line));
        let gone = Edit::new(edit.credit.clone(), edit.at, edit.before.clone())
            .with_lines(written.into_iter().filter(|line| gone.contains(line)));
        Fate {
            rest: rest.unless_spent(self.new, edit.has_words(self.old)),
            is_touched: !gone.is_empty() || taken_out.iter().any(|line| is_back(line)),
            is_undone,
            gone: Some(gone).filter(|gone| !gone.is_empty()),
        }
    }

    /// Those of the lines in `gone` that live on in other words or layout. Adds their new lines to `places`.
    fn follow_rewording(
        &self,
        gone: &BTreeSet<usize>,
        older: &HashSet<Fingerprint>,
        places: &mut Vec<usize>,
    ) -> HashSet<usize> {
        let mut reworded = HashSet::new();
        for (from, to) in self.hunks.iter().filter(|(from, _)| gone.range(from.clone()).next().is_some()) {
            let ours = gone.range(from.clone());
            let fresh: Vec<usize> =
                to.clone().filter(|line| !older.contains(&Fingerprint::of(self.new.at(*line)))).collect();
            let our_words = ours.clone().flat_map(|line| words(self.old.at(*line))).collect();
            let fresh_words = fresh.iter().flat_map(|line| words(self.new.at(*line))).collect();
            reworded.extend(ours.filter(|line| is_mostly_in(self.old.at(**line), &fresh_words)));
            places.extend(fresh.into_iter().filter(|line| is_mostly_in(self.new.at(*line), &our_words)));
        }
        reworded
    }

    /// What the change itself adds to the `earlier` edits, as the lines of `edit`. Undoing is no work.
    pub fn as_work(&self, edit: Edit, earlier: &[Edit], content: Option<&ContentHash>) -> Option<Edit> {
        if earlier.iter().any(|edit| edit.before.as_ref() == content) {
            return None;
        }
        let owned: HashSet<usize> = earlier.iter().flat_map(Edit::lines).collect();
        let restored: HashSet<&Fingerprint> = earlier.iter().flat_map(|edit| &edit.removed).collect();
        let came = self.hunks.iter().flat_map(|(_, to)| to.clone());
        let mut edit =
            edit.with_lines(came.filter(|line| !restored.contains(&Fingerprint::of(self.new.at(*line)))));
        for line in self.hunks.iter().flat_map(|(from, _)| from.clone()) {
            let list = if owned.contains(&line) { &mut edit.replaced } else { &mut edit.removed };
            list.extend((list.len() < MAX_FINGERPRINTS).then(|| Fingerprint::of(self.old.at(line))));
        }
        Some(edit).filter(|edit| !edit.is_empty())
    }
}

/// Those of `lines` that have words, or else all of them.
fn telling<T>(lines: impl Iterator<Item = T>, has_words: impl Fn(&T) -> bool) -> Vec<T> {
    let (with_words, without): (Vec<T>, Vec<T>) = lines.partition(has_words);
    if with_words.is_empty() { without } else { with_words }
}

pub fn is_most<T>(all: &[T], holds: impl Fn(&T) -> bool) -> bool {
    all.iter().filter(|item| holds(item)).count() * 2 > all.len()
}

/// Appends `edit`. An editor that saves every few seconds makes one edit of a person's, and not hundreds.
pub fn append(edits: &mut Vec<Edit>, edit: Edit) {
    let goes_on = edit.credit.author.is_none() && edits.last().is_some_and(|last| last.credit == edit.credit);
    edits.push(edit);
    let last = edits.len() - 1;
    let oldest_pair = || {
        let mut pairs = (1..=last).flat_map(|later| (0..later).rev().map(move |earlier| (earlier, later)));
        pairs.find(|(earlier, later)| edits[*earlier].credit == edits[*later].credit)
    };
    let pair =
        if goes_on { Some((last - 1, last)) } else { (edits.len() > MAX_EDITS).then(oldest_pair).flatten() };
    if let Some((earlier, later)) = pair {
        let later = edits.remove(later);
        let lines: Vec<usize> = edits[earlier].lines().chain(later.lines()).collect();
        let mut both = Edit { at: later.at, ..std::mem::take(&mut edits[earlier]) }.with_lines(lines);
        both.removed
            .extend(later.removed.into_iter().take(MAX_FINGERPRINTS.saturating_sub(both.removed.len())));
        edits[earlier] = both;
    }
}

/// Drops from `edits` what `committed` has by now. What else differs from it goes to `unclaimed`, which comes first.
pub fn against_commit(
    edits: Vec<Edit>,
    committed: &Lines,
    text: &Lines,
    unclaimed: impl FnOnce() -> Edit,
) -> Vec<Edit> {
    let prints = |lines: &[usize], text: &Lines| {
        lines.iter().map(|line| Fingerprint::of(text.at(*line))).collect::<Vec<_>>()
    };
    let (added, removed) = (text.beyond(committed), prints(&committed.beyond(text), committed));
    let differing: HashSet<Fingerprint> =
        prints(&added, text).into_iter().chain(removed.iter().copied()).collect();
    let mut claimed = HashSet::new();
    let mut has_unlisted = false;
    let uncommitted = |edit: Edit| {
        let (had_words, lines) = (edit.has_words(text), edit.lines().collect::<Vec<_>>());
        let own = prints(&lines, text);
        // Moving a line changes no count, so it shows only as the same line taken out and put in.
        let moved: HashSet<Fingerprint> =
            own.iter().copied().filter(|line| edit.removed.contains(line)).collect();
        let counts = |line: &Fingerprint| differing.contains(line) || moved.contains(line);
        has_unlisted |= edit.removed.len() >= MAX_FINGERPRINTS;
        claimed.extend(own.iter().chain(&edit.removed).copied());
        let mut rest = edit
            .with_lines(lines.into_iter().zip(&own).filter(|(_, print)| counts(print)).map(|(line, _)| line));
        rest.removed.retain(counts);
        rest.unless_spent(text, had_words)
    };
    let mut edits: Vec<Edit> = edits.into_iter().filter_map(uncommitted).collect();

    let is_free = |line: &Fingerprint| !claimed.contains(line) && (line.has_words() || edits.is_empty());
    let added: Vec<usize> =
        added.into_iter().filter(|line| is_free(&Fingerprint::of(text.at(*line)))).collect();
    let removed: Vec<_> =
        removed.into_iter().filter(|line| !has_unlisted && is_free(line)).take(MAX_FINGERPRINTS).collect();
    if !(added.is_empty() && removed.is_empty()) {
        edits.insert(0, Edit { removed, ..unclaimed().with_lines(added) });
    }
    edits
}
