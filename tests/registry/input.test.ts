import { IsInt, IsOptional, IsString, ValidateIf } from 'class-validator';
import {
  Context,
  defineTool,
  Dispatcher,
  ExecutionMode,
  Param,
  Tool,
  ToolInfo,
  ToolRegistry,
} from 'toolbind';
import { z } from 'zod';

const description = 'Does what the test needs.';
const Refund = z.object({ cents: z.number(), note: z.string().optional() });

class RefundDto {
  @IsInt() cents: number;
  @IsOptional() @IsString() note?: string;
  amount?: number = undefined;
}

async function call(provider, args, options = {}) {
  const registry = ToolRegistry.of(provider);
  const errors = [];
  const onError = (error) => errors.push(error.message);
  const calls = [{ id: '1', name: registry.toolInfos()[0].name, arguments: args }];
  const dispatcher = new Dispatcher({ registry, onError, ...options });
  const [result] = await dispatcher.dispatch(calls, { state: 'Ada' });
  return { ...result, errors };
}

const infoOf = (provider) => ToolRegistry.of(provider).toolInfos()[0];

describe.each([
  ['zod', Refund],
  ['a DTO class', RefundDto],
])('an input given as %s', (_, input) => {
  it('reaches the method validated, with the context', async () => {
    class Payments {
      @Tool({ description, input })
      refund({ cents }, context) {
        return [cents, context.state];
      }
    }
    expect(infoOf(Payments).parameters.required).toEqual(['cents']);
    expect(await call(Payments, '{"cents":"5"}')).toMatchObject({ value: [5, 'Ada'] });
    expect(await call(Payments, {})).toMatchObject({ error: { code: 'invalid_arguments' } });
  });

  describe.each([
    ['approval', false],
    ['preview', 'Shown.'],
    ['ask', undefined],
    ['lock', 'key'],
  ])('with a hook for %s', (hook, gives) => {
    async function reading(key) {
      const run = jest.fn();
      const hooks = { approval: true, [hook]: async (args) => args[key] ?? gives };
      const tool = defineTool({ name: 'refund', description, input, run, ...hooks });
      return { ...(await call(tool, { cents: 900 }, { approve: () => true })), run };
    }

    it('does not run if the hook reads an undeclared argument', async () => {
      const { status, errors, run } = await reading('amount');
      expect(status).toBe('error');
      expect(errors).toEqual([expect.stringContaining(`"${hook}" reads the argument "amount"`)]);
      expect(run).not.toHaveBeenCalled();
    });

    it('runs if the hook reads a declared one that was left out', async () => {
      expect(await reading('note')).toMatchObject({ status: 'ok', errors: [] });
    });
  });
});

