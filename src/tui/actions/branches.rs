//! Commands that take a branch from ready to landed.

use super::{Available, KeyAction, can_hear, command_draft, only_if};
use crate::landing::{CheckResult, Checked, Commands, catch_up_message, pull_message};
use crate::protocol::request::PersonCommand;
use crate::protocol::text::{counted, listed};
use crate::protocol::{AgentId, Branch, BranchState, Merge, Work, WorkKind};
use crate::tui::app::branches::{Clash, LandingJob, agents_of, base_of, name_of, works_of};
use crate::tui::app::effect::Effect;
use crate::tui::app::entry::{Entry, Thing};
use crate::tui::app::panes::View;
use crate::tui::app::popup::{Choice, Operation, TextFor, choice_keys};
use crate::tui::app::{App, Overlay};
use crate::tui::keymap::Command;

pub fn action_of(app: &App, thing: Option<&Thing>, command: Command) -> Available {
    only_if(
        !app.room.rows.works.is_empty(),
        "This room knows of no branches; `agentmash-tui branches` works without one",
    )?;
    let action = match command {
        Command::Check => check(app),
        Command::Land => land(app),
        Command::UndoLanding => undo_landing(app),
        Command::CatchUp => catch_up(app),
        Command::TellAfter => tell_after(app),
        Command::RemoveWorktree => remove_worktree(app),
        _ => change_base(app),
    }?;
    // They work in every view, but elsewhere the footer's room goes to that view's own keys.
    let is_advertised = app.view == View::Branches
        || matches!(app.overlay, Some(Overlay::Output))
        || command == Command::Land
        || (command == Command::CatchUp
            && matches!(thing, Some(Thing::Collisions(all)) if app.room.rows.is_with_base(all[0])));
    Ok(if is_advertised { action } else { KeyAction::new("", action.operation) })
}

/// The selected branch, or that of the selected agent.
fn selected(app: &App) -> Result<&Work, String> {
    let rows = &app.room.rows;
    let work = match app.selected().filter(|_| !matches!(app.overlay, Some(Overlay::Output))) {
        Some(Entry::Branch(id)) => rows.works.get(id),
        Some(Entry::Agent(id)) => rows.agents.get(id).and_then(|agent| rows.work_of(agent)),
        _ => None,
    };
    work.ok_or_else(|| format!("Select a branch first, in view {}", app.keymap.hint(Command::ShowBranches)))
}

fn own_branch(app: &App) -> Result<(&Work, &Branch), String> {
    let work = selected(app)?;
    only_if(work.place.clone == app.session.clone, "That branch is in another clone")?;
    let branch = work.place.branch.as_ref().filter(|branch| work.base.as_ref() != Some(branch));
    Ok((work, branch.ok_or("That is the base itself")?))
}

fn listener(app: &App, work: &Work) -> Option<AgentId> {
    agents_of(work, &app.room.rows)
        .into_iter()
        .map(|agent| agent.id.clone())
        .find(|agent| can_hear(app, agent))
}

fn ask_for_command(app: &App) -> Result<Operation, String> {
    let records = app.landing.records()?;
    let suggestion = records.suggestion.as_ref();
    let start =
        records.commands.check.as_deref().or(suggestion.map(|found| &*found.check)).unwrap_or_default();
    let setup = suggestion
        .and_then(|found| found.setup.as_ref())
        .map(|setup| format!(" With this one, `{setup}` sets it up."));
    let hint = format!("It runs on the merged code, in a scratch checkout.{}", setup.unwrap_or_default());
    Ok(Operation::ask_text("Which command checks this project?".into(), TextFor::CheckCommand, hint, start))
}

fn check(app: &App) -> Available {
    let is_showing = matches!(app.overlay, Some(Overlay::Output));
    match app.landing.is_running() {
        true if is_showing => return Ok(KeyAction::new("stop", Operation::run(Effect::StopLanding))),
        true => return Ok(KeyAction::new("output", Operation::ShowOutput)),
        false => {}
    }
    let commands = &app.landing.records()?.commands;
    let Some(script) = &commands.check else {
        return Ok(KeyAction::new("set a check", ask_for_command(app)?));
    };
    let run = |branches| Operation::Landing(LandingJob::Check(branches));
    let mut choices = vec![Choice::new('a', "all that merge", "and which fail together", run(Vec::new()))];
    choices.extend(
        own_branch(app)
            .ok()
            .map(|(_, branch)| Choice::new('b', format!("{branch} alone"), "", run(vec![branch.clone()]))),
    );
    if app.landing.run.is_some() && !is_showing {
        choices.push(Choice::new('o', "the last output", "", Operation::ShowOutput));
    }
    choices.push(Choice::new('c', "change the command", "", ask_for_command(app)?));
    let toggle =
        Operation::Landing(LandingJob::SetCommands(Commands { auto: !commands.auto, ..commands.clone() }));
    choices.push(match commands.auto {
        true => Choice::new('s', "stop checking by itself", "", toggle),
        false => Choice::new('s', "check by itself", "whenever all is committed", toggle),
    });
    let text = format!("`{script}` runs on the merged code, in a scratch checkout.");
    Ok(KeyAction::new("check", Operation::menu("Check which branches?", text, choices)))
}

