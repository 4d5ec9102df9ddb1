import { shared } from '../../decorators/records';

// One signal serves all registries. So a view holds no subscription to the registry below it, and
// can be made for each request and forgotten.
const listeners = shared('registry-listeners.1', () => new Set<() => void>());

/** Calls `listener` whenever some registry's tools may have changed. Gives the way to stop. */
export function onAnyChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function announceChange(): void {
  for (const listener of listeners) listener();
}
