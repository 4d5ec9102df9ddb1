import { IsInt, Matches, Min } from 'class-validator';
import { Parallel, Tool, ToolError } from 'toolbind';

class OrderDto {
  @Matches(/^A-\d+$/) order!: string;
}

class RefundDto extends OrderDto {
  @IsInt() @Min(1) cents!: number;
}

export class Orders {
  private readonly paid = new Map([['A-7', 9_000]]);

  @Tool({ description: 'Says how many cents were paid for an order.', input: OrderDto })
  @Parallel()
  findOrder({ order }: OrderDto) {
    const cents = this.paid.get(order);
    if (cents === undefined) throw new ToolError(`There is no order ${order}.`);
    return { order, cents };
  }

  @Tool({
    description: 'Refunds part or all of an order.',
    input: RefundDto,
    approval: ({ cents }) => cents > 5_000,
  })
  refund({ order, cents }: RefundDto) {
    const left = this.findOrder({ order }).cents - cents;
    if (left < 0) throw new ToolError('That is more than was paid.');
    this.paid.set(order, left);
    return { refunded: cents, left };
  }
}
