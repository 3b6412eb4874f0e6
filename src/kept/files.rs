//! The kept files of one checkout: noting each new version, and saying whose work a file holds.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::activity::{Act, Activity, FileKey, When};
use super::edits::{self, Change, Credit, Edit};
use super::evidence::{Candidate, Sought};
use super::history::{Finding, History, Maker, Missing, State, Version};
use super::lines::Lines;
use super::store::{Store, key_of};
use crate::checkout::{Checkout, MAX_FILE_BYTES};
use crate::machine::dirs::{self, entries_of};
use crate::protocol::{Author, CommitId, ContentHash, Culprit, Place, RepoPath, Timestamp, Unseen};

const ABOUT: &str = "checkout.json";
/// A file may have been deleted this long before the last change to its folder.
const DELETION_DOUBT: Duration = Duration::from_secs(10);
/// The scout may not have looked yet at a change that is younger than this.
const SCOUTS_DELAY: Duration = Duration::from_secs(5);
/// How many states the scout may have noted between an edit and its hook.
const LOOK_BACK: usize = 8;
/// How many committed files are in memory at once.
const FILES_AT_ONCE: usize = 100;

/// What it takes to find a work tree, or to make it again once it is gone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct About {
    pub root: PathBuf,
    pub common_dir: PathBuf,
    pub place: Place,
    pub head: Option<CommitId>,
}

/// Short-lived: it reads the activity log once.
pub struct Files {
    pub(super) store: Store,
    pub(super) folder: PathBuf,
    pub(super) root: PathBuf,
    pub(super) common_dir: PathBuf,
    activity: OnceLock<Activity>,
}

/// How an agent's edit treats the text that it finds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// It changes only text that it names, so whatever goes was meant to.
    InPlace,
    /// It replaces the whole file.
    Overwrite,
    Delete,
}

/// Somebody with uncommitted work in a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Owner {
    pub credit: Credit,
    /// When that work began.
    pub since: Timestamp,
}

/// A file as it is on disk. A folder or a link in its place counts as no file.
#[derive(Default)]
pub(super) struct OnDisk {
    pub bytes: Option<Vec<u8>>,
    pub content: Option<ContentHash>,
    pub mode: u32,
    /// When it last changed; or when its folder did, if it is gone.
    pub at: Timestamp,
}

/// Whether a file's text may be kept, cached or quoted. Ignored files are for the caller to leave out.
pub fn may_copy(path: &RepoPath, bytes: &[u8]) -> bool {
    let begins_a_key = |at: usize| {
        let line = bytes[at..].split(|byte| matches!(byte, b'\n' | b'\\')).next().unwrap_or_default();
        memchr::memmem::find(&line[..line.len().min(60)], b"PRIVATE KEY").is_some()
    };
    !path.holds_secrets() && !memchr::memmem::find_iter(bytes, b"-----BEGIN ").any(begins_a_key)
}

/// Unlike the time of its last write, this moves with `mv` and `cp -p` too.
pub(super) fn changed_at(about: &Metadata) -> Timestamp {
    Timestamp(about.ctime().saturating_mul(1_000).saturating_add(about.ctime_nsec() / 1_000_000))
}

impl Store {
    pub fn files(&self, checkout: &Checkout) -> Files {
        self.files_at(checkout.root(), checkout.common_dir())
    }

    pub fn files_at(&self, root: &Path, common_dir: &Path) -> Files {
        Files {
            store: self.clone(),
            folder: self.checkouts().join(key_of(root)),
            root: root.into(),
            common_dir: common_dir.into(),
            activity: OnceLock::new(),
        }
    }

    /// Every checkout that has kept files, whether or not it still exists.
    pub fn all_files(&self) -> Vec<Files> {
        let about = |entry: fs::DirEntry| dirs::load::<About>(&entry.path().join(ABOUT)).ok().flatten();
        let mut all: Vec<About> = entries_of(&self.checkouts()).filter_map(about).collect();
        all.sort_by(|a, b| a.root.cmp(&b.root));
        all.iter().map(|about| self.files_at(&about.root, &about.common_dir)).collect()
    }
}

impl Files {
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// `None` once the work tree is gone.
    pub(super) fn checkout(&self) -> Option<Checkout> {
        Checkout::discover(&self.root).filter(|checkout| checkout.root() == self.root)
    }

    pub(super) fn about(&self) -> Option<About> {
        dirs::load(&self.folder.join(ABOUT)).ok()?
    }

    fn describe(&self, checkout: &Checkout) -> anyhow::Result<()> {
        let (root, common_dir) = (self.root.clone(), self.common_dir.clone());
        let about = About { root, common_dir, place: checkout.place(), head: checkout.head()? };
        if self.about().as_ref() == Some(&about) {
            Ok(())
        } else {
            dirs::save(&self.folder.join(ABOUT), &about)
        }
    }

