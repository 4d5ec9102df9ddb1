import assert from 'node:assert/strict';
import { it } from 'node:test';
import { Controller, Injectable, Scope } from '@nestjs/common';
import { Dispatcher, Param, Tool } from 'toolbind';
import { NestDispatcher, ToolbindModule } from 'toolbind/nestjs';
import { boot, call, moduleOf, namesOf, start } from './application';

@Injectable()
class Counter {
  count = 0;

  @Tool('Adds one to the count.')
  increment() {
    return ++this.count;
  }
}

@Injectable()
class Clock {
  @Tool('Tells the time of day.')
  now() {
    return 'noon';
  }
}

it('runs a tool on the instance that the application uses', async () => {
  const imports = [moduleOf('Feature', { providers: [Counter] })];
  const { app, dispatcher } = await start({ imports });
  await call(dispatcher, 'increment');
  assert.equal(app.get(Counter).count, 1);
  assert.equal(app.get(Dispatcher), dispatcher);
});

it('keeps the tools and instances of two applications apart', async () => {
  const first = await start({ providers: [Counter] });
  const second = await start({ providers: [Counter, Clock] });
  assert.deepEqual(namesOf(first.dispatcher), ['increment']);
  assert.deepEqual(namesOf(second.dispatcher), ['increment', 'now']);
  assert.match(await call(first.dispatcher, 'now'), /^unknown_tool/);
  assert.equal(await call(first.dispatcher, 'increment'), '1');
  assert.equal(await call(second.dispatcher, 'increment'), '1');
});

const PROVIDERS = {
  useClass: [{ provide: 'CLOCK', useClass: Clock }],
  useValue: [{ provide: 'CLOCK', useValue: new Clock() }],
  'an async factory': [{ provide: 'CLOCK', useFactory: async () => new Clock() }],
  'an alias': [Clock, { provide: 'CLOCK', useExisting: Clock }],
  'a factory that passes one on': [Clock, { provide: 'C', inject: [Clock], useFactory: (c) => c }],
  'a mock': [{ provide: Clock, useValue: { now: () => 'noon' } }],
};
for (const [kind, providers] of Object.entries(PROVIDERS)) {
  it(`finds a tool behind ${kind}`, async () => {
    const { dispatcher } = await start({ providers });
    assert.equal(await call(dispatcher, 'now'), 'noon');
  });
}

it('passes over providers that are no instances of a class', async () => {
  const values = [null, 5, 'text', Object.create(null), () => {}, [Clock]];
  const providers = values.map((useValue, index) => ({ provide: `V${index}`, useValue }));
  assert.deepEqual(namesOf((await start({ providers })).dispatcher), []);
});

it('can be injected into a provider that has tools itself, and read in its constructor', async () => {
  @Injectable()
  class Assistant {
    known: string[];

    constructor(dispatcher: NestDispatcher) {
      this.known = namesOf(dispatcher);
    }

    @Tool('Lists the available tools.')
    help() {
      return this.known.join();
    }
  }
  const imports = [moduleOf('Feature', { providers: [Assistant] })];
  const { dispatcher } = await start({ imports, providers: [Clock] });
  assert.equal(await call(dispatcher, 'help'), 'help,now');
});

it('takes its options from other providers with forRootAsync', async () => {
  const config = moduleOf('Config', {
    providers: [{ provide: 'LIMIT', useValue: 2 }],
    exports: ['LIMIT'],
  });
  const toolbind = ToolbindModule.forRootAsync({
    imports: [config],
    inject: ['LIMIT'],
    useFactory: async (maxResultChars: number) => ({ limits: { maxResultChars } }),
  });
  const app = await boot({ imports: [toolbind], providers: [Clock] });
  assert.match(await call(app.get(NestDispatcher), 'now'), /^no\n\[The result was cut/);
});

it('refuses a set-up that would make more than one dispatcher', async () => {
  const feature = moduleOf('Feature', { imports: [ToolbindModule.forRoot()] });
  await assert.rejects(start({ imports: [feature] }), /imported twice/);

  const session = moduleOf('Session', {
    providers: [{ provide: 'USER', scope: Scope.REQUEST, useFactory: () => 'ann' }],
    exports: ['USER'],
  });
  const options = { imports: [session], inject: ['USER'], useFactory: () => ({}) };
  const imports = [ToolbindModule.forRootAsync(options)];
  await assert.rejects(boot({ imports }), /injects a request-scoped provider/);
});

it('refuses a class that two modules provide, until one is chosen', async () => {
  const imports = ['Sales', 'Stock'].map((name) => moduleOf(name, { providers: [Counter] }));
  await assert.rejects(start({ imports }), /Counter .* twice, by Sales and by Stock.* include/);

  const { app, dispatcher } = await start({ imports }, { include: [imports[0]] });
  await call(dispatcher, 'increment');
  const counts = imports.map((type) => app.select(type).get(Counter, { strict: true }).count);
  assert.deepEqual(counts, [1, 0]);
});

it('refuses to include what is not a module of the application', async () => {
  await assert.rejects(start({}, { include: [Clock] }), /names Clock, which is not a module/);
});

it('refuses to start with a tool that is declared wrongly', async () => {
  class Tags {
    @Tool('Sets the tags of an order.')
    tag(@Param('tags') _tags: string[]) {}
  }
  await assert.rejects(start({ providers: [Tags] }), /Tags\.tag.*needs an item type/);
});

it('refuses to start with two tools of one name', async () => {
  class Watch extends Clock {}
  await assert.rejects(start({ providers: [Clock, Watch] }), /Clock\.now and Watch\.now/);
});

it("refuses to start with a controller's tool that is no route", async () => {
  @Controller()
  class ClockController extends Clock {}
  await assert.rejects(start({ controllers: [ClockController] }), /Move .* to a provider/);
});
