//! A clone is known by its path, so a moved one comes back as another. This winds up what it left under the old one.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::shared::Shared;
use crate::client::dirs;
use crate::landing;
use crate::protocol::CloneId;
use crate::protocol::request::ReportForecast;

#[derive(PartialEq, Serialize, Deserialize)]
struct LastSeen {
    clone: CloneId,
    git_folder: PathBuf,
}

/// `inherit` hears the earlier id while the room still has its rows. False if the room could not be told, and so
/// this has to be called again.
pub fn follow(shared: &Shared, inherit: impl FnOnce(&CloneId)) -> bool {
    let (dirs, checkout) = (&shared.dirs, &shared.target.checkout);
    let file = dirs.state().join("last-seen").join(format!("{}.json", checkout.repository_id()));
    let now = LastSeen { clone: checkout.clone_id(), git_folder: checkout.common_dir().into() };
    match dirs::load::<LastSeen>(&file).ok().flatten() {
        Some(earlier) if earlier == now => return true,
        // While the old path is still there, this is a copy or a second mount.
        Some(LastSeen { clone, git_folder }) if !git_folder.exists() => {
            inherit(&clone);
            landing::follow_move(dirs, checkout, &clone);
            let developer = shared.target.developer.clone();
            if !shared.reporter.send(&ReportForecast { developer, clone, ..ReportForecast::default() }) {
                return false;
            }
        }
        Some(_) | None => {}
    }
    let _ = dirs::save(&file, &now);
    true
}
