import type { ToolCall } from '../../core/tool-call';
import { type Ending, endingOf, FAILED, withEnding } from '../calls/cut-off';
import { readCall, wrongReply } from '../calls/read-call';
import type { InteractionReply, InteractionStep } from './types';

const CLEAN = ['completed', 'requires_action'];

/** Google's own tools have steps of other types, some with a name and arguments. */
export function callOf(step: InteractionStep): ToolCall | undefined {
  return step.type === 'function_call' ? readCall(step.id, step.name, step.arguments) : undefined;
}

/** A stored interaction can begin with its input, and so with the calls of earlier turns. */
export function newSteps({ steps = [] }: InteractionReply): readonly InteractionStep[] {
  return steps.slice(steps.findLastIndex(({ type }) => type === 'user_input') + 1);
}

/** The calls that no later step has answered. */
export function openCalls(interaction: InteractionReply): ToolCall[] {
  const steps = newSteps(interaction);
  const answeredAt = new Map<string | undefined, number>();
  steps.forEach(({ type, call_id }, position) => {
    if (type === 'function_result') answeredAt.set(call_id, position);
  });
  return steps
    .filter(({ id }, position) => (answeredAt.get(id) ?? -1) < position)
    .flatMap((step) => callOf(step) ?? []);
}

export const hasFailed = (step: InteractionStep) => step.type === 'model_output' && !!step.error;

export function interactionEnding(interaction: InteractionReply): Ending {
  const ending = endingOf(interaction.status ?? 'completed', CLEAN);
  return ending === 'clean' && newSteps(interaction).some(hasFailed) ? FAILED : ending;
}

export const isInteraction = (interaction: InteractionReply) => Array.isArray(interaction?.steps);

export function parse(interaction: InteractionReply): ToolCall[] {
  if (!isInteraction(interaction)) {
    throw wrongReply('geminiInteractions', 'an interaction, with its "steps"', interaction);
  }
  return withEnding(openCalls(interaction), interactionEnding(interaction));
}
