import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { IsIn, IsInt, IsOptional, Min } from 'class-validator';
import { Dispatcher, MemoryJournal, ToolInfo, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { connect, connectTo, deferred, REVISIONS, serve, text } from './connect';

const accept = (content = {}) => ({ action: 'accept', content });
const TRUSTING = { clientApproves: true };
const REFUND = { name: 'refund', arguments: { order: 'A-1' } };
const SIZE = { message: 'Which size?', schema: z.enum(['S', 'L']) };

/** A dispatcher with `refund`, which has this behaviour and returns its answer, and `other`. */
function shop(behaviour, options = {}) {
  const refund = jest.fn((_args, { answer }) => answer ?? 'refunded');
  const parameters = { type: 'object', properties: { order: { type: 'string' } } };
  const registry = ToolRegistry.of()
    .register(new ToolInfo('refund', 'Refunds an order.', parameters), refund, behaviour)
    .register(new ToolInfo('other', 'Is another write.'), () => 'other');
  return { refund, registry, dispatcher: new Dispatcher({ registry, ...options }) };
}

describe.each(REVISIONS)('approvals and questions, for clients of %s', (revision) => {
  /** A client whose user is `respond`. `forms` lists what that user was shown. */
  async function userAt(url, respond, { headers = {}, elicitation = {} } = {}) {
    const transport = new StreamableHTTPClientTransport(url, { requestInit: { headers } });
    const client = await connectTo(transport, revision, { capabilities: { elicitation } });
    const forms = [];
    client.setRequestHandler('elicitation/create', ({ params }) => {
      forms.push(params);
      return respond(params, forms.length);
    });
    return { client, forms, call: (call = REFUND) => client.callTool(call) };
  }
  const denial = (words) => ({ isError: true, content: text(expect.stringMatching(words)) });

  it('shows the arguments and the preview, and runs on a yes', async () => {
    const { dispatcher, refund } = shop({ approval: true, preview: () => ({ total: 20 }) });
    const { call, forms } = await userAt(await serve(dispatcher, TRUSTING), () => accept());
    expect((await call()).content).toEqual(text('refunded'));
    expect(forms.map(({ message }) => message)).toEqual([
      'Allow refund? Refunds an order.\n\nArguments: {\n  "order": "A-1"\n}\n\nPreview: {\n  "total": 20\n}',
    ]);
    expect(refund).toHaveBeenCalledTimes(1);
  });

  it('spells out what could disguise an argument', async () => {
    const { dispatcher } = shop({ approval: true });
    const { call, forms } = await userAt(await serve(dispatcher, TRUSTING), () => accept());
    await call({ name: 'refund', arguments: { order: '\u202e1\n\x9b\u{e0041}é' } });
    expect(forms[0].message).toContain('"\\u202e1\\n\\u009b\\udb40\\udc41é"');
  });

  it.each([
    ['decline', /The user declined/],
    ['cancel', /closed the form/],
  ])('does not run on %s', async (action, words) => {
    const { dispatcher, refund } = shop({ approval: true });
    const { call } = await userAt(await serve(dispatcher, TRUSTING), () => ({ action }));
    expect(await call()).toMatchObject(denial(words));
    expect(refund).not.toHaveBeenCalled();
  });

  it('does not run if the preview changes while the user looks at it', async () => {
    let total = 20;
    const { dispatcher, refund } = shop({ approval: true, preview: () => total });
    const url = await serve(dispatcher, TRUSTING);
    const { call } = await userAt(url, () => ((total = 2000), accept()));
    expect(await call()).toMatchObject(denial(/its preview changed/));
    expect(refund).not.toHaveBeenCalled();
  });

  it.each([
    [undefined, undefined, 0],
    [true, undefined, 1],
    [true, false, 0],
    [false, true, 1],
    ['false', undefined, 0],
  ])('with clientApproves %p, and %p for the caller, asks %i times', async (all, own, asked) => {
    const { dispatcher, refund } = shop({ approval: true });
    const authenticate = () => ({ conversationId: 'ann', clientApproves: own });
    const url = await serve(dispatcher, { clientApproves: all, authenticate });
    const { call, forms } = await userAt(url, () => accept());
    await call();
    expect([forms.length, refund.mock.calls.length]).toEqual([asked, asked]);
  });

  it.each([
    [false, 0, 0],
    [true, 0, 1],
    [undefined, 1, 1],
  ])("asks only what the dispatcher's approve leaves open: %p", async (decision, asked, runs) => {
    const { dispatcher, refund } = shop({ approval: true }, { approve: () => decision });
    const { call, forms } = await userAt(await serve(dispatcher, TRUSTING), () => accept());
    await call();
    expect([forms.length, refund.mock.calls.length]).toEqual([asked, runs]);
  });

  it('denies a client that has no forms, and says why', async () => {
    const approving = await serve(shop({ approval: true }).dispatcher, TRUSTING);
    const plain = await connect(approving, revision);
    expect(await plain.callTool(REFUND)).toMatchObject(denial(/no elicitation/));
    const linksOnly = await userAt(approving, () => accept(), { elicitation: { url: {} } });
    expect(await linksOnly.call()).toMatchObject(denial(/no elicitation/));
    const asking = await connect(await serve(shop({ ask: () => SIZE }).dispatcher), revision);
    expect(await asking.callTool(REFUND)).toMatchObject(denial(/nobody can be asked.*Which size/));
  });

  it('denies an external tool without asking anything', async () => {
    const { dispatcher } = shop({ external: true });
    const { call } = await userAt(await serve(dispatcher, TRUSTING), () => accept());
    expect(await call()).toMatchObject(denial(/runs in the client/));
  });

  it('asks a question and then for approval, but only a client that may approve', async () => {
    const { dispatcher, refund } = shop({ ask: () => SIZE, approval: true });
    const respond = () => accept({ answer: 'L' });
    const untrusted = await userAt(await serve(dispatcher), respond);
    expect(await untrusted.call()).toMatchObject(denial(/does not take from this client/));
    expect(refund).not.toHaveBeenCalled();
    const trusted = await userAt(await serve(dispatcher, TRUSTING), respond);
    expect((await trusted.call()).content).toEqual(text('L'));
    expect(trusted.forms.map(({ message }) => message.slice(0, 5))).toEqual(['Which', 'Allow']);
  });

  it('asks again, with the problem, after an invalid answer', async () => {
    const schema = { type: 'string', pattern: '^\\d+$' };
    const { dispatcher } = shop({ ask: () => ({ message: 'Code?', schema }) });
    const respond = (_form, round) => accept({ answer: round === 1 ? 'abc' : '123' });
    const { call, forms } = await userAt(await serve(dispatcher), respond);
    expect((await call()).content).toEqual(text('123'));
    expect(forms[1].message).toMatch(/^Code\?\n\n.*abc/s);
  });

  class Parcel {
    @IsIn(['S', 'L']) size: string;
    @IsOptional() @IsInt() @Min(1) count?: number;
  }
  const size = { type: 'string', enum: ['S', 'L'] };

  it.each([
    ['a DTO', Parcel, { size, count: { type: 'integer', minimum: 1 } }],
    [
      'nullable values, and a format that forms lack',
      z.object({ size: z.enum(['S', 'L']).nullable(), id: z.uuid().optional() }),
      { size, id: { type: 'string' } },
    ],
    [
      'a reference, and an optional value that fits no field',
      {
        type: 'object',
        $defs: { size },
        properties: { size: { $ref: '#/$defs/size' }, more: { type: 'object' } },
      },
      { size },
    ],
  ])('makes a form of %s', async (_kind, schema, properties) => {
    const { dispatcher } = shop({ ask: () => ({ message: 'Which?', schema }) });
    const { call, forms } = await userAt(await serve(dispatcher), () => accept({ size: 'S' }));
    expect((await call()).structuredContent).toEqual({ size: 'S' });
    expect(forms[0].requestedSchema.properties).toEqual(properties);
  });

  it('denies and reports a question that no form can hold', async () => {
    const schema = z.object({ address: z.object({ city: z.string() }) });
    const onError = jest.fn();
    const { dispatcher } = shop({ ask: () => ({ message: 'Where?', schema }) }, { onError });
    const { call } = await userAt(await serve(dispatcher), () => accept());
    expect(await call()).toMatchObject(denial(/does not fit in an MCP form/));
    expect(onError.mock.calls[0][0].message).toMatch(/Flatten the schema/);
  });

  it('keeps two open forms apart, and holds up no other write meanwhile', async () => {
    const { dispatcher, refund } = shop({ approval: true });
    const [bothShown, decide] = [deferred(), deferred()];
    const { call } = await userAt(await serve(dispatcher, TRUSTING), async (form, count) => {
      if (count === 2) bothShown.resolve();
      await decide;
      return form.message.includes('good') ? accept() : { action: 'decline' };
    });
    const calls = ['bad', 'good'].map((order) => call({ name: 'refund', arguments: { order } }));
    await bothShown;
    expect((await call({ name: 'other' })).content).toEqual(text('other'));
    decide.resolve();
    await Promise.all(calls);
    expect(refund.mock.calls.map(([args]) => args)).toEqual([{ order: 'good' }]);
  });

  if (revision.startsWith('2025')) {
    it('denies the call if the client fails, or never gives a valid answer', async () => {
      const { dispatcher, refund } = shop({ ask: () => SIZE });
      const url = await serve(dispatcher);
      const failing = await userAt(url, () => Promise.reject(new Error('No screen.')));
      expect(await failing.call()).toMatchObject(denial(/no usable response/));
      const stubborn = await userAt(url, () => accept({ answer: 'XXL' }));
      expect(await stubborn.call()).toMatchObject(denial(/no usable response/));
      expect([stubborn.forms.length, refund.mock.calls.length]).toEqual([8, 0]);
    });

    it("takes no response from another caller, even one who knows the form's id", async () => {
      const { dispatcher, refund } = shop({ approval: true });
      const authenticate = ({ headers }) => ({ conversationId: headers.user });
      const url = await serve(dispatcher, { ...TRUSTING, authenticate });
      const { client, call } = await userAt(url, () => {}, { headers: { user: 'ann' } });
      client.setRequestHandler('elicitation/create', async (_request, { mcpReq: { id } }) => {
        const headers = { user: 'bob', 'mcp-session-id': client.transport.sessionId };
        expect((await post(url, { id, result: accept() }, headers)).status).toBe(202);
        return { action: 'decline' };
      });
      expect(await call()).toMatchObject(denial(/declined/));
      expect(refund).not.toHaveBeenCalled();
    });
  }
});

const post = (url, message, headers) =>
  fetch(url, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...headers,
    },
    body: JSON.stringify({ jsonrpc: '2.0', ...message }),
  });

