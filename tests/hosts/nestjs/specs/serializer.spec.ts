import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import {
  ClassSerializerInterceptor,
  ConflictException,
  Controller,
  HttpException,
  Post,
  SerializeOptions,
} from '@nestjs/common';
import { APP_INTERCEPTOR, Reflector } from '@nestjs/core';
import { Exclude, Expose, instanceToPlain, Transform } from 'class-transformer';
import { IsInt } from 'class-validator';
import { map, of } from 'rxjs';
import { Context, Tool, type ToolContext, ToolError, UnknownOutcomeError } from 'toolbind';
import { call, start } from './application';

class Account {
  @Expose() id: number = 1;
  passwordHash = 'secret';
}

class Money {
  digits = [1, 2, 5];
  toJSON() {
    return '1.25';
  }
}

const serializerWith = (options: object) => ({
  provide: APP_INTERCEPTOR,
  useValue: new ClassSerializerInterceptor(new Reflector(), options),
});

describe("a provider's result", () => {
  for (const options of [{ strategy: 'excludeAll' }, { excludeExtraneousValues: true }] as const) {
    it(`gives the fields that HTTP gives under a serializer with ${JSON.stringify(options)}`, async () => {
      class User {
        @Expose() id: number = 1;
        @Expose({ groups: ['me'] }) email: string = 'a@example.com';
        @Expose() @Transform(({ value }) => value / 100) balance = 500;
        passwordHash = 'secret';
      }
      class Users {
        @Tool('Lists the users.') list() {
          return [new User()];
        }

        @Tool({ description: 'Shows the caller.', output: User })
        @SerializeOptions({ groups: ['me'] })
        me() {
          return new User();
        }

        @Tool('Finds nobody at all.') find() {
          return new Error('Nobody.');
        }
      }
      const useValue = new ClassSerializerInterceptor(new Reflector(), options);
      const { dispatcher } = await start({
        providers: [Users, { provide: APP_INTERCEPTOR, useValue }],
      });
      assert.equal(await call(dispatcher, 'list'), '[{"id":1,"balance":5}]');
      assert.deepEqual(JSON.parse(await call(dispatcher, 'me')), {
        id: 1,
        email: 'a@example.com',
        balance: 5,
      });
      assert.equal(await call(dispatcher, 'find'), 'tool_error: Nobody.');
    });
  }
});

