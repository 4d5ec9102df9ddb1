import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { root } from '../../support/user-project';

const SOURCES = {
  'tsconfig.json': JSON.stringify({
    compilerOptions: {
      ...{ target: 'ES2022', module: 'node20', types: ['node'], skipLibCheck: true },
      ...{ strictNullChecks: true, experimentalDecorators: true, emitDecoratorMetadata: true },
    },
  }),

  'orders.ts': `
    import { createParamDecorator, Req } from '@nestjs/common';
    import { Type } from 'class-transformer';
    import { IsString, ValidateIf, ValidateNested } from 'class-validator';
    import { Tool } from 'toolbind';

    const CurrentUser = createParamDecorator(() => ({ id: 'bob' }));
    class Parcel { @IsString() label!: string; }
    export class Address { @IsString() city!: string; }
    export class Delivery {
      @ValidateIf((delivery) => typeof delivery.to !== 'string')
      @ValidateNested() @Type(() => Address) to!: string | Address;
      @ValidateNested() @Type(() => Address) from?: string | Address;
      @ValidateNested() @Type(() => Parcel) parcel?: Parcel;
    }
    export class Orders {
      @Tool('Sends a parcel.') send(delivery: Delivery) {}
      @Tool('Lists my orders.') mine(@CurrentUser() user: { id: string }) {}
      @Tool('Lists my returns.') returns(@CurrentUser() { id }: { id: string }, @Req() request: { get(): string }) {}
    }`,
  'extracted.ts': `
    import { registry } from 'toolbind';
    import './tools.generated';
    const describe = (name) => { try { return registry.get(name)!.parameters; } catch (error) { return String(error); } };
    console.log(JSON.stringify(['send', 'mine', 'returns'].map(describe)));`,

  'post.dto.ts': `
    import { IsArray, IsInt, IsOptional, IsString, Min, ValidateNested } from 'class-validator';
    export enum Role { Reader = 'reader', Writer = 'writer' }
    export class TagDto { @IsString() label!: string; }
    export class PostDto {
      /** Who may read it. */
      @IsArray() roles!: Role[];
      @IsArray() ids!: string[];
      @ValidateNested({ each: true }) tags!: TagDto[];
      @IsOptional() note?: string | null;
      @IsInt() @Min(1) pages: number = 1;
    }`,
  'posts.ts': `
    import { Module } from '@nestjs/common';
    import { NestFactory } from '@nestjs/core';
    import { PartialType } from '@nestjs/mapped-types';
    import { IsString } from 'class-validator';
    import { Field, Param, Tool } from 'toolbind';
    import { NestDispatcher, ToolbindModule } from 'toolbind/nestjs';
    import { PostDto } from './post.dto';

    class PlanDto { @Field('The price plan.') @IsString() plan!: string; }
    class ChangeDto extends PartialType(PlanDto) {}
    class Posts {
      @Tool('Publishes a post.') add(@Param() post: PostDto) {}
      @Tool('Changes the plan.') change(@Param() change: ChangeDto) {}
    }
    @Module({ imports: [ToolbindModule.forRoot()], providers: [Posts] })
    class AppModule {}
    NestFactory.createApplicationContext(AppModule, { logger: false }).then((app) => {
      const infos = app.get(NestDispatcher).registry.toolInfos();
      console.log(JSON.stringify(infos.map(({ parameters }) => parameters.properties)));
    });`,

  // What the Nest CLI does with "plugins": ["@nestjs/swagger"].
  'compile.cjs': `
    const ts = require('typescript');
    const { before } = require('@nestjs/swagger/plugin');
    const { fileNames, options } = ts.parseJsonConfigFileContent(require('./tsconfig.json'), ts.sys, __dirname);
    const program = ts.createProgram(fileNames, options);
    program.emit(undefined, undefined, undefined, false, { before: [before({ introspectComments: true }, program)] });`,
};

// Inside the checkout, the sources find the built package and its node_modules without an install.
let folder, extraction;
function node(...args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: folder,
    encoding: 'utf8',
  });
  if (status !== 0) throw new Error(stdout + stderr);
  return { stdout, stderr };
}
const printedBy = (file) => JSON.parse(node(file).stdout);

beforeAll(() => {
  mkdirSync(join(root, 'build'), { recursive: true });
  folder = mkdtempSync(join(root, 'build/build-steps-'));
  for (const [name, text] of Object.entries(SOURCES)) writeFileSync(join(folder, name), text);
  extraction = node(join(root, 'dist/src/cli/main.js'), 'extract', '--out', 'tools.generated.ts');
  node('compile.cjs');
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

describe('toolbind extract', () => {
  it('says to export a nested class', () => {
    expect(extraction.stderr).toMatch(/warning: orders.ts:\d+:\d+: .*the class Parcel.*export it/);
  });

  it('describes text beside a class under @ValidateIf, and only there', () => {
    const { to, from } = printedBy('extracted.js')[0].properties.delivery.properties;
    expect(to.anyOf.map(({ type }) => type)).toEqual(['string', 'object', 'null']);
    expect(from).toMatchObject({ type: 'object', required: ['city'] });
  });

  it('gives the model no argument that Nest fills, even without toolbind/nestjs', () => {
    const [, mine, returns] = printedBy('extracted.js');
    expect(mine).toMatch(/^ToolDefinitionError: Orders.mine, argument 1: Nest fills it/);
    expect(returns).toMatch(/argument 1: Nest fills it.*\n.*argument 2: Nest fills it/);
  });
});

it("uses what Swagger's CLI plugin emits", () => {
  expect(readFileSync(join(folder, 'post.dto.js'), 'utf8')).toContain('_OPENAPI_METADATA_FACTORY');
  expect(printedBy('posts.js')[0]).toMatchObject({
    roles: { description: 'Who may read it.', items: { enum: ['reader', 'writer'] } },
    ids: { items: { type: 'string' } },
    tags: { items: { required: ['label'] } },
    note: { type: ['string', 'null'] },
    pages: { type: 'integer', minimum: 1, default: 1 },
  });
});

it('keeps @Field through a mapped type in a minified bundle', () => {
  const [entry, outfile] = ['posts.js', 'bundle.js'].map((name) => join(folder, name));
  const external = ['@nestjs/*'];
  buildSync({
    entryPoints: [entry],
    outfile,
    external,
    resolveExtensions: ['.js'],
    bundle: true,
    minify: true,
    platform: 'node',
  });
  expect(printedBy('bundle.js')[1].plan.description).toBe('The price plan.');
});
