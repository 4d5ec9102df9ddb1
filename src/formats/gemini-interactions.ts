import type { ProviderFormat } from '../core/format';
import { isGeneratedId, type ToolCall } from '../core/tool-call';
import { assertAnswered, type ToolResult } from '../core/tool-result';
import { asText, readCall, wrongReply } from './calls/read-call';
import {
  type Ending,
  endingFrom,
  endingOf,
  FAILED,
  START_MISSED,
  UNFINISHED,
  withEnding,
} from './calls/reply-ending';
import { ContentBlocks, EventReader, type StreamedReply } from './calls/streamed-reply';
import type { DescribeOptions, ObjectSchema } from './definitions/define-tools';
import { describe } from './gemini';
import { IMAGE_LIMITS, resultContent, type ResultPart, type WebImage } from './result-parts';

/** One of a request's `tools`. */
export interface InteractionTool {
  type: 'function';
  name: string;
  description?: string;
  parameters: ObjectSchema;
}

export interface InteractionStep {
  type: string;
  id?: string;
  call_id?: string;
  name?: string;
  arguments?: unknown;
  content?: readonly { type: string; text?: string }[];
  error?: unknown;
}

/** What toolbind reads of an interaction. */
export interface InteractionReply {
  steps?: readonly InteractionStep[];
  status?: string;
}

/** What toolbind reads of a stream's event. */
export interface InteractionEvent {
  event_type: string;
  index?: number;
  step?: InteractionStep;
  delta?: { type: string; text?: string; arguments?: unknown };
  status?: string;
  interaction?: InteractionReply;
}

export type InteractionResultPart =
  { type: 'text'; text: string } | { type: 'image'; mime_type: WebImage; data: string };

/** The step that answers one call. */
export interface InteractionResult {
  type: 'function_result';
  call_id: string;
  name: string;
  result: string | InteractionResultPart[];
  is_error?: true;
}

const CLEAN = ['completed', 'requires_action'];

/** Skips the steps of Google's own tools, some of which have a name and arguments too. */
function callOf(step: InteractionStep): ToolCall | undefined {
  return step.type === 'function_call' ? readCall(step.id, step.name, step.arguments) : undefined;
}

/** The steps since the last input. A stored interaction can begin with the calls of earlier turns. */
function newSteps({ steps = [] }: InteractionReply): readonly InteractionStep[] {
  return steps.slice(steps.findLastIndex(({ type }) => type === 'user_input') + 1);
}

/** The calls that no later step has answered. */
function openCalls(interaction: InteractionReply): ToolCall[] {
  const steps = newSteps(interaction);
  const answeredAt = new Map<string | undefined, number>();
  steps.forEach(({ type, call_id }, position) => {
    if (type === 'function_result') answeredAt.set(call_id, position);
  });
  return steps
    .filter(({ id }, position) => (answeredAt.get(id) ?? -1) < position)
    .flatMap((step) => callOf(step) ?? []);
}

const hasFailed = (step: InteractionStep) => step.type === 'model_output' && !!step.error;

function interactionEnding(interaction: InteractionReply): Ending {
  const ending = endingOf(interaction.status ?? 'completed', CLEAN);
  return ending === 'clean' && newSteps(interaction).some(hasFailed) ? FAILED : ending;
}

const isInteraction = (interaction: InteractionReply) => Array.isArray(interaction?.steps);

function parse(interaction: InteractionReply): ToolCall[] {
  if (!isInteraction(interaction)) {
    throw wrongReply('geminiInteractions', 'an interaction, with its "steps"', interaction);
  }
  return withEnding(openCalls(interaction), interactionEnding(interaction));
}

/** The SDK goes on with another request after this status, and passes its events on too. */
const CONTINUES = 'requires_continuation';

const STOPPED = ['failed', 'cancelled', 'incomplete', 'budget_exceeded'];

const EVENTS = new EventReader<InteractionEvent>(
  'geminiInteractions',
  ({ event_type }) => /^(?:interaction|step)\./.test(event_type),
  readerFor,
);

function readerFor(reply: StreamedReply): (event: InteractionEvent) => void {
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
        if (delta?.type === 'arguments_delta') blocks.append(index, asText(delta.arguments));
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

const ending = endingFrom<InteractionReply, InteractionEvent>({
  events: EVENTS,
  isReply: isInteraction,
  ofReply: (interaction) => ({
    ending: interactionEnding(interaction),
    reason: interaction.status,
    hasCalls: openCalls(interaction).length > 0,
    text: newSteps(interaction).map(textOf).join(''),
  }),
  ofEvents: (events, found) => ({
    ...found,
    reason: events.findLast((event) => event.interaction)?.interaction?.status,
    text: events.map(({ step, delta }) => (step ? textOf(step) : delta?.text)).join(''),
  }),
});

function textOf({ type, content = [] }: InteractionStep): string {
  return type === 'model_output' ? content.map((part) => part.text).join('') : '';
}

function functionResult(result: ToolResult): InteractionResult {
  const content = resultContent(result, IMAGE_LIMITS.gemini);
  return {
    type: 'function_result',
    call_id: isGeneratedId(result.id) ? '' : result.id,
    name: result.name,
    result: typeof content === 'string' ? content : content.map(resultPart),
    ...(result.status === 'error' && { is_error: true }),
  };
}

function resultPart(part: ResultPart): InteractionResultPart {
  return part.type === 'text' ? part : { type: 'image', mime_type: part.mimeType, data: part.data };
}

export const geminiInteractions: ProviderFormat<
  InteractionTool[],
  InteractionReply,
  InteractionEvent,
  InteractionResult[],
  DescribeOptions
> = {
  // The same models read the schemas, so they get the subset that `generateContent` documents.
  describe: (infos, options) =>
    describe(infos, options)
      .flatMap((tool) => tool.functionDeclarations)
      .map(({ parametersJsonSchema, ...heading }) => ({
        type: 'function',
        ...heading,
        parameters: parametersJsonSchema,
      })),
  parse,
  stream: EVENTS.stream,
  ending,
  reply(results) {
    assertAnswered(results);
    return results.map(functionResult);
  },
};
