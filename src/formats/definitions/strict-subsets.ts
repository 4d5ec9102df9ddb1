import { listOf } from '../../core/json-schema';
import { type Keywords, oneOf } from './move-rules';

/** What a provider takes in strict mode. All of them want every object closed. */
export interface StrictSubset {
  keywords: Keywords;
  /** If not, every property is required, and null stands for one that is left out. */
  optionalProperties: boolean;
  /** If not, `type: [a, b]` is written as `anyOf`. */
  typeLists: boolean;
  recursion: boolean;
}

const FORMATS = 'date-time time date duration email hostname ipv4 ipv6 uuid'.split(' ');

/** Lookaround, named groups, backreferences, word boundaries, Unicode classes, long repeats. */
const BEYOND_A_GRAMMAR = /\(\?[^:]|\\[1-9bBkpP]|\{(\d+,)?\d{3,}/;
const isPlainPattern = (pattern: unknown) => !BEYOND_A_GRAMMAR.test(String(pattern));

const STRUCTURE: Keywords = {
  type: true,
  title: true,
  description: true,
  properties: true,
  required: true,
  additionalProperties: true,
  items: true,
  anyOf: true,
  $ref: true,
  enum: (values) => listOf(values).every((value) => typeof value !== 'object' || value === null),
};

export const OPENAI_SUBSET: StrictSubset = {
  keywords: {
    ...STRUCTURE,
    format: oneOf(...FORMATS),
    pattern: isPlainPattern,
    minimum: true,
    maximum: true,
    exclusiveMinimum: true,
    exclusiveMaximum: true,
    multipleOf: true,
    minItems: true,
    maxItems: true,
  },
  optionalProperties: false,
  typeLists: true,
  recursion: true,
};

export const BEDROCK_SUBSET: StrictSubset = {
  keywords: { ...STRUCTURE, format: oneOf(...FORMATS, 'uri'), minItems: oneOf(0, 1) },
  optionalProperties: true,
  typeLists: false,
  recursion: false,
};

export const ANTHROPIC_SUBSET: StrictSubset = {
  ...BEDROCK_SUBSET,
  keywords: { ...BEDROCK_SUBSET.keywords, pattern: isPlainPattern, default: true },
};
