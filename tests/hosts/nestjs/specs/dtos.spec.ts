import assert from 'node:assert/strict';
import { it } from 'node:test';
import * as mappedTypes from '@nestjs/mapped-types';
import * as swagger from '@nestjs/swagger';
import { ApiProperty } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsInt, IsString, Min, ValidateNested } from 'class-validator';
import { Field, Param, type ParamOptions, Tool } from 'toolbind';
import { call, start } from './application';

class AddressDto {
  @ApiProperty({ description: 'The town or city.' })
  @IsString()
  city: string;
}

class CustomerDto {
  @IsString()
  name: string;

  @ApiProperty({ description: 'In whole years.' })
  @IsInt()
  @Min(18)
  age: number;

  @Field('The price plan.', { enum: ['free', 'pro'], default: 'free' })
  @IsString()
  plan: string;

  @ValidateNested({ each: true })
  @Type(() => AddressDto)
  addresses: AddressDto[];

  @ApiProperty({ description: 'Set by the server.' })
  isAdmin: boolean;
}

/** A tool that takes the DTO and gives it back. */
async function echo(options: ParamOptions) {
  class Service {
    @Tool('Gives back its input.')
    echo(@Param(options) input: object) {
      return input;
    }
  }
  const { dispatcher } = await start({ providers: [Service] });
  const schema = JSON.parse(JSON.stringify(dispatcher.registry.get('echo')!.parameters));
  return { schema, send: (args) => call(dispatcher, 'echo', args) };
}

it('describes properties with @ApiProperty, at any depth, in their own order', async () => {
  const { properties } = (await echo({ type: CustomerDto })).schema;
  assert.deepEqual(Object.keys(properties), ['name', 'age', 'plan', 'addresses']);
  assert.equal(properties.age.description, 'In whole years.');
  assert.equal(properties.addresses.items.properties.city.description, 'The town or city.');
});

it('does not let the model set a property that is only documented', async () => {
  const { send } = await echo({ type: CustomerDto });
  const reply = await send({ name: 'Ana', age: 30, addresses: [], isAdmin: true });
  assert.match(reply, /^invalid_arguments.*isAdmin/s);
});

for (const [source, library] of Object.entries({ swagger, 'mapped-types': mappedTypes })) {
  const { IntersectionType, OmitType, PartialType, PickType } = library as typeof swagger;

  it(`${source}: PartialType makes all optional, keeps the rules and fills in nothing`, async () => {
    class UpdateDto extends PartialType(CustomerDto) {}
    const { schema, send } = await echo({ type: UpdateDto });
    assert.deepEqual(schema.required ?? [], []);
    assert.equal(schema.properties.plan.description, 'The price plan.');
    assert.equal(await send({ age: '30' }), '{"age":30}');
    assert.match(await send({ age: 3 }), /^invalid_arguments.*age/s);
    assert.match(await send({ plan: 'gold' }), /^invalid_arguments.*plan/s);
    assert.match(await send({ addresses: [{}] }), /^invalid_arguments.*addresses\[0\]\.city/s);
  });

  it(`${source}: PickType keeps only what was picked`, async () => {
    class PlanDto extends PickType(CustomerDto, ['age', 'plan']) {}
    const { schema, send } = await echo({ type: PlanDto });
    assert.deepEqual(schema.required, ['age']);
    assert.deepEqual(JSON.parse(await send({ age: 30 })), { age: 30, plan: 'free' });
    assert.match(await send({ age: 30, name: 'Ana' }), /^invalid_arguments.*name/s);
    // Only Swagger's own mapped types carry its decorators over.
    const description = library === swagger ? 'In whole years.' : undefined;
    assert.equal(schema.properties.age.description, description);
  });

  it(`${source}: OmitType, PartialType and IntersectionType combine`, async () => {
    const Rest = PartialType(OmitType(CustomerDto, ['age', 'addresses', 'isAdmin']));
    class MixedDto extends IntersectionType(Rest, AddressDto) {}
    const { schema, send } = await echo({ type: MixedDto });
    assert.deepEqual(Object.keys(schema.properties).sort(), ['city', 'name', 'plan']);
    assert.deepEqual(schema.properties.plan.enum, ['free', 'pro']);
    assert.equal(await send({ city: 'Cork' }), '{"city":"Cork"}');
  });
}

it('does not let @ApiProperty bring back a property outside the validation groups', async () => {
  class UserDto {
    @ApiProperty({ description: 'The full name.' })
    @IsString({ groups: ['self', 'admin'] })
    name: string;

    @ApiProperty({ description: 'What the user may do.' })
    @IsString({ groups: ['admin'] })
    role: string;
  }
  const { schema } = await echo({ type: UserDto, groups: ['self'] });
  assert.deepEqual(schema.properties, { name: { type: 'string', description: 'The full name.' } });
});
