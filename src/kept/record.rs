//! Recording each new version of a file, and following whose edits it holds from the version before.

use std::time::Duration;

use super::activity::{Act, FileKey, When};
use super::edits::{self, Change, Credit, Edit};
use super::evidence::{Candidate, Sought};
use super::files::{Files, OnDisk, may_copy};
use super::history::{Finding, History, Maker, Missing, State, Version};
use super::lines::Lines;
use crate::checkout::Checkout;
use crate::protocol::{ContentHash, Culprit, RepoPath};

/// A file may have been deleted this long before the last change to its folder.
const DELETION_DOUBT: Duration = Duration::from_secs(10);
/// How many states the scout may have noted between an edit and its hook.
const LOOK_BACK: usize = 8;
/// How many committed files are in memory at once.
const FILES_AT_ONCE: usize = 100;

/// How an agent's edit treats the text that it finds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// It changes only text that it names, so whatever goes was meant to.
    InPlace,
    /// It may change any line without naming it, as `sed -i` and a notebook's cell edit do.
    Unquoted,
    /// It replaces the whole file with text that the agent wrote out.
    Overwrite,
    Delete,
}

/// What a change may do to one earlier edit without its going missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Allowed {
    Anything,
    /// The change may have been made on top of it.
    Rewording,
    /// The change was written without sight of it, so a line that is merely alike is no rewording.
    Nothing,
}

impl Files {
    /// Keeps the file as it is now. The activity log says who is credited with what has changed.
    pub(super) fn catch_up(&self, path: &RepoPath) -> anyhow::Result<Option<State>> {
        if path.holds_secrets() {
            return Ok(None);
        }
        self.update(path, |_, latest| {
            self.on_disk(path).map(|now| self.found(path, latest, &now)).transpose()
        })
    }

    /// Before an edit. Says whether the text with this hash is now the file's latest version.
    pub fn keep(&self, path: &RepoPath, content: Option<&ContentHash>) -> bool {
        let state = self.catch_up(path).inspect_err(|error| self.store.note_fault(error));
        state.ok().flatten().is_some_and(|state| state.version.content.as_ref() == content)
    }

    /// The state of a file that is found to be as `now` has it, with no hook to say who changed it.
    fn found(&self, path: &RepoPath, latest: Option<State>, now: &OnDisk) -> anyhow::Result<State> {
        match latest {
            Some(mut latest) if latest.version.content == now.content => {
                self.keep_text(now)?;
                latest.version.mode = now.mode;
                Ok(latest)
            }
            Some(latest) if !latest.is_at_rest() => {
                let credit = self.activity().credit(&self.root, path, now.at);
                self.advance(latest, now, Maker::Found, credit, |_| Allowed::Rewording)
            }
            // Git may have changed it, so whose its lines are waits for a comparison with `HEAD`.
            latest => {
                let version = self.next_version(latest.as_ref(), now, Maker::Found)?;
                Ok(State { path: path.clone(), version, began: now.at, ..State::default() })
            }
        }
    }

    fn keep_text(&self, now: &OnDisk) -> anyhow::Result<()> {
        now.content
            .as_ref()
            .zip(now.bytes.as_ref())
            .map_or(Ok(()), |(hash, bytes)| self.store.put(hash, bytes))
    }

    fn next_version(&self, latest: Option<&State>, now: &OnDisk, by: Maker) -> anyhow::Result<Version> {
        self.keep_text(now)?;
        let number = latest.map_or(0, |latest| latest.version.number) + 1;
        Ok(Version { number, at: now.at, content: now.content.clone(), mode: now.mode, by })
    }

