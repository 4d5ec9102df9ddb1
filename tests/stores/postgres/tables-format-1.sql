-- A PostgresJournal's tables in format 1, with one batch. Never edit this file.
CREATE TABLE format_1 (id bytea PRIMARY KEY, expires_at timestamptz NOT NULL);
CREATE INDEX format_1_expiry ON format_1 (expires_at);
CREATE TABLE format_1_fields (
  batch bytea REFERENCES format_1 ON DELETE CASCADE,
  field bytea,
  value bytea NOT NULL,
  PRIMARY KEY (batch, field)
);
INSERT INTO format_1 VALUES (sha256('[null,"turn-1"]'), '2999-01-01');
INSERT INTO format_1_fields VALUES (sha256('[null,"turn-1"]'), 'claim:0', '\x666972737420c3a9');
