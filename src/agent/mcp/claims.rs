//! Tools that announce planned work.

use schemars::JsonSchema;
use serde::Deserialize;

use super::awareness::on_branch;
use super::caller::Caller;
use super::tool::{Entry, PageNumber, Reply, Tool, ToolError, Within, listing};
use crate::protocol::request::{ClaimWork, Claimed, ReleaseClaims};
use crate::protocol::text::{counted, listed};
use crate::protocol::*;

const MAX_PATHS: usize = 50;
const MAX_SYMBOLS: usize = 100;

pub fn tools() -> Vec<Entry> {
    vec![Entry::of::<MakeClaim>(), Entry::of::<ReleaseClaim>(), Entry::of::<ListClaims>()]
}

fn paths(caller: &Caller, paths: &[String]) -> Result<Vec<RepoPath>, ToolError> {
    if !(1..=MAX_PATHS).contains(&paths.len()) {
        return Err(ToolError::Invalid(format!("`paths` must have from 1 to {MAX_PATHS} entries")));
    }
    paths.iter().map(|path| caller.path("paths", path)).collect()
}

fn describe(claim: &Claim, owner: &str, now: Timestamp) -> String {
    let symbols =
        if claim.symbols.is_empty() { String::new() } else { format!(" ({})", listed(&claim.symbols, 10)) };
    let end = if claim.until_merged {
        "until merged".into()
    } else {
        format!("for another {}", short_age(claim.expires.since(now)))
    };
    let (paths, branch) = (listed(&claim.paths, 10), on_branch(claim.branch.as_ref()));
    format!("{}: {owner}{branch} claims {paths}{symbols} {end}. Task: \"{}\".", claim.id, claim.task)
}

/// Announces files or folders that you plan to change, so that other agents hear of it first. It locks nothing.
#[derive(Deserialize, JsonSchema)]
struct MakeClaim {
    task: String,
    paths: Vec<String>,
    symbols: Option<Vec<String>>,
    /// Default 120
    ttl_minutes: Option<Within<5, 480>>,
    /// Last until your branch merges. Default true
    until_merged: Option<bool>,
}

impl Tool for MakeClaim {
    const NAME: &str = "claim_work";
    const READ_ONLY: bool = false;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        if !(3..=300).contains(&self.task.trim().chars().count()) {
            return Err(ToolError::Invalid("`task` must have from 3 to 300 characters".into()));
        }
        let symbols = self.symbols.unwrap_or_default();
        if symbols.len() > MAX_SYMBOLS {
            return Err(ToolError::Invalid(format!("`symbols` must have at most {MAX_SYMBOLS} entries")));
        }
        let request = ClaimWork {
            actor: caller.actor.clone(),
            task: self.task,
            paths: paths(caller, &self.paths)?,
            symbols: symbols.into_iter().map(SymbolName::from).collect(),
            ttl_minutes: self.ttl_minutes.map(|minutes| minutes.0),
            until_merged: self.until_merged.unwrap_or(true),
        };
        let Claimed { claim, overlaps, renewed } = caller.ask(&request).await?;
        if !claim.until_merged {
            caller.release_on_exit(claim.id.clone());
        }
        let verb = if renewed.is_some() { "Renewed" } else { "Claimed" };
        let made = text::inert(&format!("{verb}. {}", describe(&claim, "your session", claim.created)));
        let others = overlaps
            .iter()
            .map(|ClaimOverlap { claim, .. }| describe(claim, &claim.developer, Timestamp::now()));
        let heading = format!(
            "{made}\nIt overlaps these claims; tell your person before you go on (list_claims has them all):"
        );
        Ok(Reply::Text(listing(
            &heading,
            others.collect(),
            None,
            &format!("{made}\nNo other claim overlaps it."),
        )))
    }
}

/// Releases one claim, your claims inside some paths, or with no argument all of this session's.
#[derive(Deserialize, JsonSchema)]
struct ReleaseClaim {
    claim_id: Option<String>,
    paths: Option<Vec<String>>,
}

impl Tool for ReleaseClaim {
    const NAME: &str = "release_claim";
    const READ_ONLY: bool = false;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let request = ReleaseClaims {
            actor: caller.actor.clone(),
            claim: self.claim_id.map(ClaimId::from),
            paths: self.paths.map(|given| paths(caller, &given)).transpose()?.unwrap_or_default(),
            all: true,
        };
        Ok(Reply::Text(match caller.ask(&request).await?.claims.len() {
            0 => "There was no such claim of yours left to release.".into(),
            count => format!("Released {}.", counted(count, "claim")),
        }))
    }
}

/// Lists what other agents have said that they plan to change.
#[derive(Deserialize, JsonSchema)]
struct ListClaims {
    include_self: Option<bool>,
    page: PageNumber,
}

impl Tool for ListClaims {
    const NAME: &str = "list_claims";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let me = caller.me().await?;
        let room = caller.client.snapshot().await?;
        let owner = |claim: &Claim| match room.rows.agents.get(&claim.agent) {
            Some(agent) => room.rows.name_of(&agent.id),
            None => claim.developer.to_string(),
        };
        let wanted = room
            .rows
            .claims
            .values()
            .filter(|claim| self.include_self == Some(true) || !me.is(&claim.agent, &claim.developer));
        let entries = wanted.map(|claim| describe(claim, &owner(claim), room.now)).collect();
        Ok(Reply::Text(listing(
            "Live claims:",
            entries,
            self.page,
            "The room answered: no other agent has a claim.",
        )))
    }
}
