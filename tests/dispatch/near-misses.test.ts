import { Dispatcher, ToolRegistry } from 'toolbind';

const registry = ToolRegistry.of();
let warn;
beforeEach(() => (warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {})));
afterEach(() => warn.mockRestore());
const warnings = () => warn.mock.calls.map(([message]) => message);

it.each([
  ['idempotencykey', 'idempotencyKey'],
  ['conversation_id', 'conversationId'],
  ['decision', 'decisions'],
  ['Signal', 'signal'],
])('warns once of the dispatch option %s', async (given, meant) => {
  const dispatcher = new Dispatcher({ registry });
  for (let n = 0; n < 2; n++) await dispatcher.dispatch([], { [given]: 'x' });
  expect(warnings()).toEqual([
    `dispatch() has no option "${given}", and ignores it. Did you mean "${meant}"?`,
  ]);
});

it("warns of a dispatcher's misspelt option", () => {
  new Dispatcher({ registry, midleware: [], timeout: 5 });
  expect(warnings()).toEqual([
    expect.stringContaining('Did you mean "middleware"?'),
    expect.stringContaining('Did you mean "timeoutMs"?'),
  ]);
});

it("leaves a program's other keys alone", async () => {
  const options = { user: 'ann', status: 1, conversationId: 'c', conversation: {} };
  await new Dispatcher({ registry, logger: console }).dispatch([], options);
  expect(warnings()).toEqual([]);
});
