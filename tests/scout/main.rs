//! The scout, the digest and the demo, through the real binary, git and hooks.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod demo;
mod digest;
mod forecast;
mod hour;
mod one_folder;
#[cfg(target_os = "linux")]
mod questions;
mod radar;
mod remote;
mod room;
mod verdicts;
mod work_trees;
