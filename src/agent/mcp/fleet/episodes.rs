//! Recording edits, and looking back at them.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::json;

use super::intents::declared;
use super::kinds::DeclaredKind;
use super::shapes;
use crate::agent::mcp::caller::Caller;
use crate::agent::mcp::tool::{Entry, Reply, Tool, ToolError, Within, one_of};
use crate::client::Snapshot;
use crate::protocol::request::{Identity, RecordEpisode};
use crate::protocol::text::listed;
use crate::protocol::*;
use crate::room::SymbolDensity;

const EPISODES_FOR_DENSITY: u32 = 200;
const EPISODES_SHOWN: usize = 10;

pub type Limit = Option<Within<1, 200>>;

pub fn tools() -> Vec<Entry> {
    vec![Entry::of::<Record>(), Entry::of::<Get>(), Entry::of::<Query>(), Entry::of::<NodeState>()]
}

/// One page of history, from the `cursor` that the page before gave.
pub fn paged(limit: Limit, cursor: Option<u64>) -> HistoryFilter {
    HistoryFilter {
        limit: Some(limit.map_or(50, |limit| limit.0)),
        before: cursor.map(Seq),
        ..HistoryFilter::default()
    }
}

/// Records an edit that you made, and gives its class. A: carry on. B: read the shared symbols again. C: wait for your directive.
#[derive(Deserialize, JsonSchema)]
struct Record {
    touched: Vec<String>,
    /// As in fleet_publish_intent
    intent: DeclaredKind,
    assignment: Option<String>,
}

impl Tool for Record {
    const NAME: &str = "fleet_record_episode";
    const READ_ONLY: bool = false;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let work = declared(caller, &self.touched, self.intent, self.assignment);
        let uses = caller.dependents(&work.touched).await;
        let answer = caller.ask(&RecordEpisode { work, blast_radius: uses.clone() }).await?;
        let shared = listed(&answer.shared, 10);
        let hint = match (answer.class, &answer.escalation) {
            (Class::A, _) => "Nothing overlaps. Carry on.".into(),
            (Class::B, _) => format!("Another agent works on {shared}. Read that again, then carry on."),
            (Class::C, Some(_)) => {
                format!("A destructive change meets other work on {shared}. Follow your directive.")
            }
            (Class::C, None) => format!(
                "A destructive change meets other work on {shared}, and that is already decided. Carry on."
            ),
        };
        let mut reply = json!({
            "episode_id": format!("ep-{}", answer.episode),
            "conflict_class": answer.class,
            "replan_hint": hint,
            "blast_radius": shapes::impact(uses.as_deref()),
        });
        if let Some(open) = answer.escalation {
            let case = shapes::escalation(&open.escalation);
            reply["escalation_id"] = json!(open.escalation.id);
            reply["your_directive"] = json!(open.directive);
            reply["next_action"] = shapes::next_action(open.directive).into();
            reply["mediation_request"] = json!({ "symbols": case["symbols"], "parties": case["parties"] });
        }
        Ok(Reply::Json(reply))
    }
}

/// Gives one episode, and who uses its symbols.
#[derive(Deserialize, JsonSchema)]
struct Get {
    episode_id: String,
}

impl Tool for Get {
    const NAME: &str = "fleet_get_episode";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        caller.identify().await?;
        let room = caller.client.snapshot().await?;
        let id = &self.episode_id;
        let unknown =
            || ToolError::Invalid(format!("`episode_id`: `{id}` is unknown: this room has no such episode"));
        let seq = id
            .strip_prefix("ep-")
            .and_then(|number| number.parse().ok())
            .map(Seq)
            .filter(|seq| *seq <= room.seq)
            .ok_or_else(unknown)?;
        let filter = HistoryFilter { before: Some(seq.next()), limit: Some(1), ..HistoryFilter::default() };
        // Pruning takes the oldest first, so if anything older is left, this one was never there.
        let event = match caller.client.events(&filter).await?.items.pop() {
            None => {
                return Err(ToolError::Invalid(format!(
                    "`episode_id`: `{id}` has expired: it is older than all that the room keeps"
                )));
            }
            Some(event) if event.seq == seq && event.class.is_some() => event,
            Some(_) => return Err(unknown()),
        };
        let mut reply = shapes::episode(&event, &room.rows);
        reply["blast_radius"] =
            shapes::impact(caller.dependents(&shapes::symbols(&event.targets)).await.as_deref());
        Ok(Reply::Json(reply))
    }
}

