import { distance } from 'fastest-levenshtein';

/** A longer name gets no suggestion: it is no typo, and comparing costs more with the length. */
const LONGEST = 128;

const squash = (name: string) => name.toLowerCase().replace(/[\s_-]/g, '');

/** The known name that `name` was probably meant to be, if any is close. */
export function nearestName(name: string, known: Iterable<string>): string | undefined {
  if (name.length > LONGEST) return undefined;
  // Models put made-up namespaces before a name: `functions.find`, `default_api:find`.
  const readings = [squash(name), squash(name.split(/[.:/]|__/).at(-1) ?? '')];
  let nearest: string | undefined;
  let least = Infinity;
  for (const candidate of known) {
    const target = squash(candidate);
    for (const reading of readings) {
      const edits = distance(reading, target);
      const [short, long] = reading.length < target.length ? [reading, target] : [target, reading];
      const close = edits <= long.length / 2 || (short.length >= 2 && long.includes(short));
      if (close && edits < least) [nearest, least] = [candidate, edits];
    }
  }
  return nearest;
}

const MOST_EDITS = 2;
/** A shorter name must match but for case and separators: `stage` and `store` are not `state`. */
const SHORTEST_FOR_EDITS = 7;

/** Stricter than `nearestName`, for where an unknown name need not be a mistake at all. */
export function isMisspelling(name: string, known: string): boolean {
  const allowed = known.length >= SHORTEST_FOR_EDITS ? MOST_EDITS : 0;
  return distance(squash(name), squash(known)) <= allowed;
}
