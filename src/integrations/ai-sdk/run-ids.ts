import { randomUUID } from 'node:crypto';
import type { ModelMessage } from 'ai';
import { generatedId } from '../../core/tool-call';

/** Not kept per set of tools, since one step may call tools of several sets. */
const bySteps = new WeakMap<object, string>();

/**
 * Names the run that a call belongs to, which the SDK does not tell a tool. The calls of one step
 * get the same array of messages, and the steps of one run end in the same user message.
 */
export function runIds(): (messages: readonly ModelMessage[]) => string {
  const byPrompts = new WeakMap<object, string>();
  return (messages) => {
    const prompt = messages.findLast(({ role }) => role === 'user') ?? messages[0] ?? messages;
    const id = bySteps.get(messages) ?? byPrompts.get(prompt) ?? generatedId(randomUUID());
    bySteps.set(messages, id);
    byPrompts.set(prompt, id);
    return id;
  };
}
