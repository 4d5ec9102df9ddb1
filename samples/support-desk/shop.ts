import { IsInt, IsNotEmpty, IsString, Matches, Min } from 'class-validator';
import { Context, Parallel, Param, Tool, ToolContext, ToolError } from 'toolbind';
import { z } from 'zod';
import type { User } from './users';

class OrderDto {
  @Matches(/^A-\d{4}$/) order!: string;
}

export class RefundDto extends OrderDto {
  @IsInt() @Min(1) cents!: number;
  @IsString() @IsNotEmpty() reason!: string;
}

const Replacement = z.object({ size: z.enum(['Small', 'Medium', 'Large']) });

export interface Order {
  id: string;
  customer: string;
  item: string;
  paidCents: number;
  /** The last digits of the card that a refund goes to. */
  card: string;
  isOpen: boolean;
  refunds: { cents: number; card: string; requestedBy: string }[];
  /** The sizes that were sent. */
  replacements: string[];
}

export const dollars = (cents: number) => `$${(cents / 100).toFixed(2)}`;

const refundable = ({ paidCents, refunds }: Order) =>
  refunds.reduce((left, refund) => left - refund.cents, paidCents);

/** An ordinary service. Its orders are in memory, and `wait` stands in for slow systems. */
export class Shop {
  readonly orders: Order[] = [
    { id: 'A-1042', customer: 'Ann', item: 'Desk lamp', paidCents: 12_900, card: '4242' },
    { id: 'A-1057', customer: 'Ann', item: 'Raincoat', paidCents: 8_400, card: '1881' },
    { id: 'A-2001', customer: 'Bob', item: 'Boots', paidCents: 15_000, card: '7310' },
  ].map((order) => ({ ...order, isOpen: true, refunds: [], replacements: [] }));

  constructor(private readonly wait: (ms: number) => Promise<unknown>) {}

  @Tool('Looks up an order.')
  @Parallel()
  async findOrder(@Param() { order }: OrderDto, @Context() { state }: ToolContext<User>) {
    await this.wait(600);
    const found = this.get(order, state.id);
    return { item: found.item, paidCents: found.paidCents, refundableCents: refundable(found) };
  }

  @Tool('Asks the carrier where the parcel of an order is.')
  @Parallel()
  async trackParcel(@Param() { order }: OrderDto, @Context() context: ToolContext<User>) {
    const { id } = this.get(order, context.state.id);
    for (const [step, message] of ['Calling the carrier', 'Reading the scans'].entries()) {
      context.progress({ progress: step + 1, total: 3, message });
      await this.wait(700);
    }
    return `The parcel of ${id} was delivered yesterday.`;
  }

  @Tool({
    description: 'Refunds part or all of an order.',
    approval: true,
    preview(this: Shop, { order, cents }: RefundDto, { state }: ToolContext<User>) {
      const left = refundable(this.get(order, state.id));
      if (cents > left) throw new ToolError(`Only ${dollars(left)} of ${order} can be refunded.`);
      return this.refundTerms(order, state.id);
    },
    lock: ({ order }: RefundDto) => `order:${order}`,
  })
  async refund(@Param() { order, cents }: RefundDto, @Context() context: ToolContext<User>) {
    const { card, refunds } = this.get(order, context.state.id);
    context.progress({ progress: 1, total: 2, message: 'Waiting for the bank' });
    await this.wait(1_200);
    refunds.push({ cents, card, requestedBy: context.state.id });
    return `Refunded ${dollars(cents)} to the card ending in ${card}.`;
  }

  @Tool({
    description: 'Sends the item of an order again, in another size.',
    ask: () => ({ message: 'Which size should we send?', schema: Replacement }),
    lock: ({ order }: OrderDto) => `order:${order}`,
  })
  sendReplacement(@Param() { order }: OrderDto, @Context() context: ToolContext<User>) {
    const { size } = context.answer as z.output<typeof Replacement>;
    this.get(order, context.state.id).replacements.push(size);
    return `A replacement in size ${size} is on its way.`;
  }

  @Tool('Closes the support case of an order.')
  closeCase(@Param() { order }: OrderDto, @Context() { state }: ToolContext<User>) {
    this.get(order, state.id).isOpen = false;
    return 'The case is closed.';
  }

  /** No tool: what a customer can do elsewhere while a refund waits. */
  changeCard(id: string, customer: string): void {
    const order = this.get(id, customer);
    order.card = String((Number(order.card) + 1_357) % 10_000).padStart(4, '0');
  }

  /** The facts that a supervisor's yes rests on. */
  refundTerms(id: string, customer: string): Record<string, string> {
    const order = this.get(id, customer);
    return { Item: order.item, Refundable: dollars(refundable(order)), Card: order.card };
  }

  /** Finds only the customer's own orders, so no tool would work as the supervisor. */
  private get(id: string, customer: string): Order {
    const order = this.orders.find((each) => each.id === id && each.customer === customer);
    if (!order) throw new ToolError(`You have no order ${id}.`);
    return order;
  }
}
