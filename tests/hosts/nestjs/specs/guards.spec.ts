import assert from 'node:assert/strict';
import { it } from 'node:test';
import {
  type ExecutionContext,
  Inject,
  Injectable,
  Scope,
  SetMetadata,
  UnauthorizedException,
  UseGuards,
} from '@nestjs/common';
import { APP_GUARD, Reflector, REQUEST } from '@nestjs/core';
import { EMPTY, of } from 'rxjs';
import { Dispatcher, type Middleware, Param, Tool, ToolInfo } from 'toolbind';
import { call, MASKED, start } from './application';

const DENIED = 'denied: The user may not make this call. It did not run.';
const requestOf = (context: ExecutionContext) => context.switchToHttp().getRequest();

/** Lets everyone through to what has no role, as role guards commonly do. */
@Injectable()
class RoleGuard {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context: ExecutionContext) {
    const role = this.reflector.getAllAndOverride('role', [
      context.getHandler(),
      context.getClass(),
    ]);
    return !role || role === requestOf(context).role;
  }
}

@Injectable({ scope: Scope.REQUEST })
class ScopedGuard {
  constructor(@Inject(REQUEST) private readonly request) {}

  canActivate() {
    return this.request.role === 'admin';
  }
}

@Injectable({ scope: Scope.TRANSIENT })
class TransientGuard extends RoleGuard {}

function vault(onClass: unknown[] = [], onMethod: unknown[] = []) {
  @UseGuards(...(onClass as []))
  class Vault {
    @Tool('Opens the vault.')
    @UseGuards(...(onMethod as []))
    @SetMetadata('role', 'admin')
    open() {
      return 'opened';
    }
  }
  return Vault;
}

function overriding(Base: ReturnType<typeof vault>) {
  return class extends Base {
    override open() {
      return 'opened';
    }
  };
}

class StaticVault {
  @Tool('Opens the vault.')
  @UseGuards(ScopedGuard)
  static open() {
    return 'opened';
  }
}

@UseGuards(RoleGuard)
@SetMetadata('role', 'admin')
class Replacement {
  open() {
    return 'opened';
  }
}

const Wrap: MethodDecorator = (_holder, _key, descriptor: PropertyDescriptor) => {
  const method = descriptor.value;
  descriptor.value = () => method();
};

class WrappedVault {
  @Tool('Opens the vault.')
  @Wrap
  @UseGuards(RoleGuard)
  @SetMetadata('role', 'admin')
  open() {
    return 'opened';
  }
}

const Plain = vault();
const global = (useClass) => ({ provide: APP_GUARD, useClass });
const madeBy = (useFactory, scope?: Scope) => ({ provide: Plain, useFactory, scope });

const PLACES = {
  'on the method': [vault([], [RoleGuard])],
  'on the class': [vault([RoleGuard])],
  'given as an instance': [vault([new RoleGuard(new Reflector())])],
  'that is request-scoped': [vault([], [ScopedGuard])],
  'that is transient': [vault([], [TransientGuard])],
  'on a method that a decorator replaces': [WrappedVault],
  'on a static method': [StaticVault],
  'on a method that a subclass overrides': [overriding(vault([], [RoleGuard]))],
  'under APP_GUARD': [Plain, global(RoleGuard)],
  'under APP_GUARD, request-scoped': [Plain, global(ScopedGuard)],
  'under APP_GUARD, transient': [Plain, global(TransientGuard)],
  'under APP_GUARD, with the role on an overridden method': [overriding(Plain), global(RoleGuard)],
  'on a value': [{ provide: 'VAULT', useValue: new (vault([RoleGuard]))() }],
  'on a class that replaces the declaring one': [{ provide: Plain, useClass: Replacement }],
  'on what a factory makes': [madeBy(() => new (vault([], [ScopedGuard]))())],
  'on what a request-scoped factory makes': [madeBy(() => new Replacement(), Scope.REQUEST)],
};
for (const [place, providers] of Object.entries(PLACES)) {
  it(`runs a guard ${place}`, async () => {
    const { dispatcher, errors } = await start({ providers });
    const open = (role) => call(dispatcher.forRequest({ role }), 'open');
    assert.deepEqual(await Promise.all([open('admin'), open('guest')]), ['opened', DENIED]);
    assert.equal(await call(dispatcher, 'open'), MASKED);
    assert.match(errors.join(), /has no request.*forRequest\(request\)/);
  });
}

