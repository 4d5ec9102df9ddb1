import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import {
  Body,
  ClassSerializerInterceptor,
  Controller,
  Get,
  Param,
  Patch,
  Post,
  Query,
  Req,
  SerializeOptions,
  UseInterceptors,
  UsePipes,
  ValidationPipe,
} from '@nestjs/common';
import {
  ApiCreatedResponse,
  ApiNotFoundResponse,
  ApiOkResponse,
  ApiProperty,
} from '@nestjs/swagger';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import { IsOptional, IsString } from 'class-validator';
import { Tool } from 'toolbind';
import { z as z4 } from 'zod';
import { z as z3 } from 'zod/v3';
import { call, namesOf } from './application';
import { PLATFORMS, startOn } from './platforms';

async function start(controllers, options = {}) {
  const { view, dispatcher } = await startOn(PLATFORMS.Express, { controllers }, options);
  const infoOf = (name) => dispatcher.registry.get(name)!;
  const json = (value) => JSON.parse(JSON.stringify(value));
  return {
    dispatcher,
    send: (name, args?) => call(view, name, args),
    parametersOf: (name) => json(infoOf(name).parameters),
    outputOf: (name) => json(infoOf(name).output),
  };
}

class ZodPipe {
  constructor(private readonly held?) {}

  transform(value, metadata) {
    return (this.held ?? metadata.metatype.schema).parse(value);
  }
}

for (const [version, z] of Object.entries({ 3: z3 as unknown as typeof z4, 4: z4 })) {
  describe(`zod ${version}`, () => {
    const order = z.object({
      sku: z.string().min(2).describe('The product.'),
      count: z.number().int().min(1).max(9).default(1),
      speed: z.enum(['slow', 'fast']).optional(),
      due: z.coerce.date().optional(),
      key: z.string().default(() => crypto.randomUUID()),
      to: z.object({ city: z.string() }).optional(),
    });
    // As nestjs-zod's createZodDto makes it.
    class OrderDto extends class {
      static schema = order;
    } {}
    const category = z.lazy(() => z.object({ name: z.string(), parent: category.optional() }));
    const payment = z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('card'), last4: z.string() }),
      z.object({ kind: z.literal('cash') }),
    ]);
    const search = z.object({
      filter: z
        .string()
        .transform((text) => JSON.parse(text))
        .optional(),
      after: z.string().nullish(),
    });

    @Controller()
    class Orders {
      @Tool('Adds an order.') @Post('a') inPipe(@Body(new ZodPipe(order)) body) {
        return body;
      }

      @Tool('Adds an order.') @UsePipes(new ZodPipe(order)) @Post('b') onMethod(@Body() _body) {}
      @Tool('Adds an order.') @UsePipes(new ZodPipe()) @Post('c') inClass(
        @Body() _body: OrderDto,
      ) {}
      @Tool('Adds a category.') @Post('d') nested(@Body(new ZodPipe(category)) body) {
        return body;
      }

      @Tool('Pays an order.') @Post('e') pay(@Body(new ZodPipe(payment)) body) {
        return body;
      }

      @Tool('Finds some orders.')
      @Get(':shop')
      find(
        @Param('shop', new ZodPipe(z.enum(['eu', 'us']))) shop,
        @Query(new ZodPipe(search)) query,
      ) {
        return { shop, ...query };
      }
    }
    const started = start([Orders]);

    it("describes a route by its pipe's or its class's schema", async () => {
      const { parametersOf } = await started;
      const { properties, required } = parametersOf('inPipe');
      assert.deepEqual(required, ['sku']);
      assert.deepEqual(properties, {
        sku: { type: 'string', minLength: 2, description: 'The product.' },
        count: { type: 'integer', minimum: 1, maximum: 9, default: 1 },
        speed: { type: 'string', enum: ['slow', 'fast'] },
        due: { type: 'string', format: 'date-time' },
        key: { type: 'string' },
        to: {
          type: 'object',
          properties: { city: { type: 'string' } },
          required: ['city'],
          additionalProperties: false,
        },
      });
      for (const name of ['onMethod', 'inClass'])
        assert.deepEqual(parametersOf(name), parametersOf('inPipe'));
    });

    it('refuses a key that the schema would drop', async () => {
      const { send } = await started;
      assert.match(await send('inPipe', { sku: 'ab' }), /^\{"sku":"ab","count":1,/);
      assert.match(await send('inPipe', { sku: 'ab', to: { city: 'a', zip: 1 } }), /unknown key/);
    });

    it('takes a union or a recursive body as one parameter', async () => {
      const { send } = await started;
      assert.equal(await send('pay', { body: { kind: 'cash' } }), '{"kind":"cash"}');
      assert.match(await send('pay', { body: { kind: 'card' } }), /^invalid_arguments: .*last4/);
      const body = { name: 'a', parent: { name: 'b' } };
      assert.deepEqual(JSON.parse(await send('nested', { body })), body);
    });

    it('checks JSON text in a query, and offers no null there', async () => {
      const { send, parametersOf } = await started;
      assert.equal(
        await send('find', { shop: 'eu', filter: '{"a":1}' }),
        '{"shop":"eu","filter":{"a":1}}',
      );
      assert.equal(
        await send('find', { shop: 'eu', filter: 'a=1' }),
        'invalid_arguments: filter: expected JSON text.',
      );
      assert.match(await send('find', { shop: 'uk' }), /^invalid_arguments: shop/);
      assert.deepEqual([parametersOf('find').properties.after.type].flat(), ['string']);
    });
  });
}

