//! `branches`

use std::process::ExitCode;

use super::Misuse;
use super::project::{BaseFlag, print, print_json};
use super::table::table;
use crate::landing::{BranchRow, Overview, PairRow};
use crate::protocol::Merge;
use crate::protocol::text::{counted, listed};

const SHOWN_PATHS: usize = 6;

#[derive(clap::Args)]
#[command(
    after_help = "Exits 0 if all merges, 1 for a conflict or a break, and 2 if something could not be tried."
)]
pub struct Args {
    #[command(flatten)]
    base: BaseFlag,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // Status 1 means that something conflicts, so every error is status 2.
    show(&args).map_err(|error| Misuse(format!("{error:#}")).into())
}

fn show(args: &Args) -> anyhow::Result<ExitCode> {
    let here = args.base.open()?;
    here.warn_if_unasked();
    let overview = here.project.overview(crate::scout::ask)?;
    if args.json {
        print_json(&overview)?
    } else {
        print(lines(&overview))?
    }
    Ok(ExitCode::from(match overview.worst() {
        Merge::Clean => 0,
        Merge::Conflict | Merge::Breaks => 1,
        Merge::Unknown => 2,
    }))
}

fn lines(overview: &Overview) -> Vec<String> {
    let Some(base) = &overview.base else {
        let problem = |row: &BranchRow| {
            format!("{} could not be tried: {}.", row.name, row.problem.as_deref().unwrap_or_default())
        };
        return overview.branches.iter().map(problem).collect();
    };
    if overview.branches.is_empty() {
        return vec![format!("There is no branch or worktree but {base}, which is the base.")];
    }
    let mut lines = vec![format!("Branches, against {base}")];
    lines.extend(table(overview.branches.iter().map(branch_cells)));
    lines.push(String::new());
    let troubled: Vec<Vec<String>> =
        overview.pairs.iter().filter(|pair| pair.merge != Merge::Clean).map(pair_cells).collect();
    if troubled.is_empty() {
        lines.push("Nothing conflicts, and no break was found.".into());
    } else {
        lines.push("If they are merged".into());
        lines.extend(table(troubled));
    }
    if !overview.order.is_empty() {
        lines.extend([String::new(), "Suggested order".into()]);
        let cells = |(branch, place): (_, usize)| {
            vec![format!("{place}. {branch}"), overview.reasons.get(branch).cloned().unwrap_or_default()]
        };
        lines.extend(table(overview.order.iter().zip(1..).map(cells)));
    }
    lines
}

fn branch_cells(row: &BranchRow) -> Vec<String> {
    let some = |count: usize, text: String| if count > 0 { text } else { String::new() };
    vec![
        row.name.to_string(),
        row.state.to_string(),
        some(row.files, counted(row.files, "file")),
        some(row.ahead as usize, format!("{} ahead", row.ahead)),
        some(row.behind as usize, format!("{} behind", row.behind)),
        some(row.uncommitted, format!("{} uncommitted", row.uncommitted)),
        if row.path.is_some() { row.agents.join(", ") } else { "no worktree".into() },
    ]
}

fn pair_cells(pair: &PairRow) -> Vec<String> {
    let path =
        |path| if pair.generated.contains(path) { format!("{path} (generated)") } else { path.to_string() };
    let uses = pair.breaks.iter().flat_map(|found| {
        found.uses.iter().map(|site| format!("{} at {}:{}", found.symbol, site.path, site.line))
    });
    let parts = [
        listed(pair.paths.iter().map(path), SHOWN_PATHS),
        listed(uses, SHOWN_PATHS),
        pair.reason.clone().unwrap_or_default(),
    ];
    let detail: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    let stale = if pair.stale { " (stale)" } else { "" };
    let other = if pair.a == pair.b { "its upstream" } else { &pair.b };
    vec![pair.merge.to_string(), format!("{} + {other}{stale}", pair.a), detail.join("; ")]
}
