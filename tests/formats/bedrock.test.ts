import { formats, ToolInfo } from 'toolbind';
import { codes, collect } from './scripted/calls';
import { bedrock as scripted } from './scripted/replies';
import { PNG, pngOf } from './scripted/images';
import { failed, NO_TIFF, ok, withImages } from './scripted/results';

const format = formats.bedrock;
const turn = { calls: [{ id: 'a', name: 't', input: { n: 1 } }] };

describe('bedrock', () => {
  it('leaves out an empty description', () => {
    expect(format.describe([new ToolInfo('t', '')])).toStrictEqual([
      { toolSpec: { name: 't', inputSchema: { json: { type: 'object', properties: {} } } } },
    ]);
  });

  it.each(['malformed_tool_use', 'guardrail_intervened', 'content_filtered'])(
    'runs nothing after %s',
    (stopReason) => {
      const calls = format.parse({ ...scripted.whole(turn), stopReason });
      expect(codes(calls)).toEqual(['truncated_call']);
    },
  );

  it('marks a call whose block never stopped, whatever the stop reason', async () => {
    const events = scripted.events(turn).filter((event) => !event.contentBlockStop);
    expect(codes(await collect(format.stream(events)))).toEqual(['truncated_call']);
  });

  it('tells the model of an image that is too large, rather than have the request refused', () => {
    const send = (bytes) => {
      const data = pngOf({ bytes });
      const result = ok('[image cannot be shown]', [
        { type: 'image', mimeType: 'image/png', data },
      ]);
      return Object.keys(format.reply([result])[0].content[0].toolResult.content[0]);
    };
    expect([send(3_750_000), send(3_750_001)]).toEqual([['image'], ['text']]);
  });

  it('answers in one user message, with a status only for errors and images as bytes', () => {
    const image = { format: 'png', source: { bytes: Buffer.from(PNG, 'base64') } };
    expect(format.reply([failed('No order.'), withImages])).toEqual([
      {
        role: 'user',
        content: [
          { toolResult: { toolUseId: 'a', content: [{ text: 'No order.' }], status: 'error' } },
          {
            toolResult: {
              toolUseId: 'a',
              content: [{ text: 'Label:' }, { image }, { text: NO_TIFF }],
            },
          },
        ],
      },
    ]);
  });
});

describe('bedrock.stream', () => {
  it('does not run a call without the arguments that came for another block', async () => {
    const toolUse = { toolUseId: 'a', name: 't' };
    const events = [
      { contentBlockStart: { contentBlockIndex: 0, start: { toolUse } } },
      { contentBlockDelta: { contentBlockIndex: 1, delta: { toolUse: { input: '{"n":1}' } } } },
      { contentBlockStop: { contentBlockIndex: 0 } },
      { messageStop: { stopReason: 'tool_use' } },
    ];
    expect(codes(await collect(formats.bedrock.stream(events)))).toEqual(['truncated_call']);
  });
});
