//! Whether hooks here report to the room, and whether it takes what they send.

use super::{Checkup, Findings, Grade, InRoom};
use crate::agent::failures;
use crate::client::{self, Address, Client, Failure, Switches, background, find};
use crate::machine::Dirs;
use crate::protocol::request::{Rejection, ReleaseClaims};
use crate::protocol::text::counted;
use crate::protocol::{Actor, Feature, Timestamp, short_age};
use crate::scout::outbox;

pub fn check_connection(findings: &mut Findings, Checkup { dirs, checkout, .. }: Checkup, address: &Address) {
    let room = address.phrase();
    let (grade, message) = match find::for_agent(dirs, checkout) {
        _ if Switches::load(checkout).disabled => (
            Grade::Problem,
            "AGENTMASH_DISABLE is set, here or in the files of a worktree, so hooks send nothing: unset it"
                .into(),
        ),
        Some(reported) if reported == *address => (Grade::Fine, format!("agents here report to {room}")),
        Some(other) => (Grade::Note, format!("agents here report to {}, not to this one", other.phrase())),
        // Watching a team's room needs no repository, and no agents of one's own.
        None => (
            Grade::Unfinished,
            format!("not connected, so hooks send nothing: `agentmash-tui init` connects it to {room}"),
        ),
    };
    findings.add(grade, "Repository", message);
}

/// With the credentials that hooks use.
pub async fn check_access(
    findings: &mut Findings,
    Checkup { dirs, checkout, .. }: Checkup<'_>,
    address: &Address,
) {
    let switches = Switches::load(checkout);
    if switches.disabled || address.is_local() || find::for_agent(dirs, checkout).as_ref() != Some(address) {
        return;
    }
    let timeout = switches.mcp_timeout.max(switches.timeout);
    // Releasing a claim that does not exist needs the right to write, and changes nothing.
    let actor =
        Actor { developer: client::developer(checkout), session: "doctor".into(), ..Actor::default() };
    let probe = ReleaseClaims { actor, claim: Some("claim_doctor000000".into()), ..ReleaseClaims::default() };
    match Client::for_agent(dirs, address.clone()).ask(&probe, timeout).await {
        Err(failure @ (Failure::Unauthorized(_) | Failure::Rejected(Rejection::Forbidden(_)))) => {
            let fix = "get an invitation from an admin, and run `agentmash-tui join`";
            let cause = failure.to_string();
            let cause = cause.strip_suffix(fix).map_or(&*cause, |cause| cause.trim_end_matches([':', ' ']));
            findings.add(Grade::Problem, "Credentials", format!("hooks are refused, since {cause}: {fix}"));
        }
        Err(failure) if failure.is_transient() => {
            findings.add(Grade::Note, "Credentials", format!("not checked: {failure}"))
        }
        _ => findings.add(Grade::Fine, "Credentials", "hooks may write to the room"),
    }
}

/// Checks that the room answers at all, and gives what it says of this clone.
pub async fn check_answer(
    findings: &mut Findings,
    Checkup { dirs, checkout, .. }: Checkup<'_>,
    address: &Address,
) -> InRoom {
    let switches = Switches::load(checkout);
    let client =
        Client::for_agent(dirs, address.clone()).with_timeout(switches.mcp_timeout.max(switches.timeout));
    match client.info().await {
        Ok(info) => {
            let kind =
                if info.kind.has(Feature::Gate) { "" } else { ", with AgentMash's protocol: advice only" };
            findings.add(
                Grade::Fine,
                "Room",
                format!("{} answers{kind}", info.label.as_deref().unwrap_or("it")),
            );
        }
        Err(failure) => {
            findings.add(Grade::Problem, "Room", format!("{failure}: {}", fix_for(&failure, dirs, address)));
            return InRoom::default();
        }
    }
    client.snapshot().await.map(|room| InRoom::of(checkout, &room.rows)).unwrap_or_default()
}

fn fix_for(failure: &Failure, dirs: &Dirs, address: &Address) -> String {
    match failure {
        _ if address.is_local() => {
            format!(
                "see {}, and try `agentmash-tui serve --stop`",
                dirs.short_path(&background::log_file(dirs))
            )
        }
        Failure::Unauthorized(_) => {
            "get the room's current key or a token, and run `agentmash-tui login`".into()
        }
        Failure::Deleted => "connect another with `agentmash-tui init --url URL --room KEY`".into(),
        _ => format!("check the server at {}", address.host_label()),
    }
}

pub fn check_reports(findings: &mut Findings, dirs: &Dirs, address: &Address) {
    let failed = failures::recent(dirs, address);
    if let Some(latest) = failed.first() {
        let (count, age) =
            (counted(failed.len(), "hook request"), short_age(Timestamp::now().since(latest.at)));
        let sentence = format!(
            "{count} failed in the last day; the latest, `{}`, {age} ago: {}",
            latest.request, latest.cause
        );
        findings.add(Grade::Note, "Reports", sentence);
    }
    match outbox::waiting(dirs, address) {
        0 if failed.is_empty() => findings.add(Grade::Fine, "Reports", "none has failed in the last day"),
        0 => {}
        waiting => findings.add(
            Grade::Note,
            "Reports",
            format!("{} in the outbox, to be sent once the room answers", counted(waiting, "report")),
        ),
    }
}
