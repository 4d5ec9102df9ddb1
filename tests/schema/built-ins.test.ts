import Ajv from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import * as validator from 'class-validator';
import { dtoTool } from '../support/tools';

/** Decorators that arrange validation and check nothing themselves. They have tests of their own. */
const STRUCTURAL = [
  'Allow',
  'IsOptional',
  'Validate',
  'ValidateBy',
  'ValidateIf',
  'ValidateNested',
  'ValidatePromise',
  'ValidatorConstraint',
];

/** By decorator: a value that passes, one that fails (default "?"), and its arguments. */
const SAMPLES = {
  ArrayContains: [['a'], ['b'], ['a']],
  ArrayMaxSize: [['a'], ['a', 'b'], 1],
  ArrayMinSize: [['a'], [], 1],
  ArrayNotContains: [['b'], ['a'], ['a']],
  ArrayNotEmpty: [['a'], []],
  ArrayUnique: [['a'], ['a', 'a']],
  Contains: ['abc', '?', 'b'],
  Equals: ['a', '?', 'a'],
  IsAlpha: ['a'],
  IsAlphanumeric: ['a1'],
  IsArray: [['a']],
  IsAscii: ['a', 'é'],
  IsBIC: ['DEUTDEFF'],
  IsBase32: ['MZXW6==='],
  IsBase58: ['abc'],
  IsBase64: ['YQ=='],
  IsBoolean: [true],
  IsBooleanString: ['1'],
  IsBtcAddress: ['1BoatSLRHtKNngkdXEeobR76b53LETtpyT'],
  IsByteLength: ['é', '?', 2, 2],
  IsCreditCard: ['4111111111111111'],
  IsCurrency: ['$1.00'],
  IsDataURI: ['data:text/plain;base64,YQ=='],
  IsDate: [new Date(0)],
  IsDateString: ['2026-01-31'],
  IsDecimal: ['1.5'],
  IsDefined: ['a', null],
  IsDivisibleBy: [6, 7, 3],
  IsEAN: ['4006381333931'],
  IsEmail: ['josé@example.com'],
  IsEmpty: [''],
  IsEnum: ['a', '?', ['a', 'b']],
  IsEthereumAddress: [`0x${'a'.repeat(40)}`],
  IsFQDN: ['example.com'],
  IsFirebasePushId: ['a'.repeat(20)],
  IsFullWidth: ['ａ'],
  IsHSL: ['hsl(0,0%,0%)'],
  IsHalfWidth: ['a', 'ａ'],
  IsHash: ['a'.repeat(32), '?', 'md5'],
  IsHexColor: ['#fff'],
  IsHexadecimal: ['ff'],
  IsIBAN: ['DE89370400440532013000'],
  IsIP: ['127.0.0.1', '::1', 4],
  IsISBN: ['9780306406157'],
  IsISIN: ['US0378331005'],
  IsISO31661Alpha2: ['IE'],
  IsISO31661Alpha3: ['IRL'],
  IsISO31661Numeric: ['372'],
  IsISO4217CurrencyCode: ['EUR'],
  IsISO6391: ['en'],
  IsISO8601: ['2026-W05'],
  IsISRC: ['USAT29900609'],
  IsISSN: ['0378-5955'],
  IsIdentityCard: ['99999999R', '?', 'ES'],
  IsIn: [1, 3, [1, 2]],
  IsInstance: [new Date(0), '?', Date],
  IsInt: [1, 1.5],
  IsJSON: ['{}'],
  IsJWT: ['e30.e30.YQ'],
  IsLatLong: ['1,2'],
  IsLatitude: [45, 91],
  IsLocale: ['en-GB'],
  IsLongitude: ['100', '181'],
  IsLowercase: ['a', 'A'],
  IsMACAddress: ['00:11:22:33:44:55'],
  IsMagnetURI: [`magnet:?xt=urn:btih:${'a'.repeat(40)}`],
  IsMilitaryTime: ['23:59'],
  IsMimeType: ['text/plain'],
  IsMobilePhone: ['+447700900123', '?', 'en-GB'],
  IsMongoId: ['a'.repeat(24)],
  IsMultibyte: ['é'],
  IsNegative: [-1, 0],
  IsNotEmpty: ['a', ''],
  IsNotEmptyObject: [{ a: 1 }, {}],
  IsNotIn: ['a', '?', ['?']],
  IsNumber: [1.5, 1.55, { maxDecimalPlaces: 1 }],
  IsNumberString: ['1'],
  IsObject: [{}],
  IsOctal: ['7'],
  IsPassportNumber: ['123456789', '?', 'GB'],
  IsPhoneNumber: ['+442079460000'],
  IsPort: ['80'],
  IsPositive: [1, 0],
  IsPostalCode: ['10115', '?', 'DE'],
  IsRFC3339: ['2026-01-31T00:00:00Z'],
  IsRgbColor: ['rgb(0,0,0)'],
  IsSemVer: ['1.0.0'],
  IsString: ['a', {}],
  IsStrongPassword: ['aB3$aB3$'],
  IsSurrogatePair: ['🚀'],
  IsTaxId: ['01-1234567'],
  IsTimeZone: ['Europe/Dublin'],
  IsUUID: ['9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d'],
  IsUppercase: ['A', 'a'],
  IsUrl: ['example.com'],
  IsVariableWidth: ['aａ'],
  Length: ['🚀🚀', '🚀', 2, 2],
  Matches: ['A', '?', /a/i],
  Max: [1, 2, 1],
  MaxDate: [new Date(0), new Date(1e6), new Date(0)],
  MaxLength: ['a', 'ab', 1],
  Min: [1, 0, 1],
  MinDate: [new Date(1e6), new Date(0), () => new Date(1)],
  MinLength: ['ab', 'a', 2],
  NotContains: ['a', '?', '?'],
  NotEquals: ['a', '?', '?'],
};

