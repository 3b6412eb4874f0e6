use std::process::ExitCode;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {}

pub fn run(_args: Args, _room: &super::RoomFlags) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this command is not available yet")
}
