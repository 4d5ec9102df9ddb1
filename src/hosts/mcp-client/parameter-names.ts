// Anthropic refuses a whole request over one parameter with a name such as `page[size]`. So such a
// parameter is shown, checked and approved under a plain name, and sent under the server's.
import { hashedName, isRecord, listOf, propertiesOf } from '../../extend';
import { type JsonSchema, Refusal } from '../../index';

/** Pairs of the server's name for a parameter and ours. */
export type Renames = readonly (readonly [theirs: string, ours: string])[];

const VALID = /^[\w.-]{1,64}$/;
/** The keywords whose schemas describe the same object as the one around them. */
const IN_PLACE = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'];
/** What depends on the parameters' names in ways that are not rewritten. */
const TIED_TO_NAMES =
  /"\$ref":"#(?:"|\/properties\/)|"(?:patternProperties|propertyNames|dependen\w+)":/;

/** The schema with names that providers take. It stays as it is if references or rules use the names. */
export function withPlainNames(root: JsonSchema): { schema: JsonSchema; renames: Renames } {
  const taken = new Set(levelsOf(root).flatMap(namesIn));
  const invalid = [...taken].filter((name) => !VALID.test(name));
  const isTied = () =>
    levelsOf(root).some((level) => '$ref' in level) || TIED_TO_NAMES.test(JSON.stringify(root));
  if (invalid.length === 0 || isTied()) return { schema: root, renames: [] };

  const renames = invalid.map((theirs) => {
    const plain = theirs
      .split(/[^\w.-]+/)
      .filter(Boolean)
      .join('_');
    const ours = VALID.test(plain) && !taken.has(plain) ? plain : hashedName(theirs);
    taken.add(ours);
    return [theirs, ours] as const;
  });
  const schema = structuredClone(root);
  const ourNames = new Map(renames);
  for (const level of levelsOf(schema)) {
    if (isRecord(level.properties)) level.properties = renamed(level.properties, ourNames);
    if (Array.isArray(level.required)) {
      level.required = level.required.map((name: string) => ourNames.get(name) ?? name);
    }
  }
  return { schema, renames };
}

/** Arguments as the server names them. Throws for one that came under that name, and so was not checked. */
export function inServersNames(
  args: Record<string, unknown>,
  renames: Renames,
): Record<string, unknown> {
  const unchecked = renames.find(([theirs]) => Object.hasOwn(args, theirs));
  if (unchecked)
    throw new Refusal('invalid_arguments', `${unchecked[0]}: send it as ${unchecked[1]}.`);
  return renamed(args, new Map(renames.map(([theirs, ours]) => [ours, theirs])));
}

function renamed(object: Record<string, unknown>, names: Map<string, string>) {
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [names.get(key) ?? key, value]),
  );
}

const levelsOf = (schema: JsonSchema): JsonSchema[] => [
  schema,
  ...IN_PLACE.flatMap((keyword) => schema[keyword])
    .filter(isRecord)
    .flatMap(levelsOf),
];

const namesIn = (schema: JsonSchema) => [
  ...Object.keys(propertiesOf(schema)),
  ...listOf(schema.required).map(String),
];
