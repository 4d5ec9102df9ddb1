import type { CallStream } from '../../core/tool-call';
import { ContentBlocks } from '../calls/content-blocks';
import { endingOf, FAILED, START_MISSED, UNFINISHED } from '../calls/cut-off';
import { type Source, StreamedReply } from '../calls/streamed-reply';
import { callOf, hasFailed, interactionEnding, openCalls } from './parse';
import type { InteractionEvent, InteractionReply, InteractionStep } from './types';

/** The SDK goes on with another request after this status, and passes its events on too. */
const CONTINUES = 'requires_continuation';

const STOPPED = ['failed', 'cancelled', 'incomplete', 'budget_exceeded'];

export const SOURCE: Source<InteractionEvent> = {
  format: 'geminiInteractions',
  isOwn: ({ event_type }) => /^(?:interaction|step)\./.test(event_type),
};

export function stream(
  events: AsyncIterable<InteractionEvent> | Iterable<InteractionEvent>,
): CallStream {
  const reply = new StreamedReply();
  return reply.calls(SOURCE, events, readerFor(reply));
}

export function readerFor(reply: StreamedReply): (event: InteractionEvent) => void {
  const blocks = new ContentBlocks(reply);
  let begun = false;

  function start(index: number | undefined, step: InteractionStep): void {
    if (!begun && index) reply.end(START_MISSED);
    begun = true;
    if (hasFailed(step)) reply.end(FAILED);
    if (step.type === 'function_result' && reply.drafts.length > 0) {
      reply.end({ cause: 'the server answered a call itself', reason: step.type });
    }
    reply.resume();
    blocks.start(index, callOf(step));
  }

  function complete(interaction: InteractionReply): void {
    if (interaction.status === CONTINUES) return reply.interrupt(interactionEnding(interaction));
    const listed = openCalls(interaction);
    if (reply.drafts.length === 0) for (const call of listed) reply.open(call);
    blocks.end(interactionEnding(interaction));
    if (listed.length > reply.drafts.length) reply.end(UNFINISHED);
  }

  return ({ event_type, index, step, delta, status, interaction }) => {
    switch (event_type) {
      case 'interaction.created':
        begun = true;
        break;
      case 'step.start':
        if (step) start(index, step);
        break;
      case 'step.delta':
        if (delta?.type === 'arguments_delta') blocks.append(index, textOf(delta.arguments));
        break;
      case 'step.stop':
        blocks.stop(index);
        break;
      case 'interaction.status_update':
        if (status && STOPPED.includes(status)) reply.end(endingOf(status, []));
        break;
      case 'interaction.completed':
        complete(interaction ?? {});
        break;
      case 'error':
        reply.end(FAILED);
    }
  };
}

const textOf = (args: unknown) => (typeof args === 'string' ? args : JSON.stringify(args));
