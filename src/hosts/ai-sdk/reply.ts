// A tool is told neither how its reply ended nor what else is in it, and a call's id may repeat in
// every reply. So the model is wrapped: the SDK gets a reply's calls only once it has ended, each
// with a stamp that names its record.
import { randomUUID } from 'node:crypto';
import type { LanguageModel, LanguageModelMiddleware } from 'ai';
import { isRecord, tryParseJson } from '../../extend';
import { sdk } from './host';

/** In a call's provider metadata, which the SDK keeps with the call, also in a browser. */
export type Stamp = {
  /** The call's `idempotencyKey`. */
  key: string;
  /** When the model sent it, in milliseconds. */
  at: number;
  /** The id of the user's message that it answers. */
  turn?: string;
};

/** A call as the model sent it. */
export interface SentCall {
  readonly id: string;
  readonly name: string;
  readonly arguments: unknown;
  readonly stamp: Stamp;
}

export interface ReplyListener {
  readonly turn: string;
  isOurs(name: string): boolean;
  /** Told of each reply, before the SDK sees any of its calls. */
  onReply(calls: readonly SentCall[], isWhole: boolean): void;
}

type Streamed = Awaited<ReturnType<NonNullable<LanguageModelMiddleware['wrapStream']>>>;
type Part = Streamed['stream'] extends ReadableStream<infer Each> ? Each : never;
type CallPart = Extract<Part, { type: 'tool-call' }>;
type FinishReason = Extract<Part, { type: 'finish' }>['finishReason'];

const UUID = /^[\da-f-]{36}$/;

/** The stamp in a stored call's `providerOptions`. A browser may have sent anything. */
export function stampIn(metadata: unknown): Stamp | undefined {
  const stamp = isRecord(metadata) && metadata.toolbind;
  if (!isRecord(stamp) || typeof stamp.key !== 'string' || !UUID.test(stamp.key)) return undefined;
  const isTime = typeof stamp.at === 'number' && !Number.isNaN(new Date(stamp.at).getTime());
  const turn = (typeof stamp.turn === 'string' && stamp.turn) || undefined;
  return { key: stamp.key, at: isTime ? (stamp.at as number) : 0, turn };
}

/** The model, wrapped so that `listener` hears of each reply before the SDK sees its calls. */
export function watched(model: LanguageModel, listener: ReplyListener): LanguageModel {
  const { gateway, wrapLanguageModel } = sdk();
  const middleware: LanguageModelMiddleware = {
    async wrapGenerate({ doGenerate }) {
      const reply = await doGenerate();
      return { ...reply, content: stamped(reply.content, reply.finishReason, listener) };
    },
    async wrapStream({ doStream }) {
      const reply = await doStream();
      return { ...reply, stream: reply.stream.pipeThrough(holdingCalls(listener)) };
    },
  };
  // A `prepareStep` may name its model, which the SDK would look up in the same way.
  const provider = globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway;
  const resolved = typeof model === 'string' ? provider.languageModel(model) : model;
  return wrapLanguageModel({ model: resolved, middleware });
}

/** Holds back a stream from its first call to its end. Later calls' arguments still stream. */
function holdingCalls(listener: ReplyListener): TransformStream<Part, Part> {
  let held: Part[] = [];
  let holdsOnlyCalls = true;
  let hasFailed = false;
  function release(out: TransformStreamDefaultController<Part>, reason?: FinishReason) {
    for (const part of stamped(held, reason, listener)) out.enqueue(part);
    held = [];
  }
  return new TransformStream({
    transform(part, out) {
      hasFailed ||= part.type === 'error';
      if (part.type === 'finish') release(out, hasFailed ? undefined : part.finishReason);
      const mayPass =
        held.length === 0
          ? !isOurCall(part, listener)
          : part.type === 'raw' || (holdsOnlyCalls && part.type.startsWith('tool-input-'));
      if (mayPass) return out.enqueue(part);
      holdsOnlyCalls &&= part.type === 'tool-call';
      held.push(part);
    },
    flush(out) {
      if (held.length > 0) release(out);
    },
  });
}

function stamped<Each extends { type: string }>(
  parts: readonly Each[],
  reason: FinishReason | undefined,
  listener: ReplyListener,
): Each[] {
  const calls: SentCall[] = [];
  const withStamps = parts.map((part) => {
    if (!isOurCall(part, listener)) return part;
    const stamp = { key: randomUUID(), at: Date.now(), turn: listener.turn };
    const input = tryParseJson(part.input.trim() || '{}');
    calls.push({ id: part.toolCallId, name: part.toolName, arguments: input, stamp });
    return { ...part, providerMetadata: { ...part.providerMetadata, toolbind: stamp } };
  });
  listener.onReply(calls, reason?.unified === 'stop' || reason?.unified === 'tool-calls');
  return withStamps;
}

function isOurCall(part: { type: string }, listener: ReplyListener): part is CallPart {
  const call = part as CallPart;
  return part.type === 'tool-call' && !call.providerExecuted && listener.isOurs(call.toolName);
}
