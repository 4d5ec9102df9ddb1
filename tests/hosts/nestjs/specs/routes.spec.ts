import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import {
  All,
  Body,
  Controller,
  DefaultValuePipe,
  Get,
  Headers,
  Injectable,
  Ip,
  Param,
  ParseArrayPipe,
  ParseBoolPipe,
  ParseIntPipe,
  ParseUUIDPipe,
  Post,
  Query,
  Req,
  Scope,
  Sse,
  UploadedFile,
  UseGuards,
  UseInterceptors,
  UsePipes,
  ValidationPipe,
  VersioningType,
} from '@nestjs/common';
import { APP_GUARD, APP_INTERCEPTOR, RouterModule } from '@nestjs/core';
import { ApiOperation, ApiQuery } from '@nestjs/swagger';
import { ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { Expose, Transform } from 'class-transformer';
import { IsEmail, IsInt, Validate, ValidatorConstraint } from 'class-validator';
import { race, timer, map } from 'rxjs';
import { Context, Tool, ToolContext, Param as ToolParam } from 'toolbind';
import { call, MASKED, moduleOf, start } from './application';
import { PLATFORMS, startOn } from './platforms';

const onlyAdmin = {
  canActivate: (context) => context.switchToHttp().getRequest().headers.role === 'admin',
};
const [admin, guest] = [{ headers: { role: 'admin' } }, { headers: { role: 'guest' } }];
const throttled = {
  imports: [ThrottlerModule.forRoot([{ ttl: 60_000, limit: 1 }])],
  providers: [{ provide: APP_GUARD, useClass: ThrottlerGuard }],
};

@ValidatorConstraint()
class IsFree {
  validate = async (email) => email !== 'taken@example.com';
  defaultMessage = () => 'already registered';
}
class SignUp {
  @IsEmail() @Validate(IsFree) email: string;
}
class Price {
  @Expose({ name: 'in_euros' }) @Transform(({ value }) => value * 100) @IsInt() cents: number;
}

@Controller({ path: 'shops/:shop', version: '2' })
class Shop {
  @Tool()
  @ApiOperation({ summary: 'Finds products.' })
  @ApiQuery({ name: 'q', description: 'Words to look for.' })
  @Get()
  find(
    @Query('q') q: string,
    @Query('maker', new ParseUUIDPipe({ optional: true })) _maker: string,
    @Query('ids', new ParseArrayPipe({ items: Number, optional: true })) ids: number[],
    @Query('new', new DefaultValuePipe(false), ParseBoolPipe) isNew: boolean,
  ) {
    return { q, ids, isNew };
  }

  @Tool('Sets the price of a product.')
  @UsePipes(new ValidationPipe({ transform: true }))
  @Post(':id')
  price(@Param('id', ParseIntPipe) @ToolParam('product') id: number, @Body() { cents }: Price) {
    return { id, cents };
  }
}

@Controller({ scope: Scope.REQUEST })
@UseGuards(onlyAdmin)
class Accounts {
  plan = 'gold';

  @Tool({
    description: 'Opens an account.',
    approval: true,
    preview(this: Accounts) {
      return this.plan;
    },
  })
  @UsePipes(ValidationPipe)
  @Post('open')
  open(@Body() { email }: SignUp) {
    return { email };
  }

  @Tool('Fails with a bug.')
  @Post('fail')
  fail() {
    throw new Error('secret');
  }

  @Tool('Shows who is calling.')
  @Get('who')
  who(@Headers() headers, @Ip() ip: string) {
    return { ip, ...headers };
  }
}

const VERSIONING = {
  path: { type: VersioningType.URI },
  header: { type: VersioningType.HEADER, header: 'X-Version' },
  'media type': { type: VersioningType.MEDIA_TYPE, key: 'v=' },
};

for (const [platform, Adapter] of Object.entries(PLATFORMS)) {
  describe(platform, () => {
    for (const [place, versioning] of Object.entries(VERSIONING)) {
      it(`finds a route behind prefixes, with its version in the ${place}`, async () => {
        const module = moduleOf('ShopModule', { controllers: [Shop] });
        const imports = [module, RouterModule.register([{ path: 'eu', module }])];
        const setUp = (app) => app.setGlobalPrefix('api').enableVersioning(versioning);
        const { view } = await startOn(Adapter, { imports }, {}, setUp);
        const found = await call(view, 'find', { shop: 'a', q: 'x&new=true', ids: [1] });
        assert.equal(found, '{"q":"x&new=true","ids":[1],"isNew":false}');
        assert.equal(
          await call(view, 'price', { shop: 'a', product: 7, in_euros: 3 }),
          '{"id":7,"cents":300}',
        );
        assert.match(await call(view, 'find', { shop: 'a', q: '', ids: [] }), /ids: .*empty list/);
      });
    }

    it('asks nobody about a call that the guards refuse, and says whether the handler ran', async () => {
      const previews: unknown[] = [];
      const approve = ({ approval }: { approval?: { preview?: unknown } }) =>
        previews.push(approval?.preview) > 0;
      const { dispatcher, ran, errors } = await startOn(
        Adapter,
        { controllers: [Accounts] },
        { approve },
      );
      const open = (request, email) => call(dispatcher.forRequest(request), 'open', { email });
      assert.equal(await open(guest, 'taken@example.com'), 'denied: Forbidden resource');
      assert.deepEqual(previews, []);
      assert.equal(await open(admin, 'taken@example.com'), 'tool_error: already registered');
      assert.equal(await open(admin, 'a@example.com'), '{"email":"a@example.com"}');
      assert.ok((await call(dispatcher.forRequest(admin), 'fail')).startsWith(MASKED));
      assert.match(await call(dispatcher.forRequest(guest), 'fail'), /^denied/);
      assert.equal(await call(dispatcher, 'fail'), MASKED);
      assert.deepEqual(ran, [false, false, true, 'unknown', false, false]);
      assert.deepEqual(previews, ['gold', 'gold']);
      assert.match(errors.join(), /answered 500.*forRequest/);
    });

    it('counts a paused call once, and guards its recorded result', async () => {
      const { dispatcher } = await startOn(Adapter, { ...throttled, controllers: [Accounts] });
      const calls = [{ id: 'a', name: 'open', arguments: { email: 'a@example.com' } }];
      const send = async (request, idempotencyKey, decisions?) =>
        (await dispatcher.forRequest(request).dispatch(calls, { idempotencyKey, decisions }))[0];
      assert.equal((await send(admin, '1')).status, 'pending');
      assert.equal((await send(admin, '1', { a: true })).status, 'ok');
      assert.equal((await send(admin, '1')).status, 'ok');
      assert.match((await send(guest, '1')).text, /^Forbidden/);
      await send(admin, '2');
      assert.match((await send(admin, '2', { a: true })).text, /Too Many Requests/);
    });

    it('asks the guards before middleware that answers from a cache', async () => {
      const middleware = async ({ name }) => ({
        id: '',
        name,
        status: 'ok' as const,
        text: 'cached',
        value: 1,
      });
      const { dispatcher } = await startOn(Adapter, { controllers: [Accounts] }, { middleware });
      assert.equal(await call(dispatcher.forRequest(admin), 'who'), 'cached');
      assert.match(await call(dispatcher.forRequest(guest), 'who'), /^denied/);
    });

    it("passes on the caller's address and headers, as the option changes them", async () => {
      const headers = ({ cookie, ...passed }) => ({ ...passed, 'X-Had': cookie });
      const { dispatcher } = await startOn(Adapter, { controllers: [Accounts] }, {
        headers,
      } as never);
      const view = dispatcher.forRequest({
        socket: { remoteAddress: '192.0.2.1' },
        headers: { role: 'admin', cookie: 'c', 'idempotency-key': 'k', 'accept-encoding': 'gzip' },
      });
      const { host, connection, accept, ...seen } = JSON.parse(await call(view, 'who'));
      assert.deepEqual(seen, { ip: '192.0.2.1', role: 'admin', 'x-had': 'c' });
    });

    it('waits for a handler that an interceptor has given up on, and passes an abort on', async () => {
      const log: string[] = [];
      const controller = new AbortController();
      let finish;
      const impatient = {
        intercept: (_context, next) =>
          race(
            next.handle(),
            timer(0).pipe(map(() => (setImmediate(() => setImmediate(() => finish())), 'gave up'))),
          ),
      };
      @Controller()
      class Jobs {
        @Tool('Works for a long time.')
        @UseInterceptors(impatient)
        @Post('slow')
        async slow() {
          await new Promise((resolve) => (finish = resolve));
          log.push('ended');
        }

        @Tool('Works until it is stopped.')
        @Post('endless')
        async endless(@Context() { signal }: ToolContext) {
          signal.addEventListener('abort', () => log.push('stopped'));
          controller.abort();
        }
      }
      const { view, ran } = await startOn(Adapter, { controllers: [Jobs] });
      log.push(await call(view, 'slow'));
      await view.dispatch([{ name: 'endless' }], { signal: controller.signal });
      assert.deepEqual(log, ['ended', 'gave up', 'stopped']);
      assert.deepEqual(ran, [true, 'unknown']);
    });
  });
}

it('describes a route from its path, pipes and Swagger decorators', async () => {
  const { dispatcher } = await start({ controllers: [Shop] });
  const { description, parameters, executionMode } = dispatcher.registry.get('find')!;
  assert.equal(description, 'Finds products.');
  assert.match(String(executionMode), /sequential/i);
  assert.deepEqual(parameters.required, ['shop', 'q']);
  assert.deepEqual(parameters.properties, {
    shop: { type: 'string' },
    q: { type: 'string', description: 'Words to look for.' },
    maker: { type: 'string', format: 'uuid' },
    ids: { type: 'array', items: { type: 'number' } },
    new: { type: 'boolean', default: false },
  });
});

it('reports every route that cannot be a tool', async () => {
  @Controller()
  class Wrong {
    @Tool('Takes a file.') @Post('a') upload(@UploadedFile() _file) {}
    @Tool('Streams events.') @Sse('b') events() {}
    @Tool('Takes any method.') @All('d') any() {}
    @Tool('Takes an object.') @Get('e/:by') nested(
      @Param('by') @ToolParam('by', { type: Price }) _by,
    ) {}
  }
  await assert.rejects(
    start({ controllers: [Wrong] }),
    /upload: .*upload.*\n.*events: .*streams.*\n.*@All.*\n.*no agreed form/,
  );
});

it('stops the start for each argument that a call would not fill', async () => {
  const about = 'Is a route.';
  @Controller()
  class Wrong {
    @Tool(about) @Get('a/:id') alone(@ToolParam('id') _id: string) {}
    @Tool(about) @Get('b') ofRequest(@Req() @ToolParam('id') _id: string) {}
    @Tool(about) @Get('c') noPath(@Param('id') @ToolParam('id') _id: string) {}
    @Tool(about) @Post('d') replaced(@Body('id') @Context() _id: string) {}
    @Tool(about) @Get('e') context(_context: ToolContext) {}
    @Tool({ description: about, body: Price }) @Post('f') stated(_price: Price) {}
    @Tool(about) @Get('g/:id') bare(_id: string) {}
    @Tool(about) @Get('h/:id') fine(@Param('id') _id: string, _fromOwnCode?: boolean) {}
  }
  const expected = [
    /alone, argument 1: toolbind's @Param does not fill.*'@nestjs\/common'/,
    /ofRequest, argument 1: Nest fills it/,
    /noPath, argument 1: the path has no ":id"/,
    /replaced, argument 1: @Context\(\) would replace/,
    /context, argument 1: .*Add @Context/,
    /stated, argument 1: nothing fills it/,
    /bare, argument 1: nothing fills it[^\n]*$/,
  ];
  await assert.rejects(start({ controllers: [Wrong] }), ({ message }: Error) => {
    for (const line of expected) assert.match(message, line);
    return true;
  });
});

it("says to import toolbind's @Param where a provider's tool has Nest's", async () => {
  class Orders {
    @Tool('Finds an order.') find(@Param('id') _id: string) {}
  }
  await assert.rejects(start({ providers: [Orders] }), /Import Param from 'toolbind'/);
});

it('names the missing guard when the request has no user for the principal', async () => {
  class Orders {
    @Tool('Cancels an order.') cancel() {}
  }
  const cancelAs = async (principal) =>
    (await start({ providers: [Orders] }, { principal })).dispatcher
      .forRequest({ headers: { tenant: 'a' } })
      .dispatch([{ name: 'cancel' }], { idempotencyKey: 'reply-1' });
  await assert.rejects(
    cancelAs(({ user }) => user.id),
    /authentication guard/,
  );
  await assert.rejects(
    cancelAs(({ user }) => user?.id),
    /authentication guard/,
  );
  assert.equal((await cancelAs(({ headers }) => headers.tenant))[0].status, 'ok');
});

it('shows the preview of a route that only authorize holds, which can read the user', async () => {
  @Controller()
  class Orders {
    @Tool({
      description: 'Refunds an order.',
      approval: false,
      preview: (_args, { principal }) => principal,
    })
    @Post()
    refund() {}
  }
  const { dispatcher } = await start(
    { controllers: [Orders] },
    { principal: () => 'ada', authorize: () => ({ ask: 'A supervisor must agree.' }) },
  );
  const [held] = await dispatcher
    .forRequest({ headers: {} })
    .dispatch([{ name: 'refund' }], { idempotencyKey: 'reply-1' });
  assert.deepEqual(held.status === 'pending' && held.approval?.preview, 'ada');
});

describe("a provider's tool", () => {
  @Injectable()
  class Members {
    @Tool({ description: 'Adds a member.', approval: true })
    @UseGuards(onlyAdmin)
    join(@ToolParam() _input: SignUp) {
      return 'joined';
    }

    @Tool('Invites a member.')
    @UseGuards({
      canActivate: (context) => context.getArgByIndex(3).arguments.email.startsWith('a'),
    })
    invite(@ToolParam() _input: SignUp) {}
  }
  const taken = { email: 'taken@example.com' };

  it('tells a refused caller nothing that a validator knows', async () => {
    const { dispatcher } = await start({ providers: [Members] });
    assert.match(await call(dispatcher.forRequest(guest), 'join', taken), /^denied/);
    assert.match(await call(dispatcher.forRequest(admin), 'join', taken), /already registered/);
    assert.match(await call(dispatcher.forRequest(admin), 'invite', taken), /^denied/);
    assert.match(await call(dispatcher.forRequest(admin), 'invite', {}), /^invalid_arguments/);
  });

  it('is counted once by a throttler, also in a job or once the response has begun', async () => {
    const { dispatcher } = await start(
      {
        ...throttled,
        providers: [...throttled.providers, Members],
      },
      { principal: () => 'one user' },
    );
    const begun = { header: () => assert.fail('The headers have been sent.') };
    for (const view of [
      dispatcher.forRequest(admin),
      dispatcher.forRequest({ ...admin, ip: 'b' }, begun),
    ]) {
      const calls = [{ id: 'a', name: 'join', arguments: { email: 'a@example.com' } }];
      const idempotencyKey = crypto.randomUUID();
      await view.dispatch(calls, { idempotencyKey });
      const [result] = await view.dispatch(calls, { idempotencyKey, decisions: { a: true } });
      assert.equal(result.text, 'joined');
      assert.match(
        await call(view.with({ approve: () => true }), 'join', calls[0].arguments),
        /Too Many/,
      );
    }
  });

  describe('in an application with guarded routes', () => {
    class Redact {
      intercept = (_context, next) => next.handle();
    }
    class Users {
      @Tool('Removes a user.')
      remove(@ToolParam('id') _id: string) {}

      @Tool('Tells the time of day.')
      @UseGuards()
      now() {}
    }
    const startWith = (global, options = {}) =>
      start(
        { imports: throttled.imports, controllers: [Accounts], providers: [Users, ...global] },
        options,
      );
    const guard = { provide: APP_GUARD, useValue: onlyAdmin };

    it('stops the start until a guard covers it, which a throttler does not', async () => {
      await assert.rejects(
        startWith(throttled.providers),
        /^[^\n]*Users\.remove: .*no guard covers[^\n]*$/,
      );
      // As nestjs-cls adds to every application.
      const open = { provide: APP_GUARD, useValue: { canActivate: () => true } };
      await assert.rejects(startWith([open]), /no guard covers/);
      await startWith([guard]);
      await startWith([], { authorize: () => true });
    });

    it('stops the start until each global interceptor that it skips is named', async () => {
      const global = [guard, { provide: APP_INTERCEPTOR, useClass: Redact }];
      await assert.rejects(startWith(global), /Users\.remove: .*providersSkip: \['Redact'\]/);
      await startWith(global, { providersSkip: [Redact] });
      await startWith(global, { providersSkip: ['Redact'] });
    });
  });
});
