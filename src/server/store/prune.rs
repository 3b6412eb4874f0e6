//! Forgetting: by age, and when an administrator asks. The audit trail outlives both.

use std::time::Duration;

use rusqlite::{Connection, params};

use super::{Result, RoomId, json_at};
use crate::protocol::{Event, Seq, SlimEdit, Timestamp};

const DAY: Duration = Duration::from_hours(24);
const SLIM_DAYS: u32 = 35;
/// How long the audit trail of a deleted room stays readable.
pub const DELETED_ROOM_DAYS: u32 = 30;
/// Pruning shares the writer with hooks, so it takes small steps.
const STEP: usize = 500;

/// Prunes some of a room's oldest events, and gives the seq of the last one, if there were any.
pub fn oldest_events(
    db: &Connection,
    room: RoomId,
    retention_days: u32,
    now: Timestamp,
) -> Result<Option<Seq>> {
    let mut select =
        db.prepare_cached("SELECT arrived, body FROM events WHERE room = ? ORDER BY seq LIMIT ?")?;
    let mut oldest = select.query(params![room, STEP as i64])?;
    let mut expired: Vec<Event> = Vec::new();
    while let Some(row) = oldest.next()?
        && row.get::<_, Timestamp>(0)? < now - DAY * retention_days
    {
        expired.push(json_at(row, 1)?);
    }
    drop(oldest);
    let Some(last) = expired.last().map(|event| event.seq) else { return Ok(None) };
    for (seq, slim) in expired.into_iter().filter_map(|event| Some((event.seq, SlimEdit::of(event)?))) {
        db.prepare_cached("INSERT INTO slim_edits VALUES (?, ?, ?, ?)")?.execute(params![
            room,
            seq,
            slim.ts,
            serde_json::to_string(&slim)?
        ])?;
    }
    db.execute("DELETE FROM events WHERE room = ? AND seq <= ?", params![room, last])?;
    db.execute("UPDATE rooms SET pruned = ? WHERE id = ?", params![last, room])?;
    Ok(Some(last))
}

/// Prunes some of a room's oldest slim edits, and says whether there were any.
pub fn oldest_slim_edits(db: &Connection, room: RoomId, retention_days: u32, now: Timestamp) -> Result<bool> {
    let sql = "DELETE FROM slim_edits WHERE ts < ? AND rowid IN
               (SELECT rowid FROM slim_edits WHERE room = ? ORDER BY seq LIMIT ?)";
    let cutoff = now - DAY * SLIM_DAYS.max(retention_days);
    Ok(db.prepare_cached(sql)?.execute(params![cutoff, room, STEP as i64])? > 0)
}

/// Removes what is left of a room that was deleted long enough ago, and says whether it did.
pub fn deleted_room(db: &Connection, room: RoomId, deleted: Timestamp, now: Timestamp) -> Result<bool> {
    if now.since(deleted) < DAY * DELETED_ROOM_DAYS {
        return Ok(false);
    }
    clear(db, room, &["audit", "keys", "tokens"])?;
    db.execute("DELETE FROM rooms WHERE id = ?", [room])?;
    Ok(true)
}

/// Erases the prompt text of every event, and says how many had any.
pub fn prompts(db: &Connection, room: RoomId) -> Result<usize> {
    let sql =
        "UPDATE events SET body = json_remove(body, '$.task') WHERE room = ? AND body ->> 'task' IS NOT NULL";
    Ok(db.execute(sql, [room])?)
}

/// Removes every event up to `seq`, which is the room's latest, and says how many there were.
pub fn all_events(db: &Connection, room: RoomId, seq: Seq) -> Result<usize> {
    clear(db, room, &["slim_edits"])?;
    db.execute("UPDATE rooms SET pruned = ? WHERE id = ?", params![seq, room])?;
    clear(db, room, &["events"])
}

pub fn delete_room(db: &Connection, room: RoomId, now: Timestamp) -> Result<usize> {
    clear(db, room, &["journal", "slim_edits", "notes"])?;
    db.execute("UPDATE rooms SET deleted = ?, repository = NULL WHERE id = ?", params![now, room])?;
    clear(db, room, &["events"])
}

fn clear(db: &Connection, room: RoomId, tables: &[&str]) -> Result<usize> {
    tables.iter().map(|table| Ok(db.execute(&format!("DELETE FROM {table} WHERE room = ?"), [room])?)).sum()
}

/// The seq up to which events are gone.
pub fn horizon(db: &Connection, room: RoomId) -> Result<Seq> {
    Ok(db.query_row("SELECT pruned FROM rooms WHERE id = ?", [room], |row| row.get(0))?)
}
