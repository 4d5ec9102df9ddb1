import type { Target } from './define-tools';
import { measure, type Size } from './measure';
import { UnsendableSchema } from './reshape';
import { OPENAI_SUBSET, strictSchema } from './strict';

/** For each strict schema. */
const LIMITS: [keyof Size, number, string][] = [
  ['properties', 5000, 'properties'],
  ['depth', 10, 'levels of objects'],
  ['enumValues', 1000, 'enum values'],
  ['characters', 120_000, 'characters of names and enum values'],
  ['longEnumCharacters', 15_000, 'characters in one enum of over 250 values'],
];

/** Either of OpenAI's APIs. */
export const OPENAI: Target = {
  name: 'OpenAI',
  rewriteStrict(root, traits) {
    const schema = strictSchema(root, traits, OPENAI_SUBSET);
    const size = measure(schema);
    for (const [key, limit, unit] of LIMITS) {
      if (size[key] > limit)
        throw new UnsendableSchema(`it has ${size[key]} ${unit}; the limit is ${limit}`);
    }
    return schema;
  },
};
