import { MessageStream } from '@anthropic-ai/sdk/lib/MessageStream';
import { formats, TruncatedReplyError } from 'toolbind';
import { codes, collect, decoded } from './scripted/calls';
import { anthropic as scripted } from './scripted/replies';
import { PNG } from './scripted/images';
import { failed, NO_TIFF, withImages } from './scripted/results';

const format = formats.anthropic;
const use = (id, fields = {}) => ({ type: 'tool_use', id, name: 't', input: {}, ...fields });
const block = (index, content_block, partial_json = '') => [
  { type: 'content_block_start', index, content_block },
  { type: 'content_block_delta', index, delta: { type: 'input_json_delta', partial_json } },
  { type: 'content_block_stop', index },
];
const end = (stop_reason) => [
  { type: 'message_delta', delta: { stop_reason } },
  { type: 'message_stop' },
];
const read = (...events) => collect(format.stream(events.flat()));
const ids = (calls) => calls.map((call) => call.id);

describe('anthropic.parse', () => {
  it('leaves server, MCP and toolset calls alone', () => {
    const content = [
      use('s', { type: 'server_tool_use' }),
      use('m', { type: 'mcp_tool_use' }),
      use('b', { toolset_name: 'browser' }),
      use('a', { toolset_name: null }),
    ];
    expect(ids(format.parse({ content, stop_reason: 'tool_use' }))).toEqual(['a']);
  });

  it.each(['refusal', 'schema_enforcement_failed', 'model_context_window_exceeded', null])(
    'runs nothing after the stop reason %p',
    (stop_reason) => {
      expect(codes(format.parse({ content: [use('a')], stop_reason }))).toEqual(['truncated_call']);
    },
  );

  it('drops the calls of a model that gave way to a fallback', () => {
    const content = [use('a'), { type: 'fallback' }, use('b')];
    expect(ids(format.parse({ content, stop_reason: 'tool_use' }))).toEqual(['b']);
  });
});

describe('anthropic.stream', () => {
  it.each(['', '{"path":"a.txt","content":"half'])(
    'does not take a stopped block with the input %p for a complete call',
    async (input) => {
      const calls = await read(block(0, use('a'), input), end('max_tokens'));
      expect(codes(calls)).toEqual(['truncated_call']);
    },
  );

  it('gives a call without arguments as soon as another block starts', async () => {
    const calls = await read(block(0, use('a')), block(1, use('b')), end('max_tokens'));
    expect(codes(calls)).toEqual([undefined, 'truncated_call']);
  });

  it('reads calls that come whole, as those of code execution do', async () => {
    const call = use('a', { input: { n: 1 } });
    const start = { type: 'message_start', message: { content: [call], stop_reason: 'tool_use' } };
    const expected = [{ id: 'a', name: 't', arguments: { n: 1 } }];
    expect(await read(start, { type: 'message_stop' })).toEqual(expected);
    expect(await read(block(0, call), end('tool_use'))).toEqual(expected);
  });

  it("gives each call once from the SDK's helper, even when read after its end", async () => {
    const calls = ['a', 'b'].map((id) => ({ id, name: 't', input: { id } }));
    const lines = scripted.events({ calls }).map((event) => `${JSON.stringify(event)}\n`);
    const helper = MessageStream.fromReadableStream(new Blob(lines).stream());
    const stream = format.stream(helper);
    await helper.done();
    expect((await collect(stream)).map(decoded)).toEqual([
      { id: 'a', name: 't', arguments: { id: 'a' } },
      { id: 'b', name: 't', arguments: { id: 'b' } },
    ]);
  });

  it('runs nothing of a stream whose start was missed', async () => {
    expect(codes(await read(block(1, use('b'), '{}'), end('tool_use')))).toEqual([
      'truncated_call',
    ]);
  });

  it('drops a call that a fallback overtakes, or ends badly if it is too late for that', async () => {
    const fallback = block(1, { type: 'fallback' });
    const calls = await read(
      block(0, use('a'), '{"n'),
      fallback,
      block(2, use('b')),
      end('tool_use'),
    );
    expect(calls).toEqual([{ id: 'b', name: 't', arguments: {} }]);
    await expect(read(block(0, use('a'), '{}'), fallback, end('end_turn'))).rejects.toThrow(
      TruncatedReplyError,
    );
  });
});

describe('anthropic.reply', () => {
  it('answers in one user message, with errors flagged and images as blocks', () => {
    const source = { type: 'base64', media_type: 'image/png', data: PNG };
    const content = [
      { type: 'text', text: 'Label:' },
      { type: 'image', source },
      { type: 'text', text: NO_TIFF },
    ];
    expect(format.reply([failed('No order.'), withImages])).toEqual([
      {
        role: 'user',
        content: [
          { type: 'tool_result', tool_use_id: 'a', content: 'No order.', is_error: true },
          { type: 'tool_result', tool_use_id: 'a', content },
        ],
      },
    ]);
  });
});
