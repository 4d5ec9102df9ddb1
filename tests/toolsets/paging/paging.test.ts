import 'reflect-metadata';
import { Exclude } from 'class-transformer';
import fc from 'fast-check';
import { defineTool, formats, MemoryJournal, ToolContent, ToolError, ToolRegistry } from 'toolbind';
import { traceTools } from 'toolbind/opentelemetry';
import { withPaging } from 'toolbind/paging';
import { z } from 'zod';
import { ABOUT, dispatcherOf } from '../../support/tools';
import { orders, paging, readAll } from './reading';

const PAGE = { orders: orders(1000), total: 1000, cursor: 'c1' };

describe('a long result', () => {
  it('becomes an outline, its first items and a handle, while its value stays whole', async () => {
    const result = await paging(PAGE).call('list');
    const { handle, parts, start } = JSON.parse(result.text);
    expect(result.text.length).toBeLessThan(7000);
    expect([handle, parts]).toEqual([expect.any(String), [{ path: 'orders', items: 1000 }]]);
    expect(start).toMatchObject({ total: 1000, cursor: 'c1' });
    expect(start.orders.slice(0, 3)).toEqual(orders(3));
    expect(result.value).toBe(PAGE);
  });

  it('is read to its end without running the tool again', async () => {
    const { open, run } = paging(PAGE);
    const read = await open();
    expect(await read({ offset: 998, limit: 1 })).toEqual({
      items: [PAGE.orders[998]],
      total: 1000,
      next: 999,
    });
    expect(await read({ offset: 2000 })).toEqual({ items: [], total: 1000 });
    expect(await readAll(read, 'orders', 12_000)).toEqual(PAGE.orders);
    expect(run).toHaveBeenCalledTimes(1);
  });

  it('keeps the digits of JSON that came as text', async () => {
    const ids = Array.from({ length: 900 }, (_, n) => 7301234567890123000n + BigInt(n));
    const { call } = paging(`[${ids.map((id) => `{ "id": ${id} }`).join(', ')}]`);
    const { handle } = JSON.parse((await call('list')).text);
    const { text } = await call(
      'read_result',
      `{"handle":"${handle}","where":{"id":"${ids[457]}"}}`,
    );
    expect(text).toBe('{"items":[{ "id": 7301234567890123457 }],"total":1}');
  });

  it('that is text is read by characters, and keeps its images', async () => {
    const log = 'a "line" of 🚀\n'.repeat(9000);
    const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' };
    const { call, open } = paging(new ToolContent(image, log));
    const { text, content } = await call('list');
    expect(content).toEqual([{ type: 'text', text }, image]);
    expect(await readAll(await open(), '$', 12_000, '')).toContain(log);
  });

  it('is one beyond the limit of its tool, if that has one', async () => {
    const isPaged = async (maxResultChars) =>
      'handle' in
      JSON.parse((await paging(orders(30), { tool: { maxResultChars } }).call('list')).text);
    expect([await isPaged(undefined), await isPaged(1000)]).toEqual([false, true]);
    expect((await paging(PAGE, { tool: { maxResultChars: 1e6 } }).call('list')).text).toBe(
      JSON.stringify(PAGE),
    );
  });

  it('is refused past maxChars, and the model learns that the tool ran', async () => {
    const result = await paging(PAGE, { maxChars: 50_000 }).call('list');
    expect(result).toMatchObject({ ran: true, error: { code: 'limit_exceeded' } });
    expect(result.text).toMatch(
      /^The tool ran, but its result is longer than 50000.*\n.*"total":1000/,
    );
  });

  it('is cut if it cannot be kept, or is an error', async () => {
    const onError = jest.fn();
    const { text } = await paging(PAGE, { dispatcher: { onError } }).call('list', {}, { state: 1 });
    expect([text.length <= 12_000, JSON.parse(text).total]).toEqual([true, 1000]);
    expect(onError.mock.calls[0][0].message).toMatch('principal');
    expect((await paging(new ToolError('x'.repeat(50_000))).call('list')).text.length).toBeLessThan(
      12_100,
    );
  });
});

