/** `holder` and what it inherits from, base first, without the built-in roots. */
export function lineageOf<Holder extends object>(holder: Holder): Holder[] {
  const lineage: Holder[] = [];
  for (let at: unknown = holder; at !== null; at = Object.getPrototypeOf(at)) {
    lineage.unshift(at as Holder);
  }
  // Object.prototype and, above a class, Function.prototype.
  return lineage.slice(typeof holder === 'function' ? 2 : 1);
}
