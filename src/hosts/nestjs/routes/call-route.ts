// Sends a call to its route, follows it through the checkpoints, and says how it ended.
import type { Server } from 'node:http';
import { BadRequestException, type ExecutionContext } from '@nestjs/common';
import { isObservable, tap } from 'rxjs';
import { Refusal, ToolDefinitionError, ToolError, UnknownOutcomeError } from '../../../core/errors';
import type { ToolContext } from '../../../core/tool-context';
import { ExecutionMode } from '../../../core/tool-info';
import { excerpt } from '../../../runtime/messages';
import { isThenable } from '../../../runtime/promises';
import type { Application, ToolbindOptions } from '../application';
import type { Handler, Owner } from '../owners';
import { allAgree, guardsOf, REFUSED, withoutCounting } from '../guards';
import { noRequest, RequestScope, scopeOf } from '../request-scope';
import { type Address, hostHeaders } from './address';
import { isRouteOf, visits } from './checkpoints';
import { exchange, type HttpResponse, inLowerCase, passedHeaders } from './exchange';
import { complaintOf, isAboutAttempt } from './read-response';
import type { RouteInput } from './route-parameters';
import {
  assertArrived,
  assertNotInverted,
  placeArguments,
  type QueryStyle,
  urlOf,
} from './write-request';

/** All that it takes to call one route. */
export interface Route {
  application: Application;
  controller: Owner;
  key: string;
  origin: string;
  address: Address;
  input: RouteInput;
  queryStyle(): QueryStyle;
  guards: Handler['guards'];
  /** The positions of the handler's `@Context` arguments. */
  contexts: readonly number[];
  headers: ToolbindOptions['headers'];
}

/** A call's arguments as JSON. */
type Arguments = Record<string, unknown>;

/** How a handler that was entered has ended. */
interface Ending {
  returned?: unknown;
  thrown?: unknown;
}

/** Sends a call as a request, and gives a successful response once the handler has really ended. */
export async function callRoute(
  route: Route,
  args: Arguments,
  context: ToolContext,
  enter: () => void,
  isInTransaction?: () => Promise<boolean>,
): Promise<{ response: HttpResponse; returned: unknown }> {
  const isWrite = context.tool.executionMode === ExecutionMode.Sequential;
  const ending: Ending = {};
  let handling: Promise<unknown> | undefined;
  let isAnswered = false;
  let givenUp: { error: unknown } | undefined;
  const giveUp = (error: unknown) => {
    givenUp = { error };
    throw calledOff();
  };
  const runHandler = (given: unknown[], handle: (given: unknown[]) => unknown) => {
    // The handler is not entered after the response, which a timeout interceptor may send during a
    // pipe.
    if (isAnswered) throw calledOff();
    try {
      assertNotInverted(route.input, args, given, route.origin);
      enter();
    } catch (error) {
      giveUp(error);
    }
    handling = Promise.resolve();
    for (const index of route.contexts) given[index] = context;
    const value = observe(() => handle(given), ending);
    if (value instanceof Promise) handling = value.catch(() => {});
    return value;
  };
  const answer = await send(route, args, context, {
    atGuards: () => true,
    atHandler(given, handle) {
      if (!isInTransaction) return runHandler(given, handle);
      return assertJoined(route, isInTransaction).then(() => runHandler(given, handle), giveUp);
    },
    // A write that has begun keeps its connection: only the response shows when an Observable ends.
    mayHangUp: () => !(isWrite && handling),
  }).catch(async (cause: unknown) => {
    isAnswered = true;
    await handling;
    if (!handling || !isWrite) throw cause;
    throw new UnknownOutcomeError('The tool ran, but its answer was lost.', { cause });
  });
  isAnswered = true;
  if (givenUp) throw givenUp.error;
  await handling;

  const { response } = answer!;
  const failure = handling ? failureInside(response, ending, isWrite) : failureBefore(answer!);
  if (failure) throw failure;
  // A cache answers without the handler, and only Nest learns the value of a lazy query.
  const isSeen = handling && !isThenable(ending.returned);
  return { response, returned: isSeen ? ending.returned : answer!.value };
}

