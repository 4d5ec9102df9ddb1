/**
 * A `ToolDefinitionError`. Decorators may not import that class, so this sets the mark that its
 * `instanceof` looks for.
 */
export function misplaced(message: string): Error {
  const brand = { name: 'ToolDefinitionError', [Symbol.for('toolbind.ToolDefinitionError')]: true };
  return Object.assign(new Error(message), brand);
}

/** Whether a decorator was compiled as a standard (TC39) one, which gets a context and no name. */
export const isStandardContext = (key: unknown): key is DecoratorContext =>
  typeof key === 'object' && key !== null;

/** Throws for a standard decorator, and names the compiler options that make it a legacy one. */
export function assertLegacy(decorator: string, key: unknown, otherFix = ''): void {
  if (!isStandardContext(key)) return;
  throw misplaced(
    `@${decorator} on "${String(key.name)}" was compiled as a standard ` +
      'decorator. Set "experimentalDecorators": true and "emitDecoratorMetadata": true in ' +
      `the tsconfig.json that includes this file. ${otherFix}`.trimEnd(),
  );
}

/** The name of the member that a decorator stands on. */
export function memberName(decorator: string, holder: object, key: unknown): string {
  assertLegacy(decorator, key);
  if (typeof key === 'string') return key;
  const { name } = typeof holder === 'function' ? holder : holder.constructor;
  throw misplaced(
    `${name}: @${decorator} cannot stand on a class, its constructor or a symbol. ` +
      'Move it to a member with an ordinary name.',
  );
}

/**
 * Checks what a decorator was given, since tsx and swc check no types. A dropped option could be
 * an `approval`, and a decorator without its parentheses would record nothing.
 */
export function assertUsage(given: unknown[], most: number, usage: string): void {
  const [first, second] = given;
  const bare = Object(first) === first && (typeof first === 'function' || second !== undefined);
  if (bare || given.length > most) throw misplaced(`Write ${usage}, with the parentheses.`);
}
