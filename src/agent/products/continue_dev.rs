//! Continue's editor extensions. They have no hooks, and load each JSON file of a folder as MCP servers.

use std::path::PathBuf;

use super::entries::*;
use super::{DEFAULTS, Integration, Setting, Source};

pub static CONTINUE: Integration = Integration {
    name: "continue",
    title: "Continue",
    folder,
    source: Source::ReadFrom("its source"),
    questions: &[ASKS_BEFORE_A_TOOL],
    server: Some(Setting {
        file: |scope| {
            scope.file(folder(), "mcpServers/agentmash-tui.json", ".continue/mcpServers/agentmash-tui.json")
        },
        part: server,
    }),
    ..DEFAULTS
};

fn folder() -> Option<PathBuf> {
    folder_in("CONTINUE_GLOBAL_DIR").or_else(|| in_home(".continue"))
}