fn classes(_: &mut SchemaGenerator) -> Schema {
    one_of(Class::ALL)
}

/// Lists episodes, newest first. Class B or C gives a conflict inbox.
#[derive(Deserialize, JsonSchema)]
struct Query {
    /// A symbol
    node: Option<String>,
    #[serde(default)]
    #[schemars(schema_with = "classes")]
    conflict_class: Option<Class>,
    limit: Limit,
    cursor: Option<u64>,
}

impl Tool for Query {
    const NAME: &str = "fleet_query_episodes";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        caller.identify().await?;
        let filter = HistoryFilter {
            symbol: self.node.as_deref().map(Symbol::from),
            class: self.conflict_class,
            branch: caller.branch.clone(),
            episodes_only: true,
            ..paged(self.limit, self.cursor)
        };
        let (page, room) = (caller.client.events(&filter).await?, caller.client.snapshot().await?);
        let episodes: Vec<_> = page.items.iter().map(|event| shapes::episode(event, &room.rows)).collect();
        Ok(Reply::Json(json!({ "episodes": episodes, "next_cursor": page.next })))
    }
}

/// For one symbol: recent episodes, live intents, leases, the commonest kind of change, and the share of episodes that conflicted.
#[derive(Deserialize, JsonSchema)]
struct NodeState {
    node: String,
}

impl Tool for NodeState {
    const NAME: &str = "fleet_get_node_state";
    const READ_ONLY: bool = true;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let node = Symbol::from(self.node.as_str());
        let Identity { pool, .. } = caller.identify().await?;
        let Snapshot { rows, now, .. } = caller.client.snapshot().await?;
        let filter = HistoryFilter {
            symbol: Some(node.clone()),
            branch: caller.branch.clone(),
            episodes_only: true,
            limit: Some(EPISODES_FOR_DENSITY),
            ..HistoryFilter::default()
        };
        let episodes = caller.client.events(&filter).await?.items;
        let mut kinds: BTreeMap<String, usize> = BTreeMap::new();
        for episode in &episodes {
            let declared = episode.purpose.as_ref().map(|purpose| purpose.kind.clone());
            *kinds.entry(declared.unwrap_or_else(|| shapes::kind(None, &episode.targets))).or_default() += 1;
        }
        let is_on_node = |intent: &&Intent| {
            intent.is_live()
                && rows.pools_meet(&pool, &intent.pool)
                && intent.targets.iter().any(|target| target.symbol.meets(&node))
        };
        let intents = rows
            .intents
            .values()
            .filter(is_on_node)
            .map(|intent| shapes::intent(intent, &rows.peer(&intent.agent, now)));
        let leases = rows.leases.values().filter(|lease| lease.is_live() && lease.covers(&node));
        let pinned = rows
            .standing
            .values()
            .filter(|decision| decision.symbols.iter().any(|symbol| symbol.meets(&node)));
        Ok(Reply::Json(json!({
            "node": node,
            "recent_episodes": episodes.iter().take(EPISODES_SHOWN).map(|event| shapes::episode(event, &rows)).collect::<Vec<_>>(),
            "active_intents": intents.collect::<Vec<_>>(),
            "leases": leases.map(|lease| shapes::lease_of(lease, &rows.peer(&lease.agent, now))).collect::<Vec<_>>(),
            "standing_decisions": pinned.map(shapes::standing).collect::<Vec<_>>(),
            "dominant_intent": kinds.iter().max_by_key(|(_, count)| **count).map(|(kind, _)| kind),
            "conflict_density": SymbolDensity::of(node.clone(), &episodes).score,
        })))
    }
}
