export { RedisJournal, type RedisJournalOptions } from './redis-journal';
export { RedisLocks, type RedisLocksOptions } from './redis-locks';
export type { RedisClient } from './client';
