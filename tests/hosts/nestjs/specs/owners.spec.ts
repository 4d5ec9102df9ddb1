import assert from 'node:assert/strict';
import { it } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Controller, Delete, Headers } from '@nestjs/common';
import { MemoryJournal, Tool } from 'toolbind';
import { NestDispatcher, ToolbindModule } from 'toolbind/nestjs';
import { boot, moduleOf, start } from './application';

const requestOf = (id: string) => ({ user: { id }, headers: { 'x-user': id } });
const calls = [{ id: 'c', name: 'close' }];

function accounts() {
  const closed: string[] = [];
  @Controller('account')
  class Accounts {
    @Delete()
    @Tool({ description: "Closes the user's account.", approval: true })
    close(@Headers('x-user') user: string) {
      closed.push(user);
    }
  }
  return { closed, metadata: { controllers: [Accounts] } };
}

it("runs a customer's call as the customer, whoever approves it", async () => {
  const { closed, metadata } = accounts();
  const { dispatcher } = await start(metadata, { principal: (request) => request.user.id });
  const [ann, manager] = ['ann', 'manager'].map((id) => dispatcher.forRequest(requestOf(id)));
  const [{ ref }] = await ann.dispatch(calls, { idempotencyKey: 'k' });
  const yes = { idempotencyKey: 'k', decisions: { c: true } };
  await assert.rejects(manager.dispatch(calls, yes), { code: 'not_owner' });

  await dispatcher.calls.decide(ref!, true, { by: 'manager' });
  await assert.rejects(manager.resume(ref!), { code: 'not_owner' });
  await assert.rejects(dispatcher.resume(ref!), { code: 'not_owner' });
  await ann.resume(ref!);
  assert.deepEqual(closed, ['ann']);
});

it('names the option that a request with a record needs', async () => {
  const { dispatcher } = await start(accounts().metadata);
  const sent = dispatcher.forRequest(requestOf('ann')).dispatch(calls, { idempotencyKey: 'k' });
  await assert.rejects(sent, /forRoot\({ principal/);
});

it('ends and records a running write before any module is destroyed', async () => {
  const [journal, events] = [new MemoryJournal(), [] as string[]];
  let enter: () => void;
  const entered = new Promise<void>((resolve) => (enter = resolve));
  const closing = () =>
    class Database {
      onModuleDestroy() {
        events.push('closed');
      }
    };
  class Payments {
    @Tool('Pays, slowly.')
    async pay() {
      enter();
      for (let turns = 0; turns < 50; turns++) await nextTurn();
      events.push('paid');
    }
  }
  const deep = moduleOf('Deep', { providers: [closing()] });
  const app = await boot({
    imports: [moduleOf('Near', { imports: [deep] }), ToolbindModule.forRoot({ journal })],
    providers: [Payments, closing()],
  });
  const dispatcher = app.get(NestDispatcher);
  void dispatcher.dispatch([{ name: 'pay' }], { idempotencyKey: 'k' });
  await entered;
  await app.close();
  assert.deepEqual(events, ['paid', 'closed', 'closed']);
  assert.equal((await dispatcher.calls.list({ status: 'done' })).calls.length, 1);
});
