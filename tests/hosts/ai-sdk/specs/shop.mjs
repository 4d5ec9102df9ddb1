import { Dispatcher, ExecutionMode, ToolInfo, ToolRegistry } from 'toolbind';
import { SCHEMA } from './host-contract.mjs';

export const QUESTION = { message: 'Which size?', schema: { type: 'string', enum: ['S', 'M'] } };

/** Tools with every kind of pause. `ran` lists each entry of one, and `order.total` is previewed. */
export function shop(options) {
  const ran = [];
  const order = { total: 20 };
  const registry = ToolRegistry.of();
  const behaviours = {
    note: {},
    pay: { approval: true },
    refund: { approval: true, preview: () => ({ ...order }) },
    pick: { ask: () => QUESTION },
    buy: { ask: () => QUESTION, approval: true },
    scan: { external: true },
    wipe: { external: true, approval: true },
  };
  for (const [name, behaviour] of Object.entries(behaviours)) {
    const executionMode = ExecutionMode.Sequential;
    const run = ({ n }, { answer }) => `run ${ran.push([name, n, answer].join(' ').trim())}`;
    registry.register(
      new ToolInfo(name, `Does ${name}.`, SCHEMA, { executionMode }),
      run,
      behaviour,
    );
  }
  const errors = [];
  const onError = (error) => errors.push(error.message);
  return { ran, order, errors, dispatcher: new Dispatcher({ registry, onError, ...options }) };
}

/** A call as a server makes it that counts ids from zero in each reply. */
export const first = (name, n = 1) => ({ id: 'call_0', name, args: { n } });
export const second = (name, n = 2) => ({ id: 'call_1', name, args: { n } });
