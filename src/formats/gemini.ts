import { ToolDefinitionError } from '../core/errors';
import type { ProviderFormat } from '../core/format';
import { isGeneratedId, type ToolCall } from '../core/tool-call';
import type { JsonSchema, ToolInfo } from '../core/tool-info';
import { assertAnswered, type ToolResult } from '../core/tool-result';
import { mergeAllOf } from '../json/intersect';
import { listOf, mapSubschemas } from '../json/json-schema';
import { quote } from '../runtime/messages';
import { readCall, refuseRenamed, wrongReply } from './calls/read-call';
import {
  type Ending,
  endingFrom,
  endingOf,
  FAILED,
  type Summary,
  UNFINISHED,
  withEnding,
} from './calls/reply-ending';
import { type Draft, EventReader, StreamedReply } from './calls/streamed-reply';
import { defineTools, type DescribeOptions, type ObjectSchema } from './definitions/define-tools';
import { type Keywords, moveRules, withRequiredDeclared } from './definitions/reshape';
import { ArgumentsText, type GeminiPartialArg, PartialArguments } from './gemini-arguments';
import { IMAGE_LIMITS, resultContent, resultText } from './result-parts';

/** The one item of a request's `tools` that holds all the functions. */
export interface GeminiTool {
  functionDeclarations: {
    name: string;
    description?: string;
    parametersJsonSchema: ObjectSchema;
  }[];
}

export interface GeminiFunctionCall {
  id?: string;
  name?: string;
  args?: unknown;
  partialArgs?: readonly GeminiPartialArg[];
  willContinue?: boolean;
}

/** A whole response, or one chunk of a streamed one. */
export interface GeminiResponse {
  candidates?: readonly {
    index?: number;
    content?: {
      parts?: readonly { text?: string; thought?: boolean; functionCall?: GeminiFunctionCall }[];
    };
    finishReason?: string;
  }[];
  promptFeedback?: { blockReason?: string };
  error?: unknown;
}

export interface GeminiFunctionResponse {
  id?: string;
  name: string;
  response: { output: string } | { error: string };
  parts?: { inlineData: { mimeType: string; data: string } }[];
}

/** The content that answers all the calls of a reply. */
export interface GeminiResultContent {
  role: 'user';
  parts: { functionResponse: GeminiFunctionResponse }[];
}

const MAX_TOOLS = 512;

/** The part of JSON Schema that Gemini documents. */
const KEYWORDS: Keywords = {
  $defs: true,
  $ref: true,
  type: true,
  format: true,
  title: true,
  description: true,
  enum: (values) => listOf(values).every((value) => ['string', 'number'].includes(typeof value)),
  items: true,
  prefixItems: true,
  minItems: true,
  maxItems: true,
  minimum: true,
  maximum: true,
  anyOf: true,
  oneOf: true,
  properties: true,
  additionalProperties: true,
  required: true,
  propertyOrdering: true,
};

/** Gemini has no strict flag: the request's calling mode decides, and the schemas are the same. */
export function describe(infos: readonly ToolInfo[], options: DescribeOptions = {}): GeminiTool[] {
  const definitions = defineTools(infos, { name: 'Gemini', rewrite: toSubset }, options);
  const tooMany = `Gemini takes ${MAX_TOOLS} tools per request, and these are ${definitions.length}.`;
  for (const { heading } of definitions.splice(MAX_TOOLS)) {
    if (!options.onSkip) throw new ToolDefinitionError(`${tooMany} Use filter().`);
    options.onSkip(heading.name, tooMany);
  }
  const functionDeclarations = definitions.map(({ heading, schema }) => ({
    ...heading,
    parametersJsonSchema: schema,
  }));
  return definitions.length > 0 ? [{ functionDeclarations }] : [];
}

function toSubset(node: JsonSchema): JsonSchema {
  const { $ref, const: only, ...schema } = mergeAllOf(node);
  if (only !== undefined) schema.enum = [only];
  if ($ref !== undefined) {
    // A described reference is wrapped in `anyOf`, since nothing may stand beside `$ref`.
    if (Object.keys(schema).length === 0) return { $ref };
    return { ...moveRules(schema, { description: true }), anyOf: [{ $ref }] };
  }
  return mapSubschemas(moveRules(withRequiredDeclared(schema), KEYWORDS), toSubset);
}

const UNEXPECTED_CALL = {
  cause: 'it called a tool that the request did not offer',
  reason: 'UNEXPECTED_TOOL_CALL',
  isRejection: true,
} as const;

const candidateOf = (response: GeminiResponse) => response.candidates?.find(({ index }) => !index);

/** Joins `functionCall` parts. Most hold a whole call, but Vertex AI can spread one over many. */
class FunctionCalls {
  private open: { draft: Draft; args: PartialArguments } | undefined;
  private abandoned = false;

  constructor(private readonly reply: StreamedReply) {}

  /** Reads the first candidate's calls, and gives its finish reason. */
  read(response: GeminiResponse): string | undefined {
    const candidate = candidateOf(response);
    refuseRenamed('gemini', candidate, ['finish_reason']);
    for (const part of candidate?.content?.parts ?? []) {
      refuseRenamed('gemini', part, ['function_call']);
      if (part.functionCall) this.add(part.functionCall);
    }
    const reason = candidate?.finishReason ?? response.promptFeedback?.blockReason;
    return reason === 'FINISH_REASON_UNSPECIFIED' ? undefined : reason;
  }

