import 'reflect-metadata';
import { Exclude, Expose, instanceToPlain, Transform, Type } from 'class-transformer';
import fc from 'fast-check';
import { everythingSentFor } from './returning';

/** Deep plain copies, as an ORM's `toJSON` makes them. It has no regard for order or decorators. */
function copy(value, order = (items) => items) {
  if (typeof value !== 'object') return value;
  if (Array.isArray(value) || value instanceof Set) {
    return order([...value].map((item) => copy(item, order)));
  }
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([key, member]) => [key, copy(member, order)]));
}

/** Ways to hide the property `key` of a class, whose other properties are `shown` and `child`. */
const HIDINGS = {
  excluded: (type, key) => Exclude()(type.prototype, key),
  'excluded from output': (type, key) => Exclude({ toPlainOnly: true })(type.prototype, key),
  'in a group': (type, key) => Expose({ groups: ['admin'] })(type.prototype, key),
  masked: (type, key) => Transform(() => '***')(type.prototype, key),
  'not exposed'(type) {
    Exclude()(type);
    for (const key of ['shown', 'child']) Expose()(type.prototype, key);
  },
  inherited: (type, key) => Exclude()(Object.getPrototypeOf(type).prototype, key),
};

const METHODS = {
  none: {},
  toString: {
    toString() {
      return JSON.stringify(copy(this));
    },
  },
  spread: {
    toJSON() {
      return { ...this };
    },
  },
  copy: {
    toJSON() {
      return copy(this);
    },
  },
  reversedCopy: {
    toJSON() {
      return copy(this, (items) => items.reverse());
    },
  },
};

const HOLDERS = {
  list: (items) => items,
  set: (items) => new Set(items),
  map: (items) => new Map(items.map((item, index) => [`key${index}`, item])),
  record: (items) => ({ ...items }),
};

const { shape } = fc.letrec((tie) => ({
  shape: fc.oneof({ maxDepth: 4 }, fc.constant(null), tie('entity'), tie('entity'), tie('holder')),
  entity: fc.record({
    hiding: fc.constantFrom(...Object.keys(HIDINGS)),
    methods: fc.constantFrom(...Object.keys(METHODS)),
    key: fc.constantFrom('hash', 'token'),
    isObject: fc.boolean(),
    isPlainRow: fc.boolean(),
    child: tie('shape'),
  }),
  holder: fc.record({
    holder: fc.constantFrom(...Object.keys(HOLDERS)),
    items: fc.array(tie('shape'), { minLength: 1, maxLength: 3 }),
  }),
}));

/** The value of a shape. `shown` collects the values that must reach the model. */
function build(shape, shown) {
  if (shape === null) return 'leaf';
  if (shape.holder) return HOLDERS[shape.holder](shape.items.map((item) => build(item, shown)));

  class Base {}
  class Entity extends Base {}
  HIDINGS[shape.hiding](Entity, shape.key);
  Object.assign(Entity.prototype, METHODS[shape.methods]);
  const id = shown.push(`shown-${shown.length}.`);
  const row = {
    shown: shown.at(-1),
    [shape.key]: shape.isObject ? { value: `SECRET-${id}` } : `SECRET-${id}`,
    child: build(shape.child, shown),
  };
  if (!shape.isPlainRow) return Object.assign(new Entity(), row);

  class Page {
    @Type(() => Entity) child = [row];
  }
  return new Page();
}

it("no hidden value reaches any format's reply or the journal, and every other value does", async () => {
  const property = fc.asyncProperty(shape, async (shape) => {
    const shown = [];
    for (const sent of await everythingSentFor(build(shape, shown))) {
      expect(sent).not.toMatch('SECRET');
      expect(shown.filter((value) => !sent.includes(value))).toEqual([]);
    }
  });
  await fc.assert(property, { seed: 11, numRuns: 500 });
});

it('without toJSON, Map or Set, a result is what instanceToPlain gives', async () => {
  const isComparable = (shape) =>
    !/"(map|set|spread|copy|reversedCopy)"/.test(JSON.stringify(shape));
  const property = fc.asyncProperty(shape.filter(isComparable), async (shape) => {
    const value = [build(shape, [])];
    const recorded = JSON.parse((await everythingSentFor(value)).at(-1));
    expect(recorded.value).toEqual(instanceToPlain(value));
  });
  await fc.assert(property, { seed: 11, numRuns: 200 });
});
