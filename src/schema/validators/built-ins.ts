import type { JsonSchema } from '../../core/tool-info';
import { count } from '../../runtime/messages';
import { listValues } from '../describe';
import { eachOf, enumValues, type Implied, isLiteral, isOfKind, type Meaning } from '../model';
import { dayExists } from '../read/convert';

export interface BuiltIn extends Meaning {
  /** The validator's message knows something that `words` cannot. */
  ownMessage?: boolean;
  /** Changes the value on its way to the validator. */
  prepare?: (value: unknown) => unknown;
  /** A further test of a value that the validator accepted. */
  also?: (value: unknown) => boolean;
}

/** A rule that these keywords state in full, for a value of the kind that it implies. */
const stated = (implies: Implied, words: string, keywords: JsonSchema = {}): BuiltIn => ({
  implies,
  words,
  keywords: (type) => (isOfKind(type, implies) ? keywords : undefined),
});

const oneOf = (allowed: readonly unknown[]): BuiltIn => ({
  words: listValues(allowed),
  values: allowed.filter(isLiteral),
  keywords: (type) =>
    type.kind === 'enum' && type.values.every((value) => allowed.includes(value)) ? {} : undefined,
});

const noneOf = (banned: readonly unknown[]): BuiltIn => ({
  words: `other than ${listValues(banned)}`,
  ...(banned.length > 0 &&
    banned.every(isLiteral) && { keywords: () => ({ not: { enum: banned } }) }),
});

function length(min = 0, max = Infinity): BuiltIn {
  const bounded = Number.isFinite(max);
  const range = bounded
    ? `${min} to ${count(max, 'character')}`
    : `at least ${count(min, 'character')}`;
  return {
    ...stated('string', `text of ${range}`, {
      ...(min > 0 && { minLength: min }),
      ...(bounded && { maxLength: max }),
    }),
    // Counts code points too: the validator skips variation selectors, so any number would pass.
    also: (text) => (text as string).length <= max || [...(text as string)].length <= max,
  };
}

function pattern(source: RegExp | string, modifiers?: string): BuiltIn {
  const regExp = typeof source === 'string' ? new RegExp(source, modifiers) : source;
  const words = `text matching ${String(regExp)}`;
  try {
    // A JSON Schema pattern has no flags but `u`.
    const portable = /^[gu]*$/.test(regExp.flags) && new RegExp(regExp.source, 'u');
    if (portable) return stated('string', words, { pattern: regExp.source });
  } catch {
    // Valid only without that flag.
  }
  return { implies: 'string', words };
}

function dateBound(side: string, bound: Date | (() => Date)): BuiltIn {
  // Only a bound on a whole minute is shown: `@MinDate(new Date())` would differ from run to run.
  const fixed = typeof bound !== 'function' && bound.getTime() % 60_000 === 0;
  const words = `a date not ${side} ${fixed ? bound.toISOString() : 'a limit that moves with time'}`;
  return { implies: 'date', words, ownMessage: !fixed };
}

const degrees = (words: string, most: number): BuiltIn => ({
  words,
  keywords: (type) => (isOfKind(type, 'number') ? { minimum: -most, maximum: most } : undefined),
  loose: true,
});

const dateText = (words: string): BuiltIn => ({
  implies: 'string',
  words,
  also: (text) => dayExists(text as string),
});

const SCALARS = ['string', 'number', 'integer', 'boolean', 'enum'];

