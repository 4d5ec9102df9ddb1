import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, TSC } from '../support/user-project';
import { OUT, useExtractProject } from './extract-project';

const { project, app } = useExtractProject();
beforeAll(() => project.link('@nestjs/common', '@nestjs/core', '@nestjs/platform-express'));

const moduleOf = (imports, controller) => `
  import { Module } from '@nestjs/common';
  import { ToolbindModule } from 'toolbind/nestjs';
  ${imports}
  @Module({ imports: [ToolbindModule.forRoot()], controllers: [${controller}] })
  export class AppModule {}`;

const SHOP = `
  import * as nest from '@nestjs/common';
  import { Body, Controller, Get, Post, Req, Res } from '@nestjs/common';
  import { IsString } from 'class-validator';
  import { Tool } from 'toolbind';

  enum Side { Buy = 'buy', Sell = 'sell' }
  export class OrderDto { @IsString() side!: Side; note?: string; }
  interface Job { run(): void }
  const Payload = nest.createParamDecorator((_, context) => context.switchToHttp().getRequest().body);
  const User = nest.createParamDecorator((_, context) => context.switchToHttp().getRequest().user);
  const pageOf = ({ query }: any) => query.page;

  @Controller()
  export class Shop {
    @Tool('Is a route.') @Get('a') plain(@User() user: object, @Req() request: any) { return request.headers; }
    @Tool('Is a route.') @Post('b') order(@Body() order: OrderDto) {}
    @Tool('Is a route.') @Post('c') rename(@Body('b') b?: string) {}
    @Tool('Is a route.') @Post('d') inline(@Body() body: { name: string }) {}
    @Tool('Is a route.') @Post('e') job(@Body() job: Job) {}
    @Tool('Is a route.') @Post('f') hidden(@Payload() payload: object) {}
    @Tool('Is a route.') @Get('g') paged(@Req() request: any) { return pageOf(request); }
    @Tool({ description: 'Is a route.', query: false }) @Get('h') stated(@Req() request: any) { return request.query; }
    @Tool('Is a route.') @Get('i') away(@Res() response: any) { response.status(302).redirect('/'); }
    @Tool('Is a route.') @Get('j') async file() { return new nest.StreamableFile(Buffer.from('')); }
    @Tool('Is a route.') @Get('k') sent(@Res() response: any) { return response.json({}); }
  }`;

function shop(folder, source) {
  const sources = {
    'src/shop.ts': source,
    'src/app.ts': moduleOf("import { Shop } from './shop';", 'Shop'),
  };
  const built = app(folder, sources, { options: { target: 'ES2021', types: ['node'] } });
  built.node(TSC[7]);
  return built;
}

