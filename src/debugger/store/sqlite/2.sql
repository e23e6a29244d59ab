-- Retention removes a session's links.
CREATE INDEX links_by_session ON links (session);