/** By the name that class-validator records, a function of the decorator's arguments. */
const RULES: Record<string, (...constraints: never[]) => BuiltIn> = {
  isString: () => stated('string', 'a string'),
  isBoolean: () => stated('boolean', 'true or false'),
  isInt: () => ({ ...stated('integer', 'an integer'), also: Number.isSafeInteger }),
  isDate: () => stated('date', 'a date'),
  isArray: () => stated('array', 'an array'),
  isObject: () => stated('record', 'an object'),
  isNumber: ({ maxDecimalPlaces: places }: { maxDecimalPlaces?: number } = {}) =>
    places === undefined
      ? stated('number', 'a number')
      : { implies: 'number', words: `a number with at most ${count(places, 'decimal place')}` },
  isInstance: (type: { name: string }) => ({ words: `a ${type.name}`, keywords: () => ({}) }),

  isDefined: () => ({ words: 'given' }),
  isEmpty: () => ({ words: 'empty or left out' }),
  isNotEmpty: () => ({
    words: 'given and not empty',
    keywords({ kind }) {
      if (kind === 'string') return { minLength: 1 };
      // These may hold text, for which the words are needed.
      return kind === 'union' || kind === 'any' ? undefined : {};
    },
  }),
  isNotEmptyObject: () => ({ implies: 'record', words: 'an object that is not empty' }),
  equals: (value: unknown) => oneOf([value]),
  isIn: oneOf,
  isEnum: (entity: object) => oneOf(enumValues(entity)),
  notEquals: (value: unknown) => noneOf([value]),
  isNotIn: noneOf,

  min: (n: number) => stated('number', `at least ${n}`, { minimum: n }),
  max: (n: number) => stated('number', `at most ${n}`, { maximum: n }),
  isPositive: () => stated('number', 'above 0', { exclusiveMinimum: 0 }),
  isNegative: () => stated('number', 'below 0', { exclusiveMaximum: 0 }),
  // The validator drops the divisor's fraction.
  isDivisibleBy: (n: number, divisor = Math.abs(Math.trunc(n))) =>
    divisor > 0
      ? stated('number', `divisible by ${divisor}`, { multipleOf: divisor })
      : { implies: 'number', words: `divisible by ${n}` },
  isLatitude: () => degrees('a latitude', 90),
  isLongitude: () => degrees('a longitude', 180),
  minDate: (bound: Date) => dateBound('before', bound),
  maxDate: (bound: Date) => dateBound('after', bound),

  isLength: length,
  minLength: (min: number) => length(min),
  maxLength: (max: number) => length(0, max),
  matches: pattern,
  isUuid: (version?: unknown) => ({
    ...stated('string', `a UUID${detail([version])}`, { format: 'uuid' }),
    loose: true,
  }),
  isIp: (version?: string | number) =>
    String(version) === '4'
      ? stated('string', 'an IPv4 address', { format: 'ipv4' })
      : { implies: 'string', words: version ? 'an IPv6 address' : 'an IP address' },
  isDateString: () => dateText('an ISO 8601 date that exists'),
  isIso8601: () => dateText('an ISO 8601 date that exists'),
  isRFC3339: () => dateText('an RFC 3339 date and time that exists'),

  arrayNotEmpty: () => stated('array', 'an array that is not empty', { minItems: 1 }),
  arrayMinSize: (n: number) =>
    stated('array', `an array of at least ${count(n, 'item')}`, { minItems: n }),
  arrayMaxSize: (n: number) =>
    stated('array', `an array of at most ${count(n, 'item')}`, { maxItems: n }),
  arrayContains: (values: unknown[]) => ({
    implies: 'array',
    words: `an array with ${listValues(values, 'and')}`,
  }),
  arrayNotContains: (values: unknown[]) => ({
    implies: 'array',
    words: `an array without ${listValues(values)}`,
  }),
  arrayUnique: () => ({
    implies: 'array',
    words: 'an array without duplicates',
    // `uniqueItems` fits only scalars: the validator never compares objects by content.
    keywords: (type) =>
      SCALARS.includes(eachOf(type)?.kind ?? '') ? { uniqueItems: true } : undefined,
    prepare: (value) => (Array.isArray(value) ? IndexedArray.from(value) : value),
  }),
};

/**
 * String validators that no JSON Schema keyword matches, in words. Even `format: "email"` and
 * `format: "uri"` refuse text that these accept, such as `josé@example.com` and `example.com`.
 */
