import Ajv from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import { plainToInstance, Type } from 'class-transformer';
import * as v from 'class-validator';
import fc from 'fast-check';
import { dtoTool } from '../support/tools';

/** Kinds of property: the annotation, rules to choose among, and values that mostly pass. */
const KINDS = {
  text: {
    design: String,
    base: v.IsString,
    rules: [
      (o) => v.MinLength(2, o),
      (o) => v.MaxLength(4, o),
      (o) => v.Matches(/^[a-c]/, o),
      v.IsNotEmpty,
      v.IsLowercase,
      (o) => v.IsNotIn(['abc'], o),
    ],
    values: ['ab', 'abc', 'bcd', 'ca', 'a🚀', 'Ab', 'a', 'abcde', ''],
  },
  whole: {
    design: Number,
    base: v.IsInt,
    rules: [
      (o) => v.Min(2, o),
      (o) => v.Max(8, o),
      v.IsPositive,
      (o) => v.IsDivisibleBy(2, o),
      (o) => v.NotEquals(6, o),
    ],
    values: [2, 4, 8, 4, 2, 6, 3, 0, 10],
  },
  fraction: {
    design: Number,
    base: (o) => v.IsNumber({}, o),
    rules: [v.IsNegative, v.IsLatitude],
    values: [-1.5, -90, -3, 0, 91.5],
  },
  flag: {
    design: Boolean,
    base: v.IsBoolean,
    rules: [(o) => v.Equals(true, o)],
    values: [true, true, false],
  },
  choice: {
    design: String,
    base: (o) => v.IsEnum({ A: 'a', B: 'b' }, o),
    rules: [(o) => v.IsIn(['a', 'c'], o)],
    values: ['a', 'a', 'b', 'c'],
  },
};
const LIST_RULES = [v.ArrayNotEmpty, () => v.ArrayMaxSize(2), v.ArrayUnique];

const { shape } = fc.letrec((tie) => ({
  shape: fc.array(tie('property'), { minLength: 1, maxLength: 3 }),
  property: fc.record({
    kind: fc.oneof(
      { maxDepth: 2, depthSize: 'small' },
      { arbitrary: fc.constantFrom(...Object.keys(KINDS)), weight: 4 },
      { arbitrary: tie('shape'), weight: 1 },
    ),
    picks: fc.uniqueArray(fc.nat(5), { maxLength: 2 }),
    list: fc.constantFrom(false, false, true),
    presence: fc.constantFrom('required', 'required', 'optional', 'conditional'),
    inherited: fc.boolean(),
  }),
}));

function classFor(properties) {
  class Base {}
  class Dto extends Base {}
  properties.forEach(({ kind, picks, list, presence, inherited }, index) => {
    const options = list ? { each: true } : undefined;
    const nested = Array.isArray(kind) && classFor(kind);
    const { design = nested, base = v.ValidateNested, rules = [] } = nested ? {} : KINDS[kind];
    const decorators = [
      Reflect.metadata('design:type', list ? Array : design),
      base(options),
      ...picks.flatMap((pick) => [rules[pick]?.(options), list && LIST_RULES[pick]?.()]),
      list && v.IsArray(),
      nested && Type(() => nested),
      nested && !list && v.IsObject(),
      presence === 'optional' && v.IsOptional(),
      presence === 'conditional' && v.ValidateIf((_, value) => value !== undefined),
    ];
    for (const decorate of decorators.filter(Boolean))
      decorate((inherited ? Base : Dto).prototype, `p${index}`);
  });
  return Dto;
}

const JUNK = [null, undefined, '4', 'true', 7, 2.5, true, 'x', '[2]', [], [[]], {}, { p0: 'ab' }];

function inputFor(properties) {
  const mutated = (usual) =>
    fc.oneof({ arbitrary: usual, weight: 14 }, { arbitrary: fc.constantFrom(...JUNK), weight: 1 });
  const entries = properties.map(({ kind, list }, index) => {
    const one = Array.isArray(kind) ? inputFor(kind) : fc.constantFrom(...KINDS[kind].values);
    return [`p${index}`, mutated(list ? fc.array(mutated(one), { maxLength: 3 }) : one)];
  });
  const extra = fc.oneof(
    { arbitrary: fc.constant(undefined), weight: 30 },
    { arbitrary: fc.constant(1), weight: 1 },
  );
  return fc.record({ ...Object.fromEntries(entries), extra });
}

const json = (value) => JSON.parse(JSON.stringify(value));

async function libraries(Dto, input) {
  const instance = plainToInstance(Dto, json(input));
  const errors = await v.validate(instance, { whitelist: true, forbidNonWhitelisted: true });
  return errors.length === 0 ? instance : undefined;
}

/** Whether `after` is `before` with only the documented conversions, and nulls left out. */
function isConversionOf(before, after) {
  if (before === null) return after === undefined;
  if (typeof before === 'string' && typeof after !== 'string')
    return isConversionOf(JSON.parse(before), after);
  if (typeof before !== 'object') return before === after || String(before) === after;
  return Object.keys({ ...before, ...after }).every((key) =>
    isConversionOf(before[key], after[key]),
  );
}

/** The libraries take a list, however empty or deep, in the place of an object in a list. */
const LIST_FOR_OBJECT = /\]: expected an object, got an array/;

it('verdicts and instances are those of plainToInstance and validate, but for the documented differences', async () => {
  const ajv = addFormats(new Ajv({ allowUnionTypes: true }));
  const seen = { same: 0, converted: 0, refused: 0, stricter: 0 };
  const cases = shape.chain((properties) =>
    fc.tuple(
      fc.constant(properties),
      fc.array(inputFor(properties), { minLength: 12, maxLength: 12 }),
    ),
  );
  await fc.assert(
    fc.asyncProperty(cases, async ([properties, inputs]) => {
      const Dto = classFor(properties);
      const tool = dtoTool(Dto);
      const advertised = ajv.compile(tool.schema);
      for (const input of inputs.map(json)) {
        const [ours, theirs] = [
          await tool.call(JSON.stringify(input)),
          await libraries(Dto, input),
        ];
        if (ours.status !== 'ok') {
          expect(ours.error.code).toBe('invalid_arguments');
          if (theirs) expect(ours.text).toMatch(LIST_FOR_OBJECT);
          seen[theirs ? 'stricter' : 'refused']++;
          continue;
        }
        const converted = json(ours.value);
        expect(isConversionOf(input, converted)).toBe(true);
        expect(ours.value).toStrictEqual(await libraries(Dto, converted));
        expect(advertised(converted) || advertised.errors).toBe(true);
        seen[theirs ? 'same' : 'converted']++;
      }
    }),
    { seed: 20261225, numRuns: 300 },
  );
  expect(Math.min(seen.same, seen.refused)).toBeGreaterThan(500);
  expect(seen.converted).toBeGreaterThan(10);
});
