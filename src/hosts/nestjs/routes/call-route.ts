import type { Server } from 'node:http';
import type { ExecutionContext } from '@nestjs/common';
import { Refusal, ToolDefinitionError } from '../../../core/errors';
import type { ToolContext } from '../../../core/tool-context';
import { ExecutionMode } from '../../../core/tool-info';
import { UNKNOWN_OUTCOME } from '../../../core/tool-result';
import { excerpt } from '../../../runtime/messages';
import type { Application, ToolbindOptions } from '../application';
import type { Handler, ToolProvider } from '../find-providers';
import { allAgree, guardsOf, withoutCounting } from '../guards';
import { messageIn } from '../outcomes';
import { noRequest, RequestScope, scopeOf } from '../request-scope';
import type { Address } from './address';
import { isRouteOf, visits } from './checkpoints';
import { exchange, type HttpResponse, inLowerCase, passedHeaders } from './exchange';
import type { RouteParameter } from './route-parameters';
import { writeRequest } from './write-request';

/** All that it takes to call one route. */
export interface Route {
  application: Application;
  controller: ToolProvider;
  key: string;
  address: Address;
  parameters: readonly RouteParameter[];
  guards: Handler['guards'];
  /** The positions of the handler's `@Context` arguments. */
  contexts: readonly number[];
  headers: ToolbindOptions['headers'];
}

/** Sends a call as a request, and gives the response's value once the handler has really ended. */
export async function callRoute(
  route: Route,
  args: unknown,
  context: ToolContext,
  enter: () => void,
): Promise<unknown> {
  const isWrite = context.tool.executionMode === ExecutionMode.Sequential;
  let handling: Promise<unknown> | undefined;
  let isAnswered = false;
  let givenUp: { error: unknown } | undefined;
  const response = await send(route, args, context, {
    atGuards: () => true,
    atHandler(given, handle, stop) {
      // An interceptor with a timeout of its own may answer while a pipe is still at work.
      if (isAnswered) return stop();
      try {
        enter();
      } catch (error) {
        givenUp = { error };
        return stop();
      }
      handling = Promise.resolve();
      for (const index of route.contexts) given[index] = context;
      const value = handle(given);
      // Not any thenable: a query builder runs again for each `then`.
      if (value instanceof Promise) handling = value.catch(() => {});
      return value;
    },
    // Only its response shows that a write which returns an Observable has ended.
    mayHangUp: () => !(isWrite && handling),
  }).catch(async (cause: unknown) => {
    isAnswered = true;
    await handling;
    if (!handling || !isWrite) throw cause;
    const message = `The tool ran, but its answer was lost. ${UNKNOWN_OUTCOME}`;
    throw new Refusal('internal_error', message, { cause });
  });
  isAnswered = true;
  if (givenUp) throw givenUp.error;
  await handling;
  return readResponse(response!, handling !== undefined);
}

/** Sends a call's request as far as the route's guards. Throws what the call would, if they refuse. */
export async function askGuards(route: Route, args: unknown, context: ToolContext): Promise<void> {
  const { guards, controller, application } = route;
  const response = await send(route, args, context, {
    async atGuards(nest, stop) {
      const scope = new RequestScope(nest.getArgByIndex(0));
      const all = guardsOf(guards, controller.wrapper.host, scope, application.config);
      return (await allAgree(all, withoutCounting(nest))) && stop();
    },
    atHandler: (_given, _handle, stop) => stop(),
    mayHangUp: () => true,
  });
  if (!response) return;
  readResponse(response, false);
  // An exception filter may send a refusal with a status of success.
  throw new Refusal('denied', 'The user may not make this call. It did not run.');
}

/** Ends a request where it is, without a response. */
type Stop = () => Promise<never>;

/** A `Visit` of the right route. */
interface Errand {
  atGuards(context: ExecutionContext, stop: Stop): boolean | Promise<boolean>;
  atHandler(args: unknown[], handle: (args: unknown[]) => unknown, stop: Stop): unknown;
  /** Whether an abort closes the connection. */
  mayHangUp(): boolean;
}

