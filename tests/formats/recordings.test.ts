import { formats } from '../../src/formats';
import { describeWithCorpus, readCorpus } from '../support/corpus';

const FORMATS = {
  'openai-chat': formats.openaiChat,
  'openai-responses': formats.openaiResponses,
  anthropic: formats.anthropic,
  gemini: formats.gemini,
  bedrock: formats.bedrock,
};

async function collect(stream) {
  const calls = [];
  for await (const call of stream) calls.push(call);
  return calls;
}

const decoded = (args) => (typeof args === 'string' ? JSON.parse(args || '{}') : (args ?? {}));

describeWithCorpus('recorded provider replies', () => {
  it('all 60 give their expected calls', async () => {
    const recordings = readCorpus('provider-responses.jsonl');
    expect(recordings).toHaveLength(60);
    for (const { provider, source, response, events, expected_calls } of recordings) {
      const format = FORMATS[provider];
      const calls = events ? await collect(format.stream(events)) : format.parse(response);
      const read = calls.map((call) => ({ id: null, ...call, arguments: decoded(call.arguments) }));
      expect({ source, calls: read }).toEqual({ source, calls: expected_calls });
    }
  });
});