it('refuses @Param beside input, and an input that an import cycle left undefined', () => {
  class Both {
    @Tool({ description, input: Refund }) run(@Param('a') _a: string) {}
  }
  class ContextFirst {
    @Tool({ description, input: Refund }) run(@Context() _context) {}
  }
  class Cycle {
    @Tool({ description, input: undefined }) run() {}
  }
  expect(() => infoOf(Both)).toThrow(/Both.run: with "input", the method takes \(input, context/);
  expect(() => infoOf(ContextFirst)).toThrow(/takes \(input, context/);
  expect(() => infoOf(Cycle)).toThrow(/"input" is undefined \(is there an import cycle/);
});

describe('defineTool', () => {
  it("has a mode, tags, a title and hints, which stay out of a model's JSON", () => {
    const labels = { tags: ['a'], title: 'Ping', hints: { openWorld: true } };
    const { info } = defineTool({ name: 'ping', description, parallel: true, run() {}, ...labels });
    expect(info).toMatchObject({ ...labels, executionMode: 'parallel' });
    expect(Object.keys(info.toJSON())).toEqual(['name', 'description', 'parameters']);
    expect(defineTool({ name: 'ping', description, run() {} }).info.executionMode).toBe(
      'sequential',
    );
  });

  it("checks a client's result against the output", async () => {
    const tool = defineTool({ name: 'ask', description, external: true, output: Refund, run() {} });
    const approve = () => ({ result: { cents: 1, more: 2 } });
    expect(await call(tool, {}, { approve })).toMatchObject({ text: '{"cents":1}' });
  });

  it.each([
    [{ aproval: true }, /has no option "aproval"/],
    [{ hints: { readOnly: true } }, /hints has no option "readOnly"/],
    [{ parallel: 'false' }, /"parallel" must be true or false/],
    [{ toModel: 'short' }, /toModel must be a function/],
    [{ run: undefined }, /run must be a function/],
    [{ name: undefined }, /give it a "name"/],
    [{ input: z.string() }, /"type": "object"/],
  ])('refuses %j', (options, problem) => {
    expect(() => defineTool({ name: 'a', description, run() {}, ...options }).info).toThrow(
      problem,
    );
  });
});

describe('named parameters beside a whole one', () => {
  class Changes {
    @ValidateIf((changes) => changes.isChecked()) @IsInt() cents: number;
    @IsOptional() @IsString() note?: string;
    isChecked() {
      return true;
    }
  }

  describe.each([
    ['DTO', { type: Changes }, Changes],
    ['schema', { schema: Refund }, Object],
  ])('that is a %s', (_, whole, type) => {
    class Orders {
      @Tool({ description, approval: ({ id, cents }) => id === 'big' && cents > 5 })
      update(@Param('id') id: string, @Param(whole) changes) {
        return { id, changes };
      }
    }

    it('are one flat object for the model, and apart for the method', async () => {
      const { properties, required } = infoOf(Orders).parameters;
      expect(Object.keys(properties)).toEqual(['id', 'cents', 'note']);
      expect(required).toContain('id');
      const { value } = await call(Orders, { id: 'a', cents: '5' });
      expect(value).toEqual({ id: 'a', changes: { cents: 5 } });
      expect(value.changes.constructor.name).toBe(type.name);
    });

    it('report the problems of both parts at once', async () => {
      const { text } = await call(Orders, { Id: 'a', cents: 'many' });
      expect(text).toMatch(/^id: /m);
      expect(text).toMatch(/cents: /);
      expect(text).toMatch(/Id: unknown key. Did you mean "id"/);
    });

    it('are flat for hooks and middleware', async () => {
      const approve = jest.fn(() => true);
      const middleware = (seen, _context, next) => {
        seen.arguments.note = 'Added.';
        return next();
      };
      const { value } = await call(Orders, { id: 'big', cents: 9 }, { approve, middleware });
      expect(approve.mock.calls[0][0].approval.arguments).toEqual({ id: 'big', cents: 9 });
      expect(value.changes).toEqual({ cents: 9, note: 'Added.' });
    });
  });

  it('refuse a second whole parameter, and a schema that takes any names', () => {
    class Two {
      @Tool(description) run(@Param() _a: Changes, @Param() _b: RefundDto) {}
    }
    class Open {
      @Tool(description) run(@Param('id') _id: string, @Param({ schema: z.looseObject({}) }) _b) {}
    }
    expect(() => infoOf(Two)).toThrow(/argument 2: only one @Param can be without a name/);
    expect(() => infoOf(Open)).toThrow(/a schema that just lists its properties/);
  });
});

it('a copy of a ToolInfo keeps a Standard Schema as its parameters', async () => {
  const info = new ToolInfo(
    'refund',
    description,
    Refund.refine(({ cents }) => cents > 0),
  );
  const copy = info.clone().withExecutionMode(ExecutionMode.Parallel);
  const registry = ToolRegistry.of().register(copy, ({ cents }) => cents);
  expect(await call(registry, { cents: 1 })).toMatchObject({ value: 1 });
  expect(await call(registry, { cents: 0 })).toMatchObject({
    error: { code: 'invalid_arguments' },
  });
});
