import { key, scripted, tool, yesTo } from './scripts';
import { setTimeout as sleep } from 'node:timers/promises';
import { Exclude } from 'class-transformer';
import { formats, ToolContent } from 'toolbind';
import { withCode } from 'toolbind/code';
import { until } from '../../support/waiting';

const textOf = async (code, options) => (await scripted(options).run(code)).text;

describe('a script', () => {
  it.each([
    ['return (await tools.find({ id: 2 })).id + 1', '3'],
    ['enum E { A = 4 }\nconst n: number = E.A as number; return [n!]', '[4]'],
    ['```ts\nreturn 1;\n```', '1'],
    ['const tools2 = 1; return async () => 5 // done', '5'],
    [
      '// Finds it.\nasync () => {\n  return (await tools.find({ id: 2 })).id;\n}; // The end.',
      '2',
    ],
    ['async function main(): Promise<number> { return (await tools.find({ id: 2 })).id }', '2'],
    ['(async () => (await tools.find({ id: 2 })).id)();', '2'],
    [
      'return ["a.localeCompare(b)", "I".toLocaleLowerCase()] // d.toLocaleString()',
      '["a.localeCompare(b)","i"]',
    ],
    [
      'return [Date.now() - new (new Date().constructor)(), Object.hasOwn(Math, "max")]',
      '[-2,true]',
    ],
    ['return [new Map([[1, 2]]).keys(), /a/, new Date("soon")]', '[[1],"/a/","Invalid Date"]'],
    ['async () => { return "a;//b" }', 'a;//b'],
    ['function id() { return 2 }\n(() => console.log(id()))()', '{"logs":["2"]}'],
    ['await tools.mail({ id: 1 })', 'The script ended, and returned nothing.'],
    [
      'console.log("a", { b: 1 }); globalThis.console.warn(2n); return 1',
      '{"logs":["a {\\"b\\":1}","2"],"result":1}',
    ],
    ['return [new Set([1]), new Map([["a", NaN]])]', '[[1],{"a":"NaN"}]'],
    [
      'try { await tools.fail({ id: 1 }) } catch (e) { return [e.code, e.message] }',
      '["tool_error","It is closed."]',
    ],
    ['return [new Date() instanceof Date, new Date(0).getTime(), Math.max(1, 2)]', '[true,0,2]'],
    [
      'return [typeof process, typeof require, typeof fetch].join()',
      'undefined,undefined,undefined',
    ],
  ])('%j gives %s', async (code, text) => expect(await textOf(code)).toBe(text));

  it.each([
    [
      'interface A {\n  a: 1\n}\n\nconst a = null; a.b;',
      /^TypeError: .*\n {4}at line 5: const a = null; a.b;/,
    ],
    ['\n\nlet a = ;', /^SyntaxError: .*\n {4}at line 3: let a = ;/],
    ['\nlet a;\n\nlet a;', /^SyntaxError: .*\n {4}at line 4: let a;/],
    [
      '\n\nawait tools.mail({ id: "x" })',
      /^tools.mail failed: id: expected an integer.*\n {4}at line 3/,
    ],
    ['\nawait tools.fnd({})', /Did you mean "find"\?\n {4}at line 2/],
    ['\nawait tools.mail({ id: 1 * "x" })', /^TypeError: id is NaN.*\n {4}at line 2/],
    ['await tools.mail({ id: tools.find({ id: 1 }) })', /id is a Promise/],
    ['const id = 1;\nasync function main() { await tools.mail({ id }) }', /made no call.*call it/],
    ['console.log(1); const main = () => tools.mail({ id: 1 })', /made no call.*call it/],
    ['async ({ tools }) => tools.mail({ id: 1 })', /with parameters/],
    [
      'await tools.mail({ id: 1 });\nnew Date().toLocaleDateString("en-CA", { timeZone: "UTC" })',
      /did not run.*Intl.*\n {4}at line 2[^]*No write/,
    ],
    ['return `${(1234.5)?.toLocaleString("de")}`', /did not run.*Intl/],
    ['return ["b", "A"].sort((a, b) => a["localeCompare"](b))', /did not run.*Intl/],
    ['return Intl.NumberFormat()', /Intl is not defined/],
    ['return Object.keys(tools)', /cannot be listed/],
    ['await tools.mail({ id: new Date("soon") })', /id is an invalid Date/],
    ['await tools.mail({ id: [1, undefined] })', /1 is undefined/],
    ['await tools.mail({ id: new Map().keys() })', /id is a Map Iterator/],
    ['await tools.mail(1, 2)', /takes one object/],
    ['await tools.run_code({ code: "" })', /cannot call itself/],
    ['console.log("here"); throw "up"', /^up\n\nLogged:\nhere\n\nNo write had run.$/],
  ])('%j fails with %s', async (code, text) => expect(await textOf(code)).toMatch(text));

  it('that fails tells the model which writes had run', async () => {
    expect(
      await textOf(
        'await tools.find({ id: 1 }); await tools.mail({ id: 2 });\nawait tools.fail({ id: 3 })',
      ),
    ).toBe(
      [
        'tools.fail failed: It is closed.',
        '    at line 2: await tools.fail({ id: 3 })',
        '',
        'These writes had been made, and are not undone:',
        '- mail({"id":2}) ran: {"id":2}',
        '- fail({"id":3}) ran and failed: It is closed.',
      ].join('\n'),
    );
  });

  it('is answered after the calls that it did not await, and hears of their failures', async () => {
    const { run, ran } = scripted();
    const { value } = await run(`
      tools.fail({ id: 0 });
      (async () => { for (const id of [1, 2]) await tools.mail({ id }); })();
      return 'early';`);
    expect([value, ran]).toEqual([
      { logs: ['Not awaited, at line 2: tools.fail failed: It is closed.'], result: 'early' },
      ['mail 1', 'mail 2'],
    ]);
  });

  it('that leaves its work to a function which it does not await is told so', async () => {
    const code = 'async function main() { await tools.mail({ id: 1 }); null.a; }\nmain();';
    expect(await textOf(code)).toContain('Use await');
  });

  it('overlaps its reads, and gets their results in the order of its calls', async () => {
    let release;
    const second = new Promise((resolve) => (release = resolve));
    const slow = tool('slow', ({ id }) => (id === 1 ? second.then(() => 1) : (release(), 2)), {
      parallel: true,
    });
    const code = 'return Promise.race([tools.slow({ id: 1 }), tools.slow({ id: 2 })])';
    expect(await textOf(code, { tools: [slow] })).toBe('1');
  });

  it('is stopped at a write whose outcome is unknown, even if it catches that', async () => {
    const { run, ran } = scripted({
      tools: [tool('hang', () => new Promise(() => {}), { timeoutMs: 1 })],
    });
    const { text } = await run(
      'try { await tools.hang({ id: 1 }) } catch {} await tools.mail({ id: 2 })',
    );
    expect(text).toMatch(/^Stopped at a call to "hang"[^]*- hang\({"id":1}\) may or may not/);
    expect(ran).toEqual([]);
  });

  it('that is cancelled tells which writes had run', async () => {
    const controller = new AbortController();
    const { run, ran } = scripted({
      tools: [tool('quit', () => controller.abort(), { parallel: true })],
    });
    const code =
      'await tools.mail({ id: 1 }); await tools.quit({ id: 2 }); await tools.mail({ id: 3 })';
    const { text } = await run(code, { signal: controller.signal, ...key });
    expect([text, ran]).toEqual([
      expect.stringMatching(/cancelled[^]*- mail\({"id":1}\) ran/),
      ['mail 1'],
    ]);
  });

  it('has the events of its calls under its own', async () => {
    const events = [];
    await scripted().run('await tools.mail({ id: 1 })', { onEvent: (event) => events.push(event) });
    expect(
      events.map(({ type, name, parentId = '' }) => `${type} ${name} ${parentId}`.trim()),
    ).toEqual([
      ...['call run_code', 'start run_code'],
      ...['call mail s', 'start mail s', 'result mail s', 'result run_code'],
    ]);
  });

  it('reaches only the tools of its view', async () => {
    const view = scripted().view.filter(/find/);
    const [{ description }] = view.describe(formats.anthropic);
    const [{ text }] = await view.dispatch([
      { name: 'run_code', arguments: { code: 'await tools.mail({ id: 1 })' } },
    ]);
    expect([description.includes('find('), description.includes('mail(')]).toEqual([true, false]);
    expect(text).toContain('no tool named "mail"');
  });
});