describe('a write that ends after its request was aborted', () => {
  /** What a repeat of the call gets. */
  async function lateResultOf(value, options = {}) {
    const { call, run } = paging(value, options);
    const aborter = new AbortController();
    let end;
    run.mockImplementation(() => (aborter.abort(), new Promise((resolve) => (end = resolve))));
    const idempotencyKey = 'reply-1';
    expect((await call('list', {}, { idempotencyKey, signal: aborter.signal })).ran).toBe(
      'unknown',
    );
    end(value);
    await new Promise(setImmediate);
    const result = await call('list', {}, { idempotencyKey });
    expect(run).toHaveBeenCalledTimes(1);
    return result;
  }

  it('keeps its result, less what its classes hide, also beside tracing', async () => {
    class Refund {
      id = 7;
      @Exclude() card = '4242';
    }
    const result = await lateResultOf(new Refund(), { dispatcher: { middleware: traceTools() } });
    expect(result.text).toBe('{"id":7}');
    expect(JSON.stringify(result.value)).toBe('{"id":7}');
  });

  it('is cut to a page, in its parts and as an error too', async () => {
    const { text } = await lateResultOf(PAGE, { pageChars: 2000 });
    expect(text.length).toBeLessThanOrEqual(2000);
    expect(JSON.parse(text)).toMatchObject({ total: 1000 });
    const tool = { maxResultChars: 1000 };
    const long = 'x'.repeat(50_000);
    const { content } = await lateResultOf(new ToolContent(long), { tool });
    expect(content[0].text).toMatch(/^x{1000}\n.*was cut/);
    const { error } = await lateResultOf(new ToolError(long), { tool });
    expect(error.message).toMatch(/^x{1000}\n.*was cut/);
  });

  it('loses its result if any other middleware might have redacted it', async () => {
    const middleware = (_call, _context, next) => next();
    for (const options of [
      { dispatcher: { middleware } },
      { then: (view) => view.with({ middleware }) },
    ]) {
      expect(JSON.stringify(await lateResultOf('Card 4242.', options))).not.toContain('Card');
    }
  });
});