/** Gives the response of the route, or of middleware that refuses. Nothing if the errand stops. */
async function send(
  route: Route,
  args: unknown,
  context: ToolContext,
  errand: Errand,
): Promise<HttpResponse | undefined> {
  const message = await messageOf(route, args, context);
  const { signal } = context;
  signal.throwIfAborted();
  const { socket, response, close } = exchange(serverOf(route), message, scopeOf(context).peer);
  let hasArrived = false;
  let isStopped = false;
  // An exception would reach filters and logs as a failure of the route, so this never settles.
  const stop: Stop = () => {
    isStopped = true;
    close();
    return new Promise(() => {});
  };
  visits.set(socket, {
    atHandler: (given, handle) => errand.atHandler(given, handle, stop),
    atGuards(nest) {
      hasArrived = isRouteOf(nest, route.controller.type, route.key);
      return hasArrived ? errand.atGuards(nest, stop) : stop();
    },
  });

  const hangUp = () => errand.mayHangUp() && close();
  signal.addEventListener('abort', hangUp);
  const answer = await response
    .catch((error: unknown) => {
      if (isStopped) return undefined;
      throw signal.aborted ? signal.reason : error;
    })
    .finally(() => signal.removeEventListener('abort', hangUp));

  // Middleware may refuse. But its success may be a static file, or a route that Nest does not know.
  if (hasArrived || (answer && answer.status >= 300)) return answer;
  throw new Refusal(
    'invalid_arguments',
    "These arguments lead to something other than this tool's route, which did not run.",
  );
}

async function messageOf(route: Route, args: unknown, context: ToolContext) {
  const { address, parameters, headers: choose = (passed) => passed } = route;
  const { request } = scopeOf(context);
  if (!request) throw noRequest(`"${context.tool.name}" is a route`);
  const { path, body } = writeRequest(address, parameters, args as Record<string, unknown>);
  const headers = inLowerCase({
    accept: 'application/json',
    ...inLowerCase(await choose(passedHeaders(request), context)),
    ...address.headers,
    'content-type': body && 'application/json',
    'content-length': body && String(Buffer.byteLength(body)),
  });
  return { method: address.method, path, headers, body };
}

function serverOf({ application, controller, key }: Route): Server {
  const server = application.http.httpAdapter?.getHttpServer() as Server | undefined;
  if (server) return server;
  throw new ToolDefinitionError(
    `${controller.type.name}.${key} is a route, and this application has no HTTP server. Make it ` +
      'with NestFactory.create() and call init(). It need not listen.',
  );
}

/** The value of a 2xx response. Throws what the model is to read of any other. */
function readResponse(response: HttpResponse, hasRun: boolean): unknown {
  const { status, body } = response;
  if (status >= 500) {
    const cause = new Error(`The route answered ${status}: ${excerpt(body.toString(), 1000)}`);
    throw new Refusal('internal_error', 'The tool failed with an internal error.', { cause });
  }
  if (status >= 400) {
    const code = status === 401 || status === 403 ? 'denied' : 'tool_error';
    throw new Refusal(code, messageIn(valueOf(response), status), { retryable: status === 429 });
  }
  if (status >= 300) {
    const upshot = hasRun ? 'The call ran' : 'The call did not run';
    throw new Refusal('tool_error', `${upshot}, and was answered with a redirect (${status}).`);
  }
  return valueOf(response);
}

function valueOf({ headers, body }: HttpResponse): unknown {
  if (body.length === 0) return undefined;
  const type = headers['content-type'] ?? 'text/plain';
  if (/^[^;]*[/+]json\s*(;|$)/i.test(type)) return JSON.parse(body.toString());
  if (/^text\/|^[^;]*[/+]xml\s*(;|$)/i.test(type)) return body.toString();
  return `The answer is ${body.length} bytes of ${type}, which cannot be shown.`;
}
