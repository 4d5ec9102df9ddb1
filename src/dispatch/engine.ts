// What a dispatcher needs in order to run calls. Importing the package does not load it.
export { Batch } from './batch';
export { Calls, storedBatch } from './calls';
export { Turn } from './journal/names';
export { checkBatchOptions, checkDispatcherOptions, checkHooks } from './options';
export { atMost } from './schedule/interrupter';
export { addHooks, report, settingsOf } from './settings';