    /// The time of its description says when the scout last found every file as its history has it.
    fn last_looked_at(&self) -> Timestamp {
        fs::metadata(self.folder.join(ABOUT))
            .map(|about| super::store::written_at(&about))
            .unwrap_or_default()
    }

    pub(super) fn note_look(&self, checkout: &Checkout, at: std::time::SystemTime) -> anyhow::Result<()> {
        self.describe(checkout)?;
        Ok(fs::File::open(self.folder.join(ABOUT))?.set_modified(at)?)
    }

    pub fn activity(&self) -> &Activity {
        self.activity.get_or_init(|| self.store.activity(&self.common_dir))
    }

    pub fn key(&self, path: &RepoPath) -> FileKey {
        FileKey::of(&self.root.join(&**path))
    }

    pub fn log(&self, agent: &Author, act: Act) {
        self.store.log(&self.common_dir, Some(agent), act, Timestamp::now());
    }

    pub(super) fn log_file(&self, path: &RepoPath) -> PathBuf {
        self.folder.join(format!("{}.jsonl", key_of(Path::new(&**path))))
    }

    pub(super) fn log_files(&self) -> impl Iterator<Item = fs::DirEntry> + use<> {
        entries_of(&self.folder)
            .filter(|entry| entry.path().extension().is_some_and(|ending| ending == "jsonl"))
    }

    pub(super) fn latest(&self, path: &RepoPath) -> Option<State> {
        History::read(&self.log_file(path)).latest()
    }

    /// Newest first.
    pub fn versions(&self, path: &RepoPath) -> Vec<Version> {
        History::read(&self.log_file(path)).versions()
    }

    pub fn paths(&self) -> Vec<RepoPath> {
        let latest = self.log_files().filter_map(|entry| History::read(&entry.path()).latest());
        let mut paths: Vec<RepoPath> = latest.map(|state| state.path).collect();
        paths.sort();
        paths
    }

