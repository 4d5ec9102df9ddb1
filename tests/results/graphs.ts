// Random graphs of entities, each with an account of what the model may read of it.
import * as mikro from '@mikro-orm/postgresql';
import { Exclude, Expose, instanceToPlain, Transform } from 'class-transformer';
import fc from 'fast-check';
import mongoose from 'mongoose';
import { DataTypes, Model, Sequelize } from 'sequelize';

/** What a `toJSON` does with the entity's values. The account applies the same to what is shown. */
const REWRITES = {
  spread: (values) => ({ ...values, kind: 'entity' }),
  rename: ({ children, ...values }) => ({ ...values, people: children }),
  wrap: (values) => ({ data: { ...values } }),
  lift: ({ children, ...values }) => ({ ...values, first: children[0] }),
  flatten: ({ id, children }) => ({ owner: id, ...children[0] }),
  reverse: (values) => ({ ...values, children: values.children.toReversed() }),
  pick: ({ id, name, status, children }) => ({ id, name, status, children }),
};

/** These give a hidden value under another name, inside a text, or changed. */
const LEAKS = {
  alias: (values) => ({ ...values, digest: values.hash }),
  embed: (values) => ({ ...values, link: `/reset?token=${values.hash}` }),
  round: (values) => ({ ...values, price: values.price + 0.5 }),
  unpack: (values) => ({ ...values, ...values.keys }),
};

export const STYLES = {
  common: ['none', 'instanceToPlain', ...Object.keys(REWRITES)],
  leaking: Object.keys(LEAKS),
};

export function graphs(styles) {
  const { node } = fc.letrec((tie) => ({
    node: fc.record({
      kind: fc.constantFrom('class', 'class', 'class', 'sequelize', 'mikro', 'mongoose'),
      style: fc.constantFrom(...styles),
      /** Its toJSON makes plain copies of all that is below it, as an ORM's does. */
      copies: fc.boolean(),
      // Few values, so that hidden and shown ones are often equal.
      hidesStatus: fc.boolean(),
      status: fc.constantFrom('open', 'paid'),
      price: fc.constantFrom(10_000, 100, 1),
      pin: fc.constantFrom(1, 2, 100),
      parent: fc.constantFrom('none', 'excluded', 'cycle'),
      children: fc.oneof(
        { maxDepth: 4, depthSize: 'small' },
        fc.constant([]),
        fc.array(tie('node'), { minLength: 1, maxLength: 3 }),
      ),
    }),
  }));
  return node;
}

/** By entity, how often its price was transformed: in all, and by `instanceToPlain` in a toJSON. */
const runs = new Map();
let inToJson = 0;

function decorated(type, { hidesStatus = false, parent = 'none' } = {}) {
  function cents({ value, obj }) {
    const [all, byToJson] = runs.get(obj.id) ?? [0, 0];
    runs.set(obj.id, [all + 1, byToJson + Math.sign(inToJson)]);
    return value / 100;
  }
  for (const key of ['hash', 'pin', 'keys']) Exclude()(type.prototype, key);
  if (hidesStatus) Expose({ groups: ['admin'] })(type.prototype, 'status');
  if (parent === 'excluded') Exclude()(type.prototype, 'parent');
  Transform(cents)(type.prototype, 'price');
  Transform(({ value }) => value.slice(-4))(type.prototype, 'card');
  return type;
}

// The ORMs' own rows, made without a database.
const TEXTS = ['name', 'status', 'card', 'hash'];
const columns = (text, number, json) => ({
  ...Object.fromEntries(TEXTS.map((key) => [key, text])),
  ...{ price: number, pin: number, keys: json },
});

class SequelizeRow extends Model {}
SequelizeRow.init(columns(DataTypes.TEXT, DataTypes.INTEGER, DataTypes.JSONB), {
  sequelize: new Sequelize({ dialect: 'postgres' }),
  timestamps: false,
});
const included = decorated(SequelizeRow).hasMany(SequelizeRow, { as: 'children' });

const Document = decorated(
  mongoose.model(
    'Document',
    new mongoose.Schema(
      { id: Number, ...columns(String, Number, Object), children: Array },
      { _id: false, versionKey: false },
    ),
  ),
);

class MikroRow {}
const mikroSchema = new mikro.EntitySchema({
  class: decorated(MikroRow, { hidesStatus: true }),
  properties: {
    id: { type: 'integer', primary: true },
    ...JSON.parse(JSON.stringify(columns({ type: 'text' }, { type: 'integer' }, { type: 'json' }))),
    children: { kind: 'm:n', entity: () => MikroRow },
  },
});
const { em } = mikro.MikroORM.initSync({ entities: [mikroSchema], dbName: 'none', connect: false });

