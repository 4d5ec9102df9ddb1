import { Context, Param, Tool, ToolContext, ToolError } from 'toolbind';
import { ABOUT, dispatcherOf, gatedTools, outcomes, read, settle, write } from '../support/tools';

class Rooms {
  @Tool(ABOUT) list_rooms() {
    return 'all rooms';
  }
  @Tool(ABOUT) deleteRoom() {}
  @Tool(ABOUT) fail(@Param('how') how: string) {
    if (how === 'return') return new RangeError('No such room.');
    throw how === 'ToolError' ? new ToolError('No such room.') : new Error('password=secret');
  }
  @Tool(ABOUT) count(@Param('to') to: number, @Context() { progress, state }: ToolContext) {
    progress({ progress: 1, total: to });
    return state;
  }
}
const fail = (how) => ({ name: 'fail', arguments: { how } });

describe('an unknown tool', () => {
  it.each(['default_api:list_rooms', 'ListRooms', 'list_room', 'functions.list_rooms'])(
    '%s gets a suggestion',
    async (name) => {
      const [result] = await dispatcherOf(Rooms).dispatch([{ name }]);
      expect(result.error).toEqual({
        code: 'unknown_tool',
        message: `There is no tool named "${name}". Did you mean "list_rooms"?`,
      });
    },
  );

  it('is all that a view says of a tool that it hides', async () => {
    const view = dispatcherOf(Rooms).filter(/^list/);
    expect(view.describe({ describe: (infos) => infos.map((info) => info.name) })).toEqual([
      'list_rooms',
    ]);
    const results = await view.dispatch([
      { name: 'deleteRoom' },
      { name: 'delete_room' },
      { name: 'constructor' },
    ]);
    expect(outcomes(results)).toEqual(Array(3).fill('unknown_tool'));
    expect(results[1].text).not.toMatch('deleteRoom');
  });
});

describe('a failure', () => {
  it('reaches the model if it is a thrown ToolError or a returned Error', async () => {
    const results = await dispatcherOf(Rooms).dispatch([fail('ToolError'), fail('return')]);
    expect(results.map((result) => result.error)).toEqual(
      Array(2).fill({ code: 'tool_error', message: 'No such room.' }),
    );
  });

  it('is otherwise masked for the model and whole for onError', async () => {
    const onError = jest.fn();
    const [result] = await dispatcherOf(Rooms, { onError }).dispatch([fail('crash')]);
    expect(result.error.code).toBe('internal_error');
    expect(JSON.stringify(result)).not.toMatch('secret');
    expect(onError).toHaveBeenCalledWith(new Error('password=secret'), fail('crash'));
  });

  it.each([undefined, () => Promise.reject(new Error('logger down'))])(
    'goes to stderr when onError is %p',
    async (onError) => {
      const logged = jest.spyOn(console, 'error').mockImplementation(() => {});
      await dispatcherOf(Rooms, { onError }).dispatch([fail('crash')]);
      await settle();
      expect(logged).toHaveBeenCalledWith(expect.any(String), 'fail', new Error('password=secret'));
      logged.mockRestore();
    },
  );
});

describe('the context', () => {
  it("carries the caller's state, and progress back", async () => {
    const onProgress = jest.fn();
    const calls = [{ id: 'c1', name: 'count', arguments: { to: 2 } }];
    const [result] = await dispatcherOf(Rooms).dispatch(calls, { state: 'tenant 7', onProgress });
    expect(result.text).toBe('tenant 7');
    expect(onProgress.mock.calls).toEqual([
      [{ progress: 1, total: 2, callId: 'c1', name: 'count' }],
    ]);
  });

  it.each([read(1), write(1)])('reports no progress after the result of %j', async (call) => {
    const [{ dispatcher, running, end }, onProgress] = [gatedTools(), jest.fn()];
    const results = dispatcher.dispatch([call], { onProgress });
    await settle();
    const { context } = running.get(1);
    await end(1);
    await results;
    context.progress({ progress: 1 });
    expect(onProgress).not.toHaveBeenCalled();
  });
});

describe('middleware', () => {
  it('wraps valid calls, outermost first, and sees validated arguments', async () => {
    const seen = [];
    const layer = (label) => async (call, _context, next) => {
      seen.push([label, call.arguments, call.rawArguments]);
      const result = await next();
      return { ...result, text: `${result.text} ${label}` };
    };
    const dispatcher = dispatcherOf(Rooms, { middleware: [layer('outer'), layer('inner')] });
    const calls = ['{"to":"2"}', '{"to":"two"}'].map((text) => ({
      name: 'count',
      arguments: text,
    }));
    const results = await dispatcher.dispatch(calls, { state: 'tool' });
    expect([results[0].text, results[1].error.code]).toEqual([
      'tool inner outer',
      'invalid_arguments',
    ]);
    expect(seen).toEqual(['outer', 'inner'].map((label) => [label, { to: 2 }, '{"to":"2"}']));
  });

  it('may refuse a call with a ToolError, and must return a result', async () => {
    const middleware = async ({ name }) => {
      if (name === 'deleteRoom') throw new ToolError('Admins only.');
    };
    const results = await dispatcherOf(Rooms, { middleware, onError() {} }).dispatch([
      { name: 'deleteRoom' },
      { name: 'list_rooms' },
    ]);
    expect(outcomes(results)).toEqual(['tool_error', 'internal_error']);
  });

  it('can retry a read, but not a write', async () => {
    const { dispatcher, started, end } = gatedTools({
      middleware: (_call, _context, next) => next().then(next),
    });
    const results = dispatcher.dispatch([read(1), write(2)]);
    for (const n of [1, 1, 2]) await end(n);
    expect([outcomes(await results), started]).toEqual([
      ['ok', 'ok'],
      [1, 1, 2],
    ]);
  });

  it('cannot let the next write start by returning early', async () => {
    const middleware = async (_call, _context, next) => (
      void next(),
      { status: 'ok', text: 'early' }
    );
    const { dispatcher, started, end } = gatedTools({ middleware });
    const results = dispatcher.dispatch([write(1), write(2)]);
    await settle();
    expect(started).toEqual([1]);
    await end(1);
    await end(2);
    expect((await results).map(({ name, text }) => `${name} ${text}`)).toEqual([
      'write early',
      'write early',
    ]);
  });

  it('sees an abort as the caller does', async () => {
    const [seen, controller] = [[], new AbortController()];
    const { dispatcher } = gatedTools({
      middleware: (_call, _context, next) => next().then((result) => (seen.push(result), result)),
    });
    const results = dispatcher.dispatch([write(1)], { signal: controller.signal });
    await settle();
    controller.abort();
    await settle();
    expect(seen).toEqual(await results);
  });
});

describe('respond', () => {
  it("works with a user's own format", async () => {
    const lines = {
      parse: (reply) => reply.split('\n').map((name) => ({ name })),
      reply: (results) => results.map((result) => result.text),
    };
    expect(await dispatcherOf(Rooms).respond(lines, 'list_rooms\ndeleteRoom')).toEqual([
      'all rooms',
      '',
    ]);
  });

  it('is what dispatch points to when it is given a reply', async () => {
    await expect(dispatcherOf(Rooms).dispatch({ content: [] })).rejects.toThrow(
      'respond() takes a reply',
    );
  });
});
