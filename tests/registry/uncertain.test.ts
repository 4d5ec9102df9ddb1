import { runInNewContext } from 'node:vm';
import { Type } from 'class-transformer';
import * as v from 'class-validator';
import { defineTool, Field, Param, Tool, ToolInfo, ToolRegistry } from 'toolbind';
import { declareTools } from 'toolbind/generated';
import { ABOUT, dispatcherOf, dtoTool, paramTool } from '../support/tools';

let warnings;
beforeEach(() => {
  warnings = [];
  jest
    .spyOn(process, 'emitWarning')
    .mockImplementation((message, { code }) => void warnings.push(`${code} ${message}`));
});
afterEach(() => {
  jest.restoreAllMocks();
  jest.useRealTimers();
});

const extracted = (type, properties) =>
  declareTools({
    version: 1,
    classes: { Dto: () => type },
    tools: [],
    dtos: { Dto: properties },
    interfaces: {},
  });

describe('null for an optional property whose metadata shows no union', () => {
  it('is left out, with one warning that names the fix', async () => {
    // Without `strictNullChecks`, this is also what `comment?: string | null` compiles to.
    class Edit {
      @v.IsOptional() @v.IsString() comment?: string;
    }
    const tool = dtoTool(Edit);
    await tool.accepts({});
    expect(warnings).toEqual([]);
    expect([await tool.accepts({ comment: null }), await tool.accepts({ comment: null })]).toEqual([
      {},
      {},
    ]);
    expect(warnings).toEqual([
      expect.stringMatching(/^TOOLBIND_NULL_DROPPED .*Edit.comment: .*cannot tell.*nullable: true/),
    ]);
  });

  it('is said to the model of a write, which might believe that it had cleared it', async () => {
    class Contact {
      @v.IsOptional() @v.IsString() phone?: string;
    }
    const textOf = async (parallel, args) => {
      const tool = defineTool({
        name: 'edit',
        description: ABOUT,
        input: Contact,
        parallel,
        run: () => [1],
      });
      return (await dispatcherOf(tool).dispatch([{ name: 'edit', arguments: args }]))[0].text;
    };
    expect(await textOf(false, { phone: null })).toBe(
      'Null was read as "left out", and cleared nothing: phone.\n[1]',
    );
    expect([await textOf(false, {}), await textOf(true, { phone: null })]).toEqual(['[1]', '[1]']);
  });

  it('is said too where the DTO stands beside named parameters', async () => {
    class Contact {
      @v.IsOptional() @v.IsString() phone?: string;
    }
    class Contacts {
      @Tool(ABOUT) edit(@Param('id') _id: string, @Param() _changes: Contact) {}
    }
    const call = { name: 'edit', arguments: { id: 'A', phone: null } };
    const [{ text }] = await dispatcherOf(Contacts).dispatch([call]);
    expect(text).toContain('cleared nothing: phone.');
  });

  it('needs no warning once an option or the source says what is meant', async () => {
    class Stated {
      @Field('Kept.', { nullable: true }) @v.IsOptional() kept?: string;
      @Field('Dropped.', { nullable: false }) @v.IsOptional() dropped?: string;
      @v.IsOptional() read?: string;
    }
    extracted(Stated, [{ name: 'read', type: 'string', optional: true }]);
    const sent = { kept: null, dropped: null, read: null };
    expect([await dtoTool(Stated).accepts(sent), warnings]).toEqual([{ kept: null }, []]);
  });
});

