//! The small vocabulary that all views share. Each state has a mark or a word besides its colour.

use std::fmt::Display;

use super::context::Context;
use crate::landing::CheckResult;
use crate::protocol::text::listed;
use crate::protocol::{
    Activity, Agent, Audience, ChangeKind, Class, Confidence, ContractChange, Handling, LineCount, Message,
    Obstacle, Presence, Side, Symbol, Target,
};
use crate::protocol::{BranchState, Merge, Work};
use crate::tui::app::branches::{Clash, name_of, works_of};
use crate::tui::theme::Ink;
use crate::tui::widgets::words::{Words, say, short_name};

pub fn presence(presence: Presence) -> (Ink, char) {
    match presence {
        Presence::Working | Presence::RunningCommand => (Ink::Good, '●'),
        Presence::WaitingForFile | Presence::WaitingForDecision | Presence::WaitingForPerson => {
            (Ink::Warning, '◐')
        }
        Presence::Parked => (Ink::Danger, '◐'),
        Presence::TurnOver => (Ink::Accent, '○'),
        Presence::Idle | Presence::NoSignal => (Ink::Muted, '○'),
        Presence::Ended => (Ink::Muted, '·'),
    }
}

pub fn class(class: Option<Class>) -> Words {
    match class {
        Some(Class::A) => say(Ink::Muted, "A"),
        Some(Class::B) => say(Ink::Warning, "B"),
        Some(Class::C) => say(Ink::Danger, "C"),
        None => Words::default(),
    }
}

pub fn confidence_ink(confidence: Confidence) -> Ink {
    match confidence {
        Confidence::High => Ink::Danger,
        Confidence::Medium => Ink::Warning,
        Confidence::Low => Ink::Muted,
    }
}

pub fn confidence(confidence: Confidence) -> Words {
    say(confidence_ink(confidence), confidence)
}

pub fn merge(merge: Merge) -> (Ink, char) {
    match merge {
        Merge::Conflict => (Ink::Danger, '×'),
        Merge::Breaks => (Ink::Uses, '▲'),
        Merge::Unknown => (Ink::Warning, '?'),
        Merge::Clean => (Ink::Good, '✓'),
    }
}

pub fn branch_state(work: &Work) -> Words {
    let ink = match work.state {
        _ if work.problem.is_some() => return say(Ink::Danger, "unknown"),
        BranchState::Ready => Ink::Good,
        BranchState::Working => Ink::Text,
        BranchState::Landed => Ink::Accent,
        BranchState::Empty | BranchState::Stale => Ink::Muted,
    };
    say(ink, work.state)
}

pub fn size_of(work: &Work) -> LineCount {
    work.files.iter().map(|file| file.lines).sum()
}

/// `↑2 ↓1`, without a part that is zero.
pub fn ahead_and_behind(work: &Work) -> Words {
    let parts = [('↑', work.ahead), ('↓', work.behind)].into_iter().filter(|(_, count)| *count > 0);
    say(Ink::Muted, parts.map(|(arrow, count)| format!("{arrow}{count}")).collect::<Vec<_>>().join(" "))
}

/// `× login, vat  ▲ csv`: those that `work` does not merge cleanly with, each by its worst file.
pub fn clashes(work: &Work, all: &[Clash]) -> Words {
    let mut others: Vec<(Merge, &str)> = Vec::new();
    for (clash, other) in all.iter().filter_map(|clash| Some((clash, name_of(clash.other_than(work)?)))) {
        if others.iter().all(|(_, known)| *known != other) {
            others.push((clash.file.merge, other));
        }
    }
    others.chunk_by(|one, other| one.0 == other.0).fold(Words::default(), |line, group| {
        let (ink, mark) = merge(group[0].0);
        line.beside(say(ink, format!("{mark} {}", listed(group.iter().map(|(_, name)| name), 3))))
    })
}

pub fn side_ink(side: Side) -> Ink {
    if side == Side::A { Ink::SideA } else { Ink::SideB }
}

