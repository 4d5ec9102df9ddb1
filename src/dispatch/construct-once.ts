import { ToolDefinitionError } from '../core/errors';
import { lineageOf } from '../runtime/classes';

type Constructor = new (...args: unknown[]) => object;

/** The default `resolve`: builds each class once, and refuses one that would be half built. */
export function constructOnce(): (type: Constructor) => object {
  const instances = new WeakMap<Constructor, object>();
  return (type) => {
    let instance = instances.get(type);
    if (!instance) instances.set(type, (instance = construct(type)));
    return instance;
  };
}

function construct(type: Constructor): object {
  if (type.length > 0) throw needsResolve(type);
  const lineage = lineageOf(type);
  const baseAt = lineage.findLastIndex(takesArguments);
  if (baseAt < 0) return new type();

  // `class Heir extends Needy {}` passes its own arguments on, while another subclass supplies
  // them in `super(db)`. Both have length 0, and their source may be minified. So for this one
  // construction the base is watched: if our own blanks reach it, nobody supplied its arguments.
  const [base, heir] = [lineage[baseAt]!, lineage[baseAt + 1]!];
  const blanks = Array<undefined>(base.length + 1).fill(undefined);
  const watchedBase = new Proxy(base, {
    construct(target, args, newTarget) {
      const blanksAmongArgs = args.filter((value) => value === undefined).length;
      if (blanksAmongArgs >= blanks.length) throw needsResolve(type);
      return Reflect.construct(target, args, newTarget) as object;
    },
  });
  if (!Reflect.setPrototypeOf(heir, watchedBase)) throw needsResolve(type);
  try {
    return new type(...blanks);
  } finally {
    Reflect.setPrototypeOf(heir, base);
  }
}

/** Node's own bases, such as EventEmitter, are plain functions whose arguments are optional. */
function takesArguments(base: Constructor): boolean {
  const isClass = Object.getOwnPropertyDescriptor(base, 'prototype')?.writable === false;
  return isClass && base.length > 0;
}

function needsResolve({ name }: Constructor): ToolDefinitionError {
  return new ToolDefinitionError(
    `${name} has constructor arguments, so toolbind cannot create it. Give the Dispatcher ` +
      `{ resolve: (type) => container.resolve(type) }, or use ToolRegistry.of(new ${name}(…)).`,
  );
}
