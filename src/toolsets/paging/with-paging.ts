import {
  fixedSet,
  limitText,
  failure,
  mapEntry,
  quote,
  splitNotes,
  type Tool,
  type ToolEntry,
  type ToolSet,
  VIEW_TOOL,
  wasCut,
  wrongArgument,
} from '../../extend';
import {
  defineTool,
  Dispatcher,
  ExecutionMode,
  type Middleware,
  type ToolContext,
  ToolInfo,
  ToolRegistry,
  type ToolResult,
} from '../../index';
import { firstAnswer, jsonOf, outlineOf, type PageRequest, READ_RESULT, readPage } from './pages';
import { store, StoredResult } from './stored-result';

/** Options of `withPaging`. */
export interface PagingOptions {
  /** A longer result is paged, and no page is longer. A tool's `maxResultChars` overrides it. Default: 12,000. */
  pageChars?: number;
  /** A longer result is not kept, and gets `limit_exceeded`. Default: 5,000,000. */
  maxChars?: number;
  /** How long a result can be read. Default: one hour. */
  expiresInMs?: number;
}

const DEFAULTS: Required<PagingOptions> = {
  pageChars: 12_000,
  maxChars: 5_000_000,
  expiresInMs: 3_600_000,
};

/** Room for a handle, the words around it, and something to read. */
const SMALLEST_PAGE = 1_000;

/**
 * A view in which a long result becomes its outline, its first items and a handle. It also
 * describes `read_result`, with which the model searches and reads the rest.
 *
 * @example withPaging(dispatcher, { pageChars: 12_000 }).describe(formats.anthropic)
 */
export function withPaging<View extends Dispatcher>(
  dispatcher: View,
  options: PagingOptions = {},
): View {
  if (!(dispatcher instanceof Dispatcher)) {
    throw wrongArgument('withPaging() needs a Dispatcher', dispatcher);
  }
  const pager = new Pager(dispatcher, settingsOf(options));
  const view = dispatcher.wrap((tools) => {
    const uncut = ToolRegistry.over({
      list: (options) => tools.list(options).map(pager.uncut),
      find(name) {
        const entry = tools.find(name);
        return entry && pager.uncut(entry);
      },
    });
    const withReader = (isStrict?: boolean) =>
      ToolRegistry.of(uncut, ToolRegistry.over(fixedSet([readerOver(tools, isStrict)])));
    const [open, strict] = [withReader(), withReader(true)];
    return {
      list: (options) => (options?.strict ? strict : open).list(options),
      find: (name) => open.find(name),
    };
  });
  // It goes around all other middleware, so that a later view can redact a result before it is kept.
  const middleware = Object.assign(pager.middleware, {
    isOutermost: true,
    hidesNothing: true,
  } as const);
  return view.with({ middleware }) as View;
}

function settingsOf(options: PagingOptions): Required<PagingOptions> {
  const settings = { ...DEFAULTS };
  for (const [name, value] of Object.entries(options) as [keyof PagingOptions, number][]) {
    if (!Object.hasOwn(DEFAULTS, name)) {
      const known = Object.keys(DEFAULTS).join(', ');
      throw new TypeError(`withPaging() has no option ${quote(name)}. It has ${known}.`);
    }
    if (value === undefined) continue;
    const least = name === 'expiresInMs' ? 1 : SMALLEST_PAGE;
    if (!Number.isSafeInteger(value) || value < least) {
      throw new RangeError(`withPaging(): ${name} must be a whole number of at least ${least}.`);
    }
    settings[name] = value;
  }
  return settings;
}

/** The calls that a pager has taken on. Of several around one call, the outermost does. */
const taken = new WeakSet<ToolContext>();

/** A view's own read, such as `search_tools` or `read_result`. These keep their answers short. */
const isViewRead = ({ tags, executionMode }: ToolInfo) =>
  tags.includes(VIEW_TOOL) && executionMode === ExecutionMode.Parallel;

/** Lifts the tools' limits on their results, and pages a long result in its middleware instead. */
class Pager {
  readonly #uncut = new WeakMap<Tool, Tool>();
  readonly #ownLimits = new WeakMap<ToolInfo, number>();

  constructor(
    private readonly dispatcher: Dispatcher,
    private readonly settings: Required<PagingOptions>,
  ) {}

