import { ToolDefinitionError } from '../core/errors';
import { quote } from '../core/excerpt';

/** The language itself reads these from any object that it awaits or writes as JSON. */
const PROTOCOLS = ['then', 'toJSON'];

/**
 * Runs a tool's hook on its arguments, and rejects if the hook read one that the tool does not
 * declare. `({ amount }) => amount > 50` on a tool that takes `cents` would approve nothing, and
 * let every call through. `declared` is undefined for a tool that takes any names.
 */
export async function guardArguments<T>(
  args: unknown,
  declared: readonly string[] | undefined,
  hook: string,
  use: (args: unknown) => T,
): Promise<Awaited<T>> {
  if (!declared || typeof args !== 'object' || args === null) return await use(args);
  let stray: string | undefined;
  const watched = new Proxy(args, {
    get(target, key) {
      const value: unknown = Reflect.get(target, key);
      // A DTO's field without a decorator exists on the instance, but no call can fill it.
      const isThere = Object.hasOwn(target, key) ? value !== undefined : key in target;
      const isKnown =
        typeof key === 'symbol' || isThere || [...declared, ...PROTOCOLS].includes(key);
      if (!isKnown) stray ??= key;
      // A method that uses a #private field works only on the object itself.
      const isMethod =
        typeof value === 'function' && key !== 'constructor' && !Object.hasOwn(target, key);
      return isMethod ? (value.bind(target) as unknown) : value;
    },
  });
  // Noted rather than thrown at once, since the hook could catch the exception and go on.
  const given = await use(watched);
  if (stray === undefined) return (given === watched ? args : given) as Awaited<T>;
  throw new ToolDefinitionError(
    `${hook} reads the argument ${quote(stray)}, which the tool does not declare. ` +
      (declared.length > 0 ? `It has ${declared.join(', ')}.` : 'It has none.'),
  );
}
