-- The tables are those of ../sqlite, which says what they hold. The "C" collation sorts as SQLite does.

CREATE TABLE version (number bigint NOT NULL);
INSERT INTO version VALUES (0);

CREATE TABLE sessions (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    agent_name text COLLATE "C" NOT NULL,
    framework text NOT NULL,
    status text NOT NULL,
    tags text COLLATE "C" NOT NULL,
    started_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    total_tokens bigint NOT NULL,
    total_cost_usd double precision NOT NULL,
    errors bigint NOT NULL,
    replay_value double precision NOT NULL,
    doc text NOT NULL
);
CREATE INDEX sessions_by_start ON sessions (started_at);

CREATE TABLE events (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    session bigint NOT NULL,
    id text COLLATE "C" NOT NULL,
    sequence bigint NOT NULL,
    born bigint NOT NULL,
    revision bigint NOT NULL,
    time bigint NOT NULL,
    type text NOT NULL,
    origin text NOT NULL,
    signature bigint,
    head text NOT NULL,
    body bytea
);
CREATE UNIQUE INDEX events_by_id ON events (session, id);
CREATE INDEX events_in_order ON events (session, time, sequence);
CREATE INDEX events_by_revision ON events (session, revision);
CREATE INDEX failures ON events (signature, time) WHERE signature IS NOT NULL;
CREATE INDEX checkpoint_events ON events (id) WHERE type = 'checkpoint';

CREATE TABLE terms (event bigint PRIMARY KEY, list tsvector NOT NULL);
CREATE INDEX terms_by_term ON terms USING gin (list);

CREATE TABLE checkpoints (
    session bigint NOT NULL,
    id text COLLATE "C" NOT NULL,
    revision bigint NOT NULL,
    time bigint NOT NULL,
    doc bytea NOT NULL,
    PRIMARY KEY (session, id)
);
CREATE INDEX checkpoints_by_id ON checkpoints (id);

CREATE TABLE connections (
    id text COLLATE "C" PRIMARY KEY,
    agent text NOT NULL,
    tape text COLLATE "C" NOT NULL,
    started bigint NOT NULL,
    bytes_read bigint NOT NULL,
    last_bytes bigint NOT NULL,
    closed bigint NOT NULL
);
CREATE INDEX connections_by_tape ON connections (tape);

CREATE TABLE links (
    origin text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    session bigint NOT NULL,
    PRIMARY KEY (origin, name)
);
CREATE INDEX links_by_session ON links (session);