describe('read_result', () => {
  let read;
  beforeAll(async () => void (read = await paging(PAGE).open()));

  it.each([
    [{ id: 'A-617' }, (o) => o.id === 'A-617'],
    [
      { status: 'late', 'customer.id': [3, '6'] },
      (o) => o.status === 'late' && [3, 6].includes(o.customer.id),
    ],
    [{ cents: { gte: 1990, lt: 1993 } }, (o) => o.cents >= 1990 && o.cents < 1993],
    [
      { 'lines.sku': 'tea-5', status: { not: 'paid' } },
      (o) => o.lines[1].sku === 'tea-5' && o.status !== 'paid',
    ],
    [{ 'customer.email': { contains: 'USER77@' } }, (o) => o.customer.id === 77],
    [{ note: null, cents: { gt: 1996 } }, (o) => !o.note && o.cents > 1996],
    [{ status: 'lost' }, () => false],
    [{ note: { contains: 'ul' } }, () => false],
  ])('finds the items where %j', async (where, matches) => {
    const items = PAGE.orders.filter(matches).map(({ id }) => ({ id }));
    expect(await read({ where, fields: ['id'] })).toEqual({ items, total: items.length });
  });

  it('compares decimals in quotes as numbers, and codes as text', async () => {
    const rows = Array.from({ length: 1000 }, (_, n) => ({ sum: `${n + 1}.00`, code: `0${n}` }));
    const read = await paging(rows).open();
    const count = async (where) => (await read({ where })).total;
    expect(await count({ sum: { gte: '1000.00' } })).toBe(1);
    expect(await count({ sum: '900' })).toBe(1);
    expect([await count({ code: '07' }), await count({ code: '7' })]).toEqual([1, 0]);
  });

  it('finds a value that lies several lists deep', async () => {
    const rows = Array.from({ length: 500 }, (_, id) => ({
      id,
      lines: [{ tags: ['a', `t${id}`] }],
    }));
    const read = await paging(rows).open();
    expect((await read({ where: { 'lines.tags': 't7' } })).items).toEqual([rows[7]]);
    expect((await read({ where: { 'lines.tags': { not: 'a' } } })).total).toBe(0);
  });

  it.each(['constructor', '__proto__'])('reads a member named %s, short or long', async (path) => {
    for (const items of [orders(2), orders(500)]) {
      const read = await paging(JSON.stringify({ [path]: items, rest: orders(200) })).open();
      expect(await read({ path, limit: 2 })).toMatchObject({
        items: orders(2),
        total: items.length,
      });
    }
  });

  it('stops at the first wrong step of a path, however long that is', () =>
    expect(read({ path: 'orders.x'.padEnd(20_000, '.x') })).rejects.toThrow(
      'There is no orders.x. orders is a list',
    ));

  it('counts offset and total among the matches', async () => {
    const request = {
      where: { status: 'late' },
      fields: ['customer.id', 'lines.sku'],
      offset: 1,
      limit: 1,
    };
    expect(await read(request)).toEqual({
      items: [{ 'customer.id': 3, 'lines.sku': ['mug', 'tea-3'] }],
      total: 334,
      next: 2,
    });
  });

  it.each(['orders[900].lines', '$.orders.900.lines', "['orders'][900]['lines']"])(
    'follows the path %s',
    async (path) => expect((await read({ path })).items).toEqual(PAGE.orders[900].lines),
  );

  it.each([
    [{ path: 'order' }, 'There is no order. $ has orders, total, cursor.'],
    [{ path: 'orders[1000]' }, 'orders is a list of 1000 items.'],
    [{ path: 'total' }, 'total is no list, object or text. It is 1000.'],
    [{ path: 'orders[' }, 'That is no path.'],
    [{ where: { state: 'late' } }, 'No item has the field "state". They have id, status, cents'],
    [{ fields: ['state'] }, 'No item has the field "state".'],
    [{ where: { customer: { id: 3 } } }, 'Name an inner field as in "customer.email".'],
    [{ path: 'cursor', fields: ['a'] }, 'cursor is a text'],
  ])('names what is wrong with %j', (request, problem) =>
    expect(read(request)).rejects.toThrow(problem),
  );

  it('can be described in strict mode, and called so', async () => {
    const [, reader] = paging(PAGE).view.describe(formats.openaiResponses, { strict: true });
    expect(reader).toMatchObject({ name: 'read_result', strict: true });
    const absent = { path: null, fields: null, offset: null, limit: null };
    expect((await read({ ...absent, where: '{"id":"A-7"}' })).items).toEqual([PAGE.orders[7]]);
  });

  it('loads the same for a page, however long the result is', async () => {
    const loadsFor = async (count) => {
      const journal = new MemoryJournal();
      const read = await paging(orders(count), { dispatcher: { journal } }).open();
      const get = jest.spyOn(journal, 'get');
      await read({ offset: count - 100 });
      return get.mock.calls.length;
    };
    expect(Math.max(await loadsFor(1000), await loadsFor(10_000))).toBeLessThanOrEqual(3);
  });
});