describe('what a script gets from a call', () => {
  class User {
    name = 'Ada';
    @Exclude() password = 'secret';
  }
  const output = { type: 'object', properties: { a: { type: 'number' } } };

  it.each([
    ['a string that looks like a number', () => '42', {}, '42'],
    ['a string that looks like JSON', () => '{"a":1}', {}, '{"a":1}'],
    ['a number', () => 42, {}, 42],
    ['an empty string', () => '', {}, ''],
    ['nothing', () => {}, {}, 'nothing'],
    ['null', () => null, {}, null],
    ['text that reads like a cut', () => ['[… 3 more items]'], {}, ['[… 3 more items]']],
    ['a date', () => new Date(0), {}, '1970-01-01T00:00:00.000Z'],
    ['a bigint', () => 2n ** 64n, {}, '18446744073709551616'],
    ['an entity', () => new User(), {}, { name: 'Ada' }],
    ['a declared output', () => ({ a: 1, b: 2 }), { output }, { a: 1 }],
    ['a short form', () => ({ a: 1 }), { output, toModel: ({ a }) => `${a}` }, '1'],
    ['content', () => new ToolContent('[1]'), {}, '[1]'],
  ])('is %s as the model reads it, in a replay too', async (_, give, options, expected) => {
    const { run } = scripted({ tools: [tool('give', give, options)] });
    const get = 'const [got = "nothing"] = [await tools.give({ id: 1 })];';
    const replayed = `${get} await tools.refund({ id: 1 }); return [got]`;
    const { approval } = await run(replayed, key);
    const results = [
      await run(`${get} return [got]`),
      await run(replayed, { ...key, decisions: { [approval.id]: true } }),
    ];
    expect(results.map(({ value }) => value)).toEqual([[expected], [expected]]);
  });

  it('lacks what middleware took out of the text', async () => {
    async function middleware({ name }, _context, next) {
      const result = await next();
      return name === 'find' ? { ...result, text: result.text.replace('7', '0') } : result;
    }
    expect(await textOf('return tools.find({ id: 7 })', { middleware })).toBe('{"id":0}');
  });

  it('is whole where a model would read it cut, and an error if it is too long even for that', async () => {
    const options = {
      tools: [
        tool('all', () => Array(999).fill(1)),
        tool('huge', () => Array(11).fill('x'.repeat(1e6))),
      ],
      limits: { maxResultChars: 900 },
    };
    expect(await textOf('return (await tools.all({ id: 1 })).length', options)).toBe('999');
    expect(await textOf('await tools.huge({ id: 1 })', options)).toContain(
      'The call ran, but its result is too long',
    );
  });

  it('is still data in a replay, if it is longer than other values that a record keeps', async () => {
    const { run } = scripted({ tools: [tool('all', () => Array(11).fill('x'.repeat(1e5)))] });
    const code =
      'const all = await tools.all({ id: 1 }); await tools.refund({ id: 1 }); return all.length';
    expect((await run(code, yesTo(await run(code, key)))).text).toBe('11');
  });
});

