import { endingFrom } from '../calls/reply-ending';
import { StreamedReply } from '../calls/streamed-reply';
import { interactionEnding, isInteraction, newSteps, openCalls } from './parse';
import { readerFor, SOURCE } from './stream';
import type { InteractionEvent, InteractionReply, InteractionStep } from './types';

export const ending = endingFrom<InteractionReply, InteractionEvent>({
  source: SOURCE,
  isReply: isInteraction,
  ofReply: (interaction) => ({
    ending: interactionEnding(interaction),
    reason: interaction.status,
    hasCalls: openCalls(interaction).length > 0,
    text: newSteps(interaction).map(textOf).join(''),
  }),
  ofEvents(events) {
    const reply = new StreamedReply();
    return {
      ending: reply.replay(events, readerFor(reply)),
      reason: events.findLast((event) => event.interaction)?.interaction?.status,
      hasCalls: reply.drafts.length > 0,
      text: events.map(({ step, delta }) => (step ? textOf(step) : delta?.text)).join(''),
    };
  },
});

function textOf({ type, content = [] }: InteractionStep): string {
  return type === 'model_output' ? content.map((part) => part.text).join('') : '';
}
