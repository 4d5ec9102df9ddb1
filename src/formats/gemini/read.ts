import { quote } from '../../core/excerpt';
import type { CallStream, ToolCall } from '../../core/tool-call';
import { type Ending, endingOf, FAILED, UNFINISHED, withEnding } from '../calls/cut-off';
import { readCall, wrongReply } from '../calls/read-call';
import { type Draft, type Source, StreamedReply } from '../calls/streamed-reply';
import { ArgumentsText } from './arguments-text';
import { PartialArguments } from './partial-arguments';
import type { GeminiFunctionCall, GeminiResponse } from './types';

/** Joins `functionCall` parts. Most hold a whole call, but Vertex AI can spread one over many. */
class FunctionCalls {
  private open: { draft: Draft; args: PartialArguments } | undefined;
  private abandoned = false;

  constructor(private readonly reply: StreamedReply) {}

  /** Reads the first candidate's calls, and gives its finish reason. */
  read(response: GeminiResponse): string | undefined {
    const candidate = response.candidates?.find(({ index }) => !index);
    for (const { functionCall } of candidate?.content?.parts ?? []) {
      if (functionCall) this.add(functionCall);
    }
    const reason = candidate?.finishReason;
    return reason === 'FINISH_REASON_UNSPECIFIED' ? undefined : reason;
  }

  ending(finishReason: string): Ending {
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
  const calls = new FunctionCalls(reply);
  const ending = calls.ending(calls.read(response) || 'STOP');
  return withEnding(
    reply.drafts.map((draft) => draft.call),
    ending,
  );
}

export function stream(
  chunks: AsyncIterable<GeminiResponse> | Iterable<GeminiResponse>,
): CallStream {
  const reply = new StreamedReply();
  const calls = new FunctionCalls(reply);
  return reply.calls(SOURCE, chunks, (chunk) => {
    const finishReason = calls.read(chunk);
    if (chunk.error) reply.end(FAILED);
    if (finishReason) reply.end(calls.ending(finishReason));
  });
}