    /// After an agent's edit. `before` is the text that the edit found, if the hook knows it.
    pub fn edited(&self, path: &RepoPath, editor: &Culprit, manner: Manner, before: Option<Option<&[u8]>>) {
        let record = |history: &History, latest: Option<State>| {
            let Some(now) = self.on_disk(path) else {
                self.log(&editor.author, Act::Wrote(self.key(path)));
                return Ok(None);
            };
            let start = self.state_before_edit(path, history, &now, before)?;
            let Some(start) = start.filter(|start| start.version.content != now.content) else {
                return self.found(path, latest, &now).map(Some);
            };
            let has_seen = |edit: &Edit, how: fn(FileKey) -> Act| {
                Some(edit.at) <= self.activity().last(&editor.author, &how(self.key(path)))
            };
            let allowed = |edit: &Edit| match manner {
                _ if edit.credit.is_by(&editor.author) || edit.credit.may_be_discarded_by(&editor.author) => {
                    Allowed::Anything
                }
                Manner::InPlace => Allowed::Anything,
                Manner::Unquoted | Manner::Overwrite if has_seen(edit, Act::Read) => Allowed::Anything,
                Manner::Overwrite if !has_seen(edit, Act::Shown) => Allowed::Nothing,
                Manner::Unquoted | Manner::Overwrite | Manner::Delete => Allowed::Rewording,
            };
            let (by, credit, known) =
                (Maker::Edit(editor.author.clone()), Credit::to(&editor.author), start.missing.clone());
            let mut state = self.advance(start, &now, by, credit, allowed)?;
            if let Some(missing) =
                state.missing.last_mut().filter(|last| known.iter().all(|old| old.kept != last.kept))
            {
                missing.editor = Some(editor.clone());
            }
            if let Some(Version { number, content, .. }) = latest.map(|latest| latest.version) {
                state.version.number = state.version.number.max(number + u32::from(content != now.content));
            }
            Ok(Some(state))
        };
        if path.holds_secrets() {
            self.log(&editor.author, Act::Wrote(self.key(path)));
        } else if let Err(error) = self.update(path, record) {
            self.store.note_fault(error);
        }
    }

    /// The scout may have found the edit's result before this hook ran, and taken it for a person's.
    fn state_before_edit(
        &self,
        path: &RepoPath,
        history: &History,
        now: &OnDisk,
        before: Option<Option<&[u8]>>,
    ) -> anyhow::Result<Option<State>> {
        let latest = history.latest();
        let Some(bytes) = before.filter(|bytes| may_copy(path, bytes.unwrap_or_default())) else {
            return Ok(latest);
        };
        let before = OnDisk { bytes: bytes.map(Vec::from), content: bytes.map(ContentHash::of), ..*now };
        let is_found_already = latest.as_ref().is_some_and(|latest| latest.version.content == now.content);
        let mut recent: Vec<State> = history.states().take(LOOK_BACK).collect();
        let start = recent.iter().position(|state| state.version.content == before.content);
        let is_all_found =
            recent[..start.unwrap_or(recent.len())].iter().all(|state| state.version.by == Maker::Found);
        match start {
            Some(start) if is_found_already && is_all_found => Ok(Some(recent.swap_remove(start))),
            None if !is_found_already || is_all_found => self.found(path, latest, &before).map(Some),
            _ => Ok(latest),
        }
    }

    /// The state once the file has gone from `old` to `now`. Work that vanishes is missing, unless that is `allowed`.
    pub(super) fn advance(
        &self,
        old: State,
        now: &OnDisk,
        by: Maker,
        credit: Credit,
        allowed: impl Fn(&Edit) -> Allowed,
    ) -> anyhow::Result<State> {
        let version = self.next_version(Some(&old), now, by)?;
        let old_text = old.version.text(&self.store);
        if old_text.is_none()
            && old.version.content.is_some()
            && now.bytes.is_some()
            && old.missing.is_empty()
        {
            // With the earlier text damaged or pruned, the lines cannot be followed: start afresh.
            return Ok(State { path: old.path, version, began: now.at, ..State::default() });
        }
        let (old_lines, new_lines) = (Lines::of(old_text.as_deref()), Lines::of(now.bytes.as_deref()));
        let (change, content) = (Change::between(&old_lines, &new_lines), now.content.as_ref());
        let mut fresh =
            change.as_work(Edit::new(credit, now.at, old.version.content.clone()), &old.work, content);

        let (mut work, mut missing) = self.take_back(old.missing, now);
        for returned in &work {
            fresh = fresh.and_then(|fresh| fresh.without(returned));
        }
        let (mut undone, mut first_undone) = (Vec::new(), None);
        for (edit, fate) in old.work.iter().zip(change.fates(&old.work, content)) {
            let allowed = if fate.is_touched || fate.is_undone { allowed(edit) } else { Allowed::Anything };
            let dropped = fate.gone.filter(|_| allowed == Allowed::Nothing);
            first_undone = first_undone.or((fate.is_undone || dropped.is_some()).then_some(edit));
            if fate.is_undone && allowed != Allowed::Anything {
                undone.push(edit.clone())
            } else {
                undone.extend(dropped);
                work.extend(fate.rest)
            }
        }
        if let Some(first_undone) = first_undone.filter(|_| !undone.is_empty()) {
            let is_emptied = now.bytes.as_ref().is_none_or(Vec::is_empty);
            // A change that brought text of its own was made from an older version, and that text must stay.
            let base =
                if is_emptied || fresh.is_none() { &now.content } else { &first_undone.before }.clone();
            let doubt = if now.bytes.is_none() { DELETION_DOUBT } else { Duration::ZERO };
            let when =
                When { earliest: old.version.at.max(self.last_looked_at()).min(now.at), at: now.at, doubt };
            let (kept, finding) = (old.version, Finding::Pending);
            missing.push(Missing {
                kept,
                work: undone,
                discarded: Vec::new(),
                base,
                is_emptied,
                when,
                editor: None,
                finding,
            });
        }
        work.sort_by_key(|edit| edit.at);
        fresh.into_iter().for_each(|fresh| edits::append(&mut work, fresh));
        let compared_with = old.compared_with.filter(|_| version.by != Maker::Found);
        Ok(State { path: old.path, version, work, missing, began: old.began, compared_with })
    }