fn land(app: &App) -> Available {
    let (work, branch) = own_branch(app)?;
    only_if(!app.landing.is_running(), "A check or a landing is running")?;
    match work.state {
        BranchState::Empty => return Err(format!("{branch} has nothing to land")),
        BranchState::Landed => return Err(format!("{branch} has landed already")),
        BranchState::Working => return Err(format!("{branch} has work that is not committed")),
        BranchState::Ready | BranchState::Stale => {}
    }
    let (rows, base) = (&app.room.rows, work.base.as_deref().unwrap_or("the base"));
    let clashes: Vec<_> =
        Clash::all(rows).into_iter().filter(|clash| clash.file.merge != Merge::Unknown).collect();
    let mut others: Vec<_> = clashes.iter().filter_map(|clash| clash.other_than(work)).collect();
    let must_catch_up =
        format!("{branch} does not merge with {base}: {} tells its agent", app.keymap.hint(Command::CatchUp));
    only_if(others.iter().all(|other| other.kind != WorkKind::Base), &must_catch_up)?;
    let Some(script) = &app.landing.records()?.commands.check else {
        return Ok(KeyAction::new("land", ask_for_command(app)?));
    };
    let last = match app.landing.last_check_of(work) {
        None => "It has not been checked.".into(),
        Some(check) if check.is_current(&works_of(app.session.clone.as_ref(), rows)) => {
            format!("Last check: {}.", check.summary())
        }
        Some(check) => format!("Last check, of older code: {}.", check.summary()),
    };
    others.sort_by_key(|other| name_of(other));
    others.dedup_by_key(|other| &other.id);
    let after = (!others.is_empty())
        .then(|| format!(" Then {} must catch up.", listed(others.into_iter().map(name_of), 3)));
    let text = format!(
        "{last} {base} moves only if `{script}` passes on the merge. Nothing is pushed.{}",
        after.unwrap_or_default()
    );
    let land = |squash| Operation::Landing(LandingJob::Land { branch: branch.clone(), squash });
    let choices = vec![
        Choice::new(
            'y',
            "land it",
            format!("with its {}", counted(work.ahead as usize, "commit")),
            land(false),
        ),
        Choice::new('s', "squash it", "into one commit", land(true)),
        Choice::new('n', "no", "", Operation::Nothing),
    ];
    let menu = Operation::menu(format!("Land {branch} on {base}?"), text, choices);
    Ok(KeyAction::new("land", menu).causing(format!("check the merge, and move {base} to it")))
}

fn undo_landing(app: &App) -> Available {
    only_if(!app.landing.is_running(), "A check or a landing is running")?;
    let landed = app.landing.records()?.last_landing.as_ref().ok_or("No landing is there to take back")?;
    let text = format!("{} goes back to {:.7}. The branch keeps its commits.", landed.base, landed.before);
    let question = format!("Take {} back off {}?", landed.branch, landed.base);
    Ok(KeyAction::new(
        "undo landing",
        Operation::Landing(LandingJob::Undo).confirmed(question, text, "take it back"),
    ))
}

fn catch_up(app: &App) -> Available {
    let rows = &app.room.rows;
    let base = base_of(app.session.clone.as_ref(), rows).ok_or("This repository has no base")?;
    let (name, commit) =
        base.place.branch.as_ref().zip(base.head.as_ref()).ok_or("The base has no commit")?;
    let mut behind = std::collections::BTreeMap::<_, (&Work, Vec<_>)>::new();
    for clash in Clash::all(rows).into_iter().filter(|clash| clash.file.merge != Merge::Unknown) {
        if let Some(work) = clash.other_than(base) {
            behind.entry(name_of(work)).or_insert((work, Vec::new())).1.push(&clash.file.path);
        }
    }
    only_if(!behind.is_empty(), &format!("Every branch merges with {name}"))?;
    let tell = |(work, paths): &(&Work, Vec<_>)| {
        let text = match work.place.branch == base.place.branch {
            true => pull_message(name, paths),
            false => catch_up_message(name, commit, paths),
        };
        let order = PersonCommand::Tell { agent: listener(app, work)?, text };
        Some((
            name_of(work).to_owned(),
            command_draft(app, order, format!("Tell {} to catch up", name_of(work))),
        ))
    };
    let (names, drafts): (Vec<_>, Vec<_>) = behind.values().filter_map(tell).unzip();
    only_if(!drafts.is_empty(), &format!("No agent is running on {}", listed(behind.keys(), 3)))?;
    let consequence = match &names[..] {
        [only] if *only == **name => format!("tell the agent on {name} to pull, with the files"),
        _ => format!("tell {} to bring in {name}, with the files and the commit", listed(names, 3)),
    };
    Ok(KeyAction::new("catch up", Operation::SendAll(drafts)).causing(consequence))
}

