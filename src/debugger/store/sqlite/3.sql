-- The steps that were read from an ACP connection. Each row is a deflated JSON list of those that one write added or
-- changed, so a later copy of a step replaces an earlier one.
CREATE TABLE steps (
    session INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    origin TEXT NOT NULL,
    list BLOB NOT NULL,
    PRIMARY KEY (session, revision)
);

-- 1 for an event that was made from a stored step. Any other event is read into a step when its session is loaded.
ALTER TABLE events ADD COLUMN has_step INTEGER NOT NULL DEFAULT 0;

-- The version of the readers that made a connection's rows. Its tape is read again when there is a newer one.
ALTER TABLE connections ADD COLUMN reader_version INTEGER NOT NULL DEFAULT 0;
-- 1 once retention has taken one of its sessions, which leaves no link behind.
ALTER TABLE connections ADD COLUMN has_expired_session INTEGER NOT NULL DEFAULT 0;

-- Events up to this key were indexed with their accents, and are to be indexed again. The row goes when none is left.
CREATE TABLE reindex (last_event INTEGER NOT NULL);
INSERT INTO reindex SELECT key FROM events ORDER BY key DESC LIMIT 1;

-- The few events that may have a cost in another currency than dollars. sessions.rs repeats this condition.
CREATE INDEX other_costs ON events (session)
    WHERE type = 'llm_response' AND head LIKE '%"cost":%' AND head NOT LIKE '%"currency":"USD"%';

-- The totals of each turn, and of the steps between two turns if they have any. turns.rs says what the columns hold.
-- What no source reported is NULL.
CREATE TABLE turns (
    session INTEGER NOT NULL,
    place INTEGER NOT NULL,
    number INTEGER,
    step_id TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    outcome TEXT,
    folder TEXT,
    model TEXT,
    agent_time INTEGER NOT NULL,
    tools_time INTEGER NOT NULL,
    user_time INTEGER NOT NULL,
    input_tokens INTEGER,
    output_tokens INTEGER,
    cache_read_tokens INTEGER,
    cache_write_tokens INTEGER,
    reasoning_tokens INTEGER,
    cost_usd REAL,
    other_costs TEXT,
    tool_calls INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    findings TEXT NOT NULL,
    title TEXT NOT NULL,
    model_time INTEGER,
    estimated_cost_usd REAL,
    unpriced_tokens INTEGER,
    waste_time INTEGER,
    waste_tokens INTEGER,
    waste_usd REAL,
    other_models TEXT,
    PRIMARY KEY (session, place)
) WITHOUT ROWID;
CREATE INDEX turns_with_findings ON turns (session, place, findings) WHERE findings <> '';

-- The version of the rules that made those rows.
CREATE TABLE turns_version (number INTEGER NOT NULL);
INSERT INTO turns_version VALUES (1);

-- A session's revision, and the one that its turns' rows were made from.
ALTER TABLE sessions ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN turns_revision INTEGER NOT NULL DEFAULT -1;
CREATE INDEX sessions_with_outdated_turns ON sessions (key) WHERE turns_revision < revision;

CREATE INDEX running_sessions ON sessions (updated_at) WHERE status = 'running';

-- The agents' own logs that were read as whole sessions. agent_logs.rs says what the columns hold.
CREATE TABLE agent_logs (path TEXT PRIMARY KEY, session TEXT NOT NULL, stamp TEXT NOT NULL, has_events INTEGER NOT NULL);
CREATE INDEX links_by_name ON links (name);
-- What each turn had of each tool, finding, failure and permission. tallies.rs says what the columns hold.
CREATE TABLE tallies (
    kind INTEGER NOT NULL,
    session INTEGER NOT NULL,
    place INTEGER NOT NULL,
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    model TEXT,
    count INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    durations BLOB NOT NULL,
    waste_time INTEGER,
    waste_tokens INTEGER,
    waste_usd REAL,
    advice TEXT NOT NULL,
    PRIMARY KEY (kind, session, place, name, subject)
) WITHOUT ROWID;

-- These are set with a session's turns. `turns_prices` is the fingerprint of the prices that its estimates are at.
ALTER TABLE sessions ADD COLUMN project TEXT;
ALTER TABLE sessions ADD COLUMN folder TEXT;
ALTER TABLE sessions ADD COLUMN user_name TEXT;
ALTER TABLE sessions ADD COLUMN host TEXT;
ALTER TABLE sessions ADD COLUMN turns_prices INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sessions_by_prices ON sessions (turns_prices);
