import assert from 'node:assert/strict';
import { it } from 'node:test';
import {
  BadGatewayException,
  BadRequestException,
  HttpException,
  NotFoundException,
  UseInterceptors,
  UsePipes,
} from '@nestjs/common';
import { of, throwError } from 'rxjs';
import { Tool } from 'toolbind';
import { NestDispatcher, ToolbindModule } from 'toolbind/nestjs';
import { boot, call, MASKED, start } from './application';

function doing(work: () => unknown) {
  class Service {
    @Tool('Does what the test says.')
    run() {
      return work();
    }
  }
  return Service;
}

const raise = (error: Error) => () => {
  throw error;
};

const OUTCOMES: [string, () => unknown, string][] = [
  ['a 404', raise(new NotFoundException('No order 7.')), 'tool_error: No order 7.'],
  ['a 404 without a message', raise(new NotFoundException()), 'tool_error: Not Found'],
  ['a list of messages', raise(new BadRequestException(['a', 'b'])), 'tool_error: a\nb'],
  ['a body of text', raise(new HttpException('Too soon.', 429)), 'tool_error: Too soon.'],
  ['a body of data', raise(new HttpException({ left: 2 }, 409)), 'tool_error: {"left":2}'],
  [
    'a wrapped error',
    raise(new BadRequestException(Error('secret'))),
    'tool_error: Refused with status 400.',
  ],
  ['a 502', raise(new BadGatewayException('secret')), MASKED],
  ['a returned 502', () => new BadGatewayException('secret'), MASKED],
  ['another error with a status', raise(Object.assign(Error('secret'), { status: 404 })), MASKED],
  ['an Observable', () => of(1, 2), '2'],
  ['a failing Observable', () => throwError(() => new NotFoundException('No.')), 'tool_error: No.'],
];
for (const [outcome, work, expected] of OUTCOMES) {
  it(`answers ${outcome} with ${JSON.stringify(expected)}`, async () => {
    const { dispatcher, errors } = await start({ providers: [doing(work)] });
    assert.equal(await call(dispatcher, 'run'), expected);
    assert.deepEqual(errors, expected === MASKED ? ['secret'] : []);
  });
}

it("writes a masked exception to the application's logger", async () => {
  const providers = [doing(raise(new Error('secret')))];
  const app = await boot({ imports: [ToolbindModule.forRoot()], providers });
  const logged: string[] = [];
  app.useLogger({ log() {}, warn() {}, error: (message) => logged.push(message) });
  await call(app.get(NestDispatcher), 'run');
  assert.match(logged.join(), /"run" failed: Error: secret\n +at /);
});

it('does not start with a pipe or an interceptor on a tool, until told to skip it', async () => {
  const interceptor = { intercept: () => of('intercepted') };
  class Trim {
    transform = raise(new Error('piped'));
  }
  @UseInterceptors(interceptor)
  class Service {
    @Tool('Does what the test says.')
    @UsePipes(Trim)
    run() {
      return 'ran';
    }
  }
  const providers = [Service];
  await assert.rejects(
    start({ providers }, { providersSkip: [interceptor] }),
    /Service\.run: .* through Trim\./,
  );
  const { dispatcher } = await start({ providers }, { providersSkip: [interceptor, Trim] });
  assert.equal(await call(dispatcher, 'run'), 'ran');
});
