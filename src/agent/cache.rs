//! Earlier text of files, by content hash, so that an agent can be shown what changed. It stays on
//! this machine, in files of mode 0600, and may be deleted at any time.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::client::{Dirs, dirs};
use crate::kept::{Store, may_copy};
use crate::protocol::RepoPath;
use crate::protocol::{ContentHash, short_digest};

const MAX_TEXT_BYTES: usize = 1 << 20;
const LIMITS: Limits = Limits { files: 2_000, bytes: 64 << 20, age: Duration::from_hours(72) };

struct Limits {
    files: usize,
    bytes: u64,
    age: Duration,
}

/// Keeps `bytes`, the text of `path` whose hash is `hash`, unless they are secret, binary or huge.
pub fn put(dirs: &Dirs, path: &RepoPath, hash: &ContentHash, bytes: &[u8]) {
    let file = texts(dirs).join(&**hash);
    if bytes.len() > MAX_TEXT_BYTES || memchr::memchr(0, bytes).is_some() || !may_copy(path, bytes) {
        return;
    }
    let is_kept = fs::File::open(&file).and_then(|kept| kept.set_modified(SystemTime::now())).is_ok();
    // Hashes are evenly spread, so one write in 64 pays for the trimming, with no counter to keep.
    if !is_kept && dirs::write_private(&file, bytes).is_ok() && &**hash < "04" {
        trim_all(dirs);
    }
}

/// Removes what is too old, or beyond the limits.
pub fn trim_all(dirs: &Dirs) {
    trim(&texts(dirs), &LIMITS);
    trim(&notes(dirs), &LIMITS);
}

/// From here, or from the kept versions.
pub fn get(dirs: &Dirs, hash: &ContentHash) -> Option<Vec<u8>> {
    // The hash may come from a room, so it must not be able to name any other file.
    if !hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    let cached = fs::read(texts(dirs).join(&**hash)).ok().filter(|bytes| ContentHash::of(bytes) == *hash);
    cached.or_else(|| Store::of(dirs).text(hash))
}

/// Where one hook leaves something for a later one that knows the same `key`.
pub(super) fn note_file(dirs: &Dirs, kind: &str, key: &[&str]) -> PathBuf {
    notes(dirs).join(format!("{}.{kind}", short_digest(key.join("\0").as_bytes())))
}

/// Every note of one kind.
pub(super) fn note_files(dirs: &Dirs, kind: &'static str) -> impl Iterator<Item = PathBuf> {
    dirs::files_in(&notes(dirs), kind)
}

fn texts(dirs: &Dirs) -> PathBuf {
    dirs.cache().join("texts")
}

fn notes(dirs: &Dirs) -> PathBuf {
    dirs.cache().join("notes")
}

/// Removes the files that were used longest ago, until the rest are within `limits`.
fn trim(folder: &Path, limits: &Limits) {
    let describe = |entry: fs::DirEntry| {
        let about = entry.metadata().ok()?;
        Some((about.modified().ok()?.elapsed().unwrap_or_default(), about.len(), entry.path()))
    };
    let mut files: Vec<_> = dirs::entries_of(folder).filter_map(describe).collect();
    files.sort();
    let mut bytes = 0;
    for (index, (age, size, file)) in files.into_iter().enumerate() {
        bytes += size;
        if index >= limits.files || bytes > limits.bytes || age > limits.age {
            let _ = fs::remove_file(file);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn text_comes_back_by_its_hash_and_nothing_else_does() {
        let home = tempfile::tempdir().unwrap();
        let dirs = Dirs::under(home.path());
        let hash = ContentHash::of(b"text");
        let [source, secret] = ["a.ts", ".env.production"].map(|path| path.parse().unwrap());
        put(&dirs, &secret, &hash, b"text");
        assert_eq!(get(&dirs, &hash), None);
        put(&dirs, &source, &hash, b"text");
        put(&dirs, &source, &ContentHash::of(b"\0"), b"\0");
        assert_eq!(get(&dirs, &hash).unwrap(), b"text");
        assert_eq!(get(&dirs, &ContentHash::of(b"\0")), None);
        assert_eq!(get(&dirs, &format!("../texts/{hash}").into()), None);

        let file = texts(&dirs).join(&*hash);
        assert_eq!(fs::metadata(&file).unwrap().mode() & 0o777, 0o600);
        fs::write(file, "cut sh").unwrap();
        assert_eq!(get(&dirs, &hash), None);
    }

    #[test]
    fn each_limit_drops_the_oldest_files() {
        let age = Duration::from_mins(150);
        for limits in [Limits { files: 2, ..LIMITS }, Limits { bytes: 9, ..LIMITS }, Limits { age, ..LIMITS }]
        {
            let folder = tempfile::tempdir().unwrap();
            let file = |hours: u64| folder.path().join(hours.to_string());
            for hours in 1..=4 {
                fs::write(file(hours), "text").unwrap();
                let modified = SystemTime::now() - Duration::from_hours(hours);
                fs::File::open(file(hours)).unwrap().set_modified(modified).unwrap();
            }
            trim(folder.path(), &limits);
            assert_eq!([1, 2, 3, 4].map(|hours| file(hours).exists()), [true, true, false, false]);
        }
    }
}