it('runs global, class and method guards in that order, and stops at a refusal', async () => {
  const order: string[] = [];
  const guard = (name, verdict = true) => ({ canActivate: () => order.push(name) > 0 && verdict });
  const Vault = vault([guard('class')], [guard('method', false), guard('later')]);
  const { app, dispatcher } = await start({ providers: [Vault] });
  app.useGlobalGuards(guard('global'));
  assert.equal(await call(dispatcher.forRequest({}), 'open'), DENIED);
  assert.deepEqual(order, ['global', 'class', 'method']);
});

const VERDICTS: [string, () => unknown, string][] = [
  ['a promise of false', async () => false, DENIED],
  ['an Observable of true', () => of(true), 'opened'],
  ['an Observable of false', () => of(false), DENIED],
  ['a promise of an Observable of false', async () => of(false), DENIED],
  ['an empty Observable', () => EMPTY, DENIED],
  ['a 401', () => Promise.reject(new UnauthorizedException('Sign in.')), 'denied: Sign in.'],
  ['a bug', () => Promise.reject(new Error('secret')), MASKED],
];
for (const [verdict, canActivate, expected] of VERDICTS) {
  it(`takes ${verdict} from a guard`, async () => {
    const { dispatcher } = await start({ providers: [vault([{ canActivate }])] });
    assert.equal(await call(dispatcher.forRequest({}), 'open'), expected);
  });
}

it("shows a guard the response, the tool's class and method, and the validated call", async () => {
  let seen!: ExecutionContext;
  class Payments {
    @Tool('Pays out an amount.')
    @UseGuards({ canActivate: (context) => !!(seen = context) })
    pay(@Param('amount') _amount: number) {}
  }
  const { dispatcher } = await start({ providers: [Payments] });
  const [res, reply] = [{}, {}];
  await call(dispatcher.forRequest({ res }), 'pay', { amount: '42' });
  assert.equal(seen.getType(), 'http');
  assert.equal(seen.switchToHttp().getResponse(), res);
  assert.equal(seen.getClass(), Payments);
  assert.equal(seen.getHandler(), Payments.prototype.pay);
  assert.equal(seen.getArgByIndex(3).arguments.amount, 42);
  await call(dispatcher.forRequest({}, reply), 'pay', { amount: 1 });
  assert.equal(seen.switchToHttp().getResponse(), reply);
});

it('runs guards before middleware that answers from a cache', async () => {
  const middleware: Middleware = async ({ name }) => {
    return { id: '', name, status: 'ok', text: 'cached', value: 'cached' };
  };
  const { dispatcher } = await start({ providers: [vault([RoleGuard])] }, { middleware });
  assert.equal(await call(dispatcher.forRequest({ role: 'admin' }), 'open'), 'cached');
  assert.equal(await call(dispatcher.forRequest({ role: 'guest' }).filter(/./), 'open'), DENIED);
});

it('runs global guards for a tool that was added with register', async () => {
  const { dispatcher } = await start({ providers: [global(ScopedGuard), global(RoleGuard)] });
  dispatcher.registry.register(new ToolInfo('ping', 'Answers with pong.'), () => 'pong');
  assert.equal(await call(dispatcher.forRequest({ role: 'admin' }), 'ping'), 'pong');
  assert.equal(await call(dispatcher.forRequest({ role: 'guest' }), 'ping'), DENIED);
});

it("does not let another dispatcher run the application's tools", async () => {
  const { dispatcher, errors } = await start({ providers: [vault([RoleGuard])] });
  const onError = (error) => errors.push(error.message);
  const other = new Dispatcher({ registry: dispatcher.registry, onError });
  assert.equal(await call(other, 'open'), MASKED);
  assert.match(errors[0], /would skip its guards/);
});
