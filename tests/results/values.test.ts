import 'reflect-metadata';
import { Readable } from 'node:stream';
import { Exclude, Expose, instanceToPlain, Transform, Type } from 'class-transformer';
import { defer, EMPTY, of, throwError } from 'rxjs';
import { defineTool, ToolContent, ToolError, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { ABOUT, dispatcherOf } from '../support/tools';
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
    expect(await textOf(hold(rows), { limits })).toMatch(/\[… 99\d more (items|properties)\]/);
    expect(toJSON.mock.calls.length).toBeLessThan(20);
  });

  it.each([
    ['one long string many times', Array(1000).fill('a'.repeat(1_000_000))],
    ['a list of holes', Array(2 ** 32 - 1)],
  ])('the text is never built whole: %s', async (_name, value) => {
    expect(await textOf(value)).toMatch(/was cut/);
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

  it('is masked wherever it has been moved to', async () => {
    const error = Object.assign(new Error('SECRET'), { toJSON: () => ({ message: 'SECRET' }) });
    await expectEverywhere({ failed: [error] }, { failed: ['It failed with an internal error.'] });
  });

  it.each([[{ headers: { authorization: 'SECRET' } }], ['SECRET']])(
    'is masked if the rejection was with %j, which is no Error',
    async (thrown) => {
      const settled = await Promise.allSettled([1, Promise.reject(thrown)]);
      const masked = { status: 'rejected', reason: 'It failed with an internal error.' };
      await expectEverywhere(settled, [{ status: 'fulfilled', value: 1 }, masked]);
      expect(await jsonOf({ failed: settled.slice(1) })).toEqual({ failed: [masked] });
    },
  );

  it.each([
    [{ status: 'rejected', reason: { code: 'LATE' } }],
    [{ claim: { status: 'rejected', reason: 'Too late.' } }],
    [[{ id: 1, status: 'rejected', reason: { code: 'LATE' } }]],
  ])("is not an application's own rejection: %j", async (value) => {
    expect(await jsonOf(value)).toEqual(value);
  });

  it('that is a ToolError has neither the stack nor the request that its toJSON lists', async () => {
    const config = { headers: { authorization: 'SECRET' } };
    const json = { message: 'Not found', status: 404 };
    const toJSON = () => ({ ...json, stack: 'SECRET', config });
    await expectEverywhere({ error: Object.assign(new ToolError(), { toJSON }) }, { error: json });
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

describe('a hidden value that a toJSON hands out', () => {
  class User {
    id = 1;
    name = 'Ada';
    @Exclude() passwordHash = 'SECRET-f3a9';
    @Exclude() settings = { apiKey: 'SECRET' };
    @Exclude() level = 3;
    @Transform(({ value }) => `${Math.floor(value / 10_000)}0k`) salary = 61_234;
  }
  const shown = { id: 1, name: 'Ada', salary: '60k' };
  const writing = (write, own = {}) => {
    const holder = { ...own, user: new User() };
    return Object.defineProperty(holder, 'toJSON', { value: () => write(holder) });
  };

  it.each([
    ['under its own name', ({ user }) => ({ passwordHash: user.passwordHash }), {}],
    ['as the object itself', ({ user }) => ({ config: user.settings }), {}],
    ['in a whole copy', ({ user }) => ({ a: { b: [{ ...user }] } }), { a: { b: [shown] } }],
    ['in an edited copy', ({ user }) => [{ ...user, name: 'A.' }], [{ ...shown, name: 'A.' }]],
    ['in a Map', ({ user }) => new Map(Object.entries(user)), shown],
  ])('%s is dropped', (_, write, json) => expectEverywhere(writing(write), json));

  it.each([
    ['under another name', ({ user }) => ({ hash: user.passwordHash })],
    ['inside a text', ({ user }) => ({ url: `/reset?t=${user.passwordHash}` })],
    ['in a list', ({ user }) => Object.values(user)],
    ['as a key', ({ user }) => ({ [user.passwordHash]: true })],
    ['as the whole JSON', ({ user }) => user.passwordHash],
    ['as a short value, alone', ({ user }) => ({ level: user.level })],
    ['as a part of hidden data', ({ user }) => ({ ...user.settings })],
    ['as a masked number, edited', ({ user }) => [{ ...user, salary: user.salary + 1 }]],
  ])('%s withholds the result, and names the fix', async (_, write) => {
    const problem = await problemWith(writing(write));
    expect(problem).toMatch(/withheld.* of User\.\w+, .*Declare an "output"/);
    expect(problem).not.toMatch('SECRET');
  });

  it('is no obstacle under an output that leaves it out, and is withheld by one that does not', async () => {
    const run = () => writing(({ user }) => ({ id: user.id, hash: user.passwordHash }));
    const textUnder = async (output) => {
      const tool = defineTool({ name: 'get', description: ABOUT, output, run });
      return (await dispatcherOf(tool, { onError() {} }).dispatch([{ name: 'get' }]))[0].text;
    };
    expect(await textUnder(z.object({ id: z.number() }))).toBe('{"id":1}');
    expect(await textUnder(z.object({ hash: z.string() }))).toMatch(/^The tool ran, but/);
    expect(await textUnder({ type: 'object' })).toMatch(/^The tool ran, but/);
  });

  it('is found from any distance, also past cycles', async () => {
    const user = new User();
    let far = { user };
    for (let step = 0; step < 50_000; step++) far = { far, near: [user] };
    user.friend = far;
    const toJSON = () => ({ hash: user.passwordHash });
    expect(await problemWith({ far: far.far, toJSON })).toMatch('withheld');
  });

  it('is not made innocent by a record of old values beside it', async () => {
    const write = ({ user }) => ({ hash: user.passwordHash });
    const original = { passwordHash: 'SECRET-f3a9' };
    expect(await problemWith(writing(write, { original }))).toMatch('withheld');
  });

  it("is not printed by the holder's toString", async () => {
    class Page {
      user = new User();
      toString() {
        return JSON.stringify(this);
      }
    }
    await expectEverywhere(new Page(), { user: shown });
  });

  it.each([
    ['its own', ({ id, settings, level }) => ({ id, settings, level })],
    ['made up', ({ id }) => ({ id, settings: { theme: 'dark' }, level: 3 })],
  ])("is not a property that has a hidden one's name, but is %s", (_, write) => {
    const own = { id: 1, settings: { theme: 'dark' }, level: 3 };
    return expectEverywhere(writing(write, own), own);
  });

  it('is not a value that is shown anyway, such as a foreign key', async () => {
    class Order {
      @Exclude() customerId = 'cus_0123456789';
      customer = { id: 'cus_0123456789' };
      toJSON() {
        return { buyer: this.customer.id };
      }
    }
    await expectEverywhere(new Order(), { buyer: 'cus_0123456789' });
  });
});

it.each([
  ['calls instanceToPlain', instanceToPlain],
  ['copies its lines', (order) => structuredClone({ ...order })],
  [
    'converts them itself',
    ({ lines }) => ({ lines: lines.map((l) => ({ ...l, price: l.price / 100 })) }),
  ],
])('prices of 10000 and 100 cents are 100 and 1 under a toJSON that %s', async (_, write) => {
  const transform = jest.fn(({ value }) => value / 100);
  class Line {
    @Transform(transform) price;
    constructor(sku, price) {
      Object.assign(this, { sku, price });
    }
  }
  class Order {
    lines = [new Line('a', 10_000), new Line('b', 100)];
    toJSON() {
      return write(this);
    }
  }
  expect((await jsonOf(new Order())).lines.map(({ price }) => price)).toEqual([100, 1]);
  expect(transform).toHaveBeenCalledTimes(2);
});

describe('what a tool passes on', () => {
  class User {
    name = 'Ada';
    @Exclude() hash = 'SECRET';
  }
  const inner = defineTool({
    name: 'inner',
    description: ABOUT,
    toModel: () => 'One user.',
    run: () => ({ margin: 'SECRET' }),
  });
  const resultOfOuter = async (run, options = {}) => {
    const outer = defineTool({ name: 'outer', description: ABOUT, run });
    return (
      await dispatcherOf(ToolRegistry.of(inner, outer), options).dispatch([{ name: 'outer' }])
    )[0];
  };

  it("of another tool's result is its text, and not its whole value", async () => {
    const { text } = await resultOfOuter((_, context) => context.dispatch([{ name: 'inner' }]));
    expect(JSON.parse(text)).toMatchObject([{ status: 'ok', text: 'One user.' }]);
    expect(text).not.toMatch('SECRET');
  });

  it('reaches no event with a hidden value', async () => {
    const events = [];
    const run = (_, { progress }) => (progress({ progress: 1, user: new User() }), new User());
    await resultOfOuter(run, { onEvent: (event) => events.push(event) });
    expect(JSON.stringify(events).match(/Ada|SECRET/g)).toEqual(['Ada', 'Ada', 'Ada']);
  });
});
