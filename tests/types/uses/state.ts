import { Dispatcher, type DispatcherOptions, formats, type Middleware } from 'toolbind';
import { typeOf, type User } from './expect-type';

const forAnyState: Middleware = (_call, _context, next) => next();
const forNumbers: Middleware<number> = (_call, _context, next) => next();
const dispatcher = new Dispatcher<User>({
  resolve: (_type, { state }) => typeOf(state).is<User>(true),
  authorize: (_call, { state }) => typeOf(state).is<User>(true),
  approve: (_call, { state }) => typeOf(state).is<User>(true),
  mapError: (_error, { state }) => state.id,
  middleware: [forAnyState, (_call, { state }, next) => typeOf(state).is<User>(true) && next()],
});
const view = dispatcher
  .filter(() => true)
  .with({ authorize: (_call, { state }) => typeOf(state).is<User>(true) });
void view.dispatch([], { state: { id: 'a' }, resolve: (_type, { state }) => state.id });
new Dispatcher({ authorize: (_call, { state }) => typeOf(state).is<unknown>(true) });

export const plain: Dispatcher = dispatcher;
export const plainOptions: DispatcherOptions = { middleware: [forAnyState] };
dispatcher.sharesOrderWith(view);

// @ts-expect-error The state is a user.
void dispatcher.dispatch([], { state: 1 });
// @ts-expect-error In a view too.
void view.respond(formats.xml, '', { state: 1 });
// @ts-expect-error And when a call is inspected.
void view.inspect({ id: '1', name: 'a', arguments: {} }, { state: 1 });
// @ts-expect-error A user has no role.
new Dispatcher<User>({ authorize: (_call, { state }) => state.role });
// @ts-expect-error The middleware is for another state.
dispatcher.with({ middleware: forNumbers });
// @ts-expect-error It is not a dispatcher for another state.
export const other: Dispatcher<number> = dispatcher;
