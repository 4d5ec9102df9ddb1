// How a process of its own connects to Postgres.
const { Pool } = require('pg');
const { PostgresJournal, PostgresLocks } = require('toolbind/postgres');

module.exports = async function connect(url, options, onError) {
  const pool = new Pool({ connectionString: url, max: 3 });
  pool.on('error', onError); // or a restart of Postgres ends your process
  const journal = new PostgresJournal(pool);
  await journal.createTables();
  const locks = new PostgresLocks(pool, options);
  return { journal, locks, pool };
};
