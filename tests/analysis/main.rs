//! The `symbols` and `radar` commands, on real repositories.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod command;
mod csharp;
mod fixture;
mod java;
mod modules;
mod sql;
mod symbols;
mod test_data;
mod typescript;
