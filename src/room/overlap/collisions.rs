//! Touches, and the collisions that open, reopen and lapse with them.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::OWN;
use super::rating::imported_changes;
use super::rating::rate;
use crate::protocol::*;
use crate::room::ledger::Term;
use crate::room::{Room, delivery, forecast, input};

/// A file that everyone edits would otherwise have a collision for each pair of them.
const LATEST_PARTNERS: usize = 24;

/// One edit as a touch of its own, not yet merged with the agent's earlier ones.
pub fn touch_for(room: &Room, agent: &Agent, file: &FileChange) -> Touch {
    Touch {
        agent: agent.id.clone(),
        path: file.path.clone(),
        place: agent.place.clone(),
        symbols: file.symbols.clone(),
        analysed: true,
        imports: file.imports.clone(),
        lines: file.lines,
        line: file.line,
        edits: 1,
        task: agent.task.clone(),
        before: file.before.clone(),
        after: file.after.clone(),
        at: room.now,
        seq: room.ledger.current(),
        began: room.ledger.current(),
        ..Touch::default()
    }
}

/// Other agents' touches that may have to do with `ours`, latest first.
pub fn candidates<'a>(room: &'a Room, agent: &Agent, ours: &Touch) -> Vec<&'a Touch> {
    let settings = &room.rows().settings;
    if settings.ignores(&ours.path) {
        return Vec::new();
    }
    let imported = ours.imports.iter().map(|import| Term::changes(&import.name));
    let owners = ours.symbols.iter().filter_map(|change| change.name.split('.').next());
    let terms = imported.chain(owners.map(|name| Term::Imports(name.into()))).chain([Term::path(&ours.path)]);
    let folder = ours.path.parent();
    let all_if_by_folder = (settings.scope == MatchScope::Dir).then(|| room.rows().touches.values());
    let neighbours = all_if_by_folder
        .into_iter()
        .flatten()
        .filter(|touch| !touch.outside_window && touch.path.parent() == folder);
    let found = terms.flat_map(|term| room.ledger.find::<Touch>(term)).chain(neighbours);
    let latest_first: BTreeMap<_, _> =
        found.map(|touch| ((Reverse(touch.seq), &touch.path, &touch.agent), touch)).collect();
    let may_collide = |theirs: &&Touch| {
        let Some(other) = room.ledger.get::<Agent>(&theirs.agent) else { return false };
        let is_pseudo = agent.product.is_pseudo() || other.product.is_pseudo();
        !(agent.is_kin(other)
            || settings.ignores(&theirs.path)
            || is_pseudo && ours.place.shares_checkout(&theirs.place))
    };
    let (same_file, elsewhere): (Vec<_>, Vec<_>) =
        latest_first.into_values().filter(may_collide).partition(|theirs| theirs.path == ours.path);
    let elsewhere = elsewhere.into_iter().filter(|theirs| rate(ours, theirs, settings.scope).is_some());
    same_file.into_iter().take(LATEST_PARTNERS).chain(elsewhere.take(LATEST_PARTNERS)).collect()
}

/// Whether `ours` is made with `theirs` already in it.
pub fn is_on_top(room: &Room, ours: &Touch, theirs: &Touch) -> bool {
    if ours.place.shares_checkout(&theirs.place) {
        return sighting(room, &ours.agent, &theirs.path).is_some_and(|sighting| sighting.seq > theirs.seq)
            || room.rows().has_commit(&ours.place, theirs.commit.as_ref());
    }
    let first_before = room.ledger.get::<Touch>(&ours.key()).and_then(|earlier| earlier.before.as_ref());
    let starts_from_theirs = |after| ours.before.as_ref() == Some(after) || first_before == Some(after);
    (ours.path == theirs.path && theirs.after.as_ref().is_some_and(starts_from_theirs))
        || room.rows().has_commit(&ours.place, theirs.commit.as_ref())
}

/// `touch` without the changes that reached `place` in its earlier commits.
pub fn new_to<'a>(room: &Room, place: &Place, touch: &'a Touch) -> Cow<'a, Touch> {
    let mut touch = Cow::Borrowed(touch);
    for (name, commit) in touch.earlier_commits.clone() {
        if room.rows().has_commit(place, Some(&commit)) {
            touch.to_mut().symbols.retain(|change| change.name != name);
        }
    }
    touch
}

