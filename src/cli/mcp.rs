//! `mcp`

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    super::block_on(crate::agent::mcp::serve())?;
    Ok(ExitCode::SUCCESS)
}
