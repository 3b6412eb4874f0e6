//! Edits that have happened: reported by our hooks, or as events of protocol 1.

use crate::protocol::request::{Edited, HookAnswer, Rejection, Report, Reported};
use crate::protocol::*;
use crate::room::agents::{self, take_task};
use crate::room::intents::{self, targets_of};
use crate::room::{Room, Rule, advice, forecast, input, overlap, sessions, turns};

const DIFF_CHARS: usize = 4_000;

impl Rule for Edited {
    fn apply(self, room: &mut Room) -> Result<HookAnswer, Rejection> {
        let files = input::files(self.files)?;
        let mut agent = agents::arrive(room, self.actor)?;
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        agent.unmade.retain(|path| !paths.contains(path));
        agents::set_activity(room, &mut agent, Activity::Working);
        intents::drop_provisional(room, &agent.id, &paths);
        if let Some(wait) = turns::wait_for(room, &agent.id, &paths) {
            turns::finish_wait(room, &wait);
        }
        let (mut answer, mut targets) = (HookAnswer::default(), Vec::new());
        for (index, file) in files.into_iter().enumerate() {
            if self.listeners.model {
                answer.for_model.extend(advice::advise_on_edit(room, &agent, &file));
            }
            let event = Event {
                tool: input::label(self.tool.as_deref()),
                class: Some(intents::classify(room, &agent, &(&agent.place).into(), &targets_of(&file)).0),
                prompt_id: input::label(self.prompt_id.as_deref()),
                report_id: self.report.as_ref().map(|report| report.part(index)),
                ..edit_event(room, &agent, &file)
            };
            record_edit(
                room,
                &agent,
                event,
                overlap::touch_for(room, &agent, &file),
                file.diff.clone(),
                false,
            );
            if !agent.product.is_pseudo() {
                overlap::see(room, &agent.id, &file.path, file.after.clone());
                turns::finish_writing(room, &agent, &file);
                targets.extend(targets_of(&file));
            }
        }
        intents::confirm(room, &agent, targets);
        forecast::await_verdict(room, &agent, &paths);
        Ok(sessions::reply(room, &agent.id, self.listeners, answer))
    }
}

pub(super) fn edit_event(room: &Room, agent: &Agent, file: &FileChange) -> Event {
    let names: Vec<_> = file.symbols.iter().map(|change| change.name.clone()).collect();
    // Protocol 1 clients read the names back from the end of the summary.
    let touching = if names.is_empty() {
        String::new()
    } else {
        format!(", touching {}", text::listed(names.iter().take(6), 6))
    };
    Event {
        path: Some(file.path.clone()),
        task: agent.task.clone(),
        summary: Some(format!("{}{touching}", file.lines).chars().take(input::SUMMARY_CHARS).collect()),
        symbols: names,
        targets: targets_of(file),
        lines: Some(file.lines),
        ..room.event_by(agent, EventKind::Edit)
    }
}

/// Stores an edit's event, and all that follows from it.
pub(super) fn record_edit(
    room: &mut Room,
    agent: &Agent,
    event: Event,
    touch: Touch,
    diff: Option<DiffText>,
    by_command: bool,
) -> Seq {
    let touch = Touch { summary: event.summary.clone(), task: event.task.clone(), at: event.ts, ..touch };
    let diff = diff.filter(|_| room.rows().settings.stream_diffs).map(|text| StreamedDiff {
        event: Seq::default(),
        ts: event.ts,
        agent: agent.id.clone(),
        developer: event.developer.clone(),
        session: event.session.clone(),
        path: touch.path.clone(),
        tool: event.tool.clone(),
        text: bounded(text),
    });
    let seq = room.record(event);
    if let Some(diff) = diff {
        room.ledger.defer(StreamedDiff { event: seq, ..diff });
    }
    overlap::remember_work(room, agent, &touch, by_command);
    // A commit of what an agent edited here is that agent's work, not more work beside it.
    let is_known_work = agent.product == Product::Git
        && touch
            .commit
            .as_ref()
            .is_some_and(|commit| overlap::mark_committed(room, &touch.place, &touch.path, commit));
    if !is_known_work {
        let path = touch.path.clone();
        overlap::add_touch(room, agent, Touch { seq, ..touch }, by_command);
        overlap::remeasure(room, &agent.place, &path);
    }
    seq
}

