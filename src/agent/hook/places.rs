//! Which checkouts a hook is about: those of the files and folders that it names, wherever the agent was started.

use std::path::{Path, PathBuf};

use super::shell::{Effects, Reach};
use crate::agent::cache;
use crate::agent::event::{Event, HookInput, Tool};
use crate::checkout::Checkout;
use crate::kept::Store;
use crate::machine::{Dirs, dirs};

const MAX_CHECKOUTS: usize = 8;

/// Each once. For a command or the end of a turn, the agent's `own` comes last, so that its room sees it stay there.
pub fn checkouts(
    input: &HookInput,
    effects: Option<&Effects>,
    folder: &Path,
    own: Option<&Checkout>,
) -> Vec<Checkout> {
    let (paths, stays) = match (&input.event, effects) {
        (_, Some(effects)) => (named_by(effects), true),
        (Event::Before(tool) | Event::After(tool) | Event::Failed(tool), None) => (files_of(tool), false),
        (Event::Started { .. }, None) => (Vec::new(), true),
        (_, None) => (visited(input).map(|(_, roots)| roots).unwrap_or_default(), true),
    };
    let (mut found, mut looked_into) = (Vec::new(), None);
    for path in paths.iter().map(|path| folder.join(path)) {
        // A patch may name thousands of files, mostly folder by folder.
        let place = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        if looked_into.replace(place.to_owned()).as_deref() != Some(place) && found.len() < MAX_CHECKOUTS {
            found.extend(Checkout::discover(&path).filter(|checkout| !found.contains(checkout)));
        }
    }
    if let Some(effects) = effects {
        let inside =
            inside_removed_folders(effects, own).into_iter().filter(|checkout| !found.contains(checkout));
        found.extend(inside.take(MAX_CHECKOUTS).collect::<Vec<_>>());
    }
    if stays {
        found.retain(|checkout| Some(checkout) != own);
        found.extend(own.cloned());
    }
    found
}

/// Other repositories' work trees that have had uncommitted work, below the folders that a command removes.
fn inside_removed_folders(effects: &Effects, own: Option<&Checkout>) -> Vec<Checkout> {
    let removed = effects.hazards.iter().flat_map(|hazard| match &hazard.reach {
        Reach::Paths(paths) => &paths[..],
        _ => &[],
    });
    let folders: Vec<PathBuf> =
        removed.filter(|path| path.is_dir()).filter_map(|path| path.canonicalize().ok()).collect();
    let Some(dirs) = Dirs::from_env().ok().filter(|_| !folders.is_empty()) else { return Vec::new() };
    let mut inside = Store::of(&dirs).all_files();
    inside.retain(|files| {
        folders.iter().any(|folder| files.root().starts_with(folder))
            && own.is_none_or(|own| own.common_dir() != files.common_dir())
    });
    inside.iter().filter_map(|files| Checkout::discover(files.root())).collect()
}

fn files_of(tool: &Tool) -> Vec<PathBuf> {
    match tool {
        Tool::Read(paths, _) => paths.clone(),
        Tool::Edit(edit) => edit.paths().map(Path::to_owned).collect(),
        _ => Vec::new(),
    }
}

fn named_by(effects: &Effects) -> Vec<PathBuf> {
    let written = effects.writes.iter().flat_map(|file| std::iter::once(&file.path).chain(&file.moved_to));
    let reached = effects.hazards.iter().flat_map(|hazard| match &hazard.reach {
        Reach::Paths(paths) => &paths[..],
        _ => std::slice::from_ref(&hazard.folder),
    });
    written.chain(reached).chain(&effects.printed).chain(&effects.runs_in).cloned().collect()
}

/// The note of the other repositories that this session has worked in, and their roots.
fn visited(input: &HookInput) -> Option<(PathBuf, Vec<PathBuf>)> {
    let file = cache::note_file(&Dirs::from_env().ok()?, "visits", &[&input.session]);
    let roots = dirs::load(&file).ok().flatten().unwrap_or_default();
    Some((file, roots))
}

/// The end of a turn names no file, yet this checkout's room must hear of it.
pub fn note_visit(input: &HookInput, checkout: &Checkout) {
    let Some((file, mut roots)) =
        visited(input).filter(|(_, roots)| roots.iter().all(|root| root != checkout.root()))
    else {
        return;
    };
    roots.insert(0, checkout.root().into());
    roots.truncate(MAX_CHECKOUTS);
    let _ = dirs::save(&file, &roots);
}

fn main_checkout_note(input: &HookInput) -> Option<PathBuf> {
    Some(cache::note_file(&Dirs::from_env().ok()?, "main-checkouts", &[&input.session]))
}

/// A linked worktree may be removed before the turn ends, and the room must still hear of that end.
pub fn note_main_checkout(input: &HookInput, own: &Checkout) {
    let Some(file) =
        main_checkout_note(input).filter(|file| own.git_dir() != own.common_dir() && !file.exists())
    else {
        return;
    };
    if let Some(main) = own.worktrees().iter().find(|other| *other != own) {
        let _ = dirs::save(&file, &main.root());
    }
}

/// For a session whose folder is gone.
pub fn main_checkout(input: &HookInput, folder: &Path) -> Option<Checkout> {
    let root: PathBuf = dirs::load(&main_checkout_note(input).filter(|_| !folder.exists())?).ok()??;
    Checkout::discover(&root)
}
