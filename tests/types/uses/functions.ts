import { defineTool, registry, type ToolContext, ToolInfo, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { typeOf, type User } from './expect-type';

const input = z.object({ n: z.number() });
const output = z.object({ at: z.date() });
const name = 'tool';

ToolRegistry.of(
  defineTool({ name, input, parallel: true, run: ({ n }) => typeOf(n).is<number>(true) }),
  defineTool({ name, run: (_args, context: ToolContext<User>) => context.state.id }),
  defineTool({ name, input: { type: 'object' }, run: ({ n }) => typeOf(n).is<unknown>(true) }),
  defineTool({ name, input, run: async ({ n }) => ({ n }), toModel: ({ n }) => n.toFixed() }),
  defineTool({
    name,
    input,
    output,
    approval: ({ n }) => n > 1,
    preview: ({ n }) => n.toFixed(),
    lock: ({ n }, { conversationId }) => `${conversationId}:${n}`,
    toModel: ({ at }) => String(typeOf(at).is<Date>(true)),
    run: async ({ n }) => (n > 0 ? { at: new Date(n), more: 1 } : new Error('Too early.')),
  }),
);

// @ts-expect-error There is no `m`.
defineTool({ name, input, run: ({ m }) => m });
// @ts-expect-error An annotation cannot add one.
defineTool({ name, input, run: (args: { n: number; m: number }) => args.m });
// @ts-expect-error Without `input` there are no arguments.
defineTool({ name, run: ({ n }) => n });
// @ts-expect-error The result is not the output.
defineTool({ name, input, output, run: ({ n }) => ({ at: n }) });
// @ts-expect-error There is no `m`.
defineTool({ name, input, approval: ({ m }) => m > 1, run() {} });
// @ts-expect-error The model reads text or content.
defineTool({ name, run: () => 1, toModel: (n) => n });
// @ts-expect-error It needs a name.
defineTool({ input, run() {} });

const info = new ToolInfo(name, 'Does something.');
registry.register<{ n: number }>(info, ({ n }) => n, { approval: ({ n }) => n > 1 });
registry.register(info, () => ({}), { output, toModel: ({ at }) => at.toISOString() });
// @ts-expect-error `output` has no `n`.
registry.register(info, () => ({}), { output, toModel: ({ n }) => n });
