//! Whether each agent on this machine will run our hooks.

use super::{Checkup, Findings, Grade};
use crate::agent::install;
use crate::agent::products::{self, Integration};
use crate::agent::settings::{Scope, launch};
use crate::client::{connections, find};
use crate::machine::Dirs;

pub fn check(findings: &mut Findings, Checkup { dirs, checkout, in_room, .. }: Checkup) {
    let is_connected =
        checkout.is_some_and(|checkout| matches!(connections::of(dirs, checkout), Ok(Some(_))));
    // Hooks that have nothing to report here cannot fail to.
    let reported_to = checkout.zip(find::for_agent(dirs, checkout));
    let broken = if reported_to.is_some() { Grade::Problem } else { Grade::Unfinished };
    let (detected, before, mut is_any_set_up) = (products::detected(), findings.0.len(), false);
    for &agent in products::ALL {
        let mut scopes = [Some(Scope::User(checkout)), checkout.map(Scope::Project)].into_iter().flatten();
        let registered = scopes.find_map(|scope| Some((scope, agent.registered_program(scope)?)));
        is_any_set_up |= registered.is_some();
        let (grade, message) = match registered {
            Some((scope, program)) => check_entries(dirs, agent, scope, &program),
            None if !detected.contains(&agent) => continue,
            None => match install::plan_setup(dirs, agent, Scope::User(checkout), None) {
                Ok(plan) if plan.iter().any(|file| file.changes_anything() && file.was_made_before(dirs)) => {
                    is_any_set_up = true;
                    let fix = format!(
                        "run `agentmash-tui init --agent {agent}`, or `uninstall --agent {agent}` if that was meant"
                    );
                    (Grade::Problem, format!("our hooks have gone from its settings: {fix}"))
                }
                Ok(_) => (
                    Grade::Unfinished,
                    format!("found here, but not set up: run `agentmash-tui init --agent {agent}`"),
                ),
                Err(error) => {
                    // The file may have held our hooks until it was damaged.
                    let grade = if agent.has_user_hooks() { Grade::Problem } else { Grade::Unfinished };
                    is_any_set_up |= grade == Grade::Problem;
                    (grade, format!("not set up, and {error:#}: mend it, then run `agentmash-tui init`"))
                }
            },
        };
        findings.add(if grade == Grade::Problem { broken } else { grade }, agent.title, message);
    }
    if is_connected && !is_any_set_up && !in_room.has_agents {
        findings.add(
            Grade::Problem,
            "Agents",
            "none has our hooks, so none reports: run `agentmash-tui init --agent AGENT`",
        );
    } else if findings.0.len() == before {
        findings.add(
            Grade::Note,
            "Agents",
            "none was found here: name one with `agentmash-tui init --agent AGENT`",
        );
    }
    let Some((checkout, address)) = reported_to else { return };
    for (agent, file) in products::agentmash_hooks(checkout, &address) {
        let file = dirs.short_path(&file);
        findings.add(
            Grade::Note,
            agent.title,
            format!("AgentMash's own hooks in {file} report it, so ours stay silent and no edit waits"),
        );
    }
}

fn check_entries(dirs: &Dirs, agent: &Integration, scope: Scope, program: &str) -> (Grade, String) {
    let flag = if matches!(scope, Scope::Project(_)) { " --project" } else { "" };
    let fix = format!("run `agentmash-tui init --agent {agent}{flag}`");
    let plan = match install::plan_setup(dirs, agent, scope, None) {
        Ok(plan) => plan,
        Err(error) => return (Grade::Problem, format!("{error:#}: mend it, then {fix}")),
    };
    if !launch::can_run(program) {
        let fix = if flag.is_empty() { &fix } else { "put it on PATH" };
        return (Grade::Problem, format!("its hooks run {program}, which is not there: {fix}"));
    }
    if let Some(why) = agent.why_hooks_are_skipped(scope) {
        return (Grade::Problem, why);
    }
    if let Some(stale) = plan.iter().find(|rewrite| rewrite.changes_anything()) {
        // Hooks that run another copy of this program work as well as ever.
        let is_another_copy =
            flag.is_empty() && launch::Launch::for_user().is_ok_and(|ours| ours.program != program);
        let (what, file) = (&stale.purpose, dirs.short_path(&stale.path));
        let message = format!(
            "the {what} in {file}: missing, or from another version or copy (hooks run {program}): {fix}"
        );
        return (if is_another_copy { Grade::Unfinished } else { Grade::Problem }, message);
    }
    let files: Vec<String> =
        plan.iter().map(|file| format!("{} in {}", file.purpose, dirs.short_path(&file.path))).collect();
    (Grade::Fine, files.join(", "))
}
