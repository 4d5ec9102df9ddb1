import { Dispatcher, ExecutionMode, ToolInfo, ToolRegistry } from 'toolbind';

const ORDER = { type: 'object', properties: { order: { type: 'integer' } }, required: ['order'] };

const TOOLS = {
  findOrder: ['Looks an order up.', {}],
  cancelOrder: ['Cancels an order that has not shipped.', {}],
  refund: ['Pays money back to the customer.', { approval: true }],
} as const;

/** `ran` lists each entry of a tool. */
export function shop(options = {}) {
  const ran: string[] = [];
  const registry = ToolRegistry.of();
  for (const [name, [description, behaviour]] of Object.entries(TOOLS)) {
    const executionMode = name === 'findOrder' ? ExecutionMode.Parallel : ExecutionMode.Sequential;
    const info = new ToolInfo(name, description, ORDER, { executionMode });
    registry.register(info, ({ order }) => (ran.push(`${name} ${order}`), 'done'), behaviour);
  }
  return { ran, registry, dispatcher: new Dispatcher({ registry, ...options }) };
}

export const namesOf = (tools) => tools.map(({ name }) => name);
