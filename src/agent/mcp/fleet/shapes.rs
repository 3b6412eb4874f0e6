//! The JSON that several fleet tools share.

use serde_json::{Value, json};

use crate::protocol::*;

const USES_SHOWN: usize = 30;

/// An agent goes by the `agent_id` that it chose, or else by its name in the room.
pub fn agent_id(peer: &Peer) -> &str {
    peer.alias.as_ref().unwrap_or(&peer.name)
}

pub fn party_id(party: &Party) -> &str {
    party.alias.as_ref().unwrap_or(&party.name)
}

pub fn symbols(targets: &[Target]) -> Vec<Symbol> {
    targets.iter().map(|target| target.symbol.clone()).collect()
}

/// The kind that was declared, or for an observed edit the strongest thing that it does.
pub fn kind(purpose: Option<&Purpose>, targets: &[Target]) -> String {
    let observed = || {
        targets.iter().map(|target| target.kind).max().map_or("edit".into(), |kind| format!("edit: {kind}"))
    };
    purpose.map_or_else(observed, Purpose::to_string)
}

pub fn intent(intent: &Intent, agent: &Peer) -> Value {
    json!({
        "intent_id": intent.id,
        "agent_id": agent_id(agent),
        "touched": symbols(&intent.targets),
        "intent": kind(intent.purpose.as_ref(), &intent.targets),
        "destructive": intent.targets.iter().any(|target| target.destructive),
        "declared": intent.stage == Stage::Declared,
        "assignment": intent.assignment.as_ref().or(agent.task.as_ref()),
        "branch": intent.pool.branch,
        "expires_at": intent.expires.map(Timestamp::iso),
    })
}

pub fn episode(event: &Event, rows: &Rows) -> Value {
    let alias = rows.agents.get(&event.agent).and_then(|agent| agent.alias.as_ref());
    json!({
        "episode_id": format!("ep-{}", event.seq),
        "agent_id": alias.unwrap_or(&event.agent_name),
        "engineer": event.developer,
        "branch": event.branch,
        "touched": symbols(&event.targets),
        "file_path": event.path,
        "intent": kind(event.purpose.as_ref(), &event.targets),
        "conflict_class": event.class,
        "recorded_at": event.ts.iso(),
    })
}

pub fn lease(lease: &Lease) -> Value {
    json!({
        "lease_id": lease.id,
        "state": lease.state,
        "scope": lease.scope,
        "priority": lease.priority,
        "expires_at": lease.expires.map(Timestamp::iso),
    })
}

pub fn lease_of(held: &Lease, holder: &Peer) -> Value {
    let mut object = lease(held);
    object["agent_id"] = agent_id(holder).into();
    object
}

pub fn standing(decision: &StandingDecision) -> Value {
    json!({ "symbols": decision.symbols, "decision": decision.text, "by": decision.by, "at": decision.at.iso() })
}

/// Null when no checkout could be searched, which is not the same as no use.
pub fn impact(uses: Option<&[UseSite]>) -> Value {
    let Some(uses) = uses else { return Value::Null };
    let files: std::collections::BTreeSet<_> = uses.iter().map(|site| &site.path).collect();
    json!({ "files": files.len(), "total_uses": uses.len(), "uses": &uses[..uses.len().min(USES_SHOWN)] })
}

pub fn escalation(case: &Escalation) -> Value {
    let party = |side: &Side| {
        let party = case.party(*side);
        json!({
            "side": side,
            "agent_id": party_id(party),
            "assignment": party.task,
            "intent": kind(party.purpose.as_ref(), &party.targets),
            "destructive": party.is_destructive(),
            "branch": party.place.branch,
        })
    };
    let verdict = |verdict: &Verdict| {
        let mut opinion = json!(verdict.opinion);
        if let Opinion::Recommend { winner, .. } = verdict.opinion {
            opinion["winner"] = party_id(case.party(winner)).into();
        }
        json!({ "agent_id": verdict.name, "verdict": opinion })
    };
    let winner = case.winner().map(|side| party_id(case.party(side)));
    json!({
        "escalation_id": case.id,
        "status": if case.is_open() { "pending" } else { "resolved" },
        "symbols": case.symbols,
        "parties": Side::ALL.iter().map(party).collect::<Vec<_>>(),
        "opened_at": case.opened.iso(),
        "outcome": case.referee,
        "verdicts": case.verdicts.iter().map(verdict).collect::<Vec<_>>(),
        "winner": winner,
        "resolution": case.decision.as_ref().map(|_| case.outcome()),
        "resolved_by": case.decision.as_ref().map(|decision| decision.by.to_string()),
    })
}

pub fn next_action(directive: Directive) -> &'static str {
    match directive {
        Directive::Wait => {
            "Leave these symbols alone. Submit a verdict, or call fleet_get_escalation with wait_seconds."
        }
        Directive::Proceed => "Go ahead with your change.",
        Directive::Defer => {
            "The other side goes first. Leave these symbols alone, then redo your work on top of theirs."
        }
        Directive::Review => "Read `resolution`, and do as it says.",
    }
}
