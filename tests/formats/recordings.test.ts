import { formats } from 'toolbind';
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
  it('all 60 give their expected calls', async () => {
    const recordings = readCorpus('provider-responses.jsonl');
    expect(recordings).toHaveLength(60);
    for (const { provider, source, response, events, expected_calls } of recordings) {
      const format = FORMATS[provider];
      const calls = events ? await collect(format.stream(events)) : format.parse(response);
      const read = calls.map((call) => ({ id: null, ...decoded(call) }));
      expect({ source, calls: read }).toEqual({ source, calls: expected_calls });
    }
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
