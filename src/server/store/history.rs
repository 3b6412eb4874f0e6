//! The append-only records: events, slim edits, the audit trail and notes.

use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Result, RoomId, json_at};
use crate::protocol::{
    AuditEntry, Change, Developer, Event, EventKind, Filtered, HistoryFilter, Note, NoteId, Page, RepoPath,
    ReportId, Seq, SlimEdit, Timestamp,
};

/// A filter that matches little gives a short page after reading this many records, so that no
/// request holds a reader for long.
const MAX_SCANNED: usize = 50_000;

pub trait Record: Filtered + Serialize + DeserializeOwned + Send + 'static {
    const TABLE: &str;
}

impl Record for Event {
    const TABLE: &str = "events";
}

impl Record for SlimEdit {
    const TABLE: &str = "slim_edits";
}

impl Record for AuditEntry {
    const TABLE: &str = "audit";
}

impl Record for Note {
    const TABLE: &str = "notes";
}

/// Stores `change` if it is a record.
pub fn append(db: &Connection, room: RoomId, change: &Change) -> Result<()> {
    match change {
        Change::Event(event) => {
            let (path, report_id) = (event.path.as_deref(), event.report_id.as_deref());
            let body = serde_json::to_string(event)?;
            db.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute(params![
                room,
                event.seq,
                event.ts,
                event.arrived,
                path,
                report_id,
                body
            ])?
        }
        Change::Audit(entry) => db
            .prepare_cached("INSERT INTO audit VALUES (?, ?, ?, ?)")?
            .execute(params![room, entry.seq, entry.ts, serde_json::to_string(entry)?])?,
        Change::Note(note) => db
            .prepare_cached("INSERT INTO notes VALUES (?, ?, ?, ?, ?)")?
            .execute(params![room, note.seq, note.ts, &*note.id, serde_json::to_string(note)?])?,
        _ => 0,
    };
    Ok(())
}

/// About `limit` records that match, newest first. Records that share a seq stay on one page.
pub fn newest<T: Record>(
    db: &Connection,
    room: RoomId,
    filter: &HistoryFilter,
    limit: u32,
) -> Result<Page<T>> {
    let table = T::TABLE;
    let mut select = db.prepare_cached(&format!(
        "SELECT seq, body FROM {table} INDEXED BY {table}_by_seq
         WHERE room = ? AND seq < ? AND ts >= ? ORDER BY seq DESC"
    ))?;
    let (before, since) =
        (filter.before.unwrap_or(Seq(u64::MAX)), filter.since.unwrap_or(Timestamp(i64::MIN)));
    let mut stored = select.query(params![room, before, since])?;
    let (mut items, mut last, mut scanned) = (Vec::new(), None, 0);
    while let Some(row) = stored.next()? {
        let seq = Some(row.get(0)?);
        if (items.len() >= limit as usize || scanned >= MAX_SCANNED) && seq != last {
            return Ok(Page { items, next: last });
        }
        (last, scanned) = (seq, scanned + 1);
        items.extend(Some(json_at::<T>(row, 1)?).filter(|record| record.matches(filter)));
    }
    Ok(Page { items, next: None })
}

fn bodies<T: DeserializeOwned>(db: &Connection, sql: &str, values: impl rusqlite::Params) -> Result<Vec<T>> {
    db.prepare_cached(sql)?.query_and_then(values, |row| json_at(row, 0))?.collect()
}

/// Events from `since` that lie before `cursor`, by their own time and then by seq, newest first.
pub fn events_by_time(
    db: &Connection,
    room: RoomId,
    since: Timestamp,
    cursor: Option<(Timestamp, Seq)>,
    limit: u32,
) -> Result<Vec<Event>> {
    let (ts, seq) = cursor.unwrap_or((Timestamp(i64::MAX), Seq::default()));
    let sql = "SELECT body FROM events INDEXED BY events_by_time
               WHERE room = ?1 AND ts BETWEEN ?2 AND ?3 AND (ts < ?3 OR seq < ?4)
               ORDER BY ts DESC, seq DESC LIMIT ?5";
    bodies(db, sql, params![room, since, ts, seq, limit])
}

/// Events with a seq above `after` and up to `until`, oldest first.
pub fn events_after(db: &Connection, room: RoomId, after: Seq, until: Seq, limit: u32) -> Result<Vec<Event>> {
    let sql = "SELECT body FROM events WHERE room = ? AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?";
    bodies(db, sql, params![room, after, until, limit])
}

/// Who has edited `path` since then, and each one's latest edit.
pub fn editors(
    db: &Connection,
    room: RoomId,
    path: &RepoPath,
    since: Timestamp,
) -> Result<Vec<(Developer, Seq)>> {
    let sql = "SELECT body FROM events INDEXED BY events_by_time WHERE room = ? AND ts >= ? AND path = ?
               ORDER BY ts DESC LIMIT 20000";
    let mut latest = std::collections::BTreeMap::<Developer, Seq>::new();
    for event in bodies::<Event>(db, sql, params![room, since, &**path])? {
        if event.kind == EventKind::Edit {
            let seq = latest.entry(event.developer).or_default();
            *seq = event.seq.max(*seq);
        }
    }
    Ok(latest.into_iter().collect())
}

pub fn seq_of_report(db: &Connection, room: RoomId, report: &ReportId) -> Result<Option<Seq>> {
    let mut select = db.prepare_cached("SELECT seq FROM events WHERE room = ? AND report_id = ?")?;
    Ok(select.query_row(params![room, &**report], |row| row.get(0)).optional()?)
}

pub fn note(db: &Connection, room: RoomId, id: &NoteId) -> Result<Option<Note>> {
    Ok(bodies(db, "SELECT body FROM notes WHERE room = ? AND id = ?", params![room, &**id])?.pop())
}
