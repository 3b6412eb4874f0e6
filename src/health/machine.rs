//! What this machine must provide: git, a disk that takes writes, and the scout.

use std::path::Path;

use super::{Checkup, Findings, Grade};
use crate::client::{Switches, background, find};
use crate::kept;
use crate::machine::dirs;

/// With less than this free, the next commit of the database or the next kept file may fail.
const LEAST_FREE_BYTES: u64 = 4 << 20;

pub fn check(findings: &mut Findings, Checkup { dirs, checkout, in_room, .. }: Checkup) {
    let Some(checkout) = checkout else { return };
    match checkout.require_git().and_then(|()| crate::forecast::git_too_old(checkout)) {
        Ok(None) if in_room.lacks_base => findings.add(
            Grade::Problem,
            "Base",
            "there is no base branch, so conflicts between branches are not seen: name one with `agentmash-tui room settings --base BRANCH`",
        ),
        Ok(None) => findings.add(Grade::Fine, "Git", "it reads this repository"),
        Ok(Some(why)) => {
            findings.add(
                Grade::Problem,
                "Git",
                format!("{why}, so conflicts between branches are not seen: upgrade git"),
            );
        }
        Err(error) => {
            let unseen = "so branches and hand edits are not seen: mend that until `git status` works here";
            findings.add(Grade::Problem, "Git", format!("{error}, {unseen}"));
        }
    }
    let unwritable = |folder| Some((dirs.short_path(folder), require_space(folder).err()?));
    if let Some((folder, error)) = [dirs.state(), dirs.cache()].into_iter().find_map(unwritable) {
        let cause = error.root_cause();
        let message = format!(
            "{folder} cannot be written ({cause}), so edits go unchecked and work is not kept: free some space, or mend its permissions"
        );
        findings.add(Grade::Problem, "Disk", message);
    } else if let Some(problem) = kept::problem(dirs) {
        findings.add(
            Grade::Problem,
            "Kept work",
            format!("{problem}: commit what matters, and see `agentmash-tui restore`"),
        );
    }
    // With no agent at work it leaves by itself, and that is no fault.
    let is_wanted = in_room.has_agents
        && find::for_agent(dirs, checkout).is_some()
        && !Switches::load(Some(checkout)).disabled;
    if is_wanted && !background::is_running(dirs) {
        let log = dirs.short_path(&background::log_file(dirs));
        let message = format!(
            "it is not running, so conflicts, hand edits and dead agents are not seen: any hook starts it, and so does `agentmash-tui init`; if not, see {log}"
        );
        findings.add(Grade::Problem, "Scout", message);
    }
}

fn require_space(folder: &Path) -> anyhow::Result<()> {
    dirs::create_private_dir(folder)?;
    dirs::try_writing(folder)?;
    let space = rustix::fs::statvfs(folder)?;
    // A file system that gives no size at all is not a full one.
    anyhow::ensure!(
        space.f_blocks == 0 || space.f_bavail.saturating_mul(space.f_frsize) >= LEAST_FREE_BYTES,
        "the disk is full"
    );
    Ok(())
}
