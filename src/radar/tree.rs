//! The files that a search sees.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::cache::{Cache, Reading};
use super::changes::{FileVersions, Side};
use super::lines::LineDiff;
use crate::checkout::Checkout;
use crate::code::{self, Arguments, Detail, Language, Outline};
use crate::protocol::{CommitId, RepoPath};

/// What looking at one more file costs from a budget, beside its bytes.
const COST_OF_OPENING: usize = 4 << 10;

/// A work tree, with some files replaced by other versions. The root folder is the default path.
pub struct Tree<'a> {
    checkout: &'a Checkout,
    cache: &'a Cache,
    /// `None` hides a file of the work tree.
    replaced: HashMap<RepoPath, Option<Rc<str>>>,
    texts: RefCell<HashMap<RepoPath, Option<Rc<str>>>>,
    outlines: RefCell<HashMap<RepoPath, Reading>>,
    /// Files as a commit has them.
    committed: RefCell<HashMap<(CommitId, RepoPath), Option<Earlier>>>,
    /// By file name.
    listing: OnceCell<HashMap<String, Vec<RepoPath>>>,
    /// How many more bytes of source may be read, when an agent is waiting.
    budget: Cell<Option<usize>>,
}

/// An earlier version of a file, and how its lines lead to today's.
struct Earlier {
    outline: Arc<Outline>,
    lines: LineDiff,
}

impl<'a> Tree<'a> {
    pub fn new(checkout: &'a Checkout, cache: &'a Cache) -> Self {
        Self {
            checkout,
            cache,
            replaced: HashMap::new(),
            texts: RefCell::default(),
            outlines: RefCell::default(),
            committed: RefCell::default(),
            listing: OnceCell::new(),
            budget: Cell::new(None),
        }
    }

    /// Starts no git process, and finds sources unreadable once it has spent `bytes` on them.
    pub fn within(self, bytes: usize) -> Self {
        Self { budget: Cell::new(Some(bytes)), ..self }
    }

    /// With one side of each of `files` in place of what the work tree has.
    pub fn with(mut self, files: &[FileVersions], side: Side) -> Self {
        files.iter().for_each(|file| self.replace(&file.path, side(file)));
        self
    }

    pub fn replace(&mut self, path: &RepoPath, text: Option<&str>) {
        self.replaced.insert(path.clone(), text.map(Rc::from));
    }

    pub fn is_file(&self, path: &RepoPath) -> bool {
        self.replaced.get(path).map_or_else(|| self.checkout.absolute(path).is_file(), Option::is_some)
    }

    pub fn is_folder(&self, path: &RepoPath) -> bool {
        self.checkout.absolute(path).is_dir() || self.added().any(|file| file != path && path.covers(file))
    }

    pub fn text(&self, path: &RepoPath) -> Option<Rc<str>> {
        if let Some(text) = self.replaced.get(path).or(self.texts.borrow().get(path)) {
            return text.clone();
        }
        let text = self.read(path);
        self.texts.borrow_mut().insert(path.clone(), text.clone());
        text
    }

    fn read(&self, path: &RepoPath) -> Option<Rc<str>> {
        // Most configuration files that are looked for are not there, which one system call can tell.
        let size = self.checkout.absolute(path).metadata().ok()?.len() as usize;
        if let (Some(budget), Some(language)) = (self.budget.get(), Language::of(path)) {
            // Tree-sitter is slower, but its languages need more files to resolve a name at all.
            let cost = COST_OF_OPENING + size * if language.is_script() { 4 } else { 10 };
            self.budget.set(Some(budget.checked_sub(cost)?));
        }
        Some(code::decode(&self.checkout.read(path)?).into())
    }

    /// With at least its declarations.
    pub fn outline(&self, path: &RepoPath) -> Option<Arc<Outline>> {
        self.outline_in(path, Detail::Declarations)
    }

    pub fn outline_in(&self, path: &RepoPath, detail: Detail) -> Option<Arc<Outline>> {
        if let Some((_, outline)) = self.outlines.borrow().get(path).filter(|(known, _)| *known >= detail) {
            return outline.clone();
        }
        let outline = self.text(path).and_then(|text| self.cache.outline(path, &text, detail));
        self.outlines.borrow_mut().insert(path.clone(), (detail, outline.clone()));
        outline
    }

