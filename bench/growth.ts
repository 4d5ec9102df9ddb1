import assert from 'node:assert/strict';
import { ArrayUnique, IsObject, IsOptional, IsString } from 'class-validator';
import { Dispatcher, formats, type ToolCall, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT, serviceOf } from './declare';
import { elapsed, interleaved, printTable } from './measure';

class Bulk {
  @IsOptional() @IsObject() record?: Record<string, unknown>;
  @IsOptional() @ArrayUnique() @IsString({ each: true }) unique?: string[];
}

const plain = new ToolInfo('plain', ABOUT, {
  type: 'object',
  properties: { unique: { type: 'array', uniqueItems: true } },
});
const registry = ToolRegistry.of(serviceOf('bulk', Bulk, () => {})).register(plain, () => {});
const dispatcher = new Dispatcher({ registry });

const names = (length: number) => Array.from({ length }, (_, n) => `k${n}`);
const keys = (count: number) => Object.fromEntries(names(count).map((name) => [name, 1]));
const json = (name: string, args: object) => {
  const calls = [{ name, arguments: JSON.stringify(args) }];
  return () => calls;
};

/** By kind of input: the outcome to expect, and how to make one with that many parts. */
const INPUTS: Record<string, [string, (parts: number) => () => ToolCall[]]> = {
  'Keys in a record': ['ok', (n) => json('bulk', { record: keys(n) })],
  'Unknown keys': ['invalid_arguments', (n) => json('bulk', keys(n))],
  '`@ArrayUnique` items': ['ok', (n) => json('bulk', { unique: names(n) })],
  '`uniqueItems` objects': ['ok', (n) => json('plain', { unique: names(n).map((id) => ({ id })) })],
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
        elapsed(async () => {
          const [result] = await dispatcher.dispatch(calls());
          assert.equal(result?.status === 'error' ? result.error.code : result?.status, outcome);
        }),
    );
    rows.push([name, ...(await interleaved(7, measurements)).map((ms) => `${ms.toFixed(1)} ms`)]);
  }
  printTable('Large arguments', [['', '20,000', '200,000'], ...rows]);
}