for (const kind of ['provider', 'route']) {
  describe(`under the application's serializer, the tool of a ${kind}`, () => {
    /** Makes one call of a tool with these options, which does what `run` does. */
    async function callWith(
      options: object,
      run: (context: ToolContext) => unknown = () => 'done',
      serializer: object = serializerWith({ strategy: 'excludeAll' }),
    ) {
      @Controller()
      class Accounts {
        @Tool({ description: 'Closes an account.', ...options })
        @Post()
        close(@Context() context: ToolContext) {
          return run(context);
        }
      }
      const providers = [serializer as never];
      const { dispatcher, errors } = await start(
        kind === 'route'
          ? { controllers: [Accounts], providers }
          : { providers: [Accounts, ...providers] },
        { principal: () => 'ada' },
      );
      const updates: object[] = [];
      const [result] = await dispatcher.forRequest({ headers: {} }).dispatch([{ name: 'close' }], {
        idempotencyKey: 'reply-1',
        onProgress: ({ callId: _id, name: _name, ...update }) => void updates.push(update),
      });
      return { result, updates, errors };
    }

    async function previewOf(value: unknown, serializer?: object) {
      const options = { approval: true, preview: () => value };
      const { result, errors } = await callWith(options, undefined, serializer);
      assert.deepEqual(errors, []);
      return result.status === 'pending' ? result.approval?.preview : assert.fail(result.text);
    }

    it('hides fields in a preview, at any depth, and keeps plain data', async () => {
      const shown = { id: 1 };
      const account = new Account();
      assert.deepEqual(await previewOf(account), shown);
      assert.deepEqual(await previewOf(of([account])), [shown]);
      assert.equal(await previewOf('Closes account 1.'), 'Closes account 1.');
      const preview = {
        action: 'close',
        on: new Date(0),
        fee: new Money(),
        deep: { list: [[account], account] },
        set: new Set([account]),
        byName: new Map([['ada', account]]),
        byId: new Map([[1, account]]),
        lazy: { toJSON: () => ({ account }) },
      };
      assert.deepEqual(await previewOf(preview), {
        action: 'close',
        on: '1970-01-01T00:00:00.000Z',
        fee: '1.25',
        deep: { list: [[shown], shown] },
        set: [shown],
        byName: { ada: shown },
        byId: [[1, shown]],
        lazy: { account: shown },
      });
    });

    it('shows a preview with cycles', async () => {
      class Team {
        @Expose() id: number = 2;
        @Expose() parent: object = this;
        inviteCode = 'secret';
      }
      const preview: Record<string, unknown> = { team: new Team() };
      preview.self = preview;
      assert.deepEqual(await previewOf(preview), { team: { id: 2 }, self: '[Circular]' });
    });

    it('never shows more in a preview than it would without the serializer', async () => {
      class Card {
        @Expose({ groups: ['me'] }) pin: string = '1234';
        @Transform(({ value }) => value / 100) limit = 500;
        balance = new Money();
      }
      class Masked {
        id = 3;
        number = '4111';
        toJSON() {
          return { id: this.id, number: '****' };
        }
      }
      assert.deepEqual(
        await previewOf([new Card(), new Masked()], serializerWith({ groups: ['me'] })),
        [{ limit: 5, balance: '1.25' }, { id: 3 }],
      );
    });

    it("hides in a preview what a subclass's own rule hides", async () => {
      class WithoutHashes extends ClassSerializerInterceptor {
        override serialize(response, options) {
          return super.serialize(response, { ...options, excludePrefixes: ['password'] });
        }
      }
      const serializer = { provide: APP_INTERCEPTOR, useClass: WithoutHashes };
      assert.deepEqual(await previewOf({ account: new Account() }, serializer), {
        account: { id: 1 },
      });
    });

    it('hides fields in a result from reconcile', async () => {
      const { result } = await callWith({ reconcile: () => ({ result: new Account() }) }, () => {
        throw new UnknownOutcomeError('No answer.');
      });
      assert.equal(result.text, '{"id":1}');
    });

    it('sends only the progress of an entity that is given as an update', async () => {
      class Job extends Account {
        progress = 1;
        total = 2;
      }
      const { updates } = await callWith({}, ({ progress }) => {
        progress(new Job());
        progress({ progress: 2, message: new Account() as never });
      });
      assert.deepEqual(JSON.parse(JSON.stringify(updates)), [
        { progress: 1, total: 2 },
        { progress: 2 },
      ]);
    });

    it('gives toModel only the fields that are shown', async () => {
      const { result } = await callWith({ toModel: JSON.stringify }, () => new Account());
      assert.equal(result.text, '{"id":1}');
    });

    it('sends only the message and the schema of a question', async () => {
      const question = { message: 'Why?', schema: { type: 'string' }, account: new Account() };
      const { result } = await callWith({ ask: () => question });
      assert.equal(result.status, 'pending');
      assert.doesNotMatch(JSON.stringify(result), /secret/);
    });

    it('tells the model of a 4xx from a preview or a question, and masks a 5xx', async () => {
      async function outcomeOf(hook: string, status: number) {
        const fail = () => {
          throw new HttpException({ message: 'No.', account: new Account() }, status);
        };
        const { result } = await callWith({ approval: true, [hook]: fail });
        return [result.text, result.status === 'error' && result.retryable === true];
      }
      const told = 'No.\n{"account":{"id":1}}';
      for (const hook of ['preview', 'ask']) {
        assert.deepEqual(await outcomeOf(hook, 404), [told, false]);
        assert.deepEqual(await outcomeOf(hook, 429), [told, true]);
        assert.match(String(await outcomeOf(hook, 502)), /^The tool failed with an internal error/);
      }
    });

    it('sends only the message of a ToolError', async () => {
      const { result } = await callWith({}, () => {
        throw Object.assign(new ToolError('It is in use.'), { account: new Account() });
      });
      assert.equal(result.text, 'It is in use.');
      assert.doesNotMatch(JSON.stringify(result), /secret/);
    });
  });
}

it("hides an entity's fields in the body of a provider's 4xx", async () => {
  class Member {
    id = 1;
    @Exclude() token = 'secret';
  }
  const conflict = (existing: object) => new ConflictException({ message: 'Taken.', existing });
  class Accounts {
    @Tool('Opens an account.')
    @SerializeOptions({ strategy: 'excludeAll' })
    open() {
      throw conflict(new Account());
    }

    @Tool('Adds a member.') join() {
      throw conflict(new Member());
    }
  }
  const { dispatcher } = await start({ providers: [Accounts] });
  for (const name of ['open', 'join'])
    assert.equal(await call(dispatcher, name), 'tool_error: Taken.\n{"existing":{"id":1}}');
});

