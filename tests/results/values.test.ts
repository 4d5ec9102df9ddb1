import 'reflect-metadata';
import { Readable } from 'node:stream';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import { defer, EMPTY, of, throwError } from 'rxjs';
import { ToolContent, ToolError } from 'toolbind';
import { expectEverywhere, jsonOf, problemWith, resultOf, textOf } from './returning';

describe('an Observable', () => {
  it.each([
    ['returned', (observable) => observable],
    ['promised', (observable) => Promise.resolve(observable)],
  ])('that is %s does its work once, and gives its last value', async (_how, wrap) => {
    const write = jest.fn(async () => ({ saved: true }));
    expect(await resultOf(wrap(defer(write)))).toMatchObject({ value: { saved: true } });
    expect(write).toHaveBeenCalledTimes(1);
    expect(await textOf(wrap(of(1, 2)))).toBe('2');
  });

  it('that gives nothing is like a method that returns nothing', async () => {
    expect(await textOf(EMPTY)).toBe('');
  });

  it('that fails is like a method that throws', async () => {
    const failing = (error) =>
      resultOf(
        throwError(() => error),
        { onError() {} },
      );
    expect((await failing(new ToolError('No stock.'))).error.code).toBe('tool_error');
    expect((await failing(new Error('SECRET'))).text).toBe(
      'The tool failed with an internal error.',
    );
  });

  it('is not just any object with a subscribe method', async () => {
    expect(await textOf({ plan: 'pro', subscribe() {} })).toBe('{"plan":"pro"}');
  });
});

describe('a value whose data JSON would lose', () => {
  class Id {
    #value = 7;
    get value() {
      return this.#value;
    }
  }
  const anywhere = [
    ['a fetch Response', () => new Response('body'), 'json() or text()'],
    ['a stream', () => Readable.from(['a']), 'Return an array'],
    ['a web stream', () => new ReadableStream(), 'Return an array'],
    ['a generator', () => (function* () {})(), 'Return an array'],
    ['a plain async iterable', () => ({ async *[Symbol.asyncIterator]() {} }), 'Return an array'],
    ['a WeakMap', () => new WeakMap(), 'toJSON'],
    ['a class with only getters', () => new Id(), '@Expose'],
  ];

  it.each(anywhere)('is an error that names the fix: %s', async (_name, make, fix) => {
    expect(await problemWith(make())).toContain(fix);
  });

  it.each([
    ...anywhere,
    ['a promise', () => Promise.resolve(1), 'Await it'],
    ['a thenable', () => ({ then() {} }), 'Await it'],
    ['an Observable', () => of(1), 'lastValueFrom'],
    ['a promise from toJSON', () => ({ toJSON: async () => 1 }), 'Await it'],
  ])('is one at any depth, and names the place: %s', async (_name, make, fix) => {
    const problem = await problemWith({ orders: [{ lines: make() }] });
    expect(problem).toContain('in "orders.lines"');
    expect(problem).toContain(fix);
  });

  it('is an error from an async @Transform, whose rejection is handled', async () => {
    class File {
      @Transform(() => Promise.reject(new Error('No signer.'))) url = '/a';
    }
    expect(await problemWith(new File())).toMatch('@Transform cannot be async');
  });

  it('is an error if it is a function', async () => {
    expect(await problemWith(() => 1)).toMatch('returned a function');
  });

  it('is none under @Exclude, or if there is no data', async () => {
    class Job {
      @Exclude() done = Promise.resolve();
    }
    class Empty {
      describe() {}
    }
    expect(await textOf([new Job(), new Empty(), Object.create(null)])).toBe('[{},{},{}]');
  });

  it('is written where it can be read', async () => {
    class Shown extends Id {
      @Expose() get id() {
        return this.value;
      }
    }
    const values = [new Shown(), new Headers({ a: '1' }), Object(2n), Object('a'), /a/];
    expect(await jsonOf(values)).toEqual([{ id: 7 }, [['a', '1']], '2', 'a', '/a/']);
  });
});

