//! Git's stored trees and files, read one at a time through a single `git cat-file`.
//!
//! The process starts at the first read and ends with the reader. Each object is asked for once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::{Arc, Mutex};

use super::MAX_FILE_BYTES;
use super::dialogue::Dialogue;
use super::git::{Git, GitError, fields, path_of};
use super::history::is_hash;
use crate::machine::lock;
use crate::protocol::{CommitId, RepoPath};

/// Files are kept until they come to this much.
const MAX_KEPT_BYTES: usize = 32 << 20;

/// Links and submodules are left out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TreeEntry {
    File(CommitId),
    Folder(CommitId),
}

type Entries = BTreeMap<String, TreeEntry>;

type MakeGit = dyn Fn(&[&str]) -> Git + Send + Sync;

pub struct ObjectReader {
    git: Box<MakeGit>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    git: Option<BufReader<Dialogue>>,
    /// Git has died or hung, and is not asked again.
    failure: Option<GitError>,
    trees: HashMap<CommitId, Arc<Entries>>,
    blobs: HashMap<CommitId, Vec<u8>>,
    blob_bytes: usize,
}

impl ObjectReader {
    /// `git` makes a command that sees the objects.
    pub fn new(git: impl Fn(&[&str]) -> Git + Send + Sync + 'static) -> Self {
        Self { git: Box::new(git), state: Mutex::default() }
    }

    /// The entries of a tree, or of a commit's root.
    pub fn tree(&self, id: &CommitId) -> Result<Arc<Entries>, GitError> {
        let mut state = lock(&self.state);
        if let Some(known) = state.trees.get(id) {
            return Ok(known.clone());
        }
        let bytes = self.ask(&mut state, id, "^{tree}", u64::MAX)?.unwrap_or_default();
        let entries = Arc::new(entries(&bytes, id.len() / 2));
        state.trees.insert(id.clone(), entries.clone());
        Ok(entries)
    }

    /// `None` when it is larger than [`MAX_FILE_BYTES`].
    pub fn blob(&self, id: &CommitId) -> Result<Option<Vec<u8>>, GitError> {
        let mut state = lock(&self.state);
        if let Some(known) = state.blobs.get(id) {
            return Ok(Some(known.clone()));
        }
        let Some(bytes) = self.ask(&mut state, id, "", MAX_FILE_BYTES)? else { return Ok(None) };
        if state.blob_bytes > MAX_KEPT_BYTES {
            (state.blobs, state.blob_bytes) = Default::default();
        }
        state.blob_bytes += bytes.len();
        state.blobs.insert(id.clone(), bytes.clone());
        Ok(Some(bytes))
    }

    /// The files that one of two trees lacks or has otherwise.
    pub fn differing(&self, ours: &CommitId, theirs: &CommitId) -> Result<Vec<RepoPath>, GitError> {
        let mut paths = BTreeSet::new();
        let mut pending = vec![(String::new(), [Some(ours.clone()), Some(theirs.clone())])];
        while let Some((prefix, ids)) = pending.pop() {
            let [ours, theirs] = ids.map(|id| id.map_or_else(|| Ok(Arc::default()), |id| self.tree(&id)));
            let (ours, theirs) = (ours?, theirs?);
            for name in ours.keys().chain(theirs.keys().filter(|name| !ours.contains_key(*name))) {
                let both = [ours.get(name), theirs.get(name)];
                if both[0] == both[1] {
                    continue;
                }
                if both.iter().any(|entry| matches!(entry, Some(TreeEntry::File(_)))) {
                    paths.extend(path_of(format!("{prefix}{name}").as_bytes()));
                }
                let folders = both.map(|entry| match entry? {
                    TreeEntry::Folder(id) => Some(id.clone()),
                    TreeEntry::File(_) => None,
                });
                pending.extend(
                    folders.iter().any(Option::is_some).then(|| (format!("{prefix}{name}/"), folders)),
                );
            }
        }
        Ok(paths.into_iter().collect())
    }

    /// The files of a tree that hold any of `words` as a whole word.
    pub fn grep(&self, tree: &CommitId, words: &[String], any_case: bool) -> Result<Vec<RepoPath>, GitError> {
        let case = if any_case { "--ignore-case" } else { "--no-ignore-case" };
        let git = (self.git)(&[
            "grep",
            case,
            "-lzwF",
            "--no-color",
            "--no-recurse-submodules",
            "-f",
            "-",
            tree,
            "--",
        ]);
        let output = git.input(words.join("\n")).output([0, 1])?;
        // Each is printed as `tree:path`.
        Ok(fields(&output.stdout).filter_map(|name| path_of(name.get(tree.len() + 1..)?)).collect())
    }

    fn ask(
        &self,
        state: &mut State,
        id: &CommitId,
        suffix: &str,
        max_bytes: u64,
    ) -> Result<Option<Vec<u8>>, GitError> {
        if let Some(error) =
            state.failure.clone().or_else(|| (!is_hash(id)).then(|| GitError::NotAHash(id.to_string())))
        {
            return Err(error);
        }
        let git = match &mut state.git {
            Some(git) => git,
            none => none.insert(BufReader::new((self.git)(&["cat-file", "--batch"]).dialogue()?)),
        };
        let failed = |said: String| GitError::Failed { command: "cat-file".into(), said };
        match exchange(git, &format!("{id}{suffix}\n"), max_bytes) {
            Ok(Answer::Object(bytes)) => Ok(Some(bytes)),
            Ok(Answer::TooLarge) => Ok(None),
            Ok(Answer::Missing) => Err(failed(format!("this clone lacks object {id}"))),
            Err(error) => {
                Err(state.failure.insert(failed(format!("no answer for object {id}: {error}"))).clone())
            }
        }
    }
}

enum Answer {
    Object(Vec<u8>),
    TooLarge,
    Missing,
}

/// Git answers `<id> <type> <size>`, the bytes and a line break, or else `<name> missing`.
fn exchange(git: &mut BufReader<Dialogue>, request: &str, max_bytes: u64) -> io::Result<Answer> {
    git.get_mut().write_all(request.as_bytes())?;
    let mut header = String::new();
    if git.read_line(&mut header)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let Some(size) = header.trim_end().rsplit(' ').next().and_then(|size| size.parse::<u64>().ok()) else {
        return Ok(Answer::Missing);
    };
    let answer = if size > max_bytes {
        io::copy(&mut git.by_ref().take(size), &mut io::sink())?;
        Answer::TooLarge
    } else {
        let mut bytes = vec![0; size as usize];
        git.read_exact(&mut bytes)?;
        Answer::Object(bytes)
    };
    git.read_exact(&mut [0])?;
    Ok(answer)
}

/// A tree object is a run of `<mode> <name>`, a zero byte, and an id in binary.
fn entries(mut bytes: &[u8], id_bytes: usize) -> Entries {
    let mut entries = Entries::new();
    while let Some(end) = memchr::memchr(0, bytes)
        && let Some((id, rest)) = bytes[end + 1..].split_at_checked(id_bytes)
    {
        let digits = id.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        let id: String = digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect();
        match str::from_utf8(&bytes[..end]).ok().and_then(|entry| entry.split_once(' ')) {
            Some(("40000" | "040000", name)) => _ = entries.insert(name.into(), TreeEntry::Folder(id.into())),
            Some((mode, name)) if mode.starts_with("100") => {
                _ = entries.insert(name.into(), TreeEntry::File(id.into()))
            }
            _ => {}
        }
        bytes = rest;
    }
    entries
}
