import type { Class } from '../../decorators/options';
import { isThenable } from '../core/maybe-promise';
import type { Resolve } from './options';
import type { Step } from './step';

type Constructor = Parameters<Resolve>[0];

/** The instance that a tool runs on, or a promise of it. The batch asks once for each class. */
export function resolveService({ batch, tool: { service }, context }: Step): unknown {
  if (!service) return undefined;
  const services = (batch.services ??= new Map<Class, unknown>());
  let instance = services.get(service);
  if (instance !== undefined) return instance;
  try {
    instance = (batch.options.resolve ?? batch.settings.resolve)(
      service as unknown as Constructor,
      context,
    );
    if (isThenable(instance)) instance = Promise.resolve(instance);
  } catch (error) {
    instance = Promise.resolve().then(() => {
      throw error;
    });
  }
  services.set(service, instance ?? null);
  return instance;
}
