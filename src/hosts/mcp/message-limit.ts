import { Transform } from 'node:stream';
import type { Dispatcher } from '../../index';

const ENVELOPE_BYTES = 1024 * 1024;
/** The brackets, commas and colons that a message may have around its arguments. */
const ENVELOPE_MARKS = 64 * 1024;
const NEWLINE = 0x0a;

export const TOO_MANY_VALUES = 'The message holds too many values';

/**
 * The largest message that a transport reads. It is above the limit on arguments, so that the
 * dispatcher is the one to refuse those, and allows for `\u` escapes, which triple non-ASCII text.
 */
export function messageLimit({ limits }: Dispatcher): number {
  return Math.min(3 * limits.maxArgumentBytes + ENVELOPE_BYTES, Number.MAX_SAFE_INTEGER);
}

/**
 * A message that is safe to parse. Parsed, `[{},{},…]` takes twenty times its size, so arguments
 * whose punctuation alone is past their limit give way to plain text that is past it too, and the
 * dispatcher refuses the call as usual. Undefined if the bulk is elsewhere in the message.
 */
export function withoutBulk(message: string, { limits }: Dispatcher): string | undefined {
  const { maxArgumentBytes } = limits;
  if (message.length <= maxArgumentBytes) return message;
  const { marks, largest } = countMarks(message);
  if (marks <= maxArgumentBytes + ENVELOPE_MARKS && largest.marks <= maxArgumentBytes) {
    return message;
  }
  if (largest.marks <= maxArgumentBytes || marks - largest.marks > ENVELOPE_MARKS) return undefined;
  const standIn = JSON.stringify({ tooLarge: ' '.repeat(maxArgumentBytes) });
  return message.slice(0, largest.start) + standIn + message.slice(largest.end);
}

/** Counts the punctuation in JSON text, and finds the value of "arguments" that has the most. */
function countMarks(text: string) {
  let largest = { start: 0, end: 0, marks: 0 };
  let open: { start: number; depth: number; marksBefore: number } | undefined;
  let [marks, depth, lastString] = [0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at]!;
    if (character === '"') {
      lastString = at++;
      while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
    } else if (character === ',' || character === ':') {
      marks++;
    } else if (character === '{' || character === '[') {
      if (!open && text.startsWith('"arguments"', lastString)) {
        open = { start: at, depth, marksBefore: marks };
      }
      marks++;
      depth++;
    } else if (character === '}' || character === ']') {
      marks++;
      if (--depth !== open?.depth) continue;
      const inside = marks - open.marksBefore;
      if (inside > largest.marks) largest = { start: open.start, end: at + 1, marks: inside };
      open = undefined;
    }
  }
  return { marks, largest };
}

/** Passes each line through `withoutBulk`, and leaves out those that it refuses. */
export function linesWithoutBulk(dispatcher: Dispatcher, onRefused: () => void): Transform {
  let pieces: Buffer[] = [];
  let length = 0;
  const take = () => {
    const line = Buffer.concat(pieces);
    [pieces, length] = [[], 0];
    return line;
  };
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      for (let start = 0; start < chunk.length;) {
        const end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
        pieces.push(chunk.subarray(start, end));
        length += end - start;
        start = end;
        // A line past the limit is passed on unfinished, so that the transport ends the connection.
        if (length > messageLimit(dispatcher)) this.push(take());
        else if (chunk[end - 1] === NEWLINE) {
          const line = withoutBulk(take().toString(), dispatcher);
          if (line === undefined) onRefused();
          else this.push(line);
        }
      }
      done();
    },
  });
}
