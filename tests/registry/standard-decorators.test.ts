// The tests are compiled with experimental decorators, so these classes are compiled on their own.
import { transformSync } from 'esbuild';
import { Dispatcher, Parallel, Tool, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { ABOUT } from '../support/tools';

/** Runs the source of a class named `Service` with standard decorators, and gives the class. */
function declare(source) {
  const { code } = transformSync(source, { loader: 'ts', target: 'es2022' });
  const tool = Tool({ description: ABOUT, input: z.object({ cents: z.number() }) });
  return new Function('tool', 'Parallel', `${code}\nreturn Service;`)(tool, Parallel);
}

describe('under standard decorators', () => {
  it('a method is a tool even if a class decorator puts a subclass in its place', async () => {
    const Service = declare(`
      const subclassed = (type) => class extends type {};
      @subclassed class Service {
        @tool refund({ cents }) { return cents; }
        @Parallel() @tool static fee({ cents }) { return cents / 10; }
      }`);
    const registry = ToolRegistry.of(Service);
    expect(registry.toolInfos()).toMatchObject([
      { name: 'fee', executionMode: 'parallel' },
      { name: 'refund', executionMode: 'sequential' },
    ]);
    const calls = ['fee', 'refund'].map((name) => ({ name, arguments: { cents: 20 } }));
    const results = await new Dispatcher({ registry }).dispatch(calls);
    expect(results.map(({ value }) => value)).toEqual([2, 20]);
  });

  it.each(['#refund() {}', 'refund = () => {}', '[Symbol.iterator]() {}'])(
    '%s is refused, with the fix',
    (member) => {
      expect(() => declare(`class Service { @tool ${member} }`)).toThrow(
        'needs a method with an ordinary name. Move it to one.',
      );
    },
  );
});
