// A long result as it is kept: its JSON text in chunks, and an index of where the parts of its
// large lists, objects and texts lie. So a page loads only the chunks that it shows.
import { partsOf, type Span } from '../../extend';
import { type ToolContext, ToolError } from '../../index';
import { type Path, pathText } from './paths';

/** The characters in one entry of the journal. Stored results depend on it. */
const CHUNK = 64_000;

/** A value of more characters has an entry in the index, and is read in runs of about this size. */
const RUN = 32_000;

/** Deeper values are found only when asked for, since each level reads its part of the text again. */
const DEEPEST_INDEXED = 8;

/** Some whole parts in a row: the number of the first, and where they start and end in the text. */
type Run = [first: number, start: number, end: number];

/** A list of items, an object of members, or a text of characters. */
export interface Container {
  kind: 'list' | 'object' | 'text';
  total: number;
  runs: Run[];
}

/** What stands under a result's handle. Stored, so a change needs a new `paging` number. */
interface Index {
  paging: 1;
  about: About;
  chunks: string[];
  /** By path. */
  containers: Record<string, Container>;
}

/** What a reader must know of a result besides its text. */
export interface About {
  /** The tool that a view must offer for the result to be read through it. */
  tool?: string;
  /** What is read if no path is given. */
  mainPath: string;
  pageChars: number;
}

/** An item or a member, with its value as JSON. */
export interface Part {
  /** Its number in a list, or its name. */
  step: number | string;
  json: string;
}

/** Keeps the JSON text of a list, an object or a text, and gives its handle. */
export async function store(json: string, about: About, context: ToolContext, forMs: number) {
  // Without a prototype, since a path may be `__proto__`.
  const containers = Object.create(null) as Index['containers'];
  (function note({ start, end }: Span, path: Path): void {
    const large: [Span, number | string][] = [];
    containers[pathText(path)] = containerOf(json.slice(start, end), start, large)!;
    if (path.length < DEEPEST_INDEXED)
      for (const [part, step] of large) note(part, [...path, step]);
  })({ start: 0, end: json.length }, []);

  const chunks: string[] = [];
  // One at a time: a long result must not take every connection of the journal's pool.
  for (let at = 0; at < json.length; at += CHUNK) {
    // It is kept as JSON, since a chunk may end in half a character.
    chunks.push(await context.keep(JSON.stringify(json.slice(at, at + CHUNK)), { forMs }));
  }
  const index: Index = { paging: 1, about, chunks, containers };
  return context.keep(JSON.stringify(index), { forMs });
}

/** `json` lies at `base` in the whole text. Adds its large parts to `large`. Nothing for a scalar. */
function containerOf(json: string, base: number, large?: [Span, number | string][]) {
  if (json[0] === '"') return textContainerOf(json, base);
  if (json[0] !== '[' && json[0] !== '{') return undefined;
  const container: Container = { kind: json[0] === '[' ? 'list' : 'object', total: 0, runs: [] };
  for (const { key, from, start, end } of partsOf(json)) {
    const run = container.runs.at(-1);
    if (run && base + end - run[1] <= RUN) run[2] = base + end;
    else container.runs.push([container.total, base + from!, base + end]);
    if (end - start > RUN && '[{"'.includes(json[start]!)) {
      const step = key === undefined ? container.total : (JSON.parse(key) as string);
      large?.push([{ start: base + start, end: base + end }, step]);
    }
    container.total++;
  }
  return container;
}

/** A run of a text ends between escapes, so that it can be read by itself. */
function textContainerOf(json: string, base: number): Container {
  const container: Container = { kind: 'text', total: 0, runs: [] };
  for (let at = 1; at < json.length - 1;) {
    const [first, start] = [container.total, at];
    for (; at < Math.min(start + RUN, json.length - 1); container.total++) {
      at += json[at] !== '\\' ? 1 : json[at + 1] === 'u' ? 6 : 2;
    }
    container.runs.push([first, base + start, base + at]);
  }
  return container;
}

const GONE =
  'There is no result under that handle. It may have expired. Call the tool that gave it again, ' +
  'unless that would change something twice.';

