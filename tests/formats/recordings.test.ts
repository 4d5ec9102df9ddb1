import { Dispatcher, formats, ToolInfo, ToolRegistry } from 'toolbind';
import { describeWithCorpus, readCorpus } from '../support/corpus';
import { collect, decoded } from './scripted/calls';

const FORMATS = {
  'openai-chat': formats.openaiChat,
  'openai-responses': formats.openaiResponses,
  anthropic: formats.anthropic,
  gemini: formats.gemini,
  bedrock: formats.bedrock,
};

describeWithCorpus('recorded provider replies', () => {
  it.each([
    [60, 'provider-responses.jsonl'],
    [910, 'more-responses.jsonl'],
  ])('all %i in %s give their expected calls', async (count, file) => {
    const recordings = readCorpus(file);
    expect(recordings).toHaveLength(count);
    for (const { provider, source, response, events, expected_calls } of recordings) {
      const format = FORMATS[provider];
      const calls = events ? await collect(format.stream(events)) : format.parse(response);
      const read = calls.map(({ caller: _, ...call }) => ({ id: null, ...decoded(call) }));
      expect({ source, calls: read }).toEqual({ source, calls: expected_calls });
      const { kind } = format.ending(events ?? response);
      expect({ source, kind }).toEqual({ source, kind: calls.length > 0 ? 'calls' : 'done' });
    }
  });

  it('run no call of the 55 that were cut off or refused', async () => {
    const recordings = readCorpus('refused-responses.jsonl');
    expect(recordings).toHaveLength(55);
    for (const { provider, source, response, events, expected_calls } of recordings) {
      const format = FORMATS[provider];
      const registry = ToolRegistry.of();
      const ran = [];
      for (const name of new Set(expected_calls.map((call) => call.name))) {
        registry.register(new ToolInfo(name, 'Must never be run.', { type: 'object' }), () =>
          ran.push(name),
        );
      }
      const calls = events ? format.stream(events) : format.parse(response);
      const results = await new Dispatcher({ registry }).dispatch(calls);
      expect({ source, ran }).toEqual({ source, ran: [] });
      expect(results).toHaveLength(expected_calls.length);
      expect(format.ending(events ?? response).kind).not.toBe('done');
    }
  });

  it('keep of a Chat stream only fields that whole messages have too', () => {
    const chats = readCorpus('more-responses.jsonl').filter(
      (one) => one.provider === 'openai-chat',
    );
    const keysOf = (messages) => [...new Set(messages.flatMap(Object.keys))];
    const whole = chats.flatMap(({ response }) => response?.choices[0].message ?? []);
    const kept = chats.flatMap(({ events }) =>
      events ? formats.openaiChat.assistantMessage(events) : [],
    );
    expect(keysOf(whole)).toEqual(expect.arrayContaining(keysOf(kept)));
  });

  it('never end cleanly when a stream stops short of its last event', async () => {
    const streams = readCorpus('provider-responses.jsonl').filter(({ events }) => events);
    const isEnd = (event) =>
      /"finish_?reason":"|"messageStop"|"message_stop"|"response.completed"/i.test(
        JSON.stringify(event),
      );
    for (const { provider, events } of streams) {
      const end = events.findIndex(isEnd);
      expect(end).not.toBe(-1);
      for (let length = 0; length <= end; length++) {
        const outcome = await collect(FORMATS[provider].stream(events.slice(0, length))).then(
          (calls) => (calls.length === 0 ? 'no calls' : calls.at(-1).error?.code),
          (error) => error.name,
        );
        expect(['no calls', 'truncated_call', 'TruncatedReplyError']).toContain(outcome);
      }
    }
  });
});
