//! The registry as the table that `init --list` prints and the manual shows.

use super::{ALL, Ability, Integration, Source};

/// In Markdown.
pub fn table() -> String {
    let heading =
        ["Agent", "`--agent`", "Edits", "The model hears", "Notes to you", "Woken", "MCP", "Checked"];
    let rows = [heading.map(String::from), heading.map(|_| "---".into())]
        .into_iter()
        .chain(ALL.iter().map(|agent| row(agent)));
    rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
}

fn row(agent: &Integration) -> [String; 8] {
    let can = |ability| agent.abilities.contains(&ability);
    let yes = |is_so| if is_so { "Yes" } else { "No" };
    let edits = match (can(Ability::Gate), can(Ability::Commits)) {
        (true, _) => "Gated",
        (false, true) => "At commit",
        (false, false) => "Seen on disk",
    };
    let hears = match (can(Ability::HearsAtPrompts), can(Ability::HearsAfterTools)) {
        (true, true) => "Prompts, tools",
        (true, false) => "Prompts",
        (false, true) => "Tools",
        (false, false) if agent.server.is_some() => "MCP answers",
        (false, false) => "Nothing",
    };
    let checked = match agent.source {
        Source::TestedWith(versions) => format!("Run: {versions}"),
        Source::ReadFrom(source) => format!("Not run: from {source}"),
    };
    let (notes, woken, mcp) =
        (yes(can(Ability::ShowsNotes)), yes(can(Ability::Wakes)), yes(agent.server.is_some()));
    [agent.title, &format!("`{agent}`"), edits, hears, notes, woken, mcp, &checked].map(String::from)
}
