// What the scripted model says. It is a few rules over the messages so far, and no language model.
import type Anthropic from '@anthropic-ai/sdk';

export interface Line {
  text: string;
  calls?: [name: string, input: object][];
}

export function nextLine(messages: Anthropic.MessageParam[]): Line {
  const request = messages.findLast(({ content }) => typeof content === 'string')
    ?.content as string;
  const order = /\bA-\d{4}\b/i.exec(request)?.[0].toUpperCase();
  if (!order) {
    return { text: `I am a script, with no line for “${request}”. Name an order, such as A-1042.` };
  }

  const [outcome] = resultsIn(messages.at(-1));
  if (!outcome) {
    return {
      text: `Let me look at order ${order}.`,
      calls: [
        ['findOrder', { order }],
        ['trackParcel', { order }],
      ],
    };
  }

  const text = outcome.content as string;
  const [lastCall] = callsIn(messages.at(-2));
  if (outcome.is_error && /preview changed|can be refunded/.test(text)) {
    return {
      text: 'The order changed in the meantime. Let me look again.',
      calls: [['findOrder', { order }]],
    };
  }
  if (outcome.is_error) {
    if (lastCall?.name === 'findOrder') return { text: `I cannot find order ${order}.` };
    const reason = /The reason given: (.*)/s.exec(text)?.[1] ?? '';
    return { text: `That did not go through, so the case stays open. ${reason}` };
  }
  if (lastCall?.name !== 'findOrder') return { text: `Done. ${text.split('\n').at(-1)}` };

  const closeCase: [string, object] = ['closeCase', { order }];
  if (/size|replace/i.test(request)) {
    return { text: 'I can send another one.', calls: [['sendReplacement', { order }], closeCase] };
  }
  const { refundableCents: cents } = JSON.parse(text) as { refundableCents: number };
  if (cents === 0) return { text: `Order ${order} has been refunded in full already.` };
  return {
    text: 'I suggest that we refund it and close the case.',
    calls: [['refund', { order, cents, reason: request }], closeCase],
  };
}

const blocksOf = (message?: Anthropic.MessageParam) =>
  Array.isArray(message?.content) ? message.content : [];

const resultsIn = (message?: Anthropic.MessageParam) =>
  blocksOf(message).filter((block) => block.type === 'tool_result');

const callsIn = (message?: Anthropic.MessageParam) =>
  blocksOf(message).filter((block) => block.type === 'tool_use');
