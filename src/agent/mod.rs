//! What runs beside an agent: its hooks, their set-up, and the MCP server.

pub mod advice;
pub mod cache;
pub mod failures;
pub mod hook;
pub mod install;
pub mod mcp;