describe("a route's result, without a serializer", () => {
  class User {
    name = 'Ada';
    since = new Date(0);
    @Exclude() passwordHash = 'HASH-SECRET';
    @Exclude() isFlagged = false;
    @Exclude() profile = { risk: 3 };
    @Expose({ groups: ['me'] }) email: string = 'ada@example.com';
    @Transform(({ value }) => `*${value.slice(-2)}`) card = '4111111111111142';
    @Expose() get initial(): string {
      return this.name[0];
    }
  }
  const shown = { name: 'Ada', since: '1970-01-01T00:00:00.000Z', card: '*42' };
  const mapping = (change) => ({ intercept: (_context, next) => next.handle().pipe(map(change)) });

  /** Calls a route that does what `run` does, twice under one key. */
  async function answerOf(run: () => unknown, interceptor?: object, options = {}) {
    let runs = 0;
    @Controller()
    class Users {
      @Tool({ description: 'Changes a user.', ...options })
      @Post()
      change() {
        runs++;
        return run();
      }
    }
    const providers = interceptor ? [{ provide: APP_INTERCEPTOR, useValue: interceptor }] : [];
    const { dispatcher, errors } = await start(
      { controllers: [Users], providers },
      { principal: () => 'ada' },
    );
    const send = (idempotencyKey: string) =>
      dispatcher.forRequest({ headers: {} }).dispatch([{ name: 'change' }], { idempotencyKey });
    const [result] = await send('reply-1');
    assert.doesNotMatch(JSON.stringify(result), /SECRET/);
    return { result, errors, send, runs: () => runs };
  }
  const jsonOf = async (...given: Parameters<typeof answerOf>) => {
    const { result, errors } = await answerOf(...given);
    assert.deepEqual(errors, []);
    return JSON.parse(result.text);
  };

  it('loses what its classes hide, however the handler gives it', async () => {
    assert.deepEqual(await jsonOf(() => new User()), shown);
    assert.deepEqual(await jsonOf(() => of([new User(), new User()])), [shown, shown]);
    assert.deepEqual(await jsonOf(() => ({ then: (resolve) => resolve(new User()) })), shown);
    assert.deepEqual(await jsonOf(async () => ({ isFlagged: false, user: new User() })), {
      isFlagged: false,
      user: shown,
    });
  });

  it('loses it inside the envelope of an interceptor, which still gets the entity', async () => {
    const envelope = mapping((data) => ({
      data,
      isWhole: data instanceof User && !!data.passwordHash,
    }));
    assert.deepEqual(await jsonOf(() => new User(), envelope), { data: shown, isWhole: true });
    assert.deepEqual(await jsonOf(() => 'unused', { intercept: () => of(new User()) }), shown);
    assert.deepEqual(
      await jsonOf(
        () => new User(),
        mapping((user) => instanceToPlain(user)),
      ),
      {
        ...shown,
        initial: 'A',
      },
    );
  });

  it('loses it whatever output names, and in the body of a 4xx', async () => {
    const output = { type: 'object', properties: { name: {}, passwordHash: {} } };
    assert.deepEqual(await jsonOf(() => new User(), undefined, { output }), { name: 'Ada' });
    const { result } = await answerOf(() => {
      throw new ConflictException({ message: 'Taken.', by: new User() });
    });
    assert.equal(result.text, `Taken.\n${JSON.stringify({ by: shown })}`);
  });

  it('is withheld where that is not certain, and the write still counts as done', async () => {
    const renaming = mapping(({ passwordHash }) => ({ password_hash: passwordHash }));
    for (const more of [
      {},
      { toModel: (body) => body.password_hash },
      { output: { type: 'object' } },
    ]) {
      const options = { once: () => 'the change', ...more };
      const { result, errors, send, runs } = await answerOf(() => new User(), renaming, options);
      assert.match(result.text, /^The tool ran, but/);
      assert.match(errors[0], /"password_hash".*User.passwordHash.*ClassSerializerInterceptor/);
      await send('reply-2');
      assert.equal(runs(), 1);
    }
  });

  it('is otherwise as HTTP gives it, so no transform of input runs again', async () => {
    class Payment {
      @IsInt() @Transform(({ value }) => value * 100) cents: number = 500;
      @Expose({ name: 'renamed' }) note: string = 'Rent.';
      tags = new Set(['a']);
    }
    const body = { cents: 500, note: 'Rent.', tags: {} };
    assert.deepEqual(await jsonOf(() => new Payment()), body);
    assert.deepEqual(await jsonOf(() => [new Payment(), new User()]), [body, shown]);
  });

  it('has what a serializer shows, if there is one', async () => {
    const { useValue } = serializerWith({ groups: ['me'] });
    assert.equal((await jsonOf(() => new User(), useValue)).email, 'ada@example.com');
  });
});
