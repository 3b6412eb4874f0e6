//! Whether an edit that has not been made yet would conflict with another worktree.

use anyhow::{Context, bail};

use crate::checkout::Checkout;
use crate::protocol::{CheckoutId, RepoPath};

/// Whether `path` would conflict with another worktree's if ours held `proposed`. It reads that one
/// file, so a hook can afford it.
pub fn would_conflict(
    ours: &Checkout,
    theirs: &CheckoutId,
    path: &RepoPath,
    proposed: &[u8],
) -> anyhow::Result<bool> {
    let theirs = ours
        .worktrees()
        .into_iter()
        .find(|other| other.id() == *theirs)
        .context("that worktree is not in this clone")?;
    let (our_head, their_head) = ours.head()?.zip(theirs.head()?).context("there is no commit yet")?;
    let shared = ours.merge_base(&our_head, &their_head)?.context("they share no history in this clone")?;
    let (base, other) = (ours.blob(&shared, path)?, theirs.read(path));
    if other.is_none() && theirs.absolute(path).symlink_metadata().is_ok() {
        bail!("{path} cannot be read in the other worktree");
    }
    // Work trees may have other line ends than commits do.
    let plain = |bytes: &[u8]| {
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        lines
            .flat_map(|line| line.strip_suffix(b"\r\n").map_or([line, b""], |text| [text, b"\n"]))
            .collect::<Vec<_>>()
            .concat()
    };
    let (proposed, base, other) =
        (Some(plain(proposed)), base.as_deref().map(plain), other.as_deref().map(plain));
    if other == base || other == proposed || proposed == base {
        return Ok(false);
    }
    if other.is_none() {
        return Ok(true);
    }
    let folder = tempfile::tempdir()?;
    let files = ["ours", "base", "theirs"].map(|name| folder.path().join(name));
    for (file, bytes) in files.iter().zip([proposed, base, other]) {
        std::fs::write(file, bytes.unwrap_or_default())?;
    }
    // The status counts conflicts up to 127, and is 255 for a binary file.
    let merged = ours.git(&["merge-file", "--quiet"]).args(files).output((0..=127).chain([255]))?;
    Ok(!merged.status.success())
}
