// What a `Dispatcher` works with. These import most of this folder, so it loads them when it is made.
export { Batch } from './batch';
export { Calls, storedBatch } from './calls';
export { Turn } from './journal/names';
export { atMost } from './schedule/interrupter';
export { addHooks, report, settingsOf } from './settings';
