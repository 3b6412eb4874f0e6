//! `doctor`: prints every check of health, and how to mend what fails.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use super::{RoomFlags, block_on};
use crate::checkout::Checkout;
use crate::client::{Dirs, find};
use crate::health::{Checkup, Finding, Grade};
use crate::protocol::text::inert;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {}

pub fn run(_args: Args, flags: &RoomFlags) -> anyhow::Result<ExitCode> {
    let dirs = Dirs::from_env()?;
    let checkout = Checkout::discover(Path::new("."));
    let found = find::for_person(&dirs, flags.url.as_deref(), flags.room.as_deref(), checkout.as_ref());
    let (address, first) = match &found {
        Err(error) => (None, Some((Grade::Problem, format!("{error:#}")))),
        Ok(found) => match (found.unanswered(), found.proposal.as_ref().filter(|_| found.connected)) {
            (Some(proposal), _) => (None, Some((Grade::Problem, format!("not connected, as {proposal}")))),
            (None, changed) => {
                (Some(&found.address), changed.map(|proposal| (Grade::Note, proposal.to_string())))
            }
        },
    };
    let first = first.map(|(grade, message)| Finding { grade, subject: "Room", message: inert(&message) });
    let checkup = Checkup { dirs: &dirs, checkout: checkout.as_ref(), address, in_room: Default::default() };
    let (out, mut is_well) = (&mut std::io::stdout().lock(), true);
    for Finding { grade, subject, message } in
        first.into_iter().chain(block_on(async { Ok(checkup.everything().await) })?)
    {
        let label = match grade {
            Grade::Fine => "ok",
            Grade::Note => "note",
            Grade::Unfinished | Grade::Problem => "FAULT",
        };
        is_well &= matches!(grade, Grade::Fine | Grade::Note);
        writeln!(out, "{label:<6} {subject:<12} {message}")?;
    }
    Ok(ExitCode::from(u8::from(!is_well)))
}
