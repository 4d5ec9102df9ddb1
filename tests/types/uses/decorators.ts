import { of } from 'rxjs';
import { Parallel, Param, Tool, type ToolContext, type ToolOptions } from 'toolbind';
import { z } from 'zod';
import { typeOf, type User } from './expect-type';

const Refund = z.object({ order: z.string(), cents: z.number().default(0) });
type Refund = z.output<typeof Refund>;
const Receipt = z.object({ id: z.string(), state: z.enum(['paid']), at: z.iso.datetime() });
const receipt = { id: 'a', state: 'paid', at: new Date(), more: 1 };
class RefundDto {
  cents!: number;
}

@Parallel()
export class Right {
  totalOf(order: string) {
    return order.length;
  }

  @Parallel()
  @Tool({
    input: Refund,
    output: Receipt,
    approval: ({ cents }) => typeOf(cents).is<number>(true),
    preview(this: Right, { order }) {
      return this.totalOf(order);
    },
    ask: (_args, context) => (typeOf(context.state).is<unknown>(true) ? undefined : undefined),
    lock: ({ order }, context: ToolContext<User>) => [order, context.state.id],
    toModel: ({ id }) => String(typeOf(id).is<string>(true)),
  })
  async everything(_input: Refund, _context: ToolContext<User>) {
    return receipt;
  }

  @Tool({ input: RefundDto, output: [RefundDto], toModel: (all) => `${all[0]?.cents}` })
  static dto(input: RefundDto) {
    return [input];
  }

  @Tool({ input: Refund })
  takesLess(_input: { order: string }) {}

  @Tool({ input: Refund, output: Receipt })
  observable() {
    return of(receipt);
  }

  @Tool({ input: Refund, output: { type: 'object' }, toModel: (value: { n: 1 }) => `${value.n}` })
  jsonSchema() {}

  @Tool({ output: Receipt, toModel: ({ id }) => id, title: 'Named', hints: { idempotent: true } })
  named(@Param('id') _id: string, @Param() _changes: RefundDto) {}
}

export class Wrong {
  // @ts-expect-error The argument has another type.
  @Tool({ input: Refund })
  otherType(_input: { cents: string }) {}

  // @ts-expect-error The method wants an argument that is not declared.
  @Tool({ input: RefundDto })
  wantsMore(_input: { cents: number; amount: number }) {}

  // @ts-expect-error The second argument is the context.
  @Tool({ input: Refund })
  noContext(_input: Refund, _user: User) {}

  // @ts-expect-error There is no third argument.
  @Tool({ input: Refund })
  third(_input: Refund, _context: ToolContext, _more: string) {}

  // @ts-expect-error The result lacks what `output` declares.
  @Tool({ input: Refund, output: Receipt })
  async otherResult() {
    return { id: 'a' };
  }

  // @ts-expect-error There is no `amount`.
  @Tool({ input: Refund, approval: ({ amount }) => amount > 50 })
  approval() {}

  // @ts-expect-error An annotation cannot add one.
  @Tool({ input: Refund, approval: (args: Refund & { amount: number }) => args.amount > 50 })
  annotated() {}

  // @ts-expect-error There is no `amount`.
  @Tool({ input: Refund, approval: true, preview: ({ amount }) => amount })
  preview() {}

  // @ts-expect-error A question needs a schema.
  @Tool({ input: Refund, ask: () => ({ message: 'Which?' }) })
  ask() {}

  // @ts-expect-error A key is text.
  @Tool({ input: Refund, lock: ({ cents }) => cents })
  lock() {}

  // @ts-expect-error `output` has no `total`.
  @Tool({ input: Refund, output: Receipt, toModel: ({ total }) => total })
  toModel() {
    return receipt;
  }

  // @ts-expect-error The option is misspelt.
  @Tool({ input: Refund, aproval: true })
  misspelt() {}
}

// Ways to write `@Tool` without `input`, which programs rely on.
const shared: ToolOptions<{ cents: number }> = { approval: ({ cents }) => cents > 1 };
const loose: ToolOptions = { approval: (args: { cents: number }) => args.cents > 1 };
export const composed: MethodDecorator[] = [Tool('Text.'), Tool(), Tool(shared), Tool(loose)];
export const onClass: ClassDecorator = Parallel();
Tool<{ cents: number }>({ approval: ({ cents }) => typeOf(cents).is<number>(true) });
Tool({ approval: ({ cents }) => typeOf(cents).is<unknown>(true) });
Tool({ approval: (args: RefundDto, { state }: ToolContext<User>) => args.cents > +state.id });