/** These say no more than the property's type, or that it is required. */
const TYPE_ONLY = ['IsArray', 'IsBoolean', 'IsDate', 'IsInstance', 'IsObject', 'IsString'];

function dtoWith(sample, ...decorators) {
  class Dto {}
  Reflect.defineMetadata('design:type', sample.constructor, Dto.prototype, 'x');
  const base = Array.isArray(sample)
    ? validator.IsString({ each: true })
    : sample.constructor === Object
      ? validator.IsObject()
      : validator.Allow();
  for (const decorate of [base, ...decorators]) decorate(Dto.prototype, 'x');
  return Dto;
}

const isClass = (value) => /^class\b|^function \w+\(\) \{\s*\}/.test(String(value));
const decorators = Object.keys(validator).filter(
  (name) =>
    /^[A-Z][a-z]/.test(name) && typeof validator[name] === 'function' && !isClass(validator[name]),
);

describe("class-validator's built-in decorators", () => {
  it('all have a sample here', () => {
    expect([...Object.keys(SAMPLES), ...STRUCTURAL].sort()).toEqual(decorators.sort());
  });

  it.each(Object.entries(SAMPLES))(
    '@%s is enforced, and the model is told',
    async (name, [good, bad = '?', ...args]) => {
      const tool = dtoTool(dtoWith(good, validator[name](...args)));
      const json = (x) => JSON.stringify({ x });
      expect((await tool.accepts(json(good))).x).toEqual(good);
      expect(await tool.refuses(json(bad))).toMatch(/^x: /);

      const told = tool.schema.properties.x;
      expect(addFormats(new Ajv()).validate(tool.schema, JSON.parse(json(good)))).toBe(true);
      expect(JSON.stringify(told)).not.toMatch(/passes the|undefined/);
      if (!TYPE_ONLY.includes(name))
        expect(told).not.toEqual(dtoTool(dtoWith(good)).schema.properties.x);
    },
  );

  it('give one schema in any order, with the strictest of each bound', () => {
    const { IsNotEmpty, Length, Matches, MaxLength, IsLowercase } = validator;
    const rules = [
      IsNotEmpty(),
      Length(2, 9),
      MaxLength(5),
      Matches(/^a/),
      Matches(/z$/),
      IsLowercase(),
    ];
    const schemas = [rules, rules.toReversed()].map(
      (list) => dtoTool(dtoWith('', ...list)).schema.properties.x,
    );
    expect(JSON.stringify(schemas[0])).toBe(JSON.stringify(schemas[1]));
    expect(schemas[0]).toEqual({
      type: 'string',
      minLength: 2,
      maxLength: 5,
      pattern: '^a',
      description: 'Must be lower-case text, and text matching /z$/.',
    });
  });

  it('keep a bound that moves with time out of the schema, but not out of the message', async () => {
    const tool = dtoTool(
      dtoWith(new Date(), validator.MinDate(new Date('2030-01-01T10:11:12.345Z'))),
    );
    expect(JSON.stringify(tool.schema)).not.toMatch('2030');
    expect(await tool.refuses({ x: '2020-01-01' })).toMatch('2030');
  });
});
