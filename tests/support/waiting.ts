// Waiting for real servers, without a time that a slow machine could exceed.
import { setTimeout as sleep } from 'node:timers/promises';

export async function until(condition) {
  while (!(await condition())) await sleep(10);
}

const HOUR_MS = 3_600_000;

/**
 * A `timeoutMs` that runs out when the test calls `runOut`, in the enclosing `describe`. Fake timers
 * would also stop the heartbeats and the servers' clients, so only timers of this length are taken over.
 */
export function useManualTimeout() {
  const timeoutMs = 24 * HOUR_MS;
  const pending = new Map();
  const { setTimeout, clearTimeout } = globalThis;
  beforeEach(() => {
    globalThis.setTimeout = (callback, ms, ...args) => {
      const timer = setTimeout(callback, ms, ...args);
      if (Math.abs(ms - timeoutMs) < HOUR_MS) pending.set(timer, () => callback(...args));
      return timer;
    };
    globalThis.clearTimeout = (timer) => (pending.delete(timer), clearTimeout(timer));
  });
  afterEach(() => void Object.assign(globalThis, { setTimeout, clearTimeout }));

  async function runOut() {
    await until(() => pending.size > 0);
    for (const [timer, fire] of pending) {
      globalThis.clearTimeout(timer);
      fire();
    }
  }
  return { timeoutMs, runOut };
}
