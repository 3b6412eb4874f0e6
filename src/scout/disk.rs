//! The job that turns changes on disk into work for the others, and keeps a job for each worktree.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::questions::{self, Question};
use super::reader;
use super::schedule::lock;
use super::shared::Shared;
use super::tree::{SETTLE, Tree};
use super::watcher::{Disk, DiskChange, POLL_EVERY};
use crate::checkout::Checkout;

/// A git command changes several refs, and a new worktree's files take a moment to arrive.
const REFS_SETTLE: Duration = Duration::from_millis(100);
const RETURN_CHECK: Duration = Duration::from_millis(500);
const LONGEST_ABSENCE: Duration = Duration::from_mins(10);

pub enum Input {
    Event(notify::Event),
    Question(Box<Question>),
    End,
}

pub fn start(shared: &Arc<Shared>) -> Sender<Input> {
    let ((sender, inputs), (ripe, to_answer)) = (mpsc::channel(), mpsc::channel());
    let from_watcher = sender.clone();
    shared.spawn(move |shared| questions::answer(shared, to_answer));
    shared.spawn(move |shared| {
        run(shared, Disk::new(move |event| drop(from_watcher.send(Input::Event(event)))), &inputs, &ripe)
    });
    sender
}

/// A question goes on to `ripe` once the events from before it have been dealt with.
fn run(shared: &Arc<Shared>, mut disk: Disk, events: &Receiver<Input>, ripe: &Sender<Question>) {
    let clone = &shared.target.checkout;
    let (mut review, mut refs_moved) = (Some(Instant::now()), false);
    let mut waiting = Vec::new();
    while !shared.has_stopped() {
        if review.take_if(|due| *due <= Instant::now()).is_some() {
            if disk.has_lost(clone.common_dir()) || !clone.git_dir().is_dir() {
                return restart_on_return(shared);
            }
            let is_whole = review_worktrees(shared, &mut disk, std::mem::take(&mut refs_moved));
            review = (!is_whole).then(|| Instant::now() + POLL_EVERY);
        }
        let event = match events
            .recv_timeout(review.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now())))
        {
            Ok(Input::Event(event)) => event,
            Ok(Input::Question(question)) => {
                waiting.extend(disk.mark(&shared.dirs.state().join("marks")).map(|mark| (mark, question)));
                continue;
            }
            Err(RecvTimeoutError::Timeout) => continue,
            Ok(Input::End) | Err(RecvTimeoutError::Disconnected) => return,
        };
        for change in disk.hear(&event) {
            match change {
                DiskChange::Tree(root) => {
                    shared
                        .trees()
                        .iter()
                        .filter(|tree| tree.checkout.root() == root)
                        .for_each(|tree| tree.disk_changed());
                }
                DiskChange::Clone => {
                    let soon = Instant::now() + REFS_SETTLE;
                    (review, refs_moved) = (Some(review.map_or(soon, |due| due.min(soon))), true);
                }
            }
        }
        if disk.has_gaps() {
            review.get_or_insert_with(|| Instant::now() + POLL_EVERY);
        }
        let is_marked = |mark: &Path| event.need_rescan() || event.paths.iter().any(|path| path == mark);
        for (_, question) in waiting.extract_if(.., |(mark, _)| is_marked(mark.path())) {
            // While a review is due, some folder may not be watched.
            if review.is_none() {
                let _ = ripe.send(*question);
            }
        }
    }
}

/// False if something may change with no event to say so: a folder is not watched, or a worktree is away.
fn review_worktrees(shared: &Arc<Shared>, disk: &mut Disk, refs_moved: bool) -> bool {
    let clone = &shared.target.checkout;
    shared.keeper.worktrees_changed();
    let mut checkouts = clone.worktrees();
    checkouts.retain(|checkout| checkout.git_dir().is_dir() && checkout.root().is_dir());
    let linked = checkouts.iter().filter(|checkout| checkout.git_dir() != checkout.common_dir()).count();
    let known = shared.trees();
    let gone: Vec<_> = known.iter().filter(|tree| !checkouts.contains(&tree.checkout)).collect();
    let is_new = |checkout: &&Checkout| known.iter().all(|tree| tree.checkout != **checkout);
    let new: Vec<_> =
        checkouts.iter().filter(is_new).map(|checkout| Arc::new(Tree::new(checkout.clone()))).collect();
    // Watches come first, so that no change falls between a tree's first reading and its first event.
    let rewatched = disk.cover(checkouts);
    let mut trees = lock(&shared.trees);
    gone.iter().filter_map(|tree| trees.remove(&tree.id)).for_each(|tree| tree.schedule.end());
    trees.extend(new.iter().map(|tree| (tree.id.clone(), Arc::clone(tree))));
    drop(trees);
    for tree in &new {
        let tree = Arc::clone(tree);
        shared.spawn(move |shared| reader::run(shared, &tree));
    }
    let is_unheard =
        |tree: &&Arc<Tree>| disk.has_gaps() || rewatched.iter().any(|root| root == tree.checkout.root());
    known.iter().filter(is_unheard).for_each(|tree| tree.disk_changed());
    if refs_moved || disk.has_gaps() || !(gone.is_empty() && new.is_empty()) {
        // A forecast follows each new reading anyway, and one made before it would be out of date.
        let is_awaited = refs_moved && read_moved_heads(shared);
        shared.forecast.after(if is_awaited { SETTLE * 10 } else { Duration::ZERO });
    }
    !(disk.has_gaps() || shared.trees().is_empty()) && linked >= clone.linked_worktree_count()
}

/// Has only those worktrees read again whose `HEAD` a move of refs has changed. Says whether there are any.
fn read_moved_heads(shared: &Shared) -> bool {
    let mut moved = shared.trees();
    let heads = shared.target.checkout.heads_of_worktrees(moved.iter().map(|tree| &tree.checkout));
    let mut heads = heads.into_iter().flatten();
    moved.retain(|tree| {
        let (head, reading) = (heads.next(), tree.found().reading);
        reading.is_some_and(|reading| head.as_ref() != Some(&reading.state.head))
    });
    moved.iter().for_each(|tree| tree.read_at_once());
    !moved.is_empty()
}

/// The clone was moved or deleted. What appears at its path may be another, so nothing that we knew is kept.
fn restart_on_return(shared: &Shared) {
    shared.forecast.end();
    shared.radar.end();
    shared.trees().iter().for_each(|tree| tree.schedule.end());
    let (root, left) = (shared.target.checkout.root(), Instant::now());
    tracing::debug!("{} is gone", root.display());
    let is_back = || Checkout::discover(root).is_some_and(|found| found.root() == root);
    while !(shared.has_stopped() || is_back() || left.elapsed() > LONGEST_ABSENCE) {
        std::thread::sleep(RETURN_CHECK);
    }
    shared.stop();
}
