import { type MethodRecord, records } from '../../decorators/records';
import { declaringClass, methodEntry } from './method-entry';
import { clash, type Entry, type ToolSource } from './tool';
import { warnOfReplacedTool } from './warnings';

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
      const standing = (claims.get(entry.name) ?? []).filter(
        (earlier) => !overrides(record, earlier.record),
      );
      const rivals = standing.filter((earlier) => !seemsReloaded(record, earlier.record));
      if (rivals.length < standing.length) warnOfReplacedTool(entry.origin, entry.name);
      claims.set(entry.name, [...rivals, { record, entry }]);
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

/** A subclass that declares the method again. */
function overrides(later: MethodRecord, earlier: MethodRecord): boolean {
  return (
    later.key === earlier.key && Object.prototype.isPrototypeOf.call(earlier.holder, later.holder)
  );
}

/** A minifier gives unrelated classes the same name, of one or two characters or none. */
const SHORTEST_TELLING_NAME = 3;

/** Only its name links a reloaded class to its former self, so a replacement is never silent. */
function seemsReloaded(later: MethodRecord, earlier: MethodRecord): boolean {
  const { name } = declaringClass(later);
  return (
    later.key === earlier.key &&
    declaringClass(later) !== declaringClass(earlier) &&
    name === declaringClass(earlier).name &&
    name.length >= SHORTEST_TELLING_NAME
  );
}
