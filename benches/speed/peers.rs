//! The programs that ours is measured against.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::Sandbox;

const CLASH: &str = "clash-sh@0.2.0";

pub const NODE: &str = "`node -e 0`";

/// Where downloads are kept between runs.
pub fn cache(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// The floor of any hook written for Node.js.
pub fn node(sandbox: &Sandbox) -> Command {
    sandbox.program("node", &sandbox.home(), &["-e", "0"])
}

/// Clash, built on first use.
pub fn clash(sandbox: &Sandbox, folder: &Path, args: &[&str]) -> Command {
    let root = cache("clash");
    let program = root.join("bin/clash");
    if !program.exists() {
        let mut install = Command::new(env!("CARGO"));
        assert!(install.args(["install", "--locked", CLASH, "--root"]).arg(root).status().unwrap().success());
    }
    sandbox.program(program.to_str().unwrap(), folder, args)
}
