//! The bare command: the control room of the repository that you are in.

use std::path::Path;
use std::process::ExitCode;

use crate::checkout::Checkout;
use crate::client::{Dirs, find};
use crate::tui;

pub use crate::tui::Look as Args;

pub fn run(look: Args, flags: &super::RoomFlags) -> anyhow::Result<ExitCode> {
    let dirs = Dirs::from_env()?;
    let checkout = Checkout::discover(Path::new("."));
    let found = find::for_person(&dirs, flags.url.as_deref(), flags.room.as_deref(), checkout.as_ref())?;
    tui::run(tui::Options { dirs, found, checkout, look, demo: false })?;
    Ok(ExitCode::SUCCESS)
}
