import { randomUUID } from 'node:crypto';
import type { ModelMessage } from 'ai';
import { generatedId } from '../../core/tool-call';

/** Not kept per set of tools, since one step may call tools of several sets. */
const bySteps = new WeakMap<object, string>();

/**
 * Names the run that a call belongs to, which the SDK does not tell a tool. The calls of one step
 * get the same array of messages, and the steps of one run end in the same user message.
 * A run that starts with approved calls is given its `name`, so that a repeat of it has the same.
 */
export function runIds(): (messages: readonly ModelMessage[], name?: string) => string {
  const byPrompts = new WeakMap<object, string>();
  return (messages, name) => {
    const prompt = messages.findLast(({ role }) => role === 'user') ?? messages[0] ?? messages;
    const known = name === undefined ? (bySteps.get(messages) ?? byPrompts.get(prompt)) : undefined;
    const id = known ?? generatedId(name ?? randomUUID());
    bySteps.set(messages, id);
    byPrompts.set(prompt, id);
    return id;
  };
}