  /** The same tool, whose result reaches the middleware whole. */
  readonly uncut = (entry: ToolEntry): ToolEntry =>
    mapEntry(entry, (tool) => {
      if (isViewRead(tool.info) || tool.external) return tool;
      if (!this.#uncut.has(tool)) {
        if (tool.maxResultChars) this.#ownLimits.set(tool.info, tool.maxResultChars);
        // A page is a short form of the output, so an MCP client must not be promised the whole.
        const isPromised = tool.checkOutput && !tool.toModel;
        const same = (value: unknown) => value;
        const shortForm = isPromised && { toModel: same, toStep: same };
        this.#uncut.set(tool, {
          ...tool,
          ...shortForm,
          maxResultChars: this.settings.maxChars,
          maxLateResultChars: tool.maxLateResultChars ?? this.#limitOf(tool.info),
        });
      }
      return this.#uncut.get(tool)!;
    });

  readonly middleware: Middleware = async (call, context, next) => {
    // A step, such as a call in a script, gets the whole value. So does a worker's caller.
    const isForCode = call.via !== undefined || call.isStep;
    if (isForCode || isViewRead(context.tool) || taken.has(context)) return next();
    taken.add(context);
    try {
      return await this.#paged(await next(), context);
    } finally {
      taken.delete(context);
    }
  };

  /** The length past which a tool's result is paged. */
  #limitOf(tool: ToolInfo): number {
    const general = Math.min(this.settings.pageChars, this.dispatcher.limits.maxResultChars);
    return this.#ownLimits.get(tool) ?? general;
  }

  async #paged(result: ToolResult, context: ToolContext): Promise<ToolResult> {
    const { maxChars, expiresInMs } = this.settings;
    const { limits } = this.dispatcher;
    const limit = this.#limitOf(context.tool);
    const { id, name, text } = result;
    const isTooLong = result.status === 'ok' && wasCut(text, maxChars);
    if (text.length <= limit && !isTooLong) return result;
    const cutTo = (maxResultChars: number) => limitText(text, { ...limits, maxResultChars });
    if (result.status === 'error') return failure(id, name, result.error.code, cutTo(limit));

    const pageChars = Math.max(limit, SMALLEST_PAGE);
    if (isTooLong) {
      const refusal = `The tool ran, but its result is longer than ${maxChars} characters, which is too long to keep. Ask for less. It starts:`;
      return failure(id, name, 'limit_exceeded', `${refusal}\n${cutTo(pageChars / 2)}`);
    }
    try {
      const { notes, rest } = splitNotes(text);
      const json = jsonOf(rest);
      const outline = outlineOf(json, pageChars / 8);
      const tool = context.tool.tags.includes(VIEW_TOOL) ? undefined : context.tool.name;
      const about = { tool, mainPath: outline[0]!.path, pageChars };
      const handle = await store(json, about, context, expiresInMs);
      return withText(result, [...notes, firstAnswer(json, outline, handle, pageChars)].join('\n'));
    } catch (error) {
      // The tool has run, so the model gets as much as it would without paging.
      this.dispatcher.reportError(error, { id, name });
      return withText(result, cutTo(limit));
    }
  }
}

/** Images and other parts without text stay beside the new text. */
function withText(result: ToolResult, text: string): ToolResult {
  if (result.status !== 'ok' || !result.content) return { ...result, text };
  const { content, ...rest } = result;
  const others = content.filter(
    (part) => part.type !== 'text' && !(part.type === 'resource' && 'text' in part.resource),
  );
  return {
    ...rest,
    text,
    ...(others.length > 0 && { content: [{ type: 'text', text }, ...others] }),
  };
}

const DESCRIPTION =
  'Reads more of a long result, by the handle that came with it. It does not run that tool again. ' +
  'Use where and fields to get just what you need.';

const WHERE =
  'Only the items whose fields match, such as {"status": "late", "customer.id": [7, 8], "cents": ' +
  '{"gte": 500}}. Also gt, lt, lte, not and contains. Put a number of over 15 digits in quotes.';

const parametersWith = (where: object) => ({
  type: 'object',
  properties: {
    handle: { type: 'string' },
    path: {
      type: 'string',
      description: 'A list, object or text in it, such as orders[3].lines. Default: the largest.',
    },
    where,
    fields: {
      type: 'array',
      items: { type: 'string' },
      description: 'The fields to show. Default: all.',
    },
    offset: {
      type: 'integer',
      minimum: 0,
      description: 'Where to start: the "next" of the page before.',
    },
    limit: { type: 'integer', minimum: 1, description: 'The most items. Default: as many as fit.' },
  },
  required: ['handle'],
  additionalProperties: false,
});

/** All views share this declaration, so its schema is compiled once and not for each request. */
const declared = defineTool({
  name: READ_RESULT,
  description: DESCRIPTION,
  tags: [VIEW_TOOL],
  parallel: true,
  // A page keeps to the size that its result was given.
  maxResultChars: Infinity,
  input: parametersWith({ type: 'object', description: WHERE, additionalProperties: true }),
  run() {},
});

/** `read_result`, for the results of these tools. */
function readerOver(tools: ToolSet, isStrict = false): ToolEntry {
  return mapEntry(declared, (tool) => ({
    ...tool,
    // Strict modes have no open objects, so there `where` travels as text.
    info: isStrict
      ? new ToolInfo(
          READ_RESULT,
          DESCRIPTION,
          parametersWith({ type: 'string', description: `${WHERE} As JSON.` }),
          tool.info,
        )
      : tool.info,
    async invoke(_service, args, context, enter) {
      enter();
      const request = args as PageRequest & { handle: string };
      const offers = (name: string) => tools.find(name) !== undefined;
      return readPage(await StoredResult.open(request.handle, context, offers), request);
    },
  }));
}
