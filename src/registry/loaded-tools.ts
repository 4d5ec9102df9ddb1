import { type MethodRecord, records, shared } from '../../decorators/records';
import { standardRecords } from '../../decorators/standard';
import { declaringClass, methodEntry } from './class-entries';
import { brokenEntry, clash, type ToolEntry, type ToolSet } from './tool';

interface Claim {
  record: MethodRecord;
  entry: ToolEntry;
}

export const reloading = shared('reloading.1', () => ({ isAllowed: false }));

/** Every decorated method loaded so far, each on the class that declares it. */
export function loadedSet(): ToolSet {
  const claims = new Map<string, Claim[]>();
  let seen = 0;

  const catchUp = () => {
    for (; seen < records.log.length; seen++) {
      const record = records.log[seen]!;
      const entry = methodEntry(record, declaringClass(record));
      claims.set(entry.name, [...(claims.get(entry.name) ?? []), { record, entry }]);
    }
  };
  const settle = (all: Claim[]) => {
    if (all.length === 1) return all[0]!.entry;
    const stands = ({ record }: Claim, at: number) =>
      !all.some((later, index) => index > at && replaces(later.record, record));
    return all
      .filter(stands)
      .map((claim) => claim.entry)
      .reduce(clash);
  };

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

/** Tools with standard decorators, whose class is unknown here. Each throws rather than go missing. */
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

const replaces = (later: MethodRecord, earlier: MethodRecord) =>
  overrides(later, earlier) || (reloading.isAllowed && seemsReloaded(later, earlier));

/** A subclass that declares the method again. */
function overrides(later: MethodRecord, earlier: MethodRecord): boolean {
  return (
    later.key === earlier.key && Object.prototype.isPrototypeOf.call(earlier.holder, later.holder)
  );
}

/** A shorter name proves nothing: a minifier gives unrelated classes one or two characters. */
const SHORTEST_TELLING_NAME = 3;

/** Whether another class of the same name has the method. It is a guess, so it must be asked for. */
function seemsReloaded(later: MethodRecord, earlier: MethodRecord): boolean {
  const { name } = declaringClass(later);
  return (
    later.key === earlier.key &&
    declaringClass(later) !== declaringClass(earlier) &&
    name === declaringClass(earlier).name &&
    name.length >= SHORTEST_TELLING_NAME
  );
}
