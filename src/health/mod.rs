//! Whether each link from an agent to its room holds, and how to mend one that does not.
//!
//! `doctor`, the control room's header, `status` and `queue` all show these same checks, so none of them
//! says that all is calm while another knows that nothing is being seen. A check changes nothing.
//!
//! For example, with `"disableAllHooks": true` in Claude Code's settings, `agents` gives a fault about
//! "Claude Code" that names the file. `doctor` prints it and exits 1, and the header reads "1 problem".

mod agents;
mod machine;
mod room;

use std::fmt;

use serde::Serialize;

use crate::checkout::Checkout;
use crate::client::Address;
use crate::machine::Dirs;
use crate::protocol::{Place, Rows, WorkKind, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grade {
    Fine,
    Note,
    /// The set-up is incomplete, but nothing that was set up has stopped working. Only `doctor` shows it.
    Unfinished,
    /// Something goes unseen or unguarded.
    Problem,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    #[serde(skip)]
    pub grade: Grade,
    pub subject: &'static str,
    /// What is wrong, and after a colon how to mend it.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.message)
    }
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, grade: Grade, subject: &'static str, message: impl AsRef<str>) {
        self.0.push(Finding { grade, subject, message: text::inert(message.as_ref()) });
    }
}

/// What is checked: one repository on this machine, and one room.
#[derive(Clone, Copy)]
pub struct Checkup<'a> {
    pub dirs: &'a Dirs,
    pub checkout: Option<&'a Checkout>,
    /// `None` when no room could be found.
    pub address: Option<&'a Address>,
    pub in_room: InRoom,
}

/// What the room says of the clone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct InRoom {
    pub has_agents: bool,
    /// It has several lines of work, and nothing to measure them against.
    pub lacks_base: bool,
}

impl InRoom {
    pub fn of(checkout: Option<&Checkout>, rows: &Rows) -> Self {
        let Some(clone) = checkout.map(Checkout::clone_id) else { return Self::default() };
        let is_here = |place: &Place| place.clone.as_ref() == Some(&clone);
        let mut agents = rows.agents.values().filter(|agent| is_here(&agent.place));
        let works = || rows.works.values().filter(|work| is_here(&work.place));
        Self {
            has_agents: agents.any(|agent| !agent.has_ended() && !agent.product.is_pseudo()),
            lacks_base: works().count() > 1 && works().all(|work| work.kind != WorkKind::Base),
        }
    }
}

impl<'a> Checkup<'a> {
    pub fn new(dirs: &'a Dirs, checkout: Option<&'a Checkout>, address: &'a Address, rows: &Rows) -> Self {
        Self { dirs, checkout, address: Some(address), in_room: InRoom::of(checkout, rows) }
    }

    /// For `doctor`: asks the room first, and gives the checks that pass too.
    pub async fn everything(self) -> Vec<Finding> {
        let mut findings = Findings::default();
        let in_room = match self.address {
            Some(address) => room::check_answer(&mut findings, self, address).await,
            None => InRoom::default(),
        };
        [findings.0, Self { in_room, ..self }.findings().await].concat()
    }

    async fn findings(self) -> Vec<Finding> {
        let mut findings = Findings::default();
        if let Some(address) = self.address {
            room::check_connection(&mut findings, self, address);
            room::check_access(&mut findings, self, address).await;
            room::check_reports(&mut findings, self.dirs, address);
        }
        machine::check(&mut findings, self);
        agents::check(&mut findings, self);
        findings.0
    }

    /// For a caller that the room has just answered.
    pub async fn problems(self) -> Vec<Finding> {
        self.findings().await.into_iter().filter(|finding| finding.grade == Grade::Problem).collect()
    }
}
