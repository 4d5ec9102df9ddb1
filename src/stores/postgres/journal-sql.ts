// The tables of a `PostgresJournal`. Every later release must still read what this file writes.
//
// A batch is a row whose id is the SHA-256 of its key, since an index takes no long values. Its
// fields are rows of their own, so a heartbeat does not rewrite a large result. They are UTF-8 in
// `bytea`, since `text` cannot hold a NUL.

/** Postgres cuts a name at 63 bytes, and ours get a suffix. */
const TABLE_NAME = /^(?:([a-z_][a-z0-9_]{0,62})\.)?([a-z_][a-z0-9_]{0,49})$/;

/** More than the one batch that each sweep comes with, so that a backlog shrinks. */
const SWEPT_AT_ONCE = 20;

/** Each is one atomic statement. $1: batch id, $2: field, $3: value, $4: retention in ms. */
export function journalSql(table: string) {
  const [, schema, name] = TABLE_NAME.exec(table) ?? [];
  if (!name) {
    throw new RangeError(
      'table must be "name" or "schema.name", in lower-case letters, digits and underscores, ' +
        'with a name of at most 50 characters.',
    );
  }
  const inSchema = schema ? `"${schema}".` : '';
  const [batches, fields] = [`${inSchema}"${name}"`, `${inSchema}"${name}_fields"`];
  const expiry = `now() + $4::float8 * interval '1 millisecond'`;
  const isLive = 'id = $1 AND expires_at > now()';
  const read = `SELECT field, value FROM ${batches} JOIN ${fields} ON batch = id WHERE ${isLive}`;
  const insertField = `INSERT INTO ${fields} AS stored (batch, field, value)
    SELECT id, $2::bytea, $3::bytea FROM found`;
  const upsertField = `
    WITH found AS (UPDATE ${batches} SET expires_at = ${expiry} WHERE ${isLive} RETURNING id)
    ${insertField} ON CONFLICT (batch, field) DO UPDATE`;

  return {
    createTables: `CREATE TABLE IF NOT EXISTS ${batches} (
  id bytea PRIMARY KEY,
  expires_at timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS "${name}_expiry" ON ${batches} (expires_at);
CREATE TABLE IF NOT EXISTS ${fields} (
  batch bytea REFERENCES ${batches} ON DELETE CASCADE,
  field bytea,
  value bytea NOT NULL,
  PRIMARY KEY (batch, field)
);
`,
    deleteIfExpired: `DELETE FROM ${batches} WHERE id = $1 AND expires_at <= now()`,
    sweep: `DELETE FROM ${batches} WHERE id = ANY (ARRAY(
      SELECT id FROM ${batches} WHERE expires_at <= now()
      ORDER BY expires_at LIMIT ${SWEPT_AT_ONCE} FOR UPDATE SKIP LOCKED))`,
    create: `
      WITH found AS (
        INSERT INTO ${batches} (id, expires_at) VALUES ($1, ${expiry})
        ON CONFLICT DO NOTHING RETURNING id)
      ${insertField}`,
    read,
    readFields: `${read} AND field = ANY ($2::bytea[])`,
    // Unlike DO NOTHING, an update gives the winner even if that was committed a moment ago.
    claim: `${upsertField} SET value = stored.value RETURNING value`,
    write: `${upsertField} SET value = excluded.value RETURNING field`,
  };
}
