import { misplaced } from './placement';
import { membersOf, type MethodRecord, records, shared } from './records';

// A standard (TC39) method decorator never sees its class. Their one link is the class's metadata
// object, which tsc makes only if this symbol exists. esbuild and swc fall back on the same one.
const METADATA = ((Symbol as { metadata?: symbol }).metadata ??= Symbol.for('Symbol.metadata'));

/** What standard decorators said of a method, whose class is not known yet. */
interface StandardRecord extends Pick<MethodRecord, 'key' | 'tool' | 'parallel'> {
  readonly isStatic: boolean;
}

export const standardRecords = shared('standard-records.1', () => ({
  /** In load order. */
  log: [] as StandardRecord[],
  byMetadata: new WeakMap<object, StandardRecord[]>(),
}));

export function standardRecord(decorator: string, context: DecoratorContext): StandardRecord {
  const { name: key, metadata } = context;
  const where = `@${decorator} on "${String(key)}"`;
  if (context.kind !== 'method' || context.private || typeof key !== 'string') {
    throw misplaced(`${where} needs a method with an ordinary name. Move it to one.`);
  }
  if (!metadata)
    throw misplaced(`${where} got no decorator metadata. Use TypeScript 5.2 or later.`);

  const ofClass = standardRecords.byMetadata.get(metadata) ?? [];
  standardRecords.byMetadata.set(metadata, ofClass);
  let record = ofClass.find((other) => other.key === key && other.isStatic === context.static);
  if (!record) {
    record = { key, isStatic: context.static };
    ofClass.push(record);
    standardRecords.log.push(record);
  }
  return record;
}

/** Files what standard decorators said under the class itself, as legacy decorators do at once. */
export function adoptStandardRecords(type: { prototype: object }): void {
  const metadata = Object.getOwnPropertyDescriptor(type, METADATA)?.value as object;
  for (const { isStatic, ...said } of standardRecords.byMetadata.get(metadata) ?? []) {
    const holder = ownerOf(isStatic ? type : type.prototype, said.key);
    const original = Reflect.get(holder, said.key) as () => unknown;
    const record = { ...said, holder, original, arity: original.length, params: [], contexts: [] };
    membersOf(records.methods, holder).set(said.key, record);
  }
  standardRecords.byMetadata.delete(metadata);
}

/** A class decorator may have put a subclass in place of the class that has the method. */
const ownerOf = (holder: object, key: string): object =>
  Object.hasOwn(holder, key) ? holder : ownerOf(Object.getPrototypeOf(holder) as object, key);
