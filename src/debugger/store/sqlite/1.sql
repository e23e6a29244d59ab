-- Times are microseconds since the Unix epoch.

-- `doc` is the session as JSON. The other columns repeat what lists filter and sort by.
CREATE TABLE sessions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    agent_name TEXT NOT NULL,
    framework TEXT NOT NULL,
    status TEXT NOT NULL,
    tags TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    total_tokens INTEGER NOT NULL,
    total_cost_usd REAL NOT NULL,
    errors INTEGER NOT NULL,
    replay_value REAL NOT NULL,
    doc TEXT NOT NULL
);
CREATE INDEX sessions_by_start ON sessions (started_at);

-- `head` is JSON; `body` is the whole event, deflated, if it is large. `born` is its first revision.
CREATE TABLE events (
    key INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    id TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    born INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    time INTEGER NOT NULL,
    type TEXT NOT NULL,
    origin TEXT NOT NULL,
    signature INTEGER,
    head TEXT NOT NULL,
    body BLOB
);
CREATE UNIQUE INDEX events_by_id ON events (session, id);
CREATE INDEX events_in_order ON events (session, time, sequence);
CREATE INDEX events_by_revision ON events (session, revision);
CREATE INDEX failures ON events (signature, time) WHERE signature IS NOT NULL;
CREATE INDEX checkpoint_events ON events (id) WHERE type = 'checkpoint';

-- Terms are made in search.rs, so that every engine finds the same.
CREATE VIRTUAL TABLE terms USING fts5 (list, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii');
INSERT INTO terms (terms, rank) VALUES ('automerge', 16), ('crisismerge', 32);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (terms, instance);

-- `doc` is JSON, deflated.
CREATE TABLE checkpoints (
    session INTEGER NOT NULL,
    id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    time INTEGER NOT NULL,
    doc BLOB NOT NULL,
    PRIMARY KEY (session, id)
);
CREATE INDEX checkpoints_by_id ON checkpoints (id);

-- An ACP connection. `tape` is empty for one known only by its spans. `last_bytes` is a digest.
CREATE TABLE connections (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    tape TEXT NOT NULL,
    started INTEGER NOT NULL,
    bytes_read INTEGER NOT NULL,
    last_bytes INTEGER NOT NULL,
    closed INTEGER NOT NULL
);
CREATE INDEX connections_by_tape ON connections (tape);

-- Which session holds what a connection or a trace calls `name`. It outlives the session, to keep it deleted.
CREATE TABLE links (
    origin TEXT NOT NULL,
    name TEXT NOT NULL,
    session INTEGER NOT NULL,
    PRIMARY KEY (origin, name)
);