describe('a DTO with nothing that a model can set', () => {
  const reported = (name) => [expect.stringMatching(`^TOOLBIND_EMPTY_DTO .*${name} has no prop`)];

  it('is reported where the compiler left no trace of its properties', async () => {
    class Erased {
      declare name: string;
    }
    expect(await dtoTool(Erased).accepts({})).toBeInstanceOf(Erased);
    expect(warnings).toEqual(reported('Erased'));
  });

  it('is reported when it is read with groups', () => {
    class Grouped {
      name: string;
    }
    dtoTool(Grouped, { groups: ['create'] });
    expect(warnings).toEqual(reported('Grouped'));
  });

  it('is reported as an option of a union, unless its tag is all that it has', () => {
    class Cash {}
    class Card {
      number: string;
    }
    const subTypes = [Cash, Card].map((value) => ({ name: value.name, value }));
    class Payment {
      @Type(() => Object, { discriminator: { property: 'kind', subTypes } }) by: object;
    }
    dtoTool(Payment);
    expect(warnings).toEqual(reported('Card'));
  });

  it('is not reported when the source shows that it is empty', async () => {
    class Nothing {}
    extracted(Nothing, []);
    expect([await dtoTool(Nothing).accepts({}), warnings]).toEqual([{}, []]);
  });
});

describe('a value that may come from the clock', () => {
  it('applies as it is at the call, whether or not it was shown as the default', async () => {
    jest.useFakeTimers({ now: new Date('2030-06-01') });
    class Report {
      @v.IsInt() maxBytes = 5e9;
      @v.IsString() since = '2020-01-01';
      @v.IsInt() year = new Date().getFullYear();
    }
    const tool = dtoTool(Report);
    jest.setSystemTime(new Date('2031-06-01'));
    expect(tool.schema.required).toBeUndefined();
    expect(await tool.accepts({})).toEqual({ maxBytes: 5e9, since: '2020-01-01', year: 2031 });
  });

  it('is shown as the default when the source shows it to be constant', () => {
    class Quota {
      @v.IsInt() maxBytes = 5e9;
    }
    extracted(Quota, [{ name: 'maxBytes', type: 'number', optional: true, default: 5e9 }]);
    expect(dtoTool(Quota).schema.properties.maxBytes.default).toBe(5e9);
  });

  it.each(['2030-01-01T10:00:00.000Z', '2030-01-01T10:00:00.001Z'])(
    'holds as a bound, and is named in the refusal, at %s',
    async (text) => {
      const bound = new Date(text);
      const tool = paramTool({ type: Date, validate: [v.MinDate(bound)] });
      expect(await tool.accepts({ x: text })).toEqual(bound);
      expect(await tool.refuses({ x: new Date(+bound - 1).toJSON() })).toMatch(/2030.*2030/);
    },
  );
});

describe("JavaScript's own constructors", () => {
  it.each(['String', 'Number', 'Boolean', 'Date', 'BigInt', 'Object'])(
    'are known from another realm: %s',
    (name) => {
      const [theirs, ours] = [runInNewContext(name), globalThis[name]];
      expect(paramTool({ type: theirs }).schema).toEqual(paramTool({ type: ours }).schema);
    },
  );

  it('are not confused with a class of the same name, even behind a proxy', async () => {
    class Map {
      @v.IsInt() zoom: number;
    }
    class Proxied extends Map {}
    Object.defineProperty(Proxied, 'name', { value: 'Date' });
    for (const type of [Map, new Proxy(Proxied, {})]) {
      expect(await dtoTool(type).accepts({ zoom: '2' })).toEqual({ zoom: 2 });
    }
  });
});

describe('options that no compiler checked', () => {
  it('take one tag without its list', () => {
    class Users {
      @Tool({ description: ABOUT, tags: 'admin' }) remove() {}
    }
    expect(ToolRegistry.of(Users).get('remove').tags).toEqual(['admin']);
    expect(new ToolInfo('a', ABOUT, undefined, { tags: 'admin' }).tags).toEqual(['admin']);
  });

  it('take one group or one validator without its list', async () => {
    class Account {
      @v.IsString({ groups: ['recreate'] }) id: string;
      @v.IsString({ groups: ['create'] }) name: string;
    }
    expect(dtoTool(Account, { groups: 'recreate' }).schema.required).toEqual(['id']);
    await paramTool({ type: Number, validate: v.Min(1) }).refuses({ x: 0 });
  });

  it.each([{ enum: 'asc' }, { optional: 'false' }, { nullable: 'false' }])(
    'refuse %j',
    (options) => {
      expect(() => paramTool({ type: String, ...options })).toThrow(/must be .*, not a string/);
    },
  );
});
