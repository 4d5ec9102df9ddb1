import { Dispatcher } from '../dispatch/dispatcher';
import type { Settings } from '../dispatch/settings';

/** A view with other settings. It shares the tools, conversations and journal. */
export function withSettings(dispatcher: Dispatcher, changes: Partial<Settings>): Dispatcher {
  return Object.assign(Object.create(Dispatcher.prototype) as Dispatcher, {
    registry: dispatcher.registry,
    settings: { ...dispatcher.settings, ...changes },
  });
}
