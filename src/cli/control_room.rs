//! The bare command: the control room of the repository that you are in.

use std::process::ExitCode;

use super::{Opened, RoomFlags};
use crate::tui;
pub use crate::tui::Look as Args;

pub fn run(look: Args, flags: &RoomFlags) -> anyhow::Result<ExitCode> {
    let Opened { dirs, checkout, found } = flags.open()?;
    tui::run(tui::Options { dirs, found, checkout, look, demo: false })?;
    Ok(ExitCode::SUCCESS)
}
