import { Dispatcher, ExecutionMode, formats, ToolInfo, ToolRegistry } from 'toolbind';
import { codes, collect, decoded } from './scripted/calls';
import { providers } from './scripted/providers';
import { failed, ok } from './scripted/results';

const invoke = ({ name, input }) =>
  `<invoke><tool_name>${name}</tool_name><parameters><key>${input.key}</key></parameters></invoke>`;

const xml = {
  format: formats.xml,
  scripted: {
    events: ({ text = '', calls = [], cut = false }) => [
      text,
      ...(calls.length > 0 ? ['<function_calls>'] : []),
      ...calls
        .map(invoke)
        .map((call, i) => (cut && i === calls.length - 1 ? call.slice(0, -20) : call)),
    ],
    whole: (turn) => xml.scripted.events(turn).join(''),
  },
};

const PARAMETERS = {
  type: 'object',
  properties: { key: { type: 'string', maxLength: 5 }, times: { type: 'integer' } },
  required: ['key'],
};
const READ = { id: 'c1', name: 'read', input: { key: 'é 1' } };
const WRITE = { id: 'c2', name: 'write', input: { key: 'b' } };
const TURN = { text: 'One moment.', calls: [READ, WRITE] };

function setUp() {
  const ran = [];
  let onRead;
  const readStarted = new Promise((resolve) => (onRead = resolve));
  const registry = ToolRegistry.of();
  const read = new ToolInfo('read', 'Reads a key.', PARAMETERS);
  registry.register(read.withExecutionMode(ExecutionMode.Parallel), ({ key }) => {
    onRead(ran.push('read'));
    return `value of ${key}`;
  });
  registry.register(new ToolInfo('write', 'Writes a key.', PARAMETERS), (args) => {
    ran.push('write');
    return args;
  });
  return {
    ran,
    readStarted,
    infos: registry.toolInfos(),
    dispatcher: new Dispatcher({ registry }),
  };
}

describe.each(Object.entries({ xml, ...providers }))(
  'formats.%s',
  (_name, { format, scripted }) => {
    it('describes tools the same way each time, and never their execution mode', () => {
      const { dispatcher, infos } = setUp();
      const before = JSON.stringify(infos);
      const text = JSON.stringify(dispatcher.describe(format));
      expect(text).toContain('Writes a key.');
      expect(text).not.toMatch(/parallel|sequential/i);
      expect(JSON.stringify(setUp().dispatcher.describe(format))).toBe(text);
      dispatcher.describe(format, { strict: true });
      expect(JSON.stringify(infos)).toBe(before);
    });

    it('reads the same calls from a whole reply and from its stream', async () => {
      const { infos } = setUp();
      const whole = format.parse(scripted.whole(TURN), infos).map(decoded);
      expect(whole.map((call) => [call.name, call.arguments])).toEqual([
        ['read', READ.input],
        ['write', WRITE.input],
      ]);
      expect((await collect(format.stream(scripted.events(TURN), infos))).map(decoded)).toEqual(
        whole,
      );
    });

    it('finds no calls in a reply of text, even one that was cut off', async () => {
      for (const cut of [false, true]) {
        expect(format.parse(scripted.whole({ text: 'Done.', cut }))).toEqual([]);
        expect(await collect(format.stream(scripted.events({ text: 'Done.', cut })))).toEqual([]);
      }
    });

    it('answers every call of a reply that was cut off, and runs none', async () => {
      const { dispatcher, ran, infos } = setUp();
      const calls = format.parse(scripted.whole({ ...TURN, cut: true }), infos);
      expect(codes(await dispatcher.dispatch(calls))).toEqual(['truncated_call', 'truncated_call']);
      expect(ran).toEqual([]);
    });

    it('starts a leading read while the model writes, and holds a write until the end', async () => {
      const { dispatcher, ran, readStarted, infos } = setUp();
      const events = scripted.events(TURN);
      async function* slowly() {
        yield* events.slice(0, -1);
        await readStarted;
        yield events.at(-1);
        await new Promise(setImmediate);
        ran.push('end');
      }
      await dispatcher.dispatch(format.stream(slowly(), infos));
      expect(ran).toEqual(['read', 'end', 'write']);
    });

    it('runs no write of a stream that was cut off, and answers it', async () => {
      const { dispatcher, ran, infos } = setUp();
      const events = scripted.events({ calls: [WRITE, { ...WRITE, id: 'c3' }], cut: true });
      const results = await dispatcher.dispatch(format.stream(events, infos));
      expect(codes(results)).toEqual(['truncated_call', 'truncated_call']);
      expect(ran).toEqual([]);
    });

    it("passes on an exception from the SDK's stream, having run no write", async () => {
      const { dispatcher, ran, infos } = setUp();
      const broken = new Error('socket hang up');
      async function* breaking() {
        yield* scripted.events(TURN);
        throw broken;
      }
      await expect(dispatcher.dispatch(format.stream(breaking(), infos))).rejects.toBe(broken);
      expect(ran).not.toContain('write');
    });

    it("closes the SDK's stream when its own is left early", async () => {
      const events = (async function* () {
        yield* scripted.events(TURN);
      })();
      const calls = format.stream(events)[Symbol.asyncIterator]();
      await calls.next();
      await calls.return();
      expect(await events.next()).toEqual({ done: true, value: undefined });
    });

    it('writes results in call order, and none while one is pending', () => {
      expect(JSON.stringify(format.reply([ok('first'), failed('second')]))).toMatch(
        /first.*second/,
      );
      const pending = { id: 'a', name: 'write', text: '', status: 'pending' };
      expect(() => format.reply([pending])).toThrow('waiting for approval');
    });
  },
);

