//! The real program in a real pseudo-terminal.

#[path = "../support/mod.rs"]
mod support;
