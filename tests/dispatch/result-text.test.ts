import 'reflect-metadata';
import { Exclude, Expose, instanceToPlain, Transform, Type } from 'class-transformer';
import { ToolContent, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT, dispatcherOf } from '../support/tools';

async function resultOf(value, options = {}) {
  const registry = ToolRegistry.of().register(new ToolInfo('give', ABOUT), () => value);
  return (await dispatcherOf(registry, options).dispatch([{ name: 'give' }]))[0];
}

class Price {
  amount = 5;
  toString() {
    return `$${this.amount}`;
  }
}
class User {
  @Expose({ name: 'user_name' }) name = 'ada';
  @Exclude() password = 'secret';
  @Transform(({ value }) => value.slice(-2)) card = '4242';
  forget = () => {
    throw new Error('A method was called.');
  };
  @Expose() get initial() {
    return this.name[0];
  }
}
const USER = '{"user_name":"ada","card":"42","initial":"a"}';
const cycle = { name: 'loop', self: null };
cycle.self = [cycle];
const twice = { a: 1 };

describe('result text', () => {
  it.each([
    ['a string', ' as it is\n', ' as it is\n'],
    ['nothing', undefined, ''],
    ['null', null, 'null'],
    ['a number', NaN, 'NaN'],
    ['a bigint', 2n ** 60n, '1152921504606846976'],
    ['a class with toString', new (class extends Price {})(), '$5'],
    ['a list', [1, 'a', undefined], '[1,"a",null]'],
    ['a nested bigint', { bytes: 2n ** 60n }, '{"bytes":"1152921504606846976"}'],
    ['collections', [new Map([['a', new Set([1])]]), new Map([[1, 2]])], '[{"a":[1]},[[1,2]]]'],
    [
      'dates and URLs',
      [new Date(0), new URL('http://localhost/a')],
      '["1970-01-01T00:00:00.000Z","http://localhost/a"]',
    ],
    [
      'a nested error',
      { cause: new RangeError('far') },
      '{"cause":"It failed with an internal error."}',
    ],
    ['a cycle', cycle, '{"name":"loop","self":["[Circular]"]}'],
    ['a value that appears twice', [twice, twice, 1n], '[{"a":1},{"a":1},"1"]'],
    ['odd keys', { constructor: 1, toString: 2, n: 1n }, '{"constructor":1,"toString":2,"n":"1"}'],
    [
      'decorated classes at any depth',
      { page: new Map([['users', [new User()]]]) },
      `{"page":{"users":[${USER}]}}`,
    ],
    ['what toJSON gives', { toJSON: () => new User() }, USER],
    ['half a character', 'a\ud83d', 'a\ufffd'],
  ])('of %s', async (_, value, text) => {
    expect(await resultOf(value)).toMatchObject({ status: 'ok', text });
  });

  it('honours @Exclude on a class that also has a toJSON which spreads it', async () => {
    class Entity extends User {
      toJSON() {
        return { ...this, kind: 'entity' };
      }
    }
    expect((await resultOf(new Entity())).text).not.toMatch('secret');
  });

  it('is cut between characters, with a notice, while the value stays whole', async () => {
    expect(await resultOf('ab🚀cd', { limits: { maxResultChars: 3 } })).toMatchObject({
      text: 'ab\n[The result was cut: it is longer than 3 characters.]',
      value: 'ab🚀cd',
    });
  });

  it('survives data that is very deep, or exponentially wide', async () => {
    let [deep, wide] = [{}, {}];
    for (let level = 0; level < 100_000; level++) deep = { deep };
    for (let level = 0; level < 60; level++) wide = [wide, wide];
    expect((await resultOf(deep)).text).toMatch('"[…]"');
    expect((await resultOf(wide)).text).toMatch(/was cut/);
  });

  it('says that the tool ran when its value cannot be written', async () => {
    const broken = {
      get field() {
        throw new Error('closed');
      },
    };
    expect((await resultOf(broken, { onError() {} })).text).toMatch(/^The tool ran, but/);
  });

  it('names the parts of mixed content, which stay beside it', async () => {
    const image = { type: 'image', data: Buffer.from('png'), mimeType: 'image/png' };
    expect(() => new ToolContent([image])).toThrow('each as an argument of its own');
    expect(await resultOf(new ToolContent('The label:', image))).toMatchObject({
      text: 'The label:\n[image (image/png) cannot be shown here]',
      content: [
        { type: 'text', text: 'The label:' },
        { ...image, data: 'cG5n' },
      ],
    });
  });
});

it("@Type applies its class's decorators to plain rows, as instanceToPlain does", async () => {
  class Account {
    @Exclude() password;
  }
  class Page {
    @Type(() => Account) owner = { id: 1, password: 'secret' };
    @Type(() => Account) members = [{ id: 2, password: 'secret' }];
  }
  const { text } = await resultOf(new Page());
  expect(text).toBe('{"owner":{"id":1},"members":[{"id":2}]}');
  expect(JSON.parse(text)).toEqual(instanceToPlain(new Page()));
  Page.prototype.toJSON = function () {
    return { ...this };
  };
  expect((await resultOf(new Page())).text).toBe(text);
});

it.each([
  ['spreads the instance', (card) => ({ ...card })],
  ['calls instanceToPlain', instanceToPlain],
])('a toJSON that %s shows only what is exposed, transformed once', async (_name, write) => {
  @Exclude()
  class Card {
    @Expose() @Transform(({ value }) => `*${value.slice(-2)}`) number = '4242';
    @Expose({ groups: ['admin'] }) owner = 'ada';
    pin = '1234';
    toJSON() {
      return write(this);
    }
  }
  expect((await resultOf(new Card())).text).toBe('{"number":"*42"}');
});

it('unset fields do not count against the limit', async () => {
  class Row {
    a;
    b;
    c;
    d;
  }
  const rows = Array.from({ length: 100 }, () => new Row());
  const { text } = await resultOf(rows, { limits: { maxResultChars: 310 } });
  expect(text).toBe(JSON.stringify(rows));
});

it.each([
  ['an async generator', (async function* () {})()],
  ["a Map's values", new Map([['a', 1]]).values()],
])('%s is an error, and not an empty object', async (_name, value) => {
  const onError = jest.fn();
  expect((await resultOf(value, { onError })).error.code).toBe('internal_error');
  expect(onError.mock.calls[0][0].message).toMatch('Return an array');
});
