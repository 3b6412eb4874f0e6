//! A room's live rows, stored as a journal: a commit appends one entry however many rows it
//! changed, and the entries are folded into one when they outgrow the rows themselves.

use std::collections::HashSet;

use rusqlite::{Connection, params};

use super::{Result, RoomId, history, json_at};
use crate::protocol::{Change, HistoryFilter, Rows, Seq, Timestamp, Update};
use crate::room::Room;

const SMALLEST_FOLD_BYTES: usize = 1 << 20;
const RECENT_EVENTS: u32 = 2_000;
const RECENT_RECORDS: u32 = 200;

/// How long a room's journal is, and how long it was when it was last folded.
#[derive(Default)]
pub struct Journal {
    bytes: usize,
    folded_bytes: usize,
}

fn is_row_change(change: &Change) -> bool {
    matches!(change, Change::Put(_) | Change::Remove(_))
}

impl Journal {
    pub fn load(db: &Connection, id: RoomId) -> Result<(Room, Self)> {
        let (mut rows, mut journal) = (Rows::default(), Self::default());
        let (mut seq, mut clock) = (Seq::default(), Timestamp::default());
        let mut select =
            db.prepare_cached("SELECT seq, clock, changes FROM journal WHERE room = ? ORDER BY id")?;
        let mut entries = select.query([id])?;
        while let Some(entry) = entries.next()? {
            (seq, clock) = (entry.get(0)?, entry.get(1)?);
            json_at::<Vec<Change>>(entry, 2)?.into_iter().for_each(|change| rows.apply(change));
            journal.bytes += entry.get_ref(2)?.as_bytes().map_or(0, <[u8]>::len);
            if journal.folded_bytes == 0 {
                journal.folded_bytes = journal.bytes;
            }
        }
        rows.settings = super::rooms::settings(db, id)?;
        let all = HistoryFilter::default();
        rows.events = history::newest(db, id, &all, RECENT_EVENTS)?.items.into_iter().rev().collect();
        rows.audit = history::newest(db, id, &all, RECENT_RECORDS)?.items.into_iter().rev().collect();
        rows.notes = history::newest(db, id, &all, RECENT_RECORDS)?.items.into_iter().rev().collect();
        Ok((Room::new(rows, seq, clock), journal))
    }

    /// Stores what `updates` did to the rows of `room`: for each row, only its last change.
    pub fn append(&mut self, db: &Connection, id: RoomId, room: &Room, updates: &[Update]) -> Result<()> {
        if self.bytes > SMALLEST_FOLD_BYTES.max(self.folded_bytes * 4) {
            return self.fold(db, id, room);
        }
        let mut seen = HashSet::new();
        let changes = updates.iter().flat_map(|update| &update.changes).rev();
        let last: Vec<&Change> = changes
            .filter(|change| match change {
                Change::Put(row) => seen.insert(row.key()),
                Change::Remove(key) => seen.insert(key.clone()),
                _ => false,
            })
            .collect();
        self.insert(db, id, room, &serde_json::to_string(&last)?)
    }

    /// Replaces the journal with one entry that holds every row.
    pub fn fold(&mut self, db: &Connection, id: RoomId, room: &Room) -> Result<()> {
        db.prepare_cached("DELETE FROM journal WHERE room = ?")?.execute([id])?;
        // The records come after the rows, and have tables of their own.
        let rows = room.rows().snapshot().skip(1).take_while(is_row_change);
        let mut json = Vec::new();
        serde::Serializer::collect_seq(&mut serde_json::Serializer::new(&mut json), rows)?;
        *self = Self { bytes: 0, folded_bytes: json.len() };
        self.insert(db, id, room, &String::from_utf8_lossy(&json))
    }

    fn insert(&mut self, db: &Connection, id: RoomId, room: &Room, changes: &str) -> Result<()> {
        let mut insert =
            db.prepare_cached("INSERT INTO journal (room, seq, clock, changes) VALUES (?, ?, ?, ?)")?;
        insert.execute(params![id, room.seq(), room.now(), changes])?;
        self.bytes += changes.len();
        Ok(())
    }
}