const TEXT_FORMATS: Record<string, string> = {
  contains: 'text that contains this',
  notContains: 'text that does not contain this',
  isAlpha: 'letters only',
  isAlphanumeric: 'letters and digits only',
  isAscii: 'ASCII text',
  isBase32: 'base32 text',
  isBase58: 'base58 text',
  isBase64: 'base64 text',
  isBIC: 'a BIC or SWIFT code',
  isBooleanString: 'the text "true", "false", "1" or "0"',
  isBtcAddress: 'a Bitcoin address',
  isByteLength: 'text with a length in UTF-8 bytes within these bounds',
  isCreditCard: 'a credit card number',
  isCurrency: 'an amount of money, as text',
  isDataURI: 'a data URI',
  isDecimal: 'a decimal number, as text',
  isEAN: 'an EAN',
  isEmail: 'an email address',
  isEthereumAddress: 'an Ethereum address',
  IsFirebasePushId: 'a Firebase push id',
  isFqdn: 'a fully qualified domain name',
  isFullWidth: 'text with full-width characters',
  isHalfWidth: 'text with half-width characters',
  isHash: 'a hash in hexadecimal',
  isHexadecimal: 'a hexadecimal number, as text',
  isHexColor: 'a hexadecimal colour',
  isHSL: 'an HSL colour',
  isIBAN: 'an IBAN',
  isIdentityCard: 'an identity card number',
  isIsbn: 'an ISBN',
  isIsin: 'an ISIN',
  isISO31661Alpha2: 'a two-letter ISO 3166-1 country code',
  isISO31661Alpha3: 'a three-letter ISO 3166-1 country code',
  isISO31661Numeric: 'a numeric ISO 3166-1 country code',
  isISO4217CurrencyCode: 'an ISO 4217 currency code',
  isISO6391: 'an ISO 639-1 language code',
  isISRC: 'an ISRC',
  isISSN: 'an ISSN',
  isJson: 'JSON text',
  isJwt: 'a JSON Web Token',
  isLatLong: 'a position as "latitude,longitude"',
  isLocale: 'a locale such as en-GB',
  isLowercase: 'lower-case text',
  isMacAddress: 'a MAC address',
  isMagnetURI: 'a magnet URI',
  isMilitaryTime: 'a 24-hour time as HH:MM',
  isMimeType: 'a MIME type',
  isMobilePhone: 'a mobile phone number',
  isMongoId: 'a MongoDB ObjectId',
  isMultibyte: 'text with a character beyond ASCII',
  isNumberString: 'a number, as text',
  isOctal: 'an octal number, as text',
  isPassportNumber: 'a passport number',
  isPhoneNumber: 'a phone number',
  isPort: 'a port number, as text',
  isPostalCode: 'a postal code',
  isRgbColor: 'an rgb() or rgba() colour',
  isSemVer: 'a semantic version',
  isStrongPassword: 'a strong password',
  isSurrogatePair: 'text with a character beyond U+FFFF',
  isTaxId: 'a tax id',
  isTimeZone: 'an IANA time zone',
  isUppercase: 'upper-case text',
  isUrl: 'a URL',
  isVariableWidth: 'text with both full-width and half-width characters',
};

/** A decorator's arguments, such as a locale or options, as the model can read them. */
function detail(constraints: unknown[]): string {
  const given = constraints.filter((constraint) => constraint !== undefined);
  const text = (_key: string, value: unknown) => (value instanceof RegExp ? String(value) : value);
  return given.length > 0
    ? ` (${given.map((value) => JSON.stringify(value, text)).join(', ')})`
    : '';
}

type Describe = (...constraints: unknown[]) => BuiltIn;

/** By a built-in validator's recorded name, what it means for given arguments. */
export const BUILT_INS = new Map<string, Describe>([
  ...(Object.entries(RULES) as [string, Describe][]),
  ...Object.entries(TEXT_FORMATS).map(([name, words]): [string, Describe] => [
    name,
    (...constraints) => ({ implies: 'string', words: words + detail(constraints) }),
  ]),
]);

/**
 * An array whose `indexOf` takes constant time. `@ArrayUnique` calls it for every item, and keeps
 * the user's identifier function to itself, so this is the way to run it in linear time.
 */
class IndexedArray extends Array<unknown> {
  #firstIndex: Map<unknown, number> | undefined;

  override indexOf(item: unknown): number {
    if (!this.#firstIndex) {
      this.#firstIndex = new Map();
      for (let index = this.length - 1; index >= 0; index--)
        this.#firstIndex.set(this[index], index);
    }
    return Number.isNaN(item) ? -1 : (this.#firstIndex.get(item) ?? -1);
  }
}