/// The rating of what neither side has from the other.
pub fn rate_apart(room: &Room, ours: &Touch, theirs: &Touch) -> Option<Rating> {
    let (ours, theirs) = (new_to(room, &theirs.place, ours), new_to(room, &ours.place, theirs));
    rate(&ours, &theirs, room.rows().settings.scope)
}

pub fn sighting<'a>(room: &'a Room, agent: &AgentId, path: &RepoPath) -> Option<&'a Sighting> {
    room.ledger.get(&(agent.clone(), path.clone()))
}

pub fn see(room: &mut Room, agent: &AgentId, path: &RepoPath, content: Option<ContentHash>) {
    room.ledger
        .put(OWN, Sighting { agent: agent.clone(), path: path.clone(), content, seq: room.ledger.current() });
}

/// Adds one edit to the agent's touch of the file. A command works on the file as it is, so
/// `by_command` is on top of everything in its checkout.
pub fn add_touch(room: &mut Room, agent: &Agent, edit: Touch, by_command: bool) {
    if room.now.since(edit.at) >= room.rows().settings.window() {
        return;
    }
    let earlier = room.ledger.get::<Touch>(&edit.key()).filter(|earlier| !earlier.is_unreported());
    let whole = merge(earlier, &edit, by_command);
    let existing: BTreeMap<&TouchKey, &Collision> = (room.ledger.find::<Collision>(Term::Side(edit.key())))
        .filter(|collision| collision.measured.is_none())
        .map(|collision| (if collision.a.agent == agent.id { &collision.b } else { &collision.a }, collision))
        .collect();
    let (mut changed, mut opened) = (Vec::new(), Vec::new());
    for theirs in candidates(room, agent, &whole) {
        let is_measured = forecast::measures(room, &edit.place, &theirs.place);
        if (is_measured && edit.path == theirs.path)
            || is_on_top(room, &edit, theirs)
            || (by_command && edit.place.shares_checkout(&theirs.place))
        {
            continue;
        }
        // Only this edit can open a collision: the other side may have built on the earlier ones.
        match existing.get(&theirs.key()) {
            Some(collision) => changed.extend(
                rate_apart(room, &whole, theirs).and_then(|rating| rerated(room, collision, rating, &edit)),
            ),
            None => opened.extend(rate_apart(room, &edit, theirs).map(|rating| {
                let (merge, reason) = match rating.basis {
                    Basis::Import | Basis::Neighbour if is_measured => (Merge::Clean, None),
                    Basis::LetterCase => (Merge::Unknown, Some("the paths differ only in letter case")),
                    _ if edit.place.shares_checkout(&theirs.place) => {
                        (Merge::Unknown, Some("both are in one checkout"))
                    }
                    _ => {
                        let problem = |place| forecast::at(room, place)?.problem.as_deref();
                        let problem = problem(&edit.place).or(problem(&theirs.place));
                        (Merge::Unknown, problem.or(Some("no scout reports on both sides")))
                    }
                };
                let (a, b) = sides(&edit, theirs);
                let new = Collision::by_names(
                    collision_id(&a, &b),
                    [a, b],
                    rating,
                    room.now,
                    room.ledger.current(),
                );
                Collision { merge, reason: reason.map(String::from), ..new }
            })),
        }
    }
    room.ledger.put(OWN, whole);
    changed.into_iter().chain(opened).for_each(|collision| room.ledger.put(OWN, collision));
}

/// `None` when a further edit leaves the collision as it is.
fn rerated(room: &Room, collision: &Collision, rating: Rating, edit: &Touch) -> Option<Collision> {
    let is_broken =
        |name: &SymbolName| edit.symbols.iter().any(|change| change.destructive && change.name == *name);
    if collision.settled.is_none() && collision.rating == rating && !collision.reviewed.iter().any(is_broken)
    {
        return None;
    }
    let reviewed = collision.reviewed.iter().filter(|name| !is_broken(name)).cloned().collect();
    Some(Collision {
        rating,
        reviewed,
        settled: None,
        at: room.now,
        seq: room.ledger.current(),
        ..collision.clone()
    })
}

/// Removes a touch, and its collisions with it.
pub fn withdraw(room: &mut Room, touch: &Touch) {
    let collisions: Vec<Collision> = room.ledger.find(Term::Side(touch.key())).cloned().collect();
    collisions.iter().for_each(|collision| close(room, collision));
    room.ledger.remove(OWN, touch);
}

