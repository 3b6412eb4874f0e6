//! Zed's own agent. It has no hooks, so it gets the MCP server alone.

use std::path::PathBuf;

use super::entries::*;
use super::{DEFAULTS, Integration, Setting};

pub static ZED: Integration = Integration {
    name: "zed",
    title: "Zed",
    folder,
    questions: &[ASKS_BEFORE_A_TOOL],
    server: Some(Setting {
        file: |scope| scope.file(folder(), "settings.json", ".zed/settings.json"),
        part: |launch| server_under("context_servers", launch),
    }),
    ..DEFAULTS
};

fn folder() -> Option<PathBuf> {
    in_config("zed")
}
