import { formats, ToolInfo } from 'toolbind';
import { codes, collect } from './scripted/calls';
import { PNG } from './scripted/images';
import { failed, NO_TIFF, withImages } from './scripted/results';

const format = formats.openaiResponses;
const item = (fields = {}) => ({
  type: 'function_call',
  id: 'fc_1',
  call_id: 'a',
  name: 't',
  arguments: '{"n":1}',
  ...fields,
});
const CALL = { id: 'a', name: 't', arguments: '{"n":1}' };
const added = {
  type: 'response.output_item.added',
  output_index: 0,
  item: item({ arguments: '' }),
};
const done = (fields?) => ({
  type: 'response.output_item.done',
  output_index: 0,
  item: item(fields),
});
const delta = { type: 'response.function_call_arguments.delta', output_index: 0, delta: '{"n":1}' };
const completed = (...output) => ({ type: 'response.completed', response: { output } });

describe('openaiResponses', () => {
  it('always says whether a tool is strict', () => {
    const infos = [new ToolInfo('t', 'Does it.')];
    expect(format.describe(infos)[0].strict).toBe(false);
    expect(format.describe(infos, { strict: true })[0].strict).toBe(true);
  });

  it('reads only function calls, though other items have names and arguments too', () => {
    const others = ['mcp_call', 'mcp_approval_request', 'custom_tool_call'].map((type) =>
      item({ type }),
    );
    expect(format.parse({ status: 'completed', output: [...others, item()] })).toEqual([CALL]);
  });

  it("does not take another namespace's tool for one of the same name", () => {
    const output = [item({ namespace: 'crm' }), item({ namespace: 't' })];
    expect(format.parse({ output }).map((call) => call.name)).toEqual(['crm.t', 't']);
  });

  it.each([
    ['failed', { status: 'failed' }],
    ['is still running', { status: 'in_progress' }],
    ['was filtered', { status: 'incomplete', incomplete_details: { reason: 'content_filter' } }],
    ['has an incomplete call', { output: [item({ status: 'incomplete' })] }],
    ['has a call in progress', { output: [item({ status: 'in_progress', arguments: '' })] }],
    ['holds a refusal', { output: [{ type: 'message', content: [{ type: 'refusal' }] }, item()] }],
  ])('runs nothing of a response that %s', (_case, fields) => {
    const calls = format.parse({ status: 'completed', output: [item()], ...fields });
    expect(codes(calls)).toEqual(['truncated_call']);
  });

  it('trusts the finished calls of a steered response', () => {
    const response = { status: 'incomplete', incomplete_details: { reason: 'steered' } };
    expect(format.parse({ ...response, output: [item()] })).toEqual([CALL]);
  });

  it.each([
    ['never announced', [done(), completed(item())]],
    ['finished only by the last event', [added, completed(item())]],
    ['named only by the last event', [completed(item())]],
    ['left out of the last event', [added, done(), completed()]],
    ['followed by a null output', [added, done(), { ...completed(), response: { output: null } }]],
    ['filled in only by the last event', [added, done({ arguments: '' }), completed(item())]],
    ['finished twice', [added, done(), done(), completed(item())]],
    ['given another id by the last event', [added, done(), completed(item({ call_id: 'z' }))]],
  ])('streams a call once that is %s', async (_quirk, events) => {
    expect(await collect(format.stream(events))).toEqual([CALL]);
  });

  it.each([
    ['is never finished', [added, completed()]],
    ['is finished without its arguments', [added, delta, done({ arguments: '' }), completed()]],
    ['is finished as incomplete', [added, done({ status: 'incomplete' }), completed()]],
  ])('marks a streamed call that %s', async (_case, events) => {
    expect(codes(await collect(format.stream(events)))).toEqual(['truncated_call']);
  });

  it('does not run a later call when the start of the stream was missed', async () => {
    const events = [{ ...done(), output_index: 1 }, completed(item({ call_id: 'first' }), item())];
    expect(codes(await collect(format.stream(events)))).toContain('truncated_call');
  });

  it('labels an error, and sends images as data URLs', () => {
    expect(format.reply([failed('No order.'), withImages]).map(({ output }) => output)).toEqual([
      'Error: No order.',
      [
        { type: 'input_text', text: 'Label:' },
        { type: 'input_image', image_url: `data:image/png;base64,${PNG}` },
        { type: 'input_text', text: NO_TIFF },
      ],
    ]);
  });
});
