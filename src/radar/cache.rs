//! Outlines by content, so that a file is parsed once however often and wherever it is looked at.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use crate::code::{self, Detail, Outline};
use crate::protocol::RepoPath;

/// The cache starts afresh when it holds the outlines of this much source.
const MAX_SOURCE_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Cache {
    hasher: RandomState,
    outlines: RefCell<HashMap<u64, (Detail, Option<Arc<Outline>>)>>,
    source_bytes: Cell<usize>,
}

impl Cache {
    /// `None` when the text is unreadable.
    pub(super) fn outline(&self, path: &RepoPath, text: &str, detail: Detail) -> Option<Arc<Outline>> {
        let key = self.hasher.hash_one((path, text));
        let mut outlines = self.outlines.borrow_mut();
        if let Some((_, outline)) = outlines.get(&key).filter(|(known, _)| *known >= detail) {
            return outline.clone();
        }
        if self.source_bytes.get() > MAX_SOURCE_BYTES {
            outlines.clear();
            self.source_bytes.set(0);
        }
        self.source_bytes.update(|bytes| bytes + text.len());
        let outline = code::outline(path, text, detail).ok().map(Arc::new);
        // Only scripts are read in part.
        let is_whole = code::Language::of(path).is_some_and(|language| !language.is_script());
        outlines.insert(key, (if is_whole { Detail::Uses } else { detail }, outline.clone()));
        outline
    }
}
