//! Asking the person at the terminal.

use std::io::{BufRead, IsTerminal, Write, stderr, stdin};

use crate::agent::authority;
use crate::client::Dirs;
use crate::client::find::Proposal;
use crate::protocol::text::inert;

/// `None` when there is no terminal to ask at.
pub fn yes_or_no(question: &str) -> std::io::Result<Option<bool>> {
    if !stdin().is_terminal() {
        return Ok(None);
    }
    write!(stderr(), "{question} [y/N] ")?;
    let answer = stdin().lock().lines().next().transpose()?.unwrap_or_default();
    Ok(Some(matches!(&*answer.trim().to_lowercase(), "y" | "yes")))
}

/// With no terminal, the answer is no. `question` may quote a name or a path.
pub fn confirm(question: &str) -> std::io::Result<bool> {
    Ok(yes_or_no(&inert(question))? == Some(true))
}

/// Whether a person says yes to the room that the repository's files name. An agent cannot.
pub fn accepts(dirs: &Dirs, proposal: &Proposal, question: &str) -> std::io::Result<bool> {
    Ok(authority::running_agent(dirs).is_none()
        && yes_or_no(&format!("{}\n{question}", proposal.terms()))? == Some(true))
}
