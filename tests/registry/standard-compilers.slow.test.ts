import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { root, userProject } from '../support/user-project';

const PROGRAM = `
import { Dispatcher, Parallel, Tool, type ToolContext, ToolRegistry } from 'toolbind';
import { z } from 'zod';

const input = z.object({ cents: z.number() });
const output = z.object({ by: z.string() });
type Input = z.output<typeof input>;

class Payments {
  @Tool({ description: 'Refunds an order.', input, output, approval: ({ cents }) => cents > 50 })
  refund({ cents }: Input, context: ToolContext<string>) {
    return { by: context.state, cents };
  }

  @Parallel()
  @Tool({ description: 'Gives the fee.', input })
  static fee({ cents }: Input) {
    return cents / 10;
  }
}

@Parallel()
class Quotes {
  @Tool({ description: 'Gives a quote.', input })
  quote({ cents }: Input) {
    return cents;
  }
}
class MorePayments extends Payments {}

export class Wrong {
  // @ts-expect-error The method disagrees with its input.
  @Tool({ description: 'Is never called.', input })
  wrong(_input: { cents: string }) {}
}

const registry = ToolRegistry.of(MorePayments, new Quotes());
console.log(registry.toolInfos().map((info) => info.name + ' ' + info.executionMode).join());
const calls = ['refund', 'fee', 'quote'].map((name) => ({ name, arguments: { cents: 20 } }));
const results = await new Dispatcher({ registry }).dispatch(calls, { state: 'Ada' });
console.log(results.map(({ text }) => text).join());
try {
  console.log(new Dispatcher().registry.toolInfos().length + ' global tools');
} catch (error) {
  console.log((error as Error).message);
}
`;
const RAN = 'fee parallel,quote parallel,refund sequential\n{"by":"Ada"},2,20\n';
const REFUSED = expect.stringMatching(/standard decorator.*ToolRegistry\.of\(YourClass\)/);

let project;
beforeAll(() => {
  project = userProject({ packages: ['zod'], manifest: { type: 'module' } });
  project.write({ 'main.ts': PROGRAM });
});
afterAll(() => project.remove());

const node = (...args) => project.output(process.execPath, args);
const tsx = () => project.output(join(root, 'node_modules/.bin/tsx'), ['main.ts']);

describe('a class with only @Tool({ input })', () => {
  it.each(['typescript', 'typescript7'])('runs in a project from tsc --init of %s', (compiler) => {
    const tsc = join(root, 'node_modules', compiler, 'bin/tsc');
    rmSync(join(project.folder, 'tsconfig.json'), { force: true });
    node(tsc, '--init');
    node(tsc, '--noEmit');
    // Its target is esnext, for which tsc leaves decorators as they are, and Node has none.
    node(tsc, '--target', 'es2022');
    for (const output of [tsx(), node('main.js')]) {
      expect([output.slice(0, RAN.length), output]).toEqual([RAN, REFUSED]);
    }
  });

  it('runs under tsx with experimental decorators, in the global registry too', () => {
    project.write({ 'tsconfig.json': { compilerOptions: { experimentalDecorators: true } } });
    expect(tsx()).toBe(`${RAN}4 global tools\n`);
  });
});
