import { formats } from 'toolbind';
import { providers } from './scripted/providers';

const CALL = { id: 'c1', name: 'write', input: { key: 'b' } };
const MARKUP = '<tool_call>\n{"name": "write", "arguments": {}}\n</tool_call>';

/** The ending of a scripted turn, which must be the same whole and streamed. */
function endingOf(name, turn) {
  const { format, scripted } = providers[name];
  const ending = format.ending(scripted.whole(turn));
  expect(format.ending(scripted.events(turn))).toEqual(ending);
  return ending;
}

describe.each(Object.entries(providers))('formats.%s.ending', (name, provider) => {
  const { format, scripted, errorEvent } = provider;

  it.each([
    ['done', { text: 'Write it between <tool_call> tags.' }],
    ['calls', { text: MARKUP, calls: [CALL] }],
    ['cut_off', { text: MARKUP, cut: true }],
    ['cut_off', { calls: [CALL], cut: true }],
  ])('is %s for %j', (kind, turn) => {
    expect(endingOf(name, turn).kind).toBe(kind);
  });

  it('names the dialect of a call that was left in the text', () => {
    expect(endingOf(name, { text: MARKUP })).toEqual({ kind: 'unread_call', reason: 'hermes' });
  });

  it('is never done for a stream that stops short or reports an error', () => {
    const events = scripted.events({ text: 'Done.' });
    for (let length = 0; length < events.length; length++) {
      const start = events.slice(0, length);
      expect(format.ending(start)).toEqual({ kind: 'cut_off', reason: 'unfinished' });
      expect(format.ending([...start, errorEvent])).toEqual({ kind: 'failed', reason: 'error' });
    }
  });

  it("refuses another provider's reply or events, a promise and a stream that is not kept", () => {
    const others = Object.values(providers).filter((other) => other !== provider);
    const turn = { calls: [CALL] };
    const wrong = others.flatMap((other) => [
      other.scripted.whole(turn),
      other.scripted.events(turn),
    ]);
    for (const given of [
      ...wrong,
      Promise.resolve(),
      (async function* () {})(),
      undefined,
      ['x'],
    ]) {
      expect(() => format.ending(given)).toThrow(`formats.${name}.ending needs`);
    }
  });
});

it.each([
  ['gemini', 'MALFORMED_FUNCTION_CALL', 'failed'],
  ['gemini', 'UNEXPECTED_TOOL_CALL', 'failed'],
  ['gemini', 'CONTINUATION', 'cut_off'],
  ['geminiInteractions', 'requires_continuation', 'cut_off'],
  ['geminiInteractions', 'queued', 'paused'],
  ['geminiInteractions', 'cancelled', 'failed'],
  ['bedrock', 'malformed_tool_use', 'failed'],
  ['anthropic', 'pause_turn', 'paused'],
  ['anthropic', 'refusal', 'failed'],
  ['openaiResponses', 'failed', 'failed'],
  ['openaiChat', 'tool_calls', 'failed'],
  ['openaiChat', 'newly_invented', 'failed'],
])('%s without calls, after %s, is %s', (name, stop, kind) => {
  expect(endingOf(name, { stop })).toEqual({ kind, reason: stop });
});

const chat = (message) => ({ choices: [{ finish_reason: 'stop', message }] });
const shell = { type: 'shell_call', call_id: 's' };

it.each([
  ['openaiResponses', 'paused', { status: 'queued', output: [] }],
  ['openaiResponses', 'paused', { status: 'completed', output: [{ type: 'program_output' }] }],
  ['openaiResponses', 'calls', { output: [shell] }],
  ['openaiResponses', 'done', { output: [shell, { ...shell, type: 'shell_call_output' }] }],
  ['anthropic', 'calls', { content: [{ type: 'tool_use', toolset_name: 'browser' }] }],
  ['anthropic', 'done', { content: [{ type: 'tool_use' }, { type: 'fallback' }] }],
  ['gemini', 'failed', { promptFeedback: { blockReason: 'SAFETY' } }],
  ['gemini', 'failed', { usageMetadata: {} }],
  ['openaiChat', 'failed', { choices: [] }],
  ['openaiChat', 'failed', chat({ refusal: 'No.' })],
  ['openaiChat', 'calls', chat({ tool_calls: [{ type: 'custom' }] })],
  ['openaiChat', 'unread_call', chat({ content: '', reasoning_content: MARKUP })],
  ['openaiChat', 'done', chat({ content: 'No need.', reasoning_content: MARKUP })],
])('%s is %s for %j', (name, kind, reply) => {
  expect(formats[name].ending(reply).kind).toBe(kind);
});