describe('bytes', () => {
  const NOTE = '[binary data (30000 bytes) cannot be shown here]';

  it.each([
    ['a Buffer', Buffer.alloc(30_000)],
    ["a Buffer's JSON", Buffer.alloc(30_000).toJSON()],
    ['a Uint8Array', new Uint8Array(30_000)],
    ['an ArrayBuffer', new ArrayBuffer(30_000)],
    ['a DataView', new DataView(new ArrayBuffer(30_000))],
    ['a Blob', new Blob([Buffer.alloc(30_000)])],
  ])('in %s are a note at any depth', async (_name, bytes) => {
    expect(await textOf(bytes)).toBe(NOTE);
    expect(await jsonOf({ files: [bytes] })).toEqual({ files: [NOTE] });
    expect(await jsonOf({ toJSON: () => ({ bytes }) })).toEqual({ bytes: NOTE });
  });

  it('are not the numbers of other typed arrays', async () => {
    expect(await textOf({ vector: new Float32Array([0.5, 1]) })).toBe('{"vector":[0.5,1]}');
  });

  it('in a nested ToolContent are named, and not sent as base64', async () => {
    const label = new ToolContent('Label:', { type: 'image', data: 'AAAA', mimeType: 'image/png' });
    expect(await jsonOf([label])).toEqual(['Label:\n[image (image/png) cannot be shown here]']);
  });
});

describe('at the limit', () => {
  const limits = { maxResultChars: 50 };

  it.each([
    ['a list', (items) => items],
    ['a Set', (items) => new Set(items)],
    ['a Map', (items) => new Map(items.map((item, index) => [`${index}`, item]))],
    ['an object', (items) => ({ ...items })],
  ])('work on %s stops', async (_name, hold) => {
    const toJSON = jest.fn(() => 'a row');
    const rows = Array.from({ length: 1000 }, () => ({ toJSON }));
    expect(await textOf(hold(rows), { limits })).toMatch('was cut');
    expect(toJSON.mock.calls.length).toBeLessThan(20);
  });

  it.each([
    ['one long string many times', Array(1000).fill('a'.repeat(1_000_000))],
    ['a list of holes', Array(2 ** 32 - 1)],
  ])('the text is never built whole: %s', async (_name, value) => {
    expect(await textOf(value)).toMatch(/was cut/);
  });

  it('the text is the start of the whole JSON, and is cut only if that is longer', async () => {
    const value = [{ a: 'xyz', b: [undefined, {}, []] }, { toJSON: () => ({ c: '' }) }, 'end'];
    const json = JSON.stringify(value);
    for (let maxResultChars = 1; maxResultChars <= json.length; maxResultChars++) {
      const [start, notice] = (await textOf(value, { limits: { maxResultChars } })).split('\n');
      expect(start).toBe(json.slice(0, maxResultChars));
      expect(notice === undefined).toBe(maxResultChars === json.length);
    }
  });
});

describe('an error inside a value', () => {
  it('is masked where Promise.allSettled caught it, unless it is a ToolError', async () => {
    const rejections = [new Error('SECRET'), new ToolError('No stock.')];
    const settled = await Promise.allSettled([1, ...rejections.map((one) => Promise.reject(one))]);
    await expectEverywhere(settled, [
      { status: 'fulfilled', value: 1 },
      { status: 'rejected', reason: 'It failed with an internal error.' },
      { status: 'rejected', reason: { name: 'ToolError', message: 'No stock.' } },
    ]);
  });

  it('is not any reason for a rejection', async () => {
    const claim = { status: 'rejected', reason: 'Too late.' };
    expect(await jsonOf([claim, 1n])).toEqual([claim, '1']);
  });

  it('has neither the stack nor the request that its toJSON lists', async () => {
    const config = { headers: { authorization: 'SECRET' } };
    const json = { message: 'Not found', status: 404 };
    const toJSON = () => ({ ...json, stack: 'SECRET', config });
    await expectEverywhere({ error: Object.assign(new Error(), { toJSON }) }, { error: json });
  });
});

