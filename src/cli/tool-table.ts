import { isRecord, type JsonSchema, listOf, propertiesOf } from '../core/json-schema';
import type { ToolInfo } from '../core/tool-info';
import type { Tool } from '../registry/tool';
import { describeSchema } from '../schema/describe-schema';
import { inert } from './terminal';

/** One row for each parameter, with the tool and its mode on the first. Remarks follow. */
export function toolTable(tools: readonly Tool[]): string {
  const rows = [
    ['TOOL', 'MODE', 'PARAMETER', 'TYPE'],
    ...tools.flatMap(({ info }) => rowsOf(info)),
  ].map((row) => row.map((cell) => inert(cell.replace(/\s+/g, ' '))));
  const widths = [0, 1, 2].map((column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
  const lines = rows.map((row) => line(row).join('  ').trimEnd());
  const remarks = tools.flatMap(remarksOn).map(inert);
  return (remarks.length > 0 ? [...lines, '', ...remarks] : lines).join('\n');
}

function remarksOn({ info: { name, output }, ask, external }: Tool): string[] {
  const remarks = [
    ask && 'may ask the user a question',
    external && 'runs in the client',
    output && `returns ${outline(output)}`,
  ].filter(Boolean);
  return remarks.length > 0 ? [`${name} ${remarks.join('; ')}.`] : [];
}

function outline(schema: JsonSchema): string {
  const keys = Object.keys(propertiesOf(schema));
  return keys.length > 0 ? `{ ${keys.join(', ')} }` : describeSchema(schema);
}

function rowsOf({ name, executionMode, parameters }: ToolInfo): string[][] {
  const required = listOf(parameters.required);
  const [first = [], ...rest] = Object.entries(propertiesOf(parameters)).map(([key, schema]) => [
    required.includes(key) ? key : `${key}?`,
    typeOf(isRecord(schema) ? schema : {}, parameters),
  ]);
  return [[name, executionMode, ...first], ...rest.map((cells) => ['', '', ...cells])];
}

function typeOf(schema: JsonSchema, root: JsonSchema): string {
  const words = describeSchema(schema, root);
  return 'default' in schema ? `${words} (default ${JSON.stringify(schema.default)})` : words;
}
