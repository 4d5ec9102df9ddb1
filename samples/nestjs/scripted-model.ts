import { randomUUID } from 'node:crypto';

/** Stands where a model's SDK would. It takes the message for a product code, and calls each tool. */
export async function scriptedModel(sku: string, tools: { function: { name: string } }[]) {
  const script = { addItem: { sku, quantity: 2 }, waivePrice: { sku }, showBasket: {} };
  const tool_calls = Object.entries(script)
    .filter(([name]) => tools.some((tool) => tool.function.name === name))
    .map(([name, input]) => ({
      id: `call_${randomUUID()}`,
      type: 'function',
      function: { name, arguments: JSON.stringify(input) },
    }));
  const message = { role: 'assistant', tool_calls };
  return { id: randomUUID(), choices: [{ finish_reason: 'tool_calls', message }] };
}