    /// Splits off the missing work that the file has again, as after `git stash pop`. It is its author's once more.
    fn take_back(&self, mut missing: Vec<Missing>, now: &OnDisk) -> (Vec<Edit>, Vec<Missing>) {
        let mut returned = Vec::new();
        let text = std::cell::LazyCell::new(|| Candidate::of(now.bytes.as_deref()));
        for part in &mut missing {
            let sought = Sought::of(&self.store, part);
            let was_mid_save = part.is_emptied && part.finding == Finding::Pending;
            let outcomes = sought.found_in(&text, |_| true).into_iter().zip(sought.fates_in(&text));
            let mut still_missing = Vec::new();
            for (edit, (is_found, fate)) in part.work.iter().zip(outcomes) {
                match is_found || (was_mid_save && !fate.is_undone) {
                    true => returned.extend(fate.rest),
                    false => still_missing.push(edit.clone()),
                }
            }
            if still_missing.is_empty() && !part.discarded.is_empty() {
                let discarded = Missing { work: std::mem::take(&mut part.discarded), ..part.clone() };
                returned.extend(self.take_back(vec![discarded], now).0);
            }
            part.work = still_missing;
        }
        missing.retain(|part| !part.work.is_empty());
        (returned, missing)
    }

    /// Keeps these files, and drops from their edits what `HEAD` has by now. Gives the states of those kept.
    pub(super) fn compare_with_head(
        &self,
        checkout: &Checkout,
        paths: &[RepoPath],
    ) -> anyhow::Result<Vec<State>> {
        let head = checkout.head()?;
        let mark = Some(head.clone().unwrap_or_default());
        let mut states = Vec::new();
        for paths in paths.chunks(FILES_AT_ONCE) {
            let latest = paths
                .iter()
                .filter_map(|path| self.catch_up(path).transpose())
                .collect::<anyhow::Result<Vec<_>>>()?;
            let (current, behind): (Vec<State>, Vec<State>) =
                latest.into_iter().partition(|state| state.compared_with == mark);
            let behind: Vec<RepoPath> = behind.into_iter().map(|state| state.path).collect();
            let committed =
                head.as_ref().map_or(Ok(vec![None; behind.len()]), |head| checkout.blobs(head, &behind))?;
            for (path, committed) in behind.iter().zip(committed) {
                let compare = |_: &History, latest: Option<State>| {
                    latest
                        .map(|state| self.against(State { compared_with: mark.clone(), ..state }, committed))
                        .transpose()
                };
                states.extend(self.update(path, compare)?);
            }
            states.extend(current);
        }
        Ok(states)
    }

    fn against(&self, state: State, committed: Option<Vec<u8>>) -> anyhow::Result<State> {
        let text = state.version.text(&self.store);
        if text.is_some() != state.version.content.is_some() {
            return Ok(state);
        }
        if text == committed {
            return Ok(State { work: Vec::new(), ..state });
        }
        let before = OnDisk {
            content: committed.as_deref().map(ContentHash::of),
            bytes: committed,
            ..OnDisk::default()
        };
        let unclaimed = || {
            Edit::new(
                self.activity().credit(&self.root, &state.path, state.began),
                state.began,
                before.content.clone(),
            )
        };
        let lines = [&before.bytes, &text].map(|text| Lines::of(text.as_deref()));
        let work = edits::against_commit(state.work.clone(), &lines[0], &lines[1], unclaimed);
        if work.iter().any(|edit| edit.before == before.content)
            && may_copy(&state.path, before.bytes.as_deref().unwrap_or_default())
        {
            self.keep_text(&before)?;
        }
        Ok(State { work, ..state })
    }
}
