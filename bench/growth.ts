import assert from 'node:assert/strict';
import { ArrayUnique, IsObject, IsOptional, IsString } from 'class-validator';
import { Dispatcher, formats, type ToolCall, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT, serviceOf } from './declare';
import { cpuTime, interleaved, printTable } from './measure';

class Bulk {
  @IsOptional() @IsObject() record?: Record<string, unknown>;
  @IsOptional() @ArrayUnique() @IsString({ each: true }) unique?: string[];
}

const plain = new ToolInfo('plain', ABOUT, {
  type: 'object',
  properties: {
    unique: { type: 'array', uniqueItems: true },
    contains: { type: 'array', contains: { const: 'wanted' } },
    url: { type: 'string', format: 'url' },
    filter: { $ref: '#/$defs/filter' },
  },
  $defs: {
    filter: { type: 'object', properties: { or: { items: { $ref: '#/$defs/filter' } } } },
  },
});
const registry = ToolRegistry.of(serviceOf('bulk', Bulk, () => {})).register(plain, () => {});
const dispatcher = new Dispatcher({ registry });

const names = (length: number) => Array.from({ length }, (_, n) => `k${n}`);
const keys = (count: number) => Object.fromEntries(names(count).map((name) => [name, 1]));
const json = (name: string, args: object) => {
  const calls = [{ name, arguments: JSON.stringify(args) }];
  return () => calls;
};

/** A scripted stream of one call, in pieces of eight characters. */
function* chunks(pieces: number) {
  const chunk = (piece: object) => ({
    choices: [{ delta: { tool_calls: [{ function: piece }] } }],
  });
  yield chunk({ name: 'plain', arguments: '{"text":"' });
  for (let n = 0; n < pieces; n++) yield chunk({ arguments: 'a piece ' });
  yield chunk({ arguments: '"}' });
  yield { choices: [{ finish_reason: 'tool_calls' }] };
}

type Calls = ToolCall[] | AsyncIterable<ToolCall>;

/** By kind of input: the outcome to expect, and how to make one with that many parts. */
const INPUTS: Record<string, [string, (parts: number) => () => Calls]> = {
  'Keys in a record': ['ok', (n) => json('bulk', { record: keys(n) })],
  'Unknown keys': ['invalid_arguments', (n) => json('bulk', keys(n))],
  '`@ArrayUnique` items': ['ok', (n) => json('bulk', { unique: names(n) })],
  '`uniqueItems` objects': ['ok', (n) => json('plain', { unique: names(n).map((id) => ({ id })) })],
  'Items against `contains`': ['invalid_arguments', (n) => json('plain', { contains: names(n) })],
  'Colons against `format: "url"`': [
    'invalid_arguments',
    (n) => json('plain', { url: `http://${'0123456789:'.repeat(n)}` }),
  ],
  'Terms of a recursive filter': [
    'ok',
    (n) => json('plain', { filter: { or: names(n).map(() => ({ or: [{}] })) } }),
  ],
  'Pieces of a stream': ['ok', (n) => () => formats.openaiChat.stream(chunks(n))],
  'Empty XML invokes, a tenth as many': [
    'malformed_call',
    (n) => () => formats.xml.parse('<invoke/>'.repeat(n / 10)),
  ],
  'Unclosed XML tags': [
    'truncated_call',
    (n) => {
      const text = `<invoke><tool_name>bulk</tool_name><parameters><record>${'<a>'.repeat(n)}`;
      return () => formats.xml.parse(text, registry.toolInfos());
    },
  ],
};

export async function growth(): Promise<void> {
  const rows = [];
  for (const [name, [outcome, make]] of Object.entries(INPUTS)) {
    const measurements = [20_000, 200_000].map(make).map(
      (calls) => () =>
        cpuTime(async () => {
          const [result] = await dispatcher.dispatch(calls());
          assert.equal(result?.status === 'error' ? result.error.code : result?.status, outcome);
        }),
    );
    rows.push([name, ...(await interleaved(7, measurements)).map((ms) => `${ms.toFixed(1)} ms`)]);
  }
  printTable('Large arguments', [['', '20,000', '200,000'], ...rows]);
}