class UserDto {
  @IsString() name: string;
  @IsOptional() @IsString() role?: string;
}

it('neither shows nor accepts what is omitted, and takes descriptions', async () => {
  @Controller()
  class Users {
    @Tool({ description: 'Adds a user.', omit: ['role', 'debug'], describe: { name: 'In full.' } })
    @Post('a')
    add(@Body() user: UserDto, @Query('debug') _debug: Map<string, string>) {
      return user;
    }

    @Tool({ description: 'Finds users.', omit: ['role'], query: { type: 'object' } })
    @Get('b')
    find(@Query() query) {
      return query;
    }
  }
  const { send, parametersOf } = await start([Users]);
  assert.deepEqual(parametersOf('add').properties, {
    name: { type: 'string', description: 'In full.' },
  });
  assert.match(
    await send('add', { name: 'Ada', role: 'admin' }),
    /^invalid_arguments: .*unknown key/,
  );
  assert.equal(await send('find', { query: { name: 'Ada' } }), '{"name":"Ada"}');
  for (const key of ['role', 'role[]']) {
    assert.match(await send('find', { query: { [key]: 'admin' } }), /cannot have the key/);
  }
});

it('refuses a controller that declares an inherited route again without its approval', async () => {
  class Base {
    @Tool({ description: 'Closes the shop.', approval: true }) @Post('close') close() {}
  }
  @Controller()
  class Shop extends Base {
    @Tool('Closes the shop for good.') @Post('close') override close() {}
  }
  await assert.rejects(
    start([Shop]),
    /Shop.close replaces Base.close, and would lose its approval/,
  );
});

it('tells the model of a null in the body that cleared nothing', async () => {
  class Contact {
    @IsOptional() @IsString() phone?: string;
  }
  @Controller()
  class Contacts {
    @Tool('Changes a contact.') @Patch() edit(@Body() _changes: Contact) {}
  }
  const { send } = await start([Contacts]);
  assert.match(await send('edit', { phone: null }), /cleared nothing: phone/);
});

it('refuses a misspelt name in omit or describe, and the omission of a part of the path', async () => {
  @Controller()
  class Users {
    @Tool({ description: 'Adds a user.', omit: ['roles'] }) @Post('a') a(@Body() _user: UserDto) {}
    @Tool({ description: 'Adds a user.', describe: { nme: '' } }) @Post('b') b(
      @Body() _user: UserDto,
    ) {}
    @Tool({ description: 'Shows a user.', omit: ['id'] }) @Get(':id') c() {}
  }
  await assert.rejects(
    start([Users]),
    /Did you mean "role".*\n.*Did you mean "name".*\n.*part of the path/,
  );
});

it('sends stated input to a route that reads the request itself', async () => {
  @Controller()
  class Users {
    @Tool({
      description: 'Adds a user.',
      body: UserDto,
      query: z4.object({ teams: z4.array(z4.string()) }),
    })
    @Post()
    add(@Req() { body, query }) {
      return { body, query };
    }
  }
  const { send } = await start([Users]);
  assert.equal(
    await send('add', { name: 'Ada', teams: ['a'] }),
    '{"body":{"name":"Ada"},"query":{"teams":["a"]}}',
  );
  assert.match(await send('add', { teams: ['a'] }), /^invalid_arguments: name/);
});

