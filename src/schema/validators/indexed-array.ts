/**
 * An array whose `indexOf` takes constant time. `@ArrayUnique` calls it for every item, and keeps
 * the user's identifier function to itself, so this is the way to run it in linear time.
 */
export class IndexedArray extends Array<unknown> {
  #firstIndex: Map<unknown, number> | undefined;

  override indexOf(item: unknown): number {
    if (!this.#firstIndex) {
      this.#firstIndex = new Map();
      for (let index = this.length - 1; index >= 0; index--)
        this.#firstIndex.set(this[index], index);
    }
    return Number.isNaN(item) ? -1 : (this.#firstIndex.get(item) ?? -1);
  }
}
