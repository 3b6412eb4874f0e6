//! `mcp`, driven over stdio against real rooms.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod fleet;
mod room_tools;
mod sdk;
mod session;
#[path = "../support/mod.rs"]
mod support;
mod unknown;

use std::path::PathBuf;

use support::Sandbox;

const USER: &str = "export function createUser(name: string) {\n  return { name };\n}\n";
const SIGNUP: &str = "import { createUser } from './user';\n\nexport const signUp = () => createUser('a');\n";

/// A repository that is connected to its local room.
fn shop(sandbox: &Sandbox) -> PathBuf {
    let repo = sandbox.repo("shop", &[("src/user.ts", USER), ("src/signup.ts", SIGNUP)]);
    sandbox.run(&repo, &["init", "--agent", "claude"]);
    repo
}
