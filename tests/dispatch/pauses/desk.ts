import { Dispatcher, ToolInfo, ToolRegistry } from 'toolbind';

const parameters = {
  type: 'object',
  properties: { cents: { type: 'integer', minimum: 1 }, size: { type: 'string' } },
};

export const SIZE = { message: 'Which size?', schema: { enum: ['S', 'L'] } };

/** A dispatcher with the tool `act`, declared with `behaviour`, and the plain write `note`. */
export function desk(behaviour, options = {}) {
  const [runs, errors] = [[], []];
  const run = (args, { answer }) => (
    runs.push(answer === undefined ? args : { ...args, answer }),
    'done'
  );
  const registry = ToolRegistry.of()
    .register(new ToolInfo('act', 'Acts on an order.', parameters), run, behaviour)
    .register(new ToolInfo('note', 'Writes a note down.'), () => 'noted');
  const dispatcher = new Dispatcher({
    registry,
    onError: (error) => errors.push(error),
    ...options,
  });
  const calls = [
    { id: 'a', name: 'act', arguments: { cents: 500 } },
    { id: 'n', name: 'note' },
  ];
  /** The results of an attempt, with this decision on `act` if one is given. */
  const attempt = (...decision) =>
    dispatcher.dispatch(calls, {
      idempotencyKey: 'k',
      decisions: decision.length > 0 ? { a: decision[0] } : undefined,
    });
  /** The result of `act` in such an attempt. */
  const act = async (...decision) => (await attempt(...decision))[0];
  return { dispatcher, calls, runs, errors, attempt, act };
}
