import assert from 'node:assert/strict';
import { it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import * as gql from '@nestjs/graphql';
import { IsArray, IsInt, IsOptional, IsString, ValidateNested } from 'class-validator';
import { Param, Tool, ToolRegistry } from 'toolbind';
import { echo } from './echo';

enum Size {
  Small = 'S',
  Large = 'L',
}
gql.registerEnumType(Size, { name: 'Size' });

@gql.InputType()
class LineInput {
  @gql.Field({ description: 'The product code.' }) @IsString() sku: string;
}

@gql.InputType()
class OrderInput {
  @gql.Field(() => [LineInput]) @ValidateNested({ each: true }) lines: LineInput[];
  @gql.Field(() => [gql.ID]) @IsArray() ids: string[];
  @gql.Field(() => [Size]) @IsArray() sizes: Size[];
  @gql.Field(() => gql.Int, { defaultValue: 1 }) @IsOptional() @IsInt() copies?: number;
  @gql.Field({ nullable: true }) internal?: string;
}

it("describes a DTO with GraphQL's @Field, which opens no property", async () => {
  const { properties } = (await echo(OrderInput)).schema;
  assert.deepEqual(Object.keys(properties), ['lines', 'ids', 'sizes', 'copies']);
  assert.equal(properties.lines.items.properties.sku.description, 'The product code.');
  assert.deepEqual(properties.ids.items, { type: 'string' });
  assert.deepEqual(properties.sizes.items, { type: 'string', enum: ['S', 'L'] });
  assert.deepEqual(properties.copies, { type: 'integer', description: 'For example: 1.' });
});

it("keeps the descriptions through GraphQL's PartialType", async () => {
  class ChangeInput extends gql.PartialType(LineInput) {}
  const { schema } = await echo(ChangeInput);
  assert.equal(schema.required, undefined);
  assert.equal(schema.properties.sku.description, 'The product code.');
});

it('leaves GraphQL able to build its schema afterwards', async () => {
  @gql.Resolver()
  class Orders {
    @gql.Query(() => String) check(@gql.Args('order') _order: OrderInput) {}
  }
  await echo(OrderInput);
  const app = await NestFactory.createApplicationContext(gql.GraphQLSchemaBuilderModule, {
    logger: false,
  });
  const schema = await app.get(gql.GraphQLSchemaFactory).create([Orders]);
  const input = schema.getType('OrderInput') as { getFields(): object };
  assert.deepEqual(Object.keys(input.getFields()), ['lines', 'ids', 'sizes', 'copies', 'internal']);
  await app.close();
});

it("takes a resolver's @Args from the model, and never its @Context", () => {
  class Orders {
    @Tool('Finds one order.') find(@Param('id') @gql.Args('id') _id: string) {}
    @Tool('Lists my orders.') mine(@Param('user') @gql.Context('user') _user: string) {}
  }
  assert.deepEqual(ToolRegistry.of(Orders).get('find')!.parameters.required, ['id']);
  assert.throws(() => ToolRegistry.of(Orders).get('mine'), /Nest fills it from the request/);
});
