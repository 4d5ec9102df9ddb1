import { isRecord, propertiesOf } from '../../core/json-schema';
import { jsonTypeOf, type SchemaShape } from '../../core/schema-shape';
import { nearestName } from '../nearest-name';
import { toDate } from '../read/iso-date';
import type { Path, Reading } from '../read/reading';
import { COERCED_DATE } from './libraries';

// A schema library guesses in two places where a DTO refuses: it drops a misspelt key and uses the
// default, and it makes some date out of almost anything.

/** Replaces a value. `path` changes as the walk goes on. */
type Visit = (value: unknown, shape: SchemaShape, path: Path) => unknown;

/** Visits each place in a value that the schema describes. Changes the value in place. */
function walk(value: unknown, shape: SchemaShape, visit: Visit, path: (string | number)[] = []) {
  const narrowed = isRecord(value) ? shape.narrow(value) : shape;
  const enter = (step: string | number, child: SchemaShape) => {
    const holder = value as Record<string | number, unknown>;
    path.push(step);
    holder[step] = walk(holder[step], child, visit, path);
    path.pop();
  };
  if (Array.isArray(value)) value.forEach((_, index) => enter(index, shape.item(index)));
  else if (isRecord(value))
    for (const key of Object.keys(value)) enter(key, narrowed.property(key));
  return visit(value, narrowed, path);
}

/** Holds each `z.coerce.date()` to the rules of a `Date`: `new Date()` reads null as 1970. */
export function readDates(input: unknown, root: SchemaShape, reading: Reading): unknown {
  return walk(input, root, (value, shape, path) => {
    if (!shape.branches.some((branch) => branch[COERCED_DATE])) return value;
    const type = jsonTypeOf(value);
    const options = [
      ...shape.allowing(type),
      ...(type === 'integer' ? shape.allowing('number') : []),
    ];
    if (options.some((branch) => !branch[COERCED_DATE])) return value;
    const wanted = () => 'a date (2030-01-31), or a time with its offset (2030-01-31T09:30:00Z)';
    return toDate(value)?.toISOString() ?? reading.expected(wanted, value, path);
  });
}

/** A key that the schema does not know, beside absent ones of which it resembles one. */
interface NearMiss {
  key: string;
  meant: string;
  /** Of the object that holds the key. */
  path: Path;
}

export function findNearMisses(input: unknown, root: SchemaShape): NearMiss[] {
  const misses: NearMiss[] = [];
  walk(input, root, (value, shape, path) => {
    if (!isRecord(value)) return value;
    const unknown = Object.keys(value).filter((key) => !shape.declares(key));
    const absent = unknown.length > 0 ? absentKeys(value, shape) : [];
    for (const key of absent.length > 0 ? unknown : []) {
      const meant = nearestName(key, absent);
      if (meant !== undefined) misses.push({ key, meant, path: [...path] });
    }
    return value;
  });
  return misses;
}

/** None where the schema speaks of other keys, since it then keeps or refuses them itself. */
function absentKeys(value: object, shape: SchemaShape): string[] {
  const objects = shape.allowing('object');
  const speaksOfOthers = objects.every((b) => 'additionalProperties' in b || b.patternProperties);
  if (speaksOfOthers) return [];
  const declared = objects.flatMap((branch) => Object.keys(propertiesOf(branch)));
  return declared.filter((key) => !Object.hasOwn(value, key));
}
