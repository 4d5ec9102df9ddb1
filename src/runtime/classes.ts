/**
 * Makes `instanceof type` hold for instances from any copy of the package in the process.
 * A subclass keeps the ordinary test.
 */
export function brand(type: { prototype: object }, name: string): void {
  const mark = Symbol.for(`toolbind.${name}`);
  Object.defineProperty(type.prototype, mark, { value: true });
  Object.defineProperty(type, Symbol.hasInstance, {
    value(this: unknown, value: unknown): boolean {
      if (this !== type) return Function.prototype[Symbol.hasInstance].call(this, value);
      return typeof value === 'object' && value !== null && mark in value;
    },
  });
}

/** `holder` and what it inherits from, base first, without the built-in roots. */
export function lineageOf<Holder extends object>(holder: Holder): Holder[] {
  const lineage: Holder[] = [];
  for (let at: unknown = holder; at !== null; at = Object.getPrototypeOf(at)) {
    lineage.unshift(at as Holder);
  }
  // Object.prototype and, above a class, Function.prototype.
  return lineage.slice(typeof holder === 'function' ? 2 : 1);
}
