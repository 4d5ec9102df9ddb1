export { PostgresJournal, type PostgresJournalOptions } from './postgres-journal';
export { PostgresLocks, type PostgresLocksOptions } from './postgres-locks';
export {
  type OpenTransaction,
  PostgresTransactions,
  type PostgresTransactionsOptions,
} from './postgres-transactions';
export type { PostgresPool } from './pool';