/** Throws unless the handler is in the call's transaction, which a new async context would hide. */
async function assertJoined({ origin }: Route, isInTransaction: () => Promise<boolean>) {
  if (await isInTransaction()) return;
  throw new ToolDefinitionError(
    `${origin} is transactional, but its handler would run outside the call's transaction. ` +
      'Middleware, a guard or an interceptor has replaced the async context or the transaction. ' +
      'With nestjs-cls, mount its middleware: ClsModule.forRoot({ middleware: { mount: true } }).',
  );
}

/**
 * Ends a request before its handler. Interceptors can then release a transaction, and Nest logs no
 * 4xx.
 */
const calledOff = () => new BadRequestException('The call was given up before its handler.');

/** Runs a handler, and notes how it ends. Nest still gets its value or its exception. */
function observe(handle: () => unknown, ending: Ending): unknown {
  const next = (value: unknown) => (ending.returned = value);
  const error = (thrown: unknown) => (ending.thrown = thrown);
  const rethrow = (thrown: unknown) => {
    throw error(thrown);
  };
  const follow = (value: unknown) =>
    isObservable(value) ? value.pipe(tap({ next, error })) : next(value);
  try {
    const value = handle();
    // Only a real promise is followed, since a query builder runs again for each `then`.
    return value instanceof Promise ? value.then(follow, rethrow) : follow(value);
  } catch (thrown) {
    return rethrow(thrown);
  }
}

/** What went wrong in a call whose handler was entered, if anything did. */
function failureInside(response: HttpResponse, { thrown }: Ending, isWrite: boolean) {
  const { status } = response;
  if (thrown instanceof UnknownOutcomeError) return thrown;
  // toolbind's own errors stand, although Nest answers them with a 500 unless a filter knows them.
  if (status >= 500 && (thrown instanceof ToolError || thrown instanceof Refusal)) return thrown;
  // A 408 is what a timeout interceptor answers while the handler goes on.
  if (isWrite && (status >= 500 || status === 408)) {
    const message = status === 408 ? 'The route timed out.' : MASKED;
    return new UnknownOutcomeError(message, { cause: causeOf(response, thrown) });
  }
  return status < 300 ? undefined : refusalOf(response, 'The call ran', false, thrown);
}

/**
 * What kept a call from its handler. Nothing if an interceptor, such as a cache, answered with
 * success.
 */
function failureBefore({ response, stage }: Answer): Refusal | undefined {
  const { status } = response;
  if (status < 300) {
    // An exception filter may send a guard's refusal with a status of success.
    return stage === 'guards' ? new Refusal('denied', REFUSED) : undefined;
  }
  // A guard's other 4xx refuses this caller too: it may hide another user's record behind a 404.
  if (stage === 'guards' && status !== 403 && !isAboutAttempt(status)) {
    return new Refusal('tool_error', complaintOf(response), { isOfCaller: true });
  }
  return refusalOf(response, 'The call did not run', isAboutAttempt(status));
}

const MASKED = 'The tool failed with an internal error.';

function refusalOf(response: HttpResponse, upshot: string, retryable: boolean, thrown?: unknown) {
  const { status } = response;
  if (status >= 500) {
    return new Refusal('internal_error', MASKED, { cause: causeOf(response, thrown), retryable });
  }
  if (status < 400) {
    const message = `${upshot}, and was answered with a redirect (${status}).`;
    return new Refusal('tool_error', message, { retryable });
  }
  const code = status === 401 || status === 403 ? 'denied' : 'tool_error';
  return new Refusal(code, complaintOf(response, thrown), { retryable });
}

const causeOf = ({ status, body }: HttpResponse, cause: unknown) =>
  new Error(`The route answered ${status}: ${excerpt(body.toString(), 1000)}`, { cause });

/**
 * Sends a call's request as far as the route's guards. Throws what the call would, if they refuse.
 */
export async function askGuards(
  route: Route,
  args: Arguments,
  context: ToolContext,
): Promise<void> {
  const { guards, controller, application } = route;
  const answer = await send(route, args, context, {
    async atGuards(nest, stop) {
      const scope = new RequestScope(nest.getArgByIndex(0));
      const all = guardsOf(guards, controller.wrapper.host, scope, application.config);
      return (await allAgree(all, withoutCounting(nest))) && stop();
    },
    atHandler: (_given, _handle, stop) => stop(),
    mayHangUp: () => true,
  });
  if (answer) throw failureBefore(answer)!;
}

/** Ends a request where it is, without a response. With an `error`, the call fails with that. */
type Stop = (failure?: { error: unknown }) => Promise<never>;

