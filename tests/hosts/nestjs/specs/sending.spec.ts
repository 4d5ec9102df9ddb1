import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import {
  Body,
  Controller,
  Delete,
  Get,
  HostParam,
  Module,
  Param,
  ParseArrayPipe,
  Post,
  Query,
  UseInterceptors,
  ValidationPipe,
} from '@nestjs/common';
import { APP_PIPE } from '@nestjs/core';
import { ApiQuery } from '@nestjs/swagger';
import { plainToInstance, Transform, Type } from 'class-transformer';
import { IsArray, IsBoolean, IsInt, IsOptional, IsString, ValidateNested } from 'class-validator';
import { finalize } from 'rxjs';
import { MemoryJournal, Tool, Param as ToolParam } from 'toolbind';
import { call } from './application';
import { PARSERS, PLATFORMS, startOn, startWith } from './platforms';

const validating = (options = {}) => [
  { provide: APP_PIPE, useValue: new ValidationPipe({ transform: true, ...options }) },
];

class Ids {
  @IsArray() @IsString({ each: true }) ids: string[];
}
class Owner {
  @IsString() name: string;
  @IsOptional() @Type(() => Number) @IsInt() age?: number;
}
class ByOwner {
  @IsOptional() @ValidateNested() @Type(() => Owner) owner?: Owner;
}
class Spelt {
  @IsOptional()
  @Transform(({ value }) => (typeof value === 'string' ? JSON.parse(value) : value))
  @Type(() => Owner)
  owners?: Owner[];
  @IsOptional()
  @Transform(({ value }) => value.split(','))
  @IsString({ each: true })
  tags?: string[];
  @IsOptional() @Transform(({ value }) => value === '1') @IsBoolean() all?: boolean;
  @IsOptional()
  @Transform(({ value }) => plainToInstance(Owner, JSON.parse(value)))
  @ValidateNested()
  @Type(() => Owner)
  owner?: Owner;
}
class Csv {
  transform(value: string) {
    return value.split(';');
  }
}

@Controller()
class Files {
  @Tool('Removes some files.')
  @Delete()
  remove(@Query('ids') ids: string[], @Query('dryRun') dryRun?: string) {
    return { ids, dryRun };
  }

  @Tool('Finds some files.') @Get('dto') byDto(@Query() query: Ids) {
    return query;
  }

  @Tool('Finds some files.') @Get('owner') byOwner(@Query() query: ByOwner) {
    return query;
  }

  @Tool('Finds some files.') @Get('spelt') spelt(@Query() query: Spelt) {
    return query;
  }

  @Tool('Finds some files.')
  @ApiQuery({ name: 'kinds', type: [String], explode: false })
  @Get('styles/:ids')
  styles(
    @Param('ids', new ParseArrayPipe({ items: Number })) ids: number[],
    @Query('kinds') kinds: string,
    @Query('names', Csv) names: string[],
  ) {
    return { ids, kinds, names };
  }
}

