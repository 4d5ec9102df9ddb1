import { ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT } from '../support/tools';
import { callsTo, outcomes, shop } from './journal/shop';

const names = { describe: (infos) => infos.map(({ name }) => name) };

/** Describes only `list` and a stand-in, `via`. */
const presenter = ({ all }) => ({
  described: ToolRegistry.of()
    .register(new ToolInfo('list', ABOUT), () => all.describe(names).join())
    .register(new ToolInfo('via', ABOUT), () => 'not unwrapped'),
  unwrap: (call) => (call.name === 'via' ? { ...call, ...call.arguments } : call),
});
const via = (name) => ({ id: name, name: 'via', arguments: { name, arguments: {} } });

it("describes a presenter's tools, and runs the others too", async () => {
  const view = shop().dispatcher.present(presenter);
  expect(view.describe(names)).toEqual(['list', 'via']);
  expect(outcomes(await view.dispatch(callsTo('list', 'note')))).toEqual(['ok', 'ok']);
});

it('shows hooks and events the real call, and answers under the name that was sent', async () => {
  const [authorize, onEvent] = [jest.fn(() => true), jest.fn()];
  const view = shop({ authorize, onEvent }).dispatcher.present(presenter);
  expect(await view.dispatch([via('note')])).toMatchObject([{ name: 'via', text: 'note done' }]);
  expect([...authorize.mock.calls, ...onEvent.mock.calls].map(([{ name }]) => name)).toEqual(
    Array(4).fill('note'),
  );
  expect((await view.inspect(via('refund'))).status).toBe('pending');
});

it('keeps from the presenter what a later filter hides', async () => {
  const view = shop().dispatcher.present(presenter).filter(/find/).with({});
  expect(await view.dispatch([{ name: 'list' }, via('note')])).toMatchObject([
    { text: 'find' },
    { error: { code: 'unknown_tool' } },
  ]);
});