fn note_presence(room: &mut Room, agent: &mut Agent, report: &Report) {
    agent.events_only |= agent.joined == room.ledger.current();
    match report.kind {
        EventKind::SessionEnd if agent.product.is_pseudo() => {}
        EventKind::SessionEnd => sessions::end_session(room, &agent.id),
        EventKind::Edit | EventKind::Prompt => {
            if report.kind == EventKind::Prompt || agent.task.is_none() || agent.product.is_pseudo() {
                take_task(agent, report.task.as_deref());
            }
            agents::set_activity(room, agent, Activity::Working);
        }
        EventKind::Episode | EventKind::Other(_) => {}
    }
}

impl Rule for Report {
    fn apply(mut self, room: &mut Room) -> Result<Reported, Rejection> {
        let ts = self.ts.filter(|ts| *ts <= room.now).unwrap_or(room.now);
        self.task = input::prose(self.task, input::TASK_CHARS);
        self.summary = input::prose(self.summary, input::SUMMARY_CHARS);
        let actor =
            Actor { product: pseudo_product(&self).unwrap_or(self.actor.product), ..self.actor.clone() };
        let session = input::name("session", &actor.session)?;
        let mut agent = if self.history {
            agents::agent_in_history(room, actor, ts)?
        } else {
            agents::arrive(room, actor)?
        };
        if !self.history {
            note_presence(room, &mut agent, &self);
        }
        let file = self.file.map(input::file);
        let base = match &file {
            Some(file) if file.lines != LineCount::default() || !file.symbols.is_empty() => {
                edit_event(room, &agent, file)
            }
            _ => room.event_by(&agent, EventKind::Edit),
        };
        let names = self.names.iter().filter_map(|name| input::label(Some(name))).take(input::MAX_SYMBOLS);
        let event = Event {
            ts,
            session,
            kind: match self.kind {
                EventKind::Other(word) => EventKind::Other(input::name("kind", &word)?),
                known => known,
            },
            tool: input::label(self.tool.as_deref()),
            path: file.as_ref().map(|file| file.path.clone()),
            task: self.task,
            summary: self.summary.or(base.summary.clone()),
            symbols: if base.symbols.is_empty() { input::distinct(names) } else { base.symbols.clone() },
            prompt_id: input::label(self.prompt_id.as_deref()),
            agent_type: input::label(self.agent_type.as_deref()),
            end_reason: input::label(self.end_reason.as_deref()),
            report_id: self.report_id,
            ..base
        };
        let id = match file.filter(|_| event.kind == EventKind::Edit) {
            None => room.record(event),
            Some(file) => {
                let commit = self.commit.or_else(|| commit_named_by(&event));
                let touch = with_bare_names(
                    Touch { commit, ..overlap::touch_for(room, &agent, &file) },
                    &event.symbols,
                );
                record_edit(room, &agent, event, touch, file.diff, false)
            }
        };
        Ok(Reported { id, duplicate: false })
    }
}

/// Protocol 1 marks commits and hand edits by their tool.
fn pseudo_product(report: &Report) -> Option<Product> {
    match report.tool.as_deref() {
        Some("git-commit") => Some(Product::Git),
        Some("worktree") => Some(Product::Hand),
        _ => report.actor.session.starts_with("commit-").then_some(Product::Git),
    }
}

fn commit_named_by(event: &Event) -> Option<CommitId> {
    event.session.strip_prefix("commit-").map(CommitId::from)
}

fn with_bare_names(touch: Touch, names: &[SymbolName]) -> Touch {
    if !touch.symbols.is_empty() {
        return touch;
    }
    let change = |name: &SymbolName| SymbolChange {
        name: name.clone(),
        kind: ChangeKind::Body,
        exported: true,
        destructive: false,
        renamed_to: None,
    };
    Touch { symbols: names.iter().map(change).collect(), analysed: false, ..touch }
}

fn bounded(diff: DiffText) -> DiffText {
    let cut = |side: &str| side.chars().take(DIFF_CHARS).collect::<String>();
    let (before, after) = (cut(&diff.before), cut(&diff.after));
    let truncated = diff.truncated || before.len() < diff.before.len() || after.len() < diff.after.len();
    DiffText { before, after, truncated, edits: diff.edits }
}