describe.each(Object.entries(providers))('formats.%s, as a provider', (name, provider) => {
  const { format, scripted, answers, errorEvent } = provider;

  it('answers each call under its id', async () => {
    expect(answers(await setUp().dispatcher.respond(format, scripted.whole(TURN)))).toEqual([
      ['c1', 'value of é 1'],
      ['c2', '{"key":"b"}'],
    ]);
  });

  it('still enforces a rule that moved into a description, and reads null as left out', async () => {
    const calls = [
      { ...WRITE, id: 'c1', input: { key: 'too long', times: null } },
      { ...WRITE, input: { key: 'b', times: null } },
    ];
    const { dispatcher } = setUp();
    const [schema] = provider.schemas(dispatcher.describe(format, { strict: true }));
    expect(schema.properties.key).toEqual({
      type: 'string',
      description: expect.stringContaining('"maxLength":5'),
    });
    const results = await dispatcher.dispatch(format.parse(scripted.whole({ calls })));
    expect(codes(results)).toEqual(['invalid_arguments', undefined]);
    expect(results[1].value).toEqual({ key: 'b' });
  });

  it('runs no write wherever the stream stops short or reports an error', async () => {
    const events = scripted.events(TURN);
    for (let length = 0; length < events.length; length++) {
      const start = events.slice(0, length);
      for (const stream of [start, [...start, errorEvent, ...events.slice(length)]]) {
        const { dispatcher, ran } = setUp();
        await dispatcher.dispatch(format.stream(stream));
        expect(ran).not.toContain('write');
      }
    }
  });

  it('never writes blank content', () => {
    const texts = answers(format.reply([ok(''), ok(' \n'), failed('')])).map(([, text]) => text);
    expect(texts).toEqual(['(no output)', '(no output)', expect.stringContaining('(no message)')]);
  });

  it('writes nothing for no tools and no results', () => {
    expect(format.describe([])).toEqual([]);
    expect(format.reply([])).toEqual([]);
  });

  it('gives definitions that can be changed without changing the tool', () => {
    const { dispatcher } = setUp();
    provider.schemas(dispatcher.describe(format))[0].properties.key.type = 'number';
    expect(provider.schemas(dispatcher.describe(format))[0].properties.key.type).toBe('string');
  });

  it("refuses another provider's reply, or a promise, rather than find no calls in it", () => {
    const others = Object.values(providers).filter((other) => other !== provider);
    for (const reply of [...others.map((other) => other.scripted.whole(TURN)), Promise.resolve()]) {
      expect(() => format.parse(reply)).toThrow(`formats.${name}.parse needs`);
    }
  });

  it("refuses another provider's events, bytes or a promise in place of its stream", async () => {
    const others = Object.values(providers).filter((other) => other !== provider);
    for (const events of [...others.map((other) => other.scripted.events(TURN)), ['data: {}']]) {
      await expect(collect(format.stream(events))).rejects.toThrow(`formats.${name}.stream needs`);
    }
    await expect(collect(format.stream([Buffer.from('{}')]))).rejects.toThrow('got bytes');
    expect(() => format.stream(Promise.resolve([]))).toThrow('await it first');
  });
});
