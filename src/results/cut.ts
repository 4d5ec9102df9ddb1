// Shortens JSON so that it stays JSON. A note takes the place of what is missing: as a list's last
// item, as an object's member "…", or at the end of a text.
import { isStructure, partsOf, type Span } from '../json/spans';
import { cut } from '../runtime/messages';

/** The key of the note in an object. */
export const MORE = '…';

type Unit = 'item' | 'property' | 'character';

const PLURALS = { item: 'items', property: 'properties', character: 'characters' };

/** `missing` is NaN where nobody has counted, as in an iterable. */
export function moreNote(missing: number, unit: Unit, advice = ''): string {
  const count = Number.isNaN(missing) ? '' : `${missing} `;
  return `[… ${count}more ${missing === 1 ? unit : PLURALS[unit]}${advice && `. ${advice}`}]`;
}

/** A note at the end of a text. A second cut adds to its count. */
const NOTE = /\[… (?:(\d+) )?more (?:item|propert|character)\w*(?:\. .*)?\]$/;
const LONGEST_NOTE = 400;
/** Room for a note is reserved as if this many parts were missing. */
const LARGEST_COUNT = 2 ** 32;

/** At most `length` characters of `text`, and then a note if there were more. */
export function cutText(text: string, length: number): string {
  if (text.length <= length) return text;
  const start = cut(text, length);
  return start + moreNote(text.length - start.length, 'character');
}

/**
 * A JSON text within `limit` characters, or undefined if `text` is no list or object. `advice` says
 * in each note that has room for it how to get the rest.
 */
export function cutJson(text: string, limit: number, advice: string): string | undefined {
  const json = text.trim();
  if (!isStructure(json)) return undefined;
  try {
    const fitted = new Cut(json, advice).fit({ start: 0, end: json.length }, limit, 0);
    // Only what is kept is checked to be JSON, so that the work does not grow with the rest.
    JSON.parse(fitted);
    return fitted;
  } catch {
    return undefined;
  }
}

/** A deeper value is replaced whole, since each level reads its part of the text again. */
const DEEPEST = 24;

/** A member of up to this size, such as a total or a cursor, is the last to go. */
const SMALL = 200;

/** If more members than this would each get less than `USEFUL`, some are kept whole instead. */
const MOST_MEMBERS_CUT = 8;
const USEFUL = 2_000;

const sizeOf = ({ start, end }: Span) => end - start;

class Cut {
  constructor(
    private readonly text: string,
    private readonly advice: string,
  ) {}

  /** The value at `span` within `room` characters. Throws if it is not JSON. */
  fit(span: Span, room: number, depth: number): string {
    if (sizeOf(span) <= room) return this.#whole(span);
    const opening = depth > DEEPEST ? '' : this.text[span.start];
    let fitted: string | undefined;
    if (opening === '[') fitted = this.#list(span, room, depth + 1);
    else if (opening === '{') fitted = this.#object(span, room, depth + 1);
    else if (opening === '"') fitted = this.#string(span, room);
    else if (opening !== '') JSON.parse(this.#whole(span));
    const standIns = [fitted, '"[…]"', '"…"', '""'];
    return standIns.find((json) => json !== undefined && json.length <= room) ?? '0';
  }

  #list(span: Span, room: number, depth: number): string {
    const note = this.#noteWithin(room, 'item');
    let left = room - 2 - note(LARGEST_COUNT).length;
    const kept: string[] = [];
    let [first, last, count] = [span, span, 0];
    for (last of partsOf(this.text, span.start)) {
      if (count++ === 0) first = last;
      if ((left -= sizeOf(last) + 1) >= 0) kept.push(this.#whole(last));
    }
    const noted = this.#countIn(last);
    const total = noted === undefined ? count : count - 1 + noted;
    if (noted !== undefined && kept.length === count) kept.pop();
    if (kept.length === 0 && count > (noted === undefined ? 0 : 1)) {
      // The first item is too long by itself, so the cut goes on inside it.
      const rest = total === 1 ? 0 : note(total - 1).length + 1;
      if (room - 2 - rest >= 20) kept.push(this.fit(first, room - 2 - rest, depth));
    }
    return `[${[...kept, ...(total === kept.length ? [] : [note(total - kept.length)])].join()}]`;
  }

  /** The largest members are cut, all to one size, and the others stay whole. */
  #object(span: Span, room: number, depth: number): string {
    const members = [...partsOf(this.text, span.start)];
    const noted = members.at(-1)?.key === `"${MORE}"` ? this.#countIn(members.at(-1)!) : undefined;
    if (noted !== undefined) return this.#dictionary(members.slice(0, -1), noted, room, depth);

    let left = room - 1 - members.reduce((sum, { key }) => sum + key!.length + 2, 0);
    const sizes = members.map(sizeOf).sort((a, b) => b - a);
    while (sizes.length > 0 && sizes.at(-1)! <= left / sizes.length) left -= sizes.pop()!;
    const share = sizes.length > 0 ? Math.floor(left / sizes.length) : Infinity;
    const isLongEnough = share >= (sizes.length > MOST_MEMBERS_CUT ? USEFUL : 30);
    if (!isLongEnough || left < 0) return this.#dictionary(members, 0, room, depth);
    return `{${members.map((one) => `${one.key}:${this.fit(one, share, depth)}`).join()}}`;
  }

