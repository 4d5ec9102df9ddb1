import { Dispatcher, Param, Tool, ToolInfo, ToolRegistry } from 'toolbind';
import { xml } from '../../../src/formats/xml';
import { describeWithCorpus, readCorpus } from '../../support/corpus';
import { block, escape, invoke, nested } from './writing-calls';

class Notes {
  @Tool('Saves a note for later.')
  save(
    @Param('pinned', { type: Boolean, nullable: true }) pinned,
    @Param('zip', { type: String }) zip,
    @Param('views', { type: 'u64', optional: true }) views,
  ) {
    return { pinned, zip, views };
  }
}

describe('XML through a dispatcher', () => {
  const dispatcher = new Dispatcher({ registry: ToolRegistry.of(Notes) });
  const infos = ToolRegistry.of(Notes).toolInfos();
  const valid = invoke('<pinned>true</pinned><zip>01234</zip><views>18446744073709551615</views>');

  it('types each value by its schema', async () => {
    const [result] = await dispatcher.dispatch(xml.parse(valid, infos));
    expect(result.value).toEqual({ pinned: true, zip: '01234', views: 2n ** 64n - 1n });
  });

  it('names a sized number without repeating its range', () => {
    expect(dispatcher.describe(xml)).toMatch(/u64<\/type>\s*<optional>true<\/optional>\s*<\/param/);
  });

  it.each([
    ['was cut off', `<function_calls>${valid}${valid.slice(0, 60)}`],
    ['ends a call inside a value', block(valid.replace('</views>', '$&</parameters></invoke>$&'))],
  ])('runs nothing of a reply that %s, whole or streamed', async (_, text) => {
    for (const calls of [xml.parse(text, infos), xml.stream([...text], infos)]) {
      const results = await dispatcher.dispatch(calls);
      expect(results.map(({ error }) => error?.code)).toEqual(['truncated_call', 'truncated_call']);
    }
  });

  it('answers 20 MB of arguments with a short refusal', async () => {
    const text = invoke(`<pinned>true</pinned><zip>${'0'.repeat(20e6)}</zip>`);
    expect(await dispatcher.respond(xml, text)).toMatch(
      /<error>.{0,99}larger than.{0,99}<\/error>/,
    );
  });
});

const asText = (value) => (typeof value === 'string' ? value : JSON.stringify(value));
const each = (values, write) => Object.entries(values).map(write).join('\n');
const withAttributes = (write) => (name, values) =>
  `<invoke name="${name}">${each(values, ([k, v]) => `<parameter name="${k}">${write(v)}</parameter>`)}</invoke>`;

const STYLES = {
  'elements with JSON text': (name, values) =>
    invoke(
      each(values, ([k, v]) => `<${k}>${escape(asText(v))}</${k}>`),
      name,
    ),
  'nested elements': (name, values) => invoke(nested(values), name),
  'attributes with JSON text': withAttributes(asText),
  'attributes with nested elements': withAttributes((value) => nested(value, String)),
};

/** Whether the schema says what each value is, down to the given number of levels. */
function isTyped(value, schema, levels) {
  if (typeof value === 'string' && !schema?.type) return true;
  if (!schema?.type) return false;
  if (levels === 0 || typeof value !== 'object' || value === null) return true;
  return Object.entries(value).every(([key, child]) =>
    isTyped(child, Array.isArray(value) ? schema.items : schema.properties?.[key], levels - 1),
  );
}

describeWithCorpus("BFCL's valid calls", () => {
  let calls;

  beforeAll(() => {
    calls = readCorpus('bfcl.jsonl').flatMap((one) =>
      one.calls
        .filter((call) => call.valid)
        .map((call) => {
          const { description, parameters } = one.tools.find(({ name }) => name === call.name);
          const name = call.name.replaceAll('.', '_');
          const registry = ToolRegistry.of();
          registry.register(new ToolInfo(name, description, parameters), (values) => values);
          return { id: one.id, name, values: call.arguments, parameters, registry };
        }),
    );
  });

  const run = async ({ registry }, text) =>
    (await new Dispatcher({ registry }).dispatch(xml.parse(text, registry.toolInfos())))[0];

  it.each([
    ['elements with JSON text', 1, 1619],
    ['attributes with JSON text', 1, 1619],
    ['nested elements', Infinity, 1615],
    ['attributes with nested elements', Infinity, 1615],
  ])('reach their handler intact as %s, where typed', async (style, levels, count) => {
    const typed = calls.filter(({ values, parameters }) => isTyped(values, parameters, levels));
    for (const call of typed) {
      const { value, error } = await run(call, block(STYLES[style](call.name, call.values)));
      expect({ id: call.id, value, error }).toEqual({ id: call.id, value: call.values });
    }
    expect(typed.length).toBe(count);
  });

  it('all reach their handler intact as one JSON object', async () => {
    expect(calls).toHaveLength(1619);
    for (const call of calls) {
      const { value } = await run(call, invoke(escape(JSON.stringify(call.values)), call.name));
      expect(value).toEqual(call.values);
    }
  });
});
