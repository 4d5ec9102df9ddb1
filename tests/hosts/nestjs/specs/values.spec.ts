// Generated values in paths, queries and bodies, sent as a call and as a client's HTTP request.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import {
  BadRequestException,
  Body,
  Controller,
  Param,
  Post,
  Query,
  ValidationPipe,
} from '@nestjs/common';
import { Type } from 'class-transformer';
import {
  IsArray,
  IsBoolean,
  IsInt,
  IsObject,
  IsOptional,
  IsString,
  ValidateNested,
} from 'class-validator';
import fc from 'fast-check';
import { Field, Tool } from 'toolbind';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import { PARSERS, startWith } from './platforms';

class Range {
  @IsOptional() @IsString() from?: string;
  @IsOptional() open?: boolean;
}
class Search {
  @IsOptional() @IsArray() @IsString({ each: true }) ids?: string[];
  @IsOptional() forGood?: boolean;
  @IsOptional() @Type(() => Number) @IsInt() limit?: number;
  @IsOptional() @ValidateNested() @Type(() => Range) range?: Range;
}
class Change {
  @IsOptional() @IsArray() @IsString({ each: true }) tags?: string[];
  @IsOptional() @IsBoolean() active?: boolean;
  @IsOptional() @IsInt() count?: number;
  @Field('A note.', { type: String, nullable: true }) @IsOptional() note?: string | null;
  @IsOptional() @IsObject() extra?: object;
}

class ZodPipe {
  constructor(private readonly schema) {}

  transform(value) {
    const { success, data } = this.schema.safeParse(value);
    if (!success) throw new BadRequestException();
    return data;
  }
}

const zodPipes = (z) => [
  new ZodPipe(
    z
      .object({
        ids: z.array(z.string()),
        forGood: z.coerce.boolean(),
        limit: z.coerce.number().int(),
        range: z.object({ from: z.string(), open: z.coerce.boolean() }).partial(),
      })
      .partial(),
  ),
  new ZodPipe(
    z
      .object({
        tags: z.array(z.string()),
        active: z.boolean(),
        count: z.number().int(),
        note: z.string().nullable(),
        extra: z.record(z.string(), z.any()),
      })
      .partial(),
  ),
];
const both = (options) => [new ValidationPipe(options), new ValidationPipe(options)];

const PIPES = {
  ValidationPipe: both({}),
  'ValidationPipe with transform': both({ transform: true, whitelist: true }),
  'implicit conversion': both({
    transform: true,
    transformOptions: { enableImplicitConversion: true },
  }),
  'zod 4': zodPipes(z),
  'zod 3': zodPipes(z3),
};

const text = fc.oneof(
  fc.string({ unit: 'grapheme', minLength: 1, maxLength: 6 }),
  fc.constantFrom('1234', 'a,b', 'a&forGood=true', 'false', '7301234567890123457', 'a[b]', '%41+'),
);
const list = fc.oneof(
  fc.array(text, { maxLength: 2 }),
  fc.array(text, { minLength: 21, maxLength: 25, size: 'max' }),
);
const whole = fc.constantFrom<unknown>(0, -7, 2 ** 53 - 1, 2 ** 53 - 1, 12, 7301234567890123457n);
const sometimes = (value) => fc.option(value, { nil: undefined, freq: 2 });
const some = (members) =>
  fc
    .record(
      Object.fromEntries(Object.entries(members).map(([key, value]) => [key, sometimes(value)])),
    )
    .map((record) =>
      Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)),
    );

const calls = fc.sample(
  fc.record({
    id: fc.oneof(text, fc.constant(7301234567890123457n)),
    query: some({
      ids: list,
      forGood: fc.boolean(),
      limit: whole,
      range: some({ from: text, open: fc.boolean() }),
    }),
    body: some({
      ...{ tags: list, active: fc.boolean(), count: whole, note: fc.option(text, { freq: 2 }) },
      extra: fc.dictionary(
        fc.constantFrom('a', 'b'),
        fc.constantFrom<unknown>(null, false, [], [1], { c: 'd' }),
      ),
    }),
  }),
  { seed: 26, numRuns: 50 },
);

/** JSON with long numbers as their digits, which is how a model writes them. */
const json = (value) =>
  JSON.stringify(value, (_key, item) => (typeof item === 'bigint' ? `#${item}#` : item)).replace(
    /"#(\d+)#"/g,
    '$1',
  );

/** In a URL a number may stay text, and so may `true`, which passes an `if` as it is. */
const asInUrl = (value) =>
  value && typeof value === 'object'
    ? Object.fromEntries(
        Object.entries(value).map(([key, item]) => [
          Array.isArray(value) ? `item ${key}` : key,
          asInUrl(item),
        ]),
      )
    : value === false
      ? value
      : String(value);

function isWhatWasSaid({ id, query, body }, got) {
  return (
    got.id === String(id) &&
    isDeepStrictEqual(asInUrl(got.query), asInUrl(query)) &&
    json(got.body) ===
      json(Object.fromEntries(Object.keys(got.body).map((key) => [key, body[key]]))) &&
    Object.keys(got.body).length === Object.keys(body).length
  );
}

const pairs = (value, key = '') =>
  typeof value === 'object'
    ? Object.entries(value).flatMap(([step, item]) =>
        pairs(item, Array.isArray(value) ? key : key ? `${key}[${step}]` : step),
      )
    : [[key, String(value)]];

for (const parser of Object.keys(PARSERS)) {
  describe(parser, () => {
    for (const [name, [queryPipe, bodyPipe]] of Object.entries(PIPES)) {
      it(`under ${name}, the handler gets what the call said, or is not entered`, async () => {
        let got;
        @Controller()
        class Things {
          @Tool('Changes some things.')
          @Post(':id')
          change(
            @Param('id') id: string,
            @Query(queryPipe) query: Search,
            @Body(bodyPipe) body: Change,
          ) {
            got = JSON.parse(JSON.stringify({ id, query, body }));
          }
        }
        const { app, view } = await startWith(parser, { controllers: [Things] });
        const url = await app.getUrl();
        const seen = { both: 0, onlyTheCall: 0, neither: 0 };

        for (const call of calls) {
          const { id, query, body } = call;
          got = undefined;
          const address = `${url}/${encodeURIComponent(String(id))}?${new URLSearchParams(pairs(query))}`;
          const headers = { 'content-type': 'application/json' };
          await (await fetch(address, { method: 'POST', headers, body: json(body) })).text();
          // A `number` cannot hold a long one, although a pipe that converts nothing passes its text.
          const worksOverHttp =
            got !== undefined && isWhatWasSaid(call, got) && typeof query.limit !== 'bigint';

          got = undefined;
          const [result] = await view.dispatch([
            { name: 'change', arguments: json({ id, ...query, ...body }) },
          ]);
          const about = json({ call, got, result });
          assert.equal(result.status === 'ok', got !== undefined, about);
          if (got) assert.ok(isWhatWasSaid(call, got), about);
          else assert.ok(!worksOverHttp, about);
          seen[got ? (worksOverHttp ? 'both' : 'onlyTheCall') : 'neither']++;
        }
        assert.ok(seen.both > 0 && seen.neither > 0, json(seen));
      });
    }
  });
}