    /// Reads the uses in these files on every core, ahead of [`Self::outline_in`].
    pub fn read_ahead(&self, paths: &[RepoPath]) {
        let is_unread =
            |path: &&RepoPath| !self.replaced.contains_key(*path) && !self.texts.borrow().contains_key(*path);
        let unread: Vec<&RepoPath> = paths.iter().filter(is_unread).collect();
        let (checkout, cache) = (self.checkout, self.cache);
        let read = code::on_every_core(&unread, |path| {
            let text = code::decode(&checkout.read(path)?).into_owned();
            Some((cache.outline(path, &text, Detail::Uses), text))
        });
        for (path, (outline, text)) in
            unread.into_iter().zip(read).filter_map(|(path, read)| Some((path, read?)))
        {
            self.texts.borrow_mut().insert(path.clone(), Some(text.into()));
            self.outlines.borrow_mut().insert(path.clone(), (Detail::Uses, outline));
        }
    }

    /// Whether `commit` already had the call on this line, with these arguments.
    pub fn had_call(&self, commit: &CommitId, path: &RepoPath, line: u32, arguments: &Arguments) -> bool {
        let mut committed = self.committed.borrow_mut();
        let earlier = committed.entry((commit.clone(), path.clone())).or_insert_with(|| {
            let blob = self.checkout.blob(commit, path)?;
            let text = code::decode(&blob);
            let lines = LineDiff::of(&text, &self.text(path)?);
            Some(Earlier { outline: self.cache.outline(path, &text, Detail::Uses)?, lines })
        });
        earlier.as_ref().is_some_and(|Earlier { outline, lines }| {
            let mut alike = outline.uses.iter().filter(|one| one.arguments.as_ref() == Some(arguments));
            alike.any(|one| lines.follow(one.line) == Some(line))
        })
    }

    /// The files directly inside a folder, in order.
    pub fn files_in(&self, folder: &RepoPath) -> Vec<RepoPath> {
        let added = self.added().filter(|file| file.parent().unwrap_or_default() == *folder).cloned();
        let on_disk = self.entries(folder, false).filter(|file| !self.replaced.contains_key(file));
        on_disk.chain(added).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The folders directly inside a folder, in order.
    pub fn folders_in(&self, folder: &RepoPath) -> Vec<RepoPath> {
        self.entries(folder, true).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Every file with this name, such as `go.mod`. It lists the whole repository, so on a hook's
    /// path it gives nothing: look in [`folders_above`] first.
    pub fn files_named(&self, name: &str) -> Vec<RepoPath> {
        let listing = self.listing.get_or_init(|| {
            let mut by_name: HashMap<String, Vec<RepoPath>> = HashMap::new();
            for file in self.is_listed().then(|| self.checkout.files().ok()).flatten().unwrap_or_default() {
                by_name.entry(file.file_name().into()).or_default().push(file);
            }
            by_name
        });
        let added = self.added().filter(|file| file.file_name() == name);
        let named = listing.get(name).into_iter().flatten().chain(added).filter(|file| self.is_file(file));
        named.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether [`Self::files_named`] knows the whole repository.
    pub fn is_listed(&self) -> bool {
        self.budget.get().is_none()
    }

    /// The files that have been parsed so far, in order.
    pub fn parsed_files(&self) -> BTreeSet<RepoPath> {
        self.outlines.borrow().keys().cloned().collect()
    }

    fn added(&self) -> impl Iterator<Item = &RepoPath> {
        self.replaced.iter().filter(|(_, text)| text.is_some()).map(|(path, _)| path)
    }

    fn entries(&self, folder: &RepoPath, folders: bool) -> impl Iterator<Item = RepoPath> {
        let entries = std::fs::read_dir(self.checkout.absolute(folder)).into_iter().flatten().flatten();
        let wanted =
            entries.filter(move |entry| entry.file_type().is_ok_and(|kind| kind.is_dir() == folders));
        wanted.filter_map(move |entry| join(folder, entry.file_name().to_str()?))
    }
}

/// `relative` from `folder`, following `..`. `None` when it leaves the repository.
pub fn join(folder: &RepoPath, relative: &str) -> Option<RepoPath> {
    let mut segments: Vec<&str> = folder.split('/').filter(|segment| !segment.is_empty()).collect();
    for segment in relative.split('/') {
        match segment {
            "" | "." => {}
            ".." => _ = segments.pop()?,
            name => segments.push(name),
        }
    }
    if segments.is_empty() { Some(RepoPath::default()) } else { RepoPath::parse(&segments.join("/")).ok() }
}

/// The folders that hold `path`, from the nearest to the root.
pub fn folders_above(path: &RepoPath) -> impl Iterator<Item = RepoPath> + use<> {
    std::iter::successors(path.parent(), RepoPath::parent).chain([RepoPath::default()])
}
