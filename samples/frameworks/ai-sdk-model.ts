import { randomUUID } from 'node:crypto';
import { convertArrayToReadableStream, MockLanguageModelV4 } from 'ai/test';

type Turn = string | readonly { id?: string; name: string; args: unknown }[];

const usage = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};

/**
 * The AI SDK's own mock model, which plays the turns: text, or calls. As with a real model, a call
 * gets a new id each time, unless it is given one.
 */
export function scriptedModel(...turns: Turn[]): MockLanguageModelV4 {
  const next = () => {
    const turn = turns.shift();
    return turn === undefined ? Promise.reject(new Error('The script is over.')) : turn;
  };
  return new MockLanguageModelV4({
    async doGenerate() {
      const turn = await next();
      const text = (text: string) => [{ type: 'text', text } as const];
      const content = typeof turn === 'string' ? text(turn) : callsOf(turn);
      return { content, finishReason: finishOf(turn), usage, warnings: [] };
    },
    async doStream() {
      const turn = await next();
      const stream = convertArrayToReadableStream([
        ...(typeof turn === 'string' ? deltasOf(turn) : callsOf(turn)),
        { type: 'finish', finishReason: finishOf(turn), usage } as const,
      ]);
      return { stream };
    },
  });
}

const finishOf = (turn: Turn) =>
  ({ unified: typeof turn === 'string' ? 'stop' : 'tool-calls', raw: undefined }) as const;

const callsOf = (turn: Exclude<Turn, string>) =>
  turn.map(({ id, name, args }) => ({
    type: 'tool-call' as const,
    toolCallId: id ?? `call_${randomUUID()}`,
    toolName: name,
    input: JSON.stringify(args),
  }));

const deltasOf = (delta: string) =>
  [
    { type: 'text-start', id: 'text' },
    { type: 'text-delta', id: 'text', delta },
    { type: 'text-end', id: 'text' },
  ] as const;
