//! Watches the work trees and the git folder of one clone, and says what each event means.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tempfile::NamedTempFile;

use crate::checkout::Checkout;
use crate::machine::dirs::create_private_dir;

/// inotify needs a watch for each folder, so ignored ones are left out. Elsewhere one watch covers
/// a tree at no cost.
const FOLDER_BY_FOLDER: bool = cfg!(target_os = "linux");
/// How often to look where nothing can be watched.
pub const POLL_EVERY: Duration = Duration::from_secs(3);
const REMEMBERED_PATHS: usize = 4_096;

/// What a change on disk calls for.
#[derive(Debug, PartialEq, Eq)]
pub enum DiskChange {
    /// A file or the `HEAD` of the work tree with this root.
    Tree(PathBuf),
    /// A branch moved, or a worktree came or went.
    Clone,
}

pub struct Disk {
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
    trees: Vec<Checkout>,
    /// A log file that grows all day is judged once.
    ignored: HashMap<PathBuf, bool>,
    has_gaps: bool,
}

/// A watcher that reports writes, and not the reads that we ourselves make.
pub fn watcher(on_event: impl Fn(Event) + Send + 'static) -> Option<RecommendedWatcher> {
    let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
    let handler = move |event: notify::Result<Event>| event.into_iter().for_each(&on_event);
    RecommendedWatcher::new(handler, config)
        .inspect_err(|error| tracing::warn!("cannot watch files: {error}"))
        .ok()
}

/// Whether another machine, or the host of a virtual one, may write to `folder`. No event tells of that.
pub fn is_shared(folder: &Path) -> bool {
    /// Linux's numbers for NFS, CIFS, SMB2, FUSE and virtiofs, 9P, Ceph and VirtualBox.
    const SHARED: [u32; 7] =
        [0x6969, 0xFF53_4D42, 0xFE53_4D42, 0x6573_5546, 0x0102_1997, 0x00C3_6400, 0x786F_4256];
    !rustix::fs::statfs(folder)
        .is_ok_and(|about| !SHARED.iter().any(|kind| i128::from(*kind) == i128::from(about.f_type)))
}

impl Disk {
    pub fn new(on_event: impl Fn(Event) + Send + 'static) -> Self {
        let watcher = watcher(on_event);
        let has_gaps = watcher.is_none();
        Self { watcher, watched: BTreeSet::new(), trees: Vec::new(), ignored: HashMap::new(), has_gaps }
    }

    /// Some folder could not be watched, so changes may go unheard.
    pub fn has_gaps(&self) -> bool {
        self.has_gaps
    }

    /// Whether the git folder was moved or deleted, even if one is at its path again.
    pub fn has_lost(&self, git_folder: &Path) -> bool {
        !git_folder.is_dir() || !(self.has_gaps || self.trees.is_empty() || self.watched.contains(git_folder))
    }

    /// Makes a file in `folder`, whose event will follow those of all changes so far. Only inotify keeps that order.
    pub fn mark(&mut self, folder: &Path) -> Option<NamedTempFile> {
        create_private_dir(folder).ok().filter(|()| cfg!(target_os = "linux"))?;
        self.add(folder, RecursiveMode::NonRecursive);
        NamedTempFile::new_in(folder).ok().filter(|_| !self.has_gaps)
    }

    /// Watches these work trees from now on. Gives the roots that were not watched until now.
    pub fn cover(&mut self, trees: Vec<Checkout>) -> Vec<PathBuf> {
        let mut fresh = Vec::new();
        for tree in &trees {
            let common = tree.common_dir();
            for folder in [common, tree.git_dir()] {
                self.add(folder, RecursiveMode::NonRecursive);
            }
            for name in ["info", "refs", "reftable", "worktrees"] {
                self.add(&common.join(name), RecursiveMode::Recursive);
            }
            if !self.trees.contains(tree) || !(self.has_gaps || self.watched.contains(tree.root())) {
                self.add_below(tree, tree.root());
                self.add_tracked_in_ignored(tree);
                fresh.push(tree.root().to_owned());
            }
        }
        self.trees = trees;
        fresh
    }

    /// Keeps the watches in step with `event`, and says what it calls for.
    pub fn hear(&mut self, event: &Event) -> Vec<DiskChange> {
        if event.need_rescan() {
            let trees = std::mem::take(&mut self.trees);
            self.watched.clear();
            self.cover(trees);
            return self
                .trees
                .iter()
                .map(|tree| DiskChange::Tree(tree.root().into()))
                .chain([DiskChange::Clone])
                .collect();
        }
        let is_departure = matches!(
            event.kind,
            EventKind::Remove(_) | EventKind::Modify(notify::event::ModifyKind::Name(_))
        );
        let mut changes = Vec::new();
        for path in &event.paths {
            if self.trees.first().is_some_and(|tree| *path == tree.common_dir().join("info/exclude")) {
                self.ignored.clear();
                for tree in self.trees.clone() {
                    self.add_below(&tree, tree.root());
                    changes.push(DiskChange::Tree(tree.root().into()));
                }
            }
            // A folder that is made again under the same name needs a new watch.
            if is_departure && self.watched.contains(path) {
                let below = self.watched.range(path.clone()..).take_while(|folder| folder.starts_with(path));
                for folder in below.cloned().collect::<Vec<_>>() {
                    self.watched.remove(&folder);
                }
            }
            if let Some(tree) = self
                .trees
                .iter()
                .find(|tree| path.ends_with("index") && path.parent() == Some(tree.git_dir()))
            {
                self.add_tracked_in_ignored(&tree.clone());
            }
            let is_gits = self.trees.first().is_some_and(|tree| path.starts_with(tree.common_dir()));
            changes.extend(if is_gits { self.in_git_folder(path) } else { self.in_work_tree(path) });
        }
        changes
    }

