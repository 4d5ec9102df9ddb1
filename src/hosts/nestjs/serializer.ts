// Nest runs a ClassSerializerInterceptor only on a route's response. Here it is also applied to the
// other values that leave a tool, so that none of them has a field that HTTP hides.
import { inspect, types } from 'node:util';
import {
  ClassSerializerInterceptor,
  HttpException,
  type NestInterceptor,
  type Type,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { defer, lastValueFrom } from 'rxjs';
import { Refusal } from '../../core/errors';
import { ToolContent } from '../../core/tool-content';
import type { Progress, ToolContext } from '../../core/tool-context';
import { isRecord } from '../../json/json-schema';
import { readOutput } from '../../registry/output';
import type { Tool } from '../../registry/tool';
import { isDtoClass } from '../../registry/types/named-type';
import { finalValue, toPlain } from '../../results';
import type { Application } from './application';
import { type Enhancer, interceptorsOf, nameOf, typeOf } from './enhancers';
import { classOf, type Handler, merged, type Owner } from './owners';
import { contextOf } from './guards';
import { scopeOf } from './request-scope';
import { Withheld, withoutHiddenFields } from './routes/hidden-fields';
import { isAboutAttempt, isClientError, jsonBodyOf, messageIn } from './routes/read-response';

const SERIALIZE_OPTIONS = 'class_serializer:options';

export const isSerializer = (enhancer: Enhancer) =>
  typeOf(enhancer) === ClassSerializerInterceptor ||
  typeOf(enhancer)?.prototype instanceof ClassSerializerInterceptor;

/** A serializer's name for a contract, with the options that it was constructed with. */
function withOptions(serializer: Enhancer): string {
  const { defaultOptions = {} } = serializer as { defaultOptions?: object };
  const options = inspect(defaultOptions, { breakLength: Infinity, compact: true, sorted: true });
  return options === '{}' ? nameOf(serializer) : `${nameOf(serializer)} ${options}`;
}

/** Calls `give`, and gives its value as the serializers would send it. */
type Serialize = (give: () => Promise<unknown>) => Promise<unknown>;

/** The application's serializers, as they apply to one tool. */
export class ToolSerializer {
  /** What `@SerializeOptions` says for the tool. */
  readonly #options: { type?: unknown } | undefined;
  /** The class of the tool's `output`, or of its items. */
  readonly #outputClass: Type | undefined;
  /** The results that a serializer has made of the `output` class. */
  readonly #outputs = new WeakSet<object>();

  constructor(
    private readonly handler: Handler,
    private readonly owner: Owner,
    private readonly application: Application,
    output: unknown,
  ) {
    this.#options = (Reflect.getMetadata(SERIALIZE_OPTIONS, handler.method) ??
      Reflect.getMetadata(SERIALIZE_OPTIONS, handler.type)) as object | undefined;
    const item: unknown = [output].flat()[0];
    this.#outputClass = isDtoClass(item) ? (item as Type) : undefined;
  }

  /**
   * `tool`, with the serializer on its preview, its progress and its result from `reconcile`. The
   * model reads a 4xx from its `preview` or `ask`, which run behind the guards and call its
   * service.
   */
  cover(tool: Tool): Tool {
    const { info, read, preview, ask, reconcile, checkOutput, toModel } = tool;
    const covered: { -readonly [Key in keyof Tool]: Tool[Key] } = { ...tool };
    covered.contract = { ...tool.contract, serializers: this.#applied().map(withOptions) };
    if (toModel) covered.toModel = (value) => (value instanceof Withheld ? value : toModel(value));
    // `read` is the first of a tool's members to get the call's context.
    covered.read = (raw, limits, context) => {
      if (context && this.#stated().length > 0) confineProgress(context);
      return read(raw, limits, context);
    };
    const refuse = (context: ToolContext) => async (error: unknown) => {
      if (!isClientError(error)) throw error;
      const retryable = isAboutAttempt(error.getStatus());
      throw new Refusal('tool_error', await this.messageOf(error, context), { retryable });
    };
    if (ask) {
      covered.ask = (service, args, context) => ask(service, args, context).catch(refuse(context));
    }
    if (preview) {
      covered.preview = async (service, args, context) => {
        const value = await preview(service, args, context).then(finalValue).catch(refuse(context));
        return this.#stated().length > 0 ? this.#inside(value, toPlain(value), context) : value;
      };
    }
    if (reconcile) {
      covered.reconcile = async (service, args, context) => {
        const found = await reconcile(service, args, context);
        if (typeof found === 'string') return found;
        return { result: await this.asResponse(() => found.result, context) };
      };
    }
    if (checkOutput && this.#outputClass) {
      // `checkOutput` would apply the class's decorators again, without the serializer's groups.
      const bySchema = readOutput(info.output, info.name).checkOutput!;
      covered.checkOutput = (value, limits) =>
        (this.#outputs.has(value as object) ? bySchema : checkOutput)(value, limits);
    }
    return covered;
  }

  /** What `give` gives, serialized as a route's response would be. */
  async asResponse(give: () => unknown, context: ToolContext): Promise<unknown> {
    const serialize = await this.#serializeWith(this.handler.method, context);
    let returned: unknown;
    const value = await serialize(async () => (returned = await finalValue(give())));
    // The model reads the message of a returned error. Thrown, a 5xx is masked.
    if (returned instanceof HttpException) throw returned;
    if (value === returned || returned instanceof Error || returned instanceof ToolContent)
      return returned;
    return this.#noteOutput(returned, value);
  }

  /**
   * Gives `body`, which Nest itself has made of what a route `returned`. A serializer has the last
   * word on it. Without one, it loses what the returned classes hide.
   */
  fromRoute(returned: unknown, body: unknown, inputs: readonly unknown[]): unknown {
    if (this.#applied().length > 0) return this.#noteOutput(returned, body);
    try {
      return withoutHiddenFields(body, returned, inputs);
    } catch (problem) {
      return new Withheld(problem);
    }
  }

  /** What the model reads of a 4xx exception, whose body may hold an entity. */
  async messageOf(error: HttpException, context: ToolContext): Promise<string> {
    const body = await this.#inside(error.getResponse(), jsonBodyOf(error), context);
    return messageIn(body, error.getStatus());
  }

  /**
   * `json`, which was made of `value`, with each class instance in it reduced to the fields that
   * both toolbind and the serializer show. Plain objects stay, which `excludeAll` would empty.
   */
  async #inside(value: unknown, json: unknown, context: ToolContext): Promise<unknown> {
    // class-transformer overflows the stack on a cycle, unless it is told to look for one.
    const withCheck = () => {};
    const options = { ...this.#options, enableCircularCheck: true };
    Reflect.defineMetadata(SERIALIZE_OPTIONS, options, withCheck);
    const serialize = await this.#serializeWith(merged([this.handler.method, withCheck]), context);
    return mapInstances(value, json, async (instance) =>
      sharedBy(toPlain(instance), toPlain(await serialize(() => Promise.resolve(instance)))),
    );
  }

  #noteOutput(returned: unknown, value: unknown): unknown {
    const type = this.#outputClass;
    if (!type || !isObject(value)) return value;
    if (this.#options?.type === type || [returned].flat().every((item) => item instanceof type))
      this.#outputs.add(value);
    return value;
  }

  /** The serializers among the tool's interceptors, outermost first. */
  #applied(): Enhancer[] {
    return interceptorsOf(this.handler, this.application).filter(isSerializer);
  }

  /** As `#applied`, where `@SerializeOptions` alone implies Nest's own serializer. */
  #stated(): Enhancer[] {
    const stated = this.#applied();
    const isImplied = stated.length === 0 && this.#options;
    return isImplied ? [new ClassSerializerInterceptor(new Reflector())] : stated;
  }

  /** The serializers read their options from the metadata of `method`. */
  async #serializeWith(method: object, context: ToolContext): Promise<Serialize> {
    const scope = scopeOf(context);
    const nest = contextOf([scope.request, scope.response], this.handler.type, method);
    let serialize: Serialize = (give) => give();
    for (const enhancer of this.#stated().reverse()) {
      const serializer = (
        typeof enhancer === 'function'
          ? await scope.enhancerOf(enhancer as Type, this.owner.wrapper.host!)
          : enhancer
      ) as NestInterceptor & { defaultOptions?: object };
      // Nest's own without options is left out: toolbind applies the same decorators to every
      // value.
      const isPlain =
        typeOf(serializer) === ClassSerializerInterceptor &&
        Object.keys(serializer.defaultOptions ?? {}).length === 0;
      if (isPlain && !this.#options) continue;
      const inner = serialize;
      serialize = async (give) =>
        lastValueFrom(await serializer.intercept(nest, { handle: () => defer(() => inner(give)) }));
    }
    return serialize;
  }
}

/**
 * Makes `context.progress` send only the three fields of `Progress`, since an entity may be given
 * as the update. A serializer cannot shape it: that is async, and progress is sent at once.
 */
function confineProgress(context: ToolContext): void {
  if (Object.hasOwn(context, 'progress')) return;
  const send = context.progress;
  const value = (update: Progress) => {
    const fields = (['progress', 'total', 'message'] as const)
      .map((key) => [key, update[key]])
      .filter(([, field]) => !isObject(field));
    send(Object.fromEntries(fields) as Progress);
  };
  Object.defineProperty(context, 'progress', { value });
}

type Members = Record<string, unknown>;

const isObject = (value: unknown): value is Members => typeof value === 'object' && value !== null;

/**
 * `json` with what `change` gives in the place of each class instance of `value`. The walk follows
 * `json`, so it ends where that has a text: at a cycle, a date or a decimal.
 */
async function mapInstances(
  value: unknown,
  json: unknown,
  change: (instance: object) => Promise<unknown>,
): Promise<unknown> {
  if (!isObject(value) || !isObject(json) || value instanceof Error) return json;
  const isCollection = Array.isArray(value) || types.isSet(value) || types.isMap(value);
  if (!isCollection && (classOf(value)?.name ?? 'Object') !== 'Object') return change(value);

  const { toJSON } = value;
  const source: unknown = typeof toJSON === 'function' ? toJSON.call(value) : value;
  if (source !== value && isObject(source) && source.toJSON !== toJSON)
    return mapInstances(source, json, change);
  const members = membersOf(source, json);
  const entries: [string, unknown][] = [];
  for (const [key, member] of Object.entries(json))
    entries.push([key, await mapInstances(members[key], member, change)]);
  return Array.isArray(json) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** The members of `value`, under the keys that they have in its `json`. */
function membersOf(value: unknown, json: object): Members {
  if (Array.isArray(json)) return Object(Array.from(value as Iterable<unknown>)) as Members;
  return (
    types.isMap(value) ? Object.fromEntries(value as Map<string, unknown>) : value
  ) as Members;
}

/** The part of toolbind's JSON for an instance that the serializer's JSON has too. */
function sharedBy(ours: unknown, theirs: unknown): unknown {
  // A serializer ignores `toJSON`, and so makes an object of a decimal or an id that we give as
  // text.
  if (!isObject(ours)) return ours === theirs || isObject(theirs) ? ours : undefined;
  if (Array.isArray(ours) && Array.isArray(theirs))
    return ours.slice(0, theirs.length).map((item, at) => sharedBy(item, theirs[at]) ?? null);
  if (!isRecord(ours) || !isRecord(theirs)) return undefined;
  const shared = Object.keys(ours).map((key) => [key, sharedBy(ours[key], theirs[key])] as const);
  return Object.fromEntries(shared.filter(([, member]) => member !== undefined));
}
