-- A conversation is a chain of steps. Each step has at most one successor.
CREATE TABLE steps (
  conversation text, previous uuid REFERENCES steps ON DELETE CASCADE, turn text, input json, reply json,
  key uuid PRIMARY KEY DEFAULT gen_random_uuid(), number bigserial, at timestamptz DEFAULT now(),
  UNIQUE NULLS NOT DISTINCT (previous, conversation)
);
CREATE INDEX ON steps (conversation, number);

-- The messages whose first answer was dropped.
CREATE TABLE regenerated (
  conversation text, turn text, at timestamptz DEFAULT now(), PRIMARY KEY (conversation, turn)
);

CREATE TABLE accounts (id text PRIMARY KEY, cents integer NOT NULL);
INSERT INTO accounts VALUES ('ann', 50000), ('bob', 50000);
