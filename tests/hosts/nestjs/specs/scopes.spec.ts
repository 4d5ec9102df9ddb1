import assert from 'node:assert/strict';
import { it } from 'node:test';
import { Controller, Get, Inject, Injectable, Req, Scope } from '@nestjs/common';
import { ContextIdFactory, REQUEST } from '@nestjs/core';
import { Parallel, Tool } from 'toolbind';
import { NestDispatcher } from 'toolbind/nestjs';
import { call, MASKED, start } from './application';

@Injectable({ scope: Scope.REQUEST })
class Session {
  readonly visits: string[] = [];

  constructor(@Inject(REQUEST) readonly request) {}
}

@Injectable()
class Profile {
  constructor(private readonly session: Session) {}

  @Tool('Tells who the user is.')
  @Parallel()
  whoAmI() {
    this.session.visits.push('profile');
    return this.session.request.user;
  }
}

@Injectable()
class History {
  constructor(private readonly session: Session) {}

  @Tool('Counts the visits so far.')
  @Parallel()
  visit() {
    return this.session.visits.push('history');
  }
}

it('shares request-scoped providers with the controller that serves the request', async () => {
  @Controller()
  class Chat {
    constructor(
      private readonly dispatcher: NestDispatcher,
      private readonly session: Session,
    ) {}

    @Get()
    async chat(@Req() request) {
      await call(this.dispatcher.forRequest(request), 'visit');
      return { visits: this.session.visits, same: this.session.request === request };
    }
  }
  const { app } = await start({ controllers: [Chat], providers: [Session, History] });
  await app.listen(0, '127.0.0.1');
  for (let round = 0; round < 2; round++) {
    const response = await fetch(await app.getUrl());
    assert.deepEqual(await response.json(), { visits: ['history'], same: true });
  }
});

it('builds a provider once for a request, across parallel calls, batches and views', async () => {
  const { dispatcher } = await start({ providers: [Session, Profile, History] });
  const request = { user: 'ana' };
  await dispatcher.forRequest(request).dispatch([{ name: 'whoAmI' }, { name: 'visit' }]);
  assert.equal(await call(dispatcher.forRequest(request).filter(/visit/), 'visit'), '3');
  assert.equal(await call(dispatcher.forRequest({ user: 'bo' }), 'visit'), '1');
});

it('says what is missing when a request-scoped tool is called without a request', async () => {
  const { dispatcher, errors } = await start({ providers: [Session, Profile] });
  assert.equal(await call(dispatcher, 'whoAmI'), MASKED);
  assert.match(errors[0], /Profile is request-scoped.*forRequest\(request\)/);
  assert.throws(() => dispatcher.forRequest(undefined!), /takes the request/);
});

it('runs the tools of a request-scoped factory whose token is their class', async () => {
  const factory = { provide: Profile, inject: [Session], useFactory: (s) => new Profile(s) };
  const { dispatcher } = await start({ providers: [Session, factory] });
  assert.equal(await call(dispatcher.forRequest({ user: 'ana' }), 'whoAmI'), 'ana');
});

it('runs the tools of a transient provider without a request', async () => {
  @Injectable({ scope: Scope.TRANSIENT })
  class Draft {
    private lines = 0;

    @Tool('Adds a line to a draft.')
    write() {
      return ++this.lines;
    }
  }
  const { dispatcher } = await start({ providers: [Draft] });
  assert.deepEqual([await call(dispatcher, 'write'), await call(dispatcher, 'write')], ['1', '1']);
});

it("keeps a conversation's order across requests", async () => {
  const events: string[] = [];
  class Ledger {
    @Tool('Writes to the ledger.')
    async write() {
      events.push('start');
      await new Promise(setImmediate);
      events.push('end');
    }
  }
  const { dispatcher } = await start({ providers: [Ledger] });
  const write = () =>
    dispatcher.forRequest({}).dispatch([{ name: 'write' }], { conversationId: 'c' });
  await Promise.all([write(), write()]);
  assert.deepEqual(events, ['start', 'end', 'start', 'end']);
});

// Last, because Nest keeps the strategy for the whole process.
it('keeps one durable provider for each tenant', async () => {
  @Injectable({ scope: Scope.REQUEST, durable: true })
  class Tenant {
    private calls = 0;

    constructor(@Inject(REQUEST) private readonly payload) {}

    @Tool("Counts the tenant's calls.")
    count() {
      return `${this.payload.tenantId} ${++this.calls}`;
    }
  }
  const trees = { a: ContextIdFactory.create(), b: ContextIdFactory.create() };
  ContextIdFactory.apply({
    attach: (contextId, { host }) => ({
      resolve: ({ isTreeDurable }) => (isTreeDurable ? trees[host] : contextId),
      payload: { tenantId: host },
    }),
  });
  const { dispatcher } = await start({ providers: [Tenant] });
  const counts: string[] = [];
  for (const host of 'aba') counts.push(await call(dispatcher.forRequest({ host }), 'count'));
  assert.deepEqual(counts, ['a 1', 'b 1', 'a 2']);
});
