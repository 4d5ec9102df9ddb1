import { once } from 'node:events';

/** With nothing left to wait for, Node would end with status 0 as if the work had been done. */
export function unlessStuck<T>(work: Promise<T>, error: Error): Promise<T> {
  const stuck = once(process, 'beforeExit').then(() => {
    throw error;
  });
  return Promise.race([work, stuck]);
}