for (const parser of Object.keys(PARSERS)) {
  describe(parser, () => {
    const started = startWith(parser, { controllers: [Files], providers: validating() });
    const send = async (name, args) => call((await started).view, name, args);

    it('a list of one reaches the handler as a list', async () => {
      assert.equal(await send('remove', { ids: ['1234'] }), '{"ids":["1234"]}');
      assert.equal(await send('byDto', { ids: ['1234'] }), '{"ids":["1234"]}');
    });

    it('a query that the parser cuts short does not run', async () => {
      const args = { ids: Array.from({ length: 1000 }, (_, id) => `${id % 10}`), dryRun: 'yes' };
      const text = await send('remove', args);
      // Fastify's own parser has no limit.
      if (parser === 'Fastify') assert.deepEqual(JSON.parse(text), args);
      else assert.match(text, /^invalid_arguments: (dryRun|ids): .*did not run/);
    });

    it('an object in a query arrives whole, or is refused with the fix', async () => {
      const text = await send('byOwner', { owner: { name: 'Ada', age: 36 } });
      if (PARSERS[parser].nests) return assert.equal(text, '{"owner":{"name":"Ada","age":36}}');
      assert.match(text, /^invalid_arguments: owner: /);
      assert.match((await started).errors.join(), /Files.byOwner: .*'query parser', 'extended'/);
    });

    it("writes a value as the route's transform, pipe or Swagger style wants it", async () => {
      const args = {
        owners: [{ name: 'Bo' }],
        tags: ['a', 'b'],
        all: true,
        owner: { name: 'Ada', age: 36 },
      };
      assert.deepEqual(JSON.parse(await send('spelt', args)), args);
      assert.equal(await send('spelt', { all: false }), '{"all":false}');
      assert.match(
        await send('spelt', { tags: ['a,b'] }),
        /^invalid_arguments: tags: .*without ","/,
      );
      assert.match(await send('spelt', { owner: 'Ada' }), /^invalid_arguments: owner/);
      assert.equal(
        await send('styles', { ids: [1, 2], kinds: ['a', 'b'], names: ['c'] }),
        '{"ids":[1,2],"kinds":"a,b","names":["c"]}',
      );
    });
  });
}

for (const [platform, Adapter] of Object.entries(PLATFORMS)) {
  describe(platform, () => {
    it('stops a call whose false has become true, and names the fix', async () => {
      class Purge {
        @IsBoolean() forGood: boolean;
      }
      class Mended {
        @Transform(({ obj, key }) => obj[key] === true || obj[key] === 'true')
        @IsBoolean()
        forGood: boolean;
      }
      let open = 0;
      const transaction = {
        intercept: (_context, next) => (open++, next.handle().pipe(finalize(() => open--))),
      };
      @Controller()
      @UseInterceptors(transaction)
      class Trash {
        @Tool({ description: 'Empties the trash.', approval: ({ forGood }) => forGood === true })
        @Delete('a')
        purge(@Query() { forGood }: Purge) {
          return { forGood };
        }

        @Tool('Empties the trash.') @Delete('b') mended(@Query() { forGood }: Mended) {
          return { forGood };
        }
      }
      const providers = validating({ transformOptions: { enableImplicitConversion: true } });
      const { view, errors, ran } = await startOn(Adapter, { controllers: [Trash], providers });
      assert.match(
        await call(view, 'purge', { forGood: false }),
        /forGood: .*opposite.*did not run/,
      );
      assert.match(errors.join(), /Trash.purge: .*@Transform/);
      assert.equal(await call(view, 'mended', { forGood: false }), '{"forGood":false}');
      assert.deepEqual([ran, open], [[false, true], 0]);
    });

    it('takes the text "false" for true only where the handler declares a boolean', async () => {
      @Controller()
      class Trash {
        @Tool('Empties the trash.') @Delete('a') typed(@Query('all') all: boolean) {
          return { all };
        }

        @Tool('Empties the trash.')
        @ApiQuery({ name: 'all', type: Boolean })
        @Delete('b')
        asText(@Query('all') all: string) {
          return { all };
        }
      }
      const { view } = await startOn(Adapter, { controllers: [Trash] });
      assert.match(await call(view, 'typed', { all: false }), /opposite/);
      assert.equal(await call(view, 'asText', { all: false }), '{"all":"false"}');
    });

    it('lets a pipe rename, sort and load what it likes', async () => {
      const reorder = { transform: ({ rows, on }) => ({ rows: rows.toReversed(), off: !on }) };
      @Controller()
      class Rows {
        @Tool({
          description: 'Stores rows.',
          body: {
            type: 'object',
            properties: { rows: { type: 'array' }, on: { type: 'boolean' } },
          },
        })
        @Post()
        store(@Body(reorder) body) {
          return body;
        }
      }
      const { view } = await startOn(Adapter, { controllers: [Rows] });
      const text = await call(view, 'store', { rows: [{ a: true }, { a: false }], on: true });
      assert.equal(text, '{"rows":[{"a":false},{"a":true}],"off":false}');
    });

    it("goes to a controller's host, and takes a tenant from the caller alone", async () => {
      @Controller({ host: 'admin.example.com' })
      class Admin {
        @Tool('Counts the users.') @Get('count') count() {
          return 3;
        }
      }
      @Controller({ host: ':tenant.example.com' })
      class Tenants {
        @Tool('Names the tenant.') @Get('tenant') tenant(@HostParam('tenant') tenant: string) {
          return tenant;
        }
      }
      const { dispatcher, view, errors } = await startOn(Adapter, {
        controllers: [Admin, Tenants],
      });
      const acme = dispatcher.forRequest({ headers: { host: 'acme.example.com' } });
      assert.deepEqual([await call(view, 'count'), await call(acme, 'count')], ['3', '3']);
      assert.equal(await call(acme, 'tenant'), 'acme');
      assert.match(await call(view, 'tenant'), /^internal_error/);
      assert.match(errors.join(), /served on :tenant.example.com.*"headers"/);
    });
  });
}

