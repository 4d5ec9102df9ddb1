import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { describe, it } from 'node:test';
import {
  BadRequestException,
  Body,
  Controller,
  Get,
  Header,
  HttpException,
  Post,
  RequestTimeoutException,
  UseFilters,
  UseGuards,
  UseInterceptors,
} from '@nestjs/common';
import { map, race, Subject, throwError } from 'rxjs';
import { Parallel, Tool, ToolError, UnknownOutcomeError } from 'toolbind';
import { mapEntry } from 'toolbind/extend';
import { call, MASKED } from './application';
import { PLATFORMS, startOn } from './platforms';

const raise = (error) => () => {
  throw error;
};

for (const [platform, Adapter] of Object.entries(PLATFORMS)) {
  describe(platform, () => {
    let [guard, pipe, work]: (() => unknown)[] = [];
    const log: string[] = [];
    // The handler says when its time is up, since two timers can fire in either order on a busy machine.
    const timeIsUp = new Subject<void>();
    const impatient = {
      intercept: (_context, next) =>
        race(next.handle(), timeIsUp.pipe(map(raise(new RequestTimeoutException())))),
    };
    const alwaysOk = {
      catch: (_error, host) => host.switchToHttp().getResponse().status(200).send({ code: 403 }),
    };

    @Controller()
    @UseGuards({ canActivate: () => guard() as boolean })
    class Work {
      @Tool('Does what the test says.') @Post('a') write(
        @Body('x', { transform: () => pipe() }) _x: string,
      ) {
        return work();
      }

      @Tool('Does what the test says.') @Parallel() @Get('a') read() {
        return work();
      }

      @Tool('Does what the test says.') @UseInterceptors(impatient) @Post('b') async slow() {
        await new Promise(setImmediate);
        timeIsUp.next();
        await new Promise((resolve) => setTimeout(resolve, 20));
      }

      @Tool('Does what the test says.') @UseFilters(alwaysOk) @Post('c') filtered() {}

      @Tool('Leaves a trace.') @Post('d') next() {
        log.push('next');
      }

      @Tool('Gives a long id.') @Header('content-type', 'application/json') @Get('e') long() {
        return '{"id":7301234567890123457,"text":"7301234567890123457 \\" 1234567890123456789","price":0.30000000000000004}';
      }

      @Tool('Gives one page.')
      @Header('X-Total-Count', '120')
      @Header('X-Country', 'BE')
      @Header('Link', '</f?page=2>; rel="next"')
      @Get('f')
      page() {
        return [1];
      }
    }
    const started = startOn(Adapter, { controllers: [Work] });

    /** A call and the write after it, with what its tool threw at the dispatcher. */
    async function run(name, steps) {
      ({ guard = () => true, pipe = () => 'x', work = () => 'done' } = steps);
      log.length = 0;
      const { view, ran } = await started;
      let thrown;
      const watch = (entry) =>
        mapEntry(entry, (tool) => ({
          ...tool,
          invoke: async (...args) =>
            (tool.invoke(...args) as Promise<unknown>).catch((error) =>
              Promise.reject((thrown ??= error)),
            ),
        }));
      const watched = view.wrap((tools) => ({
        list: () => tools.list().map(watch),
        find: (name) => watch(tools.find(name)),
      }));
      ran.length = 0;
      const [{ text }] = await watched.dispatch([
        { name, arguments: name === 'write' ? { x: 'x' } : {} },
        { name: 'next' },
      ]);
      return { text, thrown, ran: ran[0], wentOn: log.length > 0 };
    }

    it('a write that may have taken effect is unknown, and the next one does not start', async () => {
      const failures = [
        raise(new Error('secret')),
        raise(new HttpException('secret', 503)),
        async () => raise(new UnknownOutcomeError('The bank hung up.'))(),
      ];
      for (const [name, work] of [...failures.map((one) => ['write', one]), ['slow']]) {
        const { text, thrown, ran, wentOn } = await run(name, { work });
        assert.ok(thrown instanceof UnknownOutcomeError);
        assert.match(text, /outcome is unknown/);
        assert.doesNotMatch(text, /secret/);
        assert.deepEqual([ran, wentOn], ['unknown', false]);
      }
    });

    it('a read that fails has only failed', async () => {
      const { text, wentOn } = await run('read', { work: raise(new Error('secret')) });
      assert.deepEqual([`internal_error: ${text}`, wentOn], [MASKED, true]);
    });

    it("a handler's ToolError reaches the model", async () => {
      const error = new ToolError('Out of stock.');
      for (const work of [
        raise(error),
        async () => raise(error)(),
        () => throwError(() => error),
      ]) {
        const { text, ran } = await run('write', { work });
        assert.deepEqual([text, ran], ['Out of stock.', true]);
      }
    });

    it('an expired token or a rate limit can be tried again, and a refusal cannot', async () => {
      const status = (code) => raise(new HttpException('No.', code));
      const cases = [
        ['write', { guard: status(401) }, true],
        ['write', { guard: status(429) }, true],
        ['write', { guard: () => false }, false],
        ['write', { guard: status(404) }, false],
        ['filtered', { guard: () => false }, false],
        ['write', { pipe: status(403) }, false],
        ['write', { pipe: status(400) }, false],
        ['write', { work: status(403) }, false],
      ];
      for (const [name, steps, retryable] of cases) {
        assert.equal((await run(name, steps)).thrown.retryable === true, retryable);
      }
    });

    it('tells the model all that a client could correct itself by', async () => {
      const body = {
        statusCode: 400,
        message: 'Invalid.',
        errors: [{ path: ['x'], code: 'taken' }],
        stack: 'at',
      };
      const { text } = await run('write', { pipe: raise(new BadRequestException(body)) });
      assert.equal(text, 'Invalid.\n{"errors":[{"path":["x"],"code":"taken"}]}');
    });

    it('keeps long numbers and paging headers, and puts an empty answer in words', async () => {
      assert.deepEqual(JSON.parse((await run('long', {})).text), {
        id: '7301234567890123457',
        text: '7301234567890123457 " 1234567890123456789',
        price: 0.30000000000000004,
      });
      assert.deepEqual(JSON.parse((await run('page', {})).text), {
        headers: { 'x-total-count': '120', link: '</f?page=2>; rel="next"' },
        body: [1],
      });
      assert.match((await run('read', { work() {} })).text, /succeeded/);
    });

    it('a handler runs in the async context of the invoke that sent its request', async () => {
      const transaction = new AsyncLocalStorage<string>();
      const pause = () => new Promise((resolve) => setImmediate(resolve));
      @Controller()
      @UseGuards({ canActivate: () => pause().then(() => true) })
      class Ledger {
        @Tool('Names its transaction.') @Post() post(@Body('text') _text: string) {
          return pause().then(() => transaction.getStore());
        }

        @Tool('Names its transaction.') @Get() get() {
          return transaction.getStore();
        }
      }
      const { view } = await startOn(Adapter, { controllers: [Ledger] });
      const within = (name) =>
        view.wrap((tools) => ({
          list: () => tools.list(),
          find: (wanted) =>
            mapEntry(tools.find(wanted)!, (tool) => ({
              ...tool,
              invoke: (...args) => transaction.run(name, () => tool.invoke(...args)),
            })),
        }));
      const names = Array.from({ length: 20 }, (_, index) => `transaction ${index}`);
      const seen = names.map((name, index) =>
        index % 2
          ? call(within(name), 'get')
          : call(within(name), 'post', { text: 'a'.repeat(index * 4000) }),
      );
      assert.deepEqual(await Promise.all(seen), names);
    });
  });
}
