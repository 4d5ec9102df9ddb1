// How a reply ended. That decides whether its calls may run, and what the user's loop does next.
import type { ReplyEnding } from '../../core/format';
import type { ToolCall } from '../../core/tool-call';
import { isRecord } from '../../json/json-schema';
import { quote, wrongArgument } from '../../runtime/messages';
import { findCallMarkup } from '../dialects/markup';
import type { Maybe } from './read-call';
import type { EventReader } from './streamed-reply';

/** How a reply ended: cleanly, or with the cause that makes its calls unusable. */
export type Ending = 'clean' | BadEnding;

interface BadEnding {
  /** Why the calls did not run, in words for the model. */
  cause: string;
  /** The provider's stop reason. There is none if the reply broke off. */
  reason?: string;
  /** The reply is whole, and the provider rejected a call in it. */
  isRejection?: true;
}

export const UNFINISHED = { cause: 'it stopped before its end' };
export const FAILED = { cause: 'the provider reported an error', reason: 'error' };
export const REFUSED = { cause: 'the model refused', reason: 'refusal' };
/** The stream began in mid-reply. Its calls would run without the earlier ones, and so out of order. */
export const START_MISSED = { cause: 'its start was missed' };
/** Arguments that match no call. They may be those of one that would otherwise run without them. */
export const STRAY_ARGUMENTS = { cause: 'arguments came without their call' };

/** Only the stop reasons in `clean` let calls run, since providers keep adding others. */
export function endingOf(reason: string, clean: readonly string[]): Ending {
  if (clean.includes(reason.toLowerCase())) return 'clean';
  return { cause: `stop reason ${quote(reason)}`, reason };
}

/** A reply may say how it ended in several places. One bad word outweighs the rest. */
export function worstOf(endings: readonly Ending[]): Ending {
  return endings.find((ending) => ending !== 'clean') ?? 'clean';
}

/** What each call of such a reply is answered. */
export function errorOf({ cause, isRejection }: BadEnding): NonNullable<ToolCall['error']> {
  const [code, fate] = isRejection
    ? (['malformed_call', 'rejected'] as const)
    : (['truncated_call', 'cut off or refused'] as const);
  return { code, message: `The reply was ${fate} (${cause}), so this call did not run.` };
}

/** The calls as they are after a clean ending, and otherwise marked so that none of them runs. */
export function withEnding(calls: ToolCall[], ending: Ending): ToolCall[] {
  if (ending === 'clean') return calls;
  return calls.map((call) => ({ ...call, error: errorOf(ending) }));
}

/** What decides the kind of a reply's ending. */
export interface Summary {
  /** The same that `parse` or `stream` judges the calls by. */
  ending: Ending;
  /** The provider's stop reason. */
  reason: Maybe<string>;
  /** Whether any call awaits the application's answer, even one that toolbind does not dispatch. */
  hasCalls: boolean;
  text: string;
}

/** How one format sums up its replies. */
interface Summaries<Reply, Event> {
  events: EventReader<Event>;
  isReply(reply: Reply): boolean;
  ofReply(reply: Reply): Summary;
  /** What the events say beyond what `EventReader.replay` has found. */
  ofEvents(events: readonly Event[], found: Pick<Summary, 'ending' | 'hasCalls'>): Summary;
}

// One set of stop reasons serves all formats: gateways pass each other's words on, and no word has
// two meanings.
const PAUSES = [
  ...['pause_turn', 'compaction', 'steered', 'program_output'],
  ...['queued', 'in_progress'],
];
const LIMITS = [
  ...['length', 'model_length', 'max_tokens', 'max_output_tokens', 'max_messages', 'incomplete'],
  ...['model_context_window_exceeded', 'reasoning_deadline_exceeded', 'server_timeout'],
  // Google's SDK continues after the last two by itself. If we still see one, it could not.
  ...['budget_exceeded', 'continuation', 'requires_continuation'],
];
const ANNOUNCE_CALLS = ['tool_calls', 'tool_call', 'function_call', 'tool_use', 'requires_action'];

/** Makes a format's `ending` method. */
export function endingFrom<Reply, Event>(summaries: Summaries<Reply, Event>) {
  const { events: reader } = summaries;
  const { format, isOwn } = reader;
  return (given: Reply | readonly Event[]): ReplyEnding => {
    if (Array.isArray(given)) {
      const events = given as readonly Event[];
      const summary = events.every(isRecord)
        ? summaries.ofEvents(events, reader.replay(events))
        : undefined;
      // An error may be a stream's only event, and looks alike in every API.
      if (summary && (events.length === 0 || events.some(isOwn) || summary.ending === FAILED)) {
        return classify(summary);
      }
    } else if (summaries.isReply(given as Reply)) {
      return classify(summaries.ofReply(given as Reply));
    }
    throw wrongArgument(
      `formats.${format}.ending needs that API's reply, or an array of its stream's events`,
      given,
    );
  };
}

function classify({ ending, reason: said, hasCalls, text }: Summary): ReplyEnding {
  const reason = ending === 'clean' ? (said ?? 'stop') : ending.reason;
  if (reason === undefined) return { kind: 'cut_off', reason: 'unfinished' };
  const isAmong = (words: string[]) => words.includes(reason.toLowerCase());

  if (ending === 'clean' && hasCalls) return { kind: 'calls', reason };
  if (isAmong(PAUSES)) return { kind: 'paused', reason };
  if (ending !== 'clean') return { kind: isAmong(LIMITS) ? 'cut_off' : 'failed', reason };
  const dialect = findCallMarkup(text);
  if (dialect) return { kind: 'unread_call', reason: dialect };
  // A server that announces calls and sends none has lost them.
  return { kind: isAmong(ANNOUNCE_CALLS) ? 'failed' : 'done', reason };
}
