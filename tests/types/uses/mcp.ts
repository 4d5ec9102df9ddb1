import type { IncomingMessage, ServerResponse } from 'node:http';
import { Dispatcher } from 'toolbind';
import { type Caller, createHttpHandler, type HttpOptions, serveStdio } from 'toolbind/mcp';
import { typeOf, type User } from './expect-type';

const dispatcher = new Dispatcher<User>();
void serveStdio(dispatcher, {
  state: { id: 'a' },
  resolve: (_type, { state }) => typeOf(state).is<User>(true),
});
createHttpHandler(dispatcher, {
  authenticate: () => Promise.resolve({ conversationId: 'a', state: { id: 'a' } }),
});

// Without a type for the state, any will do.
const caller: Caller = { conversationId: 'a', state: 1 };
const options: HttpOptions = { authenticate: () => caller };
createHttpHandler(new Dispatcher(), options);
createHttpHandler<IncomingMessage, ServerResponse>(dispatcher, options);

// @ts-expect-error The state is a user.
void serveStdio(dispatcher, { state: 1 });
// @ts-expect-error Over HTTP too.
createHttpHandler(dispatcher, { authenticate: () => ({ conversationId: 'a', state: 1 }) });
