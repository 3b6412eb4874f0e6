//! Whether an agent need wait for a large file to be parsed. Most edits and reads meet nobody.

use aho_corasick::AhoCorasick;

use super::context::HookContext;
use crate::code::Language;
use crate::protocol::RepoPath;
use crate::protocol::request::{Nearby, Request, WhatIsNear};

/// Less than this is parsed sooner than the room can be asked about it.
const WORTH_ASKING: usize = 8 << 10;

/// Whether these texts are costly to parse, and the room has no use for their names just now.
/// Only a room on this machine answers fast enough to be worth asking.
pub async fn can_skip_parsing(context: &HookContext, texts: &[(&RepoPath, &[u8])]) -> bool {
    let connection = &context.connection;
    let is_large = texts.iter().map(|(path, text)| Language::parsing_cost(path, text.len())).sum::<usize>()
        >= WORTH_ASKING;
    if !is_large || !connection.address().is_local() || connection.is_paused() {
        return false;
    }
    let mut paths: Vec<RepoPath> = texts.iter().map(|(path, _)| (*path).clone()).collect();
    paths.dedup();
    let (request, timeout) =
        (WhatIsNear { actor: context.actor.clone(), paths }, connection.switches.timeout);
    match connection.attempt(WhatIsNear::OP, timeout, connection.client.ask(&request, timeout)).await {
        Ok(Nearby::OnlyNames(names)) => AhoCorasick::new(names.iter().map(|name| name.as_bytes()))
            .is_ok_and(|names| !texts.iter().any(|(_, text)| has_a_whole_word(text, &names))),
        Ok(Nearby::Something) | Err(_) => false,
    }
}

fn has_a_whole_word(text: &[u8], words: &AhoCorasick) -> bool {
    let is_in_a_word =
        |at: usize| text.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    words
        .find_overlapping_iter(text)
        .any(|found| !is_in_a_word(found.start().wrapping_sub(1)) && !is_in_a_word(found.end()))
}
