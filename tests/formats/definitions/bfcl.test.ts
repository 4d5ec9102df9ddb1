import { Dispatcher, ToolDefinitionError, ToolRegistry } from 'toolbind';
import { describeWithCorpus, readCorpus } from '../../support/corpus';
import { sent, tool } from './schemas';

describeWithCorpus("the 1,385 schemas of BFCL's tools", () => {
  it.each([
    ['openaiChat', false, 0],
    ['openaiChat', true, 13],
    ['anthropic', false, 0],
    ['anthropic', true, 13],
    ['bedrock', true, 13],
    ['gemini', false, 0],
  ])("pass %s's rules (strict: %p), but for %i refused with a reason", (name, strict, refused) => {
    const tools = readCorpus('bfcl.jsonl').flatMap((entry) => entry.tools);
    const reasons = [];
    for (const { parameters } of tools) {
      try {
        sent(name, parameters, { strict });
      } catch (error) {
        if (!(error instanceof ToolDefinitionError)) throw error;
        reasons.push(error.message);
      }
    }
    expect(tools).toHaveLength(1385);
    expect(reasons).toHaveLength(refused);
  });
});

/** The value as a strict model writes it: with null for every property that it leaves out. */
function withNulls(schema, value) {
  if (Array.isArray(value)) return value.map((item) => withNulls(schema.items, item));
  if (!schema.properties || value === null) return value;
  const declared = Object.entries(schema.properties).map(([key, property]) => [
    key,
    key in value ? withNulls(property, value[key]) : null,
  ]);
  return { ...value, ...Object.fromEntries(declared) };
}

describeWithCorpus("BFCL's valid calls, as OpenAI's strict mode would write them", () => {
  it('reach their tools with the original arguments', async () => {
    let count = 0;
    for (const { tools, calls } of readCorpus('bfcl.jsonl')) {
      for (const call of calls.filter(({ valid }) => valid)) {
        const { parameters } = tools.find(({ name }) => name === call.name);
        let strict;
        try {
          strict = sent('openaiChat', parameters, { strict: true });
        } catch {
          continue; // The refusals are counted above.
        }
        const registry = ToolRegistry.of();
        registry.register(tool(parameters), (args) => args);
        const calls = [{ name: 'ship', arguments: withNulls(strict, call.arguments) }];
        const [result] = await new Dispatcher({ registry }).dispatch(calls);
        expect(result.value).toEqual(call.arguments);
        count += 1;
      }
    }
    expect(count).toBe(1606);
  });
});