pub fn lines(count: LineCount) -> Words {
    if count == LineCount::default() {
        return Words::default();
    }
    say(Ink::Added, format!("+{}", count.added)).text(" ").ink(Ink::Removed, format!("−{}", count.removed))
}

pub fn names(names: impl IntoIterator<Item = impl Display>, shown: usize) -> Words {
    say(Ink::Symbol, listed(names, shown))
}

pub fn symbols(symbols: &[Symbol], shown: usize) -> Words {
    names(symbols.iter().map(Symbol::name), shown)
}

pub fn targets(targets: &[Target], shown: usize) -> Words {
    names(targets.iter().map(|target| target.symbol.name()), shown)
}

/// `changes the signature of createUser`.
pub fn change(kind: ChangeKind, name: &str, destructive: bool) -> Words {
    say(if destructive { Ink::Warning } else { Ink::Text }, kind.verb()).text(" ").ink(Ink::Symbol, name)
}

/// Left out when the agent is named after it.
pub fn branch(branch: Option<&str>, agent_name: &str) -> Words {
    let own_name = agent_name.rsplit('·').next();
    say(Ink::Accent, branch.filter(|branch| own_name != Some(branch)).unwrap_or_default())
}

pub fn task(task: Option<&str>) -> Words {
    task.map_or_else(|| say(Ink::Muted, "no task known"), |task| say(Ink::Text, format!("“{task}”")))
}

/// `vat(amount) → vat(amount, country)`.
pub fn signature(change: &ContractChange) -> Words {
    let before = say(Ink::Symbol, &change.before);
    match &change.after {
        Some(after) => before.muted(" → ").ink(Ink::Symbol, after),
        None => before.text(" removed"),
    }
}

pub fn delivery(message: &Message) -> Words {
    match message.delivered {
        Some(_) => say(Ink::Good, "✓ heard"),
        None => say(Ink::Warning, "◐ waiting"),
    }
}

