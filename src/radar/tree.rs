//! The files that a search sees.

use std::rc::Rc;

use crate::code::Outline;
use crate::protocol::RepoPath;

/// A work tree, with some files replaced by other versions. The root folder is the default path.
pub struct Tree<'a> {
    root: &'a std::path::Path,
}

impl Tree<'_> {
    pub fn is_file(&self, path: &RepoPath) -> bool {
        self.root.join(&**path).is_file()
    }

    pub fn is_folder(&self, path: &RepoPath) -> bool {
        self.root.join(&**path).is_dir()
    }

    pub fn text(&self, _path: &RepoPath) -> Option<Rc<str>> {
        None
    }

    pub fn outline(&self, _path: &RepoPath) -> Option<std::sync::Arc<Outline>> {
        None
    }

    /// The files directly inside a folder, in order.
    pub fn files_in(&self, _folder: &RepoPath) -> Vec<RepoPath> {
        Vec::new()
    }

    /// Every file with this name, such as `go.mod`. It lists the whole repository, so on a hook's
    /// path it gives nothing: look in [`folders_above`] first.
    pub fn files_named(&self, _name: &str) -> Vec<RepoPath> {
        Vec::new()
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
