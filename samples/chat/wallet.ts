import { IsInt, IsString, Max, Min } from 'class-validator';
import { Context, Param, Tool, ToolContext, ToolError } from 'toolbind';
import { query } from './database';

export interface User {
  id: string;
}

class TransferDto {
  @IsString() to!: string;
  @IsInt() @Min(1) @Max(1_000_000) cents!: number;
}

/** An ordinary service. A crash between its two statements would lose money. */
export class Wallet {
  @Tool({
    description: "Sends money from the user's account to another.",
    approval: ({ cents }: TransferDto) => cents >= 10_000,
    transactional: true,
  })
  async transfer(@Param() { to, cents }: TransferDto, @Context() { state }: ToolContext<User>) {
    const left = await this.add(state.id, -cents);
    if (left < 0) throw new ToolError('The balance is too low.');
    await this.add(to, cents);
    return `Sent ${cents} cents to ${to}.`;
  }

  private async add(account: string, cents: number): Promise<number> {
    const sql = 'UPDATE accounts SET cents = cents + $2 WHERE id = $1 RETURNING cents';
    const [row] = await query<{ cents: number }>(sql, [account, cents]);
    if (!row) throw new ToolError(`There is no account ${account}.`);
    return row.cents;
  }
}