describe('limits', () => {
  const script = {
    maxComputeMs: 500,
    maxMemoryBytes: 8 * 2 ** 20,
    maxCalls: 3,
    maxSourceBytes: 999,
  };
  const patient = { ...script, maxComputeMs: 60_000 };

  it.each([
    ['a tight loop', 'for (;;);', patient, /tens of millions/],
    ['a busy loop', 'for (;;) try { for (;;); } catch {}', script, /computed for too long/],
    ['a slow expression', '/(a+)+$/.test("a".repeat(50) + "b")', script, /computed for too long/],
    [
      'a promise that never settles',
      'await new Promise(() => {})',
      script,
      /computed for too long/,
    ],
    [
      'a growing array',
      'const a = []; for (;;) a.push([a.length])',
      patient,
      /8388608 bytes of memory/,
    ],
    [
      'a growing string',
      'let a = "x"; for (;;) a = [a, a].join()',
      patient,
      /8388608 bytes of memory/,
    ],
    ['deep recursion', 'const f = () => 1 + f();\nf()', patient, /call stack[^]*at line 1/],
    [
      'endless calls',
      'for (;;) try { await tools.find({ id: 1 }) } catch {}',
      patient,
      /at most 3 calls/,
    ],
    [
      'too many calls at once',
      'await Promise.all([1, 2, 3, 4].map((id) => tools.mail({ id })))',
      patient,
      /at most 3 calls[^]*No write/,
    ],
    ['a long source', `//${'é'.repeat(499)}`, script, /longer than 999 bytes/],
    [
      'a source that is slow to parse',
      `${'(a='.repeat(60)}0${')=>0'.repeat(60)}`,
      script,
      /nested too deeply/,
    ],
  ])('stop %s', async (_, code, limits, text) => {
    expect(await textOf(code, { script: limits })).toMatch(text);
  });

  describe('on a clock that the test moves', () => {
    const turn = () => new Promise(setImmediate);
    beforeEach(() => jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick'] }));
    afterEach(() => jest.useRealTimers());

    it('stop a promise chain, and tell which writes had run', async () => {
      const { run, ran } = scripted({ script });
      let result;
      void run('await tools.mail({ id: 1 }); for (;;) await 0;').then((ended) => (result = ended));
      while (!result) {
        await sleep(10);
        if (ran.length > 0) jest.advanceTimersByTime(script.maxComputeMs);
      }
      expect(result.text).toMatch(/too long[^]*- mail/);
    });

    it('do not count the wait for a tool', async () => {
      const longWait = () => jest.advanceTimersByTime(10 * script.maxComputeMs);
      const wait = tool('wait', () => turn().then(longWait));
      const code = 'await tools.wait({ id: 1 }); await tools.wait({ id: 2 }); return "ok"';
      expect(await textOf(code, { script, tools: [wait] })).toBe('ok');
    });

    it('let a script run beside one that is busy for good', async () => {
      const [{ run, ran }, controller] = [scripted(), new AbortController()];
      const code = 'await tools.find({ id: 1 }); /(a+)+$/.test("a".repeat(50) + "b")';
      const runaway = run(code, { signal: controller.signal });
      await until(() => ran.length);
      const { text } = await run('return "free"');
      controller.abort();
      expect([text, (await runaway).error.code]).toEqual(['free', 'aborted']);
    });
  });

  it('have a script wait while the sandbox is full', async () => {
    require('run').setMaxWorkers(1);
    const texts = await Promise.all(['return 1', 'return 2'].map((code) => textOf(code)));
    require('run').setMaxWorkers(undefined);
    expect(texts).toEqual(['1', '2']);
  });

  it('let others run while many scripts wait on approve, and run each call of those once', async () => {
    const [count, answers] = [40, []];
    let allAsked;
    const asked = new Promise((resolve) => (allAsked = resolve));
    const approve = () => new Promise((resolve) => answers.push(resolve) === count && allAsked());
    const { run, ran } = scripted({ approve });
    const ids = Array.from({ length: count }, (_, id) => id);
    const waiting = ids.map((id) =>
      run(`console.log('start');
        await tools.mail({ id: ${id} }); await tools.refund({ id: ${id} }); return ${id}`),
    );
    await asked;
    expect((await run('return "free"')).text).toBe('free');
    answers.forEach((answer) => answer(true));
    expect((await Promise.all(waiting)).map(({ value }) => value)).toEqual(
      ids.map((result) => ({ logs: ['start'], result })),
    );
    expect(ran.sort()).toEqual(ids.flatMap((id) => [`mail ${id}`, `refund ${id}`]).sort());
  });

  it('keep what is logged and returned within the result limit', async () => {
    const code = 'for (let n = 0; n < 999; n++) console.log(n); return "x".repeat(9999)';
    const text = await textOf(code, { limits: { maxResultChars: 500 } });
    expect(text.length).toBeLessThanOrEqual(500);
    expect(JSON.parse(text).result).toMatch(/^x+\[… \d+ more characters/);
  });

  it.each([{ maxCalls: 0 }, { timeoutMs: 1 }, { maxMemoryBytes: 64 }])('refuse %j', (limits) => {
    expect(() => withCode(scripted().view, limits)).toThrow(Object.keys(limits)[0]);
  });
});