describe('the requestState of 2026-07-28', () => {
  const options = {
    ...TRUSTING,
    authenticate: ({ headers }) => ({ conversationId: headers.user }),
  };
  const YES = { inputResponses: { approval: accept() } };

  async function send(url, params, user = 'ann') {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
    };
    const message = { id: 1, method: 'tools/call', params: { ...REFUND, ...params, _meta } };
    const response = await post(url, message, {
      user,
      'mcp-protocol-version': '2026-07-28',
      'mcp-method': 'tools/call',
      'mcp-name': message.params.name,
    });
    const { result, error } = await response.json();
    return result ?? error;
  }

  const altered = (state, changes) => {
    const fields = { ...JSON.parse(Buffer.from(state, 'base64url').toString()), ...changes };
    return Buffer.from(JSON.stringify(fields)).toString('base64url');
  };

  it('releases one run, among servers that share only a journal', async () => {
    const journal = new MemoryJournal();
    const { refund, registry } = shop({ approval: true });
    const start = () => serve(new Dispatcher({ registry, journal }), options);
    const [first, second] = [await start(), await start()];
    const { requestState } = await send(first, {});
    const repeats = [second, first, second].map((url) => send(url, { requestState, ...YES }));
    for (const result of await Promise.all(repeats))
      expect(result.content).toEqual(text('refunded'));
    expect(refund).toHaveBeenCalledTimes(1);
  });

  it.each([
    ['another caller', () => ({}), 'bob'],
    ['other arguments', () => ({ arguments: { order: 'B-2' } })],
    ['another tool', () => ({ name: 'other' })],
    ['an addition', (state) => ({ requestState: `${state}x` })],
    [
      'a made-up token',
      (state) => ({ requestState: altered(state, { token: crypto.randomUUID() }) }),
    ],
    ['another version', (state) => ({ requestState: altered(state, { version: 2 }) })],
  ])('is refused with %s, and stays good', async (_change, change, user = 'ann') => {
    const { dispatcher, refund } = shop({ approval: true });
    const url = await serve(dispatcher, options);
    const { requestState } = await send(url, {});
    const refused = await send(url, { requestState, ...YES, ...change(requestState) }, user);
    expect(refused).toMatchObject({ code: -32602, message: 'Invalid or expired requestState' });
    expect(refund).not.toHaveBeenCalled();
    expect((await send(url, { requestState, ...YES })).content).toEqual(text('refunded'));
  });

  it('asks again for a yes without it, and for it without a yes', async () => {
    const { dispatcher, refund } = shop({ approval: true });
    const url = await serve(dispatcher, options);
    const { resultType, requestState } = await send(url, YES);
    expect(resultType).toBe('input_required');
    expect(await send(url, { requestState })).toMatchObject({ resultType, requestState });
    expect(refund).not.toHaveBeenCalled();
  });

  it('keeps a no, whatever follows it', async () => {
    const { dispatcher, refund } = shop({ approval: true });
    const url = await serve(dispatcher, options);
    const { requestState } = await send(url, {});
    await send(url, { requestState, inputResponses: { approval: { action: 'decline' } } });
    expect(await send(url, { requestState, ...YES })).toMatchObject({ isError: true });
    expect(refund).not.toHaveBeenCalled();
  });

  it.each([true, false])('makes no yes of an answer, with clientApproves %p', async (trusted) => {
    const { dispatcher, refund } = shop({ ask: () => SIZE, approval: true });
    const url = await serve(dispatcher, { ...options, clientApproves: trusted });
    const { requestState } = await send(url, {});
    const inputResponses = { question: accept({ answer: 'S' }) };
    await send(url, { requestState: altered(requestState, { kind: 'approval' }), inputResponses });
    await send(url, { requestState, inputResponses });
    await send(url, { requestState, inputResponses });
    expect(refund).not.toHaveBeenCalled();
  });

  it('is refused once the caller may no longer approve', async () => {
    const { dispatcher, refund } = shop({ approval: true });
    const { requestState } = await send(await serve(dispatcher, options), {});
    const strict = await serve(dispatcher, { ...options, clientApproves: false });
    expect(await send(strict, { requestState, ...YES })).toMatchObject({ code: -32602 });
    expect(refund).not.toHaveBeenCalled();
  });
});

it('sends progress while the form of a 2025 client is open, so that its call does not time out', async () => {
  jest.useFakeTimers({
    doNotFake: [
      'nextTick',
      'setImmediate',
      'queueMicrotask',
      'setTimeout',
      'clearTimeout',
      'Date',
      'performance',
    ],
  });
  try {
    const url = await serve(shop({ approval: true }).dispatcher, TRUSTING);
    const capabilities = { elicitation: {} };
    const client = await connectTo(new StreamableHTTPClientTransport(url), REVISIONS[0], {
      capabilities,
    });
    const [values, fourth] = [[], deferred()];
    client.setRequestHandler('elicitation/create', async () => {
      jest.advanceTimersByTime(60_000);
      await fourth;
      return accept();
    });
    const onprogress = ({ progress }) => values.push(progress) === 4 && fourth.resolve();
    expect((await client.callTool(REFUND, { onprogress })).content).toEqual(text('refunded'));
    expect(values.every((value, at) => value > (values[at - 1] ?? 0))).toBe(true);
  } finally {
    jest.useRealTimers();
  }
});
