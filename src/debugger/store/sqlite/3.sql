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

-- Events up to this key were indexed with their accents, and are to be indexed again. The row goes when none is left.
CREATE TABLE reindex (last_event INTEGER NOT NULL);
INSERT INTO reindex SELECT key FROM events ORDER BY key DESC LIMIT 1;

-- The few events that may have a cost in another currency than dollars. sessions.rs repeats this condition.
CREATE INDEX other_costs ON events (session)
    WHERE type = 'llm_response' AND head LIKE '%"cost":%' AND head NOT LIKE '%"currency":"USD"%';
