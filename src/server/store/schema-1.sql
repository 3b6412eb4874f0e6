CREATE TABLE rooms (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    ref        TEXT NOT NULL UNIQUE,
    repository TEXT UNIQUE,             -- set for a local room
    settings   TEXT NOT NULL,
    pruned     INTEGER NOT NULL DEFAULT 0,  -- no event up to this seq is kept
    deleted    INTEGER
) STRICT;

-- Keys and tokens are kept only as SHA-256.
CREATE TABLE keys (
    hash    BLOB PRIMARY KEY,
    room    INTEGER NOT NULL,
    expires INTEGER                     -- set once it has been rotated out
) STRICT;

CREATE TABLE tokens (
    hash      BLOB PRIMARY KEY,
    room      INTEGER NOT NULL,
    developer TEXT NOT NULL,
    role      TEXT NOT NULL,
    source    TEXT NOT NULL,
    last_used INTEGER,
    revoked   INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Live rows: a room's first entry holds all of them, and each later one the changes of one commit.
CREATE TABLE journal (
    id      INTEGER PRIMARY KEY,
    room    INTEGER NOT NULL,
    seq     INTEGER NOT NULL,
    clock   INTEGER NOT NULL,
    changes TEXT NOT NULL
) STRICT;
CREATE INDEX journal_by_room ON journal (room);

CREATE TABLE events (
    room      INTEGER NOT NULL,
    seq       INTEGER NOT NULL,
    ts        INTEGER NOT NULL,
    arrived   INTEGER NOT NULL,
    path      TEXT,
    report_id TEXT,
    body      TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_seq ON events (room, seq, ts);
CREATE INDEX events_by_time ON events (room, ts, seq, path);
CREATE INDEX events_by_report ON events (room, report_id) WHERE report_id IS NOT NULL;

CREATE TABLE slim_edits (
    room INTEGER NOT NULL,
    seq  INTEGER NOT NULL,
    ts   INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX slim_edits_by_seq ON slim_edits (room, seq, ts);

CREATE TABLE audit (
    room INTEGER NOT NULL,
    seq  INTEGER NOT NULL,
    ts   INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_seq ON audit (room, seq, ts);

CREATE TABLE notes (
    room INTEGER NOT NULL,
    seq  INTEGER NOT NULL,
    ts   INTEGER NOT NULL,
    id   TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX notes_by_seq ON notes (room, seq, ts);
CREATE INDEX notes_by_id ON notes (room, id);
