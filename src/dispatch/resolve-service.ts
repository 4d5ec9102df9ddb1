import type { Class } from '../../decorators/options';
import { ToolDefinitionError } from '../core/errors';
import { isThenable } from '../core/maybe-promise';
import { lineageOf } from '../registry/lineage';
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

/** The default `resolve`. */
export function constructOnce(): Resolve {
  const instances = new WeakMap<Constructor, object>();
  return (type) => {
    let instance = instances.get(type);
    if (instance) return instance;
    if (takesArguments(type)) {
      throw new ToolDefinitionError(
        `${type.name} has constructor arguments, so toolbind cannot create it. Give the Dispatcher ` +
          `{ resolve: (type) => container.resolve(type) }, or use ToolRegistry.of(new ${type.name}(…)).`,
      );
    }
    instances.set(type, (instance = new type()));
    return instance;
  };
}

/** A class without a constructor of its own has length 0, yet takes what its base takes. */
function takesArguments(type: Constructor): boolean {
  for (const link of lineageOf(type).reverse()) {
    // Node's own base classes, such as EventEmitter, are functions with optional arguments.
    const source = Function.prototype.toString.call(link);
    if (link !== type && !source.startsWith('class')) return false;
    if (link.length > 0) return true;
    if (/\bsuper\((?!\.\.\.)/.test(source)) return false;
  }
  return false;
}
