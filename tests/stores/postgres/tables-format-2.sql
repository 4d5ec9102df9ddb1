-- A PostgresJournal's tables in format 2, with one paused batch. Never edit this file.
CREATE TABLE IF NOT EXISTS "format_2_calls" (
  ref text COLLATE "C" PRIMARY KEY,
  sequence bigint GENERATED ALWAYS AS IDENTITY,
  revision integer NOT NULL DEFAULT 1,
  status text,
  tool text,
  principal text,
  conversation_id text,
  created_at timestamptz NOT NULL DEFAULT now(),
  updated_at timestamptz NOT NULL DEFAULT now(),
  due_at timestamptz,
  keep_until timestamptz,
  record json NOT NULL
);
CREATE INDEX IF NOT EXISTS "format_2_status" ON "format_2_calls" (status, sequence)
  WHERE status IS NOT NULL;
CREATE INDEX IF NOT EXISTS "format_2_principal" ON "format_2_calls" (principal, sequence)
  WHERE principal IS NOT NULL;
CREATE INDEX IF NOT EXISTS "format_2_conversation" ON "format_2_calls" (conversation_id, sequence)
  WHERE conversation_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS "format_2_waiting" ON "format_2_calls" (conversation_id)
  WHERE status = 'waiting';
CREATE INDEX IF NOT EXISTS "format_2_due" ON "format_2_calls" (due_at)
  WHERE status IN ('waiting', 'pending', 'decided', 'running');
CREATE INDEX IF NOT EXISTS "format_2_keep" ON "format_2_calls" (keep_until)
  WHERE keep_until IS NOT NULL;
CREATE TABLE IF NOT EXISTS "toolbind_locks" (
  id bytea PRIMARY KEY,
  holder uuid NOT NULL,
  expires_at timestamptz NOT NULL
);
INSERT INTO format_2_calls
  (ref, revision, status, tool, principal, conversation_id, due_at, keep_until, record)
VALUES
  ('7c2f92dddbdcb21f693564bb6e753e71', 2, 'done', 'note', 'ann', 'chat-7', NULL, '2999-01-08', E'{"version":3,"path":"0","id":"note","name":"note","isWrite":true,"arguments":"{\\"cents\\":500}","status":"done","principal":"ann","conversationId":"chat-7","key":"34d83c8c-fe6f-84cb-8ab9-cfdaf83bd98c","run":"a5fdff56-95e5-44e9-bb30-741a1f4231f4","result":{"id":"note","name":"note","text":"note done","status":"ok","value":"note done","ran":true},"batch":{"idempotencyKey":"k","salt":"9a2d5686-65eb-4015-85b7-a7bccaade368","digest":"1a73625beb7e7e1052d84dbe415deb935167e81f6185dd80838a05b7ddb88e1b","reads":[]},"hasSucceeded":true}'),
  ('7c2f92dddbdcb21f693564bb6e753e71.1', 2, 'pending', 'refund', 'ann', 'chat-7', '2999-01-01', '2999-01-08', E'{"version":3,"path":"1","id":"refund","name":"refund","isWrite":true,"arguments":"{\\"cents\\":500}","status":"pending","principal":"ann","conversationId":"chat-7","key":"c0b31cfa-522c-82cb-8af0-5c4d62c59607","pause":{"approval":{"description":"A tool for a test.","arguments":{"cents":500},"preview":20}},"shown":{"approval":{"arguments":"bb185f9448bf07202ca794fb2d89004a3912438ce06edf566193ffc72b3d8867","description":"a408c21515d0f04f9dbfd9544f83dd324f009f796165ef7fbdf64d00c93b46b9","preview":"f5ca38f748a1d6eaf726b8a42fb575c3c71f1864a8143301782de13da2d9202b"}},"settled":{}}');