it('refuses a call that middleware changes, and lets it add to one', async () => {
  @Controller()
  class Notes {
    @Tool('Adds a note.') @Post('notes') add(
      @Body('text') text: string,
      @Body('tenant') @ToolParam('tenant', { optional: true }) tenant: string,
    ) {
      return { text, tenant };
    }
  }
  @Module({ controllers: [Notes] })
  class NotesModule {
    configure(consumer) {
      const edit = ({ body }, _response, next) =>
        next(void Object.assign(body, { text: body.text.slice(0, 3), tenant: 't' }));
      consumer.apply(edit).forRoutes(Notes);
    }
  }
  const { view } = await startOn(PLATFORMS.Express, { imports: [NotesModule] });
  assert.equal(await call(view, 'add', { text: 'abc' }), '{"text":"abc","tenant":"t"}');
  assert.match(await call(view, 'add', { text: 'abcd' }), /^invalid_arguments: text: /);
});

describe("a DTO's defaults", () => {
  class Line {
    @IsInt() @Transform(({ value }) => value * 100) cents: number = 500;
  }
  class Before {
    @ValidateNested() @Type(() => Line) line: Line;
  }
  class After extends Before {
    @IsString() currency: string = 'EUR';
  }

  async function deploy(dto, journal, providers = validating()) {
    @Controller()
    class Payments {
      @Tool({ description: 'Pays a line.', approval: true }) @Post() pay(@Body() body: Before) {
        return body;
      }
    }
    Reflect.defineMetadata('design:paramtypes', [dto], Payments.prototype, 'pay');
    const { view } = await startOn(
      PLATFORMS.Express,
      { controllers: [Payments], providers },
      { journal },
    );
    const calls = [{ id: 'a', name: 'pay', arguments: { line: {} } }];
    return async (decisions?) =>
      (await view.dispatch(calls, { idempotencyKey: 'k', decisions }))[0];
  }
  const shownBy = (result) => result.approval.arguments;

  it('are shown to the approver, and applied by the application alone', async () => {
    const send = await deploy(After, new MemoryJournal());
    const whole = { line: { cents: 500 }, currency: 'EUR' };
    assert.deepEqual(shownBy(await send()), whole);
    assert.deepEqual(JSON.parse((await send({ a: true })).text), whole);
  });

  it('are not shown where no pipe applies them', async () => {
    const send = await deploy(After, new MemoryJournal(), validating({ transform: false }));
    assert.deepEqual(shownBy(await send()), { line: {} });
  });

  it('void a yes that was asked for before they were added', async () => {
    const journal = new MemoryJournal();
    await (
      await deploy(Before, journal)
    )();
    const result = await (await deploy(After, journal))({ a: true });
    assert.equal(result.status === 'error' && result.error.code, 'denied');
  });
});