    /// `None` for a file that is not kept: secret, too large or unreadable.
    pub(super) fn on_disk(&self, path: &RepoPath) -> Option<OnDisk> {
        let file = Some(self.root.join(&**path)).filter(|_| !path.holds_secrets())?;
        let about = match fs::symlink_metadata(&file) {
            Ok(about) if about.is_file() && file.canonicalize().is_ok_and(|real| real == file) => about,
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return None;
            }
            _ => {
                let folder = file.ancestors().find_map(|above| fs::symlink_metadata(above).ok())?;
                return Some(OnDisk { at: changed_at(&folder), ..OnDisk::default() });
            }
        };
        let bytes = (about.len() <= MAX_FILE_BYTES)
            .then(|| fs::read(&file).ok())?
            .filter(|bytes| may_copy(path, bytes))?;
        let (content, mode) = (Some(ContentHash::of(&bytes)), about.mode() & 0o777);
        Some(OnDisk { bytes: Some(bytes), content, mode, at: changed_at(&about) })
    }

    /// Lets `change` replace the file's state, with other writers kept out. Gives the state that stands then.
    pub(super) fn update(
        &self,
        path: &RepoPath,
        change: impl FnOnce(&History, Option<State>) -> anyhow::Result<Option<State>>,
    ) -> anyhow::Result<Option<State>> {
        if let Some(checkout) = (!self.folder.join(ABOUT).exists()).then(|| self.checkout()).flatten() {
            self.describe(&checkout)?;
        }
        let history = History::lock(&self.log_file(path))?;
        if history.is_unreadable() {
            self.store.note_fault(format_args!("the list of the versions of {path} was damaged"));
        }
        let latest = history.latest();
        let changed = change(&history, latest.clone())?;
        match &changed {
            Some(state) if changed != latest => history.append(state)?,
            None if latest.is_none() => history.remove()?,
            _ => {}
        }
        Ok(changed.or(latest))
    }

    /// Keeps the file as it is now. What changed since its last version goes by the activity log.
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

    pub(super) fn found(
        &self,
        path: &RepoPath,
        latest: Option<State>,
        now: &OnDisk,
    ) -> anyhow::Result<State> {
        match latest {
            Some(mut latest) if latest.version.content == now.content => {
                self.keep_text(now)?;
                latest.version.mode = now.mode;
                Ok(latest)
            }
            Some(latest) if !latest.is_at_rest() => {
                let credit = self.activity().credit(&self.root, path, now.at);
                self.advance(latest, now, Maker::Found, credit, |_| false)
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
            let read_at =
                std::cell::LazyCell::new(|| self.activity().last(&editor.author, &Act::Read(self.key(path))));
            let was_meant = |edit: &Edit| match manner {
                _ if edit.credit.may_be_discarded_by(&editor.author) => true,
                Manner::InPlace => true,
                Manner::Overwrite => Some(edit.at) <= *read_at,
                Manner::Delete => false,
            };
            let (by, credit, known) =
                (Maker::Edit(editor.author.clone()), Credit::to(&editor.author), start.missing.clone());
            let mut state = self.advance(start, &now, by, credit, was_meant)?;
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

    /// The state once the file has gone from `old` to `now`. Work that vanishes is missing, unless `was_meant` to.
    pub(super) fn advance(
        &self,
        old: State,
        now: &OnDisk,
        by: Maker,
        credit: Credit,
        was_meant: impl Fn(&Edit) -> bool,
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
            first_undone = first_undone.or(fate.is_undone.then_some(edit));
            if fate.is_undone && !was_meant(edit) {
                undone.push(edit.clone())
            } else {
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

    /// Keeps these files, and squares what is known of their lines with `HEAD`. Gives the states of those that are kept.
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

    /// Whose work each of these uncommitted files holds. It keeps them too, since they may be about to go.
    pub fn owners(&self, checkout: &Checkout, paths: &[RepoPath]) -> Vec<(RepoPath, Vec<Owner>)> {
        /// A command that deletes a whole build folder must not wait for a copy of it.
        const NEW_FILES_AT_ONCE: usize = 200;
        let (mut examined, unknown): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| self.log_file(path).exists());
        examined.extend(unknown.into_iter().take(NEW_FILES_AT_ONCE));
        let states =
            self.compare_with_head(checkout, &examined).inspect_err(|error| self.store.note_fault(error));
        let mut work: std::collections::HashMap<_, _> =
            states.unwrap_or_default().into_iter().map(|it| (it.path, it.work)).collect();
        let owners = |path: &RepoPath| match work.remove(path) {
            Some(work) => {
                work.into_iter().map(|edit| Owner { credit: edit.credit, since: edit.at }).collect()
            }
            None => vec![self.owner_of_unkept(path)],
        };
        paths.iter().cloned().zip(paths.iter().map(owners)).collect()
    }

    fn owner_of_unkept(&self, path: &RepoPath) -> Owner {
        let file = self.root.join(&**path);
        let since = file
            .ancestors()
            .find_map(|it| fs::symlink_metadata(it).ok())
            .map(|it| changed_at(&it))
            .unwrap_or_default();
        let credit = match self.activity().last_writer(&self.key(path)) {
            Some((author, at)) if at >= since => Credit::to(author),
            _ => self.activity().credit(&self.root, path, since),
        };
        Owner { credit, since }
    }

    /// Others' uncommitted work that `agent` has not seen, and would drop by replacing the file with `text`.
    /// Call [`Self::keep`] first. Git is started only when there seems to be some.
    pub fn unseen(
        &self,
        checkout: &Checkout,
        path: &RepoPath,
        agent: &Author,
        text: Option<&[u8]>,
    ) -> Vec<Unseen> {
        let dropped = |state: Option<State>| -> Option<Vec<Edit>> {
            let is_foreign = |edit: &Edit| !edit.credit.may_be_discarded_by(agent);
            let state = state.filter(|state| state.work.iter().any(is_foreign))?;
            let seen_at = [Act::Read, Act::Shown]
                .map(|act| self.activity().last(agent, &act(self.key(path))))
                .into_iter()
                .max()?;
            let old = state.version.text(&self.store);
            let (old, new) = (Lines::of(old.as_deref()), Lines::of(text));
            let fates = Change::between(&old, &new).fates(&state.work, text.map(ContentHash::of).as_ref());
            let touched =
                state.work.into_iter().zip(fates).filter(|(_, fate)| fate.is_touched).map(|(edit, _)| edit);
            Some(touched.filter(|edit| is_foreign(edit) && Some(edit.at) > seen_at).collect::<Vec<_>>())
                .filter(|all| !all.is_empty())
        };
        let still_uncommitted =
            |seeming: Vec<Edit>| match self.compare_with_head(checkout, std::slice::from_ref(path)) {
                Ok(mut states) => dropped(states.pop()),
                Err(_) => Some(seeming),
            };
        let latest = self.latest(path);
        let is_news = |state: &State| {
            state.compared_with.is_none() && Timestamp::now().since(state.version.at) < SCOUTS_DELAY
        };
        let is_unexamined = latest
            .as_ref()
            .is_some_and(|it| it.version.by == Maker::Found && it.version.content.is_some() && is_news(it));
        let seeming = dropped(latest).or(is_unexamined.then(Vec::new));
        let mut edits = seeming.and_then(still_uncommitted).unwrap_or_default();
        let since = edits.first().and_then(|first| first.before.clone());
        edits.dedup_by(|a, b| a.credit.author == b.credit.author);
        edits
            .into_iter()
            .map(|edit| Unseen { path: path.clone(), author: edit.credit.author, since: since.clone() })
            .collect()
    }
}