  /** An object with too many members is cut between them, as a list is. */
  #dictionary(members: Span[], noted: number, room: number, depth: number): string {
    const note = this.#noteWithin(room, 'property');
    let left = room - 6 - note(LARGEST_COUNT).length;
    const kept = new Map<Span, string>();
    const isSmall = (one: Span) => sizeOf(one) <= SMALL && !'[{'.includes(this.text[one.start]!);
    for (const one of [...members.filter(isSmall), ...members.filter((one) => !isSmall(one))]) {
      const roomForValue = left - one.key!.length - 2;
      const fits = sizeOf(one) <= roomForValue;
      if (!fits && roomForValue < room / 2) break;
      kept.set(one, `${one.key}:${this.fit(one, roomForValue, depth)}`);
      left -= kept.get(one)!.length + 1;
      if (!fits) break;
    }
    const missing = members.length + noted - kept.size;
    const written = members.flatMap((one) => kept.get(one) ?? []);
    return `{${[...written, ...(missing === 0 ? [] : [`"${MORE}":${note(missing)}`])].join()}}`;
  }

  #string(span: Span, room: number): string {
    const whole = JSON.parse(this.#whole(span)) as string;
    const noted = NOTE.exec(whole.slice(-LONGEST_NOTE));
    const text = noted ? whole.slice(0, -noted[0].length) : whole;
    const total = text.length + Number(noted?.[1] ?? 0);
    const note = this.#noteWithin(room, 'character');
    const left = Math.max(room - note(total).length, 0);
    let start = cut(text, left);
    // An escape takes up to six characters, so no more than that share is too much.
    for (let over; (over = JSON.stringify(start).length - 2 - left) > 0;) {
      start = cut(start, start.length - Math.ceil(over / 6));
    }
    return JSON.stringify(start).slice(0, -1) + note(total - start.length).slice(1);
  }

  /** Gives the function that writes a note as JSON. It has the advice only where that leaves most of the room. */
  #noteWithin(room: number, unit: Unit): (missing: number) => string {
    const advice = room >= this.advice.length * 4 ? this.advice : '';
    return (missing) => JSON.stringify(moreNote(missing, unit, advice));
  }

  /** How many parts an earlier cut left out, if `span` is its note. */
  #countIn(span: Span): number | undefined {
    if (sizeOf(span) > LONGEST_NOTE || !this.text.startsWith('"[… ', span.start)) return undefined;
    const noted = NOTE.exec(this.text.slice(span.start + 1, span.end - 1));
    return noted?.index === 0 && !noted[0].includes('more char') ? Number(noted[1]) : undefined;
  }

  #whole({ start, end }: Span): string {
    return this.text.slice(start, end);
  }
}