describe('toString', () => {
  class Debugged {
    hash = 'SECRET';
    toString() {
      return this.hash;
    }
  }

  it('gives way to toJSON', async () => {
    const withJson = (json) => Object.assign(new Debugged(), { toJSON: () => json });
    await expectEverywhere(withJson({ id: 1 }), { id: 1 });
    expect(await textOf(withJson('***'))).toBe('***');
  });

  it('gives way to decorators, also if they hide everything', async () => {
    class Hidden extends Debugged {}
    Exclude()(Hidden);
    await expectEverywhere(new Hidden(), {});
  });
});

describe('under a toJSON', () => {
  const copied = (holder) =>
    Object.defineProperty(holder, 'toJSON', { value: () => structuredClone({ ...holder }) });

  it('each copy is transformed with its own original', async () => {
    class Price {
      @Transform(({ value, obj }) => `${value} ${obj.currency}`) amount = 5;
      constructor(currency) {
        this.currency = currency;
      }
    }
    const { prices } = await jsonOf(copied({ prices: [new Price('EUR'), new Price('USD')] }));
    expect(prices.map(({ amount }) => amount)).toEqual(['5 EUR', '5 USD']);
  });

  it('a copy that holds a bigint is transformed like any other', async () => {
    class Account {
      @Transform(({ value }) => ({ id: value.id })) card = { id: 7n, number: 'SECRET' };
    }
    await expectEverywhere(copied(new Account()), { card: { id: '7' } });
  });

  it('a bigint that is copied as text keeps its decorators', async () => {
    class Card {
      @Transform(({ value }) => `…${value % 100n}`) number = 4242424242n;
      @Exclude() pin = 1234n;
    }
    const card = new Card();
    const toJSON = () => ({ number: String(card.number), pin: String(card.pin) });
    expect(await jsonOf({ card, toJSON })).toEqual({ number: '…42' });
  });

  it('an instance that is passed on is not hidden by the rules of its neighbour', async () => {
    class Internal {
      @Exclude() note = 'SECRET';
    }
    const items = [new Internal(), { note: 'Hello' }];
    await expectEverywhere(
      { items, toJSON: () => ({ items }) },
      { items: [{}, { note: 'Hello' }] },
    );
  });

  it("another object's toJSON is asked in turn", async () => {
    const entity = { hash: 'SECRET', toJSON: () => ({ id: 1 }) };
    await expectEverywhere({ toJSON: () => entity }, { id: 1 });
  });
});

it("a plain row follows the subclass that its @Type's discriminator names", async () => {
  class Payment {}
  class Card extends Payment {
    @Exclude() number;
  }
  class Order {
    @Type(() => Payment, {
      discriminator: { property: 'kind', subTypes: [{ name: 'card', value: Card }] },
    })
    payments = [
      { kind: 'card', number: 'SECRET' },
      { kind: 'invoice', number: 'R-7' },
    ];
  }
  await expectEverywhere(new Order(), {
    payments: [{ kind: 'card' }, { kind: 'invoice', number: 'R-7' }],
  });
});

it('a key named __proto__ stays a key', async () => {
  expect(await textOf([JSON.parse('{"__proto__":{"a":1}}'), 1n])).toBe(
    '[{"__proto__":{"a":1}},"1"]',
  );
});

it('an iterable page with a `next` cursor is no iterator', async () => {
  const page = { next: 'cursor', *[Symbol.iterator]() {} };
  expect(await textOf([page, 1n])).toBe('[{"next":"cursor"},"1"]');
});

it('a proxy does not change how other instances of its class are written', async () => {
  class Stock extends Map {}
  const stock = new Stock([['lamp', 2]]);
  await textOf(new Proxy(stock, { get: (map, key) => map[key]?.bind?.(map) }));
  expect(await textOf(stock)).toBe('{"lamp":2}');
});
