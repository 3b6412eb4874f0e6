//! Reading the lines that the changes pane shows, from this machine's checkouts and kept versions.

use std::time::Duration;

use crate::agent::cache;
use crate::checkout::Checkout;
use crate::client::Dirs;
use crate::forecast;
use crate::kept::Store;
use crate::protocol::ContentHash;
use crate::tui::app::changes::{Comparison, DiffLine, Source, diff_lines};

/// `worktrees` has each source's own, where that is on this machine. `here` is the open repository.
pub fn compare(
    dirs: &Dirs,
    here: Option<&Checkout>,
    sources: &[Source],
    worktrees: &[Option<Checkout>],
) -> Comparison {
    let conflict = |(index, pair): (usize, &[Source])| {
        let (a, b) = pair[0]
            .checkout
            .as_ref()
            .zip(pair[1].checkout.as_ref())
            .filter(|_| pair[0].conflicts_with_next)?;
        let repository = worktrees[index].as_ref().or(worktrees[index + 1].as_ref()).or(here)?;
        // Without hunks each side's own diff shows, or why it cannot.
        let hunks = forecast::hunks(repository, dirs.cache(), a, b, &pair[0].path).ok()?;
        (!hunks.is_empty()).then_some((index, hunks))
    };
    let hunks = sources.windows(2).enumerate().filter_map(conflict).collect();
    let sides = sources
        .iter()
        .zip(worktrees)
        .map(|(source, worktree)| diff(dirs, source, worktree.as_ref()).map_err(Into::into));
    Comparison { sides: sides.collect(), hunks }
}

fn diff(dirs: &Dirs, source: &Source, worktree: Option<&Checkout>) -> Result<Vec<DiffLine>, &'static str> {
    if let Some(loss) = &source.lost {
        let files = Store::of(dirs)
            .files_of(loss)
            .map_err(|_| "It is kept only on the machine where it was written.")?;
        let texts = files.picture(&loss.id, &source.path).map_err(|_| "Its text is no longer kept.")?;
        let [before, after] = texts.each_ref().map(|text| String::from_utf8_lossy(text));
        return if after.contains('\0') {
            Err("It is not a text file.")
        } else {
            Ok(diff_lines(&before, &after, None))
        };
    }
    let Some(worktree) = worktree else {
        let sent = source
            .streamed
            .as_ref()
            .ok_or("This checkout is not on this machine, and code does not travel through the room.")?;
        return Ok(diff_lines(&sent.before, &sent.after, None));
    };
    let file =
        worktree.diff_of(&source.path).map_err(|_| "Git could not read it: run `agentmash-tui doctor`.")?;
    let file = file.ok_or("It is not a text file, or it is too large.")?;
    if let Some(proposed) = source.proposed.as_ref().and_then(|hash| awaited_text(dirs, hash)) {
        return Ok(diff_lines(&file.after, &proposed, source.line));
    }
    let earlier = source.since.as_ref().and_then(|hash| text(dirs, hash));
    let lines = diff_lines(earlier.as_deref().unwrap_or(&file.before), &file.after, source.line);
    if lines.is_empty() { Err("The file is as it was when this branch began.") } else { Ok(lines) }
}

fn text(dirs: &Dirs, hash: &ContentHash) -> Option<String> {
    String::from_utf8(cache::get(dirs, hash)?).ok()
}

/// A hook keeps its edit's text once the room has told it to wait, and the feed can be quicker.
fn awaited_text(dirs: &Dirs, hash: &ContentHash) -> Option<String> {
    [0, 50, 150, 400].into_iter().find_map(|pause| {
        std::thread::sleep(Duration::from_millis(pause));
        text(dirs, hash)
    })
}
