import { tool } from './scripts';
import { Dispatcher, formats, ToolInfo, ToolRegistry } from 'toolbind';
import { withCode } from 'toolbind/code';
import { withSearch } from 'toolbind/search';
import ts from 'typescript';
import { describeWithCorpus, readCorpus } from '../../support/corpus';

function declarationsIn(view) {
  const { description } = view.registry.get('run_code');
  return description.slice(description.indexOf('\n\n') + 2);
}
const declare = (...tools) =>
  declarationsIn(withCode(new Dispatcher({ registry: ToolRegistry.of(...tools) })));

/** What `tsc --strict` says of a source. */
function compile(source) {
  const options = { strict: true, noEmit: true, types: [], lib: ['lib.es2020.d.ts'] };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (name) => (name === 'script.ts' ? `${source}\nexport {};` : readFile(name));
  const program = ts.createProgram(['script.ts'], options, host);
  const file = program.getSourceFile('script.ts');
  const problems = [
    ...program.getSyntacticDiagnostics(file),
    ...program.getSemanticDiagnostics(file),
  ];
  return problems.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'));
}

const object = (properties, more) => ({ type: 'object', properties, ...more });

it('state descriptions, rules and output types, and keep text inside its comment', () => {
  const input = object(
    {
      cents: { type: 'integer', minimum: 1, description: 'How much. */ evil(): void; /*' },
      speed: { enum: ['slow', 'fast'], default: 'slow' },
    },
    { required: ['cents'] },
  );
  const output = object({ ids: { type: 'array', items: { type: ['string', 'null'] } } });
  expect(
    declare(
      tool('pay-out', () => {}, { description: 'Pays out\nmoney. **// x', input, output }),
      tool('brief', () => {}, {
        description: 'Sums up an order.',
        input: object({}),
        output,
        toModel: String,
      }),
    ).split('\n'),
  ).toEqual([
    'declare const tools: {',
    '  /** Sums up an order. */ brief(): Promise<string>;',
    '  /** Pays out money. **\\// x */ "pay-out"(args: { /** How much. *\\/ evil(): void; /* @integer @minimum 1 */ cents: number; /** @default "slow" */ speed?: "slow" | "fast" }): Promise<{ ids?: (string | null)[] }>;',
    '};',
  ]);
});

it('accept right calls and refuse wrong ones', () => {
  const node = object({
    kids: { type: 'array', items: { $ref: '#/$defs/Node' } },
    n: { type: 'number' },
  });
  const input = object(
    {
      tree: { $ref: '#/$defs/Node' },
      pair: {
        type: 'array',
        prefixItems: [{ type: 'string' }, { type: 'number' }],
        items: false,
        minItems: 2,
      },
      scores: { type: 'object', additionalProperties: { type: 'number' } },
      either: { anyOf: [{ type: 'boolean', description: 'A flag.' }, { const: 1 }] },
    },
    { $defs: { Node: node } },
  );
  const source = `${declare(
    tool('new', () => {}, { input }),
    tool('other', () => {}, { input }),
  )}
    tools.new();
    tools.new({ tree: { kids: [{ n: 1 }] }, pair: ['a', 1], scores: { a: 1 }, either: 1 });
    ${[
      '{ tree: { kids: [{ n: "1" }] } }',
      '{ pair: [1, 1] }',
      '{ scores: { a: "" } }',
      '{ either: 2 }',
    ]
      .map((args) => `// @ts-expect-error\ntools.new(${args});`)
      .join('\n')}`;
  expect(compile(source)).toEqual([]);
});

it('follow a registry that changes', () => {
  const registry = ToolRegistry.of();
  const view = withCode(new Dispatcher({ registry }));
  expect(declarationsIn(view)).not.toContain('late');
  registry.register(new ToolInfo('late', 'Comes after the view.'), () => {});
  expect(declarationsIn(view)).toContain('late(');
});

it('show only the kept tools under withSearch, and a script can call a found one', async () => {
  const registry = ToolRegistry.of(
    tool('kept', () => 1),
    tool('refund', () => 2),
  );
  const view = withCode(withSearch(new Dispatcher({ registry }), { keep: /kept/ }));
  const described = view.describe(formats.openaiResponses, { strict: true });
  expect(described.map(({ name }) => name)).toEqual(['call_tool', 'run_code', 'search_tools']);
  expect(declarationsIn(view).match(/\w+(?=\(args)/g)).toEqual(['kept']);

  const script = (code) => ({ name: 'run_code', arguments: { code } });
  const results = await view.dispatch([
    { name: 'search_tools', arguments: { query: 'refund' } },
    script('return (await tools.kept({ id: 1 })) + (await tools.refund({ id: 1 }))'),
    script('await tools.call_tool({ name: "run_code", arguments: { code: "" } })'),
  ]);
  expect(results.map(({ text }) => text)).toEqual([
    expect.stringContaining('"refund"'),
    '3',
    expect.stringContaining('cannot call itself'),
  ]);
});

describeWithCorpus('the tools of public MCP servers', () => {
  it('have declarations that compile', () => {
    const tools = readCorpus('mcp-tools.jsonl').map(({ tool }, at) => ({
      ...tool,
      name: `${tool.name.replace(/[^\w-]/g, '_').slice(0, 55)}_${at}`,
    }));
    const registry = ToolRegistry.of();
    for (const { name, description, inputSchema, outputSchema: output } of tools)
      registry.register(
        new ToolInfo(name, `A public tool. ${description}`, inputSchema, { output }),
        () => {},
      );
    const declarations = declarationsIn(withCode(new Dispatcher({ registry })));
    const uses = tools.map(({ name }) => `tools[${JSON.stringify(name)}];`);
    expect([tools.length, compile([declarations, ...uses].join('\n'))]).toEqual([705, []]);
  });
});
