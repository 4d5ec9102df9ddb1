import assert from 'node:assert/strict';
import { it } from 'node:test';
import {
  Body,
  createParamDecorator,
  Headers,
  ParseUUIDPipe,
  Post,
  Query,
  ValidationPipe,
} from '@nestjs/common';
import { APP_PIPE } from '@nestjs/core';
import { ApiProperty, ApiPropertyOptional, PartialType } from '@nestjs/swagger';
import { Exclude, Type } from 'class-transformer';
import * as is from 'class-validator';
import { Param, Tool, ToolRegistry } from 'toolbind';
import { call, start } from './application';
import { echo } from './echo';

enum Role {
  Reader = 'reader',
  Writer = 'writer',
}

class TagDto {
  @is.IsString() label: string;
}

it('takes from Swagger the types that nothing else states, and enforces them', async () => {
  class PostDto {
    @ApiProperty({ type: [String] }) @is.IsArray() ids: string[];
    @ApiProperty({ type: 'integer', isArray: true }) @is.IsArray() pages: number[];
    @ApiProperty({ enum: Role, isArray: true }) @is.IsArray() roles: Role[];
    @ApiProperty({ type: () => [[Number]] }) @is.IsArray() grid: number[][];
    @ApiProperty({ type: () => [TagDto] }) @is.ValidateNested({ each: true }) tags: TagDto[];
    @ApiProperty({ type: [TagDto] }) @Type(() => TagDto) more: TagDto[] | null;
    @ApiProperty({ type: String }) @is.IsNotEmpty() title: string | null;
  }
  const { send } = await echo(PostDto);
  const tags = [{ label: 'a' }];
  const post = {
    ids: ['a'],
    pages: [1],
    roles: ['reader'],
    grid: [[1.5]],
    tags,
    more: tags,
    title: 'A',
  };
  assert.deepEqual(JSON.parse(await send(post)), post);
  const wrong = {
    ids: [{}],
    pages: [1.5],
    roles: ['x'],
    grid: [1],
    tags: [{}],
    more: {},
    title: {},
  };
  for (const [key, value] of Object.entries(wrong)) {
    assert.match(await send({ ...post, [key]: value }), RegExp(`^invalid_arguments: ${key}`));
  }
});

it('gives as advice what is only documented, and neither enforces nor fills it in', async () => {
  class PageDto {
    @ApiPropertyOptional({
      description: 'Per page',
      minimum: 1,
      maximum: 500,
      default: 20,
      example: 5,
    })
    @is.IsOptional()
    @is.IsInt()
    @is.Max(100)
    size?: number;

    @ApiProperty({ enum: Role, default: Role.Reader }) @is.IsString() role: Role;
  }
  const { schema, send } = await echo(PageDto);
  assert.deepEqual(schema.properties, {
    size: {
      type: 'integer',
      maximum: 100,
      description: 'Per page. Should be at least 1. Documented default: 20. For example: 5.',
    },
    role: { type: 'string', description: 'Should be one of "reader", "writer".' },
  });
  assert.equal(await send({ role: 'guest', size: 0 }), '{"size":0,"role":"guest"}');
  assert.equal(await send({ role: 'reader' }), '{"role":"reader"}');
});

it('follows `required` and `nullable` as far as the validators do', async () => {
  class NoteDto {
    @ApiPropertyOptional({ nullable: true }) @is.IsString() title: string;
    @ApiProperty({ nullable: true }) @is.IsOptional() @is.IsString() text: string;
    @ApiPropertyOptional() @Type(() => Number) rank?: number;
  }
  const { schema, send } = await echo(NoteDto);
  assert.deepEqual(schema.required, ['title']);
  assert.equal(await send({ title: 'A', text: null }), '{"title":"A","text":null}');
  assert.match(await send({ title: null }), /^invalid_arguments: title/);
  class ChangeDto extends PartialType(NoteDto) {}
  assert.equal(await (await echo(ChangeDto)).send({ text: null }), '{"text":null}');
});

class ProfileDto {
  @is.IsString() name: string;
  @ApiPropertyOptional() age?: number;
  nickname?: string;
  @ApiProperty({ readOnly: true }) id: string;
  @Exclude() hash: string;
}
const WHITELIST = { provide: APP_PIPE, useValue: new ValidationPipe({ whitelist: true }) };

it('reports properties without a validator, unless the application keeps them out', async (t) => {
  const warn = t.mock.method(process, 'emitWarning', () => {});
  await echo(ProfileDto, { unvalidatedProperties: 'omit' });
  await echo(ProfileDto, {}, [WHITELIST]);
  assert.equal(warn.mock.callCount(), 0);
  await echo(ProfileDto);
  assert.match(
    String(warn.mock.calls[0].arguments[0]),
    /: ProfileDto.age, ProfileDto.nickname\. .*'admit'/,
  );
});

it('admits them in the application that asks for it, and in no other', async () => {
  const admit = { unvalidatedProperties: 'admit' } as const;
  const { schema, send } = await echo(ProfileDto, admit);
  assert.deepEqual(Object.keys(schema.properties), ['name', 'age', 'nickname']);
  assert.deepEqual(schema.required, ['name']);
  assert.equal(
    await send({ name: 'A', age: '7', nickname: 'B' }),
    '{"name":"A","age":7,"nickname":"B"}',
  );
  assert.match(
    await (await echo(ProfileDto)).send({ name: 'A', age: 7 }),
    /^invalid_arguments: age/,
  );
  await assert.rejects(echo(ProfileDto, admit, [WHITELIST]), /whitelist/);

  class BareDto {
    @ApiProperty() text: string;
  }
  assert.equal(await (await echo(BareDto, admit)).send({ text: 'A' }), '{"text":"A"}');
});

it("refuses, all at once, a provider's arguments that only Nest can fill", async () => {
  const CurrentUser = createParamDecorator(() => 'ada');
  class Orders {
    @Tool('Lists my orders.') mine(@Param('user') @CurrentUser() _user: string) {}
    @Tool('Lists by tenant.') all(@Param('tenant') @Headers('tenant') _tenant: string) {}
  }
  const all = /mine.*from the request.*\n.*all.*from the request/;
  await assert.rejects(start({ providers: [Orders] }), all);
  assert.throws(() => ToolRegistry.of(Orders).toolInfos(), all);
});

it("lets toolbind's @Param hand the model what any caller may send", async () => {
  class Notes {
    @Tool('Gives back its text.') say(@Param('text') @Body('text') text: string) {
      return text;
    }
  }
  const { dispatcher } = await start({ providers: [Notes] });
  assert.equal(await call(dispatcher, 'say', { text: 'Hello' }), 'Hello');
});

it("refuses to skip an argument's pipes unless told, and runs no route outside its application", async () => {
  class Orders {
    @Tool('Finds one order.') find(@Param('id') @Query('id', ParseUUIDPipe) _id: string) {}
  }
  class Told {
    @Tool('Finds one order.') find(
      @Param('id', { validate: [] }) @Query('id', ParseUUIDPipe) _id: string,
    ) {}
  }
  class Routes {
    @Tool('Adds one order.') @Post() add(@Body() _tag: TagDto) {}
  }
  assert.throws(() => ToolRegistry.of(Orders).toolInfos(), /Orders.find, argument 1: the pipes/);
  assert.equal(ToolRegistry.of(Told).toolInfos().length, 1);
  assert.throws(() => ToolRegistry.of(Routes).toolInfos(), /through ToolbindModule/);
});