  ending(finishReason: string): Ending {
    if (finishReason === UNEXPECTED_CALL.reason) return UNEXPECTED_CALL;
    const ending = endingOf(finishReason, ['stop']);
    return ending === 'clean' && (this.open || this.abandoned) ? UNFINISHED : ending;
  }

  private add({ id, name, args, partialArgs, willContinue }: GeminiFunctionCall): void {
    if (name || (!this.open && (id ?? args ?? partialArgs))) {
      if (this.open) this.abandoned = true;
      this.reply.resume();
      const draft = this.reply.open(readCall(id, name, args));
      draft.complete = !partialArgs && !willContinue;
      this.open = draft.complete
        ? undefined
        : { draft, args: new PartialArguments(args, this.reply.budget, this.textOf(draft)) };
    } else if (this.open && Object.keys(args ?? {}).length > 0) {
      const message = 'Its arguments came in two forms that cannot be joined. Send it again.';
      this.open.draft.call.error ??= { code: 'malformed_call', message };
    }
    if (!this.open) return;
    const { draft, args: partial } = this.open;
    draft.call.arguments = partial.value;
    for (const piece of partialArgs ?? []) {
      if (partial.add(piece)) continue;
      const message = `The argument at ${quote(piece.jsonPath ?? '')} could not be read.`;
      draft.call.error ??= { code: 'malformed_call', message };
    }
    if (willContinue) return;
    partial.text?.end();
    draft.complete = partial.finished;
    if (!partial.finished) this.abandoned = true;
    this.open = undefined;
  }

  /** Arguments that began with a ready-made object are not reported: their text would lack it. */
  private textOf(draft: Draft): ArgumentsText | undefined {
    const { reply } = this;
    if (!reply.watchers.areListening || Object.keys(draft.call.arguments ?? {}).length > 0) return;
    return new ArgumentsText((text) => reply.report(draft, text));
  }
}

/** A blocked prompt's response counts too. It has no candidates, and says why. */
const isResponse = (response: GeminiResponse) =>
  ['candidates', 'promptFeedback', 'usageMetadata'].some((key) => key in Object(response));

function parse(response: GeminiResponse): ToolCall[] {
  if (!isResponse(response)) {
    throw wrongReply('gemini', 'a response, with its "candidates"', response);
  }
  const reply = new StreamedReply();
  const ending = readWhole(response, reply);
  return withEnding(
    reply.drafts.map((draft) => draft.call),
    ending,
  );
}

function readWhole(response: GeminiResponse, reply: StreamedReply): Ending {
  const calls = new FunctionCalls(reply);
  const finishReason = calls.read(response);
  if (response.error || !(finishReason || candidateOf(response))) return FAILED;
  return calls.ending(finishReason || 'STOP');
}

const EVENTS = new EventReader('gemini', isResponse, readerFor);

function readerFor(reply: StreamedReply): (chunk: GeminiResponse) => void {
  const calls = new FunctionCalls(reply);
  return (chunk) => {
    const finishReason = calls.read(chunk);
    if (chunk.error) reply.end(FAILED);
    if (finishReason === 'CONTINUATION') reply.interrupt(calls.ending(finishReason));
    else if (finishReason) reply.end(calls.ending(finishReason));
  };
}

const ending = endingFrom<GeminiResponse, GeminiResponse>({
  events: EVENTS,
  isReply: isResponse,
  ofReply: (response) => summary(readWhole(response, new StreamedReply()), [response]),
  ofEvents: (chunks, { ending }) => summary(ending, chunks),
});

function summary(ending: Ending, chunks: readonly GeminiResponse[]): Summary {
  const parts = chunks.flatMap((chunk) => candidateOf(chunk)?.content?.parts ?? []);
  return {
    ending,
    // The reason is read only after a clean ending, and Gemini has no other clean reason.
    reason: 'STOP',
    hasCalls: parts.some((part) => part.functionCall),
    text: parts.map((part) => (part.thought ? '' : part.text)).join(''),
  };
}

/** The result goes as text: as an object, a `$ref` key in it would be read as a media pointer. */
function functionResponse(result: ToolResult): GeminiFunctionResponse {
  const call = { ...(!isGeneratedId(result.id) && { id: result.id }), name: result.name };
  if (result.status === 'error') return { ...call, response: { error: resultText(result) } };
  const parts = resultContent(result, IMAGE_LIMITS.gemini);
  if (typeof parts === 'string') return { ...call, response: { output: parts } };
  const lines = parts.map((part) => (part.type === 'text' ? part.text : '[image attached]'));
  return {
    ...call,
    response: { output: lines.join('\n') },
    parts: parts.flatMap((part) =>
      part.type === 'image' ? { inlineData: { mimeType: part.mimeType, data: part.data } } : [],
    ),
  };
}

export const gemini: ProviderFormat<
  GeminiTool[],
  GeminiResponse,
  GeminiResponse,
  GeminiResultContent[],
  DescribeOptions
> = {
  describe,
  parse,
  stream: EVENTS.stream,
  ending,
  reply(results) {
    assertAnswered(results);
    const parts = results.map((result) => ({ functionResponse: functionResponse(result) }));
    return parts.length > 0 ? [{ role: 'user', parts }] : [];
  },
};
