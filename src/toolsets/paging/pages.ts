// What the model reads: the first answer in place of a long result, and each page of it.
import { cutJson, excerpt, isJsonStructure, partsOf, type Span } from '../../extend';
import { ToolError } from '../../index';
import { parsePath, type Path, pathText } from './paths';
import { Selection } from './selection';
import type { Container, StoredResult } from './stored-result';

export const READ_RESULT = 'read_result';

/** A result's text as JSON: itself if it is a list or an object, and otherwise one text. */
export function jsonOf(text: string): string {
  return isJsonStructure(text.trim()) ? text.trim() : JSON.stringify(text);
}

/** A long list or text inside a result, or an object of many members. */
interface LongPart {
  path: string;
  items?: number;
  characters?: number;
}

const MOST_PARTS_NAMED = 6;
const MOST_MEMBERS_ENTERED = 50;

/** The parts of more than `size` characters, largest first. The way to them leads through objects. */
export function outlineOf(json: string, size: number): LongPart[] {
  const found: [size: number, part: LongPart][] = [];
  (function visit({ start, end }: Span, path: Path): void {
    const add = (count: object) =>
      void found.push([end - start, { path: pathText(path), ...count }]);
    if (json[start] === '"') {
      return add({ characters: (JSON.parse(json.slice(start, end)) as string).length });
    }
    let items = 0;
    const long: Span[] = [];
    for (const part of partsOf(json, start)) {
      items++;
      if (part.key && part.end - part.start > size && '[{"'.includes(json[part.start]!))
        long.push(part);
    }
    const isRecord = items <= MOST_MEMBERS_ENTERED && long.length > 0 && path.length < 8;
    if (!isRecord) return add({ items });
    for (const part of long) visit(part, [...path, JSON.parse(part.key!) as string]);
  })({ start: 0, end: json.length }, []);
  return found.sort(([a], [b]) => b - a).map(([, part]) => part);
}

/** The handle, the outline and half a page of the start. Most often the model needs another part. */
export function firstAnswer(json: string, outline: LongPart[], handle: string, pageChars: number) {
  const parts = outline
    .filter(({ path }) => path.length <= pageChars / 100)
    .slice(0, MOST_PARTS_NAMED);
  const note = `This is only the start of a long result. To search or read the rest, call ${READ_RESULT} with this handle.`;
  const head = JSON.stringify({ note, handle, parts });
  const room = Math.min(pageChars / 2, pageChars - head.length - ',"start":'.length);
  return `${head.slice(0, -1)},"start":${cutValue(json, Math.floor(room), '')}}`;
}

/** Any JSON value within `room` characters. */
function cutValue(json: string, room: number, advice: string): string {
  if (json.length <= room) return json;
  // `cutJson` takes a list or an object, so a text goes in as the one member of one.
  const [, member] = /^\{"":(.*)\}$/s.exec(cutJson(`{"":${json}}`, room + 5, advice) ?? '') ?? [];
  return member ?? '"[…]"';
}

export interface PageRequest {
  path?: string;
  where?: Record<string, unknown>;
  fields?: string[];
  offset?: number;
  limit?: number;
}

/** Room for `total`, `next` and the brackets. */
const FRAME = 60;

/** The JSON text of `{ items, total, next }`, within the result's page size. */
export async function readPage(result: StoredResult, request: PageRequest): Promise<string> {
  const path = parsePath(request.path || result.about.mainPath);
  const container = await result.container(path);
  const read = container.kind === 'text' ? readText : readParts;
  const { items, total, count } = await read(result, container, request, path);
  const end = (request.offset ?? 0) + count;
  return `{"items":[${items.join()}],"total":${total}${end < total ? `,"next":${end}` : ''}}`;
}

async function readText(result: StoredResult, text: Container, request: PageRequest, path: Path) {
  const { where = {}, fields = [], offset = 0, limit = Infinity } = request;
  if (Object.keys(where).length + fields.length > 0) {
    throw new ToolError(`${pathText(path)} is a text, so it has no fields. Use offset and limit.`);
  }
  const room = result.about.pageChars - FRAME;
  let page = await result.text(text, offset, Math.min(limit, room));
  // An escape takes up to six characters, so no more than that share is too much.
  for (let over; (over = JSON.stringify(page).length - room) > 0;) {
    page = page.slice(0, -Math.ceil(over / 6));
  }
  if (page.length > 1 && /[\ud800-\udbff]$/.test(page)) page = page.slice(0, -1);
  return {
    items: page === '' ? [] : [JSON.stringify(page)],
    total: text.total,
    count: page.length,
  };
}

async function readParts(
  result: StoredResult,
  holder: Container,
  request: PageRequest,
  path: Path,
) {
  const { offset = 0, limit = Infinity } = request;
  const selection = new Selection(request.where, request.fields);
  const items: string[] = [];
  let room = result.about.pageChars - FRAME;
  let isFull = false;
  // Without a filter, the index knows the total and where the page starts.
  let matches = selection.filters ? 0 : offset;

  for await (const { step, json } of result.parts(holder, matches)) {
    const shown = selection.of(json);
    if (shown !== undefined && matches++ >= offset && !isFull) {
      const [before, after] =
        holder.kind === 'list' ? ['', ''] : [`{"key":${JSON.stringify(step)},"value":`, '}'];
      const roomForValue = room - before.length - after.length;
      if (shown.length <= roomForValue) items.push(before + shown + after);
      else if (items.length === 0) {
        // It is longer than a page by itself, so it has pages of its own.
        const advice = `Read the path ${excerpt(pathText([...path, step]), 150)}`;
        const start = before + cutValue(shown, Math.max(roomForValue, 0), advice) + after;
        items.push(start.length <= room ? start : '"[…]"');
      }
      room -= before.length + shown.length + after.length + 1;
      isFull = room < 0 || items.length >= limit;
    }
    if (isFull && !selection.filters && !selection.hasUnseen) break;
  }
  // Fields are checked only if the reading began at the first item: later ones may simply lack them.
  if (holder.total > 0 && (selection.filters || offset === 0)) selection.assertAllSeen();
  return { items, total: selection.filters ? matches : holder.total, count: items.length };
}