it('check reports from the source what start-up cannot see', () => {
  const { status, stdout } = shop('check', SHOP).toolbind('check', 'dist/app.js', '-f', 'xml');
  expect(status).toBe(1);
  expect(stdout.split('\n').filter((line) => /^\w+: Shop/.test(line))).toEqual(
    [
      /^error: Shop.order: "side" takes any value.*\["buy","sell"\].*extract/,
      /^error: Shop.order: "note" has no decorator/,
      /^error: Shop.rename: "b" is required, but/,
      /^error: Shop.inline, .*extract/,
      /^error: Shop.job, /,
      /^warning: Shop.job: "job" .* has the method run.*\(src.shop.ts:\d+:\d+\)$/,
      /^error: Shop.hidden: @Payload reads the request's body.*body: YourDto/,
      /^error: Shop.paged: it reads the request's query/,
      /^error: Shop.away: it answers with a redirect/,
      /^error: Shop.file: it answers with a file/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

it('check --all-routes judges routes that have no @Tool', () => {
  const bare = shop('all', SHOP.replace(/@Tool\(.*?\) /g, ''));
  const { status, stdout, stderr } = bare.toolbind('check', 'dist/app.js', '--all-routes');
  const verdicts = [...stdout.matchAll(/^(\w+) +Shop\.(\w+)/gm)].map(([, verdict, name]) => [
    name,
    verdict,
  ]);
  expect(Object.fromEntries(verdicts)).toEqual({
    ...{ plain: 'ready', sent: 'ready', order: 'extract', rename: 'extract', inline: 'extract' },
    ...{ job: 'edit', hidden: 'edit', paged: 'edit', stated: 'edit', away: 'never', file: 'never' },
  });
  expect(stdout).toContain('Shop.order  POST /b');
  expect(stderr).toMatch(
    /^Of 11 routes, 2 work with @Tool alone, 3 work after .*, 4 need an edit, 2 do not/,
  );
  expect(status).toBe(0);
});

it('extract says which type of a route it leaves out, and why', () => {
  const { status, stderr } = app(
    'skips',
    { 'src/shop.ts': SHOP },
    { options: { types: ['node'] } },
  ).toolbind('extract');
  expect(stderr).toMatch(/^warning: src.shop.ts:\d+:\d+: Shop.job: "job" .* has the method run/m);
  expect(status).toBe(0);
});

describe('a generated file of version 3', () => {
  const fixture = 'tests/fixtures/generated/version-3';
  const committed = readFileSync(join(root, fixture, 'tools.generated.ts'), 'utf8');

  it('is what extract writes for routes', () => {
    const notes = app('written', fixture);
    expect(notes.toolbind('extract').status).toBe(0);
    expect(notes.read(OUT)).toBe(committed);
  });

  it('opens a property without a validator only where HTTP does, as version 2 never did', () => {
    const notes = app('read', fixture, { options: { target: 'ES2021', types: ['node'] } });
    const main = `
      import { ValidationPipe } from '@nestjs/common';
      import { NestFactory } from '@nestjs/core';
      import { NestDispatcher } from 'toolbind/nestjs';
      import { AppModule } from './app';
      (async () => {
        for (const pipe of [new ValidationPipe(), new ValidationPipe({ whitelist: true })]) {
          const app = await NestFactory.create(AppModule, { logger: false });
          await app.useGlobalPipes(pipe).init();
          const results = await app.get(NestDispatcher).forRequest({}).dispatch([
            { name: 'add', arguments: { text: 'a', folder: 'inbox' } },
            { name: 'find', arguments: { ids: ['1234'] } },
          ]);
          console.log(results.map((result) => result.status === 'ok' ? result.text : result.status).join(' '));
        }
      })();`;
    notes.write({
      [OUT]: committed,
      'src/app.ts': moduleOf(
        "import './tools.generated'; import { Notes } from './notes';",
        'Notes',
      ),
      'src/main.ts': main,
    });
    notes.node(TSC[7]);
    const [open, closed] = [
      '{"text":"a","folder":"inbox"} {"ids":["1234"]}\n',
      'error {"ids":["1234"]}\n',
    ];
    expect(notes.node('dist/main.js')).toBe(open + closed);
    notes.write({
      'dist/tools.generated.js': notes
        .read('dist/tools.generated.js')
        .replace('version: 3', 'version: 2'),
    });
    expect(notes.node('dist/main.js')).toBe(closed + closed);
  });
});

describe('check --contract', () => {
  const REFUNDS = `
    import { Body, Controller, mixin, Post, SetMetadata, UseGuards } from '@nestjs/common';
    import { Reflector } from '@nestjs/core';
    import { Tool } from 'toolbind';
    class Staff { canActivate = () => true; }
    const Scopes = Reflector.createDecorator<string[]>();
    @Controller('refunds')
    @UseGuards(mixin(class extends Staff {}))
    export class Shop {
      @Tool({ description: 'Refunds an order.', approval: true, lock: 'till', omit: ['force'] })
      @UseGuards(Staff) @SetMetadata('role', 'admin') @Scopes(['pay'])
      @Post()
      refund(@Body('cents') cents: number, @Body('force') force: boolean) {}
    }`;
  const committed = readFileSync(join(root, 'tests/fixtures/contracts/version-1.json'), 'utf8');
  const check = (built, ...more) =>
    built.toolbind('check', 'dist/app.js', '--no-source', '--contract', 'tools.json', ...more);

  it('writes the same file in every process, and passes on it', () => {
    const refunds = shop('same', REFUNDS);
    expect(check(refunds, '--update').status).toBe(0);
    expect(refunds.read('tools.json')).toBe(committed);
    expect(check(refunds).status).toBe(0);
  });

  it('fails on a change, and says which changes take a protection away', () => {
    const weaker = REFUNDS.replace(/an order.*'force'\]/, "any order.'").replace(
      /@UseGuards\(Staff\).*'admin'\)/,
      '',
    );
    const refunds = shop('weaker', weaker);
    refunds.write({ 'tools.json': committed });
    const { status, stdout } = check(refunds);
    const changes = [...stdout.matchAll(/^error: refund: (\S+) was .*?( a protection away\.)?$/gm)];
    expect(changes.map(([, term, isWeaker]) => (isWeaker ? `${term}!` : term))).toEqual([
      ...['guards!', 'metadata!', 'approval!', 'lock!', 'omit!'],
      ...['description', 'parameters.properties.force', 'parameters.required'],
    ]);
    expect(status).toBe(1);
  });

  it('works for any registry, and never overwrites another file', () => {
    const registry = (names) => `const { ToolInfo, registry } = require('toolbind');
      for (const name of ${JSON.stringify(names)}) registry.register(new ToolInfo(name, 'Does something.'), () => {});`;
    project.write({ 'a.js': registry(['a', 'b']), 'b.js': registry(['b', 'c']) });
    const run = (module, file, ...more) =>
      project.toolbind(['check', module, '--contract', file, ...more]);
    expect(run('a.js', 'tools.json')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('--update'),
    });
    expect(run('a.js', 'tools.json', '--update').status).toBe(0);
    expect(run('b.js', 'tools.json')).toMatchObject({
      status: 1,
      stdout: 'error: a: the tool is gone.\nerror: c: the tool is new.\n',
    });
    expect(run('a.js', 'package.json', '--update').status).toBe(2);
  });
});
