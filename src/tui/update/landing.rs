//! Starting checks and landings, and following them.

use std::collections::BTreeMap;

use super::{Effect, say};
use crate::landing::{Commands, Removal};
use crate::protocol::BranchState;
use crate::protocol::text::{counted, listed};
use crate::tui::app::branches::{LandingJob, LandingNews, OUTPUT_LINES, Run, works_of};
use crate::tui::app::popup::{Operation, Popup};
use crate::tui::app::{App, Link, Overlay};

pub fn start(app: &mut App, job: LandingJob) -> Effect {
    let title = match &job {
        LandingJob::Check(branches) if branches.is_empty() => "Check of all that merge".into(),
        LandingJob::Check(branches) => format!("Check of {}", listed(branches, 3)),
        LandingJob::Land { branch, .. } => format!("Landing {branch}"),
        _ => return Effect::Landing(job),
    };
    app.landing.run = Some(Run { title, started: app.now, ..Run::default() });
    show_output(app);
    Effect::Landing(job)
}

pub fn show_output(app: &mut App) {
    // Past the end, where the output is followed.
    (app.overlay, app.scroll) = (Some(Overlay::Output), usize::MAX);
}

/// A suggested set-up command is taken only together with the check that it was shown with.
pub fn set_check(app: &mut App, check: &str) -> Option<Effect> {
    let records = app.landing.records().ok()?;
    let suggested = records.suggestion.as_ref().filter(|suggestion| suggestion.check == check);
    let setup = records.commands.setup.clone().or_else(|| suggested?.setup.clone());
    let commands = Commands { check: Some(check.into()), setup, ..records.commands.clone() };
    say(app, Ok(format!("The check is now `{check}`")));
    Some(Effect::Landing(LandingJob::SetCommands(commands)))
}

pub fn receive(app: &mut App, news: LandingNews) {
    match (news, &mut app.landing.run) {
        (LandingNews::Records(records), _) => app.landing.records = Some(records.map(|records| *records)),
        (LandingNews::Output(lines), Some(run)) => {
            run.lines.extend(lines);
            run.lines.drain(..run.lines.len().saturating_sub(OUTPUT_LINES));
        }
        (LandingNews::Ended(outcome), Some(run)) => {
            run.outcome = Some(outcome.clone());
            if !matches!(app.overlay, Some(Overlay::Output)) {
                say(app, outcome);
            }
        }
        (LandingNews::Output(_) | LandingNews::Ended(_), None) => {}
        (LandingNews::RemovalPlanned(plan), _) => {
            app.popup = app.popup.take().or_else(|| confirm_removal(plan))
        }
    }
}

/// Each name once: `__pycache__/ in 40 places`.
fn by_name(paths: &[String]) -> Vec<String> {
    let mut places = BTreeMap::<&str, Vec<&String>>::new();
    for path in paths {
        places.entry(path.split_inclusive('/').next_back().unwrap_or(path)).or_default().push(path);
    }
    let describe = |(name, paths): (&str, Vec<&String>)| match paths[..] {
        [only] => only.clone(),
        _ => format!("{name} in {} places", paths.len()),
    };
    places.into_iter().map(describe).collect()
}

fn confirm_removal(plan: Removal) -> Option<Popup> {
    /// As much as a dialog shows whole at 80x24.
    const FITTING_BYTES: usize = 480;
    let names = by_name(&plan.ignored).join(", ");
    let would_go = format!("{} that git ignores would go too, for good", counted(plan.ignored.len(), "path"));
    if names.len() > FITTING_BYTES {
        let advice = format!("{would_go}. To remove it, run `agentmash-tui land --remove {}`.", plan.branch);
        let lines = [advice, String::new()].into_iter().chain(plan.ignored).collect();
        return Some(Popup::Report { title: format!("The worktree of {}", plan.branch), lines, scroll: 0 });
    }
    let ignored =
        if names.is_empty() { "It holds no ignored file.".into() } else { format!("{would_go}: {names}.") };
    let question = format!("Remove the worktree of {}?", plan.branch);
    let text = format!("{} is merged and clean. {ignored}", plan.root.display());
    match Operation::Landing(LandingJob::Remove(plan)).confirmed(question, text, "remove it") {
        Operation::Open(popup) => Some(*popup),
        _ => None,
    }
}

/// Reads the records when they are wanted, and starts a check by itself if the person has opted in.
pub fn refresh(app: &mut App) -> Option<Effect> {
    if std::mem::take(&mut app.landing.wants_records) {
        return Some(Effect::Landing(LandingJob::ReadRecords));
    }
    let records = app.landing.records.as_ref()?.as_ref().ok().filter(|records| records.commands.auto)?;
    let works = works_of(app.session.clone.as_ref(), &app.room.rows);
    let has = |state| works.iter().any(|work| work.state == state && work.place.branch != work.base);
    let trees: Vec<_> = works.iter().map(|work| work.tree.clone()).collect();
    let is_covered = records.checks.first().is_some_and(|check| {
        let mut ready = works
            .iter()
            .filter(|work| work.state == BranchState::Ready)
            .filter_map(|work| work.place.branch.as_ref());
        check.covers_the_branches(&works)
            && ready.all(|name| {
                check.branches.contains(name) || check.left_out.iter().any(|(left, _)| left == name)
            })
    });
    let is_due =
        has(BranchState::Ready) && !has(BranchState::Working) && !is_covered && trees != app.landing.tried;
    // A new run would replace the output that is being read.
    let is_busy = app.landing.is_running() || matches!(app.overlay, Some(Overlay::Output));
    (is_due && app.link == Link::Live && !is_busy && !app.session.is_browsing).then(|| {
        app.landing.tried = trees;
        app.landing.run =
            Some(Run { title: "Check of all that merge".into(), started: app.now, ..Run::default() });
        Effect::Landing(LandingJob::Check(Vec::new()))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn many_caches_do_not_hide_a_database() {
        let mut paths: Vec<String> = (0..40).map(|n| format!("app{n}/__pycache__/")).collect();
        paths.push("var/db.sqlite3".into());
        assert_eq!(super::by_name(&paths), ["__pycache__/ in 40 places", "var/db.sqlite3"]);
    }
}
