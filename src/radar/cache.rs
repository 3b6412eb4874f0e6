//! Outlines by content, so that a file is parsed once however often and wherever it is looked at.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::code::{self, Detail, Language, Outline};
use crate::machine::lock;
use crate::protocol::RepoPath;

/// The cache starts afresh when it holds the outlines of this much source.
const MAX_SOURCE_BYTES: usize = 16 << 20;

/// An outline and how much of it was read. `None` when the text is unreadable.
pub(super) type Reading = (Detail, Option<Arc<Outline>>);

#[derive(Default)]
pub struct Cache {
    hasher: RandomState,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    readings: HashMap<u64, Reading>,
    source_bytes: usize,
    unparsed: BTreeSet<RepoPath>,
}

impl Cache {
    /// `None` when the text is unreadable.
    pub(super) fn outline(&self, path: &RepoPath, text: &str, detail: Detail) -> Option<Arc<Outline>> {
        let key = self.hasher.hash_one((path, text));
        if let Some((_, outline)) = self.held().readings.get(&key).filter(|(known, _)| *known >= detail) {
            return outline.clone();
        }
        let outline = code::outline(path, text, detail).ok().map(Arc::new);
        let is_whole = Language::of(path).is_some_and(|language| !language.reads_in_part);
        let mut held = self.held();
        if held.source_bytes > MAX_SOURCE_BYTES {
            *held = Held { unparsed: std::mem::take(&mut held.unparsed), ..Held::default() };
        }
        held.source_bytes += text.len();
        if Language::of(path).is_some()
            && outline.as_ref().is_none_or(|outline| outline.syntax_error.is_some())
        {
            held.unparsed.insert(path.clone());
        }
        held.readings.insert(key, (if is_whole { Detail::Uses } else { detail }, outline.clone()));
        outline
    }

    /// The source files, of all that were looked at, that did not parse whole.
    pub fn unparsed(&self) -> Vec<RepoPath> {
        self.held().unparsed.iter().cloned().collect()
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        lock(&self.held)
    }
}
