import { setImmediate } from 'node:timers';

const MOST_ITEMS = 50;
/** A longer item goes alone, so that it can neither slow the others down nor make them fail. */
const MOST_CHARS = 1_000_000;

interface Request<Item, Answer> {
  item: Item;
  resolve(answer: Answer | undefined): void;
  reject(error: unknown): void;
}

/**
 * Sends what is asked in one turn of the event loop as one statement. Postgres spends more on
 * planning and committing a statement than on a row, so a busy process gets several times as much done.
 * No group waits for another.
 *
 * `send` gets each `ref` at most once, in sorted order so that groups lock their rows in the same
 * order. It gives the answers by `ref`.
 */
export function grouped<Item, Answer>(
  send: (items: Item[]) => Promise<Map<string, Answer>>,
): (ref: string, item: Item, chars: number) => Promise<Answer | undefined> {
  let open: Map<string, Request<Item, Answer>> | undefined;
  let charsInOpen = 0;

  async function flush(group: NonNullable<typeof open>): Promise<void> {
    if (open === group) open = undefined;
    try {
      const answers = await send([...group.keys()].sort().map((ref) => group.get(ref)!.item));
      for (const [ref, request] of group) request.resolve(answers.get(ref));
    } catch (error) {
      for (const request of group.values()) request.reject(error);
    }
  }

  return (ref, item, chars) =>
    new Promise((resolve, reject) => {
      if (!open || open.has(ref) || open.size === MOST_ITEMS || charsInOpen + chars > MOST_CHARS) {
        charsInOpen = 0;
        const group = (open = new Map<string, Request<Item, Answer>>());
        setImmediate(() => void flush(group));
      }
      charsInOpen += chars;
      open.set(ref, { item, resolve, reject });
    });
}
