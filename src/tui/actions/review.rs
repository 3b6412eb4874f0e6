//! Opening a review, and the commands that mean something else inside one.

use super::{Available, KeyAction, can_hear, command_draft, only_if};
use crate::protocol::request::PersonCommand;
use crate::protocol::text::counted;
use crate::tui::app::App;
use crate::tui::app::branches::{agents_of, name_of};
use crate::tui::app::changes::Source;
use crate::tui::app::effect::Effect;
use crate::tui::app::entry::Thing;
use crate::tui::app::popup::{MAX_CHARS, Operation, TextFor};
use crate::tui::app::review::{Review, ReviewTarget, as_message};
use crate::tui::keymap::Command;

/// The review of `thing`, if that is an agent or a branch whose code can be on this machine.
pub fn of(app: &App, thing: &Thing) -> Option<Review> {
    let rows = &app.room.rows;
    let (name, place, agent) = match *thing {
        Thing::Agent(agent) | Thing::Attention(agent) if app.viewer().owns(agent) => {
            (rows.name_of(&agent.id), &agent.place, Some(agent.id.clone()))
        }
        Thing::Branch(work) => {
            (name_of(work).into(), &work.place, agents_of(work, rows).first().map(|agent| agent.id.clone()))
        }
        _ => return None,
    };
    let (checkout, branch) = (Some(place.checkout.clone()?), place.branch.clone());
    let target = ReviewTarget {
        checkout,
        branch,
        is_foreign: place.clone != app.session.clone,
        base: rows.settings.base.clone(),
        agent,
    };
    Some(Review { target, name, ..Review::default() })
}

/// The line under the cursor, as a place to open or copy.
pub fn spot(review: &Review) -> Option<Source> {
    let line = review.place_at_cursor().and_then(|place| place.line.try_into().ok());
    let ReviewTarget { checkout, branch, .. } = review.target.clone();
    Some(Source {
        who: review.name.clone(),
        checkout,
        branch,
        path: review.path()?.clone(),
        line,
        ..Source::default()
    })
}

/// `None` for a command that means the same in a review as outside.
pub fn action_of(app: &App, review: &Review, command: Command) -> Option<Available> {
    let perform = |label: &str| Ok(KeyAction::new(label, Operation::Perform(command)));
    let comments = app.comments.get(&review.target).filter(|comments| !comments.is_empty());
    Some(match command {
        Command::Comment | Command::Open => comment(app, review).map(|action| match command {
            Command::Open => KeyAction::new("", action.operation),
            _ => action,
        }),
        Command::Tell => send(app, review, comments.map(|comments| (comments.len(), as_message(comments)))?),
        Command::Copy => Ok(KeyAction::new("", Operation::run(Effect::Copy(as_message(comments?))))),
        Command::Down => perform("move"),
        Command::DetailsDown => perform("next change"),
        Command::Left | Command::Right => only_if(review.files().len() > 1, "There is one file here")
            .and_then(|()| perform(if command == Command::Right { "next file" } else { "" })),
        Command::Changes => perform(""),
        Command::Rename | Command::History | Command::Thread => Err("Close the review first".into()),
        _ => return None,
    })
}

fn comment(app: &App, review: &Review) -> Available {
    let place = review.place_at_cursor().ok_or("Move to a line of the diff first")?;
    let earlier = app.comments.get(&review.target).and_then(|comments| comments.get(&place));
    let hint = format!(
        "{} sends all comments as one message. Empty text removes this one.",
        app.keymap.hint(Command::Tell)
    );
    let (title, text_for) = (format!("Comment on {place}"), TextFor::Comment(review.target.clone(), place));
    Ok(KeyAction::new(
        "comment",
        Operation::ask_text(title, text_for, hint, earlier.map_or("", String::as_str)),
    ))
}

fn send(app: &App, review: &Review, (count, text): (usize, String)) -> Available {
    let copy = app.keymap.hint(Command::Copy);
    let agent = review.target.agent.clone().filter(|agent| can_hear(app, agent));
    let agent = agent.ok_or_else(|| format!("No agent here can hear them; {copy} copies the comments"))?;
    let too_long =
        format!("Together they are over {MAX_CHARS} characters: shorten one, or {copy} copies them");
    only_if(text.chars().count() <= MAX_CHARS, &too_long)?;
    let summary = format!("Send {} to {}", counted(count, "comment"), app.room.rows.name_of(&agent));
    let draft = command_draft(app, PersonCommand::Tell { agent, text }, summary);
    let label = format!("send {}", counted(count, "comment"));
    Ok(KeyAction::new(label, Operation::SendComments(review.target.clone(), draft)))
}