fn tell_after(app: &App) -> Available {
    let (rows, work) = (&app.room.rows, selected(app)?);
    let agent = listener(app, work).ok_or("No agent is running on that branch")?;
    let can_land = |other: &&Work| {
        other.id != work.id
            && other.place.branch != other.base
            && matches!(other.state, BranchState::Ready | BranchState::Working)
    };
    let others = works_of(work.place.clone.as_ref(), rows)
        .into_iter()
        .filter(can_land)
        .filter_map(|other| other.place.branch.clone());
    let choice = |(key, after): (char, Branch)| {
        let (start, summary) = (
            format!("{after} has landed. Bring it in, and go on."),
            format!("Tell {} once {after} has landed", rows.name_of(&agent)),
        );
        let draft = command_draft(
            app,
            PersonCommand::TellAfter { agent: agent.clone(), text: String::new(), after: after.clone() },
            summary,
        );
        Choice::new(
            key,
            after.to_string(),
            "",
            Operation::prompt(draft, "The room holds this until then.", &start),
        )
    };
    let choices: Vec<_> = choice_keys().zip(others).map(choice).collect();
    only_if(!choices.is_empty(), "No other branch is still to land")?;
    Ok(KeyAction::new(
        "go on after",
        Operation::menu(format!("{} goes on when which has landed?", name_of(work)), "", choices),
    ))
}

fn remove_worktree(app: &App) -> Available {
    let (work, branch) = own_branch(app)?;
    only_if(
        work.kind == WorkKind::Worktree && work.place.worktree.is_some(),
        &format!("{branch} has no worktree of its own"),
    )?;
    only_if(
        matches!(work.state, BranchState::Landed | BranchState::Empty),
        &format!("{branch} has work that has not landed"),
    )?;
    let plan = Operation::Landing(LandingJob::PlanRemoval(work.id.clone()));
    Ok(KeyAction::new("remove worktree", plan)
        .causing("remove its worktree, after listing the ignored files in it"))
}

fn change_base(app: &App) -> Available {
    let set =
        |base: Option<Branch>, summary: &str| command_draft(app, PersonCommand::SetBase { base }, summary);
    let typed = Operation::prompt(set(None, "Set the base"), "The name of a branch, such as develop.", "");
    let default = Operation::Send(set(None, "Set the base to the default branch"));
    let mut choices = vec![
        Choice::new('d', "the default branch", "", default),
        Choice::new('o', "another branch", "asks for its name", typed),
    ];
    let works = works_of(app.session.clone.as_ref(), &app.room.rows)
        .into_iter()
        .filter(|work| work.place.branch != work.base && work.kind != WorkKind::Base);
    choices.extend(('1'..='9').zip(works.filter_map(|work| work.place.branch.clone())).map(
        |(key, branch)| {
            Choice::new(
                key,
                branch.to_string(),
                "",
                Operation::Send(set(Some(branch.clone()), &format!("Set the base to {branch}"))),
            )
        },
    ));
    let text = "Every branch is measured against it, and lands on it. This holds for the whole room.";
    Ok(KeyAction::new("base", Operation::menu("Which branch is the base?", text, choices)))
}

/// Sends the failing lines of a check to the agent of a branch that it blames: the selected one, or from the output, any.
pub fn tell_failure(app: &App, selected: Option<&Thing>) -> Option<KeyAction> {
    let works = works_of(app.session.clone.as_ref(), &app.room.rows);
    let (check, wanted): (&Checked, _) = match selected {
        _ if matches!(app.overlay, Some(Overlay::Output)) => {
            (app.landing.records().ok()?.checks.first()?, None)
        }
        Some(Thing::Branch(work)) => (app.landing.last_check_of(work)?, Some(&work.id)),
        _ => return None,
    };
    if app.landing.is_running() || check.result != CheckResult::Failed || !check.is_current(&works) {
        return None;
    }
    let is_blamed = |work: &&&Work| {
        wanted.is_none_or(|id| *id == work.id)
            && work.place.branch.as_ref().is_some_and(|name| check.culprits.contains(name))
    };
    let mut choices: Vec<_> = (choice_keys()
        .zip(works.iter().filter(is_blamed).filter_map(|work| listener(app, work))))
    .map(|(key, agent)| {
        let name = app.room.rows.name_of(&agent);
        let draft = command_draft(
            app,
            PersonCommand::Tell { agent, text: check.message() },
            format!("Send {name} the failing lines"),
        );
        Choice::new(key, name, "", Operation::Send(draft))
    })
    .collect();
    let operation = match choices.len() {
        0 | 1 => choices.pop()?.operation,
        _ => Operation::menu("Who should mend it?", "", choices),
    };
    Some(KeyAction::new("send failure", operation).causing("send its agent the failing lines of the check"))
}
