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
