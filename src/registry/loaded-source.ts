import { type MethodRecord, records } from '../../decorators/records';
import { declaringClass, methodEntry } from './method-entry';
import { clash, type Entry, type ToolSource } from './tool';

interface Claim {
  record: MethodRecord;
  entry: Entry;
}

/** Every decorated method loaded so far, each on the class that declares it. */
export function loadedSource(): ToolSource {
  const claims = new Map<string, Claim[]>();
  let seen = 0;

  const catchUp = () => {
    for (; seen < records.log.length; seen++) {
      const record = records.log[seen]!;
      const entry = methodEntry(record, declaringClass(record));
      const rivals = claims.get(entry.name)?.filter((earlier) => !replaces(record, earlier.record));
      claims.set(entry.name, [...(rivals ?? []), { record, entry }]);
    }
  };
  const settle = (rivals: Claim[]) =>
    rivals.length === 1 ? rivals[0]!.entry : rivals.map((claim) => claim.entry).reduce(clash);

  return {
    find(name) {
      catchUp();
      const rivals = claims.get(name);
      return rivals && settle(rivals);
    },
    entries() {
      catchUp();
      return [...claims.values()].map(settle);
    },
  };
}

/** A reloaded class, or a subclass that declares the method again. */
function replaces(later: MethodRecord, earlier: MethodRecord): boolean {
  if (later.key !== earlier.key) return false;
  const sameName = declaringClass(later).name === declaringClass(earlier).name;
  return sameName || Object.prototype.isPrototypeOf.call(earlier.holder, later.holder);
}
