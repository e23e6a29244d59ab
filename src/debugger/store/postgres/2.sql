-- As ../sqlite/3.sql.

CREATE TABLE steps (
    session bigint NOT NULL,
    revision bigint NOT NULL,
    origin text COLLATE "C" NOT NULL,
    list bytea NOT NULL,
    PRIMARY KEY (session, revision)
);

ALTER TABLE events ADD COLUMN has_step bigint NOT NULL DEFAULT 0;
ALTER TABLE connections ADD COLUMN reader_version bigint NOT NULL DEFAULT 0;

CREATE TABLE reindex (last_event bigint NOT NULL);
INSERT INTO reindex SELECT key FROM events ORDER BY key DESC LIMIT 1;

CREATE INDEX other_costs ON events (session)
    WHERE type = 'llm_response' AND head LIKE '%"cost":%' AND head NOT LIKE '%"currency":"USD"%';
