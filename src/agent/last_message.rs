//! The end of what an agent last said, for the control room. It stays on this machine, in private files.

use std::path::PathBuf;

use super::cache;
use crate::client::{Dirs, dirs};
use crate::protocol::{SessionId, secrets};

const MAX_CHARS: usize = 4_000;

pub fn read(dirs: &Dirs, session: &SessionId) -> Option<String> {
    std::fs::read_to_string(file(dirs, session)).ok()
}

/// Secrets are masked before the text is cut, so that none is cut in two.
pub(super) fn keep(dirs: &Dirs, session: &SessionId, message: &str) {
    let masked = secrets::mask(last_chars(message.trim(), MAX_CHARS * 4));
    let _ = dirs::write_private(&file(dirs, session), last_chars(&masked, MAX_CHARS).as_bytes());
}

pub(super) fn forget(dirs: &Dirs, session: &SessionId) {
    let _ = std::fs::remove_file(file(dirs, session));
}

fn last_chars(text: &str, count: usize) -> &str {
    text.char_indices().rev().nth(count - 1).map_or(text, |(start, _)| &text[start..])
}

fn file(dirs: &Dirs, session: &SessionId) -> PathBuf {
    cache::note_file(dirs, "said", &[session])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_long_message_is_kept_without_its_secrets() {
        let home = tempfile::tempdir().unwrap();
        let (dirs, session) = (Dirs::under(home.path()), "s".into());
        keep(
            &dirs,
            &session,
            &format!("{}\nI used password=hunter2hunter2 there.\nDone.", "é ".repeat(9_000)),
        );
        let kept = read(&dirs, &session).unwrap();
        assert!(kept.ends_with(" there.\nDone.") && !kept.contains("hunter2"), "{kept}");
        assert_eq!(kept.chars().count(), MAX_CHARS);
        forget(&dirs, &session);
        assert_eq!(read(&dirs, &session), None);
    }
}
