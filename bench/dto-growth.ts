import assert from 'node:assert/strict';
import { Type } from 'class-transformer';
import { ArrayMaxSize, IsInt, IsOptional, ValidateBy } from 'class-validator';
import { Dispatcher, Tool, ToolRegistry } from 'toolbind';
import { declareTools } from 'toolbind/generated';
import { ABOUT, serviceOf } from './declare';
import { elapsed, interleaved, printTable } from './measure';

class Item {
  @ValidateBy({ name: 'exists', validator: { validate: () => Promise.resolve(true) } })
  @IsInt()
  id!: number;
}

class Basket {
  @IsOptional() @ArrayMaxSize(50) @Type(() => Item) few?: Item[];
  @IsOptional() @Type(() => Item) many?: Item[];
}

class Filters {
  @Tool(ABOUT)
  filter() {}
}

// What `toolbind extract` writes for `{ all: Filter[] } | { all: Filter[]; not: boolean } | { is }`.
const filter = { union: [{ interface: 'All' }, { interface: 'None' }, { interface: 'Is' }] };
const all = { name: 'all', type: { array: filter } };
declareTools({
  version: 1,
  classes: { Filters: () => Filters },
  tools: [{ class: 'Filters', method: 'filter', parameters: [{ name: 'where', type: filter }] }],
  dtos: {},
  interfaces: {
    All: [all],
    None: [all, { name: 'not', type: 'boolean' }],
    Is: [{ name: 'is', type: 'number' }],
  },
});

const basket = serviceOf('basket', Basket, () => {});
const dispatcher = new Dispatcher({ registry: ToolRegistry.of(basket, Filters) });

const list = (length: number, item: unknown) => Array<unknown>(length).fill(item);

/** Ten levels of children as JSON text, with escapes that do not double at each level. */
function textInText(items: unknown[]): object {
  const escape = (pair: string) => (pair[1] === '"' ? '\\u0022' : '\\u005c');
  let where: object = { all: items };
  for (let level = 0; level < 10; level++) {
    where = { all: JSON.stringify([where]).replace(/\\["\\]/g, escape), not: true };
  }
  return where;
}

const REFUSED = 'invalid_arguments';

/** By kind of input: the tool, the outcome to expect, and arguments with that many items. */
const INPUTS: Record<string, [string, string, (items: number) => object]> = {
  'Async validators, over `@ArrayMaxSize`': [
    'basket',
    REFUSED,
    (n) => ({ few: list(n, { id: 1 }) }),
  ],
  'Async validators, no maximum': ['basket', 'ok', (n) => ({ many: list(n, { id: 1 }) })],
  '`"{"` for DTOs': ['basket', REFUSED, (n) => ({ many: list(n, '{') })],
  'Untagged union, `{}` items': ['filter', REFUSED, (n) => ({ where: { all: list(n, {}) } })],
  'Untagged union, valid items': ['filter', 'ok', (n) => ({ where: { all: list(n, { is: 1 }) } })],
  'Untagged union, text in text': ['filter', REFUSED, (n) => ({ where: textInText(list(n, {})) })],
};

export async function dtoGrowth(): Promise<void> {
  const rows = [];
  for (const [title, [name, outcome, make]] of Object.entries(INPUTS)) {
    const measurements = [20_000, 200_000].map((items) => {
      const calls = [{ name, arguments: JSON.stringify(make(items)) }];
      return () =>
        elapsed(async () => {
          const [result] = await dispatcher.dispatch(calls);
          assert.equal(result?.status === 'error' ? result.error.code : result?.status, outcome);
        });
    });
    rows.push([title, ...(await interleaved(7, measurements)).map((ms) => `${ms.toFixed(1)} ms`)]);
  }
  printTable('Large lists of DTOs and unions', [['', '20,000', '200,000'], ...rows]);
}
