//! Branch memory, in protocol 1's shapes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::minutes_ago;
use crate::protocol::v1::{CheckQuery, OpenBranch, OpenFile, OwnBranch, Unmerged};
use crate::protocol::{Developer, OpenWork, RepoPath, Rows, Timestamp};

const MAX_BRANCHES: usize = 8;
const MAX_FILES: usize = 10;
const MAX_OWN_FILES: usize = 50;
const MAX_OWN_COMMITS: usize = 5;

/// Other developers' open work on a file, on other branches than the asker's, newest first.
pub fn unmerged(rows: &Rows, path: &RepoPath, query: &CheckQuery, now: Timestamp) -> Vec<Unmerged> {
    let is_asker = |developer: &Developer| *developer == query.developer;
    let own_touches = rows
        .touches_of(path)
        .filter(|touch| rows.agents.get(&touch.agent).is_some_and(|agent| is_asker(&agent.developer)));
    let own_work = rows.open_work_on(path).filter(|work| is_asker(&work.developer));
    let own_edit = own_touches.map(|touch| touch.at).chain(own_work.map(|work| work.at)).max();
    let describe = |work: &OpenWork| Unmerged {
        kind: "branch".into(),
        developer: work.developer.clone(),
        branch: work.branch.clone(),
        file_path: work.path.clone(),
        last_touched: work.at,
        last_ts: work.at,
        minutes_ago: minutes_ago(work.at, now),
        commit: work.commit.clone(),
        commit_ts: work.committed_at,
        changed_since_commit: work.changed_since_commit,
        uncommitted: work.uncommitted,
        edited_since: own_edit > Some(work.at),
        task_hint: work.task.clone(),
        change_summary: work.summary.clone(),
        checkout_id: work.checkout.clone(),
    };
    let is_elsewhere =
        |work: &&OpenWork| !is_asker(&work.developer) && Some(&work.branch) != query.branch.as_ref();
    let mut unmerged: Vec<_> = rows.open_work_on(path).filter(is_elsewhere).map(describe).collect();
    unmerged.sort_by_key(|work| Reverse(work.last_ts));
    unmerged
}

/// The work on each developer's branch. Branches and their files are newest first, and never empty.
fn by_branch(rows: &Rows, is_wanted: impl Fn(&Developer) -> bool) -> Vec<Vec<&OpenWork>> {
    let mut branches: BTreeMap<_, Vec<&OpenWork>> = BTreeMap::new();
    for work in rows.open_work.values().filter(|work| is_wanted(&work.developer)) {
        branches.entry((&work.developer, &work.branch)).or_default().push(work);
    }
    let mut branches: Vec<_> = branches.into_values().collect();
    branches.iter_mut().for_each(|files| files.sort_by_key(|work| Reverse(work.at)));
    branches.sort_by_key(|files| Reverse(files[0].at));
    branches
}

pub fn open_branches(rows: &Rows, except: Option<&Developer>, now: Timestamp) -> Vec<OpenBranch> {
    let file = |work: &&OpenWork| OpenFile {
        file_path: work.path.clone(),
        minutes_ago: minutes_ago(work.at, now),
        last_ts: work.at,
        commit: work.commit.clone(),
        changed_since_commit: work.changed_since_commit,
        uncommitted: work.uncommitted,
    };
    let branch = |files: Vec<&OpenWork>| OpenBranch {
        developer: files[0].developer.clone(),
        branch: files[0].branch.clone(),
        last_ts: files[0].at,
        minutes_ago: minutes_ago(files[0].at, now),
        task_hint: files.iter().find_map(|work| work.task.clone()),
        checkout_id: files[0].checkout.clone(),
        files: files.iter().take(MAX_FILES).map(file).collect(),
    };
    by_branch(rows, |developer| Some(developer) != except)
        .into_iter()
        .take(MAX_BRANCHES)
        .map(branch)
        .collect()
}

pub fn own_branches(rows: &Rows, developer: &Developer, with_claimed: bool) -> Vec<OwnBranch> {
    let branch = |files: Vec<&OpenWork>| {
        let mut commits = Vec::new();
        for commit in files.iter().filter_map(|work| work.commit.as_ref()) {
            if commits.len() < MAX_OWN_COMMITS && !commits.contains(commit) {
                commits.push(commit.clone());
            }
        }
        OwnBranch {
            branch: files[0].branch.clone(),
            checkout_id: files[0].checkout.clone(),
            commits,
            files: files.iter().take(MAX_OWN_FILES).map(|work| work.path.clone()).collect(),
            last_ts: files[0].at,
            claimed: false,
        }
    };
    let mut branches: Vec<_> = by_branch(rows, |owner| owner == developer).into_iter().map(branch).collect();
    for claim in rows
        .claims
        .values()
        .filter(|claim| with_claimed && claim.until_merged && claim.developer == *developer)
    {
        if let Some(name) =
            claim.branch.clone().filter(|name| branches.iter().all(|known| known.branch != *name))
        {
            branches.push(OwnBranch {
                branch: name,
                last_ts: claim.created,
                claimed: true,
                ..OwnBranch::default()
            });
        }
    }
    branches
}
