import { Dispatcher, ExecutionMode, ToolInfo, ToolRegistry } from 'toolbind';

const registry = ToolRegistry.of();
for (const name of ['echo', 'comment', 'au_cancel_order', 'uk_cancel_order', 'lock_door']) {
  registry.register(new ToolInfo(name, 'Changes something.', { type: 'object' }), () => name);
}
const read = new ToolInfo('find_order', 'Finds an order by its id.', { type: 'object' });
registry.register(read.withExecutionMode(ExecutionMode.Parallel), () => 'found');
const view = new Dispatcher({ registry }).filter(/^(?!uk_)/);
const answer = async (name) => (await view.dispatch([{ name }]))[0];

it.each(['echo<|channel|>commentary', 'echo<|end|>'])(
  '%s runs echo, and is answered by that name',
  async (name) => {
    expect(await answer(name)).toMatchObject({ status: 'ok', value: 'echo', name });
  },
);

it.each([
  'ech<|channel|>',
  '<|channel|>echo',
  'echo<|channel|>commentary to=functions.comment',
  'uk_cancel_order<|end|>',
])('%s runs nothing', async (name) => {
  expect((await answer(name)).error.code).toBe('unknown_tool');
});

it.each(['uk_cancel_order', 'nz_cancel_order', 'cancel_order', 'unlock_door', 'garage.lock_door'])(
  '%s gets no nudge towards another write',
  async (name) => {
    expect((await answer(name)).text).toContain(`named "${name}". The tools are`);
  },
);

it.each([
  ['auCancelOrder', 'au_cancel_order'],
  ['functions.lock_doors', 'lock_door'],
  ['fnd_order', 'find_order'],
])('%s is pointed to %s', async (name, meant) => {
  expect((await answer(name)).text).toContain(`Did you mean "${meant}"?`);
});
