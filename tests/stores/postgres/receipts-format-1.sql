-- The table of PostgresTransactions in format 1, with a committed and a voided receipt. Never edit this file.
CREATE TABLE receipts_1 (
  id text COLLATE "C" PRIMARY KEY,
  version smallint NOT NULL,
  result text,
  keep_until timestamptz NOT NULL
);
CREATE INDEX receipts_1_keep ON receipts_1 (keep_until);
INSERT INTO receipts_1 VALUES
  ('committed', 1, '{"id":"pay","name":"pay","text":"Paid é.","status":"ok","value":"Paid é.","ran":true}', '2999-01-01'),
  ('voided', 1, NULL, '2999-01-01');