    fn in_git_folder(&self, path: &Path) -> Option<DiskChange> {
        if path.extension().is_some_and(|extension| extension == "lock") {
            return None;
        }
        if let Some(tree) = self.trees.iter().find(|tree| path.parent() == Some(tree.git_dir())) {
            let is_its_own = ["HEAD", "index", "MERGE_HEAD", "MERGE_MSG", "rebase-merge", "rebase-apply"]
                .iter()
                .any(|name| path.ends_with(name));
            if is_its_own {
                return Some(DiskChange::Tree(tree.root().into()));
            }
        }
        let inside = path.strip_prefix(self.trees.first()?.common_dir()).ok()?;
        // With a reftable, switching a linked worktree's branch writes only to a table of its own.
        if let Some(tree) = self.trees.iter().find(|tree| {
            tree.git_dir() != tree.common_dir() && path.starts_with(tree.git_dir().join("reftable"))
        }) {
            return Some(DiskChange::Tree(tree.root().into()));
        }
        let moves_refs = ["refs/heads", "refs/remotes", "packed-refs", "reftable", "shallow"]
            .iter()
            .any(|name| inside.starts_with(name))
            || inside.as_os_str().is_empty();
        let is_in_known_tree = self.trees.iter().any(|tree| {
            tree.git_dir() != tree.common_dir() && path != tree.git_dir() && path.starts_with(tree.git_dir())
        });
        (moves_refs || (inside.starts_with("worktrees") && !is_in_known_tree)).then_some(DiskChange::Clone)
    }

    fn in_work_tree(&mut self, path: &Path) -> Option<DiskChange> {
        let holders = self.trees.iter().filter(|tree| path.starts_with(tree.root()));
        let tree = holders.max_by_key(|tree| tree.root().as_os_str().len())?.clone();
        if path == tree.root() {
            return Some(DiskChange::Clone);
        }
        if path.ends_with(".gitignore") {
            self.ignored.clear();
            self.add_below(&tree, path.parent()?);
        } else if self.is_ignored(&tree, path) {
            return None;
        } else if !self.watched.contains(path)
            && path.is_dir()
            && !path.is_symlink()
            && !path.join(".git").exists()
        {
            self.add_below(&tree, path);
        }
        Some(DiskChange::Tree(tree.root().into()))
    }

    fn is_ignored(&mut self, tree: &Checkout, path: &Path) -> bool {
        if self.ignored.len() >= REMEMBERED_PATHS {
            self.ignored.clear();
        }
        let Some(inside) = tree.relative(path) else { return true };
        let judge = || tree.rules_exclude(&inside);
        // A rule such as `dist/` judges a name differently once it is a folder.
        if !(if path.is_dir() { judge() } else { *self.ignored.entry(path.to_owned()).or_insert_with(judge) })
        {
            return false;
        }
        !tree.tracked_despite_rules().is_ok_and(|tracked| tracked.contains(&inside))
    }

    fn add_below(&mut self, tree: &Checkout, top: &Path) {
        if !FOLDER_BY_FOLDER {
            return self.add(tree.root(), RecursiveMode::Recursive);
        }
        // A folder made between the walk and its parent's watch shows up in the next walk.
        for _ in 0..3 {
            let before = self.watched.len();
            tree.folders_from(top).iter().for_each(|folder| self.add(folder, RecursiveMode::NonRecursive));
            if self.watched.len() == before {
                break;
            }
        }
    }

    /// `git add -f dist/app.js` tracks a file in a folder that the walk leaves out.
    fn add_tracked_in_ignored(&mut self, tree: &Checkout) {
        let tracked =
            FOLDER_BY_FOLDER.then(|| tree.tracked_despite_rules().ok()).flatten().unwrap_or_default();
        for file in tracked.iter().map(|path| tree.absolute(path)) {
            file.parent().into_iter().for_each(|folder| self.add(folder, RecursiveMode::NonRecursive));
        }
    }

    fn add(&mut self, folder: &Path, mode: RecursiveMode) {
        let Some(watcher) = self.watcher.as_mut().filter(|_| !self.watched.contains(folder)) else { return };
        match watcher.watch(folder, mode) {
            Ok(()) => drop(self.watched.insert(folder.to_owned())),
            Err(error) if folder.exists() && !self.has_gaps => {
                tracing::warn!("cannot watch every folder, so looking every few seconds instead: {error}");
                self.has_gaps = true;
            }
            Err(_) => {}
        }
    }
}
