import { types } from 'node:util';
import type { Limits } from '../core/limits';
import { decodeArguments } from '../json/arguments';
import { isRecord, propertiesOf } from '../json/json-schema';
import type { Tool } from '../registry/tool';
import { hasOwnToString } from '../results';

export const MASK = '[secret]';

/** A shorter secret is masked only by its name: its value would be found in innocent text. */
const SHORTEST_SEARCHED = 4;
/** A shorter one, such as a PIN, is not masked where it is part of a longer word or number. */
const SHORTEST_INSIDE_WORDS = 8;

/**
 * The values that the tool will get, as JSON. Not by the rules for results, under which `@Exclude`
 * would hide an argument from the approver and `@Transform` would change it a second time.
 */
export function asJson(args: unknown): unknown {
  const json = JSON.stringify(args, (_key, value: unknown) => {
    if (typeof value === 'bigint') return String(value);
    if (types.isSet(value)) return [...value];
    if (types.isMap(value)) return Object.fromEntries(value as Map<string, unknown>);
    const isOpaque = hasOwnToString(value) && Object.keys(value as object).length === 0;
    return isOpaque ? String(value) : value;
  }) as string | undefined;
  return json === undefined ? undefined : JSON.parse(json);
}

/** The secret arguments of one call. It masks them by name, and by value wherever they turn up. */
export class Secrets {
  readonly #values = new Set<string>();

  constructor(
    private readonly tool: Tool,
    private readonly limits: Limits,
  ) {}

  /** Takes note of the secret values in arguments: as sent, as edited or as validated. */
  learn(args: unknown): void {
    const given = typeof args === 'string' ? this.#decoded(args) : args;
    if (!isRecord(given)) return;
    for (const name of this.tool.secret ?? []) this.#collect(asJson(given[name]));
  }

  /** Takes note of a step's secrets, which may turn up in what its tool says. */
  learnFrom(other: Secrets): void {
    for (const value of other.#values) this.#values.add(value);
  }

  /** Validated arguments, as JSON. */
  inArguments(args: unknown): unknown {
    return this.#masked(asJson(args), () => false);
  }

  /** Arguments as they were sent. An unknown key is masked too: it may be a secret one, misspelt. */
  inSent(raw: unknown): unknown {
    const declared = propertiesOf(this.tool.info.parameters);
    const isUnknown = (name: string) => !Object.hasOwn(declared, name);
    return this.#masked(asJson(this.#decoded(raw)), isUnknown);
  }

  /** An edit with the values of `original` in place of its masks. */
  restored(edit: unknown, original: unknown): unknown {
    const [given, sent] = [this.#decoded(edit), this.#decoded(original)];
    if (!given || !sent) return edit;
    const restore = ([name, value]: [string, unknown]) => [
      name,
      value === MASK ? sent[name] : value,
    ];
    return Object.fromEntries(Object.entries(given).map(restore));
  }

  inJson<Json>(json: Json): Json {
    if (typeof json === 'string') return this.inText(json) as Json;
    if (typeof json === 'number') return this.#values.has(String(json)) ? (MASK as Json) : json;
    if (Array.isArray(json)) return json.map((item: unknown) => this.inJson(item)) as Json;
    if (!isRecord(json)) return json;
    return Object.fromEntries(
      Object.entries(json).map(([key, item]) => [key, this.inJson(item)]),
    ) as Json;
  }

  inText(text: string): string {
    const longestFirst = [...this.#values].sort((a, b) => b.length - a.length);
    return longestFirst.reduce(without, text);
  }

  /** A message about invalid arguments. It quotes values, and may have shortened them. */
  inProblems(message: string): string {
    const isAboutSecret = (line: string) =>
      this.tool.secret?.some(
        (name) => line.startsWith(name) && !/\w/.test(line[name.length] ?? ''),
      );
    const lines = message.split('\n').map((line) => {
      const got = isAboutSecret(line) ? line.search(/,? \(?got /) : -1;
      return got < 0 ? line : `${line.slice(0, got)}.`;
    });
    return this.inText(lines.join('\n'));
  }

  #masked(json: unknown, isAlsoSecret: (name: string) => boolean): unknown {
    if (!isRecord(json)) return MASK;
    const { secret } = this.tool;
    const isSecret = (name: string) => secret && (secret.includes(name) || isAlsoSecret(name));
    return Object.fromEntries(
      Object.entries(json).map(([name, value]) => [name, isSecret(name) ? MASK : value]),
    );
  }

  #decoded(raw: unknown): Record<string, unknown> | undefined {
    try {
      return decodeArguments(raw, this.limits);
    } catch {
      return undefined;
    }
  }

  #collect(json: unknown): void {
    if (typeof json === 'object' && json !== null) {
      for (const item of Object.values(json)) this.#collect(item);
    } else if (typeof json === 'string' || typeof json === 'number') {
      const text = String(json);
      // An error may quote one line of a script, and a result holds its text as JSON.
      const forms = [
        text,
        JSON.stringify(text).slice(1, -1),
        ...text.split('\n').map((line) => line.trim()),
      ];
      for (const form of forms) {
        if (form.length >= SHORTEST_SEARCHED && form !== MASK) this.#values.add(form);
      }
    }
  }
}

function without(text: string, secret: string): string {
  const isInWord = (at: number) =>
    /[\p{L}\p{N}]/u.test((text[at - 1] ?? '') + (text[at + secret.length] ?? ''));
  return text.replaceAll(secret, (_, at: number) =>
    secret.length < SHORTEST_INSIDE_WORDS && isInWord(at) ? secret : MASK,
  );
}