impl Context<'_> {
    /// What has been done about a warning. An agent counts as told only once it has heard.
    pub fn handling(&self, item: &str, handling: Handling) -> Words {
        let is_unheard = |message: &Message| {
            message.about.as_deref() == Some(item)
                && message.audience == Audience::Model
                && message.delivered.is_none()
        };
        match handling {
            Handling::Open => Words::default(),
            Handling::Ignored => say(Ink::Muted, "ignored"),
            Handling::Told | Handling::Taken if self.rows.messages.values().any(is_unheard) => {
                say(Ink::Warning, "◐ not heard yet")
            }
            Handling::Told | Handling::Taken | Handling::Ordered => say(Ink::Good, format!("✓ {handling}")),
        }
    }

    /// How the last check that included `work` ended for it.
    pub fn check_mark(&self, work: &Work, is_narrow: bool) -> Words {
        let Some(check) = self.app.landing.last_check_of(work) else { return Words::default() };
        let is_blamed = work.place.branch.as_ref().is_some_and(|name| check.culprits.contains(name));
        let (ink, mark, text) = match check.result {
            CheckResult::Passed => (Ink::Good, '✓', "passed"),
            CheckResult::Failed if is_blamed => (Ink::Danger, '✗', "failed"),
            CheckResult::Failed => (Ink::Muted, '·', "not blamed"),
            CheckResult::BaseFails => (Ink::Warning, '?', "base fails"),
            CheckResult::Conflict | CheckResult::TimedOut | CheckResult::Stopped => {
                (Ink::Warning, '?', "no result")
            }
        };
        match (check.is_current(&works_of(self.app.session.clone.as_ref(), self.rows)), is_narrow) {
            (true, true) => say(ink, mark),
            (true, false) => say(ink, format!("{mark} {text}")),
            (false, true) => Words::default(),
            (false, false) => say(Ink::Muted, format!("{mark} old")),
        }
    }

    /// Of the branch that an agent works on. Empty if that holds nothing.
    pub fn state_of_branch(&self, agent: &Agent, all: &[Clash], max: usize) -> Words {
        let work = self
            .rows
            .work_of(agent)
            .filter(|work| work.state != BranchState::Empty || work.problem.is_some());
        let Some(work) = work else { return Words::default() };
        let state = if work.state == BranchState::Working { Words::default() } else { branch_state(work) };
        let (whole, clashes) = (state.beside(lines(size_of(work))), clashes(work, all));
        // Whom it conflicts with matters more than its size.
        let fits = clashes.width() == 0 || whole.width() + 2 + clashes.width() <= max;
        if fits { whole.beside(clashes) } else { clashes }.cut(max)
    }

    pub fn mark(&self, agent: &Agent) -> Words {
        let (ink, mark) = if self.app.is_unread(agent) {
            (Ink::Key, '✓')
        } else {
            presence(self.rows.presence(agent, self.now))
        };
        say(ink, mark)
    }

    /// Its presence mark and its name.
    pub fn badge(&self, agent: &Agent) -> Words {
        self.badge_within(agent, usize::MAX)
    }

    pub fn badge_within(&self, agent: &Agent, max: usize) -> Words {
        let name = short_name(&self.name(&agent.id), max.saturating_sub(2));
        if self.app.is_unread(agent) {
            return say(Ink::Key, format!("✓ {name}"));
        }
        let state = self.rows.presence(agent, self.now);
        let (ink, mark) = presence(state);
        say(ink, mark).text(" ").ink(if ink == Ink::Muted { Ink::Muted } else { Ink::Strong }, name)
    }

    /// What an agent is doing, and whether that is more than plain work.
    pub fn doing(&self, agent: &Agent) -> (Words, bool) {
        let state = self.rows.presence(agent, self.now);
        let waits_for = || match self.rows.waits_of(&agent.id).next().map(|wait| &wait.obstacle) {
            Some(Obstacle::File { path, holder, .. }) => {
                format!("{}, which {} holds", path.file_name(), self.name(holder))
            }
            Some(Obstacle::Decision { escalation })
                if let Some(escalation) = self.rows.escalations.get(escalation) =>
            {
                format!("a decision on {}", symbols(&escalation.symbols, 2))
            }
            Some(Obstacle::Acknowledgement { .. }) => "its collision to be acknowledged".into(),
            _ => "a decision".into(),
        };
        let text = match (state, &agent.activity) {
            (Presence::WaitingForFile | Presence::WaitingForDecision, _) => {
                format!("waiting for {}", waits_for())
            }
            (Presence::Parked, _) => format!("parked, waiting for {}", waits_for()),
            (Presence::WaitingForPerson, Activity::Permission { about: Some(about), .. }) => {
                format!("asks permission: {about}")
            }
            (Presence::RunningCommand, _) if let Some(command) = &agent.last_command => {
                format!("running {}", command.text)
            }
            (Presence::TurnOver | Presence::Idle, _)
                if self.rows.waits_of(&agent.id).any(|wait| wait.is_cleared()) =>
            {
                return (say(Ink::Warning, "free to go on: give it a prompt"), true);
            }
            (Presence::TurnOver | Presence::Idle, _) if agent.has_failed => {
                return (say(Ink::Danger, "stopped with an error: give it a prompt"), true);
            }
            (Presence::TurnOver | Presence::Idle, _) if let Some(at) = agent.finished => {
                format!("finished {}", self.ago(at))
            }
            (Presence::Ended, _) if !agent.unmade.is_empty() => {
                return (
                    say(
                        Ink::Warning,
                        format!("left without making its edit of {}", listed(&agent.unmade, 3)),
                    ),
                    true,
                );
            }
            (Presence::NoSignal, _) => format!("no signal for {}", self.age(agent.last_seen)),
            _ if agent.product.is_pseudo() => "changes that no agent's tool names".into(),
            (Presence::Working, _) => {
                match listed(self.rows.holds_of(&agent.id).map(|hold| hold.path.file_name()), 3) {
                    held if held.is_empty() => "working".into(),
                    held => format!("holds {held}"),
                }
            }
            _ => state.phrase().into(),
        };
        let (ink, mark) = presence(state);
        (say(if mark == '◐' { ink } else { Ink::Muted }, text), mark == '◐' || state == Presence::NoSignal)
    }
}

/// With a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let mut letters = text.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
