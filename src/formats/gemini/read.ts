import { quote } from '../../core/excerpt';
import type { CallStream, ToolCall } from '../../core/tool-call';
import { type Ending, endingOf, FAILED, UNFINISHED, withEnding } from '../calls/cut-off';
import { readCall, wrongReply } from '../calls/read-call';
import { endingFrom, type Summary } from '../calls/reply-ending';
import { type Draft, type Source, StreamedReply } from '../calls/streamed-reply';
import { ArgumentsText } from './arguments-text';
import { PartialArguments } from './partial-arguments';
import type { GeminiFunctionCall, GeminiResponse } from './types';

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
    for (const { functionCall } of candidate?.content?.parts ?? []) {
      if (functionCall) this.add(functionCall);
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

const SOURCE: Source<GeminiResponse> = {
  format: 'gemini',
  // A blocked prompt has no candidates, and says why.
  isOwn: (response) =>
    ['candidates', 'promptFeedback', 'usageMetadata'].some((key) => key in Object(response)),
};

export function parse(response: GeminiResponse): ToolCall[] {
  if (!SOURCE.isOwn(response)) {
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

export function stream(
  chunks: AsyncIterable<GeminiResponse> | Iterable<GeminiResponse>,
): CallStream {
  const reply = new StreamedReply();
  return reply.calls(SOURCE, chunks, readerFor(reply));
}

function readerFor(reply: StreamedReply): (chunk: GeminiResponse) => void {
  const calls = new FunctionCalls(reply);
  return (chunk) => {
    const finishReason = calls.read(chunk);
    if (chunk.error) reply.end(FAILED);
    if (finishReason === 'CONTINUATION') reply.interrupt(calls.ending(finishReason));
    else if (finishReason) reply.end(calls.ending(finishReason));
  };
}

export const ending = endingFrom<GeminiResponse, GeminiResponse>({
  source: SOURCE,
  isReply: SOURCE.isOwn,
  ofReply: (response) => summary(readWhole(response, new StreamedReply()), [response]),
  ofEvents(chunks) {
    const reply = new StreamedReply();
    return summary(reply.replay(chunks, readerFor(reply)), chunks);
  },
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
