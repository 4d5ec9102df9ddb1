import { IsInt, IsNotEmpty, IsString, Matches, Min } from 'class-validator';
import { Context, Parallel, Param, Tool, ToolContext, ToolError } from 'toolbind';
import { z } from 'zod';
import type { User } from './users';

class OrderDto {
  @Matches(/^A-\d{4}$/) order!: string;
}

class RefundDto extends OrderDto {
  @IsInt() @Min(1) cents!: number;
  @IsString() @IsNotEmpty() reason!: string;
}

const Replacement = z.object({ size: z.enum(['Small', 'Medium', 'Large']) });

export interface Order {
  id: string;
  item: string;
  paidCents: number;
  /** The last digits of the card that a refund goes to. */
  card: string;
  isOpen: boolean;
  refunds: { cents: number; card: string; requestedBy: string }[];
  replacement?: string;
}

const dollars = (cents: number) => `$${(cents / 100).toFixed(2)}`;

const refundable = ({ paidCents, refunds }: Order) =>
  refunds.reduce((left, refund) => left - refund.cents, paidCents);

/** An ordinary service. Its orders are in memory, and `wait` stands in for slow systems. */
export class Shop {
  readonly orders: Order[] = [
    { id: 'A-1042', item: 'Desk lamp', paidCents: 12_900, card: '4242', isOpen: true, refunds: [] },
    { id: 'A-1057', item: 'Raincoat', paidCents: 8_400, card: '1881', isOpen: true, refunds: [] },
  ];

  constructor(private readonly wait: (ms: number) => Promise<unknown>) {}

  @Tool('Looks up an order.')
  @Parallel()
  async findOrder(@Param() { order }: OrderDto) {
    await this.wait(600);
    const found = this.get(order);
    return { item: found.item, paidCents: found.paidCents, refundableCents: refundable(found) };
  }

  @Tool('Asks the carrier where the parcel of an order is.')
  @Parallel()
  async trackParcel(@Param() { order }: OrderDto, @Context() context: ToolContext) {
    const { id } = this.get(order);
    for (const [step, message] of ['Calling the carrier', 'Reading the scans'].entries()) {
      context.progress({ progress: step + 1, total: 3, message });
      await this.wait(700);
    }
    return `The parcel of ${id} was delivered yesterday.`;
  }

  @Tool({
    description: 'Refunds part or all of an order.',
    approval: true,
    preview(this: Shop, refund: RefundDto) {
      return this.describeRefund(refund);
    },
    lock: ({ order }: RefundDto) => `order:${order}`,
  })
  async refund(@Param() { order, cents }: RefundDto, @Context() context: ToolContext<User>) {
    const { card, refunds } = this.get(order);
    context.progress({ progress: 1, total: 2, message: 'Waiting for the bank' });
    await this.wait(1_200);
    refunds.push({ cents, card, requestedBy: context.state.role });
    return `Refunded ${dollars(cents)} to the card ending in ${card}.`;
  }

  @Tool({
    description: 'Sends the item of an order again, in another size.',
    ask: () => ({ message: 'Which size should we send?', schema: Replacement }),
    lock: ({ order }: OrderDto) => `order:${order}`,
  })
  sendReplacement(@Param() { order }: OrderDto, @Context() context: ToolContext) {
    const { size } = context.answer as z.output<typeof Replacement>;
    this.get(order).replacement = size;
    return `A replacement in size ${size} is on its way.`;
  }

  @Tool('Closes the support case of an order.')
  closeCase(@Param() { order }: OrderDto) {
    this.get(order).isOpen = false;
    return 'The case is closed.';
  }

  /** No tool: what a customer can do elsewhere while a refund waits. */
  changeCard(id: string): void {
    const order = this.get(id);
    order.card = String((Number(order.card) + 1_357) % 10_000).padStart(4, '0');
  }

  /** toolbind calls it again under the lock, just before the refund, so the limit holds then too. */
  private describeRefund({ order, cents }: RefundDto) {
    const found = this.get(order);
    const left = refundable(found);
    if (cents > left) throw new ToolError(`Only ${dollars(left)} of ${order} can be refunded.`);
    return {
      Item: found.item,
      Refund: `${dollars(cents)} of ${dollars(left)}`,
      'Goes to': `Card ending in ${found.card}`,
    };
  }

  private get(id: string): Order {
    const order = this.orders.find((each) => each.id === id);
    if (!order) throw new ToolError(`There is no order ${id}.`);
    return order;
  }
}
