//! Protocol 1's answers as notices.

use crate::agent::hook::connection::Connection;
use crate::protocol::text::listed;
use crate::protocol::v1::{self, MatchKind, lines_in};
use crate::protocol::{
    Basis, Branch, ClaimOverlap, Confidence, Developer, Notice, Overlap, Peer, Rating, RepoPath,
};
use crate::room::rate_names;

#[derive(Debug, Clone)]
pub struct Finding {
    /// The same while the finding is, so that it is said once. A new shared name makes a new one.
    pub key: String,
    pub path: RepoPath,
    /// The teammate whose edit strict mode refuses for.
    pub blocked_by: Option<Developer>,
    pub notice: Notice,
}

pub fn of_check(connection: &Connection, path: &RepoPath, check: v1::Check) -> Vec<Finding> {
    let is_news = |holder: &v1::Holder| {
        holder.commit.as_ref().is_none_or(|commit| connection.checkout.contains(commit) != Ok(true))
    };
    let holders = check.holders.into_iter().filter(is_news).map(|holder| of_holder(connection, path, holder));
    let claims = check.claims.into_iter().map(|claim| of_claim(path, claim));
    holders.chain(check.unmerged.into_iter().map(of_unmerged)).chain(claims).collect()
}

fn of_holder(connection: &Connection, path: &RepoPath, holder: v1::Holder) -> Finding {
    let confidence = holder.confidence.unwrap_or(Confidence::Medium);
    let basis = match (holder.match_kind, confidence) {
        (MatchKind::Dir, _) => Basis::Neighbour,
        _ if holder.file_path != *path => Basis::Import,
        (_, Confidence::High) => Basis::SharedSymbol,
        (_, Confidence::Medium) => Basis::NoSymbols,
        (_, Confidence::Low) => Basis::DifferentSymbols,
    };
    let names = listed(&holder.symbols, usize::MAX);
    let key = format!("{path}|{}|{}|{confidence}|{names}", holder.developer, holder.file_path);
    let blocked_by = (!holder.yours).then(|| holder.developer.clone());
    let overlap = Overlap {
        path: path.clone(),
        other: peer(holder.developer, holder.branch, holder.task_hint),
        their_path: holder.file_path,
        their_changes: Vec::new(),
        their_lines: holder.change_summary.as_deref().and_then(lines_in).unwrap_or_default(),
        their_commit: holder.commit,
        seconds_ago: holder.minutes_ago.saturating_mul(60),
        same_checkout: holder.checkout_id == Some(connection.checkout.id()),
        rating: Rating { confidence, basis, shared: holder.symbols },
        merge: crate::protocol::Merge::Unknown,
    };
    Finding { key, path: path.clone(), blocked_by, notice: Notice::Overlap(overlap) }
}

fn of_unmerged(work: v1::Unmerged) -> Finding {
    let v1::Unmerged { file_path: path, developer, branch, task_hint: task, commit, .. } = work;
    let (key, seconds_ago) = (format!("{path}|{developer}|{branch}"), work.minutes_ago.saturating_mul(60));
    let notice = Notice::Unmerged {
        path: path.clone(),
        developer,
        agent_name: None,
        branch,
        task,
        commit,
        seconds_ago,
    };
    Finding { key, path, blocked_by: None, notice }
}

fn of_claim(path: &RepoPath, claim: v1::Claim) -> Finding {
    let mut overlap = ClaimOverlap::from(claim);
    if overlap.paths.is_empty() && overlap.symbols.is_empty() {
        overlap.paths.push(path.clone());
    }
    let (key, other) = (overlap.claim.id.to_string(), peer(overlap.claim.developer.clone(), None, None));
    Finding { key, path: path.clone(), blocked_by: None, notice: Notice::Claimed { other, overlap } }
}

/// One finding for each other party.
pub fn of_collision(connection: &Connection, collision: v1::Collision) -> Vec<Finding> {
    let v1::Collision { file_path: path, mine, theirs, shared_symbols, .. } = collision;
    let mine = mine.unwrap_or_default();
    let lines = |party: &v1::Party| party.change_summary.as_deref().and_then(lines_in).unwrap_or_default();
    let finding = |party: v1::Party| {
        let rating = match shared_symbols.is_empty() {
            true => rate_names(&mine.symbols, &party.symbols, false),
            false => Rating::of(Basis::SharedSymbol, shared_symbols.clone()),
        };
        let key = format!("end of turn|{path}|{}", party.developer);
        let overlap = Overlap {
            path: path.clone(),
            their_path: path.clone(),
            their_changes: Vec::new(),
            their_lines: lines(&party),
            their_commit: party.commit,
            seconds_ago: party.minutes_ago.saturating_mul(60),
            same_checkout: party.checkout_id == Some(connection.checkout.id()),
            other: peer(party.developer, party.branch, party.task_hint),
            rating,
            merge: crate::protocol::Merge::Unknown,
        };
        let notice = Notice::Collided { overlap, our_task: mine.task_hint.clone(), our_lines: lines(&mine) };
        Finding { key, path: path.clone(), blocked_by: None, notice }
    };
    theirs.into_iter().map(finding).collect()
}

fn peer(developer: Developer, branch: Option<Branch>, task: Option<String>) -> Peer {
    Peer { name: developer.to_string(), developer, branch, task, ..Peer::default() }
}