it('does not take a DTO that looks empty for an empty one, unless told', async () => {
  class Unseen {
    declare name: string;
  }
  const controllerWith = (options: { body?: false }) => {
    @Controller()
    class Users {
      @Tool({ description: 'Adds a user.', ...options }) @Post() add(@Body() _user: Unseen) {}
    }
    return Users;
  };
  await assert.rejects(start([controllerWith({})]), /Unseen has no property .*extract/);
  await start([controllerWith({ body: false })]);
});

it('keeps apart a name that is in both the path and the body', async () => {
  @Controller()
  class Users {
    @Tool('Renames a user.') @Patch(':name') rename(
      @Param('name') from: string,
      @Body() { name }: UserDto,
    ) {
      return `${from} is now ${name}`;
    }
  }
  assert.equal(
    await (await start([Users])).send('rename', { name: 'a', nameInBody: 'b' }),
    'a is now b',
  );
});

it("follows a ValidationPipe's options in what it offers and requires", async () => {
  class Page {
    @IsString({ groups: ['find'] }) q: string;
    @IsString({ groups: ['sort'] }) @Expose() by: string;
    @Type(() => Number) limit: number;
  }
  const cases = [
    [{}, 'q by limit'],
    [{ whitelist: true }, 'q by'],
    [{ transformOptions: { excludeExtraneousValues: true } }, 'by'],
    [{ skipMissingProperties: true }, 'q? by? limit?'],
    [{ groups: ['sort'] }, 'by'],
  ] as const;
  for (const [options, expected] of cases) {
    @Controller()
    class Search {
      @Tool('Finds some pages.') @Get() find(
        @Query(new ValidationPipe(options as object)) _page: Page,
      ) {}
    }
    const { properties, required = [] } = (await start([Search])).parametersOf('find');
    const names = Object.keys(properties).map((name) =>
      required.includes(name) ? name : `${name}?`,
    );
    assert.equal(names.join(' '), expected);
  }
});

it('names routes by one rule, unless their @Tool has a name', async () => {
  @Controller('cats')
  class Cats {
    @Tool('Lists the cats.') @Get() list() {
      return 'cats';
    }

    @Tool({ name: 'adopt', description: 'Adopts a cat.' }) @Post() add() {}
  }
  @Controller('dogs')
  class Dogs {
    @Tool('Lists the dogs.') @Get() list() {}
  }
  const { dispatcher, send } = await start([Cats, Dogs], {
    name: (controller, method) => `${controller}_${method}`,
  });
  assert.deepEqual(namesOf(dispatcher), ['Cats_list', 'Dogs_list', 'adopt']);
  assert.equal(await send('Cats_list'), 'cats');
  await assert.rejects(start([Cats, Dogs]), /named "list".*by one rule/);
  const long = await start([Dogs], { name: (controller) => controller.repeat(20) });
  assert.match(namesOf(long.dispatcher)[0], /^Dogs\w{60}$/);
});

describe('a documented response', () => {
  class User {
    @ApiProperty() id: number;
    @ApiProperty() @Expose({ groups: ['me'] }) email: string;
    @ApiProperty() @Transform(({ value }) => value / 100) balance: number;
    @Exclude() hash: string;
    internal: string;
  }
  const row = { id: 1, email: 'a@example.com', balance: 500, hash: 'h', internal: 'i' };

  @Controller()
  class Users {
    @Tool('Lists the users.')
    @ApiNotFoundResponse({ type: String })
    @ApiOkResponse({ type: [User] })
    @Get('a')
    list() {
      return { other: true };
    }

    @Tool('Adds a user.') @ApiCreatedResponse({ schema: { type: 'string' } }) @Post('a') add() {}

    @Tool({ description: 'Shows the caller.', output: User })
    @UseInterceptors(ClassSerializerInterceptor)
    @SerializeOptions({ groups: ['me'] })
    @Get('b')
    me() {
      return Object.assign(new User(), row);
    }

    @Tool({ description: 'Shows a user.', output: User }) @Get('c') other() {
      return row;
    }
  }
  const started = start([Users]);

  it('is described, and not enforced', async () => {
    const { outputOf, send } = await started;
    assert.deepEqual(Object.keys(outputOf('list').items.properties).sort(), [
      'balance',
      'email',
      'id',
    ]);
    assert.deepEqual(outputOf('add'), { type: 'string' });
    assert.equal(await send('list'), '{"other":true}');
  });

  it("as output, keeps what the route's groups show, and transforms it once", async () => {
    const { send } = await started;
    assert.deepEqual(JSON.parse(await send('me')), { id: 1, email: row.email, balance: 5 });
    assert.deepEqual(JSON.parse(await send('other')), { id: 1, balance: 5 });
  });
});
