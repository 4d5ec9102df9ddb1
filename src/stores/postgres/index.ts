export { PostgresJournal, type PostgresJournalOptions } from './postgres-journal';
export { PostgresLocks, type PostgresLocksOptions } from './postgres-locks';
export type { PostgresPool } from './pool';
