//! Declaring work, and seeing what others have declared.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::kinds::DeclaredKind;
use super::shapes;
use crate::agent::mcp::caller::Caller;
use crate::agent::mcp::tool::{Entry, PageNumber, Reply, Tool, ToolError, page_of};
use crate::client::Snapshot;
use crate::protocol::request::{DeclaredWork, Identity, PublishIntent, Rival};
use crate::protocol::*;

const RECENT_EPISODES: usize = 10;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::of::<Publish>(),
        Entry::of::<Preflight>(),
        Entry::of::<Status>(),
        Entry::of::<BranchContext>(),
    ]
}

pub fn declared(
    caller: &Caller,
    touched: &[String],
    intent: DeclaredKind,
    assignment: Option<String>,
) -> DeclaredWork {
    let (kind, destructive) = intent.effect();
    DeclaredWork {
        actor: caller.actor.clone(),
        branch: caller.branch.clone(),
        touched: touched.iter().map(|symbol| symbol.as_str().into()).collect(),
        purpose: intent.0,
        kind,
        destructive,
        assignment: assignment.filter(|_| caller.shares_hints),
    }
}

async fn publish(caller: &Caller, work: DeclaredWork, preflight: bool) -> Result<Reply, ToolError> {
    let touched = work.touched.clone();
    let answer = caller.ask(&PublishIntent { work, preflight }).await?;
    let conflict = |rival: &Rival| {
        let mut conflict = shapes::intent(&rival.intent, &rival.other);
        conflict["shared"] = json!(rival.shared);
        conflict["conflict_class"] = json!(rival.class);
        conflict
    };
    let dispute = answer.rivals.iter().find(|rival| rival.class == Class::C);
    let is_leased = answer
        .leases
        .iter()
        .any(|(holder, lease)| holder.id != answer.you.id && lease.state == LeaseState::Granted);
    let advice = match dispute {
        _ if is_leased => {
            "Another agent holds a lease here, so your edit would be refused. Acquire one to wait in line."
        }
        Some(_) => "Editing these symbols now would escalate to a person. Work on the others first.",
        None if answer.rivals.is_empty() => "clear",
        None => "Another agent works on these symbols. Read them again just before you edit.",
    };
    Ok(Reply::Json(json!({
        "you": shapes::agent_id(&answer.you),
        "intent_id": answer.intent,
        "impact_preview": shapes::impact(caller.dependents(&touched).await.as_deref()),
        "active_conflicts": answer.rivals.iter().map(conflict).collect::<Vec<_>>(),
        "leases": answer.leases.iter().map(|(holder, lease)| shapes::lease_of(lease, holder)).collect::<Vec<_>>(),
        "standing_decisions": answer.standing.iter().map(shapes::standing).collect::<Vec<_>>(),
        "coordination": {
            "would_escalate": dispute.is_some(),
            "suggested_partition": dispute.map(|rival| json!({ "symbols": rival.shared, "owner": shapes::agent_id(&rival.other) })),
            "advice": advice,
        },
    })))
}

/// Declares the symbols that you are about to change, and gives their users and other agents' conflicting intents. It lapses after
/// 120 s of silence. In all fleet tools, repo_id, agent_id and branch default to your own: leave them out.
#[derive(Deserialize, JsonSchema)]
struct Publish {
    /// name, module::name or path::name. Empty withdraws your intents
    touched: Vec<String>,
    /// One of {"refactor":{"pattern":"change_signature|move_symbol|rename_symbol|extract_function|…"}}, {"cleanup":{"kind":"dead_code|format_only|…"}}, {"feature_add":{"surface":"new_symbol|new_field|…"}}, {"bug_fix":{"defect":"logic_error|…"}}, {"performance":{"axis":"latency|…"}}, {"security_fix":{"severity":"high|…"}}, {"test_add":{"covers":[]}}, "docs_only", "exploratory"
    intent: DeclaredKind,
    /// Your task, in plain words
    assignment: Option<String>,
}

impl Tool for Publish {
    const NAME: &str = "fleet_publish_intent";
    const READ_ONLY: bool = false;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        publish(caller, declared(caller, &self.touched, self.intent, self.assignment), false).await
    }
}

/// Like fleet_publish_intent, but stores nothing. Also gives leases and standing decisions on the symbols.
#[derive(Deserialize, JsonSchema)]
struct Preflight {
    touched: Vec<String>,
    intent: Option<DeclaredKind>,
}

impl Tool for Preflight {
    const NAME: &str = "fleet_preflight";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let intent = self.intent.unwrap_or_else(DeclaredKind::exploratory);
        publish(caller, declared(caller, &self.touched, intent, None), true).await
    }
}

/// Counts the room's live intents, active agents and pending escalations.
#[derive(Deserialize, JsonSchema)]
struct Status {}

impl Tool for Status {
    const NAME: &str = "fleet_status";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let Identity { you, pool } = caller.identify().await?;
        let Snapshot { rows, .. } = caller.client.snapshot().await?;
        let counts = |other: &Pool| caller.branch.is_none() || rows.pools_meet(&pool, other);
        Ok(Reply::Json(json!({
            "you": shapes::agent_id(&you),
            "live_intents": rows.intents.values().filter(|intent| intent.is_live() && counts(&intent.pool)).count(),
            "active_agents": rows.agents.values().filter(|agent| agent.is_in_turn() && !agent.product.is_pseudo()).count(),
            "pending_escalations": rows.escalations.values().filter(|case| case.is_open() && counts(&case.pool)).count(),
            "mediator_mode": if rows.settings.mode == Mode::Advise { "advisory" } else { rows.settings.mode.as_str() },
        })))
    }
}

/// Gives your peers' live intents, pending escalations and recent episodes. Call it when you start, and after idling.
#[derive(Deserialize, JsonSchema)]
struct BranchContext {
    page: PageNumber,
}

impl Tool for BranchContext {
    const NAME: &str = "fleet_branch_context";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let Identity { you, pool } = caller.identify().await?;
        let Snapshot { rows, now, seq, .. } = caller.client.snapshot().await?;
        let is_a_peers = |intent: &&Intent| {
            intent.is_live() && intent.agent != you.id && rows.pools_meet(&pool, &intent.pool)
        };
        let (intents, next_page) = page_of(rows.intents.values().filter(is_a_peers).collect(), self.page);
        let pending =
            rows.escalations.values().filter(|case| case.is_open() && rows.pools_meet(&pool, &case.pool));
        let episodes =
            rows.events.iter().rev().filter(|event| event.class.is_some() && event.agent != you.id);
        let episodes =
            episodes.filter(|event| rows.pools_meet(&pool, &pool_of(event, &rows))).take(RECENT_EPISODES);
        Ok(Reply::Json(json!({
            "you": shapes::agent_id(&you),
            "branch": pool.branch,
            "peers": intents.iter().map(|intent| shapes::intent(intent, &rows.peer(&intent.agent, now))).collect::<Vec<Value>>(),
            "next_page": next_page,
            "pending_escalations": pending.map(shapes::escalation).collect::<Vec<_>>(),
            "recent_peer_episodes": episodes.map(|event| shapes::episode(event, &rows)).collect::<Vec<_>>(),
            "graph_revision": seq,
        })))
    }
}

/// An episode on its agent's own branch is in that agent's whole pool. One on a named branch is in that alone.
fn pool_of(episode: &Event, rows: &Rows) -> Pool {
    let own = rows.agents.get(&episode.agent).filter(|agent| agent.place.branch == episode.branch);
    own.map_or_else(
        || Pool { branch: episode.branch.clone(), ..Pool::default() },
        |agent| (&agent.place).into(),
    )
}
