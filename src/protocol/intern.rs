//! One copy of each name that keeps arriving.
//!
//! Thousands of rows name the same few agents and files. When they share the text, walking them reads little memory.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

/// A text takes the place of any other with the same slot, so the table never grows.
const SLOTS: usize = 1_024;

thread_local! {
    static RECENT: RefCell<Vec<Option<Arc<str>>>> = RefCell::new(vec![None; SLOTS]);
}

pub fn intern(text: &str) -> Arc<str> {
    RECENT.with_borrow_mut(|recent| {
        let slot = &mut recent[FxBuildHasher.hash_one(text) as usize % SLOTS];
        slot.take_if(|known| **known != *text);
        slot.get_or_insert_with(|| text.into()).clone()
    })
}
