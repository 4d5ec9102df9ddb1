import type { ExecutionContext } from '@nestjs/common';
import type { ValidatedCall } from '../../core/tool-call';
import { classEntries } from '../../registry/class-entries';
import type { Application } from './application';
import { type Handler, handlerOf } from './enhancers';
import { classOf, type ToolProvider } from './find-providers';
import { allAgree, type Asking, contextOf, guardsOf } from './guards';
import { readableError } from './outcomes';
import { noRequest, type RequestScope } from './request-scope';

/** A tool added with `register` has no class or method to carry metadata. */
class RegisteredTool {}
const REGISTERED: Handler = { type: RegisteredTool, method: function handler() {}, guards: [] };

/** Asks the guards of a tool that is not a route. Gives `true`, or the reason to refuse. */
export async function runGuards(
  call: ValidatedCall,
  provider: ToolProvider | undefined,
  scope: RequestScope,
  application: Application,
  ask: (context: ExecutionContext) => Asking,
): Promise<true | string> {
  try {
    const { type, method, guards } = provider
      ? await handlerIn(provider, call, scope, application)
      : REGISTERED;
    const all = guardsOf(guards, provider?.wrapper.host, scope, application.config);
    if (all.length > 0 && !scope.request) throw noRequest(`Guards apply to "${call.name}"`);
    const context = contextOf([scope.request, scope.response, undefined, call], type, method);
    return (
      (await allAgree(all, ask(context))) || 'The user may not make this call. It did not run.'
    );
  } catch (error) {
    const message = readableError(error);
    if (message === undefined) throw error;
    return message;
  }
}

/** As on a route, the instance comes first: a factory's may have guards of its own. */
async function handlerIn(
  { type, wrapper }: ToolProvider,
  { name }: ValidatedCall,
  scope: RequestScope,
  { unvalidated }: Application,
) {
  const entry = classEntries(type, unvalidated).find((candidate) => candidate.name === name)!;
  return handlerOf(entry.tool(), classOf(await scope.instanceOf(wrapper)));
}
