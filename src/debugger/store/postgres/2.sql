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
ALTER TABLE connections ADD COLUMN has_expired_session bigint NOT NULL DEFAULT 0;

CREATE TABLE reindex (last_event bigint NOT NULL);
INSERT INTO reindex SELECT key FROM events ORDER BY key DESC LIMIT 1;

CREATE INDEX other_costs ON events (session)
    WHERE type = 'llm_response' AND head LIKE '%"cost":%' AND head NOT LIKE '%"currency":"USD"%';

CREATE TABLE turns (
    session bigint NOT NULL,
    place bigint NOT NULL,
    number bigint,
    step_id text COLLATE "C" NOT NULL,
    started_at bigint NOT NULL,
    outcome text COLLATE "C",
    folder text COLLATE "C",
    model text COLLATE "C",
    agent_time bigint NOT NULL,
    tools_time bigint NOT NULL,
    user_time bigint NOT NULL,
    input_tokens bigint,
    output_tokens bigint,
    cache_read_tokens bigint,
    cache_write_tokens bigint,
    reasoning_tokens bigint,
    cost_usd double precision,
    other_costs text COLLATE "C",
    tool_calls bigint NOT NULL,
    failures bigint NOT NULL,
    findings text COLLATE "C" NOT NULL,
    title text COLLATE "C" NOT NULL,
    model_time bigint,
    estimated_cost_usd double precision,
    unpriced_tokens bigint,
    waste_time bigint,
    waste_tokens bigint,
    waste_usd double precision,
    other_models text COLLATE "C",
    PRIMARY KEY (session, place)
);
CREATE INDEX turns_with_findings ON turns (session, place, findings) WHERE findings <> '';

CREATE TABLE turns_version (number bigint NOT NULL);
INSERT INTO turns_version VALUES (1);

ALTER TABLE sessions ADD COLUMN revision bigint NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN turns_revision bigint NOT NULL DEFAULT -1;
CREATE INDEX sessions_with_outdated_turns ON sessions (key) WHERE turns_revision < revision;

CREATE INDEX running_sessions ON sessions (updated_at) WHERE status = 'running';

CREATE TABLE agent_logs (
    path text COLLATE "C" PRIMARY KEY,
    session text COLLATE "C" NOT NULL,
    stamp text COLLATE "C" NOT NULL,
    has_events bigint NOT NULL
);
CREATE INDEX links_by_name ON links (name);
CREATE TABLE tallies (
    kind bigint NOT NULL,
    session bigint NOT NULL,
    place bigint NOT NULL,
    name text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    started_at bigint NOT NULL,
    model text COLLATE "C",
    count bigint NOT NULL,
    failures bigint NOT NULL,
    durations bytea NOT NULL,
    waste_time bigint,
    waste_tokens bigint,
    waste_usd double precision,
    advice text COLLATE "C" NOT NULL,
    PRIMARY KEY (kind, session, place, name, subject)
);

ALTER TABLE sessions ADD COLUMN project text COLLATE "C";
ALTER TABLE sessions ADD COLUMN folder text COLLATE "C";
ALTER TABLE sessions ADD COLUMN user_name text COLLATE "C";
ALTER TABLE sessions ADD COLUMN host text COLLATE "C";
ALTER TABLE sessions ADD COLUMN turns_prices bigint NOT NULL DEFAULT 0;
CREATE INDEX sessions_by_prices ON sessions (turns_prices);
