import 'reflect-metadata';
import * as mikro from '@mikro-orm/postgresql';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import mongoose from 'mongoose';
import { DataTypes, Model, Sequelize } from 'sequelize';
import * as typeorm from 'typeorm';
import { describeIf } from '../support/corpus';
import { describeWithPostgres, usePostgres } from '../support/postgres-server';
import { expectEverywhere, jsonOf, problemWith, textOf } from './returning';

const AVATAR = '[binary data (3 bytes) cannot be shown here]';
const lastFour = ({ value }) => value?.slice(-4);
const ADA = { name: 'Ada', passwordHash: 'SECRET', card: 'SECRET-4242' };

describe('Mongoose', () => {
  const { Schema, Types } = mongoose;
  const without = (key) => ({
    versionKey: false,
    toJSON: { transform: (_document, { [key]: _hidden, ...json }) => json },
  });
  const Session = new Schema(
    { device: String, token: String },
    { _id: false, ...without('token') },
  );
  const User = mongoose.model(
    'User',
    new Schema(
      { name: String, passwordHash: String, avatar: Buffer, sessions: [Session] },
      without('passwordHash'),
    ),
  );
  const Order = mongoose.model(
    'Order',
    new Schema({ user: { type: Types.ObjectId, ref: 'User' } }, { versionKey: false }),
  );
  const [userId, orderId] = ['a'.repeat(24), 'b'.repeat(24)];
  const ada = () =>
    User.hydrate({
      _id: userId,
      name: 'Ada',
      passwordHash: 'SECRET',
      avatar: Buffer.from('png'),
      sessions: [{ device: 'phone', token: 'SECRET' }],
    });
  const json = { _id: userId, name: 'Ada', avatar: AVATAR, sessions: [{ device: 'phone' }] };

  it('a document is what its toJSON gives', () => expectEverywhere(ada(), json));

  it('so is a list of subdocuments', () => expectEverywhere(ada().sessions, json.sessions));

  it('so is a populated relation', async () => {
    const order = Order.hydrate({ _id: orderId }).set('user', ada());
    await expectEverywhere(order, { _id: orderId, user: json });
  });

  it('a document under a @Type follows that class', async () => {
    @Exclude()
    class UserView {
      @Expose() name;
    }
    class Page {
      @Type(() => UserView) users = [ada()];
    }
    await expectEverywhere(new Page(), { users: [{ name: 'Ada' }] });
  });

  it("an id is its text, and the driver's bytes are a note", async () => {
    expect(await textOf(ada()._id)).toBe(userId);
    const { Binary, UUID } = mongoose.mongo;
    const uuid = '00000000-0000-4000-8000-000000000000';
    expect(await jsonOf([new Binary(Buffer.from('png')), new UUID(uuid)])).toEqual([AVATAR, uuid]);
  });

  it('a query that was not awaited is an error', async () => {
    expect(await problemWith({ users: User.find() })).toMatch('a promise in "users"');
  });
});