export class StoredResult {
  /** The chunks of the last slice. No more are kept, so that a search through a long result does not hold all of it. */
  #loaded = new Map<number, string>();

  private constructor(
    private readonly index: Index,
    private readonly context: ToolContext,
  ) {}

  /** Says the same of a handle that is wrong, expired, another's, or of a tool that is not offered. */
  static async open(handle: string, context: ToolContext, offers: (tool: string) => boolean) {
    const text = await context.kept(handle.trim());
    const index = text?.startsWith('{"paging":1,') ? (JSON.parse(text) as Index) : undefined;
    const tool = index?.about.tool;
    if (!index || (tool !== undefined && !offers(tool))) throw new ToolError(GONE);
    return new StoredResult(index, context);
  }

  get about(): About {
    return this.index.about;
  }

  /** Throws a `ToolError` that says what there is, if `path` leads nowhere or to a scalar. */
  async container(path: Path): Promise<Container> {
    const { containers } = this.index;
    let container = containers.$!;
    for (let length = 1; length <= path.length; length++) {
      const way = path.slice(0, length);
      const key = pathText(way);
      container = Object.hasOwn(containers, key)
        ? containers[key]!
        : await this.#find(container, way);
    }
    return container;
  }

  /** Looks in `holder` for the last step of a path that has no entry in the index. */
  async #find(holder: Container, path: Path): Promise<Container> {
    const [above, step] = [path.slice(0, -1), path.at(-1)!];
    const names: string[] = [];
    const from = holder.kind === 'list' ? Number(step) : 0;
    if (holder.kind !== 'text' && Number.isInteger(from)) {
      for await (const part of this.parts(holder, from)) {
        if (names.length < 30) names.push(`${part.step}`);
        if (`${part.step}` !== `${step}`) continue;
        const container = containerOf(part.json, part.start);
        if (container) return container;
        throw new ToolError(`${pathText(path)} is no list, object or text. It is ${part.json}.`);
      }
    }
    const has = {
      list: `is a list of ${holder.total} items`,
      object: `has ${names.join(', ')}${holder.total > names.length ? ' and more' : ''}`,
      text: 'is a text',
    };
    throw new ToolError(`There is no ${pathText(path)}. ${pathText(above)} ${has[holder.kind]}.`);
  }

  /** The items or members from number `from` on. */
  async *parts({ kind, runs }: Container, from: number): AsyncGenerator<Part & { start: number }> {
    for (const [first, start, end] of runsFrom(runs, from)) {
      const raw = await this.#slice(start, end);
      const json = kind === 'list' ? `[${raw}]` : `{${raw}}`;
      let number = first;
      for (const part of partsOf(json)) {
        const step = part.key === undefined ? number : (JSON.parse(part.key) as string);
        if (number++ < from) continue;
        yield { step, json: json.slice(part.start, part.end), start: start + part.start - 1 };
      }
    }
  }

  /** Up to `length` characters of a text. */
  async text({ runs }: Container, from: number, length: number): Promise<string> {
    let text = '';
    for (const [first, start, end] of runsFrom(runs, from)) {
      if (text.length >= length) break;
      const run = JSON.parse(`"${await this.#slice(start, end)}"`) as string;
      text += run.slice(Math.max(from - first, 0));
    }
    return text.slice(0, length);
  }

  async #slice(start: number, end: number): Promise<string> {
    const first = Math.floor(start / CHUNK);
    const loaded = new Map<number, string>();
    for (let number = first; number * CHUNK < end; number++) {
      loaded.set(number, this.#loaded.get(number) ?? (await this.#chunk(number)));
    }
    this.#loaded = loaded;
    return [...loaded.values()].join('').slice(start - first * CHUNK, end - first * CHUNK);
  }

  async #chunk(number: number): Promise<string> {
    const kept = await this.context.kept(this.index.chunks[number]!);
    if (kept === undefined) throw new ToolError(GONE);
    return JSON.parse(kept) as string;
  }
}

/** The run that holds part number `from`, and all after it. */
function runsFrom(runs: Run[], from: number): Run[] {
  const holding = runs.findLastIndex(([first]) => first <= from);
  return runs.slice(Math.max(holding, 0));
}