/**
 * What to do at the checkpoints, once a request has reached its own route with its values intact.
 */
interface Handlers {
  atGuards(context: ExecutionContext, stop: Stop): boolean | Promise<boolean>;
  atHandler(args: unknown[], handle: (args: unknown[]) => unknown, stop: Stop): unknown;
  /** Whether an abort closes the connection. */
  mayHangUp(): boolean;
}

/** A response, and the last part of the application that its request reached. */
interface Answer {
  response: HttpResponse;
  stage: 'middleware' | 'guards' | 'interceptors';
  /** What the interceptors gave Nest to send. */
  value?: unknown;
}

/**
 * Gives the answer of the route, or of middleware that refuses. Nothing if `handlers` stop the
 * request.
 */
async function send(
  route: Route,
  args: Arguments,
  context: ToolContext,
  handlers: Handlers,
): Promise<Answer | undefined> {
  const server = serverOf(route);
  const sent = placeArguments(route.input, args);
  const body = JSON.stringify(sent.body) as string | undefined;
  const message = {
    method: route.address.method,
    path: urlOf(route.address, sent, route.queryStyle()),
    headers: await headersOf(route, body, context),
    body,
  };
  const { signal } = context;
  signal.throwIfAborted();
  const { socket, response, close } = exchange(server, message, scopeOf(context).peer);

  let stage = 'middleware' as Answer['stage'];
  let value: unknown;
  let stopped: { failure?: { error: unknown } } | undefined;
  // Its promise never settles, since an exception would reach filters and logs as the route's
  // failure.
  const stop: Stop = (failure) => {
    stopped = { failure };
    close();
    return new Promise(() => {});
  };
  visits.set(socket, {
    atGuards(nest) {
      if (!isRouteOf(nest, route.controller.type, route.key)) return stop({ error: wrongRoute() });
      try {
        assertArrived(nest.getArgByIndex(0), sent, route.origin);
      } catch (error) {
        return stop({ error });
      }
      stage = 'guards';
      return handlers.atGuards(nest, stop);
    },
    pastGuards: () => void (stage = 'interceptors'),
    pastInterceptors: (given) => void (value = given),
    atHandler: (given, handle) => handlers.atHandler(given, handle, stop),
  });

  const hangUp = () => handlers.mayHangUp() && close();
  signal.addEventListener('abort', hangUp);
  const received = await response
    .catch((error: unknown) => {
      if (!stopped) throw signal.aborted ? signal.reason : error;
      if (stopped.failure) throw stopped.failure.error;
      return undefined;
    })
    .finally(() => signal.removeEventListener('abort', hangUp));
  if (!received) return undefined;

  // A success from middleware is refused: it may be a static file, or a route that Nest does not
  // know.
  if (stage === 'middleware' && received.status < 300) throw wrongRoute();
  const { hosts } = route.address;
  // Under Fastify, Nest 10 answers another host with a 500 in these words.
  const isNotFound = () => received.status === 404 || received.body.includes('filtering on host');
  if (stage === 'middleware' && hosts.length > 0 && isNotFound()) {
    throw new ToolDefinitionError(
      `${route.origin} is served on ${hosts.join(' or ')}, and was not found on the host ` +
        `${message.headers.host}. Give the host with ToolbindModule's "headers" option.`,
    );
  }
  return { response: received, stage, value };
}

const wrongRoute = () =>
  new Refusal(
    'invalid_arguments',
    "These arguments lead to something other than this tool's route, which did not run.",
  );

async function headersOf(route: Route, body: string | undefined, context: ToolContext) {
  const { address, headers: choose = (passed) => passed } = route;
  const { request } = scopeOf(context);
  if (!request) throw noRequest(`"${context.tool.name}" is a route`);
  const chosen = inLowerCase(await choose(passedHeaders(request), context));
  return inLowerCase({
    accept: 'application/json',
    ...chosen,
    ...hostHeaders(address, chosen),
    ...address.headers,
    'content-type': body && 'application/json',
    'content-length': body && String(Buffer.byteLength(body)),
  });
}

function serverOf({ application, origin }: Route): Server {
  const server = application.http.httpAdapter?.getHttpServer() as Server | undefined;
  if (server) return server;
  throw new ToolDefinitionError(
    `${origin} is a route, and this application has no HTTP server. Make it with ` +
      'NestFactory.create() and call init(). It need not listen.',
  );
}