describe('what is kept', () => {
  const everything = async ({ open }) => JSON.stringify(await readAll(await open(), '$', 12_000));

  it('has lost what @Exclude and output hide', async () => {
    class Row {
      @Exclude() hash = 'SECRET';
    }
    const rows = orders(100).map((order) => Object.assign(new Row(), order));
    expect(await everything(paging(rows))).not.toMatch('SECRET');
    const output = z.array(z.object({ id: z.string(), lines: z.unknown() }));
    expect(await everything(paging(orders(500), { tool: { output } }))).not.toMatch('@');
  });

  it('has been through all middleware, also what a later view adds', async () => {
    const redacting = (word) => async (call, _context, next) => {
      const result = await next();
      return call.name === 'list'
        ? { ...result, text: result.text.replaceAll(word, '***') }
        : result;
    };
    const text = await everything(
      paging(orders(2000), {
        dispatcher: { middleware: redacting('example') },
        then: (view) =>
          view
            .filter(/list/)
            .with({ middleware: redacting('mug') })
            .with({}),
      }),
    );
    expect(text).toMatch('A-1999');
    expect(text).not.toMatch(/example|mug/);
  });

  it('is only for its principal and conversation, through a view with its tool, until it expires', async () => {
    const { view, call } = paging(PAGE, {
      expiresInMs: 60_000,
      dispatcher: { principal: (name) => name },
    });
    const ann = { state: 'ann', conversationId: 'c1' };
    const { handle } = JSON.parse((await call('list', {}, ann)).text);
    const textFor = async (options, through = view) =>
      (
        await through.dispatch([{ name: 'read_result', arguments: { handle, limit: 1 } }], options)
      )[0].text;

    expect(await textFor(ann)).toMatch('A-0');
    const refusals = [
      await textFor({ ...ann, state: 'bob' }),
      await textFor({ ...ann, conversationId: 'c2' }),
      await textFor(ann, view.filter(/other/)),
    ];
    jest.useFakeTimers({ now: Date.now() + 61_000, advanceTimers: true });
    refusals.push(await textFor(ann).finally(() => jest.useRealTimers()));
    expect([...new Set(refusals)]).toEqual([expect.stringMatching(/^There is no result under/)]);
  });

  it('opens as format 1 stored it', async () => {
    const store = defineTool({
      name: 'store',
      description: ABOUT,
      async run(_, { keep }) {
        const chunk = await keep('"[{\\"id\\":1},{\\"id\\":2}]"', { forMs: 60_000 });
        const about = '{"tool":"store","mainPath":"$","pageChars":1000}';
        const containers = '{"$":{"kind":"list","total":2,"runs":[[0,1,18]]}}';
        const index = `{"paging":1,"about":${about},"chunks":["${chunk}"],"containers":${containers}}`;
        return keep(index, { forMs: 60_000 });
      },
    });
    const view = withPaging(dispatcherOf(store));
    const [{ text: handle }] = await view.dispatch([{ name: 'store' }]);
    const [{ text }] = await view.dispatch([
      { name: 'read_result', arguments: { handle, offset: 1 } },
    ]);
    expect(text).toBe('{"items":[{"id":2}],"total":2}');
  });
});

it.each([{ pageChars: 10 }, { expiresInMs: '1h' }, { pageSize: 2000 }])(
  'refuses the option %j',
  (options) => {
    const [name] = Object.keys(options);
    expect(() => withPaging(dispatcherOf(ToolRegistry.of()), options)).toThrow(name);
  },
);

it('for any JSON value, each page is within its size, and the pages joined equal the whole', async () => {
  const long = fc
    .tuple(
      fc.string({ unit: 'grapheme', minLength: 1 }),
      fc.constantFrom('', '"\\\n\u0001'),
      fc.constantFrom(9, 300, 5000),
    )
    .map(([text, escaped, times]) => (text + escaped).repeat(times));
  const many = fc
    .tuple(fc.jsonValue({ maxDepth: 1 }), fc.constantFrom(40, 700), fc.boolean())
    .map(([item, count, isList]) => {
      const items = Array.from({ length: count }, (_, id) => ({ id, item }));
      return isList ? items : Object.fromEntries(items.map((one) => [`k${one.id}`, one]));
    });
  const { value } = fc.letrec((tie) => ({
    any: fc.oneof({ maxDepth: 2 }, fc.jsonValue({ maxDepth: 1 }), long, many, tie('value')),
    value: fc.oneof(
      fc.array(tie('any'), { maxLength: 4 }),
      fc.dictionary(fc.string(), tie('any'), { maxKeys: 4, noNullPrototype: true }),
    ),
  }));
  let paged = 0;
  const property = fc.asyncProperty(
    value,
    fc.constantFrom(1000, 12_000),
    async (given, pageChars) => {
      const whole = JSON.parse(JSON.stringify(given));
      const { call, open } = paging(whole, { pageChars });
      const { text } = await call('list');
      expect(text.length).toBeLessThanOrEqual(pageChars);
      if (JSON.stringify(whole).length <= pageChars) return expect(JSON.parse(text)).toEqual(whole);
      paged++;
      expect(await readAll(await open(), '$', pageChars, whole)).toEqual(whole);
    },
  );
  await fc.assert(property, { seed: 25, numRuns: 80 });
  expect(paged).toBeGreaterThan(30);
});