describeWithPostgres('on Postgres', () => {
  const postgres = usePostgres();
  const database = async (name) => {
    await postgres.pool.query(`create database ${name}`);
    return postgres.url.replace(/postgres$/, name);
  };

  describe('Sequelize', () => {
    class User extends Model {
      @Exclude() declare passwordHash;
      @Transform(lastFour) declare card;
      @Transform(({ value }) => ({ theme: value.theme })) declare settings;
    }
    class Key extends Model {
      toJSON() {
        const { token, ...json } = super.toJSON();
        return json;
      }
    }
    class Order extends Model {
      @Type(() => User) declare user;
    }
    const user = { id: 1, name: 'Ada', card: '4242', settings: { theme: 'dark' }, avatar: AVATAR };
    const order = { id: 1, userId: 1 };
    const keys = [{ id: 1, userId: 1 }];
    let sequelize;

    beforeAll(async () => {
      sequelize = new Sequelize(await database('sequelize'), { logging: false });
      const options = (modelName) => ({ sequelize, modelName, timestamps: false });
      const { TEXT, JSONB, BLOB } = DataTypes;
      const columns = { name: TEXT, passwordHash: TEXT, card: TEXT, settings: JSONB, avatar: BLOB };
      User.init(columns, options('user'));
      Key.init({ token: TEXT }, options('key'));
      Order.init({}, options('order'));
      Order.belongsTo(User);
      User.hasMany(Order);
      User.hasMany(Key);
      await sequelize.sync();
      const settings = { theme: 'dark', apiKey: 'SECRET' };
      await User.create({ ...ADA, settings, avatar: Buffer.from('png') });
      await Key.create({ token: 'SECRET', userId: 1 });
      await Order.create({ userId: 1 });
    });
    afterAll(() => sequelize.close());

    it('a row follows its decorators', async () => expectEverywhere(await User.findOne(), user));

    it('included rows follow their decorators and their own toJSON', async () => {
      const include = { model: User, include: [Key] };
      await expectEverywhere(await Order.findOne({ include }), {
        ...order,
        user: { ...user, keys },
      });
    });

    it('a relation needs no @Type for that', async () => {
      const found = await User.findOne({ include: { model: Order, include: [User] } });
      await expectEverywhere(found, { ...user, orders: [{ ...order, user }] });
    });

    it("a relation that its parent's toJSON edits keeps the edit and its decorators", async () => {
      const found = await Order.findOne({ include: User });
      found.toJSON = () => {
        const json = Model.prototype.toJSON.call(found);
        return { ...json, user: { ...json.user, name: 'A.' } };
      };
      await expectEverywhere(found, { ...order, user: { ...user, name: 'A.' } });
    });

    const rewritten = (row, rewrite) =>
      Object.assign(row, { toJSON: () => rewrite(Model.prototype.toJSON.call(row)) });

    it.each([
      ['renames', ({ user, ...json }) => ({ ...json, buyer: user })],
      ['repeats', (json) => ({ ...json, buyer: json.user })],
      ['wraps', (json) => ({ data: { order: json } })],
      ['spreads', ({ user, ...json }) => ({ ...user, ...json })],
      ['lists', (json) => ({ people: [json.user] })],
      ['lifts', (json) => ({ credentials: json.user.keys })],
    ])('a relation that toJSON %s still hides its secrets', async (_, rewrite) => {
      const found = await Order.findOne({ include: { model: User, include: [Key] } });
      const expected = rewrite({ ...order, user: { ...user, keys } });
      await expectEverywhere(rewritten(found, rewrite), expected);
    });

    it('so do the rows of a list that toJSON renames', async () => {
      const rewrite = ({ orders }) => ({ buyers: [...orders, ...orders].map(({ user }) => user) });
      const found = await User.findOne({ include: { model: Order, include: [User] } });
      await expectEverywhere(rewritten(found, rewrite), { buyers: [user, user] });
    });

    it("a key that toJSON makes up is shown, though it has a hidden one's name", async () => {
      const found = await Order.findOne({ include: User });
      const json = { rules: { passwordHash: 'argon2' } };
      await expectEverywhere(
        rewritten(found, () => json),
        json,
      );
    });

    it("a row's toJSON holds though its parent edits the copy", async () => {
      const rewrite = (json) => ({ keys: json.keys.map((key) => ({ ...key, active: true })) });
      const found = rewritten(await User.findOne({ include: Key }), rewrite);
      await expectEverywhere(found, rewrite({ keys }));
      rewritten(found.keys[0], (json) => ({ ...json, token: '***' }));
      await expectEverywhere(found, rewrite({ keys: [{ ...keys[0], token: '***' }] }));
    });

    it('an object that both a row and its parent edit is withheld', async () => {
      const found = await Order.findOne({ include: User });
      rewritten(found.user, (json) => ({ ...json, settings: {} }));
      rewritten(found, ({ user }) => ({ user: { settings: { ...user.settings, seen: true } } }));
      expect(await problemWith(found)).toMatch(/withheld.*User.settings|withheld.*user.settings/);
    });

    it('a page from findAndCountAll', async () => {
      await expectEverywhere(await User.findAndCountAll(), { count: 1, rows: [user] });
    });
  });

  describe('TypeORM', () => {
    const { Column, Entity, ManyToOne, OneToMany, PrimaryColumn } = typeorm;
    @Entity()
    class User {
      @PrimaryColumn('int') id;
      @Column('text') name;
      @Column('text') @Exclude() passwordHash;
      @Column('text') @Transform(lastFour) card;
      @Column('bytea') avatar;
      @OneToMany(() => Order, 'user') orders;
      @OneToMany(() => Key, 'user', { lazy: true }) @Exclude() declare keys;
      toString() {
        return `User ${this.passwordHash}`;
      }
    }
    @Entity()
    class Order {
      @PrimaryColumn('int') id;
      @ManyToOne(() => User, 'orders') user;
    }
    @Entity()
    class Key {
      @PrimaryColumn('text') token;
      @ManyToOne(() => User, 'keys', { lazy: true }) declare user;
    }
    const user = { id: 1, name: 'Ada', card: '4242', avatar: AVATAR };
    let source, manager;

    beforeAll(async () => {
      const [url, entities] = [await database('typeorm'), [User, Order, Key]];
      source = new typeorm.DataSource({ type: 'postgres', url, entities, synchronize: true });
      ({ manager } = await source.initialize());
      await manager.insert(User, { id: 1, ...ADA, avatar: Buffer.from('png') });
      await manager.insert(Order, { id: 1, user: { id: 1 } });
      await manager.query(`insert into key values ('SECRET', 1), ('public', 1)`);
    });
    afterAll(() => source.destroy());

    it('an entity follows its decorators, and not its toString', async () => {
      await expectEverywhere(await manager.findOneBy(User, { id: 1 }), user);
    });

    it('so do its relations', async () => {
      const [found] = await manager.find(User, { relations: { orders: { user: true } } });
      await expectEverywhere(found, { ...user, orders: [{ id: 1, user }] });
    });

    it('an excluded lazy relation is hidden while it loads and when it has loaded', async () => {
      const found = await manager.findOneBy(User, { id: 1 });
      const loading = found.keys;
      expect(await jsonOf(found)).toEqual(user);
      expect(await loading).toHaveLength(2);
      await expectEverywhere(found, user);
    });

    it('any other lazy relation is shown once it has loaded', async () => {
      const key = await manager.findOneBy(Key, { token: 'public' });
      await expectEverywhere(key, { token: 'public' });
      await key.user;
      await expectEverywhere(key, { token: 'public', user });
    });
  });

  // MikroORM refuses to start unless all its packages have one version.
  const versionOf = (name) => require(`@mikro-orm/${name}/package.json`).version;
  describeIf(versionOf('core') === versionOf('postgresql'))('MikroORM', () => {
    const { Collection, Entity, ManyToOne, OneToMany, PrimaryKey, Property } = mikro;
    @Entity()
    class User {
      @PrimaryKey({ type: 'integer' }) id;
      @Property({ type: 'text' }) name;
      @Property({ type: 'text' }) @Exclude() passwordHash;
      @Property({ type: 'text', hidden: true }) token;
      @Property({ type: 'text' }) @Transform(lastFour) card;
      @Property({ type: 'blob' }) avatar;
      @OneToMany(() => Order, 'user') orders = new Collection(this);
    }
    @Entity()
    class Order {
      @PrimaryKey({ type: 'integer' }) id;
      @Property({ type: 'text' }) @Exclude() margin;
      @ManyToOne(() => User, { ref: true }) user;
    }
    const user = { id: 1, name: 'Ada', card: '4242', avatar: AVATAR };
    let orm;
    const find = (type, populate = []) => orm.em.fork().findOneOrFail(type, 1, { populate });

    beforeAll(async () => {
      orm = await mikro.MikroORM.init({
        clientUrl: await database('mikro'),
        entities: [User, Order],
      });
      await orm.schema.createSchema();
      const em = orm.em.fork();
      await em.insert(User, { id: 1, ...ADA, token: 'SECRET', avatar: Buffer.from('png') });
      await em.insert(Order, { id: 1, margin: 'SECRET', user: 1 });
    });
    afterAll(() => orm?.close());

    it('an entity follows `hidden` and its decorators', async () => {
      await expectEverywhere(await find(User), user);
    });

    it('so does a populated reference, in its entity or alone', async () => {
      const order = await find(Order, ['user']);
      await expectEverywhere(order, { id: 1, user });
      await expectEverywhere(order.user, user);
    });

    it('so does a populated collection, in its entity or alone', async () => {
      const found = await find(User, ['orders']);
      const orders = [{ id: 1, user: 1 }];
      await expectEverywhere(found, { ...user, orders });
      expect(await jsonOf(found.orders)).toMatchObject([{ id: 1 }]);
      expect(await textOf(found.orders)).not.toMatch('SECRET');
    });

    it('a relation that is not populated is its key', async () => {
      await expectEverywhere(await find(Order), { id: 1, user: 1 });
    });
  });
});
