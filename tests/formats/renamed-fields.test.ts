import { formats } from 'toolbind';
import { collect } from './scripted/calls';
import * as replies from './scripted/replies';

const TURN = { calls: [{ id: 'a', name: 't', input: { n: 1 } }], cut: true };
const camel = (key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const snake = (key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const renamed = (reply, spell) =>
  JSON.parse(JSON.stringify(reply).replace(/"\w+":/g, (key) => spell(key)));

it.each([
  ['openaiChat', camel],
  ['openaiResponses', camel],
  ['anthropic', camel],
  ['gemini', snake],
  ['bedrock', snake],
])('%s refuses a reply whose fields an SDK has renamed', (name, spell) => {
  const reply = renamed(replies[name].whole(TURN), spell);
  expect(() => formats[name].parse(reply)).toThrow(/has renamed the fields/);
});

it.each([
  ['anthropic', camel],
  ['gemini', snake],
  ['bedrock', snake],
])('%s does not take such a reply that was cut off for a finished one', (name, spell) => {
  const reply = renamed(replies[name].whole({ text: 'Half of', cut: true }), spell);
  expect(() => formats[name].ending(reply)).toThrow(/has renamed the fields/);
});

it('Chat Completions refuses them in a stream, an ending and a turn too', async () => {
  const { openaiChat } = formats;
  const whole = renamed(replies.openaiChat.whole(TURN), camel);
  const events = renamed(replies.openaiChat.events(TURN), camel);
  await expect(collect(openaiChat.stream(events))).rejects.toThrow(/"toolCalls"/);
  expect(() => openaiChat.ending(whole)).toThrow(/"finishReason"/);
  expect(() => openaiChat.assistantMessage(whole)).toThrow(/"toolCalls"/);
});
