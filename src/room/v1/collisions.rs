//! `/collisions`: files that two developers edited, and have not settled since.

use std::cmp::Reverse;

use super::editors::{Editor, settlement};
use super::minutes_ago;
use super::period::Period;
use crate::protocol::v1::{Collision, Collisions, CollisionsQuery, Party};
use crate::protocol::{OpenWork, ReconcileMode, RepoPath, Rows, Timestamp};

impl Period {
    pub fn collisions(&self, rows: &Rows, query: &CollisionsQuery, now: Timestamp) -> Collisions {
        let mut found: Vec<(Timestamp, Collision)> = Vec::new();
        for (path, editors) in self.files.iter().filter(|(path, _)| !rows.settings.ignores(path)) {
            let collisions = match &query.developer {
                None => Vec::from_iter(between_all(rows, path, editors, now)),
                Some(_) => of_asker(rows, path, editors, query, now),
            };
            found.extend(collisions.into_iter().map(|collision| (editors[0].at, collision)));
        }
        found.sort_by_key(|(at, _)| Reverse(*at));
        Collisions {
            reconcile_mode: if query.advisory.0 { rows.settings.reconcile_mode } else { ReconcileMode::Off },
            window_minutes: self.minutes,
            collisions: found.into_iter().map(|(_, collision)| collision).collect(),
        }
    }
}

fn rivals<'a>(
    rows: &'a Rows,
    path: &'a RepoPath,
    editors: &'a [Editor],
    one: &'a Editor,
) -> impl Iterator<Item = &'a Editor> {
    editors.iter().filter(move |other| {
        other.party.developer != one.party.developer && settlement(rows, path, one, other).is_none()
    })
}

fn party(editor: &Editor, now: Timestamp) -> Party {
    Party { minutes_ago: minutes_ago(editor.at, now), ..editor.party.clone() }
}

/// What both of the shapes have. The first party is the one whose symbols are compared.
fn among(path: &RepoPath, parties: &[Party]) -> Collision {
    let mut names: Vec<&str> = parties.iter().map(|party| &*party.developer).collect();
    names.sort_unstable();
    let (first, others) = (&parties[0], &parties[1..]);
    let shared = first.symbols.iter().filter(|name| others.iter().any(|other| other.symbols.contains(name)));
    Collision {
        file_path: path.clone(),
        key: format!("{path}|{}", names.join(",")),
        shared_symbols: shared.cloned().collect(),
        same_branch: first.branch.is_some() && others.iter().all(|other| other.branch == first.branch),
        ..Collision::default()
    }
}

fn between_all(rows: &Rows, path: &RepoPath, editors: &[Editor], now: Timestamp) -> Option<Collision> {
    let unsettled = editors.iter().filter(|editor| rivals(rows, path, editors, editor).next().is_some());
    let parties: Vec<Party> = unsettled.map(|editor| party(editor, now)).collect();
    (!parties.is_empty()).then(|| Collision { parties: parties.clone(), ..among(path, &parties) })
}

fn of_asker(
    rows: &Rows,
    path: &RepoPath,
    editors: &[Editor],
    query: &CollisionsQuery,
    now: Timestamp,
) -> Vec<Collision> {
    let is_asker = |editor: &&Editor| {
        Some(&editor.party.developer) == query.developer.as_ref()
            && query.session_id.as_ref().is_none_or(|session| editor.party.sessions.contains(session))
    };
    let Some(mine) = editors.iter().find(is_asker) else { return Vec::new() };
    let against = |theirs: Vec<Party>| {
        let parties: Vec<Party> = [party(mine, now)].into_iter().chain(theirs.clone()).collect();
        Collision { mine: parties.first().cloned(), theirs, ..among(path, &parties) }
    };
    let theirs: Vec<Party> = rivals(rows, path, editors, mine).map(|editor| party(editor, now)).collect();
    if !theirs.is_empty() {
        return vec![against(theirs)];
    }
    // Somebody who edited the file in the period, and is no rival, has been settled with.
    let is_unmerged_rival = |work: &&OpenWork| {
        let earlier = Editor { party: unmerged_party(work, now), at: work.at, seq: Default::default() };
        (query.advisory.0 && query.memory.0)
            && Some(&work.branch) != mine.party.branch.as_ref()
            && editors.iter().all(|editor| editor.party.developer != work.developer)
            && settlement(rows, path, mine, &earlier).is_none()
    };
    let on_branch = |work: &OpenWork| {
        let collision = against(vec![unmerged_party(work, now)]);
        Collision {
            kind: Some("branch".into()),
            key: format!("{}|branch:{}", collision.key, work.branch),
            ..collision
        }
    };
    rows.open_work_on(path).filter(is_unmerged_rival).map(on_branch).collect()
}

fn unmerged_party(work: &OpenWork, now: Timestamp) -> Party {
    Party {
        developer: work.developer.clone(),
        branch: Some(work.branch.clone()),
        task_hint: work.task.clone(),
        change_summary: work.summary.clone(),
        minutes_ago: minutes_ago(work.at, now),
        commit: work.commit.clone(),
        changed_since_commit: work.changed_since_commit,
        uncommitted: work.uncommitted,
        checkout_id: work.checkout.clone(),
        ..Party::default()
    }
}
