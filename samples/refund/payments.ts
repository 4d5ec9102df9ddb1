import { IsInt, Matches, Min } from 'class-validator';
import { Param, Tool } from 'toolbind';

export class RefundDto {
  @Matches(/^A-\d+$/)
  order!: string;

  @IsInt()
  @Min(1)
  cents!: number;
}

/** Prints where a real service would call its payment provider and its mailer. */
export class Payments {
  @Tool({
    description: 'Refunds part or all of an order.',
    approval: ({ cents }: RefundDto) => cents > 5_000,
    lock: ({ order }: RefundDto) => `order:${order}`,
  })
  refund(@Param() { order, cents }: RefundDto): string {
    console.log(`[payments] ${cents} cents leave the account`);
    return `Refunded ${cents} cents of order ${order}.`;
  }

  @Tool('Sends the customer a message.')
  tellCustomer(@Param('message') message: string): string {
    console.log(`[mail] ${message}`);
    return 'Sent.';
  }
}
