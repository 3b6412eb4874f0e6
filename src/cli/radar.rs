//! `radar`

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use serde::Serialize;

use super::Misuse;
use crate::checkout::Checkout;
use crate::protocol::text::{counted, inert, listed};
use crate::protocol::{BreakKind, ContractChange, ContractSubject, RepoPath, SymbolName, UseSite};
use crate::radar::{self, Cache, Finding, Tip};

#[derive(clap::Args)]
pub struct Args {
    /// The branch, tag or commit that would merge [default: each other worktree, uncommitted work included]
    #[arg(long, value_name = "REF")]
    against: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// What breaks if one branch or worktree merges.
struct Merge {
    source: String,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Report<'a> {
    breaks: Vec<Break<'a>>,
    /// A break in the parts of these that do not parse is not seen.
    unparsed: &'a [RepoPath],
}

#[derive(Serialize)]
struct Break<'a> {
    symbol: &'a SymbolName,
    change: BreakKind,
    defined_in: &'a RepoPath,
    before: &'a str,
    after: Option<&'a str>,
    uses: &'a [UseSite],
    subject: ContractSubject,
    against: &'a str,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // Status 1 means that something breaks, so every error is status 2.
    let cache = Cache::default();
    let merges = merges(args.against.as_deref(), &cache).map_err(|error| Misuse(format!("{error:#}")))?;
    let unparsed = cache.unparsed();
    let text = if args.json { as_json(&merges, &unparsed)? } else { as_text(&merges, &unparsed) };
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(Misuse(error.to_string()).into()),
        _ => Ok(ExitCode::from(u8::from(merges.iter().any(|merge| !merge.findings.is_empty())))),
    }
}

fn merges(against: Option<&str>, cache: &Cache) -> anyhow::Result<Vec<Merge>> {
    let checkout =
        Checkout::discover(&std::env::current_dir()?).context("run this inside a git repository")?;
    checkout.require_git()?;
    let head =
        checkout.head()?.context("this checkout has no commit yet, so there is nothing to merge into")?;
    if let Some(name) = against {
        let tip = checkout
            .resolve(name)?
            .with_context(|| format!("`{name}` is not a branch, tag or commit here"))?;
        let base = checkout.merge_base(&head, &tip)?.with_context(|| {
            format!("`{name}` shares no history with this checkout; in a shallow clone, run `git fetch --unshallow`")
        })?;
        let findings = radar::breaks_on_merge(&checkout, &base, Tip::Commit(&tip), cache)?;
        return Ok(vec![Merge { source: name.into(), findings }]);
    }
    let mut merges = Vec::new();
    for other in checkout.worktrees().into_iter().filter(|other| *other != checkout) {
        let Some(tip) = other.head()? else { continue };
        let Some(base) = checkout.merge_base(&head, &tip)? else { continue };
        let findings =
            radar::breaks_on_merge(&checkout, &base, Tip::WorkTree(&other, &other.dirty()?), cache)?;
        merges.push(Merge { source: other.place().branch.unwrap_or_default().to_string(), findings });
    }
    Ok(merges)
}

fn as_json(merges: &[Merge], unparsed: &[RepoPath]) -> serde_json::Result<String> {
    let breaks = merges.iter().flat_map(|merge| {
        merge.findings.iter().map(|(change, uses)| Break {
            symbol: &change.symbol,
            change: change.change,
            defined_in: &change.defined_in,
            before: &change.before,
            after: change.after.as_deref(),
            uses,
            subject: change.search.subject,
            against: &merge.source,
        })
    });
    serde_json::to_string(&Report { breaks: breaks.collect(), unparsed })
}

fn as_text(merges: &[Merge], unparsed: &[RepoPath]) -> String {
    if merges.is_empty() {
        return "This repository has no other worktree. Name a branch with --against REF.".into();
    }
    let mut lines = Vec::new();
    for Merge { source, findings } in merges {
        match findings.iter().map(|(_, uses)| uses.len()).sum() {
            0 => lines.push(format!("No break found if {source} merges.")),
            count => lines.push(format!("Merging {source} breaks {} here.", counted(count, "use"))),
        }
        for (change, uses) in findings {
            lines.extend([String::new(), format!("  {}  in {}", headline(change), change.defined_in)]);
            lines.extend(uses.iter().map(|site| format!("    {}:{}", site.path, site.line)));
        }
        lines.extend((!findings.is_empty()).then(String::new));
    }
    if !unparsed.is_empty() {
        lines.push(format!("Not all of {} parses, so a break there may be missed.", listed(unparsed, 6)));
    }
    lines.iter().map(|line| inert(line)).collect::<Vec<_>>().join("\n").trim_end().into()
}

fn headline(change: &ContractChange) -> String {
    match &change.after {
        Some(after) => format!("{} → {after}", change.before),
        None => format!("{} is removed", change.before),
    }
}
