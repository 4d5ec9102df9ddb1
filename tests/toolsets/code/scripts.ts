import { defineTool, Dispatcher, ToolError, ToolRegistry } from 'toolbind';
import { withCode } from 'toolbind/code';
import { ABOUT } from '../../support/tools';

// Jest cannot require an ES module, so Node's own loader gets the sandbox.
jest.mock('run', () =>
  require('node:vm')
    .runInThisContext('process.getBuiltinModule("module")')
    .createRequire(__filename)('run'),
);

export { withCode };

const input = { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] };

export const tool = (name, run, options = {}) =>
  defineTool({ name, description: ABOUT, input, run, ...options });

/** A view with `find` (a read), `mail`, `refund` (needs approval), `fail`, and `tools`. */
export function scripted({ tools = [], script: limits, ...options } = {}) {
  const ran = [];
  const noted = (name) => (args) => (ran.push(`${name} ${args.id}`), args);
  const registry = ToolRegistry.of(
    tool('find', noted('find'), { parallel: true }),
    tool('mail', noted('mail')),
    tool('refund', noted('refund'), { approval: true }),
    tool('fail', () => Promise.reject(new ToolError('It is closed.'))),
    ...tools,
  );
  const view = withCode(new Dispatcher({ registry, ...options }), limits);
  const run = async (code, more) => (await view.dispatch([callOf(code)], more))[0];
  return { view, registry, ran, run };
}

export const callOf = (code) => ({ id: 's', name: 'run_code', arguments: { code } });

export const key = { idempotencyKey: 'k' };

export const yesTo = ({ approval }) => ({ ...key, decisions: { [approval.id]: true } });
