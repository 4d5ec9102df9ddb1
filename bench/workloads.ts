import 'reflect-metadata';
import { Type } from 'class-transformer';
import * as v from 'class-validator';
import { z } from 'zod';

class SearchDto {
  @v.IsString() @v.Length(1, 80) query!: string;
  @v.IsInt() @v.Min(1) @v.Max(50) limit!: number;
  @v.IsIn(['new', 'top']) sort!: string;
}

class CustomerDto {
  @v.IsString() @v.Length(1, 80) name!: string;
  @v.IsString() @v.Matches(/^C-\d+$/) id!: string;
}

class LineDto {
  @v.IsString() @v.Length(1, 20) sku!: string;
  @v.IsInt() @v.Min(1) @v.Max(99) quantity!: number;
  @v.IsNumber() @v.Min(0) price!: number;
}

class OrderDto {
  @v.ValidateNested() @Type(() => CustomerDto) customer!: CustomerDto;
  @v.ArrayNotEmpty() @v.ValidateNested({ each: true }) @Type(() => LineDto) lines!: LineDto[];
}

/** One tool, declared in each contestant's own way with the same rules. */
export interface Workload {
  name: string;
  dto: new () => object;
  zod: z.ZodObject;
  valid: string;
  invalid: string;
  handler: (args: never) => Promise<object>;
}

const order = (quantity: number) => ({
  customer: { name: 'Harbour Books', id: 'C-2041' },
  lines: Array.from({ length: 10 }, (_, n) => ({ sku: `SKU-${n}`, quantity, price: 9.5 + n })),
});

export const flat: Workload = {
  name: 'Flat',
  dto: SearchDto,
  zod: z.strictObject({
    query: z.string().min(1).max(80),
    limit: z.number().int().min(1).max(50),
    sort: z.enum(['new', 'top']),
  }),
  valid: JSON.stringify({ query: 'desk lamp', limit: 10, sort: 'top' }),
  invalid: JSON.stringify({ query: 'desk lamp', limit: 51, sort: 'top' }),
  handler: async ({ query, limit }: SearchDto) => ({ query, found: limit }),
};

export const nested: Workload = {
  name: 'Nested',
  dto: OrderDto,
  zod: z.strictObject({
    customer: z.strictObject({ name: z.string().min(1).max(80), id: z.string().regex(/^C-\d+$/) }),
    lines: z
      .array(
        z.strictObject({
          sku: z.string().min(1).max(20),
          quantity: z.number().int().min(1).max(99),
          price: z.number().min(0),
        }),
      )
      .min(1),
  }),
  valid: JSON.stringify(order(2)),
  invalid: JSON.stringify(order(0)),
  handler: async ({ customer, lines }: OrderDto) => ({
    customer: customer.id,
    total: lines.reduce((sum, line) => sum + line.quantity * line.price, 0),
  }),
};
