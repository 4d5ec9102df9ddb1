/** The constructors that say something about a type, or that a model plainly cannot send. */
const NAMES = [
  ...['String', 'Number', 'Boolean', 'BigInt', 'Date', 'Object', 'Array', 'Set', 'Map'],
  ...['Function', 'Symbol', 'Promise', 'RegExp', 'Error'],
];

interface Constructor {
  name: string;
  prototype?: object;
}

const globals = globalThis as unknown as Record<string, Required<Constructor>>;

/** The name of one of JavaScript's own constructors, or undefined for anything else. */
export function builtInName(type: unknown): string | undefined {
  if (typeof type !== 'function') return undefined;
  return NAMES.find((name) => type === globals[name] || isTwin(type, name));
}

/**
 * A test runner may give the user's code and ours different globals. The other realm's `Map` has
 * all that ours has, which an application's own class of that name does not.
 */
function isTwin({ name, prototype }: Constructor, wanted: string): boolean {
  if (name !== wanted || !prototype) return false;
  return Object.getOwnPropertyNames(globals[wanted]!.prototype).every((key) =>
    Object.hasOwn(prototype, key),
  );
}
