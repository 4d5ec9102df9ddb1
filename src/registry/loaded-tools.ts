import { type MethodRecord, records } from '../../decorators/records';
import { standardRecords } from '../../decorators/standard';
import { declaringClass, methodEntry } from './class-entries';
import { warnOfReplacedTool } from './mistakes';
import { brokenEntry, clash, type ToolEntry, type ToolSet } from './tool';

interface Claim {
  record: MethodRecord;
  entry: ToolEntry;
}

/** Every decorated method loaded so far, each on the class that declares it. */
export function loadedSet(): ToolSet {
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
      return rivals ? settle(rivals) : outOfReach().find((entry) => entry.name === name);
    },
    list() {
      catchUp();
      return [...[...claims.values()].map(settle), ...outOfReach()];
    },
  };
}

/**
 * Tools with standard decorators, whose class is unknown here. Each throws rather than go missing.
 */
function outOfReach(): ToolEntry[] {
  return standardRecords.log.map(({ key, tool }) =>
    brokenEntry(
      tool?.name ?? key,
      key,
      `The method "${key}" has a standard decorator, which cannot tell the global registry its ` +
        'class. Write new Dispatcher({ registry: ToolRegistry.of(YourClass) }), or set ' +
        '"experimentalDecorators": true.',
    ),
  );
}

/** A subclass that declares the method again. */
function overrides(later: MethodRecord, earlier: MethodRecord): boolean {
  return (
    later.key === earlier.key && Object.prototype.isPrototypeOf.call(earlier.holder, later.holder)
  );
}

/** A minifier gives unrelated classes the same name, of one or two characters or none. */
const SHORTEST_TELLING_NAME = 3;

/** A guess, since a reloaded class shares only its name with the old one. So the caller warns. */
function seemsReloaded(later: MethodRecord, earlier: MethodRecord): boolean {
  const { name } = declaringClass(later);
  return (
    later.key === earlier.key &&
    declaringClass(later) !== declaringClass(earlier) &&
    name === declaringClass(earlier).name &&
    name.length >= SHORTEST_TELLING_NAME
  );
}
