//! Whose uncommitted work a command or an edit is about to destroy.

use std::fs;
use std::time::Duration;

use super::activity::Act;
use super::edits::{Change, Credit, Edit};
use super::files::{Files, changed_at};
use super::history::{Maker, State};
use super::lines::Lines;
use crate::checkout::Checkout;
use crate::protocol::{Author, ContentHash, RepoPath, Timestamp, Unseen};

/// The scout may not have looked yet at a change that is younger than this.
const SCOUTS_DELAY: Duration = Duration::from_secs(5);

/// Somebody with uncommitted work in a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Owner {
    pub credit: Credit,
    /// When that work began.
    pub since: Timestamp,
}

impl Files {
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

    /// Whose secrets `agent` would destroy with this ignored file. Adding a line to a person's `.env` does not make it the agent's.
    pub fn owner_of_secrets(&self, path: &RepoPath, agent: &Author) -> Option<Owner> {
        if !(path.holds_secrets() && self.root.join(&**path).is_file()) {
            return None;
        }
        let owner = self.owner_of_unkept(path);
        if !owner.credit.may_be_discarded_by(agent) {
            return Some(owner);
        }
        let is_its_own = self.activity().last(agent, &Act::Created(self.key(path))).is_some();
        (!is_its_own).then(|| Owner { credit: Credit::default(), since: Timestamp::default() })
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
            // A person may save a file while the agent's tests run. It may clear such files away, but not write over them unread.
            let is_foreign = |edit: &Edit| match text {
                Some(_) => !edit.credit.is_by(agent),
                None => !edit.credit.may_be_discarded_by(agent),
            };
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
