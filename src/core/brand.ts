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
