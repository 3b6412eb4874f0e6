//! The append-only records: events, the audit trail, and each symbol's thread.

use std::time::Duration;

use super::{Room, Rule, input};
use crate::protocol::request::{AppendNote, Rejection};
use crate::protocol::*;

impl AuditEntry {
    pub(super) fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    pub(super) fn on(self, symbols: &[Symbol]) -> Self {
        Self { symbols: symbols.to_vec(), ..self }
    }

    pub(super) fn saying(self, detail: impl ToString) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }

    pub(super) fn after(self, waited: Duration) -> Self {
        Self { waited_ms: waited.as_millis().try_into().ok(), ..self }
    }
}

impl Room {
    /// An event of `agent`'s, to be filled in and passed to [`Self::record`].
    pub(super) fn event_by(&self, agent: &Agent, kind: EventKind) -> Event {
        Event {
            ts: self.now,
            arrived: self.now,
            kind,
            developer: agent.developer.clone(),
            session: agent.session.clone(),
            agent: agent.id.clone(),
            agent_name: agent.name.clone(),
            product: agent.product,
            branch: agent.place.branch.clone(),
            checkout: agent.place.checkout.clone(),
            ..Event::default()
        }
    }

    pub(super) fn record(&mut self, event: Event) -> Seq {
        let seq = self.ledger.number("event");
        self.ledger.defer(Change::Event(Event { seq, ..event }));
        seq
    }

    pub(super) fn entry_by_agent(&self, id: &AgentId, action: &str) -> AuditEntry {
        let agent = self.ledger.get::<Agent>(id);
        AuditEntry {
            action: action.into(),
            engineer: agent.map(|agent| agent.developer.clone()).unwrap_or_default(),
            agent: Some(id.clone()),
            agent_name: agent.map(|agent| agent.name.clone()),
            product: agent.map(|agent| agent.product),
            branch: agent.and_then(|agent| agent.place.branch.clone()),
            ..AuditEntry::default()
        }
    }

    /// A relayed action names the agent that it came through.
    pub(super) fn entry_by_person(&self, person: &Person, action: &str) -> AuditEntry {
        let relay = person.relayed_by.as_ref().and_then(|session| {
            let agents = self.rows().agents.values().filter(|agent| agent.session == *session);
            agents.min_by_key(|agent| agent.joined)
        });
        let entry = match relay {
            Some(agent) => self.entry_by_agent(&agent.id, action),
            None => AuditEntry { action: action.into(), ..AuditEntry::default() },
        };
        AuditEntry { engineer: person.name.clone(), ..entry }
    }

    pub(super) fn audit(&mut self, entry: AuditEntry) {
        let seq = self.ledger.number("audit");
        self.ledger.defer(Change::Audit(AuditEntry { seq, ts: self.now, ..entry }));
    }

    /// The room's own line in the threads of `symbols`.
    pub(super) fn remark(&mut self, symbols: &[Symbol], kind: NoteKind, author: &str, text: &str) {
        const THREADS_PER_REMARK: usize = 10;
        for symbol in symbols.iter().take(THREADS_PER_REMARK) {
            let seq = self.ledger.number("note");
            self.ledger.defer(Change::Note(Note {
                id: format!("room-{seq}").into(),
                seq,
                ts: self.now,
                symbol: symbol.clone(),
                kind,
                author: author.into(),
                agent: None,
                text: text.into(),
            }));
        }
    }
}

impl Rule for AppendNote {
    fn apply(self, room: &mut Room) -> Result<Note, Rejection> {
        let id: NoteId = input::name("id", &self.id)?;
        if let Some(repeated) = room.rows().notes.iter().find(|note| note.id == id) {
            return Ok(repeated.clone());
        }
        let symbol = input::symbol("symbol", &self.symbol)?;
        let text = input::written("text", &self.text, input::NOTE_CHARS)?;
        let writer = Person { name: input::name("developer", &self.developer)?, relayed_by: None };
        let actor = self.actor.map(|actor| Actor { developer: writer.name.clone(), ..actor });
        let agent = actor.map(|actor| room.arrive(actor)).transpose()?.map(|agent| agent.id);
        let (author, entry) = match &agent {
            Some(agent) => (room.rows().name_of(agent), room.entry_by_agent(agent, "thread.appended")),
            None => (writer.name.to_string(), room.entry_by_person(&writer, "thread.appended")),
        };
        room.audit(entry.about(&id).on(std::slice::from_ref(&symbol)).saying(self.kind));
        let note = Note {
            id,
            seq: room.ledger.number("note"),
            ts: room.now,
            symbol,
            kind: self.kind,
            author,
            agent,
            text,
        };
        room.ledger.defer(Change::Note(note.clone()));
        Ok(note)
    }
}