/// Removes the collisions that a touch has by its names alone.
pub(super) fn drop_matches_of(room: &mut Room, touch: &Touch) {
    let collisions: Vec<Collision> = room.ledger.find(Term::Side(touch.key())).cloned().collect();
    collisions.iter().filter(|it| it.measured.is_none()).for_each(|collision| close(room, collision));
}

/// The overlap itself is gone.
pub(super) fn close(room: &mut Room, collision: &Collision) {
    if collision.is_open_conflict() {
        let works = collision.measured.iter().flat_map(|measured| &measured.works);
        let has_landed =
            works.filter_map(|id| room.ledger.get::<Work>(id)).any(|work| work.state == BranchState::Landed);
        audit_closed(room, collision, if has_landed { "merged" } else { "mended" });
    }
    if collision.measured.is_some() && collision.merge < Merge::Unknown {
        delivery::withdraw_messages(room, &collision.id);
    }
    room.ledger.remove(OWN, collision);
}

pub(super) fn audit_closed(room: &mut Room, collision: &Collision, how: &str) {
    let entry = room.entry_by_agent(&collision.b.agent, "conflict.closed").about(&collision.id);
    room.audit(entry.saying(format!("{how}: {}", collision.a.path)));
}

pub fn drop_collisions_under(room: &mut Room, path: &RepoPath) {
    room.ledger.remove_where(OWN, |each: &Collision| path.covers(&each.a.path) || path.covers(&each.b.path));
}

/// The same for a pair of touches whichever came first, and in each replay of an AgentMash room's events.
fn collision_id(a: &TouchKey, b: &TouchKey) -> CollisionId {
    let [first, second] = [a.min(b), a.max(b)];
    let pair = format!("{}|{}|{}|{}", first.agent, first.path, second.agent, second.path);
    format!("col-{}", &short_digest(pair.as_bytes())[..12]).into()
}

fn sides(edit: &Touch, earlier: &Touch) -> (TouchKey, TouchKey) {
    let is_definer = edit.path != earlier.path
        && imported_changes(earlier, edit).next().is_some()
        && imported_changes(edit, earlier).next().is_none();
    if is_definer { (edit.key(), earlier.key()) } else { (earlier.key(), edit.key()) }
}

/// A scout counts a command's lines from the last commit, so they include the earlier edits' already.
fn merge(earlier: Option<&Touch>, edit: &Touch, by_command: bool) -> Touch {
    // Work in another checkout is other work. So is work on another branch, unless it was carried there.
    let was_carried = |earlier: &Touch| {
        earlier.place.shares_checkout(&edit.place) && earlier.after.is_some() && earlier.after == edit.before
    };
    let Some(earlier) = earlier.filter(|earlier| earlier.place == edit.place || was_carried(earlier)) else {
        return edit.clone();
    };
    let mut symbols = earlier.symbols.clone();
    for change in &edit.symbols {
        match symbols.iter_mut().find(|known| known.name == change.name) {
            // What an agent added itself, nobody else can depend on yet.
            Some(known) if known.kind == ChangeKind::Added => {}
            Some(known) if (change.destructive, change.kind) > (known.destructive, known.kind) => {
                *known = change.clone()
            }
            Some(_) => {}
            None => symbols.push(change.clone()),
        }
    }
    symbols.truncate(input::MAX_SYMBOLS);
    let commit_of = |name: &SymbolName| {
        let known = earlier.earlier_commits.iter().find(|(symbol, _)| symbol == name);
        known.map(|(_, commit)| commit).or(earlier.commit.as_ref()).cloned()
    };
    let left_alone = (earlier.symbols.iter().map(|change| &change.name))
        .filter(|name| edit.symbols.iter().all(|change| change.name != **name));
    Touch {
        symbols,
        earlier_commits: left_alone.filter_map(|name| Some((name.clone(), commit_of(name)?))).collect(),
        // The scout counts from the last version that it saw, which may be older than the earlier edit.
        lines: match by_command
            && earlier.commit.is_none()
            && (edit.before.is_none() || edit.before != earlier.after)
        {
            true => edit.lines,
            false => LineCount {
                added: earlier.lines.added.saturating_add(edit.lines.added),
                removed: earlier.lines.removed.saturating_add(edit.lines.removed),
            },
        },
        edits: earlier.edits.saturating_add(1),
        before: earlier.before.clone(),
        bulk: earlier.bulk && edit.bulk,
        at: earlier.at.max(edit.at),
        began: if earlier.commit.is_some() { edit.began } else { earlier.began },
        ..edit.clone()
    }
}