const MAKERS = {
  class: (values, children, shape) =>
    Object.assign(new (decorated(class Entity {}, shape))(), values, { children }),
  sequelize(values, children) {
    const row = SequelizeRow.build(values, { include: [included] });
    row.children = row.dataValues.children = children;
    return row;
  },
  mongoose: (values) => new Document({ ...values, children: [] }),
  mikro(values, children) {
    const row = em.fork().create(MikroRow, { ...values, children }, { persist: false });
    row.children.populated();
    return row;
  },
};

/** The value of a shape, and the JSON that must be sent for it. */
export function buildGraph(rootShape) {
  let ids = 0;
  const nodes = new Map();
  runs.clear();

  /** Plain copies, with no regard for decorators or for anyone's toJSON. */
  function copyOf(value) {
    const node = nodes.get(value);
    return { ...node.values, keys: { ...node.values.keys }, children: node.children.map(copyOf) };
  }

  function toJsonFor({ kind, style, copies }) {
    const ownValues = (entity) => (kind === 'class' ? entity : entity.get());
    const copy = (entity) =>
      kind === 'class' ? copyOf(entity) : Model.prototype.toJSON.call(entity);
    const write = { ...REWRITES, ...LEAKS }[style];
    return function () {
      inToJson++;
      try {
        return write ? write(copies ? copy(this) : ownValues(this)) : instanceToPlain(this);
      } finally {
        inToJson--;
      }
    };
  }

  function build(given, above) {
    const id = ++ids;
    // instanceToPlain can write neither a cycle nor an ORM's row, and an ORM's relations are its own.
    const isUnderPlain = above.some(({ style }) => style === 'instanceToPlain');
    const inherited = ['sequelize', 'mikro'].find((kind) => above.at(-1)?.kind === kind);
    const kind = isUnderPlain ? 'class' : (inherited ?? given.kind);
    const shape = { ...given, kind };
    if (kind === 'mongoose' || kind === 'mikro') shape.style = 'none';
    if (kind === 'mongoose') shape.children = [];
    if (kind !== 'class') shape.hidesStatus = kind === 'mikro';
    // What the toJSON of a copied Sequelize row leaves out is hidden too: orms.test.ts has that.
    const isCopied = above.some(({ style, copies }) => copies && style !== 'none');
    if (kind === 'sequelize' && (isCopied || shape.style === 'instanceToPlain'))
      shape.style = 'none';
    // An ORM's row, or an entity with a toJSON, is spread only once it has been copied.
    if (shape.style === 'flatten') shape.copies = true;
    const mayCycle = !isUnderPlain && [...above, shape].every(({ style }) => style === 'none');
    if (kind !== 'class' || (shape.parent === 'cycle' && !mayCycle)) shape.parent = 'none';

    const { status, price, pin } = shape;
    const values = { id, name: `Entity ${id}`, status, price, pin, card: `SECRET-000${id}` };
    Object.assign(values, { hash: `SECRET-hash-${id}`, keys: { api: `SECRET-key-${id}` } });
    const children = shape.children.map((child) => build(child, [...above, shape]));
    const value = MAKERS[kind](values, children, shape);
    const owner = kind === 'class' ? Object.getPrototypeOf(value) : value;
    if (shape.style !== 'none') Object.defineProperty(owner, 'toJSON', { value: toJsonFor(shape) });
    nodes.set(value, { shape, values, children });
    for (const child of children) {
      if (kind === 'class' && nodes.get(child).shape.parent !== 'none') child.parent = value;
    }
    return value;
  }

  /** `isCopied`: a toJSON above has copied it, so its own is not asked. */
  function accountOf(value, isCopied) {
    const { shape, values, children } = nodes.get(value);
    const hasToJson = !isCopied && shape.style !== 'none';
    const copies = isCopied || (hasToJson && (shape.copies || shape.style === 'instanceToPlain'));
    const shown = {
      id: values.id,
      name: values.name,
      status: shape.hidesStatus ? undefined : values.status,
      price: values.price / 100,
      card: values.card.slice(-4),
      children: children.map((child) => accountOf(child, copies)),
      parent: shape.parent === 'cycle' && value.parent ? '[Circular]' : undefined,
    };
    const json = hasToJson ? (REWRITES[shape.style]?.(shown) ?? shown) : shown;
    if (!hasToJson || shape.style !== 'flatten' || children.length === 0) return json;
    // A class has the last word on a name of its own, also where a relation is spread over it.
    const isOwn = nodes.get(children[0]).values.status === values.status;
    return shape.hidesStatus || isOwn ? { ...json, status: shown.status } : json;
  }

  const value = build(rootShape, []);
  return {
    value,
    expected: () => JSON.parse(JSON.stringify(accountOf(value, false))),
    /** The most runs of one object's transform: in all, and by `instanceToPlain` in a toJSON. */
    transformRuns: () => [0, 1].map((at) => Math.max(0, ...[...runs.values()].map((n) => n[at]))),
  };
}
